//! [`Session`], the host's description of a conversation, from which its scope is computed.

mod openclaw;

pub use openclaw::OpenClawChat;
use serde::{Deserialize, Serialize};

/// A conversation and its audience.
///
/// Each constructor takes the host's `key` for the conversation. Recall treats turns with the same
/// key as one thread. The key does not affect access.
///
/// ```
/// # use trilith_core::Session;
/// let customer = Session::direct("chat-81", "telegram:4711").profile("support");
/// assert_eq!(customer.key(), "chat-81");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    key: String,
    pub(crate) profile: Option<String>,
    pub(crate) audience: Audience,
    pub(crate) speaker: Option<String>,
    /// The only agent that may open the session, if its key names one.
    pub(crate) agent: Option<String>,
}

/// Who can read a session's replies. Each variant has a constructor on [`Session`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Audience {
    Local,
    Direct(String),
    Room(String),
    Scheduled,
    Subagent(Box<Audience>),
    Sandboxed,
    Incognito,
    Webhook,
    Unknown,
}

impl Session {
    fn new(key: impl Into<String>, audience: Audience) -> Self {
        Self { key: key.into(), profile: None, audience, speaker: None, agent: None }
    }

    /// A session with the owner, on this machine.
    pub fn local(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Local)
    }

    /// A one-to-one chat with the person that `identity` names, such as `telegram:4711`.
    pub fn direct(key: impl Into<String>, identity: impl Into<String>) -> Self {
        Self::new(key, Audience::Direct(identity.into()))
    }

    /// A group chat or a channel, such as `slack:C024`.
    pub fn room(key: impl Into<String>, room: impl Into<String>) -> Self {
        Self::new(key, Audience::Room(room.into()))
    }

    /// A scheduled job.
    pub fn scheduled(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Scheduled)
    }

    /// A subagent that `parent` started. Its scope is never wider than the parent's.
    pub fn subagent(key: impl Into<String>, parent: &Self) -> Self {
        Self::new(key, Audience::Subagent(Box::new(parent.audience.clone())))
    }

    /// A session in a sandbox. It has no memory.
    pub fn sandboxed(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Sandboxed)
    }

    /// A session that the user does not want recorded. It has no memory.
    pub fn incognito(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Incognito)
    }

    /// A session that a webhook started. It has no memory.
    pub fn webhook(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Webhook)
    }

    /// A session whose audience the host cannot identify. It has no memory.
    pub fn unknown(key: impl Into<String>) -> Self {
        Self::new(key, Audience::Unknown)
    }

    /// Separates this person's memory from their memory under the agent's other profiles.
    #[must_use]
    pub fn profile(self, profile: impl Into<String>) -> Self {
        Self { profile: Some(profile.into()), ..self }
    }

    /// Sets the speaker in a room, so that forgetting that person also erases these turns.
    #[must_use]
    pub fn speaker(self, identity: impl Into<String>) -> Self {
        Self { speaker: Some(identity.into()), ..self }
    }

    /// The person in a direct chat, or the speaker in a room.
    pub fn identity(&self) -> Option<&str> {
        match &self.audience {
            Audience::Direct(identity) => Some(identity),
            _ => self.speaker.as_deref(),
        }
    }

    /// The host's key for the conversation.
    pub fn key(&self) -> &str {
        &self.key
    }
}
