//! No operation reads or writes outside its handle's scope.

use trilith::{Captured, Error, Fact, FactQuery, Handle, Kind, RecordId, Refusal, Session, Turn};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts};

/// A store in which `tg:ana` has mentioned a biopsy, in a direct chat with the key `dm`.
fn create_store_with_private_turn() -> Result<Fixture> {
    let memory = Fixture::new();
    let ana = memory.main_agent().session(Session::direct("dm", "tg:ana"));
    ana.capture(Turn::new("1", "my biopsy is on Friday", "Good luck on Friday"))?;
    Ok(memory)
}

#[test]
fn recall_in_unknown_session_reports_refusal() -> Result {
    let memory = create_store_with_private_turn()?;
    let context = memory.main_agent().session(Session::unknown("dm")).recall("biopsy")?;
    assert_eq!(context.hits, []);
    assert_eq!(context.refused, Some(Refusal::Unknown));
    Ok(())
}

#[test]
fn room_cannot_read_direct_chat_with_same_name() -> Result {
    let memory = create_store_with_private_turn()?;
    let room = memory.main_agent().session(Session::room("dm", "tg:ana"));
    assert_eq!(recall_texts(&room, "biopsy"), NO_TEXTS);
    Ok(())
}

#[test]
fn capture_in_room_reports_refusal() -> Result {
    let memory = Fixture::new();
    let room = memory.main_agent().session(Session::room("dm", "tg:ana"));
    assert_eq!(room.capture(Turn::new("2", "a", "b"))?, Captured::Refused { why: Refusal::Room });
    Ok(())
}

#[test]
fn other_users_messages_do_not_affect_scores() -> Result {
    let memory = create_store_with_private_turn()?;
    let [ana, ben] = ["tg:ana", "tg:ben"]
        .map(|identity| memory.main_agent().session(Session::direct("dm", identity)));
    let expected_hits = ana.recall("biopsy friday")?.hits;
    for turn_index in 0..20 {
        ben.capture(Turn::new(turn_index.to_string(), "biopsy", "biopsy results"))?;
    }
    assert_eq!(ana.recall("biopsy friday")?.hits, expected_hits);
    Ok(())
}

/// A fact in the group of `author`, whose source is that agent's private note.
struct PrivateSourceSetup {
    author: Handle,
    other_agent: Handle,
    note_id: RecordId,
    fact_id: RecordId,
    _memory: Fixture,
}

fn create_fact_with_private_source() -> Result<PrivateSourceSetup> {
    let memory = Fixture::new();
    let author = Handle::clone(&*memory.agent("a")?);
    let other_agent = Handle::clone(&*memory.agent("b")?);
    author.note("private")?;
    let note_id = author.list(Kind::Chunk, None, 1)?[0].id;
    let fact_id = author.graph().assert(Fact::new("Acme", "pays_by", "wire").source(note_id))?.id;
    Ok(PrivateSourceSetup { author, other_agent, note_id, fact_id, _memory: memory })
}

#[test]
fn denies_change_to_other_agents_fact() -> Result {
    let setup = create_fact_with_private_source()?;
    let graph = setup.other_agent.graph();
    assert!(matches!(graph.end(setup.fact_id), Err(Error::Denied { .. })));
    assert!(matches!(graph.retract(setup.fact_id), Err(Error::Denied { .. })));
    Ok(())
}

#[test]
fn id_of_unreadable_record_is_not_found() -> Result {
    let setup = create_fact_with_private_source()?;
    let (agent, note_id) = (&setup.other_agent, setup.note_id);
    assert!(matches!(agent.graph().retract(note_id), Err(Error::NotFound { .. })));
    assert!(matches!(agent.list(Kind::Chunk, Some(note_id), 1), Err(Error::NotFound { .. })));
    let derived_fact = Fact::new("x", "y", "z").source(note_id);
    assert!(matches!(agent.graph().assert(derived_fact), Err(Error::NotFound { .. })));
    Ok(())
}

#[test]
fn fact_omits_unreadable_sources() -> Result {
    let setup = create_fact_with_private_source()?;
    let query = FactQuery::about("Acme");
    assert_eq!(setup.author.graph().facts(&query)?[0].sources.len(), 1);
    assert_eq!(setup.other_agent.graph().facts(&query)?[0].sources, []);
    Ok(())
}

#[test]
fn denies_removal_of_shared_file_to_other_agents() -> Result {
    let memory = Fixture::new();
    assert!(matches!(memory.agent("b")?.shared().remove("roster.md"), Err(Error::Denied { .. })));
    Ok(())
}

#[test]
fn similar_identities_keep_separate_spaces_across_reopen() -> Result {
    let users = [("a:b", "c"), ("a", "b:c"), ("a", "B:C"), ("a", "owner"), ("a", "b:c/default")];
    let open_chat = |memory: &Fixture, (agent, identity): (&str, &str), key: &str| {
        memory.agent(agent).unwrap().session(Session::direct(key, identity))
    };
    let memory = Fixture::new();
    for user in users {
        open_chat(&memory, user, "old").capture(Turn::new("1", format!("locker {user:?}"), ""))?;
    }

    let memory = memory.reopen_store();
    for user in users {
        let texts = recall_texts(&open_chat(&memory, user, "new"), "locker");
        assert_eq!(texts, [format!("locker {user:?}")]);
    }
    let owner = memory.agent("a")?.session(Session::local("new"));
    assert_eq!(recall_texts(&owner, "locker"), NO_TEXTS);
    Ok(())
}

#[test]
fn rejects_agent_name_that_aliases_directory_or_shared_group() {
    let memory = Fixture::new();
    let names =
        ["", "..", "../main", "a/b", "a\\b", ".a", "a.", "a%3Ab", "User-Main", "system-shared"];
    for name in names {
        assert!(matches!(memory.agent(name), Err(Error::Invalid { .. })), "{name}");
    }
}
