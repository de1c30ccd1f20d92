//! Applies a long stream of changes: the calling thread encodes them while another thread writes.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use super::{ApplyResult, EncodedChange, Store};
use crate::model::{Error, Result};

/// The maximum number of encoded changes that wait for the writer thread.
const CHANNEL_CAPACITY: usize = 16_384;

/// Idle timeout after which `write_stream` commits and releases the write lock.
const IDLE_TIMEOUT: Duration = Duration::from_millis(20);

impl Store {
    /// Applies `changes` in one transaction.
    pub fn apply_changes(
        &self,
        changes: impl IntoIterator<Item = EncodedChange>,
    ) -> Result<Vec<ApplyResult>> {
        self.write(|tx| changes.into_iter().map(|change| tx.apply_change(change)).collect())
    }

    /// Applies any number of changes, and commits whenever
    /// [`Tx::should_commit`](super::Tx::should_commit) says so.
    ///
    /// `on_commit` receives each change's tag and result once the change is durable. An error ends
    /// the stream, and the changes that `on_commit` has received stay committed.
    pub fn apply_stream<T: Send>(
        &self,
        changes: impl IntoIterator<Item = Result<(T, EncodedChange)>>,
        on_commit: impl FnMut(T, ApplyResult) + Send,
    ) -> Result<()> {
        let (sender, receiver) = sync_channel(CHANNEL_CAPACITY);
        std::thread::scope(|scope| {
            let writer = std::thread::Builder::new()
                .name("trilith-bulk".into())
                .spawn_scoped(scope, move || self.write_stream(&receiver, on_commit))
                .map_err(Error::io(&self.path))?;
            let send_result = send_all(changes, &sender);
            drop(sender);
            let write_result =
                writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            write_result.and(send_result)
        })
    }

    fn write_stream<T>(
        &self,
        changes: &Receiver<(T, EncodedChange)>,
        mut on_commit: impl FnMut(T, ApplyResult),
    ) -> Result<()> {
        while let Ok(first) = changes.recv() {
            let results = self.write(|tx| {
                let mut results = Vec::new();
                let mut next = Some(first);
                while let Some((tag, change)) = next {
                    results.push((tag, tx.apply_change(change)?));
                    if tx.should_commit() {
                        break;
                    }
                    next = changes.recv_timeout(IDLE_TIMEOUT).ok();
                }
                Ok(results)
            })?;
            for (tag, result) in results {
                on_commit(tag, result);
            }
        }
        Ok(())
    }
}

fn send_all<T>(items: impl IntoIterator<Item = Result<T>>, writer: &SyncSender<T>) -> Result<()> {
    for item in items {
        // A send fails only if the writer thread has stopped, and that thread returns the error.
        if writer.send(item?).is_err() {
            break;
        }
    }
    Ok(())
}
