//! Lists a source's directories, and detects changes to its files.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The size and modification time of a file, and of its write-ahead log.
pub(crate) type FileSignature = [Option<(u64, SystemTime)>; 2];

pub(crate) fn read_file_signature(path: &Path) -> FileSignature {
    [path.into(), append_suffix(path, "-wal")].map(|path: PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    })
}

pub(crate) fn append_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Returns the sorted entries of `directory` that are not hidden, or none if it cannot be read.
pub(crate) fn list_visible_entries(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = entries.filter(|path| !get_file_name(path).starts_with('.')).collect();
    paths.sort();
    paths
}

/// Returns the last component of `path`, or `""` if it has none or it is not UTF-8.
pub(crate) fn get_file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
