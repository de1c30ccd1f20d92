//! A store with a million messages and their vectors.
//!
//! The parent process builds the store. A child process measures it, so that the peak resident
//! memory excludes the build.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use trilith::parts::{Embedded, Embedder, Fault};
use trilith::{Category, Fact, Forget, Memory, Message, Turn};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::embedder::{CachedEmbedder, load_local_model};
use trilith_benches::nearest::sample_blended_vector;
use trilith_benches::store::{embed_all_records, get_megabytes, open_owner_session};
use trilith_benches::timing::{Latencies, measure_seconds};

use crate::support::{repeat_messages, report_recall};

/// Passes the store's directory to the child process, which ends by erasing the store's contents.
/// It must differ from `TRILITH_STORE`, which can name a user's own store.
pub const CHILD_STORE_VARIABLE: &str = "TRILITH_BENCH_MILLION_STORE";
const LARGE_MESSAGE_COUNT: usize = 10 * MESSAGE_COUNT;
const WRITE_COUNT: usize = 100;

/// Returns random blends of real vectors, because embedding a million texts takes hours. The vectors
/// are unrelated to the texts, so they are valid only for timing.
struct BlendingEmbedder {
    model: String,
    real_vectors: Vec<Vec<f32>>,
}

impl Embedder for BlendingEmbedder {
    fn model(&self) -> &str {
        &self.model
    }

    fn dimensions(&self) -> usize {
        self.real_vectors[0].len()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        let mut random = fastrand::Rng::new();
        Ok(texts
            .iter()
            .map(|_| sample_blended_vector(&self.real_vectors, &mut random).into())
            .collect())
    }
}

/// Builds the store, with vectors blended from those of `embedded_messages`, and runs the child.
pub fn report_million_messages(embedded_messages: &[Message]) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let all_messages = chat::load_all_real_messages()?;
    let (seconds, report) = measure_seconds(|| {
        let owner = open_owner_session(&Memory::open(&directory)?)?;
        Ok(owner.ingest(repeat_messages(&all_messages).take(LARGE_MESSAGE_COUNT))?)
    })?;
    println!(
        "a million: ingest {:.0}/s, {} stored",
        LARGE_MESSAGE_COUNT as f64 / seconds,
        report.added
    );

    let model = CachedEmbedder::open()?;
    let embedder = BlendingEmbedder {
        model: model.model().into(),
        real_vectors: model.embed_messages(embedded_messages)?,
    };
    let memory =
        Memory::builder(&directory).embedder(Arc::new(embedder)).background(false).open()?;
    embed_all_records(&memory)?;
    println!("a million: {:.0} MB with vectors", get_megabytes(&memory)?);
    drop(memory);

    let mut command = Command::new(std::env::current_exe()?);
    let status = command.env(CHILD_STORE_VARIABLE, directory.path()).status()?;
    ensure!(status.success(), "the child process failed: {status}");
    Ok(())
}

pub fn run_child_process(store: &Path, questions: &[String]) -> Result<()> {
    report_recall("a million, keyword", &open_owner_session(&Memory::open(store)?)?, questions)?;
    println!("  peak resident {}", read_peak_resident_size()?);

    let memory = Memory::builder(store).embedder(Arc::new(load_local_model()?)).open()?;
    let title = "a million, hybrid with the query embedded beforehand";
    report_recall(title, &open_owner_session(&memory)?, questions)?;
    println!("  peak resident {}, the model included", read_peak_resident_size()?);
    drop(memory);

    let memory = Memory::open(store)?;
    report_writes(&memory, questions)?;
    let backup_directory = tempfile::tempdir()?;
    report_single_call("status", || memory.status())?;
    report_single_call("check", || memory.check())?;
    report_single_call("backup", || memory.backup(&backup_directory))?;
    report_single_call("export", || memory.export(std::io::sink()))?;
    report_single_call("forgetting them all", || memory.forget(&Forget::Owner))?;
    println!("  peak resident {}", read_peak_resident_size()?);
    Ok(())
}

fn report_writes(memory: &Memory, texts: &[String]) -> Result<()> {
    let owner = open_owner_session(memory)?;
    let mut fact_ids = Vec::new();
    report_repeated_call("capture", |index| {
        owner.capture(Turn::new(index.to_string(), &texts[index], "Noted."))
    })?;
    report_repeated_call("note", |index| owner.note(&texts[index]))?;
    report_repeated_call("add a fact", |index| {
        let fact = Fact::new(format!("service {index}"), "calls", "gateway");
        fact_ids.push(owner.graph().assert(fact)?.id);
        Ok(())
    })?;
    report_repeated_call("broadcast", |index| {
        owner.broadcast(Category::Info, &format!("build {index}"))
    })?;
    report_repeated_call("forget", |index| owner.forget(fact_ids[index]))
}

/// Times `call` with each index below `WRITE_COUNT`.
fn report_repeated_call<T>(
    title: &str,
    mut call: impl FnMut(usize) -> trilith::Result<T>,
) -> Result<()> {
    let indexes = Vec::from_iter(0..WRITE_COUNT);
    println!(
        "a million, {title}: {}",
        Latencies::measure_cold(&indexes, |index| Ok(call(*index)?))?
    );
    Ok(())
}

fn report_single_call<T>(title: &str, call: impl FnOnce() -> trilith::Result<T>) -> Result<()> {
    let (seconds, _) = measure_seconds(|| Ok(call()?))?;
    println!("a million, {title}: {seconds:.2} s");
    Ok(())
}

/// Returns the size with its unit, such as `185000 kB`. Works only on Linux.
fn read_peak_resident_size() -> Result<String> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    Ok(size.context("/proc/self/status has no `VmHWM`")?.trim().to_owned())
}
