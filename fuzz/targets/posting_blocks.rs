//! Damaged postings give wrong hits or an error, and never a panic.

#![no_main]

use std::sync::{LazyLock, Mutex};

use rusqlite::Connection;
use tempfile::TempDir;
use trilith::jiff::Timestamp;
use trilith::{Handle, Memory, Message, Session};

static STORE: LazyLock<(Handle, Mutex<Connection>, TempDir)> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let owner =
        Memory::open(&directory).unwrap().agent("main").unwrap().session(Session::local("fuzz"));
    // The first batch fills several blocks, and the second starts a tail.
    for indexes in [0..3_000, 3_000..3_010] {
        let messages = indexes.map(|index| {
            Message::new("s", "", Timestamp::UNIX_EPOCH, "kiln glaze").id(index.to_string())
        });
        owner.ingest(messages).unwrap();
    }
    let connection = Connection::open(directory.path().join("memory.db")).unwrap();
    connection.execute_batch("PRAGMA synchronous = OFF").unwrap();
    (owner, connection.into(), directory)
});

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8])| {
    let (block, tail_page) = input;
    let (owner, connection, _) = &*STORE;
    let connection = connection.lock().unwrap();
    assert!(connection.execute("UPDATE postings SET data = ?", [block]).unwrap() > 0);
    connection.execute("UPDATE posting_tail SET data = ?", [tail_page]).unwrap();
    let _ = owner.recall(trilith::Recall::new("kiln glaze").without_floor());
});
