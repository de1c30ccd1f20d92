//! File system helpers. The files and directories that they create are readable only by their
//! owner.

use std::fs::{DirBuilder, OpenOptions};
use std::io::ErrorKind;
use std::path::Path;
use std::time::UNIX_EPOCH;

use crate::model::{Digest, Error, Result};

/// Creates `directory` and its missing parents, with mode 0700.
pub fn create_private_directory(directory: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory).map_err(Error::io(directory))
}

/// Options that open a file for appending, and create a missing one with mode 0600.
pub fn build_private_file_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).read(true).append(true);
    options
}

/// Makes the entries of `directory` durable. Windows cannot open a directory to sync it.
pub fn sync_directory(directory: &Path) -> Result<()> {
    if cfg!(unix) {
        let synced = std::fs::File::open(directory).and_then(|file| file.sync_all());
        synced.map_err(Error::io(directory))?;
    }
    Ok(())
}

/// A number that differs between a file and its copies. It can change at each boot.
pub(crate) fn compute_file_instance_id(path: &Path) -> Result<u32> {
    let metadata = path.metadata().map_err(Error::io(path))?;
    let created_at = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let mut digest = Digest::from_parts([created_at.unwrap_or_default().as_nanos().to_le_bytes()]);
    #[cfg(unix)]
    digest.add_part(std::os::unix::fs::MetadataExt::ino(&metadata).to_le_bytes());
    // A clone of a whole disk has the same inode.
    digest.add_part(std::fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    Ok(digest.to_i64() as u32)
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::io(path)(error)),
        _ => Ok(()),
    }
}
