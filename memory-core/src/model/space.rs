//! Spaces, the units of access control. Every record is in exactly one.

use std::fmt;
use std::str::FromStr;

use strum::{EnumDiscriminants, IntoStaticStr};
use unicode_normalization::UnicodeNormalization;

use super::{Error, Name, Pseudonym};

/// A set of records that share their readers and writers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, EnumDiscriminants)]
#[strum_discriminants(name(SpaceKind), derive(IntoStaticStr), strum(serialize_all = "snake_case"))]
#[strum_discriminants(doc = "The variants of [`Space`], without their fields.")]
#[non_exhaustive]
pub enum Space {
    /// An agent's private files.
    Private(Name),
    /// The team's shared files.
    Shared,
    /// A group of the graph.
    Group(Name),
    /// One person's conversations with one agent, and the facts about them.
    Participant {
        /// The agent.
        agent: Name,
        /// The agent's profile.
        profile: Name,
        /// The person.
        who: Pseudonym,
    },
    /// One agent's memory of one group chat or channel.
    Room {
        /// The agent.
        agent: Name,
        /// The room.
        room: Pseudonym,
    },
    /// The broadcast log.
    Broadcasts,
}

impl SpaceKind {
    /// The first segment of the name of every space of this kind.
    pub(crate) fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Space {
    /// The variant, without its fields.
    pub fn kind(&self) -> SpaceKind {
        self.into()
    }

    /// The agent whose files, group or conversations the space holds.
    pub fn agent(&self) -> Option<&Name> {
        match self {
            Self::Private(agent)
            | Self::Group(agent)
            | Self::Participant { agent, .. }
            | Self::Room { agent, .. } => Some(agent),
            Self::Shared | Self::Broadcasts => None,
        }
    }

    /// Whether the space holds a person's or a room's conversations.
    pub fn is_conversation(&self) -> bool {
        matches!(self, Self::Participant { .. } | Self::Room { .. })
    }

    /// Whether the space's name depends on the store's salt.
    #[doc(hidden)]
    pub fn is_salted(&self) -> bool {
        self.is_conversation() && !matches!(self, Self::Participant { who: Pseudonym::OWNER, .. })
    }
}

// A `Name` has no slash, so this format is unambiguous. It is hashed into ids and must not change.
impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Private(agent) => write!(f, "private/{agent}"),
            Self::Shared => f.write_str("shared"),
            Self::Group(group) => write!(f, "group/{group}"),
            Self::Participant { agent, profile, who } => {
                write!(f, "participant/{who}/{agent}/{profile}")
            }
            Self::Room { agent, room } => write!(f, "room/{room}/{agent}"),
            Self::Broadcasts => f.write_str("broadcasts"),
        }
    }
}

impl FromStr for Space {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::invalid("space", text, "write it as `shared` or `group/piper`");

        Ok(match text.split('/').collect::<Vec<_>>()[..] {
            ["private", agent] => Self::Private(agent.parse()?),
            ["shared"] => Self::Shared,
            ["group", group] => Self::Group(group.parse()?),
            ["participant", who, agent, profile] => Self::Participant {
                agent: agent.parse()?,
                profile: profile.parse()?,
                who: who.parse()?,
            },
            ["room", room, agent] => Self::Room { agent: agent.parse()?, room: room.parse()? },
            ["broadcasts"] => Self::Broadcasts,
            _ => return Err(invalid()),
        })
    }
}

super::serde_as_text!(Space);

/// A set of spaces, written as a space's name with `*` for any one segment.
///
/// ```
/// # use trilith_core::SpacePattern;
/// let owners_chats: SpacePattern = "participant/owner/*/*".parse()?;
/// assert!(owners_chats.matches(&"participant/owner/piper/default".parse()?));
/// assert!("participant".parse::<SpacePattern>().is_err());
/// # Ok::<(), trilith_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpacePattern {
    text: String,
    kind: SpaceKind,
}

impl SpacePattern {
    /// Whether `space` matches this pattern.
    pub fn matches(&self, space: &Space) -> bool {
        let name = space.to_string();
        let mut part_pairs = self.text.split('/').zip(name.split('/'));
        part_pairs.all(|(expected, actual)| expected == "*" || expected == actual)
    }

    /// The kind of every space that the pattern matches.
    pub fn kind(&self) -> SpaceKind {
        self.kind
    }

    /// Whether the pattern matches the conversations of every agent.
    pub fn has_wildcard_agent(&self) -> bool {
        matches!(self.kind, SpaceKind::Participant | SpaceKind::Room)
            && self.text.split('/').nth(2) == Some("*")
    }
}

impl FromStr for SpacePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let advice = "write shared, broadcasts, private/AGENT, group/AGENT, room/*/AGENT or \
            participant/WHO/AGENT/PROFILE, with * for any one part after the first";
        // "owner" is valid as every part but the first.
        let example = text.split('/').map(|part| if part == "*" { "owner" } else { part });
        match example.collect::<Vec<_>>().join("/").parse::<Space>() {
            Ok(space) => Ok(Self { text: text.to_lowercase().nfc().collect(), kind: space.kind() }),
            Err(_) => Err(Error::invalid("spaces", text, advice)),
        }
    }
}

impl fmt::Display for SpacePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

super::serde_as_text!(SpacePattern);
