//! One memory across machines. NATS JetStream is the replicated log: each host publishes its
//! changes and applies the other hosts' to its own store, so recall stays local and works offline.
//!
//! ```no_run
//! # async fn host() -> Result<(), Box<dyn std::error::Error>> {
//! use trilith_nats::{Replication, async_nats};
//!
//! let memory = trilith::Memory::open("memory")?;
//! let client = async_nats::connect("nats://localhost:4222").await?;
//! tokio::spawn(Replication::new(&memory, client).conversations("support".parse()?).run());
//! # Ok(()) }
//! ```
//!
//! Set credentials and TLS on the client, with [`async_nats::ConnectOptions`]. A program that links
//! both of rustls's crypto providers must install one before it connects.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod attempt;
mod connection;
mod delete;
mod error;
mod parts;
mod publish;
mod read;
mod replication;
mod retract;
mod subject;

pub use async_nats;

pub use crate::error::Error;
pub use crate::replication::Replication;
