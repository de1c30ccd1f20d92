//! Several processes that share one store. Each test runs itself again as the other processes.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trilith::jiff::Timestamp;
use trilith::{Handle, Kind, Layer, Memory, Message, Recall, Session, Turn};

use crate::support::{
    Result, build_child_command, generate_similar_vector, get_child_store, mock_embedder,
    recall_texts, scale_for_stress,
};

const TURN_COUNT: usize = 200;
const WRITER_COUNT: u64 = 8;

type OutputLines = Lines<BufReader<ChildStdout>>;

fn take_output_lines(child: &mut Child) -> OutputLines {
    BufReader::new(child.stdout.take().unwrap()).lines()
}

/// Blocks a child until the parent writes a line or closes the pipe.
fn wait_for_parent() -> Result {
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}

fn open_store(directory: impl AsRef<Path>) -> Result<(Memory, Handle)> {
    // Texts are similar if they end with the same character, which is the name of their process.
    let embedder = mock_embedder(|text| {
        let cosine = if text.ends_with('.') { 0.0 } else { 0.9 };
        Ok(generate_similar_vector(&text[text.len() - 1..], cosine, text))
    });
    let memory = Memory::builder(directory)
        .config("time_zone = 'UTC'".parse()?)
        .clock(|| "2026-06-15T12:00:00Z".parse().unwrap())
        .embedder(Arc::new(embedder))
        .open()?;
    let owner = memory.agent("main")?.session(Session::local("cli"));
    Ok((memory, owner))
}

fn format_note(process_name: &str, index: usize) -> String {
    format!("line {index} {}", process_name.repeat(50))
}

/// Captures, appends to the daily note and recalls, `TURN_COUNT` times.
fn run_workload(memory: &Memory, owner: &Handle, process_name: &str) -> Result {
    for index in 0..TURN_COUNT {
        let text = format!("turn{index}{process_name}");
        owner.capture(Turn::new(&text, &text, ""))?;
        owner.note(&format_note(process_name, index))?;
        assert!(recall_texts(owner, &text).contains(&text));
    }
    memory.drain()?;
    Ok(())
}

fn assert_finds_turns_by_vector(owner: &Handle, process_name: &str) {
    let recall = Recall::new(format!("zzz{process_name}")).layers([Layer::Conversation]);
    let texts = recall_texts(owner, recall.limit(2 * TURN_COUNT));
    assert_eq!(texts.iter().filter(|text| text.ends_with(process_name)).count(), TURN_COUNT);
}

#[test]
fn two_processes_see_all_writes_of_each_other() -> Result {
    const TEST_NAME: &str = "processes::two_processes_see_all_writes_of_each_other";
    if let Some(directory) = get_child_store() {
        let (memory, owner) = open_store(directory)?;
        run_workload(&memory, &owner, "b")?;
        println!("\nfinished");
        wait_for_parent()?;
        assert_finds_turns_by_vector(&owner, "a");
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let mut child =
        build_child_command(TEST_NAME, directory.path()).stdin(Stdio::piped()).spawn()?;
    let (memory, owner) = open_store(&directory)?;
    run_workload(&memory, &owner, "a")?;
    let mut output = take_output_lines(&mut child);
    assert!(output.any(|line| line.unwrap() == "finished"));
    // The child can still hold the lease of the last job.
    while memory.outbox().get_stats()?.pending > 0 {
        memory.drain()?;
    }
    writeln!(child.stdin.take().unwrap())?;
    assert!(child.wait()?.success());

    assert_finds_turns_by_vector(&owner, "b");
    assert_eq!(owner.count(Kind::Message)?, 2 * TURN_COUNT as u64);
    let note = owner.files().read("memory/2026-06-15.md", 3..)?.text;
    for name in ["a", "b"] {
        let expected = (0..TURN_COUNT).map(|index| format!("- 12:00 {}", format_note(name, index)));
        assert!(note.lines().filter(|line| line.ends_with(name)).eq(expected));
    }
    assert_eq!(note.lines().count(), 2 * TURN_COUNT);
    Ok(())
}

/// Writes and recalls for a fixed duration, and prints the line that [`read_report`] parses.
///
/// Writer 0 spends that time in one bulk ingest.
fn run_writer(directory: &str, writer_index: u64) -> Result {
    let session = Session::local(format!("p{writer_index}"));
    let owner = Memory::open(directory)?.agent("main")?.session(session);
    let deadline = Instant::now() + Duration::from_secs(scale_for_stress(60, 2));
    let mut message_count = 0;
    let mut max_latency = Duration::ZERO;
    while Instant::now() < deadline {
        let marker = format!("p{writer_index}x{message_count}");
        let text = format!("writer{writer_index} parcel {marker}");
        let start_time = Instant::now();
        owner.capture(Turn::new(message_count.to_string(), &text, ""))?;
        max_latency = max_latency.max(start_time.elapsed());
        message_count += 1;
        assert!(recall_texts(&owner, marker).contains(&text));

        if writer_index == 0 {
            let indexes = (0..).take_while(|_| Instant::now() < deadline);
            message_count += owner.ingest(indexes.map(build_bulk_message))?.added;
        }
    }
    println!("\n{message_count} {}", max_latency.as_millis());
    wait_for_parent()?;
    for other_index in 0..WRITER_COUNT {
        assert!(!recall_texts(&owner, format!("writer{other_index}")).is_empty());
    }
    Ok(())
}

fn build_bulk_message(index: u64) -> Message {
    let text = format!("crate b{index} left the depot on time");
    Message::new(format!("bulk{}", index / 50), "Teo", Timestamp::now(), text)
}

/// Waits for a writer's message count, and its maximum capture latency in milliseconds.
fn read_report(output: &mut OutputLines) -> (u64, u64) {
    let parse_line = |line: String| {
        let (message_count, max_latency) = line.split_once(' ')?;
        Some((message_count.parse().ok()?, max_latency.parse().ok()?))
    };
    output.map(|line| line.unwrap()).find_map(parse_line).unwrap()
}

#[test]
fn eight_processes_write_concurrently_during_bulk_ingest() -> Result {
    const TEST_NAME: &str = "processes::eight_processes_write_concurrently_during_bulk_ingest";
    if let Some(directory) = get_child_store() {
        return run_writer(&directory, std::env::var("WRITER")?.parse()?);
    }
    let directory = tempfile::tempdir()?;
    let mut children = Vec::new();
    for writer_index in 0..WRITER_COUNT {
        let mut command = build_child_command(TEST_NAME, directory.path());
        command.env("WRITER", writer_index.to_string()).stdin(Stdio::piped());
        children.push(command.spawn()?);
    }
    // The pipes stay open until the children exit, since the test harness prints to them too.
    let mut outputs: Vec<_> = children.iter_mut().map(take_output_lines).collect();

    let wal_path = directory.path().join("memory.db-wal");
    let mut max_wal_bytes = 0;
    let reports: Vec<_> = std::thread::scope(|scope| {
        let reader = scope.spawn(|| outputs.iter_mut().map(read_report).collect());
        while !reader.is_finished() {
            let wal_bytes = wal_path.metadata().map_or(0, |metadata| metadata.len());
            max_wal_bytes = max_wal_bytes.max(wal_bytes);
            std::thread::sleep(Duration::from_millis(5));
        }
        reader.join().unwrap()
    });
    for child in &mut children {
        drop(child.stdin.take());
        assert!(child.wait()?.success());
    }

    let memory = Memory::open(&directory)?;
    let expected_count: u64 = reports.iter().map(|(message_count, _)| message_count).sum();
    assert_eq!(memory.status()?.records[&Kind::Message], expected_count);
    assert_eq!(memory.check()?.faults, [""; 0]);
    assert!(max_wal_bytes < 100_000_000, "{max_wal_bytes}");
    println!("messages and maximum latency in ms, by process: {reports:?}");
    println!("maximum WAL size: {max_wal_bytes} bytes");
    Ok(())
}
