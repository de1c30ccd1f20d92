//! Reads the files of one space on behalf of one scope. `edit/operations.rs` has the writes.

use std::ops::{Bound, RangeBounds};

use serde::{Deserialize, Serialize};
use trilith_core::{Error, Lines, RecordId, Result, Scope, Space};

use super::FileStore;
use super::erasure::pending;
use super::index::records::compute_file_id;
use super::roots::root::{self, ResolvedPath, Root};
use super::roots::walk::GitignoreMatcher;
use super::tombstones::visibility::compute_visible_text;
use crate::io::disk;

/// The files of one space. Every method checks `scope`.
#[derive(Clone)]
pub(crate) struct ScopedFiles<'a> {
    pub(crate) file_store: &'a FileStore,
    pub(crate) scope: &'a Scope,
    pub(crate) root: Root,
}

impl<'a> ScopedFiles<'a> {
    pub(crate) fn new(file_store: &'a FileStore, scope: &'a Scope, space: Space) -> Self {
        Self { file_store, scope, root: Root::new(&file_store.directory, space) }
    }

    pub(crate) fn space(&self) -> &Space {
        &self.root.space
    }

    /// The space's own directory and its mounts. Empty if the scope may not read the space.
    fn list_readable_roots(&self) -> Result<Vec<Root>> {
        if !self.scope.can_read(self.space()) {
            return Ok(Vec::new());
        }
        let FileStore { store, directory, .. } = self.file_store;
        store.read(|snapshot| Root::list_for_space(directory, snapshot, self.space()))
    }

    /// Reads a range of lines, counted from 1, from the disk. `..` reads them all.
    pub(crate) fn read_lines(&self, path: &str, lines: impl RangeBounds<usize>) -> Result<Excerpt> {
        let text = self.read_visible_text(path)?;
        let bounds: (Bound<usize>, Bound<usize>) =
            (lines.start_bound().cloned(), lines.end_bound().cloned());
        let mut excerpt = Excerpt { text: String::new(), lines: None, total_lines: 0 };
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            excerpt.total_lines = number;
            if bounds.contains(&number) {
                excerpt.text.push_str(line);
                excerpt.lines.get_or_insert(Lines { first: number, last: number }).last = number;
            }
        }
        Ok(excerpt)
    }

    fn read_visible_text(&self, path: &str) -> Result<String> {
        let (file_store, space) = (self.file_store, self.space());
        let roots = self.list_readable_roots()?;
        let root = root::find_root(&roots, path).ok_or_else(|| build_not_found_error(path))?;
        let ResolvedPath { relative, absolute } = root.resolve_path(path)?;
        if GitignoreMatcher::new(root).is_ignored(&relative) {
            let advice = "a `.gitignore` file excludes it from its mount";
            return Err(Error::invalid("path", path, advice));
        }
        let FileStore { store, writer, .. } = file_store;
        if store.read(|snapshot| pending::has_pending_erasure(snapshot, space, &relative))? {
            writer.commit_changes(|tx| {
                pending::finish_erasures_of_file(file_store, tx, space, &relative)
            })?;
        }
        let text = disk::read_text(&absolute)?.ok_or_else(|| build_not_found_error(path))?;
        let (visible_text, _) = store.read(|snapshot| {
            compute_visible_text(file_store, snapshot, space, &relative, Some(&absolute), &text)
        })?;
        Ok(visible_text.into_owned())
    }

    /// The sorted paths of the files on disk. Empty if the scope may not read the space.
    pub(crate) fn list_paths(&self) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for root in self.list_readable_roots()? {
            let files = root.list_markdown_files(&mut Vec::new());
            paths.extend(files.into_iter().map(|(path, _)| path));
        }
        paths.sort();
        Ok(paths)
    }

    /// The id of a file's record.
    pub(crate) fn find_file_id(&self, path: &str) -> Result<RecordId> {
        let key = if root::is_external(path) {
            path.into()
        } else {
            self.root.resolve_path(path)?.relative
        };
        let id = compute_file_id(self.space(), &key);
        let stored =
            self.file_store.store.read(|snapshot| snapshot.find_readable_record(self.scope, id))?;
        stored.map(|_| id).ok_or_else(|| build_not_found_error(path))
    }
}

/// A range of lines of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Excerpt {
    /// The text of the lines, with secrets masked.
    pub text: String,
    /// The line numbers. `None` if the requested range is past the end of the file.
    pub lines: Option<Lines>,
    /// The number of lines in the file.
    pub total_lines: usize,
}

pub(crate) fn build_not_found_error(path: &str) -> Error {
    Error::NotFound { what: "file", name: path.into() }
}
