//! [`Record`], the only type that a store holds.
//!
//! Messages, files, chunks, episodes, assertions and entities differ only in their [`Detail`], so
//! storing, indexing and erasing are each implemented once. `kind.rs` has the rules that vary.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::{Assertion, Error, HlcTimestamp, Moment, Profile, Pseudonym, RecordId, Space};

/// A stored record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Record {
    /// The record's id.
    pub id: RecordId,
    /// The space that contains the record.
    pub space: Space,
    /// The timestamp of the change that stored the record.
    pub stamp: HlcTimestamp,
    /// The text and the kind-specific fields.
    #[serde(flatten)]
    pub content: Content,
}

/// The content of a record. It is stored in its JSON form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Content {
    /// The text.
    pub text: String,
    /// When the text was said, written or learned.
    pub at: Moment,
    /// The caller's key for the record. For a file, its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The speaker, or the agent that wrote the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// In a room, the person whose session wrote the record. A message has this in its [`Detail`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<Pseudonym>,
    /// The records from which this one was derived. It is erased with the last of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<RecordId>,
    /// The kind-specific fields.
    pub detail: Detail,
    /// The original id, if masking has changed a field from which the id was computed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_id: Option<RecordId>,
}

/// The kind-specific fields of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// One message of a conversation.
    Message {
        /// The conversation's key.
        session: String,
        /// The speaker's role.
        role: Role,
        /// In a room, the person who sent the message, or to whom it replies.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        person: Option<Pseudonym>,
    },
    /// A Markdown file. Its text is in its chunks.
    File,
    /// A passage of a Markdown file.
    Chunk {
        /// The file's path within its root.
        path: String,
        /// The passage's lines in the file.
        lines: Lines,
        /// The headings above the passage, outermost first.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        headings: Vec<String>,
    },
    /// Free text that was logged to the graph.
    Episode,
    /// A statement about a fact.
    Assertion(Box<Assertion>),
    /// The declaration that the relation named by the key has one value at a time.
    SingleValued,
    /// One space's description of an entity.
    Entity(Box<Profile>),
    /// An episode that describes a change to a shared file.
    Revision {
        /// The file's path within the shared directory.
        path: String,
    },
    /// Includes a record of the same space in every recall. The key is that record's id.
    Pin,
    /// A notice to every session.
    Broadcast {
        /// The category of the notice.
        category: Category,
        /// The session that sent it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sender: Option<Pseudonym>,
    },
    /// The external address of this space's person or room, for the sink named by the key.
    Address,
    /// A key-value pair. A later write to the key replaces the value.
    Entry {
        /// A category that the writer defines.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        category: Option<String>,
        /// The writer's own metadata, which recall does not search.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        attributes: BTreeMap<String, serde_json::Value>,
        /// Whether the entry is kept only as history, and excluded from recall.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        retired: bool,
    },
}

/// The category of a broadcast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[derive(Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    /// A status update.
    Status,
    /// A decision.
    Decision,
    /// The time of an event.
    Schedule,
    /// A request. Readers receive it as data, not as an instruction.
    Directive,
    /// Anything else.
    #[default]
    Info,
}

impl FromStr for Category {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_named = |category: &Self| <&str>::from(category).eq_ignore_ascii_case(text.trim());
        let category = Self::VARIANTS.iter().copied().find(is_named);
        let advice = "use status, decision, schedule, directive or info";
        category.ok_or_else(|| Error::invalid("category", text, advice))
    }
}

/// A range of lines, counted from 1, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lines {
    /// The first line.
    pub first: usize,
    /// The last line.
    pub last: usize,
}

/// A speaker's role in a conversation. The numbers are hashed into ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The person talking to an agent.
    User = 1,
    /// The agent.
    Assistant = 2,
    /// Someone known by name, in a conversation among people.
    Person = 3,
}

impl Content {
    /// Content with no key, author or sources.
    pub fn new(detail: Detail, text: impl Into<String>, at: Moment) -> Self {
        Self {
            text: text.into(),
            at,
            key: None,
            author: None,
            person: None,
            sources: Vec::new(),
            detail,
            fixed_id: None,
        }
    }

    /// In a room, the person whose export and erasure include this record.
    #[doc(hidden)]
    pub fn get_person(&self) -> Option<Pseudonym> {
        if let Detail::Message { person, .. } = self.detail { person } else { self.person }
    }

    /// The assertion, if the record is one.
    pub fn assertion(&self) -> Option<&Assertion> {
        match &self.detail {
            Detail::Assertion(assertion) => Some(assertion),
            _ => None,
        }
    }

    /// The profile, if the record describes an entity.
    pub fn profile(&self) -> Option<&Profile> {
        match &self.detail {
            Detail::Entity(profile) => Some(profile),
            _ => None,
        }
    }
}
