//! Removes a mount from the index, or the passages of one that an import brought.

use std::collections::BTreeMap;
use std::path::Path;

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Error, Result, Space};

use super::layout::Layout;
use super::mount;
use super::root::IMPORTED_PREFIX;
use crate::files::FileStore;
use crate::files::index::file_state;
use crate::files::index::records::{self, get_path};
use crate::files::index::reindex::{self, RevisionPolicy};
use crate::files::index::report::Rescanned;

impl FileStore {
    /// Removes the files of `directory` from the index, and changes nothing on disk. A private
    /// directory does not become part of a mount around it.
    pub(crate) fn remove_mount(&self, directory: &Path) -> Result<Rescanned> {
        let absolute_path = directory
            .canonicalize()
            .or_else(|_| std::path::absolute(directory))
            .map_err(Error::io(directory))?;
        let removed_count = self.writer.commit_changes(|tx| {
            let layout = Layout::load_for_store(&self.directory, tx)?;
            if mount::delete_mounts(tx, &layout, |mount| mount.folder == absolute_path)? > 0 {
                return Ok(0);
            }
            match remove_untracked_files(self, tx, &absolute_path)? {
                0 => Err(Error::NotFound {
                    what: "mount",
                    name: absolute_path.display().to_string(),
                }),
                removed_count => Ok(removed_count),
            }
        })?;
        let report = self.rescan_all()?;
        Ok(Rescanned { removed: report.removed + removed_count, ..report })
    }
}

/// Removes the files that have the mount name of `directory` and no mount, and returns their number.
fn remove_untracked_files(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    directory: &Path,
) -> Result<u64> {
    let prefix = format!("@{}/", mount::derive_name(directory));
    let mut paths_by_space = list_untracked_paths(tx, &prefix)?;
    let is_named = |space: &Space| directory.ends_with(format!("{space}/{prefix}"));
    let spaces = tx.list_spaces()?;
    if spaces.iter().any(|(_, space)| is_named(space)) {
        paths_by_space.retain(|space, _| is_named(space));
    }
    let Some((space, paths)) = paths_by_space.pop_first() else { return Ok(0) };
    let name = prefix.trim_end_matches('/');
    if let Some(other_space) = paths_by_space.keys().next() {
        let advice = format!(
            "several spaces have passages of that name; pass `{space}/{name}` or `{other_space}/{name}`"
        );
        return Err(Error::invalid("mount", name, advice));
    }
    if space == Space::Shared && (file_store.sync.is_space_synced)(tx, &Space::Shared)? {
        let advice = "its passages are synced, and another host may have it mounted; \
            unmount it on that host, or forget its files";
        return Err(Error::invalid("mount", name, advice));
    }
    for path in &paths {
        reindex::remove_records(file_store, tx, &space, path, RevisionPolicy::Erase)?;
    }
    Ok(paths.len() as u64)
}

/// The paths under `prefix` that have passages, and that this host did not index from a disk.
fn list_untracked_paths(
    snapshot: &Snapshot<'_>,
    prefix: &str,
) -> Result<BTreeMap<Space, Vec<String>>> {
    let mut paths_by_space = BTreeMap::<_, Vec<_>>::new();
    // Imported files belong to a feed, and were never mounted.
    if prefix == IMPORTED_PREFIX {
        return Ok(paths_by_space);
    }
    for (_, space) in snapshot.list_spaces()? {
        if !matches!(space, Space::Shared | Space::Private(_)) {
            continue;
        }
        for file in records::list_files(snapshot, &space, |path| path.starts_with(prefix))? {
            if !file_state::is_tracked(snapshot, &file)?
                && records::has_passages(snapshot, file.record.id)?
            {
                let paths = paths_by_space.entry(space.clone()).or_default();
                paths.push(get_path(&file.record).to_owned());
            }
        }
    }
    Ok(paths_by_space)
}
