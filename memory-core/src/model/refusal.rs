//! [`Refusal`], the reason why a handle cannot recall or capture.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a handle has no memory to recall from, or none to capture into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Refusal {
    /// The handle is an agent's, outside any session.
    NoSession,
    /// The session is a scheduled job or a subagent.
    NoParticipant,
    /// The session is in a room without a memory of its own.
    Room,
    /// The session is sandboxed.
    Sandboxed,
    /// The session is incognito.
    Incognito,
    /// A webhook started the session.
    Webhook,
    /// The host could not identify the session's audience.
    Unknown,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSession => "the handle has no session; open one with `session`",
            Self::NoParticipant => "scheduled jobs and subagents keep no conversations",
            Self::Room => "the room has no memory; list it under `rooms_with_memory`",
            Self::Sandboxed => "sandboxed sessions have no memory",
            Self::Incognito => "incognito sessions have no memory",
            Self::Webhook => "webhook sessions have no memory",
            Self::Unknown => "the session's audience is unknown, so it has no memory",
        })
    }
}
