//! Reads JSON lines, and the fields of a source's items.

use std::path::Path;

use serde_json::Value;
use trilith::text::ParsedLine;
use trilith::{Error, Result, When};

/// Returns the string in `field`, or an error if it is missing or blank.
pub(crate) fn get_text_field<'a>(item: &'a Value, field: &str) -> Result<&'a str> {
    item[field]
        .as_str()
        .filter(|text| !text.trim().is_empty())
        .ok_or_else(|| Error::BadCall(format!("`{field}` is missing or blank")))
}

/// Parses the time in `field`. Returns `None` if it is missing or blank.
pub(crate) fn get_time_field(item: &Value, field: &str) -> Result<Option<When>> {
    match &item[field] {
        Value::Null => Ok(None),
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => text.parse().map(Some),
        other => other.to_string().parse().map(Some),
    }
}

pub(crate) fn open_json_lines(
    path: &Path,
) -> Result<impl Iterator<Item = Result<ParsedLine<Value>>> + use<>> {
    Ok(read_json_lines(std::fs::File::open(path).map_err(Error::io(path))?))
}

pub(crate) fn read_json_lines(
    input: impl std::io::Read,
) -> impl Iterator<Item = Result<ParsedLine<Value>>> {
    trilith::text::read_lines(input, trilith::limits::FILE, "one JSON object")
}
