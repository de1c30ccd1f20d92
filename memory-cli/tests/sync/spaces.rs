//! Which records are published and received, for each choice of spaces.

use trilith::{Category, Handle, Session, Turn};

use crate::servers::{Host, Server};

fn open_chat(host: &Host, agent: &str) -> Handle {
    host.memory.agent(agent).unwrap().session(Session::direct("chat", "telegram:1"))
}

/// A server to which one host has published its default spaces and the conversations of `support`.
fn start_populated_server() -> Server {
    let host = Host::new();
    let main = host.memory.agent("main").unwrap();
    main.note("a private note").unwrap();
    main.shared().write("team/roster.md", "Piper handles billing").unwrap();
    main.broadcast(Category::Status, "the build is green").unwrap();
    host.log_episode("ops.eu", "the Porto rack is full");
    open_chat(&host, "support").capture(Turn::new("1", "my parcel is late", "Sorry.")).unwrap();
    open_chat(&host, "clinic").capture(Turn::new("1", "my biopsy is on Friday", "Noted.")).unwrap();

    let server = Server::start_single("");
    host.sync_once(&[&server.format_url(), "--conversations", "support"]);
    server
}

#[test]
#[ignore = "needs nats-server"]
fn records_written_before_first_sync_reach_new_host() {
    let (server, host) = (start_populated_server(), Host::new());
    host.sync_once(&[&server.format_url(), "--conversations", "support"]);

    let roster_path = host.directory.path().join("shared/team/roster.md");
    assert_eq!(std::fs::read_to_string(roster_path).unwrap(), "Piper handles billing");
    let session = host.memory.agent("knox").unwrap().session(Session::local("x"));
    assert_eq!(session.inbox().unwrap()[0].text, "the build is green");
    let context = open_chat(&host, "support").recall("parcel").unwrap();
    assert_eq!(context.hits[0].text, "my parcel is late");
}

#[test]
#[ignore = "needs nats-server"]
fn stream_contains_no_unsynced_text_or_identity() {
    let stream = start_populated_server().read_stream_contents();
    assert!(stream.contains("parcel"));
    for text in ["private note", "biopsy", "telegram:1"] {
        assert!(!stream.contains(text), "{text}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn only_option_limits_received_spaces() {
    let (server, host) = (start_populated_server(), Host::new());
    host.sync_once(&[&server.format_url(), "--only", "group/ops.eu"]);
    assert!(host.contains_text("Porto"));
    assert!(!host.contains_text("billing") && !host.contains_text("parcel"));
}

#[test]
#[ignore = "needs nats-server"]
fn conversations_option_extends_spaces_of_previous_run() {
    let (server, host) = (start_populated_server(), Host::new());
    host.sync_once(&[&server.format_url(), "--only", "shared"]);
    host.sync_once(&[&server.format_url(), "--conversations", "support"]);
    assert!(host.contains_text("parcel") && host.contains_text("billing"));
    assert!(!host.contains_text("Porto"));
}

#[test]
#[ignore = "needs nats-server"]
fn refuses_conversations_of_host_with_another_salt() {
    let (server, host) = (start_populated_server(), Host::new());
    open_chat(&host, "support").capture(Turn::new("1", "hello", "Hello.")).unwrap();
    let output = host.run_command(&["sync", &server.format_url(), "--conversations", "support"]);
    assert!(String::from_utf8_lossy(&output.stderr).contains("other hashes"));
}
