//! Opening a store, and the size and permissions of its files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use rusqlite::Connection;
use trilith::{Error, Kind, Memory};

use crate::support::{Fixture, Result, dog_synonym_embedder};

fn read_files(directory: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let files = directory.read_dir().unwrap().map(|entry| entry.unwrap());
    files.map(|file| (file.file_name(), std::fs::read(file.path()).unwrap())).collect()
}

#[track_caller]
fn expect_open_error_without_changes(directory: &Path) -> Error {
    let files_before = read_files(directory);
    let error = Memory::open(directory).unwrap_err();
    assert!(read_files(directory) == files_before, "the store was changed");
    error
}

/// Sets the format of the store in `directory` to 99, as a later version's migration would.
fn set_newer_format(directory: &Path) -> Result {
    Ok(Connection::open(directory.join("memory.db"))?.pragma_update(None, "user_version", 99)?)
}

#[test]
fn rejects_write_after_newer_version_migrates_store() -> Result {
    let directory = tempfile::tempdir()?;
    let agent = Memory::open(&directory)?.agent("main")?;
    agent.graph().log("kept")?;
    set_newer_format(directory.path())?;
    assert!(matches!(agent.graph().log("more"), Err(Error::NewerFormat { .. })));
    Ok(())
}

#[test]
fn rejects_store_of_newer_format_without_changes() -> Result {
    let directory = tempfile::tempdir()?;
    Memory::open(&directory)?.agent("main")?.graph().log("kept")?;
    set_newer_format(directory.path())?;
    let error = expect_open_error_without_changes(directory.path());
    assert!(matches!(error, Error::NewerFormat { found: 99, known: 2 }));
    Ok(())
}

#[test]
fn rejects_database_of_other_program_without_changes() -> Result {
    let directory = tempfile::tempdir()?;
    Connection::open(directory.path().join("memory.db"))?.execute("CREATE TABLE other (x)", [])?;
    assert!(matches!(expect_open_error_without_changes(directory.path()), Error::Damaged(_)));
    Ok(())
}

#[test]
fn rejects_damaged_database_without_changes() -> Result {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join("memory.db"), "not a database".repeat(100))?;
    assert!(matches!(expect_open_error_without_changes(directory.path()), Error::Damaged(_)));
    Ok(())
}

#[test]
fn open_error_names_invalid_setting() -> Result {
    let directory = tempfile::tempdir()?;
    for (settings, cause) in [
        ("\n[access]\nowner = []", "line 3"),
        ("time_zone = 'Mars/Olympus'", "Mars/Olympus"),
        ("[access]\norchestrator = 'a/b'", "a/b"),
    ] {
        std::fs::write(directory.path().join("trilith.toml"), settings)?;
        assert!(
            expect_open_error_without_changes(directory.path()).to_string().contains(cause),
            "{cause}"
        );
    }
    Ok(())
}

#[test]
fn concurrent_threads_create_one_store() -> Result {
    let directory = tempfile::tempdir()?;
    let path = directory.path();
    std::thread::scope(|scope| {
        for thread_index in 0..8 {
            scope.spawn(move || {
                let agent = Memory::open(path).unwrap().agent("main").unwrap();
                agent.graph().log(thread_index.to_string()).unwrap();
            });
        }
    });
    assert_eq!(Memory::open(path)?.status()?.records[&Kind::Episode], 8);
    Ok(())
}

#[test]
fn rewriting_file_does_not_grow_store() -> Result {
    let mut memory = Fixture::new().with_embedder(dog_synonym_embedder());
    let mut sizes = Vec::new();
    for (round, rewrite_count) in [1, 2_000].into_iter().enumerate() {
        for version in 0..rewrite_count {
            let text: String = (0..200).map(|word| format!("r{round}v{version}w{word} ")).collect();
            memory.main_agent().files().write("note.md", &text)?;
            memory.drain()?;
        }
        // Reopening checkpoints the WAL.
        memory = memory.with_embedder(dog_synonym_embedder());
        sizes.push(memory.status()?.bytes);
    }
    assert!(sizes[1] < sizes[0] + 65_536, "{sizes:?}");

    let connection = Connection::open(memory.path().join("memory.db"))?;
    let count_rows = |table: &str| -> rusqlite::Result<i64> {
        connection.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
    };
    let chunk_count = memory.main_agent().count(Kind::Chunk)? as i64;
    assert_eq!(count_rows("records")?, chunk_count + 1);
    assert_eq!(count_rows("vectors")?, chunk_count);
    assert_eq!(count_rows("jobs")?, 0);
    assert_eq!(count_rows("tombstones")?, 0);
    Ok(())
}

#[cfg(unix)]
#[test]
fn restricts_permissions_to_owner() -> Result {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir()?;
    let directory = parent.path().join("memory");
    let main = Memory::open(&directory)?.agent("main")?;
    main.shared().write("a.md", "text")?;
    for (path, mode) in [
        ("", 0o700),
        ("shared", 0o700),
        ("shared/a.md", 0o600),
        ("memory.db", 0o600),
        ("memory.db-wal", 0o600),
    ] {
        assert_eq!(directory.join(path).metadata()?.permissions().mode() & 0o777, mode, "{path}");
    }
    Ok(())
}

#[test]
fn opens_store_created_by_graph_crate_alone() -> Result {
    let directory = tempfile::tempdir()?;
    let options = trilith_core::store::StoreOptions {
        schemas: vec![trilith_graph::SCHEMA],
        projections: vec![Box::new(trilith_graph::GraphTables)],
        ..Default::default()
    };
    drop(trilith_core::store::Store::open(directory.path(), options)?);

    let agent = Memory::open(&directory)?.agent("main")?;
    agent.graph().log("The boiler was serviced")?;
    assert_eq!(agent.recall("boiler")?.hits.len(), 1);
    Ok(())
}
