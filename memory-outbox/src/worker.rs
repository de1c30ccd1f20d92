//! Running one handler's jobs, one at a time: lease, call the handler, probe if needed, settle.
//!
//! The `retry` module describes probes and isolation.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use trilith_core::{Fault, Lease, Outbox, Result, lock_ignoring_poison};

use crate::handler::{Handler, JobOutcome};
use crate::queue::SqliteOutbox;
use crate::retry::{requests_pause, should_probe, should_split};

/// The number of later jobs that are tried after one failure of a partition's head.
const MAX_PROBES: usize = 4;
/// For this long after an isolation, a failing head is probed without retries first.
const ISOLATION_WINDOW: Duration = Duration::from_secs(10);

pub(crate) struct Worker {
    outbox: Arc<SqliteOutbox>,
    pub(crate) handler: Box<dyn Handler>,
    /// Held from lease to settlement, so that a drain or a close waits for the running job.
    run_lock: Mutex<()>,
    state: Mutex<WorkerState>,
}

#[derive(Default)]
struct WorkerState {
    is_stopped: bool,
    running: Option<(Lease, ThreadId)>,
    last_isolation: Option<Instant>,
}

/// The results of one leased job and its probes.
#[derive(Default)]
pub(crate) struct AttemptReport {
    pub(crate) completed_count: u64,
    pub(crate) dropped_count: u64,
    pub(crate) faults: Vec<Fault>,
    /// Whether the leased job was completed, dead-lettered or newly isolated.
    pub(crate) made_progress: bool,
}

impl Worker {
    pub(crate) fn new(outbox: Arc<SqliteOutbox>, handler: Box<dyn Handler>) -> Self {
        Self { outbox, handler, run_lock: Mutex::default(), state: Mutex::default() }
    }

    /// Runs and settles the next due job. Returns `None` if none is due or the worker is stopped.
    pub(crate) fn run_next_job(&self) -> Result<Option<AttemptReport>> {
        let _run_guard = lock_ignoring_poison(&self.run_lock);
        self.enqueue_due_jobs();
        let Some(lease) = self.lease_job()? else { return Ok(None) };
        let report = self.run_with_lease_renewal(&lease);
        lock_ignoring_poison(&self.state).running = None;
        report.map(Some)
    }

    /// Prevents further leases. If the process exits before the running job ends, it stays pending.
    pub(crate) fn stop_leasing(&self) -> Result<()> {
        let mut state = lock_ignoring_poison(&self.state);
        let was_stopped = std::mem::replace(&mut state.is_stopped, true);
        match &state.running {
            Some((lease, _)) if !was_stopped => self.outbox.record_shutdown(lease),
            _ => Ok(()),
        }
    }

    /// Waits until the running job is settled, unless the caller is that job's handler.
    pub(crate) fn wait_until_idle(&self) {
        let job_thread =
            lock_ignoring_poison(&self.state).running.as_ref().map(|(_, thread_id)| *thread_id);
        if job_thread.is_some_and(|thread_id| thread_id != thread::current().id()) {
            drop(lock_ignoring_poison(&self.run_lock));
        }
    }

    /// A failure here must not block the jobs that are already queued.
    fn enqueue_due_jobs(&self) {
        while !lock_ignoring_poison(&self.state).is_stopped {
            match self.handler.enqueue_due_jobs() {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => {
                    tracing::warn!(%error, handler = self.handler.name(), "cannot enqueue due jobs");
                    return;
                }
            }
        }
    }

    /// Holds the state's lock throughout, so that `stop_leasing` sees every lease.
    fn lease_job(&self) -> Result<Option<Lease>> {
        let mut state = lock_ignoring_poison(&self.state);
        if state.is_stopped {
            return Ok(None);
        }
        let Some(mut lease) = self.outbox.lease_job(self.handler.name())? else { return Ok(None) };
        if self.handler.can_split_jobs() && should_split(&lease) {
            self.outbox.split_job(&mut lease)?;
        }
        state.running = Some((lease.clone(), thread::current().id()));
        Ok(Some(lease))
    }

    /// Without renewal, another process would run a slow job a second time.
    fn run_with_lease_renewal(&self, lease: &Lease) -> Result<AttemptReport> {
        thread::scope(|scope| {
            let (_job_running, job_ended) = channel::<()>();
            let renew_until_ended = move || {
                let interval = self.outbox.renewal_interval;
                while job_ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                    if let Err(error) = self.outbox.renew_lease(lease) {
                        tracing::warn!(%error, job = lease.id, "cannot renew a job's lease");
                    }
                }
            };
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, renew_until_ended) {
                tracing::warn!(%error, job = lease.id, "cannot start the lease renewal thread");
            }
            self.run_and_settle(lease)
        })
    }

    fn run_and_settle(&self, lease: &Lease) -> Result<AttemptReport> {
        let mut report = AttemptReport::default();
        let mut failures = Vec::new();
        let probes_first = self.outbox.take_deferred_probes(lease)?;
        // Starting after `lease` selects the least attempted job, so that each round tries another.
        let mut isolate = probes_first
            && self.run_probes(lease, Some(lease.clone()), &mut failures, &mut report)?;
        let result = match failures.iter().find(|(_, fault)| requests_pause(fault)) {
            Some((_, fault)) => Err(fault.clone().into_transient()),
            None => self.call_handler(lease),
        };
        let fault = match result {
            Ok(outcome) => {
                if !failures.is_empty() {
                    self.outbox.fail_jobs(&failures, false)?;
                }
                self.settle_outcome(lease, outcome, &mut report)?;
                report.made_progress = !lease.isolated || report.completed_count > 0;
                return Ok(report);
            }
            Err(fault) => fault,
        };
        failures.insert(0, (lease.clone(), fault.clone()));
        if !probes_first {
            isolate = self.probe_after_failure(lease, &fault, &mut failures, &mut report)?;
        }
        self.outbox.fail_jobs(&failures, isolate)?;
        if isolate {
            lock_ignoring_poison(&self.state).last_isolation = Some(Instant::now());
        }
        report.made_progress = isolate || fault.is_permanent();
        report.faults.extend(failures.into_iter().rev().map(|(_, fault)| fault));
        Ok(report)
    }

    /// Runs or defers the probes that `fault` requires, and returns whether one succeeded.
    fn probe_after_failure(
        &self,
        head: &Lease,
        fault: &Fault,
        failures: &mut Vec<(Lease, Fault)>,
        report: &mut AttemptReport,
    ) -> Result<bool> {
        let last_isolation = lock_ignoring_poison(&self.state).last_isolation;
        let follows_isolation =
            last_isolation.is_some_and(|time| time.elapsed() < ISOLATION_WINDOW);
        if !should_probe(head, fault, follows_isolation) {
            return Ok(false);
        }
        let is_available = self.run_probes(head, None, failures, report)?;
        if failures.iter().any(|(_, fault)| requests_pause(fault)) {
            self.outbox.defer_probes(head)?;
        }
        Ok(is_available)
    }

    /// Runs later jobs until one shows that the service is available, and returns whether one did.
    fn run_probes(
        &self,
        head: &Lease,
        mut previous_probe: Option<Lease>,
        failures: &mut Vec<(Lease, Fault)>,
        report: &mut AttemptReport,
    ) -> Result<bool> {
        for _ in 0..MAX_PROBES {
            let is_paused = failures.iter().any(|(_, fault)| requests_pause(fault));
            if is_paused || lock_ignoring_poison(&self.state).is_stopped {
                break;
            }
            let Some(probe) = self.outbox.lease_probe(head, previous_probe.as_ref())? else {
                break;
            };
            match self.call_handler(&probe) {
                Ok(outcome) => {
                    let called_service = outcome != JobOutcome::Skipped;
                    self.settle_outcome(&probe, outcome, report)?;
                    if called_service {
                        return Ok(true);
                    }
                }
                Err(fault) => failures.push((probe.clone(), fault)),
            }
            previous_probe = Some(probe);
        }
        Ok(false)
    }

    fn call_handler(&self, lease: &Lease) -> Result<JobOutcome, Fault> {
        const PANICKED: &str = "the job's handler panicked";
        catch_unwind(AssertUnwindSafe(|| self.handler.run_job(&lease.job)))
            .unwrap_or_else(|_| Err(Fault::permanent(PANICKED).with_reason(PANICKED)))
            .inspect_err(|fault| log_failure(lease, fault))
    }

    fn settle_outcome(
        &self,
        lease: &Lease,
        outcome: JobOutcome,
        report: &mut AttemptReport,
    ) -> Result<()> {
        let dropped_count = match outcome {
            JobOutcome::Completed | JobOutcome::Skipped => 0,
            JobOutcome::ResultsDropped(dropped_count) => dropped_count,
            JobOutcome::RecordsFailed(failures) => {
                self.outbox.fail_records(lease, &failures)?;
                for (_, fault) in failures {
                    log_failure(lease, &fault);
                    report.faults.push(fault);
                }
                return Ok(());
            }
        };
        report.completed_count += 1;
        report.dropped_count += u64::from(dropped_count);
        self.outbox.complete_job(lease, dropped_count)
    }
}

/// The message can quote a record, and `forget` cannot erase a log, so it is logged at debug level.
fn log_failure(lease: &Lease, fault: &Fault) {
    let (handler, job, attempt) = (lease.job.handler.as_str(), lease.id, lease.attempt);
    let (reason, code) = (fault.reason(), fault.code());
    tracing::warn!(handler, job, attempt, reason, code, "a job failed");
    tracing::debug!(handler, job, %fault, "the failed job's error message");
}
