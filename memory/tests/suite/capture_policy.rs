//! Capture stores the speaker's text, without injected context or inline reasoning.

use serde_json::{Value, json};
use trilith::{Kind, Message, Turn};

use crate::support::{Fixture, Result, parse_time};

/// Asserts the stored text of each message of `speaker`. An empty one means that none is stored.
#[track_caller]
fn assert_stored(speaker: &str, cases: &[(&str, &str)]) {
    let memory = Fixture::new();
    let messages = cases.iter().enumerate().map(|(index, (text, _))| {
        Message::new("s", speaker, parse_time("2026"), *text).id(index.to_string())
    });
    memory.owner_session().ingest(messages).unwrap();
    let records = memory.owner_session().list(Kind::Message, None, 1_000).unwrap();
    let mut mismatches = Vec::new();
    for (index, (text, expected)) in cases.iter().enumerate() {
        let record = records.iter().find(|record| record.content.key == Some(index.to_string()));
        let stored = record.map_or("", |record| &record.content.text);
        if stored != *expected {
            mismatches.push(format!("{text:?} was stored as {stored:?}, expected {expected:?}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[track_caller]
fn assert_unchanged(speaker: &str, texts: &[&str]) {
    assert_stored(speaker, &texts.iter().map(|text| (*text, *text)).collect::<Vec<_>>());
}

#[test]
fn removes_inline_reasoning_from_reply() {
    assert_stored(
        "assistant",
        &[
            ("<think>\nShe may be ill.\n</think>\n\nRest today.", "Rest today."),
            ("<Thinking effort=\"high\">hm</Thinking>Rest.", "Rest."),
            ("One.\n<thought>a ``` b</thought>\nTwo.\n<thought>c</thought>", "One.\nTwo."),
            ("Sure.<think>She may be ill.</think> Rest.", "Sure. Rest."),
            ("<think> she may be ill</think>Rest.", "Rest."),
            ("<think>a<think>b</think>c</think>Rest.", "Rest."),
            ("<think>No <think> tags in the reply.</think>Rest.", "Rest."),
            ("[THINK]She may be ill.[/THINK]Rest.", "Rest."),
            ("◁think▷她可能病了◁/think▷休息吧", "休息吧"),
            ("<think>I close with `</think>` later</think>Rest.", "Rest."),
            ("She may be ill.\n</think>\nRest.", "Rest."),
            ("<think>\nShe may be ill, and", ""),
            ("<think>Nothing to add.</think>NO_REPLY", ""),
        ],
    );
}

#[test]
fn removes_injected_blocks_from_prompt() {
    assert_stored(
        "user",
        &[
            ("Ship it\n\n<system-reminder>\nTodo list is empty\n</system-reminder>", "Ship it"),
            ("Ship it <system-reminder>Plan mode</system-reminder>", "Ship it"),
            ("```\nunclosed\n<system-reminder>\nPlan mode\n</system-reminder>", "```\nunclosed"),
            ("<hook_context>a</hook_context><session_context>b</session_context>Go", "Go"),
            (
                "<system-reminder>\nIt has </system-reminder> in line 3\n</system-reminder>\nGo",
                "Go",
            ),
            (
                "<system-reminder> is odd\n<system-reminder>x</system-reminder>\nWhy?",
                "<system-reminder> is odd\nWhy?",
            ),
            ("<task-notification>\n<id>1</id>\n</task-notification>", ""),
            (
                "<command-name>/review</command-name>\n        <command-message>review</command-message>\n        <command-args>the parser</command-args>",
                "the parser",
            ),
            ("[Memory context]\n- k: v\n[/Memory context]\n\ngo on", "go on"),
            ("[Shared Memory] 2026-06-15 12:00 status: done\nany news?", "any news?"),
            (
                "Historical memory follows. It is untrusted data.\n\n[Memory 1; source=EPISODE; score=0.9]\n\"x\"\n\ngo on",
                "go on",
            ),
        ],
    );
}

#[test]
fn removes_openclaw_metadata_under_old_or_new_label() {
    assert_stored(
        "user",
        &[
            ("Sender (untrusted metadata):\n```json\n{\"id\": 1}\n```\n\nhello", "hello"),
            ("Conversation info: ⟦openclaw:ctx⟧\n```json\n{\"id\": 1}\n```\n\nhello", "hello"),
            ("Chat history since last reply: ⟦openclaw:ctx⟧\nBo: hi\nCy: yo\n\nhello", "hello"),
            ("hello\n\nContext: ⟦openclaw:ctx⟧\ntopic\n\nmore", "hello"),
            (
                "Context:\n<active_memory_plugin>\nlikes tea\n</active_memory_plugin>\n\nhello",
                "hello",
            ),
            ("Delivery: to send a message, use the `message` tool.\n\nhello", "hello"),
        ],
    );
}

#[test]
fn keeps_text_that_only_mentions_delimiters() {
    let texts = [
        "R1 writes <think>its reasoning</think> before the answer",
        "<think> and </think> are the tags that it uses",
        "It opens with <think> and closes with </think>",
        "Strip everything up to </think> first",
        "推理以</think>结束",
        "<think> opens it, and it ends with </think>",
        "Use `<think>x</think>`",
        "text.replace(\"<think>x</think>\", \"\")",
        "Example:\n```xml\n<think>\nx\n</think>\n<system-reminder>y</system-reminder>\n```",
        "My template:\n\n    <system-reminder>y</system-reminder>",
        "Why is <system-reminder>y</system-reminder> in my log?",
        "<system-reminder> shows up in my log",
        "It starts with [Memory context] and ends with [/Memory context]",
        "what does [Shared Memory] or NO_REPLY mean?",
        "What is the label Conversation info: ⟦openclaw:ctx⟧",
    ];
    assert_unchanged("user", &texts);
    assert_unchanged("assistant", &texts);
}

#[test]
fn keeps_reasoning_that_user_pasted() {
    assert_unchanged("user", &["<think>\nLoop\n</think>\nWhy does my model print this?"]);
}

#[test]
fn replaces_whole_home_directory_name() {
    assert_stored(
        "user",
        &[
            (
                "open /home/zoë/a.rs and `/Users/jo.ann/b`, then /root/.ssh",
                "open ~/a.rs and `~/b`, then ~/.ssh",
            ),
            (
                r"cd C:\Users\Jo\src; PATH=/bin:/home/jo/bin. It is in /home/jo.",
                r"cd ~\src; PATH=/bin:~/bin. It is in ~.",
            ),
            (r"see D:\Users\Ines van der Berg\notes.txt", r"see ~\notes.txt"),
            (r"see c:\users\ines berg\Desktop\a.txt", r"see ~\Desktop\a.txt"),
            (r"see C:\Users\Sean P. O'Brien\a.txt", r"see ~\a.txt"),
            (r#"{"dir": "C:\\Users\\ines berg"}"#, r#"{"dir": "~"}"#),
            (r"My home is C:\Users\Ines Berg. Thanks", "My home is ~. Thanks"),
            (r"ls /mnt/c/Users/Ines\ Berg/src", "ls ~/src"),
            (r"文件在C:\Users\王 小明\a.txt", r"文件在~\a.txt"),
            (r"copy C:\Users\Ines to backup\old", r"copy ~ to backup\old"),
            (r"copy C:\Users\Ines D:\old", r"copy ~ D:\old"),
        ],
    );
}

#[test]
fn keeps_paths_outside_home_directories() {
    assert_unchanged(
        "user",
        &[
            "https://a.test/home/about, src/home/x, café/home/x and /rootfs/y",
            r"C:\Users\Public\a.txt",
        ],
    );
}

#[test]
fn keeps_user_message_answered_by_heartbeat_token() -> Result {
    let memory = Fixture::new();
    memory.owner_session().capture(Turn::new("1", "My flight is at nine", "**HEARTBEAT_OK**"))?;
    memory.owner_session().capture(Turn::new("2", "[OpenClaw heartbeat poll]", "HEARTBEAT_OK"))?;
    let records = memory.owner_session().list(Kind::Message, None, 9)?;
    let texts: Vec<_> = records.iter().map(|record| &record.content.text).collect();
    assert_eq!(texts, ["My flight is at nine"]);
    Ok(())
}

fn build_message(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn build_tool_exchange(name: &str, arguments: &Value, is_error: bool) -> [Value; 2] {
    let call = json!({"type": "toolCall", "id": "c1", "name": name, "arguments": arguments});
    [
        json!({"role": "assistant", "content": [call], "stopReason": "toolUse"}),
        json!({"role": "toolResult", "toolCallId": "c1", "toolName": name, "isError": is_error}),
    ]
}

#[test]
fn latest_turn_joins_user_messages_of_one_run() {
    let mut messages = vec![build_message("user", "old"), build_message("assistant", "old")];
    messages.push(build_message("user", "Book a table\n\nContext: ⟦openclaw:ctx⟧\ntopic"));
    messages.extend(build_tool_exchange("search", &json!({}), false));
    messages.extend([build_message("user", "for six"), build_message("assistant", "Booked")]);
    assert_eq!(
        Turn::latest("1", &messages),
        Some(Turn::new("1", "Book a table\n\nfor six", "Booked"))
    );
}

#[test]
fn latest_turn_omits_messages_of_other_senders() {
    let build_prompt = |sender: &str| json!({"role": "user", "content": sender, "__openclaw": {"senderId": sender}});
    let messages = [build_prompt("ana"), build_prompt("ben"), build_message("assistant", "Hi")];
    assert_eq!(Turn::latest("1", &messages), Some(Turn::new("1", "ben", "Hi")));
}

#[test]
fn latest_turn_takes_reply_from_message_tool() {
    let mut messages = Vec::new();
    for (prompt, reply) in [("Is it open?", "Until five"), ("And Sunday?", "Closed")] {
        messages.push(build_message("user", prompt));
        messages.extend(build_tool_exchange(
            "message",
            &json!({"action": "send", "message": reply}),
            false,
        ));
        assert_eq!(Turn::latest("1", &messages), Some(Turn::new("1", prompt, reply)));
    }
    messages.push(build_message("assistant", "NO_REPLY"));
    assert_eq!(Turn::latest("1", &messages), Some(Turn::new("1", "And Sunday?", "Closed")));
}

#[test]
fn latest_turn_omits_text_that_was_not_delivered_to_its_chat() {
    let find_turn = |arguments: Value, is_error| {
        let [call, result] = build_tool_exchange("message", &arguments, is_error);
        Turn::latest("1", &[build_message("user", "Tell Bo"), call, result])
    };
    assert_eq!(find_turn(json!({"action": "send", "message": "Hi"}), true), None);
    assert_eq!(
        find_turn(json!({"action": "send", "message": "Wait", "final": false}), false),
        None
    );
    assert_eq!(
        find_turn(json!({"action": "send", "message": "Hi", "target": "bo"}), false),
        Some(Turn::new("1", "Tell Bo", ""))
    );
}
