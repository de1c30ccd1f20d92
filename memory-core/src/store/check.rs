//! Compares the derived tables with the records, and rebuilds them.
//!
//! The expected and the stored rows are each summed into a [`RowChecksum`], which ignores order. So
//! a check is one pass over a snapshot, uses constant memory, and blocks no writer.

use super::keyword_tables::KeywordTables;
use super::{Delta, Projection, Store, Tx};
use crate::model::{Error, Record, Result};
use crate::sqlite::{RowChecksum, Snapshot, StoredRecord};

impl Store {
    /// Returns the names of the projections whose tables do not match the records.
    ///
    /// # Errors
    ///
    /// [`Error::Damaged`] if the file or a record is damaged, which a rebuild cannot repair.
    pub fn check_projections(&self) -> Result<Vec<&'static str>> {
        self.read(|snapshot| {
            check_integrity(snapshot)?;
            let projections: Vec<_> = self.iter_projections().collect();
            let expected_checksums = compute_expected_checksums(snapshot, &projections)?;
            let mut mismatched_names = Vec::new();
            for (projection, expected) in projections.into_iter().zip(expected_checksums) {
                let mut actual = RowChecksum::default();
                if projection.add_stored_rows(snapshot, &mut actual).is_err() || actual != expected
                {
                    mismatched_names.extend(projection.name());
                }
            }
            Ok(mismatched_names)
        })
    }

    /// Rebuilds the tables of the projection `name` from the records, in one transaction.
    pub fn rebuild_projection(&self, name: &str) -> Result<()> {
        for projection in
            self.iter_projections().filter(|projection| projection.name() == Some(name))
        {
            self.write(|tx| {
                projection.reset_tables(tx)?;
                for_each_page(tx, |added| {
                    projection.apply_delta(tx, &Delta { added, ..Delta::default() })
                })
            })?;
        }
        Ok(())
    }

    fn iter_projections(&self) -> impl Iterator<Item = &dyn Projection> {
        let built_in: [&dyn Projection; 2] = [&SourceTable, &KeywordTables];
        built_in.into_iter().chain(self.projections.iter().map(|projection| &**projection))
    }
}

/// Computes one checksum for each of `projections`, and verifies each record's id and body.
fn compute_expected_checksums(
    snapshot: &Snapshot<'_>,
    projections: &[&dyn Projection],
) -> Result<Vec<RowChecksum>> {
    let mut checksums = vec![RowChecksum::default(); projections.len()];
    let mut loaded_count = 0;
    for_each_page(snapshot, |page| {
        for stored in &page {
            let Record { id, space, content, .. } = &stored.record;
            if content.id(space) != *id {
                return Err(Error::Damaged(format!("record {id} was altered")));
            }
            for (projection, checksum) in projections.iter().zip(&mut checksums) {
                projection.add_expected_rows(stored, checksum);
            }
            loaded_count += 1;
        }
        Ok(())
    })?;

    let row_count: i64 =
        snapshot.connection().query_row("SELECT count(*) FROM records", [], |row| row.get(0))?;
    if loaded_count != row_count {
        return Err(Error::Damaged(format!(
            "only {loaded_count} of {row_count} records have a body"
        )));
    }
    Ok(checksums)
}

/// Visits the records of every space, in pages.
fn for_each_page(
    snapshot: &Snapshot<'_>,
    mut visit: impl FnMut(Vec<StoredRecord>) -> Result<()>,
) -> Result<()> {
    for (space, _) in snapshot.list_spaces()? {
        snapshot.for_each_page(space, None, &mut visit)?;
    }
    Ok(())
}

fn check_integrity(snapshot: &Snapshot<'_>) -> Result<()> {
    let report: String =
        snapshot.connection().query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if report == "ok" { Ok(()) } else { Err(Error::Damaged(report.replace('\n', " "))) }
}

/// The `sources` table. Transactions write it with each record, since an erasure reads it before
/// the commit.
struct SourceTable;

impl Projection for SourceTable {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for stored in &delta.added {
            tx.insert_sources(stored.slot, &stored.record)?;
        }
        Ok(())
    }

    fn name(&self) -> Option<&'static str> {
        Some("sources")
    }

    fn add_expected_rows(
        &self,
        StoredRecord { slot, record }: &StoredRecord,
        checksum: &mut RowChecksum,
    ) {
        let sources: foldhash::HashSet<_> = record.content.sources.iter().collect();
        for source in sources {
            checksum.add_row((source.0, slot.key()));
        }
    }

    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        checksum.add_rows::<([u8; 16], i64)>(snapshot, "SELECT source, slot FROM sources")
    }

    fn reset_tables(&self, tx: &Tx<'_>) -> Result<()> {
        Ok(tx.connection().execute_batch("DELETE FROM sources")?)
    }
}
