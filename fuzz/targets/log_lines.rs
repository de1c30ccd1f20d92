//! No malformed line of a broadcast log prevents the import of the other lines.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use trilith::Memory;
use trilith_import::Import;

static STORE: LazyLock<(Memory, TempDir)> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    (Memory::open(directory.path().join("store")).unwrap(), directory)
});

libfuzzer_sys::fuzz_target!(|input: (bool, &str)| {
    let (has_date, text) = input;
    let (memory, directory) = &*STORE;
    let path = directory.path().join("log.md");
    let prefix = if has_date { "2027-01-04 " } else { "" };
    let log = format!("[Shared Memory] 2027-01-04 09:30 status: fine\n{prefix}{text}");
    std::fs::write(&path, log).unwrap();

    let mut import = Import::new(&path);
    import.dry_run = true;
    assert!(import.run(memory).unwrap().sources[0].counts.added >= 1);
});
