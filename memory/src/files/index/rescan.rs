//! Finds and indexes the files that were edited, added, renamed or deleted by hand.
//!
//! A rescan first walks the directories without the write lock, and lists the files that differ from
//! their state. It then reads each candidate under the lock, so it never undoes a newer write.

use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Tx;
use trilith_core::{Result, Space};

use super::absence::{self, Inventory};
use super::file_state;
use super::records::{self, compute_file_id};
use super::reindex::{self, ReindexOutcome, RevisionPolicy};
use super::renames::{self, NewFiles};
use super::report::{Rescanned, Skipped};
use crate::files::FileStore;
use crate::files::erasure::pending;
use crate::files::roots::layout::Layout;
use crate::files::roots::root::{self, Root, find_root, is_external};
use crate::files::roots::walk::GitignoreMatcher;
use crate::files::tombstones::storage::TombstoneCache;
use crate::io::disk;

/// The own directory and the mounts of every space, grouped by space.
pub(crate) fn list_all_roots(
    file_store: &FileStore,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Root>> {
    file_store.store.read(|snapshot| {
        let layout = Layout::load_for_store(&file_store.directory, snapshot)?;
        let mut spaces = root::list_own_spaces(&file_store.directory, snapshot, skipped)?;
        spaces.extend(layout.mounts.iter().map(|mount| mount.space.clone()));
        Ok(spaces.iter().flat_map(|space| layout.list_roots(space)).collect())
    })
}

pub(crate) fn rescan_all(
    file_store: &FileStore,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Rescanned> {
    pending::finish_pending_erasures(file_store);
    let mut report = Rescanned::default();
    let roots = list_all_roots(file_store, &mut report.skipped)?;
    rescan_roots(file_store, &roots, report, false, progress)
}

/// How a file differs from its `FileState`. A rescan handles them in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ChangeKind {
    Edited,
    New,
    /// The directory walk did not find the file.
    Unlisted,
    Gitignored,
}

/// The changes found in the roots of one space.
struct SpaceChanges {
    space: Space,
    candidates: Vec<(ChangeKind, String)>,
    /// By [`Root::directory`], for the roots that have unlisted files.
    inventories: HashMap<PathBuf, Inventory>,
    new_paths: Vec<String>,
    /// Built from `new_paths` at the first missing file.
    new_files: Option<NewFiles>,
}

/// Rescans `roots`, which are grouped by space. A dry run only counts.
pub(crate) fn rescan_roots(
    file_store: &FileStore,
    roots: &[Root],
    mut report: Rescanned,
    dry_run: bool,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<Rescanned> {
    let mut all_changes = Vec::new();
    for roots in roots.chunk_by(|left, right| left.space == right.space) {
        all_changes.push(find_changes(file_store, roots, &mut report)?);
    }
    let kinds =
        || all_changes.iter().flat_map(|changes| &changes.candidates).map(|(kind, _)| *kind);
    let total_count = kinds().count() as u64;
    if dry_run {
        let new = kinds().filter(|kind| *kind == ChangeKind::New).count() as u64;
        return Ok(Rescanned { indexed: total_count, new, ..report });
    }
    let mut done_count = 0;
    for mut changes in all_changes {
        let mut candidates = std::mem::take(&mut changes.candidates).into_iter().peekable();
        while candidates.peek().is_some() {
            // Files and mounts are read under the write lock, so a newer write is never undone.
            file_store.writer.commit_changes(|tx| {
                let roots = Root::list_for_space(&file_store.directory, tx, &changes.space)?;
                let mut cache = TombstoneCache::default();
                for (kind, path) in candidates.by_ref() {
                    let outcome =
                        changes.apply_candidate(file_store, tx, &roots, kind, &path, &mut cache)?;
                    report.add_outcome(&roots, kind, &path, outcome);
                    done_count += 1;
                    progress(done_count, total_count);
                    if tx.should_commit() {
                        break;
                    }
                }
                Ok(())
            })?;
        }
    }
    // The files of a lost directory all report that directory.
    let mut reported_paths = HashSet::default();
    report.skipped.retain(|skipped| reported_paths.insert(skipped.path.clone()));
    Ok(report)
}

impl Rescanned {
    fn add_outcome(
        &mut self,
        roots: &[Root],
        kind: ChangeKind,
        path: &str,
        outcome: ReindexOutcome,
    ) {
        let get_location =
            || find_root(roots, path).map_or(path.into(), |root| root.to_absolute_path(path));
        match outcome {
            ReindexOutcome::Indexed => {
                self.indexed += 1;
                self.new += u64::from(kind == ChangeKind::New);
            }
            ReindexOutcome::Unchanged => self.unchanged += 1,
            ReindexOutcome::Removed => self.removed += 1,
            ReindexOutcome::Malformed => {
                let reason = "some of its bytes are not UTF-8 and were left out; save it as UTF-8";
                self.skipped.push(Skipped::new(get_location(), reason));
            }
            ReindexOutcome::Unavailable(skipped) => self.skipped.push(skipped),
            ReindexOutcome::Unusable(error) => {
                self.skipped.push(Skipped::new(get_location(), error))
            }
        }
    }
}

impl SpaceChanges {
    fn apply_candidate(
        &mut self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        roots: &[Root],
        kind: ChangeKind,
        path: &str,
        cache: &mut TombstoneCache,
    ) -> Result<ReindexOutcome> {
        let is_part_of = |root: &&Root| match kind {
            ChangeKind::Edited | ChangeKind::New => true,
            ChangeKind::Unlisted => !root.excludes_path(path),
            ChangeKind::Gitignored => false,
        };
        let Some(root) = find_root(roots, path).filter(is_part_of) else {
            reindex::remove_records(file_store, tx, &self.space, path, RevisionPolicy::Erase)?;
            return Ok(ReindexOutcome::Removed);
        };
        let absolute_path = root.to_absolute_path(path);
        // A write that was in progress during the walk has indexed the file by now.
        if kind == ChangeKind::Edited && file_state::is_up_to_date(tx, root, path)? {
            return Ok(ReindexOutcome::Unchanged);
        }
        if kind != ChangeKind::New && !is_external(path) {
            disk::remove_temporary_files(disk::get_parent(&absolute_path));
        }
        if kind == ChangeKind::Unlisted && disk::is_missing(&absolute_path) {
            return self.apply_missing_file(file_store, tx, roots, root, path);
        }
        let outcome = reindex::reindex_file(file_store, tx, root, path, None, cache)?;
        if kind == ChangeKind::New
            && matches!(outcome, ReindexOutcome::Indexed | ReindexOutcome::Malformed)
        {
            self.new_paths.push(path.into());
        }
        Ok(outcome)
    }

    fn apply_missing_file(
        &mut self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        roots: &[Root],
        root: &Root,
        path: &str,
    ) -> Result<ReindexOutcome> {
        let Some(inventory) = self.inventories.get_mut(&root.directory) else {
            return absence::handle_missing_file(file_store, tx, root, path);
        };
        let new_files = match &mut self.new_files {
            Some(new_files) => new_files,
            None => {
                let new_paths = std::mem::take(&mut self.new_paths);
                self.new_files.insert(NewFiles::load_for_paths(tx, &self.space, new_paths)?)
            }
        };
        let target = new_files.find_target(tx, &self.space, path)?;
        // A similar file is no proof that the text of a lost one still exists.
        if !target.as_ref().is_some_and(|target| target.is_identical)
            && let Some(skipped) = inventory.mark_unless_deleted(file_store, tx, root, path)?
        {
            return Ok(ReindexOutcome::Unavailable(skipped));
        }
        match target.and_then(|target| Some((find_root(roots, target.path)?, target.path))) {
            Some((new_root, new_path)) => {
                renames::apply_rename(file_store, tx, path, new_root, new_path)?
            }
            None => {
                reindex::remove_records(file_store, tx, &self.space, path, RevisionPolicy::Keep)?
            }
        }
        Ok(ReindexOutcome::Removed)
    }
}

/// Compares `roots`, which are of one space, with the stored file states.
fn find_changes(
    file_store: &FileStore,
    roots: &[Root],
    report: &mut Rescanned,
) -> Result<SpaceChanges> {
    let space = roots[0].space.clone();
    let mut stats =
        file_store.store.read(|snapshot| file_state::load_trusted_stats(snapshot, &space))?;
    let mut candidates = Vec::new();
    for root in roots {
        if root.is_unavailable() {
            report.skipped.push(absence::describe_missing_root(root));
        }
        for (path, metadata) in root.list_markdown_files(&mut report.skipped) {
            match stats.remove(&compute_file_id(&space, &path)) {
                Some(Some(stat)) if stat == file_state::compute_stat_hash(&metadata) => {
                    report.unchanged += 1
                }
                Some(_) => candidates.push((ChangeKind::Edited, path)),
                None => candidates.push((ChangeKind::New, path)),
            }
        }
    }
    let mut inventories = HashMap::default();
    let mut matchers = HashMap::default();
    file_store.store.read(|snapshot| {
        let mounted_roots = Root::list_for_space(&file_store.directory, snapshot, &space)?;
        for id in stats.into_keys() {
            let Some(path) = records::find_path(snapshot, id)? else {
                continue;
            };
            let Some(root) = find_root(roots, &path) else {
                if find_root(&mounted_roots, &path).is_none() {
                    candidates.push((ChangeKind::Unlisted, path));
                }
                continue;
            };
            if !inventories.contains_key(&root.directory) {
                let inventory = Inventory::load_for_root(snapshot, root)?;
                inventories.insert(root.directory.clone(), inventory);
            }
            let matcher =
                matchers.entry(&root.directory).or_insert_with(|| GitignoreMatcher::new(root));
            let kind = if matcher.is_ignored(&path) {
                ChangeKind::Gitignored
            } else {
                ChangeKind::Unlisted
            };
            candidates.push((kind, path));
        }
        Ok(())
    })?;
    candidates.sort();
    Ok(SpaceChanges { space, candidates, inventories, new_paths: Vec::new(), new_files: None })
}
