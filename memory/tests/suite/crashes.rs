//! Killed processes and full disks. Each test runs itself again as the process that fails.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use trilith::outbox::Cause;
use trilith::parts::{Delivery, Fault, Sink};
use trilith::{Captured, Handle, Kind, Memory, Message, Session, Turn};

use crate::support::{
    Result, build_child_command, contains_text, generate_random_vector, get_child_store,
    mock_embedder, parse_time, scale_for_stress,
};

const KILL_TEST_NAME: &str = "crashes::random_kill_preserves_acknowledged_operations";
const KILLS_PER_STORE: u64 = 20;

/// Appends the text of each delivery to a file, and aborts the process for the text "poison".
struct JournalSink(PathBuf);

impl Sink for JournalSink {
    fn deliver(&self, delivery: &Delivery) -> std::result::Result<(), Fault> {
        let text = &delivery.item.record().content.text;
        if text == "poison" {
            std::process::abort();
        }
        let mut file = std::fs::File::options().create(true).append(true).open(&self.0)?;
        Ok(file.write_all(format!("\n{text}\n").as_bytes())?)
    }
}

/// Opens `directory/store`, with a sink that writes to `directory/journal`.
fn open_store(directory: impl AsRef<Path>, background: bool) -> Result<(Memory, Handle)> {
    let sink = Arc::new(JournalSink(directory.as_ref().join("journal")));
    let memory = Memory::builder(directory.as_ref().join("store"))
        .sink("journal", ["participant/*/*/*".parse()?], sink)
        .embedder(Arc::new(mock_embedder(|text| Ok(generate_random_vector(text)))))
        .background(background)
        .open()?;
    let chat = memory.agent("main")?.session(Session::direct("chat", "ana"));
    Ok((memory, chat))
}

fn read_delivered_texts(directory: &Path) -> Result<Vec<String>> {
    let journal = std::fs::read_to_string(directory.join("journal"))?;
    Ok(journal.split_whitespace().map(String::from).collect())
}

fn read_notes(memory: &Memory) -> Result<String> {
    let agent = memory.agent("main")?;
    let mut notes = String::new();
    for path in agent.files().list()? {
        notes.push_str(&agent.files().read(&path, ..)?.text);
    }
    Ok(notes)
}

/// The last state that a worker printed for each marker word.
///
/// | State | Meaning |
/// |---|---|
/// | `stored`, `noted` | The write of a message or a note was acknowledged |
/// | `forgetting` | An erasure had started, so its result is unknown |
/// | `hidden`, `erased` | The erasure was acknowledged, with or without text left in the WAL |
type MarkerStates = HashMap<String, String>;

fn print_erasure(marker: &str, is_pending: bool) {
    println!("{} {marker}", if is_pending { "hidden" } else { "erased" });
}

/// Runs random operations, and prints a line `STATE MARKER…` for each.
fn work_until_killed(directory: &str, round: u64) -> Result {
    let (memory, chat) = open_store(directory, true)?;
    let agent = memory.agent("main")?;
    let mut rng = fastrand::Rng::with_seed(round);
    let mut turns = Vec::new();
    let mut notes = Vec::new();
    println!("\nready");
    for step in 0.. {
        // The final `w` shows that the kill did not truncate a printed marker.
        let marker = format!("r{round}s{step}w");
        match rng.u8(..14) {
            0 => {
                let markers: Vec<_> = (0..20).map(|index| format!("{marker}{index}w")).collect();
                let time = parse_time("2024");
                chat.ingest(markers.iter().map(|text| Message::new("bulk", "Teo", time, text)))?;
                println!("stored {}", markers.join(" "));
            }
            1..=3 if !turns.is_empty() => {
                let (marker, id): (String, _) = turns.swap_remove(rng.usize(..turns.len()));
                println!("forgetting {marker}");
                print_erasure(&marker, chat.forget(id)?.pending);
            }
            10 | 11 => {
                let path = agent.note(&marker)?.path;
                println!("noted {marker}");
                notes.push((marker, path));
            }
            12 if !notes.is_empty() => {
                let (marker, path) = notes.swap_remove(rng.usize(..notes.len()));
                println!("forgetting {marker}");
                let file_id = agent.files().id(&path)?;
                print_erasure(&marker, agent.forget_part(file_id, &marker)?.pending);
            }
            _ => {
                let turn = Turn::new(&marker, &marker, format!("re:{marker}"));
                let Captured::Stored { ids, .. } = chat.capture(turn)? else {
                    panic!("the turn {marker} was not stored");
                };
                println!("stored {marker} re:{marker}");
                turns.push((marker, ids[0]));
            }
        }
    }
    Ok(())
}

/// Starts a worker, and kills it after a random delay.
fn run_until_kill(directory: &Path, round: u64) -> Result<MarkerStates> {
    let mut command = build_child_command(KILL_TEST_NAME, directory);
    let mut worker = command.env("ROUND", round.to_string()).spawn()?;
    let mut lines = BufReader::new(worker.stdout.take().unwrap()).lines().map(|line| line.unwrap());
    let kills_during_open = round.is_multiple_of(10);
    assert!(kills_during_open || lines.any(|line| line == "ready"));
    // On a busy machine, every worker could be killed before its first erasure.
    let mut early_lines: Vec<String> = Vec::new();
    while round == 1 && !early_lines.iter().any(|line| line.starts_with("erased")) {
        early_lines.push(lines.next().expect("the worker failed"));
    }
    let max_delay_micros = if kills_during_open { 6_000 } else { 60_000 };
    let delay_micros = fastrand::Rng::with_seed(round).u64(..max_delay_micros);
    std::thread::sleep(Duration::from_micros(delay_micros));
    assert_eq!(worker.try_wait()?, None, "the worker failed");
    worker.kill()?;
    worker.wait()?;

    let mut states = MarkerStates::new();
    for line in early_lines.into_iter().chain(lines) {
        let (state, markers) = line.split_once(' ').unwrap_or_default();
        for marker in markers.split(' ').filter(|marker| marker.ends_with('w')) {
            states.insert(marker.to_owned(), state.to_owned());
            // Forgetting a message also erases its reply.
            if let Some(reply_state) = states.get_mut(&format!("re:{marker}")) {
                *reply_state = state.to_owned();
            }
        }
    }
    Ok(states)
}

/// Iterates over the markers in `expected_state`, other than those of replies.
fn filter_markers<'a>(
    states: &'a MarkerStates,
    expected_state: &'a str,
) -> impl Iterator<Item = &'a String> {
    let markers = states.keys().filter(|marker| !marker.starts_with("re:"));
    markers.filter(move |marker| states[*marker] == expected_state)
}

fn assert_store_matches(directory: &Path, states: &MarkerStates) -> Result {
    let (memory, chat) = open_store(directory, false)?;
    assert_eq!(memory.check()?.faults, [""; 0]);
    let messages = chat.list(Kind::Message, None, usize::MAX)?;
    let texts: HashSet<_> = messages.iter().map(|record| &record.content.text).collect();
    assert_eq!(texts.len(), messages.len(), "a write was duplicated");

    let notes = read_notes(&memory)?;
    for (marker, state) in states.iter().filter(|(_, state)| *state != "forgetting") {
        assert_eq!(texts.contains(marker), state == "stored", "{state} {marker}");
        let note_count = notes.split_whitespace().filter(|word| word == marker).count();
        assert_eq!(note_count, usize::from(state == "noted"), "{state} {marker}");
    }
    Ok(())
}

fn assert_jobs_complete(directory: &Path, states: &MarkerStates) -> Result {
    let (memory, _) = open_store(directory, false)?;
    // A job that five consecutive kills interrupted becomes a dead letter at its next lease.
    memory.drain()?;
    memory.outbox().retry_dead_letters(None)?;
    memory.drain()?;
    let status = memory.status()?;
    assert_eq!(status.jobs, Default::default());
    assert_eq!(status.awaiting_embedding, 0);

    let delivered_texts: HashSet<_> = read_delivered_texts(directory)?.into_iter().collect();
    for marker in filter_markers(states, "stored") {
        assert!(delivered_texts.contains(marker), "{marker} was not delivered");
    }
    Ok(())
}

#[test]
fn random_kill_preserves_acknowledged_operations() -> Result {
    if let Some(directory) = get_child_store() {
        return work_until_killed(&directory, std::env::var("ROUND")?.parse()?);
    }
    let mut state_counts = HashMap::<String, u64>::new();
    for store_index in 0..scale_for_stress(500, 1) {
        let directory = tempfile::tempdir()?;
        // On a busy machine, every worker of a store can be killed before its first delivery.
        std::fs::write(directory.path().join("journal"), "")?;
        let mut states = MarkerStates::new();
        for round in store_index * KILLS_PER_STORE..(store_index + 1) * KILLS_PER_STORE {
            let new_states = run_until_kill(directory.path(), round)?;
            if let Some(marker) = filter_markers(&new_states, "erased").next() {
                assert!(!contains_text(&directory.path().join("store"), marker));
            }
            states.extend(new_states);
            assert_store_matches(directory.path(), &states)?;
        }
        assert_jobs_complete(directory.path(), &states)?;
        for state in states.into_values() {
            *state_counts.entry(state).or_default() += 1;
        }
    }
    assert!(state_counts["stored"] > 0 && state_counts["erased"] > 0);
    println!("markers by final state: {state_counts:?}");
    Ok(())
}

#[test]
fn dead_letters_only_job_that_crashes_its_process() -> Result {
    const TEST_NAME: &str = "crashes::dead_letters_only_job_that_crashes_its_process";
    if let Some(directory) = get_child_store() {
        let (memory, _) = open_store(directory, false)?;
        memory.drain()?;
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let (memory, chat) = open_store(&directory, false)?;
    for text in ["first", "poison", "third"] {
        chat.capture(Turn::new(text, text, ""))?;
    }
    let mut worker = build_child_command(TEST_NAME, directory.path());
    let crash_count = (0..10).take_while(|_| !worker.output().unwrap().status.success()).count();

    assert_eq!(crash_count, 5);
    assert_eq!(read_delivered_texts(directory.path())?, ["first", "third"]);
    let dead_letters = memory.outbox().list_dead_letters()?;
    let dead_letter = dead_letters.iter().find(|job| job.handler == "sink/journal").unwrap();
    assert_eq!(dead_letter.cause, Cause::Crashes);
    assert_eq!(memory.get(dead_letter.record.unwrap())?.unwrap().content.text, "poison");
    assert!(memory.status()?.jobs.dead > 0);
    Ok(())
}

/// Captures until a write fails, and prints the number of stored turns.
#[cfg(unix)]
fn fill_disk(directory: &str) -> Result {
    let (memory, chat) = open_store(directory, false)?;
    let build_text = |index: u64| format!("turn{index} {}", "x".repeat(5_000));
    let mut stored_count = 0;
    let error = loop {
        match chat.capture(Turn::new(stored_count.to_string(), build_text(stored_count), "")) {
            Ok(_) => stored_count += 1,
            Err(error) => break error,
        }
    };
    assert!(error.to_string().starts_with("storage failed"), "{error}");
    assert!(memory.agent("main")?.files().write("kept.md", &"y".repeat(3 << 20)).is_err());
    assert_eq!(chat.recall("turn0")?.hits[0].text, build_text(0));
    println!("\nstored {stored_count}");
    Ok(())
}

#[cfg(unix)]
#[test]
fn full_disk_fails_writes_without_losing_data() -> Result {
    const TEST_NAME: &str = "crashes::full_disk_fails_writes_without_losing_data";
    if let Some(directory) = get_child_store() {
        return fill_disk(&directory);
    }
    let directory = tempfile::tempdir()?;
    open_store(&directory, false)?.0.agent("main")?.files().write("kept.md", "original")?;
    let worker = build_child_command(TEST_NAME, directory.path());
    // A write past the file size limit fails, as on a full disk.
    let output = std::process::Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 2000; exec "$0" "$@""#])
        .arg(worker.get_program())
        .args(worker.get_args())
        .env("TRILITH_TEST_STORE", directory.path())
        .output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8(output.stdout)?;
    let stored_count = stdout.lines().find_map(|line| line.strip_prefix("stored ")?.parse().ok());

    let (memory, chat) = open_store(&directory, false)?;
    assert_eq!(Some(chat.count(Kind::Message)?), stored_count);
    assert_eq!(memory.agent("main")?.files().read("kept.md", ..)?.text, "original");
    assert_eq!(memory.check()?.faults, [""; 0]);
    let captured = chat.capture(Turn::new("later", "the disk has space again", ""))?;
    assert!(matches!(captured, Captured::Stored { .. }));
    Ok(())
}
