//! Closing or dropping a store while a job runs.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use trilith::Memory;
use trilith::outbox::OutboxStats;
use trilith::parts::{Delivery, Fault, Sink};

use crate::support::{Result, build_child_command, get_child_store};

/// Signals the start of each delivery, then blocks until the release channel is closed.
struct BlockingSink {
    started: Sender<()>,
    release: Mutex<Receiver<()>>,
}

impl Sink for BlockingSink {
    fn deliver(&self, _: &Delivery) -> std::result::Result<(), Fault> {
        self.started.send(())?;
        let _ = self.release.lock()?.recv();
        Ok(())
    }
}

/// Returns the store, the start signals, and the sender whose drop releases the sink.
fn open_store(directory: &Path, background: bool) -> Result<(Memory, Receiver<()>, Sender<()>)> {
    let (started, starts) = channel();
    let (release_sender, release) = channel();
    let sink = Arc::new(BlockingSink { started, release: release.into() });
    let builder = Memory::builder(directory).background(background);
    Ok((builder.sink("slow", ["group/*".parse()?], sink).open()?, starts, release_sender))
}

#[test]
fn close_waits_for_the_running_job() -> Result {
    let directory = tempfile::tempdir()?;
    let (memory, starts, release) = open_store(directory.path(), true)?;
    memory.agent("main")?.graph().log("in progress")?;
    starts.recv()?;
    std::thread::spawn(move || drop(release));
    memory.close()?;
    assert_eq!(memory.outbox().get_stats()?, OutboxStats::default());
    Ok(())
}

#[test]
fn closed_store_starts_no_job() -> Result {
    let directory = tempfile::tempdir()?;
    let (memory, _starts, release) = open_store(directory.path(), true)?;
    drop(release);
    memory.close()?;
    memory.agent("main")?.graph().log("after the close")?;
    memory.drain()?;
    assert_eq!(memory.outbox().get_stats()?, OutboxStats { pending: 1, dead: 0 });
    Ok(())
}

#[test]
fn exit_after_drop_does_not_count_as_a_crash() -> Result {
    if let Some(directory) = get_child_store() {
        let (memory, starts, release) = open_store(directory.as_ref(), true)?;
        #[cfg(feature = "watch")]
        let _watcher = memory.watch(|_| {})?;
        starts.recv_timeout(std::time::Duration::from_secs(60))?;
        std::mem::forget(release);
        drop(memory);
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let (memory, _starts, release) = open_store(directory.path(), false)?;
    memory.agent("main")?.graph().log("slow to deliver")?;
    for _ in 0..6 {
        let mut process = build_child_command(
            "shutdown::exit_after_drop_does_not_count_as_a_crash",
            directory.path(),
        );
        assert!(process.output()?.status.success());
    }
    drop(release);
    assert_eq!(memory.drain()?.done, 1);
    Ok(())
}
