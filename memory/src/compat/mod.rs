//! Other systems' tools, reimplemented on Trilith's API.

mod knowledge;

pub use knowledge::{Knowledge, ToolResult};
