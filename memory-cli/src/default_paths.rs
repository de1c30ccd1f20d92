//! The default locations of stores and of the model, within the platform's data directory.
//!
//! ```text
//! trilith/projects/NAME-HASH    the store of one git repository
//! trilith/personal              the store outside any repository
//! trilith/models/               the default model, which all stores share
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

fn get_data_directory() -> Result<PathBuf> {
    let platform = etcetera::choose_base_strategy().context("no home directory; pass --store")?;
    Ok(platform.data_dir().join("trilith"))
}

pub fn get_default_model_directory() -> Result<PathBuf> {
    Ok(get_data_directory()?.join("models").join("all-MiniLM-L6-v2"))
}

/// The default store of the working directory.
pub fn find_default_store() -> Result<PathBuf> {
    let working_directory =
        std::env::current_dir().context("the working directory does not exist; pass --store")?;
    find_project_store(&working_directory)
}

/// The default store of a command that runs in `directory`.
///
/// Each repository has its own store, so that one project's facts never supersede another's.
pub fn find_project_store(directory: &Path) -> Result<PathBuf> {
    let Some(repository) = find_repository(directory) else {
        return Ok(get_data_directory()?.join("personal"));
    };
    let hash = blake3::hash(repository.as_os_str().as_encoded_bytes()).to_hex();
    let name = format!("{}-{}", repository.file_name().unwrap_or_default().display(), &hash[..12]);
    Ok(get_data_directory()?.join("projects").join(name))
}

/// The main worktree of the repository that contains `directory`. Linked worktrees share its store.
fn find_repository(directory: &Path) -> Option<PathBuf> {
    let worktree = directory.ancestors().find(|ancestor| ancestor.join(".git").exists())?;
    find_main_worktree(worktree).or_else(|| worktree.canonicalize().ok())
}

/// `None` if `worktree` is not a linked worktree.
fn find_main_worktree(worktree: &Path) -> Option<PathBuf> {
    let git_file = fs::read_to_string(worktree.join(".git")).ok()?;
    let git_directory = worktree.join(git_file.strip_prefix("gitdir:")?.trim());
    let relative_path = fs::read_to_string(git_directory.join("commondir")).ok()?;
    let common_directory = git_directory.join(relative_path.trim()).canonicalize().ok()?;
    if common_directory.ends_with(".git") {
        return common_directory.parent().map(Into::into);
    }
    // A bare repository has no main worktree, and its parent can contain other repositories.
    Some(common_directory)
}
