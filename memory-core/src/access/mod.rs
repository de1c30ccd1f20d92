//! Decides who may read and write each space. No other module does.
//!
//! | Handle                                 | Reads                    | Writes               |
//! |----------------------------------------|--------------------------|----------------------|
//! | Agent                                  | its files, the team's    | its files, its group, broadcasts |
//! | The orchestrator                       | the same                 | also shared files and groups |
//! | An owner's session                     | also the owner's space   | also the owner's space |
//! | Anyone else's direct session           | their space              | their space          |
//! | A scheduled job, an owner's subagent   | the team's               | its agent's group    |
//! | A room                                 | broadcasts               | nothing              |
//! | Sandboxed, incognito, webhook, unknown | nothing                  | nothing              |
//!
//! "The team's" spaces are the shared files, every graph group and the broadcasts.
//!
//! Invariant: a [`Scope`] is an allowlist, so access to any space that it omits is denied.

mod policy;
mod scope;

pub use policy::Policy;
pub use scope::Scope;

use self::policy::{SHARED_GROUPS, is_shared_group};
use crate::model::{
    Audience, Error, Name, Pseudonym, Refusal, Result, Salt, Session, Space, limits,
};

const DEFAULT_PROFILE: &str = "default";

/// Computes scopes from a [`Policy`].
pub struct Access {
    policy: Policy,
}

impl Access {
    /// The space that stores the revisions of shared files. It is a group, so that a guest who may
    /// read those files cannot read text that was removed from them.
    pub fn get_history_space() -> Space {
        Space::Group(Name::new_unchecked(SHARED_GROUPS[1]))
    }

    /// Creates the access rules for `policy`.
    pub fn new(policy: Policy) -> Self {
        Self { policy }
    }

    /// Every pseudonym under which the records of `identity` may be stored. `None` is the owner.
    pub fn list_pseudonyms(&self, identity: Option<&str>, salt: &Salt) -> Vec<Pseudonym> {
        if let Some(identity) = identity.filter(|identity| !self.is_owner(identity)) {
            return vec![salt.hash_identity(identity)];
        }
        // Records from before an identity was listed in `owners` are under that identity's hash.
        let owner_hashes = self.policy.owners.iter().map(|owner| salt.hash_identity(owner));
        owner_hashes.chain([Pseudonym::OWNER]).collect()
    }

    /// The agent that may write `group`.
    pub fn get_group_writer<'a>(&'a self, group: &'a Name) -> &'a Name {
        if is_shared_group(group) { &self.policy.orchestrator } else { group }
    }

    /// The scope of an agent outside any session.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `agent` is the name of a shared group, which the agent would then own.
    pub fn build_agent_scope(&self, agent: &Name) -> Result<Scope> {
        if SHARED_GROUPS.contains(&agent.as_str()) {
            return Err(Error::invalid("agent", agent, "that name is reserved for a shared group"));
        }
        Ok(self.compute_agent_scope(agent))
    }

    /// The scope of `session`, opened by the agent of `agent_scope`. Without `salt`, it is empty.
    pub fn build_session_scope(
        &self,
        agent_scope: &Scope,
        session: &Session,
        salt: Option<&Salt>,
    ) -> Scope {
        let agent = &agent_scope.agent;
        let is_agent_name = |name: &str| name.parse::<Name>().is_ok_and(|name| name == *agent);
        let is_valid =
            session.agent.as_deref().is_none_or(is_agent_name) && is_valid_label(session.key());
        let profile = session.profile.as_deref().unwrap_or(DEFAULT_PROFILE).parse::<Name>().ok();

        // An invalid session fails closed.
        let mut scope = match (&profile, salt) {
            (Some(profile), Some(salt)) if is_valid => {
                self.compute_audience_scope(agent, profile, &session.audience, salt)
            }
            _ => Scope::deny_all(agent, Refusal::Unknown),
        };
        if profile.is_none() {
            scope.invalid_profile = session.profile.clone();
        }
        if let Some(salt) = salt {
            let listener = compute_listener(agent, session, profile.as_ref(), salt);
            scope.session = Some((session.key().into(), listener));
            let speaker = session.speaker.as_deref().filter(|speaker| is_valid_label(speaker));
            scope.speaker = speaker.map(|speaker| salt.hash_identity(speaker));
        }
        scope
    }

    fn is_owner(&self, identity: &str) -> bool {
        self.policy.owners.iter().any(|owner| owner == identity)
    }

    fn compute_agent_scope(&self, agent: &Name) -> Scope {
        let mut scope = Scope::allow_team(agent, Refusal::NoSession)
            .with_read_write(Space::Private(agent.clone()));
        scope.writable_spaces.push(Space::Broadcasts);
        if *agent == self.policy.orchestrator {
            scope.writable_spaces.push(Space::Shared);
            scope.writes_shared_groups = true;
        }
        scope
    }

    fn compute_audience_scope(
        &self,
        agent: &Name,
        profile: &Name,
        audience: &Audience,
        salt: &Salt,
    ) -> Scope {
        let build_participant_space =
            |who| Space::Participant { agent: agent.clone(), profile: profile.clone(), who };
        let deny_all = |refusal| Scope::deny_all(agent, refusal);
        match audience {
            Audience::Direct(name) | Audience::Room(name) if !is_valid_label(name) => {
                deny_all(Refusal::Unknown)
            }
            Audience::Direct(identity) if !self.is_owner(identity) => {
                let space = build_participant_space(salt.hash_identity(identity));
                let mut scope = deny_all(Refusal::Unknown).with_conversation(space);
                if self.policy.guests_read_shared.contains(agent) {
                    scope.readable_spaces.push(Space::Shared);
                }
                Scope { address: Some(identity.clone()), ..scope }
            }
            Audience::Local | Audience::Direct(_) => {
                let spaces =
                    self.list_pseudonyms(None, salt).into_iter().map(build_participant_space);
                let scope = spaces.fold(self.compute_agent_scope(agent), Scope::with_read_write);
                Scope { conversation: Ok(build_participant_space(Pseudonym::OWNER)), ..scope }
            }
            Audience::Room(name) => {
                let scope =
                    Scope { readable_spaces: vec![Space::Broadcasts], ..deny_all(Refusal::Room) };
                if !self.policy.rooms_with_memory.contains(name) {
                    return scope;
                }
                let space = Space::Room { agent: agent.clone(), room: salt.hash_room(name) };
                Scope { address: Some(name.clone()), ..scope.with_conversation(space) }
            }
            Audience::Scheduled => Scope::allow_team(agent, Refusal::NoParticipant),
            Audience::Subagent(parent) => {
                if self.compute_audience_scope(agent, profile, parent, salt).reads_groups {
                    Scope::allow_team(agent, Refusal::NoParticipant)
                } else {
                    deny_all(Refusal::NoParticipant)
                }
            }
            Audience::Sandboxed => deny_all(Refusal::Sandboxed),
            Audience::Incognito => deny_all(Refusal::Incognito),
            Audience::Webhook => deny_all(Refusal::Webhook),
            Audience::Unknown => deny_all(Refusal::Unknown),
        }
    }
}

/// Computes [`Scope::listener`]. It includes the audience, since a host can give two people's
/// sessions the same key, and each must receive a broadcast.
fn compute_listener(
    agent: &Name,
    session: &Session,
    profile: Option<&Name>,
    salt: &Salt,
) -> Pseudonym {
    let audience = match &session.audience {
        Audience::Direct(name) | Audience::Room(name) => name,
        _ => "",
    };
    let mut names = vec![agent.as_str(), session.key(), audience];
    // The default profile is omitted, so that its stored cursors stay valid.
    names.extend(profile.map(Name::as_str).filter(|name| *name != DEFAULT_PROFILE));
    salt.hash_names("session", &names)
}

/// A blank identity would put all users whom the host failed to identify into one space.
fn is_valid_label(label: &str) -> bool {
    limits::LABEL.check_required_text("label", label).is_ok()
}
