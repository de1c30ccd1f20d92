//! The servers and the store selection, through the `trilith` binary.

mod http;
mod names;
mod openapi;
mod rooms;
mod stdio;
mod tokens;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_trilith");

struct TestStore {
    directory: tempfile::TempDir,
}

impl TestStore {
    fn new() -> Self {
        let store = Self { directory: tempfile::tempdir().unwrap() };
        store.run_json(&["init", "--no-model"]);
        store
    }

    fn get_path(&self) -> PathBuf {
        self.directory.path().join("store")
    }

    fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.env("TRILITH_STORE", self.get_path()).arg("--json").args(arguments);
        command.current_dir(&self.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut child = self.build_command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    #[track_caller]
    fn run_json(&self, arguments: &[&str]) -> Value {
        let output = self.run_with_input(arguments, b"");
        assert!(output.status.success(), "{}", get_stderr(&output));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn issue_token(&self, arguments: &[&str]) -> String {
        self.run_json(&[&["token"], arguments].concat())["token"].as_str().unwrap().into()
    }

    fn start_server(&self) -> TestServer {
        TestServer::spawn_process(self.build_command(&["serve", "--port", "0"]))
    }
}

fn get_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

struct TestServer {
    process: Child,
    address: String,
}

impl TestServer {
    fn spawn_process(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].take();
        Self { process, address: url.as_str().unwrap().replace("http://", "") }
    }

    /// Connects and sends `bytes`. Reading fails, and does not hang, if the server never responds.
    fn send_bytes(&self, bytes: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
        stream.write_all(bytes).unwrap();
        stream
    }

    fn post_json(&self, token: &str, path: &str, body: &str) -> (u16, Value) {
        read_response(self.send_bytes(build_request(token, path, body).as_bytes()))
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn build_request(token: &str, path: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\
         Content-Type: application/json\r\nAuthorization: Bearer {token}\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn read_response(mut stream: TcpStream) -> (u16, Value) {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").expect("no response");
    let status = head.split(' ').nth(1).unwrap().parse().unwrap();
    (status, serde_json::from_str(body).unwrap_or_default())
}
