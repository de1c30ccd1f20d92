//! The `bodies` table, the only one that stores text.
//!
//! When SQLite rebalances a b-tree it can leave a stale copy of a row, even with `secure_delete`.
//! It never rebalances the leaves of a table whose rows are only appended, or overwritten at equal
//! length. So erasure overwrites a body with spaces, and a later body of a similar size reuses the
//! row, padded with spaces, which JSON allows.

use rusqlite::{Connection, OptionalExtension};

use crate::model::Result;

pub(crate) fn has_blank_rows(connection: &Connection) -> Result<bool> {
    Ok(connection.prepare_cached("SELECT 1 FROM blank_bodies")?.exists([])?)
}

pub(crate) fn append_body(connection: &Connection, json: &str) -> Result<i64> {
    Ok(connection.prepare_cached("INSERT INTO bodies (json) VALUES (?)")?.insert([json])?)
}

/// Stores `json` in a blank row of at most twice its size, or else in a new row. Returns the row's
/// id.
pub(crate) fn reuse_or_append(connection: &Connection, json: &str) -> Result<i64> {
    let blank_row: Option<(u32, i64)> = connection
        .prepare_cached(
            "SELECT size, body FROM blank_bodies WHERE size BETWEEN ?1 AND 2 * ?1 ORDER BY size",
        )?
        .query_row([json.len() as i64], |row| row.try_into())
        .optional()?;
    let Some((size, body)) = blank_row else { return append_body(connection, json) };
    connection
        .prepare_cached("DELETE FROM blank_bodies WHERE size = ? AND body = ?")?
        .execute((size, body))?;
    overwrite_body(connection, body, json, size)?;
    Ok(body)
}

pub(crate) fn erase_body(connection: &Connection, body: i64) -> Result<()> {
    let size: u32 = connection
        .prepare_cached("SELECT octet_length(json) FROM bodies WHERE id = ?")?
        .query_row([body], |row| row.get(0))?;
    overwrite_body(connection, body, "", size)?;
    connection.prepare_cached("INSERT INTO blank_bodies VALUES (?, ?)")?.execute((size, body))?;
    Ok(())
}

fn overwrite_body(connection: &Connection, body: i64, json: &str, size: u32) -> Result<()> {
    let padded = [json, &" ".repeat(size as usize - json.len())].concat();
    connection
        .prepare_cached("UPDATE bodies SET json = ? WHERE id = ?")?
        .execute((padded, body))?;
    Ok(())
}
