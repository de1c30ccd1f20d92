//! The SQLite file that holds every record.
//!
//! [`Store::read`] provides an immutable [`Snapshot`] and never waits. [`Store::write`] runs the
//! only kind of write transaction: a record, its index entries and its jobs commit together, synced
//! to disk. Other crates keep their tables consistent by registering a [`Projection`].

mod apply;
mod bulk;
mod check;
mod copy;
mod creation;
mod encoded_change;
mod hooks;
mod keyword_tables;
mod projection;
mod record_rows;
mod schema;
mod scrub;
mod tx;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::model::{Clock, Error, Result, Salt};
use crate::mutex::lock_ignoring_poison;
use crate::sqlite::database_file::DatabaseFile;
use crate::sqlite::replacement::{self, ReplacementDetector};
use crate::sqlite::{connection, files, wal, wal_file, write_lock};

pub use apply::{ApplyOutcome, ApplyResult};
pub use encoded_change::EncodedChange;
pub use projection::{Delta, Projection};
pub use schema::{Backfill, Migration, Schema};
pub use tx::Tx;

pub use crate::model::{Slot, SpaceId};
pub use crate::sqlite::{
    Column, ColumnCache, ColumnCaches, FORMAT, RowChecksum, Snapshot, StoredRecord, TableWriter,
    WRITE_LOCK_FILE, build_private_file_options, create_private_directory, get_blob,
    sync_directory,
};

/// The name of the database within a store's directory.
pub const DATABASE_FILE: &str = "memory.db";

/// The clock, and the tables that other crates add to a store.
#[derive(Default)]
pub struct StoreOptions {
    /// The clock.
    pub clock: Clock,
    /// Other crates' schemas, in dependency order.
    pub schemas: Vec<Schema>,
    /// Other crates' derived tables, in the order in which a transaction updates them.
    pub projections: Vec<Box<dyn Projection>>,
}

/// An open store. Threads share it, and processes share its file.
pub struct Store {
    path: PathBuf,
    clock: Clock,
    /// Mixed into the origin of timestamps, so that a copy of the file has another origin.
    file_instance_id: u32,
    last_salt: Mutex<Salt>,
    projections: Vec<Box<dyn Projection>>,
    /// Keyed by the time of opening. Each reader has its own page cache, so always reusing the
    /// oldest keeps that cache warm and the others small.
    idle_readers: Mutex<BTreeMap<Instant, Connection>>,
    wal: wal::Wal,
    // After the readers, so that it closes last: only a connection that may write can checkpoint.
    writer: write_lock::WriteLock,
    // After all connections, since closing its descriptor would release their locks.
    detector: ReplacementDetector,
}

impl Store {
    /// Opens the store in `directory`, and creates or migrates it if necessary.
    ///
    /// # Errors
    ///
    /// [`NewerFormat`](Error::NewerFormat) or [`Damaged`](Error::Damaged), with nothing changed.
    /// A database that has been deleted or emptied is damaged.
    pub fn open(directory: &Path, options: StoreOptions) -> Result<Self> {
        create_private_directory(directory)?;
        // The host may change its working directory before the next reader opens.
        let directory = std::path::absolute(directory).map_err(Error::io(directory))?;
        let path = directory.join(DATABASE_FILE);
        let StoreOptions { clock, schemas, projections } = options;
        let schemas = schema::list_schemas(&schemas);
        connection::check_sqlite_version()?;
        creation::ensure_database(&directory, &schemas)?;

        let file = DatabaseFile::open_read_only(&path).map_err(Error::io(&path))?;
        if wal_file::has_foreign_wal(&file, &path)? {
            write_lock::with_write_lock(&directory, || {
                // Check again under the lock, since another process may have quarantined it.
                if wal_file::has_foreign_wal(&file, &path)? {
                    wal_file::quarantine_wal(&path)?;
                }
                Ok(())
            })?;
        }
        let (connection, format) = connection::open_writer(&path)?;
        let is_migrated = schema::is_migrated(&connection, format, &schemas)?;
        let row = replacement::query_store_row(&connection)?;
        let store = Self {
            last_salt: Mutex::new(Snapshot::new(&connection, &clock).load_salt()?),
            wal: wal::Wal::from_database_path(&path),
            file_instance_id: files::compute_file_instance_id(&path)?,
            writer: write_lock::WriteLock::new(&directory, connection)?,
            detector: ReplacementDetector::new(&path, file, row),
            path,
            clock,
            projections,
            idle_readers: Mutex::default(),
        };
        store.detector.check_file()?;
        if !is_migrated {
            store.run_migrations(&schemas)?;
        }
        Ok(store)
    }

    /// The path of the database.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The store's clock.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// The salt of the pseudonyms. If the store cannot be read, the salt that was read last.
    ///
    /// A session thus keeps its scope, and its operations fail with the store's own error.
    pub fn get_salt(&self) -> Salt {
        let stored_salt = self.read(|snapshot| snapshot.load_salt());
        let mut last_salt = lock_ignoring_poison(&self.last_salt);
        *last_salt = stored_salt.unwrap_or(*last_salt);
        *last_salt
    }

    /// Runs `read` on a snapshot, which concurrent writes do not affect.
    pub fn read<T>(&self, read: impl FnOnce(&Snapshot<'_>) -> Result<T>) -> Result<T> {
        const MAX_IDLE_READERS: usize = 16;
        self.detector.check_file()?;
        let idle_reader = lock_ignoring_poison(&self.idle_readers).pop_first();
        let (opened_at, connection) = match idle_reader {
            Some(reader) => reader,
            None => (Instant::now(), connection::open_reader(&self.path)?),
        };
        connection.prepare_cached("BEGIN")?.execute([])?;
        let snapshot = Snapshot::new(&connection, &self.clock);
        let result = self.detector.check_contents(&connection).and_then(|()| read(&snapshot));
        let commit_result =
            connection.prepare_cached("COMMIT").and_then(|mut statement| statement.execute([]));
        let mut idle_readers = lock_ignoring_poison(&self.idle_readers);
        if commit_result.is_ok() && idle_readers.len() < MAX_IDLE_READERS {
            idle_readers.insert(opened_at, connection);
        }
        result
    }

    /// Runs `write` in a transaction, once the earlier writers in the queue have finished.
    ///
    /// On `Ok`, all of its changes are in the database that is now at [`Store::path`]. On `Err`,
    /// none are.
    pub fn write<T>(&self, write: impl FnOnce(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        let mut connection = self.writer.acquire_write_lock()?;
        self.check_files()?;
        // Dropped before `connection`, so that rollback hooks run under the write lock.
        let hooks = hooks::Hooks::default();
        let transaction =
            connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        self.detector.check_contents(&transaction)?;
        let mut tx = Tx::begin_transaction(self, &transaction, &hooks)?;
        let result = write(&mut tx)?;
        let tick = tx.get_version();
        let erasure_pending = tx.finish_transaction()?;

        // A commit can checkpoint, which would corrupt a database that was overwritten meanwhile.
        let committed = self.detector.check_file().and_then(|()| Ok(transaction.commit()?));
        if let Err(error) = self.detector.check_file() {
            // The hooks' paths now lead to another store's files.
            hooks.discard_all();
            return Err(error);
        }
        if let Err(error) = committed {
            return Err(self.wal.discard_failed_commit(&connection, error));
        }
        self.detector.record_commit(tick);
        hooks.run_after_commit();
        self.wal.checkpoint_if_needed(&connection, erasure_pending);
        Ok(result)
    }

    /// Fails if the database or its WAL is no longer the file that this store has open.
    fn check_files(&self) -> Result<()> {
        self.detector.check_file()?;
        self.wal.check_file()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if self.detector.check_file().is_err() {
            // A checkpoint would write this store's pages into the database that replaced it.
            let option = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
            let _ = self.writer.lock_connection().set_db_config(option, true);
        }
    }
}
