//! Registers ZeroClaw's `knowledge` tool, whose schema and errors are defined in `compat`.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trilith_core::Result;

use super::op::{Effect, Exposure, Op};
use crate::api::Handle;
use crate::compat::{Knowledge, ToolResult};

/// The arguments of one call of the `knowledge` tool. Every failure is reported in the response.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KnowledgeCall(pub Value);

impl JsonSchema for KnowledgeCall {
    fn schema_name() -> Cow<'static, str> {
        "KnowledgeCall".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Knowledge::schema().try_into().unwrap_or_default()
    }
}

impl Op for KnowledgeCall {
    type Response = ToolResult;

    const NAME: &'static str = Knowledge::NAME;
    const DESCRIPTION: &'static str = Knowledge::DESCRIPTION;
    const EFFECT: Effect = Effect::Erases;
    const EXPOSURE: Exposure = Exposure::ApiAndTool;

    fn execute(self, handle: &Handle) -> Result<ToolResult> {
        Ok(handle.knowledge().call(&self.0).unwrap_or_else(ToolResult::failure))
    }

    fn run_as_tool(handle: &Handle, _: &Value, arguments: Value) -> Result<ToolResult> {
        Self(arguments).run(handle)
    }
}
