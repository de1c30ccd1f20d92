//! Chooses the fingerprints that represent the erased parts of a text.
//!
//! Each erased line has several candidates, from the most to the least general: phrase, line, and
//! line in context. The first that matches no retained text is stored. If `- done` occurs twice and
//! one is erased, only the line in context is unambiguous, so the other stays visible.

use std::ops::Range;

use foldhash::HashSet;

use crate::files::text::fingerprint::{Fingerprint, FingerprintSet};
use crate::files::text::ranges::overlaps_any;
use crate::files::text::tokens::TokenizedText;

/// From this length a phrase is unlikely to recur by chance, even in other files.
pub(crate) const DISTINCTIVE_TOKEN_COUNT: usize = 6;
const DISTINCTIVE_BYTE_COUNT: usize = 24;
/// From this length a phrase is unlikely to recur by chance in its own file, and a line in others.
pub(crate) const SHORT_TOKEN_COUNT: usize = 3;

/// The erased tokens of one line.
struct Segment {
    line_index: usize,
    tokens: Range<usize>,
    is_whole_line: bool,
    is_heading: bool,
}

pub(crate) struct ErasedText<'a> {
    text: &'a str,
    pub(crate) tokenized: TokenizedText,
    /// The number of erased tokens before each token, and in all.
    erased_counts: Vec<usize>,
    segments: Vec<Segment>,
}

/// Lists of fingerprints in order of preference. At most one of each list is stored.
pub(crate) struct FingerprintCandidates(Vec<Vec<Fingerprint>>);

impl<'a> ErasedText<'a> {
    /// `erased_ranges` are sorted byte ranges of `text`.
    pub(crate) fn new(
        text: &'a str,
        secrets: Vec<Range<usize>>,
        erased_ranges: &[Range<usize>],
    ) -> Self {
        let tokenized = TokenizedText::new(text, secrets);
        let is_erased: Vec<bool> =
            tokenized.tokens.iter().map(|token| overlaps_any(erased_ranges, token)).collect();
        let mut erased_counts = vec![0];
        for (index, is_erased) in is_erased.iter().enumerate() {
            erased_counts.push(erased_counts[index] + usize::from(*is_erased));
        }
        let mut segments = Vec::new();
        for (line_index, line) in tokenized.lines.iter().enumerate() {
            let is_heading = text[line.bytes.clone()].trim_start().starts_with('#');
            let mut start = line.tokens.start;
            for run in is_erased[line.tokens.clone()].chunk_by(|left, right| left == right) {
                let tokens = start..start + run.len();
                let is_whole_line = run.len() == line.tokens.len();
                start = tokens.end;
                if run[0] {
                    segments.push(Segment { line_index, tokens, is_whole_line, is_heading });
                }
            }
        }
        Self { text, tokenized, erased_counts, segments }
    }

    /// The text of each erased line, or of its erased part.
    pub(crate) fn list_segment_texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.segments.iter().map(|segment| self.get_text(&segment.tokens))
    }

    fn get_text(&self, tokens: &Range<usize>) -> &str {
        &self.text[self.tokenized.to_byte_range(tokens)]
    }

    /// The candidates for later versions of this file. A whole line with fewer tokens than
    /// `min_phrase_tokens` matches only a whole line.
    pub(crate) fn list_file_candidates(&self, min_phrase_tokens: usize) -> FingerprintCandidates {
        let mut lists = Vec::new();
        let mut previous_tokens = 0..0;
        for segment in &self.segments {
            let is_phrase = !segment.is_whole_line || segment.tokens.len() >= min_phrase_tokens;
            lists.push(self.list_candidates(segment, is_phrase, true));
            // The short last line of a paragraph joins the one before it when the text is rewrapped.
            let joined_tokens = previous_tokens.start..segment.tokens.end;
            if !is_phrase
                && previous_tokens.end == segment.tokens.start
                && joined_tokens.len() >= min_phrase_tokens
            {
                lists.push(Vec::from_iter(self.tokenized.fingerprint_phrase(&joined_tokens)));
            }
            previous_tokens = segment.tokens.clone();
        }
        FingerprintCandidates(lists)
    }

    /// The candidates for the other files of the mount, and for copies of this file.
    pub(crate) fn list_space_candidates(&self) -> FingerprintCandidates {
        let list_for_segment = |segment: &Segment| {
            let token_count =
                if segment.is_heading && segment.is_whole_line { 0 } else { segment.tokens.len() };
            let is_phrase = token_count >= DISTINCTIVE_TOKEN_COUNT
                && self.get_text(&segment.tokens).len() >= DISTINCTIVE_BYTE_COUNT;
            self.list_candidates(segment, is_phrase, token_count >= SHORT_TOKEN_COUNT)
        };
        FingerprintCandidates(self.segments.iter().map(list_for_segment).collect())
    }

    fn list_candidates(
        &self,
        segment: &Segment,
        allow_phrase: bool,
        allow_line: bool,
    ) -> Vec<Fingerprint> {
        let mut candidates = Vec::new();
        if allow_phrase {
            candidates.extend(self.tokenized.fingerprint_phrase(&segment.tokens));
        }
        if segment.is_whole_line {
            if allow_line {
                candidates.push(self.tokenized.fingerprint_line(segment.line_index));
            }
            candidates.push(self.tokenized.fingerprint_line_in_context(segment.line_index));
        }
        candidates
    }

    /// The `candidates` that also match a part of this text which is not erased.
    pub(crate) fn find_ambiguous(&self, candidates: &FingerprintSet) -> HashSet<Fingerprint> {
        let mut ambiguous = HashSet::default();
        candidates.visit_matches(&self.tokenized, |fingerprint, tokens| {
            if self.erased_counts[tokens.end] - self.erased_counts[tokens.start] < tokens.len() {
                ambiguous.insert(fingerprint);
            }
        });
        ambiguous
    }

    /// The first candidate of each line that is unambiguous in this text. With `is_required`, a line
    /// that has none gets its most specific candidate, which also hides the identical text.
    pub(crate) fn select_for_file(
        &self,
        min_phrase_tokens: usize,
        is_required: bool,
    ) -> HashSet<Fingerprint> {
        let candidates = self.list_file_candidates(min_phrase_tokens);
        candidates.select_fingerprints(&self.find_ambiguous(&candidates.to_set()), is_required)
    }
}

impl FingerprintCandidates {
    pub(crate) fn to_set(&self) -> FingerprintSet {
        self.0.iter().flatten().copied().collect()
    }

    pub(crate) fn select_fingerprints(
        &self,
        ambiguous: &HashSet<Fingerprint>,
        is_required: bool,
    ) -> HashSet<Fingerprint> {
        let select_one = |list: &Vec<Fingerprint>| {
            let unambiguous = list.iter().find(|fingerprint| !ambiguous.contains(fingerprint));
            unambiguous.or(list.last().filter(|_| is_required)).copied()
        };
        self.0.iter().filter_map(select_one).collect()
    }
}
