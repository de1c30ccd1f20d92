//! RushDB as a sink and as a layer.

use serde_json::{Value, json};
use trilith::{Fact, Forget, Session, Turn, When};

use crate::Result;
use crate::mock_server::{API_KEY_VARIABLE, MockServer, TestStore, build_recall};

/// SHA-256 of 0x1E, then `telegram`, `default` and `7` joined by 0x1F.
const ANA_HASH: &str = "7b556a42c9ef37eaa118db4f3920a5acfa0bf537007c5ea7b5e978a53f256d61";
const PIPER_SPACES: &str = "spaces = ['participant/*/piper/*', 'group/piper']";

/// The server has the index of episodes, and rejects the creation of another.
fn open_with_server() -> Result<(TestStore, MockServer)> {
    let server = MockServer::start(|request| match &*request.path {
        "/api/v1/ai/indexes" if request.body.is_null() => {
            ("200 OK", json!({"data": [{"label": "EPISODE", "propertyName": "summary"}]}))
        }
        "/api/v1/ai/indexes" => ("409 Conflict", json!({"message": "it exists"})),
        _ => ("201 Created", json!({"data": {}, "success": true})),
    });
    Ok((TestStore::open_with_sink("rushdb", &server, PIPER_SPACES)?, server))
}

fn capture_turn(store: &TestStore, agent: &str, person: &str) -> Result {
    let session = store.memory.agent(agent)?.session(Session::direct("chat", person));
    session.capture(Turn::new("1", "I keep bees, TOKEN=a1b2c3", "Noted."))?;
    Ok(())
}

fn list_events(server: &MockServer) -> Vec<Value> {
    let requests = server.list_requests();
    let upserts = requests.iter().filter(|request| request.path == "/api/v1/records");
    upserts.map(|request| request.body["data"].clone()).collect()
}

#[test]
fn receives_only_the_routed_spaces() -> Result {
    let (store, server) = open_with_server()?;
    capture_turn(&store, "piper", "telegram:7")?;
    capture_turn(&store, "knox", "telegram:7")?;
    store.memory.agent("piper")?.note("mine")?;
    assert_eq!(store.memory.drain()?.done, 1);
    assert_eq!(list_events(&server).len(), 1);
    Ok(())
}

#[test]
fn equal_turns_of_two_people_have_different_ids() -> Result {
    let (store, server) = open_with_server()?;
    capture_turn(&store, "piper", "telegram:7")?;
    capture_turn(&store, "piper", "telegram:8")?;
    store.memory.drain()?;
    let events = list_events(&server);
    assert_ne!(events[0]["eventId"], events[1]["eventId"]);
    Ok(())
}

#[test]
fn missing_index_is_requested_before_the_first_upsert() -> Result {
    let (store, server) = open_with_server()?;
    capture_turn(&store, "piper", "telegram:7")?;
    store.memory.drain()?;
    let expected = json!({"label": "MEMORY_FACT", "propertyName": "text"});
    assert_eq!(server.list_requests()[1].body, expected);
    Ok(())
}

#[test]
fn turn_is_upserted_as_an_episode_event() -> Result {
    let (store, server) = open_with_server()?;
    capture_turn(&store, "piper", "telegram:7")?;
    store.memory.drain()?;
    let upsert = &server.list_requests()[2];
    assert_eq!(upsert.headers["authorization"], format!("Bearer {}", API_KEY_VARIABLE.1));
    assert_eq!(upsert.body["options"], json!({"mergeBy": ["eventId"], "mergeStrategy": "append"}));
    let event = &upsert.body["data"];
    assert_eq!(
        *event,
        json!({
            "schemaVersion": 1,
            "runtime": "custom",
            "agentId": "piper",
            "profileId": "default",
            "privacyScope": "private",
            "participantScopeHash": ANA_HASH,
            "sandboxEligible": false,
            "visibility": "participant",
            "trustClass": "mixed",
            "provenance": "trilith",
            "eventType": "episode",
            "eventId": event["eventId"],
            "sourceEventId": event["sourceEventId"],
            "externalSessionId": "chat",
            "turnIndex": 0,
            "conversationKind": "direct",
            "originClass": "conversation",
            "userText": "I keep bees, TOKEN=[REDACTED]",
            "assistantText": "Noted.",
            "observedAt": "2026-06-15T12:00:00Z",
            "summary": "User: I keep bees, TOKEN=[REDACTED]\nAssistant: Noted.",
        })
    );
    Ok(())
}

#[test]
fn forget_reports_the_sink_as_unreachable() -> Result {
    let (store, _server) = open_with_server()?;
    capture_turn(&store, "piper", "telegram:7")?;
    store.memory.drain()?;
    let forgotten = store.memory.forget(&Forget::Person("telegram:7".into()))?;
    assert_eq!(forgotten.unreachable, ["the sink `out`"]);
    Ok(())
}

#[test]
fn receives_each_state_of_a_superseded_fact() -> Result {
    let (store, server) = open_with_server()?;
    let agent = store.memory.agent("piper")?;
    agent.graph().declare_single_valued("port")?;
    let mut fact_ids = Vec::new();
    for (port, year) in [("8080", "2020"), ("9090", "2021")] {
        let fact = Fact::new("api", "port", port).since(year.parse::<When>()?);
        fact_ids.push(agent.graph().assert(fact)?.id);
        store.memory.drain()?;
    }
    agent.graph().retract(fact_ids[1])?;
    store.memory.drain()?;

    let events = list_events(&server);
    let states: Vec<_> =
        events.iter().map(|event| json!([event["text"], event["active"]])).collect();
    assert_eq!(
        json!(states),
        json!([
            ["api port 8080", true],
            ["api port 9090", true],
            ["api port 8080", false],
            ["api port 9090", false],
            ["api port 8080", true]
        ])
    );
    assert_eq!(events[1]["supersedesFactId"], events[0]["factId"]);
    assert_eq!(events[2]["factId"], events[0]["factId"]);
    assert_eq!(events[2]["validUntil"], "2021-01-01T00:00:00Z");
    Ok(())
}

#[test]
fn recall_stays_in_scope_if_the_server_ignores_the_filter() -> Result {
    let server = MockServer::start(|request| {
        let mut own_event = request.body["where"].clone();
        own_event["summary"] = json!("Ana keeps bees");
        own_event["text"] = json!("Ana is 40");
        own_event["__score"] = json!(0.9);
        let mut other_event = own_event.clone();
        other_event["participantScopeHash"] = json!("0".repeat(64));
        ("200 OK", json!({"data": [own_event, other_event]}))
    });
    let settings = format!("{PIPER_SPACES}\nrecall = true");
    let store = TestStore::open_with_sink("rushdb", &server, &settings)?;
    let recall_texts = |agent, session| -> Result<Vec<String>> {
        let context = store.memory.agent(agent)?.session(session).recall(build_recall("bees"))?;
        Ok(context.hits.into_iter().map(|hit| hit.text).collect())
    };
    let ana = Session::direct("chat", "telegram:7");
    assert_eq!(recall_texts("piper", ana.clone())?, ["Ana keeps bees", "Ana is 40"]);
    assert!(recall_texts("piper", Session::room("chat", "slack:C1"))?.is_empty());
    assert!(recall_texts("knox", ana)?.is_empty());

    let requests = server.list_requests();
    let hashes =
        requests.iter().map(|request| request.body["where"]["participantScopeHash"].clone());
    assert_eq!(hashes.collect::<Vec<_>>(), [ANA_HASH, ANA_HASH]);
    Ok(())
}
