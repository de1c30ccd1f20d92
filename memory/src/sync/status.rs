//! The sync part of a store's status.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use trilith_core::store::Snapshot;
use trilith_core::{RecordId, Result};

/// The replication lag of a store, and its quarantined events.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SyncStatus {
    /// The spaces that are synced.
    pub spaces: Vec<String>,
    /// The oldest of the spaces' last contacts with the stream. An idle host polls every 10 seconds.
    #[serde(rename = "heard")]
    pub last_contact_at: Option<Timestamp>,
    /// The number of events that remained to be read at that time.
    pub behind: u64,
    /// The number of changes that have not been read back from the stream.
    pub unsent: u64,
    /// The number of events with replaced or erased text that remain to be deleted.
    pub stale: u64,
    /// The first hundred events that could not be applied, and changes that could not be sent.
    #[serde(rename = "set_aside")]
    pub quarantined_events: Vec<QuarantinedEvent>,
}

/// An event that could not be applied, or a change that could not be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct QuarantinedEvent {
    /// The sequence number of an incoming event.
    pub sequence: Option<u64>,
    /// The record of an outgoing change.
    pub record: Option<RecordId>,
    /// Why it is quarantined.
    pub reason: String,
}

/// `None` while sync is off.
pub(crate) fn load_sync_status(snapshot: &Snapshot<'_>) -> Result<Option<SyncStatus>> {
    let patterns = super::queue::load_synced_patterns(snapshot)?;
    if patterns.is_empty() {
        return Ok(None);
    }
    let (last_contact_micros, pending_count, unsent_count, stale_count): (i64, i64, i64, i64) =
        snapshot.connection().query_row(
            "SELECT min(ifnull(last_contact_at, 0)), sum(pending_count),
               (SELECT count(*) FROM sync_unsent WHERE quarantine_reason ISNULL),
               (SELECT count(*) FROM sync_copies WHERE stale)
             FROM sync_spaces",
            [],
            |row| row.try_into(),
        )?;
    let last_contact_at = match last_contact_micros {
        ..=0 => None,
        microseconds => Timestamp::from_microsecond(microseconds).ok(),
    };
    Ok(Some(SyncStatus {
        spaces: patterns.iter().map(ToString::to_string).collect(),
        last_contact_at,
        behind: pending_count as u64,
        unsent: unsent_count as u64,
        stale: stale_count as u64,
        quarantined_events: list_quarantined_events(snapshot)?,
    }))
}

fn list_quarantined_events(snapshot: &Snapshot<'_>) -> Result<Vec<QuarantinedEvent>> {
    let mut select = snapshot.connection().prepare(
        "SELECT NULL, id, quarantine_reason FROM sync_unsent WHERE quarantine_reason NOTNULL
         UNION ALL SELECT NULL, id, 'its tombstone has yet to reach a stream that it was once sent to'
           FROM sync_retractions
         UNION ALL SELECT sequence, NULL, reason FROM sync_quarantined LIMIT 100",
    )?;
    let events = select.query_and_then([], |row| {
        let (sequence, record, reason): (Option<i64>, Option<_>, _) = row.try_into()?;
        Ok(QuarantinedEvent {
            sequence: sequence.map(|sequence| sequence as u64),
            record: record.map(RecordId::from_bytes),
            reason,
        })
    })?;
    events.collect()
}
