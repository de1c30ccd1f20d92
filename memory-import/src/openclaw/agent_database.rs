//! Imports the transcripts in an agent's database.
//!
//! A session is live (`transcript_events`), archived by a reset (`session_transcript_archives`),
//! in cold storage, or deleted from memory (`memory_session_tombstones`). Each table may be missing.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Read as _;

use serde_json::{Value, json};
use trilith::{Agent, Result};

use super::session_ownership::{SessionMetadata, format_transcript_label};
use super::transcript::{decompress_transcript, read_events, select_live_branch};
use crate::database::Database;
use crate::error::PassResult;
use crate::pass::Pass;
use crate::run::ImportRun;

const CONVERSATION_COLUMNS: [&str; 4] = ["conversation_id", "kind", "account_id", "peer_id"];
const WINDOW_COLUMNS: [&str; 6] =
    ["session_id", "session_key", "chat_type", "session_scope", "channel", "account_id"];

/// The latest archive of each session, if a reset created it.
const SELECT_ARCHIVES: &str =
    "SELECT session_id, session_key, encoding, max(rowid) AS archive_rowid
    FROM session_transcript_archives GROUP BY session_id HAVING reason = 'reset'";

/// Returns the ids of the sessions for which `database` overrides any transcript file.
pub(super) fn list_session_ids(database: &Database) -> HashSet<String> {
    ["transcript_events", "session_transcript_archives", "memory_session_tombstones"]
        .iter()
        .flat_map(|table| load_session_ids(database, table))
        .collect()
}

pub(super) fn import_sessions(
    run: &mut ImportRun<'_>,
    database: &Database,
    agent: &Agent,
) -> Result<()> {
    let path = &database.path;
    let conversations = &load_rows(database, "conversations", &CONVERSATION_COLUMNS);
    let deleted_ids = load_session_ids(database, "memory_session_tombstones");
    for id in &deleted_ids {
        let session = SessionMetadata { id, key: None, entry: &Value::Null, conversations };
        session.remove_session(run, agent, path)?;
    }
    for id in load_session_ids(database, "session_transcript_cold_archives") {
        let reason = "a session in cold storage; open it in OpenClaw to restore it";
        run.get_source_report(&format_transcript_label(agent), path).record_skip(id, reason);
    }

    let windows = load_rows(database, "session_windows", &WINDOW_COLUMNS);
    let live_ids = load_session_ids(database, "transcript_events");
    for id in live_ids.difference(&deleted_ids) {
        let window = windows.get(id).unwrap_or(&Value::Null);
        let entry = &build_session_entry(database, id, window);
        let session =
            SessionMetadata { id, key: window["session_key"].as_str(), entry, conversations };
        session.import_session(run, agent, path, |pass| {
            let events = load_live_events(pass, database, id)?;
            database.check_snapshot(pass);
            Ok(events)
        })?;
    }

    for archive in database.query_rows(SELECT_ARCHIVES, []).unwrap_or_default() {
        let Some(id) = archive["session_id"].as_str() else { continue };
        if live_ids.contains(id) || deleted_ids.contains(id) {
            continue;
        }
        let key = archive["session_key"].as_str();
        let session = SessionMetadata { id, key, entry: &Value::Null, conversations };
        session.import_session(run, agent, path, |pass| {
            load_archived_events(pass, database, id, &archive)
        })?;
    }
    Ok(())
}

fn load_session_ids(database: &Database, table: &str) -> BTreeSet<String> {
    let query = format!("SELECT DISTINCT session_id FROM {table}");
    let rows = database.query_rows(&query, []).unwrap_or_default();
    rows.iter().filter_map(|row| row["session_id"].as_str()).map(String::from).collect()
}

/// Returns the rows of `table`, keyed by `columns[0]`, with those of `columns` that exist.
fn load_rows(database: &Database, table: &str, columns: &[&str]) -> HashMap<String, Value> {
    let query = format!("SELECT {} FROM {table}", database.build_select_list(table, columns));
    let rows = database.query_rows(&query, []).unwrap_or_default().into_iter();
    rows.filter_map(|row| Some((row[columns[0]].as_str()?.to_owned(), row))).collect()
}

/// Converts `window`, a row of `session_windows`, to the format of an entry of `sessions.json`.
fn build_session_entry(database: &Database, id: &str, window: &Value) -> Value {
    let select_peer = "SELECT peer_id FROM conversations
        JOIN session_windows ON primary_conversation_id = conversation_id WHERE session_id = ?";
    let peer = database.query_rows(select_peer, [id]).unwrap_or_default().pop().unwrap_or_default();
    let is_shared = matches!(window["session_scope"].as_str(), Some("group" | "channel"));
    let chat_type = if is_shared { &window["session_scope"] } else { &window["chat_type"] };
    json!({
        "chatType": chat_type,
        "channel": window["channel"],
        "origin": {"accountId": window["account_id"], "from": peer["peer_id"]},
    })
}

fn load_archived_events(
    pass: &mut Pass<'_, '_>,
    database: &Database,
    id: &str,
    archive: &Value,
) -> PassResult<Vec<Value>> {
    let select_blob = "SELECT archive_blob FROM session_transcript_archives WHERE rowid = ?";
    let rowid = archive["archive_rowid"].as_i64();
    let bytes: Vec<u8> = database.connection.query_row(select_blob, [rowid], |row| row.get(0))?;
    if archive["encoding"] == "zstd" {
        return read_events(pass, id, decompress_transcript(&bytes[..])?);
    }
    read_events(pass, id, &bytes[..])
}

/// Loads a session's live branch from OpenClaw's index or, while that is stale, from the event tree.
fn load_live_events(
    pass: &mut Pass<'_, '_>,
    database: &Database,
    id: &str,
) -> PassResult<Vec<Value>> {
    let is_indexed = has_current_branch_index(database, id);
    let has_zstd_column = database.has_columns("transcript_events", &["event_zstd"]);
    let zstd_column = if has_zstd_column { "event_zstd" } else { "NULL" };
    let clauses = if is_indexed {
        "JOIN session_transcript_active_events a ON a.session_id = e.session_id AND event_seq = seq
         WHERE e.session_id = ? ORDER BY active_position"
    } else {
        "WHERE session_id = ? ORDER BY seq"
    };
    let query = format!("SELECT seq, event_json, {zstd_column} FROM transcript_events e {clauses}");
    let mut statement = database.connection.prepare(&query)?;
    let mut rows = statement.query([id])?;
    let mut events = Vec::new();
    while let Some(row) = rows.next()? {
        let (sequence, json, compressed_json): (i64, _, _) = row.try_into()?;
        match decode_event(json, compressed_json) {
            Some(event) => events.push(event),
            None => {
                let location = format_args!("{id} event {sequence}");
                pass.skip_and_keep(location, "an event that cannot be decoded");
            }
        }
    }
    Ok(if is_indexed { events } else { select_live_branch(pass, id, events) })
}

fn has_current_branch_index(database: &Database, id: &str) -> bool {
    let query =
        "SELECT 1 FROM session_transcript_index_state WHERE session_id = ?1 AND NOT needs_rebuild
        AND EXISTS (SELECT 1 FROM session_transcript_active_events WHERE session_id = ?1)";
    database.query_rows(query, [id]).is_ok_and(|rows| !rows.is_empty())
}

fn decode_event(json: Option<String>, compressed_json: Option<Vec<u8>>) -> Option<Value> {
    let mut bytes = json.unwrap_or_default().into_bytes();
    if let Some(compressed_json) = compressed_json {
        decompress_transcript(&compressed_json[..]).ok()?.read_to_end(&mut bytes).ok()?;
    }
    trilith::text::parse_json(&bytes, "an event").ok()
}
