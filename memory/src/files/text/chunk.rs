//! Splits Markdown into passages.
//!
//! A passage is a heading's section. A long section is split at the last paragraph, line, sentence
//! or word that fits, working from the top, so that appending to a file changes only its last
//! passage. [`ResumePoint`] continues from there without the rest of the file.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use trilith_core::Lines;

use super::headings;

/// With its path and headings, about the 256 tokens that a sentence model reads.
pub(crate) const MAX_PASSAGE_BYTES: usize = 1_200;
const MAX_HEADING_BYTES: usize = 120;
/// A text has at most this many sections, and one more for each [`BYTES_PER_EXTRA_SECTION`].
const BASE_SECTION_COUNT: usize = 2_048;
const BYTES_PER_EXTRA_SECTION: usize = 512;

#[derive(Debug, PartialEq)]
pub(crate) struct Chunk<'a> {
    pub(crate) text: &'a str,
    /// The byte offset of `text` in the whole file.
    pub(crate) offset: usize,
    pub(crate) lines: Lines,
    pub(crate) headings: Vec<String>,
}

/// The state of the splitter at a text's last passage. It is stored outside the erasable table,
/// so it must contain no words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ResumePoint {
    /// The bytes, line endings and sections before `leading_whitespace`.
    offset: usize,
    line_end_count: usize,
    section_count: usize,
    heading_levels: Vec<u8>,
    /// The whitespace around the last passage, up to the end of the text.
    leading_whitespace: String,
    trailing_whitespace: String,
    ends_with_heading: bool,
}

pub(crate) struct SplitText<'a> {
    pub(crate) chunks: Vec<Chunk<'a>>,
    /// `None` if appended text must be parsed with all that precedes it.
    pub(crate) resume_point: Option<ResumePoint>,
}

pub(crate) fn split_into_chunks(text: &str) -> Vec<Chunk<'_>> {
    split_text(text).chunks
}

pub(crate) fn split_text(text: &str) -> SplitText<'_> {
    ResumePoint::default().split_tail(text, 0, &[])
}

impl ResumePoint {
    /// The text from this point to the end, given the last passage.
    pub(crate) fn restore_tail(&self, last_passage: &str) -> String {
        [&self.leading_whitespace, last_passage, &self.trailing_whitespace].concat()
    }

    /// Splits `tail`: the result of [`Self::restore_tail`], then new text from `appended_offset` on.
    pub(crate) fn split_tail<'a>(
        &self,
        tail: &'a str,
        appended_offset: usize,
        last_headings: &[String],
    ) -> SplitText<'a> {
        let mut heading_path: Vec<(u8, String)> =
            self.heading_levels.iter().copied().zip(last_headings.iter().cloned()).collect();
        let mut splitter = SectionSplitter::new(tail, self);
        let mut section_start = 0;
        let mut section_count = self.section_count;
        let mut body_start = if self.ends_with_heading { appended_offset } else { 0 };

        let is_in_open_block = headings::visit_headings(tail, appended_offset, |heading| {
            let start = heading.range.start;
            // A heading with nothing but a deeper one under it joins that one's section.
            let is_deeper = heading_path.last().is_none_or(|(level, _)| *level < heading.level);
            let ends_section = !is_deeper || !tail[body_start..start].trim().is_empty();
            let max_count = BASE_SECTION_COUNT + (self.offset + start) / BYTES_PER_EXTRA_SECTION;
            if ends_section && section_count < max_count {
                splitter.add_section(section_start..start, &heading_path);
                section_start = start;
                section_count += 1;
            }
            let mut title = heading.title;
            title.truncate(title.floor_char_boundary(MAX_HEADING_BYTES));
            heading_path.retain(|(level, _)| *level < heading.level);
            heading_path.push((heading.level, title));
            body_start = heading.range.end;
        });
        splitter.add_section(section_start..tail.len(), &heading_path);

        let SectionSplitter { chunks, last_piece_start, .. } = splitter;
        let resume_point = chunks.last().filter(|_| !is_in_open_block).and_then(|last_chunk| {
            let passage_start = last_chunk.offset - self.offset;
            let trailing_whitespace = &tail[passage_start + last_chunk.text.len()..];
            (trailing_whitespace.len() <= MAX_PASSAGE_BYTES).then(|| Self {
                offset: self.offset + last_piece_start,
                line_end_count: self.line_end_count
                    + tail[..last_piece_start].matches('\n').count(),
                section_count,
                heading_levels: heading_path.iter().map(|(level, _)| *level).collect(),
                leading_whitespace: tail[last_piece_start..passage_start].into(),
                trailing_whitespace: trailing_whitespace.into(),
                ends_with_heading: tail[body_start..].trim().is_empty(),
            })
        });
        SplitText { chunks, resume_point }
    }
}

/// Turns consecutive sections of a text into passages.
struct SectionSplitter<'a> {
    text: &'a str,
    base_offset: usize,
    /// The number of the line that contains `counted_offset`.
    line_number: usize,
    counted_offset: usize,
    last_piece_start: usize,
    chunks: Vec<Chunk<'a>>,
}

impl<'a> SectionSplitter<'a> {
    fn new(text: &'a str, start: &ResumePoint) -> Self {
        Self {
            text,
            base_offset: start.offset,
            line_number: start.line_end_count + 1,
            counted_offset: 0,
            last_piece_start: 0,
            chunks: Vec::new(),
        }
    }

    fn add_section(&mut self, section: Range<usize>, heading_path: &[(u8, String)]) {
        let mut start = section.start;
        while start < section.end {
            let piece = take_first_piece(&self.text[start..section.end]);
            let text = piece.trim();
            if !text.is_empty() {
                let offset = start + (piece.len() - piece.trim_start().len());
                let first = self.advance_to(offset);
                let last = self.advance_to(offset + text.len());
                self.last_piece_start = start;
                self.chunks.push(Chunk {
                    text,
                    offset: self.base_offset + offset,
                    lines: Lines { first, last },
                    headings: heading_path.iter().map(|(_, title)| title.clone()).collect(),
                });
            }
            start += piece.len();
        }
    }

    /// Returns the number of the line that contains `offset`.
    fn advance_to(&mut self, offset: usize) -> usize {
        self.line_number += self.text[self.counted_offset..offset].matches('\n').count();
        self.counted_offset = offset;
        self.line_number
    }
}

/// The longest prefix of `text` that fits in a passage and ends at a separator.
pub(crate) fn take_first_piece(text: &str) -> &str {
    if text.len() <= MAX_PASSAGE_BYTES {
        return text;
    }
    let prefix = &text[..text.floor_char_boundary(MAX_PASSAGE_BYTES)];
    let find_end = |separator: &&str| {
        Some(prefix.rfind(separator)? + separator.len()).filter(|end| *end > MAX_PASSAGE_BYTES / 3)
    };
    let end = ["\n\n", "\n", ". ", "。", " "].iter().find_map(find_end);
    &prefix[..end.unwrap_or(prefix.len())]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn splits_only_at_top_level_headings() {
        let text = "---\ntags: a\n---\n# Acme\n\n## `Billing`\nLate.\n```\n# a comment\n```\n\
                    - item\n  # inside\n\nPeople\n------\nAna.\n";
        let outline: Vec<_> = split_into_chunks(text)
            .iter()
            .map(|chunk| (chunk.lines.first, chunk.lines.last, chunk.headings.join(" > ")))
            .collect();
        let expected = [(1, 3, ""), (4, 12, "Acme > Billing"), (14, 16, "Acme > People")];
        assert_eq!(outline, expected.map(|(first, last, path)| (first, last, path.to_owned())));
    }

    #[test]
    fn code_block_across_parser_windows_hides_its_headings() {
        let text = format!("# Before\n```\n{}```\n# After\n", "# comment in code\n".repeat(70_000));
        let mut titles: Vec<_> =
            split_into_chunks(&text).iter().map(|chunk| chunk.headings.concat()).collect();
        titles.dedup();
        assert_eq!(titles, ["Before", "After"]);
    }

    proptest! {
        #[test]
        fn passages_partition_the_text(
            parts in prop::collection::vec("# a\n|### b\n|\n| |===\n|```\n|> |- |\u{a0}|[a-z漢🙂]{1,700}", 0..40),
        ) {
            let text = parts.concat();
            let lines: Vec<_> = text.split('\n').collect();
            let mut joined = String::new();
            for chunk in split_into_chunks(&text) {
                prop_assert!(chunk.text.len() <= MAX_PASSAGE_BYTES);
                let Lines { first, last } = chunk.lines;
                prop_assert_eq!(chunk.text.split('\n').count(), last - first + 1);
                prop_assert!(lines[first - 1..last].join("\n").contains(chunk.text));
                joined.extend(chunk.text.split_whitespace());
            }
            prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
        }

        #[test]
        fn resumed_split_equals_split_of_whole_text(
            lines in prop::collection::vec("# a|### b||===|---|```|<div>|> q|- item|  # c|  more|[a-z ]{300,900}", 2..24),
            appended_line_count in 1..4usize,
        ) {
            let (old_lines, new_lines) = lines.split_at(lines.len().saturating_sub(appended_line_count));
            let [old_text, appended_text] = [old_lines, new_lines].map(|lines| lines.join("\n") + "\n");
            let SplitText { mut chunks, resume_point } = split_text(&old_text);
            let resume_point = resume_point.filter(|_| headings::is_context_free(&appended_text));
            let Some((resume_point, last_chunk)) = resume_point.zip(chunks.pop()) else { return Ok(()) };

            let old_tail = resume_point.restore_tail(last_chunk.text);
            let tail = [old_tail.as_str(), &appended_text].concat();
            let resumed = resume_point.split_tail(&tail, old_tail.len(), &last_chunk.headings);
            chunks.extend(resumed.chunks);
            let whole_text = [old_text.as_str(), &appended_text].concat();
            let expected = split_text(&whole_text);
            prop_assert_eq!(chunks, expected.chunks);
            prop_assert_eq!(resumed.resume_point, expected.resume_point);
        }
    }
}
