//! Trilith's vector search, and a sentence model that runs in process.
//!
//! Each vector is stored twice: as `i8` values in a row, and as a code of one bit per dimension. A
//! [`VectorIndex`] proposes a few hundred candidates, and the search rescores them from their rows.
//!
//! [`VectorStore`] is the API for a program that uses this crate alone:
//!
//! ```
//! use trilith_vector::VectorStore;
//!
//! # let directory = tempfile::tempdir()?;
//! let store = VectorStore::open_without_embedder(&directory, 2)?;
//! store.insert_vectors([("east", [1.0, 0.0]), ("north", [0.0, 1.0])])?;
//! assert_eq!(store.search_vector(&[0.9, 0.1], 1)?[0].key, "east");
//!
//! store.remove_key("east")?;
//! assert_eq!(store.search_vector(&[0.9, 0.1], 1)?[0].key, "north");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `trilith` crate composes the lower-level types, such as [`Encoder`] and [`VectorSearcher`],
//! with its own store.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod batching;
mod cache;
mod codes;
mod encoder;
mod index;
#[cfg(feature = "local")]
mod local;
mod model;
mod quantized;
mod rows;
mod search;
mod simd;
mod tables;
mod vector_store;
mod words;
mod write;

pub use encoder::{Encoder, QueryVectors};
#[cfg(feature = "hnsw")]
pub use index::HnswIndex;
pub use index::{IndexQuery, ScanIndex, SpaceVectors, VectorIndex};
#[cfg(feature = "local")]
pub use local::LocalEmbedder;
pub use model::{Model, SCHEMA};
pub use search::{SpaceSearcher, VectorSearcher};
pub use tables::VectorTables;
pub use trilith_core::{Embedded, Embedder, Error, Fault, Result};
pub use vector_store::{Neighbor, VectorStore};
pub use words::{QueryWord, WORD_DIMENSIONS};
pub use write::embed_records;
