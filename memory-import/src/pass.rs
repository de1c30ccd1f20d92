//! One pass over one source: submits its items to a `Feed`, and reports those that are skipped.
//!
//! Invariant: a pass deletes the records that it did not see only if it read the whole source. An
//! unreadable line could be the current version of any record, so it clears `is_complete`.

use std::fmt::Display;
use std::path::Path;

use serde_json::Value;
use trilith::{Feed, Result};

use crate::error::{PassError, PassResult};
use crate::json::open_json_lines;
use crate::run::ImportRun;

pub(crate) struct Pass<'p, 'a> {
    pub(crate) run: &'p mut ImportRun<'a>,
    pub(crate) feed: Feed<'a>,
    /// Whether a record that this pass does not see was deleted at the source.
    pub(crate) is_complete: bool,
    /// The index of this pass's entry in `Report::sources`.
    report_index: usize,
}

impl<'a> ImportRun<'a> {
    /// Runs a pass over the items of kind `label` in the file at `path`.
    ///
    /// `label` is part of the stored ledger name, so changing it imports the source as a new one.
    pub(crate) fn run_pass(
        &mut self,
        label: &str,
        path: &Path,
        read_items: impl FnOnce(&mut Pass<'_, 'a>) -> PassResult,
    ) -> Result<()> {
        // Each agent has its own ledger, so importing for a second agent deletes nothing from the first.
        let agent = self.open_default_agent()?.scope().agent().clone();
        let ledger_name = format!("{label} {agent} {} {}", self.options.shared, path.display());
        self.run_named_pass(&ledger_name, label, path, read_items)
    }

    /// Like `run_pass`, for a source that is identified by `ledger_name` and not by its path.
    pub(crate) fn run_named_pass(
        &mut self,
        ledger_name: &str,
        label: &str,
        path: &Path,
        read_items: impl FnOnce(&mut Pass<'_, 'a>) -> PassResult,
    ) -> Result<()> {
        let feed = self.memory.feed(ledger_name)?.dry_run(self.options.dry_run);
        let report_index = self.ensure_report_index(label, path);
        let mut pass = Pass { run: self, feed, is_complete: true, report_index };
        let result = read_items(&mut pass);
        let counts = if result.is_ok() && pass.is_complete {
            pass.feed.finish_and_sweep()
        } else {
            pass.feed.finish()
        };
        self.report_read_error(label, path, result)?;
        self.report.sources[report_index].add_counts(counts?);
        Ok(())
    }
}

impl<'a> Pass<'_, 'a> {
    /// Imports one item. An invalid item is reported at `location`, and makes the pass incomplete.
    pub(crate) fn import_item(
        &mut self,
        location: impl Display,
        submit: impl FnOnce(&mut Feed<'a>) -> Result<()>,
    ) -> PassResult {
        self.is_complete &= self.try_import_item(location, submit)?;
        Ok(())
    }

    /// Like `import_item`, but leaves `is_complete` unchanged. Returns whether the item was valid.
    pub(crate) fn try_import_item(
        &mut self,
        location: impl Display,
        submit: impl FnOnce(&mut Feed<'a>) -> Result<()>,
    ) -> PassResult<bool> {
        self.run.count_item(self.report_index);
        match submit(&mut self.feed).map_err(PassError::from) {
            Ok(()) => Ok(true),
            Err(PassError::Source(reason)) => {
                self.skip_item(location, reason);
                Ok(false)
            }
            Err(store_error) => Err(store_error),
        }
    }

    pub(crate) fn skip_item(&mut self, location: impl Display, reason: impl Display) {
        self.run.report.sources[self.report_index].record_skip(location, reason);
    }

    /// Skips an item that may correspond to stored records, so this pass deletes nothing.
    pub(crate) fn skip_and_keep(&mut self, location: impl Display, reason: impl Display) {
        self.is_complete = false;
        self.skip_item(location, reason);
    }

    /// Calls `import_item` for each JSON line of `path`.
    pub(crate) fn for_each_line(
        &mut self,
        path: &Path,
        mut submit: impl FnMut(&mut Feed<'a>, Value) -> Result<()>,
    ) -> PassResult {
        for line in open_json_lines(path)? {
            let (number, parsed) = line?;
            let location = format_args!("line {number}");
            match parsed {
                Ok(value) => self.import_item(location, |feed| submit(feed, value))?,
                Err(reason) => self.skip_and_keep(location, reason),
            }
        }
        Ok(())
    }
}
