//! Reads requests as JSON lines, for `mcp` and `pipe`.
//!
//! A client waits for the response that has its request's `id`, so the `id` is recovered even from
//! a line that is oversized, truncated, too deeply nested or not UTF-8.

use std::io::{self, BufRead, Read};

use serde_json::Value;

const MAX_ID_BYTES: usize = 1024;
const DISCARD_CHUNK_BYTES: u64 = 1 << 16;

/// A line that is not a JSON object, or exceeds the size limit.
pub struct InvalidLine {
    /// The top-level `id`, or null if the line has none.
    pub id: Value,
    pub reason: String,
}

/// Returns the next non-blank line of at most `max_bytes`, or `None` at the end of `input`.
pub fn read_message(
    input: &mut impl BufRead,
    max_bytes: usize,
) -> io::Result<Option<Result<Value, InvalidLine>>> {
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        if input.by_ref().take(max_bytes as u64 + 1).read_until(b'\n', &mut buffer)? == 0 {
            return Ok(None);
        }
        if buffer.len() > max_bytes && !buffer.ends_with(b"\n") {
            let id = discard_line(input, buffer)?;
            let reason = format!("the request exceeds the limit of {max_bytes} bytes");
            return Ok(Some(Err(InvalidLine { id, reason })));
        }
        let line = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer).trim_ascii();
        if !line.is_empty() {
            return Ok(Some(parse_line(line)));
        }
    }
}

fn parse_line(line: &[u8]) -> Result<Value, InvalidLine> {
    trilith::text::parse_json(line, "one JSON object").map_err(|reason| {
        let mut scanner = IdScanner::default();
        scanner.scan_bytes(line);
        InvalidLine { id: scanner.id, reason: format!("invalid request: {reason}") }
    })
}

/// Consumes the rest of the line that starts with `chunk`, and returns its `id`.
fn discard_line(input: &mut impl BufRead, mut chunk: Vec<u8>) -> io::Result<Value> {
    let mut scanner = IdScanner::default();
    loop {
        scanner.scan_bytes(&chunk);
        if chunk.is_empty() || chunk.ends_with(b"\n") {
            return Ok(scanner.id);
        }
        chunk.clear();
        input.by_ref().take(DISCARD_CHUNK_BYTES).read_until(b'\n', &mut chunk)?;
    }
}

/// Finds the top-level `id` in constant memory. JavaScript's MCP client writes it after `params`.
#[derive(Default)]
struct IdScanner {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The first bytes of the current top-level member, as `"key":value`.
    member: Vec<u8>,
    id: Value,
}

impl IdScanner {
    fn scan_bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let is_structural = !self.is_in_string;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.is_in_string => self.is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                b'{' | b'[' if is_structural => self.depth += 1,
                b'}' | b']' if is_structural => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            let is_delimiter = matches!((byte, self.depth), (b'{' | b',', 1) | (b'}', 0));
            if is_structural && is_delimiter {
                self.finish_member();
            } else if self.member.len() < MAX_ID_BYTES {
                self.member.push(byte);
            }
        }
    }

    fn finish_member(&mut self) {
        let value = self.member.trim_ascii().strip_prefix(b"\"id\"");
        let value = value.and_then(|rest| rest.trim_ascii().strip_prefix(b":"));
        if let Some(id) = value.and_then(|json| serde_json::from_slice(json).ok()) {
            self.id = id;
        }
        self.member.clear();
    }
}
