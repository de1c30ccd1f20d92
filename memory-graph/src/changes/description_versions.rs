//! Merges two hosts' versions of one description, field by field.
//!
//! ```text
//! tick 1   both hosts   seats = 4
//! tick 2   host a       seats = 9
//! tick 3   host b       tag retail      merged: seats = 9, tag retail
//! ```
//!
//! Invariant: a merged version is written only if it advances a field's tick or drops an erased
//! field, so hosts that merge the same versions stop writing, and keep the one with the last stamp.

use std::collections::BTreeMap;

use trilith_core::store::Snapshot;
use trilith_core::{Content, Detail, HlcTimestamp, Kind, Op, Record, Result};

use crate::view::description::{Description, NAME_KEY, TIME_KEY};

/// The change to apply after `received`, a description from another host that has `stamp`.
///
/// It has the latest value of each field of the received and the stored version, except the fields
/// that were set before the description was erased. `None` if the later version equals that result.
pub fn merge_description_versions(
    snapshot: &Snapshot<'_>,
    received: &Op,
    stamp: HlcTimestamp,
) -> Result<Option<Op>> {
    let Op::Put { space, content, .. } = received else { return Ok(None) };
    let id = received.id();
    let erasure_stamp = snapshot.find_erasure(id)?.map(|tombstone| tombstone.stamp);
    let stored = snapshot.find_record(id)?.map(|stored| stored.record);
    // `None` is less than every `Some`, so without a tombstone the first test is false.
    if Some(stamp) <= erasure_stamp || (stored.is_none() && erasure_stamp.is_none()) {
        return Ok(None);
    }
    let mut versions = vec![(stamp, content)];
    if let Some(stored) = &stored {
        if stored.stamp == stamp || stored.space != *space || stored.content.kind() != Kind::Entity
        {
            return Ok(None);
        }
        versions.push((stored.stamp, &stored.content));
    }
    versions.sort_by_key(|(stamp, _)| std::cmp::Reverse(*stamp));
    let load_version = |&(stamp, content): &(HlcTimestamp, &Content)| -> Result<Description> {
        let mut version = Description::from_content(space.clone(), content.clone(), stamp.tick)?;
        version.record_field_ticks();
        Ok(version)
    };
    let erasure_tick = erasure_stamp.map_or(i64::MIN, |stamp| stamp.tick);
    let mut merged = load_version(&versions[0])?;
    let mut is_changed = drop_erased_fields(&mut merged, erasure_tick);
    if let Some(earlier) = versions.get(1) {
        is_changed |= copy_newer_fields(&mut merged, load_version(earlier)?, erasure_tick);
    }
    let Description { profile, text, at, .. } = merged;
    let detail = Detail::Entity(profile.into());
    if !is_changed {
        return Ok(None);
    }
    let (_, latest_content) = versions[0];
    Ok(Some(Op::put(space.clone(), Content { text, at, detail, ..latest_content.clone() })))
}

/// The version of `record` without the fields that were set by `erasure_stamp`.
///
/// `None` if it has no such fields, or is not a description.
pub fn build_description_erasure(
    record: &Record,
    erasure_stamp: HlcTimestamp,
) -> Result<Option<Op>> {
    let Record { space, content, stamp, .. } = record;
    if content.kind() != Kind::Entity {
        return Ok(None);
    }
    let mut description = Description::from_content(space.clone(), content.clone(), stamp.tick)?;
    description.record_field_ticks();
    let is_changed = drop_erased_fields(&mut description, erasure_stamp.tick);
    let Description { profile, text, .. } = description;
    let detail = Detail::Entity(profile.into());
    Ok(is_changed.then(|| Op::put(space.clone(), Content { text, detail, ..content.clone() })))
}

/// Removes the fields that were set at or before `erasure_tick`. Returns whether there were any.
fn drop_erased_fields(description: &mut Description, erasure_tick: i64) -> bool {
    let field_count = description.list_field_keys().len();
    let field_ticks = description.profile.history.field_ticks.clone();
    description.retain_fields(|key| field_ticks.get(key).is_none_or(|tick| *tick > erasure_tick));
    description.record_field_ticks();
    description.list_field_keys().len() < field_count
}

/// Copies the fields that `earlier` has set or cleared more recently. Returns whether there were any.
fn copy_newer_fields(later: &mut Description, mut earlier: Description, erasure_tick: i64) -> bool {
    let history = &mut later.profile.history;
    let mut newer_ticks: BTreeMap<_, _> = std::mem::take(&mut earlier.profile.history.field_ticks);
    newer_ticks.retain(|key, tick| {
        // A field with no tick of its own was last changed when the whole description was replaced.
        let current_tick = history.field_ticks.get(key).copied().or(history.replacement_tick);
        *tick > erasure_tick && Some(*tick) > current_tick
    });
    if newer_ticks.is_empty() {
        return false;
    }
    let is_newer = |key: &str| newer_ticks.contains_key(key);
    history.cleared_keys.retain(|key| !is_newer(key));
    let cleared_keys = earlier.profile.history.cleared_keys.iter();
    history.cleared_keys.extend(cleared_keys.filter(|key| is_newer(key)).cloned());
    history.field_ticks.extend(newer_ticks.clone());
    for hash in &earlier.profile.history.former_name_hashes {
        if !history.former_name_hashes.contains(hash) {
            history.former_name_hashes.push(hash.clone());
        }
    }
    if is_newer(NAME_KEY) {
        later.profile.name.clone_from(&earlier.profile.name);
        later.profile.id = earlier.profile.id.take().or(later.profile.id.take());
    }
    if is_newer(TIME_KEY) {
        later.at = earlier.at;
    }
    later.retain_fields(|key| !is_newer(key));
    earlier.retain_fields(is_newer);
    later.add_fields(earlier);
    true
}
