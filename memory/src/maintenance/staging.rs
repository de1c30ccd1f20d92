//! Builds a backup or an export under a temporary name, and gives it its final name once complete.
//!
//! The temporary name is fixed, so that a retry removes what a killed attempt left, and hidden, so
//! that no rescan indexes it. A file lock tells a running attempt from a killed one.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use trilith_core::store::{
    DATABASE_FILE, WRITE_LOCK_FILE, build_private_file_options, create_private_directory,
    sync_directory,
};
use trilith_core::{Error, Result};

const STAGING_SUFFIX: &str = ".trilith-unfinished";

/// The absolute form of `path` without symbolic links. Its last components need not exist.
pub(super) fn resolve_output_path(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path).map_err(Error::io(path))?.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            _ => resolved.push(component),
        }
        if resolved.symlink_metadata().is_ok() {
            resolved = resolved.canonicalize().map_err(Error::io(path))?;
        }
    }
    Ok(resolved)
}

/// The first of `indexed_directories` from which a rescan would reach `path`.
pub(super) fn find_indexing_directory<'a>(
    path: &Path,
    indexed_directories: &'a [PathBuf],
) -> Option<&'a PathBuf> {
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    indexed_directories.iter().find(|directory| {
        path.strip_prefix(directory).is_ok_and(|relative_path| !relative_path.iter().any(is_hidden))
    })
}

fn get_sibling_staging_path(final_path: &Path) -> PathBuf {
    let mut name = std::ffi::OsString::from(".");
    name.push(final_path.file_name().unwrap_or_default());
    name.push(STAGING_SUFFIX);
    final_path.with_file_name(name)
}

fn sync_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), sync_directory)
}

/// Creates and locks `path`, with mode 0600. `remove_stale` first removes a killed attempt's output.
fn create_locked_file(path: &Path, remove_stale: impl FnOnce() -> Result<()>) -> Result<File> {
    let acquire_lock = |file: &File| match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(Error::invalid("destination", path.display(), "another process is writing to it"))
        }
        // Some network file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
    };
    if let Ok(stale_file) = File::open(path) {
        acquire_lock(&stale_file)?;
    }
    remove_stale()?;
    let file = build_private_file_options().create_new(true).open(path).map_err(Error::io(path))?;
    acquire_lock(&file)?;
    Ok(file)
}

fn ignore_missing(path: &Path, result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}

/// Creates the file `final_path` with mode 0600, holding all that `write` wrote, or creates nothing.
pub(super) fn create_file_atomically<T>(
    final_path: &Path,
    write: impl FnOnce(&mut File) -> Result<T>,
) -> Result<T> {
    let refuse_existing = || match final_path.symlink_metadata() {
        Ok(_) => Err(Error::io(final_path)(ErrorKind::AlreadyExists.into())),
        Err(_) => Ok(()),
    };
    refuse_existing()?;
    let staging_path = get_sibling_staging_path(final_path);
    let remove_staged = || ignore_missing(&staging_path, std::fs::remove_file(&staging_path));
    let mut file = create_locked_file(&staging_path, remove_staged)?;
    let written = write(&mut file).and_then(|result| {
        file.sync_all().map_err(Error::io(final_path))?;
        refuse_existing()?;
        std::fs::rename(&staging_path, final_path).map_err(Error::io(final_path))?;
        Ok(result)
    });
    let result = written.inspect_err(|_| drop(remove_staged()))?;
    sync_parent(final_path).inspect_err(|_| drop(std::fs::remove_file(final_path)))?;
    Ok(result)
}

/// Creates the store directory `final_path`, holding all that `fill` put in the directory that it
/// was given, or creates nothing. `final_path` may be an empty directory.
pub(super) fn create_store_atomically<T>(
    final_path: &Path,
    fill: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let is_existing = final_path.symlink_metadata().is_ok();
    if is_existing && !is_empty_directory(final_path) {
        let advice = "it must be a new or an empty directory";
        return Err(Error::invalid("backup directory", final_path.display(), advice));
    }
    // An existing directory may be a mount point, which cannot be renamed over.
    let staging_path = match is_existing {
        true => final_path.join(STAGING_SUFFIX),
        false => get_sibling_staging_path(final_path),
    };
    let remove_staged = || ignore_missing(&staging_path, std::fs::remove_dir_all(&staging_path));
    // The lock file stays in the backup, where it shows that a missing database has been lost.
    let lock_file = create_locked_file(&staging_path.join(WRITE_LOCK_FILE), || {
        remove_staged()?;
        create_private_directory(&staging_path)
    })?;
    let filled = fill(&staging_path).and_then(|result| {
        sync_directory(&staging_path)?;
        // Windows cannot rename a directory that holds an open file.
        drop(lock_file);
        match is_existing {
            true => move_entries(&staging_path, final_path)?,
            false => rename_directory(&staging_path, final_path)?,
        }
        Ok(result)
    });
    filled.inspect_err(|_| drop(remove_staged()))
}

fn is_empty_directory(path: &Path) -> bool {
    let is_staging = |entry: std::fs::DirEntry| entry.file_name() == STAGING_SUFFIX;
    path.read_dir().is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(is_staging)))
}

fn rename_directory(staging_path: &Path, final_path: &Path) -> Result<()> {
    std::fs::rename(staging_path, final_path).map_err(Error::io(final_path))?;
    sync_parent(final_path).inspect_err(|_| drop(std::fs::rename(final_path, staging_path)))
}

/// The lock file moves first and the database last, so that a partial result never opens.
fn move_entries(staging_path: &Path, final_path: &Path) -> Result<()> {
    let list_names = || -> std::io::Result<Vec<_>> {
        staging_path.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
    };
    let mut names = list_names().map_err(Error::io(staging_path))?;
    names.sort_by_key(|name| (name == DATABASE_FILE, name != WRITE_LOCK_FILE));
    let move_all = || {
        for name in &names {
            std::fs::rename(staging_path.join(name), final_path.join(name))
                .map_err(Error::io(final_path))?;
        }
        sync_directory(final_path)?;
        std::fs::remove_dir(staging_path).map_err(Error::io(staging_path))
    };
    move_all().inspect_err(|_| {
        for name in names.iter().rev() {
            let _ = std::fs::rename(final_path.join(name), staging_path.join(name));
        }
    })
}
