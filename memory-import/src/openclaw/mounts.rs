//! Mounts each workspace in its agent's private space, and the target of its `shared` link for all.

use std::path::Path;

use trilith::{Mount, Result};

use super::layout::{Workspace, is_in_agents_directory};
use crate::broadcast_log;
use crate::run::ImportRun;

/// The entries of a workspace that are instructions, or belong to another agent.
pub(crate) const EXCLUDED_ENTRIES: [&str; 11] = [
    "AGENTS.md",
    "SOUL.md",
    "IDENTITY.md",
    "TOOLS.md",
    "HEARTBEAT.md",
    "BOOT.md",
    "BOOTSTRAP.md",
    "DREAMS.md",
    "skills",
    "agents",
    "sandboxes",
];

/// OpenClaw's own state in `agents/NAME`. `qmd` contains every sender's transcripts as Markdown.
const AGENT_STATE: [&str; 3] = ["agent", "sessions", "qmd"];

/// Mounts `workspaces`, and imports their broadcast logs.
pub(super) fn mount_workspaces(run: &mut ImportRun<'_>, workspaces: &[Workspace]) -> Result<()> {
    let mut mounts = Vec::new();
    for Workspace { agent, directory } in workspaces {
        if !directory.is_dir() {
            continue;
        }
        match build_private_mount(agent, directory) {
            Ok(mount) => mounts.push(mount),
            Err(error) => run.report_read_error("workspace", directory, Err(error.into()))?,
        }
        let shared_link = directory.join("shared");
        if shared_link.is_symlink() {
            mounts.extend(Mount::new(&shared_link, None).ok());
        }
        let log_path = directory.join("skills/shared-memory/log.md");
        if log_path.is_file() && run.has_changed(&log_path) {
            broadcast_log::import_broadcast_log(run, &log_path)?;
        }
    }
    // Private mounts come first, so that a link to a whole workspace does not make it shared.
    mounts.sort_by_key(|mount| mount.space.agent().is_none());
    run.mount_directories(mounts)
}

fn build_private_mount(agent_name: &str, directory: &Path) -> Result<Mount> {
    let mut mount = Mount::new(directory, Some(agent_name.parse()?))?;
    let mut excluded_names = EXCLUDED_ENTRIES.to_vec();
    if is_in_agents_directory(directory) {
        excluded_names.extend(AGENT_STATE);
    }
    if directory.join("shared").is_symlink() {
        excluded_names.push("shared");
    }
    mount.skip = excluded_names.into_iter().map(String::from).collect();
    // A workspace that is a Git repository often ignores its own memory files.
    mount.use_gitignore = false;
    Ok(mount)
}
