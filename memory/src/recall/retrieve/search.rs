//! The state of one search over all readable spaces. The retrieval steps are methods of [`Search`].

use foldhash::HashMap;
use trilith_core::keyword::{DocValues, TextFlags};
use trilith_core::store::Slot;

use super::semantic_scoring::SemanticScorer;
use super::space_source::SpaceSource;
use super::term_weights::WeightedQuery;
use crate::recall::parse::ParsedQuery;
use crate::recall::rank::RankingMode;

pub(super) struct Search<'a> {
    pub(super) parsed_query: &'a ParsedQuery,
    pub(super) weighted_query: &'a WeightedQuery,
    pub(super) sources: Vec<SpaceSource<'a>>,
    /// The facts that graph expansion found, each with its `Linked` signal.
    pub(super) linked_facts: HashMap<Slot, f32>,
    /// `None` if the search uses keywords only.
    pub(super) semantic_scorer: Option<SemanticScorer<'a>>,
    /// Whether records below the relevance threshold are excluded.
    pub(super) applies_threshold: bool,
}

impl Search<'_> {
    pub(super) fn get_ranking_mode(&self) -> RankingMode {
        self.semantic_scorer
            .as_ref()
            .map_or(RankingMode::Keywords, SemanticScorer::get_ranking_mode)
    }

    /// The highest BM25 in any space. It is never zero, so it can be a divisor.
    pub(super) fn get_best_keyword_score(&self) -> f32 {
        let scores = self.sources.iter().map(|source| source.keyword_scores.best_score);
        scores.fold(f32::MIN_POSITIVE, f32::max)
    }

    /// Whether a record is relevant merely because it matches a date in the query.
    ///
    /// True for "What did I buy last week?", which may share no term with its answer. False for
    /// "Is it raining today?", which today's records do not answer.
    pub(super) fn uses_dates_as_evidence(&self) -> bool {
        self.weighted_query.is_date_only
            || (self.parsed_query.intent.is_past_tense && !self.parsed_query.dates.is_empty())
    }

    pub(super) fn is_by_named_speaker(&self, doc_values: &DocValues) -> bool {
        Some(doc_values.speaker) == self.weighted_query.speaker
    }

    /// Whether the record is the assistant's message, and the query is not about the assistant.
    pub(super) fn has_assistant_penalty(&self, doc_values: &DocValues) -> bool {
        doc_values.flags.contains(TextFlags::ASSISTANT)
            && !self.parsed_query.intent.is_about_assistant
    }
}
