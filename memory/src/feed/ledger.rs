//! The `imported` table: the version of each record that a source has submitted.

use foldhash::HashMap;
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Digest, Kind, Record, RecordId, Result};

/// One source's rows, as versions by record id, split by whether the current pass has seen them.
pub(super) struct Ledger {
    source_hash: i64,
    was_empty: bool,
    seen: HashMap<RecordId, i64>,
    unseen: HashMap<RecordId, i64>,
}

impl Ledger {
    pub(super) fn load_rows(snapshot: &Snapshot<'_>, source: &str) -> Result<Self> {
        let source_hash = Digest::from_parts([source]).to_i64();
        let mut select = snapshot
            .connection()
            .prepare_cached("SELECT id, version FROM imported WHERE source = ?")?;
        let mut rows = select.query([source_hash])?;
        let mut unseen = HashMap::default();
        while let Some(row) = rows.next()? {
            unseen.insert(RecordId::from_bytes(row.get(0)?), row.get(1)?);
        }
        Ok(Self { source_hash, was_empty: unseen.is_empty(), seen: HashMap::default(), unseen })
    }

    /// Whether the source had no rows when the pass started.
    pub(super) fn was_empty(&self) -> bool {
        self.was_empty
    }

    pub(super) fn get_version(&self, id: RecordId) -> Option<i64> {
        self.seen.get(&id).or_else(|| self.unseen.get(&id)).copied()
    }

    pub(super) fn contains_id(&self, id: RecordId) -> bool {
        self.get_version(id).is_some()
    }

    pub(super) fn has_seen(&self, id: RecordId) -> bool {
        self.seen.contains_key(&id)
    }

    pub(super) fn has_seen_any(&self) -> bool {
        !self.seen.is_empty()
    }

    pub(super) fn mark_seen(&mut self, id: RecordId, version: i64) {
        self.unseen.remove(&id);
        self.seen.insert(id, version);
    }

    pub(super) fn into_unseen_ids(self) -> Vec<RecordId> {
        self.unseen.into_keys().collect()
    }

    /// Must follow the write of the record `id`, since the row copies that record's tick.
    pub(super) fn write_row(&self, tx: &mut Tx<'_>, id: RecordId, version: i64) -> Result<()> {
        let mut insert = tx.connection().prepare_cached(
            "INSERT OR REPLACE INTO imported
             VALUES (?1, ?2, ?3, (SELECT tick FROM records WHERE id = ?2))",
        )?;
        insert.execute((self.source_hash, id.to_bytes(), version))?;
        Ok(())
    }
}

/// Deletes `id` from every ledger, so that another source which also has the item imports it again.
pub(super) fn delete_rows(tx: &mut Tx<'_>, id: RecordId) -> Result<()> {
    tx.connection()
        .prepare_cached("DELETE FROM imported WHERE id = ?")?
        .execute([id.to_bytes()])?;
    Ok(())
}

/// Whether `record` is as a feed last wrote it. Hosts can modify only entries and entities in place.
pub(super) fn is_unmodified(snapshot: &Snapshot<'_>, record: &Record) -> Result<bool> {
    if !matches!(record.content.kind(), Kind::Entry | Kind::Entity) {
        return Ok(true);
    }
    let mut select =
        snapshot.connection().prepare_cached("SELECT 1 FROM imported WHERE id = ? AND tick = ?")?;
    Ok(select.exists((record.id.to_bytes(), record.stamp.tick))?)
}
