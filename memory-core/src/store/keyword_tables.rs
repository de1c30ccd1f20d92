//! The keyword index as a [`Projection`], for checks and rebuilds.

use super::{Delta, Projection, Tx};
use crate::keyword;
use crate::model::Result;
use crate::sqlite::{RowChecksum, Snapshot, StoredRecord};

/// Transactions update these tables directly, since they have each record's analysis already.
pub(super) struct KeywordTables;

impl Projection for KeywordTables {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        keyword::update_index(tx, &keyword::analyze_records(&delta.added), &delta.removed)
    }

    fn name(&self) -> Option<&'static str> {
        Some("keywords")
    }

    fn add_expected_rows(&self, stored_record: &StoredRecord, checksum: &mut RowChecksum) {
        keyword::add_expected_rows(stored_record, checksum);
    }

    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        keyword::add_stored_rows(snapshot, checksum)
    }

    fn reset_tables(&self, tx: &Tx<'_>) -> Result<()> {
        keyword::clear_index(tx)
    }
}
