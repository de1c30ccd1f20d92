//! The [`VectorIndex`] trait, and the two built-in indexes.
//!
//! ```text
//! query ── VectorIndex ──▶ candidate ordinals ── rescoring from the snapshot ──▶ nearest vectors
//! ```
//!
//! Invariant: an index affects only which vectors are read. Every result and its cosine come from
//! the searcher's snapshot, so a stale index never returns an erased vector.

#[cfg(feature = "hnsw")]
mod hnsw;
mod scan;

use std::cmp::Ordering;
use std::sync::{Arc, Weak};

use trilith_core::Result;
use trilith_core::store::{SpaceId, Store};

use crate::codes::{BinaryCodes, QuerySketch};
use crate::model::Model;
use crate::quantized::dequantize_vector;
use crate::rows::for_each_selected_vector;

#[cfg(feature = "hnsw")]
pub use hnsw::HnswIndex;
pub use scan::ScanIndex;

/// Proposes the candidates of a nearest-neighbor search, which the library then rescores.
///
/// One index serves every space, and is used only for spaces of more than 1,024 vectors. It gets
/// no notification of writes: compare [`SpaceVectors::iter_ordinals`] with the ordinals that it has
/// indexed. An ordinal is never reused, and its vector never changes.
///
/// ```
/// use trilith_vector::{IndexQuery, VectorIndex, VectorStore};
///
/// /// Exact search: proposes every vector that passes the filter.
/// struct Exhaustive;
///
/// impl VectorIndex for Exhaustive {
///     fn find_candidates(&self, query: &IndexQuery<'_>) -> Vec<u32> {
///         query.space.iter_ordinals().filter(|ordinal| (query.filter)(*ordinal)).collect()
///     }
/// }
///
/// # let directory = tempfile::tempdir()?;
/// let store = VectorStore::open_without_embedder(&directory, 2)?.with_index(Exhaustive);
/// store.insert_vectors((0..1_100).map(|x| (x.to_string(), [x as f32, 1.0])))?;
/// assert_eq!(store.search_vector(&[0.0, 1.0], 1)?[0].key, "0");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait VectorIndex: Send + Sync {
    /// Returns ordinals that probably include the `query.count` nearest that pass `query.filter`.
    ///
    /// Their order is irrelevant, and erased, unknown or filtered ones are ignored. Each costs one
    /// row read. The call runs on the searching thread, so no deadline interrupts it. An index that
    /// is not ready can delegate to [`ScanIndex`], which also replaces a call that panics.
    fn find_candidates(&self, query: &IndexQuery<'_>) -> Vec<u32>;

    /// Indexes every vector of `space` before returning. By default, does nothing.
    fn warm_space(&self, _space: &SpaceVectors) -> Result<()> {
        Ok(())
    }
}

/// A nearest-neighbor query on one space.
pub struct IndexQuery<'a> {
    /// The vectors to search.
    pub space: &'a SpaceVectors,
    /// The query vector, at unit length.
    pub vector: &'a [f32],
    /// The number of results that the search returns.
    pub count: usize,
    /// Whether the search may return an ordinal.
    pub filter: &'a dyn Fn(u32) -> bool,
    pub(crate) sketch: &'a QuerySketch,
}

impl IndexQuery<'_> {
    /// Estimates the cosines of those of `ordinals` that pass the filter.
    fn estimate_cosines(&self, ordinals: impl Iterator<Item = u32>) -> Vec<(u32, f32)> {
        let ordinals = ordinals.filter(|ordinal| (self.filter)(*ordinal));
        self.space.codes.estimate_cosines(self.sketch, ordinals)
    }
}

/// One model's vectors in one space, as of the start of a search.
///
/// A clone is cheap, can move to a background thread, and does not keep the store open. Drop it
/// after use, because a write makes the next search copy the codes that a clone still refers to.
#[derive(Clone)]
pub struct SpaceVectors {
    pub(crate) store: Weak<Store>,
    pub(crate) model: Model,
    pub(crate) space: SpaceId,
    pub(crate) codes: Arc<BinaryCodes>,
}

impl SpaceVectors {
    /// Identifies the model and the space within their store. Key an index's state by it.
    pub fn id(&self) -> u64 {
        u64::from(self.model.id) << 32 | u64::from(self.space.0)
    }

    /// The ordinals that have a vector, in ascending order.
    pub fn iter_ordinals(&self) -> impl Iterator<Item = u32> {
        self.codes.iter_ordinals()
    }

    /// Whether `ordinal` has a vector.
    pub fn contains_ordinal(&self, ordinal: u32) -> bool {
        self.codes.contains_ordinal(ordinal)
    }

    /// Reads the unit vectors of `ordinals`, omitting erased ones. Empty once the store is closed.
    ///
    /// An erasure cannot reach the returned copies, so do not write them to disk.
    pub fn load_vectors(&self, ordinals: &[u32]) -> Result<Vec<(u32, Vec<f32>)>> {
        Ok(self.load_rows(ordinals, dequantize_vector)?.unwrap_or_default())
    }

    /// Applies `decode` to the quantized vectors of `ordinals`. `None` once the store is closed.
    fn load_rows<T>(
        &self,
        ordinals: &[u32],
        decode: impl Fn(&[u8]) -> T,
    ) -> Result<Option<Vec<(u32, T)>>> {
        let Some(store) = self.store.upgrade() else { return Ok(None) };
        let mut rows = Vec::new();
        let add_row = |ordinal, quantized: &[u8]| rows.push((ordinal, decode(quantized)));
        store.read(|snapshot| {
            for_each_selected_vector(snapshot, &self.model, self.space, ordinals, add_row)
        })?;
        Ok(Some(rows))
    }
}

/// Orders `(ordinal, cosine)` pairs by descending cosine, and equal cosines newest first.
pub(crate) fn compare_by_cosine(left: &(u32, f32), right: &(u32, f32)) -> Ordering {
    right.1.total_cmp(&left.1).then(right.0.cmp(&left.0))
}

/// Keeps the `count` pairs with the highest cosines, in no particular order.
pub(crate) fn retain_nearest(cosines: &mut Vec<(u32, f32)>, count: usize) {
    if cosines.len() > count {
        cosines.select_nth_unstable_by(count, compare_by_cosine);
        cosines.truncate(count);
    }
}
