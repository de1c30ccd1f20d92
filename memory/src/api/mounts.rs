//! The operator's calls on files: rescanning, mounting and watching directories.

use std::path::Path;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::Result;

use super::Memory;
use crate::files::{self, Mount, Rescanned};

impl Memory {
    /// Indexes what people have edited, renamed or deleted in the Markdown directories.
    ///
    /// Only changed files are read, and only their changed chunks are indexed again. A file that
    /// cannot be indexed is listed in the result and skipped.
    pub fn rescan(&self) -> Result<Rescanned> {
        self.rescan_with(|_, _| {})
    }

    /// [`Memory::rescan`], which calls `progress` with the number of files read and their total.
    pub fn rescan_with(&self, mut progress: impl FnMut(u64, u64)) -> Result<Rescanned> {
        files::rescan_all(&self.engine.file_store, &mut progress)
    }

    /// Adds a directory to those that a rescan indexes. A mount within another belongs only to the inner one.
    ///
    /// If the directory goes missing, what was indexed stays. If it was moved, mounting its new location
    /// takes over its name and its passages. A Trilith store or backup within it is left out.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a directory inside the store, or one that would be both private and shared.
    ///
    /// ```
    /// # use trilith::{Memory, Mount};
    /// # let (directory, vault) = (tempfile::tempdir()?, tempfile::tempdir()?);
    /// std::fs::write(vault.path().join("acme.md"), "Acme pays late.")?;
    /// let memory = Memory::open(&directory)?;
    /// let mount = memory.mount(&Mount::new(vault.path(), Some("piper".parse()?))?)?;
    /// memory.rescan()?;
    /// assert_eq!(memory.agent("piper")?.recall("Acme")?.hits[0].path, Some(format!("@{}/acme.md", mount.name)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn mount(&self, mount: &Mount) -> Result<Mount> {
        self.engine.file_store.add_mount(mount)
    }

    /// The mounted directories.
    pub fn mounts(&self) -> Result<Vec<Mount>> {
        self.engine.file_store.list_mounts()
    }

    /// [`Memory::rescan_with`] of one directory. A dry run only counts, and the directory need not be mounted.
    #[doc(hidden)]
    pub fn rescan_mount(
        &self,
        mount: &Mount,
        dry_run: bool,
        progress: impl FnMut(u64, u64),
    ) -> Result<Rescanned> {
        self.engine.file_store.rescan_mount(mount, dry_run, progress)
    }

    /// Removes a mounted directory's files from the index. The directory is left as it is, and a private
    /// one does not become part of a mount around it.
    ///
    /// Passages that an export brought without their mount are named by the directory's name, by
    /// `@NAME` as in their paths or, if several spaces have that name, by `SPACE/@NAME`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if `directory` names neither. [`Error::Invalid`] if it names passages in
    /// several spaces, or synced ones, which another host may have mounted.
    pub fn unmount(&self, directory: &Path) -> Result<Rescanned> {
        self.engine.file_store.remove_mount(directory)
    }

    /// Confirms as deleted or emptied the files that a rescan keeps indexed because their directory
    /// is missing, replaced or emptied, or because they are empty. Returns what a rescan then finds.
    ///
    /// [Sync](crate::sync) deletes or empties those files on every host.
    pub fn prune_missing_files(&self) -> Result<Rescanned> {
        self.engine.file_store.prune_missing_files()
    }

    /// Rescans now, whenever a file changes, and every 30 seconds. `report` receives the result of each rescan.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if the system cannot watch files.
    #[cfg(feature = "watch")]
    pub fn watch(
        &self,
        report: impl FnMut(Result<Rescanned>) + Send + 'static,
    ) -> Result<crate::files::Watcher> {
        self.engine.file_store.start_watcher(std::sync::Arc::clone(&self.engine) as _, report)
    }
}
