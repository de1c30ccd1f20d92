//! A misspelt store, agent or user is reported, and is not mistaken for an empty result.

use crate::{TestStore, get_stderr};

#[test]
fn read_command_does_not_create_misspelt_store() {
    let store = TestStore::new();
    for command in [&["context", "x"][..], &["status"], &["fact", "list"], &["index"]] {
        let output = store.run_with_input(&[&["--store", "stroe"], command].concat(), b"");
        assert!(!output.status.success(), "{command:?}");
        assert!(!store.directory.path().join("stroe").exists(), "{command:?}");
    }
}

#[test]
fn recall_warns_only_of_unknown_names() {
    let store = TestStore::new();
    store.run_json(&["--agent", "clerk", "--user", "web:Jo", "log", "Order 12 shipped"]);
    let get_warning = |agent, user| {
        get_stderr(&store.run_with_input(&["--agent", agent, "--user", user, "recall", "x"], b""))
    };
    assert_eq!(get_warning("clerk", "web:Jo"), "");
    assert!(get_warning("clrek", "web:Jo").contains("--agent `clrek`"));
    assert!(get_warning("clerk", "web:jo").contains("--user `web:jo`"));
}

#[test]
fn setup_counts_mounted_shared_files() {
    let store = TestStore::new();
    let handbook = store.directory.path().join("handbook");
    std::fs::create_dir(&handbook).unwrap();
    std::fs::write(handbook.join("leave.md"), "Ask a week ahead.").unwrap();
    store.run_json(&["import", "handbook", "--shared"]);
    assert_eq!(get_stderr(&store.run_with_input(&["setup"], b"")), "");
}

#[test]
fn import_fails_when_source_is_empty() {
    let store = TestStore::new();
    std::fs::create_dir(store.directory.path().join(".openclaw")).unwrap();
    assert!(!store.run_with_input(&["import", ".openclaw"], b"").status.success());
}
