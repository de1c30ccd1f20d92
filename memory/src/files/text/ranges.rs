//! Operations on lists of byte ranges.

use std::ops::Range;

/// Sorts `ranges`, drops the empty ones, and joins those that overlap.
pub(crate) fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

/// Whether `range` overlaps one of `sorted_ranges`, which must be disjoint.
pub(crate) fn overlaps_any(sorted_ranges: &[Range<usize>], range: &Range<usize>) -> bool {
    let next = sorted_ranges.get(sorted_ranges.partition_point(|other| other.end <= range.start));
    next.is_some_and(|other| other.start < range.end)
}

/// `text` without `sorted_ranges`, which must be disjoint.
pub(crate) fn remove_ranges(text: &str, sorted_ranges: &[Range<usize>]) -> String {
    let mut retained_text = String::new();
    let mut copied_offset = 0;
    for range in sorted_ranges {
        retained_text.push_str(&text[copied_offset..range.start]);
        copied_offset = range.end;
    }
    retained_text + &text[copied_offset..]
}
