//! A bitemporal graph in one SQLite file. Each fact has a valid time (when it held) and a
//! transaction time (when it was learned), so any past query result can be reproduced.
//!
//! ```
//! use trilith_graph::jiff::civil::date;
//! use trilith_graph::{Fact, FactQuery, GraphStore, SqliteGraph};
//!
//! # let directory = tempfile::tempdir()?;
//! let graph = SqliteGraph::open(&directory)?;
//! graph.declare_single_valued("lives_in")?;
//! graph.assert_fact(Fact::new("Ines", "lives_in", "Oslo").since(date(2021, 5, 1)))?;
//! graph.assert_fact(Fact::new("Ines", "lives_in", "Porto").since(date(2024, 3, 1)))?;
//!
//! let query = FactQuery::about("Ines");
//! assert_eq!(graph.list_facts(&query)?[0].object, "Porto");
//! assert_eq!(graph.list_facts(&query.as_of(date(2022, 1, 1)))?[0].object, "Oslo");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`SqliteGraph`] **does not mask secrets**. The `trilith` crate implements the same
//! [`GraphStore`] with masking, recall, access control and sync.
//!
//! The `bundled` feature, on by default, compiles SQLite in.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

// A module imports only from the modules above it.
//
//   index        the SQL tables, derived from the records and keyed by hashed names
//   timeline     a pure function from assertion rows to intervals
//   view         one reader's graph in one snapshot, with merges and renames resolved
//   query        listing facts and entities, mentions, and traversal
//   changes      the records that each write stores
//   erasure      the records that keep the remaining facts ended after an erasure
//   standalone   `SqliteGraph`
#[doc(hidden)]
pub mod changes;
#[doc(hidden)]
pub mod erasure;
mod index;
mod query;
mod standalone;
mod timeline;
mod view;

pub use jiff;
pub use standalone::SqliteGraph;
pub use trilith_core::{
    Clock, Direction, Entity, EntityField, EntityQuery, Error, Fact, FactChange, FactQuery,
    GraphStore, KnownEntity, KnownFact, Link, Moment, Name, Profile, RecordId, Result,
    SingleValuedRelation, Subgraph, Vertex, Walk, When,
};

// Only for Trilith's own crates, like the hidden modules. These items expose snapshots and slots,
// and can change in any release.
#[doc(hidden)]
pub use {
    changes::{
        EntityChanges, EntityUpdate, build_description_erasure, contents,
        merge_description_versions,
    },
    index::{GraphTables, Relation, SCHEMA, names::is_same_name},
    query::{EntityRecords, TraversalBounds, TraversalStep, contains_name, has_current_values},
    view::{Edge, EntityDescriptions, GraphView, Node, Period},
};
