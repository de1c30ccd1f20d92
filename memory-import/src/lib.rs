//! Imports other systems' memories into Trilith, and keeps them synchronized.
//!
//! ```
//! # let (store, notes) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # std::fs::write(notes.path().join("acme.md"), "Acme pays late.")?;
//! let memory = trilith::Memory::open(&store)?;
//! let report = trilith_import::Import::new(&notes).run(&memory)?;
//! assert_eq!(report.sources[0].counts.added, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Sources are never written. Running an import again applies their edits and deletions, and
//! resumes an interrupted run. An invalid row or file is counted with its reason, and the import
//! continues.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

// Shared by the importers.
mod database;
mod error;
mod json;
mod options;
mod pass;
mod paths;
mod report;
mod run;

// One importer for each format.
mod broadcast_log;
mod events;
mod export;
mod graphiti;
mod markdown;
mod openclaw;
mod tables;
mod zeroclaw;

// The entry points.
mod format_detection;
mod import;
pub mod setup;

pub use import::Import;
pub use options::{Columns, Participant};
pub use report::{Report, Skips, Source};
