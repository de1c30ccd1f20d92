//! Finds each agent's workspace from `openclaw.json` and OpenClaw's default paths.
//!
//! Agents are configured in one of two forms, and both are read:
//!
//! ```text
//! {agents: {list: [{id: "knox", workspace: "~/desk"}]}}
//! {agents: {entries: {knox: {workspace: "~/desk"}}}}
//! ```

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use trilith::{Error, Result};

use super::layout::{SETTINGS_FILES, Workspace, find_agent_workspaces, list_nested_workspaces};
use crate::paths::{get_file_name, list_visible_entries};

pub(crate) fn list_workspaces(state_directory: &Path) -> Result<Vec<Workspace>> {
    let settings = read_settings(state_directory)?;
    let agents = AgentSettings::new(state_directory, &settings["agents"]);
    let mut workspaces = Vec::new();
    for id in agents.list_ids() {
        if let Some(directory) = agents.find_workspace(&id) {
            workspaces.extend(list_nested_workspaces(&id, &directory));
        }
    }
    // The settings take precedence over the agent that a path `agents/NAME` implies.
    let known_directories: HashSet<_> =
        workspaces.iter().filter_map(|workspace| workspace.directory.canonicalize().ok()).collect();
    for workspace in find_agent_workspaces(&state_directory.join("agents")) {
        if workspace.directory.canonicalize().is_ok_and(|path| !known_directories.contains(&path)) {
            workspaces.push(workspace);
        }
    }
    Ok(workspaces)
}

fn read_settings(state_directory: &Path) -> Result<Value> {
    for file_name in SETTINGS_FILES {
        if let Some(text) = trilith::text::read_text(&state_directory.join(file_name))? {
            // The parser's error is dropped, since it could quote an API key.
            return json5::from_str(&text).map_err(|_| {
                Error::BadCall(format!(
                    "{file_name} is not valid JSON5, so no workspace was mounted"
                ))
            });
        }
    }
    Ok(Value::Null)
}

/// The `agents` object of the settings.
struct AgentSettings<'a> {
    state_directory: &'a Path,
    /// The lower-case id and the settings of each configured agent.
    configured: Vec<(String, &'a Value)>,
    default_id: String,
    /// `defaults.workspace`: the default agent's workspace, which may contain those of the others.
    base_directory: Option<PathBuf>,
}

impl<'a> AgentSettings<'a> {
    fn new(state_directory: &'a Path, agents: &'a Value) -> Self {
        let mut configured = Vec::new();
        for agent in agents["list"].as_array().into_iter().flatten() {
            configured.extend(agent["id"].as_str().map(|id| (id.to_lowercase(), agent)));
        }
        for (id, agent) in agents["entries"].as_object().into_iter().flatten() {
            configured.push((id.to_lowercase(), agent));
        }
        // `entries` is unordered, so its first agent is the default only if there is no other.
        let is_first_default = agents["list"].is_array() || configured.len() == 1;
        let marked_agent = configured.iter().find(|(_, agent)| agent["default"] == true);
        let default_agent = marked_agent.or(configured.first().filter(|_| is_first_default));
        let default_id = default_agent.map_or("main", |(id, _)| id).to_owned();
        let base_path = agents["defaults"]["workspace"].as_str();
        let base_directory = base_path.map(|path| resolve_configured_path(state_directory, path));
        Self { state_directory, configured, default_id, base_directory }
    }

    /// The configured agents, the default agent, and each NAME that has a `workspace-NAME`.
    fn list_ids(&self) -> BTreeSet<String> {
        let mut ids: BTreeSet<_> = self.configured.iter().map(|(id, _)| id.clone()).collect();
        ids.insert(self.default_id.clone());
        for path in list_visible_entries(self.state_directory) {
            ids.extend(get_file_name(&path).strip_prefix("workspace-").map(str::to_lowercase));
        }
        ids
    }

    fn find_workspace(&self, id: &str) -> Option<PathBuf> {
        if let Some((_, agent)) = self.configured.iter().find(|(agent_id, _)| agent_id == id)
            && let Some(path) = agent["workspace"].as_str()
        {
            return Some(resolve_configured_path(self.state_directory, path));
        }
        self.list_default_paths(id).into_iter().find(|path| path.is_dir())
    }

    /// The paths at which an agent without a configured workspace may have one, by priority.
    fn list_default_paths(&self, id: &str) -> Vec<PathBuf> {
        let named_workspace = self.state_directory.join(format!("workspace-{id}"));
        let mut paths = Vec::new();
        if id == self.default_id {
            paths.extend(self.base_directory.clone());
            paths.extend([self.state_directory.join("workspace"), named_workspace]);
            if get_file_name(self.state_directory) == ".clawdbot" {
                paths.push(self.state_directory.with_file_name("clawd"));
            }
        } else {
            paths.push(named_workspace);
            paths.extend(self.base_directory.as_ref().map(|base| base.join(id)));
        }
        paths
    }
}

/// Resolves a path from the settings. In a copied state directory, `/home/ana/.openclaw/desk`
/// resolves to the copy's `desk`.
fn resolve_configured_path(state_directory: &Path, path: &str) -> PathBuf {
    let split = ["/.openclaw/", "/.clawdbot/"].iter().find_map(|name| path.split_once(name));
    if let Some((_, relative_path)) = split
        && state_directory.join(relative_path).is_dir()
    {
        return state_directory.join(relative_path);
    }
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((relative_path, home)) => home.join(relative_path),
        None => state_directory.join(path),
    }
}
