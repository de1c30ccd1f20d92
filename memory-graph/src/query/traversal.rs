//! Bounded breadth-first search.
//!
//! Edges are read from SQLite as they are reached, so the graph never has to fit in memory.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Slot;
use trilith_core::{Direction, KnownFact, Link, Result, Subgraph, Vertex, Walk};

use crate::index::Relation;
use crate::view::{Edge, GraphView, Node, Period};

/// The bounds of a traversal for which the `Walk` gives none.
pub(super) struct DefaultBounds {
    pub(super) hops: usize,
    pub(super) fan_out: usize,
    pub(super) limit: usize,
}

const WALK_DEFAULTS: DefaultBounds = DefaultBounds { hops: 1, fan_out: 25, limit: 100 };

/// Which edges a traversal follows, and how many.
#[derive(Clone, Copy, Debug)]
pub struct TraversalBounds<'a> {
    /// The maximum distance from the start, in edges.
    pub hops: usize,
    /// The direction in which edges are followed.
    pub direction: Direction,
    /// The only relation to follow, or `None` for all.
    pub relation: Option<Relation>,
    /// An edge must overlap one of these periods.
    pub periods: &'a [Period],
    /// The maximum number of edges from one node, for each relation and direction.
    pub fan_out: usize,
    /// The maximum number of edges in total.
    pub limit: usize,
}

impl<'a> TraversalBounds<'a> {
    pub(super) fn from_walk(walk: &Walk, period: &'a Period, defaults: &DefaultBounds) -> Self {
        Self {
            hops: walk.hops.unwrap_or(defaults.hops),
            direction: walk.direction,
            relation: walk.relation.as_deref().map(Relation::from_name),
            periods: std::slice::from_ref(period),
            fan_out: walk.fan_out.unwrap_or(defaults.fan_out),
            limit: walk.limit.unwrap_or(defaults.limit),
        }
    }
}

/// One edge that a traversal followed.
#[derive(Clone, Debug)]
pub struct TraversalStep {
    /// The edge.
    pub edge: Edge,
    /// The node from which the edge was followed.
    pub from: Node,
    /// The edge's distance from the start. It is 1 for an edge at a start node.
    pub hop: usize,
}

/// The state of a breadth-first search that advances one hop at a time.
pub(super) struct Frontier<'a> {
    bounds: TraversalBounds<'a>,
    /// The nodes that the last hop reached first.
    pub(super) nodes: Vec<Node>,
    pub(super) reached_nodes: HashSet<Node>,
    followed_slots: HashSet<Slot>,
    pub(super) steps: Vec<TraversalStep>,
    pub(super) hop_count: usize,
    pub(super) is_truncated: bool,
}

impl<'a> Frontier<'a> {
    pub(super) fn new(starts: &[Node], bounds: TraversalBounds<'a>) -> Self {
        Self {
            bounds,
            nodes: starts.into(),
            reached_nodes: starts.iter().copied().collect(),
            followed_slots: HashSet::default(),
            steps: Vec::new(),
            hop_count: 0,
            is_truncated: false,
        }
    }

    /// Follows the edges of the current nodes, and stops early on reaching one of `goals`.
    pub(super) fn expand_nodes(
        &mut self,
        view: &GraphView<'_>,
        goals: &HashSet<Node>,
    ) -> Result<()> {
        let TraversalBounds { direction, relation, periods, fan_out, limit, .. } = self.bounds;
        self.hop_count += 1;
        let nodes = std::mem::take(&mut self.nodes);
        for (index, &from) in nodes.iter().enumerate() {
            let remaining_capacity = limit - self.steps.len();
            if remaining_capacity == 0 {
                self.is_truncated = true;
                break;
            }
            // Each node gets an equal quota, so that the first hub does not use the whole limit.
            let quota = remaining_capacity.div_ceil(nodes.len() - index).saturating_add(1);
            let (edges, is_truncated) =
                view.find_edges(from, direction, relation, periods, fan_out.min(quota))?;
            let mut new_edges = edges.into_iter().filter(|edge| {
                !edge.relation.is_same_as() && self.followed_slots.insert(edge.slot())
            });
            let first_new_index = self.nodes.len();
            for edge in new_edges.by_ref().take(remaining_capacity) {
                let neighbor = edge.other_end(from);
                if self.reached_nodes.insert(neighbor) {
                    self.nodes.push(neighbor);
                }
                self.steps.push(TraversalStep { edge, from, hop: self.hop_count });
            }
            self.is_truncated |= is_truncated || new_edges.next().is_some();
            if self.nodes[first_new_index..].iter().any(|node| goals.contains(node)) {
                break;
            }
        }
        Ok(())
    }

    /// Whether every node that is reachable from the start has been reached.
    pub(super) fn is_exhausted(&self, view: &GraphView<'_>) -> Result<bool> {
        let TraversalBounds { direction, relation, periods, fan_out, .. } = self.bounds;
        if self.is_truncated {
            return Ok(false);
        }
        for &node in &self.nodes {
            let (edges, is_truncated) =
                view.find_edges(node, direction, relation, periods, fan_out)?;
            let is_reached = |edge: &Edge| self.reached_nodes.contains(&edge.other_end(node));
            if is_truncated || !edges.iter().all(is_reached) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl GraphView<'_> {
    /// The edges within `bounds` of `starts`, nearest first, and whether a bound omitted any.
    pub fn traverse_edges(
        &self,
        starts: &[Node],
        bounds: TraversalBounds<'_>,
    ) -> Result<(Vec<TraversalStep>, bool)> {
        let mut frontier = Frontier::new(starts, bounds);
        while frontier.hop_count < bounds.hops && !frontier.nodes.is_empty() {
            frontier.expand_nodes(self, &HashSet::default())?;
        }
        Ok((frontier.steps, frontier.is_truncated))
    }

    /// The facts within `walk.hops` of `walk.entity`. The view must be new.
    pub fn walk_graph(mut self, walk: &Walk) -> Result<Subgraph> {
        let period = self.set_query_times(walk.as_of, walk.known_at);
        let starts = self.find_known_nodes(&walk.entity)?;
        let bounds = TraversalBounds::from_walk(walk, &period, &WALK_DEFAULTS);
        let (steps, truncated) = self.traverse_edges(&starts, bounds)?;
        Ok(Subgraph { truncated, ..self.load_subgraph(&starts, &steps)? })
    }

    /// Reads the names and the facts of a traversal.
    pub(super) fn load_subgraph(
        &self,
        starts: &[Node],
        steps: &[TraversalStep],
    ) -> Result<Subgraph> {
        let mut subgraph = Subgraph::default();
        let mut vertex_indexes = HashMap::default();
        for &start in starts {
            let (name, id) = self.load_name(start)?;
            vertex_indexes.insert(start, subgraph.entities.len());
            subgraph.entities.push(Vertex { name, id, hops: 0 });
        }
        for step in steps {
            let fact = self.load_fact(&step.edge)?;
            if let Entry::Vacant(entry) = vertex_indexes.entry(step.edge.other_end(step.from)) {
                entry.insert(subgraph.entities.len());
                subgraph.entities.push(self.load_reached_vertex(step, &fact)?);
            }
            subgraph.links.push(Link {
                subject: vertex_indexes[&step.edge.subject],
                object: vertex_indexes[&step.edge.object],
                fact,
            });
        }
        Ok(subgraph)
    }

    /// The vertex that `step` leads to. `fact` is the fact of `step.edge`.
    fn load_reached_vertex(&self, step: &TraversalStep, fact: &KnownFact) -> Result<Vertex> {
        let node = step.edge.other_end(step.from);
        let (stated_name, stated_id) = if node == step.edge.object {
            (&fact.object, &fact.object_id)
        } else {
            (&fact.subject, &fact.subject_id)
        };
        // The name in the fact may be an alias, or may precede a rename.
        let (name, id) = if stated_id.is_some() || self.has_aliases(node)? {
            self.load_name(node)?
        } else {
            (stated_name.clone(), None)
        };
        Ok(Vertex { name, id, hops: step.hop })
    }
}
