//! The operations of a worker on a job that it has leased.
//!
//! Updates match on `attempts`. If it differs, the lease expired and another worker has the job.

use std::time::Duration;

use rusqlite::OptionalExtension;
use trilith_core::store::Tx;
use trilith_core::{Fault, Job, Lease, Result};

use crate::queue::{LEASE_TIMEOUT, MAX_PAUSE, SqliteOutbox, advance_partition};
use crate::retry::{BAD_INPUT_ATTEMPTS, MAX_RETRY_DELAY, compute_backoff, requests_pause};

const DEFAULT_REASON: &str = "the handler returned a transient error";

impl SqliteOutbox {
    /// Deletes a finished job, and adds `dropped_count` to its handler's dropped results.
    pub(crate) fn complete_job(&self, lease: &Lease, dropped_count: u32) -> Result<()> {
        self.store.write(|tx| {
            let deleted_count = tx
                .connection()
                .prepare_cached("DELETE FROM jobs WHERE id = ?")?
                .execute([lease.id])?;
            if deleted_count > 0 && dropped_count > 0 {
                let statement = "INSERT INTO job_dropped_results VALUES (?1, ?2)
                                 ON CONFLICT DO UPDATE SET count = count + ?2";
                tx.connection().execute(statement, (&lease.job.handler, dropped_count))?;
            }
            advance_partition(tx, &lease.job)
        })
    }

    /// Schedules a retry of each job, or dead-letters it. With `isolate`, they leave their partition.
    pub(crate) fn fail_jobs(&self, failures: &[(Lease, Fault)], isolate: bool) -> Result<()> {
        self.store.write(|tx| {
            for (lease, fault) in failures {
                self.record_failure(tx, lease, fault, isolate)?;
            }
            failures.first().map_or(Ok(()), |(lease, _)| advance_partition(tx, &lease.job))
        })
    }

    /// Replaces a job with one isolated job or dead letter for each failed record.
    pub(crate) fn fail_records(&self, lease: &Lease, failures: &[(u32, Fault)]) -> Result<()> {
        if let ([(_, fault)], 1) = (failures, lease.job.ordinals.len()) {
            return self.fail_jobs(&[(lease.clone(), fault.clone())], true);
        }
        self.store.write(|tx| {
            let statement = "DELETE FROM jobs WHERE id = ? AND attempts = ?";
            if tx.connection().execute(statement, (lease.id, lease.attempt))? == 0 {
                return Ok(());
            }
            for (ordinal, fault) in failures {
                let job = Job { ordinals: *ordinal..ordinal + 1, ..lease.job.clone() };
                let id = insert_attempted_job(tx, &job, 1)?;
                let record_lease = Lease { id, attempt: 1, job, isolated: true };
                self.record_failure(tx, &record_lease, fault, true)?;
            }
            advance_partition(tx, &lease.job)
        })
    }

    fn record_failure(
        &self,
        tx: &Tx<'_>,
        lease: &Lease,
        fault: &Fault,
        isolate: bool,
    ) -> Result<()> {
        let isolated = isolate || lease.isolated;
        // The service accepts other inputs, so an isolated job's `retry_after` delays only that job.
        if requests_pause(fault) && !isolated {
            let until = self.compute_deadline(fault.min_retry_delay().min(MAX_PAUSE));
            let statement = "INSERT OR REPLACE INTO job_pauses VALUES (?, ?)";
            tx.connection().execute(statement, (&lease.job.handler, until))?;
        }
        if fault.is_permanent() {
            let statement = "UPDATE jobs SET due = NULL, dead = ifnull(?3, 0), code = ?3,
                                 reason = ?4, isolated = 0, leased = 0, unfinished_leases = 0
                             WHERE id = ?1 AND attempts = ?2 AND dead IS NULL";
            let params = (lease.id, lease.attempt, fault.code(), fault.reason());
            tx.connection().prepare_cached(statement)?.execute(params)?;
            return Ok(());
        }
        let min_delay = fault.min_retry_delay().min(MAX_RETRY_DELAY);
        let due = self.compute_deadline(compute_backoff(lease.attempt, isolated).max(min_delay));
        // A probe that stays in its partition is not the head, so it gets no due time.
        let statement = "UPDATE jobs SET due = iif(?5 OR due IS NOT NULL, ?6, NULL), code = ?3,
                             reason = ?4, isolated = ?5, leased = 0, unfinished_leases = 0
                         WHERE id = ?1 AND attempts = ?2 AND dead IS NULL";
        let reason = fault.reason().unwrap_or(DEFAULT_REASON);
        let params = (lease.id, lease.attempt, fault.code(), reason, isolated, due);
        tx.connection().prepare_cached(statement)?.execute(params)?;
        Ok(())
    }

    /// Makes the next attempt of the job of `head` start with probes.
    pub(crate) fn defer_probes(&self, head: &Lease) -> Result<()> {
        self.execute_statement("UPDATE jobs SET probes_deferred = 1 WHERE id = ?", [head.id])
            .map(drop)
    }

    /// Clears the flag that [`Self::defer_probes`] sets, and returns whether it was set.
    pub(crate) fn take_deferred_probes(&self, head: &Lease) -> Result<bool> {
        if head.isolated || head.attempt <= BAD_INPUT_ATTEMPTS {
            return Ok(false);
        }
        let statement = "UPDATE jobs SET probes_deferred = 0 WHERE id = ? AND probes_deferred";
        Ok(self.execute_statement(statement, [head.id])? > 0)
    }

    /// Leases a later job of the partition of `head`. The lease of `head` covers both.
    ///
    /// The first probe is the next job, which preserves the order of the rest. Further probes are
    /// the least attempted jobs after `previous_probe`, so that repeated rounds pass any number of
    /// consecutive bad inputs.
    pub(crate) fn lease_probe(
        &self,
        head: &Lease,
        previous_probe: Option<&Lease>,
    ) -> Result<Option<Lease>> {
        const CANDIDATES: &str = "SELECT id FROM jobs WHERE handler = ?1 AND space = ?2
            AND dead IS NULL AND isolated = 0 AND due IS NULL AND id > ?3";
        let selection = match previous_probe {
            None => format!("({CANDIDATES} ORDER BY id)"),
            Some(_) => format!(
                "ifnull(({CANDIDATES} AND attempts = 0 ORDER BY id),
                        ({CANDIDATES} ORDER BY attempts, id))"
            ),
        };
        let statement = format!(
            "UPDATE jobs SET attempts = attempts + 1 WHERE id = {selection}
             RETURNING id, attempts, first, end"
        );
        let previous_id = previous_probe.map_or(0, |probe| probe.id);
        let params = (&head.job.handler, head.job.space.0, previous_id);
        let row: Option<(i64, u32, u32, u32)> = self.store.write(|tx| {
            Ok(tx.connection().query_row(&statement, params, |row| row.try_into()).optional()?)
        })?;
        Ok(row.map(|(id, attempt, first, end)| {
            let job = Job { ordinals: first..end, ..head.job.clone() };
            Lease { id, attempt, job, isolated: false }
        }))
    }

    /// Moves the second half of a job's records to a new job at the end of the partition.
    pub(crate) fn split_job(&self, lease: &mut Lease) -> Result<()> {
        let ordinals = lease.job.ordinals.clone();
        let middle = ordinals.start.midpoint(ordinals.end);
        self.store.write(|tx| {
            // Earlier crashes may be due to the other half.
            let statement = "UPDATE jobs SET end = ?, unfinished_leases = 1 WHERE id = ?";
            tx.connection().execute(statement, (middle, lease.id))?;
            let second_half = Job { ordinals: middle..ordinals.end, ..lease.job.clone() };
            insert_attempted_job(tx, &second_half, lease.attempt - 1)?;
            advance_partition(tx, &second_half)
        })?;
        lease.job.ordinals.end = middle;
        Ok(())
    }

    /// Extends the lease of a running job by [`LEASE_TIMEOUT`].
    pub(crate) fn renew_lease(&self, lease: &Lease) -> Result<()> {
        let statement = "UPDATE jobs SET due = ? WHERE id = ? AND attempts = ? AND leased";
        let due = self.compute_deadline(LEASE_TIMEOUT);
        self.execute_statement(statement, (due, lease.id, lease.attempt)).map(drop)
    }

    /// Records that the process is shutting down, so that an unfinished `lease` is not a crash.
    pub(crate) fn record_shutdown(&self, lease: &Lease) -> Result<()> {
        let statement = "UPDATE jobs SET unfinished_leases = 0 WHERE id = ? AND attempts = ?";
        self.execute_statement(statement, (lease.id, lease.attempt)).map(drop)
    }

    /// The time after `delay` on the store's clock, in microseconds.
    pub(crate) fn compute_deadline(&self, delay: Duration) -> i64 {
        let delay = i64::try_from(delay.as_micros()).unwrap_or(i64::MAX);
        self.store.clock().timestamp().as_microsecond().saturating_add(delay)
    }
}

fn insert_attempted_job(tx: &Tx<'_>, job: &Job, attempt_count: u32) -> Result<i64> {
    let statement =
        "INSERT INTO jobs (handler, space, first, end, attempts) VALUES (?, ?, ?, ?, ?)";
    let params = (&job.handler, job.space.0, job.ordinals.start, job.ordinals.end, attempt_count);
    Ok(tx.connection().prepare_cached(statement)?.insert(params)?)
}
