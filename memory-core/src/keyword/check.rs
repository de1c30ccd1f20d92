//! The rows of the keyword index, for comparing it with the records and for rebuilding it.

use super::{Analysis, Entry, doc_values, postings, tail};
use crate::model::Result;
use crate::sqlite::{RowChecksum, Snapshot, StoredRecord, TableWriter};

/// Adds the rows that the index should have for one record to `checksum`.
pub(crate) fn add_expected_rows(
    StoredRecord { slot, record }: &StoredRecord,
    checksum: &mut RowChecksum,
) {
    let Some(Analysis { terms, doc_values }) = Analysis::from_content(&record.content) else {
        return;
    };
    checksum.add_row((slot, &doc_values.to_bytes()[..]));
    for (term, count) in terms {
        checksum.add_row((slot, term.0, count));
    }
}

/// Adds the rows that the index has to `checksum`.
pub(crate) fn add_stored_rows(snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
    for (space, _) in snapshot.list_spaces()? {
        doc_values::DOC_VALUES_COLUMN.read_values(snapshot, space, |ordinal, value| {
            checksum.add_row((space.slot(ordinal), value))
        })?;
        let mut add_entry = |Entry { term, posting }| {
            checksum.add_row((space.slot(posting.ordinal), term.0, posting.term_frequency));
        };
        postings::scan_postings(snapshot, space, &mut add_entry)?;
        tail::scan_entries(snapshot, space, &mut add_entry)?;
    }
    Ok(())
}

/// Deletes all postings and doc values, before a rebuild.
pub(crate) fn clear_index(tables: &TableWriter<'_>) -> Result<()> {
    tables.connection().execute_batch("DELETE FROM postings; DELETE FROM posting_tail")?;
    doc_values::DOC_VALUES_COLUMN.clear_values(tables)
}
