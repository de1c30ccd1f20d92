//! Recognizes OpenClaw's state directory and workspaces by the files that they contain.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::paths::{get_file_name, list_visible_entries};

pub(super) const SETTINGS_FILES: [&str; 2] = ["openclaw.json", "clawdbot.json"];

pub(crate) struct Workspace {
    pub(crate) agent: String,
    pub(crate) directory: PathBuf,
}

pub(crate) fn is_state_directory(directory: &Path) -> bool {
    let is_database = |path: &PathBuf| get_file_name(path).ends_with(".sqlite");
    // ZeroClaw also has a `workspace` directory.
    let is_zeroclaw = || {
        directory.join("config.toml").exists()
            || directory.join("workspace/memory/brain.db").exists()
    };
    SETTINGS_FILES.iter().any(|name| directory.join(name).is_file())
        || matches!(get_file_name(directory), ".openclaw" | ".clawdbot")
        || list_visible_entries(&directory.join("agents")).iter().any(|path| has_agent_state(path))
        || list_visible_entries(&directory.join("memory")).iter().any(is_database)
        || (is_workspace(&directory.join("workspace")) && !is_zeroclaw())
}

pub(super) fn has_agent_state(directory: &Path) -> bool {
    directory.join("sessions").is_dir() || directory.join("agent/openclaw-agent.sqlite").is_file()
}

pub(crate) fn is_workspace(directory: &Path) -> bool {
    let has_entry = |name: &str| directory.join(name).exists();
    let has_notes =
        || list_visible_entries(&directory.join("memory")).iter().any(|path| has_markdown(path));
    !has_entry("memory/brain.db")
        && (has_entry("MEMORY.md")
            || has_entry("SOUL.md")
            || (has_entry("memory")
                && (has_entry("AGENTS.md") || directory.join("shared").is_symlink()))
            || (is_in_agents_directory(directory) && has_notes()))
}

fn has_markdown(path: &Path) -> bool {
    let is_markdown = |path: &Path| get_file_name(path).ends_with(".md");
    is_markdown(path) || list_visible_entries(path).iter().any(|child| is_markdown(child))
}

pub(super) fn is_in_agents_directory(directory: &Path) -> bool {
    directory.parent().is_some_and(|parent| get_file_name(parent) == "agents")
}

/// The agent that a workspace's path names: `workspace-NAME`, `agents/NAME` or `agents/NAME/workspace`.
pub(super) fn infer_agent(workspace: &Path) -> Option<&str> {
    let agent_directory = workspace.parent().filter(|_| get_file_name(workspace) == "workspace");
    let agent_directory = agent_directory.unwrap_or(workspace);
    if is_in_agents_directory(agent_directory) {
        return Some(get_file_name(agent_directory));
    }
    get_file_name(workspace).strip_prefix("workspace-")
}

/// Whether each subdirectory of `directory` belongs to the agent that it is named for.
pub(crate) fn is_agents_directory(directory: &Path) -> bool {
    let is_agent = |path: &PathBuf| {
        has_agent_state(path) || is_workspace(path) || is_workspace(&path.join("workspace"))
    };
    get_file_name(directory) == "agents" && list_visible_entries(directory).iter().any(is_agent)
}

pub(crate) fn has_agent_workspaces(directory: &Path) -> bool {
    list_visible_entries(&directory.join("agents")).iter().any(|path| is_workspace(path))
}

/// The workspaces at `directory/NAME` or `directory/NAME/workspace`.
pub(super) fn find_agent_workspaces(directory: &Path) -> Vec<Workspace> {
    let agent_directories = list_visible_entries(directory);
    // The target of the workspaces' `shared` links is often their sibling, such as `_shared`.
    let shared_links = agent_directories.iter().map(|path| path.join("shared"));
    let shared_directories: HashSet<_> = shared_links
        .filter(|link| link.is_symlink())
        .filter_map(|link| link.canonicalize().ok())
        .collect();
    let find_workspace = |path: &PathBuf| {
        let is_shared = path.canonicalize().is_ok_and(|path| shared_directories.contains(&path));
        if is_shared && !path.join("memory").exists() {
            return None;
        }
        let workspace = [path.clone(), path.join("workspace")].into_iter().find(|candidate| {
            is_workspace(candidate)
                || candidate.join("AGENTS.md").is_file()
                || candidate.join("shared").is_symlink()
        })?;
        Some(Workspace { agent: get_file_name(path).to_lowercase(), directory: workspace })
    };
    agent_directories.iter().filter_map(find_workspace).collect()
}

/// The workspace at `directory`, and those that older installations keep in its `agents` directory.
pub(super) fn list_nested_workspaces(agent: &str, directory: &Path) -> Vec<Workspace> {
    let mut workspaces = vec![Workspace { agent: agent.into(), directory: directory.into() }];
    workspaces.extend(find_agent_workspaces(&directory.join("agents")));
    workspaces
}
