//! Applies retractions, ends and supersessions to the claims of one claim group.
//!
//! Each function takes the group's rows in the order in which they were learned, and sweeps them
//! once, so that a fact with thousands of intervals does not compare every claim with every end.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{EndSource, Interval};
use crate::index::{AssertionRow, ClaimRow, Micros};

const MICROS_PER_DAY: Micros = 86_400_000_000;

/// The rows that no later retraction covers, without the retractions.
pub(super) fn drop_retracted(rows: &[AssertionRow]) -> Cow<'_, [AssertionRow]> {
    if !rows.iter().any(|row| matches!(row.claim, ClaimRow::Retracts { .. })) {
        return rows.into();
    }
    let mut retracted = RangeSet::default();
    let mut unretracted = Vec::new();
    for row in rows.iter().rev() {
        match row.claim {
            ClaimRow::Retracts { first, last } => retracted.insert_range(first, last),
            ClaimRow::Holds { .. } | ClaimRow::Ends { .. } if retracted.contains(row.anchor) => {}
            _ => unretracted.push(*row),
        }
    }
    unretracted.reverse();
    unretracted.into()
}

/// Adds one interval for each claim among `rows`, shortened by the amendments.
pub(super) fn push_claim_intervals(rows: &[AssertionRow], intervals: &mut Vec<Interval>) {
    let first_index = intervals.len();
    intervals.extend(rows.iter().filter(|row| row.is_claim()).map(create_interval));
    if rows.len() > 1 {
        let claims = &mut intervals[first_index..];
        apply_earlier_ends(rows, claims);
        apply_later_ends(rows, claims);
        apply_supersessions(rows, claims);
    }
    let mut kept_count = first_index;
    for index in first_index..intervals.len() {
        let interval = &mut intervals[index];
        if interval.end != Micros::MIN {
            // An undated claim that was over when it was learned held at least just before its end.
            interval.start = interval.start.min(interval.end - 1);
            intervals.swap(kept_count, index);
            kept_count += 1;
        }
    }
    intervals.truncate(kept_count);
}

pub(super) fn create_interval(claim: &AssertionRow) -> Interval {
    Interval {
        first: *claim,
        repeats: Vec::new(),
        start: claim.stated_from().unwrap_or(claim.learned),
        end: claim.stated_until().unwrap_or(Micros::MAX),
        end_source: claim.stated_until().map(|_| EndSource::Stated(*claim)),
    }
}

/// The `at` and `through` of a row that ends claims: an end, or a claim with only an `until`.
fn as_end(row: &AssertionRow) -> Option<(Micros, Micros)> {
    match row.claim {
        ClaimRow::Ends { at, through } => Some((at, through)),
        ClaimRow::Holds { from: None, until: Some(until), .. } if row.is_realtime => {
            Some((until, Micros::MIN))
        }
        _ => None,
    }
}

/// An end also applies to a claim that is learned later, unless that claim has an `until`.
fn apply_earlier_ends(rows: &[AssertionRow], claims: &mut [Interval]) {
    let mut ends = BTreeMap::<Micros, (Micros, &AssertionRow)>::new();
    let mut claims = claims.iter_mut();
    for row in rows {
        if row.is_claim()
            && let Some(claim) = claims.next()
            && !(row.is_realtime && row.stated_until().is_some())
        {
            // A claim "since today" starts at midnight, but restarts a fact that ended earlier today.
            let is_restart = |at: Micros, through: Micros| {
                row.anchor > through && claim.start > at.saturating_sub(MICROS_PER_DAY)
            };
            let mut later_ends = ends.range(claim.start.saturating_add(1)..);
            if let Some((at, (_, end))) =
                later_ends.find(|(at, (through, _))| !is_restart(**at, *through))
            {
                claim.end_at(*at, EndSource::Stated(**end));
            }
        }
        if let Some((at, through)) = as_end(row) {
            let (max_through, _) = ends.entry(at).or_insert((through, row));
            *max_through = through.max(*max_through);
        }
    }
}

/// An end applies to the claims that start before it, and to the undated ones that it was made for.
fn apply_later_ends(rows: &[AssertionRow], claims: &mut [Interval]) {
    let mut ends = BTreeMap::<Micros, &AssertionRow>::new();
    // Keyed by `through`. `at` rises with the key, so the first entry in a range is the earliest.
    let mut undated_ends = BTreeMap::<Micros, (Micros, &AssertionRow)>::new();
    let mut claims = claims.iter_mut().rev();
    for row in rows.iter().rev() {
        if row.is_claim()
            && let Some(claim) = claims.next()
        {
            if let Some((at, end)) = ends.range(claim.start.saturating_add(1)..).next() {
                claim.end_at(*at, EndSource::Stated(**end));
            }
            if row.is_undated()
                && let Some((_, (at, end))) = undated_ends.range(row.anchor..).next()
            {
                claim.end_at(*at, EndSource::Stated(**end));
            }
        }
        let Some((at, through)) = as_end(row) else { continue };
        ends.insert(at, row);
        if undated_ends.range(through..).next().is_none_or(|(_, (other_at, _))| at < *other_at) {
            while let Some((&key, &(other_at, _))) = undated_ends.range(..=through).next_back()
                && at <= other_at
            {
                undated_ends.remove(&key);
            }
            undated_ends.insert(through, (at, row));
        }
    }
}

/// A claim that never held gets `Micros::MIN` as its end.
fn apply_supersessions(rows: &[AssertionRow], claims: &mut [Interval]) {
    let mut is_sorted = false;
    for row in rows {
        let ClaimRow::Superseded { at, first, last } = row.claim else { continue };
        let sort_key = |claim: &Interval| (claim.first.names, claim.first.anchor);
        if !is_sorted {
            claims.sort_unstable_by_key(sort_key);
            is_sorted = true;
        }
        let first_index = claims.partition_point(|claim| sort_key(claim) < (row.names, first));
        let in_range = claims[first_index..]
            .iter_mut()
            .take_while(|claim| sort_key(claim) <= (row.names, last));
        for claim in in_range.filter(|claim| claim.first.tick <= row.tick) {
            claim.end_at(at.unwrap_or(Micros::MIN), EndSource::Stated(*row));
        }
    }
}

/// Disjoint inclusive ranges, keyed by their first value.
#[derive(Default)]
struct RangeSet(BTreeMap<Micros, Micros>);

impl RangeSet {
    fn insert_range(&mut self, mut first: Micros, mut last: Micros) {
        while let Some((&other_first, &other_last)) = self.0.range(..=last).next_back()
            && other_last >= first
        {
            self.0.remove(&other_first);
            (first, last) = (first.min(other_first), last.max(other_last));
        }
        if first <= last {
            self.0.insert(first, last);
        }
    }

    fn contains(&self, value: Micros) -> bool {
        self.0.range(..=value).next_back().is_some_and(|(_, last)| value <= *last)
    }
}
