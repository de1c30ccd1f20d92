//! Compares vector search with `hnsw_rs` and usearch. Each search runs on one thread.
//!
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --bin vectors -- COUNT DIMENSIONS [ours-hnsw] [hnsw_rs] [usearch]`

use std::alloc::System;
use std::sync::Arc;

use anyhow::{Context, Result};
use hnsw_rs::prelude::{DistDot, Hnsw};
use trilith_benches::environment::{check_data, is_selected};
use trilith_benches::nearest::NearestNeighborProblem;
use trilith_benches::timing::measure_seconds;
use usearch::{Index, IndexOptions, MetricKind, ScalarKind};

#[global_allocator]
static HEAP: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

const PARTS: [&str; 4] = ["scan", "ours-hnsw", "hnsw_rs", "usearch"];
/// The sizes of the candidate list, HNSW's `ef`, at which each peer is measured.
const EF_VALUES: [usize; 5] = [32, 64, 128, 256, 512];

fn main() -> Result<()> {
    if !check_data("the comparison of vector search", "real text for the model to embed") {
        return Ok(());
    }
    let count = parse_argument(1, "COUNT")?;
    let dimensions = parse_argument(2, "DIMENSIONS")?;
    let problem = Arc::new(NearestNeighborProblem::new(count, dimensions)?);
    println!("{count} vectors of {dimensions} dimensions");
    problem.report_trilith(is_selected("ours-hnsw", &PARTS), || HEAP.allocated())?;
    if is_selected("hnsw_rs", &PARTS) {
        report_hnsw_rs(&problem)?;
    }
    if is_selected("usearch", &PARTS) {
        report_usearch(&problem)?;
    }
    Ok(())
}

fn parse_argument(position: usize, name: &str) -> Result<usize> {
    let argument = std::env::args().nth(position).with_context(|| format!("{name} is missing"))?;
    argument.parse().with_context(|| format!("{name} must be a number, not `{argument}`"))
}

/// `DistDot` asserts that no dot product exceeds 1, which rounding can cause for unit vectors.
fn shrink_vectors(vectors: &[Vec<f32>]) -> Vec<Vec<f32>> {
    vectors.iter().map(|vector| vector.iter().map(|value| value * 0.999).collect()).collect()
}

/// Indexes `f32` vectors, on all cores.
fn report_hnsw_rs(problem: &NearestNeighborProblem) -> Result<()> {
    let vectors = shrink_vectors(&problem.vectors);
    let queries = shrink_vectors(&problem.queries);
    let initial_heap_bytes = HEAP.allocated();
    let index = Hnsw::new(16, vectors.len(), 16, 100, DistDot);
    let (build_seconds, ()) = measure_seconds(|| {
        index.parallel_insert(&vectors.iter().zip(0..).collect::<Vec<_>>());
        Ok(())
    })?;
    let megabytes = (HEAP.allocated() - initial_heap_bytes) / 1_000_000;
    println!("  hnsw_rs: {megabytes} MB, built in {build_seconds:.1} s");
    for ef in EF_VALUES {
        let (recall, latencies) = problem.measure_search(|query_index| {
            let neighbours = index.search(&queries[query_index], 10, ef);
            Ok(neighbours.iter().map(|neighbour| neighbour.d_id).collect())
        })?;
        println!("    ef {ef:<13} recall {recall:.3}, {latencies}");
    }
    Ok(())
}

/// Indexes `i8` vectors on two threads, and rescores the best 20 of each search in `f32`.
fn report_usearch(problem: &NearestNeighborProblem) -> Result<()> {
    let options = IndexOptions {
        dimensions: problem.queries[0].len(),
        metric: MetricKind::Cos,
        quantization: ScalarKind::I8,
        connectivity: 16,
        expansion_add: 100,
        ..Default::default()
    };
    let index = Index::new(&options)?;
    index.reserve(problem.vectors.len())?;
    let add_alternate_vectors = |first_index: usize| -> Result<()> {
        for (key, vector) in (0..).zip(&problem.vectors).skip(first_index).step_by(2) {
            index.add(key, vector)?;
        }
        Ok(())
    };
    let (build_seconds, ()) = measure_seconds(|| {
        std::thread::scope(|scope| {
            let other_thread = scope.spawn(|| add_alternate_vectors(1));
            add_alternate_vectors(0)?;
            other_thread.join().expect("the indexing thread panicked")
        })
    })?;
    println!("  usearch: {} MB, built in {build_seconds:.1} s", index.memory_usage() / 1_000_000);
    for ef in EF_VALUES {
        index.change_expansion_search(ef);
        let (recall, latencies) = problem.measure_search(|query_index| {
            let matches = index.search(&problem.queries[query_index], 20)?;
            let mut keys: Vec<_> = matches.keys.iter().map(|key| *key as usize).collect();
            keys.sort_by_cached_key(|key| {
                (-1e6 * problem.compute_cosine(*key, query_index)) as i32
            });
            Ok(keys)
        })?;
        println!("    ef {ef:<13} recall {recall:.3}, {latencies}");
    }
    Ok(())
}
