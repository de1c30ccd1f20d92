//! Computes the signals that come from keywords and doc values, and decides from them which
//! candidates pass the relevance threshold.
//!
//! The candidates are the seeds and the messages near them. The `Window` signal of a candidate
//! counts the query terms in its own context window:
//!
//! ```text
//! offset from the seed     -6 -5 -4 -3 -2 -1  0 +1 +2 +3 +4 +5 +6
//! candidates                            x  x  x  x  x
//! window of candidate +2                x  x  x  x  x  x  x  x  x
//! ```

use foldhash::HashSet;
use trilith_core::keyword::{DocValues, TextFlags};
use trilith_core::{Kind, Signal, Signals};

use super::scored_candidate::ScoredCandidate;
use super::search::Search;
use super::space_source::SpaceSource;
use super::term_coverage::{TermCoverage, TermMatrix};
use super::term_weights::{WeightedQuery, sum_weights};

/// The messages within this distance of a seed are candidates.
const CANDIDATE_RADIUS: usize = 2;
/// The messages within this distance of a candidate contribute to its `Window` signal.
const WINDOW_RADIUS: usize = 4;
/// The discount factor for each position of the window. The candidate is in the middle.
const WINDOW_DISCOUNTS: [f32; 2 * WINDOW_RADIUS + 1] =
    [0.35, 0.4, 0.6, 0.55, 1.0, 0.5, 0.4, 0.25, 0.2];
/// The discount factor for the previous message, if that message is a question.
const QUESTION_DISCOUNT: f32 = 0.95;
/// The `Length` signal reaches 1 at this number of terms.
const SATURATING_LENGTH: u16 = 24;

// A window passes the relevance threshold if it reaches any one of these three values.
/// The weight of its topic terms. A term that one record in 20 contains has this IDF.
const MIN_TOPIC_WEIGHT: f32 = 3.0;
/// The weight of its topic terms, as a fraction of the query terms that occur in any record.
const MIN_TOPIC_FRACTION: f32 = 0.25;
/// The weight of all its terms, as a fraction of the whole query.
const MIN_QUERY_FRACTION: f32 = 0.5;

impl Search<'_> {
    /// Returns a candidate for each seed and each of its neighbours that passes the filter.
    pub(super) fn score_seeds(&self, seeds_by_source: &[Vec<u32>]) -> Vec<ScoredCandidate> {
        let WeightedQuery { all_terms, scored_terms, is_date_only, .. } = self.weighted_query;
        let query_weight = sum_weights(all_terms);
        let min_topic_weight = MIN_TOPIC_WEIGHT.min(MIN_TOPIC_FRACTION * sum_weights(scored_terms));
        // In a date-only query, such as "What did I log yesterday?", no term is a search term.
        let bm25_scale = if *is_date_only { 0.0 } else { 1.0 / self.get_best_keyword_score() };

        let mut candidates = Vec::new();
        let mut best_query_fraction = 0f32;
        for (source_index, (source, seeds)) in self.sources.iter().zip(seeds_by_source).enumerate()
        {
            let window_ordinals = expand_seeds(source, seeds, CANDIDATE_RADIUS + WINDOW_RADIUS);
            let term_matrix = TermMatrix::new(source.matches, scored_terms, &window_ordinals);
            let candidate_ordinals = expand_seeds(source, seeds, CANDIDATE_RADIUS);
            candidates.reserve(candidate_ordinals.len());
            for ordinal in candidate_ordinals {
                let Some(&doc_values) = source.get_filtered_doc_values(ordinal) else { continue };
                let slot = source.matches.space.slot(ordinal);
                let window = compute_window_coverage(&term_matrix, source, ordinal);
                best_query_fraction = best_query_fraction.max(window.weight / query_weight);

                let mut signals = self.compute_doc_value_signals(&doc_values);
                set_bm25_signals(&mut signals, source, ordinal, bm25_scale);
                set_session_signals(&mut signals, source, ordinal, &doc_values, bm25_scale);
                signals[Signal::Window] = if *is_date_only { 0.0 } else { window.score };
                signals[Signal::Linked] = self.linked_facts.get(&slot).copied().unwrap_or_default();

                let is_relevant = window.topic_weight >= min_topic_weight
                    || window.weight >= MIN_QUERY_FRACTION * query_weight
                    || signals[Signal::Linked] > 0.0
                    || (self.uses_dates_as_evidence()
                        && self.parsed_query.matches_dates(&doc_values));
                let coverage = if signals[Signal::Bm25] > 0.0 {
                    term_matrix.compute_coverage([(ordinal, 1.0)])
                } else {
                    TermCoverage::default()
                };
                candidates.push(ScoredCandidate {
                    source_index,
                    slot,
                    doc_values,
                    coverage,
                    signals,
                    is_relevant,
                    points: 0.0,
                });
            }
        }
        relax_threshold_for_messages(&mut candidates);
        let evidence = if *is_date_only { 1.0 } else { best_query_fraction.min(1.0) };
        set_relative_signals(&mut candidates, evidence);
        candidates
    }

    /// The signals that depend only on the query and the record's `doc_values`.
    fn compute_doc_value_signals(&self, doc_values: &DocValues) -> Signals {
        let intent = &self.parsed_query.intent;
        let has_flag = |flag| doc_values.flags.contains(flag);
        let is_message = doc_values.kind == Kind::Message;
        let is_revision = doc_values.kind == Kind::Revision;
        let states_time = has_flag(TextFlags::MENTIONS_TIME) || is_revision;
        let boolean_signals = [
            (Signal::Speaker, self.is_by_named_speaker(doc_values)),
            (Signal::IsAssistantMessage, self.has_assistant_penalty(doc_values)),
            (Signal::MentionsQueryDate, self.parsed_query.is_date_mentioned_by(doc_values)),
            (Signal::MentionsTime, intent.expects_time && states_time),
            (Signal::MentionsName, intent.expects_name && has_flag(TextFlags::MENTIONS_NAME)),
            (Signal::MentionsAmount, intent.expects_amount && has_flag(TextFlags::MENTIONS_NUMBER)),
            (Signal::Change, intent.is_about_history && is_revision),
            (Signal::IsQuestion, is_message && has_flag(TextFlags::ENDS_IN_QUESTION)),
            (Signal::IsDocument, !is_message),
        ];
        let mut signals = Signals::default();
        for (signal, is_set) in boolean_signals {
            signals[signal] = is_set.into();
        }
        signals[Signal::Dated] = self.parsed_query.compute_date_proximity(doc_values);
        signals
    }
}

fn set_bm25_signals(
    signals: &mut Signals,
    source: &SpaceSource<'_>,
    ordinal: u32,
    bm25_scale: f32,
) {
    let scores = &source.keyword_scores;
    signals[Signal::Bm25] = scores.by_ordinal[ordinal as usize] * bm25_scale;
    signals[Signal::Thread] = match source.doc_values_index().get_thread_index(ordinal) {
        Some(thread_index) => scores.by_thread[thread_index] * scores.best_score * bm25_scale,
        None => signals[Signal::Bm25],
    };
}

/// Sets the signals that only messages have.
fn set_session_signals(
    signals: &mut Signals,
    source: &SpaceSource<'_>,
    ordinal: u32,
    doc_values: &DocValues,
    bm25_scale: f32,
) {
    let Some((session, position)) = source.doc_values_index().locate_in_session(ordinal) else {
        return;
    };
    if position >= 2 {
        let earlier_score = source.keyword_scores.by_ordinal[session[position - 2] as usize];
        signals[Signal::Earlier] = earlier_score * bm25_scale;
    }
    signals[Signal::SessionPosition] = 1.0 / (1.0 + position as f32);
    signals[Signal::Length] =
        f32::from(doc_values.length.min(SATURATING_LENGTH)) / f32::from(SATURATING_LENGTH);
}

fn compute_window_coverage(
    term_matrix: &TermMatrix<'_>,
    source: &SpaceSource<'_>,
    ordinal: u32,
) -> TermCoverage {
    let window = source
        .iter_context_window(ordinal, WINDOW_RADIUS)
        .map(|(neighbour, window_index)| (neighbour, WINDOW_DISCOUNTS[window_index]));
    let question =
        source.find_preceding_question(ordinal).map(|question| (question, QUESTION_DISCOUNT));
    term_matrix.compute_coverage(window.chain(question))
}

/// The ordinals within `radius` of any of `seeds`, sorted and distinct.
fn expand_seeds(source: &SpaceSource<'_>, seeds: &[u32], radius: usize) -> Vec<u32> {
    // A bit set is faster than sorting and deduplicating.
    let mut bit_set = vec![0u64; source.doc_values_index().end_ordinal().div_ceil(64)];
    for &seed in seeds {
        for (ordinal, _) in source.iter_context_window(seed, radius) {
            if let Some(bits) = bit_set.get_mut(ordinal as usize / 64) {
                *bits |= 1 << (ordinal % 64);
            }
        }
    }
    let mut ordinals = Vec::new();
    for (first_ordinal, mut bits) in (0..).step_by(64).zip(bit_set) {
        while bits != 0 {
            ordinals.push(first_ordinal + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    ordinals
}

/// People do not repeat the topic in every message. So once any candidate is relevant, a message
/// needs only the thread of a relevant candidate, the named speaker, or one topic term.
fn relax_threshold_for_messages(candidates: &mut [ScoredCandidate]) {
    let relevant_threads: HashSet<_> = candidates
        .iter()
        .filter(|candidate| candidate.is_relevant)
        .map(|candidate| candidate.doc_values.thread)
        .collect();
    if relevant_threads.is_empty() {
        return;
    }
    for candidate in candidates {
        if candidate.doc_values.kind == Kind::Message {
            candidate.is_relevant |= relevant_threads.contains(&candidate.doc_values.thread)
                || candidate.signals[Signal::Speaker] > 0.0
                || candidate.coverage.topic_mask != 0;
        }
    }
}

/// Sets or scales the signals that depend on the other candidates.
fn set_relative_signals(candidates: &mut [ScoredCandidate], evidence: f32) {
    let mut best_window = f32::MIN_POSITIVE;
    let mut best_weight = f32::MIN_POSITIVE;
    let mut best_unpenalized_weight = f32::MIN_POSITIVE;
    for ScoredCandidate { signals, coverage, .. } in candidates.iter() {
        best_window = best_window.max(signals[Signal::Window]);
        best_weight = best_weight.max(coverage.weight);
        let unpenalized_weight = coverage.weight * (1.0 - signals[Signal::IsAssistantMessage]);
        best_unpenalized_weight = best_unpenalized_weight.max(unpenalized_weight);
    }
    // The assistant's messages are penalized only to the extent that other records match the query.
    let assistant_penalty_scale = (1.5 * best_unpenalized_weight / best_weight).min(1.0);
    for ScoredCandidate { signals, .. } in candidates {
        signals[Signal::Window] /= best_window;
        signals[Signal::IsAssistantMessage] *= assistant_penalty_scale;
        signals[Signal::Evidence] = evidence;
    }
}
