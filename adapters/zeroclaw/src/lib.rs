//! Trilith behind ZeroClaw's [`Memory`](zeroclaw_api::memory_traits::Memory) trait, for a program that
//! embeds ZeroClaw.
//!
//! ```
//! use zeroclaw_api::memory_traits::{Memory, MemoryCategory};
//!
//! # let directory = tempfile::tempdir()?;
//! # tokio::runtime::Builder::new_current_thread().build()?.block_on(async {
//! let memory = trilith_zeroclaw::Backend::new(trilith::Memory::open(&directory)?, "default")?;
//! memory.store("editor", "The user prefers Helix", MemoryCategory::Core, None).await?;
//! assert_eq!(memory.recall("which editor?", 5, None, None, None).await?[0].key, "editor");
//! # anyhow::Ok(()) })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Create one [`Backend`] for each agent. Unlike in ZeroClaw's own store, a call that names no agent
//! covers only that backend's agent, never all agents. A principal's rows are in that user's private
//! space. `trilith import` uses the same spaces, and maps ZeroClaw's agent `default` to `main`.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod backend;
mod memory_trait;
mod scoped_store;
mod search;

pub use crate::backend::Backend;
