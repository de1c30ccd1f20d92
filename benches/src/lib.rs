//! Shared code of the benchmarks: data sets, a caching embedder, scoring and timing.
//!
//! `TRILITH_DATA` names the directory with the public data sets. Without it, the speed benchmarks
//! use generated data and the quality benchmarks are skipped. `TRILITH_MODEL` names a model
//! directory; without it, the default model is downloaded. See `docs/benchmarks.md`.

pub mod chat;
pub mod datasets;
pub mod embedder;
pub mod environment;
pub mod evaluate;
pub mod generated;
pub mod masking;
pub mod nearest;
pub mod program;
pub mod store;
pub mod timing;
pub mod weight_table;
