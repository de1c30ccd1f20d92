//! Running the workers, on background threads or in a drain, and stopping them.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use trilith_core::{Error, Fault, Result, lock_ignoring_poison};

use crate::handler::Handler;
use crate::queue::SqliteOutbox;
use crate::worker::{AttemptReport, Worker};

/// How often an idle worker looks for retries, and for the jobs of other processes.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// A drain stops a handler after this many consecutive attempts without progress. During an
/// outage, some retry would always be due.
const MAX_TRANSIENT_FAILURES: u32 = 8;

/// The results of running all due jobs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Drained {
    /// The number of completed jobs.
    pub done: u64,
    /// The number of failures. A failed job stays in the outbox.
    pub failed: u64,
    /// The number of results of completed jobs that failed validation, such as proposed facts.
    pub dropped: u64,
    /// The fault of the last failed job.
    pub fault: Option<Fault>,
}

/// Runs an outbox's jobs. Dropping it stops its workers without waiting for them.
pub struct Runner {
    workers: Vec<Arc<Worker>>,
    notifier: Notifier,
}

/// Wakes a [`Runner`]'s workers. It holds only channel senders, so a handler may own a clone.
#[derive(Clone, Default)]
pub struct Notifier(Arc<Mutex<Vec<SyncSender<()>>>>);

impl Notifier {
    /// Notifies the workers that there may be new jobs.
    pub fn wake_workers(&self) {
        for sender in lock_ignoring_poison(&self.0).iter() {
            // A full channel means that the worker has been notified already.
            let _ = sender.try_send(());
        }
    }
}

impl Runner {
    /// Creates a runner. No job runs before [`Runner::start_workers`] or [`Runner::drain_jobs`].
    pub fn new(outbox: &Arc<SqliteOutbox>, handlers: Vec<Box<dyn Handler>>) -> Self {
        let build_worker = |handler| Arc::new(Worker::new(Arc::clone(outbox), handler));
        let workers = handlers.into_iter().map(build_worker).collect();
        Self { workers, notifier: Notifier::default() }
    }

    /// Makes `notifier` wake the workers. A handler that needs a notifier must get it before this.
    #[must_use]
    pub fn with_notifier(mut self, notifier: Notifier) -> Self {
        self.notifier = notifier;
        self
    }

    /// Starts a thread for each handler, so that a slow handler delays no other.
    ///
    /// # Errors
    ///
    /// The operating system's error if a thread cannot be spawned.
    pub fn start_workers(&mut self) -> std::io::Result<()> {
        for worker in &self.workers {
            let (sender, notifications) = sync_channel(1);
            let worker = Arc::downgrade(worker);
            let thread = std::thread::Builder::new().name("trilith-outbox".into());
            thread.spawn(move || run_worker(&worker, &notifications))?;
            lock_ignoring_poison(&self.notifier.0).push(sender);
        }
        Ok(())
    }

    /// Notifies the workers that there may be new jobs.
    pub fn wake_workers(&self) {
        self.notifier.wake_workers();
    }

    /// Whether a handler has this `name`.
    pub fn has_handler(&self, name: &str) -> bool {
        self.workers.iter().any(|worker| worker.handler.name() == name)
    }

    /// Stops all workers and drains permanently, and waits for the running jobs.
    pub fn close(&self) -> Result<()> {
        let result = self.stop_workers();
        for worker in &self.workers {
            worker.wait_until_idle();
        }
        result
    }

    fn stop_workers(&self) -> Result<()> {
        let results: Vec<_> = self.workers.iter().map(|worker| worker.stop_leasing()).collect();
        lock_ignoring_poison(&self.notifier.0).clear();
        results.into_iter().collect()
    }

    /// Runs jobs until none is due, with a thread for each handler. Calls `progress` after each job.
    pub fn drain_jobs(&self, mut progress: impl FnMut(&Drained)) -> Result<Drained> {
        let mut drained = Drained::default();
        let failure_counts: Vec<_> = self.workers.iter().map(|_| AtomicU32::new(0)).collect();
        // One handler can enqueue jobs for another: extracted facts need embedding, for example.
        loop {
            let previous_done = drained.done;
            self.drain_workers(&failure_counts, |report| {
                drained.add_report(report);
                progress(&drained);
            })?;
            if drained.done == previous_done {
                return Ok(drained);
            }
        }
    }

    /// Drains each worker once, in parallel, and calls `on_report` on this thread.
    fn drain_workers(
        &self,
        failure_counts: &[AtomicU32],
        mut on_report: impl FnMut(AttemptReport),
    ) -> Result<()> {
        let (sender, reports) = channel();
        std::thread::scope(|scope| {
            for (worker, failure_count) in self.workers.iter().zip(failure_counts) {
                let sender = sender.clone();
                std::thread::Builder::new()
                    .spawn_scoped(scope, move || drain_worker(worker, failure_count, &sender))
                    .map_err(|error| {
                        Error::Storage(format!("cannot spawn a job thread: {error}"))
                    })?;
            }
            drop(sender);
            for report in reports {
                on_report(report?);
            }
            Ok(())
        })
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if let Err(error) = self.stop_workers() {
            tracing::warn!(%error, "cannot record the shutdown of a running job");
        }
    }
}

impl Drained {
    fn add_report(&mut self, mut report: AttemptReport) {
        self.done += report.completed_count;
        self.dropped += report.dropped_count;
        self.failed += report.faults.len() as u64;
        self.fault = report.faults.pop().or(self.fault.take());
    }
}

fn drain_worker(
    worker: &Worker,
    failure_count: &AtomicU32,
    sender: &Sender<Result<AttemptReport>>,
) {
    while failure_count.load(Relaxed) < MAX_TRANSIENT_FAILURES
        && let Some(result) = worker.run_next_job().transpose()
    {
        let new_count = match &result {
            Ok(report) if report.made_progress => 0,
            Ok(_) => failure_count.load(Relaxed) + 1,
            Err(_) => MAX_TRANSIENT_FAILURES,
        };
        failure_count.store(new_count, Relaxed);
        if sender.send(result).is_err() {
            return;
        }
    }
}

/// An idle worker holds only a weak reference, so that the store closes with its last handle.
fn run_worker(worker: &Weak<Worker>, notifications: &Receiver<()>) {
    while let Some(result) = worker.upgrade().map(|worker| worker.run_next_job()) {
        match result {
            Ok(Some(report)) if report.made_progress => continue,
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "cannot lease or settle a job"),
        }
        if notifications.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}
