//! A database that is deleted, emptied or replaced, under an open store or before one opens.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use trilith::{Error, Kind, Memory, Session, Turn};

use crate::support::{Result, build_child_command, get_child_store};

fn open_store(directory: impl AsRef<Path>) -> trilith::Result<Memory> {
    Memory::builder(directory).background(false).open()
}

fn log_episode(memory: &Memory, text: &str) -> trilith::Result<()> {
    memory.agent("main")?.graph().log(text).map(drop)
}

fn list_episodes(memory: &Memory) -> trilith::Result<Vec<String>> {
    let records = memory.agent("main")?.list(Kind::Episode, None, usize::MAX)?;
    let mut texts: Vec<_> = records.into_iter().map(|record| record.content.text).collect();
    texts.sort();
    Ok(texts)
}

/// An open store with the episodes "first" and "second", and a backup with "first".
struct Setup {
    memory: Memory,
    store: PathBuf,
    backup: PathBuf,
    parent: TempDir,
}

fn create_setup() -> Result<Setup> {
    let parent = tempfile::tempdir()?;
    let (store, backup) = (parent.path().join("store"), parent.path().join("backup"));
    let memory = open_store(&store)?;
    log_episode(&memory, "first")?;
    memory.backup(&backup)?;
    log_episode(&memory, "second")?;
    Ok(Setup { memory, store, backup, parent })
}

type Replacement = fn(&Path, &Path) -> std::io::Result<()>;

fn overwrite_database(store: &Path, backup: &Path) -> std::io::Result<()> {
    fs::copy(backup.join("memory.db"), store.join("memory.db")).map(drop)
}

const RESTORES: [(&str, Replacement); 3] = [
    ("directory replaced", |store, backup| {
        fs::rename(store, store.with_file_name("old"))?;
        fs::rename(backup, store)
    }),
    ("database renamed over", |store, backup| {
        fs::rename(backup.join("memory.db"), store.join("memory.db"))
    }),
    ("database overwritten", overwrite_database),
];

const LOSSES: [(&str, Replacement); 4] = [
    ("directory deleted", |store, _| fs::remove_dir_all(store)),
    ("database deleted", |store, _| fs::remove_file(store.join("memory.db"))),
    ("database emptied", |store, _| fs::write(store.join("memory.db"), "")),
    ("database halved", |store, _| {
        let file = fs::File::options().write(true).open(store.join("memory.db"))?;
        file.set_len(file.metadata()?.len() / 2)
    }),
];

#[track_caller]
fn assert_replaced<T: std::fmt::Debug>(result: trilith::Result<T>, case: &str) {
    let message = result.expect_err(case).to_string();
    assert!(message.contains("restart the process"), "{case}: {message}");
}

#[cfg(unix)]
#[test]
fn refuses_writes_to_replaced_store() -> Result {
    for (case, replace) in RESTORES.into_iter().chain(LOSSES) {
        let setup = create_setup()?;
        replace(&setup.store, &setup.backup)?;
        assert_replaced(log_episode(&setup.memory, "third"), case);
        assert_replaced(setup.memory.agent("main")?.note("third"), case);
        let chat = setup.memory.agent("main")?.session(Session::direct("chat", "sms:4"));
        assert_replaced(chat.capture(Turn::new("1", "third", "")), case);
        assert!(!setup.store.join("agents").exists(), "{case}");
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn refuses_reads_of_replaced_store() -> Result {
    for (case, replace) in RESTORES.into_iter().chain(LOSSES) {
        let setup = create_setup()?;
        assert_eq!(list_episodes(&setup.memory)?, ["first", "second"]);
        replace(&setup.store, &setup.backup)?;
        assert_replaced(list_episodes(&setup.memory), case);
        assert_replaced(setup.memory.backup(setup.parent.path().join("later")), case);
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn opens_restored_database_without_previous_wal() -> Result {
    for (case, restore) in RESTORES {
        let Setup { memory, store, backup, parent: _parent } = create_setup()?;
        restore(&store, &backup)?;
        drop(memory);
        let restored = open_store(&store)?;
        assert_eq!(list_episodes(&restored)?, ["first"], "{case}");
        assert_eq!(restored.check()?.faults, [""; 0], "{case}");
    }
    Ok(())
}

#[test]
fn erasure_removes_wal_of_replaced_database() -> Result {
    let Setup { memory, store, backup, parent: _parent } = create_setup()?;
    overwrite_database(&store, &backup)?;
    drop(memory);
    let main = open_store(&store)?.agent("main")?;
    assert!(store.join("memory.db-wal.replaced").exists());
    main.forget(main.list(Kind::Episode, None, 1)?[0].id)?;
    assert!(!store.join("memory.db-wal.replaced").exists());
    Ok(())
}

#[test]
fn refuses_writes_after_overwrite_with_earlier_copy() -> Result {
    let directory = tempfile::tempdir()?;
    log_episode(&open_store(&directory)?, "first")?;
    let earlier_copy = fs::read(directory.path().join("memory.db"))?;
    log_episode(&open_store(&directory)?, "second")?;
    let memory = open_store(&directory)?;
    fs::write(directory.path().join("memory.db"), earlier_copy)?;
    assert_replaced(log_episode(&memory, "third"), "earlier copy");
    Ok(())
}

#[cfg(unix)]
#[test]
fn refuses_writes_after_wal_is_deleted() -> Result {
    let setup = create_setup()?;
    fs::remove_file(setup.store.join("memory.db-wal"))?;
    assert_replaced(log_episode(&setup.memory, "third"), "WAL deleted");
    Ok(())
}

#[test]
fn refuses_to_reinitialize_lost_database() -> Result {
    for (case, lose) in &LOSSES[1..] {
        let Setup { memory, store, backup, parent: _parent } = create_setup()?;
        drop(memory);
        lose(&store, &backup)?;
        let bytes_before = fs::read(store.join("memory.db")).ok();
        assert!(matches!(open_store(&store), Err(Error::Damaged(_))), "{case}");
        assert!(fs::read(store.join("memory.db")).ok() == bytes_before, "{case}");
    }
    Ok(())
}

/// Runs the test `name` in a child process under `strace -e inject=INJECTION`.
fn run_with_injection(name: &str, store: &Path, injection: &str) -> std::process::Output {
    let test_process = build_child_command(name, store);
    let strace = std::process::Command::new("strace")
        .args(["-f", "-qq", "-o", "/dev/null", "-e", &format!("inject={injection}")])
        .arg(test_process.get_program())
        .args(test_process.get_args())
        .env("TRILITH_TEST_STORE", store)
        .output()
        .unwrap();
    assert!(!strace.stderr.starts_with(b"strace:"), "{}", String::from_utf8_lossy(&strace.stderr));
    strace
}

#[test]
#[ignore = "needs strace"]
fn opens_store_after_kill_during_creation() -> Result {
    const NAME: &str = "replacement::opens_store_after_kill_during_creation";
    if let Some(store) = get_child_store() {
        return Ok(open_store(store).map(drop)?);
    }
    for (system_call, step) in [
        ("fsync", 1),
        ("ftruncate", 1),
        ("flock", 1),
        ("/^unlink", 1),
        ("/^rename", 1),
        ("pwrite64", 37),
    ] {
        for call_number in (1..).step_by(step) {
            let store = tempfile::tempdir()?;
            let injection = format!("{system_call}:signal=KILL:when={call_number}");
            let output = run_with_injection(NAME, store.path(), &injection);
            log_episode(&open_store(&store)?, "first")?;
            if output.status.success() {
                break;
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs strace"]
fn recovery_does_not_replay_commit_after_failed_fsync() -> Result {
    const NAME: &str = "replacement::recovery_does_not_replay_commit_after_failed_fsync";
    if let Some(store) = get_child_store() {
        let memory = open_store(store)?;
        for text in ["second", "third"] {
            if log_episode(&memory, text).is_ok() {
                println!("\nstored {text}");
            }
        }
        // As in a crash, the connection never closes.
        std::mem::forget(memory);
        return Ok(());
    }
    for first_failing_call in 1..=5 {
        let store = tempfile::tempdir()?;
        log_episode(&open_store(&store)?, "first")?;
        let injection = format!("fsync,fdatasync:error=EIO:when={first_failing_call}+");
        let output = run_with_injection(NAME, store.path(), &injection);
        let stdout = String::from_utf8(output.stdout)?;
        let acknowledged = stdout.lines().filter_map(|line| line.strip_prefix("stored "));
        let expected: Vec<_> = ["first"].into_iter().chain(acknowledged).collect();
        assert_eq!(list_episodes(&open_store(&store)?)?, expected, "{injection}");
    }
    Ok(())
}
