//! File changes that are undone if their transaction does not commit.
//!
//! A transaction usually fails because the disk is full or broken, so an undo must not need to
//! write data: an append is truncated, and a replaced file is restored from a hard link.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use trilith_core::store::Tx;
use trilith_core::{Error, Result, limits};

use super::encoding::TextFormat;
use crate::io::disk;

/// Replaces or creates the file at `path`.
pub(crate) fn replace_file(tx: &Tx<'_>, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    preserve_version(tx, path)?;
    disk::replace_atomically(path, bytes)
}

/// [`replace_file`], with the encoding and the line endings of the file that it replaces.
pub(crate) fn replace_text(tx: &Tx<'_>, path: &Path, text: &str) -> Result<()> {
    if disk::read_file_metadata(path)?.is_none() {
        return replace_file(tx, path, text);
    }
    let format = File::open(path).and_then(|mut file| TextFormat::detect_from_file(&mut file));
    let bytes = format.map_err(Error::io(path))?.encode_file(&disk::normalize_line_endings(text));
    // UTF-16 or CRLF must not take a text that is within the limit over it.
    if limits::FILE.check_size(bytes.len()).is_ok() {
        replace_file(tx, path, bytes)
    } else {
        replace_file(tx, path, text)
    }
}

/// Returns whether there was a file to remove.
pub(crate) fn remove_file(tx: &Tx<'_>, path: &Path) -> Result<bool> {
    preserve_version(tx, path)?;
    disk::remove_if_present(path)
}

/// The text that [`append_lines`] added to an existing file.
pub(crate) struct AppendedText {
    /// With `\n` line endings.
    pub(crate) text: String,
    /// The size of the file afterwards, unless another program wrote to it as well.
    pub(crate) expected_size: u64,
}

/// Adds `lines` at the start of a line. Returns `None` for a new file, which begins with `title`.
pub(crate) fn append_lines(
    tx: &Tx<'_>,
    path: &Path,
    title: &str,
    lines: &str,
) -> Result<Option<AppendedText>> {
    let mut text = disk::normalize_line_endings(lines);
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let Some(metadata) = disk::read_file_metadata(path)? else {
        limits::FILE.check_size(title.len() + text.len())?;
        return replace_file(tx, path, [title, &text].concat()).map(|()| None);
    };
    // In place, so that a line which another program appends meanwhile is kept.
    let mut file = File::options().read(true).append(true).open(path).map_err(Error::io(path))?;
    let format = TextFormat::detect_from_file(&mut file).map_err(Error::io(path))?;
    if !format.is_at_line_start {
        text.insert(0, '\n');
    }
    let bytes = format.encode_text(&text);
    limits::FILE.check_size(disk::get_size(&metadata).saturating_add(bytes.len()))?;

    let old_size = metadata.len();
    let undo_path = path.to_owned();
    let undo_bytes = bytes.clone();
    tx.on_rollback(move || {
        let result = undo_append(&undo_path, old_size, &undo_bytes);
        log_undo_failure(result.map_err(Error::io(&undo_path)));
    });
    file.write_all(&bytes).and_then(|()| file.sync_data()).map_err(Error::io(path))?;
    Ok(Some(AppendedText { text, expected_size: old_size + bytes.len() as u64 }))
}

/// Removes `appended_bytes`, or the part that was written, and keeps what other programs appended.
fn undo_append(path: &Path, old_size: u64, appended_bytes: &[u8]) -> std::io::Result<()> {
    // Not in append mode, in which Windows refuses `set_len`.
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(old_size))?;
    file.read_to_end(&mut tail)?;
    if tail.is_empty() {
        return Ok(());
    }
    let start = if appended_bytes.starts_with(&tail) {
        Some(0)
    } else {
        (0..tail.len()).find(|start| tail[*start..].starts_with(appended_bytes))
    };
    let Some(start) = start else { return Ok(()) };
    file.set_len(old_size + start as u64)?;
    file.seek(SeekFrom::End(0))?;
    file.write_all(tail.get(start + appended_bytes.len()..).unwrap_or_default())?;
    file.sync_data()
}

/// Registers the hooks that restore the present state of `path`, or discard it on commit.
fn preserve_version(tx: &Tx<'_>, path: &Path) -> Result<()> {
    let path = path.to_owned();
    if disk::read_file_metadata(&path)?.is_none() {
        let missing_parents =
            path.ancestors().skip(1).take_while(|parent| disk::is_missing(parent));
        let missing_parents: Vec<PathBuf> = missing_parents.map(Into::into).collect();
        tx.on_rollback(move || {
            log_undo_failure(disk::remove_if_present(&path).map(drop));
            for directory in &missing_parents {
                let _ = std::fs::remove_dir(directory);
            }
        });
        return Ok(());
    }
    let link_path = path.with_file_name(disk::OLD_VERSION_NAME);
    let _ = std::fs::remove_file(&link_path);
    let has_link = std::fs::hard_link(&path, &link_path).is_ok();
    // The bytes are the fallback if hard links are unsupported, or a later change reuses the name.
    let old_bytes = match disk::read_bytes(&path) {
        Err(_) if has_link => None,
        bytes => bytes?,
    };
    let committed_link_path = link_path.clone();
    tx.after_commit(move || drop(std::fs::remove_file(committed_link_path)));
    tx.on_rollback(move || {
        let link = Some(link_path.as_path()).filter(|link_path| has_link && link_path.exists());
        log_undo_failure(restore_version(&path, link, old_bytes));
        let _ = std::fs::remove_file(&link_path);
    });
    Ok(())
}

fn restore_version(
    path: &Path,
    link_path: Option<&Path>,
    old_bytes: Option<Vec<u8>>,
) -> Result<()> {
    if old_bytes.is_some() && disk::read_bytes(path).ok().flatten() == old_bytes {
        return Ok(());
    }
    if let Some(link_path) = link_path {
        let relink = |_| {
            let _ = std::fs::remove_file(path);
            std::fs::hard_link(link_path, path)
        };
        if std::fs::rename(link_path, path).or_else(relink).is_ok() {
            return disk::sync_directory_entries(disk::get_parent(path));
        }
    }
    old_bytes.map_or(Ok(()), |bytes| disk::replace_atomically(path, bytes))
}

fn log_undo_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::error!(%error, "the file change of a failed write may not be durably undone");
    }
}
