//! Reads text files, and changes them durably.

use std::fs::{File, Metadata};
use std::io::{ErrorKind, Write};
use std::path::Path;

use encoding_rs::UTF_8;
use trilith_core::store::{build_private_file_options, create_private_directory};
use trilith_core::{Error, Result, limits};

/// The temporary name of a new version. It is fixed, so that the leftover of a crash is replaced
/// and cannot outlive a forget. A rescan ignores it because of the dot.
const NEW_VERSION_NAME: &str = ".trilith-new";
/// A hard link to the version that an open transaction has replaced.
pub(crate) const OLD_VERSION_NAME: &str = ".trilith-old";

/// A text file's contents.
pub(crate) struct DecodedText {
    /// With `\n` line endings.
    pub(crate) text: String,
    /// Whether some bytes were not text, and became U+FFFD.
    pub(crate) is_malformed: bool,
}

/// Reads a file of UTF-8, or of UTF-16 with a byte-order mark, and converts its line endings to
/// `\n`. Returns `None` if the file does not exist.
///
/// # Errors
///
/// If `path` is unreadable, is not a regular file, or is larger than [`limits::FILE`].
pub fn read_text(path: &Path) -> Result<Option<String>> {
    Ok(read_decoded_text(path)?.map(|decoded| decoded.text))
}

pub(crate) fn normalize_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn read_decoded_text(path: &Path) -> Result<Option<DecodedText>> {
    Ok(read_bytes(path)?.map(|bytes| decode_text(&bytes)))
}

pub(crate) fn decode_text(bytes: &[u8]) -> DecodedText {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    DecodedText { text: normalize_line_endings(&text), is_malformed }
}

/// The bytes of a regular file within [`limits::FILE`], or `None` if it does not exist.
pub(crate) fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(metadata) = read_file_metadata(path)? else { return Ok(None) };
    limits::FILE.check_size(get_size(&metadata))?;
    std::fs::read(path).map(Some).map_err(Error::io(path))
}

/// The metadata of a regular file, or `None` if it does not exist.
pub(crate) fn read_file_metadata(path: &Path) -> Result<Option<Metadata>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => Ok(Some(metadata)),
        // Reading a pipe would block for ever.
        Ok(_) => Err(Error::invalid("file", path.display(), "it is not a regular file")),
        Err(error) if is_not_found(&error) => Ok(None),
        Err(error) => Err(Error::io(path)(error)),
    }
}

pub(crate) fn get_size(metadata: &Metadata) -> usize {
    usize::try_from(metadata.len()).unwrap_or(usize::MAX)
}

/// Whether `path` is known not to exist. An unreadable path is not missing.
pub(crate) fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| is_not_found(&error))
}

fn is_not_found(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub(crate) fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Creates or replaces the file at `path` atomically and durably, with any missing parents. Writes
/// to one directory must not run concurrently, since they share a temporary file.
///
/// # Errors
///
/// [`Error::Io`] if the file cannot be written or synced.
pub fn replace_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let directory = get_parent(path);
    create_directory(directory)?;
    let new_path = directory.join(NEW_VERSION_NAME);
    // A leftover may be read-only. It is not truncated, which Windows refuses in append mode.
    let _ = std::fs::remove_file(&new_path);
    let write = || {
        let mut file = build_private_file_options()
            .append(false)
            .write(true)
            .create_new(true)
            .open(&new_path)?;
        if let Ok(old_metadata) = path.metadata() {
            file.set_permissions(old_metadata.permissions())?;
        }
        file.write_all(bytes.as_ref())?;
        file.sync_all()?;
        drop(file);
        std::fs::rename(&new_path, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&new_path))).map_err(Error::io(path))?;
    sync_directory_entries(directory)
}

/// Removes the file durably, and returns whether it existed.
pub(crate) fn remove_if_present(path: &Path) -> Result<bool> {
    match std::fs::remove_file(path) {
        Ok(()) => sync_directory_entries(get_parent(path)).map(|()| true),
        Err(error) if is_not_found(&error) => Ok(false),
        Err(error) => Err(Error::io(path)(error)),
    }
}

/// Removes the versions that a killed writer left in `directory`. It needs the write lock.
pub(crate) fn remove_temporary_files(directory: &Path) {
    for name in [NEW_VERSION_NAME, OLD_VERSION_NAME] {
        let _ = std::fs::remove_file(directory.join(name));
    }
}

fn create_directory(directory: &Path) -> Result<()> {
    let missing_count = directory.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    create_private_directory(directory)?;
    for parent in directory.ancestors().skip(1).take(missing_count) {
        sync_directory_entries(parent)?;
    }
    Ok(())
}

/// Makes the names in `directory` durable. Does nothing on Windows, which cannot open a directory.
pub(crate) fn sync_directory_entries(directory: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(directory)
            .and_then(|directory| directory.sync_all())
            .map_err(Error::io(directory))?;
    }
    Ok(())
}
