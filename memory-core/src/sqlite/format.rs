//! The store's format number, which is SQLite's `user_version`.

use rusqlite::Connection;

use crate::model::{Error, Result};

/// The format that this version writes, and the newest that it reads.
pub const FORMAT: u32 = 2;

/// "Tril", in the header of every store.
pub(crate) const APPLICATION_ID: i32 = 0x5472_696c;

/// Reads the store's format, and fails unless this version can open it. An empty file has format 0.
pub(crate) fn read_format(connection: &Connection) -> Result<u32> {
    let (application_id, format, table_count): (i32, u32, u32) = connection.query_row(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    check_format_supported(format)?;
    if application_id != APPLICATION_ID && (table_count > 0 || format > 0) {
        return Err(Error::Damaged("memory.db belongs to another program".into()));
    }
    Ok(format)
}

pub(crate) fn check_format_supported(found: u32) -> Result<()> {
    if found > FORMAT {
        return Err(Error::NewerFormat { found, known: FORMAT });
    }
    Ok(())
}
