//! Derives intervals of valid time from the assertions that were learned by some transaction time.
//!
//! ```text
//! learned Jan 5   Ana works at Acme     from Jan 1
//! learned Mar 9   Ana works at Globex   from Mar 1    (single-valued: ends Acme on Mar 1)
//! ```
//!
//! `as_of` Mar 3 returns Acme with `known_at` Mar 5, and Globex with `known_at` today.
//!
//! 1. `clock_skew` corrects the times of rows that were written before a clock was set back.
//! 2. `amendments` gives each claim an interval, after the ends and retractions of its own space.
//! 3. `single_valued` ends each value where the next one starts, in any space.
//! 4. Adjacent or overlapping claims of one value are joined. An undated claim starts when it was
//!    learned, or has an unbounded start if no other interval precedes it.
//!
//! Invariant: [`derive_intervals`] is a pure function of a set of rows, so arrival order cannot
//! matter. It takes O(n log n) time.

mod amendments;
mod clock_skew;
mod single_valued;

use crate::index::{AssertionRow, Micros};

/// A timeline's inputs other than its rows.
#[derive(Clone, Copy)]
pub(crate) struct TimelineOptions {
    /// Whether the whole relation is declared single-valued.
    pub(crate) is_declared_single_valued: bool,
    /// Rows learned after this are ignored.
    pub(crate) known_at: Micros,
    pub(crate) now: Micros,
}

/// A continuous period in which one object holds, according to one space's claims.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interval {
    /// The earliest claim that supports the interval.
    pub(crate) first: AssertionRow,
    /// The later claims of the same fact.
    pub(crate) repeats: Vec<AssertionRow>,
    /// `MIN` if the start is unknown.
    pub(crate) start: Micros,
    /// `MAX` if no end is known.
    pub(crate) end: Micros,
    pub(crate) end_source: Option<EndSource>,
}

/// The assertion that an interval's end comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EndSource {
    /// A claim's own `until`, or an amendment.
    Stated(AssertionRow),
    /// The start of the next value.
    Replaced(AssertionRow),
}

impl Interval {
    pub(crate) fn iter_claims(&self) -> impl Iterator<Item = &AssertionRow> {
        std::iter::once(&self.first).chain(&self.repeats)
    }

    /// Ends the interval at `time`, unless it already ends by then.
    fn end_at(&mut self, time: Micros, source: EndSource) {
        if time < self.end {
            self.end = time;
            self.end_source = Some(source);
        }
    }

    fn sort_key(&self) -> (Micros, (Micros, i64), i64) {
        (self.start, self.first.sort_key(), self.first.object)
    }
}

/// One interval for each claim that holds at some time, in no particular order.
pub(crate) struct ClaimIntervals {
    pub(crate) intervals: Vec<Interval>,
    /// Whether a declaration or an unretracted claim makes the values exclude each other.
    pub(crate) is_single_valued: bool,
}

pub(crate) fn derive_claim_intervals(
    mut rows: Vec<AssertionRow>,
    options: TimelineOptions,
) -> ClaimIntervals {
    clock_skew::correct_times(&mut rows, options.now);
    rows.retain(|row| row.learned <= options.known_at);
    rows.sort_unstable_by_key(|row| (row.claim_group_key(), row.sort_key()));
    let mut intervals = Vec::with_capacity(rows.len());
    let mut is_single_valued = options.is_declared_single_valued;
    for group in rows.chunk_by(|left, right| left.claim_group_key() == right.claim_group_key()) {
        let unretracted = amendments::drop_retracted(group);
        is_single_valued |= unretracted.iter().any(|row| row.is_single_valued);
        amendments::push_claim_intervals(&unretracted, &mut intervals);
    }
    if is_single_valued && intervals.len() > 1 {
        single_valued::resolve_overlaps(&mut intervals);
    }
    ClaimIntervals { intervals, is_single_valued }
}

/// The continuous intervals of each value, in order of their start.
pub(crate) fn derive_intervals(rows: Vec<AssertionRow>, options: TimelineOptions) -> Vec<Interval> {
    let ClaimIntervals { mut intervals, is_single_valued } = derive_claim_intervals(rows, options);
    join_repeats(&mut intervals);
    if is_single_valued {
        intervals.sort_unstable_by_key(Interval::sort_key);
        extend_undated_starts(&mut intervals);
    } else {
        intervals.chunk_by_mut(is_same_claim_group).for_each(extend_undated_starts);
    }
    join_repeats(&mut intervals);
    intervals.sort_unstable_by_key(Interval::sort_key);
    intervals
}

/// [`derive_intervals`] for a timeline that is one claim, as most are, without allocating.
///
/// `None` for any other timeline.
pub(crate) fn derive_single_interval(
    rows: &[AssertionRow],
    options: TimelineOptions,
) -> Option<Interval> {
    let [claim] = rows else { return None };
    if !claim.is_claim() || claim.learned > options.known_at.min(options.now) {
        return None;
    }
    let mut interval = amendments::create_interval(claim);
    interval.start = match claim.stated_from() {
        Some(from) => from.min(interval.end.checked_sub(1)?),
        None => Micros::MIN,
    };
    Some(interval)
}

fn is_same_claim_group(left: &Interval, right: &Interval) -> bool {
    left.first.claim_group_key() == right.first.claim_group_key()
}

/// Joins the adjacent or overlapping intervals of each claim group, and sorts by group and start.
fn join_repeats(intervals: &mut Vec<Interval>) {
    intervals.sort_by_key(|interval| (interval.first.claim_group_key(), interval.sort_key()));
    intervals.dedup_by(|later, earlier| {
        if !is_same_claim_group(later, earlier) || later.start > earlier.end {
            return false;
        }
        earlier.repeats.push(later.first);
        earlier.repeats.append(&mut later.repeats);
        if later.end > earlier.end {
            earlier.end = later.end;
            earlier.end_source = later.end_source;
        }
        true
    });
}

/// Moves the start of each undated interval back. `intervals` compete, and are sorted by start.
fn extend_undated_starts(intervals: &mut [Interval]) {
    for index in 0..intervals.len() {
        let Interval { first, start, .. } = intervals[index];
        if !first.is_undated() {
            continue;
        }
        let mut earlier_ends = intervals[..index].iter().rev().map(|interval| interval.end);
        match earlier_ends.find(|end| *end <= start) {
            None => intervals[index].start = Micros::MIN,
            Some(end) if start < first.learned => intervals[index].start = end,
            Some(_) => {}
        }
    }
}
