//! Any text is a valid query, and the rendered block has at most one closing marker.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use trilith::{Fact, Handle, Memory, Session, Turn};

static STORE: LazyLock<(Handle, TempDir)> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let owner =
        Memory::open(&directory).unwrap().agent("main").unwrap().session(Session::local("fuzz"));
    owner.note("OPS-7712 broke load_user_prefs yesterday, 仓库").unwrap();
    owner.graph().assert(Fact::new("Ines", "lives_in", "Porto")).unwrap();
    owner.capture(Turn::new("1", "where is the kiln?", "In Porto.")).unwrap();
    (owner, directory)
});

libfuzzer_sys::fuzz_target!(|query: &str| {
    let block = STORE.0.recall(query).unwrap().render();
    assert!(block.matches("</recalled-memory>").count() <= 1);
});
