//! Checks whether the file of a recalled passage has changed, at the cost of one `stat`.

use trilith_core::store::Snapshot;
use trilith_core::{Result, Space};

use super::file_state::{self, Availability, FileState};
use super::records::compute_file_id;
use super::report::Rescanned;
use super::{reindex, rescan};
use crate::files::FileStore;
use crate::files::roots::mount;
use crate::files::roots::root::{Root, find_root, is_external};
use crate::io::disk;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// The index has the file's text, or the file is not on this host.
    Current,
    /// The file has been edited, deleted or restored since it was last read.
    Changed,
    /// The file is known to be unreadable, empty, or missing with its whole root.
    Unavailable,
    /// The file is known to be missing from a root that has other files.
    Missing,
}

pub(crate) fn check_freshness(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
) -> Result<Freshness> {
    let Some(state) = FileState::load_row(snapshot, space, compute_file_id(space, path))? else {
        return Ok(Freshness::Current);
    };
    let root = if is_external(path) {
        mount::find_mounted_root(snapshot, space, path)?
    } else {
        Some(Root::new(&file_store.directory, space.clone()))
    };
    let stat_hash = root.and_then(|root| file_state::read_stat_hash(&root.to_absolute_path(path)));
    Ok(match state.availability {
        _ if stat_hash != state.observed_stat => Freshness::Changed,
        Availability::Available if stat_hash.is_none() => Freshness::Changed,
        Availability::Available => Freshness::Current,
        Availability::Unavailable => Freshness::Unavailable,
        Availability::Hidden => Freshness::Missing,
    })
}

/// Reindexes `paths` of `space`. If one is missing, the space is rescanned, to find a renamed file.
pub(crate) fn refresh_files(file_store: &FileStore, space: &Space, paths: &[String]) -> Result<()> {
    let roots = file_store
        .store
        .read(|snapshot| Root::list_for_space(&file_store.directory, snapshot, space))?;
    let is_on_disk = |path: &String| {
        find_root(&roots, path).is_some_and(|root| !disk::is_missing(&root.to_absolute_path(path)))
    };
    if !paths.iter().all(is_on_disk) {
        rescan::rescan_roots(file_store, &roots, Rescanned::default(), false, &mut |_, _| {})?;
        return Ok(());
    }
    file_store.writer.commit_changes(|tx| {
        for root in Root::list_for_space(&file_store.directory, tx, space)? {
            for path in paths.iter().filter(|path| root.contains_path(path)) {
                reindex::reindex_path(file_store, tx, &root, path, None)?;
            }
        }
        Ok(())
    })
}
