//! Times sync between two stores through the servers at `NATS_URL`.
//!
//! `cargo build --release -p trilith-cli && NATS_URL=nats://127.0.0.1:4222 cargo bench --bench sync`
//!
//! It creates a new stream on those servers and does not delete it. So that a bare `cargo bench`
//! never does that, it also needs either `TRILITH_DATA` or the argument `generated`.

use std::time::Duration;

use anyhow::{Result, ensure};
use trilith::{Agent, Fact, Memory};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::environment::{has_argument, has_data};
use trilith_benches::program::{ChildProcess, build_command, check_executable, run_command};
use trilith_benches::timing::{Latencies, measure_milliseconds, measure_seconds};

const PROPAGATION_SAMPLE_COUNT: usize = 300;

fn main() -> Result<()> {
    let is_requested = has_data() || has_argument("generated");
    let Some(url) = std::env::var("NATS_URL").ok().filter(|_| is_requested) else {
        println!(
            "Skipped sync: it needs NATS_URL, and either TRILITH_DATA or the argument `generated`. It leaves a stream on that server."
        );
        return Ok(());
    };
    if !check_executable("sync") {
        return Ok(());
    }
    chat::print_data_source("sync");
    report_sync(&url)
}

fn report_sync(url: &str) -> Result<()> {
    let stream = format!("bench{}", fastrand::u32(..));
    let sync_arguments = ["sync", url, "--stream", &stream];
    let writer_store = tempfile::tempdir()?;
    let reader_store = tempfile::tempdir()?;
    let writer = Memory::open(&writer_store)?.agent("piper")?;
    let reader = Memory::open(&reader_store)?.agent("knox")?;
    assert_message_facts(&writer)?;
    let questions = chat::load_questions()?;
    let measure_recall =
        || Latencies::measure_warm(&questions, |question| Ok(writer.recall(question)?));
    let recall_without_sync = measure_recall()?;

    for (title, store) in [
        ("publishing, and reading it back", &writer_store),
        ("a new host catching up", &reader_store),
    ] {
        let mut command = build_command(store.path());
        command.args(sync_arguments).arg("--once");
        let (seconds, _) = measure_seconds(|| run_command(&mut command))?;
        println!("{title}: {:.0} events/s", MESSAGE_COUNT as f64 / seconds);
    }
    ensure!(
        Memory::open(&reader_store)?.status()?.records
            == Memory::open(&writer_store)?.status()?.records,
        "the stores have different record counts after sync"
    );

    let _writer_sync =
        ChildProcess::spawn(build_command(writer_store.path()).args(sync_arguments))?;
    let _reader_sync =
        ChildProcess::spawn(build_command(reader_store.path()).args(sync_arguments))?;
    println!("from assert to recall on another host: {}", measure_propagation(&writer, &reader)?);
    println!("recall without sync: {recall_without_sync}");
    println!("recall with sync:    {}", measure_recall()?);
    Ok(())
}

/// Asserts one distinct fact for each chat message.
fn assert_message_facts(writer: &Agent) -> Result<()> {
    let facts =
        chat::load_messages(MESSAGE_COUNT)?.into_iter().enumerate().map(|(index, message)| {
            Fact::new(message.session, "holds", index.to_string())
                .sentence(format!("{index} {}", message.text))
        });
    let added_count = writer.graph().assert_all(facts)?.added;
    ensure!(
        added_count == MESSAGE_COUNT as u64,
        "expected {MESSAGE_COUNT} facts, added {added_count}"
    );
    Ok(())
}

/// Times each of several facts from its assertion by `writer` until `reader` recalls it.
fn measure_propagation(writer: &Agent, reader: &Agent) -> Result<Latencies> {
    let mut milliseconds = Vec::new();
    for index in 0..=PROPAGATION_SAMPLE_COUNT {
        let word = format!("zq{index}x");
        // The jitter keeps the writes out of phase with the sender's polling.
        std::thread::sleep(Duration::from_micros(fastrand::u64(..5_000)));
        milliseconds.push(measure_milliseconds(|| {
            writer.graph().assert(Fact::new(&word, "is", "new"))?;
            while reader.recall(&word)?.hits.is_empty() {
                std::thread::sleep(Duration::from_micros(200));
            }
            Ok(())
        })?);
    }
    // The first sample includes the start-up of the sync processes.
    milliseconds.remove(0);
    Ok(milliseconds.into())
}
