//! Detects that the files under an open store are no longer those that it opened.
//!
//! SQLite keeps using its descriptors, so it would acknowledge writes that no later open can see.
//!
//! | Change | Evidence |
//! |---|---|
//! | The directory or `memory.db` was deleted, moved or renamed over | The path has another inode |
//! | `memory.db` was truncated | It is shorter |
//! | `memory.db` was overwritten in place | Its own `store` row has another origin or a lower tick |
//! | It was restored together with its WAL, or through SQLite | So has the row that SQLite returns |
//!
//! A check costs one `stat`. The file is read only if it has changed, as after a checkpoint.

use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use rusqlite::Connection;

use super::database_file::{DatabaseFile, FileId, StoreRow};
use crate::model::{Error, Result};
use crate::mutex::lock_ignoring_poison;

/// Two writes within this interval can leave a file with the same modification time.
const TIMESTAMP_RESOLUTION: Duration = Duration::from_millis(20);

pub(crate) struct ReplacementDetector {
    path: PathBuf,
    file: DatabaseFile,
    origin: i64,
    /// The highest tick that this process has seen committed.
    max_tick: AtomicI64,
    verified: Mutex<VerifiedFile>,
    /// Stays set, since this process's caches describe the previous contents.
    is_overwritten: AtomicBool,
}

/// The database file when it was last read.
#[derive(Default)]
struct VerifiedFile {
    size: u64,
    /// `None` if the file must be read again.
    modified_at: Option<SystemTime>,
    row: Option<StoreRow>,
}

impl ReplacementDetector {
    pub(crate) fn new(path: &Path, file: DatabaseFile, row: StoreRow) -> Self {
        Self {
            path: path.into(),
            file,
            origin: row.origin,
            max_tick: row.tick.into(),
            verified: Mutex::default(),
            is_overwritten: false.into(),
        }
    }

    /// Fails unless the store's path still leads to the database that was opened.
    pub(crate) fn check_file(&self) -> Result<()> {
        let metadata = self.stat_same_file()?;
        let mut verified = lock_ignoring_poison(&self.verified);
        let is_unchanged = verified.size == metadata.len()
            && verified.modified_at.is_some_and(|time| metadata.modified().ok() == Some(time));
        // A read can overlap a checkpoint's write of the same page, so a mismatch is read twice.
        if !is_unchanged && !self.verify_file(&mut verified)? && !self.verify_file(&mut verified)? {
            self.is_overwritten.store(true, Ordering::Relaxed);
        }
        if self.is_overwritten.load(Ordering::Relaxed) {
            return Err(describe_replacement(&self.path));
        }
        Ok(())
    }

    /// Fails if `connection` sees another database, or an earlier state of this one.
    ///
    /// It must be the first read of its transaction, so that no later commit is expected of it.
    pub(crate) fn check_contents(&self, connection: &Connection) -> Result<()> {
        let min_tick = self.max_tick.load(Ordering::Acquire);
        let row = query_store_row(connection)?;
        if row.origin != self.origin || row.tick < min_tick {
            self.is_overwritten.store(true, Ordering::Relaxed);
            return Err(describe_replacement(&self.path));
        }
        if row.tick > min_tick {
            self.record_commit(row.tick);
        }
        Ok(())
    }

    pub(crate) fn record_commit(&self, tick: i64) {
        self.max_tick.fetch_max(tick, Ordering::Release);
    }

    fn stat_same_file(&self) -> Result<Metadata> {
        stat_same_file(&self.path, &self.file.id)
    }

    /// Whether checkpoints explain how the file differs from `verified`, which it then updates.
    fn verify_file(&self, verified: &mut VerifiedFile) -> Result<bool> {
        let metadata = self.stat_same_file()?;
        let row = self.file.read_store_row().map_err(Error::io(&self.path))?;
        let min_tick = verified.row.map_or(i64::MIN, |row| row.tick);
        let is_successor = match row {
            Some(row) => row.origin == self.origin && row.tick >= min_tick,
            // An earlier release created its tables in the WAL.
            None => verified.row.is_none(),
        };
        if !is_successor || metadata.len() < verified.size {
            return Ok(false);
        }
        let is_recent =
            |time: &SystemTime| time.elapsed().is_ok_and(|age| age < TIMESTAMP_RESOLUTION);
        let modified_at = metadata.modified().ok().filter(|time| !is_recent(time));
        *verified = VerifiedFile { size: metadata.len(), modified_at, row };
        Ok(true)
    }
}

pub(crate) fn query_store_row(connection: &Connection) -> Result<StoreRow> {
    let mut select = connection.prepare_cached("SELECT origin, tick FROM store")?;
    Ok(select.query_row([], |row| Ok(StoreRow { origin: row.get(0)?, tick: row.get(1)? }))?)
}

/// The metadata of `path`, if it is still the file `expected_id`.
pub(crate) fn stat_same_file(path: &Path, expected_id: &FileId) -> Result<Metadata> {
    match path.metadata() {
        Ok(metadata) if FileId::new(path, &metadata) == *expected_id => Ok(metadata),
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(Error::io(path)(error))
        }
        _ => Err(describe_replacement(path)),
    }
}

fn describe_replacement(path: &Path) -> Error {
    Error::Storage(format!(
        "{} was deleted, moved, replaced or overwritten after this process opened it; \
         restart the process to use the store that is there now",
        path.display()
    ))
}
