//! Issuing and revoking the tokens of `serve`.

use trilith::{Forget, Memory};

use crate::TestStore;

const QUERY: &str = r#"{"query": "roadmap"}"#;

#[test]
fn concurrently_issued_tokens_act_for_their_own_agents() {
    let store = TestStore::new();
    let server = store.start_server();
    std::thread::scope(|scope| {
        for index in 0..12 {
            let (store, server, agent) = (&store, &server, format!("worker-{index}"));
            scope.spawn(move || {
                for _ in 0..5 {
                    let token = store.issue_token(&["--agent", &agent]);
                    let (status, _) =
                        server.post_json(&token, &format!("/v1/recall?agent={agent}"), QUERY);
                    assert_eq!(status, 200, "{agent}");
                }
            });
        }
    });
}

#[test]
fn concurrent_reissues_leave_one_valid_token() {
    let store = TestStore::new();
    let server = store.start_server();
    let tokens: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..12).map(|_| scope.spawn(|| store.issue_token(&[]))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let valid_tokens =
        tokens.iter().filter(|token| server.post_json(token, "/v1/recall", QUERY).0 == 200);
    assert_eq!(valid_tokens.count(), 1);
}

#[test]
fn forgetting_agent_through_library_revokes_its_token() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&["--agent", "scout"]));
    let (memory, scout) = (Memory::open(store.get_path()).unwrap(), Forget::Agent("Scout".into()));

    memory.preview_forget(&scout).unwrap();
    assert_eq!(server.post_json(&token, "/v1/recall", QUERY).0, 200);
    memory.forget(&scout).unwrap();
    assert_eq!(server.post_json(&token, "/v1/recall", QUERY).0, 401);
}

#[test]
fn forgetting_agent_removes_only_that_agent_from_gateway_token() {
    let store = TestStore::new();
    let (server, token) = (store.start_server(), store.issue_token(&["--also", "scout,clerk"]));
    store.run_json(&["forget", "--whole-agent", "scout"]);
    let statuses = ["main", "scout", "clerk"]
        .map(|agent| server.post_json(&token, &format!("/v1/recall?agent={agent}"), QUERY).0);
    assert_eq!(statuses, [200, 403, 200]);
}
