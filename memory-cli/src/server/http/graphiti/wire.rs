//! The request and response bodies of Graphiti's REST API.

use serde::Deserialize;
use serde_json::{Value, json};
use trilith::jiff::Timestamp;
use trilith::jiff::tz::{Offset, TimeZone};
use trilith::{Episode, KnownFact, Record, RecordId, When};

#[derive(Deserialize)]
pub(super) struct Message {
    pub(super) content: String,
    role_type: String,
    role: Option<String>,
    name: Option<String>,
    timestamp: Option<When>,
}

#[derive(Deserialize)]
pub(super) struct MessagesRequest {
    pub(super) group_id: String,
    pub(super) messages: Vec<Message>,
    pub(super) max_facts: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct SearchRequest {
    pub(super) query: String,
    pub(super) group_ids: Option<Vec<String>>,
    /// Two of the client scripts send this instead of `group_ids`.
    pub(super) group_id: Option<String>,
    pub(super) max_facts: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct NodeRequest {
    pub(super) uuid: String,
    pub(super) group_id: String,
    pub(super) name: String,
    #[serde(default)]
    pub(super) summary: String,
}

#[derive(Deserialize)]
pub(super) struct EpisodesParams {
    pub(super) last_n: usize,
}

impl Message {
    /// The episode's key is `HASH NAME`. `HASH` covers the time and the text, so that a repeated
    /// message is stored once.
    pub(super) fn into_episode(self) -> Episode {
        let role = self.role.unwrap_or_default();
        let text = format!("{role}({}): {}", self.role_type, self.content);
        // Graphiti reads a time without an offset as UTC.
        let at = match self.timestamp {
            Some(timestamp) => timestamp.start(&TimeZone::UTC),
            None => Timestamp::now().into(),
        };
        let hash = blake3::hash(format!("{} {text}", at.timestamp()).as_bytes()).to_hex();
        let key = format!("{} {}", &hash[..32], self.name.unwrap_or_default());
        Episode::new(text).at(at).key(key)
    }
}

pub(super) fn format_fact(fact: &KnownFact) -> Value {
    json!({
        "uuid": format_uuid(fact.id),
        "name": fact.relation.to_uppercase(),
        "fact": fact.sentence,
        "valid_at": fact.from.map(format_time),
        "invalid_at": fact.until.map(format_time),
        "created_at": format_time(fact.learned),
        "expired_at": fact.until.map(format_time),
        "source_node_uuid": fact.subject_id.as_ref().unwrap_or(&fact.subject),
        "target_node_uuid": fact.object_id.as_ref().unwrap_or(&fact.object),
        "episodes": fact.sources.iter().copied().map(format_uuid).collect::<Vec<_>>(),
    })
}

/// Formats an episode or an entity as an edge from itself to itself, since clients read only facts.
pub(super) fn format_as_fact(id: RecordId, name: &str, text: &str, at: Option<When>) -> Value {
    let uuid = format_uuid(id);
    let time = at.map(format_time);
    json!({
        "uuid": uuid,
        "name": name,
        "fact": text,
        "valid_at": time,
        "invalid_at": null,
        "created_at": time,
        "expired_at": null,
        "source_node_uuid": uuid,
        "target_node_uuid": uuid,
        "episodes": [uuid],
    })
}

pub(super) fn format_node(record: &Record, uuid: &str, group_id: &str) -> Value {
    json!({
        "uuid": uuid,
        "group_id": group_id,
        "name": record.content.profile().map(|profile| &profile.name),
        "summary": record.content.text,
        "labels": ["Entity"],
        "created_at": format_time(record.content.at),
        "name_embedding": null,
        "attributes": {},
    })
}

pub(super) fn format_episode(record: &Record, group_id: &str) -> Value {
    let key = record.content.key.as_deref().unwrap_or_default();
    let (_hash, name) = key.split_once(' ').unwrap_or_default();
    let time = format_time(record.content.at);
    json!({
        "uuid": format_uuid(record.id),
        "name": name,
        "group_id": group_id,
        "labels": [],
        "created_at": time,
        "valid_at": time,
        "source": "message",
        "source_description": "",
        "content": record.content.text,
        "entity_edges": [],
        "episode_metadata": null,
    })
}

pub(super) fn parse_uuid(uuid: &str) -> Option<RecordId> {
    uuid.replace('-', "").parse().ok()
}

fn format_uuid(id: RecordId) -> String {
    let hex = id.to_string();
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

/// Formats the first instant of `time` in UTC, with the offset `+00:00` as Python writes it.
fn format_time(time: impl Into<When>) -> String {
    let timestamp = time.into().start(&TimeZone::UTC).timestamp();
    timestamp.display_with_offset(Offset::UTC).to_string()
}
