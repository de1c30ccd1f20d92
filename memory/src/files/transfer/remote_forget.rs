//! Carries a forget to the conflict copies and renamed files that another host made concurrently.

use foldhash::HashMap;
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{RecordId, Result, Space};

use super::own_file::OwnFile;
use crate::files::FileStore;
use crate::files::erasure::copies::{self, is_conflict_copy};
use crate::files::erasure::history;
use crate::files::index::records::{self, compute_file_id};
use crate::files::index::reindex::{self, ReindexOutcome};
use crate::files::index::renames;
use crate::files::roots::root::{Root, is_external};
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope, FingerprintSet};
use crate::files::text::source_text::{RetainedLines, collect_retained_lines};
use crate::files::tombstones::storage;

/// The key under which sync records the forgets of `file`.
pub(crate) fn compute_forget_key(file: RecordId) -> RecordId {
    FingerprintScope::from_file_id(file).to_key()
}

/// The [`compute_forget_key`] of the file that the fingerprint `tombstone` applies to.
pub(crate) fn get_forget_key(tombstone: RecordId) -> RecordId {
    let (scope, _) = Fingerprint::split_tombstone_id(tombstone);
    scope.to_key()
}

/// The fingerprints that a batch of sync events has added. Each conflict copy here predates them.
#[derive(Default)]
pub(crate) struct NewFingerprints {
    by_scope: HashMap<FingerprintScope, Vec<Fingerprint>>,
    /// The fingerprints that no new version follows, so that they apply to the file itself too.
    retracted: HashMap<FingerprintScope, Vec<Fingerprint>>,
    /// All fingerprints of the batch, including those that the conflict copies have lost already.
    batch_by_scope: HashMap<FingerprintScope, Vec<Fingerprint>>,
    /// The paths of the conflict copies, by the scope of their original. Loaded on first use.
    copies: Option<HashMap<FingerprintScope, Vec<String>>>,
}

impl NewFingerprints {
    pub(crate) fn add_tombstone(&mut self, id: RecordId, is_retraction: bool) {
        let (scope, fingerprint) = Fingerprint::split_tombstone_id(id);
        self.by_scope.entry(scope).or_default().push(fingerprint);
        self.batch_by_scope.entry(scope).or_default().push(fingerprint);
        if is_retraction {
            self.retracted.entry(scope).or_default().push(fingerprint);
        }
    }

    /// Must be called after an event that may have added a conflict copy.
    pub(crate) fn invalidate_copies(&mut self) {
        self.copies = None;
    }

    /// Erases the text of the fingerprints added since the last call from the conflict copies.
    pub(crate) fn erase_in_copies(
        &mut self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
    ) -> Result<()> {
        if self.by_scope.is_empty() {
            return Ok(());
        }
        let copies = self.copies.take().map_or_else(|| list_conflict_copies(tx), Ok)?;
        let root = Root::new(&file_store.directory, Space::Shared);
        for (scope, fingerprints) in self.by_scope.drain() {
            let Some(paths) = copies.get(&scope) else { continue };
            let fingerprints = fingerprints.into_iter().collect();
            for path in paths {
                erase_matches(file_store, tx, &root, path, &fingerprints)?;
            }
        }
        self.copies = Some(copies);
        self.erase_retracted_text(file_store, tx, &root)
    }

    /// Erases the text that was forgotten from `old_file` from the file that it was renamed to here,
    /// unless that file is one of `remote_ids`, the ids that it has had on the other host.
    pub(crate) fn erase_in_concurrent_rename(
        &self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        old_file: RecordId,
        remote_ids: &[RecordId],
    ) -> Result<()> {
        if let Some(fingerprints) =
            self.batch_by_scope.get(&FingerprintScope::from_file_id(old_file))
            && let Some(file) = renames::find_new_file(tx, old_file)?
            && file.space == Space::Shared
            && !remote_ids.contains(&file.id)
        {
            let root = Root::new(&file_store.directory, Space::Shared);
            let fingerprints = fingerprints.iter().copied().collect();
            erase_matches(file_store, tx, &root, records::get_path(&file), &fingerprints)?;
        }
        Ok(())
    }

    fn erase_retracted_text(
        &mut self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        root: &Root,
    ) -> Result<()> {
        let retracted = std::mem::take(&mut self.retracted);
        if retracted.is_empty() {
            return Ok(());
        }
        for path in list_own_shared_paths(tx)? {
            let file = compute_file_id(&Space::Shared, &path);
            let ids = renames::list_old_ids(tx, file)?.into_iter().chain([file]);
            let lists = ids.filter_map(|id| retracted.get(&FingerprintScope::from_file_id(id)));
            let fingerprints: FingerprintSet = lists.flatten().copied().collect();
            if !fingerprints.is_empty() {
                erase_matches(file_store, tx, root, &path, &fingerprints)?;
                history::erase_quoting_revisions(file_store, tx, &path)?;
            }
        }
        Ok(())
    }
}

fn list_conflict_copies(snapshot: &Snapshot<'_>) -> Result<HashMap<FingerprintScope, Vec<String>>> {
    let mut copies = HashMap::<_, Vec<_>>::default();
    for path in list_own_shared_paths(snapshot)?.into_iter().filter(|path| is_conflict_copy(path)) {
        let original = compute_file_id(&Space::Shared, &copies::get_original_path(&path));
        copies.entry(FingerprintScope::from_file_id(original)).or_default().push(path);
    }
    Ok(copies)
}

fn list_own_shared_paths(snapshot: &Snapshot<'_>) -> Result<Vec<String>> {
    let files = records::list_files(snapshot, &Space::Shared, |path| !is_external(path))?;
    Ok(files.into_iter().filter_map(|file| file.record.content.key).collect())
}

fn erase_matches(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
    fingerprints: &FingerprintSet,
) -> Result<()> {
    // One unreadable copy must not stop the stream.
    let outcome = reindex::reindex_path(file_store, tx, root, path, None)?;
    if matches!(outcome, ReindexOutcome::Unavailable(_) | ReindexOutcome::Unusable(_)) {
        return Ok(());
    }
    let file = OwnFile::from_path(file_store, root.clone(), path)?;
    file.erase_matches(tx, fingerprints, &RetainedLines::default()).map(drop)
}

/// Records another host's rename of the shared file `old_file` to `new_file`.
///
/// If the rename is new to this host and `missed_forget` is set, the text that was forgotten from
/// `old_file` is erased from `new_file`, except for lines that `old_file` contains again.
pub(crate) fn receive_rename(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    old_file: RecordId,
    new_file: RecordId,
    missed_forget: bool,
) -> Result<()> {
    if tx.find_record(new_file)?.is_none()
        || !renames::record_rename(tx, old_file, new_file)?
        || !missed_forget
    {
        return Ok(());
    }
    let retained_text = records::load_joined_text(tx, old_file)?;
    erase_in_renamed_file(file_store, tx, old_file, &retained_text)
}

/// Applies another host's forget in `old_file` to the shared file that it was renamed to.
///
/// The lines of `remote_text`, that host's version, are retained.
pub(crate) fn erase_in_renamed_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    old_file: RecordId,
    remote_text: &str,
) -> Result<()> {
    let Some(path) = renames::find_new_path(tx, old_file)? else { return Ok(()) };
    let root = Root::new(&file_store.directory, Space::Shared);
    let file = OwnFile::from_path(file_store, root, &path)?;
    file.update_index(tx)?;
    let fingerprints = storage::load_fingerprint_set(tx, FingerprintScope::from_file_id(old_file))?;
    file.erase_matches(tx, &fingerprints, &collect_retained_lines(remote_text)).map(drop)
}
