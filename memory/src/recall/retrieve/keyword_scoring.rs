//! Computes the BM25 of every record and every thread in one space, term at a time.
//!
//! This is the only step that visits every posting of the query terms, so it is the hot loop of a
//! recall on a large store.

use trilith_core::keyword::SpaceMatches;

use super::term_weights::WeightedQuery;
use crate::recall::parse::ParsedQuery;

/// The weight of the assistant's words in the BM25 of a session, relative to the user's words.
const ASSISTANT_WORD_FACTOR: f32 = 0.2;

/// The BM25 of every record and thread of one space.
pub(super) struct KeywordScores {
    pub(super) by_ordinal: Vec<f32>,
    /// The ordinals with a score above zero.
    pub(super) matched_ordinals: Vec<u32>,
    /// The maximum of `by_ordinal`.
    pub(super) best_score: f32,
    /// By thread index, divided by the score of the best thread.
    pub(super) by_thread: Vec<f32>,
}

impl KeywordScores {
    pub(super) fn new(
        matches: &SpaceMatches,
        weighted_query: &WeightedQuery,
        parsed_query: &ParsedQuery,
    ) -> Self {
        let terms = &weighted_query.scored_terms;
        let posting_count: usize =
            terms.iter().map(|term| matches.get_doc_frequency(term.index) as usize).sum();
        let mut by_ordinal = vec![0.0; matches.doc_values_index.end_ordinal()];
        let mut matched_ordinals = vec![0; posting_count];
        let mut matched_count = 0;
        let mut best_score = 0.0;
        for term in terms {
            for occurrence in matches.iter_occurrences(term.index) {
                let score = &mut by_ordinal[occurrence.ordinal as usize];
                // Appends the ordinal on its first match. A branch would often be mispredicted.
                matched_ordinals[matched_count] = occurrence.ordinal;
                matched_count += usize::from(*score == 0.0);
                *score += term.get_weight(occurrence) * occurrence.term_score;
                best_score = if *score > best_score { *score } else { best_score };
            }
        }
        matched_ordinals.truncate(matched_count);
        let by_thread = compute_thread_scores(matches, weighted_query, parsed_query);
        Self { by_ordinal, matched_ordinals, best_score, by_thread }
    }
}

fn compute_thread_scores(
    matches: &SpaceMatches,
    weighted_query: &WeightedQuery,
    parsed_query: &ParsedQuery,
) -> Vec<f32> {
    // `score_threads` applies the IDF among threads, so divide out the IDF among records.
    let term_factors = weighted_query
        .scored_terms
        .iter()
        .map(|term| (term.index, term.weight_in_messages / term.idf));
    let assistant_factor =
        if parsed_query.intent.is_about_assistant { 1.0 } else { ASSISTANT_WORD_FACTOR };
    let mut scores = matches.score_threads(term_factors, assistant_factor);
    let best_score = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for score in &mut scores {
        *score /= best_score;
    }
    scores
}
