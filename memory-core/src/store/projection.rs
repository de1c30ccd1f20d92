//! [`Projection`], the trait by which a crate keeps derived tables consistent with the records.
//!
//! Invariant: a named projection's tables are a function of the records, so they can be checked and
//! rebuilt at any time.

use super::Tx;
use crate::model::{RecordId, Result};
use crate::sqlite::{RowChecksum, Snapshot, StoredRecord};

/// Tables that are derived from the records.
pub trait Projection: Send + Sync {
    /// Updates the tables for `delta`, just before the transaction commits.
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()>;

    /// The name of the tables in a check's report. A projection without a name is not checked.
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// Adds the rows that the tables should have for `record` to `checksum`.
    fn add_expected_rows(&self, _record: &StoredRecord, _checksum: &mut RowChecksum) {}

    /// Adds the rows that the tables have to `checksum`.
    fn add_stored_rows(&self, _snapshot: &Snapshot<'_>, _checksum: &mut RowChecksum) -> Result<()> {
        Ok(())
    }

    /// Clears the tables for a rebuild, which then passes every record to
    /// [`Projection::apply_delta`].
    fn reset_tables(&self, _tx: &Tx<'_>) -> Result<()> {
        Ok(())
    }
}

/// The net effect of a transaction on the records. Records are in slot order.
#[derive(Debug, Default)]
pub struct Delta {
    /// The stored records.
    pub added: Vec<StoredRecord>,
    /// The erased or replaced records.
    pub removed: Vec<StoredRecord>,
    /// The ids whose tombstones were inserted or raised.
    pub tombstoned_ids: Vec<RecordId>,
}
