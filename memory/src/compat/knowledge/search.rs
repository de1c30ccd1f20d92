//! The actions that search or count all nodes: `search`, `suggest`, `expert_find`, `graph_stats`.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};
use trilith_core::{Direction, EntityQuery, KnownEntity, Layer};
use trilith_graph::{Node, has_current_values};

use super::arguments::{Arguments, NODE_TYPES, collect_strings};
use super::output::NodeField::{ContentPreview, Id, Name, Tags, Title, Type};
use super::output::{build_counted_list, format_node};
use super::{ActionError, ActionResult, Knowledge, PROJECT_ATTRIBUTE};
use crate::recall::{Recall, SearchRestriction};

const DEFAULT_SEARCH_LIMIT: usize = 20;
const MAX_SUGGESTIONS: usize = 10;
const MAX_TOP_TAGS: usize = 10;

impl Knowledge<'_> {
    pub(super) fn run_search(&self, arguments: Arguments<'_>) -> ActionResult {
        let filter = read_search_filter(arguments);
        let limit = arguments.get_limit(DEFAULT_SEARCH_LIMIT);
        let scored_nodes = match arguments.get_text("query") {
            Some(query) => self.recall_nodes(query, &filter, limit)?,
            None if filter == EntityQuery::default() => Vec::new(),
            None => {
                let nodes = self.handle.graph().entities(&filter)?;
                nodes.into_iter().map(|node| (node, 1.0)).collect()
            }
        };
        let mut results = Vec::new();
        for (node, score) in scored_nodes {
            let mut result = format_node(&node, &[Id, Type, Title]);
            result["score"] = score.into();
            results.push(result);
        }
        Ok(build_counted_list("results", results))
    }

    pub(super) fn run_suggest(&self, arguments: Arguments<'_>) -> ActionResult {
        // A blank argument is accepted, but only if the other has no text either.
        let query = arguments
            .get_text("query")
            .or_else(|| arguments.get_text("content"))
            .or_else(|| arguments.get_required_text("query"))
            .or_else(|| arguments.get_required_text("content"));
        let Some(query) = query else {
            return Err(ActionError::BadCall("missing 'query' or 'content' for suggest".into()));
        };
        let mut suggestions = Vec::new();
        for (node, score) in self.recall_nodes(query, &EntityQuery::default(), MAX_SUGGESTIONS)? {
            let mut suggestion = format_node(&node, &[Id, Type, Title, ContentPreview, Tags]);
            suggestion["relevance_score"] = score.into();
            suggestions.push(suggestion);
        }
        Ok(build_counted_list("suggestions", suggestions))
    }

    /// Ranks only the nodes that match `filter`, so that the filter applies before `limit`.
    fn recall_nodes(
        &self,
        query: &str,
        filter: &EntityQuery,
        limit: usize,
    ) -> ActionResult<Vec<(KnownEntity, f32)>> {
        let slots = if *filter == EntityQuery::default() {
            None
        } else {
            Some(self.read_graph(|view| Ok(view.find_description_slots(filter)?))?)
        };
        let mut recall = Recall::new(query).limit(limit).layers([Layer::Graph]);
        recall.restriction = Some(SearchRestriction::Entities(slots));
        let context = self.handle.recall(recall)?;
        if let Some(failure) = context.degraded.iter().find(|failure| failure.part == "store") {
            return Err(ActionError::Reported(format!("search failed: {}", failure.reason)));
        }
        let nodes = context.hits.into_iter().filter_map(|hit| Some((*hit.entity?, hit.score)));
        Ok(nodes.filter(|(node, _)| has_current_values(node, filter)).collect())
    }

    /// Ranks the experts by the number of nodes with all the given tags that each has authored.
    pub(super) fn run_expert_find(&self, arguments: Arguments<'_>) -> ActionResult {
        let mut query = EntityQuery::default();
        query.tags = arguments.get_list("tags");
        if query.tags.is_empty() {
            return Err(ActionError::Reported(arguments.format_missing_message("tags")));
        }
        self.read_graph(|view| {
            let mut contribution_counts = HashMap::<Node, u32>::default();
            for node in view.find_nodes(&query)? {
                for edge in
                    self.list_current_edges(view, node, Direction::Out, Some("authored_by"))?
                {
                    *contribution_counts.entry(edge.object).or_default() += 1;
                }
            }
            let mut experts = Vec::new();
            for (author, count) in contribution_counts {
                if let Some(descriptions) = view.find_descriptions(author)?
                    && descriptions.has_type("expert")
                {
                    experts.push((view.load_described_entity(&descriptions)?, count));
                }
            }
            experts.sort_by_cached_key(|(expert, count)| {
                (Reverse(*count), expert.profile.identity().to_owned())
            });
            let mut results = Vec::new();
            for (expert, count) in experts {
                let mut result = format_node(&expert, &[Id, Name, Tags]);
                result["contribution_score"] = f64::from(count).into();
                results.push(result);
            }
            Ok(build_counted_list("experts", results))
        })
    }

    pub(super) fn run_graph_stats(&self) -> ActionResult {
        self.read_graph(|view| {
            let nodes = view.find_nodes(&EntityQuery::default())?;
            // Several groups can assert one relationship, which counts once.
            let mut relationships = HashSet::default();
            for edge in view.list_all_edges(None, self.get_current_period())? {
                let joins_nodes = nodes.contains(&edge.subject) && nodes.contains(&edge.object);
                if joins_nodes && !edge.relation.is_same_as() {
                    relationships.insert((edge.subject, edge.relation, edge.object));
                }
            }
            Ok(json!({
                "total_nodes": nodes.len(),
                "total_edges": relationships.len(),
                "nodes_by_type": Value::from_iter(view.count_entities_by_type()?),
                "top_tags": view.count_entities_by_tag(MAX_TOP_TAGS)?,
            }))
        })
    }
}

/// The `filters` argument. An unknown node type is ignored.
fn read_search_filter(arguments: Arguments<'_>) -> EntityQuery {
    let get_text = |name| arguments.get_filter(name).and_then(Value::as_str);
    let mut filter = EntityQuery::default();
    filter.type_name =
        get_text("node_type").filter(|name| NODE_TYPES.contains(name)).map(String::from);
    filter.tags = collect_strings(arguments.get_filter("tags"));
    if let Some(project) = get_text("project") {
        filter.attributes.insert(PROJECT_ATTRIBUTE.into(), project.into());
    }
    filter
}
