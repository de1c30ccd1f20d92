//! MCP's stdio transport, with a response to every request.
//!
//! rmcp's transport drops a line that it cannot parse, and abandons running calls five seconds after
//! the input ends. This one reads and writes on dedicated threads, so that neither direction waits
//! for the blocking pool.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow, bail};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, ErrorCode, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::input::{InvalidLine, read_message};

const MAX_LINE_BYTES: usize = 16 << 20;

pub struct StdioTransport {
    input: tokio::sync::mpsc::Receiver<Result<Value, InvalidLine>>,
    /// `None` after `close`.
    output: Option<mpsc::Sender<String>>,
    running_calls: HashSet<RequestId>,
}

/// The result of the threads that serve a [`StdioTransport`].
pub struct IoThreads {
    read_error: Arc<OnceLock<io::Error>>,
    writer: JoinHandle<io::Result<()>>,
}

pub fn start_transport() -> (StdioTransport, IoThreads) {
    let (input_sender, input) = tokio::sync::mpsc::channel(1);
    let read_error = Arc::new(OnceLock::new());
    let reader_error = Arc::clone(&read_error);
    std::thread::spawn(move || {
        // The error is set before `input_sender` is dropped, which ends the transport's input.
        if let Err(error) = forward_input(&input_sender) {
            let _ = reader_error.set(error);
        }
    });
    let (output, lines) = mpsc::channel();
    let writer = std::thread::spawn(move || write_output(lines));
    let transport = StdioTransport { input, output: Some(output), running_calls: HashSet::new() };
    (transport, IoThreads { read_error, writer })
}

/// Sends each line of standard input to `sender`, until either is closed.
fn forward_input(sender: &tokio::sync::mpsc::Sender<Result<Value, InvalidLine>>) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    while let Some(line) = read_message(&mut stdin, MAX_LINE_BYTES)? {
        if sender.blocking_send(line).is_err() {
            break;
        }
    }
    Ok(())
}

fn write_output(lines: mpsc::Receiver<String>) -> io::Result<()> {
    for line in lines {
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(())
}

impl IoThreads {
    /// Waits until every response is written. The transport must have been closed or dropped.
    pub fn join_threads(self) -> Result<()> {
        let write_result = self.writer.join().map_err(|_| anyhow!("the output thread panicked"))?;
        if let Some(error) = self.read_error.get() {
            bail!("cannot read standard input: {error}");
        }
        write_result.context("cannot write standard output")
    }
}

impl StdioTransport {
    fn write_line(&self, line: String) -> io::Result<()> {
        let is_queued = self.output.as_ref().is_some_and(|output| output.send(line).is_ok());
        if is_queued { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    }

    fn write_error(&self, id: &Value, code: ErrorCode, message: String) {
        let error = ErrorData::new(code, message, None);
        // `IoThreads::join_threads` reports a failed output.
        let _ = self.write_line(json!({"jsonrpc": "2.0", "id": id, "error": error}).to_string());
    }

    /// Returns the message to pass to rmcp, or else responds with an error if `json` is a request.
    fn decode_message(&self, json: &Value) -> Option<ClientJsonRpcMessage> {
        let has_field = |name| json.get(name).is_some();
        // This server sends no requests, so it expects no responses.
        if !has_field("method") && (has_field("result") || has_field("error")) {
            return None;
        }
        let message = ClientJsonRpcMessage::deserialize(json).ok();
        if has_field("method") && !has_field("id") {
            return message;
        }
        // rmcp decodes a request with an invalid `id` as a notification.
        let request = message.filter(|message| matches!(message, JsonRpcMessage::Request(_)));
        if request.is_none() {
            let reason = "a request needs `jsonrpc` \"2.0\", a string or integer `id`, a string \
                `method`, and `params` that are valid for that method";
            self.write_error(&json["id"], ErrorCode::INVALID_REQUEST, reason.into());
        }
        request
    }

    fn track_calls(&mut self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => {
                if matches!(request.request, ClientRequest::CallToolRequest(_)) {
                    self.running_calls.insert(request.id.clone());
                }
            }
            // A cancelled request gets no response.
            JsonRpcMessage::Notification(message) => {
                if let ClientNotification::CancelledNotification(cancelled) = &message.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.running_calls.remove(id);
                }
            }
            _ => {}
        }
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let request_id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = request_id {
            self.running_calls.remove(id);
        }
        let line = serde_json::to_string(&message).map_err(io::Error::from);
        std::future::ready(line.and_then(|line| self.write_line(line)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(line) = self.input.recv().await {
            match line {
                Ok(json) => {
                    if let Some(message) = self.decode_message(&json) {
                        self.track_calls(&message);
                        return Some(message);
                    }
                }
                Err(line) => self.write_error(&line.id, ErrorCode::PARSE_ERROR, line.reason),
            }
        }
        if !self.running_calls.is_empty() {
            // rmcp drops this future to send a response, and then calls `receive` again.
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output = None;
        Ok(())
    }
}
