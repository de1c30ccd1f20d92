//! The core of Trilith: its data model, traits, access rules, record store and keyword index.
//!
//! Hosts depend on the `trilith` crate, which re-exports what they need from here. The modules
//! [`store`], [`keyword`] and [`text`] are for Trilith's own crates.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod access;
pub mod keyword;
mod model;
mod mutex;
mod sqlite;
pub mod store;
pub mod text;
mod traits;

pub use access::{Access, Policy, Scope};
pub use model::{
    Assertion, Bound, Category, Change, Claim, Clock, Content, Detail, Digest, Direction, Entity,
    EntityField, EntityQuery, Error, Fact, FactChange, FactQuery, Fault, HlcTimestamp, Kind,
    KnownEntity, KnownFact, Lines, Link, Moment, Name, Op, OpenClawChat, Profile, Pseudonym,
    Record, RecordId, Refusal, Result, Role, Salt, Session, SingleValuedRelation, Space, SpaceKind,
    SpacePattern, Subgraph, Vertex, Walk, When, limits,
};
pub use mutex::lock_ignoring_poison;
pub use traits::{
    Candidate, Cause, DeadLetter, Embedded, Embedder, EmbeddingPrefixes, Extractor, GraphStore,
    HandlerStatus, Hit, Job, Layer, Lease, MemoryLayer, Outbox, OutboxStats, Query, Reason,
    RetryingJob, Signal, Signals, SourceText,
};
