//! Selects the best `limit` hits from a shortlist, and computes the signals that need their text.
//!
//! - `Phrase` rewards query terms that are adjacent in the text.
//! - `Repeats` penalizes a near-duplicate of a hit that is already selected.
//! - `Newer` ranks "The port is now 9090" just above an older "The port is 8080".
//!
//! A candidate is loaded only if its points, with the highest possible `Phrase`, exceed those of
//! the last selected hit. Most of the shortlist is therefore never read.

use trilith_core::keyword::TextFlags;
use trilith_core::store::Slot;
use trilith_core::text::{Term, tokenize};
use trilith_core::{Candidate, Kind, Result, Signal};

use super::candidate_loader::CandidateLoader;
use super::scored_candidate::ScoredCandidate;
use crate::recall::parse::ParsedQuery;
use crate::recall::rank::RankingMode;

/// Only this prefix of a text is tokenized.
const MAX_COMPARED_BYTES: usize = 1_200;
/// A candidate is compared with only this many of the best hits, so the cost is linear in `limit`.
const MAX_COMPARED_HITS: usize = 32;
/// The Jaccard index from which two texts are near-duplicates.
const MIN_DUPLICATE_SIMILARITY: f32 = 0.6;
/// A later statement can supersede the top hit if their Jaccard index is at least this,
const MIN_SUPERSEDING_SIMILARITY: f32 = 0.4;
/// or if it trails the top hit by at most this many points.
const MAX_SUPERSEDING_GAP: f32 = 3.0;
/// The points by which a superseding statement leads the former top hit.
const SUPERSEDING_MARGIN: f32 = 0.01;

struct SelectedHit {
    /// The shortlist entry, whose signals and points are those from before loading.
    scored: ScoredCandidate,
    candidate: Candidate,
    /// The terms of the text, sorted and distinct. Empty for a fact or an entity.
    term_set: Vec<Term>,
    points: f32,
}

pub(super) struct Selection {
    /// In descending order of points.
    hits: Vec<SelectedHit>,
    limit: usize,
    ranking_mode: RankingMode,
}

impl Selection {
    /// `shortlist` must be in descending order of points, and `limit` must be at least 1.
    pub(super) fn from_shortlist(
        shortlist: &[ScoredCandidate],
        loader: &mut CandidateLoader<'_>,
        parsed_query: &ParsedQuery,
        ranking_mode: RankingMode,
        limit: usize,
    ) -> Result<Self> {
        let phrase_weight = ranking_mode.get_weight(Signal::Phrase).max(0.0);
        let mut selection = Self { hits: Vec::new(), limit, ranking_mode };
        loader.reset_deduplication();
        for scored in shortlist {
            let max_phrase_points = if can_contain_phrase(scored) { phrase_weight } else { 0.0 };
            if selection.get_cutoff_points() >= scored.points + max_phrase_points {
                continue;
            }
            if let Some(candidate) = loader.load_candidate(scored.slot, scored.signals)? {
                selection.insert_candidate(scored, candidate, &parsed_query.terms.terms);
            }
        }
        Ok(selection)
    }

    pub(super) fn hit_count(&self) -> usize {
        self.hits.len()
    }

    /// The points that a candidate must exceed to be selected.
    pub(super) fn get_cutoff_points(&self) -> f32 {
        self.hits.get(self.limit - 1).map_or(f32::MIN, |last| last.points)
    }

    pub(super) fn into_candidates(mut self, parsed_query: &ParsedQuery) -> Vec<Candidate> {
        let expects_current_value = !parsed_query.intent.is_past_tense
            && !parsed_query.intent.is_about_history
            && parsed_query.dates.is_empty();
        if expects_current_value {
            self.promote_superseding_hit();
        }
        self.hits.into_iter().map(|hit| hit.candidate).collect()
    }

    /// Sets `Phrase` and `Repeats`, and inserts `candidate` in order of points.
    fn insert_candidate(
        &mut self,
        scored: &ScoredCandidate,
        mut candidate: Candidate,
        query_terms: &[Term],
    ) {
        // Facts and entities are short and share most terms without being duplicates.
        let is_prose = !matches!(scored.doc_values.kind, Kind::Assertion | Kind::Entity);
        let needs_terms = is_prose || can_contain_phrase(scored);
        let terms = if needs_terms { extract_terms(&candidate.hit.text) } else { Vec::new() };
        if can_contain_phrase(scored) {
            candidate.signals[Signal::Phrase] = compute_phrase_signal(&terms, query_terms);
        }

        let mut term_set = if is_prose { terms } else { Vec::new() };
        term_set.sort_unstable();
        term_set.dedup();
        let duplicates = self.hits.iter().take(MAX_COMPARED_HITS).filter(|hit| {
            compute_jaccard_index(&hit.term_set, &term_set) >= MIN_DUPLICATE_SIMILARITY
        });
        candidate.signals[Signal::Repeats] = duplicates.count() as f32;

        let points = self.ranking_mode.compute_points(&candidate.signals);
        let position = self.hits.partition_point(|hit| hit.points >= points);
        self.hits.insert(position, SelectedHit { scored: *scored, candidate, term_set, points });
        self.hits.truncate(self.limit);
    }

    /// Gives the newest hit that supersedes the top hit the `Newer` signal that ranks it first.
    fn promote_superseding_hit(&mut self) {
        let Some((top_hit, other_hits)) = self.hits.split_first_mut() else { return };
        let superseding_hits = other_hits.iter_mut().filter(|hit| hit.can_supersede(top_hit));
        let Some(newest_hit) = superseding_hits.max_by_key(|hit| hit.get_recency_key()) else {
            return;
        };
        let signals = &mut newest_hit.candidate.signals;
        signals[Signal::Repeats] = 0.0;
        let gap = top_hit.points - self.ranking_mode.compute_points(signals);
        signals[Signal::Newer] = gap.max(0.0) + SUPERSEDING_MARGIN;
    }
}

impl SelectedHit {
    fn get_recency_key(&self) -> (i64, Slot) {
        (self.scored.doc_values.at, self.scored.slot)
    }

    /// Whether this hit is a later statement that has every topic term that `top_hit` matches.
    fn can_supersede(&self, top_hit: &Self) -> bool {
        let (newer, older) = (&self.scored, &top_hit.scored);
        let kinds = [newer.doc_values.kind, older.doc_values.kind];
        let is_later = self.get_recency_key() > top_hit.get_recency_key();
        let are_prose = !self.term_set.is_empty() && !top_hit.term_set.is_empty();
        let is_statement = !newer.doc_values.flags.contains(TextFlags::ENDS_IN_QUESTION)
            && !newer.doc_values.flags.contains(TextFlags::ASSISTANT);
        let has_different_speaker =
            kinds == [Kind::Message; 2] && newer.doc_values.speaker != older.doc_values.speaker;
        let covers_topic = older.coverage.topic_mask != 0
            && older.coverage.topic_mask & !newer.coverage.topic_mask == 0;
        let has_similar_text =
            compute_jaccard_index(&self.term_set, &top_hit.term_set) >= MIN_SUPERSEDING_SIMILARITY;
        // A passage has its file's modification time, which is weak evidence without similar text.
        let has_similar_points =
            !kinds.contains(&Kind::Chunk) && older.points - newer.points <= MAX_SUPERSEDING_GAP;
        is_later
            && are_prose
            && is_statement
            && !has_different_speaker
            && covers_topic
            && (has_similar_text || has_similar_points)
    }
}

fn can_contain_phrase(scored: &ScoredCandidate) -> bool {
    scored.coverage.term_count > 1
}

fn extract_terms(text: &str) -> Vec<Term> {
    let prefix = &text[..text.floor_char_boundary(MAX_COMPARED_BYTES)];
    let mut terms = Vec::new();
    tokenize(prefix, |token| terms.extend(token.to_term()));
    terms
}

/// Returns 0.5 if the text contains one bigram of the query, and 1 if it contains two or more.
fn compute_phrase_signal(text_terms: &[Term], query_terms: &[Term]) -> f32 {
    let is_in_text = |bigram: &&[Term]| text_terms.windows(2).any(|other| other == *bigram);
    let match_count = query_terms.windows(2).filter(is_in_text).take(2).count();
    match_count as f32 / 2.0
}

/// The size of the intersection of two sorted sets, divided by the size of their union.
fn compute_jaccard_index(left: &[Term], right: &[Term]) -> f32 {
    let intersection_size = left.iter().filter(|term| right.binary_search(term).is_ok()).count();
    let union_size = left.len() + right.len() - intersection_size;
    intersection_size as f32 / union_size.max(1) as f32
}
