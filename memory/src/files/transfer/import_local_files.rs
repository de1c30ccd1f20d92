//! Applies an export's forgets to the files that this store has edited or renamed, and to its
//! conflict copies.
//!
//! The export's fingerprints are stored under the path that it knows, and only those that are new
//! to this store apply: text that matches a known one was written again after that forget.
//!
//! The tombstones commit before the files change. So each new one is also added to
//! `pending_rename_tombstones`, where the rerun of an interrupted import finds that it still applies.

use foldhash::HashMap;
use trilith_core::store::{Snapshot, StoredRecord, Tx};
use trilith_core::{RecordId, Result, Space};

use super::own_file::{FileText, OwnFile};
use crate::files::FileStore;
use crate::files::erasure::copies::{get_original_path, is_conflict_copy};
use crate::files::index::records::{compute_file_id, get_path, list_files};
use crate::files::index::renames;
use crate::files::roots::root::is_external;
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope, FingerprintSet};
use crate::files::text::source_text::{RetainedLines, collect_retained_lines};

/// This store's own files, and the export's new fingerprints for them.
#[derive(Default)]
pub(crate) struct LocalFiles {
    /// By the scope of the file's path, of each earlier path and, for a conflict copy, of its original.
    current_ids: HashMap<FingerprintScope, Vec<RecordId>>,
    /// By the current id of their file.
    fingerprints: HashMap<RecordId, Vec<Fingerprint>>,
    /// The export's versions of the files in `fingerprints`.
    exported_texts: HashMap<RecordId, String>,
    journaled_tombstones: Vec<RecordId>,
}

impl LocalFiles {
    pub(crate) fn load_all(snapshot: &Snapshot<'_>) -> Result<Self> {
        let mut id_pairs = renames::list_renames(snapshot)?;
        for (_, space) in snapshot.list_spaces()? {
            if !matches!(space, Space::Shared | Space::Private(_)) {
                continue;
            }
            for StoredRecord { record, .. } in
                list_files(snapshot, &space, |path| !is_external(path))?
            {
                id_pairs.push((record.id, record.id));
                let path = get_path(&record);
                if is_conflict_copy(path) {
                    id_pairs.push((compute_file_id(&space, &get_original_path(path)), record.id));
                }
            }
        }
        let mut files = Self::default();
        for (exported_id, current_id) in id_pairs {
            let scope = FingerprintScope::from_file_id(exported_id);
            files.current_ids.entry(scope).or_default().push(current_id);
        }
        Ok(files)
    }

    /// Collects the tombstone `id` if it applies to a local file, and returns whether it does.
    /// Must be called before the tombstone is applied.
    pub(crate) fn add_tombstone(&mut self, snapshot: &Snapshot<'_>, id: RecordId) -> Result<bool> {
        let (scope, fingerprint) = Fingerprint::split_tombstone_id(id);
        let Some(files) = self.current_ids.get(&scope) else { return Ok(false) };
        let mut select_pending = snapshot
            .connection()
            .prepare_cached("SELECT 1 FROM pending_rename_tombstones WHERE id = ?")?;
        if snapshot.is_forgotten(id)? && !select_pending.exists([id.to_bytes()])? {
            return Ok(false);
        }
        for file in files {
            self.fingerprints.entry(*file).or_default().push(fingerprint);
        }
        Ok(true)
    }

    /// [`Self::add_tombstone`], in the transaction that applies the tombstone. It stays pending
    /// until [`Self::clear_journal`].
    pub(crate) fn journal_tombstone(&mut self, tx: &Tx<'_>, id: RecordId) -> Result<()> {
        if self.add_tombstone(tx, id)? {
            let insert = "INSERT OR IGNORE INTO pending_rename_tombstones VALUES (?)";
            tx.connection().prepare_cached(insert)?.execute([id.to_bytes()])?;
            self.journaled_tombstones.push(id);
        }
        Ok(())
    }

    /// Must be called once every affected file has lost its forgotten text.
    pub(crate) fn clear_journal(&self, file_store: &FileStore) -> Result<()> {
        file_store.writer.commit_batches(&self.journaled_tombstones, |tx, id| {
            let delete = "DELETE FROM pending_rename_tombstones WHERE id = ?";
            tx.connection().prepare_cached(delete)?.execute([id.to_bytes()])?;
            Ok(())
        })
    }

    /// Whether the export has new fingerprints for the file `id`.
    pub(crate) fn is_affected(&self, id: RecordId) -> bool {
        self.fingerprints.contains_key(&id)
    }

    /// Leaves the file `id` unchanged, since it has lost its forgotten text already or must keep it.
    pub(crate) fn exclude_file(&mut self, id: RecordId) {
        self.fingerprints.remove(&id);
        self.exported_texts.remove(&id);
    }

    /// Keeps the lines of the export's `version` of the file `id`, which were written after its forgets.
    pub(crate) fn retain_exported_lines(&mut self, id: RecordId, version: &FileText) {
        if self.is_affected(id) {
            self.exported_texts.insert(id, version.text.clone());
        }
    }

    /// The current ids of the files that may contain forgotten text.
    pub(crate) fn list_affected_ids(&self) -> Vec<RecordId> {
        self.fingerprints.keys().copied().collect()
    }

    pub(crate) fn has_forgotten_text(
        &self,
        file_store: &FileStore,
        snapshot: &Snapshot<'_>,
        id: RecordId,
    ) -> Result<bool> {
        let Some(file) = find_own_file(file_store, snapshot, id)? else { return Ok(false) };
        file.has_matches(&self.collect_fingerprints(id), &self.list_retained_lines(id))
    }

    /// Removes the forgotten text from the file `id`, and returns whether it had any.
    pub(crate) fn erase_forgotten_text(
        &self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        id: RecordId,
    ) -> Result<bool> {
        let Some(file) = find_own_file(file_store, tx, id)? else { return Ok(false) };
        file.erase_matches(tx, &self.collect_fingerprints(id), &self.list_retained_lines(id))
    }

    fn list_retained_lines(&self, id: RecordId) -> RetainedLines<'_> {
        collect_retained_lines(self.exported_texts.get(&id).map_or("", String::as_str))
    }

    fn collect_fingerprints(&self, id: RecordId) -> FingerprintSet {
        self.fingerprints.get(&id).into_iter().flatten().copied().collect()
    }
}

fn find_own_file<'a>(
    file_store: &'a FileStore,
    snapshot: &Snapshot<'_>,
    id: RecordId,
) -> Result<Option<OwnFile<'a>>> {
    let Some(StoredRecord { record, .. }) = snapshot.find_record(id)? else { return Ok(None) };
    OwnFile::from_content(file_store, &record.space, &record.content)
}
