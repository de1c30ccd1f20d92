//! Finds the parts of a text that contain the words given to a forget.

use std::ops::Range;

use trilith_core::text::normalize_text;
use trilith_graph::contains_name;

use super::fingerprint::FingerprintSet;
use super::lines::{LineIndex, is_list_item};
use super::ranges::{merge_ranges, overlaps_any};
use super::tokens::TokenizedText;

/// Whether `text` contains `words` as whole words, with any symbols in them: "C++" is not "C".
pub(crate) fn contains_words(text: &str, words: &str) -> bool {
    let is_plain =
        words.chars().all(|character| character.is_alphanumeric() || character.is_whitespace());
    let normalize = |text: &str| {
        normalize_text(text).replace('’', "'").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    contains_name(text, words) && (is_plain || normalize(text).contains(&normalize(words)))
}

/// The list items, lines or sentences in `range` that contain `words`, alone or across a line break.
pub(crate) fn find_word_ranges(
    lines: &LineIndex<'_>,
    range: &Range<usize>,
    words: &str,
) -> Vec<Range<usize>> {
    let mut wrapped = find_wrapped_matches(lines, words);
    wrapped.retain(|bytes| bytes.start < range.end && range.start < bytes.end);
    // A match can continue in the next passage.
    let start = wrapped.first().map_or(range.start, |first| first.start.min(range.start));
    let end = wrapped.last().map_or(range.end, |last| last.end.max(range.end));
    lines.find_items(&(start..end), |bytes| {
        overlaps_any(&wrapped, bytes) || contains_words(&lines.text[bytes.clone()], words)
    })
}

/// The occurrences of `words` that span lines of one paragraph or, if `words` has line breaks
/// itself, any lines. The result is sorted and disjoint.
fn find_wrapped_matches(lines: &LineIndex<'_>, words: &str) -> Vec<Range<usize>> {
    let phrase = TokenizedText::new(words, Vec::new());
    if phrase.tokens.len() < 2 {
        return Vec::new();
    }
    let fingerprints: FingerprintSet =
        phrase.fingerprint_phrase(&(0..phrase.tokens.len())).into_iter().collect();
    let tokenized = TokenizedText::new(lines.text, Vec::new());
    let mut matches = Vec::new();
    let is_multi_line = words.trim().contains('\n');
    fingerprints.visit_matches(&tokenized, |_, tokens| {
        let bytes = tokenized.to_byte_range(&tokens);
        let (first, last) = lines.find_line_numbers(&bytes).into_inner();
        let is_continued = |number| is_wrapped(lines.get_line(number), lines.get_line(number + 1));
        if first < last && (is_multi_line || (first..last).all(is_continued)) {
            matches.push(bytes);
        }
    });
    merge_ranges(matches)
}

/// Whether `next_line` continues the paragraph of `line`.
fn is_wrapped(line: &str, next_line: &str) -> bool {
    let [line, next_line] =
        [line, next_line].map(|line| line.trim_start_matches(['>', ' ', '\t']).trim_end());
    let is_prose = |line: &str| {
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        !line.is_empty() && !line.starts_with('|') && !is_heading
    };
    is_prose(line) && is_prose(next_line) && !is_list_item(next_line)
}
