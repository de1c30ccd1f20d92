//! ZeroClaw's `knowledge` tool, on Trilith's graph.
//!
//! A node is an entity with an id, and an edge is a fact. Argument names, result shapes and error
//! messages are ZeroClaw's, so skills that were written for it run unchanged.

mod arguments;
mod lessons;
mod neighbors;
mod nodes;
mod output;
mod relationships;
mod search;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trilith_core::{Error, Result};
use trilith_graph::{GraphView, Period};

use self::arguments::{Arguments, NODE_TYPES, RELATIONS};
use crate::api::Handle;
use crate::tool_arguments::NormalizedArguments;

const ACTIONS: [&str; 13] = [
    "capture",
    "search",
    "relate",
    "suggest",
    "expert_find",
    "lessons_extract",
    "graph_stats",
    "graph_neighbors",
    "client_network",
    "interaction_log",
    "update",
    "unrelate",
    "remove",
];

/// The attribute that holds a node's `source_project`.
const PROJECT_ATTRIBUTE: &str = "source_project";

/// The `knowledge` tool, for a host that chooses to offer it to a model. See [`Handle::knowledge`].
///
/// ```
/// # use serde_json::json;
/// # let directory = tempfile::tempdir()?;
/// let piper = trilith::Memory::open(&directory)?.agent("piper")?;
/// let tool = piper.knowledge();
/// tool.call(&json!({
///     "action": "capture", "node_type": "lesson", "title": "Retries", "content": "Add jitter."
/// }))?;
/// let result = tool.call(&json!({"action": "search", "query": "how should we retry?"}))?;
/// assert!(result.success && result.output.contains("Retries"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Knowledge<'a> {
    handle: &'a Handle,
}

/// The result of a tool call, as the model receives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct ToolResult {
    /// Whether the call succeeded.
    pub success: bool,
    /// The result, usually as JSON. Empty after a failure.
    pub output: String,
    /// The error message, after a failure.
    pub error: Option<String>,
}

impl ToolResult {
    /// The result of a call that failed with `error`.
    pub fn failure(error: impl std::fmt::Display) -> Self {
        Self { success: false, output: String::new(), error: Some(error.to_string()) }
    }
}

/// The failure of an action. ZeroClaw's tool decides which failures are `BadCall`.
enum ActionError {
    /// Returned to the host as [`Error::BadCall`].
    BadCall(String),
    /// Returned to the model in [`ToolResult::error`].
    Reported(String),
    /// Returned to the model, after the name of the action.
    Store(Error),
}

impl From<Error> for ActionError {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

type ActionResult<T = Value> = Result<T, ActionError>;

impl Handle {
    /// The `knowledge` tool, within this handle's scope.
    pub fn knowledge(&self) -> Knowledge<'_> {
        Knowledge { handle: self }
    }
}

impl Knowledge<'_> {
    /// The tool's name.
    pub const NAME: &'static str = "knowledge";

    /// The tool's description, for the model.
    pub const DESCRIPTION: &'static str = "A graph of what the team knows: patterns, decisions, \
        lessons, experts, technologies, clients, contacts and interactions. Capture nodes, relate \
        them, search them, and look up experts and client histories. Relations point this way: \
        anything authored_by expert; expert manages_client client; contact contact_of client; \
        client interacted_with interaction.";

    /// The JSON Schema of the tool's arguments.
    pub fn schema() -> Value {
        let text = |description: &str| json!({"type": "string", "description": description});
        let node_type = json!({"type": "string", "enum": NODE_TYPES});
        let tags = json!({"type": "array", "items": {"type": "string"}});
        json!({
            "type": "object",
            "required": ["action"],
            "properties": {
                "action": {"type": "string", "enum": ACTIONS},
                "node_type": node_type,
                "title": text("For capture and update"),
                "content": text("For capture, update and lessons_extract"),
                "tags": tags,
                "source_project": text("For capture and update"),
                "clear": {
                    "type": "array",
                    "items": {"type": "string", "enum": ["content", "tags", PROJECT_ATTRIBUTE]},
                    "description": "For update: the fields to empty. Other omitted fields stay",
                },
                "date": text("When it happened, if not now, as in 2024-03-14. For capture, \
                    update, relate and unrelate"),
                "query": text("For search and suggest"),
                "from_id": text("For relate and unrelate"),
                "to_id": text("For relate and unrelate"),
                "relation": {"type": "string", "enum": RELATIONS},
                "node_id": text("For graph_neighbors, update and remove"),
                "client_id": text("For client_network and interaction_log"),
                "limit": {"type": "integer", "minimum": 1, "maximum": 100},
                "filters": {
                    "type": "object",
                    "properties": {
                        "node_type": node_type,
                        "tags": tags,
                        "project": {"type": "string"},
                    },
                },
            },
        })
    }

    /// Runs one action. A well-formed call that fails returns `success: false`.
    ///
    /// # Errors
    ///
    /// [`Error::BadCall`] where ZeroClaw's tool fails the call itself: for most missing arguments,
    /// and for an unknown node type or relation.
    pub fn call(&self, arguments: &Value) -> Result<ToolResult> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(Knowledge::schema);
        let normalized = NormalizedArguments::new(&SCHEMA, arguments.clone());
        let mut arguments = Arguments { action: "", raw: arguments, normalized: &normalized };
        let action = arguments
            .get_required_text("action")
            .ok_or_else(|| Error::BadCall("missing 'action' parameter".into()))?;
        arguments.action = action;
        let result = match action {
            "capture" => self.run_capture(arguments),
            "update" => self.run_update(arguments),
            "remove" => self.run_remove(arguments),
            "relate" => self.run_relate(arguments),
            "unrelate" => self.run_unrelate(arguments),
            "search" => self.run_search(arguments),
            "suggest" => self.run_suggest(arguments),
            "expert_find" => self.run_expert_find(arguments),
            "graph_stats" => self.run_graph_stats(),
            "graph_neighbors" => self.run_graph_neighbors(arguments),
            "client_network" => self.run_client_network(arguments),
            "interaction_log" => self.run_interaction_log(arguments),
            "lessons_extract" => arguments.require_or_fail("content").map(lessons::extract_lessons),
            _ => Err(ActionError::Reported(format!("unknown action: {action}"))),
        };
        let output = match result {
            Ok(Value::String(text)) => text,
            Ok(json) => json.to_string(),
            Err(ActionError::BadCall(message)) => return Err(Error::BadCall(message)),
            Err(ActionError::Reported(message)) => return Ok(ToolResult::failure(message)),
            Err(ActionError::Store(error)) => {
                return Ok(ToolResult::failure(format!("{action} failed: {error}")));
            }
        };
        Ok(ToolResult { success: true, output, error: None })
    }

    /// Runs `read` on a view of the current snapshot.
    fn read_graph<T>(
        &self,
        read: impl FnOnce(&GraphView<'_>) -> ActionResult<T>,
    ) -> ActionResult<T> {
        self.handle.store().read(|snapshot| {
            let view = GraphView::new(snapshot, self.handle.scope())?;
            Ok(read(&view))
        })?
    }

    fn get_current_period(&self) -> Period {
        Period::at(self.handle.store().clock().timestamp())
    }
}
