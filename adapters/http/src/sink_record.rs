//! The values that both sinks derive from a record.

use std::borrow::Cow;

use sha2::{Digest, Sha256};
use trilith::{Kind, Name, Record};

/// The agent that a sink attributes `record` to: its space's agent, or else its author.
pub(crate) fn get_agent_name(record: &Record) -> &str {
    let space_agent = record.space.agent().map(Name::as_str);
    space_agent.or(record.content.author.as_deref()).unwrap_or("shared")
}

/// The text that a sink receives. An entity's `content.text` lacks its name, tags and attributes.
pub(crate) fn format_text(record: &Record) -> Cow<'_, str> {
    match record.content.kind() {
        Kind::Entity => record.content.searchable_text().trim_end().to_owned().into(),
        _ => record.content.text.as_str().into(),
    }
}

pub(crate) fn compute_sha256_hex(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
