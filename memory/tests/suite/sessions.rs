//! The scope of a session's broadcasts, pins and erasures.

use trilith::{Captured, Category, Handle, Kind, Message, Session, Turn};

use crate::support::{Fixture, Result, parse_time};

fn list_message_texts(session: &Handle) -> Result<Vec<String>> {
    let messages = session.list(Kind::Message, None, usize::MAX)?;
    Ok(messages.into_iter().map(|message| message.content.text).collect())
}

fn list_pinned_texts(session: &Handle) -> Result<Vec<String>> {
    Ok(session.recall("hello")?.pinned.into_iter().map(|hit| hit.text).collect())
}

fn has_broadcast_error(outcome: &Captured) -> bool {
    matches!(outcome, Captured::Stored { broadcast: None, broadcast_error: Some(_), .. })
}

#[test]
fn trigger_on_its_own_line_broadcasts_nothing() -> Result {
    let memory = Fixture::new();
    let turn = Turn::new("1", "Shared memory: \n\n0x0052 payroll 600", "That is `ipcs` output.");
    assert!(has_broadcast_error(&memory.owner_session().capture(turn)?));
    assert_eq!(memory.main_agent().count(Kind::Broadcast)?, 0);
    Ok(())
}

#[test]
fn requested_broadcast_ends_at_any_line_break() -> Result {
    let memory = Fixture::new();
    let room = memory.main_agent().session(Session::room("room", "slack:C1"));
    for (index, line_break) in ["\r\n", "\r", "\u{85}", "\u{2028}"].into_iter().enumerate() {
        let message = format!("Broadcast: lunch {index}{line_break}my salary is private");
        memory.owner_session().capture(Turn::new(index.to_string(), message, "Sent."))?;
        assert_eq!(room.inbox()?[0].text, format!("lunch {index}"));
    }
    Ok(())
}

#[test]
fn turn_older_than_delivery_window_reports_broadcast_error() -> Result {
    let memory = Fixture::new();
    let turn = Turn::new("1", "Broadcast: the lift is out", "Sent.").at(parse_time("2026-06-13"));
    assert!(has_broadcast_error(&memory.owner_session().capture(turn)?));
    Ok(())
}

#[test]
fn broadcast_of_future_turn_is_delivered_for_one_day() -> Result {
    let memory = Fixture::new();
    let turn = Turn::new("1", "Broadcast: the lift is out", "Sent.").at(parse_time("2029-01-01"));
    memory.owner_session().capture(turn)?;
    assert_eq!(memory.main_agent().session(Session::local("early")).inbox()?.len(), 1);
    memory.advance_hours(25);
    assert!(memory.main_agent().session(Session::local("late")).inbox()?.is_empty());
    Ok(())
}

#[test]
fn profiles_with_one_session_key_each_get_a_broadcast() -> Result {
    let memory = Fixture::new();
    let open_session =
        |profile| memory.main_agent().session(Session::local("chat").profile(profile));
    open_session("work").broadcast(Category::Info, "the lift is out")?;
    for (profile, expected_count) in [("WORK", 0), ("home", 1), ("default", 1), ("Home", 0)] {
        assert_eq!(open_session(profile).inbox()?.len(), expected_count, "{profile}");
    }
    assert!(memory.main_agent().session(Session::local("chat")).inbox()?.is_empty());
    Ok(())
}

#[test]
fn forgetting_named_speakers_message_erases_its_answer() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let messages = [
        ("Noor", "I filed for bankruptcy"),
        ("assistant", "Sorry about the bankruptcy"),
        ("Noor", "Any news?"),
        ("assistant", "None yet"),
    ];
    let at = parse_time("2026-05-01");
    owner.ingest(messages.map(|(speaker, text)| Message::new("ticket", speaker, at, text)))?;
    owner.forget(owner.list(Kind::Message, None, 1)?[0].id)?;
    assert_eq!(list_message_texts(&owner)?, ["Any news?", "None yet"]);
    Ok(())
}

#[test]
fn forgetting_message_erases_answer_that_a_retry_added() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.capture(Turn::new("1", "I filed for bankruptcy", ""))?;
    owner.capture(Turn::new("2", "Any news?", ""))?;
    memory.advance_hours(2);
    owner.capture(Turn::new("1", "I filed for bankruptcy", "Sorry about the bankruptcy"))?;
    owner.forget(owner.list(Kind::Message, None, 1)?[0].id)?;
    assert_eq!(list_message_texts(&owner)?, ["Any news?"]);
    Ok(())
}

#[test]
fn long_pinned_file_is_served_from_its_top_after_each_edit() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let sections: Vec<_> = (0..50).map(|index| format!("# Rule {index}\nBe kind.")).collect();
    let body = sections.join("\n\n");
    owner.files().write("rules.md", &body)?;
    owner.pin(owner.files().id("rules.md")?)?;
    for first_section in ["# Refunds\nNever.", "# Refunds\nWithin a week."] {
        owner.files().write("rules.md", &format!("{first_section}\n\n{body}"))?;
        let uncached_texts = list_pinned_texts(&owner)?;
        assert_eq!(uncached_texts[0], first_section);
        assert_eq!(uncached_texts[1..], sections[..31]);
        assert_eq!(list_pinned_texts(&owner)?, uncached_texts);
    }
    Ok(())
}
