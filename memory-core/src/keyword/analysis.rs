//! Converts a record's content to the terms and doc values that the index stores.

use super::{DayRange, DocValues, TextFlags};
use crate::model::{Content, Digest, ThreadKey};
use crate::text::{Term, dates, english, tokenize};

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
/// Only this many bytes at the start of a text are searched for a date.
const MAX_DATE_SEARCH_BYTES: usize = 2_000;

/// The index data of one record.
pub(crate) struct Analysis {
    /// Each distinct term with its frequency, sorted by term.
    pub(super) terms: Vec<(Term, u8)>,
    pub(super) doc_values: DocValues,
}

impl Analysis {
    /// Returns `None` for a record that is not searchable.
    pub(crate) fn from_content(content: &Content) -> Option<Self> {
        let fields = content.get_index_fields()?;
        let text = &content.text;
        let mut flags = fields.role.map(TextFlags::from_role).unwrap_or_default();
        flags.insert_if(text.contains(QUESTION_MARKS), TextFlags::HAS_QUESTION);
        flags.insert_if(text.trim_end().ends_with(QUESTION_MARKS), TextFlags::ENDS_IN_QUESTION);
        flags.insert_if(english::contains_proper_noun(text), TextFlags::MENTIONS_NAME);

        let mut terms = Vec::with_capacity(text.len() / 6);
        tokenize(&content.searchable_text(), |token| {
            let Some(term) = token.to_term() else { return };
            let classes = english::classify_word(token.text);
            flags.insert_if(classes.is_time, TextFlags::MENTIONS_TIME);
            flags.insert_if(classes.is_number, TextFlags::MENTIONS_NUMBER);
            terms.push(term);
        });

        // Queries refer to people by their first name.
        let first_name = content.author.as_deref().and_then(find_first_term);
        let mentions_time = flags.contains(TextFlags::MENTIONS_TIME);
        let doc_values = DocValues {
            at: fields.valid_from.unwrap_or(content.at.timestamp()).as_microsecond(),
            thread: fields.thread.map_or(0, hash_thread_key),
            speaker: first_name.map_or(0, compute_speaker_hash),
            length: u16::try_from(terms.len()).unwrap_or(u16::MAX),
            kind: content.kind(),
            flags,
            mentioned_days: if mentions_time { find_first_date(content) } else { None },
        };
        Some(Self { terms: count_term_frequencies(terms), doc_values })
    }
}

fn count_term_frequencies(mut terms: Vec<Term>) -> Vec<(Term, u8)> {
    terms.sort_unstable();
    let runs = terms.chunk_by(|left, right| left == right);
    runs.map(|run| (run[0], u8::try_from(run.len()).unwrap_or(u8::MAX))).collect()
}

/// The value of [`DocValues::thread`] for the records of one session or file.
pub(super) fn hash_thread_key(key: ThreadKey<'_>) -> u64 {
    let parts = match key {
        ThreadKey::Session(session) => ["session", session],
        ThreadKey::File(path) => ["file", path],
    };
    Digest::from_parts(parts).to_i64() as u64
}

/// Resolves "yesterday" from the record's local date, so the result is the same on every host.
fn find_first_date(content: &Content) -> Option<DayRange> {
    let prefix = &content.text[..content.text.floor_char_boundary(MAX_DATE_SEARCH_BYTES)];
    let mentions =
        dates::find_date_mentions(&dates::split_words(prefix), content.at.local().date());
    mentions.first().map(|mention| mention.literal_range.into())
}

fn find_first_term(text: &str) -> Option<Term> {
    let mut first_term = None;
    tokenize(text, |token| first_term = first_term.or_else(|| token.to_term()));
    first_term
}

/// The value of [`DocValues::speaker`] for a name whose first term is `term`.
pub fn compute_speaker_hash(term: Term) -> u32 {
    term.0 as u32
}
