//! Stage 1: extracts the terms, dates and intent from the query text. No index is read.

mod date_scoring;
mod intent;
mod query_analysis;

use std::sync::Arc;
use std::time::{Duration, Instant};

use trilith_core::{Query, Scope};

pub(super) use self::query_analysis::ParsedQuery;
use super::request::Recall;
use super::searcher::Searcher;

/// A longer timeout could overflow an `Instant`.
const MAX_TIMEOUT: Duration = Duration::from_secs(86_400);

/// Returns the [`Query`] that every layer receives, and the analysis that the store's search uses.
pub(super) fn parse_query(
    searcher: &Searcher,
    scope: &Scope,
    recall: &Recall,
    start_time: Instant,
) -> (Arc<Query>, ParsedQuery) {
    let clock = searcher.store.clock();
    let mut text = recall.query.clone();
    // Only the embedder and the host's layers read `Query::text`, so skip masking without them.
    if searcher.embedding.is_some() || !searcher.layers.is_empty() {
        searcher.masker.mask_in_place(&mut text);
    }
    let now = recall.now.map_or_else(|| clock.timestamp(), |now| now.last(clock.zone()));
    let deadline = start_time + Duration::from_millis(recall.deadline_ms).min(MAX_TIMEOUT);
    let mut query =
        Query::new(text).scope(scope.clone()).limit(recall.limit).now(now).deadline(deadline);
    query.as_of = recall.as_of.map(|time| time.last(clock.zone()));
    let parsed_query = ParsedQuery::new(&recall.query, query.now, query.as_of, clock);
    (Arc::new(query), parsed_query)
}
