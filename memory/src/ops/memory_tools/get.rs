//! `memory_get`, with OpenClaw's arguments and results.
//!
//! Invariant: following `nextFrom` and `nextOffset` returns every byte of the text exactly once.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::Result;

use super::paths::{read_path, split_citation};
use super::search::parse_corpus;
use crate::api::Handle;
use crate::ops::op::{Effect, Exposure, Op};

const DEFAULT_LINES: usize = 120;
const MAX_PAGE_BYTES: usize = 12_000;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MemoryGet {
    /// As in a search result, such as MEMORY.md or shared/roster.md
    path: String,
    /// The first line, counted from 1
    from: Option<usize>,
    /// How many lines. 120 by default
    lines: Option<usize>,
    /// Only to continue a long line: the last result's nextOffset
    #[serde(default)]
    offset: usize,
    /// Not needed
    corpus: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum GetResponse {
    Ok(Page),
    /// `text` is empty. OpenClaw's result always has the field.
    NotFound {
        path: String,
        text: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    path: String,
    from: usize,
    #[serde(rename = "lines")]
    line_count: usize,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_from: Option<usize>,
}

impl Op for MemoryGet {
    type Response = GetResponse;

    const NAME: &'static str = "memory_get";
    const DESCRIPTION: &'static str =
        "Read more of something that memory_search found, by its path.";
    const EFFECT: Effect = Effect::Reads;
    const EXPOSURE: Exposure = Exposure::Tool;

    fn execute(self, handle: &Handle) -> Result<GetResponse> {
        parse_corpus(self.corpus.as_deref())?;
        let (path, cited_line) = split_citation(&self.path);
        let Some(full_text) = read_path(handle, path)? else {
            return Ok(GetResponse::NotFound { path: path.into(), text: String::new() });
        };
        // Models send 0 as a placeholder.
        let from = self.from.filter(|line| *line > 0).or(cited_line).unwrap_or(1).max(1);
        let max_lines = self.lines.filter(|count| *count > 0).unwrap_or(DEFAULT_LINES);
        Ok(GetResponse::Ok(extract_page(path, &full_text, from, self.offset, max_lines)))
    }
}

/// Returns the page of `full_text` that starts at byte `offset` of line `from`.
fn extract_page(path: &str, full_text: &str, from: usize, offset: usize, max_lines: usize) -> Page {
    let mut remaining_lines = full_text.split_inclusive('\n').skip(from - 1).peekable();
    let first_line = remaining_lines.next().unwrap_or_default();
    let start = first_line.floor_char_boundary(offset);
    let end = first_line.floor_char_boundary(start + MAX_PAGE_BYTES);
    let is_line_split = end < first_line.len();

    let mut text = first_line[start..end].to_owned();
    let mut line_count = usize::from(!first_line.is_empty());
    while !is_line_split
        && line_count < max_lines
        && let Some(line) =
            remaining_lines.next_if(|line| text.len() + line.len() <= MAX_PAGE_BYTES)
    {
        text.push_str(line);
        line_count += 1;
    }

    let next_from =
        if is_line_split { Some(from) } else { remaining_lines.peek().map(|_| from + line_count) };
    let next_offset = is_line_split.then_some(end);
    let truncated = next_from.is_some();
    Page { path: path.into(), from, line_count, text, next_offset, truncated, next_from }
}
