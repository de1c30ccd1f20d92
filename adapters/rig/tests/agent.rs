//! A real Rig agent, with a mock model server on loopback.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::StatusCode;
use rig_agent::AgentBuilder;
use rig_core::providers::openai::OpenAIConfig;
use serde_json::{Value, json};
use tempfile::TempDir;
use trilith::{Kind, Memory, Session};
use trilith_rig::WithMemory;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const REMEMBER_CALL: &str =
    r#"call memory_remember {"subject":"Ana","relation":"drinks","object":"rooibos"}"#;
const SEARCH_CALL: &str = r#"call memory_search {"query":"bees drinks"}"#;

/// Answers `call NAME ARGUMENTS` with that tool call, `fail` with status 400, and other text with
/// "Noted.".
fn build_model_reply(request: &Value) -> (StatusCode, Json<Value>) {
    let content = &request["messages"].as_array().unwrap().last().unwrap()["content"];
    let text = content.as_str().or(content[0]["text"].as_str()).unwrap();
    let tool_call = text.strip_prefix("call ").and_then(|call| call.split_once(' '));
    let (message, finish_reason) = match tool_call {
        Some((name, arguments)) => {
            let function = json!({"name": name, "arguments": arguments});
            let calls = json!([{"id": "c1", "type": "function", "function": function}]);
            (json!({"role": "assistant", "tool_calls": calls}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": "Noted."}), "stop"),
    };
    let choices = json!([{"index": 0, "message": message, "finish_reason": finish_reason}]);
    let body = json!({"id": "r", "object": "chat.completion", "created": 0, "model": "m", "choices": choices});
    let status = if text == "fail" { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    (status, Json(body))
}

struct Fixture {
    rig_agent: rig_agent::Agent,
    piper: trilith::Agent,
    /// The messages of the latest request to the model.
    last_messages: Arc<Mutex<String>>,
    _directory: TempDir,
}

impl Fixture {
    /// An agent with which Ana has had two turns: one about bees, and one that stored a fact.
    async fn new() -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let last_messages = Arc::new(Mutex::new(String::new()));
        let recorded_messages = Arc::clone(&last_messages);
        let router = axum::Router::new().fallback(async move |Json(request): Json<Value>| {
            *recorded_messages.lock().unwrap() = request["messages"].to_string();
            build_model_reply(&request)
        });
        tokio::spawn(axum::serve(listener, router).into_future());

        let directory = tempfile::tempdir()?;
        let piper = Memory::open(&directory)?.agent("piper")?;
        let model = OpenAIConfig::new("key").with_base_url(url).client().chat("m");
        let tools = trilith_rig::tools(&piper);
        let rig_agent = AgentBuilder::new(model).dynamic_tools(tools).default_max_turns(3).build();
        let fixture = Self { rig_agent, piper, last_messages, _directory: directory };
        for text in ["I keep my bees in Alfama", REMEMBER_CALL] {
            fixture.send_prompt(build_ana_session("monday"), text).await?;
        }
        Ok(fixture)
    }

    /// Runs the agent, and returns the messages of its last request to the model.
    async fn send_prompt(&self, session: Session, text: &str) -> Result<String> {
        self.rig_agent.prompt(text).with_memory(&self.piper, session).await?;
        Ok(self.last_messages.lock().unwrap().clone())
    }
}

fn build_ana_session(key: &str) -> Session {
    Session::direct(key, "telegram:1")
}

#[tokio::test]
async fn captures_only_successful_runs() -> Result {
    let fixture = Fixture::new().await?;
    assert!(fixture.send_prompt(build_ana_session("monday"), "fail").await.is_err());
    assert_eq!(fixture.piper.session(build_ana_session("monday")).count(Kind::Message)?, 4);
    Ok(())
}

#[tokio::test]
async fn recalls_in_later_session_of_same_user() -> Result {
    let fixture = Fixture::new().await?;
    for (question, expected) in
        [("where are my bees?", "Alfama"), ("what does Ana drink?", "Ana drinks rooibos")]
    {
        let messages = fixture.send_prompt(build_ana_session("tuesday"), question).await?;
        assert!(messages.contains(expected), "{messages}");
    }
    Ok(())
}

#[tokio::test]
async fn hides_direct_conversation_from_other_sessions() -> Result {
    let fixture = Fixture::new().await?;
    let room = Session::room("group", "telegram:-5").speaker("telegram:1");
    for session in [room, Session::direct("ben", "telegram:2")] {
        let messages = fixture.send_prompt(session, SEARCH_CALL).await?;
        assert!(messages.contains("results"), "{messages}");
        assert!(!messages.contains("Alfama") && !messages.contains("rooibos"), "{messages}");
    }
    Ok(())
}

#[tokio::test]
async fn tools_refuse_run_without_session() -> Result {
    let fixture = Fixture::new().await?;
    fixture.rig_agent.prompt(SEARCH_CALL).await?;
    assert!(fixture.last_messages.lock().unwrap().contains("has no memory"));
    Ok(())
}

#[tokio::test]
async fn run_continues_if_prompt_exceeds_query_limit() -> Result {
    let fixture = Fixture::new().await?;
    let prompt = "bees ".repeat(300_000);
    assert!(fixture.send_prompt(build_ana_session("tuesday"), &prompt).await?.contains(&prompt));
    Ok(())
}
