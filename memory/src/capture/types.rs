//! The inputs and the result of a capture.

use serde::{Deserialize, Deserializer, Serialize};
use trilith_core::{RecordId, Refusal, When};

/// One completed exchange between the user and the assistant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Turn {
    /// The host's id for the turn, unique within its session. It makes a retry idempotent.
    pub id: String,
    /// The user's message.
    pub user: String,
    /// The assistant's reply.
    pub assistant: String,
    /// The time of the turn. Defaults to the current time.
    #[serde(default)]
    pub at: Option<When>,
}

impl Turn {
    /// Creates a turn that is dated when it is captured.
    pub fn new(
        id: impl Into<String>,
        user: impl Into<String>,
        assistant: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), user: user.into(), assistant: assistant.into(), at: None }
    }

    /// Sets the time of the turn.
    #[must_use]
    pub fn at(self, at: impl Into<When>) -> Self {
        Self { at: Some(at.into()), ..self }
    }
}

/// One message of a past conversation. See [`Handle::ingest`](crate::Handle::ingest).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// An id that is unique within `session`. Without one, equal messages are stored once.
    #[serde(default, deserialize_with = "deserialize_optional_text")]
    pub id: Option<String>,
    /// The key of the conversation.
    #[serde(deserialize_with = "deserialize_text")]
    pub session: String,
    /// The author's name, or blank if unknown. `user` and `assistant` select those roles.
    #[serde(deserialize_with = "deserialize_text")]
    pub speaker: String,
    /// The time of the message.
    pub at: When,
    /// The text of the message.
    #[serde(deserialize_with = "deserialize_text")]
    pub text: String,
}

impl Message {
    /// Creates a message without an id.
    pub fn new(
        session: impl Into<String>,
        speaker: impl Into<String>,
        at: impl Into<When>,
        text: impl Into<String>,
    ) -> Self {
        let (session, speaker, text) = (session.into(), speaker.into(), text.into());
        Self { id: None, session, speaker, at: at.into(), text }
    }

    /// Sets the id.
    #[must_use]
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

/// Accepts a string, a number or null: exports often use numeric ids, and null for missing values.
fn deserialize_optional_text<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::String(text) => Ok(Some(text)),
        serde_json::Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(serde::de::Error::custom(
            "an id, session, speaker or text must be text or a number",
        )),
    }
}

fn deserialize_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(deserialize_optional_text(deserializer)?.unwrap_or_default())
}

/// The result of [`Handle::capture`](crate::Handle::capture).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Captured {
    /// The turn is on disk, and recall finds it by keyword.
    Stored {
        /// The ids of its messages, the user's first. A blank message is not stored.
        ids: Vec<RecordId>,
        /// The number of secrets that were masked.
        masked: usize,
        /// The broadcast that the user asked for, if one was sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        broadcast: Option<RecordId>,
        /// Why the broadcast that the user asked for was not sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        broadcast_error: Option<String>,
    },
    /// Nothing changed: the turn was stored before, was forgotten, is blank, or is a heartbeat.
    Unchanged,
    /// The session has no conversation space.
    Refused {
        /// The reason for the refusal.
        why: Refusal,
    },
}
