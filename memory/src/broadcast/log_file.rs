//! `log.md`: the latest broadcasts, for skills that read them from a file.
//!
//! Invariant: the file holds only committed broadcasts that have not been erased. So it is written
//! after a commit, and an erasure deletes it before the commit.

use std::io::Write;
use std::path::{Path, PathBuf};

use trilith_core::store::{
    Delta, Projection, Snapshot, Store, StoredRecord, Tx, build_private_file_options,
};
use trilith_core::{Error, Result, Space};

use super::Broadcast;
use crate::io::disk;

const MAX_LINES: u32 = 500;
const FILE_NAME: &str = "log.md";
const TEMPORARY_FILE_NAME: &str = ".log.md";

/// Keeps `log.md` in this store directory up to date.
pub(crate) struct LogFileProjection(pub(crate) PathBuf);

impl Projection for LogFileProjection {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        let is_broadcast = |stored: &StoredRecord| stored.record.space == Space::Broadcasts;
        let has_erasures = delta.removed.iter().any(is_broadcast);
        if has_erasures {
            let directory = self.0.clone();
            if let Ok(old_lines) = std::fs::read_to_string(directory.join(FILE_NAME)) {
                tx.on_rollback(move || write_or_warn(&directory, &old_lines));
            }
            disk::remove_if_present(&self.0.join(TEMPORARY_FILE_NAME))?;
            disk::remove_if_present(&self.0.join(FILE_NAME))?;
        }
        if has_erasures || delta.added.iter().any(is_broadcast) {
            let (directory, lines) = (self.0.clone(), format_lines(tx)?);
            tx.after_commit(move || write_or_warn(&directory, &lines));
        }
        Ok(())
    }
}

/// Rewrites `log.md` if a crash or a full disk has left it missing or out of date.
pub(crate) fn repair_log_file(store: &Store, directory: &Path) -> Result<()> {
    let written_lines = std::fs::read_to_string(directory.join(FILE_NAME)).unwrap_or_default();
    if store.read(format_lines)? == written_lines {
        return Ok(());
    }
    // Under the write lock, so that a concurrent erasure is not undone.
    store.write(|tx| write_log_file(directory, &format_lines(tx)?))
}

fn format_lines(snapshot: &Snapshot<'_>) -> Result<String> {
    let Some(space) = snapshot.find_space_id(&Space::Broadcasts)? else { return Ok(String::new()) };
    let end = snapshot.load_next_ordinal(space)?;
    let latest =
        snapshot.scan_records(space, end.saturating_sub(MAX_LINES)..end, None, usize::MAX)?;
    let mut broadcasts: Vec<_> =
        latest.into_iter().filter_map(|stored| Broadcast::from_record(stored.record)).collect();
    broadcasts.sort_by_key(|broadcast| broadcast.at.timestamp());
    Ok(broadcasts.iter().map(|broadcast| format!("{broadcast}\n")).collect())
}

fn write_or_warn(directory: &Path, lines: &str) {
    if let Err(error) = write_log_file(directory, lines) {
        tracing::warn!(%error, "log.md is out of date until the next broadcast or `index`");
    }
}

fn write_log_file(directory: &Path, lines: &str) -> Result<()> {
    let path = directory.join(FILE_NAME);
    let temporary_path = directory.join(TEMPORARY_FILE_NAME);
    let _ = std::fs::remove_file(&temporary_path);
    let write = || {
        let mut file = build_private_file_options().open(&temporary_path)?;
        file.write_all(lines.as_bytes())?;
        // Read-only, because a line that another program appended would be lost.
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o400))?;
        std::fs::rename(&temporary_path, &path)
    };
    write().map_err(Error::io(&path))
}
