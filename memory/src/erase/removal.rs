//! Removes records within a transaction that also changes a file on disk.

use trilith_core::store::Tx;
use trilith_core::{Op, Record, Result};

use super::EraseReason;
use super::plan::ErasePlan;
use crate::files::FileStore;

/// [`Eraser::erase_records`](super::Eraser::erase_records) with [`EraseReason::Remove`], planned and applied in `tx`.
pub(crate) fn remove_in_transaction(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    records: &[Record],
) -> Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut plan = ErasePlan::new(file_store, EraseReason::Remove);
    records.iter().try_for_each(|record| plan.add_record(tx, record.clone()))?;
    plan.complete_selection(tx)?;
    for replacement in plan.replacements {
        file_store.writer.apply_change(tx, replacement)?;
    }
    for (space, targets) in plan.targets {
        for (kind, id) in targets {
            file_store.writer.apply_change(tx, Op::Erase { space: space.clone(), kind, id })?;
        }
    }
    Ok(())
}
