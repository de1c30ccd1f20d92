//! Trilith's durable job queue.
//!
//! A job is enqueued in the transaction that stores its records. A [`Runner`] leases jobs from a
//! [`SqliteOutbox`] and passes them to their [`Handler`]s, on background threads or in a drain.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod handler;
mod queue;
mod report;
mod retry;
mod runner;
mod settlement;
mod worker;

pub use handler::{Handler, JobOutcome};
pub use queue::{SCHEMA, SqliteOutbox, enqueue_job, push_dead_letter};
pub use runner::{Drained, Notifier, Runner};
