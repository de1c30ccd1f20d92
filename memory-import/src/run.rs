//! The state of one run of an import: its options, the files already read, and the report.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use trilith::{Agent, FeedStats, Handle, Memory, Mount, Result, Session, Space};

use crate::error::{PassError, PassResult};
use crate::options::{ImportOptions, Participant};
use crate::paths::{FileSignature, read_file_signature};
use crate::report::{Report, Source};

/// The work of earlier runs of the same `Import`, which a later run skips.
#[derive(Debug, Default)]
pub(crate) struct RunHistory {
    /// The signature of each file when it was last read.
    signatures: HashMap<PathBuf, FileSignature>,
    mounts: HashSet<(PathBuf, Space)>,
}

pub(crate) struct ImportRun<'a> {
    pub(crate) memory: &'a Memory,
    pub(crate) options: ImportOptions<'a>,
    pub(crate) report: Report,
    history: RunHistory,
    progress: &'a mut dyn FnMut(&Path, u64),
    item_count: u64,
}

impl<'a> ImportRun<'a> {
    pub(crate) fn new(
        memory: &'a Memory,
        options: ImportOptions<'a>,
        history: RunHistory,
        progress: &'a mut dyn FnMut(&Path, u64),
    ) -> Self {
        let report = Report { dry_run: options.dry_run, ..Report::default() };
        Self { memory, options, report, history, progress, item_count: 0 }
    }

    pub(crate) fn into_results(self) -> (Report, RunHistory) {
        (self.report, self.history)
    }

    /// Opens the agent for items that do not name their own.
    pub(crate) fn open_default_agent(&self) -> Result<Agent> {
        self.memory.agent(self.resolve_agent_name(None))
    }

    /// Returns the `agent` option, or else `inferred_name`, or else `main`.
    pub(crate) fn resolve_agent_name<'n>(&self, inferred_name: Option<&'n str>) -> &'n str
    where
        'a: 'n,
    {
        self.options.agent.or(inferred_name).unwrap_or("main")
    }

    /// Counts one item of `report.sources[report_index]`, and calls the progress callback.
    pub(crate) fn count_item(&mut self, report_index: usize) {
        self.item_count += 1;
        (self.progress)(&self.report.sources[report_index].path, self.item_count);
    }

    /// Opens a session for the `participant` option, if it is set.
    pub(crate) fn open_participant_session(&self, agent: &Agent, key: &str) -> Option<Handle> {
        let session = match self.options.participant? {
            Participant::Owner => Session::local(key),
            Participant::Person(identity) => Session::direct(key, identity),
        };
        Some(agent.session(session))
    }

    /// Records the signature of `path`, and returns whether it differs from the previous one.
    pub(crate) fn has_changed(&mut self, path: &Path) -> bool {
        let signature = read_file_signature(path);
        self.history.signatures.insert(path.into(), signature) != Some(signature)
    }

    /// Makes the next `has_changed(path)` return true.
    pub(crate) fn invalidate_signature(&mut self, path: &Path) {
        self.history.signatures.remove(path);
    }

    /// Returns the report's entry for `label` and `path`, and creates it if needed.
    pub(crate) fn get_source_report(&mut self, label: &str, path: &Path) -> &mut Source {
        let index = self.ensure_report_index(label, path);
        &mut self.report.sources[index]
    }

    /// Like `get_source_report`, but returns the entry's index.
    pub(crate) fn ensure_report_index(&mut self, label: &str, path: &Path) -> usize {
        let sources = &mut self.report.sources;
        let index = sources.iter().position(|source| source.what == label && source.path == path);
        index.unwrap_or_else(|| {
            sources.push(Source { what: label.into(), path: path.into(), ..Source::default() });
            sources.len() - 1
        })
    }

    /// Records a `PassError::Source` in the report, and returns a `PassError::Store` to the caller.
    pub(crate) fn report_read_error(
        &mut self,
        label: &str,
        path: &Path,
        result: PassResult,
    ) -> Result<()> {
        match result {
            Err(PassError::Store(error)) => return Err(error),
            Err(PassError::Source(reason)) => {
                let source = self.get_source_report(label, path);
                source.record_skip(path.display(), reason);
                source.failed = true;
            }
            Ok(()) => {}
        }
        Ok(())
    }

    /// Registers all `mounts` before it indexes any, so that none indexes another that is nested in it.
    pub(crate) fn mount_directories(&mut self, mut mounts: Vec<Mount>) -> Result<()> {
        let known_mounts = &mut self.history.mounts;
        mounts.retain(|mount| known_mounts.insert((mount.folder.clone(), mount.space.clone())));
        if !self.options.dry_run {
            for mount in &mounts {
                // `index_mount` gets any other error again, and that one is reported.
                if let Err(PassError::Store(error)) =
                    self.memory.mount(mount).map_err(PassError::from)
                {
                    return Err(error);
                }
            }
        }
        for mount in &mounts {
            let label = format!("Markdown files, {}", mount.space);
            let result = self.index_mount(mount, &label);
            self.report_read_error(&label, &mount.folder, result)?;
        }
        Ok(())
    }

    fn index_mount(&mut self, mount: &Mount, label: &str) -> PassResult {
        let scan = self.memory.rescan_mount(mount, self.options.dry_run, |file_count, _| {
            (self.progress)(&mount.folder, self.item_count + file_count);
        })?;
        self.item_count += scan.indexed;
        let source = self.get_source_report(label, &mount.folder);
        source.add_counts(FeedStats {
            added: scan.new,
            changed: scan.indexed - scan.new,
            unchanged: scan.unchanged,
            removed: scan.removed,
            masked: 0,
        });
        for file in scan.skipped {
            source.record_skip(file.path, file.reason);
        }
        Ok(())
    }
}
