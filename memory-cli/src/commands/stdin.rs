//! Reads the arguments for which `-` means standard input.

use std::fs::File;
use std::io::{Read, stdin};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use trilith::limits;

use crate::output::progress;

/// Standard input without its byte-order mark, and transcoded to UTF-8 if it has one.
pub(super) fn open_stdin() -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(stdin())
}

/// Returns `argument` or, if it is `-`, the trimmed text of standard input.
pub(super) fn read_argument_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    let max_bytes = limits::TEXT.bytes;
    let mut bytes = Vec::new();
    open_stdin().take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= max_bytes, "standard input has over {max_bytes} bytes");
    let text = str::from_utf8(&bytes).context("standard input is not UTF-8")?;
    Ok(text.trim().replace("\r\n", "\n"))
}

/// Opens the file at `path`, or standard input for `-`, with a progress bar that shows `label`.
pub(super) fn open_file_or_stdin(path: &Path, label: &'static str) -> Result<impl Read + use<>> {
    let (input, total_bytes): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(stdin()), None)
    } else {
        let file = File::open(path).with_context(|| path.display().to_string())?;
        let file_bytes = file.metadata()?.len();
        (Box::new(file), Some(file_bytes))
    };
    Ok(progress::create_byte_progress(label, total_bytes).wrap_read(input))
}
