//! Each session's position in the broadcasts: the ordinal of the first one that it has not seen.

use std::sync::Mutex;

use foldhash::HashMap;
use rusqlite::OptionalExtension;
use trilith_core::store::{Snapshot, Store, Tx};
use trilith_core::{Pseudonym, Result, lock_ignoring_poison};

use super::DELIVERY_WINDOW_MICROS;

/// Every broadcast before a cursor this old is outside the delivery window.
const MAX_CURSOR_AGE_MICROS: i64 = 7 * DELIVERY_WINDOW_MICROS;

pub(super) fn load_cursor(snapshot: &Snapshot<'_>, listener: Pseudonym) -> Result<u32> {
    let mut query =
        snapshot.connection().prepare_cached("SELECT next FROM inboxes WHERE listener = ?")?;
    let cursor = query.query_row([listener.to_i64()], |row| row.get(0)).optional()?;
    Ok(cursor.unwrap_or(0))
}

/// Moves the cursor of `listener` to `next_ordinal`, unless it is already past it.
pub(super) fn advance_cursor(tx: &Tx<'_>, listener: Pseudonym, next_ordinal: u32) -> Result<()> {
    let now_micros = tx.clock().timestamp().as_microsecond();
    tx.connection()
        .prepare_cached(
            "INSERT INTO inboxes VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET next = max(next, ?2), moved = ?3",
        )?
        .execute((listener.to_i64(), next_ordinal, now_micros))?;
    Ok(())
}

/// Deletes the cursors of idle sessions. It takes the write lock only if there are any.
pub(crate) fn prune_cursors(store: &Store) -> Result<()> {
    let cutoff_micros = store.clock().timestamp().as_microsecond() - MAX_CURSOR_AGE_MICROS;
    let has_idle_cursors = store.read(|snapshot| {
        let mut query = snapshot.connection().prepare("SELECT 1 FROM inboxes WHERE moved < ?")?;
        Ok(query.exists([cutoff_micros])?)
    })?;
    if has_idle_cursors {
        let delete = "DELETE FROM inboxes WHERE moved < ?";
        store.write(|tx| Ok(tx.connection().execute(delete, [cutoff_micros])?))?;
    }
    Ok(())
}

/// The cursor that each session's last recall reached, until its turn is captured.
///
/// Capture advances to this cursor, so a broadcast that arrives during the turn is not skipped.
#[derive(Default)]
pub(super) struct OfferedCursors(Mutex<HashMap<Pseudonym, u32>>);

impl OfferedCursors {
    /// Sessions that never capture leave their entries. Losing one only repeats a broadcast.
    const MAX_ENTRY_COUNT: usize = 100_000;

    pub(super) fn insert_cursor(&self, listener: Pseudonym, next_ordinal: u32) {
        let mut cursors = lock_ignoring_poison(&self.0);
        if cursors.len() >= Self::MAX_ENTRY_COUNT {
            cursors.clear();
        }
        cursors.insert(listener, next_ordinal);
    }

    pub(super) fn take_cursor(&self, listener: Pseudonym) -> Option<u32> {
        lock_ignoring_poison(&self.0).remove(&listener)
    }
}
