//! Recall: finds the memories that are relevant to a query, in four stages.
//!
//! ```text
//! Recall ─▶ parse_query ─▶ retrieve_candidates ─▶ rank_candidates ─▶ Context ─▶ Context::render
//!           parse/         retrieve/              rank/                         render.rs
//! ```
//!
//! The stages import in one direction: `retrieve` uses `parse`, and the weights of `rank` to prune
//! candidates before it loads them. The caller renders the [`Context`], if it needs a prompt block.
//!
//! Invariant: a recall fails open. A component that fails or misses the deadline is skipped and
//! reported in [`Context::degraded`].

mod context;
mod current_files;
mod parse;
mod pinned;
mod pool;
mod rank;
mod render;
mod request;
mod retrieve;
mod searcher;

use std::time::Instant;

use trilith_core::{Layer, Query, Result, Scope, limits};

pub use context::{Context, Degraded};
pub(crate) use pool::Pooled;
pub(crate) use render::get_cited_key;
pub use request::Recall;
pub(crate) use request::SearchRestriction;
pub(crate) use searcher::Searcher;

use self::current_files::FreshnessCheck;
use self::parse::{ParsedQuery, parse_query};
use self::rank::rank_candidates;
use self::retrieve::retrieve_candidates;
use crate::markers::strip_rendered;

impl Searcher {
    /// Searches every space that `scope` may read. Repeats the search if the file of a hit has
    /// changed on disk.
    pub(crate) fn run_recall(&self, scope: &Scope, recall: Recall) -> Result<Context> {
        scope.check_profile()?;
        let freshness = FreshnessCheck { file_store: &self.file_store, agent: scope.agent() };
        freshness.recall_current_files(recall, |recall| self.run_stages(scope, recall))
    }

    fn run_stages(&self, scope: &Scope, mut recall: Recall) -> Result<Context> {
        let start_time = Instant::now();
        limits::QUERY.check_size(recall.query.len())?;
        strip_rendered(&mut recall.query);
        let mut context = Context { refused: scope.refusal(), ..Context::default() };

        let (query, parsed_query) = parse_query(self, scope, &recall, start_time);
        if context.refused.is_none() && needs_search(&recall, &parsed_query) {
            let (candidates, degraded) = retrieve_candidates(self, &recall, &query, &parsed_query);
            context.hits = rank_candidates(candidates, &recall);
            context.degraded = degraded;
        }

        if context.refused.is_none()
            && recall.restriction.is_none()
            && let Err(error) = self.add_pins_and_broadcasts(&recall, &query, &mut context)
        {
            context.degraded.push(Degraded::new("store", error));
        }
        let is_empty =
            context.hits.is_empty() && context.pinned.is_empty() && context.broadcasts.is_empty();
        if !is_empty {
            context.terms = parsed_query.terms.terms;
        }
        context.ms = start_time.elapsed().as_secs_f64() * 1e3;
        Ok(context)
    }

    /// Adds the results that do not depend on the query text.
    fn add_pins_and_broadcasts(
        &self,
        recall: &Recall,
        query: &Query,
        context: &mut Context,
    ) -> Result<()> {
        self.store.read(|snapshot| {
            context.pinned =
                pinned::load_pinned_hits(snapshot, &self.first_passages, query, recall)?;
            if recall.includes_layer(&Layer::Broadcast) {
                context.broadcasts = self.broadcaster.offer_broadcasts(snapshot, &query.scope)?;
            }
            Ok(())
        })
    }
}

/// Small talk needs no search, unless `recall` names an entity or disables the relevance threshold.
fn needs_search(recall: &Recall, parsed_query: &ParsedQuery) -> bool {
    let is_small_talk = recall.around.is_none()
        && parsed_query.terms.is_small_talk
        && (recall.floor || parsed_query.terms.terms.is_empty());
    !is_small_talk && recall.limit > 0
}
