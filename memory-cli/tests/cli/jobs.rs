//! Stopping a command while a job runs, and showing a failing job.

#![cfg(unix)]

use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use trilith::Memory;

fn build_command(store: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trilith"));
    command.args(args).env("TRILITH_STORE", store).stdin(Stdio::piped()).stderr(Stdio::null());
    command
}

/// A store with one job for a sink that listens on `listener`.
fn create_store(listener: &TcpListener) -> tempfile::TempDir {
    let store = tempfile::tempdir().unwrap();
    let address = listener.local_addr().unwrap();
    let settings = format!(
        "sinks.out = {{ service = 'memu', url = 'http://{address}', spaces = ['group/*'] }}"
    );
    std::fs::write(store.path().join("trilith.toml"), settings).unwrap();
    Memory::open(&store).unwrap().agent("main").unwrap().graph().log("The kiln is hot").unwrap();
    store
}

#[test]
fn signal_or_end_of_input_lets_the_running_job_finish() {
    for (args, signal) in [
        (&["pipe"][..], None),
        (&["pipe"], Some("-TERM")),
        (&["mcp"], Some("-INT")),
        (&["index"], Some("-INT")),
        (&["serve", "--port", "0"], Some("-TERM")),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let store = create_store(&listener);
        let mut process = build_command(store.path(), args).stdout(Stdio::piped()).spawn().unwrap();
        let (mut delivery, _) = listener.accept().unwrap();
        if args[0] == "serve" {
            // It prints its address after it has installed its signal handler.
            process.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        }
        let input = process.stdin.take();
        match signal {
            Some(signal) => {
                let mut kill = Command::new("sh");
                kill.args(["-c", r#"kill "$@""#, "sh"]);
                assert!(kill.args([signal, &process.id().to_string()]).status().unwrap().success());
            }
            None => drop(input),
        }
        delivery.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}").unwrap();
        assert!(process.wait().unwrap().code().is_some(), "{args:?} was killed by the signal");
        assert_eq!(Memory::open(&store).unwrap().status().unwrap().jobs.pending, 0, "{args:?}");
    }
}

#[test]
fn status_and_outbox_name_the_failing_sink() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let store = create_store(&listener);
    std::thread::spawn(move || listener.incoming().for_each(drop));
    build_command(store.path(), &["index"]).output().unwrap();
    for name in ["status", "outbox"] {
        let output = build_command(store.path(), &[name]).output().unwrap();
        let output = String::from_utf8(output.stdout).unwrap();
        for expected in ["sink/out", "the connection to the service failed", "next attempt 20"] {
            assert!(output.contains(expected), "{output}");
        }
    }
}

#[test]
fn anyhow_error_converts_into_a_fault_with_its_causes() {
    let error = anyhow::anyhow!("connection refused").context("cannot embed");
    assert_eq!(trilith::parts::Fault::from(error).to_string(), "cannot embed: connection refused");
}
