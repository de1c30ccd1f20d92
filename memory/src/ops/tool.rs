//! Presents an [`Op`] to a model: arguments are parsed leniently, and errors become text.

use std::sync::LazyLock;

use serde_json::{Value, json};
use trilith_core::{Error, Result};

use super::op::{Effect, Op};
use super::tool_schema::build_tool_schema;
use crate::api::Handle;
use crate::compat::ToolResult;
use crate::tool_arguments::NormalizedArguments;

/// An operation that a host can offer to a model.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tool {
    /// The name that the model calls.
    pub name: &'static str,
    /// The description to show the model.
    pub description: &'static str,
    /// Whether the tool reads, adds or erases.
    pub effect: Effect,
    schema: LazyLock<Value>,
    run: fn(&Handle, &Value, Value) -> Result<ToolResult>,
}

impl Tool {
    pub(crate) const fn new<O: Op>() -> Self {
        Self {
            name: O::NAME,
            description: O::DESCRIPTION,
            effect: O::EFFECT,
            schema: LazyLock::new(build_tool_schema::<O>),
            run: O::run_as_tool,
        }
    }

    /// The JSON Schema of the arguments. It has no references, unions or nullable types.
    pub fn schema(&self) -> Value {
        self.schema.clone()
    }

    /// Calls the tool within the scope of `handle`. A failure is reported in the result, as a
    /// message that a model can act on.
    ///
    /// `null` or `""` omits an optional argument, and numbers and booleans may be strings. Unknown
    /// arguments are ignored, unless ignoring one could change what a write does.
    pub fn call(&self, handle: &Handle, arguments: Value) -> ToolResult {
        (self.run)(handle, &self.schema, arguments).unwrap_or_else(ToolResult::failure)
    }
}

/// The default implementation of [`Op::run_as_tool`].
pub(super) fn run_with_arguments<O: Op>(
    handle: &Handle,
    schema: &Value,
    arguments: Value,
) -> Result<ToolResult> {
    let arguments = NormalizedArguments::new(schema, arguments);
    arguments.check_types()?;
    if O::EFFECT != Effect::Reads {
        arguments.check_unknown_names(schema)?;
    }
    let request: O = serde_json::from_value(arguments.values.into())
        .map_err(|error| Error::BadCall(error.to_string()))?;

    let response = request.run(handle)?;
    let mut output =
        serde_json::to_value(response).map_err(|error| Error::Storage(error.to_string()))?;
    report_ignored_arguments(&mut output, arguments.unknown_names);
    Ok(ToolResult { success: true, output: output.to_string(), error: None })
}

/// Appends `names` to the `ignoredArguments` list of `output`.
fn report_ignored_arguments(output: &mut Value, names: Vec<String>) {
    let Some(fields) = output.as_object_mut() else { return };
    for name in names {
        if let Value::Array(ignored) = fields.entry("ignoredArguments").or_insert(json!([])) {
            ignored.push(name.into());
        }
    }
}
