//! Selects the bytes of a file that a forget erases.

use std::ops::Range;

use trilith_core::{Content, Detail, Error, Kind, Lines, Result};

use super::chunk::{self, Chunk, MAX_PASSAGE_BYTES};
use super::lines::LineIndex;
use super::ranges::remove_ranges;
use super::source_text::SourceText;
use super::word_search::find_word_ranges;
use crate::files::FileStore;
use crate::redact::MASK;

pub(crate) use super::word_search::contains_words;

/// A text, divided into the erased and the retained part.
pub(crate) struct LineSelection {
    pub(crate) erased_text: String,
    pub(crate) retained_text: String,
    /// The erased bytes, sorted and disjoint.
    pub(crate) ranges: Vec<Range<usize>>,
    /// The numbers of the lines that are erased whole, in order.
    whole_lines: Vec<usize>,
    /// The numbers of the lines that are erased in part, in order.
    partial_lines: Vec<usize>,
    target_key: Option<String>,
    words: Option<String>,
}

impl LineSelection {
    /// Selects the passage `target` in `text`, or all of `text` if `target` is a file. With `words`,
    /// selects only the list items, lines or sentences there that contain them. For a file the
    /// selection can be empty, since its history or a conflict copy may contain the words.
    pub(crate) fn select_text(
        file_store: &FileStore,
        text: &str,
        target: &Content,
        words: Option<&str>,
    ) -> Result<Self> {
        let source = SourceText::new(&file_store.masker, text);
        let target_range = locate_target(&source, target)?;
        let mut ranges = vec![target_range.clone()];
        if let Some(words) = words {
            ranges = find_word_ranges(&source.lines, &target_range, words);
            if ranges.is_empty() && target.kind() == Kind::Chunk {
                return Err(build_no_match_error(words));
            }
        }
        let ranges = source.expand_ranges(ranges);

        let mut erased_text = String::new();
        let mut whole_lines = Vec::new();
        let mut partial_lines = Vec::new();
        for range in &ranges {
            erased_text.push_str(&text[range.clone()]);
            if range.end < text.len() && !erased_text.ends_with('\n') {
                erased_text.push('\n');
            }
            for number in source.lines.find_line_numbers(range) {
                let line = source.lines.get_range(number..=number);
                let is_whole = range.start <= line.start && line.end <= range.end;
                if is_whole { whole_lines.push(number) } else { partial_lines.push(number) }
            }
        }
        Ok(Self {
            erased_text,
            retained_text: remove_ranges(text, &ranges),
            ranges,
            whole_lines,
            partial_lines,
            target_key: target.key.clone(),
            words: words.map(Into::into),
        })
    }

    /// Whether the selection includes any text of `passage`.
    pub(crate) fn overlaps_passage(&self, passage: &Content) -> bool {
        let Detail::Chunk { lines, .. } = passage.detail else { return false };
        let has_any = |numbers: &[usize]| {
            let next = numbers.get(numbers.partition_point(|number| *number < lines.first));
            next.is_some_and(|number| *number <= lines.last)
        };
        let is_named = || match &self.words {
            Some(words) => contains_words(&passage.text, words),
            None => passage.key == self.target_key,
        };
        has_any(&self.whole_lines) || (has_any(&self.partial_lines) && is_named())
    }

    pub(crate) fn has_partial_lines(&self) -> bool {
        !self.partial_lines.is_empty()
    }
}

/// The error for `words` that match no line.
pub(crate) fn build_no_match_error(words: &str) -> Error {
    Error::invalid("text", words, "no line there holds those whole words, so nothing was erased")
}

/// The bytes of a passage, or of the whole text for a file.
fn locate_target(source: &SourceText<'_>, target: &Content) -> Result<Range<usize>> {
    let SourceText { lines, secrets, .. } = source;
    let Detail::Chunk { lines: Lines { first, last }, .. } = target.detail else {
        return Ok(0..lines.text.len());
    };
    // Passages are split from the masked text, and a long line contains several.
    let masked = MaskedText::new(lines.text, secrets);
    let region = LineIndex::new(&masked.text).get_range(first..=last);
    let region_text = &masked.text[region.clone()];
    let is_target =
        |passage: &Chunk<'_>| passage.lines == Lines { first, last } && passage.text == target.text;
    let start = if region_text.trim() == target.text {
        None
    } else {
        let passage = chunk::split_into_chunks(&masked.text).into_iter().find(is_target);
        passage
            .map(|passage| passage.offset)
            .or_else(|| Some(region.start + region_text.find(&target.text)?))
    };
    match start {
        Some(start) => {
            Ok(masked.to_source_offset(start)..masked.to_source_offset(start + target.text.len()))
        }
        None if region_text.trim().len() <= MAX_PASSAGE_BYTES => Ok(lines.get_range(first..=last)),
        None => {
            let advice = "its position within a long line is unknown; forget the file with the words to erase";
            Err(Error::invalid("passage", format!("at line {first}"), advice))
        }
    }
}

/// A masked text that can map its offsets back to its source.
struct MaskedText {
    text: String,
    /// The range of each mask in `text`, with that of its secret in the source.
    masks: Vec<(Range<usize>, Range<usize>)>,
}

impl MaskedText {
    fn new(source: &str, secrets: &[Range<usize>]) -> Self {
        let (mut text, mut masks, mut copied_offset) = (String::new(), Vec::new(), 0);
        for secret in secrets {
            text.push_str(&source[copied_offset..secret.start]);
            let start = text.len();
            text.push_str(MASK);
            text.extend(source[secret.clone()].matches('\n'));
            masks.push((start..text.len(), secret.clone()));
            copied_offset = secret.end;
        }
        text.push_str(&source[copied_offset..]);
        Self { text, masks }
    }

    /// An offset within a mask maps to the end of its secret.
    fn to_source_offset(&self, offset: usize) -> usize {
        let preceding = &self.masks[..self.masks.partition_point(|(mask, _)| mask.start < offset)];
        preceding
            .last()
            .map_or(offset, |(mask, secret)| secret.end + offset.saturating_sub(mask.end))
    }
}
