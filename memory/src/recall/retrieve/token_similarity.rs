//! Computes the `TokenSimilarity*` signals by late interaction, as in ColBERT.
//!
//! Each query word is matched with the most similar word of the record, and the signal is the
//! weighted mean of those similarities. So "Which pet does Ana have?" matches "I adopted a puppy"
//! through "pet" and "puppy", although the texts share no term.

use trilith_core::text::tokenize;
use trilith_core::{Result, Signal};
use trilith_vector::{QueryVectors, QueryWord};

use super::scored_candidate::ScoredCandidate;
use super::space_source::SpaceSource;
use super::term_weights::WeightedQuery;

/// Only this many query words are compared, those with the highest weights.
const MAX_QUERY_WORDS: usize = 16;
/// The messages within this distance of a candidate contribute to its `TokenSimilarityWindow`.
const WINDOW_RADIUS: usize = 2;
/// The discount factor for each position of the window. These are nearer to 1 than the factors in
/// `keyword_signals`, because unrelated words also have a positive similarity.
const WINDOW_DISCOUNTS: [f32; 2 * WINDOW_RADIUS + 1] = [0.78, 0.8, 1.0, 0.78, 0.65];
/// The discount factor for the previous message, if that message is a question.
const QUESTION_DISCOUNT: f32 = 0.97;
/// The signals are divided by the best value or by this, so that weak matches are not scaled to 1.
const MIN_DIVISOR: f32 = 0.25;

/// The query words that have a vector and a weight.
pub(super) struct TokenScorer<'a> {
    words: Vec<&'a QueryWord>,
    /// The weight of each of `words`. The weights sum to 1.
    weights: Vec<f32>,
}

/// The best similarity to each query word in each of some records of one space.
#[derive(Default)]
struct SimilarityMatrix {
    /// The ordinal of each row, sorted.
    ordinals: Vec<u32>,
    /// In row-major order, with a column for each query word.
    similarities: Vec<f32>,
    column_count: usize,
}

impl SimilarityMatrix {
    /// `ordinal` must be in `ordinals`.
    fn get_row(&self, ordinal: u32) -> &[f32] {
        let row_index = self.ordinals.partition_point(|other| *other < ordinal);
        &self.similarities[row_index * self.column_count..][..self.column_count]
    }
}

impl<'a> TokenScorer<'a> {
    /// Returns `None` if no word in `query_vectors` is a query term.
    pub(super) fn new(
        query_vectors: &'a QueryVectors,
        weighted_query: &WeightedQuery,
    ) -> Option<Self> {
        let mut weighted_words: Vec<_> = query_vectors
            .words
            .iter()
            .map(|word| (word, compute_word_weight(word, weighted_query)))
            .filter(|(_, weight)| *weight > 0.0)
            .collect();
        if weighted_words.is_empty() {
            return None;
        }
        weighted_words.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        weighted_words.truncate(MAX_QUERY_WORDS);
        let total_weight: f32 = weighted_words.iter().map(|(_, weight)| weight).sum();
        let (words, weights) =
            weighted_words.into_iter().map(|(word, weight)| (word, weight / total_weight)).unzip();
        Some(Self { words, weights })
    }

    /// Sets `TokenSimilarity` and `TokenSimilarityWindow`, as fractions of the best candidate's.
    pub(super) fn add_signals(
        &self,
        sources: &[SpaceSource<'_>],
        candidates: &mut [ScoredCandidate],
    ) -> Result<()> {
        let mut matrices = Vec::with_capacity(sources.len());
        for (source_index, source) in sources.iter().enumerate() {
            matrices.push(self.load_matrix(source_index, source, candidates)?);
        }

        let mut unembedded_indexes = Vec::new();
        for (index, candidate) in candidates.iter_mut().enumerate() {
            let source = &sources[candidate.source_index];
            let ordinal = candidate.slot.ordinal;
            if source.get_cosine(ordinal).is_none() {
                unembedded_indexes.push(index);
                continue;
            }
            let matrix = &matrices[candidate.source_index];
            let window = compute_window_similarities(matrix, source, ordinal);
            candidate.signals[Signal::TokenSimilarity] = self.compute_mean(matrix.get_row(ordinal));
            candidate.signals[Signal::TokenSimilarityWindow] = self.compute_mean(&window);
        }

        for (signal, keyword_signal) in [
            (Signal::TokenSimilarity, Signal::Bm25),
            (Signal::TokenSimilarityWindow, Signal::Window),
        ] {
            let values = candidates.iter().map(|candidate| candidate.signals[signal]);
            let divisor = values.fold(MIN_DIVISOR, f32::max);
            for candidate in candidates.iter_mut() {
                candidate.signals[signal] /= divisor;
            }
            // A record that is not embedded yet gets an estimate from its keywords, not a penalty.
            for &index in &unembedded_indexes {
                let signals = &mut candidates[index].signals;
                signals[signal] = 0.3 + 0.7 * signals[keyword_signal];
            }
        }
        Ok(())
    }

    /// Compares the query words with every record in the windows of the `candidates` from `source`.
    fn load_matrix(
        &self,
        source_index: usize,
        source: &SpaceSource<'_>,
        candidates: &[ScoredCandidate],
    ) -> Result<SimilarityMatrix> {
        let Some(vector_searcher) = &source.vector_searcher else {
            return Ok(SimilarityMatrix::default());
        };
        let mut ordinals = Vec::new();
        for candidate in
            candidates.iter().filter(|candidate| candidate.source_index == source_index)
        {
            let window = source.iter_context_window(candidate.slot.ordinal, WINDOW_RADIUS);
            ordinals.extend(window.map(|(ordinal, _)| ordinal));
        }
        ordinals.sort_unstable();
        ordinals.dedup();
        let similarities = vector_searcher.match_words(&ordinals, &self.words)?;
        Ok(SimilarityMatrix { ordinals, similarities, column_count: self.words.len() })
    }

    /// The weighted mean of `similarities`, which has a value for each query word.
    fn compute_mean(&self, similarities: &[f32]) -> f32 {
        similarities.iter().zip(&self.weights).map(|(similarity, weight)| similarity * weight).sum()
    }
}

/// The highest weight among the query terms in `word`, or 0 if it contains none.
fn compute_word_weight(word: &QueryWord, weighted_query: &WeightedQuery) -> f32 {
    let mut max_weight = 0f32;
    tokenize(&word.text, |token| {
        let Some(term) = token.to_term() else { return };
        if let Some(query_term) = weighted_query.all_terms.iter().find(|other| other.term == term) {
            max_weight = max_weight.max(query_term.weight_in_messages);
        }
    });
    max_weight
}

/// The best discounted similarity to each query word in the context window of `ordinal`.
fn compute_window_similarities(
    matrix: &SimilarityMatrix,
    source: &SpaceSource<'_>,
    ordinal: u32,
) -> [f32; MAX_QUERY_WORDS] {
    let question = source.find_preceding_question(ordinal);
    let mut best_similarities = [0f32; MAX_QUERY_WORDS];
    for (neighbour, window_index) in source.iter_context_window(ordinal, WINDOW_RADIUS) {
        let discount = if question == Some(neighbour) {
            QUESTION_DISCOUNT
        } else {
            WINDOW_DISCOUNTS[window_index]
        };
        for (best, similarity) in best_similarities.iter_mut().zip(matrix.get_row(neighbour)) {
            *best = best.max(similarity * discount);
        }
    }
    best_similarities
}
