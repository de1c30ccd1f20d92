//! Merges another store's version of an own file, from sync (`replication`) or from an `import`.
//!
//! The version with the later stamp wins, and a concurrent one is kept as a conflict copy:
//!
//! ```text
//! host A, 10:00   plan.md = "by rail"        plan.md                   = "by sea"
//! host B, 10:05   plan.md = "by sea"    =>   plan.conflict-1a2b3c4d.md = "by rail"
//! ```
//!
//! Invariant: text that either store forgot from the file is in neither result, unless it was
//! written again after that forget. `remote_forget` and the `import_*` modules extend this to files
//! that were renamed or deleted meanwhile.

pub(super) mod import;
pub(super) mod import_erasures;
pub(super) mod import_local_files;
mod import_moves;
mod import_renames;
mod import_versions;
pub(super) mod own_file;
pub(super) mod remote_forget;
pub(super) mod replication;
