//! Typed access to the columns of a row. A value of the wrong type is [`Error::Damaged`].

use rusqlite::Row;

use crate::model::{Error, Kind, Result};

pub(super) fn get_kind(row: &Row<'_>, column: usize) -> Result<Kind> {
    let number = row.get(column)?;
    Kind::from_number(number)
        .ok_or_else(|| Error::Damaged(format!("record kind {number} is unknown")))
}

pub(super) fn get_text<'r>(row: &'r Row<'_>, column: usize) -> Result<&'r str> {
    row.get_ref(column)?.as_str().map_err(|error| Error::Damaged(error.to_string()))
}

/// Borrows the bytes of `column`.
pub fn get_blob<'r>(row: &'r Row<'_>, column: usize) -> Result<&'r [u8]> {
    row.get_ref(column)?.as_blob().map_err(|error| Error::Damaged(error.to_string()))
}
