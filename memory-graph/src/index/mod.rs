//! The graph's SQL tables: an index of the assertion, description and declaration records.
//!
//! `tables` writes the rows and `rows` reads them.
//!
//! Invariant: the tables hold only hashes, times and slots. They can be rebuilt from the records,
//! and an erasure leaves no text in them.

mod assertion_row;
mod keys;
pub(crate) mod names;
pub(crate) mod rows;
mod tables;

use trilith_core::Error;

pub(crate) use assertion_row::{AssertionColumns, AssertionRow, ClaimRow, Micros};
pub(crate) use keys::{EntityNamespace, SecondaryIndexKind};
pub use names::Relation;
pub(crate) use names::Triple;
pub use tables::{GraphTables, SCHEMA};

/// The error for a row whose record is missing or has another kind.
pub(crate) fn build_index_mismatch_error() -> Error {
    Error::Damaged("the graph's tables refer to a record that is missing".into())
}
