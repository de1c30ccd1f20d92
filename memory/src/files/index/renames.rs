//! Recognizes a renamed file by its lines, and carries over its pin, history and tombstones.
//!
//! If a rescan finds `a.md` missing and a new `b.md` with at least half of its lines, that is a
//! rename. `file_renames` then maps the old id to the new one, so that a forget under either path
//! reaches the file in a store that knows it by the other.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use rusqlite::OptionalExtension;
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Error, Op, Record, RecordId, Result, Space};

use super::records::{compute_file_id, get_path};
use super::reindex::{self, RevisionPolicy};
use super::revision;
use crate::files::FileStore;
use crate::files::erasure::copies::get_original_path;
use crate::files::roots::root::{Root, is_external};
use crate::files::tombstones::visibility;
use crate::io::disk;
use crate::pins;

/// The files of one space that a rescan has indexed for the first time.
#[derive(Default)]
pub(crate) struct NewFiles {
    paths: Vec<String>,
    /// Indexes into `paths`, by the sum of all line hashes, with and without the file name.
    by_content: HashMap<(u64, Option<String>), usize>,
    /// Indexes into `paths`, by line hash. `None` for a line that several of the files have.
    by_line: HashMap<u64, Option<usize>>,
}

/// The new file that a missing one has become.
pub(crate) struct RenameTarget<'a> {
    pub(crate) path: &'a str,
    /// Whether the new file has exactly the old file's lines, and not just half or more of them.
    pub(crate) is_identical: bool,
}

impl NewFiles {
    pub(crate) fn load_for_paths(
        snapshot: &Snapshot<'_>,
        space: &Space,
        paths: Vec<String>,
    ) -> Result<Self> {
        let mut files = Self::default();
        for (index, path) in paths.iter().enumerate() {
            let line_hashes = load_line_hashes(snapshot, space, path)?;
            for file_name in [Some(get_file_name(path)), None] {
                files.by_content.insert((sum_hashes(&line_hashes), file_name), index);
            }
            for hash in line_hashes {
                let owner = files.by_line.entry(hash).or_insert(Some(index));
                *owner = owner.filter(|owner| *owner == index);
            }
        }
        Ok(Self { paths, ..files })
    }

    pub(crate) fn find_target(
        &self,
        snapshot: &Snapshot<'_>,
        space: &Space,
        old_path: &str,
    ) -> Result<Option<RenameTarget<'_>>> {
        if self.paths.is_empty() {
            return Ok(None);
        }
        let line_hashes = load_line_hashes(snapshot, space, old_path)?;
        if line_hashes.is_empty() {
            return Ok(None);
        }
        let keys =
            [Some(get_file_name(old_path)), None].map(|name| (sum_hashes(&line_hashes), name));
        if let Some(index) = keys.iter().find_map(|key| self.by_content.get(key)) {
            return Ok(Some(RenameTarget { path: &self.paths[*index], is_identical: true }));
        }
        let mut shared_line_counts = HashMap::<usize, usize>::default();
        for index in line_hashes.iter().filter_map(|hash| *self.by_line.get(hash)?) {
            *shared_line_counts.entry(index).or_default() += 1;
        }
        let best = shared_line_counts.into_iter().max_by_key(|(index, count)| (*count, *index));
        let best = best.filter(|(_, count)| 2 * count >= line_hashes.len());
        Ok(best.map(|(index, _)| RenameTarget { path: &self.paths[index], is_identical: false }))
    }
}

fn load_line_hashes(snapshot: &Snapshot<'_>, space: &Space, path: &str) -> Result<Vec<u64>> {
    let chunks = snapshot.list_chunks(compute_file_id(space, path), u32::MAX)?;
    Ok(chunks.iter().flat_map(|chunk| hash_lines(&chunk.record.content.text)).collect())
}

fn hash_lines(text: &str) -> impl Iterator<Item = u64> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| FixedState::default().hash_one(line))
}

/// Fails if the own file `file` appears to have been renamed since the last rescan.
///
/// A forget under the old path would leave the text on disk, and the next rescan would index it
/// again. The forget does not follow the rename, since an unrelated file can have the same lines.
pub(crate) fn refuse_unindexed_rename(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    file: &Record,
) -> Result<()> {
    let (space, old_path) = (&file.space, get_path(file));
    let root = Root::new(&file_store.directory, space.clone());
    if is_external(old_path) || !disk::is_missing(&root.to_absolute_path(old_path)) {
        return Ok(());
    }
    let old_hashes = load_line_hashes(snapshot, space, old_path)?;
    if old_hashes.is_empty() {
        return Ok(());
    }
    for (path, _) in root.list_markdown_files(&mut Vec::new()) {
        // A forget of the old path covers its conflict copies.
        if get_original_path(&path) == old_path
            || snapshot.find_record(compute_file_id(space, &path))?.is_some()
        {
            continue;
        }
        let Ok(Some(text)) = root.read_text(&path) else { continue };
        let new_hashes: HashSet<u64> = hash_lines(&file_store.masker.mask_text(&text).0).collect();
        let shared_line_count = old_hashes.iter().filter(|hash| new_hashes.contains(hash)).count();
        if 2 * shared_line_count >= old_hashes.len() {
            let advice = format!(
                "it appears to have been renamed to `{path}`, so nothing was erased; \
                run `trilith index`, and forget that path"
            );
            return Err(Error::invalid("file", old_path, advice));
        }
    }
    Ok(())
}

fn sum_hashes(hashes: &[u64]) -> u64 {
    hashes.iter().fold(0, |sum, hash| sum.wrapping_add(*hash))
}

fn get_file_name(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).into()
}

/// Removes the records of `old_path`, whose file is now indexed as `new_path` in `new_root`.
pub(crate) fn apply_rename(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    old_path: &str,
    new_root: &Root,
    new_path: &str,
) -> Result<()> {
    let space = &new_root.space;
    let [old_id, new_id] = [old_path, new_path].map(|path| compute_file_id(space, path));
    if let Some(old_pin) = tx.find_record(pins::compute_pin_id(space, old_id))? {
        let new_pin = pins::build_pin_content(new_id, old_pin.record.content.at);
        file_store.writer.apply_change(tx, Op::put(space.clone(), new_pin))?;
        file_store.writer.apply_change(tx, Op::erase(&old_pin.record))?;
    }
    if is_external(new_path) {
        visibility::inherit_tombstones(file_store, tx, old_path, new_root, new_path)?;
    } else {
        let mut redirect = tx
            .connection()
            .prepare_cached("UPDATE file_renames SET new_file = ?2 WHERE new_file = ?1")?;
        redirect.execute((old_id.to_bytes(), new_id.to_bytes()))?;
        record_rename(tx, old_id, new_id)?;
    }
    if *space == Space::Shared {
        revision::copy_file_revisions(file_store, tx, old_path, new_path)?;
    }
    reindex::remove_records(file_store, tx, space, old_path, RevisionPolicy::Erase)
}

/// Records that `old_file` is now `new_file`. Returns `false` if that was already known.
pub(crate) fn record_rename(tx: &Tx<'_>, old_file: RecordId, new_file: RecordId) -> Result<bool> {
    let ids = (old_file.to_bytes(), new_file.to_bytes());
    tx.connection()
        .prepare_cached("DELETE FROM file_renames WHERE old_file = ?")?
        .execute([ids.1])?;
    let mut upsert = tx.connection().prepare_cached(
        "INSERT INTO file_renames VALUES (?1, ?2)
         ON CONFLICT DO UPDATE SET new_file = ?2 WHERE new_file != ?2",
    )?;
    Ok(upsert.execute(ids)? > 0)
}

/// The ids that the own file `file` had under its earlier paths.
pub(crate) fn list_old_ids(snapshot: &Snapshot<'_>, file: RecordId) -> Result<Vec<RecordId>> {
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT old_file FROM file_renames WHERE new_file = ?")?;
    select.query_and_then([file.to_bytes()], |row| Ok(RecordId::from_bytes(row.get(0)?)))?.collect()
}

/// The current path of the file that had the id `old_file`, if it was renamed.
pub(crate) fn find_new_path(snapshot: &Snapshot<'_>, old_file: RecordId) -> Result<Option<String>> {
    Ok(find_new_file(snapshot, old_file)?.and_then(|file| file.content.key))
}

/// The current record of the file that had the id `old_file`, if it was renamed.
pub(crate) fn find_new_file(snapshot: &Snapshot<'_>, old_file: RecordId) -> Result<Option<Record>> {
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT new_file FROM file_renames WHERE old_file = ?")?;
    let new_file = select.query_row([old_file.to_bytes()], |row| row.get(0)).optional()?;
    let Some(new_file) = new_file.map(RecordId::from_bytes) else { return Ok(None) };
    Ok(snapshot.find_record(new_file)?.map(|file| file.record))
}

/// Each earlier id of an own file, with its current id.
pub(crate) fn list_renames(snapshot: &Snapshot<'_>) -> Result<Vec<(RecordId, RecordId)>> {
    let mut select =
        snapshot.connection().prepare_cached("SELECT old_file, new_file FROM file_renames")?;
    let renames = select.query_and_then([], |row| {
        Ok((RecordId::from_bytes(row.get(0)?), RecordId::from_bytes(row.get(1)?)))
    });
    renames?.collect()
}
