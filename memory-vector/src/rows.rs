//! Reading the `vectors` table, and each space's row of `vector_spaces`.

use rusqlite::OptionalExtension;
use trilith_core::Result;
use trilith_core::store::{Snapshot, SpaceId, Tx, get_blob};

use crate::codes::encode_code;
use crate::model::Model;
use crate::quantized::dequantize_vector;

/// New values for a column of codes, by ordinal. `None` deletes a code.
pub(crate) type CodeUpdates = Vec<(u32, Option<Vec<u8>>)>;

/// Calls `visit` with the ordinal and the quantized form of each vector in `space`.
pub(crate) fn for_each_vector(
    snapshot: &Snapshot<'_>,
    model: &Model,
    space: SpaceId,
    mut visit: impl FnMut(u32, &[u8]),
) -> Result<()> {
    let query = "SELECT key, data FROM vectors WHERE key BETWEEN ? AND ?";
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let mut rows = statement.query(model.key_bounds(space))?;
    while let Some(row) = rows.next()? {
        visit(row.get::<_, i64>(0)? as u32, get_blob(row, 1)?);
    }
    Ok(())
}

/// Like [`for_each_vector`], for those of `ordinals` that have a vector.
pub(crate) fn for_each_selected_vector(
    snapshot: &Snapshot<'_>,
    model: &Model,
    space: SpaceId,
    ordinals: &[u32],
    mut visit: impl FnMut(u32, &[u8]),
) -> Result<()> {
    let query = "SELECT data FROM vectors WHERE key = ?";
    let mut statement = snapshot.connection().prepare_cached(query)?;
    for &ordinal in ordinals {
        if let Some(row) = statement.query([model.vector_key(space.slot(ordinal))])?.next()? {
            visit(ordinal, get_blob(row, 0)?);
        }
    }
    Ok(())
}

/// The number of one model's vectors in a space, and the centroid that their codes are relative to.
pub(crate) struct SpaceState {
    pub(crate) vector_count: u32,
    /// The value of `vector_count` when `centroid` was computed. If zero, no centroid is stored.
    pub(crate) centroid_count: u32,
    pub(crate) centroid: Vec<f32>,
}

impl SpaceState {
    pub(crate) fn load_state(
        snapshot: &Snapshot<'_>,
        model: &Model,
        space: SpaceId,
    ) -> Result<Self> {
        let query = "SELECT count, centroid_count, centroid FROM vector_spaces
                     WHERE model = ? AND space = ?";
        let mut statement = snapshot.connection().prepare_cached(query)?;
        let row: Option<(u32, u32, Vec<u8>)> =
            statement.query_row([model.id, space.0], |row| row.try_into()).optional()?;
        let (vector_count, centroid_count, centroid_bytes) = row.unwrap_or_default();
        let values = centroid_bytes.as_chunks().0.iter();
        let mut centroid: Vec<_> = values.map(|bytes| f32::from_le_bytes(*bytes)).collect();
        centroid.resize(model.dimensions, 0.0);
        Ok(Self { vector_count, centroid_count, centroid })
    }

    pub(crate) fn save_state(&self, tx: &Tx<'_>, model: &Model, space: SpaceId) -> Result<()> {
        let centroid = if self.centroid_count > 0 { &self.centroid[..] } else { &[] };
        let centroid_bytes: Vec<u8> = centroid.iter().flat_map(|x| x.to_le_bytes()).collect();
        let statement = "INSERT INTO vector_spaces VALUES (?1, ?2, ?3, ?4, ?5)
                         ON CONFLICT DO UPDATE SET count = ?3, centroid_count = ?4, centroid = ?5";
        let params = (model.id, space.0, self.vector_count, self.centroid_count, centroid_bytes);
        tx.connection().prepare_cached(statement)?.execute(params)?;
        Ok(())
    }

    /// Sets `centroid` to the mean of the stored vectors, which invalidates every code of `space`.
    pub(crate) fn recompute_centroid(
        &mut self,
        snapshot: &Snapshot<'_>,
        model: &Model,
        space: SpaceId,
    ) -> Result<()> {
        self.centroid_count = self.vector_count;
        self.centroid.fill(0.0);
        for_each_vector(snapshot, model, space, |_, quantized| {
            for (mean, value) in self.centroid.iter_mut().zip(dequantize_vector(quantized)) {
                *mean += value / self.vector_count as f32;
            }
        })
    }

    /// Encodes the quantized form, not the original vector, so that a check can reproduce the code.
    pub(crate) fn compute_code(&self, quantized: &[u8]) -> Vec<u8> {
        encode_code(&dequantize_vector(quantized), &self.centroid)
    }

    pub(crate) fn compute_codes(
        &self,
        snapshot: &Snapshot<'_>,
        model: &Model,
        space: SpaceId,
    ) -> Result<CodeUpdates> {
        let mut updates = Vec::new();
        for_each_vector(snapshot, model, space, |ordinal, quantized| {
            updates.push((ordinal, Some(self.compute_code(quantized))));
        })?;
        Ok(updates)
    }
}
