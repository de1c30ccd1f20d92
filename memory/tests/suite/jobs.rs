//! A bad input blocks no queue, an outage loses no job, and the operator sees which it is.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use trilith::outbox::OutboxStats;
use trilith::parts::{Delivery, Extractor, Fault, Sink, SourceText};
use trilith::{Fact, Forget, Kind, RecordId};

use crate::support::{Fixture, NO_TEXTS, Result, generate_random_vector, mock_embedder};
use crate::vectors::build_messages;

/// A sink and extractor that fails on texts with "bad", and on all texts during an outage.
#[derive(Default)]
struct MockService {
    is_down: AtomicBool,
    request_count: AtomicUsize,
    accepted: Mutex<Vec<String>>,
}

impl MockService {
    fn process_text(&self, text: &str) -> std::result::Result<(), Fault> {
        self.request_count.fetch_add(1, SeqCst);
        if self.is_down.load(SeqCst) || text.contains("bad") {
            let mut fault = Fault::transient(format!("cannot process {text}"));
            if text.contains("throttled") {
                fault = fault.retry_after(Duration::from_secs(1_800));
            }
            return Err(fault.with_code(500).with_reason("the mock failed"));
        }
        self.accepted.lock()?.push(text.into());
        Ok(())
    }

    fn list_accepted(&self) -> Vec<String> {
        self.accepted.lock().unwrap().clone()
    }
}

impl Sink for MockService {
    fn deliver(&self, delivery: &Delivery) -> std::result::Result<(), Fault> {
        self.process_text(&delivery.item.record().content.text)
    }
}

impl Extractor for MockService {
    fn extract(&self, passage: &SourceText<'_>) -> std::result::Result<Vec<Fact>, Fault> {
        self.process_text(passage.text).map(|()| Vec::new())
    }
}

fn open_with_sink() -> (Fixture, Arc<MockService>) {
    let service = Arc::new(MockService::default());
    let spaces = ["group/*".parse().unwrap()];
    (Fixture::new().reopen_with(|builder| builder.sink("mock", spaces, service.clone())), service)
}

fn log_episodes(memory: &Fixture, texts: &[impl AsRef<str>]) -> Result<Vec<RecordId>> {
    let agent = memory.main_agent();
    texts.iter().map(|text| Ok(agent.graph().log(text.as_ref())?.id)).collect()
}

fn drain_hourly(memory: &Fixture, round_count: usize) -> Result {
    for _ in 0..round_count {
        memory.drain()?;
        memory.advance_hours(1);
    }
    Ok(())
}

fn ingest_with_bad_text(memory: &Fixture, good_count: usize) -> Result {
    let good_texts = (0..good_count).map(|index| format!("text {index}"));
    let mut texts: Vec<_> = good_texts.collect();
    texts.insert(good_count / 3, "bad text".into());
    memory.owner_session().ingest(build_messages(texts))?;
    Ok(())
}

#[test]
fn sink_receives_records_in_order_after_many_consecutive_bad_ones() -> Result {
    let (memory, service) = open_with_sink();
    log_episodes(&memory, &(0..12).map(|index| format!("bad {index}")).collect::<Vec<_>>())?;
    let good_texts: Vec<_> = (0..30).map(|index| format!("good {index}")).collect();
    log_episodes(&memory, &good_texts)?;
    drain_hourly(&memory, 8)?;
    assert_eq!(service.list_accepted(), good_texts);
    assert_eq!(memory.outbox().get_stats()?, OutboxStats { pending: 12, dead: 0 });
    Ok(())
}

#[test]
fn bad_inputs_with_retry_after_block_no_later_record() -> Result {
    let (memory, service) = open_with_sink();
    log_episodes(&memory, &["bad", "bad throttled 1", "bad throttled 2", "good 1", "good 2"])?;
    drain_hourly(&memory, 30)?;
    assert_eq!(service.list_accepted(), ["good 1", "good 2"]);
    Ok(())
}

#[test]
fn retry_after_of_isolated_job_delays_no_other_record() -> Result {
    let (memory, service) = open_with_sink();
    log_episodes(&memory, &["bad throttled", "first"])?;
    drain_hourly(&memory, 6)?;
    assert_eq!(memory.drain()?.failed, 1);
    log_episodes(&memory, &["second"])?;
    memory.drain()?;
    assert_eq!(service.list_accepted(), ["first", "second"]);
    Ok(())
}

#[test]
fn outage_with_retry_after_gets_one_request_per_pause() -> Result {
    let (memory, service) = open_with_sink();
    service.is_down.store(true, SeqCst);
    log_episodes(&memory, &["throttled 1", "throttled 2", "throttled 3"])?;
    drain_hourly(&memory, 12)?;
    assert_eq!(service.request_count.load(SeqCst), 12);
    Ok(())
}

#[test]
fn extraction_continues_after_bad_episode() -> Result {
    let service = Arc::new(MockService::default());
    let memory = Fixture::new().reopen_with(|builder| builder.extractor(service.clone()));
    log_episodes(&memory, &["bad episode", "second", "third"])?;
    drain_hourly(&memory, 3)?;
    assert_eq!(service.list_accepted(), ["second", "third"]);
    Ok(())
}

#[test]
fn long_outage_preserves_every_delivery_in_order() -> Result {
    let (memory, service) = open_with_sink();
    service.is_down.store(true, SeqCst);
    let texts: Vec<_> = (0..10).map(|index| format!("record {index}")).collect();
    let ids = log_episodes(&memory, &texts)?;
    // The job of an erased record succeeds without the service, and proves nothing about it.
    memory.forget(&Forget::Record(ids[1]))?;
    drain_hourly(&memory, 30)?;
    assert!(memory.outbox().list_retrying_jobs()?.iter().all(|job| !job.isolated));

    service.is_down.store(false, SeqCst);
    memory.drain()?;
    assert_eq!(service.list_accepted(), [&texts[..1], &texts[2..]].concat());
    assert_eq!(memory.outbox().get_stats()?, OutboxStats::default());
    Ok(())
}

#[test]
fn status_describes_the_next_retry() -> Result {
    let (memory, _) = open_with_sink();
    log_episodes(&memory, &["bad record"])?;
    memory.drain()?;
    let handler = memory.status()?.handlers.remove(0);
    assert_eq!(handler.handler, "sink/mock");
    assert_eq!(handler.cause.as_deref(), Some("the mock failed (status 500)"));
    assert!(handler.next_attempt > Some("2026-06-15T12:00:00Z".parse()?));
    Ok(())
}

#[test]
fn stored_cause_does_not_quote_the_record() -> Result {
    let (memory, _) = open_with_sink();
    log_episodes(&memory, &["bad axolotl"])?;
    memory.drain()?;
    assert_eq!(memory.outbox().list_retrying_jobs()?.len(), 1);
    assert!(!memory.contains_on_disk("cannot process"));
    Ok(())
}

#[test]
fn operator_can_drop_isolated_job() -> Result {
    let (memory, _) = open_with_sink();
    log_episodes(&memory, &["bad record", "good record"])?;
    drain_hourly(&memory, 3)?;
    let job = memory.outbox().list_retrying_jobs()?.remove(0);
    assert_eq!(memory.outbox().drop_dead_letters(None)?, 0);
    assert_eq!(memory.outbox().drop_dead_letters(Some(job.id))?, 1);
    Ok(())
}

#[test]
fn retry_is_not_postponed_by_clock_rollback() -> Result {
    let (memory, service) = open_with_sink();
    service.is_down.store(true, SeqCst);
    log_episodes(&memory, &["record"])?;
    memory.drain()?;
    service.is_down.store(false, SeqCst);
    memory.advance_hours(-24 * 365);
    assert_eq!(memory.drain()?.done, 1);
    Ok(())
}

#[test]
fn one_drain_isolates_the_record_that_the_embedder_fails_on() -> Result {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| match text {
        "bad text" => Err(Fault::transient("internal error")),
        _ => Ok(generate_random_vector(text)),
    }));
    ingest_with_bad_text(&memory, 600)?;
    memory.drain()?;
    assert_eq!(memory.status()?.embedded, 600);
    let job = memory.outbox().list_retrying_jobs()?.remove(0);
    assert!(job.isolated);
    assert_eq!(memory.get(job.record.unwrap())?.unwrap().content.text, "bad text");
    Ok(())
}

#[test]
fn embedder_panic_dead_letters_one_record() -> Result {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| {
        assert_ne!(text, "bad text");
        Ok(generate_random_vector(text))
    }));
    ingest_with_bad_text(&memory, 3)?;
    memory.drain()?;
    assert_eq!((memory.status()?.embedded, memory.status()?.jobs.dead), (3, 1));
    Ok(())
}

#[test]
fn text_that_crashes_the_embedding_service_blocks_no_other() -> Result {
    let has_crashed = AtomicBool::new(false);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        // The request after the bad text fails too, while the service restarts.
        if has_crashed.swap(text == "bad text", SeqCst) || text == "bad text" {
            return Err(Fault::transient("connection reset"));
        }
        Ok(generate_random_vector(text))
    }));
    ingest_with_bad_text(&memory, 40)?;
    drain_hourly(&memory, 30)?;
    assert_eq!(memory.status()?.embedded, 40);
    Ok(())
}

#[test]
fn embedder_that_rejects_every_text_dead_letters_nothing() -> Result {
    let is_down = Arc::new(AtomicBool::new(false));
    let embedder_is_down = Arc::clone(&is_down);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        if embedder_is_down.load(SeqCst) {
            return Err(Fault::permanent("bad request"));
        }
        Ok(generate_random_vector(text))
    }));
    log_episodes(&memory, &["before the outage"])?;
    memory.drain()?;
    is_down.store(true, SeqCst);
    ingest_with_bad_text(&memory, 300)?;
    drain_hourly(&memory, 12)?;
    is_down.store(false, SeqCst);
    memory.drain()?;
    let status = memory.status()?;
    assert_eq!((status.jobs, status.awaiting_embedding), (OutboxStats::default(), 0));
    Ok(())
}

#[test]
fn record_forgotten_during_a_job_is_not_sent_to_the_embedder() -> Result {
    let last_text = "the longest text, which is in the last batch";
    let pending_forget = Arc::new(Mutex::new(None));
    let received = Arc::new(Mutex::new(Vec::new()));
    let embedder_forget = Arc::clone(&pending_forget);
    let embedder_received = Arc::clone(&received);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        let forget: Option<(trilith::Handle, RecordId)> = embedder_forget.lock()?.take();
        if let Some((handle, id)) = forget {
            handle.forget(id)?;
        }
        embedder_received.lock()?.push(text.to_owned());
        Ok(generate_random_vector(text))
    }));
    let texts = (0..100).map(|index| format!("text {index}")).chain([last_text.into()]);
    memory.owner_session().ingest(build_messages(texts))?;
    let records = memory.owner_session().list(Kind::Message, None, usize::MAX)?;
    let id = records.iter().find(|record| record.content.text == last_text).unwrap().id;
    *pending_forget.lock().unwrap() = Some((memory.owner_session(), id));
    memory.drain()?;
    assert!(!received.lock().unwrap().contains(&last_text.to_owned()));
    Ok(())
}

/// Creates the state of a large erasure that another process has committed and is still applying.
/// Dropping the returned lock corresponds to a crash of that process.
fn begin_large_erasure(memory: &Fixture, episode_id: RecordId) -> Result<std::fs::File> {
    let journal_lock = std::fs::File::create(memory.path().join("erasure.lock"))?;
    journal_lock.lock()?;
    let targets = [&[Kind::Episode as u8][..], &episode_id.to_bytes()].concat();
    let connection = rusqlite::Connection::open(memory.path().join("memory.db"))?;
    let statement = "INSERT INTO pending_erasures VALUES (NULL, 'group/main', 1, 1, ?)";
    connection.execute(statement, [targets])?;
    Ok(journal_lock)
}

#[test]
fn jobs_wait_while_a_large_erasure_is_pending() -> Result {
    let service = Arc::new(MockService::default());
    let embedding_service = Arc::clone(&service);
    let embedder = mock_embedder(move |text| {
        // The other texts are the embedder's fixed control texts.
        if text.ends_with("episode") {
            embedding_service.process_text(text)?;
        }
        Ok(generate_random_vector(text))
    });
    let spaces = ["group/*".parse()?];
    let memory = Fixture::new().reopen_with(|builder| {
        let builder = builder.sink("mock", spaces, service.clone());
        builder.extractor(service.clone()).embedder(Arc::new(embedder))
    });
    let ids = log_episodes(&memory, &["erased episode", "retained episode"])?;
    let journal_lock = begin_large_erasure(&memory, ids[0])?;
    drain_hourly(&memory, 5)?;
    assert_eq!(service.list_accepted(), NO_TEXTS);

    drop(journal_lock);
    drain_hourly(&memory, 2)?;
    assert_eq!(service.list_accepted(), ["retained episode"; 3]);
    assert_eq!(memory.outbox().get_stats()?, OutboxStats::default());
    Ok(())
}

#[test]
fn sink_never_receives_a_claim_from_another_space() -> Result {
    let (memory, service) = open_with_sink();
    let owner = memory.owner_session();
    // Sources are ordered by time, so the private claim is the first source of each amendment.
    let mut private_fact = Fact::new("Ilse", "works_at", "Orbit");
    private_fact.sentence = Some("Ilse secretly works at Orbit".into());
    owner.graph().private()?.assert(private_fact)?;
    memory.advance_hours(1);
    memory.main_agent().graph().assert(Fact::new("Ilse", "works_at", "Orbit"))?;
    let shared_claim = memory.main_agent().list(Kind::Assertion, None, 1)?[0].id;
    owner.graph().retract(shared_claim)?;
    memory.drain()?;
    assert_eq!(service.list_accepted(), ["Ilse works at Orbit"; 2]);
    Ok(())
}

#[test]
fn boxed_errors_convert_into_faults() {
    fn format_as_fault<E: Into<Fault>>(error: E) -> String {
        error.into().to_string()
    }
    assert_eq!(format_as_fault(Box::<dyn std::error::Error>::from("local")), "local");
    assert_eq!(format_as_fault(Box::<dyn std::error::Error + Send + Sync>::from("sent")), "sent");
}
