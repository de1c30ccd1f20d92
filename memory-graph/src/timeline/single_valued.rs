//! Makes the values of a single-valued relation exclude each other.
//!
//! - A value ends where the next one starts. Of two that start together, the one learned later is
//!   a correction.
//! - An undated value is replaced by a dated one that is learned later and still holds.
//! - A past value, which has only an `until`, never ends a value that outlasts it. It goes before
//!   that value instead.

use super::{EndSource, Interval};
use crate::index::{AssertionRow, ClaimRow, Micros};

/// Shortens `intervals`, one for each claim, so that only those of one value overlap.
pub(super) fn resolve_overlaps(intervals: &mut Vec<Interval>) {
    let past_values: Vec<_> =
        intervals.extract_if(.., |interval| interval.first.is_past_value).collect();
    intervals.sort_unstable_by_key(Interval::sort_key);
    intervals.chunk_by_mut(|_, next| next.first.is_undated()).for_each(move_undated_before_dated);
    end_at_next_value(intervals);
    if !past_values.is_empty() {
        insert_past_values(intervals, past_values);
        end_at_next_value(intervals);
    }
}

/// Moves the undated claims that follow a dated one to just before it, if they precede it in time.
fn move_undated_before_dated(run: &mut [Interval]) {
    let Some((dated, undated)) = run.split_first_mut() else { return };
    if dated.first.is_undated() || dated.end < dated.first.learned {
        return;
    }
    let precedes_dated = |interval: &&mut Interval| {
        // As in "Porto until 2026" and "Oslo from 2026", whichever was asserted first.
        let ends_as_dated_starts = matches!(
            interval.first.claim,
            ClaimRow::Holds { until_period_start: Some(period_start), .. } if period_start <= dated.start
        );
        interval.first.object != dated.first.object
            && (interval.first.sort_key() < dated.first.sort_key() || ends_as_dated_starts)
    };
    for (offset, interval) in (1..).zip(undated.iter_mut().rev().filter(precedes_dated)) {
        interval.start = dated.start.saturating_sub(offset);
    }
}

/// Sorts `intervals` by start, ends each at the next other value, and drops those left empty.
fn end_at_next_value(intervals: &mut Vec<Interval>) {
    intervals.sort_unstable_by_key(Interval::sort_key);
    let mut next_value = None;
    for index in (1..intervals.len()).rev() {
        if intervals[index].first.object != intervals[index - 1].first.object {
            next_value = Some((intervals[index].start, intervals[index].first));
        }
        if let Some((start, row)) = next_value {
            intervals[index - 1].end_at(start, EndSource::Replaced(row));
        }
    }
    intervals.retain(|interval| interval.start < interval.end);
}

/// A time during which one value holds, by the claims of any space.
#[derive(Clone, Copy)]
struct ValueSpan {
    start: Micros,
    end: Micros,
    first: AssertionRow,
}

/// Gives each past value the last microsecond before its end, or before the value that outlasts it.
fn insert_past_values(intervals: &mut Vec<Interval>, mut past_values: Vec<Interval>) {
    let spans = collect_value_spans(intervals);
    let find_span = |end: Micros| {
        let span = spans[..spans.partition_point(|span| span.start < end)].last()?;
        (span.end > end || span.start == end - 1).then_some(*span)
    };
    past_values.sort_unstable_by_key(|value| (value.end, value.first.sort_key()));
    // The stated end and the object of the previous value, and the span of the last one inserted.
    let mut previous = None;
    let mut next_span = None::<ValueSpan>;
    for mut value in past_values.into_iter().rev() {
        let object = value.first.object;
        // Of two past values with one `until`, the one learned later is a correction.
        if previous.is_some_and(|(end, other)| end == value.end && other != object) {
            continue;
        }
        previous = Some((value.end, object));
        if find_span(value.end).is_some_and(|span| span.first.object == object) {
            intervals.push(value);
            continue;
        }
        let find_conflict = |end: Micros| {
            let candidates = [next_span.filter(|span| span.start < end), find_span(end)];
            candidates.into_iter().flatten().find(|span| span.first.object != object)
        };
        while let Some(span) = find_conflict(value.end) {
            value.end_at(span.start, EndSource::Replaced(span.first));
        }
        if let Some(span) = next_span.filter(|span| span.end < value.end) {
            value.end_at(span.end, EndSource::Replaced(span.first));
        }
        value.start = value.end.saturating_sub(1);
        next_span = Some(ValueSpan { start: value.start, end: value.end, first: value.first });
        intervals.push(value);
    }
}

fn collect_value_spans(intervals: &[Interval]) -> Vec<ValueSpan> {
    let mut spans = Vec::<ValueSpan>::new();
    for &Interval { first, start, end, .. } in intervals {
        match spans.last_mut() {
            Some(span) if span.first.object == first.object && start <= span.end => {
                span.end = span.end.max(end);
            }
            _ => spans.push(ValueSpan { start, end, first }),
        }
    }
    spans
}
