//! [`Hit`], one result of a recall.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Signal;
use crate::model::{KnownEntity, Lines, Moment, RecordId, When};

/// The source of a hit.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Layer {
    /// An agent's private Markdown.
    Private,
    /// The team's shared Markdown.
    Shared,
    /// Episodes and facts.
    Graph,
    /// Captured turns.
    Conversation,
    /// Notices to every session.
    Broadcast,
    /// A host's own layer, by name.
    #[serde(untagged)]
    Host(String),
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "private",
            Self::Shared => "shared",
            Self::Graph => "graph",
            Self::Conversation => "conversation",
            Self::Broadcast => "broadcast",
            Self::Host(name) => name,
        })
    }
}

/// One memory that recall found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The record's id. A hit from a host's layer has none.
    pub id: Option<RecordId>,
    /// The key that the record's writer gave it.
    pub key: Option<String>,
    /// The source of the hit.
    pub layer: Layer,
    /// The text.
    pub text: String,
    /// The relevance to the query, from 0 to 1.
    pub score: f32,
    /// When the text was said, written or learned.
    pub at: Option<Moment>,
    /// The speaker or author.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The session of a message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The file of a passage, within its root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The lines of a passage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<Lines>,
    /// When a fact began to hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<When>,
    /// When a fact stopped or will stop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<When>,
    /// The entity, if the hit is the description of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<Box<KnownEntity>>,
    /// Whether the hit describes the past: a fact that has ended, or a change to a file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub history: bool,
    /// Each signal's contribution to `score`, largest first, if the caller requested them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explain: Vec<Reason>,
}

impl Hit {
    /// Creates a hit with a score of 0 and no optional fields.
    pub fn new(layer: Layer, text: impl Into<String>) -> Self {
        Self {
            id: None,
            key: None,
            layer,
            text: text.into(),
            score: 0.0,
            at: None,
            author: None,
            session: None,
            path: None,
            lines: None,
            from: None,
            until: None,
            entity: None,
            history: false,
            explain: Vec::new(),
        }
    }
}

/// One signal's contribution to a score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reason {
    /// The signal.
    pub signal: Signal,
    /// The signal's value for this hit.
    pub value: f32,
    /// `value` times the signal's weight.
    pub points: f32,
}
