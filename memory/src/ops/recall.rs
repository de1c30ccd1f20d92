//! The operations that retrieve records, or pin them to every recall.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Error, Record, RecordId, Result};

use super::files::resolve_record_id;
use super::op::{Effect, Id, Op};
use crate::api::Handle;
use crate::recall::{Context, Recall};

impl Op for Recall {
    type Response = Context;

    const NAME: &'static str = "recall";
    const DESCRIPTION: &'static str = "Searches every readable layer, and returns the ranked hits.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Context> {
        handle.recall(self)
    }
}

/// A recall whose result is rendered for a prompt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Render(pub Recall);

/// A block of text for a prompt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rendered {
    /// The block, which is empty if nothing was found.
    pub text: String,
}

impl Op for Render {
    type Response = Rendered;

    const NAME: &'static str = "render";
    const DESCRIPTION: &'static str = "Runs a recall, and returns the block to put in a prompt.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Rendered> {
        Ok(Rendered { text: handle.recall(self.0)?.render() })
    }
}

/// A request for one record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Get {
    /// The id of the record.
    pub id: RecordId,
}

impl Get {
    /// Creates the request.
    pub fn new(id: RecordId) -> Self {
        Self { id }
    }
}

impl Op for Get {
    type Response = Record;

    const NAME: &'static str = "get";
    const DESCRIPTION: &'static str = "Returns a record by its id.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Record> {
        let record = handle.get(self.id)?;
        record.ok_or_else(|| Error::NotFound { what: "record", name: self.id.to_string() })
    }
}

/// A request to pin or unpin a record or a file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Pin {
    /// A record's id, a path among the agent's files, or `shared/` and a path among the shared
    /// files.
    #[serde(rename = "what")]
    pub id_or_path: String,
    /// Whether to unpin instead.
    #[serde(default)]
    pub undo: bool,
}

impl Pin {
    /// Creates the request.
    pub fn new(id_or_path: impl Into<String>) -> Self {
        Self { id_or_path: id_or_path.into(), undo: false }
    }

    /// Sets [`undo`](field@Self::undo).
    #[must_use]
    pub fn undo(mut self, undo: bool) -> Self {
        self.undo = undo;
        self
    }
}

impl Op for Pin {
    type Response = Id;

    const NAME: &'static str = "pin";
    const DESCRIPTION: &'static str = "Pins a record or a file, so that every recall includes it.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Id> {
        let id = resolve_record_id(handle, &self.id_or_path)?;
        if self.undo {
            handle.unpin(id)?;
        } else {
            handle.pin(id)?;
        }
        Ok(Id { id })
    }
}
