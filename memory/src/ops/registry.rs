//! The registry: every [`Op`], with its types erased so that a server can dispatch by name.

use schemars::{Schema, SchemaGenerator};
use trilith_core::{EntityQuery, Error, FactQuery, Result, Walk};

use super::op::{Callers, Effect, Exposure, Op};
use super::tool::Tool;
use super::{broadcast, capture, entities, facts, files, forget, graph, knowledge};
use super::{memory_tools, recall};
use crate::api::Handle;
use crate::capture::Turn;
use crate::io::json_lines::parse_json;
use crate::recall::Recall;

/// Models see the tools in this order.
static OPERATIONS: &[Operation] = &[
    register_op::<Recall>(),
    register_op::<recall::Render>(),
    register_op::<recall::Get>(),
    register_op::<recall::Pin>(),
    register_op::<Turn>(),
    register_op::<capture::CaptureLatest>(),
    register_op::<files::Note>(),
    register_op::<files::ReadFile>(),
    register_op::<files::WriteFile>(),
    register_op::<graph::Log>(),
    register_op::<Walk>(),
    register_op::<graph::FindPath>(),
    register_op::<FactQuery>(),
    register_op::<facts::ListChanges>(),
    register_op::<facts::AddFact>(),
    register_op::<facts::EndFact>(),
    register_op::<facts::RetractFact>(),
    register_op::<facts::DeclareSingleValued>(),
    register_op::<facts::UndeclareSingleValued>(),
    register_op::<facts::ListSingleValued>(),
    register_op::<EntityQuery>(),
    register_op::<entities::ShowEntity>(),
    register_op::<entities::Describe>(),
    register_op::<entities::RemoveEntity>(),
    register_op::<entities::Alias>(),
    register_op::<entities::Merge>(),
    register_op::<entities::Unmerge>(),
    register_op::<broadcast::SendBroadcast>(),
    register_op::<broadcast::TakeInbox>(),
    register_op::<forget::ForgetRecord>(),
    register_op::<forget::ForgetSession>(),
    register_op::<forget::ForgetRoomSession>(),
    register_op::<memory_tools::MemorySearch>(),
    register_op::<memory_tools::MemoryGet>(),
    register_op::<memory_tools::MemoryRemember>(),
    register_op::<memory_tools::MemoryHistory>(),
    register_op::<memory_tools::MemoryForget>(),
    register_op::<memory_tools::MemoryBroadcast>(),
    register_op::<knowledge::KnowledgeCall>(),
];

/// An [`Op`] that takes and returns JSON.
#[derive(Debug)]
pub struct Operation {
    /// See [`Op::NAME`].
    pub name: &'static str,
    /// See [`Op::DESCRIPTION`].
    pub description: &'static str,
    /// Whether [`Op::EFFECT`] is [`Effect::Reads`].
    pub is_read_only: bool,
    /// See [`Op::CALLERS`].
    pub callers: Callers,
    exposure: Exposure,
    run_json: fn(&Handle, &[u8]) -> Result<Vec<u8>>,
    request_schema: fn(&mut SchemaGenerator) -> Schema,
    response_schema: fn(&mut SchemaGenerator) -> Schema,
    build_tool: Option<fn() -> Tool>,
}

impl Operation {
    /// Parses `request`, runs it within the scope of `handle` and serializes the response. An empty
    /// `request` means `{}`.
    ///
    /// # Errors
    ///
    /// [`Error::BadCall`] if `request` does not match the request type, and those of [`Op::run`].
    pub fn call(&self, handle: &Handle, request: &[u8]) -> Result<Vec<u8>> {
        (self.run_json)(handle, request)
    }

    /// Returns the request's JSON Schema, and adds the definitions that it needs to `generator`.
    pub fn build_request_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        (self.request_schema)(generator)
    }

    /// Returns the response's JSON Schema, and adds the definitions that it needs to `generator`.
    pub fn build_response_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        (self.response_schema)(generator)
    }
}

/// Returns the operations that programs can call. [`tools`](crate::tools) lists those for models.
pub fn list_operations() -> impl Iterator<Item = &'static Operation> {
    OPERATIONS.iter().filter(|operation| operation.exposure != Exposure::Tool)
}

/// Returns the operation of [`list_operations`] that is called `name`.
///
/// # Errors
///
/// [`Error::Invalid`], which lists the valid names.
pub fn named(name: &str) -> Result<&'static Operation> {
    list_operations().find(|operation| operation.name == name).ok_or_else(|| {
        let names: Vec<_> = list_operations().map(|operation| operation.name).collect();
        Error::invalid("operation", name, format!("use one of {}", names.join(", ")))
    })
}

pub(crate) fn build_tools() -> impl Iterator<Item = Tool> {
    OPERATIONS.iter().filter_map(|operation| operation.build_tool).map(|build_tool| build_tool())
}

const fn register_op<O: Op>() -> Operation {
    Operation {
        name: O::NAME,
        description: O::DESCRIPTION,
        is_read_only: matches!(O::EFFECT, Effect::Reads),
        callers: O::CALLERS,
        exposure: O::EXPOSURE,
        run_json: run_json::<O>,
        request_schema: SchemaGenerator::subschema_for::<O>,
        response_schema: SchemaGenerator::subschema_for::<O::Response>,
        build_tool: match O::EXPOSURE {
            Exposure::Api => None,
            Exposure::Tool | Exposure::ApiAndTool => Some(Tool::new::<O>),
        },
    }
}

fn run_json<O: Op>(handle: &Handle, json: &[u8]) -> Result<Vec<u8>> {
    let json = json.trim_ascii();
    let json = if json.is_empty() { b"{}" } else { json };
    let request: O = parse_json(json, "a JSON object").map_err(Error::BadCall)?;
    let response = request.run(handle)?;
    serde_json::to_vec(&response).map_err(|error| Error::Storage(error.to_string()))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn operation_names_are_unique() {
        let mut names = HashSet::new();
        for operation in OPERATIONS {
            assert!(names.insert(operation.name), "`{}` is registered twice", operation.name);
        }
    }
}
