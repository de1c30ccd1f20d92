//! Enqueues a delivery for each fact whose state in the graph differs from its state in a sink.
//!
//! ```text
//! an assertion is added or erased    compare the claims that it can affect, in its transaction
//! a `from` or `until` arrives        the sink's worker compares the fact, at its `recheck_at`
//! a declaration is added or erased   the sink's worker compares every fact
//! ```
//!
//! Invariant: `holds` and `until` in `sink_facts` change only together with a new job for that fact.

use foldhash::HashSet;
use jiff::Timestamp;
use trilith_core::store::{Slot, StoredRecord, Tx};
use trilith_core::{Claim, Result, Scope, Space};
use trilith_graph::{Edge, GraphView, Relation};

use super::fact_states::{FactState, find_state, save_state};
use super::routes::{SinkRoutes, enqueue_delivery};

/// Tracks the changes that the assertions of one space make in one transaction.
pub(super) struct FactTracker<'a> {
    tx: &'a Tx<'a>,
    routes: &'a SinkRoutes,
    graph: GraphView<'a>,
    now: Timestamp,
    enqueued: HashSet<(&'a str, Slot)>,
    /// The claims that were retracted or erased, after which another claim can hold.
    withdrawn_claims: Vec<StoredRecord>,
}

impl FactTracker<'_> {
    /// Calls `track` with a tracker for `space`, unless that space cannot hold facts.
    pub(super) fn run_in_space(
        tx: &Tx<'_>,
        routes: &SinkRoutes,
        space: &Space,
        track: impl FnOnce(&mut FactTracker<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(agent) = space.agent() else { return Ok(()) };
        let scope = Scope::for_job(agent, space);
        let mut tracker = FactTracker {
            tx,
            routes,
            graph: GraphView::new(tx, &scope)?,
            now: tx.clock().timestamp(),
            enqueued: HashSet::default(),
            withdrawn_claims: Vec::new(),
        };
        track(&mut tracker)?;
        tracker.enqueue_successors(space)
    }

    /// Enqueues the fact that `assertion` states or amends, whether or not its state has changed.
    pub(super) fn enqueue_assertion(&mut self, sink: &str, assertion: &StoredRecord) -> Result<()> {
        let Some(claim) = self.find_claim(assertion)? else { return Ok(()) };
        let Some(edge) = self.graph.find_edge_for_assertion(&claim)? else {
            self.enqueue_fact(sink, claim.slot, None, FactState::INITIAL)?;
            self.add_withdrawn_claim(claim);
            return Ok(());
        };
        let slot = if edge.slot().space == claim.slot.space { edge.slot() } else { claim.slot };
        self.enqueue_fact(sink, slot, Some(&edge), FactState::INITIAL)?;

        // A fact that was delivered in format 1 has no row to compare with.
        if let [Some(replaced), _] = self.graph.find_adjacent_edges(&edge)?
            && replaced.slot().space == slot.space
            && find_state(self.tx, sink, replaced.slot())?.is_none()
        {
            self.enqueue_fact(sink, replaced.slot(), Some(&replaced), FactState::INITIAL)?;
        }
        Ok(())
    }

    /// Enqueues each fact that `assertions` can affect, for the sinks that have it in another state.
    pub(super) fn enqueue_changed_facts(&mut self, assertions: &[&StoredRecord]) -> Result<()> {
        let routes = self.routes;
        for (slot, edge) in self.graph.list_affected_claims(assertions)? {
            for sink in routes.0.keys() {
                let Some(previous) = find_state(self.tx, sink, slot)? else { continue };
                let state = previous.compute_next(edge.as_ref(), self.now);
                if state.differs_from(previous) {
                    self.enqueue_fact(sink, slot, edge.as_ref(), previous)?;
                } else if state != previous {
                    save_state(self.tx, sink, slot, state)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn add_withdrawn_claim(&mut self, claim: StoredRecord) {
        let assertion = claim.record.content.assertion();
        if assertion.is_some_and(|assertion| !Relation::from_name(&assertion.relation).is_same_as())
        {
            self.withdrawn_claims.push(claim);
        }
    }

    /// Enqueues the facts that hold in place of the withdrawn claims, if they have no row yet.
    fn enqueue_successors(mut self, space: &Space) -> Result<()> {
        let Some(space_id) = self.withdrawn_claims.first().map(|claim| claim.slot.space) else {
            return Ok(());
        };
        let routes = self.routes;
        let claims = self.graph.list_affected_claims(&Vec::from_iter(&self.withdrawn_claims))?;
        for edge in claims.into_iter().filter_map(|(_, edge)| edge) {
            if edge.slot().space != space_id || edge.has_ended_by(self.now) {
                continue;
            }
            for sink in routes.iter_sink_names(space) {
                if find_state(self.tx, sink, edge.slot())?.is_none() {
                    self.enqueue_fact(sink, edge.slot(), Some(&edge), FactState::ENDED)?;
                }
            }
        }
        Ok(())
    }

    /// `default_state` is the previous state of a fact that has no row.
    fn enqueue_fact(
        &mut self,
        sink: &str,
        slot: Slot,
        edge: Option<&Edge>,
        default_state: FactState,
    ) -> Result<()> {
        let Some((sink, _)) = self.routes.0.get_key_value(sink) else { return Ok(()) };
        if !self.enqueued.insert((sink, slot)) {
            return Ok(());
        }
        let previous = find_state(self.tx, sink, slot)?.unwrap_or(default_state);
        save_state(self.tx, sink, slot, previous.compute_next(edge, self.now))?;
        enqueue_delivery(self.tx, sink, slot, 1)
    }

    /// `assertion` if it is a claim, or else the first claim of its own space that it amends.
    fn find_claim(&self, assertion: &StoredRecord) -> Result<Option<StoredRecord>> {
        let content = &assertion.record.content;
        if content.assertion().is_some_and(|stated| matches!(stated.claim, Claim::Holds { .. })) {
            return Ok(Some(assertion.clone()));
        }
        for source in &content.sources {
            // An amendment of format 1 lists claims from every space that its author read.
            if let Some(claim) = self.tx.find_record(*source)?
                && claim.slot.space == assertion.slot.space
                && claim.record.content.assertion().is_some()
            {
                return Ok(Some(claim));
            }
        }
        Ok(None)
    }
}
