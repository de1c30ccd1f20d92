//! Imports an OpenClaw state directory, or any part of one.
//!
//! ```text
//! openclaw.json                             the agents and their workspaces
//! workspace/, workspace-NAME/               Markdown, which is mounted
//! memory/NAME.sqlite                        the search index of older releases
//! agents/NAME/agent/openclaw-agent.sqlite   the search index and transcripts of newer releases
//! agents/NAME/sessions/*.jsonl              the transcripts of older releases
//! rushdb-memory/outbox/                     undelivered RushDB events
//! ```

mod agent_database;
mod attribution;
mod index;
mod layout;
mod mounts;
mod sender;
mod session_ownership;
mod sessions;
mod settings;
mod transcript;

use std::collections::HashSet;
use std::path::Path;

use trilith::{Agent, Result};

pub(crate) use self::layout::{
    Workspace, has_agent_workspaces, is_agents_directory, is_state_directory, is_workspace,
};
pub(crate) use self::mounts::EXCLUDED_ENTRIES;
use self::mounts::mount_workspaces;
pub(crate) use self::sessions::import_transcript;
pub(crate) use self::settings::list_workspaces;
use crate::database::{Database, with_database};
use crate::error::PassError;
use crate::paths::{get_file_name, list_visible_entries};
use crate::run::ImportRun;
use crate::{events, tables};

/// Tables that only OpenClaw creates.
const IDENTIFYING_TABLES: [&str; 5] = [
    "memory_index_chunks",
    "transcript_events",
    "session_windows",
    "auth_profile_store",
    "auth_profile_stores",
];

pub(crate) fn import_state_directory(
    run: &mut ImportRun<'_>,
    state_directory: &Path,
) -> Result<()> {
    // With invalid settings nothing is mounted, since a workspace could go to the wrong agent.
    let (workspaces, settings_result) = match list_workspaces(state_directory) {
        Ok(workspaces) => (workspaces, Ok(())),
        Err(error) => (Vec::new(), Err(PassError::from(error))),
    };
    let settings_path = state_directory.join("openclaw.json");
    if run.has_changed(&settings_path) {
        run.report_read_error("settings", &settings_path, settings_result)?;
    }
    mount_workspaces(run, &workspaces)?;
    import_legacy_databases(run, &state_directory.join("memory"), &workspaces)?;
    import_agent_states(run, &state_directory.join("agents"), &workspaces)?;
    events::import_outbox(run, &state_directory.join("rushdb-memory"))?;
    Ok(())
}

/// Imports a directory that has a subdirectory for each agent.
pub(crate) fn import_agents_directory(run: &mut ImportRun<'_>, directory: &Path) -> Result<()> {
    let workspaces = layout::find_agent_workspaces(directory);
    mount_workspaces(run, &workspaces)?;
    import_agent_states(run, directory, &workspaces)
}

/// Imports one workspace, and the workspaces in its `agents` directory.
pub(crate) fn import_workspace(run: &mut ImportRun<'_>, directory: &Path) -> Result<()> {
    let agent_name = run.resolve_agent_name(layout::infer_agent(directory));
    mount_workspaces(run, &layout::list_nested_workspaces(agent_name, directory))
}

/// Imports each `NAME.sqlite` in `directory` for the agent NAME.
fn import_legacy_databases(
    run: &mut ImportRun<'_>,
    directory: &Path,
    workspaces: &[Workspace],
) -> Result<()> {
    for path in list_visible_entries(directory) {
        let file_name = get_file_name(&path);
        if !file_name.ends_with(".sqlite") || !run.has_changed(&path) {
            continue;
        }
        let agent_name = file_name.trim_end_matches(".sqlite");
        with_database(run, &path, |run, database| {
            if !is_database(database) {
                return tables::import_tables(run, database);
            }
            let agent = run.memory.agent(agent_name)?;
            import_known_tables(run, database, &agent, find_workspace(workspaces, agent_name))
        })?;
    }
    Ok(())
}

/// Imports the database and the transcript files of each agent in `directory`.
fn import_agent_states(
    run: &mut ImportRun<'_>,
    directory: &Path,
    workspaces: &[Workspace],
) -> Result<()> {
    for agent_directory in list_visible_entries(directory) {
        if !layout::has_agent_state(&agent_directory) {
            continue;
        }
        let agent_name = get_file_name(&agent_directory);
        let workspace = find_workspace(workspaces, agent_name);
        match run.memory.agent(agent_name) {
            Ok(agent) => import_agent_state(run, &agent_directory, &agent, workspace)?,
            Err(error) => run.report_read_error("agent", &agent_directory, Err(error.into()))?,
        }
    }
    Ok(())
}

fn import_agent_state(
    run: &mut ImportRun<'_>,
    agent_directory: &Path,
    agent: &Agent,
    workspace: Option<&Path>,
) -> Result<()> {
    let database_path = agent_directory.join("agent/openclaw-agent.sqlite");
    let mut migrated_ids = HashSet::new();
    if database_path.is_file() {
        let has_changed = run.has_changed(&database_path);
        with_database(run, &database_path, |run, database| {
            migrated_ids = agent_database::list_session_ids(database);
            if has_changed {
                import_known_tables(run, database, agent, workspace)?;
            }
            Ok(())
        })?;
    }
    sessions::import_files(run, agent, &agent_directory.join("sessions"), &migrated_ids)
}

fn find_workspace<'a>(workspaces: &'a [Workspace], agent_name: &str) -> Option<&'a Path> {
    let workspace = workspaces.iter().find(|workspace| workspace.agent == agent_name)?;
    Some(&workspace.directory)
}

/// Whether `database` is OpenClaw's. It then contains credentials, so only known tables are read.
pub(crate) fn is_database(database: &Database) -> bool {
    database.has_columns("chunks", &["path", "source", "start_line"])
        || IDENTIFYING_TABLES.iter().any(|table| database.has_columns(table, &[]))
}

/// Imports one database, whose path implies its agent and its state directory.
pub(crate) fn import_database(run: &mut ImportRun<'_>, database: &Database) -> Result<()> {
    let path = &database.path;
    let (inferred_name, state_directory) = if get_file_name(path) == "openclaw-agent.sqlite" {
        (path.ancestors().nth(2).map(get_file_name), path.ancestors().nth(4))
    } else {
        (path.file_stem().and_then(|stem| stem.to_str()), path.ancestors().nth(2))
    };
    let agent_name = run.resolve_agent_name(inferred_name);

    // The index is the only copy of the workspace's files, unless the workspace is mounted.
    let mounts = run.memory.mounts()?;
    let mut workspaces =
        state_directory.and_then(|path| list_workspaces(path).ok()).unwrap_or_default();
    workspaces.retain(|workspace| {
        let Ok(directory) = workspace.directory.canonicalize() else { return false };
        mounts.iter().any(|mount| mount.folder == directory)
    });
    let agent = run.memory.agent(agent_name)?;
    import_known_tables(run, database, &agent, find_workspace(&workspaces, agent_name))
}

fn import_known_tables(
    run: &mut ImportRun<'_>,
    database: &Database,
    agent: &Agent,
    workspace: Option<&Path>,
) -> Result<()> {
    index::import_index(run, database, agent, workspace)?;
    agent_database::import_sessions(run, database, agent)
}
