//! A forget in a space that its host no longer syncs with the stream.

use trilith::sync::Replica;

use super::harness::{Host, Stream, create_synced_team, sync_until_stable};

/// Restarts `host` with only the broadcasts synced.
fn drop_spaces(host: Host) -> Host {
    let Host { memory, main, replica, directory } = host;
    drop(replica);
    let replica = Replica::new(&memory, &["broadcasts".parse().unwrap()]).unwrap();
    replica.join_stream("test").unwrap();
    Host { memory, main, replica, directory }
}

fn send_retractions(host: &Host, stream: &mut Stream) {
    let retractions = host.replica.list_retractions("test").unwrap();
    for retraction in &retractions {
        stream.publish_event(retraction.space.clone(), retraction.bytes.clone());
    }
    host.replica.confirm_retractions("test", &retractions).unwrap();
}

#[test]
fn forgotten_line_of_dropped_space_is_erased_on_other_hosts() {
    let (a, b, mut stream) = create_synced_team();
    let a = drop_spaces(a);
    a.shared_files().append("ops/rota.md", "- a local edit").unwrap();
    a.forget_line("ops/rota.md", "Lena");
    send_retractions(&a, &mut stream);
    sync_until_stable(&[&a, &b], &mut stream);
    assert_eq!(b.read_files()["ops/rota.md"], "- Mina\n");
    assert!(!stream.contains_text("Lena"));
}

#[test]
fn dropped_space_sends_forgotten_file_but_no_deletion() {
    let (a, b, mut stream) = create_synced_team();
    let a = drop_spaces(a);
    a.shared_files().remove("faq.md").unwrap();
    a.main.forget(a.shared_files().id("ops/keys.md").unwrap()).unwrap();
    send_retractions(&a, &mut stream);
    sync_until_stable(&[&a, &b], &mut stream);
    assert_eq!(Vec::from_iter(b.read_files().into_keys()), ["faq.md", "ops/rota.md"]);
}

#[test]
fn record_written_after_its_space_was_dropped_has_no_retraction() {
    let host = drop_spaces(create_synced_team().0);
    host.main.forget(host.main.graph().log("Acme is for sale").unwrap().id).unwrap();
    assert_eq!(host.replica.list_retraction_streams().unwrap(), [""; 0]);
}

#[test]
fn stream_that_is_created_again_has_no_retraction() {
    let (host, _, _) = create_synced_team();
    host.replica.join_stream("test 2").unwrap();
    host.main.forget(host.shared_files().id("faq.md").unwrap()).unwrap();
    assert_eq!(host.replica.list_retraction_streams().unwrap(), [""; 0]);
}

#[test]
fn forget_of_moved_line_reaches_concurrent_edit_of_its_old_file() {
    let (a, b, mut stream) = create_synced_team();
    a.shared_files().write("ops/rota.md", "- Mina\n").unwrap();
    a.shared_files().write("debts.md", "- Lena owes money\n").unwrap();
    a.main.forget(a.shared_files().id("debts.md").unwrap()).unwrap();
    b.shared_files().append("ops/rota.md", "- Omar").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    let texts = format!("{:?}{:?}", a.read_texts(), b.read_texts());
    assert!(texts.contains("Omar") && !texts.contains("Lena"), "{texts}");
}
