//! The HNSW index: one `hnsw_rs` graph for each large space, over the quantized vectors.
//!
//! The first search of a space starts a background build, and searches use the scan until it ends.
//! Graphs are never saved: a file would keep erased vectors, and `hnsw_rs` can exit the process when
//! it loads a damaged one.
//!
//! Invariant: every vector is either reachable in the graph or in the list of unindexed ordinals,
//! whose cosines each search estimates from their codes.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use hnsw_rs::prelude::{Distance, Hnsw};
use trilith_core::{Result, lock_ignoring_poison};

use super::{IndexQuery, ScanIndex, SpaceVectors, VectorIndex, retain_nearest};
use crate::codes::BinaryCodes;
use crate::quantized::{compute_cosine, quantize_vector};

/// The parameter `M` of HNSW.
const MAX_CONNECTIONS: usize = 16;
const EF_CONSTRUCTION: usize = 100;
const EF_SEARCH: usize = 256;
/// The value of `ef` in the search that checks whether an inserted vector is reachable.
const EF_REACHABILITY: usize = 32;
/// The maximum that `hnsw_rs` supports.
const MAX_LAYERS: usize = 16;
/// A search starts an update when this many vectors are missing from the graph.
const UPDATE_THRESHOLD: usize = 64;
const MIN_UNINDEXED_CANDIDATES: usize = 40;
/// The number of vectors in one read of a build, which holds the store open only while it reads.
const PAGE_SIZE: usize = 512;

/// A [`VectorIndex`] that keeps an HNSW graph in memory for each searched space of one store.
#[derive(Default)]
pub struct HnswIndex {
    spaces: Mutex<HashMap<u64, Arc<SpaceIndex>>>,
}

impl HnswIndex {
    fn get_space_index(&self, space: &SpaceVectors) -> Arc<SpaceIndex> {
        Arc::clone(lock_ignoring_poison(&self.spaces).entry(space.id()).or_default())
    }

    /// `None` if the graph is not built yet, or too few of its results pass the filter.
    fn search_graph(&self, query: &IndexQuery<'_>) -> Option<Vec<u32>> {
        let (graph, unindexed_ordinals) =
            self.get_space_index(query.space).get_graph(query.space)?;
        let candidate_count = query.count.saturating_mul(2);
        let neighbors =
            graph.hnsw.search(&quantize_vector(query.vector), candidate_count, EF_SEARCH);
        let mut candidates: Vec<_> =
            neighbors.iter().map(|neighbor| neighbor.d_id as u32).collect();
        candidates
            .retain(|ordinal| query.space.contains_ordinal(*ordinal) && (query.filter)(*ordinal));
        if candidates.len() < query.count {
            return None;
        }
        let mut estimates = query.estimate_cosines(unindexed_ordinals.iter().copied());
        retain_nearest(&mut estimates, candidate_count.max(MIN_UNINDEXED_CANDIDATES));
        candidates.extend(estimates.into_iter().map(|(ordinal, _)| ordinal));
        Some(candidates)
    }
}

impl VectorIndex for HnswIndex {
    fn find_candidates(&self, query: &IndexQuery<'_>) -> Vec<u32> {
        self.search_graph(query).unwrap_or_else(|| ScanIndex.find_candidates(query))
    }

    fn warm_space(&self, space: &SpaceVectors) -> Result<()> {
        self.get_space_index(space).update_graph(space)
    }
}

/// The graph of one space, and the coordination of its builds.
#[derive(Default)]
struct SpaceIndex {
    state: Mutex<SearchState>,
    build_lock: Mutex<()>,
    has_build_thread: AtomicBool,
}

#[derive(Default)]
struct SearchState {
    graph: Option<Arc<Graph>>,
    /// The vectors that a search of `graph` cannot find.
    unindexed_ordinals: Arc<[u32]>,
    /// The version of the codes that `unindexed_ordinals` was computed from.
    codes: Weak<BinaryCodes>,
}

impl SpaceIndex {
    /// Returns the graph and the unindexed ordinals, and starts an update if one is needed.
    fn get_graph(self: &Arc<Self>, space: &SpaceVectors) -> Option<(Arc<Graph>, Arc<[u32]>)> {
        let mut state = lock_ignoring_poison(&self.state);
        let graph = state.graph.clone();
        let codes = Arc::downgrade(&space.codes);
        if !state.codes.ptr_eq(&codes) {
            state.codes = codes;
            if graph.as_ref().is_none_or(|graph| graph.needs_update(space)) {
                self.spawn_update(space);
            }
            if let Some(graph) = &graph {
                let is_unindexed =
                    |ordinal: &u32| graph.get_state(*ordinal) != NodeState::Reachable;
                state.unindexed_ordinals = space.iter_ordinals().filter(is_unindexed).collect();
            }
        }
        Some((graph?, Arc::clone(&state.unindexed_ordinals)))
    }

    fn spawn_update(self: &Arc<Self>, space: &SpaceVectors) {
        if self.has_build_thread.swap(true, SeqCst) {
            return;
        }
        let space_index = Arc::clone(self);
        let space = space.clone();
        let run_update = move || {
            if let Err(error) = space_index.update_graph(&space) {
                tracing::warn!(%error, "cannot build the HNSW index; searches use the scan");
            }
            space_index.has_build_thread.store(false, SeqCst);
        };
        if std::thread::Builder::new().name("trilith-hnsw".into()).spawn(run_update).is_err() {
            self.has_build_thread.store(false, SeqCst);
        }
    }

    /// Inserts the missing vectors, or builds a new graph. Stops early if the store is closed.
    fn update_graph(&self, space: &SpaceVectors) -> Result<()> {
        let _build_guard = lock_ignoring_poison(&self.build_lock);
        let end_ordinal = space.codes.end_ordinal() as usize;
        let current_graph = lock_ignoring_poison(&self.state).graph.clone();
        let mut graph = match current_graph {
            Some(graph) if !graph.needs_rebuild(space) => Graph::clone(&graph),
            _ => Graph::with_capacity(end_ordinal),
        };
        graph.node_states.resize(graph.node_states.len().max(end_ordinal), NodeState::Missing);
        let missing_ordinals: Vec<_> = graph.iter_missing_ordinals(space).collect();

        // An insertion can make an earlier node unreachable, so the checks are a second pass.
        for process_vector in [Graph::insert_vector, Graph::check_reachability] {
            for page in missing_ordinals.chunks(PAGE_SIZE) {
                let Some(rows) = space.load_rows(page, <[u8]>::to_vec)? else { return Ok(()) };
                for (ordinal, quantized) in rows {
                    process_vector(&mut graph, ordinal, &quantized);
                }
            }
        }
        *lock_ignoring_poison(&self.state) =
            SearchState { graph: Some(graph.into()), ..SearchState::default() };
        Ok(())
    }
}

/// Clones share `hnsw`, which supports insertion during searches.
#[derive(Clone)]
struct Graph {
    hnsw: Arc<Hnsw<'static, u8, CosineDistance>>,
    /// Indexed by ordinal.
    node_states: Vec<NodeState>,
}

#[derive(Clone, Copy, PartialEq)]
enum NodeState {
    Missing,
    Reachable,
    /// The vector was inserted, but a search for it returns a more distant node.
    Unreachable,
}

impl Graph {
    fn with_capacity(capacity: usize) -> Self {
        let hnsw =
            Hnsw::new(MAX_CONNECTIONS, capacity, MAX_LAYERS, EF_CONSTRUCTION, CosineDistance);
        Self { hnsw: hnsw.into(), node_states: Vec::new() }
    }

    fn get_state(&self, ordinal: u32) -> NodeState {
        self.node_states.get(ordinal as usize).copied().unwrap_or(NodeState::Missing)
    }

    fn iter_missing_ordinals(&self, space: &SpaceVectors) -> impl Iterator<Item = u32> {
        space.iter_ordinals().filter(|ordinal| self.get_state(*ordinal) == NodeState::Missing)
    }

    fn needs_update(&self, space: &SpaceVectors) -> bool {
        self.needs_rebuild(space) || self.iter_missing_ordinals(space).count() >= UPDATE_THRESHOLD
    }

    /// Whether more than a quarter of the nodes are erased vectors, which `hnsw_rs` cannot delete.
    fn needs_rebuild(&self, space: &SpaceVectors) -> bool {
        let is_inserted = |ordinal: &u32| self.get_state(*ordinal) != NodeState::Missing;
        let live_count = space.iter_ordinals().filter(is_inserted).count();
        4 * live_count < 3 * self.hnsw.get_nb_point()
    }

    fn insert_vector(&mut self, ordinal: u32, quantized: &[u8]) {
        self.hnsw.insert((quantized, ordinal as usize));
    }

    fn check_reachability(&mut self, ordinal: u32, quantized: &[u8]) {
        let self_distance = CosineDistance.eval(quantized, quantized);
        let neighbors = self.hnsw.search(quantized, 1, EF_REACHABILITY);
        self.node_states[ordinal as usize] = match neighbors.first() {
            Some(nearest) if nearest.distance <= self_distance => NodeState::Reachable,
            _ => NodeState::Unreachable,
        };
    }
}

struct CosineDistance;

impl Distance<u8> for CosineDistance {
    fn eval(&self, left: &[u8], right: &[u8]) -> f32 {
        // Rounding can make a cosine exceed 1, and `hnsw_rs` panics on a negative distance.
        (1.0 - compute_cosine(left, right)).max(0.0)
    }
}
