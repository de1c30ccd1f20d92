//! The text output of `recall` and `context`.
//!
//! A hit is a heading, an indented excerpt and, with `--explain`, the signals of its score.

use std::fmt::{self, Write as _};

use trilith::ops::Rendered;
use trilith::{Context, Hit, Layer};

use super::{TextOutput, format_interval};

const MAX_EXCERPT_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 300;
/// The prefixes that `pin`, `forget` and the tools parse as the name of a space.
const SPACE_PREFIXES: [&str; 4] = ["shared/", "shared\\", "shared:", "private:"];

impl TextOutput for Rendered {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        self.text.write_text(out)
    }
}

impl TextOutput for Context {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        if self.hits.is_empty() && self.pinned.is_empty() {
            return writeln!(out, "Nothing found.");
        }
        for hit in &self.pinned {
            write_hit(out, "pin ", hit)?;
        }
        for hit in &self.hits {
            write_hit(out, &format!("{:.2}", hit.score), hit)?;
        }
        Ok(())
    }
}

fn write_hit(out: &mut String, label: &str, hit: &Hit) -> fmt::Result {
    let mut heading = vec![hit.layer.to_string()];
    heading.extend(format_citation(hit));
    heading.extend(format_time(hit));
    heading.extend(hit.author.clone());
    heading.extend(hit.history.then(|| "(history)".into()));
    heading.extend(hit.id.map(|id| id.to_string()));
    writeln!(out, "{label}  {}", heading.join("  "))?;
    write_excerpt(out, &hit.text)?;

    if !hit.explain.is_empty() {
        let signals: Vec<_> = hit
            .explain
            .iter()
            .map(|term| format!("{:?} {:+.2}", term.signal, term.points))
            .collect();
        writeln!(out, "      = {}", signals.join(", "))?;
    }
    Ok(())
}

/// `PATH#L3-L9`, as the tools cite it: `private:shared/a.md` is not the team's `shared/a.md`.
fn format_citation(hit: &Hit) -> Option<String> {
    let (path, lines) = hit.path.as_ref().zip(hit.lines)?;
    let prefix = match hit.layer {
        Layer::Shared => "shared/",
        Layer::Private if SPACE_PREFIXES.iter().any(|prefix| path.starts_with(prefix)) => {
            "private:"
        }
        _ => "",
    };
    Some(format!("{prefix}{path}#L{}-L{}", lines.first, lines.last))
}

/// The validity interval of a fact, or else the time of the record.
fn format_time(hit: &Hit) -> Option<String> {
    if hit.from.is_some() || hit.until.is_some() {
        return Some(format_interval(hit.from, hit.until));
    }
    hit.at.map(|time| format!("{} {}", time.local().strftime("%Y-%m-%d %H:%M"), time.offset()))
}

fn write_excerpt(out: &mut String, text: &str) -> fmt::Result {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    for line in lines.by_ref().take(MAX_EXCERPT_LINES) {
        let prefix = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
        let ellipsis = if prefix.len() < line.len() { "…" } else { "" };
        writeln!(out, "      {prefix}{ellipsis}")?;
    }
    if lines.next().is_some() {
        writeln!(out, "      …")?;
    }
    Ok(())
}
