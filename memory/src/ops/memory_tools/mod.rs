//! The `memory_*` tools: operations whose arguments and results are designed for a model.
//!
//! The doc comments of the requests' fields are the descriptions in the tools' schemas, so editing
//! one changes every host's prompt.

#![expect(clippy::doc_markdown, reason = "a model reads the fields' doc comments as plain text")]

mod broadcast;
mod forget;
mod get;
mod history;
mod paths;
mod remember;
mod search;

pub(super) use self::broadcast::MemoryBroadcast;
pub(super) use self::forget::MemoryForget;
pub(super) use self::get::MemoryGet;
pub(super) use self::history::MemoryHistory;
pub(super) use self::remember::MemoryRemember;
pub(super) use self::search::MemorySearch;
