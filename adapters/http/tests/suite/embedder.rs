//! Embedding through an endpoint.

use serde_json::{Value, json};
use trilith::{Handle, Message, Session};

use crate::Result;
use crate::mock_server::{MockServer, Reply, Request, TestStore, build_recall};

const DIMENSIONS: usize = 64;

/// Returns one-hot vectors in reverse order: axis 0 for dogs, or else the text's length.
fn build_embeddings(request: &Request) -> Reply {
    let texts = request.list_inputs();
    if texts.contains(&"invalid") {
        return ("400 Bad Request", json!({"error": "input refused"}));
    }
    let mut items = Vec::new();
    for (index, text) in texts.iter().enumerate().rev() {
        let axis = if text.contains("puppy") || text.contains("hound") { 0 } else { text.len() };
        let vector: Vec<_> = (0..DIMENSIONS).map(|dimension| u8::from(dimension == axis)).collect();
        items.push(json!({"index": index, "embedding": vector}));
    }
    ("200 OK", json!({"data": items}))
}

fn open_store(server: &MockServer, dimensions: usize) -> Result<TestStore> {
    TestStore::open(&format!(
        "[embedding]\nendpoint = {{ url = '{}', model = 'm' }}\ndimensions = {dimensions}",
        server.url
    ))
}

/// Ingests 100 texts twice each, one about a dog, and one that the server rejects.
fn ingest_messages(store: &TestStore) -> Result<Handle> {
    let repeated_texts = (0..200).map(|index| format!("line {}", index % 100));
    let texts = repeated_texts.chain(["my puppy".into(), "invalid".into()]);
    let date = trilith::jiff::civil::date(2026, 1, 1);
    let owner = store.memory.agent("main")?.session(Session::local("cli"));
    owner.ingest(
        texts.enumerate().map(|(index, text)| Message::new(index.to_string(), "Ana", date, text)),
    )?;
    Ok(owner)
}

#[test]
fn texts_are_sent_in_batches() -> Result {
    let server = MockServer::start(build_embeddings);
    let store = open_store(&server, DIMENSIONS)?;
    ingest_messages(&store)?;
    store.memory.drain()?;
    let requests = server.list_requests();
    let sizes: Vec<_> = requests.iter().map(|request| request.list_inputs().len()).collect();
    assert!(sizes.len() < 20 && sizes.iter().all(|size| *size <= 64), "{sizes:?}");
    Ok(())
}

#[test]
fn rejected_text_affects_no_other() -> Result {
    let store = open_store(&MockServer::start(build_embeddings), DIMENSIONS)?;
    ingest_messages(&store)?;
    assert!(store.memory.drain()?.fault.unwrap().to_string().contains("input refused"));
    assert_eq!(store.memory.status()?.awaiting_embedding, 1);
    Ok(())
}

#[test]
fn repeated_query_is_embedded_once() -> Result {
    let server = MockServer::start(build_embeddings);
    let store = open_store(&server, DIMENSIONS)?;
    let owner = ingest_messages(&store)?;
    store.memory.drain()?;
    let request_count = server.list_requests().len();
    for _ in 0..2 {
        assert_eq!(owner.recall(build_recall("hound"))?.hits[0].text, "my puppy");
    }
    assert_eq!(server.list_requests().len(), request_count + 1);
    Ok(())
}

#[test]
fn recall_uses_keywords_until_retry_after_has_passed() -> Result {
    let server =
        MockServer::with_replies(vec![("503 Unavailable\r\nRetry-After: 600", Value::Null)]);
    let store = open_store(&server, DIMENSIONS)?;
    let agent = store.memory.agent("main")?;
    agent.graph().log("The kiln is hot")?;
    for query in ["kiln", "hot"] {
        let context = agent.recall(build_recall(query))?;
        assert_eq!(context.hits.len(), 1);
        assert!(context.degraded[0].reason.contains("503"));
    }
    assert_eq!(server.list_requests().len(), 1);
    Ok(())
}

#[test]
fn dimension_mismatch_names_both_lengths() -> Result {
    let store = open_store(&MockServer::start(build_embeddings), 32)?;
    store.memory.agent("main")?.graph().log("The kiln is hot")?;
    let fault = store.memory.drain()?.fault.unwrap();
    assert_eq!(fault.to_string(), "the embedder returned 64 dimensions, expected 32");
    Ok(())
}
