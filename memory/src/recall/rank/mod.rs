//! Stage 3: scores the candidates of all layers with one linear model, and keeps the best.
//!
//! ```text
//! points = sum of signal × weight
//! score  = 1 / (1 + exp(-points / 3.5))
//! ```
//!
//! For example, 0 points give a score of 0.5, and 3.5 points give 0.73. A candidate with the
//! `Judged` signal bypasses the model: that signal is its score.

mod weights;

use trilith_core::{Candidate, Hit, Reason, Signal, Signals};

pub(super) use self::weights::RankingMode;
use self::weights::WEIGHTS;
use super::request::Recall;

/// The number of points that multiplies the odds of a score by e.
const LOGISTIC_SCALE: f32 = 3.5;
/// The relevance threshold for the candidates of a host's layer.
const MIN_HOST_SCORE: f32 = 0.1;

/// The input of [`rank_candidates`].
pub(super) struct Candidates {
    /// These have already passed the store's relevance threshold.
    pub(super) from_store: Vec<Candidate>,
    pub(super) from_host_layers: Vec<Candidate>,
    pub(super) ranking_mode: RankingMode,
}

/// Returns the best `recall.limit` hits, in descending order of score.
pub(super) fn rank_candidates(candidates: Candidates, recall: &Recall) -> Vec<Hit> {
    let Candidates { mut from_store, mut from_host_layers, ranking_mode } = candidates;
    ranking_mode.score_candidates(&mut from_store);
    ranking_mode.score_candidates(&mut from_host_layers);
    if recall.floor {
        from_host_layers.retain(|candidate| candidate.hit.score >= MIN_HOST_SCORE);
    }

    let mut ranked = from_store;
    ranked.append(&mut from_host_layers);
    ranked.sort_by(|left, right| right.hit.score.total_cmp(&left.hit.score));
    ranked.truncate(recall.limit);
    if recall.explain {
        for Candidate { hit, signals } in &mut ranked {
            hit.explain = ranking_mode.explain_score(signals);
        }
    }
    ranked.into_iter().map(|candidate| candidate.hit).collect()
}

impl RankingMode {
    pub(super) fn get_weight(self, signal: Signal) -> f32 {
        self.iter_weights().find(|(other, _)| *other == signal).map_or(0.0, |(_, weight)| weight)
    }

    /// The weighted sum of `signals`.
    pub(super) fn compute_points(self, signals: &Signals) -> f32 {
        self.iter_weights().map(|(signal, weight)| signals[signal] * weight).sum()
    }

    fn iter_weights(self) -> impl Iterator<Item = (Signal, f32)> {
        WEIGHTS.iter().map(move |(signal, weights)| (*signal, weights[self as usize]))
    }

    /// Sets the score of each candidate, and drops those whose score is NaN.
    fn score_candidates(self, candidates: &mut Vec<Candidate>) {
        for Candidate { hit, signals } in candidates.iter_mut() {
            // `Candidate::judged(hit, 0.0)` leaves every signal at zero.
            let is_judged = signals[Signal::Judged] != 0.0 || *signals == Signals::default();
            if is_judged {
                hit.score = signals[Signal::Judged].clamp(0.0, 1.0);
            } else {
                signals[Signal::Base] = 1.0;
                hit.score = 1.0 / (1.0 + (-self.compute_points(signals) / LOGISTIC_SCALE).exp());
            }
        }
        candidates.retain(|candidate| !candidate.hit.score.is_nan());
    }

    /// The contribution of each non-zero signal, in descending order of points.
    fn explain_score(self, signals: &Signals) -> Vec<Reason> {
        let mut reasons = Vec::new();
        for (signal, weight) in self.iter_weights().chain([(Signal::Judged, 1.0)]) {
            let value = signals[signal];
            if value != 0.0 {
                reasons.push(Reason { signal, value, points: value * weight });
            }
        }
        reasons.sort_by(|left, right| right.points.total_cmp(&left.points));
        reasons
    }
}
