//! Mounts: directories outside the store that are indexed in place and never written.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Error, Name, Result, Space};

use super::layout::Layout;
use super::mount_identity;
use super::root::{Root, is_external};
use crate::files::FileStore;
use crate::files::index::reindex::{self, RevisionPolicy};
use crate::files::index::report::Rescanned;
use crate::files::index::{records, rescan};
use crate::io::disk;

/// A directory of Markdown outside the store. Its files have the paths `@NAME/…`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mount {
    /// An agent's private space, or the shared one.
    pub space: Space,
    /// The `NAME` in its paths: the directory's name, with a number if another mount has that name.
    pub name: String,
    /// The absolute path of the directory, with symbolic links resolved.
    pub folder: PathBuf,
    /// The names of the top-level files and directories that are not indexed.
    pub skip: Vec<String>,
    /// Whether the paths that its `.gitignore` files match are excluded. On by default.
    #[serde(default)]
    pub use_gitignore: bool,
}

impl Mount {
    /// Describes a mount of `directory` for `agent` or, with `None`, for the team.
    ///
    /// # Errors
    ///
    /// [`Error::Io`] if `directory` is missing, or [`Error::Invalid`] if it is not a directory or
    /// its path is not UTF-8.
    pub fn new(directory: &Path, agent: Option<Name>) -> Result<Self> {
        let directory = directory.canonicalize().map_err(Error::io(directory))?;
        if !directory.is_dir() || directory.to_str().is_none() {
            let advice = "it must be a directory with a UTF-8 path";
            return Err(Error::invalid("mount", directory.display(), advice));
        }
        Ok(Self {
            space: agent.map_or(Space::Shared, Space::Private),
            name: derive_name(&directory),
            folder: directory,
            skip: Vec::new(),
            use_gitignore: true,
        })
    }
}

/// The name that a mount of `directory` gets, unless another mount has it.
pub(crate) fn derive_name(directory: &Path) -> String {
    let file_name = directory.file_name().unwrap_or_default().to_string_lossy();
    file_name.replace(|character: char| !character.is_alphanumeric(), "-").trim_matches('-').into()
}

pub(crate) fn load_mounts(snapshot: &Snapshot<'_>) -> Result<Vec<Mount>> {
    let parse_row = |row: &rusqlite::Row<'_>| {
        let (space, name, directory, skip, use_gitignore): (String, String, String, String, bool) =
            row.try_into()?;
        Ok(Mount {
            space: space.parse()?,
            name,
            folder: directory.into(),
            skip: skip.split_terminator('/').map(String::from).collect(),
            use_gitignore,
        })
    };
    snapshot
        .connection()
        .prepare_cached("SELECT space, name, directory, skip, use_gitignore FROM mounts")?
        .query_and_then([], parse_row)?
        .collect()
}

fn save_mount(tx: &Tx<'_>, mount: &Mount) -> Result<()> {
    let skip: String = mount.skip.iter().map(|name| format!("{name}/")).collect();
    let directory = mount.folder.to_string_lossy();
    let row = (mount.space.to_string(), &mount.name, directory, skip, mount.use_gitignore);
    tx.connection().execute("INSERT OR REPLACE INTO mounts VALUES (?, ?, ?, ?, ?)", row)?;
    Ok(())
}

/// The root of the mount that contains `path`, without its exclusions.
pub(crate) fn find_mounted_root(
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
) -> Result<Option<Root>> {
    if !is_external(path) {
        return Ok(None);
    }
    let mounts = load_mounts(snapshot)?;
    let mounts = mounts.iter().filter(|mount| mount.space == *space);
    Ok(mounts.map(Root::from_mount).find(|root| root.contains_path(path)))
}

/// Deletes the mounts that `is_deleted` accepts, and returns their number. A private directory
/// stays excluded from the mounts around it.
pub(crate) fn delete_mounts(
    tx: &Tx<'_>,
    layout: &Layout,
    is_deleted: impl Fn(&Mount) -> bool,
) -> Result<usize> {
    layout.save_exclusions(tx)?;
    let mut deleted_count = 0;
    for mount in layout.mounts.iter().filter(|mount| is_deleted(mount)) {
        let key = (mount.space.to_string(), &mount.name);
        deleted_count +=
            tx.connection().execute("DELETE FROM mounts WHERE space = ? AND name = ?", key)?;
    }
    Ok(deleted_count)
}

/// Removes the files that the mounts around `new_mount` now exclude, with their history.
fn remove_excluded_files(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    layout: &Layout,
    new_mount: &Mount,
) -> Result<()> {
    for mount in layout.mounts.iter().filter(|mount| new_mount.folder.starts_with(&mount.folder)) {
        let root = layout.build_mounted_root(mount);
        let is_excluded = |path: &str| {
            root.contains_path(path) && root.is_excluded_path(&root.to_absolute_path(path))
        };
        for file in records::list_files(tx, &mount.space, is_excluded)? {
            let path = records::get_path(&file.record);
            reindex::remove_records(file_store, tx, &mount.space, path, RevisionPolicy::Erase)?;
        }
    }
    Ok(())
}

/// Validates `mount`, and returns it with its existing name or with an unused one.
fn assign_name(snapshot: &Snapshot<'_>, layout: &Layout, mount: &Mount) -> Result<Mount> {
    let refuse = |advice| Err(Error::invalid("mount", mount.folder.display(), advice));
    if let Some(advice) = layout.find_conflict(mount) {
        return refuse(advice);
    }
    let mounts = &layout.mounts;
    let list_same_directory = || mounts.iter().filter(|other| other.folder == mount.folder);
    if list_same_directory()
        .any(|other| (other.space == Space::Shared) != (mount.space == Space::Shared))
    {
        return refuse("a directory cannot be both private and shared; unmount it first");
    }
    if let Some(existing) = list_same_directory().find(|other| other.space == mount.space) {
        return Ok(Mount { name: existing.name.clone(), ..mount.clone() });
    }
    // A second mount of a moved directory would leave stale passages that no forget reaches.
    for missing in mounts.iter().filter(|other| other.space == mount.space) {
        let moved = Mount { name: missing.name.clone(), ..mount.clone() };
        if disk::is_missing(&missing.folder)
            && mount_identity::has_moved_files(snapshot, &Root::from_mount(&moved))?
        {
            return Ok(moved);
        }
    }
    let mut named = mount.clone();
    let mut number = 1;
    while named.name == "imported"
        || mounts.iter().any(|other| other.space == named.space && other.name == named.name)
        || mount_identity::has_files_of_other_directory(snapshot, &Root::from_mount(&named))?
    {
        number += 1;
        named.name = format!("{}-{number}", mount.name);
    }
    Ok(named)
}

impl FileStore {
    /// Adds `mount`, and returns it with its assigned name. The next rescan indexes its files.
    pub(crate) fn add_mount(&self, mount: &Mount) -> Result<Mount> {
        if let Some(agent) = mount.space.agent() {
            self.access.build_agent_scope(agent)?;
        }
        let existing = self.store.read(|snapshot| {
            let layout = Layout::load_for_store(&self.directory, snapshot)?;
            let named = assign_name(snapshot, &layout, mount).ok();
            Ok(named.filter(|named| layout.mounts.contains(named)))
        })?;
        if let Some(existing) = existing {
            return Ok(existing);
        }
        self.writer.commit_changes(|tx| {
            let old_layout = Layout::load_for_store(&self.directory, tx)?;
            let mount = assign_name(tx, &old_layout, mount)?;
            old_layout.copy_exclusions(tx, &mount)?;
            save_mount(tx, &mount)?;
            let layout = Layout::load_for_store(&self.directory, tx)?;
            layout.save_exclusions(tx)?;
            remove_excluded_files(self, tx, &layout, &mount)?;
            Ok(mount)
        })
    }

    pub(crate) fn list_mounts(&self) -> Result<Vec<Mount>> {
        self.store.read(load_mounts)
    }

    pub(crate) fn rescan_mount(
        &self,
        mount: &Mount,
        dry_run: bool,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<Rescanned> {
        let root = self.store.read(|snapshot| {
            let layout = Layout::load_for_store(&self.directory, snapshot)?;
            Ok(layout.build_mounted_root(&assign_name(snapshot, &layout, mount)?))
        })?;
        rescan::rescan_roots(self, &[root], Rescanned::default(), dry_run, &mut progress)
    }
}
