//! Which turns the operator's `Forget::Session` selects.

use trilith::{Forget, Forgotten, Session, Turn};

use crate::support::{Fixture, Result};

const KEY: &str = "thread-9";

/// A store in which each session has said its text.
fn create_store<const N: usize>(sessions: [(Session, &str); N]) -> Result<Fixture> {
    let memory = Fixture::with_config("[access]\nrooms_with_memory = [\"choir\", \"band\"]");
    for (session, text) in sessions {
        memory.main_agent().session(session).capture(Turn::new(text, text, ""))?;
    }
    Ok(memory)
}

fn forget_session(
    memory: &Fixture,
    identity: Option<&str>,
    room: Option<&str>,
) -> trilith::Result<Forgotten> {
    let (identity, room) = (identity.map(Into::into), room.map(Into::into));
    memory.forget(&Forget::Session { key: KEY.into(), agent: "main".into(), identity, room })
}

#[test]
fn erases_session_in_every_profile_of_one_person() -> Result {
    let memory = create_store([
        (Session::local(KEY), "quince"),
        (Session::local(KEY).profile("work"), "medlar"),
        (Session::direct(KEY, "noor"), "damson"),
    ])?;
    forget_session(&memory, None, None)?;
    assert_eq!(
        ["quince", "medlar", "damson"].map(|text| memory.contains_on_disk(text)),
        [false, false, true]
    );
    Ok(())
}

#[test]
fn erases_session_of_only_room_with_key() -> Result {
    let memory = create_store([
        (Session::room(KEY, "choir").speaker("noor"), "quince"),
        (Session::room("other", "choir"), "medlar"),
    ])?;
    forget_session(&memory, None, None)?;
    assert_eq!(["quince", "medlar"].map(|text| memory.contains_on_disk(text)), [false, true]);
    Ok(())
}

#[test]
fn erases_only_named_speakers_turns_in_room() -> Result {
    let room = Session::room(KEY, "choir");
    let memory =
        create_store([(room.clone().speaker("noor"), "quince"), (room.speaker("emil"), "medlar")])?;
    forget_session(&memory, Some("noor"), None)?;
    assert_eq!(["quince", "medlar"].map(|text| memory.contains_on_disk(text)), [false, true]);
    Ok(())
}

#[test]
fn key_of_two_rooms_requires_room_name() -> Result {
    let memory = create_store([
        (Session::room(KEY, "choir"), "quince"),
        (Session::room(KEY, "band"), "medlar"),
    ])?;
    let error = forget_session(&memory, None, None).unwrap_err().to_string();
    assert!(error.contains("name the room"), "{error}");
    forget_session(&memory, None, Some("band"))?;
    assert_eq!(["quince", "medlar"].map(|text| memory.contains_on_disk(text)), [true, false]);
    Ok(())
}

#[test]
fn reports_room_that_shares_owners_key() -> Result {
    let memory =
        create_store([(Session::local(KEY), "quince"), (Session::room(KEY, "band"), "medlar")])?;
    assert_eq!(forget_session(&memory, None, None)?.unreachable.len(), 1);
    assert_eq!(["quince", "medlar"].map(|text| memory.contains_on_disk(text)), [false, true]);
    Ok(())
}

#[test]
fn fails_if_only_another_user_or_agent_has_key() -> Result {
    let memory = create_store([(Session::direct(KEY, "noor"), "quince")])?;
    memory.agent("knox")?.session(Session::local(KEY)).capture(Turn::new("1", "medlar", ""))?;
    let error = forget_session(&memory, None, None).unwrap_err().to_string();
    assert!(error.contains("name the user") && error.contains("`knox`"), "{error}");
    Ok(())
}
