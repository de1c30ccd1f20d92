//! [`Op`], which holds the whole definition of one operation.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trilith_core::{Error, RecordId, Result};

use crate::api::Handle;
use crate::compat::ToolResult;

/// The request type of an operation.
///
/// The schemas of the request and the response are derived, so the doc comments of their fields
/// reach HTTP clients and models. [`Recall`](crate::Recall), [`Turn`](crate::Turn),
/// [`FactQuery`](crate::FactQuery), [`EntityQuery`](crate::EntityQuery) and [`Walk`](crate::Walk)
/// are requests too.
pub trait Op: Serialize + DeserializeOwned + JsonSchema {
    /// The result of a successful call.
    type Response: Serialize + DeserializeOwned + JsonSchema;

    /// The name in `/v1/NAME`, in a call over the pipe, and in a model's list of tools.
    const NAME: &'static str;
    /// The description in the OpenAPI document and in a model's list of tools.
    const DESCRIPTION: &'static str;
    /// Whether the operation reads, adds or erases.
    const EFFECT: Effect;
    /// The handles that may run the operation.
    const CALLERS: Callers = Callers::AnyHandle;
    /// The interfaces that offer the operation.
    const EXPOSURE: Exposure = Exposure::Api;

    /// Implements the operation. Call [`Op::run`] instead, which checks [`Op::CALLERS`] first.
    fn execute(self, handle: &Handle) -> Result<Self::Response>;

    /// Runs the request within the scope of `handle`.
    ///
    /// # Errors
    ///
    /// [`Error::BadCall`] if [`Op::CALLERS`] excludes `handle`, and the errors of the operation.
    fn run(self, handle: &Handle) -> Result<Self::Response> {
        if Self::CALLERS == Callers::AgentOnly && handle.scope().session().is_some() {
            let name = Self::NAME;
            let message = format!("`{name}` must be called as an agent, outside any session");
            return Err(Error::BadCall(message));
        }
        self.execute(handle)
    }

    /// Normalizes a model's `arguments` against `schema`, runs the request and serializes the
    /// response. Only a tool that reproduces another program's errors overrides this.
    #[doc(hidden)]
    fn run_as_tool(handle: &Handle, schema: &Value, arguments: Value) -> Result<ToolResult> {
        super::tool::run_with_arguments::<Self>(handle, schema, arguments)
    }
}

/// What an operation can do to memory, for hosts that ask their user for approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The operation changes no record or file.
    Reads,
    /// The operation writes, and destroys nothing.
    Adds,
    /// The operation can erase or overwrite.
    Erases,
}

/// The handles that may run an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Callers {
    /// Every handle. Its scope decides which spaces the operation reaches.
    AnyHandle,
    /// Only an agent's handle outside any session, because the request selects one of the agent's
    /// sessions.
    AgentOnly,
}

/// The interfaces that offer an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exposure {
    /// Programs, over HTTP and the pipe.
    Api,
    /// Models, over MCP and through [`tools`](crate::tools).
    Tool,
    /// Programs and models.
    ApiAndTool,
}

/// The response of an operation that stores or changes one record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Id {
    /// The id of the record.
    pub id: RecordId,
}
