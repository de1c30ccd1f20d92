//! Which spaces can be synced, and when they can be dropped.

use trilith::sync::Replica;

use super::harness::{Host, Stream};

#[track_caller]
fn assert_replica_is_refused(pattern: &str, expected_message: &str) {
    let host = Host::new();
    let error = Replica::new(&host.memory, &[pattern.parse().unwrap()]).err().unwrap();
    assert!(error.to_string().contains(expected_message), "{error}");
}

#[test]
fn refuses_private_space() {
    assert_replica_is_refused("private/main", "never leave");
}

#[test]
fn refuses_conversations_of_wildcard_agent() {
    assert_replica_is_refused("participant/*/*/*", "name the agent");
}

#[test]
fn refuses_second_replica_of_store() {
    assert_replica_is_refused("shared", "already");
}

#[test]
fn private_note_is_not_published() {
    let (host, mut stream) = (Host::new(), Stream::default());
    host.main.note("only here").unwrap();
    host.sync_once(&mut stream);
    assert!(!stream.contains_text("only here"));
}

#[test]
fn refuses_to_drop_space_with_unsent_tombstone() {
    let (host, mut stream) = (Host::new(), Stream::default());
    let id = host.main.graph().log("Acme is for sale").unwrap().id;
    host.sync_once(&mut stream);
    host.main.forget(id).unwrap();
    drop(host.replica);
    let replica = Replica::new(&host.memory, &["shared".parse().unwrap()]).unwrap();
    assert!(replica.join_stream("test").unwrap_err().to_string().contains("forgotten"));
    assert!(replica.leave_stream().unwrap_err().to_string().contains("forgotten"));
}
