//! An HTTP server that records its requests, and a store whose clock the test controls.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use trilith::jiff::{SignedDuration, Timestamp};
use trilith::{Memory, Recall};

/// A variable that Cargo sets for every test, and its value, which serves as the API key.
pub const API_KEY_VARIABLE: (&str, &str) = ("CARGO_PKG_DESCRIPTION", env!("CARGO_PKG_DESCRIPTION"));

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Request {
    /// The texts of an embedding request.
    pub fn list_inputs(&self) -> Vec<&str> {
        self.body["input"].as_array().unwrap().iter().filter_map(Value::as_str).collect()
    }
}

/// The status with any headers, and the body.
pub type Reply = (&'static str, Value);

pub struct MockServer {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockServer {
    pub fn start(mut build_reply: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let request_log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                request_log.lock().unwrap().push(request.clone());
                let (head, body) = build_reply(&request);
                let _ = write!(stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n{body}");
            }
        });
        Self { url, requests }
    }

    /// Sends `replies` in order, and then repeats the last one.
    pub fn with_replies(replies: Vec<Reply>) -> Self {
        let last = std::iter::repeat(replies[replies.len() - 1].clone());
        let mut replies = replies.into_iter().chain(last);
        Self::start(move |_| replies.next().unwrap())
    }

    pub fn list_requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let path = lines.next().unwrap().split(' ').nth(1).unwrap().to_owned();
    let parse_header = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
    };
    let headers: HashMap<String, String> = lines.filter_map(parse_header).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    Request { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() }
}

pub struct TestStore {
    pub memory: Memory,
    now: Arc<Mutex<Timestamp>>,
    _directory: tempfile::TempDir,
}

impl TestStore {
    pub fn open(config: &str) -> crate::Result<Self> {
        let directory = tempfile::tempdir()?;
        let now = Arc::new(Mutex::new("2026-06-15T12:00Z".parse()?));
        let clock = Arc::clone(&now);
        let builder =
            Memory::builder(&directory).background(false).clock(move || *clock.lock().unwrap());
        let config = format!("time_zone = 'UTC'\n{config}").parse()?;
        let memory = trilith_http::connect(builder, config)?.open()?;
        Ok(Self { memory, now, _directory: directory })
    }

    /// Opens a store with the sink `out`. `settings` are further lines of its table.
    pub fn open_with_sink(
        service: &str,
        server: &MockServer,
        settings: &str,
    ) -> crate::Result<Self> {
        let (url, key_env) = (&server.url, API_KEY_VARIABLE.0);
        Self::open(&format!(
            "[sinks.out]\nservice = '{service}'\nurl = '{url}'\nkey_env = '{key_env}'\n{settings}"
        ))
    }

    pub fn advance_seconds(&self, seconds: i64) {
        *self.now.lock().unwrap() += SignedDuration::from_secs(seconds);
    }
}

/// A recall with a deadline that a slow test machine does not exceed.
pub fn build_recall(query: &str) -> Recall {
    Recall::new(query).deadline(Duration::from_secs(60))
}
