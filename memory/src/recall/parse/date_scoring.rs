//! Compares a record with a date in the query.
//!
//! For the query "What did I buy on 3 May?":
//!
//! ```text
//! record created on   3 May   10 May   30 April
//! proximity           1.0     ≈ 0.4    ≈ 0.4
//! ```

use std::ops::RangeInclusive;

use jiff::Timestamp;
use trilith_core::keyword::{DayRange, DocValues};
use trilith_core::text::dates::{DateMention, DateRange};
use trilith_core::{Clock, When};

const MICROSECONDS_PER_DAY: f32 = 86_400e6;
/// The proximity of a record just outside the date.
const MAX_PROXIMITY_OUTSIDE: f32 = 0.8;
// The distances at which the proximity halves. People report an event after it happens, so the
// proximity decays more slowly after the date than before it.
const HALVING_DAYS_AFTER: f32 = 7.0;
const HALVING_DAYS_BEFORE: f32 = 2.5;

/// A day or a range of days that the query names.
pub(crate) struct QueryDate {
    microseconds: RangeInclusive<i64>,
    days: DayRange,
}

/// The first and the last instant of `days`, in the user's time zone.
pub(super) fn compute_day_bounds(days: DateRange, clock: &Clock) -> [Timestamp; 2] {
    [When::from(days.first).period(clock.zone()).start, When::from(days.last).last(clock.zone())]
}

impl QueryDate {
    pub(super) fn new(mention: &DateMention, clock: &Clock) -> Self {
        // An unbounded range, such as "before May", usually refers to the days near its bound.
        let is_unbounded =
            mention.resolved_range.first.year() < 0 || mention.resolved_range.last.year() > 9_000;
        let days = if is_unbounded { mention.literal_range } else { mention.resolved_range };
        let [first, last] = compute_day_bounds(days, clock);
        Self { microseconds: first.as_microsecond()..=last.as_microsecond(), days: days.into() }
    }

    /// Whether the record's timestamp is within this date.
    pub(super) fn contains_record(&self, doc_values: &DocValues) -> bool {
        self.microseconds.contains(&doc_values.at)
    }

    /// Whether the record's text refers to this date, as "yesterday" does on the following day.
    pub(super) fn is_mentioned_by(&self, doc_values: &DocValues) -> bool {
        doc_values.mentioned_days.is_some_and(|days| days.matches_range(self.days))
    }

    /// Returns 1 for a record within this date, and decays towards 0 with the distance from it.
    pub(super) fn compute_proximity(&self, doc_values: &DocValues) -> f32 {
        if self.contains_record(doc_values) {
            return 1.0;
        }
        let days_after = count_days(*self.microseconds.end(), doc_values.at);
        let days_before = count_days(doc_values.at, *self.microseconds.start());
        MAX_PROXIMITY_OUTSIDE
            / (1.0 + days_after / HALVING_DAYS_AFTER + days_before / HALVING_DAYS_BEFORE)
    }
}

/// The days from `start` to `end`, which are in microseconds. Zero if `end` is earlier.
fn count_days(start: i64, end: i64) -> f32 {
    end.saturating_sub(start).max(0) as f32 / MICROSECONDS_PER_DAY
}
