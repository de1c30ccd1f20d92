//! Imports a dump of Graphiti's episodes, entities and facts, made by the query in `docs/import.md`.
//!
//! The file is read twice. Facts cite episodes by UUID, so the first read imports the episodes.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;
use trilith::{Entity, Episode, Error, Fact, Feed, Graph, Memory, RecordId, Result};

use crate::json::{get_text_field, get_time_field, open_json_lines};
use crate::run::ImportRun;

/// Graphiti's default `group_id` on Neo4j, and on `FalkorDB` without and with its escape.
const DEFAULT_GROUP_IDS: [&str; 3] = ["", "_", "\\_"];

pub(crate) fn is_graphiti_line(line: &Value) -> bool {
    let item = get_item(line);
    matches!(item["type"].as_str(), Some("episode" | "entity" | "fact")) && item["uuid"].is_string()
}

/// APOC nests each row's value under the name of its column, `line`.
fn get_item(line: &Value) -> &Value {
    line.get("line").unwrap_or(line)
}

pub(crate) fn import_graphiti(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let mut importer = DumpImporter {
        memory: run.memory,
        default_group: run.open_default_agent()?.scope().agent().to_string(),
        episode_ids: HashMap::new(),
    };
    run.run_pass("Graphiti items", path, |pass| {
        for line in open_json_lines(path)? {
            let (number, Ok(line)) = line? else { continue };
            let item = get_item(&line);
            if item["type"] == "episode" {
                let location = format_args!("line {number}");
                pass.import_item(location, |feed| importer.submit_episode(feed, item))?;
            }
        }
        pass.for_each_line(path, |feed, line| importer.submit_graph_item(feed, get_item(&line)))
    })
}

struct DumpImporter<'a> {
    memory: &'a Memory,
    default_group: String,
    /// The record id of each episode by UUID, or `None` if the episode has been forgotten.
    episode_ids: HashMap<String, Option<RecordId>>,
}

impl DumpImporter<'_> {
    /// Calls `write` with the graph of the group that `item` belongs to.
    fn with_graph<T>(
        &self,
        item: &Value,
        write: impl FnOnce(&Graph<'_>) -> Result<T>,
    ) -> Result<T> {
        let group_id = item["group_id"].as_str().filter(|id| !DEFAULT_GROUP_IDS.contains(id));
        let (writer, group) = self.memory.writer_of(group_id.unwrap_or(&self.default_group))?;
        write(&writer.graph().group(group.as_str())?)
    }

    fn submit_episode(&mut self, feed: &mut Feed<'_>, item: &Value) -> Result<()> {
        let record_id = self.with_graph(item, |graph| feed.episode(graph, parse_episode(item)?))?;
        self.episode_ids.insert(get_text_field(item, "uuid")?.to_owned(), record_id);
        Ok(())
    }

    /// Submits an entity or a fact, and ignores an episode.
    fn submit_graph_item(&self, feed: &mut Feed<'_>, item: &Value) -> Result<()> {
        match get_text_field(item, "type")? {
            "episode" => Ok(()),
            "entity" => self.with_graph(item, |graph| feed.entity(graph, parse_entity(item)?)),
            "fact" => self.with_graph(item, |graph| self.submit_fact(feed, graph, item)),
            _ => Err(Error::BadCall("`type` is not episode, entity or fact".into())),
        }
    }

    fn submit_fact(&self, feed: &mut Feed<'_>, graph: &Graph<'_>, item: &Value) -> Result<()> {
        let mut fact = Fact::new(
            get_text_field(item, "source")?,
            get_text_field(item, "name")?.to_lowercase(),
            get_text_field(item, "target")?,
        );
        let created_at = get_text_field(item, "created_at")?.parse()?;
        fact.sentence = get_text_field(item, "fact").ok().map(String::from);
        fact.from = get_time_field(item, "valid_at")?;
        fact.learned = Some(created_at);

        let cited_ids: Vec<_> = iter_strings(&item["episodes"])
            .filter_map(|uuid| self.episode_ids.get(uuid).copied())
            .collect();
        fact.sources = cited_ids.iter().flatten().copied().collect();
        if fact.sources.is_empty() && !cited_ids.is_empty() {
            // Every episode that the fact cites has been forgotten.
            return Ok(());
        }

        // Either time alone ends the fact.
        let invalid_at = get_time_field(item, "invalid_at")?;
        let expired_at = get_time_field(item, "expired_at")?;
        let end_learned_at = expired_at.unwrap_or(created_at);
        let end = invalid_at.or(expired_at).map(|ended_at| (ended_at, end_learned_at));
        feed.fact(graph, fact, end)
    }
}

fn parse_episode(item: &Value) -> Result<Episode> {
    let text = get_text_field(item, "content")?;
    let mut episode = Episode::new(text).key(get_text_field(item, "uuid")?);
    episode.at = get_time_field(item, "valid_at")?.or(get_time_field(item, "created_at")?);
    Ok(episode)
}

fn parse_entity(item: &Value) -> Result<Entity> {
    let summary = item["summary"].as_str().unwrap_or_default();
    let mut entity = Entity::new(get_text_field(item, "name")?).description(summary);
    // Every node has the label `Entity`. The first other label is its type.
    let mut labels = iter_strings(&item["labels"]).filter(|label| *label != "Entity");
    entity.profile.type_name = labels.next().map(String::from);
    entity.profile.tags = labels.map(String::from).collect();
    for (name, value) in item["attributes"].as_object().into_iter().flatten() {
        if !value.is_null() {
            entity.profile.attributes.insert(name.clone(), value.clone());
        }
    }
    entity.at = get_time_field(item, "created_at")?;
    Ok(entity)
}

fn iter_strings(array: &Value) -> impl Iterator<Item = &str> {
    array.as_array().into_iter().flatten().filter_map(Value::as_str)
}
