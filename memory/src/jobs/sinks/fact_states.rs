//! The table `sink_facts`: the state in which each sink has each fact.

use jiff::Timestamp;
use rusqlite::OptionalExtension;
use trilith_core::Result;
use trilith_core::store::{Schema, Slot, Snapshot, Tx};
use trilith_graph::{Edge, Period};

pub(crate) const SCHEMA: Schema = Schema::new("sink_facts", include_str!("schema.sql"));

/// A row of `sink_facts`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FactState {
    pub(super) holds: bool,
    until: Option<i64>,
    pub(super) change_count: u32,
    recheck_at: Option<i64>,
}

impl FactState {
    /// The state before a fact's first delivery.
    pub(super) const INITIAL: Self =
        Self { holds: true, until: None, change_count: 0, recheck_at: None };
    /// The assumed state of a fact that has no row, and may have been delivered as ended.
    pub(super) const ENDED: Self = Self { holds: false, change_count: 1, ..Self::INITIAL };

    /// The state that follows this one. `edge` is `None` for a retracted or corrected claim.
    pub(super) fn compute_next(self, edge: Option<&Edge>, now: Timestamp) -> Self {
        let holds = edge.is_some_and(|edge| edge.overlaps(Period::at(now)));
        let next_change = edge.and_then(|edge| edge.find_next_change(now));
        Self {
            holds,
            until: edge.and_then(Edge::end_time).map(Timestamp::as_microsecond),
            change_count: self.change_count.saturating_add(u32::from(holds != self.holds)),
            recheck_at: next_change.map(Timestamp::as_microsecond),
        }
    }

    /// Whether a sink that has `other` needs a delivery to have this state.
    pub(super) fn differs_from(self, other: Self) -> bool {
        (self.holds, self.until) != (other.holds, other.until)
    }
}

pub(super) fn find_state(
    snapshot: &Snapshot<'_>,
    sink: &str,
    slot: Slot,
) -> Result<Option<FactState>> {
    let query =
        "SELECT holds, until, change_count, recheck_at FROM sink_facts WHERE slot = ? AND sink = ?";
    let parse_row = |row: &rusqlite::Row<'_>| {
        let (holds, until, change_count, recheck_at) = row.try_into()?;
        Ok(FactState { holds, until, change_count, recheck_at })
    };
    Ok(snapshot
        .connection()
        .prepare_cached(query)?
        .query_row((slot.key(), sink), parse_row)
        .optional()?)
}

pub(super) fn has_states(snapshot: &Snapshot<'_>) -> Result<bool> {
    Ok(snapshot.connection().prepare_cached("SELECT 1 FROM sink_facts")?.exists([])?)
}

pub(super) fn save_state(tx: &Tx<'_>, sink: &str, slot: Slot, state: FactState) -> Result<()> {
    let FactState { holds, until, change_count, recheck_at } = state;
    tx.connection()
        .prepare_cached("INSERT OR REPLACE INTO sink_facts VALUES (?, ?, ?, ?, ?, ?)")?
        .execute((slot.key(), sink, holds, until, change_count, recheck_at))?;
    Ok(())
}

/// Deletes the rows of the claim in `slot`, and returns whether it had any.
pub(super) fn delete_states(tx: &Tx<'_>, slot: Slot) -> Result<bool> {
    let statement = "DELETE FROM sink_facts WHERE slot = ?";
    Ok(tx.connection().prepare_cached(statement)?.execute([slot.key()])? > 0)
}

/// Makes every fact due for a recheck.
pub(super) fn schedule_full_recheck(tx: &Tx<'_>) -> Result<()> {
    tx.connection()
        .execute("UPDATE sink_facts SET recheck_at = 0 WHERE recheck_at IS NOT 0", [])?;
    Ok(())
}

/// The slots of one batch of the facts that are due for a recheck.
pub(super) fn list_due_slots(snapshot: &Snapshot<'_>, sink: &str) -> Result<Vec<Slot>> {
    let query = "SELECT slot FROM sink_facts WHERE sink = ? AND recheck_at <= ? LIMIT 256";
    let now = snapshot.clock().timestamp().as_microsecond();
    let mut statement = snapshot.connection().prepare_cached(query)?;
    statement.query_and_then((sink, now), |row| Ok(Slot::from_key(row.get(0)?)))?.collect()
}

pub(super) fn cancel_recheck(tx: &Tx<'_>, sink: &str, slot: Slot) -> Result<()> {
    let statement = "UPDATE sink_facts SET recheck_at = NULL WHERE slot = ? AND sink = ?";
    tx.connection().prepare_cached(statement)?.execute((slot.key(), sink))?;
    Ok(())
}
