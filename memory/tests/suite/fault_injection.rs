//! Each write, fsync, rename, truncation and deletion of an operation is made to fail in turn.
//!
//! The operation runs in a child process that preloads `fail_syscalls.c`. The store is then
//! reopened and compared with a model: the marker words that it held before, and those that the
//! operation adds and removes.

#![cfg(target_os = "linux")]

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use trilith::{Category, Fact, Forget, Kind, Memory, Message, Session, Turn};

use crate::support::{
    Result, build_child_command, contains_text, get_child_store, parse_time, unpack_store,
};

/// The marker words of [`populate_store`]. Each marker ends in `marker`.
const INITIAL_MARKERS: [&str; 8] = [
    "turnmarker",
    "notemarker",
    "rostermarker",
    "linemarker",
    "broadcastmarker",
    "episodemarker",
    "factmarker",
    "guestmarker",
];

/// What a failed or killed operation may leave behind.
#[derive(Clone, Copy, PartialEq)]
enum Guarantee {
    /// An error leaves nothing.
    Atomic,
    /// An error leaves nothing, or the next open completes the operation.
    CompletedOnOpen,
    /// Each record is stored whole or not at all, and a retry stores the rest.
    Resumable,
}

struct Scenario {
    name: &'static str,
    run: fn(&Memory) -> Result,
    added: &'static [&'static str],
    removed: &'static [&'static str],
    guarantee: Guarantee,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Succeeded,
    Failed,
    Killed,
}

fn open_store(directory: impl AsRef<Path>) -> Result<Memory> {
    let builder = Memory::builder(directory).config("time_zone = 'UTC'".parse()?);
    Ok(builder.clock(|| "2026-06-15T12:00:00Z".parse().unwrap()).background(false).open()?)
}

fn open_chat(memory: &Memory) -> Result<trilith::Handle> {
    Ok(memory.agent("main")?.session(Session::local("chat")))
}

fn populate_store(memory: &Memory) -> Result {
    let chat = open_chat(memory)?;
    chat.capture(Turn::new("1", "turnmarker", "Noted."))?;
    chat.note("notemarker")?;
    chat.shared().write("roster.md", "- rostermarker\n")?;
    chat.shared().append("roster.md", "- linemarker\n")?;
    chat.broadcast(Category::Info, "broadcastmarker")?;
    let episode = chat.graph().log("episodemarker")?.id;
    chat.graph().assert(Fact::new("Acme", "has", "factmarker").source(episode))?;
    // Enough messages for an erasure of several transactions.
    let guest = memory.agent("main")?.session(Session::direct("import", "guest"));
    let build_message = |index: u32| {
        Message::new("s", "user", parse_time("2026"), "guestmarker").id(index.to_string())
    };
    guest.ingest((0..200).map(build_message))?;
    Ok(())
}

fn forget_best_hit(memory: &Memory, marker: &str) -> Result {
    let chat = open_chat(memory)?;
    if let Some(hit) = chat.recall(marker)?.hits.iter().find(|hit| hit.text.contains(marker)) {
        chat.forget_part(hit.id.unwrap(), marker)?;
    }
    Ok(())
}

fn import_export(memory: &Memory) -> Result {
    let path = memory.status()?.folder.with_file_name("export.jsonl");
    let ingested = memory.import(std::fs::File::open(path)?)?;
    assert_eq!(ingested.rejections, []);
    Ok(())
}

fn write_export(path: &Path) -> Result {
    let directory = tempfile::tempdir()?;
    let memory = open_store(&directory)?;
    let chat = open_chat(&memory)?;
    chat.graph().log("importedepisodemarker")?;
    chat.shared().write("plan.md", "importedfilemarker")?;
    // Replace the header line with that of the template store, so that the salts match.
    let mut lines = Vec::new();
    memory.export(&mut lines)?;
    let mut own_lines = Vec::new();
    open_store(path.with_file_name("template"))?.export(&mut own_lines)?;
    let (own_lines, lines) = (String::from_utf8(own_lines)?, String::from_utf8(lines)?);
    let merged: Vec<_> = own_lines.lines().take(1).chain(lines.lines().skip(1)).collect();
    Ok(std::fs::write(path, merged.join("\n"))?)
}

const SCENARIOS: [Scenario; 10] = [
    Scenario {
        name: "capture",
        run: |memory| {
            let turn = Turn::new("2", "questionmarker", "answermarker");
            Ok(open_chat(memory)?.capture(turn).map(drop)?)
        },
        added: &["questionmarker", "answermarker"],
        removed: &[],
        guarantee: Guarantee::Atomic,
    },
    Scenario {
        name: "note",
        run: |memory| Ok(open_chat(memory)?.note("secondmarker").map(drop)?),
        added: &["secondmarker"],
        removed: &[],
        guarantee: Guarantee::Atomic,
    },
    Scenario {
        name: "write a file",
        run: |memory| {
            let chat = open_chat(memory)?;
            Ok(chat.files().write("memory/2026-06-15.md", "rewrittenmarker").map(drop)?)
        },
        added: &["rewrittenmarker"],
        removed: &["notemarker"],
        guarantee: Guarantee::Atomic,
    },
    Scenario {
        name: "broadcast",
        run: |memory| Ok(open_chat(memory)?.broadcast(Category::Info, "newsmarker").map(drop)?),
        added: &["newsmarker"],
        removed: &[],
        guarantee: Guarantee::Atomic,
    },
    Scenario {
        name: "forget an episode",
        run: |memory| forget_best_hit(memory, "episodemarker"),
        added: &[],
        removed: &["episodemarker", "factmarker"],
        guarantee: Guarantee::CompletedOnOpen,
    },
    Scenario {
        name: "forget a line",
        run: |memory| forget_best_hit(memory, "linemarker"),
        added: &[],
        removed: &["linemarker"],
        guarantee: Guarantee::CompletedOnOpen,
    },
    Scenario {
        name: "forget a broadcast",
        run: |memory| {
            for broadcast in open_chat(memory)?.list(Kind::Broadcast, None, 1)? {
                memory.forget(&Forget::Record(broadcast.id))?;
            }
            Ok(())
        },
        added: &[],
        removed: &["broadcastmarker"],
        guarantee: Guarantee::CompletedOnOpen,
    },
    Scenario {
        name: "forget a person",
        run: |memory| Ok(memory.forget(&Forget::Person("guest".into())).map(drop)?),
        added: &[],
        removed: &["guestmarker"],
        guarantee: Guarantee::CompletedOnOpen,
    },
    Scenario {
        name: "forget an agent",
        run: |memory| Ok(memory.forget(&Forget::Agent("main".into())).map(drop)?),
        added: &[],
        removed: &[
            "turnmarker",
            "notemarker",
            "broadcastmarker",
            "episodemarker",
            "factmarker",
            "guestmarker",
        ],
        guarantee: Guarantee::CompletedOnOpen,
    },
    Scenario {
        name: "import",
        run: import_export,
        added: &["importedepisodemarker", "importedfilemarker"],
        removed: &[],
        guarantee: Guarantee::Resumable,
    },
];

fn find_markers(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| word.ends_with("marker")).map(String::from)
}

/// The markers in the store's records.
fn read_record_markers(memory: &Memory) -> Result<BTreeSet<String>> {
    let guest = memory.agent("main")?.session(Session::direct("import", "guest"));
    let guest_count = guest.count(Kind::Message)?;
    assert!(guest_count == 0 || guest_count == 200, "{guest_count} of 200 messages are left");
    let mut markers = BTreeSet::new();
    for handle in [open_chat(memory)?, guest] {
        for kind in Kind::ALL {
            for record in handle.list(kind, None, usize::MAX)? {
                markers.extend(find_markers(&record.content.text));
            }
        }
    }
    Ok(markers)
}

/// The markers in the Markdown files under `path`, `log.md` included, with their frequencies.
fn count_file_markers(path: &Path, counts: &mut BTreeMap<String, usize>) -> Result {
    for entry in path.read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            count_file_markers(&entry.path(), counts)?;
        } else if name.ends_with(".md") && !name.starts_with('.') {
            for marker in find_markers(&std::fs::read_to_string(entry.path())?) {
                *counts.entry(marker).or_default() += 1;
            }
        }
    }
    Ok(())
}

/// Reopens the store, and checks it against the model for a child that ended with `exit`.
fn verify_store(scenario: &Scenario, directory: &Path, exit: Exit) -> Result {
    let before: BTreeSet<_> = INITIAL_MARKERS.into_iter().map(String::from).collect();
    let mut after = before.clone();
    after.extend(scenario.added.iter().map(|marker| marker.to_string()));
    after.retain(|marker| !scenario.removed.contains(&marker.as_str()));

    let memory = open_store(directory)?;
    if exit == Exit::Succeeded {
        assert_eq!(read_record_markers(&memory)?, after, "an acknowledged write is missing");
    }
    // The files are the source of truth, so whatever they hold is published.
    memory.rescan()?;
    let actual = read_record_markers(&memory)?;
    let is_allowed = match (exit, scenario.guarantee) {
        (Exit::Succeeded, _) => actual == after,
        (Exit::Failed, Guarantee::Atomic) => actual == before,
        (_, Guarantee::Resumable) => before.is_subset(&actual) && actual.is_subset(&after),
        _ => actual == before || actual == after,
    };
    assert!(is_allowed, "after {exit:?}, the store holds {actual:?}");
    assert_eq!(memory.check()?.faults, [""; 0]);

    let mut file_markers = BTreeMap::new();
    count_file_markers(directory, &mut file_markers)?;
    assert!(file_markers.keys().all(|marker| actual.contains(marker)), "{file_markers:?}");
    if actual != after {
        (scenario.run)(&memory)?;
        assert_eq!(read_record_markers(&memory)?, after, "the retry did not complete it");
    }
    file_markers.clear();
    count_file_markers(directory, &mut file_markers)?;
    assert!(file_markers.values().all(|count| *count == 1), "duplicated: {file_markers:?}");
    if scenario.guarantee == Guarantee::CompletedOnOpen {
        for marker in scenario.removed {
            assert!(!contains_text(directory, marker), "{marker} is still on disk");
        }
    }
    Ok(())
}

fn compile_shim(output_directory: &Path) -> Result<PathBuf> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/fail_syscalls.c");
    let library = output_directory.join("fail_syscalls.so");
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", source, "-ldl", "-o"]);
    assert!(compiler.arg(&library).status()?.success());
    Ok(library)
}

/// Prints the outcome while the store is open, since closing it is not part of the operation.
fn run_as_child(directory: &str, run: fn(&Memory) -> Result) {
    let result = open_store(directory).map(|memory| (run(&memory), memory));
    let exit = if matches!(result, Ok((Ok(()), _))) { Exit::Succeeded } else { Exit::Failed };
    println!("\nexit {exit:?}");
}

/// Runs the test `test_name` on a copy of `root/template` for each injection point and mode.
fn inject_each_fault(
    test_name: &str,
    scenario_name: &str,
    root: &Path,
    verify: impl Fn(&Path, Exit) -> Result,
) -> Result {
    let shim = compile_shim(root)?;
    let directory = root.join("store");
    let mut counts = BTreeMap::<String, usize>::new();
    for mode in ["once", "onwards", "kill"] {
        for fault_index in 1.. {
            let _ = std::fs::remove_dir_all(&directory);
            let mut copy_command = Command::new("cp");
            copy_command.arg("-a").arg(root.join("template")).arg(&directory);
            assert!(copy_command.status()?.success());
            let output = build_child_command(test_name, &directory)
                .env("LD_PRELOAD", &shim)
                .env("SCENARIO", scenario_name)
                .envs([("FAULT_MODE", mode), ("FAULT_INDEX", &fault_index.to_string())])
                .output()?;
            let stdout = String::from_utf8_lossy(&output.stdout);
            let stderr = String::from_utf8_lossy(&output.stderr);
            let exit = [Exit::Succeeded, Exit::Failed]
                .into_iter()
                .find(|exit| stdout.contains(&format!("exit {exit:?}")))
                .unwrap_or(Exit::Killed);
            println!("{scenario_name}, {mode}, call {fault_index}: {exit:?}; {}", stderr.trim());
            assert!(exit != Exit::Killed || mode == "kill", "the child crashed");
            verify(&directory, exit)?;

            let Some((_, function)) = stderr.split_once("injected into ") else {
                assert_eq!(exit, Exit::Succeeded);
                break;
            };
            *counts.entry(format!("{mode} {}", function.trim())).or_default() += 1;
        }
    }
    assert!(counts.keys().any(|name| name.contains("sync")), "no fsync was intercepted");
    let total: usize = counts.values().sum();
    println!("total for {scenario_name}: {total} injections, {counts:?}");
    Ok(())
}

#[test]
#[ignore = "runs a C compiler, and takes minutes"]
fn failed_system_call_leaves_operation_done_or_undone() -> Result {
    if let Some(directory) = get_child_store() {
        let name = std::env::var("SCENARIO")?;
        let scenario = SCENARIOS.iter().find(|scenario| scenario.name == name).unwrap();
        run_as_child(&directory, scenario.run);
        return Ok(());
    }
    let root = tempfile::tempdir()?;
    populate_store(&open_store(root.path().join("template"))?)?;
    write_export(&root.path().join("export.jsonl"))?;
    let selected_name = std::env::var("SCENARIO").ok();
    for scenario in &SCENARIOS {
        if selected_name.as_ref().is_none_or(|name| name == scenario.name) {
            inject_each_fault(
                "fault_injection::failed_system_call_leaves_operation_done_or_undone",
                scenario.name,
                root.path(),
                |directory, exit| verify_store(scenario, directory, exit),
            )?;
        }
    }
    Ok(())
}

#[test]
#[ignore = "runs a C compiler"]
fn interrupted_migration_resumes_without_data_loss() -> Result {
    if let Some(directory) = get_child_store() {
        run_as_child(&directory, |_| Ok(()));
        return Ok(());
    }
    let export_store = |directory: &Path| -> Result<String> {
        let memory = open_store(directory)?;
        let mut lines = Vec::new();
        assert_eq!(memory.check()?.faults, [""; 0]);
        memory.export(&mut lines)?;
        Ok(String::from_utf8(lines)?)
    };
    let root = tempfile::tempdir()?;
    unpack_store("format1", &root.path().join("template"))?;
    unpack_store("format1", &root.path().join("uninterrupted"))?;
    let expected = export_store(&root.path().join("uninterrupted"))?;
    inject_each_fault(
        "fault_injection::interrupted_migration_resumes_without_data_loss",
        "migration",
        root.path(),
        |directory, _| {
            assert_eq!(export_store(directory)?, expected);
            Ok(())
        },
    )
}
