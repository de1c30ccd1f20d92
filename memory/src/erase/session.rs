//! Selecting the turns of a session, whose key is unique only within one space.

use trilith_core::store::{Snapshot, SpaceId};
use trilith_core::{Error, Name, Pseudonym, Record, Result, Scope, Space, limits};

use super::plan::ErasePlan;

/// The fields of [`Forget::Session`](super::Forget::Session).
pub(super) struct SessionSelector<'a> {
    pub(super) key: &'a str,
    pub(super) agent: Name,
    pub(super) identity: Option<&'a str>,
    pub(super) room: Option<&'a str>,
}

/// The messages that one space has under a session key. There is at least one.
struct StoredSession {
    space: Space,
    messages: Vec<Record>,
}

impl ErasePlan<'_> {
    /// Adds the turns of the session of `scope`.
    pub(crate) fn add_session(&mut self, snapshot: &Snapshot<'_>, scope: &Scope) -> Result<()> {
        scope.require_conversation()?;
        let key = scope.session().unwrap_or_default();
        let sessions = self.load_sessions(snapshot, snapshot.list_readable_spaces(scope)?, key)?;
        let mut messages = sessions.into_iter().flat_map(|session| session.messages);
        messages.try_for_each(|message| self.add_record(snapshot, message))
    }

    /// Adds the turns of the session `key` that `agent` stored in `room`, whatever the policy is now.
    pub(crate) fn add_room_session(
        &mut self,
        snapshot: &Snapshot<'_>,
        agent: &Name,
        room: &str,
        key: &str,
    ) -> Result<()> {
        limits::LABEL.check_required_text("room", room)?;
        limits::LABEL.check_required_text("session", key)?;
        let room = snapshot.load_salt()?.hash_room(room);
        let space = Space::Room { agent: agent.clone(), room };
        let Some(space_id) = snapshot.find_space_id(&space)? else { return Ok(()) };
        let sessions = self.load_sessions(snapshot, vec![(space_id, space)], key)?;
        for message in sessions.into_iter().flat_map(|session| session.messages) {
            self.add_record(snapshot, message)?;
        }
        Ok(())
    }

    /// Adds the turns that `selector` names, or fails if its key exists only in other spaces.
    pub(super) fn add_selected_session(
        &mut self,
        snapshot: &Snapshot<'_>,
        selector: &SessionSelector<'_>,
    ) -> Result<()> {
        let SessionSelector { key, ref agent, identity, room } = *selector;
        for (field, value) in [("session", Some(key)), ("identity", identity), ("room", room)] {
            value.map_or(Ok(()), |value| limits::LABEL.check_required_text(field, value))?;
        }
        let salt = snapshot.load_salt()?;
        let pseudonyms = self.file_store.access.list_pseudonyms(identity, &salt);
        let requested_room = room.map(|name| salt.hash_room(name));

        let mut spaces = snapshot.list_spaces()?;
        spaces.retain(|(_, space)| match (space, requested_room) {
            (Space::Room { room, .. }, Some(requested_room)) => *room == requested_room,
            (_, Some(_)) => false,
            (Space::Participant { who, .. }, None) => {
                identity.is_none() || pseudonyms.contains(who)
            }
            (_, None) => true,
        });
        let sessions = self.load_sessions(snapshot, spaces, key)?;

        let is_of_agent = |space: &Space| space.agent() == Some(agent);
        let is_room = |space: &Space| matches!(space, Space::Room { .. });
        let agent_spaces =
            sessions.iter().map(|session| &session.space).filter(|space| is_of_agent(space));
        let has_direct_session = agent_spaces.clone().any(|space| is_direct(space, &pseudonyms));
        let room_count = agent_spaces.filter(|space| is_room(space)).count();
        // The key alone identifies a room only if no other room and no session of the owner has it.
        let is_room_identified = room_count == 1 && !has_direct_session;
        let is_selected = |message: &Record| match (is_room(&message.space), identity) {
            _ if !is_of_agent(&message.space) => false,
            (false, _) => is_direct(&message.space, &pseudonyms),
            (true, Some(_)) => {
                message.content.get_person().is_some_and(|person| pseudonyms.contains(&person))
            }
            (true, None) => is_room_identified,
        };

        let mut unselected_spaces = Vec::new();
        for StoredSession { space, mut messages } in sessions {
            messages.retain(is_selected);
            if messages.is_empty() {
                unselected_spaces.push(space);
            }
            messages.into_iter().try_for_each(|message| self.add_record(snapshot, message))?;
        }
        if self.is_empty() && !unselected_spaces.is_empty() {
            return Err(Error::invalid("session", key, build_advice(&unselected_spaces, selector)));
        }
        unselected_spaces
            .retain(|space| identity.is_none() && is_of_agent(space) && is_room(space));
        let describe = |space| format!("the session with the same key in `{space}`; name its room");
        self.external_copies.extend(unselected_spaces.iter().map(describe));
        Ok(())
    }

    fn load_sessions(
        &self,
        snapshot: &Snapshot<'_>,
        spaces: Vec<(SpaceId, Space)>,
        key: &str,
    ) -> Result<Vec<StoredSession>> {
        // A key that holds a credential is stored masked, except in stores of format 1.
        let masked_key = self.file_store.masker.to_stored_identifier(key);
        let mut keys = vec![key, &masked_key];
        keys.dedup();
        let mut sessions = Vec::new();
        for (space_id, space) in spaces.into_iter().filter(|(_, space)| space.is_conversation()) {
            let index = self.file_store.keywords.load_doc_values_index(snapshot, space_id)?;
            let mut messages = Vec::new();
            for ordinal in keys.iter().flat_map(|key| index.get_session_ordinals(key)) {
                messages.extend(snapshot.load_record(space_id.slot(*ordinal))?);
            }
            if !messages.is_empty() {
                sessions.push(StoredSession { space, messages });
            }
        }
        Ok(sessions)
    }
}

/// Whether `space` holds the direct sessions of the person with these `pseudonyms`.
fn is_direct(space: &Space, pseudonyms: &[Pseudonym]) -> bool {
    matches!(space, Space::Participant { who, .. } if pseudonyms.contains(who))
}

/// Says why `selector` matches none of `spaces`, which all have a session with its key.
fn build_advice(spaces: &[Space], selector: &SessionSelector<'_>) -> String {
    let describe_mismatch = |space: &Space| match (space, space.agent()) {
        (_, Some(agent)) if *agent != selector.agent => {
            format!("agent `{agent}` has it, so name that agent")
        }
        (Space::Room { .. }, _) if selector.identity.is_some() => {
            "a room has it, with no turn of this user".into()
        }
        (Space::Room { .. }, _) => "several rooms have it, so name the room".into(),
        _ => "a user other than the owner has it, so name the user".into(),
    };
    let mut reasons: Vec<String> = spaces.iter().map(describe_mismatch).collect();
    reasons.sort();
    reasons.dedup();
    format!("nothing was erased: {}", reasons.join("; "))
}
