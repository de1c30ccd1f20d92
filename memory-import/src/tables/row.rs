//! Converts a row of `build_row_query` to an entry, with the attributes and types of memu's bridge.

use std::ops::Range;

use serde_json::Value;
use trilith::jiff::Timestamp;
use trilith::jiff::tz::TimeZone;
use trilith::parts::{Redactor, SecretRules};
use trilith::{Entry, Error, Result, When};

use crate::json::get_time_field;

const MEMORY_TYPES: [&str; 9] = [
    "fact",
    "lesson",
    "decision",
    "pattern",
    "failure",
    "observation",
    "reflection",
    "plan",
    "goal",
];

/// The numbers that are read as Julian days: from the Unix epoch to the year 2132.
const JULIAN_DAYS: Range<f64> = 2_440_587.5..2_500_000.0;
const SECONDS_PER_DAY: f64 = 86_400.0;

pub(super) fn build_entry(key: &str, text: String, row: &Value, file_stem: &str) -> Result<Entry> {
    if row["content"].is_null() {
        return Err(Error::BadCall("the content column is not UTF-8".into()));
    }
    let mut entry = Entry::new(key, label_secret_value(text, row["name"].as_str()));
    entry.at = parse_row_time(row)?;
    entry.category = Some(map_memory_type(row["kind"].as_str().unwrap_or_default()).into());
    let attributes = [
        ("sqlite_source", file_stem.into()),
        ("sqlite_rowid", row["id"].clone()),
        ("source_timestamp", row["at"].clone()),
    ];
    for (name, value) in attributes {
        if !value.is_null() {
            entry.attributes.insert(name.into(), value);
        }
    }
    Ok(entry)
}

/// Returns a string without its quotes, and any other value as JSON.
pub(super) fn format_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Returns `name: text` if only `name` identifies `text` as a secret, so that the store masks it.
fn label_secret_value(text: String, name: Option<&str>) -> String {
    let Some(name) = name else { return text };
    let labelled_text = format!("{name}: {text}");
    let count_secrets = |text: &str| SecretRules.find_secrets(text).len();
    if count_secrets(&labelled_text) > count_secrets(&text) { labelled_text } else { text }
}

/// SQLite's date functions produce Julian days, or UTC times without an offset.
fn parse_row_time(row: &Value) -> Result<Option<When>> {
    if let Some(day) = row["at"].as_f64().filter(|day| JULIAN_DAYS.contains(day)) {
        let unix_seconds = ((day - JULIAN_DAYS.start) * SECONDS_PER_DAY).round() as i64;
        return Ok(Timestamp::from_second(unix_seconds).ok().map(When::from));
    }
    let Some(time) = get_time_field(row, "at")? else { return Ok(None) };
    let has_time_of_day = row["at"].as_str().is_some_and(|text| text.contains(':'));
    Ok(Some(if has_time_of_day { time.start(&TimeZone::UTC).into() } else { time }))
}

fn map_memory_type(source_type: &str) -> &'static str {
    match source_type.trim().to_lowercase().as_str() {
        "note" => "observation",
        "knowledge" => "lesson",
        other => MEMORY_TYPES.into_iter().find(|name| *name == other).unwrap_or("fact"),
    }
}
