//! The indexes, layers and caches that all recalls on one store share.

use std::sync::Arc;

use trilith_core::keyword::KeywordIndex;
use trilith_core::store::Store;
use trilith_core::{MemoryLayer, Result};
use trilith_vector::VectorSearcher;

use super::pinned::FirstPassageCache;
use super::pool::Pooled;
use crate::broadcast::Broadcaster;
use crate::files::FileStore;
use crate::jobs::embedding::Embedding;
use crate::redact::Masker;

/// Runs recalls over one store and the host's layers. The entry point is [`Searcher::run_recall`].
pub(crate) struct Searcher {
    pub(crate) store: Arc<Store>,
    pub(crate) keywords: Arc<KeywordIndex>,
    pub(crate) vector_index: VectorSearcher,
    pub(crate) embedding: Option<Pooled<Embedding>>,
    /// The error that prevented the configured model from loading.
    pub(crate) embedder_error: Option<String>,
    pub(crate) layers: Vec<Pooled<dyn MemoryLayer>>,
    pub(crate) masker: Arc<Masker>,
    pub(crate) file_store: Arc<FileStore>,
    pub(crate) broadcaster: Arc<Broadcaster>,
    pub(crate) first_passages: FirstPassageCache,
}

impl Searcher {
    /// Loads the vector caches of every space, and waits for any HNSW index to be built.
    pub(crate) fn warm_caches(&self) -> Result<()> {
        let Some(embedding) = &self.embedding else { return Ok(()) };
        for (space, _) in self.store.read(|snapshot| snapshot.list_spaces())? {
            self.vector_index.warm_space(&embedding.model, space)?;
        }
        Ok(())
    }
}
