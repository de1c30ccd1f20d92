//! Applies another host's version or deletion of a file.
//!
//! This module compares the version vectors, and [`files::receive_file`] acts on the result. If the
//! versions are concurrent, one of them may lack a forget, which is then applied to it, also under
//! the file's earlier paths.

use std::cell::Cell;

use trilith_core::store::Tx;
use trilith_core::{HlcTimestamp, Op, RecordId, Result, Space, limits};

use super::event::{Event, IncomingEvent};
use super::queue::ChangeKey;
use super::version_vector::{self, Version};
use crate::files::{self, FileStore, NewFingerprints, VersionRelation};

pub(super) fn apply_file_event(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    key: ChangeKey,
    mut event: Event,
    fingerprints: &mut NewFingerprints,
) -> Result<()> {
    version_vector::record_versions(tx, files::compute_forget_key(key.id), &event.forget_stamps)?;
    if let Some(text) = &mut event.text {
        limits::FILE.check_size(text.len())?;
        file_store.masker.mask_in_place(text);
    }

    let forget_stamps = version_vector::load_forget_stamps(tx, key.id)?;
    let local_vector = version_vector::load_version_vector(tx, key.id)?;
    let remote_version = Version { stamp: key.stamp, version_vector: &event.version_vector };
    let is_concurrent = Cell::new(false);
    let compare_with_local = |local_stamp| {
        let local_version = Version { stamp: local_stamp, version_vector: &local_vector };
        let relation = remote_version.compute_relation(&local_version, &forget_stamps);
        is_concurrent.set(matches!(relation, VersionRelation::Concurrent { .. }));
        relation
    };
    // `receive_file` compares no versions for the deletion of a file that is deleted here too.
    if let Some(local_deletion) = tx.find_erasure(key.id)?.filter(|_| key.is_erasure) {
        compare_with_local(local_deletion.stamp);
    }

    let is_shared = *event.change.op.space() == Space::Shared;
    let has_other_version =
        tx.find_record(key.id)?.is_some_and(|file| file.record.stamp != key.stamp);
    let is_conflict_copy = matches!(&event.change.op, Op::Put { content, .. }
        if content.key.as_deref().is_some_and(files::is_conflict_copy));
    let text = event.text.as_deref();
    files::receive_file(file_store, tx, event.change, text, &compare_with_local)?;
    if is_conflict_copy || has_other_version || is_concurrent.get() {
        fingerprints.invalidate_copies();
    }

    if is_shared {
        apply_renames(file_store, tx, key.id, &event.renamed_from, fingerprints)?;
        if is_concurrent.get() {
            files::erase_in_renamed_file(file_store, tx, key.id, text.unwrap_or_default())?;
        }
    }
    version_vector::record_versions(tx, key.id, &event.version_vector)?;
    version_vector::record_version(tx, key.id, key.stamp)
}

fn apply_renames(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    new_file: RecordId,
    renamed_from: &[(RecordId, Vec<HlcTimestamp>)],
    fingerprints: &NewFingerprints,
) -> Result<()> {
    let remote_ids: Vec<_> = renamed_from.iter().map(|(id, _)| *id).chain([new_file]).collect();
    for (old_file, remote_forget_stamps) in renamed_from {
        // First, since recording the received rename replaces this host's own.
        fingerprints.erase_in_concurrent_rename(file_store, tx, *old_file, &remote_ids)?;
        let missed_forget = version_vector::load_forget_stamps(tx, *old_file)?
            .into_iter()
            .any(|stamp| !version_vector::includes_stamp(remote_forget_stamps, stamp));
        files::receive_rename(file_store, tx, *old_file, new_file, missed_forget)?;
    }
    Ok(())
}

/// Whether the file event `incoming` passes every check that does not involve its path.
///
/// [`apply_file_event`] consumes the event and interleaves these checks with file access. Repeating
/// them after a failure identifies the step that failed, at no cost to the events that succeed.
pub(super) fn has_valid_change(file_store: &FileStore, incoming: &IncomingEvent) -> bool {
    let Ok(event) = Event::from_bytes(&incoming.bytes, incoming.space.as_ref()) else {
        return false;
    };
    let lacks_text = event.has_chunks() && event.text.is_none();
    !lacks_text && file_store.writer.prepare_replicated(event.change).is_ok()
}
