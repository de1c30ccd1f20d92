//! The command line, as scripts use it.

mod escaping;
mod forget;
mod graph;
mod jobs;
mod maintenance;
mod recall;
mod stores;
mod support;
