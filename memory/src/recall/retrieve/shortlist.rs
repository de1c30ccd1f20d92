//! Builds the shortlist: a few hundred candidates with their signals, sorted by points.
//!
//! The shortlist contains the seeds and their neighbouring messages, because an answer often
//! follows the message that contains the query terms.
//!
//! Invariant: no record text is loaded. The signals come from postings, doc values and vectors.

use trilith_core::Result;

use super::scored_candidate::{ScoredCandidate, sort_candidates};
use super::search::Search;

pub(super) struct Shortlist {
    /// In descending order of points.
    pub(super) candidates: Vec<ScoredCandidate>,
    /// Whether a higher `seed_count` could find more candidates.
    pub(super) has_more: bool,
}

impl Search<'_> {
    pub(super) fn build_shortlist(&mut self, seed_count: usize) -> Result<Shortlist> {
        let seeds = self.select_seeds(seed_count)?;
        let mut has_more = seeds.has_more;
        let mut candidates = self.score_seeds(&seeds.ordinals_by_source);
        if let Some(scorer) = &self.semantic_scorer {
            has_more |= scorer.add_signals(
                &mut self.sources,
                &mut candidates,
                seed_count,
                self.applies_threshold,
            )?;
        }
        if self.weighted_query.is_date_only {
            candidates.retain(|candidate| self.parsed_query.matches_dates(&candidate.doc_values));
        }
        if self.applies_threshold {
            candidates.retain(|candidate| candidate.is_relevant);
        }
        sort_candidates(&mut candidates, self.get_ranking_mode());
        Ok(Shortlist { candidates, has_more })
    }
}
