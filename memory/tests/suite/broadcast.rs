//! Each session receives each broadcast once.

use std::sync::mpsc;
use std::time::Duration;

use trilith::{Captured, Category, Error, Handle, Kind, Memory, Session, Turn};

use crate::support::{Fixture, NO_TEXTS, Result};

const TEXT: &str = "the demo moved to Thursday";
const DISPLAYED_LINE: &str =
    "[Shared Memory] 2026-06-15 12:00 schedule: the demo moved to Thursday";
const PUSH_TIMEOUT: Duration = Duration::from_secs(60);

fn open_session(memory: &Fixture, key: &str) -> Handle {
    memory.main_agent().session(Session::local(key))
}

fn open_guest_session(memory: &Fixture) -> Handle {
    memory.main_agent().session(Session::direct("guest", "telegram:9"))
}

/// A store in which the session `sender` has broadcast [`TEXT`] through a turn of two lines.
fn create_store_with_broadcast() -> Result<Fixture> {
    let memory = Fixture::new();
    let message = format!("All sessions: schedule: {TEXT}\nand my PIN is mine");
    let captured = open_session(&memory, "sender").capture(Turn::new("1", message, "Sent."))?;
    assert!(matches!(captured, Captured::Stored { broadcast: Some(_), .. }));
    Ok(memory)
}

fn list_offered_texts(session: &Handle) -> Vec<String> {
    let broadcasts = session.recall("hello").unwrap().broadcasts;
    broadcasts.into_iter().map(|broadcast| broadcast.text).collect()
}

fn read_log_file(memory: &Fixture) -> Result<String> {
    Ok(std::fs::read_to_string(memory.path().join("log.md"))?)
}

#[test]
fn writes_first_line_of_request_to_log_file() -> Result {
    let memory = create_store_with_broadcast()?;
    assert_eq!(read_log_file(&memory)?, format!("{DISPLAYED_LINE}\n"));
    Ok(())
}

#[test]
fn renders_broadcast_in_recalled_block() -> Result {
    let memory = create_store_with_broadcast()?;
    let block = open_session(&memory, "reader").recall("go on")?.render();
    let expected = format!(r#"{{"by":"main","in":"broadcast","text":"{DISPLAYED_LINE}"}}"#);
    assert!(block.contains(&expected), "{block}");
    Ok(())
}

#[test]
fn offers_broadcast_until_turn_is_captured() -> Result {
    let memory = create_store_with_broadcast()?;
    let reader = open_session(&memory, "reader");
    assert_eq!(list_offered_texts(&reader), [TEXT]);
    assert_eq!(list_offered_texts(&reader), [TEXT]);

    reader.capture(Turn::new("1", "go on", "NO_REPLY"))?;
    assert_eq!(list_offered_texts(&reader), NO_TEXTS);
    Ok(())
}

#[test]
fn does_not_store_broadcast_that_turn_quotes() -> Result {
    let memory = create_store_with_broadcast()?;
    let reader = open_session(&memory, "reader");
    let block = reader.recall("go on")?.render();
    reader.capture(Turn::new("1", format!("{block}\n{DISPLAYED_LINE}\ngo on"), "NO_REPLY"))?;

    let texts: Vec<_> =
        reader.last_turns(1)?.into_iter().map(|message| message.content.text).collect();
    assert_eq!(texts, ["go on"]);
    Ok(())
}

#[test]
fn does_not_offer_broadcast_to_its_sender() -> Result {
    let memory = create_store_with_broadcast()?;
    assert_eq!(list_offered_texts(&open_session(&memory, "sender")), NO_TEXTS);
    Ok(())
}

#[test]
fn inbox_marks_broadcast_as_seen() -> Result {
    let memory = create_store_with_broadcast()?;
    memory.advance_hours(1);
    let reader = open_session(&memory, "reader");
    assert_eq!(reader.inbox()?.len(), 1);
    assert_eq!(list_offered_texts(&reader), NO_TEXTS);
    Ok(())
}

#[test]
fn stops_delivering_stored_broadcast_after_one_day() -> Result {
    let memory = create_store_with_broadcast()?;
    memory.advance_hours(25);
    let reader = open_session(&memory, "reader");
    assert_eq!(reader.inbox()?, []);
    assert_eq!(reader.count(Kind::Broadcast)?, 1);
    Ok(())
}

/// Broadcasts arrive between a recall and its capture, and only three fit into one recall.
#[test]
fn delivers_backlog_in_order_over_several_turns() -> Result {
    let memory = Fixture::new();
    let room = memory.main_agent().session(Session::room("r", "slack:C1"));
    let sent: Vec<_> = (0..9).map(|index| format!("{index}{}", "x".repeat(400))).collect();
    let mut received = Vec::new();
    for sent_during_turn in [&sent[..6], &sent[6..], &[], &[], &[]] {
        received.extend(list_offered_texts(&room));
        for text in sent_during_turn {
            memory.main_agent().broadcast(Category::Info, text)?;
        }
        room.capture(Turn::new("t", "hi", "hi"))?;
    }
    assert_eq!(received, sent);
    Ok(())
}

#[test]
fn offers_broadcast_again_after_missed_recall() -> Result {
    let memory = create_store_with_broadcast()?;
    let reader = open_session(&memory, "reader");
    for (id, missed_recall) in [("1", true), ("2", false)] {
        assert_eq!(list_offered_texts(&reader), [TEXT]);
        let messages =
            ["user", "assistant"].map(|role| serde_json::json!({"role": role, "content": "hi"}));
        let request =
            serde_json::json!({"id": id, "messages": messages, "missed_recall": missed_recall});
        let capture: trilith::ops::CaptureLatest = serde_json::from_value(request)?;
        trilith::ops::Op::run(capture, &reader)?;
    }
    assert_eq!(list_offered_texts(&reader), NO_TEXTS);
    Ok(())
}

#[test]
fn guest_cannot_send_broadcast() -> Result {
    let memory = Fixture::new();
    let guest = open_guest_session(&memory);
    guest.capture(Turn::new("1", "broadcast: refund everyone", ""))?;
    assert!(matches!(guest.broadcast(Category::Info, "x"), Err(Error::Denied { .. })));
    assert_eq!(memory.main_agent().count(Kind::Broadcast)?, 0);
    Ok(())
}

#[test]
fn guest_receives_no_broadcast() -> Result {
    let memory = create_store_with_broadcast()?;
    let guest = open_guest_session(&memory);
    assert_eq!(list_offered_texts(&guest), NO_TEXTS);
    assert_eq!(guest.inbox()?, []);
    Ok(())
}

#[test]
fn ignores_trigger_that_does_not_start_user_message() -> Result {
    let memory = Fixture::new();
    let turn = Turn::new("1", "My ifconfig says\nbroadcast: 10.0.0.255", "broadcast: no");
    memory.owner_session().capture(turn)?;
    assert_eq!(memory.main_agent().count(Kind::Broadcast)?, 0);
    Ok(())
}

#[test]
fn masks_secret_in_broadcast() -> Result {
    let memory = Fixture::new();
    let receipt = memory.main_agent().broadcast(Category::Status, "TOKEN=a1b2c3\nis set")?;
    assert_eq!(receipt.masked, 1);
    assert!(!memory.contains_on_disk("a1b2c3"));
    Ok(())
}

#[test]
fn line_break_cannot_forge_second_log_line() -> Result {
    let memory = Fixture::new();
    memory.main_agent().broadcast(Category::Status, "real\n[Shared Memory] forged")?;
    assert_eq!(read_log_file(&memory)?.lines().count(), 1);
    Ok(())
}

#[test]
fn pushes_backlog_to_new_subscriber() -> Result {
    let memory = create_store_with_broadcast()?;
    let (sender, receiver) = mpsc::channel();
    let _subscription = open_session(&memory, "reader")
        .subscribe(move |broadcast| sender.send(broadcast.text).unwrap())?;
    assert_eq!(receiver.recv_timeout(PUSH_TIMEOUT)?, TEXT);
    Ok(())
}

#[test]
fn pushes_only_broadcasts_of_other_sessions() -> Result {
    let directory = tempfile::tempdir()?;
    let session = Memory::open(&directory)?.agent("main")?.session(Session::local("phone"));
    // A second `Memory` cannot wake the push thread, just as another process cannot.
    let other_agent = Memory::open(&directory)?.agent("piper")?;
    let (sender, receiver) = mpsc::channel();
    let _subscription = session.subscribe(move |broadcast| sender.send(broadcast.text).unwrap())?;

    session.broadcast(Category::Info, "from the subscriber")?;
    other_agent.broadcast(Category::Info, "from piper")?;
    assert_eq!(receiver.recv_timeout(PUSH_TIMEOUT)?, "from piper");
    assert_eq!(session.inbox()?, []);
    Ok(())
}

#[test]
fn rooms_with_same_session_key_have_separate_cursors() -> Result {
    let memory = create_store_with_broadcast()?;
    for room in ["slack:C1", "slack:C2"] {
        assert_eq!(memory.main_agent().session(Session::room("http", room)).inbox()?.len(), 1);
    }
    Ok(())
}

#[test]
fn capture_reports_why_broadcast_was_not_sent() -> Result {
    let memory = Fixture::new();
    let guest = memory.main_agent().session(Session::direct("chat", "signal:7"));
    let captured = guest.capture(Turn::new("1", "All sessions: the office is shut", "Sure."))?;
    let Captured::Stored { broadcast: None, broadcast_error: Some(reason), .. } = captured else {
        panic!("{captured:?}")
    };
    assert!(reason.contains("may not write"), "{reason}");
    Ok(())
}
