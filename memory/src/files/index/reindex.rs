//! Updates the records of one file from its text on disk.
//!
//! A file whose visible text has its stored hash costs one row update. Otherwise the text is split
//! again, and the passages that did not change keep their ids, dates and vectors.

use std::fs::Metadata;

use foldhash::HashMap;
use jiff::Timestamp;
use trilith_core::store::{StoredRecord, Tx};
use trilith_core::{Content, Digest, Error, Kind, Moment, Name, Op, Result, Space};

use super::absence;
use super::file_state::{self, Availability, FileState};
use super::records::{self, build_put, compute_file_id};
use super::report::Skipped;
use super::revision::{self, Revision};
use crate::files::FileStore;
use crate::files::edit::append::AppendState;
use crate::files::erasure::pending;
use crate::files::roots::root::Root;
use crate::files::text::chunk;
use crate::files::tombstones::storage::TombstoneCache;
use crate::files::tombstones::visibility;
use crate::io::disk;

/// The outcome of reindexing a file.
pub(crate) enum ReindexOutcome {
    Indexed,
    Unchanged,
    Removed,
    /// The file is indexed, except for some bytes that are not valid text.
    Malformed,
    /// The file is empty or missing, but was not deleted deliberately. Its records stay.
    Unavailable(Skipped),
    /// The file cannot be read. Its records stay.
    Unusable(Error),
}

impl ReindexOutcome {
    pub(crate) fn into_result(self) -> Result<()> {
        if let Self::Unusable(error) = self { Err(error) } else { Ok(()) }
    }
}

/// Whether a removed file keeps its revisions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RevisionPolicy {
    Keep,
    Erase,
}

/// A text to index as the current version of a file.
#[derive(Default)]
pub(crate) struct FileVersion<'a> {
    pub(crate) text: &'a str,
    /// `None` for the result of a forget, which is not on disk yet and gets no revision.
    pub(crate) metadata: Option<&'a Metadata>,
    pub(crate) is_malformed: bool,
    /// The agent that has just written the file. `None` for an edit by hand.
    pub(crate) writer: Option<&'a Name>,
}

/// Reads `path` and indexes its changes. `writer` is the agent that has just written it, if any.
pub(crate) fn reindex_path(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
    writer: Option<&Name>,
) -> Result<ReindexOutcome> {
    reindex_file(file_store, tx, root, path, writer, &mut TombstoneCache::default())
}

/// [`reindex_path`], with a `cache` that the files of one transaction share.
pub(crate) fn reindex_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
    writer: Option<&Name>,
    cache: &mut TombstoneCache,
) -> Result<ReindexOutcome> {
    let (decoded, metadata) = match read_file(file_store, tx, root, path) {
        Ok(Some(found)) => found,
        Ok(None) => return absence::handle_missing_file(file_store, tx, root, path),
        Err(error @ (Error::Io { .. } | Error::Invalid { .. } | Error::TooLarge { .. })) => {
            if root.excludes_path(path) {
                remove_records(file_store, tx, &root.space, path, RevisionPolicy::Erase)?;
            } else {
                absence::mark_unreadable(tx, root, path)?;
            }
            return Ok(ReindexOutcome::Unusable(error));
        }
        Err(error) => return Err(error),
    };
    if decoded.text.is_empty()
        && writer.is_none()
        && let Some(skipped) = absence::handle_empty_file(file_store, tx, root, path)?
    {
        return Ok(ReindexOutcome::Unavailable(skipped));
    }
    let is_malformed = decoded.is_malformed;
    let version =
        FileVersion { text: &decoded.text, metadata: Some(&metadata), is_malformed, writer };
    let is_changed = index_version(file_store, tx, root, path, &version, cache)?;
    Ok(match (is_malformed, is_changed) {
        (true, _) => ReindexOutcome::Malformed,
        (false, true) => ReindexOutcome::Indexed,
        (false, false) => ReindexOutcome::Unchanged,
    })
}

/// Finishes any pending erasure of `path`, and reads the file. `None` if it is missing.
fn read_file(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
) -> Result<Option<(disk::DecodedText, Metadata)>> {
    pending::finish_erasures_of_file(file_store, tx, &root.space, path)?;
    let absolute_path = root.resolve_path(path)?.absolute;
    // Read before the text, so that the next rescan detects an edit between the two.
    let metadata = absolute_path.metadata().ok();
    Ok(disk::read_decoded_text(&absolute_path)?.zip(metadata))
}

/// Stores `file` as the version of `path`. Returns whether the file is new or its passages changed.
pub(crate) fn index_version(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    root: &Root,
    path: &str,
    file: &FileVersion<'_>,
    cache: &mut TombstoneCache,
) -> Result<bool> {
    let space = &root.space;
    let absolute_path = root.to_absolute_path(path);
    let id = compute_file_id(space, path);
    let (masked_text, _) = file_store.masker.mask_text(file.text);
    let scopes = visibility::list_read_scopes(tx, space, path, Some(&absolute_path))?;
    let text =
        visibility::hide_forgotten_text(file_store, tx, &scopes, file.text, masked_text, cache)?;
    let old_state = FileState::load_row(tx, space, id)?;
    // A malformed file has no trusted stat, so that each rescan reads and reports it again.
    let trusted_metadata = file.metadata.filter(|_| !file.is_malformed);
    let mut state = FileState {
        trusted_stat: trusted_metadata.and_then(file_state::compute_trusted_stat),
        observed_stat: file.metadata.map(file_state::compute_stat_hash),
        text_hash: Digest::from_parts([&*text]).to_i64(),
        directory_id: file_state::read_directory_id(disk::get_parent(&absolute_path)),
        availability: Availability::Available,
        append_state: None,
    };
    let was_indexed = old_state.is_some();
    if let Some(old_state) = old_state.filter(|old_state| old_state.text_hash == state.text_hash) {
        state.append_state = old_state.append_state;
        state.save_row(tx, space, id)?;
        return Ok(false);
    }

    let clock = file_store.store.clock();
    let modified =
        file.metadata.and_then(|metadata| Timestamp::try_from(metadata.modified().ok()?).ok());
    let at = match modified.filter(|_| file.writer.is_none()) {
        Some(modified) => Moment::in_zone(modified, clock.zone()),
        None => clock.now(),
    };
    let old_chunks = tx.list_chunks(id, u32::MAX)?;
    let split = chunk::split_text(&text);
    let date = records::compute_date(path, at, clock);
    let chunks = records::build_chunks(space, path, split.chunks, &old_chunks, date);
    state.append_state = AppendState::encode_state(split.resume_point, &chunks, chunks.len());
    state.save_row(tx, space, id)?;
    // A version that came from another store is indexed already, and must keep its stamp.
    if is_stored(&chunks, &old_chunks) && tx.find_record(id)?.is_some() {
        return Ok(!was_indexed);
    }
    let revision = (*space == Space::Shared && was_indexed && file.metadata.is_some())
        .then(|| Revision::from_chunk_diff(path, &old_chunks, &chunks, at, file.writer));
    file_store.writer.apply_change(tx, records::build_put(space, path, chunks, date))?;
    if let Some(revision) = revision.flatten() {
        revision.store_and_prune(file_store, tx)?;
    }
    Ok(true)
}

fn is_stored(chunks: &[Content], old_chunks: &[StoredRecord]) -> bool {
    let old_contents = old_chunks.iter().map(|chunk| &chunk.record.content);
    let stored: HashMap<_, _> =
        old_contents.map(|content| (&content.key, &content.detail)).collect();
    stored.len() == chunks.len()
        && chunks.iter().all(|chunk| stored.get(&chunk.key) == Some(&&chunk.detail))
}

/// Removes a file's passages. Its facts, and any history that is kept, stay under an empty version.
pub(crate) fn remove_records(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    space: &Space,
    path: &str,
    revision_policy: RevisionPolicy,
) -> Result<()> {
    let id = compute_file_id(space, path);
    let was_tracked = file_state::delete_file_state(tx, space, id)?;
    let Some(file) = tx.find_record(id)? else { return Ok(()) };
    if revision_policy == RevisionPolicy::Erase {
        revision::erase_file_revisions(file_store, tx, id)?;
    }
    let derived = tx.find_derived_records(id)?;
    let kinds = derived.iter().map(|stored| stored.record.content.kind());
    let chunk_count = kinds.filter(|kind| *kind == Kind::Chunk).count();
    if chunk_count == derived.len() && revision_policy == RevisionPolicy::Erase {
        return (file_store.remove_records)(file_store, tx, &[file.record]);
    }
    let change = if chunk_count == derived.len() {
        // A file that was deleted by hand may return, so it keeps its pin.
        Op::Erase { space: space.clone(), kind: Kind::File, id }
    } else if was_tracked || chunk_count > 0 {
        build_put(space, path, Vec::new(), file_store.store.clock().now())
    } else {
        return Ok(());
    };
    tx.request_scrub();
    file_store.writer.apply_change(tx, change).map(drop)
}
