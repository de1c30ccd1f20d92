//! Each message of an OpenClaw transcript goes to its own sender, and none from a group to a person.

use serde_json::{Value, json};
use trilith::Forget;

use crate::support::{Fixture, OWNER, recalls_word, sum_counts};

/// What OpenClaw 2026.9.6's `buildConversationRef` returns for Telegram's direct chat with user 31.
const DIRECT_REF_31: &str = "conv_3fc59729a3bd6506f868b86f2ff9140b";
const GROUP_REF: &str = "conv_0f0e0d0c0b0a09080706050403020100";

fn build_user_message(
    text: &str,
    sender: &str,
    is_owner: bool,
    conversation: Option<&str>,
) -> Value {
    let transport = json!({"channel": "telegram", "conversationRef": conversation});
    let metadata = json!({"senderId": sender, "senderIsOwner": is_owner, "transport": transport});
    json!({"role": "user", "content": text, "__openclaw": metadata})
}

fn build_reply() -> Value {
    json!({"role": "assistant", "content": "Noted."})
}

fn build_events(messages: &[Value]) -> impl Iterator<Item = Value> {
    let build_event = |(index, message)| json!({"type": "message", "id": format!("e{index}"), "message": message});
    messages.iter().enumerate().map(build_event)
}

/// Writes the transcript `s1`, under `key` if there is one. Its chat type is `direct`.
fn write_transcript(fixture: &Fixture, key: Option<&str>, messages: &[Value]) {
    let lines: String = build_events(messages).map(|event| format!("{event}\n")).collect();
    fixture.write_file("oc/agents/main/sessions/s1.jsonl", lines);
    let entry = json!({"sessionId": "s1", "chatType": "direct"});
    let entries = key.map_or(json!({}), |key| json!({key: entry}));
    fixture.write_file("oc/agents/main/sessions/sessions.json", entries.to_string());
}

/// Which of the owner and Telegram's users 31 and 52 can recall `word`.
fn list_readers(fixture: &Fixture, word: &str) -> Vec<&'static str> {
    let readers = [("owner", OWNER), ("31", "telegram:31"), ("52", "telegram:52")].into_iter();
    let readers =
        readers.filter(|(_, identity)| recalls_word(&fixture.open_session("main", identity), word));
    readers.map(|(name, _)| name).collect()
}

#[test]
fn shared_session_is_split_by_sender() {
    let fixture = Fixture::new();
    let local = json!({"role": "user", "content": "cobalt", "__openclaw": {"senderIsOwner": true}});
    let messages = [
        build_user_message("amber", "31", false, Some(DIRECT_REF_31)),
        build_reply(),
        build_user_message("basalt", "52", false, None),
        build_reply(),
        local,
        build_reply(),
    ];
    write_transcript(&fixture, Some("agent:main:main"), &messages);
    fixture.run_import("oc");
    let readers = ["amber", "basalt", "cobalt"].map(|word| list_readers(&fixture, word));
    assert_eq!(readers, [["31"], ["52"], ["owner"]]);
}

#[test]
fn owner_flag_leaves_other_senders_forgettable() {
    let fixture = Fixture::new();
    let messages = [
        build_user_message("amber", "31", false, None),
        build_reply(),
        build_user_message("basalt", "52", true, None),
        build_reply(),
    ];
    write_transcript(&fixture, Some("agent:main:main"), &messages);
    fixture.import_as_owner("oc");
    fixture.memory.forget(&Forget::Person("telegram:31".into())).unwrap();
    fixture.run_import("oc");
    assert_eq!(
        ["amber", "basalt"].map(|word| list_readers(&fixture, word)),
        [vec![], vec!["owner"]]
    );
}

#[test]
fn group_message_in_main_session_goes_to_no_person() {
    let fixture = Fixture::new();
    let messages = [build_user_message("amber", "31", true, Some(GROUP_REF)), build_reply()];
    write_transcript(&fixture, Some("agent:main:main"), &messages);
    fixture.import_as_owner("oc");
    assert!(list_readers(&fixture, "amber").is_empty());
}

#[test]
fn keyless_group_transcript_goes_to_no_person() {
    let label =
        "Conversation info: ⟦openclaw:ctx⟧\n```json\n{\"is_group_chat\":true}\n```\n\namber";
    let labelled = json!({"role": "user", "content": label});
    for message in [labelled, build_user_message("amber", "31", true, None)] {
        let fixture = Fixture::new();
        write_transcript(&fixture, None, &[message, build_reply()]);
        fixture.import_as_owner("oc");
        assert!(list_readers(&fixture, "amber").is_empty());
    }
}

#[test]
fn keyless_direct_message_is_stored_once_when_key_appears() {
    let fixture = Fixture::new();
    let messages = [build_user_message("amber", "31", false, Some(DIRECT_REF_31)), build_reply()];
    write_transcript(&fixture, None, &messages);
    assert_eq!(sum_counts(&fixture.run_import("oc")).added, 2);
    write_transcript(&fixture, Some("agent:main:main"), &messages);
    fixture.run_import("oc");
    assert_eq!(
        fixture.open_session("main", "telegram:31").count(trilith::Kind::Message).unwrap(),
        2
    );
}

#[test]
fn conversations_table_decides_chat_type_of_each_message() {
    let fixture = Fixture::new();
    let database = fixture.create_database(
        "oc/agents/main/agent/openclaw-agent.sqlite",
        "CREATE TABLE session_windows (session_id, session_key, chat_type);
         INSERT INTO session_windows VALUES ('s1', 'agent:main:main', 'group');
         CREATE TABLE conversations (conversation_id, kind, account_id, peer_id);
         INSERT INTO conversations VALUES ('c1', 'direct', 'default', '52'), ('c2', 'group', 'default', '-9');
         CREATE TABLE transcript_events (session_id, seq, event_json)",
    );
    let messages = [
        build_user_message("amber", "52", false, Some("c1")),
        build_reply(),
        build_user_message("basalt", "52", false, Some("c2")),
        build_reply(),
    ];
    for (sequence, event) in (0..).zip(build_events(&messages)) {
        let insert = "INSERT INTO transcript_events VALUES ('s1', ?, ?)";
        database.execute(insert, (sequence, event.to_string())).unwrap();
    }
    fixture.run_import("oc");
    assert_eq!(["amber", "basalt"].map(|word| list_readers(&fixture, word)), [vec!["52"], vec![]]);
}

#[test]
fn gateway_profile_is_owner_only_if_marked_as_one() {
    let fixture = Fixture::new();
    let build_message = |text, is_owner| {
        let identity = json!({"type": "profile", "id": "p1"});
        let metadata =
            json!({"senderId": "p1", "senderIdentity": identity, "senderIsOwner": is_owner});
        json!({"role": "user", "content": text, "__openclaw": metadata})
    };
    let messages = [
        build_message("amber", true),
        build_reply(),
        build_message("basalt", false),
        build_reply(),
    ];
    write_transcript(&fixture, Some("agent:main:main"), &messages);
    fixture.import_as_owner("oc");
    assert_eq!(
        ["amber", "basalt"].map(|word| list_readers(&fixture, word)),
        [vec!["owner"], vec![]]
    );
}

#[test]
fn message_from_another_session_is_not_the_peers() {
    let fixture = Fixture::new();
    let relayed =
        json!({"role": "user", "content": "amber", "provenance": {"kind": "inter_session"}});
    write_transcript(&fixture, Some("agent:main:telegram:direct:31"), &[relayed, build_reply()]);
    fixture.run_import("oc");
    assert!(list_readers(&fixture, "amber").is_empty());
}

#[test]
fn message_interrupted_by_steering_is_kept() {
    let fixture = Fixture::new();
    let messages = [
        build_user_message("amber", "31", false, None),
        json!({"role": "assistant", "content": [], "stopReason": "toolUse"}),
        json!({"role": "toolResult", "content": "Skipped"}),
        build_user_message("basalt", "31", false, None),
        build_reply(),
    ];
    write_transcript(&fixture, Some("agent:main:telegram:direct:31:thread:31:2"), &messages);
    fixture.run_import("oc");
    assert_eq!(["amber", "basalt"].map(|word| list_readers(&fixture, word)), [["31"], ["31"]]);
}
