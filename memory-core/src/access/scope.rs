//! [`Scope`], the list of spaces that one handle may read and write.

use super::policy::{Policy, is_shared_group};
use crate::model::{Error, Name, Pseudonym, Refusal, Result, Space};

/// The spaces that one handle may read and write.
#[derive(Clone, Debug)]
pub struct Scope {
    pub(super) agent: Name,
    /// The session's key, and its [`Scope::listener`].
    pub(super) session: Option<(String, Pseudonym)>,
    /// The person or the room, as the host names them.
    pub(super) address: Option<String>,
    pub(super) speaker: Option<Pseudonym>,
    pub(super) readable_spaces: Vec<Space>,
    pub(super) reads_groups: bool,
    pub(super) writable_spaces: Vec<Space>,
    pub(super) writes_shared_groups: bool,
    pub(super) conversation: Result<Space, Refusal>,
    /// The session's profile, if it is not a valid [`Name`]. The scope is then empty.
    pub(super) invalid_profile: Option<String>,
}

impl Scope {
    /// The agent that is acting.
    pub fn agent(&self) -> &Name {
        &self.agent
    }

    /// The session's key, if the handle has a session.
    pub fn session(&self) -> Option<&str> {
        self.session.as_ref().map(|(key, _)| key.as_str())
    }

    /// The identity of the person, or the name of the room, whose space stores the session's turns.
    /// The owner has none.
    pub fn address(&self) -> Option<&str> {
        self.address.as_deref()
    }

    /// The pseudonym that identifies the session as a recipient of broadcasts.
    #[doc(hidden)]
    pub fn listener(&self) -> Option<Pseudonym> {
        self.session.as_ref().map(|(_, listener)| *listener)
    }

    /// The person who is speaking, in a room.
    #[doc(hidden)]
    pub fn speaker(&self) -> Option<Pseudonym> {
        self.speaker
    }

    /// Whether the handle may read `space`.
    pub fn can_read(&self, space: &Space) -> bool {
        self.readable_spaces.contains(space)
            || (self.reads_groups && matches!(space, Space::Group(_)))
    }

    /// Whether the handle may write `space`.
    pub fn can_write(&self, space: &Space) -> bool {
        let is_shared = matches!(space, Space::Group(group) if is_shared_group(group));
        self.writable_spaces.contains(space) || (self.writes_shared_groups && is_shared)
    }

    /// Checks that the session's profile, if it has one, is a valid [`Name`].
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`], which names the profile.
    pub fn check_profile(&self) -> Result<()> {
        let advice = "use up to 64 letters and digits, with `-_.:@` between them";
        match &self.invalid_profile {
            Some(profile) => Err(Error::invalid("profile", profile, advice)),
            None => Ok(()),
        }
    }

    /// [`Scope::conversation`], for an operation that cannot proceed without it.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for an invalid profile, or else [`Error::Refused`].
    pub fn require_conversation(&self) -> Result<&Space> {
        self.check_profile()?;
        self.conversation().map_err(Error::Refused)
    }

    /// Checks that the handle may write `space`.
    ///
    /// # Errors
    ///
    /// [`Error::Denied`], which says who may write it, or [`Error::Invalid`] for an invalid
    /// profile.
    pub fn check_write(&self, space: &Space) -> Result<()> {
        if self.can_write(space) {
            return Ok(());
        }
        self.check_profile()?;
        let who = match self.session {
            Some(_) => format!("this session of agent `{}`", self.agent),
            None => format!("agent `{}`", self.agent),
        };
        let orchestrator_only = "only the orchestrator and its owner's sessions may; \
            `access.orchestrator` in trilith.toml names that agent, and is `main` by default";
        let advice = match space {
            Space::Shared => orchestrator_only,
            Space::Group(group) if is_shared_group(group) => orchestrator_only,
            Space::Private(_) | Space::Group(_) => "only that agent and its owner's sessions may",
            Space::Broadcasts => "only agents and their owner's sessions may",
            _ => "only its own sessions may",
        };
        Err(Error::Denied { who, space: space.clone(), advice })
    }

    /// The participant's or room's space that stores this session's turns.
    ///
    /// # Errors
    ///
    /// The reason why the session has no such space.
    pub fn conversation(&self) -> Result<&Space, Refusal> {
        self.conversation.as_ref().map_err(|refusal| *refusal)
    }

    /// The reason why the handle can read no space at all, if that is the case.
    pub fn refusal(&self) -> Option<Refusal> {
        self.conversation().err().filter(|_| self.readable_spaces.is_empty())
    }

    /// The scope of a job on `space`. It reads and writes that space, and for a group also reads
    /// all other groups.
    #[doc(hidden)]
    pub fn for_job(agent: &Name, space: &Space) -> Self {
        let reads_groups = matches!(space, Space::Group(_));
        Self {
            reads_groups,
            ..Self::deny_all(agent, Refusal::NoSession).with_read_write(space.clone())
        }
    }

    /// The readable spaces other than the groups, and whether every group is readable too.
    #[doc(hidden)]
    pub fn get_readable_spaces(&self) -> (&[Space], bool) {
        (&self.readable_spaces, self.reads_groups)
    }

    /// The scope of the default agent in a session with an unknown audience: it allows nothing.
    pub(crate) fn without_access() -> Self {
        Self::deny_all(&Policy::default().orchestrator, Refusal::Unknown)
    }

    /// A scope that allows nothing. `refusal` is the reason why it has no conversation space.
    pub(super) fn deny_all(agent: &Name, refusal: Refusal) -> Self {
        Self {
            agent: agent.clone(),
            session: None,
            address: None,
            speaker: None,
            readable_spaces: Vec::new(),
            reads_groups: false,
            writable_spaces: Vec::new(),
            writes_shared_groups: false,
            conversation: Err(refusal),
            invalid_profile: None,
        }
    }

    /// A scope that reads the team's spaces, and writes the group of `agent`.
    pub(super) fn allow_team(agent: &Name, refusal: Refusal) -> Self {
        Self {
            readable_spaces: vec![Space::Shared, Space::Broadcasts],
            reads_groups: true,
            writable_spaces: vec![Space::Group(agent.clone())],
            ..Self::deny_all(agent, refusal)
        }
    }

    pub(super) fn with_read_write(mut self, space: Space) -> Self {
        self.readable_spaces.push(space.clone());
        self.writable_spaces.push(space);
        self
    }

    pub(super) fn with_conversation(self, space: Space) -> Self {
        Self { conversation: Ok(space.clone()), ..self.with_read_write(space) }
    }
}
