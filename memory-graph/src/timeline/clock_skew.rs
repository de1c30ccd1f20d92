//! Corrects the times of rows that were written while a clock was ahead.
//!
//! ```text
//! tick 1   learned 13:00   lives in Porto    corrected to just before 12:05
//! tick 2   learned 12:05   lives in Oslo     (the clock was set back in between)
//! ```
//!
//! Ticks never go back, so a row cannot have been learned after a row with a later tick that read
//! its time from the clock, or after now.

use std::cmp::Reverse;

use crate::index::{AssertionRow, ClaimRow, Micros};

pub(super) fn correct_times(rows: &mut [AssertionRow], now: Micros) {
    rows.sort_unstable_by_key(|row| (Reverse(row.tick), Reverse(row.learned)));
    let mut max_learned = now;
    // The earliest time at which a row with a later tick states that its value holds now.
    let mut current_value_time = Micros::MAX;
    for row in rows {
        if matches!(row.claim, ClaimRow::Superseded { .. }) {
            row.learned = row.learned.min(now);
            continue;
        }
        let is_ahead = row.learned > max_learned;
        if is_ahead {
            move_back(row, max_learned.saturating_sub(1), current_value_time);
        }
        if is_ahead || row.is_realtime {
            max_learned = row.learned;
        }
        if row.is_realtime && row.is_undated() && !row.is_past_value {
            current_value_time = row.learned;
        }
    }
}

/// Sets the time at which `row` was learned, with the times in it that meant "by now".
fn move_back(row: &mut AssertionRow, learned: Micros, current_value_time: Micros) {
    match &mut row.claim {
        ClaimRow::Ends { at, .. } if *at == row.learned => *at = learned,
        ClaimRow::Holds { from: Some(from), .. }
            if current_value_time < *from && *from <= row.learned =>
        {
            *from = learned;
        }
        _ => {}
    }
    row.learned = learned;
}
