//! Creates a database atomically, so that a missing or empty one always means damage.
//!
//! ```text
//! create memory.db.new, create the lock files, fill memory.db.new, rename it to memory.db
//! ```
//!
//! Invariant: once `writer.lock` exists, so does `memory.db.new` or a complete `memory.db`.

use std::io::ErrorKind;
use std::path::Path;

use super::{DATABASE_FILE, Schema, schema};
use crate::model::{Error, Result};
use crate::sqlite::files::{build_private_file_options, remove_if_present, sync_directory};
use crate::sqlite::write_lock::{self, WRITE_LOCK_FILE};
use crate::sqlite::{connection, wal_file};

const STAGING_FILE: &str = "memory.db.new";

/// Creates the database of `directory`, unless that has one or has had one.
pub(super) fn ensure_database(directory: &Path, schemas: &[Schema]) -> Result<()> {
    let (path, staging_path) = (directory.join(DATABASE_FILE), directory.join(STAGING_FILE));
    if is_present(&path)? {
        return Ok(());
    }
    // In the order in which a concurrent creation changes them.
    let was_opened = is_present(&directory.join(WRITE_LOCK_FILE))?;
    if was_opened && !is_present(&staging_path)? && !is_present(&path)? {
        return Err(Error::Damaged(format!(
            "{} is missing (to start an empty database there, delete {WRITE_LOCK_FILE})",
            path.display()
        )));
    }
    connection::create_database_file(&staging_path)?;
    sync_directory(directory)?;
    write_lock::with_write_lock(directory, || {
        if is_present(&path)? {
            return remove_if_present(&staging_path);
        }
        build_database(&staging_path, schemas)?;
        // SQLite would replay the WAL of a deleted database into this one.
        wal_file::quarantine_wal(&path)?;
        std::fs::rename(&staging_path, &path).map_err(Error::io(&path))?;
        sync_directory(directory)
    })
}

fn build_database(path: &Path, schemas: &[Schema]) -> Result<()> {
    let remove_side_files = || {
        ["new-journal", "new-wal", "new-shm"]
            .into_iter()
            .try_for_each(|extension| remove_if_present(&path.with_extension(extension)))
    };
    remove_side_files()?;
    // No other connection has this file open, so closing this descriptor releases no lock.
    let open_file =
        build_private_file_options().append(false).write(true).truncate(true).open(path);
    let file = open_file.map_err(Error::io(path))?;

    let mut connection = connection::open_connection(path)?;
    // An interrupted attempt is discarded, so it needs no journal, and only one `fsync`.
    connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")?;
    schema::migrate_schema(&mut connection, schemas)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, error)| error)?;
    file.sync_all().map_err(Error::io(path))?;
    remove_side_files()
}

/// Whether `path` has a directory entry, which may be a dangling symbolic link.
fn is_present(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Error::io(path)(error)),
    }
}
