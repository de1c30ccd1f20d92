//! An order-independent hash of rows, by which a check compares tables with the records.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use rusqlite::Row;

use super::Snapshot;
use crate::model::Result;

/// A hash of a multiset of rows, independent of their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowChecksum(u64);

impl RowChecksum {
    /// Adds a row.
    pub fn add_row(&mut self, row: impl Hash) {
        self.0 = self.0.wrapping_add(FixedState::with_seed(1).hash_one(row) | 1);
    }

    /// Adds each row that `query` returns, decoded as the tuple `T`.
    pub fn add_rows<T>(&mut self, snapshot: &Snapshot<'_>, query: &str) -> Result<()>
    where
        T: Hash + for<'r> TryFrom<&'r Row<'r>, Error = rusqlite::Error>,
    {
        for row in snapshot.connection().prepare(query)?.query_map([], |row| T::try_from(row))? {
            self.add_row(row?);
        }
        Ok(())
    }
}
