//! Maintains the queue (`sync_unsent`) and the stream positions of each record (`sync_copies`).
//!
//! Both hold only ids and stamps, so an erased record leaves no text in them.

use trilith_core::store::{Delta, Projection, Snapshot, StoredRecord, Tx};
use trilith_core::{Change, HlcTimestamp, Kind, Op, RecordId, Result, Space, SpacePattern};

use super::{retraction, version_vector};

/// Identifies one version of a record, or its tombstone.
#[derive(Clone, Copy)]
pub(super) struct ChangeKey {
    pub(super) id: RecordId,
    pub(super) is_erasure: bool,
    pub(super) stamp: HlcTimestamp,
}

impl ChangeKey {
    pub(super) fn to_sql_params(self) -> ([u8; 16], bool, i64, u32) {
        (self.id.to_bytes(), self.is_erasure, self.stamp.tick, self.stamp.origin)
    }
}

/// Queues each change in its own transaction. It runs in every process, not only the syncing one.
pub(crate) struct SyncQueue;

impl Projection for SyncQueue {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        if delta.added.is_empty() && delta.removed.is_empty() && delta.tombstoned_ids.is_empty() {
            return Ok(());
        }
        retraction::queue_erased_records(tx, &delta.tombstoned_ids)?;
        let spaces = load_synced_patterns(tx)?;
        if spaces.is_empty() {
            return Ok(());
        }
        for removed in &delta.removed {
            dequeue_superseded(tx, removed.record.id, false)?;
        }
        for id in &delta.tombstoned_ids {
            dequeue_superseded(tx, *id, true)?;
            if let Some(erasure) = tx.find_erasure(*id)? {
                enqueue_erasure(tx, &spaces, &erasure)?;
            }
        }
        // The patterns are matched once for each run of records in the same space.
        for run in delta.added.chunk_by(|left, right| left.slot.space == right.slot.space) {
            if is_synced(&spaces, &run[0].record.space) {
                enqueue_records(tx, run)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn load_synced_patterns(snapshot: &Snapshot<'_>) -> Result<Vec<SpacePattern>> {
    let mut select = snapshot.connection().prepare_cached("SELECT pattern FROM sync_spaces")?;
    select.query_and_then([], |row| row.get::<_, String>(0)?.parse())?.collect()
}

pub(crate) fn is_space_synced(snapshot: &Snapshot<'_>, space: &Space) -> Result<bool> {
    Ok(is_synced(&load_synced_patterns(snapshot)?, space))
}

/// Queues every tombstone and record of `spaces`.
pub(super) fn enqueue_spaces(tx: &Tx<'_>, spaces: &[SpacePattern]) -> Result<()> {
    tx.for_each_erasure(|change| enqueue_erasure(tx, spaces, &change))?;
    for (space_id, space) in tx.list_spaces()? {
        if is_synced(spaces, &space) {
            tx.for_each_page(space_id, None, |page| enqueue_records(tx, &page))?;
        }
    }
    Ok(())
}

/// Dequeues the change `key`, which has been read from the stream at `sequence`.
pub(super) fn confirm_change(tx: &Tx<'_>, key: ChangeKey, sequence: u64) -> Result<()> {
    let delete = "DELETE FROM sync_unsent WHERE (id, erasure, tick, origin) = (?, ?, ?, ?)";
    tx.connection().prepare_cached(delete)?.execute(key.to_sql_params())?;
    record_stream_copy(tx, key, sequence, false)
}

/// Stores the `sequence` of a change or of a part of one, so that it can be deleted when it is stale.
pub(super) fn record_stream_copy(
    tx: &Tx<'_>,
    key: ChangeKey,
    sequence: u64,
    is_part: bool,
) -> Result<()> {
    let (id, is_erasure, tick, origin) = key.to_sql_params();
    tx.connection()
        .prepare_cached("INSERT OR IGNORE INTO sync_copies VALUES (?, ?, ?, ?, ?, ?, 0)")?
        .execute((id, is_erasure, sequence as i64, tick, origin, is_part))?;
    mark_stale(tx, key.id)
}

/// Dequeues the replaced record or tombstone `id`, and marks its copies in the stream as stale.
fn dequeue_superseded(tx: &Tx<'_>, id: RecordId, is_erasure: bool) -> Result<()> {
    tx.connection()
        .prepare_cached("DELETE FROM sync_unsent WHERE id = ? AND erasure = ?")?
        .execute((id.to_bytes(), is_erasure))?;
    mark_stale(tx, id)
}

/// Marks the copies of the record `id` that are not its current version.
///
/// Parts arrive before their record, so they are stale only once a later version or a tombstone exists.
fn mark_stale(tx: &Tx<'_>, id: RecordId) -> Result<()> {
    let replaceable_kinds = Kind::ALL.into_iter().filter(|kind| kind.is_replaceable());
    let replaceable_kind_mask: u32 = replaceable_kinds.map(|kind| 1 << kind as u8).sum();
    tx.connection()
        .prepare_cached(
            "UPDATE sync_copies AS copy SET stale = 1 WHERE id = ?1 AND erasure = 0
             AND NOT EXISTS (SELECT 1 FROM records
                 WHERE id = ?1 AND (tick, origin) = (copy.tick, copy.origin))
             AND (NOT part OR EXISTS (SELECT 1 FROM
                 (SELECT tick, origin FROM records WHERE id = ?1 AND ?2 >> kind & 1
                  UNION ALL SELECT tick, origin FROM tombstones WHERE id = ?1)
                 WHERE (tick, origin) > (copy.tick, copy.origin)))",
        )?
        .execute((id.to_bytes(), replaceable_kind_mask))?;
    Ok(())
}

pub(super) fn is_synced(spaces: &[SpacePattern], space: &Space) -> bool {
    spaces.iter().any(|pattern| pattern.matches(space))
}

/// Chunks are skipped, because they are sent in the event of their parent.
fn enqueue_records(tx: &Tx<'_>, records: &[StoredRecord]) -> Result<()> {
    for StoredRecord { record, .. } in records {
        let kind = record.content.kind();
        if kind != Kind::Chunk {
            enqueue_change(
                tx,
                kind,
                ChangeKey { id: record.id, is_erasure: false, stamp: record.stamp },
            )?;
        }
    }
    Ok(())
}

fn enqueue_erasure(tx: &Tx<'_>, spaces: &[SpacePattern], change: &Change) -> Result<()> {
    match &change.op {
        Op::Erase { space, kind, id } if is_synced(spaces, space) => {
            enqueue_change(tx, *kind, ChangeKey { id: *id, is_erasure: true, stamp: change.stamp })
        }
        _ => Ok(()),
    }
}

/// Queues the change `key`, unless the stream already holds it.
fn enqueue_change(tx: &Tx<'_>, kind: Kind, key: ChangeKey) -> Result<()> {
    if kind == Kind::File {
        version_vector::record_version(tx, key.id, key.stamp)?;
    }
    let select_copy = "SELECT 1 FROM sync_copies
                    WHERE (id, erasure, tick, origin) = (?, ?, ?, ?) AND NOT part";
    let insert =
        "INSERT OR REPLACE INTO sync_unsent (id, erasure, tick, origin) VALUES (?, ?, ?, ?)";
    if !tx.connection().prepare_cached(select_copy)?.exists(key.to_sql_params())? {
        tx.connection().prepare_cached(insert)?.execute(key.to_sql_params())?;
    }
    Ok(())
}
