//! Withdrawal markers: tombstones that record that an erased claim or declaration was already void.

use trilith_core::store::Snapshot;
use trilith_core::{Kind, Op, Record, RecordId, Result, Space};

/// The tombstone that records that the claim or declaration `id` was withdrawn before it was erased.
pub fn build_withdrawal_marker(space: &Space, id: RecordId) -> Op {
    Op::Erase { space: space.clone(), kind: Kind::Fingerprint, id: compute_marker_id(id) }
}

/// An export lists tombstones by id, so the marker comes just before the tombstone of `id`.
fn compute_marker_id(id: RecordId) -> RecordId {
    RecordId::from_bytes(u128::from_be_bytes(id.to_bytes()).wrapping_sub(1).to_be_bytes())
}

pub(super) fn is_withdrawn(snapshot: &Snapshot<'_>, record: &Record) -> Result<bool> {
    let Some(marker) = snapshot.find_erasure(compute_marker_id(record.id))? else {
        return Ok(false);
    };
    // A declaration can be made again under its id.
    Ok(!record.content.kind().is_replaceable() || record.stamp <= marker.stamp)
}
