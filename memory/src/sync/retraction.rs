//! Sends the tombstones of records that went to a stream before their space stopped being synced
//! with it.
//!
//! When the spaces or the stream change, the ids that the old stream may hold move to `sync_retired`.
//! Erasing one of them queues its tombstone for that stream. Nothing else of such a space is sent:
//! no edit, and no deletion of a file that was not a forget.

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Kind, Op, RecordId, Result, Space, SpacePattern};

use super::event::{self, Event, PartLabel};
use super::replica::Replica;
use super::{encode, queue};

/// A tombstone for a stream with which its space is no longer synced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Retraction {
    /// The space of the erased record.
    pub space: Space,
    /// The encoded event.
    pub bytes: Vec<u8>,
    /// The sequence numbers to delete once the stream has stored this event.
    pub stale_sequences: Vec<u64>,
    id: RecordId,
}

impl Retraction {
    /// Whether `event`, or the [label](super::OutgoingEvent::build_part_label) of a part, stores
    /// the erased record.
    pub fn supersedes(&self, event: &[u8]) -> bool {
        if let Ok(part) = serde_json::from_slice::<PartLabel>(event) {
            return part.part_of == self.id;
        }
        Event::from_bytes(event, Some(&self.space)).is_ok_and(|event| {
            matches!(event.change.op, Op::Put { .. }) && event.change.op.id() == self.id
        })
    }
}

/// Saves the ids that the stream may hold, before `sync_copies` and `sync_unsent` are cleared.
pub(super) fn retire_copies(tx: &Tx<'_>) -> Result<()> {
    Ok(tx.connection().execute_batch(
        "INSERT OR IGNORE INTO sync_retired
         SELECT id, stream, sequence
         FROM (SELECT substr(stream, instr(stream, ' ') + 1) AS stream FROM sync_spaces LIMIT 1),
              (SELECT id, sequence FROM sync_copies WHERE NOT erasure
               UNION ALL SELECT id, 0 FROM sync_unsent WHERE NOT erasure);
         INSERT OR IGNORE INTO sync_retractions
         SELECT stream, id
         FROM (SELECT substr(stream, instr(stream, ' ') + 1) AS stream FROM sync_spaces LIMIT 1),
              (SELECT id FROM sync_unsent WHERE erasure
               UNION ALL SELECT id FROM sync_copies
               WHERE stale AND id IN (SELECT id FROM tombstones)
                 AND id NOT IN (SELECT id FROM records))",
    )?)
}

/// Undoes [`retire_copies`] for `spaces`, whose changes are queued for `stream` again. A stream that
/// was lost and created again is matched by name.
pub(super) fn restore_spaces(tx: &Tx<'_>, stream: &str, spaces: &[SpacePattern]) -> Result<()> {
    let name_prefix = format!("{} ", stream.split(' ').next().unwrap_or_default());
    for (space_id, space) in tx.list_spaces()? {
        if !queue::is_synced(spaces, &space) {
            continue;
        }
        let [first_key, last_key] = space_id.key_bounds();
        tx.connection()
            .prepare_cached(
                "DELETE FROM sync_retired WHERE instr(stream || ' ', ?) = 1
                 AND id IN (SELECT id FROM records WHERE slot BETWEEN ? AND ?)",
            )?
            .execute((&name_prefix, first_key, last_key))?;
    }
    // `sync_unsent` has just been filled with every tombstone of `spaces`.
    for table in ["sync_retired", "sync_retractions"] {
        let delete = format!(
            "DELETE FROM {table} WHERE instr(stream || ' ', ?) = 1
             AND id IN (SELECT id FROM sync_unsent WHERE erasure)"
        );
        tx.connection().execute(&delete, [&name_prefix])?;
    }
    Ok(())
}

/// Queues `tombstones` for each retired stream that may hold `record`.
pub(crate) fn queue_retractions(
    tx: &Tx<'_>,
    record: RecordId,
    tombstones: impl IntoIterator<Item = RecordId>,
) -> Result<()> {
    let mut select =
        tx.connection().prepare_cached("SELECT DISTINCT stream FROM sync_retired WHERE id = ?")?;
    let streams: Vec<String> =
        select.query_map([record.to_bytes()], |row| row.get(0))?.collect::<Result<_, _>>()?;
    if streams.is_empty() {
        return Ok(());
    }
    let mut insert =
        tx.connection().prepare_cached("INSERT OR IGNORE INTO sync_retractions VALUES (?, ?)")?;
    for id in tombstones {
        for stream in &streams {
            insert.execute((stream, id.to_bytes()))?;
        }
    }
    Ok(())
}

/// Queues the new tombstones `ids` of retired records. A forget queues those of files itself.
pub(super) fn queue_erased_records(tx: &Tx<'_>, ids: &[RecordId]) -> Result<()> {
    if ids.is_empty() || !tx.connection().prepare_cached("SELECT 1 FROM sync_retired")?.exists([])?
    {
        return Ok(());
    }
    for id in ids {
        if tx.find_erasure(*id)?.is_some_and(|tombstone| tombstone.op.kind() != Kind::File) {
            queue_retractions(tx, *id, [*id])?;
        }
    }
    Ok(())
}

impl Replica {
    /// The identities, as given to [`Replica::join_stream`], of the streams that have retractions
    /// queued.
    pub fn list_retraction_streams(&self) -> Result<Vec<String>> {
        self.file_store.store.read(|snapshot| {
            let mut select = snapshot
                .connection()
                .prepare_cached("SELECT DISTINCT stream FROM sync_retractions")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// The retractions that are queued for `stream`, in the order in which to send them.
    pub fn list_retractions(&self, stream: &str) -> Result<Vec<Retraction>> {
        self.file_store.store.read(|snapshot| {
            // A file's deletion precedes its fingerprints, which would make a later, empty version.
            let mut select = snapshot.connection().prepare_cached(
                "SELECT id FROM sync_retractions JOIN tombstones USING (id)
                 WHERE stream = ? ORDER BY kind != ?",
            )?;
            let mut retractions = Vec::new();
            for id in select.query_map((stream, Kind::File as u8), |row| row.get(0))? {
                retractions.extend(build_retraction(snapshot, stream, RecordId::from_bytes(id?))?);
            }
            Ok(retractions)
        })
    }

    /// Records that `stream` has acknowledged `retractions`, and that their stale events are deleted.
    pub fn confirm_retractions(&self, stream: &str, retractions: &[Retraction]) -> Result<()> {
        self.file_store.store.write(|tx| {
            for table in ["sync_retired", "sync_retractions"] {
                let sql = format!("DELETE FROM {table} WHERE stream = ? AND id = ?");
                let mut delete = tx.connection().prepare_cached(&sql)?;
                for retraction in retractions {
                    delete.execute((stream, retraction.id.to_bytes()))?;
                }
            }
            Ok(())
        })
    }
}

fn build_retraction(
    snapshot: &Snapshot<'_>,
    stream: &str,
    id: RecordId,
) -> Result<Option<Retraction>> {
    let Some(mut event) = encode::load_event(snapshot, id, true)? else { return Ok(None) };
    event.is_retraction = true;
    let mut select = snapshot.connection().prepare_cached(
        "SELECT sequence FROM sync_retired WHERE id = ? AND stream = ? AND sequence > 0",
    )?;
    let sequences = select.query_map((id.to_bytes(), stream), |row| row.get::<_, i64>(0))?;
    Ok(Some(Retraction {
        space: event.change.op.space().clone(),
        bytes: event::encode_json(&event)?,
        stale_sequences: sequences
            .map(|row| row.map(i64::unsigned_abs))
            .collect::<Result<_, _>>()?,
        id,
    }))
}
