//! `ingest` and `forget` keep a forgotten question, and the answers to it, out of the store.

use std::time::Duration;

use trilith::{Handle, Kind, Message};

use crate::support::{Fixture, Result, parse_time};

const QUESTION: &str = "I filed for bankruptcy";
const ANSWER: &str = "Sorry about the bankruptcy";

fn build_message(session: &str, speaker: &str, time_of_day: &str, text: &str) -> Message {
    Message::new(session, speaker, parse_time(&format!("2026-05-01T{time_of_day}:00Z")), text)
}

fn build_question(session: &str) -> Message {
    build_message(session, "Noor", "10:00", QUESTION)
}

fn list_message_texts(session: &Handle) -> Result<Vec<String>> {
    let messages = session.list(Kind::Message, None, usize::MAX)?;
    Ok(messages.into_iter().map(|message| message.content.text).collect())
}

fn forget_first_message(session: &Handle) -> Result {
    session.forget(session.list(Kind::Message, None, 1)?[0].id)?;
    Ok(())
}

/// A store that has ingested `question` and then forgotten it.
fn create_store_with_forgotten(question: Message) -> Result<(Fixture, Handle)> {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.ingest([question])?;
    forget_first_message(&owner)?;
    Ok((memory, owner))
}

#[test]
fn ingest_blocks_new_answers_to_forgotten_question() -> Result {
    let (_memory, owner) = create_store_with_forgotten(build_question("ticket"))?;
    let ingested = owner.ingest([
        build_question("ticket"),
        build_message("other", "assistant", "10:00", "Another session"),
        build_message("ticket", "assistant", "10:01", ANSWER),
        build_message("ticket", "bot", "10:02", "A bankruptcy lasts a year"),
        build_message("ticket", "Noor", "10:03", "Any news?"),
        build_message("ticket", "assistant", "10:04", "None yet"),
    ])?;
    assert_eq!(list_message_texts(&owner)?, ["Another session", "Any news?", "None yet"]);
    assert_eq!(ingested.forgotten, 3);
    Ok(())
}

#[test]
fn ingest_blocks_answer_to_forgotten_question_with_same_id_at_another_time() -> Result {
    let (_memory, owner) = create_store_with_forgotten(build_question("ticket").id("1"))?;
    let ingested = owner.ingest([
        build_message("ticket", "Noor", "17:07", QUESTION).id("1"),
        build_message("ticket", "assistant", "17:08", ANSWER).id("2"),
    ])?;
    assert_eq!((ingested.added, ingested.forgotten), (0, 2));
    Ok(())
}

#[test]
fn ingest_stores_assistant_message_outside_answer_window() -> Result {
    for time_of_day in ["09:59", "11:01"] {
        let (_memory, owner) = create_store_with_forgotten(build_question("ticket"))?;
        let reminder = build_message("ticket", "assistant", time_of_day, "A reminder");
        owner.ingest([build_question("ticket"), reminder])?;
        assert_eq!(list_message_texts(&owner)?, ["A reminder"], "{time_of_day}");
    }
    Ok(())
}

#[test]
fn running_ingest_blocks_message_forgotten_after_its_start() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.ingest([build_question("ticket")])?;
    let slow_stream = std::iter::once_with(|| {
        forget_first_message(&owner).unwrap();
        std::thread::sleep(Duration::from_millis(2));
        build_question("copy of ticket")
    });
    assert_eq!(owner.ingest(slow_stream)?.forgotten, 1);
    Ok(())
}

#[test]
fn forgetting_question_erases_answers_of_model_speaker() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.ingest([
        build_question("ticket"),
        build_message("ticket", "Bot", "10:01", ANSWER),
        build_message("ticket", "Teo", "10:02", "Any news?"),
        build_message("ticket", "Bot", "10:03", "None yet"),
    ])?;
    forget_first_message(&owner)?;
    assert_eq!(list_message_texts(&owner)?, ["Any news?", "None yet"]);
    Ok(())
}

#[test]
fn forgetting_message_of_model_speaker_keeps_its_next_message() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.ingest([
        build_message("ticket", "bot", "10:00", ANSWER),
        build_message("ticket", "bot", "10:01", "A reminder"),
    ])?;
    forget_first_message(&owner)?;
    assert_eq!(list_message_texts(&owner)?, ["A reminder"]);
    Ok(())
}
