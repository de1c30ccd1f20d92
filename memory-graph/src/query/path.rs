//! Finds a shortest path by bidirectional breadth-first search.
//!
//! The smaller frontier is expanded first. Two people who live in one city therefore meet at the
//! city, without a scan of its other residents.

use petgraph::algo::astar;
use petgraph::graphmap::DiGraphMap;
use trilith_core::{Direction, Result, Subgraph, Walk};

use super::traversal::{DefaultBounds, Frontier, TraversalBounds, TraversalStep};
use crate::view::{Edge, GraphView, Node};

const PATH_DEFAULTS: DefaultBounds = DefaultBounds { hops: 6, fan_out: 1_000, limit: 50_000 };

/// The edges that both searches have followed, directed from the start to the goal.
type ExploredGraph<'a> = DiGraphMap<Node, &'a Edge, foldhash::fast::RandomState>;

impl GraphView<'_> {
    /// A shortest path from `walk.entity` to `destination`, or an empty subgraph if none is found.
    /// The view must be new.
    pub fn find_path(mut self, walk: &Walk, destination: &str) -> Result<Subgraph> {
        let period = self.set_query_times(walk.as_of, walk.known_at);
        let bounds = TraversalBounds::from_walk(walk, &period, &PATH_DEFAULTS);
        let backward_bounds =
            TraversalBounds { direction: reverse_direction(bounds.direction), ..bounds };
        let starts = self.find_known_nodes(&walk.entity)?;
        let goals = self.find_known_nodes(destination)?;

        let mut forward = Frontier::new(&starts, bounds);
        let mut backward = Frontier::new(&goals, backward_bounds);
        while forward.reached_nodes.is_disjoint(&backward.reached_nodes)
            && forward.hop_count + backward.hop_count < bounds.hops
        {
            let (frontier, opposite) = if estimate_cost(&forward) <= estimate_cost(&backward) {
                (&mut forward, &backward)
            } else {
                (&mut backward, &forward)
            };
            if frontier.nodes.is_empty() {
                break;
            }
            frontier.expand_nodes(&self, &opposite.reached_nodes)?;
            // This search has reached its whole component, and the other end is not in it.
            if frontier.nodes.is_empty() && !frontier.is_truncated {
                return Ok(Subgraph::default());
            }
        }

        let explored = build_explored_graph(&starts, &forward, &backward);
        let Some(nodes) = find_shortest_path(&explored, &starts, &goals) else {
            // Only an exhausted search proves that no path exists.
            let truncated = !forward.is_exhausted(&self)? && !backward.is_exhausted(&self)?;
            return Ok(Subgraph { truncated, ..Subgraph::default() });
        };
        let mut steps = Vec::new();
        for (hop, pair) in (1..).zip(nodes.windows(2)) {
            let edge = explored[(pair[0], pair[1])].clone();
            steps.push(TraversalStep { edge, from: pair[0], hop });
        }
        let truncated = forward.is_truncated || backward.is_truncated;
        Ok(Subgraph { truncated, ..self.load_subgraph(&nodes[..1], &steps)? })
    }
}

fn reverse_direction(direction: Direction) -> Direction {
    match direction {
        Direction::Out => Direction::In,
        Direction::In => Direction::Out,
        Direction::Both => Direction::Both,
    }
}

/// Orders frontiers for expansion: non-empty first, then complete, then small.
fn estimate_cost(frontier: &Frontier<'_>) -> (bool, bool, usize) {
    (frontier.nodes.is_empty(), frontier.is_truncated, frontier.nodes.len())
}

fn build_explored_graph<'a>(
    starts: &[Node],
    forward: &'a Frontier<'_>,
    backward: &'a Frontier<'_>,
) -> ExploredGraph<'a> {
    let mut explored = ExploredGraph::with_capacity(
        forward.reached_nodes.len() + backward.reached_nodes.len(),
        forward.steps.len() + backward.steps.len(),
    );
    for start in starts {
        explored.add_node(*start);
    }
    for TraversalStep { edge, from, .. } in &forward.steps {
        explored.add_edge(*from, edge.other_end(*from), edge);
    }
    for TraversalStep { edge, from, .. } in &backward.steps {
        explored.add_edge(edge.other_end(*from), *from, edge);
    }
    explored
}

/// The nodes of a shortest path in `explored` from any of `starts` to any of `goals`.
fn find_shortest_path(
    explored: &ExploredGraph<'_>,
    starts: &[Node],
    goals: &[Node],
) -> Option<Vec<Node>> {
    let is_goal = |node| goals.contains(&node);
    let paths = starts.iter().filter_map(|start| astar(explored, *start, is_goal, |_| 1, |_| 0));
    paths.min().map(|(_, nodes)| nodes)
}
