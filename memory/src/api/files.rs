//! Layers 1 and 2: reading and writing Markdown files.

use std::fmt;
use std::ops::RangeBounds;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Kind, Layer, RecordId, Result, Space};

use super::Handle;
use crate::files::{self, Excerpt, ScopedFiles, Written};
use crate::recall::{Context, Recall};

/// A directory of Markdown: an agent's own, or the team's.
///
/// Paths are relative, use `/`, and end in `.md`. One that leaves the directory, names a hidden file
/// or passes through a symbolic link is [`Error::Invalid`]. One that starts with `@` is in a
/// [`Mount`](crate::Mount), and can only be read.
///
/// ```
/// # let directory = tempfile::tempdir()?;
/// let piper = trilith::Memory::open(&directory)?.agent("piper")?;
/// piper.files().write("clients/acme.md", "# Acme\n\n## Billing\nPays late.\n")?;
///
/// let hit = &piper.files().search("who pays late?")?.hits[0];
/// assert_eq!(hit.path.as_deref(), Some("clients/acme.md"));
/// assert_eq!(piper.files().read("clients/acme.md", 4..=4)?.text, "Pays late.\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Files<'a> {
    pub(super) handle: &'a Handle,
    inner: ScopedFiles<'a>,
}

impl<'a> Files<'a> {
    pub(super) fn new(handle: &'a Handle, space: Space) -> Self {
        Self { handle, inner: ScopedFiles::new(&handle.engine.file_store, &handle.scope, space) }
    }

    pub(crate) fn space(&self) -> &Space {
        self.inner.space()
    }

    /// The text that the index has for `path`, or `None` if that is absent or not readable.
    pub(crate) fn read_indexed_text(&self, path: &str) -> Result<Option<String>> {
        let Handle { engine, scope } = self.handle;
        let id = RecordId::from_key(self.space(), Kind::File, path);
        engine.store.read(|snapshot| {
            let Some(file) = snapshot.find_readable_record(scope, id)? else { return Ok(None) };
            files::load_indexed_text(&engine.file_store, snapshot, &file.record).map(Some)
        })
    }

    /// Reads a range of lines, counted from 1, from the disk. `..` reads them all.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if the file is missing or the handle may not read this directory.
    pub fn read(&self, path: &str, lines: impl RangeBounds<usize>) -> Result<Excerpt> {
        self.inner.read_lines(path, lines)
    }

    /// The paths of the files on disk, in order. Empty if the handle may not read this directory.
    pub fn list(&self) -> Result<Vec<String>> {
        self.inner.list_paths()
    }

    /// The id of a file's record.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if the file is not readable, or is not indexed yet.
    pub fn id(&self, path: &str) -> Result<RecordId> {
        self.inner.find_file_id(path)
    }

    /// Creates or replaces a file atomically. Secrets in `text` are masked first.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], [`Error::TooLarge`], or [`Error::Invalid`] for an invalid `path`, for text that
    /// would put a mask in place of a secret that a person wrote there, or for a synced file that
    /// this host has lost. After any error the file is as it was.
    pub fn write(&self, path: &str, text: &str) -> Result<Written> {
        self.inner.replace_text(path, text)
    }

    /// Appends whole lines to a file, which is created if needed. The errors are those of [`Files::write`].
    pub fn append(&self, path: &str, text: &str) -> Result<Written> {
        self.inner.append_text(path, text)
    }

    /// Removes a file with its history. An indexed file that is missing on disk is removed too.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], [`Error::Invalid`] for an invalid `path`, or [`Error::NotFound`].
    pub fn remove(&self, path: &str) -> Result<()> {
        self.inner.remove_file(path)
    }

    /// Recalls from this directory alone.
    pub fn search(&self, recall: impl Into<Recall>) -> Result<Context> {
        let layer = if *self.space() == Space::Shared { Layer::Shared } else { Layer::Private };
        self.handle.recall(recall.into().layers([layer]))
    }

    /// Puts a file first in every recall that may read it, as [`Handle::pin`] does.
    pub fn pin(&self, path: &str) -> Result<()> {
        self.handle.pin(self.id(path)?)
    }

    /// Undoes [`Files::pin`].
    pub fn unpin(&self, path: &str) -> Result<()> {
        self.handle.unpin(self.id(path)?)
    }
}

impl fmt::Debug for Files<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Files").field(self.handle).field(self.space()).finish()
    }
}

impl Handle {
    /// Appends `text`, with the current time, to the agent's daily note.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], [`Error::Invalid`] if `text` is blank, or [`Error::TooLarge`].
    pub fn note(&self, text: &str) -> Result<Written> {
        self.files().inner.append_note(text)
    }
}
