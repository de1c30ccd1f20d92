//! Builds the event for a stored record or tombstone.

use trilith_core::store::Snapshot;
use trilith_core::{Change, Kind, Op, Pseudonym, RecordId, Result, Space};

use super::event::{self, Event};
use super::{queue, version_vector};
use crate::files;

/// The event for the record `id` or, if `is_erasure`, for its tombstone. `None` if there is none.
///
/// The caller adds a file's text, which is read from disk under the write lock.
pub(super) fn load_event(
    snapshot: &Snapshot<'_>,
    id: RecordId,
    is_erasure: bool,
) -> Result<Option<Event>> {
    let Some(mut change) = load_change(snapshot, id, is_erasure)? else { return Ok(None) };
    qualify_local_sources(snapshot, &mut change)?;
    let mut event = Event::new(change);
    if event.change.op.kind() == Kind::File {
        event.version_vector = version_vector::load_version_vector(snapshot, id)?;
        event.forget_stamps = version_vector::load_forget_stamps(snapshot, id)?;
        for old_file in files::list_old_ids(snapshot, id)? {
            let forget_stamps = version_vector::load_forget_stamps(snapshot, old_file)?;
            event.renamed_from.push((old_file, forget_stamps));
        }
    } else if event::is_shared_fingerprint(&event.change.op) {
        event.forget_stamps =
            version_vector::load_version_vector(snapshot, files::get_forget_key(id))?;
    }
    Ok(Some(event))
}

fn load_change(snapshot: &Snapshot<'_>, id: RecordId, is_erasure: bool) -> Result<Option<Change>> {
    if is_erasure {
        return snapshot.find_erasure(id);
    }
    match snapshot.find_record(id)? {
        Some(stored_record) => snapshot.build_put_change(stored_record.record),
        None => Ok(None),
    }
}

/// Replaces the id of each source that stays on this host with an id that no record has.
///
/// Every host gives the same id to its own `MEMORY.md`, or to a turn of its owner. Otherwise a host
/// that forgot its own record would erase, everywhere, the facts that cite this host's.
fn qualify_local_sources(snapshot: &Snapshot<'_>, change: &mut Change) -> Result<()> {
    let Op::Put { space, content, .. } = &mut change.op else { return Ok(()) };
    for index in 0..content.sources.len() {
        let source_id = content.sources[index];
        let source_space = match snapshot.find_record(source_id)? {
            Some(source) => Some(source.record.space),
            None => snapshot.find_erasure(source_id)?.map(|erasure| erasure.op.space().clone()),
        };
        let is_host_specific = |space: &Space| {
            matches!(space, Space::Private(_) | Space::Participant { who: Pseudonym::OWNER, .. })
        };
        if let Some(source_space) = source_space.filter(is_host_specific)
            && !queue::is_space_synced(snapshot, &source_space)?
        {
            content.fixed_id = Some(content.id(space));
            let key = format!("{}/{source_id}", change.stamp.origin);
            content.sources[index] = RecordId::from_key(&source_space, Kind::Fingerprint, &key);
        }
    }
    Ok(())
}
