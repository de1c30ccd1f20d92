//! Times the delivery of broadcasts, the erasure of single messages, and the integrity check.
//!
//! `cargo bench --bench broadcast_and_forget`

use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, ensure};
use trilith::{Agent, Category, Kind, Memory, Session};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::program::ChildProcess;
use trilith_benches::store::open_owner_session;
use trilith_benches::timing::{Latencies, measure_milliseconds};

/// If this variable is set, the process is the subscriber, and the value is the store's directory.
const SUBSCRIBER_STORE_VARIABLE: &str = "TRILITH_BENCH_SUBSCRIBER_STORE";
const BROADCAST_COUNT: usize = 500;
const SESSION_COUNT: usize = 1_000;

fn main() -> Result<()> {
    if let Some(store) = std::env::var_os(SUBSCRIBER_STORE_VARIABLE) {
        return run_subscriber(store.as_ref());
    }
    chat::print_data_source("broadcast_and_forget");
    let directory = tempfile::tempdir()?;
    let agent = Memory::open(&directory)?.agent("main")?;
    report_delivery_to_process(&agent, directory.path())?;
    report_delivery_to_sessions(&agent)?;
    report_forget()
}

/// Prints each broadcast until the standard input is closed.
fn run_subscriber(store: &Path) -> Result<()> {
    let session = Memory::open(store)?.agent("main")?.session(Session::local("subscriber"));
    let _subscription = session.subscribe(|broadcast| println!("{}", broadcast.text))?;
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn build_texts(subject: &str) -> Vec<String> {
    (0..BROADCAST_COUNT).map(|index| format!("{subject} number {index} is green")).collect()
}

fn report_delivery_to_process(agent: &Agent, store: &Path) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    let mut subscriber = ChildProcess::spawn(command.env(SUBSCRIBER_STORE_VARIABLE, store))?;
    let mut milliseconds = Vec::new();
    for text in build_texts("deploy") {
        // The jitter keeps the broadcasts out of phase with the subscriber's polling.
        std::thread::sleep(Duration::from_micros(fastrand::u64(..10_000)));
        milliseconds.push(measure_milliseconds(|| {
            agent.broadcast(Category::Status, &text)?;
            subscriber.read_line()
        })?);
    }
    println!("to another process: {}", Latencies::from(milliseconds));
    Ok(())
}

/// Times each broadcast until the last session has received it. The store must already have the
/// broadcasts of [`report_delivery_to_process`].
fn report_delivery_to_sessions(agent: &Agent) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    let mut subscriptions = Vec::new();
    for index in 0..SESSION_COUNT {
        let sender = sender.clone();
        let session = agent.session(Session::local(format!("s{index}")));
        subscriptions.push(session.subscribe(move |_| _ = sender.send(()))?);
    }
    // A new session first receives the earlier broadcasts.
    receiver.iter().take(BROADCAST_COUNT * SESSION_COUNT).count();
    let latencies = Latencies::measure_cold(&build_texts("build"), |text| {
        agent.broadcast(Category::Status, text)?;
        Ok(receiver.iter().take(SESSION_COUNT).count())
    })?;
    println!("to {SESSION_COUNT} sessions:   {latencies}");
    Ok(())
}

fn report_forget() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let memory = Memory::open(&directory)?;
    let owner = open_owner_session(&memory)?;
    owner.ingest_json(chat::load_json_lines(MESSAGE_COUNT)?.join("\n").as_bytes())?;
    let records = owner.list(Kind::Message, None, usize::MAX)?;
    let ids: Vec<_> = records.iter().step_by(333).map(|record| record.id).collect();
    let latencies = Latencies::measure_cold(&ids, |id| {
        ensure!(!owner.forget(*id)?.pending, "the erasure of {id} is still pending");
        Ok(())
    })?;
    println!("forget one of {MESSAGE_COUNT}: {latencies}");
    println!("check: {:.0} ms", measure_milliseconds(|| Ok(memory.check()?))?);
    Ok(())
}
