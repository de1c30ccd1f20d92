//! Computes the `VectorSimilarity*` signals from the cosines between the query and the records.
//!
//! Embedding models differ in their range of cosines, so a cosine is converted to a z-score against
//! a sample of the searched records. With a mean of 0.1 and a standard deviation of 0.1, a cosine
//! of 0.5 is four deviations above the mean, which gives a signal of 1.
//!
//! Invariant: only an exact cosine, never an estimate, lets a record pass the relevance threshold.

use foldhash::HashMap;
use trilith_core::keyword::compute_speaker_hash;
use trilith_core::text::tokenize;
use trilith_core::{Result, Signal};
use trilith_vector::{QueryVectors, SpaceSearcher};

use super::scored_candidate::{ScoredCandidate, sort_candidates};
use super::space_source::SpaceSource;
use super::term_weights::WeightedQuery;
use super::token_similarity::TokenScorer;
use crate::recall::rank::RankingMode;

/// The relevance threshold, as a fraction of the distance from the model's baseline cosine to 1.
const THRESHOLD_FRACTION: f32 = 0.28;
/// The weight of the prior in the mean and the standard deviation, in samples.
const PRIOR_SAMPLE_COUNT: f32 = 16.0;

/// The distribution of the query's cosines in the searched spaces.
pub(super) struct SemanticScorer<'a> {
    mean: f32,
    standard_deviation: f32,
    /// A record with at least this cosine is relevant without any keyword match.
    pub(super) relevance_threshold: f32,
    /// `None` if the embedder gives no word vectors for the query.
    token_scorer: Option<TokenScorer<'a>>,
}

impl<'a> SemanticScorer<'a> {
    /// `baseline` is the model's typical cosine between unrelated texts.
    ///
    /// A small store gives too few samples, so the statistics include a prior whose mean is
    /// `baseline` and which puts the relevance threshold three standard deviations above it.
    pub(super) fn new(
        query_vectors: &'a QueryVectors,
        weighted_query: &WeightedQuery,
        sources: &[SpaceSource<'_>],
        baseline: f32,
    ) -> Self {
        let margin = THRESHOLD_FRACTION * (1.0 - baseline);
        let prior_variance = (margin / 3.0).powi(2);
        let sample: Vec<f32> = sources
            .iter()
            .filter_map(|source| source.vector_searcher.as_ref())
            .flat_map(SpaceSearcher::sample_cosines)
            .collect();
        let sample_count = sample.len() as f32 + PRIOR_SAMPLE_COUNT;
        let mean = (sample.iter().sum::<f32>() + PRIOR_SAMPLE_COUNT * baseline) / sample_count;
        let squared_deviations: f32 = sample.iter().map(|cosine| (cosine - mean).powi(2)).sum();
        let variance = (squared_deviations + PRIOR_SAMPLE_COUNT * prior_variance) / sample_count;
        Self {
            mean,
            standard_deviation: variance.sqrt(),
            relevance_threshold: baseline + margin,
            token_scorer: TokenScorer::new(query_vectors, weighted_query),
        }
    }

    pub(super) fn get_ranking_mode(&self) -> RankingMode {
        if self.token_scorer.is_some() { RankingMode::WordVectors } else { RankingMode::Vectors }
    }

    /// Sets the vector signals of all `candidates` from estimated cosines, and then rescores the
    /// best `rescore_count` with exact cosines.
    ///
    /// Comparing word vectors is expensive, so with a `token_scorer` only `rescore_count` candidates
    /// are kept. Returns whether that truncation dropped any.
    pub(super) fn add_signals(
        &self,
        sources: &mut [SpaceSource<'_>],
        candidates: &mut Vec<ScoredCandidate>,
        rescore_count: usize,
        applies_threshold: bool,
    ) -> Result<bool> {
        self.set_vector_signals(sources, candidates);
        sort_candidates(candidates, RankingMode::Vectors);
        let best_count = rescore_count.min(candidates.len());
        load_exact_cosines(sources, &candidates[..best_count])?;

        let Some(token_scorer) = &self.token_scorer else {
            self.set_vector_signals(sources, candidates);
            return Ok(false);
        };
        self.set_vector_signals(sources, &mut candidates[..best_count]);
        if applies_threshold {
            candidates.retain(|candidate| candidate.is_relevant);
        }
        let is_truncated = candidates.len() > rescore_count;
        candidates.truncate(rescore_count);
        token_scorer.add_signals(sources, candidates)?;
        Ok(is_truncated)
    }

    fn set_vector_signals(&self, sources: &[SpaceSource<'_>], candidates: &mut [ScoredCandidate]) {
        self.set_record_signals(sources, candidates);
        set_thread_signal(candidates);
        self.apply_cosine_evidence(sources, candidates);
    }

    /// Sets the similarity of each candidate, of the question before it and of the message after it.
    fn set_record_signals(&self, sources: &[SpaceSource<'_>], candidates: &mut [ScoredCandidate]) {
        let similarities: Vec<_> = candidates
            .iter()
            .map(|candidate| {
                self.get_similarity(&sources[candidate.source_index], candidate.slot.ordinal)
            })
            .collect();
        let best_similarity = similarities.iter().flatten().copied().fold(0.0, f32::max);
        for (candidate, similarity) in candidates.iter_mut().zip(similarities) {
            let ScoredCandidate { source_index, slot, signals, .. } = candidate;
            let source = &sources[*source_index];
            // A record that is not embedded yet gets an estimate from its BM25, not a penalty.
            let similarity = similarity.unwrap_or(best_similarity * signals[Signal::Bm25]);
            signals[Signal::VectorSimilarity] = similarity;
            signals[Signal::VectorSimilarityDocument] = similarity * signals[Signal::IsDocument];

            let neighbours = [
                (Signal::VectorSimilarityQuestion, source.find_preceding_question(slot.ordinal)),
                (Signal::VectorSimilarityNext, source.find_next_message(slot.ordinal)),
            ];
            for (signal, neighbour) in neighbours {
                let similarity = neighbour.and_then(|ordinal| self.get_similarity(source, ordinal));
                signals[signal] = similarity.unwrap_or_default();
            }
        }
    }

    /// Marks the candidates whose exact cosine reaches the threshold as relevant, and raises every
    /// `Evidence` signal according to the best exact cosine.
    fn apply_cosine_evidence(
        &self,
        sources: &[SpaceSource<'_>],
        candidates: &mut [ScoredCandidate],
    ) {
        let threshold = self.relevance_threshold;
        let mut best_cosine = threshold;
        for candidate in candidates.iter_mut() {
            if let Some(cosine) =
                sources[candidate.source_index].get_exact_cosine(candidate.slot.ordinal)
            {
                candidate.is_relevant |= cosine >= threshold;
                best_cosine = best_cosine.max(cosine);
            }
        }
        let evidence = ((best_cosine - threshold) / (1.0 - threshold)).min(1.0);
        for ScoredCandidate { signals, .. } in candidates {
            signals[Signal::Evidence] = signals[Signal::Evidence].max(evidence);
        }
    }

    /// The record's normalized similarity to the query, or `None` if it has no vector.
    fn get_similarity(&self, source: &SpaceSource<'_>, ordinal: u32) -> Option<f32> {
        source.get_cosine(ordinal).map(|cosine| self.normalize_similarity(cosine))
    }

    /// Maps `cosine` to the range from -0.5 to 2: 0 for an average record, about 1 for a good match.
    fn normalize_similarity(&self, cosine: f32) -> f32 {
        let similarity = (cosine - self.mean) / self.standard_deviation / 4.0;
        // Above 1.5 the value saturates, so that it keeps its order without dominating other signals.
        if similarity > 1.5 { 2.0 - 0.25 / (similarity - 1.0) } else { similarity.max(-0.5) }
    }
}

fn load_exact_cosines(
    sources: &mut [SpaceSource<'_>],
    candidates: &[ScoredCandidate],
) -> Result<()> {
    for (source_index, source) in sources.iter_mut().enumerate() {
        let Some(vector_searcher) = &mut source.vector_searcher else { continue };
        let ordinals = candidates
            .iter()
            .filter(|candidate| candidate.source_index == source_index)
            .map(|candidate| candidate.slot.ordinal);
        vector_searcher.load_exact_cosines(ordinals)?;
    }
    Ok(())
}

/// Sets `VectorSimilarityThread` to the best `VectorSimilarity` among the candidates of each thread.
fn set_thread_signal(candidates: &mut [ScoredCandidate]) {
    let mut best_by_thread = HashMap::<u64, f32>::default();
    for ScoredCandidate { doc_values, signals, .. } in candidates.iter() {
        if doc_values.thread != 0 {
            let similarity = signals[Signal::VectorSimilarity];
            best_by_thread
                .entry(doc_values.thread)
                .and_modify(|best| *best = best.max(similarity))
                .or_insert(similarity);
        }
    }
    for ScoredCandidate { doc_values, signals, .. } in candidates {
        let best = best_by_thread.get(&doc_values.thread).copied();
        signals[Signal::VectorSimilarityThread] = best.unwrap_or(signals[Signal::VectorSimilarity]);
    }
}

/// Replaces the name of `speaker` in `query`: "What is Ana's job?" becomes "What is my job?".
///
/// Speakers refer to themselves in the first person, and their names occur mostly in the messages
/// of others, so the rewritten query is nearer to the speaker's own messages.
pub(super) fn rewrite_in_first_person(query: &str, speaker: u32) -> String {
    let mut words = Vec::new();
    for word in query.split(' ') {
        let mut hashes = Vec::new();
        tokenize(word, |token| hashes.extend(token.to_term().map(compute_speaker_hash)));
        let pronoun = if word.contains(['\'', '’']) { "my" } else { "I" };
        words.push(if hashes == [speaker] { pronoun } else { word });
    }
    words.join(" ")
}
