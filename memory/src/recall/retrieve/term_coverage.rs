//! Measures how much of the query a group of records contains.
//!
//! The terms of a query are often spread over adjacent messages. Each term counts once, in the
//! record where its discounted score is highest. For the query "Lisbon hotel":
//!
//! ```text
//! record                     discount   lisbon   hotel
//! "Which hotel in Lisbon?"   0.95       2.0      1.0
//! "The Avenida hotel."       1.0                 1.2      score = 0.95 × 2.0 + 1.0 × 1.2
//! ```

use std::ops::Range;

use foldhash::HashMap;
use trilith_core::keyword::SpaceMatches;

use super::term_weights::{MAX_SCORED_TERMS, WeightedTerm};

/// The query terms that a group of records contains.
#[derive(Clone, Copy, Default)]
pub(super) struct TermCoverage {
    /// The sum of the terms' BM25 scores.
    pub(super) score: f32,
    /// The sum of the terms' weights, which ignores term frequency and record length.
    pub(super) weight: f32,
    /// The part of `weight` that comes from topic terms.
    pub(super) topic_weight: f32,
    /// One bit for each topic term that is present, by its index among the scored terms.
    pub(super) topic_mask: u32,
    /// The number of distinct terms that are present.
    pub(super) term_count: u8,
}

/// A sparse matrix with a row for each of a few hundred records, and a column for each term.
pub(super) struct TermMatrix<'a> {
    terms: &'a [WeightedTerm],
    /// The range in `cells` of each ordinal that contains a term.
    rows: HashMap<u32, Range<usize>>,
    cells: Vec<Cell>,
}

/// One term in one record.
#[derive(Clone, Copy)]
struct Cell {
    ordinal: u32,
    column: usize,
    weight: f32,
    term_score: f32,
}

impl<'a> TermMatrix<'a> {
    /// `ordinals` must be sorted and distinct.
    pub(super) fn new(matches: &SpaceMatches, terms: &'a [WeightedTerm], ordinals: &[u32]) -> Self {
        let mut cells = Vec::new();
        for (column, term) in terms.iter().enumerate() {
            let occurrences = matches.iter_occurrences_among(term.index, ordinals);
            cells.extend(occurrences.map(|occurrence| Cell {
                ordinal: occurrence.ordinal,
                column,
                weight: term.get_weight(occurrence),
                term_score: occurrence.term_score,
            }));
        }
        cells.sort_by_key(|cell| cell.ordinal);

        let mut rows = HashMap::default();
        let mut row_start = 0;
        for row in cells.chunk_by(|left, right| left.ordinal == right.ordinal) {
            rows.insert(row[0].ordinal, row_start..row_start + row.len());
            row_start += row.len();
        }
        Self { terms, rows, cells }
    }

    /// Computes the coverage of `records`, each of which is an ordinal with a discount factor.
    pub(super) fn compute_coverage(
        &self,
        records: impl IntoIterator<Item = (u32, f32)>,
    ) -> TermCoverage {
        let mut best_scores = [0f32; MAX_SCORED_TERMS];
        let mut best_weights = [0f32; MAX_SCORED_TERMS];
        let mut column_mask = 0u32;
        for (ordinal, discount) in records {
            let Some(row) = self.rows.get(&ordinal) else { continue };
            for &Cell { column, weight, term_score, .. } in &self.cells[row.clone()] {
                best_scores[column] = best_scores[column].max(discount * weight * term_score);
                best_weights[column] = best_weights[column].max(discount * weight);
                column_mask |= 1 << column;
            }
        }

        let term_count = column_mask.count_ones() as u8;
        let mut coverage = TermCoverage { term_count, ..TermCoverage::default() };
        while column_mask != 0 {
            let column = column_mask.trailing_zeros() as usize;
            let is_topic = self.terms[column].is_topic;
            coverage.score += best_scores[column];
            coverage.weight += best_weights[column];
            coverage.topic_weight += f32::from(is_topic) * best_weights[column];
            coverage.topic_mask |= u32::from(is_topic) << column;
            column_mask &= column_mask - 1;
        }
        coverage
    }
}
