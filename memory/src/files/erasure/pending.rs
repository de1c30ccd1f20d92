//! The second half of a forget: changing the files.
//!
//! The forget's transaction erases the records and adds a row to `pending_file_erasures`. The file
//! changes only after that commit, and the row is deleted after that. So an interrupted forget has
//! either changed nothing, or is finished by the next open, forget, rescan or access to the file.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Digest, Error, Result, Space};

use crate::files::FileStore;
use crate::files::edit::encoding;
use crate::files::index::records::compute_file_id;
use crate::files::index::reindex;
use crate::files::roots::root::{Root, is_external};
use crate::files::text::ranges::remove_ranges;
use crate::files::text::tokens::has_content;
use crate::files::tombstones::line_tombstones;
use crate::io::disk;

/// The `path` of an erasure of a space's whole directory.
pub(crate) const WHOLE_DIRECTORY: &str = "";

/// The change to make on disk. A file that was edited meanwhile loses the text that has tombstones.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileErasure {
    Ranges {
        text_hash: i64,
        ranges: Vec<Range<usize>>,
        result_hash: i64,
    },
    /// `text_hash` is `None` for a file that could not be read.
    WholeFile {
        text_hash: Option<i64>,
    },
    Directory,
}

struct PendingErasure {
    id: i64,
    space: Space,
    path: String,
    operation: FileErasure,
}

pub(crate) fn compute_text_hash(text: &str) -> i64 {
    Digest::from_parts([text]).to_i64()
}

/// Adds an erasure to the transaction, and returns its id. Ids ascend within a transaction.
pub(crate) fn schedule_erasure(
    tx: &Tx<'_>,
    space: &Space,
    path: &str,
    operation: &FileErasure,
) -> Result<i64> {
    let operation =
        serde_json::to_string(operation).map_err(|error| Error::Storage(error.to_string()))?;
    let mut insert = tx.connection().prepare_cached(
        "INSERT OR REPLACE INTO pending_file_erasures (space, path, operation) VALUES (?, ?, ?) RETURNING id",
    )?;
    Ok(insert.query_row((space.to_string(), path, operation), |row| row.get(0))?)
}

/// Finishes the file erasures that an interrupted forget has committed. One that fails stays
/// pending and is logged, so that it does not keep the store from being used.
pub(crate) fn finish_pending_erasures(file_store: &FileStore) {
    if let Err(error) = finish_erasures_from(file_store, 0) {
        tracing::warn!(%error, "forgotten text has not yet been erased from a file");
    }
}

/// Attempts every erasure from `first_id` on. Returns `false` if one waits for a missing directory.
pub(crate) fn finish_erasures_from(file_store: &FileStore, first_id: i64) -> Result<bool> {
    let erasures =
        file_store.store.read(|snapshot| load_erasures(snapshot, "id >= ?", [first_id]))?;
    let mut first_error = None;
    let reachable_erasures: Vec<_> =
        erasures.iter().filter(|erasure| erasure.is_reachable(file_store)).collect();
    let is_finished = reachable_erasures.len() == erasures.len();
    file_store.writer.commit_batches(reachable_erasures, |tx, erasure| {
        // Another process may have finished it since it was read.
        for erasure in load_erasures(tx, "id = ?", [erasure.id])? {
            match erasure.apply_to_disk(file_store, tx) {
                Ok(()) => erasure.reindex_changed_file(file_store, tx)?,
                Err(error @ (Error::Storage(_) | Error::Damaged(_))) => return Err(error),
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        Ok(())
    })?;
    first_error.map_or(Ok(is_finished), Err)
}

/// Finishes the erasures that cover `path`. It must run before the file is read or written.
pub(crate) fn finish_erasures_of_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    space: &Space,
    path: &str,
) -> Result<()> {
    if is_external(path) {
        return Ok(());
    }
    for erasure in load_erasures_of_file(tx, space, path)? {
        if erasure.is_reachable(file_store) {
            erasure.apply_to_disk(file_store, tx)?;
        }
    }
    Ok(())
}

/// Drops the erasure of a missing file that is about to be written anew.
pub(crate) fn cancel_erasure(tx: &Tx<'_>, space: &Space, path: &str) -> Result<()> {
    let mut delete = tx
        .connection()
        .prepare_cached("DELETE FROM pending_file_erasures WHERE space = ? AND path = ?")?;
    Ok(delete.execute((space.to_string(), path)).map(drop)?)
}

pub(crate) fn has_pending_erasure(
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
) -> Result<bool> {
    Ok(!load_erasures_of_file(snapshot, space, path)?.is_empty())
}

/// The erasures of `path`, and of its space's whole directory.
fn load_erasures_of_file(
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
) -> Result<Vec<PendingErasure>> {
    load_erasures(snapshot, "space = ? AND path IN (?, '')", (space.to_string(), path))
}

fn load_erasures(
    snapshot: &Snapshot<'_>,
    condition: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<PendingErasure>> {
    let query = format!(
        "SELECT id, space, path, operation FROM pending_file_erasures WHERE {condition} ORDER BY id"
    );
    let mut select = snapshot.connection().prepare_cached(&query)?;
    let erasures = select.query_and_then(params, |row| {
        let (id, space, path, operation): (i64, String, String, String) = row.try_into()?;
        let operation = serde_json::from_str(&operation).map_err(|error| {
            Error::Damaged(format!("pending file erasure {id} is invalid ({error})"))
        })?;
        Ok(PendingErasure { id, space: space.parse()?, path, operation })
    });
    erasures?.collect()
}

impl PendingErasure {
    fn build_root(&self, file_store: &FileStore) -> Root {
        Root::new(&file_store.directory, self.space.clone())
    }

    /// A file whose directory is missing may come back with it, so its erasure waits.
    fn is_reachable(&self, file_store: &FileStore) -> bool {
        let absolute_path = self.build_root(file_store).to_absolute_path(&self.path);
        self.path == WHOLE_DIRECTORY
            || disk::get_parent(&absolute_path).try_exists().unwrap_or(true)
    }

    fn apply_to_disk(&self, file_store: &FileStore, tx: &mut Tx<'_>) -> Result<()> {
        let root = self.build_root(file_store);
        if matches!(self.operation, FileErasure::Directory) {
            remove_directory(&root.directory)?;
            tx.connection().execute(
                "DELETE FROM pending_file_erasures WHERE space = ? AND id < ?",
                (self.space.to_string(), self.id),
            )?;
        } else {
            let absolute_path = root.resolve_path(&self.path)?.absolute;
            let directory = disk::get_parent(&absolute_path);
            disk::remove_temporary_files(directory);
            self.change_file(file_store, tx, &absolute_path)?;
            // An earlier attempt may have changed the file and failed to make that durable.
            if directory.is_dir() {
                disk::sync_directory_entries(directory)?;
            }
        }
        tx.request_scrub();
        tx.connection()
            .prepare_cached("DELETE FROM pending_file_erasures WHERE id = ?")?
            .execute([self.id])?;
        Ok(())
    }

    fn change_file(
        &self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        absolute_path: &Path,
    ) -> Result<()> {
        if matches!(self.operation, FileErasure::WholeFile { text_hash: None }) {
            return disk::remove_if_present(absolute_path).map(drop);
        }
        let Some(bytes) = disk::read_bytes(absolute_path)? else { return Ok(()) };
        let text = disk::decode_text(&bytes).text;
        let hash = compute_text_hash(&text);
        let ranges = match &self.operation {
            FileErasure::WholeFile { text_hash } if *text_hash == Some(hash) => {
                return disk::remove_if_present(absolute_path).map(drop);
            }
            FileErasure::Ranges { text_hash, ranges, .. } if *text_hash == hash => ranges.clone(),
            FileErasure::Ranges { result_hash, .. } if *result_hash == hash => return Ok(()),
            _ => {
                let ranges = self.find_forgotten_ranges(file_store, snapshot, &text)?;
                let is_whole_file = matches!(self.operation, FileErasure::WholeFile { .. });
                if is_whole_file && !remove_ranges(&text, &ranges).lines().any(has_content) {
                    return disk::remove_if_present(absolute_path).map(drop);
                }
                ranges
            }
        };
        if ranges.is_empty() {
            return Ok(());
        }
        disk::replace_atomically(absolute_path, encoding::remove_text_ranges(&bytes, &ranges))
    }

    /// The ranges to erase from `text`, which was edited after the forget. Indexed lines stay.
    fn find_forgotten_ranges(
        &self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        text: &str,
    ) -> Result<Vec<Range<usize>>> {
        let Self { space, path, .. } = self;
        let chunks = snapshot.list_chunks(compute_file_id(space, path), u32::MAX)?;
        let indexed_lines = chunks.iter().flat_map(|chunk| chunk.record.content.text.lines());
        let retained_lines = indexed_lines.map(str::trim).collect();
        line_tombstones::find_forgotten_ranges(
            file_store,
            snapshot,
            space,
            path,
            text,
            &retained_lines,
        )
    }

    fn reindex_changed_file(&self, file_store: &FileStore, tx: &mut Tx<'_>) -> Result<()> {
        if matches!(self.operation, FileErasure::Ranges { .. }) {
            reindex::reindex_path(file_store, tx, &self.build_root(file_store), &self.path, None)?;
        }
        Ok(())
    }
}

/// If `directory` is a symbolic link, only the link is removed.
fn remove_directory(directory: &Path) -> Result<()> {
    match std::fs::remove_dir_all(directory) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(directory)(error)),
        _ if disk::get_parent(directory).is_dir() => {
            disk::sync_directory_entries(disk::get_parent(directory))
        }
        _ => Ok(()),
    }
}
