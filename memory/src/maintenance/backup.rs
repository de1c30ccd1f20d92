//! Copies a store to a new directory.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use trilith_core::store::{
    DATABASE_FILE, Store, StoreOptions, build_private_file_options, create_private_directory,
    sync_directory,
};
use trilith_core::{Error, Result};

use super::{Maintenance, staging};
use crate::config::Config;
use crate::files::{self, Skipped};

/// The directory in which `trilith token` keeps the hashes of the HTTP server's tokens.
const TOKEN_DIRECTORY: &str = "tokens";

impl Maintenance {
    pub(crate) fn backup_with_warnings(
        &self,
        output_directory: impl AsRef<Path>,
    ) -> Result<Vec<Skipped>> {
        let output_directory = staging::resolve_output_path(output_directory.as_ref())?;
        let store_directory = &self.file_store.directory;
        refuse_indexed_output(&self.store, store_directory, &output_directory)?;
        refuse_inside_store(store_directory, &output_directory)?;
        staging::create_store_atomically(&output_directory, |staging_directory| {
            copy_store(&self.store, store_directory, staging_directory)
        })
    }

    pub(crate) fn backup_unopened(
        store_directory: impl AsRef<Path>,
        output_directory: impl AsRef<Path>,
        build_options: impl FnOnce(&Path) -> StoreOptions,
    ) -> Result<Vec<Skipped>> {
        let store_directory = store_directory.as_ref();
        let output_directory = staging::resolve_output_path(output_directory.as_ref())?;
        refuse_inside_store(store_directory, &output_directory)?;
        staging::create_store_atomically(&output_directory, |staging_directory| {
            let scratch_directory = staging_directory.join("scratch");
            create_private_directory(&scratch_directory)?;
            Store::copy_unopened(store_directory, &scratch_directory)?;
            // A `Memory` would mark interrupted erasures as finished, since the files are not here.
            let options = build_options(&scratch_directory);
            let scratch = Store::open(&scratch_directory, options)?;
            refuse_indexed_output(&scratch, store_directory, &output_directory)?;
            let warnings = copy_store(&scratch, store_directory, staging_directory)?;
            drop(scratch);
            std::fs::remove_dir_all(&scratch_directory).map_err(Error::io(&scratch_directory))?;
            Ok(warnings)
        })
    }
}

/// Refuses an output that a rescan would index, since it holds every agent's private files.
pub(super) fn refuse_indexed_output(
    store: &Store,
    store_directory: &Path,
    output_path: &Path,
) -> Result<()> {
    let directories =
        store.read(|snapshot| files::list_indexed_directories(store_directory, snapshot))?;
    let Some(directory) = staging::find_indexing_directory(output_path, &directories) else {
        return Ok(());
    };
    let advice = format!(
        "the store indexes {}, so private files would become readable there; \
             choose a path outside it",
        directory.display()
    );
    Err(Error::invalid("destination", output_path.display(), advice))
}

/// Copies the database of `store`, and the other files from `store_directory`.
fn copy_store(
    store: &Store,
    store_directory: &Path,
    output_directory: &Path,
) -> Result<Vec<Skipped>> {
    store.copy_to(&output_directory.join(DATABASE_FILE))?;
    let audit = files::audit_files(store, store_directory)?;
    files::refuse_incomplete("backup", &audit.unavailable)?;

    let mut paths = audit.readable;
    paths.extend([Config::FILE, "log.md"].map(PathBuf::from));
    paths.extend(list_token_files(store_directory)?);
    let mut directories = BTreeSet::new();
    let mut is_any_absent = false;
    for path in &paths {
        if copy_file(&store_directory.join(path), &output_directory.join(path))? {
            directories.extend(path.ancestors().skip(1));
        } else {
            is_any_absent |= path.components().count() > 1;
        }
    }
    for directory in directories {
        sync_directory(&output_directory.join(directory))?;
    }
    // A writer may remove a file during a backup, but no file and not the store may be lost.
    if is_any_absent {
        files::refuse_incomplete(
            "backup",
            &files::audit_files(store, store_directory)?.unavailable,
        )?;
    }
    // The read fails if the database has been replaced meanwhile.
    store.read(|_| Ok(audit.ignored))
}

fn refuse_inside_store(store_directory: &Path, output_directory: &Path) -> Result<()> {
    if output_directory
        .starts_with(store_directory.canonicalize().map_err(Error::io(store_directory))?)
    {
        let advice = "it must be outside the store";
        return Err(Error::invalid("backup directory", output_directory.display(), advice));
    }
    Ok(())
}

fn list_token_files(store_directory: &Path) -> Result<Vec<PathBuf>> {
    let directory = store_directory.join(TOKEN_DIRECTORY);
    let entries = match directory.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound && !directory.is_symlink() => {
            return Ok(Vec::new());
        }
        entries => entries.map_err(Error::io(&directory))?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let name = entry.map_err(Error::io(&directory))?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") {
            paths.push(Path::new(TOKEN_DIRECTORY).join(name));
        }
    }
    Ok(paths)
}

/// Copies and syncs a file, with its modification time. Returns `false` if it does not exist.
fn copy_file(source_path: &Path, output_path: &Path) -> Result<bool> {
    let mut source = match File::open(source_path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !source_path.is_symlink() => {
            return Ok(false);
        }
        source => source.map_err(Error::io(source_path))?,
    };
    output_path.parent().map_or(Ok(()), create_private_directory)?;
    let mut copy = || {
        let mut output = build_private_file_options().create_new(true).open(output_path)?;
        std::io::copy(&mut source, &mut output)?;
        // The time dates the passages of a file that is not indexed yet. Not every file system keeps it.
        let _ = source.metadata().and_then(|metadata| output.set_modified(metadata.modified()?));
        output.sync_all()
    };
    copy().map(|()| true).map_err(Error::io(output_path))
}
