//! Reads tombstones, and converts them to the changes that would write them in another store.

use rusqlite::Row;

use super::Snapshot;
use super::row::{get_kind, get_text};
use crate::model::{Change, HlcTimestamp, Op, RecordId, Result};

macro_rules! select_tombstones {
    ($rest:literal) => {
        concat!(
            "SELECT tombstones.id, tick, origin, kind, name FROM tombstones
             JOIN spaces ON spaces.id = space ",
            $rest
        )
    };
}

impl Snapshot<'_> {
    /// Whether `id` has a permanent tombstone.
    pub fn is_forgotten(&self, id: RecordId) -> Result<bool> {
        let query = "SELECT 1 FROM tombstones WHERE id = ? AND tick = ?";
        Ok(self.connection().prepare_cached(query)?.exists((id.0, HlcTimestamp::MAX.tick))?)
    }

    /// Visits the erase change of each tombstone, in id order.
    pub fn for_each_erasure(&self, mut visit: impl FnMut(Change) -> Result<()>) -> Result<()> {
        let mut statement =
            self.connection().prepare(select_tombstones!("ORDER BY tombstones.id"))?;
        for change in statement.query_and_then([], decode_erasure)? {
            visit(change?)?;
        }
        Ok(())
    }

    /// The erase change of the tombstone for `id`, if there is one.
    pub fn find_erasure(&self, id: RecordId) -> Result<Option<Change>> {
        let query = select_tombstones!("WHERE tombstones.id = ?");
        self.connection()
            .prepare_cached(query)?
            .query_and_then([id.0], decode_erasure)?
            .next()
            .transpose()
    }
}

fn decode_erasure(row: &Row<'_>) -> Result<Change> {
    let id = RecordId(row.get(0)?);
    let kind = get_kind(row, 3)?;
    let stamp = if kind.is_replaceable() {
        HlcTimestamp { tick: row.get(1)?, origin: row.get(2)? }
    } else {
        // The stored `HlcTimestamp::MAX` is invalid in a change, and any stamp has the same effect.
        HlcTimestamp { tick: 0, origin: 0 }
    };
    Ok(Change::new(stamp, Op::Erase { space: get_text(row, 4)?.parse()?, kind, id }))
}
