//! A host's own durable jobs.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use trilith::outbox::{JobHandler, OutboxStats};
use trilith::parts::Fault;
use trilith::{Entry, Error, Forget, Memory, Record, RecordId};

use crate::support::{Fixture, NO_TEXTS, Result};

/// Accepts the texts with "todo", and rejects those with "invalid" permanently.
#[derive(Default)]
struct MockHandler {
    is_down: AtomicBool,
    texts: Mutex<Vec<String>>,
}

impl JobHandler for MockHandler {
    fn accepts(&self, record: &Record) -> bool {
        assert_ne!(record.content.text, "panic");
        record.content.text.contains("todo")
    }

    fn run(&self, record: &Record) -> std::result::Result<(), Fault> {
        if self.is_down.load(SeqCst) {
            return Err(Fault::transient("no route").with_reason("the mock is down"));
        }
        if record.content.text.contains("invalid") {
            return Err(Fault::permanent("rejected"));
        }
        self.texts.lock()?.push(record.content.text.clone());
        Ok(())
    }
}

impl MockHandler {
    fn drain_and_list_texts(&self, memory: &Memory) -> Result<Vec<String>> {
        memory.drain()?;
        Ok(self.texts.lock().unwrap().clone())
    }
}

fn reopen_with_handler(memory: Fixture) -> (Fixture, Arc<MockHandler>) {
    let handler = Arc::new(MockHandler::default());
    (memory.reopen_with(|builder| builder.job_handler("mock", handler.clone())), handler)
}

fn log_episode(memory: &Fixture, text: &str) -> Result<RecordId> {
    Ok(memory.main_agent().graph().log(text)?.id)
}

#[test]
fn accepted_records_are_handled_in_order_after_a_restart() -> Result {
    let (memory, _) = reopen_with_handler(Fixture::new());
    for text in ["todo 1", "done", "todo 2"] {
        log_episode(&memory, text)?;
    }
    let (memory, handler) = reopen_with_handler(memory);
    assert_eq!(handler.drain_and_list_texts(&memory)?, ["todo 1", "todo 2"]);
    Ok(())
}

#[test]
fn erased_record_is_not_handled() -> Result {
    let (memory, handler) = reopen_with_handler(Fixture::new());
    let id = log_episode(&memory, "todo axolotl")?;
    memory.enqueue_job("mock", [id])?;
    memory.forget(&Forget::Record(id))?;
    assert!(!memory.contains_on_disk("axolotl"));
    assert_eq!(handler.drain_and_list_texts(&memory)?, NO_TEXTS);
    assert_eq!(memory.outbox().get_stats()?, OutboxStats::default());
    Ok(())
}

#[test]
fn enqueued_job_gets_the_latest_version_of_its_record() -> Result {
    let (memory, handler) = reopen_with_handler(Fixture::new());
    let agent = memory.main_agent();
    agent.entries()?.put(Entry::new("editor", "ed"))?;
    let id = agent.entries()?.put(Entry::new("editor", "vi"))?.id;
    memory.enqueue_job("mock", [id])?;
    agent.entries()?.put(Entry::new("editor", "helix"))?;
    assert_eq!(handler.drain_and_list_texts(&memory)?, ["helix"]);
    Ok(())
}

#[test]
fn version_that_was_not_accepted_is_not_handled() -> Result {
    let (memory, handler) = reopen_with_handler(Fixture::new());
    memory.main_agent().entries()?.put(Entry::new("task", "todo"))?;
    memory.main_agent().entries()?.put(Entry::new("task", "done"))?;
    assert_eq!(handler.drain_and_list_texts(&memory)?, NO_TEXTS);
    Ok(())
}

#[test]
fn unknown_record_id_enqueues_no_job() -> Result {
    let (memory, _) = reopen_with_handler(Fixture::new());
    let ids = [log_episode(&memory, "done")?, RecordId::from_bytes([7; 16])];
    assert!(matches!(memory.enqueue_job("mock", ids), Err(Error::NotFound { what: "record", .. })));
    assert_eq!(memory.outbox().get_stats()?.pending, 0);
    Ok(())
}

#[test]
fn enqueue_for_unregistered_handler_fails() -> Result {
    let (memory, _) = reopen_with_handler(Fixture::new());
    let error = memory.enqueue_job("mcok", [log_episode(&memory, "done")?]).unwrap_err();
    assert_eq!(error.to_string(), "job handler `mcok` was not found");
    Ok(())
}

#[test]
fn invalid_or_duplicate_handler_name_fails_the_open() -> Result {
    for names in [["mock", "Mock"], ["mock", "sink/mock"]] {
        let directory = tempfile::tempdir()?;
        let mut builder = Memory::builder(&directory);
        for name in names {
            builder = builder.job_handler(name, Arc::new(MockHandler::default()));
        }
        assert!(matches!(builder.open(), Err(Error::Invalid { .. })));
    }
    Ok(())
}

#[test]
fn transient_failure_is_retried() -> Result {
    let (memory, handler) = reopen_with_handler(Fixture::new());
    handler.is_down.store(true, SeqCst);
    log_episode(&memory, "todo")?;
    memory.drain()?;
    let status = memory.status()?.handlers.remove(0);
    assert_eq!(
        (&*status.handler, status.cause.as_deref()),
        ("host/mock", Some("the mock is down"))
    );
    handler.is_down.store(false, SeqCst);
    memory.advance_hours(1);
    assert_eq!(handler.drain_and_list_texts(&memory)?, ["todo"]);
    Ok(())
}

#[test]
fn permanent_failure_dead_letters_one_record() -> Result {
    let (memory, handler) = reopen_with_handler(Fixture::new());
    let ids = [log_episode(&memory, "invalid")?, log_episode(&memory, "correct")?];
    memory.enqueue_job("mock", ids)?;
    assert_eq!(handler.drain_and_list_texts(&memory)?, ["correct"]);
    let dead_letter = memory.outbox().list_dead_letters()?.remove(0);
    assert_eq!((&*dead_letter.handler, dead_letter.record), ("host/mock", Some(ids[0])));
    Ok(())
}

#[test]
fn panic_in_accepts_makes_a_dead_letter_of_a_stored_record() -> Result {
    let (memory, _) = reopen_with_handler(Fixture::new());
    let id = log_episode(&memory, "panic")?;
    let dead_letter = memory.outbox().list_dead_letters()?.remove(0);
    assert_eq!(dead_letter.record, Some(id));
    assert_eq!(dead_letter.describe_cause(), "`accepts` panicked");
    Ok(())
}

#[test]
fn background_worker_runs_an_enqueued_job() -> Result {
    struct Forwarder(mpsc::Sender<RecordId>);

    impl JobHandler for Forwarder {
        fn run(&self, record: &Record) -> std::result::Result<(), Fault> {
            Ok(self.0.send(record.id)?)
        }
    }
    let directory = tempfile::tempdir()?;
    let (sender, handled_ids) = mpsc::channel();
    let builder = Memory::builder(&directory).job_handler("forward", Arc::new(Forwarder(sender)));
    let memory = builder.open()?;
    let id = memory.agent("piper")?.graph().log("done")?.id;
    memory.enqueue_job("forward", [id])?;
    assert_eq!(handled_ids.recv_timeout(Duration::from_secs(30))?, id);
    Ok(memory.close()?)
}
