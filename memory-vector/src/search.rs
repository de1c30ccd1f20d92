//! Nearest-neighbor search in one space.
//!
//! A small space is searched exhaustively. In a large one, the [`VectorIndex`] proposes candidates,
//! and only their rows are read. Any other record's cosine can be estimated from its code.
//!
//! Invariant: [`SpaceSearcher::find_nearest`] returns only vectors that are in its snapshot.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashMap;
use trilith_core::Result;
use trilith_core::store::{ColumnCaches, Snapshot, SpaceId, Store, get_blob};

use crate::codes::{BinaryCodes, QuerySketch};
use crate::encoder::QueryVectors;
use crate::index::{
    IndexQuery, ScanIndex, SpaceVectors, VectorIndex, compare_by_cosine, retain_nearest,
};
use crate::model::Model;
use crate::quantized::QuantizedQuery;
use crate::rows::{SpaceState, for_each_selected_vector, for_each_vector};
use crate::simd::run_with_simd;
use crate::words::QueryWord;

/// Up to this size, reading every row of a space costs no more than reading the candidates' rows.
const MAX_EXHAUSTIVE_COUNT: u32 = 1_024;
/// The maximum number of estimates that [`SpaceSearcher::sample_cosines`] returns.
const SAMPLE_SIZE: usize = 512;

/// Searches the vectors of one store with a [`VectorIndex`], and caches their codes.
pub struct VectorSearcher {
    store: Arc<Store>,
    index: Arc<dyn VectorIndex>,
    code_caches: ColumnCaches<BinaryCodes>,
}

impl VectorSearcher {
    /// Creates a searcher of `store` that takes its candidates from `index`.
    pub fn new(store: &Arc<Store>, index: Arc<dyn VectorIndex>) -> Self {
        Self { store: Arc::clone(store), index, code_caches: ColumnCaches::default() }
    }

    /// Loads the codes of `space` and builds its index, so that the first search is fast.
    pub fn warm_space(&self, model: &Model, space: SpaceId) -> Result<()> {
        let vectors = self.store.read(|snapshot| {
            let state = SpaceState::load_state(snapshot, model, space)?;
            self.load_space_vectors(snapshot, model, space, state.vector_count)
        })?;
        vectors.map_or(Ok(()), |vectors| self.index.warm_space(&vectors))
    }

    /// Starts a search of `space` for `query`. Returns `None` if it has no vectors of `model`.
    pub fn open_searcher<'a>(
        &'a self,
        snapshot: &'a Snapshot<'a>,
        model: &'a Model,
        space: SpaceId,
        query: &'a QueryVectors,
    ) -> Result<Option<SpaceSearcher<'a>>> {
        let state = SpaceState::load_state(snapshot, model, space)?;
        if state.vector_count == 0 {
            return Ok(None);
        }
        let mut searcher = SpaceSearcher {
            snapshot,
            model,
            space,
            query: QuantizedQuery::new(&query.unit_vector),
            approximate: None,
            exact_cosines: HashMap::default(),
        };
        match self.load_space_vectors(snapshot, model, space, state.vector_count)? {
            Some(vectors) => {
                searcher.approximate = Some(ApproximateSearch {
                    index: &*self.index,
                    vectors,
                    query_vector: &query.unit_vector,
                    sketch: QuerySketch::new(&query.unit_vector, &state.centroid),
                });
            }
            None => searcher.load_all_cosines(state.vector_count)?,
        }
        Ok(Some(searcher))
    }

    /// `None` if `space` must be searched exhaustively, because it is small or lacks some codes.
    fn load_space_vectors(
        &self,
        snapshot: &Snapshot<'_>,
        model: &Model,
        space: SpaceId,
        vector_count: u32,
    ) -> Result<Option<SpaceVectors>> {
        if vector_count <= MAX_EXHAUSTIVE_COUNT {
            return Ok(None);
        }
        let codes = self.code_caches.load_cache(snapshot, space, model.code_column())?;
        if codes.code_count() < vector_count {
            return Ok(None);
        }
        let store = Arc::downgrade(&self.store);
        Ok(Some(SpaceVectors { store, model: model.clone(), space, codes }))
    }
}

/// One query's search of one space, in one snapshot.
pub struct SpaceSearcher<'a> {
    snapshot: &'a Snapshot<'a>,
    model: &'a Model,
    space: SpaceId,
    query: QuantizedQuery,
    /// `None` if `exact_cosines` covers the whole space.
    approximate: Option<ApproximateSearch<'a>>,
    /// The cosines of the rows that have been read, by ordinal.
    exact_cosines: HashMap<u32, f32>,
}

struct ApproximateSearch<'a> {
    index: &'a dyn VectorIndex,
    vectors: SpaceVectors,
    query_vector: &'a [f32],
    sketch: QuerySketch,
}

impl ApproximateSearch<'_> {
    fn find_candidates(&self, count: usize, filter: &dyn Fn(u32) -> bool) -> Vec<u32> {
        let Self { index, vectors, query_vector, sketch } = self;
        let query = IndexQuery { space: vectors, vector: query_vector, count, filter, sketch };
        catch_unwind(AssertUnwindSafe(|| index.find_candidates(&query))).unwrap_or_else(|_| {
            tracing::warn!("the vector index panicked; this search uses the scan");
            ScanIndex.find_candidates(&query)
        })
    }
}

impl SpaceSearcher<'_> {
    /// The ordinals and cosines of the `count` nearest vectors that pass `filter`, nearest first.
    pub fn find_nearest(
        &mut self,
        count: usize,
        filter: &dyn Fn(u32) -> bool,
    ) -> Result<Vec<(u32, f32)>> {
        if let Some(approximate) = &self.approximate {
            self.load_exact_cosines(approximate.find_candidates(count, filter))?;
        }
        let cosines = self.exact_cosines.iter().map(|(ordinal, cosine)| (*ordinal, *cosine));
        let mut nearest: Vec<_> = cosines.filter(|(ordinal, _)| filter(*ordinal)).collect();
        retain_nearest(&mut nearest, count);
        nearest.sort_unstable_by(compare_by_cosine);
        Ok(nearest)
    }

    fn load_all_cosines(&mut self, vector_count: u32) -> Result<()> {
        self.exact_cosines.reserve(vector_count.min(MAX_EXHAUSTIVE_COUNT) as usize);
        for_each_vector(self.snapshot, self.model, self.space, |ordinal, quantized| {
            self.exact_cosines.insert(ordinal, self.query.compute_cosine(quantized));
        })
    }

    /// Reads the vectors of `ordinals`, so that [`SpaceSearcher::get_cosine`] is exact for them.
    pub fn load_exact_cosines(&mut self, ordinals: impl IntoIterator<Item = u32>) -> Result<()> {
        if self.approximate.is_none() {
            return Ok(());
        }
        let is_unread = |ordinal: &u32| !self.exact_cosines.contains_key(ordinal);
        let mut unread_ordinals: Vec<_> = ordinals.into_iter().filter(is_unread).collect();
        unread_ordinals.sort_unstable();
        self.exact_cosines.reserve(unread_ordinals.len());
        let add_cosine = |ordinal, quantized: &[u8]| {
            self.exact_cosines.insert(ordinal, self.query.compute_cosine(quantized));
        };
        for_each_selected_vector(
            self.snapshot,
            self.model,
            self.space,
            &unread_ordinals,
            add_cosine,
        )
    }

    /// The cosine of `ordinal`: exact if its vector has been read, or else estimated from its code.
    pub fn get_cosine(&self, ordinal: u32) -> Option<f32> {
        self.get_exact_cosine(ordinal).or_else(|| {
            let ApproximateSearch { vectors, sketch, .. } = self.approximate.as_ref()?;
            run_with_simd(
                #[inline(always)]
                || vectors.codes.estimate_cosine(sketch, ordinal),
            )
        })
    }

    /// The cosine of `ordinal`, if its vector has been read.
    pub fn get_exact_cosine(&self, ordinal: u32) -> Option<f32> {
        self.exact_cosines.get(&ordinal).copied()
    }

    /// Computes each query word's highest similarity to a word of each record.
    ///
    /// `ordinals` must be sorted. The result is a matrix in row-major order, with a row for each of
    /// `ordinals` and a column for each of `words`. A record without word codes gets zeros.
    pub fn match_words(&self, ordinals: &[u32], words: &[&QueryWord]) -> Result<Vec<f32>> {
        let query = "SELECT key, data FROM word_codes WHERE key BETWEEN ? AND ?";
        let mut statement = self.snapshot.connection().prepare_cached(query)?;
        let mut similarities = vec![0.0; ordinals.len() * words.len()];
        let mut run_start_index = 0;
        // Consecutive ordinals are adjacent in the table, so each run of them needs one seek.
        for run in ordinals.chunk_by(|left, right| *left + 1 == *right) {
            let bounds = [run[0], run[run.len() - 1]];
            let key_bounds = bounds.map(|ordinal| self.model.vector_key(self.space.slot(ordinal)));
            let mut rows = statement.query(key_bounds)?;
            while let Some(row) = rows.next()? {
                let ordinal = row.get::<_, i64>(0)? as u32;
                let word_codes = get_blob(row, 1)?;
                let record_index = run_start_index + (ordinal - run[0]) as usize;
                let record_similarities = &mut similarities[record_index * words.len()..];
                run_with_simd(
                    #[inline(always)]
                    || {
                        for (similarity, word) in record_similarities.iter_mut().zip(words) {
                            *similarity = word.compute_max_similarity(word_codes);
                        }
                    },
                );
            }
            run_start_index += run.len();
        }
        Ok(similarities)
    }

    /// The cosines of evenly spaced records, which show their distribution in this space.
    pub fn sample_cosines(&self) -> Vec<f32> {
        let Some(ApproximateSearch { vectors, sketch, .. }) = &self.approximate else {
            // Callers sum these, and a sum in hash order would differ from one run to the next.
            let mut cosines: Vec<_> = self.exact_cosines.values().copied().collect();
            cosines.sort_unstable_by(f32::total_cmp);
            return cosines;
        };
        let end_ordinal = vectors.codes.end_ordinal();
        let ordinals = (0..end_ordinal).step_by(end_ordinal as usize / SAMPLE_SIZE + 1);
        let estimates = vectors.codes.estimate_cosines(sketch, ordinals);
        estimates.into_iter().map(|(_, estimate)| estimate).collect()
    }
}
