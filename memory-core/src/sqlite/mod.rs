//! SQLite below the record store: connections, the write lock, the WAL, and access to tables.
//!
//! A [`Snapshot`] reads and a [`TableWriter`] writes. Neither knows the rules by which changes
//! become records, so the keyword index can use them and the record store can use the index.

pub(crate) mod bodies;
mod column;
mod column_cache;
pub(crate) mod connection;
pub(crate) mod database_file;
pub(crate) mod files;
pub(crate) mod format;
pub(crate) mod replacement;
mod row;
mod row_checksum;
mod snapshot;
mod table_writer;
mod tombstones;
pub(crate) mod wal;
pub(crate) mod wal_file;
pub(crate) mod write_lock;

pub use column::Column;
pub use column_cache::{ColumnCache, ColumnCaches};
pub use files::{build_private_file_options, create_private_directory, sync_directory};
pub use format::FORMAT;
pub use row::get_blob;
pub use row_checksum::RowChecksum;
pub use snapshot::{Snapshot, StoredRecord};
pub use table_writer::TableWriter;
pub use write_lock::WRITE_LOCK_FILE;
