//! Stores with many spaces, with one long session, or with concurrent writes.

use anyhow::Result;
use trilith::{Handle, Memory, Message, Session, Turn};
use trilith_benches::timing::{Latencies, measure_milliseconds};

use crate::support::{create_store, repeat_messages, report_recall};

const MESSAGES_PER_PARTICIPANT: usize = 10;

pub fn report_many_participants(messages: &[Message], questions: &[String]) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let agent = Memory::open(&directory)?.agent("main")?;
    let open_session =
        |index: usize| agent.session(Session::direct("chat", format!("telegram:{index}")));
    for (index, batch) in messages.chunks(MESSAGES_PER_PARTICIPANT).enumerate() {
        open_session(index).ingest(batch.iter().cloned())?;
    }
    let participant_count = messages.len() / MESSAGES_PER_PARTICIPANT;
    let latencies = Latencies::measure_cold(questions, |question| {
        Ok(open_session(fastrand::usize(..participant_count)).recall(question)?)
    })?;
    println!("{participant_count} participants, each new to the process: {latencies}");
    Ok(())
}

pub fn report_single_session(messages: &[Message], questions: &[String]) -> Result<()> {
    let (_directory, owner) = create_store()?;
    owner.ingest(
        messages
            .iter()
            .map(|message| Message::new("one", &message.speaker, message.at, &message.text)),
    )?;
    report_recall("one session", &owner, questions)
}

/// Builds a store with one transaction for each turn, and then recalls and captures on two threads.
pub fn report_single_captures(messages: &[Message], questions: &[String]) -> Result<()> {
    let (_directory, owner) = create_store()?;
    let turns: Vec<_> = messages
        .chunks(2)
        .enumerate()
        .map(|(index, pair)| Turn::new(index.to_string(), &pair[0].text, &pair[1].text))
        .collect();
    let latencies = Latencies::measure_cold(&turns, |turn| Ok(owner.capture(turn.clone())?))?;
    println!("{} single captures: {latencies}", turns.len());
    report_recall("recall after those captures", &owner, questions)?;

    let latencies = std::thread::scope(|scope| {
        let other_thread = scope.spawn(|| run_conversation(&owner, "a", questions));
        run_conversation(&owner, "b", questions)?;
        other_thread.join().expect("the conversation thread panicked")
    })?;
    println!("while two threads recall and capture in turn: {latencies}");
    Ok(())
}

/// Recalls and then captures each question. Returns the latencies of the recalls.
fn run_conversation(owner: &Handle, id_prefix: &str, questions: &[String]) -> Result<Latencies> {
    let mut milliseconds = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        milliseconds.push(measure_milliseconds(|| Ok(owner.recall(question)?))?);
        owner.capture(Turn::new(format!("{id_prefix}{index}"), question, "Noted."))?;
    }
    Ok(milliseconds.into())
}

pub fn report_recall_during_ingest(messages: &[Message], questions: &[String]) -> Result<()> {
    let (_directory, owner) = create_store()?;
    owner.ingest(messages.iter().cloned())?;
    let ingested_count = 2 * messages.len();
    let milliseconds = std::thread::scope(|scope| {
        let ingest_thread =
            scope.spawn(|| owner.ingest(repeat_messages(messages).take(ingested_count)));
        let mut milliseconds = Vec::new();
        for question in questions.iter().cycle().take_while(|_| !ingest_thread.is_finished()) {
            milliseconds.push(measure_milliseconds(|| Ok(owner.recall(question)?))?);
        }
        ingest_thread.join().expect("the ingest thread panicked")?;
        anyhow::Ok(milliseconds)
    })?;
    println!("during an ingest of {ingested_count} more: {}", Latencies::from(milliseconds));
    Ok(())
}
