//! The `pins` table, which is derived from the pin records.

use trilith_core::store::{Delta, Projection, RowChecksum, Snapshot, SpaceId, StoredRecord, Tx};
use trilith_core::{Kind, RecordId, Result};

/// The ids of the records that are pinned in `space`, oldest pin first.
pub(crate) fn list_pin_targets(snapshot: &Snapshot<'_>, space: SpaceId) -> Result<Vec<RecordId>> {
    let mut query = snapshot
        .connection()
        .prepare_cached("SELECT target FROM pins WHERE slot BETWEEN ? AND ?")?;
    query.query_and_then(space.key_bounds(), |row| Ok(RecordId::from_bytes(row.get(0)?)))?.collect()
}

/// Maintains the `pins` table.
pub(crate) struct PinTable;

impl Projection for PinTable {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for (slot, _) in delta.removed.iter().filter_map(build_row) {
            tx.connection().execute("DELETE FROM pins WHERE slot = ?", [slot])?;
        }
        for (slot, target) in delta.added.iter().filter_map(build_row) {
            tx.connection().execute("INSERT INTO pins VALUES (?, ?)", (slot, target))?;
        }
        Ok(())
    }

    fn name(&self) -> Option<&'static str> {
        Some("pins")
    }

    fn add_expected_rows(&self, record: &StoredRecord, checksum: &mut RowChecksum) {
        if let Some(row) = build_row(record) {
            checksum.add_row(row);
        }
    }

    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        checksum.add_rows::<(i64, [u8; 16])>(snapshot, "SELECT slot, target FROM pins")
    }

    fn reset_tables(&self, tx: &Tx<'_>) -> Result<()> {
        Ok(tx.connection().execute_batch("DELETE FROM pins")?)
    }
}

/// The slot key and the target id of a pin. `None` for any other record.
fn build_row(StoredRecord { slot, record }: &StoredRecord) -> Option<(i64, [u8; 16])> {
    let target = record.content.key.as_deref().filter(|_| record.content.kind() == Kind::Pin)?;
    Some((slot.key(), target.parse::<RecordId>().ok()?.to_bytes()))
}
