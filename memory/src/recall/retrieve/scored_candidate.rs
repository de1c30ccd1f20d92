//! A candidate whose signals are known and whose text has not been loaded.

use std::cmp::Reverse;

use trilith_core::Signals;
use trilith_core::keyword::DocValues;
use trilith_core::store::Slot;

use super::term_coverage::TermCoverage;
use crate::recall::rank::RankingMode;

/// A record on the shortlist.
#[derive(Clone, Copy)]
pub(super) struct ScoredCandidate {
    /// The index of the record's space in `Search::sources`.
    pub(super) source_index: usize,
    pub(super) slot: Slot,
    pub(super) doc_values: DocValues,
    /// The query terms in the record itself, without its neighbours.
    pub(super) coverage: TermCoverage,
    pub(super) signals: Signals,
    /// Whether the record passes the relevance threshold.
    pub(super) is_relevant: bool,
    /// The weighted sum of `signals`, as of the last [`sort_candidates`].
    pub(super) points: f32,
}

/// Updates `points`, and sorts in descending order of points. Candidates whose points are equal to
/// four decimal places are sorted newest first.
pub(super) fn sort_candidates(candidates: &mut [ScoredCandidate], ranking_mode: RankingMode) {
    for candidate in candidates.iter_mut() {
        candidate.points = ranking_mode.compute_points(&candidate.signals);
    }
    // A candidate is large, so sorting cached keys is faster than moving candidates repeatedly.
    candidates.sort_by_cached_key(|candidate| {
        Reverse(((candidate.points * 1e4) as i32, candidate.doc_values.at, candidate.slot))
    });
}
