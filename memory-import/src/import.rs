//! The entry point: validates the options and runs the importer that matches the path.

use std::path::{Path, PathBuf};

use trilith::{Error, Memory, Result};

use crate::format_detection;
use crate::options::{Columns, ImportOptions, Participant};
use crate::report::Report;
use crate::run::{ImportRun, RunHistory};

/// A file or directory to import, with its options.
#[derive(Debug)]
#[non_exhaustive]
pub struct Import {
    /// The file or directory.
    pub path: PathBuf,
    /// The agent for items that do not name their own. Defaults to `main`.
    pub agent: Option<String>,
    /// The person for conversations that do not name their sender. If `None`, they are skipped.
    /// [`Participant::Person`] is an error for a source that has no conversations.
    pub participant: Option<Participant>,
    /// Whether Markdown goes to the shared space instead of the agent's private space.
    pub shared: bool,
    /// The columns to read from a SQLite file whose schema is not recognized.
    pub columns: Columns,
    /// Whether to count the changes without storing them.
    pub dry_run: bool,
    history: RunHistory,
}

impl Import {
    /// Creates an import of `path` with the default options.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().into(),
            agent: None,
            participant: None,
            shared: false,
            columns: Columns::default(),
            dry_run: false,
            history: RunHistory::default(),
        }
    }

    /// Detects the format of `path`, and synchronizes `memory` with its contents.
    ///
    /// A later call skips the files that have not changed, so polling is cheap. It also skips
    /// mounted Markdown, which [`Memory::rescan`] or a watcher updates.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if `path` does not exist, [`Error::Invalid`] if its format is not recognized,
    /// and any storage error of `memory`.
    pub fn run(&mut self, memory: &Memory) -> Result<Report> {
        self.run_with(memory, |_, _| {})
    }

    /// Like [`Import::run`], and calls `progress` with the current file and the total item count.
    pub fn run_with(
        &mut self,
        memory: &Memory,
        mut progress: impl FnMut(&Path, u64),
    ) -> Result<Report> {
        let path = self.path.canonicalize().map_err(Error::io(&self.path))?;
        if let Some(Participant::Person(identity)) = &self.participant
            && identity.trim().is_empty()
        {
            return Err(Error::invalid("identity", "", "it must not be blank"));
        }
        let options = ImportOptions {
            agent: self.agent.as_deref(),
            participant: self.participant.as_ref(),
            shared: self.shared,
            columns: &self.columns,
            dry_run: self.dry_run,
        };
        // A run that fails leaves the history empty, so the next run reads every file.
        let history = std::mem::take(&mut self.history);
        let mut run = ImportRun::new(memory, options, history, &mut progress);
        // Rejects an invalid agent name before anything is read.
        run.open_default_agent()?;
        if !format_detection::import_path(&mut run, &path)? {
            let advice = "the path is not from OpenClaw, ZeroClaw, Graphiti, RushDB or Trilith, and \
                contains no Markdown or SQLite; for chat lines use `ingest`";
            return Err(Error::invalid("source", self.path.display(), advice));
        }
        let (report, history) = run.into_results();
        self.history = history;
        Ok(report)
    }
}
