//! Which space an OpenClaw session gets, and which of its messages are captured.

use serde_json::{Value, json};
use trilith::{Captured, Kind, OpenClawChat, Refusal, Session, Space, Turn};

use crate::support::{Fixture, Result};

const ACCESS_CONFIG: &str =
    "access.owners = ['telegram:1']\naccess.rooms_with_memory = ['matrix:!r:x.test']";

/// The session's address or `owner` if it has a conversation, and else `room`, `job` or `nothing`.
fn describe_access(
    memory: &Fixture,
    key: &str,
    chat_type: &str,
    channel: &str,
    sender: &str,
) -> String {
    let chat = OpenClawChat {
        chat_type: Some(chat_type.into()),
        channel: Some(channel.into()),
        sender: Some(sender.into()),
        ..OpenClawChat::default()
    };
    let session = memory.main_agent().session(Session::openclaw(key, &chat));
    let scope = session.scope();
    let description = match scope.conversation() {
        Ok(_) => scope.address().unwrap_or("owner"),
        Err(Refusal::Room) => "room",
        Err(_) if scope.can_read(&Space::Shared) => "job",
        Err(_) => "nothing",
    };
    description.into()
}

#[test]
fn resolves_access_from_key_with_matching_chat() {
    let memory = Fixture::with_config(ACCESS_CONFIG);
    for (key, chat_type, channel, sender, expected) in [
        ("agent:main:main", "direct", "telegram", "1", "owner"),
        ("agent:main:main", "direct", "local", "", "owner"),
        ("agent:main:main", "direct", "telegram", "2", "telegram:2"),
        ("agent:main:telegram:dm:2:thread:9", "direct", "telegram", "2", "telegram:2"),
        ("agent:main:telegram:bot:direct:2", "direct", "telegram", "2", "telegram:2"),
        ("agent:main:telegram:group:5:topic:1", "direct", "telegram", "1", "room"),
        ("agent:main:matrix:room:!r:x.test", "group", "matrix", "1", "matrix:!r:x.test"),
        ("group:5", "group", "telegram", "1", "room"),
        ("agent:main:cron:nightly:run:3", "", "", "", "job"),
        ("cron:nightly", "group", "telegram", "", "nothing"),
        ("agent:main:main", "group", "telegram", "1", "nothing"),
        ("agent:main:main", "", "telegram", "1", "nothing"),
        ("agent:main:main", "direct", "telegram", " ", "nothing"),
        ("agent:main:main", "direct", "", "", "nothing"),
        ("agent:main:slack:direct:1", "direct", "telegram", "1", "nothing"),
    ] {
        let access = describe_access(&memory, key, chat_type, channel, sender);
        assert_eq!(access, expected, "{key} {chat_type} {channel}");
    }
}

#[test]
fn unrecognized_key_gets_no_access() {
    let memory = Fixture::with_config(ACCESS_CONFIG);
    for key in [
        "global",
        "unknown",
        "main",
        "",
        "hook:abc",
        "node-n1",
        "agent:piper:main",
        "agent:main:acp:direct:1",
        "agent:main:subagent:x",
        "agent:main:main:heartbeat",
        "agent:main:dashboard:incognito-abc",
        "agent:main:new-sort:1",
        "agent:main",
    ] {
        assert_eq!(describe_access(&memory, key, "direct", "telegram", "1"), "nothing", "{key}");
    }
}

fn build_message(role: &str, text: &str) -> Value {
    let content = json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": text}]);
    json!({"role": role, "content": content})
}

/// An old turn, and a turn with a tool call.
fn build_transcript() -> Vec<Value> {
    vec![
        build_message("system", "Be kind"),
        build_message("user", "old"),
        build_message("assistant", "old"),
        build_message("user", "Look in /home/ana/sea"),
        json!({"role": "assistant", "content": "Let me see", "stopReason": "toolUse"}),
        json!({"role": "user", "content": [{"type": "tool_result", "content": "boat.png"}]}),
        build_message("assistant", "you probably own a boat"),
    ]
}

#[test]
fn captures_only_text_of_latest_turn() -> Result {
    let memory = Fixture::new();
    memory.owner_session().capture(Turn::latest("1", &build_transcript()).unwrap())?;
    let records = memory.owner_session().list(Kind::Message, None, 9)?;
    let messages: Vec<_> = records
        .iter()
        .map(|record| (record.content.author.as_deref().unwrap(), &*record.content.text))
        .collect();
    assert_eq!(messages, [("user", "Look in ~/sea"), ("assistant", "you probably own a boat")]);
    Ok(())
}

#[test]
fn unfinished_turn_is_not_captured() {
    let transcript = build_transcript();
    for message_count in [4, 6] {
        assert_eq!(Turn::latest("1", &transcript[..message_count]), None);
    }
}

#[test]
fn failed_turn_is_not_captured() {
    let mut transcript = build_transcript();
    transcript.push(build_message("user", "and?"));
    transcript.push(json!({"role": "assistant", "content": "Wel", "stopReason": "error"}));
    assert_eq!(Turn::latest("2", &transcript), None);
}

#[test]
fn heartbeat_is_not_captured() -> Result {
    let memory = Fixture::new();
    let turn = Turn::new("3", "[OpenClaw heartbeat poll]", "HEARTBEAT_OK");
    assert_eq!(memory.owner_session().capture(turn)?, Captured::Unchanged);
    assert_eq!(memory.owner_session().count(Kind::Message)?, 0);
    Ok(())
}
