//! Every request to `mcp` and `pipe` gets a response with its id.

use std::io::BufRead;

use serde_json::{Value, json};

use crate::{TestStore, get_stderr};

/// Sends `lines`, and returns the responses that have an `id` other than the handshake's.
fn exchange_lines(store: &TestStore, command: &str, lines: &[Vec<u8>]) -> Vec<Value> {
    let output = store.run_with_input(&[command], &lines.join(&b'\n'));
    assert!(output.status.success(), "{}", get_stderr(&output));
    let responses = output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    responses.filter(|response: &Value| response.get("id").is_some_and(|id| id != "init")).collect()
}

fn exchange_mcp(store: &TestStore, line: impl Into<Vec<u8>>) -> Vec<Value> {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let initialize =
        json!({"jsonrpc": "2.0", "id": "init", "method": "initialize", "params": params});
    exchange_lines(store, "mcp", &[initialize.to_string().into(), line.into()])
}

/// A `memory_remember` call with id 7, written last as JavaScript's client does.
fn build_remember_call(text_json: &[u8]) -> Vec<u8> {
    let start =
        br#"{"method":"tools/call","params":{"id":1,"name":"memory_remember","arguments":{"text":"#;
    [start, text_json, br#"}},"jsonrpc":"2.0","id":7}"#].concat()
}

#[test]
fn mcp_stores_text_with_unpaired_surrogate() {
    let store = TestStore::new();
    let responses = exchange_mcp(&store, build_remember_call(br#""\ude00 The kiln is fixed""#));
    assert_eq!(responses[0]["result"]["isError"], false);
    assert!(store.run_json(&["recall", "kiln"])["hits"][0].is_object());
}

#[test]
fn mcp_responds_to_undecodable_request_with_its_id() {
    let store = TestStore::new();
    let requests = [
        build_remember_call(b"\"caf\xe9\""),
        build_remember_call(b"\"tab\tinside, \\\"id\\\": 3}\""),
        build_remember_call(b"1e999"),
        build_remember_call(["[".repeat(500), "]".repeat(500)].concat().as_bytes()),
        build_remember_call(format!("\"{}\"", "x".repeat(17 << 20)).as_bytes()),
        br#"{"jsonrpc": "2.0", "id": 7, "method": "tools/ca"#.into(),
        br#"{"jsonrpc": "1.0", "id": 7, "method": "ping"}"#.into(),
        br#"{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": 4}"#.into(),
        br#"{"jsonrpc": "2.0", "id": 7}"#.into(),
    ];
    for (index, request) in requests.into_iter().enumerate() {
        let responses = exchange_mcp(&store, request);
        let [response] = &responses[..] else { panic!("request {index}: {responses:?}") };
        assert!(
            response["id"] == 7 && response["error"].is_object(),
            "request {index}: {response}"
        );
    }
}

#[test]
fn mcp_responds_to_request_without_usable_id() {
    let store = TestStore::new();
    for line in ["hello", r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, r#"[{"id":2}]"#] {
        let responses = exchange_mcp(&store, line);
        assert!(responses.len() == 1 && responses[0]["error"].is_object(), "{line}");
    }
}

#[test]
fn mcp_does_not_respond_to_malformed_notification() {
    let line = r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 4}"#;
    assert_eq!(exchange_mcp(&TestStore::new(), line), [] as [Value; 0]);
}

#[test]
fn pipe_replies_to_every_invalid_call() {
    let oversized = format!(r#"{{"request": "{}", "id": 3}}"#, "x".repeat(113 << 20));
    let lines = [
        r#"{"id": 1, "agent": "main"}"#,
        r#"{"id": 2, "agent": "main", "key": "agent:ma"#,
        &oversized,
        r#"{"id": 4, "agent": "main", "key": "k", "chat": {"typo": 1}, "op": "recall", "request": {}}"#,
    ];
    let replies = exchange_lines(&TestStore::new(), "pipe", &lines.map(Vec::from));
    let failures = replies.iter().filter(|reply| reply["error"].is_string());
    let mut ids: Vec<_> = failures.map(|reply| reply["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, [1, 2, 3, 4]);
}

#[cfg(unix)]
#[test]
fn exits_with_error_when_input_is_unreadable() {
    let store = TestStore::new();
    for command in ["pipe", "mcp"] {
        let directory = std::fs::File::open(store.get_path()).unwrap();
        let output = store.build_command(&[command]).stdin(directory).output().unwrap();
        assert!(!output.status.success(), "{command}");
        assert!(get_stderr(&output).contains("cannot read standard input"), "{command}");
    }
}

#[test]
fn pipe_rejects_agent_or_user_option() {
    let store = TestStore::new();
    for option in ["--agent", "--user"] {
        let output = store.build_command(&[option, "noor", "pipe"]).output().unwrap();
        assert!(!output.status.success(), "{option}");
        assert!(get_stderr(&output).contains("leave out --agent and --user"), "{option}");
    }
}
