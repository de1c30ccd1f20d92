//! The keyword index: posting blocks in SQLite, scored with BM25.
//!
//! It replaces SQLite's FTS5 because ranking needs to know which term matched which message,
//! because postings must commit with their record, and because they are keyed by space first: a
//! search never reads or counts records outside its scope. Terms are stored as hashes, so erasure
//! leaves no words in the index.

mod analysis;
mod check;
mod doc_values;
mod doc_values_index;
mod postings;
mod search;
mod tail;

pub(crate) use analysis::Analysis;
pub use analysis::compute_speaker_hash;
pub(crate) use check::{add_expected_rows, add_stored_rows, clear_index};
pub use doc_values::{DayRange, DocValues, TextFlags};
pub use doc_values_index::DocValuesIndex;
pub use search::{KeywordIndex, Matches, Occurrence, SpaceMatches, compute_idf};

use self::postings::Posting;
use crate::model::{Result, Slot, SpaceId};
use crate::sqlite::{StoredRecord, TableWriter};
use crate::text::Term;

pub(crate) const SCHEMA_SQL: &str = include_str!("schema.sql");

/// A posting with its term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    term: Term,
    posting: Posting,
}

/// Applies one transaction's changes to the index. `added` and `removed` are in slot order.
pub(crate) fn update_index(
    tables: &TableWriter<'_>,
    added: &[(Slot, Analysis)],
    removed: &[StoredRecord],
) -> Result<()> {
    for (space, records) in group_by_space(&analyze_records(removed)) {
        let values: Vec<_> =
            records.iter().map(|(slot, _)| (slot.ordinal, None::<[u8; 0]>)).collect();
        doc_values::DOC_VALUES_COLUMN.write_values(tables, space, &values)?;
        tail::remove_entries(tables, space, collect_entries(records))?;
    }
    for (space, records) in group_by_space(added) {
        let values: Vec<_> = records
            .iter()
            .map(|(slot, analysis)| (slot.ordinal, Some(analysis.doc_values.to_bytes())))
            .collect();
        doc_values::DOC_VALUES_COLUMN.write_values(tables, space, &values)?;
        tail::append_entries(tables, space, collect_entries(records))?;
    }
    Ok(())
}

/// Analyzes the searchable records among `records`.
pub(crate) fn analyze_records(records: &[StoredRecord]) -> Vec<(Slot, Analysis)> {
    records
        .iter()
        .filter_map(|stored| Some((stored.slot, Analysis::from_content(&stored.record.content)?)))
        .collect()
}

fn group_by_space(
    records: &[(Slot, Analysis)],
) -> impl Iterator<Item = (SpaceId, &[(Slot, Analysis)])> {
    let groups = records.chunk_by(|(left, _), (right, _)| left.space == right.space);
    groups.map(|group| (group[0].0.space, group))
}

/// One entry for each term of each record, in ordinal order.
fn collect_entries(records: &[(Slot, Analysis)]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (slot, analysis) in records {
        entries.extend(analysis.terms.iter().map(|&(term, term_frequency)| Entry {
            term,
            posting: Posting { ordinal: slot.ordinal, term_frequency },
        }));
    }
    entries
}
