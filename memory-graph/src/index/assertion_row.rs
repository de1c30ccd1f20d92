//! An assertion without its text: `AssertionColumns` as stored, `AssertionRow` as a timeline uses it.
//!
//! A time that was given without an offset is also stored as a local time, and is resolved in the
//! reader's zone. So `2024-03-01` is one instant in a timeline, whichever zone each writer was in.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use trilith_core::store::Slot;
use trilith_core::{Assertion, Bound, Claim, Clock, Moment};

use super::Triple;

/// Microseconds since 1970.
pub(crate) type Micros = i64;

const HOLDS: i64 = 0;
const ENDS: i64 = 1;
const RETRACTS: i64 = 2;
const SUPERSEDED: i64 = 3;

const SINGLE_VALUED_FLAG: i64 = 1;
const REALTIME_FLAG: i64 = 2;

/// One assertion about a subject and a relation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct AssertionRow {
    /// The object, with merges resolved.
    pub(crate) object: i64,
    /// The subject and the object as they were written.
    pub(crate) names: [i64; 2],
    pub(crate) slot: Slot,
    pub(crate) claim: ClaimRow,
    /// The time by which amendments refer to this row. It does not depend on the reader.
    pub(crate) anchor: Micros,
    pub(crate) learned: Micros,
    pub(crate) tick: i64,
    pub(crate) is_single_valued: bool,
    /// Whether `learned` was read from the clock, and not given by the caller.
    pub(crate) is_realtime: bool,
    /// Whether the claim has no `from`, and an `until` that had passed when it was learned.
    pub(crate) is_past_value: bool,
}

/// A `Claim` with its times in microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ClaimRow {
    Holds {
        from: Option<Micros>,
        until: Option<Micros>,
        /// Without `from`: the start of the year, month or day that `until` names.
        until_period_start: Option<Micros>,
    },
    Ends {
        at: Micros,
        through: Micros,
    },
    Retracts {
        first: Micros,
        last: Micros,
    },
    Superseded {
        at: Option<Micros>,
        first: Micros,
        last: Micros,
    },
}

impl AssertionRow {
    /// The order in which rows correct each other.
    pub(crate) fn sort_key(&self) -> (Micros, i64) {
        (self.learned, self.tick)
    }

    /// Rows can amend or repeat each other only if this is equal.
    pub(crate) fn claim_group_key(&self) -> (i64, u32) {
        (self.object, self.slot.space.0)
    }

    /// Whether the row states that the fact holds, as opposed to amending such a row.
    pub(crate) fn is_claim(&self) -> bool {
        matches!(self.claim, ClaimRow::Holds { .. })
    }

    pub(crate) fn is_undated(&self) -> bool {
        matches!(self.claim, ClaimRow::Holds { from: None, .. })
    }

    pub(crate) fn stated_from(&self) -> Option<Micros> {
        if let ClaimRow::Holds { from, .. } = self.claim { from } else { None }
    }

    pub(crate) fn stated_until(&self) -> Option<Micros> {
        if let ClaimRow::Holds { until, .. } = self.claim { until } else { None }
    }
}

/// The columns of `assertions` that follow its key.
///
/// | `claim`    | `time1`, `local1` | `time2`, `local2` | `time3`                         |
/// |------------|-------------------|-------------------|---------------------------------|
/// | holds      | from              | until             | local start of `until`'s period |
/// | ends       | at                | through           |                                 |
/// | retracts   | first             | last              |                                 |
/// | superseded | at                | last              | first                           |
#[derive(Clone, Copy, Default)]
pub(crate) struct AssertionColumns {
    claim: i64,
    time1: Option<Micros>,
    time2: Option<Micros>,
    learned: Micros,
    tick: i64,
    flags: i64,
    local1: Option<Micros>,
    local2: Option<Micros>,
    time3: Option<Micros>,
}

impl AssertionColumns {
    pub(crate) fn new(assertion: &Assertion, learned: Moment, tick: i64) -> Self {
        let mut columns = Self {
            learned: learned.timestamp().as_microsecond(),
            tick: assertion.effective_tick.unwrap_or(tick),
            flags: (i64::from(assertion.single_valued) * SINGLE_VALUED_FLAG)
                | (i64::from(assertion.realtime) * REALTIME_FLAG),
            ..Self::default()
        };
        let to_micros = |bound: Bound| bound.instant.as_microsecond();
        match assertion.claim {
            Claim::Holds { from, until } => {
                columns.claim = HOLDS;
                columns.time1 = from.map(to_micros);
                columns.local1 = from.and_then(compute_local_start);
                columns.time2 = until.map(to_micros);
                columns.local2 = until.and_then(compute_local_end);
                columns.time3 = until.filter(|_| from.is_none()).and_then(compute_local_start);
            }
            Claim::Ends { at, through } => {
                columns.claim = ENDS;
                columns.time1 = Some(to_micros(at));
                columns.local1 = compute_local_end(at);
                columns.time2 = Some(through);
            }
            Claim::Retracts { first, last } => {
                columns.claim = RETRACTS;
                columns.time1 = Some(first);
                columns.time2 = Some(last);
            }
            Claim::Superseded { at, first, last } => {
                columns.claim = SUPERSEDED;
                columns.time1 = at.map(to_micros);
                columns.local1 = at.and_then(compute_local_start);
                columns.time2 = Some(last);
                columns.time3 = Some(first);
            }
        }
        columns
    }

    /// Reads the columns from index `first` on, skipping those that the others show to be null.
    pub(crate) fn from_sql(row: &rusqlite::Row<'_>, first: usize) -> rusqlite::Result<Self> {
        let claim = row.get(first)?;
        let time1: Option<Micros> = row.get(first + 1)?;
        let time2: Option<Micros> = row.get(first + 2)?;
        Ok(Self {
            claim,
            time1,
            time2,
            learned: row.get(first + 3)?,
            tick: row.get(first + 4)?,
            flags: row.get(first + 5)?,
            local1: if time1.is_some() { row.get(first + 6)? } else { None },
            local2: if time2.is_some() { row.get(first + 7)? } else { None },
            time3: if time2.is_some() { row.get(first + 8)? } else { None },
        })
    }

    pub(crate) fn to_values(self) -> [Option<i64>; 9] {
        let Self { claim, time1, time2, learned, tick, flags, local1, local2, time3 } = self;
        [Some(claim), time1, time2, Some(learned), Some(tick), Some(flags), local1, local2, time3]
    }

    pub(crate) fn to_row(self, triple: Triple, slot: Slot, clock: &Clock) -> AssertionRow {
        let resolve = |local: Option<Micros>| resolve_local_time(local?, clock.zone());
        let time1 = resolve(self.local1).or(self.time1);
        let time2 = resolve(self.local2).or(self.time2);
        let (first, last) = (time1.unwrap_or_default(), time2.unwrap_or_default());
        let claim = match self.claim {
            HOLDS => ClaimRow::Holds {
                from: time1,
                until: time2,
                until_period_start: resolve(self.time3),
            },
            ENDS => ClaimRow::Ends { at: first, through: last },
            RETRACTS => ClaimRow::Retracts { first, last },
            _ => ClaimRow::Superseded { at: time1, first: self.time3.unwrap_or_default(), last },
        };
        let is_realtime = self.flags & REALTIME_FLAG != 0;
        let is_undated = self.claim == HOLDS && self.time1.is_none();
        let past_until = self.time2.filter(|until| is_undated && *until <= self.learned);
        // Amendments of format 1 refer to a past value by the time at which it was learned.
        let past_anchor = past_until.filter(|_| is_realtime).map(|until| until.saturating_sub(1));
        AssertionRow {
            object: triple.object,
            names: [triple.subject, triple.object],
            slot,
            claim,
            anchor: self.time1.or(past_anchor).unwrap_or(self.learned),
            learned: self.learned,
            tick: self.tick,
            is_single_valued: self.flags & SINGLE_VALUED_FLAG != 0,
            is_realtime,
            is_past_value: past_until.is_some(),
        }
    }
}

fn compute_local_start(bound: Bound) -> Option<Micros> {
    encode_local_time(bound, bound.given.period(&TimeZone::UTC).start)
}

fn compute_local_end(bound: Bound) -> Option<Micros> {
    encode_local_time(bound, bound.given.period(&TimeZone::UTC).end)
}

/// A local time is stored as the instant that it means in UTC.
fn encode_local_time(bound: Bound, in_utc: Timestamp) -> Option<Micros> {
    let is_out_of_range = in_utc == Timestamp::MIN || in_utc == Timestamp::MAX;
    (!bound.given.has_offset() && !is_out_of_range).then(|| in_utc.as_microsecond())
}

fn resolve_local_time(local: Micros, zone: &TimeZone) -> Option<Micros> {
    let datetime = Offset::UTC.to_datetime(Timestamp::from_microsecond(local).ok()?);
    Some(zone.to_timestamp(datetime).ok()?.as_microsecond())
}
