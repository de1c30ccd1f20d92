//! Benchmarks vector search in isolation: the vectors, the exact results, and Trilith's indexes.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use fastrand::Rng;
use trilith::jiff::Timestamp;
use trilith::parts::{Embedded, Embedder, Fault};
use trilith::{Memory, Message};
use trilith_core::store::{Store, StoreOptions};
use trilith_vector::{Encoder, HnswIndex, Model, ScanIndex, VectorSearcher};

use crate::chat;
use crate::embedder::CachedEmbedder;
use crate::store::{embed_all_records, open_owner_session};
use crate::timing::{Latencies, measure_seconds};

/// Embedding more texts takes too long, so further vectors are blends of these.
const MAX_EMBEDDED_TEXTS: usize = 100_000;
const QUERY_COUNT: usize = 200;
/// The `k` of recall@k.
const NEIGHBOR_COUNT: usize = 10;

/// Unit vectors and queries, with the results of an exact search.
pub struct NearestNeighborProblem {
    /// The vectors to index.
    pub vectors: Vec<Vec<f32>>,
    /// The query vectors.
    pub queries: Vec<Vec<f32>>,
    /// For each query, the cosine of its tenth nearest vector.
    cutoff_cosines: Vec<f32>,
}

impl NearestNeighborProblem {
    /// Embeds `count` distinct chat messages and 200 questions.
    ///
    /// If `dimensions` differs from the model's, the vectors are randomly projected.
    pub fn new(count: usize, dimensions: usize) -> Result<Self> {
        let model = CachedEmbedder::open()?;
        let mut random = Rng::with_seed(1);
        let projection: Vec<Vec<f32>> = (0..dimensions)
            .map(|_| (0..model.dimensions()).map(|_| random.f32() - 0.5).collect())
            .collect();
        let embed_texts = |texts: &[String]| -> Result<Vec<Vec<f32>>> {
            let vectors = model.embed_texts(&Vec::from_iter(texts.iter().map(String::as_str)))?;
            Ok(vectors.iter().map(|vector| project_vector(vector, &projection)).collect())
        };

        let texts = load_distinct_texts(&model)?;
        let mut vectors = embed_texts(&texts[..count.min(MAX_EMBEDDED_TEXTS)])?;
        let queries = embed_texts(&chat::load_questions()?[..QUERY_COUNT])?;
        while vectors.len() < count {
            let blend = sample_blended_vector(&vectors[..MAX_EMBEDDED_TEXTS], &mut random);
            vectors.push(normalize_vector(&blend));
        }
        let cutoff_cosines =
            queries.iter().map(|query| find_cutoff_cosine(&vectors, query)).collect();
        Ok(Self { vectors, queries, cutoff_cosines })
    }

    /// The cosine between a vector and a query.
    pub fn compute_cosine(&self, vector_index: usize, query_index: usize) -> f32 {
        compute_dot_product(&self.vectors[vector_index], &self.queries[query_index])
    }

    /// Returns the recall@10 and the latency of `search`, which maps the index of a query to the
    /// indexes of its nearest vectors.
    pub fn measure_search(
        &self,
        mut search: impl FnMut(usize) -> Result<Vec<usize>>,
    ) -> Result<(f64, Latencies)> {
        let query_indexes = Vec::from_iter(0..self.queries.len());
        let mut correct_count = 0;
        for &query_index in &query_indexes {
            for vector_index in search(query_index)?.into_iter().take(NEIGHBOR_COUNT) {
                let cosine = self.compute_cosine(vector_index, query_index);
                correct_count += usize::from(cosine >= self.cutoff_cosines[query_index]);
            }
        }
        let recall = correct_count as f64 / (NEIGHBOR_COUNT * query_indexes.len()) as f64;
        Ok((recall, Latencies::measure_cold(&query_indexes, |query_index| search(*query_index))?))
    }

    /// Prints the results of Trilith's scan and, if `includes_hnsw`, of its HNSW index.
    pub fn report_trilith(
        self: &Arc<Self>,
        includes_hnsw: bool,
        get_heap_bytes: impl Fn() -> usize,
    ) -> Result<()> {
        let directory = tempfile::tempdir()?;
        let write_seconds = self.write_store(directory.path())?;
        let store = Arc::new(Store::open(directory.path(), StoreOptions::default())?);
        let model = store.read(Model::load_active)?.context("the store has no active model")?;
        let (space, _) = store.read(|snapshot| snapshot.list_spaces())?[0];
        let encoder = Encoder::new(self.clone());
        let mut queries = Vec::new();
        for query_index in 0..self.queries.len() {
            queries
                .push(encoder.embed_query(&format!("?{query_index}")).map_err(anyhow::Error::msg)?);
        }

        let mut indexes = vec![("our scan", VectorSearcher::new(&store, Arc::new(ScanIndex)))];
        if includes_hnsw {
            indexes.push(("our HNSW", VectorSearcher::new(&store, Arc::new(HnswIndex::default()))));
        }
        for (name, index) in &indexes {
            let initial_heap_bytes = get_heap_bytes();
            let (build_seconds, ()) = measure_seconds(|| Ok(index.warm_space(&model, space)?))?;
            let megabytes = get_heap_bytes().saturating_sub(initial_heap_bytes) as f64 / 1e6;
            let (recall, latencies) = self.measure_search(|query_index| {
                let nearest = store.read(|snapshot| {
                    match index.open_searcher(snapshot, &model, space, &queries[query_index])? {
                        Some(mut searcher) => searcher.find_nearest(NEIGHBOR_COUNT, &|_| true),
                        None => Ok(Vec::new()),
                    }
                })?;
                Ok(nearest.into_iter().map(|(ordinal, _)| ordinal as usize).collect())
            })?;
            println!(
                "  {name:18} recall {recall:.3}, {latencies}, {megabytes:.0} MB, built in {build_seconds:.2} s after {write_seconds:.1} s to store"
            );
        }
        Ok(())
    }

    /// Stores one message for each vector, so that its ordinal is the vector's index. Returns the
    /// seconds that writing the vectors took.
    fn write_store(self: &Arc<Self>, directory: &Path) -> Result<f64> {
        let memory = Memory::builder(directory).embedder(self.clone()).background(false).open()?;
        let messages = (0..self.vectors.len())
            .map(|index| Message::new("s", "", Timestamp::UNIX_EPOCH, index.to_string()));
        open_owner_session(&memory)?.ingest(messages)?;
        Ok(measure_seconds(|| embed_all_records(&memory))?.0)
    }
}

/// Maps the text `7` to `vectors[7]`, and the text `?7` to `queries[7]`.
impl Embedder for NearestNeighborProblem {
    fn model(&self) -> &str {
        "precomputed"
    }

    fn dimensions(&self) -> usize {
        self.queries[0].len()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        let get_vector = |text: &str| match text.strip_prefix('?') {
            Some(index) => &self.queries[index.parse().unwrap_or(0)],
            None => &self.vectors[text.parse().unwrap_or(0)],
        };
        Ok(texts.iter().map(|text| get_vector(text).clone().into()).collect())
    }
}

/// Returns one random vector plus half of another.
pub fn sample_blended_vector(vectors: &[Vec<f32>], random: &mut Rng) -> Vec<f32> {
    let first = &vectors[random.usize(..vectors.len())];
    let second = &vectors[random.usize(..vectors.len())];
    first.iter().zip(second).map(|(first, second)| first + 0.5 * second).collect()
}

/// The non-empty chat texts that differ, ignoring case, within the model's input limit.
fn load_distinct_texts(model: &CachedEmbedder) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    let mut seen_texts = HashSet::new();
    for message in chat::load_messages(2 * MAX_EMBEDDED_TEXTS)? {
        let text = model.truncate_text(&message.text);
        if !text.is_empty() && seen_texts.insert(text.to_lowercase()) {
            texts.push(text.to_owned());
        }
    }
    Ok(texts)
}

/// Returns a unit vector with one dimension for each row of `projection`. A vector that already has
/// that many dimensions is only normalized.
fn project_vector(vector: &[f32], projection: &[Vec<f32>]) -> Vec<f32> {
    if vector.len() == projection.len() {
        return normalize_vector(vector);
    }
    let projected: Vec<_> = projection.iter().map(|row| compute_dot_product(row, vector)).collect();
    normalize_vector(&projected)
}

fn find_cutoff_cosine(vectors: &[Vec<f32>], query: &[f32]) -> f32 {
    let mut cosines: Vec<_> =
        vectors.iter().map(|vector| compute_dot_product(vector, query)).collect();
    *cosines.select_nth_unstable_by(NEIGHBOR_COUNT - 1, |left, right| right.total_cmp(left)).1
}

/// Sums in 16 lanes, so that the loop is vectorized. The lengths must be multiples of 16.
fn compute_dot_product(left: &[f32], right: &[f32]) -> f32 {
    let mut sums = [0.0; 16];
    for (left, right) in left.as_chunks::<16>().0.iter().zip(right.as_chunks::<16>().0) {
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += left[lane] * right[lane];
        }
    }
    sums.iter().sum()
}

fn normalize_vector(vector: &[f32]) -> Vec<f32> {
    let length = compute_dot_product(vector, vector).sqrt();
    vector.iter().map(|value| value / length).collect()
}
