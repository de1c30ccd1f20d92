//! Reading and writing text files and JSON lines.

pub(crate) mod disk;
pub(crate) mod json_lines;
