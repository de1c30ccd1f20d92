//! Input that is submitted again after it was stored or forgotten, by this version or in format 1.

use trilith::sync::{IncomingEvent, Position, Replica};
use trilith::{Captured, Entry, Forget, Handle, Memory, Message, RecordId, Session, Turn};

use crate::support::{Fixture, Result, parse_time, unpack_store};

/// Format 1 kept the first, and masked the second, which the current rules keep.
const TEXTS: [&str; 2] = ["Пароль от почты: Xk29vLm4", "the secret project2030 starts"];
const TIME: &str = "2026-03-01T10:00:00Z";
const OWNER_SPACE: &str = "participant/owner/main/default";

/// An export that format 1 wrote after it stored [`list_messages`] for the owner.
const STORED_EXPORT: &str = include_str!("../stores/format1_messages/stored.jsonl");
/// The same, after it forgot them and an entry with the key `sqlite:main.sqlite:1`.
const FORGOTTEN_EXPORT: &str = include_str!("../stores/format1_messages/forgotten.jsonl");

/// Each text without an id, and with its index as the id.
fn list_messages() -> Vec<Message> {
    let mut messages = Vec::new();
    for (index, text) in TEXTS.into_iter().enumerate() {
        let message = Message::new("s1", "user", parse_time(TIME), text);
        messages.extend([message.clone(), message.id(index.to_string())]);
    }
    messages
}

fn import_export(export: &str) -> Result<(Fixture, Handle)> {
    let memory = Fixture::new();
    memory.import(export.as_bytes())?;
    let session = memory.main_agent().session(Session::local("s1"));
    Ok((memory, session))
}

/// Feeds each text as a turn, and returns the number of records that were added or changed.
fn feed_turns(memory: &Fixture, session: &Handle) -> Result<u64> {
    let mut feed = memory.feed("transcripts")?;
    for (index, text) in TEXTS.into_iter().enumerate() {
        feed.turn(session, Turn::new(index.to_string(), text, "").at(parse_time(TIME)))?;
    }
    let counts = feed.finish_and_sweep()?;
    Ok(counts.added + counts.changed)
}

#[test]
fn messages_stored_in_format_1_are_unchanged() -> Result {
    let (memory, session) = import_export(STORED_EXPORT)?;
    assert_eq!(session.ingest(list_messages())?.unchanged, 4);
    assert_eq!(session.capture(Turn::new("0", TEXTS[0], ""))?, Captured::Unchanged);
    assert_eq!(feed_turns(&memory, &session)?, 0);
    Ok(())
}

#[test]
fn messages_forgotten_in_format_1_stay_forgotten() -> Result {
    let (memory, session) = import_export(FORGOTTEN_EXPORT)?;
    assert_eq!(session.ingest(list_messages())?.forgotten, 4);
    assert_eq!(session.capture(Turn::new("0", TEXTS[0], "Noted."))?, Captured::Unchanged);
    assert_eq!(feed_turns(&memory, &session)?, 0);
    Ok(())
}

/// The lines of [`FORGOTTEN_EXPORT`] that erase something in [`OWNER_SPACE`].
fn list_tombstone_lines() -> impl Iterator<Item = &'static str> {
    FORGOTTEN_EXPORT.lines().filter(|line| line.contains(OWNER_SPACE))
}

#[test]
fn messages_forgotten_in_format_1_stay_forgotten_after_migration() -> Result {
    let directory = tempfile::tempdir()?;
    unpack_store("format1", directory.path())?;
    let connection = rusqlite::Connection::open(directory.path().join("memory.db"))?;
    connection.execute("INSERT OR IGNORE INTO spaces VALUES (NULL, ?, 0)", [OWNER_SPACE])?;
    for line in list_tombstone_lines() {
        let event: serde_json::Value = serde_json::from_str(line)?;
        let id: RecordId = serde_json::from_value(event["change"]["op"]["erase"]["id"].clone())?;
        let insert = "INSERT INTO tombstones SELECT ?, ?, ?, id, 1 FROM spaces WHERE name = ?";
        connection.execute(insert, (id.to_bytes(), i64::MAX, u32::MAX, OWNER_SPACE))?;
    }
    drop(connection);

    let session = Memory::open(&directory)?.agent("main")?.session(Session::local("s1"));
    assert_eq!(session.ingest(list_messages())?.forgotten, 4);
    Ok(())
}

#[test]
fn messages_forgotten_in_format_1_stay_forgotten_after_sync() -> Result {
    let memory = Fixture::new();
    let replica = Replica::new(&memory, &[OWNER_SPACE.parse()?])?;
    replica.join_stream("team")?;
    let events = (1..).zip(list_tombstone_lines()).map(|(sequence, line)| IncomingEvent {
        position: Position { sequence, fingerprint: 0 },
        space: OWNER_SPACE.parse().ok(),
        bytes: line.into(),
    });
    replica.receive_events(&replica.spaces()[0], 0, &Vec::from_iter(events), 0)?;
    assert_eq!(memory.owner_session().ingest(list_messages())?.forgotten, 4);
    Ok(())
}

#[test]
fn messages_forgotten_in_format_1_stay_forgotten_after_later_export() -> Result {
    let mut export = Vec::new();
    import_export(FORGOTTEN_EXPORT)?.0.export(&mut export)?;
    let (_memory, session) = import_export(&String::from_utf8(export)?)?;
    assert_eq!(session.ingest(list_messages())?.forgotten, 4);
    Ok(())
}

#[test]
fn messages_stored_in_format_1_stay_forgotten_after_later_forget() -> Result {
    let (memory, session) = import_export(STORED_EXPORT)?;
    memory.forget(&Forget::Owner)?;
    assert_eq!(session.ingest(list_messages())?.forgotten, 4);
    let other_form = Message::new("s2", "user", parse_time(TIME), TEXTS[1]).id("other");
    assert_eq!(session.ingest([other_form])?.forgotten, 1);
    Ok(())
}

#[test]
fn id_forgotten_in_format_1_accepts_new_text() -> Result {
    let (_memory, session) = import_export(FORGOTTEN_EXPORT)?;
    let captured = session.capture(Turn::new("0", "Пароль от банка: Zq81mNb7", ""))?;
    assert!(matches!(captured, Captured::Stored { masked: 1, .. }), "{captured:?}");
    Ok(())
}

#[test]
fn entry_forgotten_in_format_1_stays_forgotten() -> Result {
    let (memory, _) = import_export(FORGOTTEN_EXPORT)?;
    let (agent, mut feed) = (memory.main_agent(), memory.feed("rows")?);
    feed.entry(&agent.entries()?, Entry::new("sqlite:main.sqlite:1", TEXTS[1]), false)?;
    assert_eq!(feed.finish()?.added, 0);
    Ok(())
}

#[test]
fn turns_forgotten_as_the_owners_are_not_imported_for_their_sender() -> Result {
    let (memory, _) = import_export(FORGOTTEN_EXPORT)?;
    let sender = memory.main_agent().session(Session::direct("s1", "signal:7"));
    assert_eq!(feed_turns(&memory, &sender)?, 0);
    Ok(())
}

#[test]
fn forgetting_a_speaker_does_not_block_the_same_words_from_another() -> Result {
    let memory = Fixture::with_config("[access]\nrooms_with_memory = [\"help\"]");
    let room = Session::room("thread", "help");
    let capture_turn = |session: Session, id: &str| {
        memory
            .main_agent()
            .session(session)
            .capture(Turn::new(id, "Yes", "Booked.").at(parse_time(TIME)))
    };
    capture_turn(room.clone().speaker("ana"), "1")?;
    memory.forget(&Forget::Person("ana".into()))?;

    assert_eq!(capture_turn(room.clone().speaker("ana"), "2")?, Captured::Unchanged);
    assert_eq!(capture_turn(room.clone(), "3")?, Captured::Unchanged);
    assert!(matches!(capture_turn(room.speaker("bob"), "4")?, Captured::Stored { .. }));
    Ok(())
}
