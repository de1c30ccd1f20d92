//! The state of each indexed file when this host last read it: the rows of `file_states`.
//!
//! A file with a row is *tracked*. One that came from another host's mount has records but no row.
//! The rows are local, and are neither exported nor replicated.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use rusqlite::OptionalExtension;
use trilith_core::store::{Snapshot, StoredRecord, Tx};
use trilith_core::{Digest, RecordId, Result, Space};

use super::records::compute_file_id;
use crate::files::roots::root::Root;

/// Whether an indexed file could be read at the last attempt. The numbers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Availability {
    #[default]
    Available = 0,
    /// Recall returns the file's passages, marked as history.
    Unavailable = 1,
    /// The file is missing from a root that still has other files, so recall omits its passages.
    Hidden = 2,
}

#[derive(Clone, Default)]
pub(crate) struct FileState {
    /// The [`compute_stat_hash`] by which a rescan may skip the file.
    pub(crate) trusted_stat: Option<i64>,
    /// The [`compute_stat_hash`] at the last attempt to read the file, however fresh it was.
    pub(crate) observed_stat: Option<i64>,
    /// A hash of the indexed text, or [`UNKNOWN_TEXT_HASH`].
    pub(crate) text_hash: i64,
    pub(crate) directory_id: Option<i64>,
    pub(crate) availability: Availability,
    pub(crate) append_state: Option<String>,
}

/// An append does not read the whole file, so it cannot hash it.
pub(crate) const UNKNOWN_TEXT_HASH: i64 = 0;

impl FileState {
    pub(crate) fn load_row(
        snapshot: &Snapshot<'_>,
        space: &Space,
        file: RecordId,
    ) -> Result<Option<Self>> {
        let mut select = snapshot.connection().prepare_cached(
            "SELECT trusted_stat, observed_stat, text_hash, directory_id, availability, append_state
             FROM file_states WHERE space = (SELECT id FROM spaces WHERE name = ?) AND file = ?",
        )?;
        let state = select.query_row((space.to_string(), file.to_bytes()), |row| {
            Ok(Self {
                trusted_stat: row.get(0)?,
                observed_stat: row.get(1)?,
                text_hash: row.get(2)?,
                directory_id: row.get(3)?,
                availability: match row.get(4)? {
                    0 => Availability::Available,
                    2 => Availability::Hidden,
                    _ => Availability::Unavailable,
                },
                append_state: row.get(5)?,
            })
        });
        Ok(state.optional()?)
    }

    pub(crate) fn save_row(&self, tx: &Tx<'_>, space: &Space, file: RecordId) -> Result<()> {
        let mut insert = tx.connection().prepare_cached(
            "INSERT OR REPLACE INTO file_states
             (space, file, trusted_stat, observed_stat, text_hash, directory_id, availability, append_state)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        insert.execute((
            tx.ensure_space(space)?.0,
            file.to_bytes(),
            self.trusted_stat,
            self.observed_stat,
            self.text_hash,
            self.directory_id,
            self.availability as u8,
            &self.append_state,
        ))?;
        Ok(())
    }
}

/// Whether this host indexed `file` from its disk.
pub(crate) fn is_tracked(snapshot: &Snapshot<'_>, file: &StoredRecord) -> Result<bool> {
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT 1 FROM file_states WHERE space = ? AND file = ?")?;
    Ok(select.exists((file.slot.space.0, file.record.id.to_bytes()))?)
}

/// Whether the file at `path` has the stat by which a rescan may skip it.
pub(crate) fn is_up_to_date(snapshot: &Snapshot<'_>, root: &Root, path: &str) -> Result<bool> {
    let state = FileState::load_row(snapshot, &root.space, compute_file_id(&root.space, path))?;
    let trusted_stat = state.and_then(|state| state.trusted_stat);
    Ok(trusted_stat.is_some() && trusted_stat == read_stat_hash(&root.to_absolute_path(path)))
}

/// Returns whether the file was tracked.
pub(crate) fn delete_file_state(tx: &Tx<'_>, space: &Space, file: RecordId) -> Result<bool> {
    let mut delete =
        tx.connection().prepare_cached("DELETE FROM file_states WHERE space = ? AND file = ?")?;
    Ok(delete.execute((tx.ensure_space(space)?.0, file.to_bytes()))? > 0)
}

pub(crate) fn delete_all_file_states(tx: &Tx<'_>, space: &Space) -> Result<()> {
    tx.connection()
        .execute("DELETE FROM file_states WHERE space = ?", [tx.ensure_space(space)?.0])?;
    Ok(())
}

/// The [`FileState::trusted_stat`] of each indexed file of `space`.
pub(crate) fn load_trusted_stats(
    snapshot: &Snapshot<'_>,
    space: &Space,
) -> Result<HashMap<RecordId, Option<i64>>> {
    let Some(space) = snapshot.find_space_id(space)? else { return Ok(HashMap::default()) };
    snapshot
        .connection()
        .prepare_cached("SELECT file, trusted_stat FROM file_states WHERE space = ?")?
        .query_and_then([space.0], |row| Ok((RecordId::from_bytes(row.get(0)?), row.get(1)?)))?
        .collect()
}

/// A hash that changes when the file does.
pub(crate) fn compute_stat_hash(metadata: &Metadata) -> i64 {
    let modified = to_unix_time(metadata.modified()).unwrap_or_default();
    let mut digest =
        Digest::from_parts([modified.as_nanos(), metadata.len().into()].map(u128::to_le_bytes));
    // Tools that restore a file's time cannot restore these.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        digest.add_part(metadata.ino().to_le_bytes());
        digest
            .add_part(metadata.ctime().to_le_bytes())
            .add_part(metadata.ctime_nsec().to_le_bytes());
    }
    digest.to_i64()
}

/// The [`compute_stat_hash`] of the file at `path`, if it can be reached.
pub(crate) fn read_stat_hash(path: &Path) -> Option<i64> {
    path.metadata().ok().as_ref().map(compute_stat_hash)
}

/// [`compute_stat_hash`], unless the file is so fresh that another edit could get the same time.
pub(crate) fn compute_trusted_stat(metadata: &Metadata) -> Option<i64> {
    let resolution = Duration::from_millis(if has_subsecond_time(metadata) { 50 } else { 2_000 });
    let is_fresh = metadata.modified().ok()?.elapsed().is_ok_and(|age| age < resolution);
    (!is_fresh).then(|| compute_stat_hash(metadata))
}

pub(crate) fn has_subsecond_time(metadata: &Metadata) -> bool {
    to_unix_time(metadata.modified()).is_some_and(|modified| modified.subsec_nanos() != 0)
}

/// A hash that survives a rename of the directory, and differs for one created in its place.
pub(crate) fn compute_directory_id(metadata: &Metadata) -> i64 {
    let created = to_unix_time(metadata.created()).unwrap_or_default();
    let mut digest = Digest::default();
    digest.add_part(created.as_nanos().to_le_bytes());
    #[cfg(unix)]
    digest.add_part(std::os::unix::fs::MetadataExt::ino(metadata).to_le_bytes());
    digest.to_i64()
}

pub(crate) fn read_directory_id(directory: &Path) -> Option<i64> {
    directory.metadata().ok().filter(Metadata::is_dir).as_ref().map(compute_directory_id)
}

fn to_unix_time(time: std::io::Result<SystemTime>) -> Option<Duration> {
    time.ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
}
