//! The jobs table.
//!
//! Only the head of each partition has a due time, and a unique index allows one head. An isolated
//! job is outside its partition and has a due time too. A lease only moves a job's due time
//! forward, so the job of a crashed worker becomes due again by itself.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{OptionalExtension, Params};
use trilith_core::store::{
    Migration, Schema, Snapshot, SpaceId, Store, Tx, build_private_file_options,
};
use trilith_core::{
    DeadLetter, Error, Fault, HandlerStatus, Job, Lease, Outbox, OutboxStats, Result, RetryingJob,
    lock_ignoring_poison,
};

use crate::report::{self, CRASHED};
use crate::retry::MAX_RETRY_DELAY;

/// This crate's tables.
pub const SCHEMA: Schema = Schema::new("jobs", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);

pub(crate) const LEASE_TIMEOUT: Duration = Duration::from_secs(120);
/// The limit on a fault's `retry_after`.
pub(crate) const MAX_PAUSE: Duration = Duration::from_secs(24 * 3_600);
/// A job whose worker crashes this often in a row is the probable cause.
const MAX_CRASHES: u32 = 5;

/// Adds a job, to be committed with the rest of `tx`.
pub fn enqueue_job(tx: &Tx<'_>, job: &Job) -> Result<()> {
    tx.connection()
        .prepare_cached("INSERT INTO jobs (handler, space, first, end) VALUES (?, ?, ?, ?)")?
        .execute((&job.handler, job.space.0, job.ordinals.start, job.ordinals.end))?;
    advance_partition(tx, job)
}

/// Adds a job that runs only if the operator retries it, to be committed with the rest of `tx`.
pub fn push_dead_letter(tx: &Tx<'_>, job: &Job, reason: &'static str) -> Result<()> {
    let statement =
        "INSERT INTO jobs (handler, space, first, end, dead, reason) VALUES (?, ?, ?, ?, 0, ?)";
    let params = (&job.handler, job.space.0, job.ordinals.start, job.ordinals.end, reason);
    tx.connection().execute(statement, params)?;
    Ok(())
}

/// Makes the oldest job in the partition of `job` its head, unless the partition has one.
pub(crate) fn advance_partition(tx: &Tx<'_>, job: &Job) -> Result<()> {
    tx.connection()
        .prepare_cached(
            "UPDATE OR IGNORE jobs SET due = 0 WHERE due IS NULL AND id = (SELECT min(id) FROM jobs
             WHERE handler = ? AND space = ? AND dead IS NULL AND isolated = 0)",
        )?
        .execute((&job.handler, job.space.0))?;
    Ok(())
}

/// An [`Outbox`] in the store's own file, which any number of processes can share.
pub struct SqliteOutbox {
    pub(crate) store: Arc<Store>,
    /// A shared lock that every process with a worker holds, from its first lease on.
    workers_lock: Mutex<Option<File>>,
    pub(crate) renewal_interval: Duration,
}

impl SqliteOutbox {
    /// Creates the outbox of a store that was opened with [`SCHEMA`].
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, workers_lock: Mutex::default(), renewal_interval: LEASE_TIMEOUT / 4 }
    }

    /// Sets how often a worker extends the lease of its running job, in real time. The default is 30 s.
    #[must_use]
    pub fn with_renewal_interval(self, renewal_interval: Duration) -> Self {
        Self { renewal_interval, ..self }
    }

    /// Deletes all jobs of `handler`, as part of `tx`.
    pub fn cancel_jobs(tx: &Tx<'_>, handler: &str) -> Result<()> {
        tx.connection().execute("DELETE FROM jobs WHERE handler = ?", [handler])?;
        Ok(())
    }

    /// Whether `handler` has any pending job or dead letter.
    pub fn has_jobs(snapshot: &Snapshot<'_>, handler: &str) -> Result<bool> {
        let query = "SELECT 1 FROM jobs WHERE handler = ?";
        Ok(snapshot.connection().prepare(query)?.exists([handler])?)
    }

    /// Takes the shared lock. If no other process holds it, every lease is a crashed worker's.
    fn register_worker(&self) -> Result<()> {
        let mut workers_lock = lock_ignoring_poison(&self.workers_lock);
        if workers_lock.is_some() {
            return Ok(());
        }
        let path = self.store.path().with_file_name("workers.lock");
        let file = build_private_file_options().open(&path).map_err(Error::io(&path))?;
        if file.try_lock().is_ok() {
            self.expire_all_leases()?;
            file.unlock().map_err(Error::io(&path))?;
        }
        file.lock_shared().map_err(Error::io(&path))?;
        *workers_lock = Some(file);
        Ok(())
    }

    fn expire_all_leases(&self) -> Result<()> {
        let query = "SELECT 1 FROM jobs WHERE due > 0 AND leased";
        if self.store.read(|snapshot| Ok(snapshot.connection().prepare(query)?.exists([])?))? {
            let statement = "UPDATE jobs SET due = 0, leased = 0 WHERE due > 0 AND leased";
            self.execute_statement(statement, [])?;
        }
        Ok(())
    }

    /// The oldest due job of `handler`, and its number of consecutive crashes.
    fn find_due_job(&self, snapshot: &Snapshot<'_>, handler: &str) -> Result<Option<(Lease, u32)>> {
        // A due time or pause beyond its limit was computed before the clock was set back.
        let [now, latest_due, latest_pause] = [Duration::ZERO, 2 * MAX_RETRY_DELAY, 2 * MAX_PAUSE]
            .map(|delay| self.compute_deadline(delay));
        let row: Option<(i64, u32, u32, u32, u32, u32, bool)> = snapshot
            .connection()
            .prepare_cached(
                "SELECT id, space, first, end, attempts, unfinished_leases, isolated FROM jobs
                 WHERE id = ifnull(
                     (SELECT id FROM jobs WHERE handler = ?1 AND due <= ?2 ORDER BY due, id),
                     (SELECT id FROM jobs WHERE handler = ?1 AND due > ?3 ORDER BY due, id))
                 AND NOT EXISTS
                     (SELECT 1 FROM job_pauses WHERE handler = ?1 AND until BETWEEN ?2 + 1 AND ?4)",
            )?
            .query_row((handler, now, latest_due, latest_pause), |row| row.try_into())
            .optional()?;
        Ok(row.map(|(id, space, first, end, attempts, crash_count, isolated)| {
            let job = Job { handler: handler.into(), space: SpaceId(space), ordinals: first..end };
            (Lease { id, attempt: attempts.saturating_add(1), job, isolated }, crash_count)
        }))
    }

    pub(crate) fn execute_statement(&self, statement: &str, params: impl Params) -> Result<u64> {
        self.store
            .write(|tx| Ok(tx.connection().prepare_cached(statement)?.execute(params)? as u64))
    }
}

impl Outbox for SqliteOutbox {
    fn lease_job(&self, handler: &str) -> Result<Option<Lease>> {
        self.register_worker()?;
        // An idle worker must not take the write lock.
        if self.store.read(|snapshot| self.find_due_job(snapshot, handler))?.is_none() {
            return Ok(None);
        }
        self.store.write(|tx| {
            while let Some((lease, crash_count)) = self.find_due_job(tx, handler)? {
                if crash_count >= MAX_CRASHES {
                    let statement = "UPDATE jobs SET due = NULL, dead = ?, reason = NULL,
                                         isolated = 0, leased = 0 WHERE id = ?";
                    tx.connection().execute(statement, (CRASHED, lease.id))?;
                    advance_partition(tx, &lease.job)?;
                    continue;
                }
                tx.connection()
                    .prepare_cached(
                        "UPDATE jobs SET due = ?, attempts = ?, leased = 1,
                             unfinished_leases = unfinished_leases + 1 WHERE id = ?",
                    )?
                    .execute((self.compute_deadline(LEASE_TIMEOUT), lease.attempt, lease.id))?;
                return Ok(Some(lease));
            }
            Ok(None)
        })
    }

    fn complete_lease(&self, lease: &Lease) -> Result<()> {
        self.complete_job(lease, 0)
    }

    fn fail_lease(&self, lease: &Lease, fault: &Fault) -> Result<()> {
        self.fail_jobs(&[(lease.clone(), fault.clone())], false)
    }

    fn list_dead_letters(&self) -> Result<Vec<DeadLetter>> {
        self.store.read(report::list_dead_letters)
    }

    fn list_retrying_jobs(&self) -> Result<Vec<RetryingJob>> {
        let now = self.store.clock().timestamp();
        self.store.read(|snapshot| report::list_retrying_jobs(snapshot, now))
    }

    fn list_handlers(&self) -> Result<Vec<HandlerStatus>> {
        let now = self.store.clock().timestamp();
        self.store.read(|snapshot| report::list_handlers(snapshot, now))
    }

    fn retry_dead_letters(&self, id: Option<i64>) -> Result<u64> {
        let reschedule = "UPDATE jobs SET due = 0 WHERE due IS NOT NULL AND reason IS NOT NULL
                          AND NOT leased AND id = ifnull(?, id)";
        let requeue = "UPDATE jobs SET dead = NULL, unfinished_leases = 0, reason = NULL,
                           code = NULL
                       WHERE dead IS NOT NULL AND id = ifnull(?, id) RETURNING handler, space";
        let parse_partition = |row: &rusqlite::Row<'_>| {
            Ok(Job { handler: row.get(0)?, space: SpaceId(row.get(1)?), ordinals: 0..0 })
        };
        self.store.write(|tx| {
            let rescheduled_count = tx.connection().execute(reschedule, [id])?;
            let mut statement = tx.connection().prepare(requeue)?;
            let partitions: Vec<_> =
                statement.query_and_then([id], parse_partition)?.collect::<Result<_>>()?;
            for partition in &partitions {
                advance_partition(tx, partition)?;
            }
            Ok((rescheduled_count + partitions.len()) as u64)
        })
    }

    fn drop_dead_letters(&self, id: Option<i64>) -> Result<u64> {
        let statement = "DELETE FROM jobs
                         WHERE (dead IS NOT NULL AND id = ifnull(?1, id)) OR (isolated AND id = ?1)";
        self.execute_statement(statement, [id])
    }

    fn get_stats(&self) -> Result<OutboxStats> {
        let query = "SELECT count(*) - count(dead), count(dead) FROM jobs";
        let (pending, dead): (u32, u32) = self.store.read(|snapshot| {
            Ok(snapshot.connection().query_row(query, [], |row| row.try_into())?)
        })?;
        Ok(OutboxStats { pending: pending.into(), dead: dead.into() })
    }
}
