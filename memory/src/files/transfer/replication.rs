//! Reads an own file for sending, and applies a version that another host sent.

use std::path::PathBuf;

use trilith_core::store::{ApplyOutcome, ApplyResult, Snapshot, Tx};
use trilith_core::{Change, Error, HlcTimestamp, Op, Result, limits};

use super::own_file::{FileText, OwnFile, locate_own_file};
use crate::files::FileStore;
use crate::files::edit::transactional;
use crate::files::index::{file_state, reindex};
use crate::files::roots::root::Root;
use crate::files::text::source_text::{RetainedLines, collect_retained_lines};
use crate::files::tombstones::line_tombstones::find_fingerprinted_lines;

/// How a received version of a file relates to the local one.
#[derive(Clone, Copy)]
pub(crate) enum VersionRelation {
    /// One version descends from the other, so only the later one is kept.
    Ordered,
    /// Neither descends from the other, so the earlier one becomes a conflict copy.
    ///
    /// Each flag says whether that version was made after every forget in the file. If so, any
    /// forgotten line in it was written again on purpose.
    Concurrent { local_knows_forgets: bool, remote_knows_forgets: bool },
}

/// Whether `change` stores an own file.
pub(crate) fn is_on_disk(file_store: &FileStore, change: &Change) -> bool {
    locate_stored_file(file_store, change).is_some()
}

/// The text on disk of the own file that `change` stores.
pub(crate) fn read_stored_text(file_store: &FileStore, change: &Change) -> Result<Option<String>> {
    Ok(read_stored_file(file_store, change)?.map(|(_, file)| file.text))
}

/// The absolute path and the contents of the own file that `change` stores.
pub(crate) fn read_stored_file(
    file_store: &FileStore,
    change: &Change,
) -> Result<Option<(PathBuf, FileText)>> {
    let Op::Put { space, content, .. } = &change.op else { return Ok(None) };
    let Some(file) = OwnFile::from_content(file_store, space, content)? else { return Ok(None) };
    Ok(file.read_text()?.map(|text| (file.resolved.absolute, text)))
}

/// Indexes any edit of the file that `change` stores, and returns whether `change` is still its version.
pub(crate) fn is_current(file_store: &FileStore, tx: &mut Tx<'_>, change: &Change) -> Result<bool> {
    if let Some((root, path)) = locate_stored_file(file_store, change) {
        reindex::reindex_path(file_store, tx, &root, path, None)?.into_result()?;
    }
    Ok(tx.find_record(change.op.id())?.is_some_and(|stored| stored.record.stamp == change.stamp))
}

/// Applies `change` and, if it wins, writes `text` to its file or deletes the file.
///
/// `find_relation` receives the stamp of the local version or tombstone.
pub(crate) fn receive_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    change: Change,
    text: Option<&str>,
    find_relation: &dyn Fn(HlcTimestamp) -> VersionRelation,
) -> Result<ApplyResult> {
    limits::FILE.check_size(text.unwrap_or_default().len())?;
    let id = change.op.id();
    let content = match &change.op {
        Op::Put { content, .. } => Some(content.clone()),
        Op::Erase { .. } => tx.find_record(id)?.map(|stored| stored.record.content),
    };
    let file = match &content {
        Some(content) => OwnFile::from_content(file_store, change.op.space(), content)?,
        None => None,
    };
    let (Some(file), Some(content)) = (file, content) else {
        return file_store.writer.prepare_replicated(change)?.apply_to(tx);
    };
    if text.is_none() && matches!(&change.op, Op::Put { chunks, .. } if !chunks.is_empty()) {
        return Err(Error::invalid("change", file.path(), "the file came without its text"));
    }
    let remote_stamp = change.stamp;
    let change = file_store.writer.prepare_replicated(change)?;

    // An edit that has not been indexed is a later version.
    file.update_index(tx)?;
    let local_record = tx.find_record(id)?.map(|stored| stored.record);
    let local_stamp = local_record.as_ref().map(|record| record.stamp);
    let erasure_stamp = tx.find_erasure(id)?.map(|tombstone| tombstone.stamp);
    let relation = local_stamp.or(erasure_stamp).map_or(VersionRelation::Ordered, find_relation);
    let is_concurrent = matches!(relation, VersionRelation::Concurrent { .. });

    let local = file.read_text()?;
    let local_text = local.as_ref().map(|local| local.text.as_str());
    let masked = local_text.map(|local_text| file_store.masker.mask_text(local_text));
    let masked_text = masked.as_ref().map(|(masked_text, _)| &**masked_text);
    let is_different = local_text != text && masked_text != text;

    let [local_lines, remote_lines] =
        [masked_text, text].map(|version| collect_retained_lines(version.unwrap_or_default()));
    let mut retained_lines = &local_lines & &remote_lines;
    retained_lines.extend(list_rewritten_lines(tx, &file, relation, local_text, text)?);

    let result = change.apply_to(tx)?;
    let was_lost = local_text.is_none_or(str::is_empty) && local_stamp == Some(remote_stamp);
    if is_different && (result.outcome == ApplyOutcome::Changed || was_lost) {
        // No other store has this file's secrets, or its bytes that are not Unicode.
        let has_secrets = masked.as_ref().is_some_and(|(_, secret_count)| *secret_count > 0);
        if let (Some(record), Some(local)) = (&local_record, &local)
            && (is_concurrent || has_secrets || local.malformed_bytes.is_some())
        {
            file.write_conflict_copy(tx, record.stamp, record.content.at, local, &retained_lines)?;
        }
        match text {
            Some(text) => file.write_text(tx, &FileText::new(text))?,
            None => {
                transactional::remove_file(tx, &file.resolved.absolute)?;
                file_state::delete_file_state(tx, &file.root.space, id)?;
            }
        }
    } else if is_different
        && is_concurrent
        && let Some(text) = text
    {
        let remote = FileText::new(text);
        file.write_conflict_copy(tx, remote_stamp, content.at, &remote, &retained_lines)?;
    }
    file.update_index(tx)?;
    if is_concurrent {
        file.remove_forgotten_lines(tx, &retained_lines)?;
    }
    Ok(result)
}

/// The forgotten lines of each concurrent version that was made after every forget in `file`.
fn list_rewritten_lines<'a>(
    snapshot: &Snapshot<'_>,
    file: &OwnFile<'_>,
    relation: VersionRelation,
    local_text: Option<&'a str>,
    remote_text: Option<&'a str>,
) -> Result<RetainedLines<'a>> {
    let mut lines = RetainedLines::default();
    let VersionRelation::Concurrent { local_knows_forgets, remote_knows_forgets } = relation else {
        return Ok(lines);
    };
    let local_text = local_text.filter(|_| local_knows_forgets);
    let remote_text = remote_text.filter(|_| remote_knows_forgets);
    let (space, path) = (&file.root.space, file.path());
    for text in local_text.into_iter().chain(remote_text) {
        lines.extend(find_fingerprinted_lines(file.file_store, snapshot, space, path, text)?);
    }
    Ok(lines)
}

fn locate_stored_file<'c>(file_store: &FileStore, change: &'c Change) -> Option<(Root, &'c str)> {
    let Op::Put { space, content, .. } = &change.op else { return None };
    locate_own_file(file_store, space, content)
}
