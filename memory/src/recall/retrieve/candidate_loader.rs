//! Loads a shortlisted record and converts it to a hit.
//!
//! The keyword index contains every assertion, including those that have ended. The loader
//! therefore drops the facts that are not valid in the query's periods, and returns each fact and
//! each entity once, however many records describe it.

use std::cell::OnceCell;

use foldhash::HashSet;
use trilith_core::store::{Slot, Snapshot, StoredRecord};
use trilith_core::{Candidate, Hit, Kind, Query, Result, Signal, Signals};
use trilith_graph::{GraphView, Node, Relation};

use crate::query::{build_entity_hit, build_fact_hit, build_hit};
use crate::recall::parse::ParsedQuery;

/// Identifies a fact, which several assertions in several groups can state.
#[derive(PartialEq, Eq, Hash)]
struct FactKey {
    subject: Node,
    relation: Relation,
    object: Node,
    /// Set if the fact has ended, so that each past interval is a separate hit.
    ended_edge: Option<Slot>,
}

pub(super) struct CandidateLoader<'a> {
    snapshot: &'a Snapshot<'a>,
    query: &'a Query,
    parsed_query: &'a ParsedQuery,
    graph_view: OnceCell<GraphView<'a>>,
    loaded_facts: HashSet<FactKey>,
    loaded_entities: HashSet<Node>,
}

impl<'a> CandidateLoader<'a> {
    pub(super) fn new(
        snapshot: &'a Snapshot<'a>,
        query: &'a Query,
        parsed_query: &'a ParsedQuery,
    ) -> Self {
        Self {
            snapshot,
            query,
            parsed_query,
            graph_view: OnceCell::new(),
            loaded_facts: HashSet::default(),
            loaded_entities: HashSet::default(),
        }
    }

    /// Creates the view on first use, because most recalls match no fact.
    pub(super) fn get_graph_view(&self) -> Result<&GraphView<'a>> {
        if let Some(view) = self.graph_view.get() {
            return Ok(view);
        }
        let merge_time = self.query.as_of.unwrap_or(self.query.now);
        let view = GraphView::new(self.snapshot, &self.query.scope)?.with_merge_time(merge_time);
        Ok(self.graph_view.get_or_init(|| view))
    }

    /// Allows the facts and entities that have been loaded to be loaded again, for a new shortlist.
    pub(super) fn reset_deduplication(&mut self) {
        self.loaded_facts.clear();
        self.loaded_entities.clear();
    }

    /// Returns `None` if the record is erased, is a duplicate, or states a fact that is not valid.
    pub(super) fn load_candidate(
        &mut self,
        slot: Slot,
        mut signals: Signals,
    ) -> Result<Option<Candidate>> {
        let Some(record) = self.snapshot.load_record(slot)? else { return Ok(None) };
        let hit = match record.content.kind() {
            Kind::Assertion => self.load_fact_hit(StoredRecord { slot, record }, &mut signals)?,
            Kind::Entity => self.load_entity_hit(StoredRecord { slot, record })?,
            _ => Some(build_hit(record)),
        };
        Ok(hit.map(|hit| Candidate { hit, signals }))
    }

    /// For a query about history, also appends the previous value and sets the `Change` signal.
    fn load_fact_hit(
        &mut self,
        assertion: StoredRecord,
        signals: &mut Signals,
    ) -> Result<Option<Hit>> {
        let Some(edge) = self.get_graph_view()?.find_edge_for_assertion(&assertion)? else {
            return Ok(None);
        };
        if !self.parsed_query.periods.iter().any(|period| edge.overlaps(*period)) {
            return Ok(None);
        }
        let has_ended = edge.has_ended_by(self.query.now);
        let key = FactKey {
            subject: edge.subject,
            relation: edge.relation,
            object: edge.object,
            ended_edge: has_ended.then(|| edge.slot()),
        };
        if !self.loaded_facts.insert(key) {
            return Ok(None);
        }

        let graph = self.get_graph_view()?;
        let fact = graph.load_fact(&edge)?;
        let mut hit = build_fact_hit(assertion.record, &fact);
        hit.history = has_ended;
        if self.parsed_query.intent.is_about_history
            && let [Some(previous_edge), _] = graph.find_adjacent_edges(&edge)?
        {
            let old_object = graph.load_fact(&previous_edge)?.object;
            let change_time = fact.from.unwrap_or(fact.learned.into());
            hit.text = format!(
                "{} (changed from {old_object} to {}, {change_time})",
                hit.text, fact.object
            );
            signals[Signal::Change] = 1.0;
        }
        Ok(Some(hit))
    }

    fn load_entity_hit(&mut self, description: StoredRecord) -> Result<Option<Hit>> {
        let Some((node, entity)) = self.get_graph_view()?.load_entity_for_record(&description)?
        else {
            return Ok(None);
        };
        let is_new = self.loaded_entities.insert(node);
        Ok(is_new.then(|| build_entity_hit(description.record, entity)))
    }
}
