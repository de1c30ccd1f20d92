//! The operations that erase records, together with everything derived from them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::Result;

use super::files::resolve_record_id;
use super::op::{Callers, Effect, Op};
use crate::api::Handle;
use crate::erase::{EraseMode, Forgotten};

/// A request to erase a record or a file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ForgetRecord {
    /// A record's id, a path among the agent's files, or `shared/` and a path among the shared
    /// files.
    pub id: String,
    /// For a chunk or a file, words that select the list items or lines to erase. By default, all
    /// are erased.
    #[serde(default)]
    pub text: Option<String>,
    /// Whether to report what would be erased, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl ForgetRecord {
    /// Creates the request.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), text: None, dry_run: false }
    }

    /// Sets [`text`](field@Self::text).
    #[must_use]
    pub fn text(mut self, text: Option<String>) -> Self {
        self.text = text;
        self
    }

    /// Sets [`dry_run`](field@Self::dry_run).
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }
}

impl Op for ForgetRecord {
    type Response = Forgotten;

    const NAME: &'static str = "forget";
    const DESCRIPTION: &'static str = "Erases a record or a file, and everything derived from it.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<Forgotten> {
        let id = resolve_record_id(handle, &self.id)?;
        handle.erase_record(id, self.text.as_deref(), EraseMode::from_dry_run(self.dry_run))
    }
}

/// A request to erase the turns of the calling session.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ForgetSession {
    /// Whether to report what would be erased, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl ForgetSession {
    /// Creates the request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets [`dry_run`](field@Self::dry_run).
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }
}

impl Op for ForgetSession {
    type Response = Forgotten;

    const NAME: &'static str = "forget_session";
    const DESCRIPTION: &'static str = "Erases the calling session's turns, and everything derived \
        from them. For a room that is no longer in `rooms_with_memory`, use \
        `forget_room_session`.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<Forgotten> {
        handle.erase_session(EraseMode::from_dry_run(self.dry_run))
    }
}

/// A request to erase the turns of one of the agent's sessions in a room.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ForgetRoomSession {
    /// The name of the room.
    pub room: String,
    /// The key of the session. The HTTP server's default key is `http`.
    pub session: String,
    /// Whether to report what would be erased, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl ForgetRoomSession {
    /// Creates the request.
    pub fn new(room: impl Into<String>, session: impl Into<String>) -> Self {
        Self { room: room.into(), session: session.into(), dry_run: false }
    }

    /// Sets [`dry_run`](field@Self::dry_run).
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }
}

impl Op for ForgetRoomSession {
    type Response = Forgotten;

    const NAME: &'static str = "forget_room_session";
    const DESCRIPTION: &'static str = "Erases the turns of one of the agent's sessions in a room, \
        even if the room is no longer in `rooms_with_memory`.";
    const EFFECT: Effect = Effect::Erases;
    const CALLERS: Callers = Callers::AgentOnly;

    fn execute(self, handle: &Handle) -> Result<Forgotten> {
        let mode = EraseMode::from_dry_run(self.dry_run);
        handle.erase_room_session(&self.room, &self.session, mode)
    }
}
