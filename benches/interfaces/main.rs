//! Times each feature through each interface at 1,000 and 100,000 messages, and HTTP under load.
//!
//! `cargo build --release -p trilith-cli && cargo bench --bench interfaces`

mod clients;
mod features;
mod interface;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use trilith::{Entity, Fact, Memory};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::program::{build_command, check_executable, run_command};
use trilith_benches::store::open_owner_session;
use trilith_benches::timing::{Latencies, measure_milliseconds};

use crate::clients::{HttpClient, HttpServer};
use crate::features::{FEATURES, build_call};
use crate::interface::{INTERFACE_NAMES, Interface};

/// The number of calls of each feature other than recall, which uses every question.
const CALL_COUNT: usize = 100;
const HTTP_CLIENT_COUNT: usize = 64;
const HTTP_LOAD_DURATION: Duration = Duration::from_secs(30);

fn main() -> Result<()> {
    if !check_executable("interfaces") {
        return Ok(());
    }
    chat::print_data_source("interfaces");
    let questions = chat::load_questions()?;
    for message_count in [1_000, MESSAGE_COUNT] {
        let directory = tempfile::tempdir()?;
        let memory = Memory::open(&directory)?;
        populate_store(&memory, message_count, &questions)?;
        report_features(&memory, message_count, &questions)?;
        report_maintenance_commands(directory.path())?;
        if message_count == MESSAGE_COUNT {
            report_http_load(directory.path(), &questions)?;
        }
    }
    Ok(())
}

fn populate_store(memory: &Memory, message_count: usize, questions: &[String]) -> Result<()> {
    let owner = open_owner_session(memory)?;
    owner.ingest(chat::load_messages(message_count)?)?;
    let facts = (0..message_count / 10).map(|index| {
        Fact::new(format!("service {}", index / 2), "runs_on", format!("node {index}"))
    });
    owner.graph().assert_all(facts)?;
    owner.graph().describe(Entity::new("service 7"))?;
    owner.files().write("MEMORY.md", &questions[..100].join("\n"))?;
    Ok(())
}

/// Prints a Markdown table with a row for each feature and a column for each interface.
fn report_features(memory: &Memory, message_count: usize, questions: &[String]) -> Result<()> {
    let mut columns = Vec::new();
    for name in INTERFACE_NAMES {
        columns.push(measure_interface(name, memory, message_count, questions)?);
    }
    println!("\n| {message_count} | {} |", INTERFACE_NAMES.join(" | "));
    println!("|{}", "---|".repeat(1 + INTERFACE_NAMES.len()));
    for (row, feature) in FEATURES.iter().enumerate() {
        let cells: Vec<_> = columns
            .iter()
            .map(|column| column[row].map(|median| format!("{median:.2}")).unwrap_or_default())
            .collect();
        println!("| {feature} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// The median milliseconds of each feature that the interface `name` offers, in a copy of `original`.
fn measure_interface(
    name: &str,
    original: &Memory,
    message_count: usize,
    questions: &[String],
) -> Result<Vec<Option<f64>>> {
    let directory = tempfile::tempdir()?;
    let store = directory.path().join("store");
    original.backup(&store)?;
    let memory = Memory::open(&store)?;
    let mut interface = Interface::open(name, &memory, &store, message_count)?;

    let mut medians = Vec::new();
    for feature in FEATURES {
        let texts = if feature == "recall" { questions } else { &questions[..CALL_COUNT] };
        let calls: Vec<_> =
            texts.iter().map(|text| build_call(&memory, feature, text)).collect::<Result<_>>()?;
        // The first call is not timed, and warms the caches.
        if interface.try_call(&calls[0])? {
            let latencies = Latencies::measure_cold(&calls[1..], |call| interface.try_call(call))?;
            medians.push(Some(latencies.get_percentile(50)));
        } else {
            medians.push(None);
        }
    }
    Ok(medians)
}

/// Times one run of each command that processes a whole store.
fn report_maintenance_commands(store: &Path) -> Result<()> {
    let working_directory = tempfile::tempdir()?;
    let new_store = working_directory.path().join("new");
    for (store, arguments) in [
        (store, &["status"][..]),
        (store, &["index"]),
        (store, &["check"]),
        (store, &["backup", "copy"]),
        (store, &["export", "all.jsonl"]),
        (&new_store, &["import", "all.jsonl"]),
        (&new_store, &["forget", "--owner"]),
    ] {
        let mut command = build_command(store);
        command.args(arguments).current_dir(&working_directory);
        println!("{}: {:.0} ms", arguments[0], measure_milliseconds(|| run_command(&mut command))?);
    }
    Ok(())
}

fn report_http_load(store: &Path, questions: &[String]) -> Result<()> {
    let server = &HttpServer::start(store)?;
    let end_time = Instant::now() + HTTP_LOAD_DURATION;
    let milliseconds = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..HTTP_CLIENT_COUNT)
            .map(|index| scope.spawn(move || run_http_client(server, index, questions, end_time)))
            .collect();
        let mut milliseconds = Vec::new();
        for thread in threads {
            milliseconds.extend(thread.join().expect("a client thread panicked")?);
        }
        anyhow::Ok(milliseconds)
    })?;
    println!(
        "\n{HTTP_CLIENT_COUNT} HTTP clients for {HTTP_LOAD_DURATION:?}, one call in ten a capture: {} calls, no error, {}",
        milliseconds.len(),
        Latencies::from(milliseconds)
    );
    Ok(())
}

/// Sends requests until `end_time`, and returns the milliseconds that each took.
fn run_http_client(
    server: &HttpServer,
    client_index: usize,
    questions: &[String],
    end_time: Instant,
) -> Result<Vec<f64>> {
    let mut client = HttpClient::connect(server)?;
    let mut milliseconds = Vec::new();
    while Instant::now() < end_time {
        let call_index = milliseconds.len();
        let text = &questions[(7 * client_index + call_index) % questions.len()];
        let (operation, request) = if call_index.is_multiple_of(10) {
            let id = format!("{client_index}/{call_index}");
            ("capture", json!({"id": id, "user": text, "assistant": "Noted."}))
        } else {
            ("recall", json!({"query": text}))
        };
        milliseconds.push(measure_milliseconds(|| client.post_operation(operation, &request))?);
    }
    Ok(milliseconds)
}
