//! The clients, tested against mock servers on loopback.

mod embedder;
mod extractor;
mod memu;
mod mock_server;
mod providers;
mod rushdb;
mod sink_updates;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
