//! Searches the store's files, graph and conversations as one [`MemoryLayer`].
//!
//! Invariant: all readable spaces are searched in one snapshot with shared term statistics, so
//! their scores are comparable.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use trilith_core::keyword::Matches;
use trilith_core::store::{Snapshot, SpaceId};
use trilith_core::{
    Candidate, Fault, MemoryLayer, Query, Result, Scope, Space, lock_ignoring_poison,
};
use trilith_vector::QueryVectors;

use super::candidate_loader::CandidateLoader;
use super::filter::Filter;
use super::graph_expansion::expand_graph;
use super::keyword_scoring::KeywordScores;
use super::search::Search;
use super::selection::Selection;
use super::semantic_scoring::{SemanticScorer, rewrite_in_first_person};
use super::shortlist::Shortlist;
use super::space_source::SpaceSource;
use super::term_weights::WeightedQuery;
use crate::recall::context::Degraded;
use crate::recall::parse::ParsedQuery;
use crate::recall::pool::PendingCall;
use crate::recall::rank::RankingMode;
use crate::recall::request::Recall;
use crate::recall::searcher::Searcher;

const MIN_SEED_COUNT: usize = 64;
/// The factor by which the seed count grows when a shortlist yields too few hits.
const SEED_GROWTH_FACTOR: usize = 8;

/// The store as a layer, for one recall.
pub(super) struct StoreLayer<'a> {
    searcher: &'a Searcher,
    recall: &'a Recall,
    parsed_query: &'a ParsedQuery,
    report: Mutex<SearchReport>,
}

/// The results of a search that [`MemoryLayer::gather`] cannot return.
#[derive(Default)]
pub(super) struct SearchReport {
    pub(super) ranking_mode: RankingMode,
    pub(super) degraded: Vec<Degraded>,
}

impl MemoryLayer for StoreLayer<'_> {
    fn name(&self) -> &str {
        "store"
    }

    fn serves(&self, _scope: &Scope) -> bool {
        true
    }

    fn gather(&self, query: &Query) -> Result<Vec<Candidate>, Fault> {
        Ok(self.searcher.store.read(|snapshot| self.search_snapshot(snapshot, query))?)
    }
}

impl<'a> StoreLayer<'a> {
    pub(super) fn new(
        searcher: &'a Searcher,
        recall: &'a Recall,
        parsed_query: &'a ParsedQuery,
    ) -> Self {
        let layer = Self { searcher, recall, parsed_query, report: Mutex::default() };
        if let Some(error) = &searcher.embedder_error {
            layer.report_degraded("embedder", error);
        }
        layer
    }

    pub(super) fn into_report(self) -> SearchReport {
        std::mem::take(&mut lock_ignoring_poison(&self.report))
    }

    fn search_snapshot(&self, snapshot: &Snapshot<'_>, query: &Query) -> Result<Vec<Candidate>> {
        let Self { searcher, recall, parsed_query, .. } = *self;
        let filter = Filter::new(recall, parsed_query, &query.scope, searcher.store.clock());
        let mut spaces = snapshot.list_readable_spaces(&query.scope)?;
        spaces.retain(|(_, space)| filter.includes_space(space));
        let space_ids = spaces.iter().map(|(space_id, _)| *space_id);
        let matches =
            searcher.keywords.find_matches(snapshot, space_ids, &parsed_query.terms.terms)?;
        let weighted_query = WeightedQuery::new(parsed_query, &matches);

        // The embedder runs concurrently with keyword scoring and graph expansion.
        #[expect(
            clippy::needless_late_init,
            reason = "`search` borrows it, so it is declared first"
        )]
        let embedding_result;
        let pending_embedding = self.start_embedding(query, &weighted_query);
        let mut search = Search {
            parsed_query,
            weighted_query: &weighted_query,
            sources: self.build_sources(&spaces, &matches, &weighted_query, &filter),
            linked_facts: Default::default(),
            semantic_scorer: None,
            applies_threshold: recall.floor,
        };
        let mut loader = CandidateLoader::new(snapshot, query, parsed_query);
        if recall.restriction.is_none() {
            search.linked_facts = expand_graph(&search, &loader, recall.around.as_deref())?;
        }

        embedding_result = pending_embedding.map(PendingCall::wait_for_result);
        let vector_result = match &embedding_result {
            Some(Ok(vectors)) => {
                self.enable_vector_search(snapshot, &mut search, vectors).map_err(Fault::from)
            }
            Some(Err(fault)) => Err(fault.clone()),
            None => Ok(()),
        };
        if let Err(fault) = vector_result {
            for source in &mut search.sources {
                source.vector_searcher = None;
            }
            self.report_degraded("embedder", fault);
        }
        lock_ignoring_poison(&self.report).ranking_mode = search.get_ranking_mode();

        let selection = self.select_hits(&mut search, &mut loader, query)?;
        Ok(selection.into_candidates(parsed_query))
    }

    /// Selects hits from shortlists of increasing size.
    ///
    /// Near-duplicates and invalid facts are detected only after loading, so a shortlist can yield
    /// too few good hits. It is enlarged once if candidates were penalized or below the threshold,
    /// and repeatedly while the loader drops candidates.
    fn select_hits(
        &self,
        search: &mut Search<'_>,
        loader: &mut CandidateLoader<'_>,
        query: &Query,
    ) -> Result<Selection> {
        let initial_seed_count = MIN_SEED_COUNT.max(query.limit.saturating_mul(2));
        let mut seed_count = initial_seed_count;
        loop {
            let Shortlist { candidates, has_more } = search.build_shortlist(seed_count)?;
            let selection = Selection::from_shortlist(
                &candidates,
                loader,
                self.parsed_query,
                search.get_ranking_mode(),
                query.limit,
            )?;
            // Further seeds are expected to score below the last candidate.
            let is_final =
                candidates.last().is_some_and(|last| selection.get_cutoff_points() >= last.points);
            let has_all_hits = selection.hit_count() == query.limit.min(candidates.len());
            if is_final || !has_more || (has_all_hits && seed_count > initial_seed_count) {
                return Ok(selection);
            }
            if Instant::now() >= query.deadline {
                self.report_degraded(self.name(), "the deadline cut the search short");
                return Ok(selection);
            }
            seed_count = seed_count.saturating_mul(SEED_GROWTH_FACTOR);
        }
    }

    /// Computes the keyword scores and the predicate of each of `spaces` that has records.
    fn build_sources<'s>(
        &self,
        spaces: &'s [(SpaceId, Space)],
        matches: &'s Matches,
        weighted_query: &WeightedQuery,
        filter: &'s Filter<'s>,
    ) -> Vec<SpaceSource<'s>> {
        let mut sources = Vec::new();
        for (space_id, space) in spaces {
            if let Some(matches) = matches.spaces.iter().find(|matches| matches.space == *space_id)
            {
                sources.push(SpaceSource {
                    matches,
                    keyword_scores: KeywordScores::new(matches, weighted_query, self.parsed_query),
                    vector_searcher: None,
                    filter: Box::new(filter.build_predicate(space, matches)),
                });
            }
        }
        sources
    }

    /// Returns `None` if there is no embedder, or the query has no topic to embed.
    fn start_embedding(
        &self,
        query: &Query,
        weighted_query: &WeightedQuery,
    ) -> Option<PendingCall<Arc<QueryVectors>>> {
        let embedding = self.searcher.embedding.as_ref()?;
        if weighted_query.is_date_only {
            return None;
        }
        let mut text = embedding.encoder.truncate_query(&query.text);
        if let Some(speaker) = weighted_query.speaker {
            text = rewrite_in_first_person(&text, speaker);
        }
        // Reserve an eighth of the remaining time for the steps that follow the embedding.
        let remaining_time = query.deadline.saturating_duration_since(Instant::now());
        let deadline = query.deadline - remaining_time / 8;
        Some(embedding.start_call(deadline, move |embedding| embedding.encoder.embed_query(&text)))
    }

    /// Opens a vector searcher for each space, and sets `search.semantic_scorer` if any has vectors.
    fn enable_vector_search<'s>(
        &'s self,
        snapshot: &'s Snapshot<'s>,
        search: &mut Search<'s>,
        query_vectors: &'s QueryVectors,
    ) -> Result<()> {
        let Some(embedding) = &self.searcher.embedding else { return Ok(()) };
        for source in &mut search.sources {
            source.vector_searcher = self.searcher.vector_index.open_searcher(
                snapshot,
                &embedding.model,
                source.matches.space,
                query_vectors,
            )?;
        }
        if search.sources.iter().any(|source| source.vector_searcher.is_some()) {
            let baseline = embedding.model.load_baseline(snapshot)?.unwrap_or_default();
            let scorer = SemanticScorer::new(
                query_vectors,
                search.weighted_query,
                &search.sources,
                baseline,
            );
            search.semantic_scorer = Some(scorer);
        }
        Ok(())
    }

    fn report_degraded(&self, part: &str, reason: impl std::fmt::Display) {
        lock_ignoring_poison(&self.report).degraded.push(Degraded::new(part, reason));
    }
}
