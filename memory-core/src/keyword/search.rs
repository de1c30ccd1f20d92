//! Term lookup and BM25 scoring.
//!
//! Invariant: document frequencies and lengths come from the searched spaces alone, so records
//! outside a scope never affect a score.

use std::sync::Arc;

use super::{DocValuesIndex, Posting, doc_values, postings, tail};
use crate::model::{Kind, Result, SpaceId};
use crate::sqlite::{ColumnCaches, Snapshot};
use crate::text::Term;

/// BM25's term frequency saturation for a record.
const K1: f32 = 0.9;
/// BM25's length normalization. It is low, since a longer message usually has more information.
const B: f32 = 0.5;
/// [`K1`] for a whole session or file, in which repetition is better evidence of the topic.
const THREAD_K1: f32 = 1.8;

/// The reader of the keyword index, which caches each space's doc values.
#[derive(Default)]
pub struct KeywordIndex {
    doc_values_caches: ColumnCaches<DocValuesIndex>,
}

/// The postings of a query's terms in the searched spaces.
pub struct Matches {
    /// The postings of each space that has searchable records.
    pub spaces: Vec<SpaceMatches>,
    /// For each term, the number of records that contain it.
    pub doc_frequencies: Vec<u32>,
    /// The number of searchable records in the spaces.
    pub record_count: u32,
}

/// The postings of a query's terms in one space.
pub struct SpaceMatches {
    /// The space.
    pub space: SpaceId,
    /// The doc values of the space's records.
    pub doc_values_index: Arc<DocValuesIndex>,
    /// One list for each term, in ordinal order.
    postings: Vec<Vec<Posting>>,
    /// The reciprocal of the mean record length over all searched spaces.
    inverse_mean_length: f32,
}

/// One term in one record.
#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    /// The record's ordinal.
    pub ordinal: u32,
    /// The term's BM25 score in the record, before multiplication by [`compute_idf`].
    pub term_score: f32,
    /// Whether the record is a message.
    pub in_message: bool,
}

/// The inverse document frequency of a term that is in `doc_frequency` of `record_count` records.
/// It is always positive.
pub fn compute_idf(doc_frequency: u32, record_count: u32) -> f32 {
    let absent_count = record_count.saturating_sub(doc_frequency);
    (1.0 + (absent_count as f32 + 0.5) / (doc_frequency as f32 + 0.5)).ln()
}

fn compute_term_score(k1: f32, term_frequency: f32, relative_length: f32) -> f32 {
    term_frequency * (k1 + 1.0) / (term_frequency + k1 * (1.0 - B + B * relative_length))
}

impl KeywordIndex {
    /// Loads the doc values of `space`, or updates the cached ones.
    pub fn load_doc_values_index(
        &self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
    ) -> Result<Arc<DocValuesIndex>> {
        self.doc_values_caches.load_cache(snapshot, space, doc_values::DOC_VALUES_COLUMN)
    }

    /// Reads the postings of `terms` in `spaces`.
    pub fn find_matches(
        &self,
        snapshot: &Snapshot<'_>,
        spaces: impl IntoIterator<Item = SpaceId>,
        terms: &[Term],
    ) -> Result<Matches> {
        let mut matches =
            Matches { spaces: Vec::new(), doc_frequencies: vec![0; terms.len()], record_count: 0 };
        let mut term_count = 0;
        for space in spaces {
            let doc_values_index = self.load_doc_values_index(snapshot, space)?;
            if doc_values_index.record_count() == 0 {
                continue;
            }
            let postings = read_posting_lists(snapshot, space, terms)?;
            for (doc_frequency, list) in matches.doc_frequencies.iter_mut().zip(&postings) {
                *doc_frequency += list.len() as u32;
            }
            matches.record_count += doc_values_index.record_count();
            term_count += doc_values_index.term_count();
            matches.spaces.push(SpaceMatches {
                space,
                doc_values_index,
                postings,
                inverse_mean_length: 1.0,
            });
        }
        for space in &mut matches.spaces {
            space.inverse_mean_length = matches.record_count as f32 / term_count.max(1) as f32;
        }
        Ok(matches)
    }
}

/// Reads each term's postings from the blocks, and then from the tail.
fn read_posting_lists(
    snapshot: &Snapshot<'_>,
    space: SpaceId,
    terms: &[Term],
) -> Result<Vec<Vec<Posting>>> {
    let mut lists = vec![Vec::new(); terms.len()];
    // Terms are hashes, so a filter on the low byte rejects nearly all other entries of the tail.
    let mut low_byte_filter = [false; 256];
    for (term, list) in terms.iter().zip(&mut lists) {
        postings::read_postings(snapshot, space, *term, list)?;
        low_byte_filter[usize::from(term.0 as u8)] = true;
    }
    tail::scan_entries(snapshot, space, |entry| {
        if low_byte_filter[usize::from(entry.term.0 as u8)]
            && let Some(term_index) = terms.iter().position(|term| *term == entry.term)
        {
            lists[term_index].push(entry.posting);
        }
    })?;
    Ok(lists)
}

impl SpaceMatches {
    /// The number of this space's records that contain the term at `term_index`.
    pub fn get_doc_frequency(&self, term_index: usize) -> u32 {
        self.postings[term_index].len() as u32
    }

    /// The occurrences of the term at `term_index`, in ordinal order.
    pub fn iter_occurrences(&self, term_index: usize) -> impl Iterator<Item = Occurrence> {
        self.postings[term_index].iter().filter_map(|posting| self.score_posting(*posting))
    }

    /// The sorted ordinals of the records that contain every term. Empty if there are no terms.
    pub fn find_records_with_all_terms(&self) -> Vec<u32> {
        let Some(shortest_list) = self.postings.iter().min_by_key(|list| list.len()) else {
            return Vec::new();
        };
        let contains_ordinal = |list: &[Posting], ordinal: &u32| {
            list.binary_search_by_key(ordinal, |posting| posting.ordinal).is_ok()
        };
        let is_in_all_lists =
            |ordinal: &u32| self.postings.iter().all(|list| contains_ordinal(list, ordinal));
        shortest_list.iter().map(|posting| posting.ordinal).filter(is_in_all_lists).collect()
    }

    /// The occurrences of the term at `term_index` among `ordinals`, which must be sorted.
    pub fn iter_occurrences_among(
        &self,
        term_index: usize,
        ordinals: &[u32],
    ) -> impl Iterator<Item = Occurrence> {
        let mut postings = self.postings[term_index].iter().peekable();
        ordinals.iter().filter_map(move |ordinal| {
            while postings.next_if(|posting| posting.ordinal < *ordinal).is_some() {}
            let posting = postings.next_if(|posting| posting.ordinal == *ordinal)?;
            self.score_posting(*posting)
        })
    }

    /// Returns `None` if the record has been erased since the snapshot.
    #[inline]
    fn score_posting(&self, Posting { ordinal, term_frequency }: Posting) -> Option<Occurrence> {
        let fields = self.doc_values_index.get_scoring_fields(ordinal);
        let relative_length = f32::from(fields.length) * self.inverse_mean_length;
        let term_score = compute_term_score(K1, f32::from(term_frequency), relative_length);
        Some(Occurrence { ordinal, term_score, in_message: fields.kind? == Kind::Message })
    }

    /// The BM25 score of each session or file as one document, by thread index.
    ///
    /// `terms` are pairs of a term index and its boost. Each term in an assistant's message counts
    /// as `assistant_weight` occurrences.
    pub fn score_threads(
        &self,
        terms: impl Iterator<Item = (usize, f32)>,
        assistant_weight: f32,
    ) -> Vec<f32> {
        let index = &self.doc_values_index;
        let thread_count = index.thread_count();
        if thread_count == 0 {
            return Vec::new();
        }
        let lengths: Vec<_> = index
            .iter_thread_lengths()
            .map(|[others, assistant]| others as f32 + assistant as f32 * assistant_weight)
            .collect();
        let inverse_mean_length = thread_count as f32 / lengths.iter().sum::<f32>().max(1.0);

        let mut scores = vec![0.0; thread_count];
        // Both are reset for each term.
        let mut frequencies = vec![0f32; thread_count];
        let mut matched_threads = Vec::new();
        for (term_index, boost) in terms {
            for posting in &self.postings[term_index] {
                let fields = index.get_scoring_fields(posting.ordinal);
                let Some(thread) = (fields.thread as usize).checked_sub(1) else { continue };
                if frequencies[thread] == 0.0 {
                    matched_threads.push(thread);
                }
                let role_weight = if fields.is_from_assistant { assistant_weight } else { 1.0 };
                frequencies[thread] += f32::from(posting.term_frequency) * role_weight;
            }
            let doc_frequency: f32 =
                matched_threads.iter().map(|thread| frequencies[*thread].min(1.0)).sum();
            let weight = boost * compute_idf(doc_frequency.ceil() as u32, thread_count as u32);
            for thread in matched_threads.drain(..) {
                let frequency = std::mem::take(&mut frequencies[thread]);
                let relative_length = lengths[thread] * inverse_mean_length;
                scores[thread] +=
                    weight * compute_term_score(THREAD_K1, frequency, relative_length);
            }
        }
        scores
    }
}
