//! The input that every system receives, and the measurement of its searches.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use trilith::parts::Embedder;
use trilith::{Message, When};
use trilith_benches::embedder::CachedEmbedder;
use trilith_benches::timing::measure_seconds;

pub struct Corpus {
    pub messages: Vec<Message>,
    pub queries: Vec<Query>,
    /// The vector of each message and each query, by its text.
    pub vectors: Arc<HashMap<String, Vec<f32>>>,
    pub model: Arc<CachedEmbedder>,
}

pub struct Query {
    pub text: String,
    /// The time at which the query is made.
    pub now: Option<When>,
}

/// The results of one system on one corpus.
pub struct Measurement {
    pub ingest_seconds: f64,
    pub disk_bytes: u64,
    /// The latency of each query.
    pub milliseconds: Vec<f64>,
    /// For each query, the indexes of the ten best messages.
    pub hit_indexes: Vec<Vec<usize>>,
}

impl Corpus {
    pub fn new(
        model: &Arc<CachedEmbedder>,
        mut messages: Vec<Message>,
        queries: Vec<Query>,
    ) -> Result<Self> {
        messages.retain(|message| !message.text.trim().is_empty());
        let texts = messages.iter().map(|message| message.text.clone());
        let mut vectors: HashMap<_, _> = texts.zip(model.embed_messages(&messages)?).collect();
        for query in &queries {
            let embedded = model.embed_query(&query.text).map_err(anyhow::Error::msg)?;
            vectors.insert(query.text.clone(), embedded.vector);
        }
        Ok(Self { messages, queries, vectors: Arc::new(vectors), model: Arc::clone(model) })
    }

    /// Times `search` on each query, after an untimed pass that warms the caches, including those
    /// of query vectors. `directory` holds the system's files.
    pub fn measure_searches(
        &self,
        directory: &Path,
        ingest_seconds: f64,
        mut search: impl FnMut(&Query) -> Result<Vec<usize>>,
    ) -> Result<Measurement> {
        for query in &self.queries {
            search(query)?;
        }
        let mut milliseconds = Vec::new();
        let mut hit_indexes = Vec::new();
        for query in &self.queries {
            let (seconds, indexes) = measure_seconds(|| search(query))?;
            milliseconds.push(seconds * 1e3);
            hit_indexes.push(indexes);
        }
        let disk_bytes = measure_disk_bytes(directory)?;
        Ok(Measurement { ingest_seconds, disk_bytes, milliseconds, hit_indexes })
    }
}

/// The size of the file at `path`, or of all files below it.
pub fn measure_disk_bytes(path: &Path) -> Result<u64> {
    if path.is_file() {
        return Ok(path.metadata()?.len());
    }
    path.read_dir()?.map(|entry| measure_disk_bytes(&entry?.path())).sum()
}
