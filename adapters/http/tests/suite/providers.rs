//! The errors and requirements of real providers.

use serde_json::json;
use trilith::outbox::OutboxStats;
use trilith::{FactQuery, Session};

use crate::Result;
use crate::mock_server::{API_KEY_VARIABLE, MockServer, Reply, Request, TestStore, build_recall};

const ONE_PENDING: OutboxStats = OutboxStats { pending: 1, dead: 0 };

fn build_embeddings(request: &Request, dimensions: usize) -> Reply {
    let item = json!({"embedding": vec![1; dimensions]});
    ("200 OK", json!({"data": vec![item; request.list_inputs().len()]}))
}

fn build_answer(content: &str, finish_reason: &str) -> Reply {
    let choice = json!({"message": {"content": content}, "finish_reason": finish_reason});
    ("200 OK", json!({"choices": [choice]}))
}

fn format_embedder_config(url: &str, model: &str) -> String {
    let endpoint =
        format!("{{ url = '{url}', model = '{model}', key_env = '{}' }}", API_KEY_VARIABLE.0);
    format!("embedding = {{ dimensions = 4, endpoint = {endpoint} }}")
}

fn format_extractor_config(url: &str) -> String {
    format!("extraction.endpoint = {{ url = '{url}', model = 'm' }}")
}

fn format_sink_config(url: &str) -> String {
    format!("sinks.out = {{ service = 'memu', url = '{url}', spaces = ['group/*'] }}")
}

fn log_and_drain(config: &str, text: &str) -> Result<TestStore> {
    let store = TestStore::open(config)?;
    store.memory.agent("main")?.graph().log(text)?;
    store.memory.drain()?;
    Ok(store)
}

#[test]
fn wrong_key_answered_with_400_dead_letters_nothing() -> Result {
    let error = json!([{"error": {"code": 400, "message": "API key expired. Please renew it."}}]);
    let server = MockServer::with_replies(vec![("400 Bad Request", error)]);
    let url = &server.url;
    for config in
        [format_embedder_config(url, "m"), format_extractor_config(url), format_sink_config(url)]
    {
        let status = log_and_drain(&config, "The kiln is hot")?.memory.status()?;
        assert_eq!(status.jobs, ONE_PENDING, "{config}");
        assert!(status.handlers[0].cause.as_ref().unwrap().contains("API key"));
    }
    assert!(server.list_requests().len() <= 4);
    Ok(())
}

#[test]
fn error_in_a_200_response_is_retried() -> Result {
    let server =
        MockServer::with_replies(vec![("200 OK", json!({"error": {"message": "upstream down"}}))]);
    for config in [format_extractor_config(&server.url), format_sink_config(&server.url)] {
        assert_eq!(log_and_drain(&config, "The kiln is hot")?.memory.status()?.jobs, ONE_PENDING);
    }
    Ok(())
}

#[test]
fn extractor_that_rejects_every_request_dead_letters_nothing() -> Result {
    let server =
        MockServer::with_replies(vec![("400 Bad Request", json!({"error": "unknown field"}))]);
    let store = log_and_drain(&format_extractor_config(&server.url), "The kiln is hot")?;
    assert_eq!(store.memory.status()?.jobs, ONE_PENDING);
    Ok(())
}

#[test]
fn text_over_the_token_limit_is_embedded_by_its_beginning() -> Result {
    let server = MockServer::start(|request| {
        if request.list_inputs().iter().any(|text| text.len() > 512) {
            let message = "input is too large to process. increase the physical batch size";
            return ("500 Internal Server Error", json!({"error": {"message": message}}));
        }
        build_embeddings(request, 4)
    });
    let store = log_and_drain(&format_embedder_config(&server.url, "m"), &"窯".repeat(500))?;
    assert_eq!(store.memory.status()?.embedded, 1);
    Ok(())
}

#[test]
fn dimensions_are_sent_if_the_default_length_differs() -> Result {
    let server = MockServer::start(|request| {
        build_embeddings(request, request.body["dimensions"].as_u64().unwrap_or(16) as usize)
    });
    let store = log_and_drain(&format_embedder_config(&server.url, "m"), "The kiln is hot")?;
    assert_eq!(store.memory.status()?.embedded, 1);
    Ok(())
}

#[test]
fn azure_url_keeps_its_api_version() -> Result {
    let server = MockServer::start(|request| build_embeddings(request, 4));
    let url = format!("{}/openai/deployments/small?api-version=2024-10-21", server.url);
    log_and_drain(&format_embedder_config(&url, "m"), "The kiln is hot")?;
    let request = server.list_requests().remove(0);
    assert_eq!(request.path, "/openai/deployments/small/embeddings?api-version=2024-10-21");
    assert_eq!(request.headers["api-key"], API_KEY_VARIABLE.1);
    Ok(())
}

#[test]
fn remote_e5_model_gets_its_prefix() -> Result {
    let server = MockServer::start(|request| build_embeddings(request, 4));
    log_and_drain(&format_embedder_config(&server.url, "intfloat/e5-base-v2"), "The kiln is hot")?;
    assert_eq!(server.list_requests().pop().unwrap().list_inputs(), ["passage: The kiln is hot"]);
    Ok(())
}

#[test]
fn one_users_query_is_not_quoted_to_another() -> Result {
    let server = MockServer::start(|request| {
        let message = format!("cannot embed {}", request.body["input"]);
        ("503 Unavailable\r\nRetry-After: 600", json!({"error": message}))
    });
    let store = TestStore::open(&format_embedder_config(&server.url, "m"))?;
    let get_degraded_reason = |user: &str, query: &str| -> Result<String> {
        let session = store.memory.agent("main")?.session(Session::direct("chat", user));
        Ok(session.recall(build_recall(query))?.degraded.remove(0).reason)
    };
    assert!(get_degraded_reason("ana", "my diagnosis")?.contains("diagnosis"));
    assert!(!get_degraded_reason("ben", "the weather")?.contains("diagnosis"));
    Ok(())
}

#[test]
fn truncated_answer_is_requested_again_in_smaller_pieces() -> Result {
    let server = MockServer::start(|request| {
        let input = request.body["messages"][1]["content"].as_str().unwrap();
        let fact = json!({"subject": "kiln", "relation": "is", "object": "hot", "from": ""});
        match input.len() {
            ..1_000 => build_answer(&json!({"facts": [fact]}).to_string(), "stop"),
            _ => build_answer("{\"facts\": [{\"subj", "length"),
        }
    });
    let text = "The kiln is hot. ".repeat(200);
    let store = log_and_drain(&format_extractor_config(&server.url), &text)?;
    assert_eq!(store.memory.agent("main")?.graph().facts(&FactQuery::default())?.len(), 1);
    Ok(())
}

#[test]
fn schema_has_no_item_limit_or_type_list() -> Result {
    let server = MockServer::with_replies(vec![build_answer("{\"facts\": []}", "stop")]);
    log_and_drain(&format_extractor_config(&server.url), "The kiln is hot")?;
    let schema = server.list_requests()[0].body["response_format"].to_string();
    assert!(!schema.contains("maxItems") && !schema.contains("\"type\":["), "{schema}");
    Ok(())
}
