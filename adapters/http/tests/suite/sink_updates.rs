//! The text that both sinks receive for an entity, and for a fact that changes after delivery.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use trilith::{Entity, Fact};

use crate::Result;
use crate::mock_server::{MockServer, TestStore};

const GROUP_SPACES: &str = "spaces = ['group/*']";

fn reword_and_retract(service: &str, server: &MockServer) -> Result<TestStore> {
    let store = TestStore::open_with_sink(service, server, GROUP_SPACES)?;
    let agent = store.memory.agent("piper")?;
    let id = agent.graph().assert(Fact::new("Ines", "works_at", "Acme"))?.id;
    store.memory.drain()?;
    agent.graph().assert(Fact::new("Ines", "works_at", "Acme").sentence("Acme employs Ines"))?;
    store.memory.drain()?;
    agent.graph().retract(id)?;
    store.memory.drain()?;
    Ok(store)
}

#[test]
fn rushdb_keeps_no_wording_of_a_retracted_fact_active() -> Result {
    let server = MockServer::with_replies(vec![("200 OK", json!({"data": []}))]);
    reword_and_retract("rushdb", &server)?;
    let requests = server.list_requests();
    let upserts = requests.iter().filter(|request| request.path == "/api/v1/records");
    let facts: Vec<_> = upserts.map(|request| &request.body["data"]).collect();
    assert_eq!(facts[1]["text"], "Acme employs Ines");
    assert_eq!(facts[2]["active"], false);
    assert!(facts.iter().all(|fact| fact["factId"] == facts[0]["factId"]));
    Ok(())
}

#[test]
fn memu_gets_a_reworded_fact_under_a_new_key() -> Result {
    let mut bodies = HashMap::<String, Value>::new();
    let server = MockServer::start(move |request| {
        let key = request.body["idempotency_key"].to_string();
        let is_replay = *bodies.entry(key).or_insert_with(|| request.body.clone()) == request.body;
        (if is_replay { "200 OK" } else { "409 Conflict" }, json!({}))
    });
    let store = reword_and_retract("memu", &server)?;
    assert!(store.memory.outbox().list_dead_letters()?.is_empty());
    Ok(())
}

#[test]
fn memu_gets_a_new_memory_each_time_a_fact_ends_or_holds_again() -> Result {
    let server = MockServer::with_replies(vec![("201 Created", json!({}))]);
    let store = TestStore::open_with_sink("memu", &server, GROUP_SPACES)?;
    let agent = store.memory.agent("piper")?;
    agent.graph().declare_single_valued("works_at")?;
    agent.graph().assert(Fact::new("Ines", "works_at", "Acme"))?;
    store.memory.drain()?;
    for employer in ["Globex", "Initech"] {
        store.advance_seconds(60);
        let id = agent.graph().assert(Fact::new("Ines", "works_at", employer))?.id;
        store.memory.drain()?;
        agent.graph().retract(id)?;
        store.memory.drain()?;
    }
    let mut requests = server.list_requests();
    requests.retain(|request| request.body["content"].as_str().unwrap().ends_with("Acme"));
    let keys: HashSet<_> =
        requests.iter().map(|request| request.body["idempotency_key"].to_string()).collect();
    assert_eq!((requests.len(), keys.len()), (5, 5));
    assert_eq!(requests[4].body["content"], "Ines works at Acme");
    Ok(())
}

#[test]
fn entity_is_sent_with_its_whole_profile() -> Result {
    for (service, text_pointer) in [("memu", "/content"), ("rushdb", "/data/summary")] {
        let server = MockServer::with_replies(vec![("200 OK", json!({"data": []}))]);
        let store = TestStore::open_with_sink(service, &server, GROUP_SPACES)?;
        let entity = Entity::new("Initech")
            .description("Pays late")
            .tag("supplier")
            .attribute("city", "Graz");
        store.memory.agent("piper")?.graph().describe(entity)?;
        store.memory.drain()?;
        let body = server.list_requests().pop().unwrap().body;
        let text = body.pointer(text_pointer).unwrap();
        assert_eq!(text, "Initech\nPays late\nsupplier\ncity Graz", "{service}");
    }
    Ok(())
}
