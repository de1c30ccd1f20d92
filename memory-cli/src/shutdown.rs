//! Closes the store when a command ends or receives a signal, so that the outbox does not count
//! the exit as a crash of the running job.

use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use trilith::Memory;

use crate::args::Command;
use crate::output;
use crate::server::http;

/// How long an exit waits for running jobs. A job that takes longer stays pending.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
/// The shell's exit code for an interrupted command.
const INTERRUPTED_EXIT_CODE: i32 = 130;

static OPEN_STORE: Mutex<Option<Memory>> = Mutex::new(None);

fn lock_open_store() -> MutexGuard<'static, Option<Memory>> {
    OPEN_STORE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes `memory` the store that [`close_store`] and a signal close.
pub fn register_store(memory: Memory) -> Memory {
    *lock_open_store() = Some(memory.clone());
    memory
}

/// Closes the registered store. Blocks if a signal is already ending the process.
pub fn close_store() {
    let memory = lock_open_store().take();
    if let Some(memory) = memory {
        close_with_timeout(memory);
    }
}

fn close_with_timeout(memory: Memory) {
    let (sender, receiver) = mpsc::channel();
    let close = move || {
        let result = memory.close();
        drop(memory);
        sender.send(result)
    };
    if std::thread::Builder::new().spawn(close).is_ok()
        && let Ok(Err(error)) = receiver.recv_timeout(CLOSE_TIMEOUT)
    {
        output::print_warning(error);
    }
}

/// If `command` runs jobs, makes SIGINT and SIGTERM close the store before the process exits.
///
/// `serve` handles these signals itself, and then returns.
pub fn install_signal_handler(command: &Command) -> std::io::Result<()> {
    let exit_code = match command {
        Command::Mcp { .. } | Command::Pipe => 0,
        Command::Sync(args) if !args.once && !args.off => 0,
        Command::Import(args) if args.watch => 0,
        Command::Index { .. } | Command::Outbox { action: Some(_) } => INTERRUPTED_EXIT_CODE,
        _ => return Ok(()),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let signal = runtime.block_on(async { http::listen_for_stop_signal() })?;
    let wait_for_signal = move || {
        runtime.block_on(signal);
        // The lock is held until the exit, so that the main thread cannot report success first.
        let mut open_store = lock_open_store();
        if let Some(memory) = open_store.take() {
            close_with_timeout(memory);
        }
        std::process::exit(exit_code)
    };
    std::thread::Builder::new().name("trilith-signal".into()).spawn(wait_for_signal).map(drop)
}
