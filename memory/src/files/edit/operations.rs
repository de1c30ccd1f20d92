//! The writes of [`ScopedFiles`]: replace, append, note and remove.

use serde::{Deserialize, Serialize};
use trilith_core::store::Tx;
use trilith_core::{Error, Result, Space, limits};

use super::append::Append;
use super::transactional;
use crate::files::erasure::pending;
use crate::files::index::file_state::FileState;
use crate::files::index::reindex::{self, RevisionPolicy};
use crate::files::index::{absence, records};
use crate::files::roots::layout::Layout;
use crate::files::roots::root::{ResolvedPath, Root};
use crate::files::scoped::{ScopedFiles, build_not_found_error};
use crate::io::disk;
use crate::markers;
use crate::redact::MASK;

impl ScopedFiles<'_> {
    /// Creates or replaces a file atomically. Secrets in `text` are masked first.
    pub(crate) fn replace_text(&self, path: &str, text: &str) -> Result<Written> {
        let Self { file_store, scope, .. } = self;
        let (text, masked) = self.sanitize_text(text)?;
        self.write_file(path, |tx, root, file| {
            // Writing back the result of `read` would overwrite a person's secret with its mask.
            let has_secret = |old_text: String| file_store.masker.mask_text(&old_text).1 > 0;
            if text.contains(MASK) && disk::read_text(&file.absolute)?.is_some_and(has_secret) {
                let advice = "it holds a secret that this text would replace with its mask; \
                    append to it, or edit it by hand";
                return Err(Error::invalid("file", path, advice));
            }
            transactional::replace_file(tx, &file.absolute, &text)?;
            reindex::reindex_path(file_store, tx, root, &file.relative, Some(scope.agent()))?
                .into_result()
        })?;
        Ok(Written { path: path.into(), masked })
    }

    pub(crate) fn append_text(&self, path: &str, text: &str) -> Result<Written> {
        let (text, masked) = self.sanitize_text(text)?;
        self.append_lines(path, "", &text)?;
        Ok(Written { path: path.into(), masked })
    }

    /// Removes a file with its history. An indexed file that is missing on disk is removed too.
    pub(crate) fn remove_file(&self, path: &str) -> Result<()> {
        self.change_file(path, |tx, root, file| {
            let id = records::compute_file_id(&root.space, &file.relative);
            let was_on_disk = transactional::remove_file(tx, &file.absolute)?;
            if !was_on_disk && FileState::load_row(tx, &root.space, id)?.is_none() {
                return Err(build_not_found_error(path));
            }
            reindex::remove_records(
                self.file_store,
                tx,
                &root.space,
                &file.relative,
                RevisionPolicy::Erase,
            )
        })
    }

    /// Returns `text` without recalled blocks and with secrets masked, and the number of secrets.
    fn sanitize_text(&self, text: &str) -> Result<(String, usize)> {
        limits::FILE.check_size(text.len())?;
        let mut text = text.to_owned();
        markers::strip_rendered(&mut text);
        let masked = self.file_store.masker.mask_in_place(&mut text);
        Ok((text, masked))
    }

    fn append_lines(&self, path: &str, title: &str, lines: &str) -> Result<()> {
        let Self { file_store, scope, .. } = self;
        self.write_file(path, |tx, root, file| {
            Append { file_store, root, file, writer: scope.agent() }.append_lines(tx, title, lines)
        })
    }

    /// [`Self::change_file`] for a change that may create the file.
    fn write_file(
        &self,
        path: &str,
        write: impl FnOnce(&mut Tx<'_>, &Root, &ResolvedPath) -> Result<()>,
    ) -> Result<()> {
        self.change_file(path, |tx, root, file| {
            absence::refuse_lost_synced_file(self.file_store, tx, root, &file.relative)?;
            if disk::is_missing(&file.absolute) {
                pending::cancel_erasure(tx, &root.space, &file.relative)?;
                absence::detect_emptied_directory(self.file_store, tx, root, &file.absolute)?;
            }
            write(tx, root, file)
        })
    }

    /// Runs `change` in a transaction, once any pending erasure of the file is finished.
    fn change_file(
        &self,
        path: &str,
        change: impl FnOnce(&mut Tx<'_>, &Root, &ResolvedPath) -> Result<()>,
    ) -> Result<()> {
        let Self { file_store, scope, .. } = self;
        scope.check_write(self.space())?;
        file_store.writer.commit_changes(|tx| {
            // Only the shared directory has readers from whom a nested directory can be private.
            let root = match self.space() {
                Space::Shared => &Layout::load_for_store(&file_store.directory, tx)?
                    .build_own_root(&Space::Shared),
                _ => &self.root,
            };
            let file = root.resolve_path(path)?;
            pending::finish_erasures_of_file(file_store, tx, &root.space, &file.relative)?;
            change(tx, root, &file)
        })
    }

    /// Appends a timed entry to the agent's note for today.
    pub(crate) fn append_note(&self, text: &str) -> Result<Written> {
        limits::TEXT.check_size(text.len())?;
        let (text, masked) = self.sanitize_text(text)?;
        limits::TEXT.check_required_text("note", &text)?;
        let now = self.file_store.store.clock().now().local();
        let path = format!("memory/{}.md", now.date());
        let title = format!("# {}\n\n", now.date());
        // Indentation keeps further lines within the list item, even headings and code fences.
        let text = disk::normalize_line_endings(text.trim()).replace('\n', "\n  ");
        let entry = format!("- {} {text}", now.strftime("%H:%M"));
        self.append_lines(&path, &title, &entry)?;
        Ok(Written { path, masked })
    }
}

/// The result of writing to a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Written {
    /// The file's path, relative to its space's directory.
    pub path: String,
    /// The number of secrets that were masked.
    pub masked: usize,
}
