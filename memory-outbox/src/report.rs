//! Monitoring queries: dead letters, retrying jobs, and the status of each handler.

use jiff::Timestamp;
use rusqlite::Row;
use trilith_core::store::Snapshot;
use trilith_core::{Cause, DeadLetter, HandlerStatus, RecordId, Result, RetryingJob};

/// The value of `jobs.dead` for [`Cause::Crashes`].
pub(crate) const CRASHED: i32 = -1;

/// An empty range of ordinals refers to a record's latest version.
const FIRST_RECORD: &str = "iif(first = end,
    (SELECT id FROM records WHERE slot = space << 32 | first OR first_slot = space << 32 | first),
    (SELECT id FROM records WHERE slot >= space << 32 | first AND slot < space << 32 | end))";

pub(crate) fn list_dead_letters(snapshot: &Snapshot<'_>) -> Result<Vec<DeadLetter>> {
    let query = format!(
        "SELECT id, handler, attempts, dead, reason, {FIRST_RECORD}
         FROM jobs WHERE dead IS NOT NULL ORDER BY id"
    );
    let parse_row = |row: &Row<'_>| {
        let (id, handler, attempts, dead, reason, record): (_, _, _, i32, _, Option<_>) =
            row.try_into()?;
        let cause = match dead {
            CRASHED => Cause::Crashes,
            code => Cause::Refused(u16::try_from(code).ok().filter(|code| *code > 0)),
        };
        let record = record.map(RecordId::from_bytes);
        Ok(DeadLetter { id, handler, record, attempts, cause, reason })
    };
    snapshot.connection().prepare(&query)?.query_and_then([], parse_row)?.collect()
}

pub(crate) fn list_retrying_jobs(
    snapshot: &Snapshot<'_>,
    now: Timestamp,
) -> Result<Vec<RetryingJob>> {
    // The due time of a leased job is its lease's expiry, and its attempt is running now.
    let query = format!(
        "SELECT id, handler, attempts, reason, code, isolated, {FIRST_RECORD},
                max(iif(leased, 0, due), ifnull(until, 0), ?) AS next_attempt
         FROM jobs LEFT JOIN job_pauses USING (handler)
         WHERE due IS NOT NULL AND reason IS NOT NULL ORDER BY next_attempt, id"
    );
    let parse_row = |row: &Row<'_>| {
        let reason: String = row.get(3)?;
        let code: Option<u16> = row.get(4)?;
        Ok(RetryingJob {
            id: row.get(0)?,
            handler: row.get(1)?,
            attempts: row.get(2)?,
            cause: code.map(|code| format!("{reason} (status {code})")).unwrap_or(reason),
            isolated: row.get(5)?,
            record: row.get::<_, Option<_>>(6)?.map(RecordId::from_bytes),
            next_attempt: Timestamp::from_microsecond(row.get(7)?).unwrap_or(Timestamp::MAX),
        })
    };
    snapshot
        .connection()
        .prepare(&query)?
        .query_and_then([now.as_microsecond()], parse_row)?
        .collect()
}

pub(crate) fn list_handlers(snapshot: &Snapshot<'_>, now: Timestamp) -> Result<Vec<HandlerStatus>> {
    let query = "SELECT handler, sum(pending), sum(dead), sum(dropped) FROM (
                     SELECT handler, count(*) - count(dead) AS pending, count(dead) AS dead,
                            0 AS dropped
                     FROM jobs GROUP BY handler
                     UNION ALL SELECT handler, 0, 0, count FROM job_dropped_results
                 ) GROUP BY handler ORDER BY handler";
    let retrying_jobs = list_retrying_jobs(snapshot, now)?;
    let dead_letters = list_dead_letters(snapshot)?;
    let parse_row = |row: &Row<'_>| {
        let (handler, pending, dead, dropped): (String, i64, i64, i64) = row.try_into()?;
        let next_retry = retrying_jobs.iter().find(|job| job.handler == handler);
        let dead_letter = dead_letters.iter().rfind(|job| job.handler == handler);
        let retry_cause = next_retry.map(|job| job.cause.clone());
        Ok(HandlerStatus {
            handler,
            pending: pending.unsigned_abs(),
            dead: dead.unsigned_abs(),
            dropped: dropped.unsigned_abs(),
            cause: retry_cause.or_else(|| dead_letter.map(DeadLetter::describe_cause)),
            next_attempt: next_retry.map(|job| job.next_attempt),
        })
    };
    snapshot.connection().prepare(query)?.query_and_then([], parse_row)?.collect()
}
