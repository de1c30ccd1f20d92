//! A fixed-width derived value for each ordinal, stored in blocks.
//!
//! Reading 100,000 values takes a few hundred rows. Each block has a version, so a cache is updated
//! by reading only the blocks that changed. A value of all zeros means "no value".

use rusqlite::OptionalExtension;

use super::{Snapshot, TableWriter, get_blob};
use crate::model::{Result, SpaceId};

/// The id and value width of a column.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// 0 for the keyword index's doc values. Vector models use the other ids.
    pub id: u32,
    /// The size of each value in bytes.
    pub width: usize,
}

impl Column {
    /// Limits a block to about one page, since each capture rewrites one block.
    fn values_per_block(self) -> u32 {
        (4000 / self.width).max(16) as u32
    }

    /// Writes `values`, which must be in ordinal order. `None` clears a value.
    pub fn write_values<V: AsRef<[u8]>>(
        self,
        tables: &TableWriter<'_>,
        space: SpaceId,
        values: &[(u32, Option<V>)],
    ) -> Result<()> {
        let get_block_start = |ordinal: u32| ordinal - ordinal % self.values_per_block();
        for values in
            values.chunk_by(|left, right| get_block_start(left.0) == get_block_start(right.0))
        {
            let first = get_block_start(values[0].0);
            let mut block: Vec<u8> = tables
                .connection()
                .prepare_cached(
                    "SELECT data FROM column_blocks WHERE (space, col, first) = (?, ?, ?)",
                )?
                .query_row((space.0, self.id, first), |row| row.get(0))
                .optional()?
                .unwrap_or_default();
            for (ordinal, value) in values {
                let start = (ordinal - first) as usize * self.width;
                block.resize(block.len().max(start + self.width), 0);
                let cell = &mut block[start..start + self.width];
                match value {
                    Some(value) => cell.copy_from_slice(value.as_ref()),
                    None => cell.fill(0),
                }
            }
            // Ordinals are never reused, so trailing cleared values would waste space permanently.
            let used_bytes = block.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
            block.truncate(used_bytes.next_multiple_of(self.width));
            tables
                .connection()
                .prepare_cached(
                    "INSERT INTO column_blocks VALUES (?1, ?2, ?3, ?4, ?5)
                     ON CONFLICT DO UPDATE SET version = ?4, data = ?5",
                )?
                .execute((space.0, self.id, first, tables.get_version(), block))?;
        }
        Ok(())
    }

    /// Clears every value, and raises each block's version so that caches see the change.
    pub fn clear_values(self, tables: &TableWriter<'_>) -> Result<()> {
        let statement = "UPDATE column_blocks SET data = x'', version = ? WHERE col = ?";
        tables.connection().execute(statement, (tables.get_version(), self.id))?;
        Ok(())
    }

    /// Deletes the column from every space. Its id must not be reused.
    pub fn delete_blocks(self, tables: &TableWriter<'_>) -> Result<()> {
        tables.connection().execute("DELETE FROM column_blocks WHERE col = ?", [self.id])?;
        Ok(())
    }

    /// The version of the newest block, if there is one.
    pub(super) fn load_version(
        self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
    ) -> Result<Option<i64>> {
        Ok(snapshot
            .connection()
            .prepare_cached("SELECT max(version) FROM column_blocks WHERE space = ? AND col = ?")?
            .query_row((space.0, self.id), |row| row.get(0))?)
    }

    /// Visits each value that is set.
    pub fn read_values(
        self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
        mut visit: impl FnMut(u32, &[u8]),
    ) -> Result<()> {
        self.read_values_since(snapshot, space, i64::MIN, |ordinal, value| {
            if value.iter().any(|byte| *byte != 0) {
                visit(ordinal, value);
            }
        })
    }

    /// Visits each value, set or cleared, of the blocks that changed after `version`.
    pub fn read_values_since(
        self,
        snapshot: &Snapshot<'_>,
        space: SpaceId,
        version: i64,
        mut visit: impl FnMut(u32, &[u8]),
    ) -> Result<()> {
        let end_ordinal = snapshot.load_next_ordinal(space)?;
        let cleared_value = vec![0; self.width];
        let mut blocks = snapshot.connection().prepare_cached(
            "SELECT first, data FROM column_blocks WHERE space = ? AND col = ? AND version > ?",
        )?;
        let mut rows = blocks.query((space.0, self.id, version))?;
        while let Some(row) = rows.next()? {
            let ordinals = (row.get(0)?..end_ordinal).take(self.values_per_block() as usize);
            // A stored block omits its trailing cleared values.
            let stored_values = get_blob(row, 1)?.chunks_exact(self.width);
            let values = stored_values.chain(std::iter::repeat(cleared_value.as_slice()));
            for (ordinal, value) in ordinals.zip(values) {
                visit(ordinal, value);
            }
        }
        Ok(())
    }
}
