//! The embedding models whose vectors a store holds: the active one and the previous one.
//!
//! Each has a partition, 0 or 1, which is the prefix of its vectors' keys. Activating a third model
//! deletes the vectors of the previous one and reuses that partition.
//!
//! Invariant: vectors of different models are never compared.

use rusqlite::OptionalExtension;
use trilith_core::store::{Column, Migration, Schema, Slot, Snapshot, SpaceId, Tx};
use trilith_core::{Embedder, Error, Result};

use crate::codes::compute_code_width;

/// This crate's tables.
pub const SCHEMA: Schema = Schema::new("vector_models", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);

const MAX_DIMENSIONS: usize = 16_384;

/// An embedding model whose vectors the store holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Model {
    pub(crate) id: u32,
    /// The value of [`Embedder::model`].
    pub name: String,
    /// The length of each vector.
    pub dimensions: usize,
    partition: i64,
}

impl Model {
    /// Loads the model that new records are embedded with.
    pub fn load_active(snapshot: &Snapshot<'_>) -> Result<Option<Self>> {
        Self::load_by_activity(snapshot, true)
    }

    fn load_previous(snapshot: &Snapshot<'_>) -> Result<Option<Self>> {
        Self::load_by_activity(snapshot, false)
    }

    pub(crate) fn load_all(snapshot: &Snapshot<'_>) -> Result<impl Iterator<Item = Self> + use<>> {
        Ok(Self::load_active(snapshot)?.into_iter().chain(Self::load_previous(snapshot)?))
    }

    fn load_by_activity(snapshot: &Snapshot<'_>, is_active: bool) -> Result<Option<Self>> {
        let query =
            "SELECT id, name, dimensions, model_partition FROM vector_models WHERE active = ?";
        let parse_row = |row: &rusqlite::Row<'_>| {
            let (id, name, dimensions, partition): (u32, String, u16, i64) = row.try_into()?;
            Ok(Self { id, name, dimensions: dimensions.into(), partition })
        };
        let mut statement = snapshot.connection().prepare_cached(query)?;
        Ok(statement.query_row([is_active], parse_row).optional()?)
    }

    /// Activates the model of `embedder`, which must differ from the active model.
    ///
    /// The vectors of the model that was active are kept, and those of any earlier one are deleted.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless `embedder` has 1 to 16,384 dimensions.
    pub fn activate_embedder(tx: &Tx<'_>, embedder: &dyn Embedder) -> Result<Self> {
        let name = embedder.model();
        let dimensions = embedder.dimensions();
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            let advice = format!("an embedder must have 1 to {MAX_DIMENSIONS} dimensions");
            return Err(Error::invalid("number of dimensions", dimensions, advice));
        }
        let partition = Self::load_active(tx)?.map_or(0, |active| 1 - active.partition);
        if let Some(previous) = Self::load_previous(tx)?
            && !previous.matches_embedder(embedder)
        {
            previous.delete_model(tx)?;
        }
        tx.connection().execute("UPDATE vector_models SET active = 0", [])?;
        let id = tx.connection().query_row(
            "INSERT INTO vector_models (name, dimensions, model_partition, active)
             VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET active = 1 RETURNING id",
            (name, dimensions as u32, partition),
            |row| row.get(0),
        )?;
        Ok(Self { id, name: name.into(), dimensions, partition })
    }

    fn delete_model(&self, tx: &Tx<'_>) -> Result<()> {
        let connection = tx.connection();
        connection.execute("DELETE FROM vectors WHERE key >> 62 = ?", [self.partition])?;
        connection.execute("DELETE FROM word_codes WHERE key >> 62 = ?", [self.partition])?;
        connection.execute("DELETE FROM vector_spaces WHERE model = ?", [self.id])?;
        connection.execute("DELETE FROM vector_models WHERE id = ?", [self.id])?;
        self.code_column().delete_blocks(tx)
    }

    /// Whether `embedder` has this model's name and dimensions.
    pub fn matches_embedder(&self, embedder: &dyn Embedder) -> bool {
        self.name == embedder.model() && self.dimensions == embedder.dimensions()
    }

    /// The name of the outbox handler that embeds records with this model.
    pub fn handler_name(&self) -> String {
        format!("embed/{}", self.id)
    }

    /// Counts the records that have a vector of this model.
    pub fn count_embedded(&self, snapshot: &Snapshot<'_>) -> Result<u64> {
        let query = "SELECT ifnull(sum(count), 0) FROM vector_spaces WHERE model = ?";
        let count: i64 = snapshot.connection().query_row(query, [self.id], |row| row.get(0))?;
        Ok(count.unsigned_abs())
    }

    /// Loads the mean cosine of unrelated texts, which the first embedding job measures.
    pub fn load_baseline(&self, snapshot: &Snapshot<'_>) -> Result<Option<f32>> {
        let query = "SELECT baseline FROM vector_models WHERE id = ?";
        let mut statement = snapshot.connection().prepare_cached(query)?;
        Ok(statement.query_row([self.id], |row| row.get(0)).optional()?.flatten())
    }

    pub(crate) fn set_baseline(&self, tx: &Tx<'_>, baseline: f32) -> Result<()> {
        let statement = "UPDATE vector_models SET baseline = ? WHERE id = ?";
        tx.connection().execute(statement, (baseline, self.id))?;
        Ok(())
    }

    /// Whether the model still owns its partition, which another process may have reassigned.
    pub(crate) fn is_stored(&self, snapshot: &Snapshot<'_>) -> Result<bool> {
        let query = "SELECT 1 FROM vector_models WHERE id = ?";
        Ok(snapshot.connection().prepare_cached(query)?.exists([self.id])?)
    }

    /// The key in `vectors` and `word_codes`. Its low 32 bits are the ordinal.
    pub(crate) fn vector_key(&self, slot: Slot) -> i64 {
        self.partition << 62 | slot.key()
    }

    pub(crate) fn key_bounds(&self, space: SpaceId) -> [i64; 2] {
        [0, u32::MAX].map(|ordinal| self.vector_key(space.slot(ordinal)))
    }

    /// The model's partition, and the length of a quantized vector in bytes.
    pub(crate) fn partition_and_width(&self) -> [i64; 2] {
        [self.partition, (size_of::<f32>() + self.dimensions) as i64]
    }

    pub(crate) fn code_column(&self) -> Column {
        Column { id: self.id, width: compute_code_width(self.dimensions) }
    }
}
