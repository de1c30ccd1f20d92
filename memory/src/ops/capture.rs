//! The operations that store a conversation's turns.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trilith_core::Result;

use super::op::{Effect, Op};
use crate::api::Handle;
use crate::capture::{Captured, Turn};

impl Op for Turn {
    type Response = Captured;

    const NAME: &'static str = "capture";
    const DESCRIPTION: &'static str =
        "Stores one turn of the session. Repeating a turn changes nothing.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Captured> {
        handle.capture(self)
    }
}

/// A request to capture the latest turn of a chat, as `Turn::latest` finds it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CaptureLatest {
    /// The id of the turn.
    pub id: String,
    /// The chat's messages, oldest first, each with a `role` and a `content`.
    pub messages: Vec<Value>,
    /// Whether this turn's recall timed out in the host, so that its broadcasts were never shown.
    #[serde(default)]
    pub missed_recall: bool,
}

impl CaptureLatest {
    /// Creates the request.
    pub fn new(id: impl Into<String>, messages: Vec<Value>) -> Self {
        Self { id: id.into(), messages, missed_recall: false }
    }

    /// Sets [`missed_recall`](field@Self::missed_recall).
    #[must_use]
    pub fn missed_recall(mut self, missed_recall: bool) -> Self {
        self.missed_recall = missed_recall;
        self
    }
}

impl Op for CaptureLatest {
    type Response = Captured;

    const NAME: &'static str = "capture_latest";
    const DESCRIPTION: &'static str = "Stores the latest turn of a list of chat messages.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Captured> {
        if self.missed_recall {
            handle.discard_offered_broadcasts();
        }
        match Turn::latest(self.id, &self.messages) {
            Some(turn) => handle.capture(turn),
            None => Ok(Captured::Unchanged),
        }
    }
}
