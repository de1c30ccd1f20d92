//! Passwords, publish permissions, tokens and TLS.

use std::path::Path;
use std::process::Command;

use crate::servers::{Host, Server, sync_each, wait_until};

const USERS: &str = r#"authorization { users: [
    { user: lead, password: one },
    { user: piper, password: two, permissions: { publish: ["trilith.group.piper", "$JS.API.>"] } }
] }"#;

fn format_login_url(server: &Server, login: &str) -> String {
    server.format_url().replace("//", &format!("//{login}@"))
}

#[test]
#[ignore = "needs nats-server"]
fn denied_change_does_not_block_other_spaces() {
    let server = Server::start_single(USERS);
    let (restricted_host, lead_host) = (Host::new(), Host::new());
    restricted_host.log_episode("knox", "denied episode");
    restricted_host.log_episode("piper", "permitted episode");
    let _processes = [
        restricted_host.spawn_sync(&format_login_url(&server, "piper:two")),
        lead_host.spawn_sync(&format_login_url(&server, "lead:one")),
    ];

    wait_until("the permitted episode arrives", || lead_host.contains_text("permitted episode"));
    wait_until("status shows the lag", || {
        let output = restricted_host.run_command(&["status"]);
        String::from_utf8_lossy(&output.stdout).contains("0 to read, 1 to send")
    });
    assert!(!lead_host.contains_text("denied episode"));
}

#[test]
#[ignore = "needs nats-server"]
fn wrong_password_fails() {
    let server = Server::start_single(USERS);
    let url = format_login_url(&server, "piper:wrong");
    assert!(!Host::new().run_command(&["sync", "--once", &url]).status.success());
}

/// Writes the authorities `ca.pem` and `other.pem`, and `host.pem`, which `ca.pem` signs.
fn generate_certificates(directory: &Path) {
    let host_options = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 \
                        -CA ca.pem -CAkey ca.key";
    for (name, options) in [("ca", ""), ("other", ""), ("host", host_options)] {
        let args = format!(
            "req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out \
             {name}.pem {options}"
        );
        let mut command = Command::new("openssl");
        let output = command.args(args.split_whitespace()).current_dir(directory).output().unwrap();
        assert!(output.status.success());
    }
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn syncs_over_mutual_tls_only_with_trusted_authority() {
    let directory = tempfile::tempdir().unwrap();
    generate_certificates(directory.path());
    let [ca, other_ca, certificate, key] = ["ca.pem", "other.pem", "host.pem", "host.key"]
        .map(|name| directory.path().join(name).display().to_string());
    let server = Server::start_single(&format!(
        "authorization {{ token: 'a/b' }}\ntls {{ ca_file: {ca:?}, cert_file: {certificate:?}, \
         key_file: {key:?}, verify: true }}"
    ));
    let url = format_login_url(&server, "a%2Fb");
    let args = [&url, "--tls-cert", &certificate, "--tls-key", &key, "--tls-ca"];
    let (a, b) = (Host::new(), Host::new());
    a.log_episode("piper", "sealed");

    let output = b.run_command(&[&["sync", "--once"], &args[..], &[&other_ca]].concat());
    assert!(String::from_utf8_lossy(&output.stderr).contains("certificate"));
    sync_each(&[&a, &b], &[&args[..], &[&ca]].concat());
    assert!(b.contains_text("sealed"));
}
