//! Prints responses as JSON or as text. Each response type implements [`TextOutput`].
//!
//! Invariant: everything that reaches stdout or stderr passes through [`escape`].

#[macro_use]
mod escape;
mod graph;
mod hits;
mod import;
mod maintenance;
pub(crate) mod progress;
mod writes;

use std::fmt::{self, Display, Write as _};
use std::io::Write as _;

use anyhow::Result;
use serde::Serialize;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use trilith::{Skipped, When};

pub use self::import::SetupReport;

#[derive(Clone, Copy)]
pub struct Printer {
    pub json: bool,
}

impl Printer {
    pub fn print_response(&self, response: &impl TextOutput) -> Result<()> {
        let mut text = String::new();
        if self.json {
            text = serde_json::to_string(response)? + "\n";
        } else {
            response.write_text(&mut text)?;
        }
        Ok(std::io::stdout().write_all(escape::escape_lines(&text).as_bytes())?)
    }
}

pub fn print_warning(message: impl Display) {
    // A failure to write to stderr cannot be reported.
    let _ = escape::EscapedStderr.write_all(format!("{message}\n").as_bytes());
}

pub fn warn_about_paths(problems: &[Skipped]) {
    for Skipped { path, reason } in problems {
        print_warning(format_args!("{path}: {reason}"));
    }
}

/// Sends Trilith's own warnings, such as a failed job's, to stderr.
pub fn init_logging() {
    let filter = Targets::new().with_target("trilith", LevelFilter::WARN);
    let layer =
        tracing_subscriber::fmt::layer().with_writer(|| escape::EscapedStderr).with_target(false);
    // `try_init` fails only if a subscriber is already installed.
    let _ = tracing_subscriber::registry().with(layer).with(filter).try_init();
}

/// A response with a human-readable form, which is printed unless `--json` is given.
pub trait TextOutput: Serialize {
    fn write_text(&self, out: &mut String) -> fmt::Result;
}

impl TextOutput for () {
    fn write_text(&self, _: &mut String) -> fmt::Result {
        Ok(())
    }
}

impl TextOutput for String {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        if self.is_empty() {
            return writeln!(out);
        }
        for line in self.lines() {
            writeln!(out, "{line}")?;
        }
        Ok(())
    }
}

impl TextOutput for serde_json::Value {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{self}")
    }
}

/// Writes each of `items` in turn.
fn write_each<'a, T: TextOutput + 'a>(
    out: &mut String,
    items: impl IntoIterator<Item = &'a T>,
) -> fmt::Result {
    for item in items {
        item.write_text(out)?;
    }
    Ok(())
}

/// `FROM .. UNTIL`, with an open end omitted.
fn format_interval(from: Option<When>, until: Option<When>) -> String {
    let format_bound = |bound: Option<When>| bound.map(|time| time.to_string()).unwrap_or_default();
    format!("{} .. {}", format_bound(from), format_bound(until)).trim().to_owned()
}
