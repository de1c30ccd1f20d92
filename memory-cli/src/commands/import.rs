//! `import` and `unmount`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use trilith::Memory;
use trilith_import::{Columns, Import, Participant, Report};

use super::context::CommandContext;
use super::stdin::open_file_or_stdin;
use crate::args::ImportArgs;
use crate::output::{self, progress};

const WATCH_POLL_INTERVAL: Duration = Duration::from_millis(400);
/// The progress bar's path is updated once in this many items.
const PATH_UPDATE_INTERVAL: u64 = 256;

impl CommandContext {
    pub(super) fn run_import(&self, args: ImportArgs) -> Result<()> {
        ensure!(!args.owner || self.user.is_none(), "--owner conflicts with --user");
        if args.path == Path::new("-") {
            ensure!(!args.watch, "--watch needs a file");
            return self.import_export(open_file_or_stdin(&args.path, "importing")?, args.dry_run);
        }
        let should_watch = args.watch;
        let temporary_directory = self.create_dry_run_directory(args.dry_run)?;
        let memory = match &temporary_directory {
            Some(directory) => Memory::open(directory)?,
            None if should_watch => self.open_with_workers()?,
            None => self.open_store()?,
        };

        let mut import = self.build_import(args);
        let bar = progress::create_counter();
        let report = import.run_with(&memory, |path, item_count| {
            bar.set_position(item_count);
            if item_count % PATH_UPDATE_INTERVAL == 1 {
                bar.set_prefix(path.display().to_string());
            }
        })?;
        bar.finish_and_clear();
        self.printer.print_response(&report)?;
        if should_watch {
            self.watch_source(&memory, import)
        } else {
            check_report(&memory, &report)
        }
    }

    pub(super) fn run_unmount(&self, directory: &Path) -> Result<()> {
        self.printer.print_response(&self.open_store()?.unmount(directory)?)
    }

    fn build_import(&self, args: ImportArgs) -> Import {
        let mut import = Import::new(args.path);
        import.participant = match &self.user {
            Some(user) => Some(Participant::Person(user.clone())),
            None => args.owner.then_some(Participant::Owner),
        };
        import.columns = Columns {
            content: args.content_column,
            memory_type: args.type_column,
            time: args.time_column,
        };
        import.agent.clone_from(&self.agent);
        import.shared = args.shared;
        import.dry_run = args.dry_run;
        import
    }

    /// Repeats `import` until the process is stopped, and prints each pass that changed something.
    fn watch_source(&self, memory: &Memory, mut import: Import) -> Result<()> {
        let printer = self.printer;
        let _watcher = memory.watch(move |result| match result {
            Ok(rescan) if rescan.indexed + rescan.removed > 0 => {
                drop(printer.print_response(&rescan))
            }
            Ok(_) => {}
            Err(error) => output::print_warning(error),
        })?;
        output::print_warning("Watching. Press Ctrl-C to stop.");
        let mut last_error = None;
        loop {
            std::thread::sleep(WATCH_POLL_INTERVAL);
            match import.run(memory) {
                Ok(report) => {
                    self.print_changed_sources(report)?;
                    last_error = None;
                }
                // A source can be missing while it is replaced, so an error is only reported, once.
                Err(error) => {
                    let message = error.to_string();
                    if last_error.as_ref() != Some(&message) {
                        output::print_warning(&message);
                    }
                    last_error = Some(message);
                }
            }
        }
    }

    fn print_changed_sources(&self, mut report: Report) -> Result<()> {
        report.sources.retain(|source| {
            source.counts.added + source.counts.changed + source.counts.removed > 0
        });
        if report.sources.is_empty() {
            return Ok(());
        }
        self.printer.print_response(&report)
    }
}

/// Warns about pending jobs, and fails if `report` has no source that was read completely.
fn check_report(memory: &Memory, report: &Report) -> Result<()> {
    if !report.dry_run && memory.outbox().get_stats()?.pending > 0 {
        output::print_warning(
            "Run `trilith index` to embed the new records, and to send them to any sinks.",
        );
    }
    ensure!(!report.sources.is_empty(), "the source holds no notes, transcripts or rows to import");
    ensure!(
        report.sources.iter().any(|source| !source.failed),
        "the source could not be read completely"
    );
    Ok(())
}
