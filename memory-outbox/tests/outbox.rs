//! Jobs are delivered at least once, whatever happens to their workers.

use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use trilith_core::store::{SpaceId, Store, StoreOptions};
use trilith_core::{Clock, Error, Fault, Job, Lease, Outbox, OutboxStats};
use trilith_outbox::{Handler, JobOutcome, Runner, SCHEMA, SqliteOutbox, enqueue_job};

const HANDLER: &str = "test";

/// An outbox that holds the job of [`build_job`], with a clock that the test controls.
struct Fixture {
    store: Arc<Store>,
    outbox: Arc<SqliteOutbox>,
    seconds: Arc<AtomicI64>,
    _directory: tempfile::TempDir,
}

impl Fixture {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let seconds = Arc::new(AtomicI64::new(1));
        let now = Arc::clone(&seconds);
        let clock = Clock::new(move || Timestamp::from_second(now.load(SeqCst)).unwrap());
        let options = StoreOptions { clock, schemas: vec![SCHEMA], ..StoreOptions::default() };
        let store = Arc::new(Store::open(directory.path(), options).unwrap());
        let outbox = Arc::new(SqliteOutbox::new(Arc::clone(&store)));
        let fixture = Self { store, outbox, seconds, _directory: directory };
        fixture.enqueue_job(&build_job());
        fixture
    }

    fn enqueue_job(&self, job: &Job) {
        self.store.write(|tx| enqueue_job(tx, job)).unwrap();
    }

    fn lease_job(&self) -> Option<Lease> {
        self.outbox.lease_job(HANDLER).unwrap()
    }

    fn fail_next_job(&self, fault: &Fault) {
        self.outbox.fail_lease(&self.lease_job().unwrap(), fault).unwrap();
    }

    fn advance_seconds(&self, seconds: i64) {
        self.seconds.fetch_add(seconds, SeqCst);
    }

    fn get_stats(&self) -> OutboxStats {
        self.outbox.get_stats().unwrap()
    }
}

fn build_job() -> Job {
    Job { handler: HANDLER.into(), space: SpaceId(1), ordinals: 0..3 }
}

fn build_next_job() -> Job {
    Job { ordinals: 3..4, ..build_job() }
}

fn build_handler(
    name: &'static str,
    run: impl Fn(&Job) -> Result<(), Fault> + Send + Sync + 'static,
) -> Box<dyn Handler> {
    Box::new(ClosureHandler { name, run })
}

struct ClosureHandler<F> {
    name: &'static str,
    run: F,
}

impl<F: Fn(&Job) -> Result<(), Fault> + Send + Sync> Handler for ClosureHandler<F> {
    fn name(&self) -> &str {
        self.name
    }

    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault> {
        (self.run)(job).map(|()| JobOutcome::Completed)
    }
}

#[test]
fn rollback_discards_an_enqueued_job() {
    let fixture = Fixture::new();
    let result = fixture.store.write(|tx| {
        enqueue_job(tx, &build_next_job())?;
        Err::<(), _>(Error::Busy)
    });
    assert!(result.is_err());
    assert_eq!(fixture.get_stats().pending, 1);
}

#[test]
fn dead_letters_job_after_five_expired_leases() {
    let fixture = Fixture::new();
    for attempt in 1..=5 {
        assert_eq!(fixture.lease_job().unwrap().attempt, attempt);
        assert_eq!(fixture.lease_job(), None, "the lease has not expired");
        fixture.advance_seconds(121);
    }
    assert_eq!(fixture.lease_job(), None);
    assert_eq!(fixture.get_stats(), OutboxStats { pending: 0, dead: 1 });
    assert_eq!(fixture.outbox.retry_dead_letters(None).unwrap(), 1);
    assert_eq!(fixture.lease_job().unwrap().job, build_job());
}

#[test]
fn lease_expires_early_only_if_no_worker_remains() {
    let Fixture { store, outbox, _directory, .. } = Fixture::new();
    let lease_in_new_worker = || SqliteOutbox::new(Arc::clone(&store)).lease_job(HANDLER).unwrap();
    outbox.lease_job(HANDLER).unwrap().unwrap();
    assert_eq!(lease_in_new_worker(), None);
    drop(outbox);
    assert_eq!(lease_in_new_worker().unwrap().attempt, 2);
}

#[test]
fn transient_fault_is_retried_indefinitely_after_its_delay() {
    let fixture = Fixture::new();
    let fault = Fault::transient("unavailable").retry_after(Duration::from_secs(1_000));
    for _ in 0..50 {
        fixture.fail_next_job(&fault);
        fixture.advance_seconds(999);
        assert_eq!(fixture.lease_job(), None);
        fixture.advance_seconds(1);
    }
    fixture.outbox.complete_lease(&fixture.lease_job().unwrap()).unwrap();
    assert_eq!(fixture.get_stats(), OutboxStats::default());
}

#[test]
fn handler_panic_makes_a_dead_letter() {
    let fixture = Fixture::new();
    let runner = Runner::new(&fixture.outbox, vec![build_handler(HANDLER, |_| panic!("a bug"))]);
    assert_eq!(runner.drain_jobs(|_| {}).unwrap().failed, 1);
    assert_eq!(fixture.get_stats().dead, 1);
}

#[test]
fn background_worker_runs_a_job_without_a_drain() {
    let fixture = Fixture::new();
    let (sender, received_jobs) = mpsc::channel();
    let handler = build_handler(HANDLER, move |job| Ok(sender.send(job.clone())?));
    let mut runner = Runner::new(&fixture.outbox, vec![handler]);
    runner.start_workers().unwrap();
    assert_eq!(received_jobs.recv().unwrap(), build_job());
    assert_eq!(runner.drain_jobs(|_| {}).unwrap().done, 0);
    assert_eq!(fixture.get_stats(), OutboxStats::default());
}

#[test]
fn failing_job_blocks_only_its_own_partition() {
    let fixture = Fixture::new();
    let other_space_job = Job { space: SpaceId(2), ..build_job() };
    fixture.enqueue_job(&build_next_job());
    fixture.enqueue_job(&other_space_job);
    fixture.fail_next_job(&Fault::transient("unavailable"));
    assert_eq!(fixture.lease_job().unwrap().job, other_space_job);
    assert_eq!(fixture.lease_job(), None);
}

#[test]
fn dead_letter_unblocks_its_partition() {
    let fixture = Fixture::new();
    fixture.enqueue_job(&build_next_job());
    fixture.fail_next_job(&Fault::transient("unavailable"));
    fixture.advance_seconds(2);
    fixture.fail_next_job(&Fault::permanent("rejected"));
    assert_eq!(fixture.lease_job().unwrap().job, build_next_job());
}

#[test]
fn retried_dead_letter_waits_for_the_running_job() {
    let fixture = Fixture::new();
    fixture.enqueue_job(&build_next_job());
    fixture.fail_next_job(&Fault::permanent("rejected"));
    let running_lease = fixture.lease_job().unwrap();
    fixture.outbox.retry_dead_letters(None).unwrap();
    assert_eq!(fixture.lease_job(), None);
    fixture.outbox.complete_lease(&running_lease).unwrap();
    assert_eq!(fixture.lease_job().unwrap().job, build_job());
}

#[test]
fn drain_runs_handlers_in_parallel() {
    let fixture = Fixture::new();
    fixture.enqueue_job(&Job { handler: "blocking".into(), ..build_job() });
    let (sender, receiver) = mpsc::channel();
    let receiver = Mutex::new(receiver);
    let handlers = vec![
        build_handler("blocking", move |_| {
            Ok(receiver.lock()?.recv_timeout(Duration::from_secs(30))?)
        }),
        build_handler(HANDLER, move |_| Ok(sender.send(())?)),
    ];
    assert_eq!(Runner::new(&fixture.outbox, handlers).drain_jobs(|_| {}).unwrap().done, 2);
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition was not met within 30 s");
        std::thread::yield_now();
    }
}

#[test]
fn job_that_outlasts_the_lease_timeout_is_not_leased_twice() {
    let Fixture { store, outbox: other_outbox, seconds, _directory } = Fixture::new();
    let outbox = SqliteOutbox::new(Arc::clone(&store));
    let outbox = Arc::new(outbox.with_renewal_interval(Duration::from_millis(5)));
    let get_lease_expiry = move || -> i64 {
        let query = "SELECT due / 1000000 FROM jobs";
        store
            .read(|snapshot| Ok(snapshot.connection().query_row(query, [], |row| row.get(0))?))
            .unwrap()
    };
    let run_slow_job = move |_: &Job| {
        for _ in 0..3 {
            let now = seconds.fetch_add(100, SeqCst) + 100;
            assert_eq!(other_outbox.lease_job(HANDLER).unwrap(), None);
            wait_until(|| get_lease_expiry() == now + 120);
        }
        Ok(())
    };
    let drained = Runner::new(&outbox, vec![build_handler(HANDLER, run_slow_job)])
        .drain_jobs(|_| {})
        .unwrap();
    assert_eq!((drained.done, drained.fault), (1, None));
}
