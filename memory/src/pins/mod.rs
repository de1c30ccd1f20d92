//! Pins: records that are part of every recall that may read them.
//!
//! A pin is a record in its target's space, whose key is the target's id. `PinTable` indexes the
//! pins, so that a recall finds them without a scan, and `resolution.rs` finds what each serves now.

mod resolution;
mod table;

use trilith_core::store::{Schema, Snapshot, StoredRecord};
use trilith_core::{
    Claim, Content, Detail, Error, Kind, Moment, Record, RecordId, Result, Scope, Space,
};

pub(crate) use resolution::{Pinned, find_current_edge, list_served_pins, resolve_pin};
pub(crate) use table::{PinTable, list_pin_targets};

/// The maximum number of pins in one space. A rendered block has no room for more.
pub(crate) const MAX_PINS: usize = 32;

pub(crate) const SCHEMA: Schema = Schema::new("pins", include_str!("schema.sql"));

/// The record with this `id` or, for a passage, its file.
pub(crate) fn find_pin_target(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    id: RecordId,
) -> Result<StoredRecord> {
    let stored = snapshot.require_record(scope, "record", id)?;
    match (stored.record.content.kind(), stored.record.content.sources.first()) {
        (Kind::Chunk, Some(file_id)) => snapshot.require_record(scope, "file", *file_id),
        _ => Ok(stored),
    }
}

/// Fails if recall would not serve a new pin of `target`.
pub(crate) fn check_pin_has_effect(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    target: StoredRecord,
) -> Result<()> {
    let (id, space_id) = (target.record.id, target.slot.space);
    let now = snapshot.clock().timestamp();
    let claim = target.record.content.assertion().map(|assertion| assertion.claim);
    let starts_later =
        matches!(claim, Some(Claim::Holds { from: Some(from), .. }) if from.instant > now);
    if !starts_later && resolve_pin(snapshot, scope, target, now)?.is_none() {
        let advice =
            "the record has ended, is retired or has no text, so recall would not serve it";
        return Err(Error::invalid("pin", id, advice));
    }
    if list_served_pins(snapshot, scope, space_id, now)?.len() >= MAX_PINS {
        let advice = format!("its space has the maximum of {MAX_PINS} pins; unpin one first");
        return Err(Error::invalid("pin", id, advice));
    }
    Ok(())
}

pub(crate) fn build_pin_content(target: RecordId, at: Moment) -> Content {
    let mut pin = Content::new(Detail::Pin, "", at);
    pin.key = Some(target.to_string());
    pin
}

/// The id of the pin of `target`.
pub(crate) fn compute_pin_id(space: &Space, target: RecordId) -> RecordId {
    RecordId::from_key(space, Kind::Pin, &target.to_string())
}

/// The pin records that make recall serve the record `id`, in every space that `scope` may read.
///
/// # Errors
///
/// `Error::Denied` if `scope` may not remove one of them or, if there is none, a pin of `id`.
pub(crate) fn list_removable_pins(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    id: RecordId,
) -> Result<Vec<Record>> {
    let requested = find_pin_target(snapshot, scope, id)?.record;
    let now = snapshot.clock().timestamp();
    let mut pins = Vec::new();
    for (space_id, space) in snapshot.list_readable_spaces(scope)? {
        for target_id in list_pin_targets(snapshot, space_id)? {
            let Some(target) = snapshot.find_record(target_id)? else { continue };
            let served_id =
                resolve_pin(snapshot, scope, target, now)?.and_then(|served| served.id());
            if target_id == requested.id || served_id == Some(requested.id) {
                scope.check_write(&space)?;
                let pin_id = compute_pin_id(&space, target_id);
                pins.push(snapshot.require_record(scope, "pin", pin_id)?.record);
            }
        }
    }
    // Checked only now, since the caller's own pin may serve a value from a group that it cannot write.
    if pins.is_empty() {
        scope.check_write(&requested.space)?;
    }
    Ok(pins)
}
