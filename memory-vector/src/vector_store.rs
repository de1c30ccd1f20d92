//! [`VectorStore`]: this crate's API for a program that does not use the `trilith` crate.
//!
//! Each key is one entry record in the shared space, and the record's ordinal identifies its vector.
//!
//! Invariant: a record and its vector are inserted in one transaction, and erased in one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use trilith_core::store::{EncodedChange, Snapshot, Store, StoreOptions};
use trilith_core::{
    Content, Detail, Embedded, Embedder, Error, Fault, Kind, Op, RecordId, Result, Space,
};

use crate::batching::embed_in_batches;
use crate::encoder::{Encoder, QueryVectors, RecordVectors};
use crate::index::{ScanIndex, VectorIndex};
use crate::model::{Model, SCHEMA};
use crate::quantized::normalize_vector;
use crate::search::VectorSearcher;
use crate::tables::VectorTables;
use crate::write::insert_vectors;

/// Keeps the database apart from that of a Trilith store, whose other tables it would not update.
const SUBDIRECTORY: &str = "vectors";
const SPACE: Space = Space::Shared;

/// A persistent map from string keys to vectors, with search by cosine similarity.
///
/// Each write is atomic and synced to disk. Threads can share a store, and processes can share its
/// directory. Texts are stored as given, without masking of secrets. The
/// [crate's documentation](crate) has an example.
pub struct VectorStore {
    store: Arc<Store>,
    model: Model,
    encoder: Encoder,
    searcher: VectorSearcher,
}

/// One result of a search of a [`VectorStore`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbor {
    /// The key that the text or vector was inserted with.
    pub key: String,
    /// The inserted text. Empty after [`VectorStore::insert_vectors`].
    pub text: String,
    /// The cosine similarity to the query, computed from 8 bits per dimension.
    pub cosine: f32,
}

/// A text and its vectors, before insertion.
struct Item {
    key: String,
    text: String,
    vectors: Arc<RecordVectors>,
}

impl VectorStore {
    /// Opens or creates the store in `directory`. Its files are in the subdirectory `vectors`.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if the store was created with another model name or other dimensions, or
    /// unless `embedder` has 1 to 16,384 dimensions.
    pub fn open(directory: impl AsRef<Path>, embedder: Arc<dyn Embedder>) -> Result<Self> {
        let options = StoreOptions {
            schemas: vec![SCHEMA],
            projections: vec![Box::new(VectorTables)],
            ..StoreOptions::default()
        };
        let store = Arc::new(Store::open(&directory.as_ref().join(SUBDIRECTORY), options)?);
        let model = store.write(|tx| match Model::load_active(tx)? {
            Some(model) => Ok(model),
            None => Model::activate_embedder(tx, &*embedder),
        })?;
        if !model.matches_embedder(&*embedder) {
            let given = format!("{} with {} dimensions", embedder.model(), embedder.dimensions());
            let advice = format!(
                "the store was created for `{}` with {} dimensions; use that model or another \
                 directory",
                model.name, model.dimensions
            );
            return Err(Error::invalid("model", given, advice));
        }
        let searcher = VectorSearcher::new(&store, Arc::new(ScanIndex));
        Ok(Self { store, model, encoder: Encoder::new(embedder), searcher })
    }

    /// Opens or creates a store for vectors that the caller computes. Its text methods fail.
    ///
    /// # Errors
    ///
    /// Those of [`VectorStore::open`].
    pub fn open_without_embedder(directory: impl AsRef<Path>, dimensions: usize) -> Result<Self> {
        Self::open(directory, Arc::new(MissingEmbedder { dimensions }))
    }

    /// Searches with `index` instead of [`ScanIndex`]. The choice is not stored.
    #[must_use]
    pub fn with_index(self, index: impl VectorIndex + 'static) -> Self {
        Self { searcher: VectorSearcher::new(&self.store, Arc::new(index)), ..self }
    }

    /// Embeds and inserts each `(key, text)`, replacing the previous value of the key.
    ///
    /// # Errors
    ///
    /// [`Error::Model`] if the embedder fails on any text. Nothing is inserted.
    pub fn insert_texts(
        &self,
        texts: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<()> {
        let texts: Vec<(String, String)> =
            texts.into_iter().map(|(key, text)| (key.into(), text.into())).collect();
        let inputs = (0..).zip(texts.iter().map(|(_, text)| text.as_str()));
        let results = embed_in_batches(&self.encoder, inputs, |_| Ok(()));
        if let Some(fault) = results.outage {
            return Err(Error::Model(fault.to_string()));
        }
        if let Some((index, fault)) = results.failures.first_key_value() {
            let (key, _) = &texts[*index as usize];
            return Err(Error::Model(format!("cannot embed the text of key `{key}`: {fault}")));
        }
        let items = texts.into_iter().zip(results.vectors.into_values());
        self.insert_items(items.map(|((key, text), vectors)| Item { key, text, vectors }).collect())
    }

    /// Inserts each `(key, vector)`, replacing the previous value of the key.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a vector has the wrong length or is not finite. Nothing is inserted.
    pub fn insert_vectors(
        &self,
        vectors: impl IntoIterator<Item = (impl Into<String>, impl AsRef<[f32]>)>,
    ) -> Result<()> {
        let mut items = Vec::new();
        for (key, vector) in vectors {
            let key = key.into();
            let unit_vector = self.validate_vector(&key, vector.as_ref())?;
            let vectors = Arc::new(RecordVectors { unit_vector, word_codes: Vec::new() });
            items.push(Item { key, text: String::new(), vectors });
        }
        self.insert_items(items)
    }

    fn insert_items(&self, items: Vec<Item>) -> Result<()> {
        let now = self.store.clock().now();
        let mut changes = Vec::new();
        // The last item with each key wins.
        let mut vectors_by_id = BTreeMap::new();
        for Item { key, text, vectors } in items {
            let detail =
                Detail::Entry { category: None, attributes: BTreeMap::new(), retired: false };
            let mut content = Content::new(detail, text, now);
            content.key = Some(key);
            let change = EncodedChange::new(Op::put(SPACE, content))?;
            vectors_by_id.insert(change.id(), vectors);
            changes.push(change);
        }
        self.store.write(|tx| {
            for change in changes {
                tx.apply_change(change)?;
            }
            let mut vectors_by_ordinal = BTreeMap::new();
            for (id, vectors) in &vectors_by_id {
                if let Some(stored) = tx.find_record(*id)? {
                    vectors_by_ordinal.insert(stored.slot.ordinal, &**vectors);
                }
            }
            let space = tx.ensure_space(&SPACE)?;
            insert_vectors(tx, &self.model, space, vectors_by_ordinal.into_iter())
        })
    }

    /// Erases the text and vector of `key` from the files, and returns whether the key existed.
    pub fn remove_key(&self, key: &str) -> Result<bool> {
        let id = RecordId::from_key(&SPACE, Kind::Entry, key);
        let was_removed = self.store.write(|tx| {
            let Some(stored) = tx.find_record(id)? else { return Ok(false) };
            tx.apply_change(EncodedChange::new(Op::erase(&stored.record))?)?;
            Ok(true)
        })?;
        if was_removed {
            self.encoder.clear_cache();
        }
        Ok(was_removed)
    }

    /// Counts the keys.
    pub fn count_vectors(&self) -> Result<u64> {
        self.store.read(|snapshot| self.model.count_embedded(snapshot))
    }

    /// Builds the index now. Otherwise HNSW builds in the background, from the first search on.
    pub fn warm_index(&self) -> Result<()> {
        match self.store.read(|snapshot| snapshot.find_space_id(&SPACE))? {
            Some(space) => self.searcher.warm_space(&self.model, space),
            None => Ok(()),
        }
    }

    /// Embeds `query`, and returns its `count` nearest neighbors, nearest first.
    ///
    /// # Errors
    ///
    /// [`Error::Model`] if the embedder fails.
    pub fn search_text(&self, query: &str, count: usize) -> Result<Vec<Neighbor>> {
        let query =
            self.encoder.embed_query(query).map_err(|fault| Error::Model(fault.to_string()))?;
        self.store.read(|snapshot| self.find_neighbors(snapshot, &query, count))
    }

    /// Returns the `count` nearest neighbors of `query`, nearest first.
    ///
    /// The search is exhaustive up to 1,024 vectors, and approximate for more.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `query` has the wrong length or is not finite.
    pub fn search_vector(&self, query: &[f32], count: usize) -> Result<Vec<Neighbor>> {
        let unit_vector = self.validate_vector("query", query)?;
        let query = QueryVectors { unit_vector, words: Vec::new() };
        self.store.read(|snapshot| self.find_neighbors(snapshot, &query, count))
    }

    fn find_neighbors(
        &self,
        snapshot: &Snapshot<'_>,
        query: &QueryVectors,
        count: usize,
    ) -> Result<Vec<Neighbor>> {
        let mut neighbors = Vec::new();
        if let Some(space) = snapshot.find_space_id(&SPACE)?
            && let Some(mut searcher) =
                self.searcher.open_searcher(snapshot, &self.model, space, query)?
        {
            // An index may allocate for `count` results.
            let count = count.min(snapshot.load_next_ordinal(space)? as usize);
            for (ordinal, cosine) in searcher.find_nearest(count, &|_| true)? {
                let Some(record) = snapshot.load_record(space.slot(ordinal))? else { continue };
                let Content { key, text, .. } = record.content;
                neighbors.push(Neighbor { key: key.unwrap_or_default(), text, cosine });
            }
        }
        Ok(neighbors)
    }

    /// Returns `vector` at unit length. `name` identifies it in an error.
    fn validate_vector(&self, name: &str, vector: &[f32]) -> Result<Vec<f32>> {
        let (expected, actual) = (self.model.dimensions, vector.len());
        if actual != expected {
            let advice = format!("expected {expected} dimensions, received {actual}");
            return Err(Error::invalid("vector", name, advice));
        }
        normalize_vector(vector)
            .ok_or_else(|| Error::invalid("vector", name, "every value must be finite"))
    }
}

/// The embedder of a store that was opened without one.
struct MissingEmbedder {
    dimensions: usize,
}

impl Embedder for MissingEmbedder {
    fn model(&self) -> &str {
        "no embedder"
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, _texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        Err(Fault::permanent("the store has no embedder; pass one to `VectorStore::open`"))
    }
}
