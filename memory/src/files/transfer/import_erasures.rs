//! Applies an export's forgets to the local files that the export does not replace.
//!
//! An import deletes no file for a plain deletion. But a file that the exported store has forgotten
//! whole, or has renamed, is also exported as a deletion, and must lose its forgotten text here.

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{HlcTimestamp, Record, RecordId, Result};

use super::own_file::OwnFile;
use crate::files::FileStore;
use crate::files::edit::transactional;
use crate::files::index::file_state::is_tracked;
use crate::files::index::records::get_path;
use crate::files::index::reindex::{self, RevisionPolicy};
use crate::files::roots::root::{Root, find_root, is_external};
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope};
use crate::files::text::source_text::{RetainedLines, SourceText};
use crate::files::tombstones::storage::TombstoneScope;
use crate::io::disk;

/// The tombstones of one export.
pub(crate) struct ExportedErasures<'a> {
    file_store: &'a FileStore,
    tombstones: &'a HashSet<RecordId>,
    fingerprints: HashMap<FingerprintScope, Vec<Fingerprint>>,
}

impl<'a> ExportedErasures<'a> {
    pub(crate) fn new(file_store: &'a FileStore, tombstones: &'a HashSet<RecordId>) -> Self {
        let mut fingerprints = HashMap::<_, Vec<_>>::default();
        for (scope, fingerprint) in tombstones.iter().copied().map(Fingerprint::split_tombstone_id)
        {
            fingerprints.entry(scope).or_default().push(fingerprint);
        }
        Self { file_store, tombstones, fingerprints }
    }

    /// Whether `id` is an own file, no later than `stamp`, with text that the export has forgotten.
    pub(crate) fn has_forgotten_text(
        &self,
        snapshot: &Snapshot<'_>,
        id: RecordId,
        stamp: HlcTimestamp,
    ) -> Result<bool> {
        let Some(local) = snapshot.find_record(id)?.filter(|local| local.record.stamp <= stamp)
        else {
            return Ok(false);
        };
        let file_store = self.file_store;
        let Record { space, content, .. } = &local.record;
        let Some(file) = OwnFile::from_content(file_store, space, content)? else {
            return Ok(false);
        };
        let Some(text) = file.read_text()?.map(|contents| contents.text) else { return Ok(false) };
        let scope = TombstoneScope::new(space, file.path());
        if let Some(fingerprints) = self.fingerprints.get(&scope.to_fingerprint_scope()) {
            let source = SourceText::new(&file_store.masker, &text);
            if !source.find_matches(&fingerprints.iter().copied().collect()).is_empty() {
                return Ok(true);
            }
        }
        let mut line_ids = text.lines().flat_map(|line| scope.list_line_ids(file_store, line));
        Ok(self.tombstones.contains(&scope.compute_flag_id())
            && line_ids.any(|line_id| self.tombstones.contains(&line_id)))
    }

    /// Removes the forgotten text from the file `id`, and returns [`Self::has_forgotten_text`].
    pub(crate) fn erase_forgotten_text(
        &self,
        tx: &mut Tx<'_>,
        id: RecordId,
        stamp: HlcTimestamp,
    ) -> Result<bool> {
        let Some(local) = tx.find_record(id)? else { return Ok(false) };
        let record = &local.record;
        let (file_store, space, path) = (self.file_store, &record.space, get_path(record));
        let roots = Root::list_for_space(&file_store.directory, tx, space)?;
        let Some(root) = find_root(&roots, path) else {
            return Ok(false);
        };
        if is_external(path) {
            // A tombstone erases a whole passage, so its other lines must be indexed again.
            if is_tracked(tx, &local)? && !disk::is_missing(&root.to_absolute_path(path)) {
                reindex::reindex_path(file_store, tx, root, path, None)?;
            }
            return Ok(false);
        }
        if !self.has_forgotten_text(tx, id, stamp)? {
            return Ok(false);
        }
        let Some(file) = OwnFile::from_content(file_store, space, &record.content)? else {
            return Ok(false);
        };
        file.remove_forgotten_lines(tx, &RetainedLines::default())?;
        if file.read_text()?.is_some_and(|contents| contents.text.trim().is_empty()) {
            transactional::remove_file(tx, &root.to_absolute_path(path))?;
            reindex::remove_records(file_store, tx, space, path, RevisionPolicy::Erase)?;
        }
        Ok(true)
    }
}
