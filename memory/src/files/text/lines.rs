//! The lines, list items and sentences of a text, as byte ranges.

use std::ops::{Range, RangeInclusive};

use super::chunk::{MAX_PASSAGE_BYTES, take_first_piece};

/// Converts between byte offsets and line numbers, which count from 1.
pub(crate) struct LineIndex<'a> {
    pub(crate) text: &'a str,
    /// The offset of each line, and then the length of the text.
    starts: Vec<usize>,
}

impl<'a> LineIndex<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let mut starts = vec![0];
        for line in text.split_inclusive('\n') {
            starts.push(starts[starts.len() - 1] + line.len());
        }
        Self { text, starts }
    }

    /// Each line with its line ending, and its byte range.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let text = self.text;
        self.starts
            .windows(2)
            .map(move |bounds| (bounds[0]..bounds[1], &text[bounds[0]..bounds[1]]))
    }

    /// The bytes of these lines, with their line endings. Lines past the end are empty.
    pub(crate) fn get_range(&self, numbers: RangeInclusive<usize>) -> Range<usize> {
        let get_start = |index: usize| self.starts.get(index).copied().unwrap_or(self.text.len());
        let start = get_start(numbers.start().saturating_sub(1));
        start..get_start(*numbers.end()).max(start)
    }

    pub(crate) fn get_line(&self, number: usize) -> &'a str {
        &self.text[self.get_range(number..=number)]
    }

    fn find_line_number(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset)
    }

    pub(crate) fn find_line_numbers(&self, range: &Range<usize>) -> RangeInclusive<usize> {
        self.find_line_number(range.start)..=self.find_line_number(range.end.saturating_sub(1))
    }

    /// The bytes of the lines that `range` overlaps.
    pub(crate) fn expand_to_lines(&self, range: &Range<usize>) -> Range<usize> {
        self.get_range(self.find_line_numbers(range))
    }

    /// The offset in `other` that has the line and column of `offset`.
    pub(crate) fn map_offset(&self, offset: usize, other: &Self) -> usize {
        let number = self.find_line_number(offset);
        let other_line = other.get_range(number..=number);
        let column = offset - self.get_range(number..=number).start;
        other.text.floor_char_boundary((other_line.start + column).min(other_line.end))
    }

    /// Extends `range` over trailing spaces, and to whole lines where it leaves only whitespace.
    pub(crate) fn absorb_whitespace(&self, range: Range<usize>) -> Range<usize> {
        let lines = self.expand_to_lines(&range);
        let starts_line = self.text[lines.start..range.start].trim_start().is_empty();
        let rest = self.text[range.end..lines.end].trim_start();
        match (starts_line, rest.is_empty()) {
            (true, true) => lines,
            (false, true) => range,
            (_, false) => range.start..lines.end - rest.len(),
        }
    }

    /// For each line in `range` that `is_match` accepts: the innermost list item around it, with
    /// its nested items. For a line that is longer than a passage and in no list: only the sentences.
    pub(crate) fn find_items(
        &self,
        range: &Range<usize>,
        is_match: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        let numbers = self.find_line_numbers(range);
        let mut items: Vec<Range<usize>> = Vec::new();
        // The lines that open an item and enclose the current line, as (indentation, number).
        let mut open_items: Vec<(usize, usize)> = Vec::new();
        for (number, (bytes, line)) in (1..=*numbers.end()).zip(self.iter()) {
            let indentation = measure_indentation(line);
            let head = if indentation == 0 || is_list_item(line) {
                while open_items.pop_if(|(outer, _)| *outer >= indentation).is_some() {}
                open_items.push((indentation, number));
                number
            } else {
                let enclosing_count = open_items.partition_point(|(outer, _)| *outer < indentation);
                open_items[..enclosing_count].last().map_or(number, |(_, head)| *head)
            };
            let is_covered = items.last().is_some_and(|item| item.end >= bytes.end);
            if number < *numbers.start() || is_covered {
                continue;
            }
            if line.len() > MAX_PASSAGE_BYTES && !is_list_item(self.get_line(head)) {
                items.extend(find_sentences(self.text, bytes, range, &is_match));
            } else if is_match(&bytes) {
                let head_indentation = measure_indentation(self.get_line(head));
                let is_nested =
                    |next: &usize| measure_indentation(self.get_line(*next)) > head_indentation;
                let last = (number + 1..self.starts.len()).take_while(is_nested).last();
                items.push(self.get_range(head..=last.unwrap_or(number)));
            }
        }
        items
    }
}

fn measure_indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

pub(crate) fn is_list_item(line: &str) -> bool {
    let marker = line.split_whitespace().next().unwrap_or_default();
    matches!(marker, "-" | "*" | "+")
        || marker.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok())
}

/// The sentences of `line` that overlap `within` and match, alone or as the shortest run of up to four.
fn find_sentences(
    text: &str,
    line: Range<usize>,
    within: &Range<usize>,
    is_match: &impl Fn(&Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    const MAX_RUN_LENGTH: usize = 4;
    let line_end = line.start + text[line.clone()].trim_end().len();
    let mut sentences = Vec::new();
    let mut start = line.start;
    while start < line_end {
        let piece = take_first_piece(&text[start..line_end]);
        let ends = [". ", "! ", "? ", "。", "！", "？"]
            .iter()
            .filter_map(|end| Some(piece.find(end)? + end.len()));
        let sentence = start..start + ends.min().unwrap_or(piece.len());
        start = sentence.end;
        sentences.push(sentence);
    }
    let mut is_taken = vec![false; sentences.len()];
    let mut matches = Vec::new();
    for run_length in 1..=MAX_RUN_LENGTH {
        for (index, run) in sentences.windows(run_length).enumerate() {
            let bytes = run[0].start..run[run_length - 1].end;
            let taken = &mut is_taken[index..index + run_length];
            let is_within = bytes.start < within.end && within.start < bytes.end;
            if is_within && !taken.contains(&true) && is_match(&bytes) {
                taken.fill(true);
                matches.push(bytes);
            }
        }
    }
    matches
}
