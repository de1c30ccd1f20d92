//! Distinguishes the deliberate deletion of a file from an accident.
//!
//! A missing file is deleted only if its directory is the one in which it was indexed, and has not
//! lost all of two or more files. In every other case, and if it is unreadable or has been
//! truncated to nothing, the file is unavailable: its records stay, nothing is replicated, and a
//! synced file is fetched again.

use std::path::Path;

use foldhash::HashMap;
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Error, Result, Space};

use super::file_state::{self, Availability, FileState};
use super::records::{self, compute_file_id};
use super::reindex::{self, ReindexOutcome, RevisionPolicy};
use super::report::Skipped;
use crate::files::FileStore;
use crate::files::roots::root::{Root, get_directory_prefix, is_external};
use crate::files::roots::walk;
use crate::io::disk;

/// Matches no directory, so that the files of an emptied one stay unavailable when it is used again.
const EMPTIED_DIRECTORY_ID: i64 = 0;

const ADVICE: &str =
    "its passages stay indexed until it is restored or `trilith index --prune` runs";

/// The indexed files of one root, as they were before any was reindexed.
pub(crate) struct Inventory {
    /// Sorted by path.
    files: Vec<(String, FileState)>,
    /// Whether any indexed file is on disk, by directory prefix.
    has_file_on_disk: HashMap<String, bool>,
}

impl Inventory {
    pub(crate) fn load_for_root(snapshot: &Snapshot<'_>, root: &Root) -> Result<Self> {
        let mut files = Vec::new();
        for id in file_state::load_trusted_stats(snapshot, &root.space)?.into_keys() {
            let path = records::find_path(snapshot, id)?;
            let Some(path) = path.filter(|path| root.contains_path(path)) else { continue };
            if let Some(state) = FileState::load_row(snapshot, &root.space, id)? {
                files.push((path, state));
            }
        }
        files.sort_by(|(left, _), (right, _)| left.cmp(right));
        Ok(Self { files, has_file_on_disk: HashMap::default() })
    }

    pub(crate) fn into_unavailable_paths(self) -> impl Iterator<Item = String> {
        let files = self.files.into_iter();
        files
            .filter(|(_, state)| state.availability != Availability::Available)
            .map(|(path, _)| path)
    }

    fn list_files_under<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = &'a (String, FileState)> {
        let start = self.files.partition_point(|(path, _)| path.as_str() < prefix);
        self.files[start..].iter().take_while(move |(path, _)| path.starts_with(prefix))
    }

    fn has_file_on_disk(&mut self, root: &Root, prefix: &str) -> bool {
        if let Some(has_file) = self.has_file_on_disk.get(prefix) {
            return *has_file;
        }
        let has_file =
            self.list_files_under(prefix).any(|(path, _)| root.to_absolute_path(path).exists());
        self.has_file_on_disk.insert(prefix.into(), has_file);
        has_file
    }

    /// Whether the directory `prefix` has lost all of two or more files.
    fn is_emptied(&mut self, root: &Root, prefix: &str, directory_id: i64) -> bool {
        // The files of an earlier loss do not count.
        let is_recent = |(_, state): &&(String, FileState)| {
            state.availability == Availability::Available
                || state.directory_id == Some(directory_id)
        };
        !self.has_file_on_disk(root, prefix)
            && self.list_files_under(prefix).filter(is_recent).nth(1).is_some()
    }

    /// Marks a missing file as unavailable and returns the reason, or returns `None` if it was deleted.
    pub(crate) fn mark_unless_deleted(
        &mut self,
        file_store: &FileStore,
        tx: &Tx<'_>,
        root: &Root,
        path: &str,
    ) -> Result<Option<Skipped>> {
        let id = compute_file_id(&root.space, path);
        let Some(mut state) = FileState::load_row(tx, &root.space, id)? else { return Ok(None) };
        let absolute_path = root.to_absolute_path(path);
        let directory = disk::get_parent(&absolute_path);
        let prefix = get_directory_prefix(path);
        let (directory, condition) =
            match (file_state::read_directory_id(directory), state.directory_id) {
                (None, _) => {
                    (find_missing_parent(root, &absolute_path).unwrap_or(directory), "is missing")
                }
                (_, Some(EMPTIED_DIRECTORY_ID)) => (directory, "has been emptied"),
                (current_id, indexed_id) if current_id != indexed_id => {
                    (directory, "has been replaced by one that lacks some files")
                }
                (Some(id), _) if self.is_emptied(root, prefix, id) => {
                    state.directory_id = Some(EMPTIED_DIRECTORY_ID);
                    (directory, "has been emptied")
                }
                _ => return Ok(None),
            };
        let is_root_intact = self.has_file_on_disk(root, "");
        let availability =
            if is_root_intact { Availability::Hidden } else { Availability::Unavailable };
        mark_lost(file_store, tx, root, path, state, availability)?;
        Ok(Some(Skipped::new(directory, format!("the directory {condition}; {ADVICE}"))))
    }
}

pub(crate) fn describe_missing_root(root: &Root) -> Skipped {
    Skipped::new(&root.directory, format!("the directory is missing; {ADVICE}"))
}

/// The topmost directory of `root` above `absolute_path` that does not exist.
pub(crate) fn find_missing_parent<'a>(root: &Root, absolute_path: &'a Path) -> Option<&'a Path> {
    root.list_parents(absolute_path).filter(|parent| !parent.is_dir()).last()
}

/// Deletes or keeps the records of a file that is found missing outside a rescan.
pub(crate) fn handle_missing_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
) -> Result<ReindexOutcome> {
    let id = compute_file_id(&root.space, path);
    let Some(state) = FileState::load_row(tx, &root.space, id)? else {
        return Ok(ReindexOutcome::Removed);
    };
    if tx.find_record(id)?.is_none() {
        file_state::delete_file_state(tx, &root.space, id)?;
        return Ok(ReindexOutcome::Removed);
    }
    if state.availability == Availability::Available || state.observed_stat.is_some() {
        let mut inventory = Inventory::load_for_root(tx, root)?;
        if inventory.mark_unless_deleted(file_store, tx, root, path)?.is_none() {
            reindex::remove_records(file_store, tx, &root.space, path, RevisionPolicy::Keep)?;
            return Ok(ReindexOutcome::Removed);
        }
        // The rest of a lost directory is marked now, so that the inventory is loaded only once.
        mark_missing_files(file_store, tx, root, inventory)?;
    } else if !records::has_passages(tx, id)? {
        // Another host has deleted it, and kept its history under an empty version.
        file_state::delete_file_state(tx, &root.space, id)?;
        return Ok(ReindexOutcome::Removed);
    }
    let reason = format!("the file is missing; {ADVICE}");
    Ok(ReindexOutcome::Unavailable(Skipped::new(root.to_absolute_path(path), reason)))
}

fn mark_missing_files(
    file_store: &FileStore,
    tx: &Tx<'_>,
    root: &Root,
    mut inventory: Inventory,
) -> Result<()> {
    let paths = inventory.files.iter().map(|(path, _)| path);
    let missing_paths: Vec<_> =
        paths.filter(|path| disk::is_missing(&root.to_absolute_path(path))).cloned().collect();
    for path in missing_paths {
        inventory.mark_unless_deleted(file_store, tx, root, &path)?;
    }
    Ok(())
}

/// Runs before `absolute_path` is created. A new file in an emptied directory would otherwise make
/// the loss of the others look deliberate.
pub(crate) fn detect_emptied_directory(
    file_store: &FileStore,
    tx: &Tx<'_>,
    root: &Root,
    absolute_path: &Path,
) -> Result<()> {
    match root.list_parents(absolute_path).find(|parent| parent.is_dir()) {
        Some(directory) if !walk::has_markdown_file(directory) => {
            mark_missing_files(file_store, tx, root, Inventory::load_for_root(tx, root)?)
        }
        _ => Ok(()),
    }
}

/// Marks a file that is empty although it has passages. Returns `None` if it has none.
pub(crate) fn handle_empty_file(
    file_store: &FileStore,
    tx: &Tx<'_>,
    root: &Root,
    path: &str,
) -> Result<Option<Skipped>> {
    let id = compute_file_id(&root.space, path);
    let Some(state) = FileState::load_row(tx, &root.space, id)? else { return Ok(None) };
    if !records::has_passages(tx, id)? {
        return Ok(None);
    }
    mark_lost(file_store, tx, root, path, state, Availability::Unavailable)?;
    let reason = format!("the file has been emptied; {ADVICE}");
    Ok(Some(Skipped::new(root.to_absolute_path(path), reason)))
}

pub(crate) fn mark_unreadable(tx: &Tx<'_>, root: &Root, path: &str) -> Result<()> {
    match FileState::load_row(tx, &root.space, compute_file_id(&root.space, path))? {
        Some(state) => save_availability(tx, root, path, state, Availability::Unavailable),
        None => Ok(()),
    }
}

/// Marks a file whose text is no longer on this host, and has sync fetch it again.
fn mark_lost(
    file_store: &FileStore,
    tx: &Tx<'_>,
    root: &Root,
    path: &str,
    state: FileState,
    availability: Availability,
) -> Result<()> {
    if state.availability == Availability::Available && is_own_shared_file(root, path) {
        (file_store.sync.request_shared_refetch)(tx)?;
    }
    save_availability(tx, root, path, state, availability)
}

fn save_availability(
    tx: &Tx<'_>,
    root: &Root,
    path: &str,
    state: FileState,
    availability: Availability,
) -> Result<()> {
    let observed_stat = file_state::read_stat_hash(&root.to_absolute_path(path));
    let state = FileState { trusted_stat: None, observed_stat, availability, ..state };
    state.save_row(tx, &root.space, compute_file_id(&root.space, path))
}

fn is_own_shared_file(root: &Root, path: &str) -> bool {
    root.space == Space::Shared && !is_external(path)
}

/// Refuses a write to a synced file that this host has lost, since it would replace every host's copy.
pub(crate) fn refuse_lost_synced_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
) -> Result<()> {
    let has_text =
        || root.to_absolute_path(path).metadata().is_ok_and(|metadata| metadata.len() > 0);
    if !is_own_shared_file(root, path)
        || has_text()
        || !(file_store.sync.is_space_synced)(tx, &root.space)?
    {
        return Ok(());
    }
    let outcome = reindex::reindex_path(file_store, tx, root, path, None)?;
    if matches!(outcome, ReindexOutcome::Unavailable(_)) {
        let advice = "this host has lost its copy, and the write would replace it on every host; \
            run `trilith sync` to fetch it again, or remove the file first";
        return Err(Error::invalid("file", path, advice));
    }
    Ok(())
}
