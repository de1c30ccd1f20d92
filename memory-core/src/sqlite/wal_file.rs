//! Keeps SQLite's recovery from replaying WAL frames that do not belong in the database.
//!
//! Recovery replays every frame whose checksum is valid. That includes the frames of a commit whose
//! `fsync` failed, and those that were written for the file that `memory.db` has replaced. The
//! layout is described at <https://sqlite.org/fileformat2.html#the_write_ahead_log>.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::database_file::{DatabaseFile, STORE_PAGE_NUMBER, StoreRow};
use super::files::{remove_if_present, sync_directory};
use crate::model::{Error, Result};

const WAL_HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
const MAX_PAGE_BYTES: u32 = 1 << 16;

pub(crate) fn get_wal_path(database_path: &Path) -> PathBuf {
    append_suffix(database_path, "-wal")
}

/// Where the WAL of a replaced database is kept, until the next erasure.
pub(crate) fn get_quarantine_path(database_path: &Path) -> PathBuf {
    append_suffix(database_path, "-wal.replaced")
}

/// SQLite resolves a symbolic link before it appends a suffix.
fn append_suffix(database_path: &Path, suffix: &str) -> PathBuf {
    let target = database_path.is_symlink().then(|| database_path.canonicalize().ok()).flatten();
    let mut path = target.unwrap_or_else(|| database_path.into()).into_os_string();
    path.push(suffix);
    path.into()
}

/// Truncates the WAL to its last committed frame. The caller holds the write lock.
pub(crate) fn discard_uncommitted_frames(connection: &Connection, wal_path: &Path) -> Result<()> {
    let page_size: u32 = connection.query_row("PRAGMA page_size", [], |row| row.get(0))?;
    let frame_count: u32 =
        connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?;
    let frame_size = FRAME_HEADER_BYTES as u64 + u64::from(page_size);
    let committed_size = WAL_HEADER_BYTES as u64 + u64::from(frame_count) * frame_size;
    let truncate = || {
        // SQLite holds no lock on the WAL itself, so this descriptor can be closed.
        let file = File::options().write(true).open(wal_path)?;
        if file.metadata()?.len() > committed_size {
            file.set_len(committed_size)?;
            if let Err(error) = file.sync_all() {
                tracing::warn!(%error, "could not sync the WAL after discarding a failed commit");
            }
        }
        Ok(())
    };
    truncate().map_err(Error::io(wal_path))
}

/// Whether the WAL beside `database` was written for a database with another origin.
pub(crate) fn has_foreign_wal(database: &DatabaseFile, database_path: &Path) -> Result<bool> {
    let wal_path = get_wal_path(database_path);
    let wal = match File::open(&wal_path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        result => result.map_err(Error::io(&wal_path))?,
    };
    let Some(row) = database.read_store_row().map_err(Error::io(database_path))? else {
        return Ok(false);
    };
    let mut is_foreign = false;
    match scan_frames(wal, row.origin, &mut is_foreign) {
        Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(Error::io(&wal_path)(error)),
        _ => Ok(is_foreign),
    }
}

/// Updates `is_foreign` frame by frame, until a frame shows that the WAL fits `origin`'s database.
fn scan_frames(mut wal: File, origin: i64, is_foreign: &mut bool) -> io::Result<()> {
    let mut wal_header = [[0; 4]; WAL_HEADER_BYTES / 4];
    wal.read_exact(wal_header.as_flattened_mut())?;
    let [_, _, page_size, _, wal_salt1, wal_salt2, ..] = wal_header.map(u32::from_be_bytes);
    let mut page = vec![0; page_size.min(MAX_PAGE_BYTES) as usize];
    let mut transaction_frame_count = 0;
    loop {
        let mut frame_header = [[0; 4]; FRAME_HEADER_BYTES / 4];
        wal.read_exact(frame_header.as_flattened_mut())?;
        let [page_number, page_count, salt1, salt2, ..] = frame_header.map(u32::from_be_bytes);
        if (salt1, salt2) != (wal_salt1, wal_salt2) {
            return Ok(());
        }
        if page_number == STORE_PAGE_NUMBER {
            wal.read_exact(&mut page)?;
            *is_foreign = StoreRow::from_page(&page).is_some_and(|row| row.origin != origin);
            if !*is_foreign {
                return Ok(());
            }
        } else {
            wal.seek(SeekFrom::Current(page_size.into()))?;
        }
        transaction_frame_count += 1;
        // Only a commit frame has a page count.
        if page_count > 0 {
            // A transaction that writes every page, such as sqlite3's `.restore`, fits any database.
            if transaction_frame_count >= page_count {
                *is_foreign = false;
                return Ok(());
            }
            transaction_frame_count = 0;
        }
    }
}

/// Renames the WAL, if there is one, so that SQLite ignores it. The caller holds the write lock.
///
/// It is not deleted, since it holds the last commits of a database that may only have been moved.
pub(crate) fn quarantine_wal(database_path: &Path) -> Result<()> {
    remove_if_present(&append_suffix(database_path, "-shm"))?;
    let wal_path = get_wal_path(database_path);
    let quarantine_path = get_quarantine_path(database_path);
    match std::fs::rename(&wal_path, &quarantine_path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        result => result.map_err(Error::io(&wal_path))?,
    }
    tracing::warn!(path = %quarantine_path.display(), "moved the WAL of a replaced database");
    wal_path.parent().map_or(Ok(()), sync_directory)
}
