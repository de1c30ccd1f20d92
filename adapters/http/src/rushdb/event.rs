//! Converting a [`Delivery`] to an AgentMemoryEvent v1, which is an episode or a fact.

use serde_json::{Value, json};
use trilith::parts::{Delivery, Item};
use trilith::record::{Claim, Detail, Pseudonym, Role};
use trilith::{Record, Space};

use super::hashing::{compute_event_id, truncate_utf16};
use crate::sink_record::format_text;

/// In UTF-16 code units.
const MAX_TEXT_LENGTH: usize = 6_000;
/// The `provenance` of every event that this sink sends.
pub(super) const PROVENANCE: &str = "trilith";

/// The RushDB label and the field names of one type of event.
pub(super) struct EventType {
    pub(super) label: &'static str,
    pub(super) id_field: &'static str,
    /// The field that RushDB embeds and searches.
    pub(super) text_field: &'static str,
    pub(super) time_field: &'static str,
}

pub(super) const EPISODE: EventType = EventType {
    label: "EPISODE",
    id_field: "eventId",
    text_field: "summary",
    time_field: "observedAt",
};
pub(super) const FACT: EventType = EventType {
    label: "MEMORY_FACT",
    id_field: "factId",
    text_field: "text",
    time_field: "validFrom",
};

/// Builds the event of `delivery`, which includes `scope_fields`.
pub(super) fn build_event(delivery: &Delivery, scope_fields: Value) -> (EventType, Value) {
    let record = delivery.item.record();
    let visibility = match &record.space {
        Space::Private(_) => "profile",
        space if space.is_conversation() => "participant",
        _ => "shared",
    };
    let header_fields = json!({
        "schemaVersion": 1,
        "runtime": "custom",
        "visibility": visibility,
        "trustClass": "mixed",
        "provenance": PROVENANCE,
    });
    let common_fields = merge_fields(scope_fields, header_fields);
    let Item::Fact { holds, until, replaces, .. } = &delivery.item else {
        let mut event = merge_fields(common_fields, build_episode_fields(delivery));
        event[EPISODE.id_field] = compute_event_id(&event).into();
        return (EPISODE, event);
    };
    let compute_fact_id = |record: &Record| {
        let fact_fields = build_fact_fields(delivery.get_first_wording(record));
        compute_event_id(&merge_fields(common_fields.clone(), fact_fields))
    };
    let state_fields = json!({
        "factId": compute_fact_id(record),
        "active": holds,
        "validUntil": until,
        "supersedesFactId": replaces.as_deref().map(compute_fact_id),
    });
    let event = merge_fields(common_fields, build_fact_fields(record));
    (FACT, merge_fields(event, state_fields))
}

/// Adds the fields of `additions` that are not null to `object`.
pub(super) fn merge_fields(mut object: Value, additions: Value) -> Value {
    if let (Value::Object(fields), Value::Object(additions)) = (&mut object, additions) {
        fields.extend(additions.into_iter().filter(|(_, value)| !value.is_null()));
    }
    object
}

fn build_episode_fields(delivery: &Delivery) -> Value {
    let record = delivery.item.record();
    let text = truncate_utf16(&format_text(record), MAX_TEXT_LENGTH);
    let answer = match &delivery.item {
        Item::Turn(_, answer) => Some(truncate_utf16(&answer.content.text, MAX_TEXT_LENGTH)),
        _ => None,
    };
    let summary = match &answer {
        Some(answer) => {
            truncate_utf16(&format!("User: {text}\nAssistant: {answer}"), MAX_TEXT_LENGTH)
        }
        None => text.clone(),
    };
    let (session_id, origin_class) = match &record.content.detail {
        Detail::Message { session, .. } => (session.clone(), "conversation"),
        _ => (record.space.to_string(), "agent"),
    };
    let (user_text, assistant_text) = match &record.content.detail {
        Detail::Message { role, .. } if *role != Role::Assistant => {
            (text, answer.unwrap_or_default())
        }
        _ => (String::new(), text),
    };
    let conversation_kind = match record.space {
        Space::Participant { who: Pseudonym::OWNER, .. } | Space::Private(_) => "local",
        Space::Participant { .. } => "direct",
        _ => "shared",
    };
    // An event's id does not hash its participant, but `record.id` does, which prevents collisions.
    json!({
        "eventType": "episode",
        "externalSessionId": session_id,
        "sourceEventId": record.id,
        "turnIndex": delivery.position,
        "userText": user_text,
        "assistantText": assistant_text,
        "summary": summary,
        "conversationKind": conversation_kind,
        "originClass": origin_class,
        "observedAt": record.content.at,
    })
}

fn build_fact_fields(record: &Record) -> Value {
    let Some(assertion) = record.content.assertion() else { return Value::Null };
    let valid_from = match assertion.claim {
        Claim::Holds { from: Some(from), .. } => from.instant,
        _ => record.content.at.timestamp(),
    };
    json!({
        "eventType": "fact",
        "text": truncate_utf16(&record.content.text, MAX_TEXT_LENGTH),
        "kind": assertion.relation,
        "subjectKey": assertion.identities()[0],
        "sourceEventId": record.id,
        "confidence": 1,
        "validFrom": valid_from,
    })
}
