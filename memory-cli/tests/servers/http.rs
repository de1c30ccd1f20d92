//! Identity and connection handling of `serve`.

use std::io::Read;
use std::net::Shutdown;

use crate::{TestStore, build_request, read_response};

const TURN: &str = r#"{"id": "t1", "user": "The loan was declined", "assistant": "Sorry."}"#;

#[test]
fn rejects_session_without_participant() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    for query in ["session=web-4", "session=", "session=a&profile=b", "session=a&owner=false"] {
        let (status, _) = server.post_json(&token, &format!("/v1/capture?{query}"), TURN);
        assert_eq!(status, 400, "{query}");
    }
}

#[test]
fn rejects_identity_that_is_not_utf8() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    for query in ["user=ren%E9", "room=caf%E9", "user=a&session=%FF"] {
        let (status, _) = server.post_json(&token, &format!("/v1/capture?{query}"), TURN);
        assert_eq!(status, 400, "{query}");
    }
}

#[test]
fn owner_parameter_selects_owner_session() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    server.post_json(&token, "/v1/capture?session=web-4&owner=true", TURN);
    assert_eq!(store.run_json(&["recall", "loan"])["hits"][0]["text"], "The loan was declined");
}

#[test]
fn rejects_owner_parameter_with_user() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let (_, body) = server.post_json(&token, "/v1/capture?user=web:9&owner=true", TURN);
    assert!(body["detail"].as_str().unwrap().contains("cannot be combined"), "{body}");
}

#[test]
fn orchestrator_token_writes_user_groups() {
    let store = TestStore::new();
    let server = store.start_server();
    let body = r#"{"group_id": "user-noor", "messages": [{"role_type": "user", "content": "Hi"}]}"#;
    let statuses = ["main", "scout"].map(|agent| {
        server.post_json(&store.issue_token(&["--agent", agent]), "/messages", body).0
    });
    assert_eq!(statuses, [200, 403]);
}

#[test]
fn graphiti_route_accepts_unpaired_surrogate() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let body =
        r#"{"group_id": "main", "messages": [{"role_type": "user", "content": "a \udc00"}]}"#;
    assert_eq!(server.post_json(&token, "/messages", body).0, 200);
}

#[test]
fn responds_after_client_shuts_down_writing() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let request = build_request(&token, "/v1/note", r#"{"text": "Renew the lease"}"#);
    let stream = server.send_bytes(request.as_bytes());
    stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(read_response(stream).0, 200);
}

#[test]
fn responds_to_oversized_upload() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    assert_eq!(server.post_json(&token, "/v1/note", &"x".repeat(40 << 20)).0, 413);
}

#[test]
fn responds_408_to_stalled_body() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&[]));
    let request = build_request(&token, "/v1/note", r#"{"text": "Renew the lease"}"#);
    assert_eq!(read_response(server.send_bytes(&request.as_bytes()[..request.len() - 5])).0, 408);
}

#[test]
fn closes_connection_that_sends_nothing() {
    let store = TestStore::new();
    let server = store.start_server();
    assert_eq!(server.send_bytes(b"").read(&mut [0]).unwrap(), 0);
}

#[cfg(unix)]
#[test]
fn serves_request_when_stalled_clients_exceed_descriptor_limit() {
    let store = TestStore::new();
    let token = store.issue_token(&[]);
    let mut command = std::process::Command::new("sh");
    command.args(["-c", r#"ulimit -n 48 && exec "$0" --json serve --port 0"#, crate::PROGRAM]);
    command.env("TRILITH_STORE", store.get_path());
    let server = crate::TestServer::spawn_process(command);
    let _stalled: Vec<_> = (0..120).map(|_| server.send_bytes(b"GET /health")).collect();
    assert_eq!(server.post_json(&token, "/v1/recall", r#"{"query": "lease"}"#).0, 200);
}
