//! Escapes stored text, so that it can neither start a row nor control the terminal.
//!
//! The escapes are JSON's (`\n`, `\u001b`), so escaped JSON output still parses to the same value.

use std::io;

/// Shadows `std::writeln!` in `output` and its submodules: one call writes exactly one row, whatever
/// its arguments contain, so no call site can omit the escaping.
macro_rules! writeln {
    ($output:expr) => {
        std::writeln!($output)
    };
    ($output:expr, $($format:tt)+) => {
        std::writeln!($output, "{}", $crate::output::escape::escape_row(&format!($($format)+)))
    };
}

/// Shadows `std::write!` in the same way, for a part of a row.
macro_rules! write {
    ($output:expr, $($format:tt)+) => {
        std::write!($output, "{}", $crate::output::escape::escape_row(&format!($($format)+)))
    };
}

/// Escapes line breaks, control characters other than tab, and bidirectional overrides.
pub(super) fn escape_row(row: &str) -> String {
    let mut escaped = String::with_capacity(row.len());
    for character in row.chars() {
        match character {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            _ if needs_escape(character) => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Applies [`escape_row`] to each line of `text`.
pub(super) fn escape_lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(escape_row)).join("\n")
}

fn needs_escape(character: char) -> bool {
    // U+2028 and U+2029 break lines; the others reorder the text that follows them.
    let affects_layout = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    affects_layout || (character.is_control() && character != '\t')
}

/// Writes each buffer to stderr as one escaped message. Continuation lines are indented, so a name
/// that is quoted in a message cannot start another message.
pub(super) struct EscapedStderr;

impl io::Write for EscapedStderr {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let message = escape_lines(String::from_utf8_lossy(buffer).trim_end_matches('\n'));
        io::stderr().write_all((message.replace('\n', "\n  ") + "\n").as_bytes())?;
        Ok(buffer.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
