//! [`Outbox`], the durable queue of background jobs, and its types.

use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Fault, RecordId, Result, Slot, SpaceId};

/// Work on a range of records. A job contains no text, so it keeps nothing of an erased record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// The name of the handler that runs the job.
    pub handler: String,
    /// The space of the records.
    pub space: SpaceId,
    /// The records' ordinals in `space`. Some can be erased before the job runs. See
    /// [`Job::for_latest_version`] for an empty range.
    pub ordinals: Range<u32>,
}

impl Job {
    /// A job for the `record_count` records from `slot` on, in the versions stored there.
    #[doc(hidden)]
    pub fn for_records(handler: &str, slot: Slot, record_count: u32) -> Self {
        let ordinals = slot.ordinal..slot.ordinal + record_count;
        Self { handler: handler.into(), space: slot.space, ordinals }
    }

    /// A job for the latest version of the record whose first version had `first_slot`.
    /// Its `ordinals` are the empty range at that slot.
    pub fn for_latest_version(handler: &str, first_slot: Slot) -> Self {
        Self::for_records(handler, first_slot, 0)
    }
}

/// One worker's claim on a job. If the lease expires before it is completed or failed, the job is
/// delivered again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    /// The job's id.
    pub id: i64,
    /// The number of leases of the job so far, including this one.
    pub attempt: u32,
    /// The job.
    pub job: Job,
    /// Whether the job is retried outside its partition. See [`RetryingJob::isolated`].
    pub isolated: bool,
}

/// The number of jobs in the outbox.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutboxStats {
    /// Jobs that are waiting, running, or waiting for a retry.
    pub pending: u64,
    /// Dead letters.
    pub dead: u64,
}

/// A job that is no longer retried automatically. It stays until it is requeued or dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeadLetter {
    /// The job's id.
    pub id: i64,
    /// Its handler: `extract`, `embed/N`, `sink/NAME` or `host/NAME`.
    pub handler: String,
    /// The first of its records, unless they are erased.
    pub record: Option<RecordId>,
    /// The number of attempts.
    pub attempts: u32,
    /// Why the job became a dead letter.
    pub cause: Cause,
    /// The [`Fault::reason`] of the last attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// A job whose last attempt failed with a transient error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetryingJob {
    /// The job's id.
    pub id: i64,
    /// Its handler: `extract`, `embed/N`, `sink/NAME` or `host/NAME`.
    pub handler: String,
    /// The first of its records, unless they are erased.
    pub record: Option<RecordId>,
    /// The number of attempts so far.
    pub attempts: u32,
    /// The [`Fault::reason`] and [`Fault::code`] of the last attempt.
    pub cause: String,
    /// The earliest time of the next attempt.
    pub next_attempt: Timestamp,
    /// Whether the job failed while its handler completed other work. No job waits for it.
    pub isolated: bool,
}

/// The outstanding work of one handler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandlerStatus {
    /// `extract`, `embed/N`, `sink/NAME` or `host/NAME`.
    pub handler: String,
    /// The number of jobs that are waiting, running or due for a retry.
    pub pending: u64,
    /// The number of dead letters.
    pub dead: u64,
    /// The number of results that failed validation so far. For `extract`, proposed facts.
    pub dropped: u64,
    /// Why the job that is retried next failed, or else the cause of the latest dead letter.
    pub cause: Option<String>,
    /// The earliest time of that retry.
    pub next_attempt: Option<Timestamp>,
}

impl DeadLetter {
    /// Describes `cause` and `reason` in one line.
    pub fn describe_cause(&self) -> String {
        let reason = self.reason.as_deref().unwrap_or("the handler rejected the input");
        match self.cause {
            Cause::Crashes => "the process crashed in five consecutive attempts".into(),
            Cause::Refused(Some(code)) => format!("{reason} (status {code})"),
            Cause::Refused(None) => reason.into(),
        }
    }
}

/// Why a job became a dead letter. A fault's message is logged but not stored, since it can quote a
/// record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The worker crashed in five consecutive attempts.
    Crashes,
    /// A permanent fault, with its [code](Fault::code).
    Refused(Option<u16>),
}

/// A durable queue that delivers each job at least once.
///
/// A job is enqueued in the transaction that stores its records, so a crash cannot lose it. The
/// jobs of one handler and space form a partition, and run one at a time, in order. A job that
/// keeps failing while later ones succeed is [isolated](RetryingJob::isolated).
pub trait Outbox: Send + Sync {
    /// Leases the oldest job of `handler` that is due.
    fn lease_job(&self, handler: &str) -> Result<Option<Lease>>;

    /// Deletes the job of `lease`, which has succeeded.
    fn complete_lease(&self, lease: &Lease) -> Result<()>;

    /// Schedules a retry of the job, or makes it a dead letter if `fault` is permanent.
    fn fail_lease(&self, lease: &Lease, fault: &Fault) -> Result<()>;

    /// The dead letters, oldest first.
    fn list_dead_letters(&self) -> Result<Vec<DeadLetter>>;

    /// The jobs that wait for a retry, in the order of their next attempts.
    fn list_retrying_jobs(&self) -> Result<Vec<RetryingJob>>;

    /// Each handler that has jobs or has dropped results, by name.
    fn list_handlers(&self) -> Result<Vec<HandlerStatus>>;

    /// Requeues the dead letter `id`, or all of them, and returns the number of jobs affected.
    /// A job that waits for a retry becomes due now.
    fn retry_dead_letters(&self, id: Option<i64>) -> Result<u64>;

    /// Deletes the dead letter or isolated job `id`, or all dead letters, and returns the number
    /// of jobs deleted. The records stay.
    fn drop_dead_letters(&self, id: Option<i64>) -> Result<u64>;

    /// Counts the jobs.
    fn get_stats(&self) -> Result<OutboxStats>;
}
