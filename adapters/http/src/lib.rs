//! Trilith's HTTP clients: a remote embedder, a fact extractor, and sinks for memu and RushDB.
//! A client is created only for a service that the configuration names.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! let config: trilith::Config = r#"
//!     [extraction]
//!     endpoint = { url = "http://localhost:11434/v1", model = "qwen3" }
//! "#
//! .parse()?;
//! let memory = trilith_http::connect(trilith::Memory::builder(&directory), config)?.open()?;
//! assert_eq!(memory.status()?.jobs.pending, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

mod client;
mod embedder;
mod extractor;
mod memu;
mod response;
mod rushdb;
mod sink_record;

use std::sync::Arc;

pub use embedder::RemoteEmbedder;
pub use extractor::ChatExtractor;
use trilith::config::Service;
use trilith::{Builder, Config, Result};

/// Adds `config` to `builder`, with a client for each service that it names.
///
/// # Errors
///
/// [`Error::Invalid`](trilith::Error::Invalid) for an invalid URL. No service is called yet.
pub fn connect(mut builder: Builder, config: Config) -> Result<Builder> {
    if let Some(endpoint) =
        config.extraction.as_ref().and_then(|extraction| extraction.endpoint.as_ref())
    {
        builder = builder.extractor(Arc::new(ChatExtractor::new(endpoint)?));
    }
    if let Some(remote) = &config.embedding {
        let mut embedder = RemoteEmbedder::new(&remote.endpoint, remote.dimensions)?;
        if let Some(prefixes) = &config.embedding_prefixes {
            embedder = embedder.with_prefixes(prefixes.clone());
        }
        builder = builder.embedder(Arc::new(embedder));
    }
    for (name, sink) in &config.sinks {
        builder = match sink.service {
            Service::Memu => {
                builder.sink(name, sink.spaces.clone(), Arc::new(memu::Memu::new(sink)?))
            }
            Service::RushDb => {
                let service = Arc::new(rushdb::RushDb::new(name, sink)?);
                let builder = builder.sink(name, sink.spaces.clone(), service.clone());
                if sink.recall { builder.layer(service) } else { builder }
            }
        };
    }
    Ok(builder.config(config))
}
