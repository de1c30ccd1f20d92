//! The other files that contain versions of an own file: conflict copies and editors' backups.

use std::path::PathBuf;

use trilith_core::{Record, RecordId, Result};

use crate::files::FileStore;
use crate::files::index::records::{compute_file_id, get_path};
use crate::files::roots::root::{Root, is_external, is_markdown};
use crate::io::disk;

/// Those of `original_path` and its conflict copies that are on disk.
pub(crate) fn list_version_paths(root: &Root, original_path: &str) -> Vec<String> {
    let stem = original_path.rsplit_once('.').map_or(original_path, |(stem, _)| stem);
    let copy_prefix = [stem, CONFLICT_MARKER].concat();
    let mut paths = root.list_siblings(original_path);
    paths.retain(|path| path == original_path || path.starts_with(&copy_prefix));
    paths
}

/// The id and the text of each conflict copy of `file`.
pub(crate) fn read_conflict_copies(
    file_store: &FileStore,
    file: &Record,
) -> Result<Vec<(RecordId, String)>> {
    let root = Root::new(&file_store.directory, file.space.clone());
    let path = get_path(file);
    let mut copies = Vec::new();
    if is_external(path) || get_original_path(path) != path {
        return Ok(copies);
    }
    for copy_path in list_version_paths(&root, path).iter().filter(|other| *other != path) {
        let text = root.read_text(copy_path)?;
        copies.extend(text.map(|text| (compute_file_id(&file.space, copy_path), text)));
    }
    Ok(copies)
}

/// The backups and swap files that editors have left beside the own file of `record`, or beside
/// its conflict copies. They belong to the user, so a forget reports them and does not change them.
pub(crate) fn list_editor_backups(file_store: &FileStore, record: &Record) -> Vec<PathBuf> {
    if is_external(get_path(record)) {
        return Vec::new();
    }
    let original_path = get_original_path(get_path(record));
    let file_name = original_path.rsplit('/').next().unwrap_or_default();
    let location =
        Root::new(&file_store.directory, record.space.clone()).to_absolute_path(&original_path);
    let entries = disk::get_parent(&location).read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| is_backup_name(&entry.file_name().to_string_lossy(), file_name))
        .map(|entry| entry.path())
        .collect()
}

/// For `plan.md`: `plan.md~`, `plan.md.bak`, `.plan.md.swp`, `#plan.md#`, `plan.bak` and the like.
fn is_backup_name(name: &str, file_name: &str) -> bool {
    let (stem, extension) = file_name.rsplit_once('.').unwrap_or((file_name, ""));
    let is_indexed = is_markdown(name.as_ref()) && !name.starts_with('.');
    let suffix = [name, name.trim_start_matches(['.', '#', '~'])]
        .into_iter()
        .find_map(|name| name.strip_prefix(stem)?.strip_prefix('.'));
    let is_backup_suffix = |suffix: &str| {
        suffix.starts_with(extension)
            || suffix.starts_with(&CONFLICT_MARKER[1..])
            || ["bak", "backup", "old", "orig", "tmp"].contains(&suffix)
    };
    !is_indexed && suffix.is_some_and(is_backup_suffix)
}

/// A conflict copy of `plan.md` is named `plan.conflict-HASH.md`.
pub(crate) const CONFLICT_MARKER: &str = ".conflict-";

/// The path of the file that `path` is a conflict copy of, or else `path`.
pub(crate) fn get_original_path(path: &str) -> String {
    let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
    format!("{}.{extension}", stem.split(CONFLICT_MARKER).next().unwrap_or(stem))
}

/// Whether `path` has the name of a conflict copy.
pub(crate) fn is_conflict_copy(path: &str) -> bool {
    path.contains(CONFLICT_MARKER) && !is_external(path)
}
