//! The interface between the runner and the code that executes jobs.

use trilith_core::{Fault, Job, Result};

/// Executes one kind of job. Delivery is at least once, so [`Handler::run_job`] must be idempotent.
pub trait Handler: Send + Sync {
    /// The value of [`Job::handler`] in this handler's jobs.
    fn name(&self) -> &str;

    /// Executes `job`.
    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault>;

    /// Enqueues one batch of the jobs that no write triggers, such as those due at a given time.
    /// Called before each lease, until it returns `false` for no remaining work.
    fn enqueue_due_jobs(&self) -> Result<bool> {
        Ok(false)
    }

    /// Whether a job's records can be processed separately and in any order.
    fn can_split_jobs(&self) -> bool {
        false
    }
}

/// The result of a job that did not fail as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobOutcome {
    /// The service processed the job.
    Completed,
    /// The service processed the job, and this many of its results failed validation.
    ResultsDropped(u32),
    /// The service is available, and failed for the records with these ordinals only.
    RecordsFailed(Vec<(u32, Fault)>),
    /// The service was not called, for example because the records are erased.
    Skipped,
}
