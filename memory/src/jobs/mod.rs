//! The outbox's handlers, and their shared steps: enqueuing jobs for records, and loading those.
//!
//! ```text
//! write ── RecordJobs ──▶ jobs (handler, space, ordinals) ── read_job_records ──▶ handler
//!          same transaction                                  skips erased records
//! ```
//!
//! Invariant: a job holds no text, so erasing a record leaves nothing of it in the outbox.

pub(crate) mod embedding;
pub(crate) mod extraction;
mod host;
pub(crate) mod sinks;

use std::panic::{AssertUnwindSafe, catch_unwind};

use trilith_core::store::{Delta, Projection, Snapshot, Store, StoredRecord, Tx};
use trilith_core::{Fault, Job, Record, Result};

use crate::erasure_journal::has_pending_erasures;

pub use host::JobHandler;
pub(crate) use host::{HostHandler, build_host_handlers, enqueue_job};
pub use sinks::{Delivery, Item, Sink};
pub(crate) use sinks::{SinkRoutes, SinkSet};

/// Enqueues one job for each new record that `accepts` selects, in the transaction that stores it.
pub(crate) struct RecordJobs<F> {
    pub(crate) handler: String,
    pub(crate) accepts: F,
}

impl<F: Fn(&Record) -> bool + Send + Sync> Projection for RecordJobs<F> {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for StoredRecord { slot, record } in &delta.added {
            let build_job = || Job::for_records(&self.handler, *slot, 1);
            // A host's bug must neither fail the write, which may be an erasure, nor go unnoticed.
            match catch_unwind(AssertUnwindSafe(|| (self.accepts)(record))) {
                Ok(true) => trilith_outbox::enqueue_job(tx, &build_job())?,
                Ok(false) => {}
                Err(_) => trilith_outbox::push_dead_letter(tx, &build_job(), "`accepts` panicked")?,
            }
        }
        Ok(())
    }
}

/// Calls `read` with those records of `job` that still exist, and with their snapshot.
///
/// # Errors
///
/// A transient fault while a large erasure is being applied, because the records may be part of it.
pub(crate) fn read_job_records<T>(
    store: &Store,
    job: &Job,
    read: impl FnOnce(&Snapshot<'_>, Vec<StoredRecord>) -> Result<T>,
) -> Result<T, Fault> {
    let result = store.read(|snapshot| {
        if has_pending_erasures(snapshot)? {
            return Ok(None);
        }
        let records = if job.ordinals.is_empty() {
            Vec::from_iter(snapshot.find_by_first_slot(job.space.slot(job.ordinals.start))?)
        } else {
            snapshot.scan_records(job.space, job.ordinals.clone(), None, job.ordinals.len())?
        };
        read(snapshot, records).map(Some)
    })?;
    result.ok_or_else(build_pending_erasure_fault)
}

/// Returns a transient fault while a large erasure is being applied.
fn check_no_pending_erasure(store: &Store) -> Result<(), Fault> {
    if store.read(has_pending_erasures)? {
        return Err(build_pending_erasure_fault());
    }
    Ok(())
}

fn build_pending_erasure_fault() -> Fault {
    const REASON: &str = "the job waits for an erasure to finish";
    Fault::transient(REASON).with_reason(REASON)
}
