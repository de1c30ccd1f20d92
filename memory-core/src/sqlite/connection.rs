//! Opens and configures SQLite connections.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::{build_private_file_options, format};
use crate::model::{Error, Result};
use crate::mutex::lock_ignoring_poison;

/// Older versions can corrupt a WAL database that several connections write.
const MIN_SQLITE_VERSION: i32 = 3_051_003;

pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn check_sqlite_version() -> Result<()> {
    if rusqlite::version_number() < MIN_SQLITE_VERSION {
        return Err(Error::Storage(format!(
            "SQLite {} is too old; link 3.51.3 or later, or enable the `bundled` feature",
            rusqlite::version()
        )));
    }
    Ok(())
}

/// Opens the write connection, and returns it with the store's format.
pub(crate) fn open_writer(path: &Path) -> Result<(Connection, u32)> {
    let describe_empty = || Error::Damaged(format!("{} is empty", path.display()));
    // SQLite would treat an empty file as a new database, and delete its WAL.
    if path.metadata().map_err(Error::io(path))?.len() == 0 {
        return Err(describe_empty());
    }
    let had_wal = path.with_extension("db-wal").exists();
    let connection = open_connection(path)?;
    let require_tables = |format| if format == 0 { Err(describe_empty()) } else { Ok(format) };
    let format = format::read_format(&connection).and_then(require_tables).inspect_err(|_| {
        // Closing would checkpoint the WAL into a store that must not be modified.
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_wal);
    })?;
    connection.execute_batch(
        "PRAGMA secure_delete = ON;
         PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA cache_size = -65536;
         PRAGMA journal_size_limit = 16777216;",
    )?;
    Ok((connection, format))
}

pub(crate) fn open_reader(path: &Path) -> Result<Connection> {
    let connection = open_connection(path)?;
    // Mapped pages count as resident memory, hence the cap.
    connection.execute_batch(
        "PRAGMA query_only = ON;
         PRAGMA mmap_size = 134217728;
         PRAGMA cache_size = -16384;",
    )?;
    Ok(connection)
}

/// Creates the file before SQLite does, in order to set its mode. The WAL inherits that mode.
pub(crate) fn create_database_file(path: &Path) -> Result<()> {
    // Closing any descriptor of a file releases the process's POSIX locks on it. So never open an
    // existing file here, and keep other threads from opening the new one until it is closed.
    static CREATION_LOCK: Mutex<()> = Mutex::new(());
    let _guard = lock_ignoring_poison(&CREATION_LOCK);
    match build_private_file_options().create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
            Err(Error::io(path)(error))
        }
        _ => Ok(()),
    }
}

pub(crate) fn open_connection(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    // Trilith's writers queue on file locks. This timeout covers recovery and other programs.
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Otherwise a statement with `LIMIT ?` is parsed again each time that it is bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // Sorts and statement journals must not spill text into temporary files.
    connection.execute_batch("PRAGMA temp_store = MEMORY")?;
    Ok(connection)
}
