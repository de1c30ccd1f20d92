//! Selects the seeds: the records that, with their neighbouring messages, form the shortlist.
//!
//! The seeds are the union of four sets: the best `count` records by keyword, the best `count / 2`
//! by date, the best `count / 2` by vector, and the facts that graph expansion found. Scores are
//! compared only within a set.

use trilith_core::keyword::DocValues;
use trilith_core::{Kind, Result};

use super::search::Search;

/// Each space contributes this many seeds to each set, so that a large space cannot exclude another.
const MIN_SEEDS_PER_SPACE: usize = 4;

// Approximations of the ranker's weights, in units of the best keyword score.
const SPEAKER_BOOST: f32 = 0.3;
const DATE_BOOST: f32 = 0.4;
const DOCUMENT_BOOST: f32 = 0.2;
const ASSISTANT_PENALTY: f32 = 0.2;

pub(super) struct Seeds {
    /// The ordinals for each of `Search::sources`, unsorted and possibly repeated.
    pub(super) ordinals_by_source: Vec<Vec<u32>>,
    /// Whether a higher `count` could select more records.
    pub(super) has_more: bool,
}

#[derive(Clone, Copy)]
struct ScoredRecord {
    source_index: usize,
    ordinal: u32,
    score: f32,
}

impl Search<'_> {
    pub(super) fn select_seeds(&mut self, count: usize) -> Result<Seeds> {
        let half_count = count / 2;
        let keyword_matches = self.find_keyword_matches(count);
        let date_matches = self.find_date_matches();
        let vector_matches = self.find_vector_matches(half_count)?;
        let has_more = keyword_matches.len() >= count
            || date_matches.len() >= half_count
            || self.count_relevant_vector_matches(&vector_matches) >= half_count;

        let mut seeds =
            Seeds { ordinals_by_source: vec![Vec::new(); self.sources.len()], has_more };
        seeds.add_best_records(keyword_matches, count);
        seeds.add_best_records(date_matches, half_count);
        seeds.add_best_records(vector_matches, half_count);
        for (source, ordinals) in self.sources.iter().zip(&mut seeds.ordinals_by_source) {
            let slots = self.linked_facts.keys().filter(|slot| slot.space == source.matches.space);
            ordinals.extend(slots.map(|slot| slot.ordinal));
        }
        Ok(seeds)
    }

    /// Returns a superset of the best `count` keyword matches of each space.
    fn find_keyword_matches(&self, count: usize) -> Vec<ScoredRecord> {
        let best_keyword_score = self.get_best_keyword_score();
        let max_boost = SPEAKER_BOOST * f32::from(self.weighted_query.speaker.is_some())
            + DATE_BOOST * f32::from(!self.parsed_query.dates.is_empty());
        let mut all_records = Vec::new();
        for (source_index, source) in self.sources.iter().enumerate() {
            let mut records = Vec::new();
            // The lowest of the best `count` scores, as of the last pruning. Most matches cannot
            // reach it with any boost, and are skipped without reading their doc values.
            let mut cutoff_score = f32::MIN;
            for &ordinal in &source.keyword_scores.matched_ordinals {
                let keyword_score =
                    source.keyword_scores.by_ordinal[ordinal as usize] / best_keyword_score;
                if keyword_score + max_boost < cutoff_score {
                    continue;
                }
                let Some(doc_values) = source.get_filtered_doc_values(ordinal) else { continue };
                let score = keyword_score + self.compute_boost(doc_values);
                records.push(ScoredRecord { source_index, ordinal, score });
                if records.len() > count.saturating_mul(3) {
                    partition_best(&mut records, count);
                    records.truncate(count);
                    cutoff_score =
                        records.iter().map(|record| record.score).fold(f32::MAX, f32::min);
                }
            }
            all_records.append(&mut records);
        }
        all_records
    }

    /// Returns every record that matches a date in the query, if dates count as evidence.
    fn find_date_matches(&self) -> Vec<ScoredRecord> {
        let mut records = Vec::new();
        if !self.uses_dates_as_evidence() {
            return records;
        }
        for (source_index, source) in self.sources.iter().enumerate() {
            for (ordinal, doc_values) in source.doc_values_index().iter_doc_values() {
                if self.parsed_query.matches_dates(doc_values)
                    && (source.filter)(ordinal, doc_values)
                {
                    let score = source.get_cosine(ordinal).unwrap_or_default()
                        + self.compute_boost(doc_values)
                        + DOCUMENT_BOOST * f32::from(doc_values.kind != Kind::Message);
                    records.push(ScoredRecord { source_index, ordinal, score });
                }
            }
        }
        records
    }

    /// Returns the `count` nearest records of each space, scored by cosine.
    fn find_vector_matches(&mut self, count: usize) -> Result<Vec<ScoredRecord>> {
        let mut records = Vec::new();
        for (source_index, source) in self.sources.iter_mut().enumerate() {
            let Some(vector_searcher) = &mut source.vector_searcher else { continue };
            let passes_filter = |ordinal| {
                let doc_values = source.matches.doc_values_index.get_doc_values(ordinal);
                doc_values.is_some_and(|doc_values| (source.filter)(ordinal, doc_values))
            };
            for (ordinal, score) in vector_searcher.find_nearest(count, &passes_filter)? {
                records.push(ScoredRecord { source_index, ordinal, score });
            }
        }
        Ok(records)
    }

    fn count_relevant_vector_matches(&self, vector_matches: &[ScoredRecord]) -> usize {
        let min_cosine = match &self.semantic_scorer {
            Some(scorer) if self.applies_threshold => scorer.relevance_threshold,
            _ => f32::MIN,
        };
        vector_matches.iter().filter(|record| record.score >= min_cosine).count()
    }

    /// Estimates the effect of the speaker and date signals, which are computed only for seeds.
    fn compute_boost(&self, doc_values: &DocValues) -> f32 {
        SPEAKER_BOOST * f32::from(self.is_by_named_speaker(doc_values))
            - ASSISTANT_PENALTY * f32::from(self.has_assistant_penalty(doc_values))
            + DATE_BOOST * self.parsed_query.compute_date_proximity(doc_values)
    }
}

impl Seeds {
    /// Adds the best `count` of `records`, and the best few of each space. `records` must be
    /// grouped by source.
    fn add_best_records(&mut self, mut records: Vec<ScoredRecord>, count: usize) {
        if self.ordinals_by_source.len() > 1 {
            for group in records.chunk_by_mut(|left, right| left.source_index == right.source_index)
            {
                self.add_records(partition_best(group, MIN_SEEDS_PER_SPACE));
            }
        }
        self.add_records(partition_best(&mut records, count));
    }

    fn add_records(&mut self, records: &[ScoredRecord]) {
        for record in records {
            self.ordinals_by_source[record.source_index].push(record.ordinal);
        }
    }
}

/// Moves the best `count` records to the front and returns them, unsorted. The higher ordinal wins
/// a tie.
fn partition_best(records: &mut [ScoredRecord], count: usize) -> &[ScoredRecord] {
    if records.len() > count {
        records.select_nth_unstable_by(count, |left, right| {
            right.score.total_cmp(&left.score).then(right.ordinal.cmp(&left.ordinal))
        });
    }
    &records[..count.min(records.len())]
}
