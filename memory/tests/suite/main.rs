//! Trilith's promises, tested through its public API. One program, so that it links once.

mod access;
mod broadcast;
mod capture;
mod clocks;
mod crashes;
mod entities;
mod extraction;
mod facts;
mod files;
mod finding;
mod forget;
mod history;
mod indexes;
mod jobs;
mod knowledge;
mod layers;
#[cfg(feature = "local-model")]
mod local_model;
mod model;
mod openclaw;
mod operations;
mod pins;
mod processes;
mod proposed_facts;
mod ranking;
mod render;
mod shutdown;
mod store;
mod support;
mod sync;
mod tool_arguments;
mod tools;
mod truncation;
mod vectors;
mod walks;
