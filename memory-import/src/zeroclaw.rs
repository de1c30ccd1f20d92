//! Imports ZeroClaw: `brain.db` as entries, `knowledge.db` as a graph, and workspaces as mounts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use trilith::{Agent, Entity, Entry, Error, Fact, Feed, Mount, Result, Session, When};

use crate::database::Database;
use crate::error::PassResult;
use crate::json::{get_text_field, get_time_field};
use crate::openclaw::EXCLUDED_ENTRIES;
use crate::paths::{get_file_name, list_visible_entries};
use crate::run::ImportRun;

/// The paths of the databases within a ZeroClaw directory, across releases.
const DATABASE_PATHS: [&str; 6] = [
    "brain.db",
    "memory/brain.db",
    "data/memory/brain.db",
    "workspace/memory/brain.db",
    "knowledge.db",
    "data/knowledge.db",
];
/// The alias of the agent that is imported as the default agent.
const DEFAULT_ALIAS: &str = "default";

const ENTRY_COLUMNS: &[&str] =
    &["key", "content", "category", "created_at", "agent_id", "principal_id"];
/// The columns that are stored as an entry's attributes.
const ATTRIBUTE_COLUMNS: &[&str] = &[
    "pinned",
    "id",
    "session_id",
    "namespace",
    "importance",
    "superseded_by",
    "kind",
    "tenant_id",
];

/// An edge has no timestamp, so it gets that of its newer node.
const SELECT_EDGES: &str = "SELECT from_id, to_id, relation, a.title AS source, b.title AS target,
        max(a.created_at, b.created_at) AS at
    FROM edges LEFT JOIN nodes a ON a.id = from_id LEFT JOIN nodes b ON b.id = to_id";

pub(crate) fn find_databases(directory: &Path) -> Vec<PathBuf> {
    let paths = DATABASE_PATHS.iter().map(|relative_path| directory.join(relative_path));
    paths.filter(|path| path.is_file()).collect()
}

/// Mounts `agents/ALIAS/workspace` for each agent, and `workspace` for the default agent.
pub(crate) fn mount_workspaces(run: &mut ImportRun<'_>, directory: &Path) -> Result<()> {
    let default_agent = run.resolve_agent_name(None);
    let mut mounts = Vec::new();
    for agent_directory in list_visible_entries(&directory.join("agents")) {
        let agent_name = resolve_alias(get_file_name(&agent_directory), default_agent);
        mounts.extend(build_mount(agent_name, &agent_directory.join("workspace")));
    }
    mounts.extend(build_mount(default_agent, &directory.join("workspace")));
    run.mount_directories(mounts)
}

/// Returns `None` if `agent_name` is invalid or `workspace` does not exist.
fn build_mount(agent_name: &str, workspace: &Path) -> Option<Mount> {
    let mut mount = Mount::new(workspace, Some(agent_name.parse().ok()?)).ok()?;
    let excluded_names = EXCLUDED_ENTRIES.into_iter().chain(["MEMORY_SNAPSHOT.md"]);
    mount.skip = excluded_names.map(String::from).collect();
    mount.use_gitignore = false;
    Some(mount)
}

fn resolve_alias<'a>(alias: &'a str, default_agent: &'a str) -> &'a str {
    if alias == DEFAULT_ALIAS { default_agent } else { alias }
}

pub(crate) fn is_brain_database(database: &Database) -> bool {
    let columns = ["id", "key", "content", "category", "created_at", "updated_at"];
    database.has_columns("memories", &columns)
}

pub(crate) fn import_brain_database(run: &mut ImportRun<'_>, database: &Database) -> Result<()> {
    let memory = run.memory;
    let default_agent = run.resolve_agent_name(None);
    database.run_pass(run, "ZeroClaw memories", |pass| {
        let aliases = load_agent_aliases(database)?;
        let columns =
            database.build_select_list("memories", &[ENTRY_COLUMNS, ATTRIBUTE_COLUMNS].concat());
        database.for_each_row(&format!("SELECT {columns} FROM memories"), [], |row| {
            let alias = match row["agent_id"].as_str() {
                Some(agent_id) => aliases.get(agent_id).map_or(agent_id, String::as_str),
                None => DEFAULT_ALIAS,
            };
            let agent_name = resolve_alias(alias, default_agent);
            pass.try_import_item(format_args!("id {}", row["id"]), |feed| {
                submit_memory_row(feed, &memory.agent(agent_name)?, &row)
            })?;
            Ok(())
        })
    })
}

/// Returns the alias of each agent by id. Older schemas have no `agents` table.
fn load_agent_aliases(database: &Database) -> PassResult<HashMap<String, String>> {
    let mut aliases = HashMap::new();
    if database.has_columns("agents", &["id", "alias"]) {
        for row in database.query_rows("SELECT id, alias FROM agents", [])? {
            if let (Some(id), Some(alias)) = (row["id"].as_str(), row["alias"].as_str()) {
                aliases.insert(id.into(), alias.into());
            }
        }
    }
    Ok(aliases)
}

fn submit_memory_row(feed: &mut Feed<'_>, agent: &Agent, row: &Value) -> Result<()> {
    let mut entry = Entry::new(get_text_field(row, "key")?, get_text_field(row, "content")?);
    entry.category = row["category"].as_str().map(String::from);
    entry.retired = !row["superseded_by"].is_null();
    for &column in ATTRIBUTE_COLUMNS {
        if !row[column].is_null() {
            entry.attributes.insert(column.into(), row[column].clone());
        }
    }
    let session;
    let entries = if row["principal_id"].is_null() {
        agent.entries()?
    } else {
        // A principal that is blank or not text gives a session with no memory, so the row is skipped.
        let principal = row["principal_id"].as_str().unwrap_or_default();
        entry.key = strip_scope_prefix(&entry.key, principal).into();
        session = agent.session(Session::direct("import", principal));
        session.entries()?.private()?
    };
    let is_pinned = row["pinned"] == 1 && !entry.retired;
    entry.at =
        get_time_field(row, "created_at").inspect_err(|_| feed.keep_entry(&entries, &entry.key))?;
    feed.entry(&entries, entry, is_pinned)
}

/// Turns `p|3:ana7:default-|health` into `health`: the store must keep an identity only as a hash.
fn strip_scope_prefix<'a>(key: &'a str, principal: &str) -> &'a str {
    let key = key.strip_prefix(&format!("p|{}:{principal}", principal.len())).unwrap_or(key);
    key.strip_prefix("7:default-|").unwrap_or(key)
}

pub(crate) fn is_knowledge_database(database: &Database) -> bool {
    database.has_columns("nodes", &["id", "node_type", "title"])
        && database.has_columns("edges", &["from_id", "to_id", "relation"])
}

pub(crate) fn import_knowledge_database(
    run: &mut ImportRun<'_>,
    database: &Database,
) -> Result<()> {
    let agent = run.open_default_agent()?;
    let graph = agent.graph();
    database.run_pass(run, "ZeroClaw nodes", |pass| {
        database.for_each_row("SELECT * FROM nodes", [], |row| {
            let location = format_args!("id {}", row["id"]);
            pass.import_item(location, |feed| feed.entity(&graph, parse_node(&row)?))
        })
    })?;
    database.run_pass(run, "ZeroClaw edges", |pass| {
        database.for_each_row(SELECT_EDGES, [], |row| {
            let location = format_args!("edge from {}", row["from_id"]);
            pass.import_item(location, |feed| feed.fact(&graph, parse_edge(&row)?, None))
        })
    })
}

fn parse_node(row: &Value) -> Result<Entity> {
    let get_text = |column: &str| row[column].as_str().unwrap_or_default();
    let mut entity = Entity::new(get_text("title"))
        .id(get_text_field(row, "id")?)
        .of_type(get_text_field(row, "node_type")?)
        .description(get_text("content"));
    let tags = get_text("tags").split(',').map(str::trim).filter(|tag| !tag.is_empty());
    entity.profile.tags = tags.map(String::from).collect();
    entity.at = get_time_field(row, "created_at")?;
    if let Some(project) = row["source_project"].as_str() {
        entity = entity.attribute("source_project", project);
    }
    Ok(entity)
}

fn parse_edge(row: &Value) -> Result<Fact> {
    let (Some(subject), Some(object)) = (row["source"].as_str(), row["target"].as_str()) else {
        return Err(Error::BadCall("`from_id` or `to_id` refers to a missing node".into()));
    };
    let mut fact = Fact::new(subject, get_text_field(row, "relation")?, object);
    fact.subject_id = Some(get_text_field(row, "from_id")?.into());
    fact.object_id = Some(get_text_field(row, "to_id")?.into());
    let learned_at: When = get_text_field(row, "at")?.parse()?;
    Ok(fact.learned(learned_at))
}
