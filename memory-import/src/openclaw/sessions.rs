//! Imports transcript files, with their session keys from `sessions.json`.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_json::Value;
use trilith::{Agent, Result};

use super::sender::Conversations;
use super::session_ownership::SessionMetadata;
use super::transcript::{decompress_transcript, read_events};
use crate::error::{PassError, PassResult};
use crate::paths::{get_file_name, list_visible_entries};
use crate::run::ImportRun;

/// Parts of the names of files that are not current transcripts.
const AUXILIARY_MARKERS: [&str; 6] =
    [".trajectory.", ".checkpoint.", ".deleted.", ".bak", ".lock", ".tmp"];

/// The keys and entries of `sessions.json`, by session id and by file name.
type EntryIndex<'a> = HashMap<&'a str, Vec<(&'a String, &'a Value)>>;

fn index_entries(entries: &Value) -> EntryIndex<'_> {
    let mut index = EntryIndex::new();
    for (key, entry) in entries.as_object().into_iter().flatten() {
        let file_name = entry["sessionFile"].as_str().map(|path| get_file_name(path.as_ref()));
        for name in entry["sessionId"].as_str().into_iter().chain(file_name) {
            index.entry(name).or_default().push((key, entry));
        }
    }
    index
}

fn read_session_entries(directory: &Path) -> PassResult<Value> {
    let Some(text) = trilith::text::read_text(&directory.join("sessions.json"))? else {
        return Ok(Value::Null);
    };
    serde_json::from_str(&text).map_err(|_| {
        PassError::Source("sessions.json is not valid JSON, so no transcript was read".into())
    })
}

/// Imports the transcripts in a `sessions` directory, except those that the database also has.
pub(super) fn import_files(
    run: &mut ImportRun<'_>,
    agent: &Agent,
    directory: &Path,
    migrated_ids: &HashSet<String>,
) -> Result<()> {
    // A transcript can be written before its entry, so a new entry can change its attribution.
    let has_new_entries = run.has_changed(&directory.join("sessions.json"));
    let mut paths = list_visible_entries(directory);
    paths.retain(|path| is_transcript(get_file_name(path), migrated_ids));
    paths.retain(|path| run.has_changed(path) || has_new_entries);
    if paths.is_empty() {
        return Ok(());
    }
    let entries = match read_session_entries(directory) {
        Ok(entries) => entries,
        Err(error) => return run.report_read_error("transcripts", directory, Err(error)),
    };
    let entry_index = index_entries(&entries);
    for path in &paths {
        import_file(run, agent, path, &entry_index, directory)?;
    }
    Ok(())
}

fn is_transcript(file_name: &str, migrated_ids: &HashSet<String>) -> bool {
    let Some((id, _)) = file_name.split_once(".jsonl") else { return false };
    let is_auxiliary = AUXILIARY_MARKERS.iter().any(|marker| file_name.contains(marker));
    !is_auxiliary && !migrated_ids.contains(id)
}

/// Imports one transcript. In `NAME/sessions/`, it belongs to the agent NAME.
pub(crate) fn import_transcript(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    let agent_directory = directory.parent().filter(|_| get_file_name(directory) == "sessions");
    let agent = run.memory.agent(run.resolve_agent_name(agent_directory.map(get_file_name)))?;
    match read_session_entries(directory) {
        Ok(entries) => import_file(run, &agent, path, &index_entries(&entries), path),
        Err(error) => run.report_read_error("transcripts", directory, Err(error)),
    }
}

/// Imports the transcript at `path`, and counts it in the report under `report_path`.
fn import_file(
    run: &mut ImportRun<'_>,
    agent: &Agent,
    path: &Path,
    entry_index: &EntryIndex<'_>,
    report_path: &Path,
) -> Result<()> {
    let file_name = get_file_name(path);
    let id = file_name.split(".jsonl").next().unwrap_or_default();
    let (key, entry) = find_entry(entry_index, id, file_name).unzip();
    let entry = entry.unwrap_or(&Value::Null);
    let session = SessionMetadata { id, key, entry, conversations: &Conversations::new() };
    session.import_session(run, agent, report_path, |pass| {
        let file = std::fs::File::open(path)?;
        if file_name.ends_with(".zst") {
            read_events(pass, id, decompress_transcript(file)?)
        } else {
            read_events(pass, id, file)
        }
    })
}

/// Returns a session's key and entry. Of several, a group's has priority, and then the longest key.
fn find_entry<'a>(
    entry_index: &EntryIndex<'a>,
    id: &str,
    file_name: &str,
) -> Option<(&'a str, &'a Value)> {
    let candidates = [id, file_name].into_iter().filter_map(|name| entry_index.get(name)).flatten();
    let &(key, entry) = candidates.min_by_key(|(key, entry)| {
        let is_direct = entry["chatType"].as_str().is_none_or(|chat_type| chat_type == "direct");
        (is_direct, Reverse(key.len()))
    })?;
    Some((key, entry))
}
