//! The features that are timed, and the request for each in each kind of interface.

use anyhow::{Result, bail};
use serde_json::{Value, json};
use trilith::{FactQuery, Memory};

pub const FEATURES: [&str; 10] = [
    "recall",
    "capture",
    "note",
    "read a file",
    "add a fact",
    "history",
    "two hops",
    "knowledge",
    "broadcast",
    "forget",
];

/// One use of a feature.
pub struct FeatureCall {
    /// The name of the operation, and its request.
    pub operation: (&'static str, Value),
    /// The command-line arguments, if a command offers the feature.
    pub command: Option<Vec<String>>,
    /// The name of the tool and its arguments, if a tool offers the feature.
    pub tool: Option<(&'static str, Value)>,
}

impl FeatureCall {
    fn new(operation: &'static str, request: Value) -> Self {
        Self { operation: (operation, request), command: None, tool: None }
    }

    fn with_command(self, arguments: &[&str]) -> Self {
        Self { command: Some(arguments.iter().map(ToString::to_string).collect()), ..self }
    }

    fn with_tool(self, name: &'static str, arguments: Value) -> Self {
        Self { tool: Some((name, arguments)), ..self }
    }
}

/// Builds a call of `feature` with `text` as its input. For `forget`, first stores a record.
pub fn build_call(memory: &Memory, feature: &str, text: &str) -> Result<FeatureCall> {
    let key = format!("k{}", fastrand::u64(..));
    let entity = format!("service {}", fastrand::u32(..50));
    Ok(match feature {
        "recall" => FeatureCall::new("recall", json!({"query": text}))
            .with_command(&["recall", "--", text])
            .with_tool("memory_search", json!({"query": text, "maxResults": 10})),
        "capture" => {
            FeatureCall::new("capture", json!({"id": key, "user": text, "assistant": "Noted."}))
        }
        "note" => FeatureCall::new("note", json!({"text": text}))
            .with_command(&["note", "--", text])
            .with_tool("memory_remember", json!({"text": text})),
        "read a file" => FeatureCall::new("read_file", json!({"path": "MEMORY.md"}))
            .with_tool("memory_get", json!({"path": "MEMORY.md"})),
        "add a fact" => {
            let fact = json!({"subject": key, "relation": "calls", "object": "gateway"});
            FeatureCall::new("add_fact", json!({"fact": fact}))
                .with_command(&["fact", "add", &key, "calls", "gateway"])
                .with_tool("memory_remember", fact)
        }
        "history" => FeatureCall::new("facts", json!(FactQuery::involving(&entity).history()))
            .with_command(&["fact", "list", "--subject", &entity, "--history"])
            .with_tool("memory_history", json!({"entity": entity})),
        "two hops" => FeatureCall::new("walk", json!({"entity": entity, "hops": 2}))
            .with_command(&["graph", "walk", &entity, "--hops", "2"]),
        "knowledge" => {
            let arguments = json!({"action": "graph_neighbors", "node_id": "service 7"});
            FeatureCall::new("knowledge", arguments.clone())
                .with_command(&["knowledge", &arguments.to_string()])
                .with_tool("knowledge", arguments)
        }
        "broadcast" => FeatureCall::new("broadcast", json!({"text": key}))
            .with_command(&["broadcast", &key])
            .with_tool("memory_broadcast", json!({"text": key})),
        "forget" => {
            let id = memory.agent("main")?.graph().log(format!("{key} {text}"))?.id.to_string();
            FeatureCall::new("forget", json!({"id": id}))
                .with_command(&["forget", &id])
                .with_tool("memory_forget", json!({"id": id}))
        }
        _ => bail!("`{feature}` is not in FEATURES"),
    })
}
