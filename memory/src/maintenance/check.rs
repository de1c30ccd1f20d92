//! Checks the database, the derived tables and the files.

use serde::{Deserialize, Serialize};
use trilith_core::Result;

use super::Maintenance;
use crate::files::{self, Skipped};
use crate::jobs::embedding;

/// The entry of [`Checked::faults`] for files that cannot be read or indexed.
const FILES_FAULT: &str = "files";

/// What a check found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checked {
    /// The derived data that disagreed with the records: `sources`, `keywords`, `graph`, `pins`,
    /// `vectors`, or `embedding jobs`. Also `files`, if a file or a directory is unreadable, a file
    /// is over the size limit, or a mount or an indexed file is missing or empty.
    pub faults: Vec<String>,
    /// Whether all of that has been repaired.
    pub rebuilt: bool,
    /// The paths of the `files` fault.
    #[serde(default)]
    pub files: Vec<Skipped>,
}

impl Maintenance {
    /// Compares all derived data with the records, and the index with the files on disk. It only
    /// reads, and holds up no writer.
    pub(crate) fn check_store(&self) -> Result<Checked> {
        self.check_files(self.check_tables()?)
    }

    pub(crate) fn repair_store(&self) -> Result<Checked> {
        let table_faults = self.check_tables()?;
        table_faults.iter().try_for_each(|name| self.store.rebuild_projection(name))?;
        if !table_faults.is_empty() {
            self.file_store.writer.commit_changes(|tx| embedding::enqueue_all_records(tx))?;
        }
        let mut checked = self.check_files(table_faults)?;
        if !checked.faults.iter().any(|fault| fault == FILES_FAULT) {
            self.file_store.rescan_all()?;
            checked.rebuilt = !checked.faults.is_empty();
        }
        Ok(checked)
    }

    fn check_tables(&self) -> Result<Vec<String>> {
        let mut faults: Vec<_> =
            self.store.check_projections()?.into_iter().map(String::from).collect();
        if self
            .store
            .read(|snapshot| embedding::has_missing_jobs(&self.file_store.keywords, snapshot))?
        {
            faults.push("embedding jobs".into());
        }
        Ok(faults)
    }

    /// Adds the state of the files to `faults`.
    fn check_files(&self, mut faults: Vec<String>) -> Result<Checked> {
        let store_directory = &self.file_store.directory;
        let audit = files::audit_files(&self.store, store_directory)?;
        let mount_problems =
            self.store.read(|snapshot| files::audit_mounts(store_directory, snapshot))?;
        let problems = [audit.unavailable, audit.oversized, mount_problems].concat();
        if !problems.is_empty() {
            faults.push(FILES_FAULT.into());
        }
        Ok(Checked { faults, rebuilt: false, files: problems })
    }
}
