//! Accounts that require a size limit on each stream.

use crate::servers::{Host, Server};

const LIMITED_ACCOUNT: &str = "no_auth_user: host
    accounts { team { users: [{user: host, password: none}]
                      jetstream { max_bytes_required: true, max_file: 20MB } } }";

#[test]
#[ignore = "needs nats-server"]
fn stream_size_is_chosen_if_the_account_requires_one() {
    let (server, host) = (Server::start_single(LIMITED_ACCOUNT), Host::new());
    host.log_episode("piper", "The kiln is hot");
    host.sync_once(&[&server.format_url()]);
    assert!(server.read_stream_contents().contains("The kiln is hot"));
}

#[test]
#[ignore = "needs nats-server"]
fn full_stream_keeps_its_oldest_events() {
    let (server, host) = (Server::start_single(LIMITED_ACCOUNT), Host::new());
    for index in 0..40 {
        host.log_episode("piper", &format!("episode {index}."));
    }
    let output = host.run_command(&["sync", "--once", "--max-bytes", "4096", &server.format_url()]);
    assert!(!output.status.success());
    assert!(server.read_stream_contents().contains("episode 0."));
    assert!(!host.has_sent_all());
}
