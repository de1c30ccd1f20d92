//! The servers. Each dispatches by name to `trilith::ops` or `trilith::tools`, and defines no
//! operation of its own, apart from Graphiti's routes and the inspector's overview.

pub(crate) mod http;
pub(crate) mod json_lines;
pub(crate) mod mcp;
