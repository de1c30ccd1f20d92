//! Applying an erasure's tombstones so that a crash cannot leave it half done.
//!
//! A small erasure is applied in its first transaction. A large one would hold the write lock for
//! seconds, so that transaction stores the ids in `pending_erasures`, and later ones apply and
//! delete a row at a time.
//!
//! Invariant: once the first transaction has committed, every id is erased or is in that table.

use std::collections::BTreeMap;

use rusqlite::OptionalExtension;
use trilith_core::store::{Schema, Snapshot, Tx};
use trilith_core::{Change, Error, HlcTimestamp, Kind, Op, RecordId, Result, Space};

use crate::write::RecordWriter;

pub(crate) const SCHEMA: Schema = Schema::new("pending_erasures", include_str!("schema.sql"));

/// About 10 ms of work, which is the longest that another writer should wait.
const TARGETS_PER_ROW: usize = 512;
const TARGET_BYTES: usize = 17;

/// The kind and the id of one tombstone.
pub(crate) type TombstoneTarget = (Kind, RecordId);

/// Whether `targets` are few enough to be applied in one transaction.
pub(crate) fn is_small(targets: &BTreeMap<Space, Vec<TombstoneTarget>>) -> bool {
    targets.values().map(Vec::len).sum::<usize>() <= TARGETS_PER_ROW
}

/// Applies `targets` in `tx` if they are few, and otherwise records them for [`finish_pending`].
pub(crate) fn apply_or_record(
    writer: &RecordWriter,
    tx: &mut Tx<'_>,
    targets: &BTreeMap<Space, Vec<TombstoneTarget>>,
) -> Result<()> {
    let stamp = tx.next_stamp();
    let is_small = is_small(targets);
    for (space, space_targets) in targets {
        if is_small {
            apply_targets(writer, tx, space, stamp, space_targets)?;
            continue;
        }
        for row_targets in space_targets.chunks(TARGETS_PER_ROW) {
            tx.connection()
                .prepare_cached("INSERT INTO pending_erasures VALUES (NULL, ?, ?, ?, ?)")?
                .execute((
                    space.to_string(),
                    stamp.tick,
                    stamp.origin,
                    encode_targets(row_targets),
                ))?;
        }
    }
    Ok(())
}

/// Whether an erasure has been started and not finished.
pub(crate) fn has_pending_erasures(snapshot: &Snapshot<'_>) -> Result<bool> {
    Ok(snapshot.connection().prepare_cached("SELECT 1 FROM pending_erasures")?.exists([])?)
}

/// Applies every recorded tombstone, whichever process recorded it.
pub(crate) fn finish_pending(writer: &RecordWriter) -> Result<()> {
    let apply_rows = |tx: &mut Tx<'_>| {
        while apply_next_row(writer, tx)? {
            if tx.should_commit() {
                return Ok(false);
            }
        }
        Ok(true)
    };
    while !writer.commit_changes(apply_rows)? {}
    Ok(())
}

/// Returns whether there was a row.
fn apply_next_row(writer: &RecordWriter, tx: &mut Tx<'_>) -> Result<bool> {
    let row: Option<(String, i64, u32, Vec<u8>)> = tx
        .connection()
        .prepare_cached(
            "DELETE FROM pending_erasures WHERE id = (SELECT min(id) FROM pending_erasures)
             RETURNING space, tick, origin, targets",
        )?
        .query_row([], |row| row.try_into())
        .optional()?;
    let Some((space, tick, origin, bytes)) = row else { return Ok(false) };
    apply_targets(
        writer,
        tx,
        &space.parse()?,
        HlcTimestamp { tick, origin },
        &decode_targets(&bytes)?,
    )?;
    Ok(true)
}

/// With the erasure's own `stamp`, a key that has been stored again since then survives.
fn apply_targets(
    writer: &RecordWriter,
    tx: &mut Tx<'_>,
    space: &Space,
    stamp: HlcTimestamp,
    targets: &[TombstoneTarget],
) -> Result<()> {
    for &(kind, id) in targets {
        let change = Change::new(stamp, Op::Erase { space: space.clone(), kind, id });
        writer.prepare_replicated(change)?.apply_to(tx)?;
    }
    Ok(())
}

fn encode_targets(targets: &[TombstoneTarget]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(targets.len() * TARGET_BYTES);
    for (kind, id) in targets {
        bytes.push(*kind as u8);
        bytes.extend(id.to_bytes());
    }
    bytes
}

fn decode_targets(bytes: &[u8]) -> Result<Vec<TombstoneTarget>> {
    let decode_target = |[kind, id @ ..]: &[u8; TARGET_BYTES]| {
        let damaged = || Error::Damaged(format!("a pending erasure has the unknown kind {kind}"));
        Ok((Kind::from_number(*kind).ok_or_else(damaged)?, RecordId::from_bytes(*id)))
    };
    bytes.as_chunks().0.iter().map(decode_target).collect()
}
