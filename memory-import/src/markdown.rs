//! Imports plain Markdown: a directory is mounted, and a single file is copied into the store.

use std::path::Path;

use trilith::jiff::Timestamp;
use trilith::{Mount, Result, When};

use crate::broadcast_log;
use crate::paths::{get_file_name, list_visible_entries};
use crate::run::ImportRun;

const EXTENSIONS: [&str; 3] = ["md", "markdown", "mdx"];
const MAX_SEARCH_DEPTH: u32 = 16;

pub(crate) fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// Mounts `directory` if it contains Markdown, and returns whether it does.
pub(crate) fn import_directory(run: &mut ImportRun<'_>, directory: &Path) -> Result<bool> {
    if !contains_markdown(directory, MAX_SEARCH_DEPTH) {
        return Ok(false);
    }
    let agent = run.open_default_agent()?.scope().agent().clone();
    let private_agent = (!run.options.shared).then_some(agent);
    run.mount_directories(vec![Mount::new(directory, private_agent)?])?;
    Ok(true)
}

fn contains_markdown(directory: &Path, max_depth: u32) -> bool {
    list_visible_entries(directory).iter().any(|path| {
        is_markdown(path)
            || (max_depth > 0 && !path.is_symlink() && contains_markdown(path, max_depth - 1))
    })
}

/// Imports the file at `path` as a broadcast log if it is one, and otherwise as a document.
pub(crate) fn import_file(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let text = trilith::text::read_text(path)?.unwrap_or_default();
    if broadcast_log::is_broadcast_log(path, &text, run.options.shared) {
        return broadcast_log::import_broadcast_log(run, path);
    }
    let agent = run.open_default_agent()?;
    let files = if run.options.shared { agent.shared() } else { agent.files() };
    let stored_path = build_stored_path(path);
    let modified_at = read_modification_time(path);
    run.run_pass("Markdown files", path, |pass| {
        pass.import_item(&stored_path, |feed| feed.file(&files, &stored_path, &text, modified_at))
    })
}

/// Returns `DIRECTORY-HASH/FILE`. The hash distinguishes directories that have the same name.
fn build_stored_path(path: &Path) -> String {
    let directory = path.parent().unwrap_or(path);
    let hash = blake3::hash(directory.as_os_str().as_encoded_bytes()).to_hex();
    format!("{}-{}/{}", get_file_name(directory), &hash[..6], get_file_name(path))
}

fn read_modification_time(path: &Path) -> Option<When> {
    let modified_at = path.metadata().ok()?.modified().ok()?;
    Timestamp::try_from(modified_at).ok().map(When::from)
}
