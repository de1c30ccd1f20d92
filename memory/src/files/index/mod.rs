//! Keeps the records of each file equal to its text on disk.
//!
//! `reindex` reads one file and stores its `records`, its `file_state` and, for a shared file, a
//! `revision`. It is called by a write, by a `rescan` (which `watch` repeats), and by a recall that
//! finds a hit stale (`freshness`). A rescan compares each file's `stat` with its state:
//!
//! | On disk | State | Action |
//! |---|---|---|
//! | Present | Same `stat` | None; the file is not read |
//! | Present | Other `stat`, or none | `reindex` |
//! | Missing | Present | `renames` looks for its new path, and `absence` decides whether it was deleted |
//!
//! Invariant: a failure of the disk deletes no record. Only `prune` confirms such a loss, and
//! `audit` reports it.

pub(super) mod absence;
pub(super) mod audit;
pub(super) mod file_state;
pub(super) mod freshness;
mod prune;
pub(super) mod records;
pub(super) mod reindex;
pub(super) mod renames;
pub(super) mod report;
pub(super) mod rescan;
pub(super) mod revision;
#[cfg(feature = "watch")]
pub(super) mod watch;
