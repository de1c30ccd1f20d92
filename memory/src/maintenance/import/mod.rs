//! Merges an export into a store.
//!
//! The calling thread prepares the lines (`input.rs`) while a second thread plans and applies them.
//!
//! Invariant: every line that is not applied, and every record that is erased or replaced, is
//! counted as such in the [`ImportReport`].

mod input;
mod plan;
mod report;

use std::io::{ErrorKind, Read};
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use trilith_core::store::{Schema, Snapshot, Tx};
use trilith_core::{Change, Error, HlcTimestamp, Kind, Pseudonym, RecordId, Result, Salt};
use trilith_graph::build_description_erasure;

use self::input::{Batch, InputItem};
use self::plan::{ChangeSummary, Planner};
use self::report::Effect;
use crate::files::{ExportedErasures, FileImporter, FileOutcome, FileStore, FileText, LocalFiles};
use crate::format1;
use crate::write::{Origin, PreparedChange};

pub use report::ImportReport;

pub(crate) const SCHEMA: Schema = Schema::new("import_baselines", include_str!("schema.sql"));

/// The number of batches by which preparing may run ahead of writing.
const QUEUE_CAPACITY: usize = 32;
/// Idle timeout after which a transaction commits, so that slow input does not hold the write lock.
const IDLE_TIMEOUT: Duration = Duration::from_millis(50);

/// Merges the export `input` into the store or, in a dry run, only reports what that would do.
pub(crate) fn run_import(
    file_store: &FileStore,
    input: impl Read,
    dry_run: bool,
) -> Result<ImportReport> {
    let (sender, receiver) = sync_channel::<Batch>(QUEUE_CAPACITY);
    let consume_batches = move || {
        let report = ImportReport { dry_run, ..ImportReport::default() };
        let mut importer = Importer {
            file_store,
            planner: Planner::default(),
            files: FileImporter::default(),
            local_files: file_store.store.read(LocalFiles::load_all)?,
            skipped_files: Vec::new(),
            report,
        };
        while let Ok(first_batch) = receiver.recv() {
            let next_batches = std::iter::from_fn(|| receiver.recv_timeout(IDLE_TIMEOUT).ok());
            importer.import_items([first_batch].into_iter().chain(next_batches).flatten())?;
        }
        importer.erase_in_skipped_files()?;
        importer.erase_in_local_files()?;
        Ok(importer.report)
    };
    std::thread::scope(|scope| {
        let consumer = std::thread::Builder::new()
            .name("trilith-import".into())
            .spawn_scoped(scope, consume_batches)
            .map_err(Error::io(&file_store.directory))?;
        let input_result = input::send_batches(file_store, input, &sender);
        drop(sender);
        let report: Result<_> =
            consumer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        report.and_then(|report| input_result.map(|()| report))
    })
}

struct Importer<'a> {
    file_store: &'a FileStore,
    planner: Planner,
    files: FileImporter,
    local_files: LocalFiles,
    skipped_files: Vec<SkippedFile>,
    report: ImportReport,
}

/// A file's change that was not applied. Its effect is known once all tombstones have been read.
struct SkippedFile {
    line: u64,
    id: RecordId,
    stamp: HlcTimestamp,
    effect: Effect,
}

impl Importer<'_> {
    fn import_items(&mut self, items: impl Iterator<Item = (u64, InputItem)>) -> Result<()> {
        let mut items = items.peekable();
        while let Some((line, item)) = items.next() {
            match item {
                InputItem::Header { fingerprint, salt } => self.import_header(fingerprint, salt)?,
                InputItem::Invalid(reason) => {
                    self.report.add_effect(line, Effect::Rejected(reason), 0)
                }
                InputItem::File(change, text) => self.import_file(line, &change, &text)?,
                InputItem::Change(summary, prepared) => {
                    let is_change =
                        |(_, item): &(u64, InputItem)| matches!(item, InputItem::Change(..));
                    let next_changes = std::iter::from_fn(|| match items.next_if(is_change)? {
                        (line, InputItem::Change(summary, prepared)) => {
                            Some((line, summary, prepared))
                        }
                        _ => None,
                    });
                    self.import_changes(
                        [(line, summary, prepared)].into_iter().chain(next_changes),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn import_header(&mut self, fingerprint: Pseudonym, salt: Option<Salt>) -> Result<()> {
        let FileStore { store, writer, .. } = self.file_store;
        if !self.report.dry_run && !store.read(format1::may_have_hashes)? {
            writer.commit_changes(format1::mark_possible_hashes)?;
        }
        if store.read(|snapshot| snapshot.load_salt())?.compute_fingerprint() == fingerprint {
            return Ok(());
        }
        let Some(salt) = salt else {
            let advice = "one person's export goes back only into the store that it came from";
            return Err(Error::invalid("export", "line 1", advice));
        };
        if self.report.dry_run {
            return store.read(|snapshot| {
                snapshot.check_salt_adoption(&salt)?;
                self.planner.preview_baselines(snapshot, store.clock().timestamp().as_microsecond())
            });
        }
        writer.commit_changes(|tx| {
            tx.adopt_salt(&salt)?;
            plan::record_baselines(tx)
        })
    }

    fn import_changes(
        &mut self,
        mut changes: impl Iterator<Item = (u64, ChangeSummary, PreparedChange)>,
    ) -> Result<()> {
        let Self { file_store, planner, files, local_files, skipped_files, report } = self;
        let is_dry_run = report.dry_run;
        let mut plan_line =
            |snapshot: &Snapshot<'_>, line, summary: &ChangeSummary, masked_count| {
                if summary.content_hashes.is_none() {
                    files.add_tombstone(snapshot, summary.id, summary.kind)?;
                }
                let plan = planner.plan_change(snapshot, summary)?;
                if !is_dry_run {
                    planner.mark_applied();
                }
                let (id, stamp, effect) = (summary.id, summary.stamp, plan.effect);
                if summary.kind == Kind::File && matches!(effect, Effect::Skipped(_)) {
                    skipped_files.push(SkippedFile { line, id, stamp, effect });
                } else {
                    report.add_effect(line, effect, masked_count);
                }
                Ok(plan.should_apply)
            };
        if is_dry_run {
            return file_store.store.read(|snapshot| {
                changes.try_for_each(|(line, summary, prepared)| {
                    if summary.content_hashes.is_none() {
                        local_files.add_tombstone(snapshot, summary.id)?;
                    }
                    plan_line(snapshot, line, &summary, prepared.masked_count).map(drop)
                })
            });
        }
        file_store.writer.commit_batches_from(
            Origin::Replicated,
            changes,
            |tx, (line, summary, prepared)| {
                if summary.content_hashes.is_none() {
                    local_files.journal_tombstone(tx, summary.id)?;
                }
                if plan_line(tx, line, &summary, prepared.masked_count)? {
                    prepared.apply_to(tx)?;
                    if summary.kind == Kind::Entity {
                        erase_forgotten_fields(file_store, tx, summary.id)?;
                    }
                }
                Ok(())
            },
        )
    }

    fn erase_in_local_files(&mut self) -> Result<()> {
        let Self { file_store, planner, local_files, report, .. } = self;
        for id in local_files.list_affected_ids() {
            let is_changed = match report.dry_run {
                true => file_store.store.read(|snapshot| {
                    Ok(!planner.is_independent(snapshot, id)?
                        && local_files.has_forgotten_text(file_store, snapshot, id)?)
                }),
                false => file_store.writer.commit_changes(|tx: &mut Tx<'_>| {
                    Ok(!planner.is_independent(tx, id)?
                        && local_files.erase_forgotten_text(file_store, tx, id)?)
                }),
            }?;
            if is_changed {
                // Only skipped and rejected lines are reported by number.
                report.add_effect(0, Effect::Changed, 0);
            }
        }
        local_files.clear_journal(file_store)
    }

    fn erase_in_skipped_files(&mut self) -> Result<()> {
        let Self { file_store, planner, files, local_files, skipped_files, report } = self;
        if skipped_files.is_empty() {
            return Ok(());
        }
        let erasures = ExportedErasures::new(file_store, files.get_tombstones());
        for SkippedFile { line, id, stamp, effect } in skipped_files.drain(..) {
            let result = match report.dry_run {
                true => file_store.store.read(|snapshot| {
                    Ok(!planner.is_independent(snapshot, id)?
                        && erasures.has_forgotten_text(snapshot, id, stamp)?)
                }),
                false => file_store.writer.commit_changes(|tx: &mut Tx<'_>| {
                    Ok(!planner.is_independent(tx, id)?
                        && erasures.erase_forgotten_text(tx, id, stamp)?)
                }),
            };
            let effect = match result {
                Ok(true) => {
                    local_files.exclude_file(id);
                    Effect::Changed
                }
                Ok(false) => effect,
                Err(error) if is_caused_by_line(&error) => Effect::Rejected(error.to_string()),
                Err(error) => return Err(error),
            };
            report.add_effect(line, effect, 0);
        }
        Ok(())
    }

    /// Each file has its own transaction, so that one with an unusable path stops no other.
    fn import_file(&mut self, line: u64, change: &Change, text: &FileText) -> Result<()> {
        let Self { file_store, planner, files, local_files, report, .. } = self;
        let id = change.op.id();
        // Indexing an edit of the file would make it appear to be later than the first merge.
        if local_files.is_affected(id)
            && file_store.store.read(|snapshot| planner.is_independent(snapshot, id))?
        {
            local_files.exclude_file(id);
        }
        local_files.retain_exported_lines(id, text);
        let result = match report.dry_run {
            true => file_store.store.read(|snapshot| {
                files.preview_file(
                    file_store,
                    snapshot,
                    change,
                    text,
                    planner.is_independent(snapshot, id)?,
                )
            }),
            false => file_store.writer.commit_changes(|tx: &mut Tx<'_>| {
                let is_independent = planner.is_independent(tx, id)?;
                files.import_file(file_store, tx, change, text, is_independent)
            }),
        };
        let effect = match result {
            Ok(FileOutcome::Added) => Effect::Added,
            Ok(FileOutcome::Replaced) => {
                local_files.exclude_file(id);
                Effect::Changed
            }
            Ok(FileOutcome::Unchanged) => Effect::Unchanged,
            Ok(FileOutcome::Skipped(reason)) => Effect::Skipped(reason),
            Err(error) if is_caused_by_line(&error) => Effect::Rejected(error.to_string()),
            Err(error) => return Err(error),
        };
        report.add_effect(line, effect, 0);
        Ok(())
    }
}

/// Removes from the description `id` the fields that were set before its tombstone.
fn erase_forgotten_fields(file_store: &FileStore, tx: &mut Tx<'_>, id: RecordId) -> Result<()> {
    if let Some(tombstone) = tx.find_erasure(id)?
        && let Some(stored) = tx.find_record(id)?
        && let Some(op) = build_description_erasure(&stored.record, tombstone.stamp)?
    {
        tx.request_scrub();
        file_store.writer.apply_change(tx, op)?;
    }
    Ok(())
}

fn is_caused_by_line(error: &Error) -> bool {
    use ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory};
    match error {
        Error::Invalid { .. } | Error::TooLarge { .. } => true,
        Error::Io { cause, .. } => {
            matches!(cause.kind(), AlreadyExists | InvalidFilename | IsADirectory | NotADirectory)
        }
        _ => false,
    }
}
