//! Erasing a room's session over HTTP, after the room has left `rooms_with_memory`.

use serde_json::json;

use crate::TestStore;

const TURN: &str = r#"{"id": "t1", "user": "The loan was declined", "assistant": "Sorry."}"#;
const REQUEST: &str = r#"{"room": "band", "session": "s1"}"#;

/// Agent `main` has two messages in each of the sessions `s1` and `s2` of room `band`.
fn create_store_with_unlisted_room() -> TestStore {
    let store = TestStore::new();
    let config_path = store.get_path().join("trilith.toml");
    std::fs::write(&config_path, "access.rooms_with_memory = ['band']").unwrap();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    for key in ["s1", "s2"] {
        server.post_json(&token, &format!("/v1/capture?room=band&session={key}"), TURN);
    }
    std::fs::write(&config_path, "").unwrap();
    store
}

fn count_messages(store: &TestStore) -> u64 {
    store.run_json(&["status"])["records"]["message"].as_u64().unwrap()
}

#[test]
fn erases_only_named_session_of_unlisted_room() {
    let store = create_store_with_unlisted_room();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let (status, body) = server.post_json(&token, "/v1/forget_room_session", REQUEST);
    assert_eq!((status, &body["records"]["message"]), (200, &json!(2)), "{body}");
    assert_eq!(count_messages(&store), 2);
}

#[test]
fn dry_run_keeps_room_session() {
    let store = create_store_with_unlisted_room();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let request = r#"{"room": "band", "session": "s1", "dry_run": true}"#;
    let (_, body) = server.post_json(&token, "/v1/forget_room_session", request);
    assert_eq!(body["records"]["message"], 2, "{body}");
    assert_eq!(count_messages(&store), 4);
}

#[test]
fn session_cannot_erase_room_session() {
    let store = create_store_with_unlisted_room();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    for query in ["user=ana", "room=band&session=s1", "owner=true"] {
        let (status, _) =
            server.post_json(&token, &format!("/v1/forget_room_session?{query}"), REQUEST);
        assert_eq!(status, 422, "{query}");
    }
    assert_eq!(count_messages(&store), 4);
}

#[test]
fn other_agent_cannot_erase_room_session() {
    let store = create_store_with_unlisted_room();
    let (server, token) = (store.start_server(), store.issue_token(&["--agent", "scout"]));
    let (status, body) = server.post_json(&token, "/v1/forget_room_session", REQUEST);
    assert_eq!((status, &body["records"]), (200, &json!({})), "{body}");
    assert_eq!(count_messages(&store), 4);
}
