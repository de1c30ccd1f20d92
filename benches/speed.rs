//! Times ingest, recall and capture with 100,000 chat messages in one space.
//!
//! `cargo bench --bench speed -- [keyword] [vectors]`

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rusqlite::Connection;
use trilith::{Memory, Turn};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::embedder::{CachedEmbedder, load_local_model};
use trilith_benches::environment::{check_data, is_selected};
use trilith_benches::store::{
    embed_all_records, get_megabytes, open_owner_session, recall_and_render,
};
use trilith_benches::timing::{Latencies, measure_seconds};

const PARTS: [&str; 2] = ["keyword", "vectors"];

fn main() -> Result<()> {
    chat::print_data_source("speed");
    let questions = chat::load_questions()?;
    let directory = tempfile::tempdir()?;
    let store = directory.path();

    report_ingest(store)?;
    if is_selected("keyword", &PARTS) {
        report_keyword_recall(store, &questions)?;
    }
    if is_selected("vectors", &PARTS)
        && check_data("recall with vectors", "real text for the model to embed")
    {
        report_vector_recall(store, &questions)?;
    }
    report_capture(store, &questions)?;
    report_sqlite_commit(store, &questions)
}

fn report_ingest(store: &Path) -> Result<()> {
    let lines = chat::load_json_lines(MESSAGE_COUNT)?;
    let input = lines.join("\n");
    let (seconds, report) = measure_seconds(|| {
        let owner = open_owner_session(&Memory::open(store)?)?;
        Ok(owner.ingest_json(input.as_bytes())?)
    })?;
    ensure!(report.rejected == 0, "messages were rejected: {:?}", report.rejections);
    println!(
        "ingest:          {:.0} messages/s, {} stored, {:.0} MB",
        lines.len() as f64 / seconds,
        report.added,
        get_megabytes(&Memory::open(store)?)?
    );
    Ok(())
}

fn report_keyword_recall(store: &Path, questions: &[String]) -> Result<()> {
    let latencies = Latencies::measure_warm(&questions[..50], |question| {
        recall_and_render(&open_owner_session(&Memory::open(store)?)?, question)
    })?;
    println!("open and recall: {latencies}");

    let owner = open_owner_session(&Memory::open(store)?)?;
    let latencies =
        Latencies::measure_warm(questions, |question| recall_and_render(&owner, question))?;
    println!("keyword recall:  {latencies}");
    Ok(())
}

fn report_vector_recall(store: &Path, questions: &[String]) -> Result<()> {
    let memory =
        Memory::builder(store).embedder(CachedEmbedder::open()?).background(false).open()?;
    embed_all_records(&memory)?;
    let megabytes = get_megabytes(&memory)?;
    memory.warm()?;
    let latencies = Latencies::measure_cold(&questions[..20], |question| {
        let memory = Memory::builder(store).embedder(Arc::new(load_local_model()?)).open()?;
        recall_and_render(&open_owner_session(&memory)?, question)
    })?;
    println!("load the model, open and recall: {latencies}");

    let owner = open_owner_session(&memory)?;
    let measure_pass =
        || Latencies::measure_cold(questions, |question| recall_and_render(&owner, question));
    println!("with the model:  {}", measure_pass()?);
    // In the second pass, the vector of each query is in the store's cache.
    println!("with vectors:    {}, query embedded beforehand; {megabytes:.0} MB", measure_pass()?);
    Ok(())
}

fn report_capture(store: &Path, texts: &[String]) -> Result<()> {
    let owner = open_owner_session(&Memory::open(store)?)?;
    let turns: Vec<_> = texts
        .windows(2)
        .enumerate()
        .map(|(index, pair)| Turn::new(index.to_string(), &pair[0], &pair[1]))
        .collect();
    let latencies = Latencies::measure_cold(&turns, |turn| Ok(owner.capture(turn.clone())?))?;
    println!("capture:         {latencies}");
    Ok(())
}

/// Times a synced commit of one row, which is the lower bound for a durable capture.
fn report_sqlite_commit(directory: &Path, texts: &[String]) -> Result<()> {
    let connection = Connection::open(directory.join("bare.db"))?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE bare (text)",
    )?;
    let latencies = Latencies::measure_cold(texts, |text| {
        Ok(connection.prepare_cached("INSERT INTO bare VALUES (?)")?.execute([text])?)
    })?;
    println!("bare commit:     {latencies}");
    Ok(())
}
