//! Decides which root a file belongs to when directories are nested.
//!
//! Invariant: a file in a private directory is never indexed through a directory around it, whether
//! the private one is mounted, linked from `agents/`, renamed, or was mounted once.

use std::path::{Path, PathBuf};

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Result, Space};

use super::mount::{self, Mount};
use super::root::{Root, parse_agent_space};
use crate::files::index::file_state;

/// The directories of all spaces, with symbolic links resolved.
pub(crate) struct Layout {
    store_directory: PathBuf,
    pub(crate) mounts: Vec<Mount>,
    owned_directories: Vec<OwnedDirectory>,
    exclusions: Vec<Exclusion>,
}

#[derive(Clone)]
struct OwnedDirectory {
    real_path: PathBuf,
    /// `None` for the store, and for `agents/`.
    space: Option<Space>,
    is_mount: bool,
}

/// A row of `mount_exclusions`: a private directory that is, or once was, within a mount.
struct Exclusion {
    directory: OwnedDirectory,
    directory_id: Option<i64>,
}

impl Exclusion {
    fn save_row(&self, tx: &Tx<'_>) -> Result<()> {
        let OwnedDirectory { real_path, space, .. } = &self.directory;
        let owner = space.as_ref().map(Space::to_string).unwrap_or_default();
        let mut upsert = tx.connection().prepare_cached(
            "INSERT INTO mount_exclusions VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET directory_id = ifnull(?3, directory_id)",
        )?;
        upsert.execute((real_path.to_string_lossy(), owner, self.directory_id))?;
        Ok(())
    }
}

fn load_exclusions(snapshot: &Snapshot<'_>) -> Result<Vec<Exclusion>> {
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT directory, owner, directory_id FROM mount_exclusions")?;
    let exclusions = select.query_and_then([], |row| {
        let (path, owner, directory_id): (String, String, _) = row.try_into()?;
        let space = if owner.is_empty() { None } else { Some(owner.parse()?) };
        let directory = OwnedDirectory { real_path: path.into(), space, is_mount: false };
        Ok(Exclusion { directory, directory_id })
    });
    exclusions?.collect()
}

impl OwnedDirectory {
    fn new(path: &Path, space: Option<Space>, is_mount: bool) -> Self {
        Self { real_path: resolve_links(path), space, is_mount }
    }

    /// Whether the directory has files that the readers of `space` must not see.
    fn is_private_from(&self, space: &Space) -> bool {
        self.space.as_ref().is_none_or(|owner| owner != space && *owner != Space::Shared)
    }

    /// Whether the directory is strictly inside `mount`, and private from its readers.
    fn is_private_within(&self, mount: &Mount) -> bool {
        self.is_private_from(&mount.space)
            && self.real_path != mount.folder
            && self.real_path.starts_with(&mount.folder)
    }
}

impl Layout {
    pub(crate) fn load_for_store(store_directory: &Path, snapshot: &Snapshot<'_>) -> Result<Self> {
        let mounts = mount::load_mounts(snapshot)?;
        let mut owned_directories = list_store_directories(store_directory);
        for mount in &mounts {
            let owner = Some(mount.space.clone());
            owned_directories.push(OwnedDirectory::new(&mount.folder, owner, true));
        }
        let exclusions = load_exclusions(snapshot)?;
        Ok(Self { store_directory: store_directory.into(), mounts, owned_directories, exclusions })
    }

    /// The own directory of `space`, then its mounts.
    pub(crate) fn list_roots(&self, space: &Space) -> Vec<Root> {
        let mounts = self.mounts.iter().filter(|mount| mount.space == *space);
        let mounted_roots = mounts.map(|mount| self.build_mounted_root(mount));
        [self.build_own_root(space)].into_iter().chain(mounted_roots).collect()
    }

    pub(crate) fn build_own_root(&self, space: &Space) -> Root {
        let mut root = Root::new(&self.store_directory, space.clone());
        self.exclude_nested(&mut root, |directory, is_same| {
            !is_same && directory.is_private_from(space)
        });
        root
    }

    pub(crate) fn build_mounted_root(&self, mount: &Mount) -> Root {
        let mut root = Root::from_mount(mount);
        self.exclude_nested(&mut root, |directory, is_same| {
            !is_same || (!directory.is_mount && directory.is_private_from(&mount.space))
        });
        for exclusion in self.exclusions.iter().filter(|row| row.directory.is_private_within(mount))
        {
            root.excluded_paths.push(exclusion.directory.real_path.clone());
            root.excluded_directory_ids.extend(exclusion.directory_id);
        }
        root
    }

    /// Excludes the directories within `root` that `is_excluded` accepts. Its second argument is
    /// whether the directory is `root.directory` itself.
    fn exclude_nested(&self, root: &mut Root, is_excluded: impl Fn(&OwnedDirectory, bool) -> bool) {
        let real_root = resolve_links(&root.directory);
        for directory in &self.owned_directories {
            if let Ok(relative_path) = directory.real_path.strip_prefix(&real_root)
                && is_excluded(directory, relative_path.as_os_str().is_empty())
            {
                root.excluded_paths.push(root.directory.join(relative_path));
            }
        }
    }

    /// The reason to refuse `mount`, if it would expose the store's own files to another space.
    pub(crate) fn find_conflict(&self, mount: &Mount) -> Option<&'static str> {
        let mut enclosing_directories = self.owned_directories.iter().filter(|directory| {
            !directory.is_mount && mount.folder.starts_with(&directory.real_path)
        });
        enclosing_directories.find_map(|directory| match &directory.space {
            None => Some("it is inside the store"),
            Some(space) if *space == mount.space => None,
            Some(Space::Shared) => {
                Some("it is inside the store's shared directory, so it cannot be private")
            }
            Some(_) if directory.real_path == mount.folder => {
                Some("it is an agent's private directory")
            }
            Some(_) => None,
        })
    }

    /// Records the private directories within each mount, so that they stay excluded when they are
    /// unmounted, unlinked or renamed. The rows outlive the mount, which may be added again.
    pub(crate) fn save_exclusions(&self, tx: &Tx<'_>) -> Result<()> {
        for directory in &self.owned_directories {
            if !self.mounts.iter().any(|mount| directory.is_private_within(mount)) {
                continue;
            }
            // Without a creation time, a reused inode would exclude an unrelated directory.
            let metadata = directory.real_path.metadata().ok();
            let metadata = metadata.filter(|metadata| metadata.created().is_ok());
            let directory_id = metadata.as_ref().map(file_state::compute_directory_id);
            Exclusion { directory: directory.clone(), directory_id }.save_row(tx)?;
        }
        Ok(())
    }

    /// If the mount with the name of `mount` has another directory, copies its exclusions to the
    /// same relative paths in the new one.
    pub(crate) fn copy_exclusions(&self, tx: &Tx<'_>, mount: &Mount) -> Result<()> {
        let has_same_name = |other: &&Mount| other.space == mount.space && other.name == mount.name;
        let Some(old_mount) = self.mounts.iter().find(has_same_name) else { return Ok(()) };
        for Exclusion { directory, directory_id } in &self.exclusions {
            if directory.is_private_within(old_mount)
                && let Ok(relative_path) = directory.real_path.strip_prefix(&old_mount.folder)
            {
                let real_path = mount.folder.join(relative_path);
                let directory = OwnedDirectory { real_path, ..directory.clone() };
                Exclusion { directory, directory_id: *directory_id }.save_row(tx)?;
            }
        }
        Ok(())
    }
}

/// The store, and those of its directories that symbolic links put elsewhere.
fn list_store_directories(store_directory: &Path) -> Vec<OwnedDirectory> {
    let mut directories = vec![OwnedDirectory::new(store_directory, None, false)];
    let shared_directory = store_directory.join("shared");
    let agents_directory = store_directory.join("agents");
    if shared_directory.is_symlink() {
        directories.push(OwnedDirectory::new(&shared_directory, Some(Space::Shared), false));
    }
    if agents_directory.is_symlink() {
        directories.push(OwnedDirectory::new(&agents_directory, None, false));
    }
    for entry in agents_directory.read_dir().into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            let owner = parse_agent_space(&entry.file_name());
            directories.push(OwnedDirectory::new(&entry.path(), owner, false));
        }
    }
    directories
}

fn resolve_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
