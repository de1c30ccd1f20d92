//! The paths that `memory_search` cites and `memory_get` reads.
//!
//! ```text
//! MEMORY.md, shared/roster.md    a file
//! private:shared/plan.md         a private file whose path alone would name the team's
//! record/ID                      any other stored record
//! layer/QUERY/HASH[@AS_OF]       a hit from a host's layer
//! ```
//!
//! A host's layer can only be searched, so its path contains the query and the hash of the hit's
//! text, and `memory_get` repeats the search. Nothing is cached, so the layer checks access again.

use trilith_core::{Digest, Error, Hit, Kind, Layer, Lines, RecordId, Result, When};

use super::search::MAX_RESULTS;
use crate::api::Handle;
use crate::files::IMPORTED_PREFIX;
use crate::ops::files::resolve_file_path;
use crate::recall::Recall;

const RECORD_PREFIX: &str = "record/";
const LAYER_PREFIX: &str = "layer/";

pub(super) fn format_record_path(id: RecordId) -> String {
    format!("{RECORD_PREFIX}{id}")
}

/// Parses `record/ID`, or an id alone.
pub(super) fn parse_record_path(path: &str) -> Result<RecordId> {
    let path = path.trim();
    path.strip_prefix(RECORD_PREFIX).unwrap_or(path).parse()
}

/// Returns the path at which `hit` can be read, and the hit's lines in the text at that path.
pub(super) fn locate_hit(hit: &Hit, query: &str, as_of: Option<When>) -> (String, Lines) {
    let all_lines = Lines { first: 1, last: hit.text.lines().count().max(1) };
    let Some(id) = hit.id.filter(|_| !matches!(hit.layer, Layer::Host(_))) else {
        let suffix = as_of.map(|time| format!("@{time}")).unwrap_or_default();
        return (format!("{LAYER_PREFIX}{query}/{}{suffix}", hash_text(&hit.text)), all_lines);
    };
    match (&hit.path, hit.lines) {
        (Some(path), Some(lines)) if hit.layer == Layer::Shared => {
            (format!("shared/{path}"), lines)
        }
        (Some(path), Some(lines)) if has_space_prefix(path) => (format!("private:{path}"), lines),
        (Some(path), Some(lines)) => (path.clone(), lines),
        _ => (format_record_path(id), all_lines),
    }
}

/// Whether the start of `path` would be parsed as the name of a space.
fn has_space_prefix(path: &str) -> bool {
    ["shared/", "shared\\", "shared:", "private:"].iter().any(|prefix| path.starts_with(prefix))
}

/// Formats a citation: `MEMORY.md#L3` for one line, and `MEMORY.md#L3-L9` for several.
pub(super) fn format_citation(path: &str, lines: Lines) -> String {
    let Lines { first, last } = lines;
    if first == last { format!("{path}#L{first}") } else { format!("{path}#L{first}-L{last}") }
}

/// Splits a citation into its path and its first line. A plain path has no line.
pub(super) fn split_citation(citation: &str) -> (&str, Option<usize>) {
    let Some((path, range)) = citation.rsplit_once("#L") else { return (citation, None) };
    let (first, last) = range.split_once("-L").unwrap_or((range, range));
    match (first.parse(), last.parse::<usize>()) {
        (Ok(first_line), Ok(_)) => (path, Some(first_line)),
        _ => (citation, None),
    }
}

/// Returns the whole text at `path`, or `None` if it does not exist or `handle` may not read it.
pub(super) fn read_path(handle: &Handle, path: &str) -> Result<Option<String>> {
    if let Some((recall, hash)) = parse_layer_path(path) {
        return read_layer_hit(handle, recall, hash);
    }
    // Models write Windows separators on any platform, but a Unix file name may contain one.
    let portable_path = path.replace('\\', "/");
    if let Ok(id) = parse_record_path(&portable_path) {
        return read_record(handle, id);
    }
    if portable_path != path
        && let Ok(Some(text)) = read_file(handle, path)
    {
        return Ok(Some(text));
    }
    read_file(handle, &portable_path)
}

fn hash_text(text: &str) -> String {
    format!("{:016x}", Digest::from_parts([text]).to_i64())
}

fn parse_layer_path(path: &str) -> Option<(Recall, &str)> {
    let (query, suffix) = path.strip_prefix(LAYER_PREFIX)?.rsplit_once('/')?;
    let (hash, as_of) = match suffix.split_once('@') {
        Some((hash, as_of)) => (hash, Some(as_of.parse().ok()?)),
        None => (suffix, None),
    };
    u64::from_str_radix(hash, 16).ok()?;
    Some((Recall { as_of, ..Recall::new(query) }, hash))
}

fn read_layer_hit(handle: &Handle, recall: Recall, hash: &str) -> Result<Option<String>> {
    let host_layers = handle.list_host_layers();
    let context = handle.recall(recall.layers(host_layers).limit(MAX_RESULTS))?;
    let hit = context.hits.into_iter().find(|hit| hash_text(&hit.text) == hash);
    let failure = context.degraded.iter().find(|degraded| degraded.part != "embedder");
    match (hit, failure) {
        (None, Some(failure)) => Err(Error::BadCall(format!(
            "the layer `{}` could not be searched: {}",
            failure.part, failure.reason
        ))),
        (hit, _) => Ok(hit.map(|hit| hit.text)),
    }
}

/// Facts and entities are read through the graph, so that the text equals that of the search result.
fn read_record(handle: &Handle, id: RecordId) -> Result<Option<String>> {
    let Some(record) = handle.get(id)? else { return Ok(None) };
    let derived_text = match record.content.profile() {
        Some(profile) => handle.graph().entity(profile.identity()).map(|entity| entity.summary()),
        None if record.content.kind() == Kind::Assertion => {
            handle.graph().fact(id).map(|fact| fact.sentence)
        }
        None => return Ok(Some(record.content.text)),
    };
    map_not_found_to_none(derived_text)
}

fn read_file(handle: &Handle, path: &str) -> Result<Option<String>> {
    let (files, path) = resolve_file_path(handle, path);
    if !path.starts_with(IMPORTED_PREFIX) {
        return map_not_found_to_none(files.read(path, ..).map(|excerpt| excerpt.text));
    }
    // An imported file exists only in the database, so its text comes from its chunks.
    files.read_indexed_text(path)
}

fn map_not_found_to_none(result: Result<String>) -> Result<Option<String>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        result => result.map(Some),
    }
}
