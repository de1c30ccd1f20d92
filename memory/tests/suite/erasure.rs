//! What stays erased, what a returning user may store again, and what retention and pins keep.

use trilith::{
    Captured, Entity, Entry, Episode, Error, Fact, Forget, Handle, Kind, Message, Session, Turn,
};

use crate::support::{Fixture, Result, parse_time};

const DIAGNOSIS: &str = "The scan found a cyst";

fn open_guest(memory: &Fixture) -> Handle {
    memory.main_agent().session(Session::direct("chat", "signal:7"))
}

/// A store in which the guest said [`DIAGNOSIS`] on 2 May 2026 at 23:30 UTC, and was then forgotten.
fn create_store_with_forgotten_guest() -> Result<Fixture> {
    let memory = Fixture::new();
    let message =
        Message::new("s1", "user", parse_time("2026-05-02T23:30:00Z"), DIAGNOSIS).id("m1");
    open_guest(&memory).ingest([message])?;
    memory.forget(&Forget::Person("signal:7".into()))?;
    Ok(memory)
}

fn list_pinned_texts(handle: &Handle) -> Result<Vec<String>> {
    Ok(handle.recall("anything")?.pinned.into_iter().map(|hit| hit.text).collect())
}

#[test]
fn ingest_blocks_forgotten_message_in_another_form() -> Result {
    let memory = create_store_with_forgotten_guest()?;
    let copies = [
        Message::new("s1", "user", parse_time("2026-05-02T23:30:00Z"), DIAGNOSIS),
        Message::new("s1", "user", parse_time("2026-05-02T23:30:00-10:00"), DIAGNOSIS).id("m1"),
        Message::new("other", "Ida", parse_time("2026-05-02T23:30:04+13:00"), DIAGNOSIS).id("77"),
        Message::new("s1", "user", parse_time("2026-05-02"), "the scan  found\na cyst"),
    ];
    let ingested = open_guest(&memory).ingest(copies)?;
    assert_eq!((ingested.forgotten, ingested.added, ingested.unchanged), (4, 0, 0));
    Ok(())
}

#[test]
fn dated_capture_and_feed_block_forgotten_message() -> Result {
    let memory = create_store_with_forgotten_guest()?;
    let (guest, turn) =
        (open_guest(&memory), Turn::new("9", DIAGNOSIS, "A cyst?").at(parse_time("2026-05-03")));
    assert_eq!(guest.capture(turn.clone())?, Captured::Unchanged);
    let mut feed = memory.feed("transcripts")?;
    feed.turn(&guest, turn)?;
    feed.finish()?;
    assert_eq!(guest.count(Kind::Message)?, 0);
    Ok(())
}

#[test]
fn export_carries_block_on_forgotten_message() -> Result {
    let (destination, mut export) = (Fixture::new(), Vec::new());
    create_store_with_forgotten_guest()?.export(&mut export)?;
    destination.import(&export[..])?;
    let copy = Message::new("s2", "user", parse_time("2026-05-03"), DIAGNOSIS);
    assert_eq!(open_guest(&destination).ingest([copy])?.forgotten, 1);
    Ok(())
}

#[test]
fn stores_same_words_from_another_day() -> Result {
    let memory = create_store_with_forgotten_guest()?;
    let message = Message::new("s2", "user", parse_time("2026-05-20"), DIAGNOSIS);
    assert_eq!(open_guest(&memory).ingest([message])?.added, 1);
    Ok(())
}

/// Whether `text` dated `new_time` is blocked once the same text dated `forgotten_time` is forgotten.
fn is_blocked(text: &str, forgotten_time: &str, new_time: &str) -> Result<bool> {
    let memory = Fixture::new();
    let guest = open_guest(&memory);
    guest.ingest([Message::new("s1", "user", parse_time(forgotten_time), text)])?;
    memory.forget(&Forget::Person("signal:7".into()))?;
    Ok(guest.ingest([Message::new("s2", "user", parse_time(new_time), text)])?.forgotten == 1)
}

#[test]
fn stores_backdated_repetition_of_forgotten_words() -> Result {
    for (text, forgotten_time, new_time) in [
        ("yes", "2026-05-02T09:30:00Z", "2026-05-02T09:31:00Z"),
        ("yes", "2026-05-02T09:30:00Z", "2026-05-02T15:00:00Z"),
        ("ok thanks", "2026-05-02T09:30:00Z", "2026-05-01T09:30:00Z"),
        ("yes", "2026-05-02T09:30:00Z", "2026-05-03"),
        (DIAGNOSIS, "2026-05-02T09:30:00Z", "2026-05-02T11:07:00Z"),
        (DIAGNOSIS, "2026-05-02T09:30:00Z", "2026-05-03T09:30:00Z"),
        (DIAGNOSIS, "2026-05-02", "2026-05-03"),
    ] {
        assert!(!is_blocked(text, forgotten_time, new_time)?, "{text} at {new_time}");
    }
    Ok(())
}

#[test]
fn blocks_forgotten_words_with_reformatted_time() -> Result {
    for (text, forgotten_time, new_time) in [
        ("yes", "2026-05-02T23:30:41.5-11:00", "2026-05-04T00:30:41+14:00"),
        ("yes", "2026-05-02T09:30:41-03:30", "2026-05-02T09:30:00+05:45"),
        ("yes", "2026-05-02T23:59:59Z", "2026-05-03T00:00:01Z"),
        ("yes", "2026-05-02", "2026-05-02T18:12:00Z"),
        ("yes", "1969-12-31T18:12:00-05:00", "1969-12-31"),
        (DIAGNOSIS, "2026-05-02T09:37:10Z", "2026-05-02T15:22:10"),
    ] {
        assert!(is_blocked(text, forgotten_time, new_time)?, "{text} at {new_time}");
    }
    Ok(())
}

#[test]
fn large_forget_finishes_while_another_process_holds_journal_lock() -> Result {
    let memory = Fixture::new();
    let build_message =
        |index| Message::new("s", "user", parse_time("2026"), format!("remark {index}"));
    memory.owner_session().ingest((0..600).map(build_message))?;
    let lock_file = std::fs::File::create(memory.path().join("erasure.lock"))?;
    lock_file.lock()?;

    memory.forget(&Forget::Owner)?;
    assert_eq!(memory.owner_session().count(Kind::Message)?, 0);
    Ok(())
}

#[test]
fn stores_same_words_dated_after_forget() -> Result {
    let memory = Fixture::new();
    let guest = open_guest(&memory);
    guest.capture(Turn::new("1", DIAGNOSIS, ""))?;
    memory.forget(&Forget::Person("signal:7".into()))?;
    guest.capture(Turn::new("2", DIAGNOSIS, ""))?;
    memory.advance_hours(2);
    guest.ingest([Message::new("s2", "user", parse_time("2026-06-15T13:00:00Z"), DIAGNOSIS)])?;
    assert_eq!(guest.count(Kind::Message)?, 2);
    Ok(())
}

#[test]
fn corrected_turn_keeps_answer_that_forgotten_turn_had() -> Result {
    let memory = Fixture::new();
    let chat = memory.owner_session();
    chat.capture(Turn::new("5", "My locker is 41", "Got it."))?;
    chat.forget(chat.last_turns(1)?[0].id)?;
    let corrected = Turn::new("5", "My locker is 14", "Got it.");
    chat.capture(corrected.clone())?;

    assert_eq!(chat.capture(corrected)?, Captured::Unchanged);
    let texts: Vec<_> = chat.last_turns(9)?.into_iter().map(|record| record.content.text).collect();
    assert_eq!(texts, ["My locker is 14", "Got it."]);
    Ok(())
}

#[test]
fn forgotten_episode_key_accepts_only_new_words() -> Result {
    let memory = Fixture::new();
    let guest = open_guest(&memory);
    let log = |text: &str| guest.graph().log(Episode::new(text).key("visit-1"));
    guest.forget(log(DIAGNOSIS)?.id)?;

    assert!(matches!(log(DIAGNOSIS), Err(Error::Forgotten { .. })));
    assert_eq!(log("The scan was clear")?.id, log("The scan was clear")?.id);
    assert_eq!(guest.count(Kind::Episode)?, 1);
    Ok(())
}

#[test]
fn ingest_reports_expired_messages_as_blocked() -> Result {
    let memory = Fixture::new();
    let message = Message::new("s", "Ida", parse_time("2021"), "An old remark");
    memory.owner_session().ingest([message.clone()])?;
    memory.forget(&Forget::Before(parse_time("2022")))?;
    let ingested = memory.owner_session().ingest([message])?;
    assert_eq!((ingested.forgotten, ingested.unchanged), (1, 0));
    Ok(())
}

#[test]
fn retention_erases_notes_of_guests_only() -> Result {
    let memory = Fixture::with_config("time_zone = 'UTC'\nretention_days = 7");
    open_guest(&memory).graph().log("guestnote")?;
    memory.owner_session().graph().private()?.log("ownernote")?;
    memory.advance_hours(8 * 24);
    memory.drain()?;
    assert!(!memory.contains_on_disk("guestnote"));
    assert_eq!(memory.owner_session().count(Kind::Episode)?, 1);
    Ok(())
}

#[test]
fn retention_keeps_value_that_replaced_pinned_fact() -> Result {
    let memory = Fixture::new();
    let chat = memory.owner_session();
    chat.graph().declare_single_valued("takes")?;
    let mut fact_ids = Vec::new();
    for (year, drug) in [("2022", "warfarin"), ("2023", "apixaban")] {
        chat.ingest([Message::new("s", "user", parse_time(year), format!("I now take {drug}"))])?;
        let source = chat.list(Kind::Message, None, 9)?.pop().unwrap().id;
        let fact = Fact::new("Ida", "takes", drug).since(parse_time(year)).source(source);
        fact_ids.push(chat.graph().assert(fact)?.id);
    }
    chat.pin(fact_ids[0])?;
    memory.forget(&Forget::Before(parse_time("2025")))?;
    assert_eq!(list_pinned_texts(&chat)?, ["Ida takes apixaban"]);
    Ok(())
}

#[test]
fn refuses_pin_over_limit() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let pin_episode = |index: u32| agent.pin(agent.graph().log(format!("Rule {index}"))?.id);
    (0..32).try_for_each(pin_episode)?;
    assert!(pin_episode(32).unwrap_err().to_string().contains("maximum of 32"));
    assert_eq!(list_pinned_texts(&agent)?.len(), 32);
    Ok(())
}

#[test]
fn pins_of_retired_entries_are_neither_served_nor_counted() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    for index in 0..40 {
        let mut entry = Entry::new(format!("sprint {index}"), "goal");
        agent.pin(agent.entries()?.put(entry.clone())?.id)?;
        entry.retired = true;
        agent.entries()?.put(entry)?;
    }
    agent.pin(agent.graph().log("Current goal")?.id)?;
    assert_eq!(list_pinned_texts(&agent)?, ["Current goal"]);
    Ok(())
}

#[test]
fn serves_pins_of_every_readable_space() -> Result {
    let memory = Fixture::new();
    for name in ["main", "piper"] {
        let agent = memory.agent(name)?;
        for index in 0..20 {
            agent.pin(agent.graph().log(format!("Rule {index} of {name}"))?.id)?;
        }
    }
    assert_eq!(list_pinned_texts(&memory.main_agent())?.len(), 40);
    Ok(())
}

#[test]
fn unpins_fact_by_id_that_recall_shows() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    agent.graph().declare_single_valued("desk")?;
    agent.pin(agent.graph().assert(Fact::new("Ida", "desk", "4").since(parse_time("2022")))?.id)?;
    agent.graph().assert(Fact::new("Ida", "desk", "9").since(parse_time("2023")))?;
    agent.unpin(agent.recall("anything")?.pinned[0].id.unwrap())?;
    assert_eq!(list_pinned_texts(&agent)?, [""; 0]);
    Ok(())
}

#[test]
fn item_removed_at_its_source_loses_its_pin() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let mut feed = memory.feed("crm")?;
    feed.entry(&agent.entries()?, Entry::new("motto", "first"), false)?;
    feed.finish_and_sweep()?;
    agent.pin(agent.entries()?.get("motto")?.unwrap().id)?;
    memory.feed("crm")?.finish_and_sweep()?;

    agent.entries()?.put(Entry::new("motto", "second"))?;
    assert_eq!(list_pinned_texts(&agent)?, [""; 0]);
    Ok(())
}

#[test]
fn import_keeps_entry_that_host_changed_after_source_deletes_it() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let mut feed = memory.feed("crm")?;
    feed.entry(&agent.entries()?, Entry::new("phone", "555 0100"), false)?;
    feed.finish_and_sweep()?;
    agent.entries()?.put(Entry::new("phone", "555 0199"))?;

    assert_eq!(memory.feed("crm")?.finish_and_sweep()?.removed, 0);
    assert_eq!(agent.entries()?.get("phone")?.unwrap().content.text, "555 0199");
    Ok(())
}

#[test]
fn import_of_changed_entity_keeps_fields_that_host_added() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let import = |description: &str| {
        let mut feed = memory.feed("crm")?;
        feed.entity(&agent.graph(), Entity::new("Acme").description(description))?;
        feed.finish_and_sweep()
    };
    import("Pays late")?;
    agent.graph().describe(Entity::new("Acme").attribute("seats", 40))?;
    import("Pays on time")?;

    let acme = agent.graph().entity("Acme")?;
    assert_eq!(acme.description, "Pays on time");
    assert_eq!(acme.profile.attributes["seats"], 40);
    Ok(())
}
