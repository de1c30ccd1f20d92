//! A forget reaches the stream and every host.

use trilith::Forget;

use crate::servers::{Host, Server, sync_each, wait_until};

#[test]
#[ignore = "needs nats-server"]
fn forget_reaches_stream_that_received_the_record() {
    for [option, value] in [["--only", "shared"], ["--stream", "other"]] {
        let server = Server::start_single("");
        let (a, b) = (Host::new(), Host::new());
        let url = &*server.format_url();
        let id = a.log_episode("piper", "the Porto rack is full");
        sync_each(&[&a, &b], &[url]);
        a.sync_once(&[url, option, value]);

        a.memory.forget(&Forget::Record(id)).unwrap();
        a.sync_once(&[url, option, value]);
        assert!(!server.read_stream_contents().contains("Porto"), "{option}");
        b.sync_once(&[url]);
        assert!(!b.contains_text("Porto"), "{option}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn forget_reaches_offline_host() {
    let server = Server::start_single("");
    let url = &*server.format_url();
    let (a, b, offline_host) = (Host::new(), Host::new(), Host::new());
    let id = a.log_episode("piper", "Acme is for sale");
    a.log_episode("piper", "Globex is hiring");
    sync_each(&[&a, &b, &offline_host], &[url]);
    assert!(offline_host.contains_text("for sale"));
    // After `--off`, its next sync queues every record again.
    assert!(offline_host.run_command(&["sync", "--off"]).status.success());

    let _processes = [a.spawn_sync(url), b.spawn_sync(url)];
    b.memory.forget(&Forget::Record(id)).unwrap();
    wait_until("the record is erased", || {
        !a.contains_text("for sale") && a.has_sent_all() && b.has_sent_all()
    });
    offline_host.sync_once(&[url]);

    let stream = server.read_stream_contents();
    assert!(stream.contains("hiring") && !stream.contains("for sale"));
    assert!(offline_host.contains_text("hiring") && !offline_host.contains_text("for sale"));
}

#[test]
#[ignore = "needs nats-server"]
fn forget_reaches_file_that_was_sent_in_parts() {
    let server = Server::start_single("max_payload: 64KB");
    let url = &*server.format_url();
    let (a, b, new_host) = (Host::new(), Host::new(), Host::new());
    let main = a.memory.agent("main").unwrap();
    let filler: String = (0..20_000).map(|index| format!("line {index}\n")).collect();
    main.shared().write("large.md", &format!("# Secret\nvexmorrow\n# Rest\n{filler}")).unwrap();
    sync_each(&[&a, &b], &[url]);
    assert!(b.contains_text("vexmorrow") && b.contains_text("line 19999"));

    main.forget(main.recall("vexmorrow").unwrap().hits[0].id.unwrap()).unwrap();
    sync_each(&[&a, &b, &new_host], &[url]);
    for host in [&b, &new_host] {
        assert!(host.contains_text("line 19999") && !host.contains_text("vexmorrow"));
    }
    assert!(!server.read_stream_contents().contains("vexmorrow"));
    assert_eq!(new_host.memory.status().unwrap().sync.unwrap().quarantined_events, []);
}
