//! memu as a sink.

use serde_json::json;
use trilith::outbox::Cause;
use trilith::{Entry, RecordId};

use crate::Result;
use crate::mock_server::{API_KEY_VARIABLE, MockServer, TestStore};

/// The server answers with `statuses` in order, and then repeats the last one.
fn open_with_server(statuses: &[&'static str]) -> Result<(TestStore, MockServer)> {
    let replies = statuses.iter().map(|status| (*status, json!({})));
    let server = MockServer::with_replies(replies.collect());
    let store = TestStore::open_with_sink("memu", &server, "spaces = ['group/*', 'private/*']")?;
    Ok((store, server))
}

fn log_episode(store: &TestStore, text: &str) -> Result<RecordId> {
    Ok(store.memory.agent("piper")?.graph().log(text)?.id)
}

fn list_contents(server: &MockServer) -> Vec<String> {
    let requests = server.list_requests();
    requests.iter().map(|request| request.body["content"].as_str().unwrap().into()).collect()
}

fn deliver_imported_row(store: &TestStore) -> Result {
    let mut row = Entry::new("sqlite:piper:7", "Acme pays late");
    row.category = Some("lesson".into());
    row.attributes = serde_json::from_value(json!({"sqlite_source": "piper", "sqlite_rowid": 7}))?;
    store.memory.agent("piper")?.entries()?.put(row)?;
    assert_eq!(store.memory.drain()?.done, 1);
    Ok(())
}

#[test]
fn memory_is_posted_with_an_idempotency_key() -> Result {
    let (store, server) = open_with_server(&["201 Created"])?;
    let id = log_episode(&store, "one")?;
    store.memory.drain()?;
    let request = &server.list_requests()[0];
    assert_eq!(request.path, "/memories");
    assert_eq!(request.headers["x-memu-key"], API_KEY_VARIABLE.1);
    assert_eq!(request.body["idempotency_key"], format!("trilith:{id}"));
    Ok(())
}

#[test]
fn outage_preserves_the_order() -> Result {
    let (store, server) =
        open_with_server(&["503 Unavailable\r\nRetry-After: 900", "201 Created"])?;
    log_episode(&store, "one")?;
    log_episode(&store, "two")?;
    for (seconds, request_count) in [(0, 1), (899, 1), (1, 3)] {
        store.advance_seconds(seconds);
        store.memory.drain()?;
        assert_eq!(server.list_requests().len(), request_count);
    }
    assert_eq!(list_contents(&server), ["one", "one", "two"]);
    Ok(())
}

#[test]
fn conflict_makes_a_retryable_dead_letter() -> Result {
    let (store, server) = open_with_server(&["409 Conflict", "201 Created"])?;
    let id = log_episode(&store, "one")?;
    log_episode(&store, "two")?;
    store.memory.drain()?;
    let dead_letter = store.memory.outbox().list_dead_letters()?.remove(0);
    assert_eq!(dead_letter.handler, "sink/out");
    assert_eq!(dead_letter.record, Some(id));
    assert_eq!(dead_letter.cause, Cause::Refused(Some(409)));

    store.memory.outbox().retry_dead_letters(Some(dead_letter.id))?;
    store.memory.drain()?;
    assert_eq!(list_contents(&server), ["one", "two", "one"]);
    let requests = server.list_requests();
    assert_eq!(requests[0].body, requests[2].body);
    Ok(())
}

#[test]
fn imported_row_has_the_format_of_memus_bridge() -> Result {
    let (store, server) = open_with_server(&["201 Created"])?;
    deliver_imported_row(&store)?;
    let expected = json!({
        "content": "Acme pays late",
        "memory_type": "lesson",
        "memory_kind": "evidence",
        "agent_id": "piper",
        "metadata": {"sqlite_source": "piper", "sqlite_rowid": 7, "bridge": "sqlite_agent_bridge"},
        "confidence": 1.0,
        "idempotency_key": "sqlite:piper:7",
    });
    assert_eq!(server.list_requests()[0].body, expected);
    Ok(())
}

#[test]
fn edited_row_is_resent_with_a_new_key() -> Result {
    let (store, server) = open_with_server(&["409 Conflict", "201 Created"])?;
    deliver_imported_row(&store)?;
    let retry = &server.list_requests()[1];
    assert!(retry.body["idempotency_key"].as_str().unwrap().starts_with("trilith:"));
    Ok(())
}
