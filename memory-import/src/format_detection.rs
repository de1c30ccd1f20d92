//! Detects the format of a file or directory, and calls the importer for it.
//!
//! The order of the checks matters: an OpenClaw workspace is also a directory of Markdown, and
//! ZeroClaw's `brain.db` is also a generic SQLite file, so specific formats come first.

use std::fs::File;
use std::io::Read as _;
use std::path::Path;

use serde_json::Value;
use trilith::{Error, Result};

use crate::database::{Database, with_database};
use crate::json::open_json_lines;
use crate::options::Participant;
use crate::paths::list_visible_entries;
use crate::run::ImportRun;
use crate::{events, export, graphiti, markdown, openclaw, tables, zeroclaw};

const TRILITH_STORE_ADVICE: &str = "the path is a Trilith store; import its export";
const DATABASE_EXTENSIONS: [&str; 3] = ["db", "sqlite", "sqlite3"];
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";
/// The number of lines that are searched for the JSON value that identifies a file's format.
const MAX_SAMPLE_LINES: usize = 20;

/// Imports the file or directory at `path`, and returns whether its format was recognized.
pub(crate) fn import_path(run: &mut ImportRun<'_>, path: &Path) -> Result<bool> {
    if path.is_dir() { import_directory(run, path) } else { import_file(run, path) }
}

fn import_directory(run: &mut ImportRun<'_>, directory: &Path) -> Result<bool> {
    if directory.join("memory.db").exists() && directory.join("writer.lock").exists() {
        return Err(Error::invalid("source", directory.display(), TRILITH_STORE_ADVICE));
    }
    if openclaw::is_state_directory(directory) {
        openclaw::import_state_directory(run, directory)?;
        return Ok(true);
    }
    reject_person_option(run, directory)?;
    if openclaw::is_workspace(directory) && !run.options.shared {
        openclaw::import_workspace(run, directory)?;
        return Ok(true);
    }
    if import_zeroclaw_directory(run, directory)?
        || events::import_outbox(run, directory)?
        || import_agent_workspaces(run, directory)?
    {
        return Ok(true);
    }
    let mut is_recognized = markdown::import_directory(run, directory)?;
    for path in list_visible_entries(directory) {
        if path.extension() == Some("sqlite".as_ref()) {
            is_recognized |= import_file(run, &path)?;
        }
    }
    Ok(is_recognized)
}

fn import_zeroclaw_directory(run: &mut ImportRun<'_>, directory: &Path) -> Result<bool> {
    let mut is_recognized = false;
    for path in zeroclaw::find_databases(directory) {
        is_recognized |= import_file(run, &path)?;
    }
    if is_recognized {
        zeroclaw::mount_workspaces(run, directory)?;
    }
    Ok(is_recognized)
}

/// Imports an `agents` directory of workspaces or its parent, and returns whether it is either.
fn import_agent_workspaces(run: &mut ImportRun<'_>, directory: &Path) -> Result<bool> {
    let is_agents_directory = openclaw::is_agents_directory(directory);
    if !is_agents_directory && !openclaw::has_agent_workspaces(directory) {
        return Ok(false);
    }
    if run.options.shared {
        let advice = "the path contains agents' private workspaces; import it without --shared";
        return Err(Error::invalid("source", directory.display(), advice));
    }
    if is_agents_directory {
        openclaw::import_agents_directory(run, directory)?;
    } else {
        openclaw::import_workspace(run, directory)?;
    }
    Ok(true)
}

/// Fails if `--user` is set: data that was intended for one person must not reach an agent or the team.
fn reject_person_option(run: &ImportRun<'_>, path: &Path) -> Result<()> {
    if matches!(run.options.participant, Some(Participant::Person(_))) {
        let advice = "only transcripts and a file of RushDB's events can be given to a person";
        return Err(Error::invalid("source", path.display(), advice));
    }
    Ok(())
}

fn import_file(run: &mut ImportRun<'_>, path: &Path) -> Result<bool> {
    if !run.has_changed(path) {
        return Ok(true);
    }
    if markdown::is_markdown(path) {
        reject_person_option(run, path)?;
        markdown::import_file(run, path)?;
        return Ok(true);
    }
    if is_sqlite_file(path) {
        with_database(run, path, import_database)?;
        return Ok(true);
    }
    import_json_lines(run, path)
}

/// Checks the extension before the header: closing a file descriptor releases the POSIX locks of
/// every connection that this process has to the file.
fn is_sqlite_file(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    if DATABASE_EXTENSIONS.iter().any(|known| extension == *known) {
        return true;
    }
    let mut header = [0; SQLITE_HEADER.len()];
    let result = File::open(path).and_then(|mut file| file.read_exact(&mut header));
    result.is_ok() && header == *SQLITE_HEADER
}

fn import_database(run: &mut ImportRun<'_>, database: &Database) -> Result<()> {
    if openclaw::is_database(database) {
        return openclaw::import_database(run, database);
    }
    reject_person_option(run, &database.path)?;
    if database.has_columns("records", &["slot", "body"]) {
        Err(Error::BadCall(TRILITH_STORE_ADVICE.into()))
    } else if zeroclaw::is_brain_database(database) {
        zeroclaw::import_brain_database(run, database)
    } else if zeroclaw::is_knowledge_database(database) {
        zeroclaw::import_knowledge_database(run, database)
    } else {
        tables::import_tables(run, database)
    }
}

fn import_json_lines(run: &mut ImportRun<'_>, path: &Path) -> Result<bool> {
    let first_value = read_first_value(path)?;
    if first_value["store"].is_object() {
        reject_person_option(run, path)?;
        export::import_export(run, path)?;
    } else if first_value["eventType"].is_string() {
        events::import_lines(run, path)?;
    } else if first_value["type"] == "session" {
        openclaw::import_transcript(run, path)?;
    } else if graphiti::is_graphiti_line(&first_value) {
        reject_person_option(run, path)?;
        graphiti::import_graphiti(run, path)?;
    } else {
        run.invalidate_signature(path);
        return Ok(false);
    }
    Ok(true)
}

/// Returns the first line of `path` that is valid JSON.
fn read_first_value(path: &Path) -> Result<Value> {
    let mut first_error = None;
    for line in open_json_lines(path)?.take(MAX_SAMPLE_LINES) {
        match line? {
            (_, Ok(value)) => return Ok(value),
            (_, Err(reason)) => first_error = first_error.or(Some(reason)),
        }
    }
    let advice = match first_error {
        Some(reason) => format!("the file is not Markdown, SQLite or JSON lines: {reason}"),
        None => "the file is empty".into(),
    };
    Err(Error::invalid("source", path.display(), advice))
}
