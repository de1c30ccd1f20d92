//! The tools that a host can offer to a model: the [operations](crate::ops) whose
//! [`Exposure`](crate::ops::Exposure) includes models.
//!
//! Invariant: the handle that a tool is called on fixes its scope, and no argument widens it.
//!
//! ```
//! # use serde_json::json;
//! # let directory = tempfile::tempdir()?;
//! let piper = trilith::Memory::open(&directory)?.agent("piper")?;
//! let search = trilith::tools::named("memory_search").unwrap();
//! assert_eq!(search.schema()["required"], json!(["query"]));
//!
//! piper.note("Acme pays late")?;
//! assert!(search.call(&piper, json!({"query": "Acme"})).output.contains("pays late"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::sync::LazyLock;

use crate::ops::{KnowledgeCall, registry};

pub use crate::ops::Effect;
pub use crate::ops::tool::Tool;

/// Every tool except [`KNOWLEDGE`]: search, get, remember, history, forget and broadcast.
pub static MEMORY: LazyLock<Vec<Tool>> =
    LazyLock::new(|| registry::build_tools().filter(|tool| tool.name != KNOWLEDGE.name).collect());

/// ZeroClaw's [`Knowledge`](crate::Knowledge) tool, which hosts opt into.
pub static KNOWLEDGE: Tool = Tool::new::<KnowledgeCall>();

/// Returns the [`MEMORY`] tools, followed by [`KNOWLEDGE`].
pub fn all() -> impl Iterator<Item = &'static Tool> {
    MEMORY.iter().chain([&KNOWLEDGE])
}

/// Returns the tool called `name`.
pub fn named(name: &str) -> Option<&'static Tool> {
    all().find(|tool| tool.name == name)
}
