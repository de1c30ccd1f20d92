//! The operator's calls on a whole store: check, backup, export and import.

use std::io::{Read, Write};
use std::path::Path;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Clock, Result};

use super::{Memory, store_options};
use crate::files::Skipped;
use crate::maintenance::{self, Checked, ExportReport, ImportReport, Maintenance};

impl Memory {
    /// Compares all derived data with the records, and the index with the files on disk. It only
    /// reads, and does not block writers.
    ///
    /// # Errors
    ///
    /// [`Error::Damaged`] if the database or a record is damaged. Only a
    /// backup repairs that.
    pub fn check(&self) -> Result<Checked> {
        self.engine.maintenance.check_store()
    }

    /// [`Memory::check`], then a rebuild of the inconsistent tables and a rescan of the files.
    ///
    /// Recall continues meanwhile, and writers wait. Only a damaged vector needs the embedder again.
    /// There is no rescan while the `files` fault lasts.
    pub fn repair(&self) -> Result<Checked> {
        self.engine.maintenance.repair_store()
    }

    /// Copies the store to a new directory, while others use it. The copy opens as a store.
    ///
    /// It holds the database, the Markdown, the settings and the HTTP server's tokens. A failed
    /// backup leaves nothing in `output_directory`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `output_directory` is not empty, or is inside the store or a directory
    /// that it indexes. [`Error::Io`] if a file or a directory is unreadable, or if an indexed
    /// file is missing or empty.
    pub fn backup(&self, output_directory: impl AsRef<Path>) -> Result<()> {
        self.backup_with_warnings(output_directory).map(drop)
    }

    /// [`Memory::backup`], which also returns what the copy lacks: symbolic links, and files with
    /// unusable names.
    pub fn backup_with_warnings(&self, output_directory: impl AsRef<Path>) -> Result<Vec<Skipped>> {
        self.engine.maintenance.backup_with_warnings(output_directory)
    }

    /// [`Memory::backup_with_warnings`] of a store that cannot be opened, because its file system
    /// is full or read-only. Nothing is written to `store_directory`.
    ///
    /// # Errors
    ///
    /// Those of [`Memory::backup`] and [`Memory::open`], or [`Error::Busy`] if another process
    /// wrote to the database meanwhile.
    pub fn backup_unopened(
        store_directory: impl AsRef<Path>,
        output_directory: impl AsRef<Path>,
    ) -> Result<Vec<Skipped>> {
        Maintenance::backup_unopened(store_directory, output_directory, |directory| {
            store_options::build_store_options(Clock::default(), directory)
        })
    }

    /// Writes every record, file and tombstone as JSON lines, and returns the number of records.
    ///
    /// The files are rescanned first, and written as they are, with any secrets that a person put
    /// in them. Derived data, jobs and `trilith.toml` are left out.
    ///
    /// # Errors
    ///
    /// [`Error::Io`], naming the path, if a file or a directory is unreadable, a file is over the
    /// size limit, or an indexed file is missing or empty.
    ///
    /// ```
    /// # use trilith::Memory;
    /// # let (old_directory, new_directory) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// let (old, new, mut lines) = (Memory::open(&old_directory)?, Memory::open(&new_directory)?, Vec::new());
    /// old.agent("piper")?.note("Acme pays late")?;
    /// old.export(&mut lines)?;
    /// new.import(&lines[..])?;
    /// assert_eq!(new.agent("piper")?.recall("Acme")?.hits.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn export(&self, output: impl Write) -> Result<u64> {
        Ok(self.export_with_report(None, output)?.record_count)
    }

    /// [`Memory::export`] of one person's records, with every agent, profile and room.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a blank identity.
    pub fn export_person(&self, identity: &str, output: impl Write) -> Result<u64> {
        Ok(self.export_with_report(Some(identity), output)?.record_count)
    }

    /// [`Memory::export`] or, with an `identity`, [`Memory::export_person`], with a full report.
    pub fn export_with_report(
        &self,
        identity: Option<&str>,
        output: impl Write,
    ) -> Result<ExportReport> {
        self.engine.maintenance.export_with_report(identity, output)
    }

    /// [`Memory::export_with_report`] to a new file that only its owner can read. A failed export
    /// leaves no file at `path`.
    ///
    /// # Errors
    ///
    /// Those of [`Memory::export`], [`Error::Io`] if `path` exists, or [`Error::Invalid`] if the
    /// store would index `path` as Markdown.
    pub fn export_to_file(
        &self,
        identity: Option<&str>,
        path: impl AsRef<Path>,
    ) -> Result<ExportReport> {
        self.engine.maintenance.export_to_file(identity, path)
    }

    /// Merges an [export](Memory::export) into this store. It is idempotent, so a second call completes
    /// an import that failed.
    ///
    /// What this store has forgotten stays forgotten. The export's tombstones erase the same
    /// records here, except those that this store made independently. A file loses only the text
    /// that was forgotten: of two versions the later wins, and the other is kept as a conflict copy.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `input` is not an export, or if both stores have participants and
    /// different salts.
    pub fn import(&self, input: impl Read) -> Result<ImportReport> {
        maintenance::run_import(&self.engine.file_store, input, false)
    }

    /// Reports what [`Memory::import`] would do, and changes nothing.
    pub fn preview_import(&self, input: impl Read) -> Result<ImportReport> {
        maintenance::run_import(&self.engine.file_store, input, true)
    }
}
