//! Keeps the write-ahead log (WAL) short, and free of erased text.
//!
//! An erasure writes new pages to the WAL. The old pages remain, in the WAL and in the database,
//! until a checkpoint has copied and truncated the WAL, which a reader of an older snapshot blocks.
//! So an erasing transaction sets `store.erasing`, and every write retries the checkpoint until it
//! succeeds.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::connection::BUSY_TIMEOUT;
use super::database_file::FileId;
use super::{files, replacement, wal_file};
use crate::model::{Error, Result};
use crate::mutex::lock_ignoring_poison;

/// SQLite's automatic checkpoints never wait, so overlapping readers can grow the WAL without
/// bound.
const MAX_WAL_BYTES: u64 = 24 << 20;
/// How long a checkpoint waits for readers, which is enough for a recall to finish.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(100);
/// The delay after a blocked checkpoint, so that a long read, such as a backup, does not slow every
/// write.
const CHECKPOINT_RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Wal {
    path: PathBuf,
    /// `None` if the database was opened in another journal mode.
    file_id: Option<FileId>,
    quarantine_path: PathBuf,
    blocked_at: Mutex<Option<Instant>>,
}

impl Wal {
    pub(crate) fn from_database_path(database: &Path) -> Self {
        let path = wal_file::get_wal_path(database);
        Self {
            file_id: path.metadata().ok().map(|metadata| FileId::new(&path, &metadata)),
            quarantine_path: wal_file::get_quarantine_path(database),
            path,
            blocked_at: Mutex::default(),
        }
    }

    /// Fails if the WAL has been deleted or replaced, since no recovery would find later commits.
    pub(crate) fn check_file(&self) -> Result<()> {
        if let Some(file_id) = &self.file_id {
            replacement::stat_same_file(&self.path, file_id)?;
        }
        Ok(())
    }

    /// Keeps recovery from replaying the commit that failed with `error`, and returns the error to report.
    pub(crate) fn discard_failed_commit(&self, connection: &Connection, error: Error) -> Error {
        match wal_file::discard_uncommitted_frames(connection, &self.path) {
            Ok(()) => error,
            Err(cause) => Error::Storage(format!(
                "the commit failed ({error}) and could not be removed from the WAL ({cause}), \
                 so recovery from a crash may still apply it"
            )),
        }
    }

    /// Runs after each commit. It only logs errors, since the commit has already succeeded.
    pub(crate) fn checkpoint_if_needed(&self, connection: &Connection, erasure_pending: bool) {
        let mut blocked_at = lock_ignoring_poison(&self.blocked_at);
        let is_due = erasure_pending
            || self.path.metadata().is_ok_and(|metadata| metadata.len() > MAX_WAL_BYTES);
        let may_retry = blocked_at.is_none_or(|time| time.elapsed() > CHECKPOINT_RETRY_INTERVAL);
        if !is_due || !may_retry {
            return;
        }
        let is_truncated = self.truncate_wal(connection).unwrap_or_else(|error| {
            tracing::warn!(%error, "a checkpoint failed");
            false
        });
        *blocked_at = if is_truncated { None } else { Some(Instant::now()) };
    }

    /// Checkpoints and empties the WAL. Returns `false` if a reader blocked that.
    pub(crate) fn truncate_wal(&self, connection: &Connection) -> Result<bool> {
        connection.busy_timeout(CHECKPOINT_TIMEOUT)?;
        // A blocked checkpoint reports that in its result row, not as an error.
        let is_blocked = connection
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        connection.busy_timeout(BUSY_TIMEOUT)?;
        if is_blocked? {
            return Ok(false);
        }
        if connection.prepare_cached("SELECT 1 FROM store WHERE erasing")?.exists([])? {
            // A quarantined WAL can contain the erased text too.
            files::remove_if_present(&self.quarantine_path)?;
            connection.execute("UPDATE store SET erasing = 0", [])?;
        }
        Ok(true)
    }
}
