//! Lists records in their stored order, without ranking.

use trilith_core::keyword::{DocValuesIndex, TextFlags};
use trilith_core::store::Snapshot;
use trilith_core::{Access, Kind, Record, RecordId, Result, Scope, Space, SpaceKind, limits};

/// Up to `limit` records of `kind` that `scope` may read, from the one that follows `after`.
pub(crate) fn list_records(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    kind: Kind,
    after: Option<RecordId>,
    limit: usize,
) -> Result<Vec<Record>> {
    let after = after.map(|id| snapshot.require_record(scope, "record", id)).transpose()?;
    let after = after.map(|record| snapshot.find_first_slot(record.slot)).transpose()?;
    let mut records = Vec::new();
    for (space, _) in snapshot.list_readable_spaces(scope)? {
        let first_ordinal = match after {
            Some(after) if space < after.space => continue,
            Some(after) if space == after.space => after.ordinal + 1,
            _ => 0,
        };
        let start = space.slot(first_ordinal);
        let page = snapshot.list_by_first_slot(start, kind, limit - records.len())?;
        records.extend(page.into_iter().map(|stored_record| stored_record.record));
    }
    Ok(records)
}

/// The number of records of `kind` that `scope` may read.
pub(crate) fn count_records(snapshot: &Snapshot<'_>, scope: &Scope, kind: Kind) -> Result<u64> {
    let mut total = 0;
    for (space, _) in snapshot.list_readable_spaces(scope)? {
        for (counted_kind, count) in snapshot.count_records_by_kind(space)? {
            if counted_kind == kind {
                total += count;
            }
        }
    }
    Ok(total)
}

/// The ordinals of the messages in the last `turn_count` turns of `session`.
///
/// Every message that is not the assistant's starts a turn.
pub(crate) fn get_last_turns<'a>(
    index: &'a DocValuesIndex,
    session: &str,
    turn_count: usize,
) -> &'a [u32] {
    if turn_count == 0 {
        return &[];
    }
    let ordinals = index.get_session_ordinals(session);
    let starts_turn = |position: &usize| {
        let doc_values = index.get_doc_values(ordinals[*position]);
        doc_values.is_some_and(|doc_values| !doc_values.flags.contains(TextFlags::ASSISTANT))
    };
    let first_position = (0..ordinals.len()).rev().filter(starts_turn).nth(turn_count - 1);
    &ordinals[first_position.unwrap_or(0)..]
}

/// Visits the records of the person with `identity`, or of the owner if it is `None`.
///
/// Those are all records in their own spaces and, in rooms, the records of their sessions and the
/// records that derive only from those.
pub(crate) fn for_each_person_record(
    access: &Access,
    snapshot: &Snapshot<'_>,
    identity: Option<&str>,
    mut visit: impl FnMut(Record) -> Result<()>,
) -> Result<()> {
    if let Some(identity) = identity {
        limits::LABEL.check_required_text("identity", identity)?;
    }
    let pseudonyms = access.list_pseudonyms(identity, &snapshot.load_salt()?);
    let mut ids_in_rooms = foldhash::HashSet::default();
    let mut belongs_to_person = |record: &Record| {
        if matches!(record.space, Space::Participant { .. }) {
            return true;
        }
        let sources = &record.content.sources;
        let is_match = match record.content.get_person() {
            Some(person) => pseudonyms.contains(&person),
            None => !sources.is_empty() && sources.iter().all(|id| ids_in_rooms.contains(id)),
        };
        is_match && ids_in_rooms.insert(record.id)
    };
    let mut spaces = Vec::new();
    for pseudonym in &pseudonyms {
        spaces.extend(snapshot.list_participant_spaces(*pseudonym)?);
    }
    spaces.extend(snapshot.list_spaces_of_kind(SpaceKind::Room)?);
    for (space, _) in spaces {
        snapshot.for_each_page(space, None, |page| {
            let records = page.into_iter().map(|stored| stored.record);
            records.filter(&mut belongs_to_person).try_for_each(&mut visit)
        })?;
    }
    Ok(())
}
