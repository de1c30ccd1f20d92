//! The actions that change a node: `capture`, `update`, `remove`. Each writes in one transaction.

use serde_json::json;
use trilith_core::{Entity, EntityField, Profile};
use trilith_graph::{EntityDescriptions, is_same_name};

use super::arguments::{Arguments, NODE_TYPES, check_enum_value};
use super::{ActionError, ActionResult, Knowledge, PROJECT_ATTRIBUTE};
use crate::api::Graph;

impl<'a> Knowledge<'a> {
    pub(super) fn run_capture(&self, arguments: Arguments<'_>) -> ActionResult {
        for name in ["node_type", "title", "content"] {
            arguments.require_or_fail(name)?;
        }
        check_enum_value("node type", &NODE_TYPES, arguments.require_or_fail("node_type")?)?;
        let id = uuid::Uuid::new_v4().to_string();
        self.handle.graph().describe(read_node_fields(arguments)?.id(&id))?;
        Ok(json!({"node_id": id}))
    }

    pub(super) fn run_update(&self, arguments: Arguments<'_>) -> ActionResult {
        arguments.check_for_write()?;
        let id = arguments.require_or_report("node_id")?;
        let (graph, stored) = self.find_writable_description(id)?;
        let mut update = read_node_fields(arguments)?;
        update.clear = read_cleared_fields(arguments)?;
        if update == Entity::default() {
            return Err(ActionError::Reported(
                "update failed: give at least one of node_type, title, content, tags, \
                 source_project, date or clear"
                    .into(),
            ));
        }
        if !update.profile.tags.is_empty() {
            update.clear.push(EntityField::Tags);
        }
        // A node without an id keeps its old name as its id when it is renamed.
        if stored.id.is_some() || !update.profile.name.is_empty() {
            update.profile.id = Some(stored.identity().into());
        } else {
            update.profile.name = stored.name;
        }
        graph.update_described_entity(update)?;
        Ok(json!({"node_id": id}))
    }

    pub(super) fn run_remove(&self, arguments: Arguments<'_>) -> ActionResult {
        arguments.check_for_write()?;
        let id = arguments.require_or_report("node_id")?;
        let (graph, _) = self.find_writable_description(id)?;
        let unreachable = graph.remove_entity(id)?.unreachable;
        self.read_graph(|view| {
            let remaining = view.find_descriptions_by_id(id)?;
            let output = match remaining.and_then(|descriptions| descriptions.slots().next()) {
                Some(slot) => {
                    let space = view.load_record(slot)?.space;
                    format!("node removed from your group, but `{space}` still describes it")
                }
                None if unreachable.is_empty() => "node removed".into(),
                None => format!("node removed; out of reach: {}", unreachable.join(", ")),
            };
            Ok(output.into())
        })
    }

    /// The graph of a writable space that describes the node `id`, and the profile that it has there.
    fn find_writable_description(&self, id: &str) -> ActionResult<(Graph<'a>, Profile)> {
        self.read_graph(|view| {
            let mut failure = ActionError::Reported(format!("node not found: {id}"));
            let descriptions = view.find_descriptions_by_id(id)?;
            for slot in descriptions.iter().flat_map(EntityDescriptions::slots) {
                let record = view.load_record(slot)?;
                let Some(profile) = record.content.profile() else { continue };
                if !is_same_name(profile.identity(), id) {
                    continue;
                }
                match self.handle.scope().check_write(&record.space) {
                    Ok(()) => {
                        let graph = Graph::with_write_space(self.handle, record.space.clone());
                        return Ok((graph, profile.clone()));
                    }
                    Err(error) => failure = error.into(),
                }
            }
            Err(failure)
        })
    }
}

/// An entity with the fields that the call gives, and no id.
fn read_node_fields(arguments: Arguments<'_>) -> ActionResult<Entity> {
    let mut entity = Entity::new(arguments.get_text("title").unwrap_or_default())
        .description(arguments.get_text("content").unwrap_or_default());
    if let Some(node_type) = arguments.get_text("node_type") {
        entity = entity.of_type(check_enum_value("node type", &NODE_TYPES, node_type)?);
    }
    if let Some(project) = arguments.get_text(PROJECT_ATTRIBUTE) {
        entity = entity.attribute(PROJECT_ATTRIBUTE, project);
    }
    entity.profile.tags = arguments.get_list("tags");
    entity.at = arguments.parse_date()?;
    Ok(entity)
}

fn read_cleared_fields(arguments: Arguments<'_>) -> ActionResult<Vec<EntityField>> {
    let parse_field = |name: String| match name.as_str() {
        "content" => Ok(EntityField::Description),
        "tags" => Ok(EntityField::Tags),
        PROJECT_ATTRIBUTE => Ok(EntityField::Attribute(name)),
        _ => Err(ActionError::Reported(format!(
            "update failed: cannot clear '{name}'; use content, tags or {PROJECT_ATTRIBUTE}"
        ))),
    };
    arguments.get_list("clear").into_iter().map(parse_field).collect()
}
