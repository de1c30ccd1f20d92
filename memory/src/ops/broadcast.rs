//! The operations that send and receive broadcasts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Category, Result};

use super::op::{Effect, Op};
use crate::api::Handle;
use crate::broadcast::Broadcast;
use crate::write::Receipt;

/// A request to send a broadcast.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SendBroadcast {
    /// The text of the broadcast.
    pub text: String,
    /// The category of the broadcast.
    #[serde(default)]
    pub category: Category,
}

impl SendBroadcast {
    /// Creates the request.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), category: Category::default() }
    }

    /// Sets [`category`](field@Self::category).
    #[must_use]
    pub fn category(mut self, category: Category) -> Self {
        self.category = category;
        self
    }
}

impl Op for SendBroadcast {
    type Response = Receipt;

    const NAME: &'static str = "broadcast";
    const DESCRIPTION: &'static str =
        "Sends a short notice that every other session receives once.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Receipt> {
        handle.broadcast(self.category, &self.text)
    }
}

/// A request for the session's unread broadcasts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TakeInbox {}

impl TakeInbox {
    /// Creates the request.
    pub fn new() -> Self {
        Self::default()
    }
}

/// A list of broadcasts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Inbox {
    /// The broadcasts, oldest first.
    pub broadcasts: Vec<Broadcast>,
}

impl Op for TakeInbox {
    type Response = Inbox;

    const NAME: &'static str = "inbox";
    const DESCRIPTION: &'static str =
        "Returns the session's unread broadcasts, and marks them as read.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Inbox> {
        Ok(Inbox { broadcasts: handle.inbox()? })
    }
}
