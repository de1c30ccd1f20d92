//! A sink for memu, which appends memories and cannot update one.
//!
//! Each request has an idempotency key. memu ignores a repeat, and answers 409 if the key is known
//! with other content. So each state of a fact has its own key:
//!
//! ```text
//! asserted       trilith:ID             Ines works at Acme
//! ended          trilith:ID:inactive    Not true now: Ines works at Acme
//! holds again    trilith:ID:change-2    Ines works at Acme
//! ```

use std::time::Duration;

use serde_json::{Value, json};
use trilith::config::SinkConfig;
use trilith::parts::{Delivery, Fault, Item, Sink};
use trilith::{Entry, Kind, Result};

use crate::client::Client;
use crate::sink_record::{compute_sha256_hex, format_text, get_agent_name};

const TIMEOUT: Duration = Duration::from_secs(15);

pub(crate) struct Memu {
    client: Client,
}

impl Memu {
    pub(crate) fn new(config: &SinkConfig) -> Result<Self> {
        let client = Client::new(&config.url, config.key_env.as_deref())?;
        Ok(Self { client: client.with_key_header("X-MemU-Key") })
    }

    fn post_memory(&self, memory: &Value) -> Result<(), Fault> {
        self.client.post_json("/memories", &memory.to_string(), TIMEOUT).map(drop)
    }
}

impl Sink for Memu {
    fn deliver(&self, delivery: &Delivery) -> Result<(), Fault> {
        let key = format_idempotency_key(delivery);
        let mut memory = build_memory(delivery, &key);
        match self.post_memory(&memory) {
            // The key is known with other content, so the record has been edited.
            Err(fault) if fault.code() == Some(409) => {
                let version = format_version(delivery, &memory).ok_or(fault)?;
                memory["idempotency_key"] = format!("{key}:{version}").into();
                self.post_memory(&memory)
            }
            result => result,
        }
    }
}

fn format_idempotency_key(delivery: &Delivery) -> String {
    let mut key = format!("trilith:{}", delivery.item.record().id);
    // From the second change on, the plain key of each state has been used.
    if delivery.change_count >= 2 {
        key += &format!(":change-{}", delivery.change_count);
    }
    if let Item::Fact { holds: false, .. } = delivery.item {
        key += ":inactive";
    }
    key
}

fn build_memory(delivery: &Delivery, idempotency_key: &str) -> Value {
    let record = delivery.item.record();
    let text = format_text(record);
    let (content, memory_type) = match &delivery.item {
        Item::Turn(_, answer) => {
            (format!("User: {text}\nAssistant: {}", answer.content.text), "observation")
        }
        Item::Fact { holds: true, .. } => (text.into_owned(), "fact"),
        Item::Fact { .. } => (format!("Not true now: {text}"), "fact"),
        _ => (text.into_owned(), "observation"),
    };
    let mut memory = json!({
        "content": content,
        "memory_type": memory_type,
        "memory_kind": "evidence",
        "agent_id": get_agent_name(record),
        "metadata": {
            "bridge": "trilith",
            "space": record.space,
            "source_timestamp": record.content.at,
        },
        "confidence": 1.0,
        "idempotency_key": idempotency_key,
    });
    // An imported row is sent as memu's SQLite bridge sends it, so that it is not duplicated.
    if let Some(row) = Entry::of(record.clone())
        && let Some(source) = row.attributes.get("sqlite_source")
    {
        memory["idempotency_key"] = json!(row.key);
        memory["memory_type"] = json!(row.category);
        memory["agent_id"] = source.clone();
        memory["metadata"] = json!(row.attributes);
        memory["metadata"]["bridge"] = "sqlite_agent_bridge".into();
    }
    memory
}

/// Distinguishes the contents that one id can have, or returns `None` for an immutable record.
fn format_version(delivery: &Delivery, memory: &Value) -> Option<String> {
    let record = delivery.item.record();
    match record.content.kind() {
        kind if kind.is_replaceable() => Some(record.stamp.tick.to_string()),
        // A passage can be removed and added again with another date.
        Kind::Chunk => Some(delivery.position.to_string()),
        // A fact can be reworded.
        Kind::Assertion => Some(compute_sha256_hex(&memory.to_string())[..16].into()),
        _ => None,
    }
}
