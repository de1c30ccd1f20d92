//! The actions that list one node's neighbors: `graph_neighbors`, `client_network`,
//! `interaction_log`.

use std::cmp::Reverse;

use serde_json::{Value, json};
use trilith_core::{Direction, KnownEntity};
use trilith_graph::{Edge, GraphView, Node, Relation};

use super::arguments::{Arguments, RELATIONS};
use super::output::NodeField::{
    Content, ContentPreview, Date, Id, Name, Summary, Tags, Title, Type,
};
use super::output::{NodeField, build_counted_list, format_node, get_node_type, mark_truncated};
use super::{ActionError, ActionResult, Knowledge};

const DEFAULT_NEIGHBOR_LIMIT: usize = 25;

/// Selects some of a node's neighbors.
#[derive(Clone, Copy)]
struct NeighborQuery {
    direction: Direction,
    relation: Option<&'static str>,
    node_type: Option<&'static str>,
    limit: usize,
}

const CONTACTS: NeighborQuery = NeighborQuery {
    direction: Direction::In,
    relation: Some("contact_of"),
    node_type: Some("contact"),
    limit: 100,
};
const MANAGERS: NeighborQuery = NeighborQuery {
    direction: Direction::In,
    relation: Some("manages_client"),
    node_type: Some("expert"),
    limit: 100,
};
const INTERACTIONS: NeighborQuery = NeighborQuery {
    direction: Direction::Out,
    relation: Some("interacted_with"),
    node_type: Some("interaction"),
    limit: 20,
};

struct NeighborPage {
    /// Newest first, each with the edge that leads to it.
    neighbors: Vec<(KnownEntity, Edge)>,
    is_truncated: bool,
}

impl NeighborPage {
    fn format_nodes(&self, fields: &[NodeField]) -> Vec<Value> {
        self.neighbors.iter().map(|(node, _)| format_node(node, fields)).collect()
    }

    fn format_nodes_with_relations(&self, view: &GraphView<'_>) -> ActionResult<Vec<Value>> {
        let mut results = Vec::new();
        for (node, edge) in &self.neighbors {
            let mut result = format_node(node, &[Id, Type, Title, ContentPreview, Tags]);
            result["relation"] = load_relation_name(view, edge)?.into();
            results.push(result);
        }
        Ok(results)
    }
}

impl Knowledge<'_> {
    pub(super) fn run_graph_neighbors(&self, arguments: Arguments<'_>) -> ActionResult {
        let id = arguments.require_or_report("node_id")?;
        let limit = arguments.get_limit(DEFAULT_NEIGHBOR_LIMIT);
        self.read_graph(|view| {
            let Some(descriptions) = view.find_descriptions_by_id(id)? else {
                return Err(ActionError::Reported(format!("node not found: {id}")));
            };
            let load_page = |direction| {
                let query = NeighborQuery { direction, relation: None, node_type: None, limit };
                self.load_neighbors(view, descriptions.node, query)
            };
            let outbound = load_page(Direction::Out)?;
            let inbound = load_page(Direction::In)?;
            let node = view.load_described_entity(&descriptions)?;
            let mut output = json!({
                "node": format_node(&node, &[Id, Type, Title, Tags]),
                "outbound_count": outbound.neighbors.len(),
                "inbound_count": inbound.neighbors.len(),
                "outbound": outbound.format_nodes_with_relations(view)?,
                "inbound": inbound.format_nodes_with_relations(view)?,
            });
            mark_truncated(&mut output, outbound.is_truncated || inbound.is_truncated);
            Ok(output)
        })
    }

    pub(super) fn run_client_network(&self, arguments: Arguments<'_>) -> ActionResult {
        self.read_graph(|view| {
            let (node, client) = load_client(view, arguments)?;
            let mut output = json!({"client": format_node(&client, &[Id, Name, Tags])});
            for (name, query, fields) in [
                ("contact", CONTACTS, &[Id, Name, Tags][..]),
                ("manager", MANAGERS, &[Id, Type, Name, Tags]),
                ("interaction", INTERACTIONS, &[Id, Title, Date, Summary, Tags]),
            ] {
                let page = self.load_neighbors(view, node, query)?;
                mark_truncated(&mut output, page.is_truncated);
                output[format!("{name}_count")] = page.neighbors.len().into();
                output[format!("{name}s")] = page.format_nodes(fields).into();
            }
            Ok(output)
        })
    }

    pub(super) fn run_interaction_log(&self, arguments: Arguments<'_>) -> ActionResult {
        let query =
            NeighborQuery { limit: arguments.get_limit(INTERACTIONS.limit), ..INTERACTIONS };
        self.read_graph(|view| {
            let (node, _) = load_client(view, arguments)?;
            let page = self.load_neighbors(view, node, query)?;
            let interactions = page.format_nodes(&[Id, Title, Content, Date, Tags]);
            let mut output = build_counted_list("interactions", interactions);
            mark_truncated(&mut output, page.is_truncated);
            Ok(output)
        })
    }

    /// The edges at `node` that hold now, each once even if several groups assert it.
    pub(super) fn list_current_edges(
        &self,
        view: &GraphView<'_>,
        node: Node,
        direction: Direction,
        relation: Option<&str>,
    ) -> ActionResult<Vec<Edge>> {
        let relation = relation.map(Relation::from_name);
        let periods = [self.get_current_period()];
        let (mut edges, _) = view.find_edges(node, direction, relation, &periods, usize::MAX)?;
        edges.retain(|edge| !edge.relation.is_same_as());
        edges.sort_by_key(|edge| (edge.other_end(node), edge.relation));
        edges.dedup_by_key(|edge| (edge.other_end(node), edge.relation));
        Ok(edges)
    }

    /// The newest `query.limit` neighbors of `node`. The records of older ones are not read.
    fn load_neighbors(
        &self,
        view: &GraphView<'_>,
        node: Node,
        query: NeighborQuery,
    ) -> ActionResult<NeighborPage> {
        let mut candidates = Vec::new();
        for edge in self.list_current_edges(view, node, query.direction, query.relation)? {
            if let Some(descriptions) = view.find_descriptions(edge.other_end(node))?
                && query.node_type.is_none_or(|node_type| descriptions.has_type(node_type))
            {
                candidates.push((descriptions, edge));
            }
        }
        let is_truncated = candidates.len() > query.limit;
        candidates.sort_by_key(|(descriptions, _)| Reverse(descriptions.created_at()));
        // Ties are ordered by id, which is in the record, so all ties with the last one are read.
        if let Some((last, _)) = candidates.get(query.limit - 1) {
            let min_time = last.created_at();
            candidates.retain(|(descriptions, _)| descriptions.created_at() >= min_time);
        }
        let mut neighbors = Vec::new();
        for (descriptions, edge) in candidates {
            neighbors.push((view.load_described_entity(&descriptions)?, edge));
        }
        neighbors.sort_by_cached_key(|(neighbor, _)| {
            (Reverse(neighbor.at.map(|at| at.timestamp())), neighbor.profile.identity().to_owned())
        });
        neighbors.truncate(query.limit);
        Ok(NeighborPage { neighbors, is_truncated })
    }
}

/// The node that the `client_id` argument identifies, which must have the type `client`.
fn load_client(
    view: &GraphView<'_>,
    arguments: Arguments<'_>,
) -> ActionResult<(Node, KnownEntity)> {
    let id = arguments.require_or_report("client_id")?;
    let Some(descriptions) = view.find_descriptions_by_id(id)? else {
        return Err(ActionError::Reported(format!("client node not found: {id}")));
    };
    let client = view.load_described_entity(&descriptions)?;
    if !descriptions.has_type("client") {
        let node_type = get_node_type(&client);
        return Err(ActionError::Reported(format!("node {id} is not a client (is {node_type})")));
    }
    Ok((descriptions.node, client))
}

/// ZeroClaw's spelling of the relation of `edge`, or else the spelling in its record.
fn load_relation_name(view: &GraphView<'_>, edge: &Edge) -> ActionResult<String> {
    match RELATIONS.iter().find(|name| Relation::from_name(name) == edge.relation) {
        Some(name) => Ok((*name).into()),
        None => Ok(view.load_fact(edge)?.relation),
    }
}
