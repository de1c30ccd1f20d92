//! RushDB's events, in the OpenClaw plugin's outbox.

use serde_json::{Value, json};

use crate::support::{Counts, Fixture, ZERO, recalls_word, sum_counts};

/// Replaced with an unpaired surrogate, which `serde_json` cannot write.
const SURROGATE_PLACEHOLDER: &str = "SURROGATE";

fn format_event_path(id: &str) -> String {
    format!("outbox/{}.json", id.repeat(64))
}

/// Writes an episode event, with `overrides` replacing or adding fields.
fn write_event(
    fixture: &Fixture,
    id: &str,
    hash: &str,
    conversation_kind: &str,
    overrides: &Value,
) {
    let mut event = json!({
        "schemaVersion": 1,
        "eventType": "episode",
        "eventId": id,
        "agentId": "piper",
        "profileId": "default",
        "privacyScope": "private",
        "participantScopeHash": hash,
        "conversationKind": conversation_kind,
        "externalSessionId": "s",
        "assistantText": "ok",
        "observedAt": "2026-02-01T09:00:00Z",
    });
    for (field, value) in overrides.as_object().unwrap() {
        event[field] = value.clone();
    }
    let json = event.to_string().replace(SURROGATE_PLACEHOLDER, r"\ud83e");
    fixture.write_file(&format_event_path(id), json);
}

fn build_fact_fields(text: &str, is_active: bool) -> Value {
    json!({
        "eventType": "fact",
        "text": text,
        "kind": "likes",
        "subjectKey": "user",
        "active": is_active,
        "validFrom": "2026-01-01T00:00:00Z",
    })
}

/// Imports a turn and two facts of the owner (`h1`), and a turn of a guest (`h2`).
fn import_outbox() -> Fixture {
    let fixture = Fixture::new();
    let owner_text = format!("apple {SURROGATE_PLACEHOLDER}…");
    write_event(&fixture, "a", "h1", "local", &json!({"userText": owner_text}));
    write_event(&fixture, "b", "h2", "direct", &json!({"userText": "berry"}));
    write_event(&fixture, "c", "h1", "", &build_fact_fields("cherry", true));
    write_event(&fixture, "d", "h1", "", &build_fact_fields("damson", false));
    assert_eq!(sum_counts(&fixture.run_import("outbox")), Counts { added: 6, ..ZERO });
    fixture
}

#[test]
fn stores_each_hash_as_its_own_person() {
    let fixture = import_outbox();
    let words = ["apple", "berry", "cherry", "damson"];
    assert_eq!(fixture.filter_recalled("piper", &words), ["apple", "cherry"]);
    assert!(recalls_word(&fixture.open_session("piper", "rushdb:h2"), "berry"));
    assert!(!fixture.recalls_word("knox", "cherry"));
}

#[test]
fn keeps_event_after_its_delivery() {
    let fixture = import_outbox();
    fixture.remove_file(&format_event_path("a"));
    fixture.run_import("outbox");
    let words = ["apple", "berry", "cherry", "damson"];
    assert_eq!(fixture.filter_recalled("piper", &words), ["apple", "cherry"]);
}

#[test]
fn owner_option_does_not_claim_only_guest_in_outbox() {
    let fixture = import_outbox();
    for id in ["a", "c", "d"] {
        fixture.remove_file(&format_event_path(id));
    }
    fixture.import_as_owner("outbox");
    assert!(!fixture.recalls_word("piper", "berry"));
    assert!(recalls_word(&fixture.open_session("piper", "rushdb:h2"), "berry"));
}
