//! The public handles: [`Memory`], [`Agent`], [`Handle`], [`Files`], [`Graph`] and [`Entries`].
//!
//! Methods here carry the documentation, and pass the handle's scope to the module that does the
//! work. `builder.rs` constructs those modules, and `engine.rs` owns them.

mod broadcast;
mod builder;
mod capture;
mod engine;
mod entries;
mod feed;
mod files;
mod forget;
mod graph;
mod handle;
mod jobs;
mod maintenance;
mod memory;
mod mounts;
mod pins;
mod recall;
mod replica;
mod status;
mod store_options;

pub use builder::Builder;
pub use entries::{Entries, Entry};
pub use files::Files;
pub use graph::{Episode, Graph, Unmerged};
pub use handle::{Agent, Handle};
pub use memory::Memory;
pub use status::Status;
