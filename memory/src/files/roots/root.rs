//! One directory of a space, and the validation of the paths within it.
//!
//! A root may itself be a symbolic link. Links inside it are never followed, since one could lead
//! into another agent's directory.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Component, Path, PathBuf};

use trilith_core::store::Snapshot;
use trilith_core::{Error, Name, Result, Space, SpaceKind, limits};

use super::layout::Layout;
use super::mount::Mount;
use crate::files::index::file_state;
use crate::files::index::report::Skipped;
use crate::io::disk;

/// A space's own directory, or one of its mounts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Root {
    pub(crate) space: Space,
    pub(crate) directory: PathBuf,
    /// The prefix of its files' paths: empty, or `@name/` for a mount.
    pub(crate) prefix: String,
    pub(crate) use_gitignore: bool,
    /// Absolute paths inside `directory` that are not indexed as part of this root.
    pub(crate) excluded_paths: Vec<PathBuf>,
    /// The ids of excluded directories, which still match after a rename.
    pub(crate) excluded_directory_ids: Vec<i64>,
}

/// The path prefix of an imported file, which exists only in the index.
pub(crate) const IMPORTED_PREFIX: &str = "@imported/";

/// Whether `path` is that of a mounted or imported file.
pub(crate) fn is_external(path: &str) -> bool {
    path.starts_with('@')
}

/// A path that is known to stay within its root.
pub(crate) struct ResolvedPath {
    /// The normalized path, which is the key of the file's record.
    pub(crate) relative: String,
    pub(crate) absolute: PathBuf,
}

impl Root {
    /// A space's own directory, without the exclusions that [`Layout`] adds.
    pub(crate) fn new(store_directory: &Path, space: Space) -> Self {
        let directory = match &space {
            Space::Private(agent) => {
                store_directory.join("agents").join(encode_directory_name(agent))
            }
            _ => store_directory.join("shared"),
        };
        Self {
            space,
            directory,
            prefix: String::new(),
            use_gitignore: false,
            excluded_paths: Vec::new(),
            excluded_directory_ids: Vec::new(),
        }
    }

    /// A mounted directory, without the exclusions that [`Layout`] adds.
    pub(crate) fn from_mount(mount: &Mount) -> Self {
        Self {
            space: mount.space.clone(),
            directory: mount.folder.clone(),
            prefix: format!("@{}/", mount.name),
            use_gitignore: mount.use_gitignore,
            excluded_paths: mount.skip.iter().map(|name| mount.folder.join(name)).collect(),
            excluded_directory_ids: Vec::new(),
        }
    }

    /// The own directory of `space`, then its mounts.
    pub(crate) fn list_for_space(
        store_directory: &Path,
        snapshot: &Snapshot<'_>,
        space: &Space,
    ) -> Result<Vec<Self>> {
        Ok(Layout::load_for_store(store_directory, snapshot)?.list_roots(space))
    }

    pub(crate) fn is_mount(&self) -> bool {
        !self.prefix.is_empty()
    }

    /// Whether `path`, which is of this root's space, has this root's prefix.
    pub(crate) fn contains_path(&self, path: &str) -> bool {
        if self.is_mount() { path.starts_with(&self.prefix) } else { !is_external(path) }
    }

    /// Whether the root is a mount or a link with a missing target, as on an unplugged drive.
    pub(crate) fn is_unavailable(&self) -> bool {
        (self.is_mount() || self.directory.is_symlink()) && !self.directory.exists()
    }

    /// Joins `path` to the directory without validating it.
    pub(crate) fn to_absolute_path(&self, path: &str) -> PathBuf {
        self.directory.join(path.strip_prefix(&self.prefix).unwrap_or(path))
    }

    /// Normalizes `path`, and fails unless it names a Markdown file that belongs to this root.
    pub(crate) fn resolve_path(&self, path: &str) -> Result<ResolvedPath> {
        limits::LABEL.check_size(path.len())?;
        let refuse = |advice| Err(Error::invalid("path", path, advice));
        let mut parts = Vec::new();
        let mut absolute = self.directory.clone();
        let unprefixed_path = path.strip_prefix(&self.prefix).unwrap_or(path);
        for component in
            Path::new(unprefixed_path).components().filter(|part| *part != Component::CurDir)
        {
            let Component::Normal(name) = component else {
                return refuse("it must be relative, without `..`");
            };
            let name = name.to_string_lossy();
            if name.starts_with('.') || name.contains(char::is_control) {
                return refuse("names must not start with a dot or hold control characters");
            }
            absolute.push(&*name);
            if absolute.is_symlink() {
                return refuse(
                    "it passes through a symbolic link, which could leave the directory",
                );
            }
            parts.push(name);
        }
        if !is_markdown(&absolute) || parts.is_empty() {
            return refuse("it must end in `.md`");
        }
        let relative = format!("{}{}", self.prefix, parts.join("/"));
        if !self.contains_path(&relative) {
            return refuse("a path that starts with `@` is mounted or imported, and read-only");
        }
        if self.excludes_path(&relative) {
            return refuse("it is skipped, or belongs to another mount, agent or store");
        }
        Ok(ResolvedPath { relative, absolute })
    }

    /// The text of the file at `path`, or `None` if it does not exist.
    pub(crate) fn read_text(&self, path: &str) -> Result<Option<String>> {
        disk::read_text(&self.resolve_path(path)?.absolute)
    }

    /// The directories from the parent of `absolute_path` up to this root's.
    pub(crate) fn list_parents<'a>(
        &self,
        absolute_path: &'a Path,
    ) -> impl Iterator<Item = &'a Path> {
        absolute_path.ancestors().skip(1).take_while(|parent| parent.starts_with(&self.directory))
    }

    /// Whether `path` is in an excluded directory or in a nested store.
    pub(crate) fn excludes_path(&self, path: &str) -> bool {
        let absolute_path = self.to_absolute_path(path);
        let mut parents = self.list_parents(&absolute_path);
        self.is_excluded_path(&absolute_path)
            || parents
                .any(|parent| self.is_excluded_directory(parent) || self.is_nested_store(parent))
    }

    pub(crate) fn is_excluded_path(&self, absolute_path: &Path) -> bool {
        self.excluded_paths.iter().any(|excluded_path| absolute_path.starts_with(excluded_path))
    }

    pub(crate) fn is_excluded_directory(&self, directory: &Path) -> bool {
        let is_excluded = |metadata: Metadata| {
            self.excluded_directory_ids.contains(&file_state::compute_directory_id(&metadata))
        };
        !self.excluded_directory_ids.is_empty() && directory.metadata().is_ok_and(is_excluded)
    }

    /// Whether `directory` is a store or a backup, which contains every agent's private files.
    pub(crate) fn is_nested_store(&self, directory: &Path) -> bool {
        let has_any = |names: &[&str]| {
            names.iter().any(|name| directory.join(name).symlink_metadata().is_ok())
        };
        // Other programs name a database `memory.db` too, and keep it beside their own Markdown.
        (self.is_mount() || directory != self.directory)
            && has_any(&["memory.db", "unfinished.db", ".trilith-unfinished", "writer.lock"])
            && has_any(&["agents", "shared", "log.md"])
    }

    /// The paths of the Markdown files in the same directory as `path`.
    pub(crate) fn list_siblings(&self, path: &str) -> Vec<String> {
        let directory = get_directory_prefix(path);
        let entries = self.to_absolute_path(directory).read_dir().into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let paths =
            files.filter_map(|entry| Some([directory, entry.file_name().to_str()?].concat()));
        paths.filter(|path| is_markdown(path.as_ref())).collect()
    }
}

/// Windows allows no colon in a file name, and a [`Name`] contains no percent sign.
fn encode_directory_name(agent: &Name) -> String {
    agent.as_str().replace(':', "%3A")
}

/// The inverse of [`encode_directory_name`], as a space.
pub(crate) fn parse_agent_space(directory_name: &std::ffi::OsStr) -> Option<Space> {
    directory_name.to_str()?.replace("%3A", ":").parse().ok().map(Space::Private)
}

pub(crate) fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["md", "markdown", "mdx"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// `path` up to and including its last slash.
pub(crate) fn get_directory_prefix(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

pub(crate) fn find_root<'a>(roots: &'a [Root], path: &str) -> Option<&'a Root> {
    roots.iter().find(|root| root.contains_path(path))
}

/// The shared space, and each private space that has records or a directory in `agents/`.
pub(crate) fn list_own_spaces(
    store_directory: &Path,
    snapshot: &Snapshot<'_>,
    skipped: &mut Vec<Skipped>,
) -> Result<BTreeSet<Space>> {
    let mut spaces = BTreeSet::from([Space::Shared]);
    spaces.extend(list_private_spaces(snapshot)?);
    for entry in store_directory.join("agents").read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let root = parse_agent_space(&name).map(|space| Root::new(store_directory, space));
        if let Some(root) = root.filter(|root| root.directory.is_dir()) {
            spaces.insert(root.space);
        } else if !name.as_encoded_bytes().starts_with(b".") && entry.path().is_dir() {
            let reason = "an agent's directory must have the agent's name in lower case";
            skipped.push(Skipped::new(entry.path(), reason));
        }
    }
    Ok(spaces)
}

pub(crate) fn list_private_spaces(snapshot: &Snapshot<'_>) -> Result<Vec<Space>> {
    let spaces = snapshot.list_spaces_of_kind(SpaceKind::Private)?;
    Ok(spaces.into_iter().map(|(_, space)| space).collect())
}
