//! Set-up that the parts of the stress benchmark share.

use anyhow::Result;
use tempfile::TempDir;
use trilith::{Handle, Memory, Message};
use trilith_benches::store::{open_owner_session, recall_and_render};
use trilith_benches::timing::Latencies;

/// Returns the owner's session in a new store, and the directory that must outlive the session.
pub fn create_store() -> Result<(TempDir, Handle)> {
    let directory = tempfile::tempdir()?;
    let owner = open_owner_session(&Memory::open(&directory)?)?;
    Ok((directory, owner))
}

/// Repeats `messages` without end, each time in new sessions.
pub fn repeat_messages(messages: &[Message]) -> impl Iterator<Item = Message> {
    (0..).flat_map(move |round| {
        messages.iter().map(move |message| {
            let session = format!("{round}{}", message.session);
            Message::new(session, &message.speaker, message.at, &message.text)
        })
    })
}

/// Prints the latency of recalling and rendering `queries` with warm caches.
pub fn report_recall(title: &str, handle: &Handle, queries: &[String]) -> Result<()> {
    let latencies = Latencies::measure_warm(queries, |query| recall_and_render(handle, query))?;
    println!("{title}: {latencies}");
    Ok(())
}
