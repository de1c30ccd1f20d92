//! Memory for AI agents: private notes, shared files and a temporal graph, with captured
//! conversations, searched as one. A store is a directory with one SQLite file, and needs no
//! service and no language model.
//!
//! ```
//! use trilith::{Fact, Memory, Session, Turn};
//!
//! # let directory = tempfile::tempdir()?;
//! let memory = Memory::open(&directory)?;
//! let piper = memory.agent("piper")?;
//!
//! piper.note("Chased Acme twice today")?; // Only Piper sees this.
//! memory.agent("main")?.shared().write("roster.md", "Piper handles billing.")?;
//! piper.graph().assert(Fact::new("Acme", "pays_by", "wire"))?; // Every agent sees this.
//!
//! let chat = piper.session(Session::local("cli-1"));
//! let context = chat.recall("how does Acme pay?")?;
//! assert_eq!(context.hits[0].text, "Acme pays by wire");
//!
//! let prompt = format!("{}\nhow does Acme pay?", context.render());
//! chat.capture(Turn::new("run-7", prompt, "By wire."))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Memory`] is the operator. [`Memory::agent`] and [`Agent::session`] give a [`Handle`], which
//! can do only what its agent or session may. Everything is synchronous, `Send + Sync` and cheap
//! to clone. Any number of threads and processes can share a store.
//!
//! | To | See |
//! |---|---|
//! | Remember | [`Handle::capture`], [`Handle::note`], [`Files`], [`Graph`], [`Entries`] |
//! | Recall | [`Handle::recall`], [`Recall`], [`Context::render`] |
//! | Notify other sessions | [`Handle::broadcast`] |
//! | Forget | [`Handle::forget`], [`Memory::forget`] |
//! | Give a model tools, or serve requests | [`tools`], [`ops`] |
//! | Plug in an embedder, a layer or a sink | [`parts`], [`Builder`] |
//! | Run durable jobs on records | [`outbox::JobHandler`], [`Memory::enqueue_job`] |
//! | Import | [`Handle::ingest`], [`Feed`], [`Mount`] |
//!
//! # Times
//!
//! Times are [`jiff`]'s. A host that uses chrono converts through `SystemTime`:
//!
//! ```
//! # use std::time::SystemTime;
//! # let chrono_time = chrono::DateTime::from_timestamp(1_700_000_000, 0).unwrap();
//! let at = trilith::jiff::Timestamp::try_from(SystemTime::from(chrono_time))?;
//! let fact = trilith::Fact::new("Acme", "pays_by", "wire").since(at);
//! assert_eq!(fact.from.unwrap().to_string(), "2023-11-14T22:13:20Z");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `bundled` (default) | SQLite, compiled in |
//! | `hnsw` | [`config::VectorIndex::Hnsw`] |
//! | `tokio` | `Handle::run` and `unblock`, which keep calls off an async runtime |
//! | `watch` | `Memory::watch`, which follows edits as they are saved |
//! | `local-model` | `LocalEmbedder`, a sentence model that runs in process |
//! | `download-model` | `LocalEmbedder::download`, the only code here that opens a socket |

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod api;
mod broadcast;
mod capture;
mod compat;
pub mod config;
mod erase;
mod erasure_journal;
mod feed;
mod files;
mod format1;
mod io;
mod jobs;
mod maintenance;
mod markers;
mod message_fingerprint;
pub mod ops;
mod pins;
mod query;
mod recall;
mod redact;
pub mod sync;
#[doc(hidden)]
pub mod tokens;
mod tool_arguments;
pub mod tools;
mod write;

pub use api::{
    Agent, Builder, Entries, Entry, Episode, Files, Graph, Handle, Memory, Status, Unmerged,
};
pub use broadcast::{Broadcast, Subscription};
pub use capture::{Captured, Ingested, Message, Rejected, Turn};
pub use compat::{Knowledge, ToolResult};
pub use config::Config;
pub use erase::{Forget, Forgotten};
pub use feed::{Feed, FeedStats};
#[cfg(feature = "watch")]
pub use files::Watcher;
pub use files::{Excerpt, Mount, Rescanned, Skipped, Written};
pub use jiff;
pub use maintenance::{Checked, ExportReport, ImportReport};
#[cfg(feature = "tokio")]
pub use ops::asynchronous::unblock;
pub use recall::{Context, Degraded, Recall};
pub use trilith_core::{
    Category, Direction, Entity, EntityField, EntityQuery, Error, Fact, FactChange, FactQuery, Hit,
    Kind, KnownEntity, KnownFact, Layer, Lines, Link, Moment, Name, OpenClawChat, Profile, Reason,
    Record, RecordId, Refusal, Result, Scope, Session, Signal, SingleValuedRelation, Space,
    SpaceKind, SpacePattern, Subgraph, Vertex, Walk, When, limits,
};
#[cfg(feature = "local-model")]
pub use trilith_vector::LocalEmbedder;
pub use write::Receipt;

/// The durable job queue, as [`Memory::outbox`] gives it, and the trait for a host's own jobs.
pub mod outbox {
    pub use trilith_core::{
        Cause, DeadLetter, HandlerStatus, Job, Lease, Outbox, OutboxStats, RetryingJob,
    };
    pub use trilith_outbox::Drained;

    pub use crate::jobs::JobHandler;
}

/// The components that a host can give to the [`Builder`], and their argument and result types.
pub mod parts {
    pub use trilith_core::{
        Candidate, Embedded, Embedder, Extractor, Fault, GraphStore, MemoryLayer, Query, Signals,
        SourceText,
    };
    pub use trilith_vector::{IndexQuery, ScanIndex, SpaceVectors, VectorIndex};

    pub use crate::jobs::{Delivery, Item, Sink};
    pub use crate::redact::{Redactor, SecretRules};
}

/// The types of the fields of a [`Record`].
pub mod record {
    pub use trilith_core::{
        Assertion, Bound, Claim, Content, Detail, HlcTimestamp, Pseudonym, Role,
    };
}

/// How text files are read, for Trilith's own importers.
#[doc(hidden)]
pub mod text {
    pub use crate::io::disk::{read_text, replace_atomically};
    pub use crate::io::json_lines::{ParsedLine, parse_json, read_lines};
}

/// Compiles the README's program.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

/// Runs the programs of the manual's page on `GraphStore`.
#[cfg(doctest)]
#[doc = include_str!("../../docs/graph-store.md")]
struct GraphStorePage;

/// Runs the program of the manual's page on jobs.
#[cfg(doctest)]
#[doc = include_str!("../../docs/jobs.md")]
struct JobsPage;
