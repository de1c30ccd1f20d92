//! Calls to the library that several benchmarks make.

use anyhow::{Result, ensure};
use trilith::{Handle, Memory, Session};

/// Opens the owner's local session with the agent `main`, which can read every layer.
pub fn open_owner_session(memory: &Memory) -> Result<Handle> {
    Ok(memory.agent("main")?.session(Session::local("bench")))
}

/// Recalls `question` and renders the block. Fails if the recall was degraded, because its time
/// would omit the skipped component.
pub fn recall_and_render(handle: &Handle, question: &str) -> Result<String> {
    let context = handle.recall(question)?;
    ensure!(context.degraded.is_empty(), "the recall was degraded: {:?}", context.degraded);
    Ok(context.render())
}

/// Runs every queued embedding job, and fails if any job fails.
pub fn embed_all_records(memory: &Memory) -> Result<()> {
    let report = memory.drain()?;
    ensure!(report.failed == 0, "embedding failed: {report:?}");
    Ok(())
}

/// The size of the store on disk, in megabytes.
pub fn get_megabytes(memory: &Memory) -> Result<f64> {
    Ok(memory.status()?.bytes as f64 / 1e6)
}
