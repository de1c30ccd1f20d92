//! Assigns a weight to each query term: its IDF, reduced if the term says little about the topic.
//!
//! In "What did Ana paint in May?", "paint" keeps its IDF. "Ana" and "May" count little in messages,
//! because the `Speaker` and `Dated` signals represent them.

use trilith_core::keyword::{Matches, Occurrence, compute_idf, compute_speaker_hash};
use trilith_core::text::{QueryTerms, Term, TermKind};

use crate::recall::parse::ParsedQuery;

/// Only this many terms are scored, those with the highest weights. Each has a bit in a `u32`.
pub(super) const MAX_SCORED_TERMS: usize = 32;

// The factors by which the IDF of a term is multiplied.
const COMMON_TERM_FACTOR: f32 = 0.75;
const FRAMING_TERM_FACTOR: f32 = 0.4;
const SPEAKER_NAME_FACTOR: f32 = 0.25;
const DATE_TERM_FACTOR: f32 = 0.03;

/// The query terms, weighted by the statistics of the searched spaces.
pub(super) struct WeightedQuery {
    /// Every term. One that no record contains has the highest possible IDF.
    pub(super) all_terms: Vec<WeightedTerm>,
    /// The terms that occur in some record, in descending order of weight.
    pub(super) scored_terms: Vec<WeightedTerm>,
    /// The hash of the speaker or author that the query names, if it names exactly one.
    pub(super) speaker: Option<u32>,
    /// See [`ParsedQuery::is_date_only`].
    pub(super) is_date_only: bool,
}

#[derive(Clone, Copy)]
pub(super) struct WeightedTerm {
    pub(super) term: Term,
    /// The index of `term` in the query, which is also its index in [`Matches`].
    pub(super) index: usize,
    pub(super) idf: f32,
    weight_in_documents: f32,
    pub(super) weight_in_messages: f32,
    pub(super) is_topic: bool,
    is_speaker_name: bool,
}

impl WeightedQuery {
    pub(super) fn new(parsed_query: &ParsedQuery, matches: &Matches) -> Self {
        let term_indexes = 0..parsed_query.terms.terms.len();
        let all_terms: Vec<_> =
            term_indexes.map(|index| WeightedTerm::new(index, parsed_query, matches)).collect();

        let mut scored_terms = all_terms.clone();
        scored_terms.retain(|term| matches.doc_frequencies[term.index] > 0);
        scored_terms
            .sort_by(|left, right| right.weight_in_documents.total_cmp(&left.weight_in_documents));
        scored_terms.truncate(MAX_SCORED_TERMS);

        let speaker_terms = find_speaker_terms(&all_terms);
        let speaker = match speaker_terms[..] {
            [term] => Some(compute_speaker_hash(term)),
            _ => None,
        };
        let is_date_only = parsed_query.is_date_only(&speaker_terms);
        Self { all_terms, scored_terms, speaker, is_date_only }
    }
}

impl WeightedTerm {
    fn new(index: usize, parsed_query: &ParsedQuery, matches: &Matches) -> Self {
        let term = parsed_query.terms.terms[index];
        let kind = parsed_query.terms.kinds[index];
        let doc_frequency = matches.doc_frequencies[index];
        let idf = compute_idf(doc_frequency.max(1), matches.record_count);
        let base_weight = match kind {
            TermKind::Topic => idf,
            TermKind::Common => idf * COMMON_TERM_FACTOR,
            TermKind::Framing => idf * FRAMING_TERM_FACTOR,
        };

        // One speaker called "help" must not turn that frequent word into a name.
        let (message_count, document_count) = count_authored_records(term, matches);
        let authored_count = message_count + document_count;
        let is_speaker_name = authored_count > 0 && authored_count * 2 >= doc_frequency;

        // "What did Piper find?" asks for the documents by that agent, not for those that name it.
        let is_author_query =
            is_speaker_name && document_count > message_count && parsed_query.intent.is_past_tense;
        let weight_in_documents = if is_author_query {
            base_weight * SPEAKER_NAME_FACTOR * SPEAKER_NAME_FACTOR
        } else {
            base_weight
        };
        let message_factor = if parsed_query.date_terms.contains(&term) {
            DATE_TERM_FACTOR
        } else if is_speaker_name {
            SPEAKER_NAME_FACTOR
        } else {
            1.0
        };
        Self {
            term,
            index,
            idf,
            weight_in_documents,
            weight_in_messages: (base_weight * message_factor).min(weight_in_documents),
            is_topic: kind == TermKind::Topic,
            is_speaker_name,
        }
    }

    pub(super) fn get_weight(self, occurrence: Occurrence) -> f32 {
        if occurrence.in_message { self.weight_in_messages } else { self.weight_in_documents }
    }
}

/// The number of messages, and of other records, whose speaker or author is named `term`.
fn count_authored_records(term: Term, matches: &Matches) -> (u32, u32) {
    let speaker = compute_speaker_hash(term);
    let (mut message_count, mut document_count) = (0, 0);
    for space in &matches.spaces {
        message_count += space.doc_values_index.count_records_by_speaker(speaker, true);
        document_count += space.doc_values_index.count_records_by_speaker(speaker, false);
    }
    (message_count, document_count)
}

/// The terms that name a speaker, except "user": the user's messages already outrank the
/// assistant's, and "the user's email" may be in a file.
fn find_speaker_terms(terms: &[WeightedTerm]) -> Vec<Term> {
    let names = terms.iter().filter(|term| term.is_speaker_name).map(|name| name.term);
    names.filter(|name| !QueryTerms::from_query("user").terms.contains(name)).collect()
}

/// The sum of `weight_in_messages`. It is never zero, so it can be a divisor.
pub(super) fn sum_weights(terms: &[WeightedTerm]) -> f32 {
    terms.iter().map(|term| term.weight_in_messages).sum::<f32>().max(f32::MIN_POSITIVE)
}
