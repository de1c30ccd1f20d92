//! Merges one file of an export with the file of the same path in this store.
//!
//! An export has no version vectors, so neither version is assumed to include the other:
//!
//! | In this store | Result |
//! |---|---|
//! | Nothing, or a deletion | The file is written |
//! | An earlier version | The file is written, and that version becomes a conflict copy |
//! | A later version | The export's becomes a conflict copy, if it has lines that the later one lacks |

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Change, Kind, RecordId, Result, Space};

use super::import_moves::{MissedForgets, Side, remove_missed_text};
use super::import_renames::LocalErasures;
use super::import_versions::{Versions, has_all_lines};
use super::own_file::{FileText, OwnFile};
use crate::files::FileStore;
use crate::files::erasure::copies::{get_original_path, is_conflict_copy};
use crate::files::index::records::{compute_file_id, load_joined_text};
use crate::files::text::ranges::{merge_ranges, remove_ranges};
use crate::files::text::source_text::{RetainedLines, SourceText, collect_retained_lines};
use crate::files::tombstones::line_tombstones;

/// The effect of importing one file.
pub(crate) enum FileOutcome {
    Added,
    Replaced,
    Unchanged,
    Skipped(String),
}

enum Action {
    /// Only the stamp may change.
    ApplyEqualVersion,
    /// `is_restore` gives the file a new stamp, which is later than this store's tombstone.
    Write {
        is_restore: bool,
    },
    WriteConflictCopy,
    Report(FileOutcome),
}

/// The state that the files of one import share.
#[derive(Default)]
pub(crate) struct FileImporter {
    /// The export's tombstones, which precede its files.
    tombstones: HashSet<RecordId>,
    /// Whether this store has forgotten something in a space that the export has no tombstone for.
    has_unknown_erasures: HashMap<Space, bool>,
    /// The files that the exported store has deleted or renamed.
    deleted_files: Vec<RecordId>,
    /// Loaded for the first file that this store lacks.
    local_erasures: Option<LocalErasures>,
    missed_forgets: MissedForgets,
}

impl FileImporter {
    /// Must be called before the tombstone is applied.
    pub(crate) fn add_tombstone(
        &mut self,
        snapshot: &Snapshot<'_>,
        id: RecordId,
        kind: Kind,
    ) -> Result<()> {
        self.tombstones.insert(id);
        if kind == Kind::File {
            self.deleted_files.push(id);
        }
        if !snapshot.is_forgotten(id)? {
            self.missed_forgets.new_tombstones.insert(id);
        }
        Ok(())
    }

    pub(crate) fn get_tombstones(&self) -> &HashSet<RecordId> {
        &self.tombstones
    }

    /// The outcome that [`Self::import_file`] would have.
    pub(crate) fn preview_file(
        &mut self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        change: &Change,
        text: &FileText,
        is_independent: bool,
    ) -> Result<FileOutcome> {
        let versions = Versions::load_local(file_store, change, text, is_independent)?;
        Ok(self.choose_action(snapshot, &versions)?.into_outcome(&versions))
    }

    /// Imports the file that `change` stores. With `is_independent`, the export's line tombstones
    /// do not apply to the lines of the local file.
    pub(crate) fn import_file(
        &mut self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        change: &Change,
        text: &FileText,
        is_independent: bool,
    ) -> Result<FileOutcome> {
        let mut versions = Versions::load_local(file_store, change, text, is_independent)?;
        if versions.local.is_some() {
            // An edit that has not been indexed is a later version.
            versions.file.update_index(tx)?;
            // That also finishes any interrupted erasure of the file's lines.
            versions = Versions::load_local(file_store, change, text, is_independent)?;
        }
        let action = self.choose_action(tx, &versions)?;
        match action {
            Action::ApplyEqualVersion => versions.apply_change(tx)?,
            Action::Write { is_restore } => {
                // The passages that are replaced may contain text that the export has forgotten.
                if !self.missed_forgets.new_tombstones.is_empty() {
                    tx.request_scrub();
                }
                let loser = self.build_losing_version(tx, &versions, Side::Local)?;
                versions.write_file(tx, is_restore, loser, &self.list_retained_lines(&versions))?;
                if versions.local.is_none() {
                    self.erase_in_new_file(tx, &versions)?;
                }
            }
            Action::WriteConflictCopy => {
                let (stamp, at) = (change.stamp, versions.content.at);
                let retained_lines = versions.list_common_lines();
                if let Some(loser) = self.build_losing_version(tx, &versions, Side::Export)? {
                    versions.file.write_conflict_copy(tx, stamp, at, &loser, &retained_lines)?;
                }
            }
            Action::Report(_) => {}
        }
        Ok(action.into_outcome(&versions))
    }

    fn choose_action(
        &mut self,
        snapshot: &Snapshot<'_>,
        versions: &Versions<'_>,
    ) -> Result<Action> {
        let Versions { file, change, imported, .. } = versions;
        let (id, space, path) = (change.op.id(), change.op.space(), file.path());
        let local_stamp = snapshot.find_record(id)?.map(|stored| stored.record.stamp);
        let was_deleted_later =
            snapshot.find_erasure(id)?.is_some_and(|tombstone| tombstone.stamp >= change.stamp);
        let has_forgotten_lines = line_tombstones::has_forgotten_lines(snapshot, space, path)?;

        let Some(local) = &versions.local else {
            let is_restore =
                was_deleted_later || local_stamp.is_some_and(|stamp| stamp > change.stamp);
            if is_restore && imported.text.trim().is_empty() {
                return Ok(Action::Report(FileOutcome::Unchanged));
            }
            // The file may also have been renamed, and its lines forgotten under the new name.
            if is_restore && (has_forgotten_lines || self.has_unknown_erasures(snapshot, space)?) {
                let reason =
                    "was deleted from this store, and may hold text that was forgotten since";
                return Ok(Action::skip_file(path, reason));
            }
            let ranges = self.find_forgotten_ranges(file, snapshot, &imported.text)?;
            if !ranges.is_empty() && remove_ranges(&imported.text, &ranges).trim().is_empty() {
                let reason = "was forgotten in this store under an earlier path";
                return Ok(Action::skip_file(path, reason));
            }
            return Ok(Action::Write { is_restore });
        };
        // A synced copy of a file has masks in place of its secrets.
        if local == *imported
            || FileText::new(file.file_store.masker.mask_text(&local.text).0) == **imported
        {
            return Ok(Action::ApplyEqualVersion);
        }
        if local_stamp.is_some_and(|stamp| stamp < change.stamp) {
            return Ok(Action::Write { is_restore: false });
        }
        if was_deleted_later && has_forgotten_lines {
            let reason = "has been forgotten in this store since that version";
            return Ok(Action::skip_file(path, reason));
        }
        self.choose_action_for_earlier_version(snapshot, versions, local)
    }

    /// Keeps the export's version as a conflict copy, if it has lines that `local` lacks.
    fn choose_action_for_earlier_version(
        &mut self,
        snapshot: &Snapshot<'_>,
        versions: &Versions<'_>,
        local: &FileText,
    ) -> Result<Action> {
        let Versions { file, change, .. } = versions;
        let (space, path) = (change.op.space(), file.path());
        let Some(loser) = self.build_losing_version(snapshot, versions, Side::Export)? else {
            return Ok(Action::Report(FileOutcome::Unchanged));
        };
        let copy = file.prepare_conflict_copy(snapshot, &loser, &versions.list_common_lines())?;
        let Some((copy_path, _)) = copy.filter(|(_, copy)| !has_all_lines(&local.text, &copy.text))
        else {
            return Ok(Action::Report(FileOutcome::Unchanged));
        };
        let copy_id = compute_file_id(space, &copy_path);
        if snapshot.find_record(copy_id)?.is_some() {
            return Ok(Action::Report(FileOutcome::Unchanged));
        }
        if snapshot.find_erasure(copy_id)?.is_some_and(|tombstone| tombstone.stamp >= change.stamp)
        {
            let reason = "has a later version in this store, and its conflict copy was deleted";
            return Ok(Action::skip_file(path, reason));
        }
        Ok(Action::WriteConflictCopy)
    }

    /// Erases from a file that was just created the text that was forgotten under its earlier path.
    fn erase_in_new_file(&mut self, tx: &mut Tx<'_>, versions: &Versions<'_>) -> Result<()> {
        let Versions { file, imported, .. } = versions;
        if self.find_forgotten_ranges(file, tx, &imported.text)?.is_empty() {
            return Ok(());
        }
        let Some(written) = file.read_text()? else { return Ok(()) };
        let ranges = self.find_forgotten_ranges(file, tx, &written.text)?;
        file.erase_ranges(tx, &written.text, ranges)
    }

    /// The ranges of `text`, a new file's, that were forgotten here under its earlier path or, if
    /// `file` is a conflict copy, in any file of its space.
    fn find_forgotten_ranges(
        &mut self,
        file: &OwnFile<'_>,
        snapshot: &Snapshot<'_>,
        text: &str,
    ) -> Result<Vec<Range<usize>>> {
        let erasures = match self.local_erasures.take() {
            Some(erasures) => erasures,
            None => LocalErasures::load_for_files(snapshot, &self.deleted_files, &self.tombstones)?,
        };
        let OwnFile { file_store, root, .. } = file;
        let mut ranges = self
            .local_erasures
            .insert(erasures)
            .find_forgotten_ranges(file_store, snapshot, text)?;
        if is_conflict_copy(file.path()) {
            let fingerprints = self.missed_forgets.load_fingerprints(
                snapshot,
                &root.space,
                Side::Export,
                &self.tombstones,
            )?;
            let original_id = compute_file_id(&root.space, &get_original_path(file.path()));
            let original_text = load_joined_text(snapshot, original_id)?;
            let source = SourceText::new(&file_store.masker, text);
            ranges.extend(
                source.find_ranges_to_erase(fingerprints, &collect_retained_lines(&original_text)),
            );
        }
        Ok(merge_ranges(ranges))
    }

    /// The version of `side` without the text that the other side has forgotten in any file.
    /// `None` if there is no local version.
    fn build_losing_version(
        &mut self,
        snapshot: &Snapshot<'_>,
        versions: &Versions<'_>,
        side: Side,
    ) -> Result<Option<FileText>> {
        let Some(local) = &versions.local else { return Ok(None) };
        let (loser, winner) = match side {
            Side::Local if versions.is_independent => return Ok(Some(local.clone())),
            Side::Local => (local, versions.imported),
            Side::Export => (versions.imported, local),
        };
        let space = versions.change.op.space();
        let fingerprints =
            self.missed_forgets.load_fingerprints(snapshot, space, side, &self.tombstones)?;
        Ok(Some(remove_missed_text(versions.file.file_store, fingerprints, loser, &winner.text)))
    }

    fn has_unknown_erasures(&mut self, snapshot: &Snapshot<'_>, space: &Space) -> Result<bool> {
        if let Some(has_unknown) = self.has_unknown_erasures.get(space) {
            return Ok(*has_unknown);
        }
        let mut has_unknown = false;
        snapshot.for_each_erasure(|Change { op, .. }| {
            let is_line_tombstone = op.kind() == Kind::CONTENT_FINGERPRINT && op.space() == space;
            has_unknown |= is_line_tombstone && !self.tombstones.contains(&op.id());
            Ok(())
        })?;
        self.has_unknown_erasures.insert(space.clone(), has_unknown);
        Ok(has_unknown)
    }

    /// The lines that stay despite a tombstone, including those that the exported store wrote again.
    fn list_retained_lines<'a>(&self, versions: &'a Versions<'_>) -> RetainedLines<'a> {
        let Versions { file, change, imported, .. } = versions;
        let mut lines = versions.list_common_lines();
        lines.extend(line_tombstones::find_rewritten_lines(
            file.file_store,
            change.op.space(),
            file.path(),
            &imported.text,
            &self.tombstones,
        ));
        lines
    }
}

impl Action {
    fn skip_file(path: &str, reason: &str) -> Self {
        Self::Report(FileOutcome::Skipped(format!("{path} {reason}")))
    }

    /// The outcome to report for `versions`.
    fn into_outcome(self, versions: &Versions<'_>) -> FileOutcome {
        match self {
            Self::ApplyEqualVersion => FileOutcome::Unchanged,
            Self::Write { .. } if versions.local.is_some() => FileOutcome::Replaced,
            Self::Write { .. } | Self::WriteConflictCopy => FileOutcome::Added,
            Self::Report(outcome) => outcome,
        }
    }
}
