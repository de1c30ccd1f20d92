//! Operations: each is one request type that implements [`Op`], and one line in the registry.
//!
//! The HTTP server, its OpenAPI document, the pipe and the [tools](crate::tools) of a model are all
//! generated from the registry. A Rust program can build a request and run it directly.
//!
//! Invariant: the handle that a request runs on fixes its scope. No field of a request widens the
//! scope of a session.
//!
//! ```
//! use trilith::Fact;
//! use trilith::ops::{self, AddFact, Op};
//!
//! # let directory = tempfile::tempdir()?;
//! let piper = trilith::Memory::open(&directory)?.agent("piper")?;
//! let receipt = AddFact::new(Fact::new("Acme", "pays_by", "wire")).run(&piper)?;
//!
//! // A server finds the operation by name, and passes JSON in and out.
//! let response = ops::named("facts")?.call(&piper, br#"{"subject": "Acme"}"#)?;
//! let response: ops::Facts = serde_json::from_slice(&response)?;
//! assert_eq!(response.facts[0].id, receipt.id);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "tokio")]
pub(crate) mod asynchronous;
mod broadcast;
mod capture;
mod entities;
mod facts;
mod files;
mod forget;
mod graph;
mod knowledge;
mod lookup;
mod maintenance;
mod memory_tools;
mod op;
mod recall;
pub(crate) mod registry;
pub(crate) mod tool;
mod tool_schema;

pub use self::broadcast::*;
pub use self::capture::*;
pub use self::entities::*;
pub use self::facts::*;
pub use self::files::*;
pub use self::forget::*;
pub use self::graph::*;
pub use self::knowledge::*;
#[doc(hidden)]
pub use self::lookup::{is_known_agent, is_known_participant};
pub use self::maintenance::*;
pub use self::op::*;
pub use self::recall::*;
pub use self::registry::{Operation, list_operations, named};
