//! The operations on Markdown files, and the syntax of paths in requests.
//!
//! ```text
//! plan.md, private:plan.md           the agent's own file
//! shared/plan.md, shared:plan.md     the team's file
//! ```

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Error, RecordId, Result};

use super::op::{Effect, Op};
use crate::api::{Files, Handle};
use crate::files::{Excerpt, Written};

/// A request to append to the agent's daily note.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Note {
    /// The text to append.
    pub text: String,
}

impl Note {
    /// Creates the request.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into() }
    }
}

impl Op for Note {
    type Response = Written;

    const NAME: &'static str = "note";
    const DESCRIPTION: &'static str = "Appends to the agent's daily note.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Written> {
        handle.note(&self.text)
    }
}

/// A request for the text of a file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadFile {
    /// A path among the agent's files, or `shared/` and a path among the shared files.
    pub path: String,
}

impl ReadFile {
    /// Creates the request.
    pub fn new(path: impl Into<String>) -> Self {
        Self { path: path.into() }
    }
}

impl Op for ReadFile {
    type Response = Excerpt;

    const NAME: &'static str = "read_file";
    const DESCRIPTION: &'static str = "Returns the text of a file.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Excerpt> {
        let (files, path) = resolve_file_path(handle, &self.path);
        files.read(path, ..)
    }
}

/// A request to replace a file or append to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WriteFile {
    /// A path among the agent's files, or `shared/` and a path among the shared files.
    pub path: String,
    /// The text to write.
    pub text: String,
    /// Whether to append `text` instead of replacing the file.
    #[serde(default)]
    pub append: bool,
}

impl WriteFile {
    /// Creates the request.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), append: false }
    }

    /// Sets [`append`](field@Self::append).
    #[must_use]
    pub fn append(mut self, append: bool) -> Self {
        self.append = append;
        self
    }
}

impl Op for WriteFile {
    type Response = Written;

    const NAME: &'static str = "write_file";
    const DESCRIPTION: &'static str = "Replaces a file, or appends to it.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<Written> {
        let (files, path) = resolve_file_path(handle, &self.path);
        if self.append { files.append(path, &self.text) } else { files.write(path, &self.text) }
    }
}

/// Splits `path` into the files that its prefix selects and the path among those files.
pub(super) fn resolve_file_path<'a>(handle: &'a Handle, path: &'a str) -> (Files<'a>, &'a str) {
    match path.strip_prefix("shared/").or(path.strip_prefix("shared:")) {
        Some(shared_path) => (handle.shared(), shared_path),
        None => (handle.files(), path.strip_prefix("private:").unwrap_or(path)),
    }
}

/// Parses `id_or_path` as a record's id or, if it contains a dot, looks up the file's id.
pub(super) fn resolve_record_id(handle: &Handle, id_or_path: &str) -> Result<RecordId> {
    if !id_or_path.contains('.') {
        return id_or_path.parse();
    }
    let (files, path) = resolve_file_path(handle, id_or_path);
    // A hit in an agent's own `shared` directory has the same citation as one in the team's.
    if id_or_path.starts_with("shared/")
        && let Ok(private_id) = handle.files().id(id_or_path)
    {
        if files.id(path).is_err() {
            return Ok(private_id);
        }
        let advice = format!(
            "both the agent and the team have this file; use `private:{id_or_path}` or `shared:{path}`"
        );
        return Err(Error::invalid("path", id_or_path, advice));
    }
    files.id(path)
}
