//! Confirms that the unavailable files were deleted or emptied deliberately.

use trilith_core::Result;
use trilith_core::store::Tx;

use super::absence::Inventory;
use super::file_state::{Availability, FileState};
use super::records::compute_file_id;
use super::reindex::{self, FileVersion, RevisionPolicy};
use super::report::Rescanned;
use super::rescan::list_all_roots;
use crate::files::FileStore;
use crate::files::roots::root::Root;
use crate::files::tombstones::storage::TombstoneCache;
use crate::io::disk;

impl FileStore {
    /// Removes the passages of the files that are unavailable because they are empty, or because
    /// their directory is missing, replaced or emptied. Returns the report of a final rescan.
    pub(crate) fn prune_missing_files(&self) -> Result<Rescanned> {
        let mut removed_count = self.rescan_all()?.removed;
        for root in list_all_roots(self, &mut Vec::new())? {
            let inventory =
                self.store.read(|snapshot| Inventory::load_for_root(snapshot, &root))?;
            self.writer.commit_batches(inventory.into_unavailable_paths(), |tx, path| {
                removed_count += u64::from(prune_file(self, tx, &root, &path)?);
                Ok(())
            })?;
        }
        let report = self.rescan_all()?;
        Ok(Rescanned { removed: report.removed + removed_count, ..report })
    }
}

/// Returns whether the file was removed.
fn prune_file(file_store: &FileStore, tx: &mut Tx<'_>, root: &Root, path: &str) -> Result<bool> {
    let state = FileState::load_row(tx, &root.space, compute_file_id(&root.space, path))?;
    if state.is_none_or(|state| state.availability == Availability::Available) {
        return Ok(false);
    }
    let absolute_path = root.to_absolute_path(path);
    if disk::is_missing(&absolute_path) {
        reindex::remove_records(file_store, tx, &root.space, path, RevisionPolicy::Keep)?;
        return Ok(true);
    }
    let metadata = absolute_path.metadata().ok();
    if disk::read_text(&absolute_path).is_ok_and(|text| text.is_some_and(|text| text.is_empty())) {
        let version = FileVersion { metadata: metadata.as_ref(), ..Default::default() };
        reindex::index_version(
            file_store,
            tx,
            root,
            path,
            &version,
            &mut TombstoneCache::default(),
        )?;
    }
    Ok(false)
}
