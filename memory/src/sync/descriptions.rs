//! Applies the descriptions that other hosts send.

use trilith_core::store::Tx;
use trilith_core::{Change, Result};
use trilith_graph::merge_description_versions;

use crate::write::RecordWriter;

/// Applies another host's version of a description, and keeps the concurrent updates of this host's.
///
/// Nothing is applied if the merged version exceeds a limit.
pub(super) fn receive_description(
    writer: &RecordWriter,
    tx: &mut Tx<'_>,
    change: Change,
) -> Result<()> {
    let stamp = change.stamp;
    let received = writer.sanitize_replicated(change)?;
    let merged = merge_description_versions(tx, received.op(), stamp)?;
    let merged = merged.map(|op| writer.prepare_change(op)).transpose()?;
    // Either version may have fields that were erased.
    if tx.find_erasure(received.op().id())?.is_some() {
        tx.request_scrub();
    }
    received.into_prepared()?.apply_to(tx)?;
    merged.map_or(Ok(()), |change| change.apply_to(tx).map(drop))
}
