//! Compares the store's own Markdown directories with the index, without changing either.
//!
//! A backup, an export and a check use it to distinguish a complete set of files from a partial one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use trilith_core::store::{Snapshot, Store};
use trilith_core::{Error, Result, limits};

use super::records::{self, compute_file_id};
use super::report::Skipped;
use super::{absence, file_state};
use crate::files::roots::layout::Layout;
use crate::files::roots::mount;
use crate::files::roots::root::{self, Root, is_external};
use crate::io::disk;

const MISSING_FILE: &str =
    "the file is indexed, but missing (restore it, or run `trilith index --prune`)";
const EMPTIED_FILE: &str = "the file is empty, but had text when it was indexed \
    (restore it, or run `trilith index --prune`)";

/// The files on disk, and those that should be there.
#[derive(Default)]
pub(crate) struct FileAudit {
    /// The path of each readable file, relative to the store's directory.
    pub(crate) readable: Vec<PathBuf>,
    /// Unreadable files and directories, and indexed ones that are missing or empty.
    pub(crate) unavailable: Vec<Skipped>,
    /// Readable files over [`limits::FILE`].
    pub(crate) oversized: Vec<Skipped>,
    /// Entries that are never indexed, such as symbolic links.
    pub(crate) ignored: Vec<Skipped>,
}

/// Fails with the path and the reason of each of `problems`, if there are any.
pub(crate) fn refuse_incomplete(operation: &str, problems: &[Skipped]) -> Result<()> {
    const MAX_LISTED: usize = 10;
    let Some((first, others)) = problems.split_first() else { return Ok(()) };
    let mut message = format!("{}, so the {operation} would be incomplete", first.reason);
    for Skipped { path, reason } in others.iter().take(MAX_LISTED) {
        message.push_str(&format!("\n{path}: {reason}"));
    }
    if others.len() > MAX_LISTED {
        message.push_str(&format!("\nand {} more", others.len() - MAX_LISTED));
    }
    Err(Error::Io { path: first.path.clone().into(), cause: std::io::Error::other(message) })
}

/// Audits the directories under `store_directory` against the index of `store`.
pub(crate) fn audit_files(store: &Store, store_directory: &Path) -> Result<FileAudit> {
    let first = store.read(|snapshot| audit_snapshot(store_directory, snapshot))?;
    if first.unavailable.is_empty() {
        return Ok(first);
    }
    // A file that a writer removed during the walk is missing only for the older snapshot.
    let mut second = store.read(|snapshot| audit_snapshot(store_directory, snapshot))?;
    let first_paths: BTreeSet<_> = first.unavailable.iter().map(|problem| &problem.path).collect();
    second
        .unavailable
        .retain(|problem| problem.reason != MISSING_FILE || first_paths.contains(&problem.path));
    Ok(second)
}

fn audit_snapshot(store_directory: &Path, snapshot: &Snapshot<'_>) -> Result<FileAudit> {
    let mut audit = FileAudit::default();
    for root in list_own_roots(store_directory, snapshot, &mut audit)? {
        audit.add_root(store_directory, snapshot, &root)?;
    }
    Ok(audit)
}

/// The mounted directories that cannot be read whole. Their passages stay indexed meanwhile.
pub(crate) fn audit_mounts(
    store_directory: &Path,
    snapshot: &Snapshot<'_>,
) -> Result<Vec<Skipped>> {
    let layout = Layout::load_for_store(store_directory, snapshot)?;
    let mut problems = Vec::new();
    for mount in &layout.mounts {
        let mut skipped = Vec::new();
        layout.build_mounted_root(mount).list_markdown_files(&mut skipped);
        let paths = skipped.into_iter().map(|skipped| PathBuf::from(skipped.path));
        let directories = paths.filter(|path| !path.is_symlink() && path.is_dir());
        let directories: BTreeSet<_> = directories.chain([mount.folder.clone()]).collect();
        for directory in directories {
            problems.extend(directory.read_dir().err().map(|error| Skipped::new(directory, error)));
        }
    }
    Ok(problems)
}

/// The real path of each directory whose Markdown is indexed, or would be once it exists.
pub(crate) fn list_indexed_directories(
    store_directory: &Path,
    snapshot: &Snapshot<'_>,
) -> Result<Vec<PathBuf>> {
    let roots = list_own_roots(store_directory, snapshot, &mut FileAudit::default())?;
    let own_directories = roots.into_iter().map(|root| root.directory);
    let mounted_directories = mount::load_mounts(snapshot)?.into_iter().map(|mount| mount.folder);
    let directories =
        own_directories.chain(mounted_directories).chain([store_directory.join("agents")]);
    Ok(directories.map(|directory| directory.canonicalize().unwrap_or(directory)).collect())
}

fn list_own_roots(
    store_directory: &Path,
    snapshot: &Snapshot<'_>,
    audit: &mut FileAudit,
) -> Result<Vec<Root>> {
    let agents_directory = store_directory.join("agents");
    match agents_directory.read_dir() {
        Ok(entries) => {
            for entry in entries {
                let path = entry.map_err(Error::io(&agents_directory))?.path();
                if let Err(error) = path.metadata() {
                    audit.add_inaccessible(&path, &error);
                }
            }
        }
        Err(error) => audit.add_inaccessible(&agents_directory, &error),
    }
    let spaces = root::list_own_spaces(store_directory, snapshot, &mut audit.ignored)?;
    // The layout keeps a private directory out of a linked directory around it.
    let layout = Layout::load_for_store(store_directory, snapshot)?;
    Ok(spaces.iter().map(|space| layout.build_own_root(space)).collect())
}

impl FileAudit {
    fn add_root(
        &mut self,
        store_directory: &Path,
        snapshot: &Snapshot<'_>,
        root: &Root,
    ) -> Result<()> {
        if let Err(error) = root.directory.read_dir() {
            self.add_inaccessible(&root.directory, &error);
        }
        let mut skipped_entries = Vec::new();
        let files = root.list_markdown_files(&mut skipped_entries);
        let mut unlisted_files = file_state::load_trusted_stats(snapshot, &root.space)?;
        for (path, metadata) in &files {
            let id = compute_file_id(&root.space, path);
            let absolute_path = root.to_absolute_path(path);
            let is_indexed = unlisted_files.remove(&id).is_some();
            if is_indexed && metadata.len() == 0 && records::has_passages(snapshot, id)? {
                self.add_unavailable(&absolute_path, EMPTIED_FILE);
            }
            if !is_indexed && let Err(error) = root.resolve_path(path) {
                self.ignored.push(Skipped::new(&absolute_path, error));
            }
            self.add_file(store_directory, &absolute_path, metadata);
        }

        let mut absent_paths = Vec::new();
        for id in unlisted_files.into_keys() {
            if let Some(path) = records::find_path(snapshot, id)?.filter(|path| !is_external(path))
            {
                absent_paths.push(root.to_absolute_path(&path));
            }
        }
        absent_paths.sort();
        for skipped in skipped_entries {
            let path = Path::new(&skipped.path);
            let absent_count = absent_paths.len();
            absent_paths.retain(|absent_path| !absent_path.starts_with(path));
            if absent_paths.len() < absent_count || is_unreadable(path) {
                self.add_unavailable(path, &skipped.reason);
            } else if path.symlink_metadata().is_ok() || skipped.path.contains('\u{FFFD}') {
                // A name that is not UTF-8 is reported with U+FFFD, and so names no file.
                self.ignored.push(skipped);
            }
        }
        let is_emptied = files.is_empty() && absent_paths.len() > 1;
        for path in absent_paths {
            self.add_absent(root, &path, is_emptied);
        }
        Ok(())
    }

    fn add_file(&mut self, store_directory: &Path, path: &Path, metadata: &std::fs::Metadata) {
        // Opening a FIFO would block.
        if !metadata.is_file() {
            return self.ignored.push(Skipped::new(path, "it is not a regular file"));
        }
        if let Err(error) = File::open(path) {
            return self.add_inaccessible(path, &error);
        }
        if let Err(error) = limits::FILE.check_size(disk::get_size(metadata)) {
            self.oversized.push(Skipped::new(path, error));
        }
        self.readable.extend(path.strip_prefix(store_directory).map(PathBuf::from));
    }

    /// Classifies an indexed file that the directory walk did not find.
    fn add_absent(&mut self, root: &Root, path: &Path, is_root_emptied: bool) {
        const LOST_DIRECTORY: &str = "the directory is missing or empty, but has indexed files \
            (restore it, or run `trilith index --prune`)";
        match (absence::find_missing_parent(root, path), path.symlink_metadata()) {
            (Some(directory), _) => self.add_unavailable(directory, LOST_DIRECTORY),
            _ if is_root_emptied => self.add_unavailable(&root.directory, LOST_DIRECTORY),
            (None, Err(error)) if error.kind() != ErrorKind::NotFound => {
                self.add_unavailable(path, error)
            }
            (None, _) => self.add_unavailable(path, MISSING_FILE),
        }
    }

    /// A path that does not exist is no problem by itself, unless a symbolic link points to it.
    fn add_inaccessible(&mut self, path: &Path, error: &std::io::Error) {
        if error.kind() != ErrorKind::NotFound {
            self.add_unavailable(path, error);
        } else if path.is_symlink() {
            self.add_unavailable(path, "the target of the symbolic link is missing");
        }
    }

    fn add_unavailable(&mut self, path: &Path, reason: impl std::fmt::Display) {
        let problem = Skipped::new(path, reason);
        // The files of one directory are visited consecutively.
        if self.unavailable.last().is_none_or(|last| last.path != problem.path) {
            self.unavailable.push(problem);
        }
    }
}

fn is_unreadable(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(metadata) => metadata.is_dir() && path.read_dir().is_err(),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}
