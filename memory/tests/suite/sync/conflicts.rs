//! Sequential and concurrent edits of a shared file.

use std::fs;

use super::harness::{Host, Stream, create_hosts, sync_until_stable};

/// Two hosts, of which the first has a fast clock, that have synced concurrent edits of `plan.md`.
fn create_conflict() -> (Host, Host, Stream) {
    let (a, b, mut stream) = (Host::with_clock_skew(5), Host::new(), Stream::default());
    a.shared_files().write("plan.md", "draft\n").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    a.shared_files().write("plan.md", "by rail\n").unwrap();
    fs::write(b.shared_directory().join("plan.md"), "by sea\n").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    (a, b, stream)
}

#[test]
fn sequential_edits_create_no_conflict_copy() {
    let (a, b, mut stream) = (Host::with_clock_skew(5), Host::new(), Stream::default());
    for (round, host) in [&a, &b, &b, &a].into_iter().enumerate() {
        host.shared_files().write("plan.md", &format!("draft {round}\n")).unwrap();
        sync_until_stable(&[&a, &b], &mut stream);
    }
    assert_eq!(b.read_files(), [("plan.md".into(), "draft 3\n".into())].into());
}

#[test]
fn concurrent_edits_are_both_kept() {
    let (a, b, _) = create_conflict();
    assert_eq!(a.read_texts(), ["by rail\n".into(), "by sea\n".into()].into());
    assert_eq!(a.read_files(), b.read_files());
}

#[test]
fn deleted_conflict_copy_is_not_recreated_by_new_host() {
    let (a, b, mut stream) = create_conflict();
    b.shared_files().remove(&a.find_conflict_copy()).unwrap();
    let new_host = Host::new();
    sync_until_stable(&[&b, &new_host, &a], &mut stream);
    assert_eq!(new_host.read_files().len(), 1);
    assert_eq!(new_host.read_files(), a.read_files());
}

/// A host whose `db.md` has a password, and a second host with which it has synced.
fn sync_file_with_secret() -> (Host, Host, Stream) {
    let (a, b, mut stream) = create_hosts();
    fs::create_dir(a.shared_directory()).unwrap();
    fs::write(a.shared_directory().join("db.md"), "postgres://app:hunter2hunter2@db/app\n")
        .unwrap();
    a.memory.rescan().unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    (a, b, stream)
}

#[test]
fn secret_stays_on_its_host() {
    let (a, _b, stream) = sync_file_with_secret();
    assert!(a.read_files()["db.md"].contains("hunter2"));
    assert!(!stream.contains_text("hunter2"));
}

#[test]
fn secret_survives_edit_from_other_host() {
    let (a, b, mut stream) = sync_file_with_secret();
    b.shared_files().append("db.md", "Read only.").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    assert!(a.read_files()["db.md"].contains("Read only"));
    assert!(a.read_texts().iter().any(|text| text.contains("hunter2")));
    assert!(!stream.contains_text("hunter2"));
}

#[test]
fn copied_store_is_a_distinct_host_even_after_maximum_stamp() {
    let (a, mut stream) = (Host::new(), Stream::default());
    a.main.graph().log("first").unwrap();
    a.sync_once(&mut stream);
    let directory = tempfile::tempdir().unwrap();
    for name in ["memory.db", "memory.db-wal"] {
        fs::copy(a.directory.path().join(name), directory.path().join(name)).unwrap();
    }
    let b = Host::open_store(directory, 0);

    // This stamp must not advance both hosts' clocks to the same value.
    let mut event: serde_json::Value = serde_json::from_slice(&stream.events[&1].1).unwrap();
    event["change"]["stamp"]["tick"] = trilith::jiff::Timestamp::MAX.as_microsecond().into();
    stream.publish_event("group/main".parse().unwrap(), event.to_string().into());
    sync_until_stable(&[&a, &b], &mut stream);

    a.shared_files().write("plan.md", "by rail").unwrap();
    b.shared_files().write("plan.md", "by sea").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    assert_eq!(a.read_texts(), ["by rail".into(), "by sea".into()].into());
}
