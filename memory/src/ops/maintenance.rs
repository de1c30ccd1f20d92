//! Reports for the operator's commands. They need a [`Memory`], so they are not in the registry.

use serde::{Deserialize, Serialize};
use trilith_core::{DeadLetter, OutboxStats, Result, RetryingJob};

use crate::api::Memory;
use crate::files::Rescanned;

/// The result of [`run_indexing`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Indexed {
    /// The result of rescanning the files.
    pub files: Rescanned,
    /// The number of jobs that completed.
    pub jobs_done: u64,
    /// The jobs that remain.
    pub jobs_left: OutboxStats,
    /// The error that kept jobs from completing.
    pub fault: Option<String>,
}

/// Rescans the files, then runs jobs until none is due.
///
/// `on_progress` receives the stage (`files` or `jobs`), the completed count and the total count.
pub fn run_indexing(
    memory: &Memory,
    mut on_progress: impl FnMut(&'static str, u64, u64),
) -> Result<Indexed> {
    let files = memory.rescan_with(|done, total| on_progress("files", done, total))?;
    let job_count = memory.outbox().get_stats()?.pending;
    let drained =
        memory.drain_with(|counts| on_progress("jobs", counts.done + counts.failed, job_count))?;
    let job_error = drained.fault.map(|fault| fault.to_string());
    let fault = job_error.or_else(|| memory.get_embedder_error());
    Ok(Indexed { files, jobs_done: drained.done, jobs_left: memory.outbox().get_stats()?, fault })
}

/// The contents of the outbox.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Jobs {
    /// The number of jobs that are waiting or running.
    pub pending: u64,
    /// The pending jobs whose last attempt failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retrying: Vec<RetryingJob>,
    /// The jobs that are no longer retried.
    pub dead: Vec<DeadLetter>,
}

/// Lists the contents of the outbox.
pub fn list_jobs(memory: &Memory) -> Result<Jobs> {
    let outbox = memory.outbox();
    Ok(Jobs {
        pending: outbox.get_stats()?.pending,
        retrying: outbox.list_retrying_jobs()?,
        dead: outbox.list_dead_letters()?,
    })
}
