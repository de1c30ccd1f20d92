//! Finds edges: those at a node, those between two nodes, and those of an assertion.

use std::ops::ControlFlow;
use std::sync::Arc;

use foldhash::HashSet;
use trilith_core::store::{Slot, StoredRecord};
use trilith_core::{Direction, Result};

use super::{Edge, GraphView, Node, Period, TimelineKey};
use crate::index::rows::{self, AssertionFilter};
use crate::index::{AssertionRow, EntityNamespace, Relation, Triple};
use crate::timeline::{Interval, derive_intervals, derive_single_interval};

/// Bounds the scan of a node whose facts have mostly ended: triples read per unit of fan-out.
const MAX_SCANNED_PER_RESULT: usize = 256;

/// The parameters and the results of one search.
#[derive(Default)]
struct EdgeSearch<'a> {
    relation: Option<Relation>,
    periods: &'a [Period],
    fan_out: usize,
    edges: Vec<Edge>,
    is_truncated: bool,
    /// The self-loops in `edges`, which a scan finds from both ends.
    loop_slots: HashSet<Slot>,
    /// The visited triples of merged entities, which a scan finds under each of their names.
    merged_triples: HashSet<(Node, Relation, Node)>,
}

impl GraphView<'_> {
    /// The edges at `node` that overlap one of `periods`, and whether `fan_out` omitted any.
    ///
    /// `fan_out` applies to each relation and direction, so a frequent relation hides no other.
    pub fn find_edges(
        &self,
        node: Node,
        direction: Direction,
        relation: Option<Relation>,
        periods: &[Period],
        fan_out: usize,
    ) -> Result<(Vec<Edge>, bool)> {
        let mut search = EdgeSearch { relation, periods, fan_out, ..EdgeSearch::default() };
        for &member in self.load_equivalence_class(node)?.iter() {
            if direction != Direction::In {
                self.scan_triples(node.namespace, AssertionFilter::Subject(member), &mut search)?;
            }
            if direction != Direction::Out {
                self.scan_triples(node.namespace, AssertionFilter::Object(member), &mut search)?;
            }
        }
        Ok((search.edges, search.is_truncated))
    }

    /// Every readable edge that overlaps `period`.
    pub fn list_all_edges(&self, relation: Option<Relation>, period: Period) -> Result<Vec<Edge>> {
        let periods = &[period];
        let mut search =
            EdgeSearch { relation, periods, fan_out: usize::MAX, ..EdgeSearch::default() };
        for &namespace in &self.namespaces {
            self.scan_triples(namespace, AssertionFilter::All, &mut search)?;
        }
        Ok(search.edges)
    }

    /// The edges from `subject` to `object` with `relation` that overlap `period`.
    pub fn find_edges_between(
        &self,
        subject: Node,
        relation: Relation,
        object: Node,
        period: Period,
    ) -> Result<Vec<Edge>> {
        if subject.namespace != object.namespace {
            return Ok(Vec::new());
        }
        let triple = Triple { subject: subject.key, relation, object: object.key };
        let timeline = self.load_timeline(self.find_timeline_key(subject.namespace, triple)?)?;
        let intervals = timeline.find_by_object(object.key).iter().cloned();
        let edges = intervals.map(|interval| Edge { subject, relation, object, interval });
        Ok(edges.filter(|edge| edge.overlaps(period)).collect())
    }

    /// The edge that `assertion` supports, unless it was retracted or corrected.
    pub fn find_edge_for_assertion(&self, assertion: &StoredRecord) -> Result<Option<Edge>> {
        let Some(key) = self.find_assertion_key(assertion)? else { return Ok(None) };
        let timeline = self.load_timeline(key)?;
        let interval = timeline.find_by_claim(assertion.slot);
        interval.map(|interval| self.create_edge(key, interval)).transpose()
    }

    /// Every value of the subject and relation of `assertion`, if that is or was single-valued.
    pub fn find_competing_edges(&self, assertion: &StoredRecord) -> Result<Vec<Edge>> {
        let key = self.find_assertion_key(assertion)?.filter(|key| key.object.is_none());
        let Some(key) = key else { return Ok(Vec::new()) };
        let timeline = self.load_timeline(key)?;
        timeline.intervals.iter().map(|interval| self.create_edge(key, interval)).collect()
    }

    /// The edge that `edge` replaced, and the edge that replaced `edge`.
    pub fn find_adjacent_edges(&self, edge: &Edge) -> Result<[Option<Edge>; 2]> {
        let triple =
            Triple { subject: edge.subject.key, relation: edge.relation, object: edge.object.key };
        let key = self.find_timeline_key(edge.subject.namespace, triple)?;
        if key.object.is_some() {
            return Ok([None, None]);
        }
        let timeline = self.load_timeline(key)?;
        let to_edge = |interval| self.create_edge(key, interval);
        let predecessor = timeline.find_predecessor(&edge.interval).map(to_edge).transpose()?;
        let successor = timeline.find_successor(&edge.interval).map(to_edge).transpose()?;
        Ok([predecessor, successor])
    }

    /// The key of the timeline that `assertion` belongs to. `None` for any other kind of record.
    pub(crate) fn find_assertion_key(
        &self,
        assertion: &StoredRecord,
    ) -> Result<Option<TimelineKey>> {
        let StoredRecord { slot, record } = assertion;
        let namespace = EntityNamespace::from_space(slot.space, &record.space);
        let triple = record.content.assertion().map(Triple::from_assertion);
        triple.map(|triple| self.find_timeline_key(namespace, triple)).transpose()
    }

    fn create_edge(&self, key: TimelineKey, interval: &Arc<Interval>) -> Result<Edge> {
        Ok(Edge {
            subject: self.resolve_node(key.subject.namespace, key.subject.key)?,
            relation: key.relation,
            object: self.resolve_node(key.subject.namespace, interval.first.object)?,
            interval: Arc::clone(interval),
        })
    }

    /// Adds the edges of the triples that match `filter` to `search`, up to its fan-out.
    fn scan_triples(
        &self,
        namespace: EntityNamespace,
        filter: AssertionFilter,
        search: &mut EdgeSearch<'_>,
    ) -> Result<()> {
        let max_scanned_count = search.fan_out.saturating_mul(MAX_SCANNED_PER_RESULT);
        let mut current_relation = None;
        let (mut matched_count, mut scanned_count) = (0, 0);
        rows::for_each_triple(self.snapshot, namespace, filter, search.relation, |triple, rows| {
            if current_relation != Some(triple.relation) {
                current_relation = Some(triple.relation);
                (matched_count, scanned_count) = (0, 0);
            }
            let first_index = search.edges.len();
            self.push_edges(namespace, triple, rows, search)?;
            scanned_count += 1;
            matched_count += usize::from(search.edges.len() > first_index);
            if matched_count > search.fan_out || scanned_count > max_scanned_count {
                search.edges.truncate(first_index);
                search.is_truncated = true;
                return Ok(ControlFlow::Break(()));
            }
            let is_repeated_loop = |edge: &mut Edge| {
                edge.subject == edge.object && !search.loop_slots.insert(edge.slot())
            };
            search.edges.extract_if(first_index.., is_repeated_loop).for_each(drop);
            Ok(ControlFlow::Continue(()))
        })
    }

    /// Adds the intervals of `triple` that overlap `search.periods`, given the triple's own `rows`.
    fn push_edges(
        &self,
        namespace: EntityNamespace,
        triple: Triple,
        rows: &[AssertionRow],
        search: &mut EdgeSearch<'_>,
    ) -> Result<()> {
        let subject = self.resolve_node(namespace, triple.subject)?;
        let object = self.resolve_node(namespace, triple.object)?;
        let relation = triple.relation;
        let is_merged =
            !relation.is_same_as() && (self.has_aliases(subject)? || self.has_aliases(object)?);
        if is_merged && !search.merged_triples.insert((subject, relation, object)) {
            return Ok(());
        }
        let mut push_edge = |interval| {
            let edge = Edge { subject, relation, object, interval };
            if search.periods.iter().any(|period| edge.overlaps(*period)) {
                search.edges.push(edge);
            }
        };
        let key = self.find_timeline_key(namespace, triple)?;
        let options = self.timeline_options(false);
        if key.object.is_none() || is_merged {
            // Rows of other triples affect this one, so `rows` is not its whole timeline.
            for interval in self.load_timeline(key)?.find_by_object(object.key) {
                push_edge(Arc::clone(interval));
            }
        } else if let Some(interval) = derive_single_interval(rows, options) {
            push_edge(Arc::new(interval));
        } else {
            for interval in derive_intervals(rows.to_vec(), options) {
                push_edge(Arc::new(interval));
            }
        }
        Ok(())
    }
}
