//! The projection that erases, checks and rebuilds the vector tables.
//!
//! Only an embedder can recompute a vector, so a rebuild keeps every valid row of `vectors`, and
//! derives the codes and counts from them.

use trilith_core::Result;
use trilith_core::store::{Delta, Projection, RowChecksum, Snapshot, SpaceId, StoredRecord, Tx};

use crate::model::Model;
use crate::rows::{CodeUpdates, SpaceState, for_each_vector};

/// The vectors of the partition `?1` that are not `?2` bytes long, or that have no record.
const INVALID_VECTORS: &str = "FROM vectors WHERE key >> 62 = ?1 AND (length(data) != ?2
    OR NOT EXISTS (SELECT 1 FROM records WHERE slot = key - (?1 << 62)))";
const ORPHANED_WORD_CODES: &str = "FROM word_codes WHERE key NOT IN (SELECT key FROM vectors)";

/// The tables of every model's vectors.
pub struct VectorTables;

impl Projection for VectorTables {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for removed in delta.removed.chunk_by(|left, right| left.slot.space == right.slot.space) {
            for model in Model::load_all(tx)? {
                delete_vectors(tx, &model, removed[0].slot.space, removed)?;
            }
        }
        Ok(())
    }

    fn name(&self) -> Option<&'static str> {
        Some("vectors")
    }

    /// The expected checksum is that of no rows, so one row is added to report an inconsistency.
    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        if !are_tables_consistent(snapshot)? {
            checksum.add_row("inconsistent");
        }
        Ok(())
    }

    fn reset_tables(&self, tx: &Tx<'_>) -> Result<()> {
        for model in Model::load_all(tx)? {
            let statement = format!("DELETE {INVALID_VECTORS}");
            tx.connection().execute(&statement, model.partition_and_width())?;
            model.code_column().clear_values(tx)?;
            for (space, _) in tx.list_spaces()? {
                let mut state = SpaceState::load_state(tx, &model, space)?;
                let code_updates = state.compute_codes(tx, &model, space)?;
                state.vector_count = code_updates.len() as u32;
                model.code_column().write_values(tx, space, &code_updates)?;
                state.save_state(tx, &model, space)?;
            }
        }
        Ok(tx.connection().execute_batch(&format!("DELETE {ORPHANED_WORD_CODES}"))?)
    }
}

fn delete_vectors(
    tx: &Tx<'_>,
    model: &Model,
    space: SpaceId,
    records: &[StoredRecord],
) -> Result<()> {
    let mut delete_vector = tx.connection().prepare_cached("DELETE FROM vectors WHERE key = ?")?;
    let mut delete_words =
        tx.connection().prepare_cached("DELETE FROM word_codes WHERE key = ?")?;
    let mut code_updates = CodeUpdates::new();
    for StoredRecord { slot, .. } in records {
        let key = model.vector_key(*slot);
        if delete_vector.execute([key])? == 1 {
            delete_words.execute([key])?;
            code_updates.push((slot.ordinal, None));
        }
    }
    let mut state = SpaceState::load_state(tx, model, space)?;
    state.vector_count = state.vector_count.saturating_sub(code_updates.len() as u32);
    // The centroid is derived from a person's texts, so it is erased with the last of them.
    if state.vector_count == 0 {
        state.centroid_count = 0;
    }
    model.code_column().write_values(tx, space, &code_updates)?;
    state.save_state(tx, model, space)
}

fn are_tables_consistent(snapshot: &Snapshot<'_>) -> Result<bool> {
    let connection = snapshot.connection();
    if connection.prepare(&format!("SELECT 1 {ORPHANED_WORD_CODES}"))?.exists([])? {
        return Ok(false);
    }
    let mut find_invalid = connection.prepare(&format!("SELECT 1 {INVALID_VECTORS}"))?;
    for model in Model::load_all(snapshot)? {
        if find_invalid.exists(model.partition_and_width())? {
            return Ok(false);
        }
        for (space, _) in snapshot.list_spaces()? {
            if !is_space_consistent(snapshot, &model, space)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Whether the stored codes and count of `space` equal those computed from its vectors.
fn is_space_consistent(snapshot: &Snapshot<'_>, model: &Model, space: SpaceId) -> Result<bool> {
    let state = SpaceState::load_state(snapshot, model, space)?;
    let mut expected_checksum = RowChecksum::default();
    let mut vector_count = 0;
    for_each_vector(snapshot, model, space, |ordinal, quantized| {
        expected_checksum.add_row((ordinal, &state.compute_code(quantized)[..]));
        vector_count += 1;
    })?;
    let mut stored_checksum = RowChecksum::default();
    model.code_column().read_values(snapshot, space, |ordinal, code| {
        stored_checksum.add_row((ordinal, code));
    })?;
    Ok(stored_checksum == expected_checksum && vector_count == state.vector_count)
}
