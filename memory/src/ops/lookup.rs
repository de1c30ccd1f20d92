//! Checks whether a store has ever used a name, so that a front end can report a misspelling.

use trilith_core::{Result, Space};

use crate::api::Handle;

/// Whether the handle's agent has ever stored a file, an entry, a graph record or a conversation.
pub fn is_known_agent(handle: &Handle) -> Result<bool> {
    let agent = handle.scope().agent();
    handle.store().read(|snapshot| {
        for space in [Space::Private(agent.clone()), Space::Group(agent.clone())] {
            if snapshot.find_space_id(&space)?.is_some() {
                return Ok(true);
            }
        }
        Ok(snapshot.list_spaces()?.iter().any(|(_, space)| space.agent() == Some(agent)))
    })
}

/// Whether anything has ever been stored in the space of the handle's user or room.
pub fn is_known_participant(handle: &Handle) -> Result<bool> {
    let Ok(space) = handle.scope().conversation() else { return Ok(false) };
    handle.store().read(|snapshot| Ok(snapshot.find_space_id(space)?.is_some()))
}
