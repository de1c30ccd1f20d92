//! Replication, over a stream in memory. The command line's tests use real servers.

mod agent_tokens;
mod concurrent_forget;
mod concurrent_renames;
mod conflicts;
mod convergence;
mod events;
mod graph;
mod harness;
mod local_sources;
mod lost_files;
mod replica;
mod retraction;
