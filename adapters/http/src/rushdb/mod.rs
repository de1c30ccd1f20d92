//! RushDB as a sink, and as a layer of recall.
//!
//! RushDB's clients separate memories by five scope fields, one of which is a salted hash of the
//! person or room. The sink writes those fields, and the layer searches by them.
//!
//! Invariant: the layer returns only events whose scope fields equal those of the session.

mod event;
mod hashing;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trilith::config::SinkConfig;
use trilith::parts::{Candidate, Delivery, Fault, MemoryLayer, Query, Sink};
use trilith::{Hit, Layer, Result, Scope, Space};

use self::event::{EPISODE, EventType, FACT, PROVENANCE, build_event, merge_fields};
use self::hashing::{hash_participant, truncate_utf16};
use crate::client::Client;
use crate::sink_record::get_agent_name;

/// The server rolls a transaction back after 55 seconds.
const TIMEOUT: Duration = Duration::from_secs(60);
/// In UTF-16 code units.
const MAX_QUERY_LENGTH: usize = 4_000;
const MAX_SEARCH_RESULTS: usize = 20;
const NO_ADDRESS: &str = "the person or room has had no capture with this sink and its salt";
const SALT_UNSET: &str = "the variable that `salt_env` names is not set";

pub(crate) struct RushDb {
    name: String,
    config: SinkConfig,
    client: Client,
    has_indexes: AtomicBool,
}

impl RushDb {
    pub(crate) fn new(name: &str, config: &SinkConfig) -> Result<Self> {
        let server_url = config.url.trim_end_matches('/').trim_end_matches("/api/v1");
        let client = Client::new(&format!("{server_url}/api/v1"), config.key_env.as_deref())?;
        Ok(Self { name: name.into(), config: config.clone(), client, has_indexes: false.into() })
    }

    /// `None` if `salt_env` names a variable that is not set.
    fn read_salt(&self) -> Option<String> {
        match &self.config.salt_env {
            Some(name) => std::env::var(name).ok(),
            None => Some(std::env::var("RUSHDB_MEMORY_SCOPE_SALT").unwrap_or_default()),
        }
    }

    fn hash_local_scope(&self) -> Option<String> {
        let local_scope = self.config.local_scope.as_deref().unwrap_or("owner");
        Some(hash_participant(&self.read_salt()?, &["local", local_scope]))
    }

    /// `address` is the [`Sink::address`] of `space`, which a person's or a room's space requires.
    fn build_scope_fields(
        &self,
        agent: &str,
        space: &Space,
        address: Option<String>,
    ) -> Result<Value, Fault> {
        let participant_hash = if space.is_salted() {
            address.ok_or_else(|| Fault::permanent(NO_ADDRESS).with_reason(NO_ADDRESS))?
        } else {
            self.hash_local_scope()
                .ok_or_else(|| Fault::transient(SALT_UNSET).with_reason(SALT_UNSET))?
        };
        let (profile, privacy_scope) = match space {
            Space::Participant { profile, .. } => (profile.as_str(), "private"),
            Space::Private(_) => ("default", "private"),
            _ => ("default", "shared"),
        };
        Ok(json!({
            "agentId": agent,
            "profileId": profile,
            "privacyScope": privacy_scope,
            "participantScopeHash": participant_hash,
            "sandboxEligible": false,
        }))
    }

    /// Creates the server's embedding index for each type of event, unless it exists.
    fn ensure_indexes(&self) -> Result<(), Fault> {
        if self.has_indexes.load(Relaxed) {
            return Ok(());
        }
        // This request holds no record, so its failure is never a reason for a dead letter.
        let reply = self.client.get_json("/ai/indexes", TIMEOUT).map_err(Fault::into_transient)?;
        for EventType { label, text_field, .. } in [EPISODE, FACT] {
            let mut indexes = reply["data"].as_array().into_iter().flatten();
            if indexes.any(|index| index["label"] == label && index["propertyName"] == text_field) {
                continue;
            }
            let request = json!({"label": label, "propertyName": text_field});
            // After a rejection the server still accepts records: another client has just created
            // the index, or the server has no embedder.
            if let Err(fault) = self.client.post_json("/ai/indexes", &request.to_string(), TIMEOUT)
                && !fault.is_permanent()
            {
                return Err(fault);
            }
        }
        self.has_indexes.store(true, Relaxed);
        Ok(())
    }

    fn search_events(
        &self,
        event_type: &EventType,
        query: &Query,
        filter: &Value,
    ) -> Result<Vec<Candidate>, Fault> {
        let request = json!({
            "labels": [event_type.label],
            "propertyName": event_type.text_field,
            "query": truncate_utf16(&query.text, MAX_QUERY_LENGTH),
            "where": filter,
            "limit": query.limit.clamp(1, MAX_SEARCH_RESULTS),
        });
        let timeout = query.deadline.saturating_duration_since(Instant::now());
        let reply = self.client.post_json("/ai/search", &request.to_string(), timeout)?;
        let events = reply["data"].as_array().into_iter().flatten();
        // One API key can read the whole project, so the filter is checked here too.
        let matching_events = events.filter(|event| matches_filter(event, filter));
        Ok(matching_events.filter_map(|event| self.parse_candidate(event_type, event)).collect())
    }

    fn parse_candidate(&self, event_type: &EventType, event: &Value) -> Option<Candidate> {
        let text = event[event_type.text_field].as_str()?;
        let mut hit = Hit::new(Layer::Host(self.name.clone()), text);
        hit.key = event[event_type.id_field].as_str().map(String::from);
        hit.at = event[event_type.time_field].as_str().and_then(|time| time.parse().ok());
        // `__score` is a cosine that has been mapped to the range from 0 to 1.
        let cosine = 2.0 * event["__score"].as_f64()? as f32 - 1.0;
        Some(Candidate::judged(hit, cosine))
    }
}

/// Checks the equality conditions of `filter`, and ignores operators such as `$ne`.
fn matches_filter(event: &Value, filter: &Value) -> bool {
    let mut conditions = filter.as_object().into_iter().flatten();
    conditions.all(|(field, expected)| expected.is_object() || event[field] == *expected)
}

impl Sink for RushDb {
    /// Hashes the session's address, which has the form `channel/account:id`.
    fn address(&self, scope: &Scope) -> Option<String> {
        let address = scope.address()?;
        let (prefix, id) = address.split_once(':').unwrap_or(("", address));
        let (channel, account) = prefix.split_once('/').unwrap_or((prefix, "default"));
        Some(hash_participant(&self.read_salt()?, &[channel, account, id]))
    }

    fn deliver(&self, delivery: &Delivery) -> Result<(), Fault> {
        let record = delivery.item.record();
        let address = delivery.address.clone();
        let scope_fields =
            self.build_scope_fields(get_agent_name(record), &record.space, address)?;
        let (event_type, event) = build_event(delivery, scope_fields);
        self.ensure_indexes()?;
        let upsert = json!({
            "label": event_type.label,
            "data": event,
            "options": {"mergeBy": [event_type.id_field], "mergeStrategy": "append"},
        });
        self.client.post_json("/records", &upsert.to_string(), TIMEOUT).map(drop)
    }
}

impl MemoryLayer for RushDb {
    fn name(&self) -> &str {
        &self.name
    }

    fn serves(&self, scope: &Scope) -> bool {
        let Ok(space) = scope.conversation() else { return false };
        self.config.spaces.iter().any(|pattern| pattern.matches(space))
    }

    fn gather(&self, query: &Query) -> Result<Vec<Candidate>, Fault> {
        let scope = &query.scope;
        let space = scope.conversation().map_err(Fault::permanent)?;
        let scope_fields =
            self.build_scope_fields(scope.agent().as_str(), space, self.address(scope))?;
        // The events of this sink are either in the store already, or have been forgotten there.
        let episode_filter = merge_fields(scope_fields, json!({"provenance": {"$ne": PROVENANCE}}));
        let fact_filter = merge_fields(episode_filter.clone(), json!({"active": true}));
        std::thread::scope(|threads| {
            let fact_thread = std::thread::Builder::new()
                .spawn_scoped(threads, || self.search_events(&FACT, query, &fact_filter))?;
            let mut candidates = self.search_events(&EPISODE, query, &episode_filter)?;
            let facts =
                fact_thread.join().map_err(|_| Fault::permanent("the fact search panicked"))?;
            candidates.extend(facts?);
            Ok(candidates)
        })
    }
}
