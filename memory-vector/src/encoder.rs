//! Calling an embedder: inputs are truncated to its limit, and results are validated and cached.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use trilith_core::{Embedded, Embedder, Fault};

use crate::cache::{HeapSize, TextCache};
use crate::quantized::normalize_vector;
use crate::words::{QueryWord, encode_words};

/// An [`Embedder`] with validation, and with caches keyed by the hash of the text.
pub struct Encoder {
    embedder: Arc<dyn Embedder>,
    record_cache: TextCache<RecordVectors>,
    query_cache: TextCache<QueryVectors>,
}

/// The embedding of a record.
pub(crate) struct RecordVectors {
    pub(crate) unit_vector: Vec<f32>,
    pub(crate) word_codes: Vec<u8>,
}

/// The embedding of a query.
#[derive(Debug)]
pub struct QueryVectors {
    pub(crate) unit_vector: Vec<f32>,
    /// The query's content words, if the model returns a vector for each.
    pub words: Vec<QueryWord>,
}

impl Encoder {
    /// Wraps `embedder`, with empty caches.
    pub fn new(embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder, record_cache: TextCache::new(), query_cache: TextCache::new() }
    }

    /// Shortens a long `query` to its start and its end, where a pasted text has its question.
    pub fn truncate_query(&self, query: &str) -> String {
        // Both parts fill only half of the byte limit, because the model's token limit is unknown.
        let part_bytes = self.embedder.max_input_bytes() / 4;
        if query.len() <= 2 * part_bytes + 1 {
            return query.into();
        }
        let start = &query[..query.floor_char_boundary(part_bytes)];
        let end = &query[query.ceil_char_boundary(query.len() - part_bytes)..];
        format!("{start}\n{end}")
    }

    pub(crate) fn truncate_text<'a>(&self, text: &'a str) -> &'a str {
        &text[..text.floor_char_boundary(self.embedder.max_input_bytes())]
    }

    /// Embeds `query`, or returns its cached embedding.
    ///
    /// # Errors
    ///
    /// The embedder's fault, or a permanent one if the vector has the wrong length or is not finite.
    pub fn embed_query(&self, query: &str) -> Result<Arc<QueryVectors>, Fault> {
        let query = self.truncate_text(query);
        if let Some(vectors) = self.query_cache.get_value(query) {
            return Ok(vectors);
        }
        let Embedded { vector, words } = self.embedder.embed_query(query)?;
        let vectors = Arc::new(QueryVectors {
            unit_vector: self.validate_vector(&vector)?,
            words: words.into_iter().map(|(text, vector)| QueryWord::new(text, &vector)).collect(),
        });
        self.query_cache.insert_value(query, Arc::clone(&vectors));
        Ok(vectors)
    }

    /// Empties both caches. Call it after every erasure.
    pub fn clear_cache(&self) {
        self.record_cache.clear_values();
        self.query_cache.clear_values();
    }

    pub(crate) fn find_cached(&self, text: &str) -> Option<Arc<RecordVectors>> {
        self.record_cache.get_value(text)
    }

    /// Calls the embedder once, whether or not `texts` are cached, and returns a result for each.
    pub(crate) fn embed_texts(
        &self,
        texts: &[&str],
    ) -> Result<Vec<Result<Arc<RecordVectors>, Fault>>, Fault> {
        const PANICKED: &str = "the embedder panicked";
        let embeddings = catch_unwind(AssertUnwindSafe(|| self.embedder.embed(texts)))
            .unwrap_or_else(|_| Err(Fault::permanent(PANICKED).with_reason(PANICKED)))?;
        if embeddings.len() != texts.len() {
            let (expected, actual) = (texts.len(), embeddings.len());
            let message = format!("the embedder returned {actual} vectors for {expected} texts");
            let reason = "the embedder did not return one vector for each text";
            return Err(Fault::permanent(message).with_reason(reason));
        }
        let pairs = texts.iter().zip(&embeddings);
        Ok(pairs.map(|(text, embedded)| self.cache_embedding(text, embedded)).collect())
    }

    fn cache_embedding(
        &self,
        text: &str,
        embedded: &Embedded,
    ) -> Result<Arc<RecordVectors>, Fault> {
        let vectors = Arc::new(RecordVectors {
            unit_vector: self.validate_vector(&embedded.vector)?,
            word_codes: encode_words(&embedded.words),
        });
        self.record_cache.insert_value(text, Arc::clone(&vectors));
        Ok(vectors)
    }

    /// Returns `vector` at unit length.
    fn validate_vector(&self, vector: &[f32]) -> Result<Vec<f32>, Fault> {
        const NOT_FINITE: &str = "the embedder returned a value that is not finite";
        let (expected, actual) = (self.embedder.dimensions(), vector.len());
        if actual != expected {
            let message = format!("the embedder returned {actual} dimensions, expected {expected}");
            let reason = "the vector length differs from the configured `dimensions`";
            return Err(Fault::permanent(message).with_reason(reason));
        }
        normalize_vector(vector).ok_or_else(|| Fault::permanent(NOT_FINITE).with_reason(NOT_FINITE))
    }
}

impl HeapSize for RecordVectors {
    fn compute_heap_size(&self) -> usize {
        size_of_val(&*self.unit_vector) + self.word_codes.len()
    }
}

impl HeapSize for QueryVectors {
    fn compute_heap_size(&self) -> usize {
        let word_sizes = self.words.iter().map(|word| size_of_val(word) + word.text.len());
        size_of_val(&*self.unit_vector) + word_sizes.sum::<usize>()
    }
}
