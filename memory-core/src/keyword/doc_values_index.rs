//! One space's doc values in memory, with each session's messages sorted by time.
//!
//! A message's position and neighbours are computed here and never stored, so they stay correct
//! when messages arrive late or are erased.

use foldhash::HashMap;

use super::analysis::hash_thread_key;
use super::{DocValues, TextFlags};
use crate::model::{Kind, ThreadKey};
use crate::sqlite::ColumnCache;

/// The searchable records of one space.
#[derive(Clone, Default)]
pub struct DocValuesIndex {
    /// Indexed by ordinal, as are `scoring_fields` and `positions`.
    doc_values: Vec<Option<DocValues>>,
    /// The fields that scoring reads for every posting, stored apart so that they fit the CPU cache.
    scoring_fields: Vec<ScoringFields>,
    /// Each record's index in [`Thread::ordinals`].
    positions: Vec<u32>,
    threads: Vec<Thread>,
    /// The index in `threads` for each [`DocValues::thread`].
    thread_indexes: HashMap<u64, u32>,
    /// The threads whose ordinals are stale or unsorted until the next `finish_update`.
    dirty_threads: Vec<u32>,
    /// The number of records, by speaker hash and by whether they are messages.
    speaker_counts: HashMap<(u32, bool), u32>,
    record_count: u32,
    fact_count: u32,
    entity_count: u32,
    term_count: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ScoringFields {
    /// The index of the record's thread plus one, or 0 if it has none.
    pub(super) thread: u32,
    pub(super) length: u16,
    /// `None` if the record is erased or not searchable.
    pub(super) kind: Option<Kind>,
    pub(super) is_from_assistant: bool,
}

/// The records of one session or file.
#[derive(Clone, Default)]
struct Thread {
    /// Sorted by time, and then by ordinal.
    ordinals: Vec<u32>,
    /// The number of terms from other speakers, and from the assistant.
    term_counts: [u64; 2],
    is_dirty: bool,
}

impl DocValuesIndex {
    /// The exclusive upper bound of the indexed ordinals.
    pub fn end_ordinal(&self) -> usize {
        self.doc_values.len()
    }

    /// The number of searchable records.
    pub fn record_count(&self) -> u32 {
        self.record_count
    }

    /// Whether any record is an assertion.
    pub fn has_facts(&self) -> bool {
        self.fact_count > 0
    }

    /// Whether any record describes an entity.
    pub fn has_entities(&self) -> bool {
        self.entity_count > 0
    }

    /// The doc values of a record, unless it is erased or not searchable.
    pub fn get_doc_values(&self, ordinal: u32) -> Option<&DocValues> {
        self.doc_values.get(ordinal as usize)?.as_ref()
    }

    /// The kind of a record. This is faster than [`DocValuesIndex::get_doc_values`].
    pub fn get_kind(&self, ordinal: u32) -> Option<Kind> {
        self.get_scoring_fields(ordinal).kind
    }

    /// The index of a record's session or file, below [`DocValuesIndex::thread_count`].
    pub fn get_thread_index(&self, ordinal: u32) -> Option<usize> {
        (self.scoring_fields.get(ordinal as usize)?.thread as usize).checked_sub(1)
    }

    /// The number of sessions and files.
    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    /// The ordinals of a message's session sorted by time, and the message's index among them.
    pub fn locate_in_session(&self, ordinal: u32) -> Option<(&[u32], usize)> {
        let thread = self
            .get_thread_index(ordinal)
            .filter(|_| self.get_scoring_fields(ordinal).kind == Some(Kind::Message))?;
        Some((&self.threads[thread].ordinals, self.positions[ordinal as usize] as usize))
    }

    /// The ordinals of the session `key`, sorted by time.
    pub fn get_session_ordinals(&self, key: &str) -> &[u32] {
        self.thread_indexes
            .get(&hash_thread_key(ThreadKey::Session(key)))
            .map_or(&[], |index| &self.threads[*index as usize].ordinals)
    }

    /// Each record's ordinal and doc values.
    pub fn iter_doc_values(&self) -> impl Iterator<Item = (u32, &DocValues)> {
        (0..)
            .zip(&self.doc_values)
            .filter_map(|(ordinal, doc_values)| Some((ordinal, doc_values.as_ref()?)))
    }

    /// Counts the messages from `speaker` if `is_message`, or else the other records by that author.
    pub fn count_records_by_speaker(&self, speaker: u32, is_message: bool) -> u32 {
        self.speaker_counts.get(&(speaker, is_message)).copied().unwrap_or_default()
    }

    pub(super) fn get_scoring_fields(&self, ordinal: u32) -> ScoringFields {
        self.scoring_fields.get(ordinal as usize).copied().unwrap_or_default()
    }

    pub(super) fn term_count(&self) -> u64 {
        self.term_count
    }

    pub(super) fn iter_thread_lengths(&self) -> impl Iterator<Item = [u64; 2]> {
        self.threads.iter().map(|thread| thread.term_counts)
    }

    fn add_record(&mut self, ordinal: u32, values: DocValues) {
        self.record_count += 1;
        self.fact_count += u32::from(values.kind == Kind::Assertion);
        self.entity_count += u32::from(values.kind == Kind::Entity);
        self.term_count += u64::from(values.length);
        let speaker_key = (values.speaker, values.kind == Kind::Message);
        *self.speaker_counts.entry(speaker_key).or_default() += 1;

        let thread = if values.thread == 0 { 0 } else { self.add_to_thread(ordinal, values) + 1 };
        self.scoring_fields[ordinal as usize] = ScoringFields {
            thread,
            length: values.length,
            kind: Some(values.kind),
            is_from_assistant: values.flags.contains(TextFlags::ASSISTANT),
        };
    }

    /// Appends the record to its thread, and returns the thread's index.
    fn add_to_thread(&mut self, ordinal: u32, values: DocValues) -> u32 {
        let thread_index = *self.thread_indexes.entry(values.thread).or_insert_with(|| {
            self.threads.push(Thread::default());
            self.threads.len() as u32 - 1
        });
        let thread = &mut self.threads[thread_index as usize];
        let is_sorted = match thread.ordinals.last() {
            Some(&last_ordinal) => self.doc_values[last_ordinal as usize]
                .is_some_and(|last| (last.at, last_ordinal) < (values.at, ordinal)),
            None => true,
        };
        self.positions[ordinal as usize] = thread.ordinals.len() as u32;
        thread.ordinals.push(ordinal);
        let is_from_assistant = values.flags.contains(TextFlags::ASSISTANT);
        thread.term_counts[usize::from(is_from_assistant)] += u64::from(values.length);
        if !is_sorted {
            self.mark_dirty(thread_index as usize);
        }
        thread_index
    }

    fn remove_record(&mut self, ordinal: u32, values: DocValues) {
        self.record_count -= 1;
        self.fact_count -= u32::from(values.kind == Kind::Assertion);
        self.entity_count -= u32::from(values.kind == Kind::Entity);
        self.term_count -= u64::from(values.length);
        let speaker_key = (values.speaker, values.kind == Kind::Message);
        self.speaker_counts.entry(speaker_key).and_modify(|count| *count -= 1);

        if let Some(thread_index) = self.get_thread_index(ordinal) {
            let is_from_assistant = values.flags.contains(TextFlags::ASSISTANT);
            let term_counts = &mut self.threads[thread_index].term_counts;
            term_counts[usize::from(is_from_assistant)] -= u64::from(values.length);
            self.mark_dirty(thread_index);
        }
        self.scoring_fields[ordinal as usize] = ScoringFields::default();
    }

    fn mark_dirty(&mut self, thread_index: usize) {
        let thread = &mut self.threads[thread_index];
        if !thread.is_dirty {
            thread.is_dirty = true;
            self.dirty_threads.push(thread_index as u32);
        }
    }
}

impl ColumnCache for DocValuesIndex {
    fn grow_to(&mut self, end: u32, _width: usize) {
        let end = self.end_ordinal().max(end as usize);
        self.doc_values.resize(end, None);
        self.scoring_fields.resize(end, ScoringFields::default());
        self.positions.resize(end, 0);
    }

    fn set_value(&mut self, ordinal: u32, value: &[u8]) {
        let new_values = DocValues::from_bytes(value);
        let old_values = std::mem::replace(&mut self.doc_values[ordinal as usize], new_values);
        if old_values == new_values {
            return;
        }
        if let Some(values) = old_values {
            self.remove_record(ordinal, values);
        }
        if let Some(values) = new_values {
            self.add_record(ordinal, values);
        }
    }

    fn finish_update(&mut self) {
        for thread_index in self.dirty_threads.drain(..) {
            let Thread { ordinals, is_dirty, .. } = &mut self.threads[thread_index as usize];
            *is_dirty = false;
            ordinals.retain(|&ordinal| {
                self.scoring_fields[ordinal as usize].thread == thread_index + 1
            });
            let get_time = |ordinal: u32| self.doc_values[ordinal as usize].map(|values| values.at);
            // The stable sort is fast on input that is nearly sorted, as this is.
            ordinals.sort_by_key(|&ordinal| (get_time(ordinal), ordinal));
            ordinals.dedup();
            for (position, &ordinal) in (0..).zip(&*ordinals) {
                self.positions[ordinal as usize] = position;
            }
        }
    }
}
