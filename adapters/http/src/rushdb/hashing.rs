//! The ids, hashes and text limits of AgentMemoryEvent v1.
//!
//! Invariant: each result equals that of RushDB's JavaScript clients, byte for byte.

use serde_json::{Value, json};

use crate::sink_record::compute_sha256_hex;

/// The fields that an episode's id hashes, in canonical order.
const EPISODE_KEYS: [&str; 10] = [
    "agentId",
    "assistantText",
    "eventType",
    "externalSessionId",
    "profileId",
    "runtime",
    "schemaVersion",
    "sourceEventId",
    "turnIndex",
    "userText",
];
const FACT_KEYS: [&str; 10] = [
    "agentId",
    "eventType",
    "kind",
    "participantScopeHash",
    "profileId",
    "runtime",
    "schemaVersion",
    "sourceEventId",
    "subjectKey",
    "text",
];

/// The `eventId` of an episode, or the `factId` of a fact.
pub(super) fn compute_event_id(event: &Value) -> String {
    let keys = if event["eventType"] == "fact" { FACT_KEYS } else { EPISODE_KEYS };
    // Formatted manually, because the order of a JSON map depends on the features of `serde_json`.
    let fields = keys.map(|key| format!("\"{key}\":{}", event.get(key).unwrap_or(&json!(""))));
    compute_sha256_hex(&format!("{{{}}}", fields.join(",")))
}

pub(super) fn hash_participant(salt: &str, parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().map(|part| trim_whitespace(part)).collect();
    compute_sha256_hex(&format!("{salt}\x1e{}", parts.join("\x1f")))
}

/// Truncates `text` to `limit` UTF-16 code units plus an ellipsis, keeping surrogate pairs whole.
pub(super) fn truncate_utf16(text: &str, limit: usize) -> String {
    let text = text.replace('\0', "");
    let text = trim_whitespace(&text);
    let mut unit_count = 0;
    for (index, character) in text.char_indices() {
        unit_count += character.len_utf16();
        if unit_count > limit {
            return format!("{}…", &text[..index]);
        }
    }
    text.into()
}

/// JavaScript's `trim`, which differs from Rust's for U+FEFF and U+0085.
fn trim_whitespace(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    // The expected values are from Node's `JSON.stringify`, `trim` and `crypto`.
    #[test]
    fn event_id_equals_javascript_result() {
        let event = json!({
            "schemaVersion": 1,
            "runtime": "custom",
            "agentId": "piper",
            "profileId": "default",
            "eventType": "episode",
            "externalSessionId": "a/b",
            "turnIndex": 12,
            "summary": "left out",
            "userText": "\"q\" \\ \u{8}\t\n\u{1f}\u{7f}\u{2028} 🐝",
            "assistantText": "e\u{301}",
        });
        assert_eq!(
            compute_event_id(&event),
            "3761e2f9acfdd9818630967518f765fe7c112dad5970840507ba8a8f443c7882"
        );
    }

    #[test]
    fn participant_hash_equals_javascript_result() {
        assert_eq!(
            hash_participant(" sal", &["\u{feff}irc ", "", "\u{85}teo"]),
            "05194c291daf1367502f04de958dd4197bb12c81af937250dd253783ef1ad2be"
        );
    }

    #[test]
    fn truncation_counts_utf16_units() {
        assert_eq!(
            [4, 3, 2].map(|limit| truncate_utf16(" a\0🐝b ", limit)),
            ["a🐝b", "a🐝…", "a…"]
        );
    }
}
