//! Events that are split into parts, and events that are quarantined.

use serde_json::{Value, json};
use trilith::{Episode, Space};

use super::harness::{Host, Stream, create_hosts, sync_until_stable};

/// Publishes only a part of the first queued event of `host`, as if it then crashed.
fn publish_first_part(host: &Host, stream: &mut Stream) {
    let event = host.replica.list_outgoing_events(0, 1).unwrap().remove(0);
    stream.publish_event(event.space.clone(), event.build_part_label().into());
}

#[test]
fn part_of_earlier_record_with_same_id_is_not_stale() {
    let (a, b, mut stream) = (Host::new(), Host::with_clock_skew(1), Stream::default());
    for host in [&a, &b] {
        host.receive_events(&stream);
        host.main.graph().log(Episode::new("apple").key("one")).unwrap();
    }
    publish_first_part(&a, &mut stream);
    b.sync_once(&mut stream);
    assert!(stream.contains_text("part_of"));
}

#[test]
fn orphaned_part_is_deleted_only_with_its_record() {
    let (a, b, mut stream) = create_hosts();
    a.receive_events(&stream);
    let id = a.main.graph().log("Acme is for sale").unwrap().id;
    publish_first_part(&a, &mut stream);
    b.sync_once(&mut stream);
    sync_until_stable(&[&a, &b], &mut stream);
    assert!(stream.contains_text("part_of") && b.memory.get(id).unwrap().is_some());

    b.main.forget(id).unwrap();
    b.sync_once(&mut stream);
    assert!(!stream.contains_text("part_of") && !stream.contains_text("for sale"));
}

/// Changes the JSON of `event` with `edit`.
fn edit_event(event: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut json: Value = event.parse().unwrap();
    edit(&mut json);
    json.to_string()
}

#[test]
fn quarantines_invalid_events_without_stopping_the_stream() {
    let (a, b, mut stream) = create_hosts();
    a.shared_files().write("ok.md", "fine").unwrap();
    a.sync_once(&mut stream);
    let file_event = String::from_utf8(stream.events[&1].1.clone()).unwrap();
    let episode_id = b.memory.agent("piper").unwrap().graph().log("mine").unwrap().id;
    let erase_op = json!({"erase": {"space": "shared", "kind": "episode", "id": episode_id}});
    let erase_event =
        json!({"change": {"version": 1, "stamp": {"tick": 0, "origin": 0}, "op": erase_op}});
    let cases = [
        ("{".into(), "malformed"),
        (r#"{"change":{"version":99,"op":"teleport"}}"#.into(), "later version"),
        (file_event.replace(r#""shared""#, r#""private/main""#), "another space"),
        (file_event.replace("ok.md", "../escape.md"), "cannot hold"),
        (file_event.replace("ok.md", &format!("{}.md", "x".repeat(300))), "cannot hold"),
        (edit_event(&file_event, |json| json["text"] = Value::Null), "malformed"),
        (edit_event(&file_event, |json| json["change"]["stamp"]["tick"] = json!(-1)), "malformed"),
        (file_event.replace("fine", &"x".repeat(2 << 20)), "too large"),
        (erase_event.to_string(), "another space"),
    ];
    for (event, _) in &cases {
        stream.publish_event(Space::Shared, event.clone().into());
    }
    a.shared_files().write("later.md", "also fine").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);

    assert_eq!(Vec::from_iter(b.read_files().into_keys()), ["later.md", "ok.md"]);
    assert!(b.memory.get(episode_id).unwrap().is_some());
    let status = b.memory.status().unwrap().sync.unwrap();
    assert_eq!(status.unsent, 0);
    assert_eq!(status.quarantined_events.len(), cases.len());
    for (event, (_, expected_reason)) in status.quarantined_events.iter().zip(cases) {
        assert!(event.reason.contains(expected_reason), "{event:?}");
    }
}
