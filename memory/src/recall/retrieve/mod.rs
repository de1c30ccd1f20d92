//! Stage 2: gathers candidates and their signals from the store and from the host's layers.
//!
//! The store is searched on the caller's thread. The embedder and the host's layers run on thread
//! pools, so that they cannot delay the recall past its deadline. `store_layer` runs these steps:
//!
//! | Module | Step |
//! |---|---|
//! | `filter` | Builds the predicate that a record must pass |
//! | `term_weights`, `keyword_scoring` | Weight the query terms, and compute the BM25 of every match |
//! | `graph_expansion` | Follows facts from the entities in the query |
//! | `seeds` | Selects the best records by keyword, by vector and by date |
//! | `keyword_signals`, `term_coverage` | Compute the signals of the seeds and their neighbours |
//! | `semantic_scoring`, `token_similarity` | Add the signals that come from vectors |
//! | `shortlist` | Applies the relevance threshold, and sorts by points |
//! | `selection`, `candidate_loader` | Load the best records, and penalize near-duplicates |
//!
//! `search`, `space_source` and `scored_candidate` define the state that the steps share. A *thread*
//! in this module is a session's messages or a file's passages.

mod candidate_loader;
mod filter;
mod graph_expansion;
mod host_hits;
mod keyword_scoring;
mod keyword_signals;
mod scored_candidate;
mod search;
mod seeds;
mod selection;
mod semantic_scoring;
mod shortlist;
mod space_source;
mod store_layer;
mod term_coverage;
mod term_weights;
mod token_similarity;

use std::sync::Arc;

use trilith_core::{Candidate, Fault, Layer, MemoryLayer, Query};

use self::host_hits::sanitize_candidates;
use self::store_layer::StoreLayer;
use super::context::Degraded;
use super::parse::ParsedQuery;
use super::pool::PendingCall;
use super::rank::Candidates;
use super::request::Recall;
use super::searcher::Searcher;

/// Queries every layer that `recall` includes. Returns their candidates, and the components that
/// failed or missed the deadline.
pub(super) fn retrieve_candidates(
    searcher: &Searcher,
    recall: &Recall,
    query: &Arc<Query>,
    parsed_query: &ParsedQuery,
) -> (Candidates, Vec<Degraded>) {
    let mut degraded = Vec::new();
    let mut unwrap_or_degrade = |name: &str, result: Result<Vec<Candidate>, Fault>| {
        result.unwrap_or_else(|fault| {
            degraded.push(Degraded::new(name, searcher.masker.mask_text(&fault.to_string()).0));
            Vec::new()
        })
    };

    let pending_calls = start_host_layers(searcher, recall, query);
    let store_layer = StoreLayer::new(searcher, recall, parsed_query);
    let from_store = unwrap_or_degrade(store_layer.name(), store_layer.gather(query));

    let clock = searcher.store.clock();
    let mut from_host_layers = Vec::new();
    for (name, pending_call) in pending_calls {
        let mut candidates = unwrap_or_degrade(name, pending_call.wait_for_result());
        let time_range = recall.resolve_time_range(clock);
        sanitize_candidates(&mut candidates, &time_range, clock, &searcher.masker);
        from_host_layers.extend(candidates);
    }

    let report = store_layer.into_report();
    degraded.extend(report.degraded);
    (Candidates { from_store, from_host_layers, ranking_mode: report.ranking_mode }, degraded)
}

/// Starts `gather` on each of the host's layers that `recall` includes, and returns each call with
/// the layer's name.
fn start_host_layers<'a>(
    searcher: &'a Searcher,
    recall: &Recall,
    query: &Arc<Query>,
) -> Vec<(&'a str, PendingCall<Vec<Candidate>>)> {
    let mut pending_calls = Vec::new();
    for layer in &searcher.layers {
        let is_included = recall.restriction.is_none()
            && layer.serves(&query.scope)
            && recall.includes_layer(&Layer::Host(layer.name().into()));
        if is_included {
            let query = Arc::clone(query);
            let pending_call = layer.start_call(query.deadline, move |layer| layer.gather(&query));
            pending_calls.push((layer.name(), pending_call));
        }
    }
    pending_calls
}
