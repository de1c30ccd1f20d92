//! Serves the operations as JSON lines, for the OpenClaw plugin. The parent process is trusted, so
//! there are no tokens.
//!
//! Every non-blank line gets one reply: `{"id", "response"}` or `{"id", "error"}`.

use std::io::{self, BufReader, Stdin, Write, stdin, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};
use trilith::{Memory, OpenClawChat, Session, limits, ops};

use crate::input::{InvalidLine, read_message};

/// JSON can escape one byte of text as six.
const MAX_LINE_BYTES: usize = 7 * limits::FILE.bytes;

#[derive(Deserialize)]
struct Call {
    agent: String,
    key: String,
    chat: OpenClawChat,
    op: String,
    request: Value,
}

/// Standard input, or `None` once it has ended or failed.
type SharedInput = Mutex<Option<BufReader<Stdin>>>;

/// Serves until the input ends, and then finishes the running calls.
///
/// A write can wait for the write lock, and a recall must not wait behind it, hence `thread_count`.
pub fn serve_json_lines(memory: &Memory, thread_count: usize) -> Result<()> {
    writeln!(stdout(), "{}", json!({"ready": true}))?;
    let input = Mutex::new(Some(BufReader::new(stdin())));
    std::thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread_count).map(|_| scope.spawn(|| serve_calls(memory, &input))).collect();
        for worker in workers {
            worker.join().map_err(|_| anyhow!("a worker panicked"))??;
        }
        Ok(())
    })
}

fn serve_calls(memory: &Memory, input: &SharedInput) -> Result<()> {
    let mut write_result = Ok(());
    while let Some(line) = read_call(input).context("cannot read standard input")? {
        let reply = match line {
            Ok(json) => build_reply(memory, json),
            Err(InvalidLine { id, reason }) => json!({"id": id, "error": reason}),
        };
        // The captures that a parent sent before it exited are still stored.
        write_result = write_result.and(writeln!(stdout().lock(), "{reply}"));
    }
    write_result.context("cannot write standard output")
}

fn read_call(input: &SharedInput) -> io::Result<Option<Result<Value, InvalidLine>>> {
    let mut input = input.lock().map_err(|_| io::Error::other("a worker panicked"))?;
    let Some(reader) = input.as_mut() else { return Ok(None) };
    let line = read_message(reader, MAX_LINE_BYTES);
    if !matches!(line, Ok(Some(_))) {
        *input = None;
    }
    line
}

fn build_reply(memory: &Memory, json: Value) -> Value {
    let id = json["id"].clone();
    let result = catch_unwind(AssertUnwindSafe(|| run_call(memory, json)));
    match result.unwrap_or_else(|_| Err(anyhow!("the call panicked"))) {
        Ok(response) => json!({"id": id, "response": response}),
        Err(error) => json!({"id": id, "error": format!("{error:#}")}),
    }
}

fn run_call(memory: &Memory, json: Value) -> Result<Value> {
    let call: Call = serde_json::from_value(json).context("invalid call")?;
    let session = memory.agent(&call.agent)?.session(Session::openclaw(&call.key, &call.chat));
    let request = serde_json::to_vec(&call.request)?;
    let response = ops::named(&call.op)?.call(&session, &request)?;
    Ok(serde_json::from_slice(&response)?)
}
