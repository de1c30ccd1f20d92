//! Reads JSON lines. An invalid line is reported, and does not affect the other lines.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use trilith_core::limits::Limit;
use trilith_core::{Error, Result};

/// A line's number, and its value or the reason why it is invalid.
pub type ParsedLine<T> = (u64, Result<T, String>);

/// Parses the non-blank lines of `input`, which is UTF-8, or UTF-16 with a byte-order mark.
///
/// `limit` bounds the text in one line. `shape` describes a valid line, for error messages.
pub fn read_lines<T: DeserializeOwned>(
    input: impl Read,
    limit: Limit,
    shape: &'static str,
) -> impl Iterator<Item = Result<ParsedLine<T>>> {
    read_with_exemption(input, limit, shape, |_| false)
}

/// [`read_lines`], where `limit` does not apply to a line whose start `is_exempt` accepts.
pub(crate) fn read_with_exemption<T: DeserializeOwned>(
    input: impl Read,
    limit: Limit,
    shape: &'static str,
    is_exempt: fn(&[u8]) -> bool,
) -> impl Iterator<Item = Result<ParsedLine<T>>> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut input = BufReader::with_capacity(1 << 16, decoded);
    let mut buffer = Vec::new();
    let mut number = 0;
    // A JSON escape takes up to six bytes for one byte of text.
    let max_line_bytes = 7 * limit.bytes;
    let mut read_next_line = move || loop {
        number += 1;
        buffer.clear();
        if input.by_ref().take(max_line_bytes as u64).read_until(b'\n', &mut buffer)? == 0 {
            return Ok(None);
        }
        let is_too_long = buffer.len() == max_line_bytes && !buffer.ends_with(b"\n");
        if is_too_long && is_exempt(&buffer) {
            input.read_until(b'\n', &mut buffer)?;
        } else if is_too_long {
            input.skip_until(b'\n')?;
            let reason = format!("the line is too long; its text may have {} bytes", limit.bytes);
            return Ok(Some((number, Err(reason))));
        }
        // Files joined with `cat` have their byte-order marks inside.
        let line = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&buffer).trim_ascii();
        if !line.is_empty() {
            return Ok(Some((number, parse_json(line, shape))));
        }
    };
    std::iter::from_fn(move || {
        read_next_line().map_err(Error::io(Path::new("the input"))).transpose()
    })
}

/// Parses one JSON object. `shape` describes a valid one, for error messages.
///
/// # Errors
///
/// Returns the reason why `line` is invalid.
pub fn parse_json<T: DeserializeOwned>(line: &[u8], shape: &str) -> Result<T, String> {
    let line = str::from_utf8(line).map_err(|_| "it is not UTF-8; save the file as UTF-8")?;
    if !line.starts_with('{') {
        return Err(format!("it must be {shape}"));
    }
    if line.contains("}\r{") {
        return Err("its lines end in CR alone; save the file with LF or CRLF line ends".into());
    }
    serde_json::from_str(line)
        .or_else(|error| serde_json::from_str(&replace_lone_surrogates(line)).map_err(|_| error))
        .map_err(|error| {
            let reason = error.to_string().replace(" at line 1 column ", " at column ");
            if error.is_data() { reason } else { format!("{reason}; it must be {shape}") }
        })
}

/// Replaces each escaped unpaired surrogate with U+FFFD. JavaScript writes one when it truncates a
/// string within an emoji.
fn replace_lone_surrogates(json: &str) -> std::borrow::Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        crate::redact::compile_regex(
            r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})",
        )
    });
    ESCAPE.replace_all(json, |captures: &Captures<'_>| {
        if captures.get(1).is_some() { "\u{fffd}".into() } else { captures[0].to_owned() }
    })
}
