//! Lists the Markdown files of a root.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::path::Path;
use std::sync::mpsc;

use ignore::{DirEntry, IncrementalIgnore, WalkBuilder};
use trilith_core::Result;

use super::root::{Root, is_external, is_markdown};
use crate::files::index::report::Skipped;

impl Root {
    /// The relative path and the metadata of each Markdown file. Unusable entries go to `skipped`.
    pub(crate) fn list_markdown_files(
        &self,
        skipped: &mut Vec<Skipped>,
    ) -> Vec<(String, Metadata)> {
        if !self.directory.exists() {
            return Vec::new();
        }
        if let Err(reason) = self.check_directory(&self.directory) {
            let reason = reason.unwrap_or("it is an agent's private directory");
            skipped.push(Skipped::new(&self.directory, reason));
            return Vec::new();
        }
        // The filter must be `'static` and `Sync`, so it reports through a channel.
        let (sender, rejected_entries) = mpsc::channel();
        let root = self.clone();
        let mut builder = configure_walker(self);
        builder.filter_entry(move |entry| {
            let result = root.check_entry(entry);
            if let Err(Some(reason)) = result {
                let _ = sender.send(Skipped::new(entry.path(), reason));
            }
            result.is_ok()
        });
        let mut files = Vec::new();
        for entry in builder.build() {
            match entry.and_then(|entry| self.describe_file(&entry)) {
                Ok(file) => files.extend(file),
                Err(error) => skipped.push(describe_error(&self.directory, &error)),
            }
        }
        skipped.extend(rejected_entries.try_iter());
        files
    }

    /// `None` for a directory.
    fn describe_file(&self, entry: &DirEntry) -> Result<Option<(String, Metadata)>, ignore::Error> {
        if entry.depth() == 0 || is_directory(entry) {
            return Ok(None);
        }
        Ok(Some((self.to_relative_path(entry.path()), entry.metadata()?)))
    }

    /// Accepts a Markdown file or a directory to descend into. The error is the reason to report, if any.
    fn check_entry(&self, entry: &DirEntry) -> Result<(), Option<&'static str>> {
        let name = entry.file_name();
        if is_always_ignored(name) || self.is_excluded_path(entry.path()) {
            return Err(None);
        }
        if !self.is_mount() && entry.depth() == 1 && name.to_str().is_some_and(is_external) {
            return Err(Some("a name at the top must not start with `@`"));
        }
        if entry.path_is_symlink() {
            return Err(Some("symbolic links are not followed"));
        }
        if is_directory(entry) {
            self.check_directory(entry.path())?;
        } else if !is_markdown(name.as_ref()) {
            return Err(None);
        }
        name.to_str().map(drop).ok_or(Some("its name is not UTF-8"))
    }

    fn check_directory(&self, directory: &Path) -> Result<(), Option<&'static str>> {
        if self.is_excluded_path(directory) || self.is_excluded_directory(directory) {
            return Err(None);
        }
        if self.is_nested_store(directory) {
            return Err(Some("it is a Trilith store or backup, which holds private files"));
        }
        Ok(())
    }

    fn to_relative_path(&self, absolute_path: &Path) -> String {
        let components =
            absolute_path.strip_prefix(&self.directory).unwrap_or(absolute_path).iter();
        let names: Vec<_> = components.map(OsStr::to_string_lossy).collect();
        [self.prefix.as_str(), &names.join("/")].concat()
    }
}

/// Only the `.gitignore` files within the root apply, so the result is the same for every user.
fn configure_walker(root: &Root) -> WalkBuilder {
    let mut builder = WalkBuilder::new(&root.directory);
    builder.standard_filters(false).git_ignore(root.use_gitignore).require_git(false);
    builder
}

fn is_always_ignored(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "node_modules"
}

fn is_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn describe_error(default_path: &Path, error: &ignore::Error) -> Skipped {
    match error {
        ignore::Error::WithPath { path, err } => describe_error(path, err),
        ignore::Error::WithDepth { err, .. } => describe_error(default_path, err),
        _ => Skipped::new(default_path, error),
    }
}

/// Whether there is any Markdown file under `directory`. It stops at the first.
pub(crate) fn has_markdown_file(directory: &Path) -> bool {
    let mut builder = WalkBuilder::new(directory);
    builder.standard_filters(false).filter_entry(|entry| !is_always_ignored(entry.file_name()));
    builder.build().flatten().any(|entry| !is_directory(&entry) && is_markdown(entry.path()))
}

/// Applies a root's `.gitignore` files to single paths.
pub(crate) struct GitignoreMatcher<'a> {
    root: &'a Root,
    matcher: Option<IncrementalIgnore>,
}

impl<'a> GitignoreMatcher<'a> {
    pub(crate) fn new(root: &'a Root) -> Self {
        let matcher = root.use_gitignore.then(|| configure_walker(root).build_matchers().pop());
        Self { root, matcher: matcher.flatten() }
    }

    /// `path` is one of the root's resolved paths.
    pub(crate) fn is_ignored(&mut self, path: &str) -> bool {
        let path = path.strip_prefix(&self.root.prefix).unwrap_or(path);
        self.matcher.as_mut().is_some_and(|matcher| matcher.matched(path, false).is_ignore())
    }
}
