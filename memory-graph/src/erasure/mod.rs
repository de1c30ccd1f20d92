//! Selects the graph records that an erasure covers, and keeps the remaining facts ended.
//!
//! ```text
//! Bo lives in Porto   from 2019
//! Bo lives in Leeds   from 2024    erased
//! Bo lives in Porto   superseded at 2024    written in its place
//! ```
//!
//! Invariant: after an erasure, no remaining claim holds later than it did before. Only a
//! retraction makes a replaced value hold again.
//!
//! A store that receives the tombstones does the same for its own claims. It may never see a
//! retraction that was erased with its claim, so a withdrawal marker records that the claim ended
//! nothing.

mod erased_records;
mod preservation;
mod withdrawal;

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Slot, Snapshot, StoredRecord};
use trilith_core::{Kind, Op, RecordId, Result, Scope, Space};

pub use withdrawal::build_withdrawal_marker;

use self::erased_records::ErasedRecords;
use self::withdrawal::is_withdrawn;
use crate::view::{EntityDescriptions, GraphView};

/// The slots of all assertions of the same fact in the space of `assertion`, amendments first.
///
/// They cover every interval, withdrawn or not, and every name that is merged with its own.
pub fn list_fact_assertions(
    snapshot: &Snapshot<'_>,
    assertion: &StoredRecord,
) -> Result<Vec<Slot>> {
    let Some(scope) = create_scope(&assertion.record.space) else { return Ok(Vec::new()) };
    let view = GraphView::new(snapshot, &scope)?;
    let Some(key) = view.find_assertion_key(assertion)? else { return Ok(Vec::new()) };
    let mut rows = view.load_rows(key)?;
    let own_row = rows.iter().find(|row| row.slot == assertion.slot);
    let own_group = own_row.map(|row| row.claim_group_key());
    rows.retain(|row| Some(row.claim_group_key()) == own_group);
    // An amendment of format 1 lists every claim as a source, and is slow to check once for each.
    rows.sort_by_key(|row| row.is_claim());
    Ok(rows.iter().map(|row| row.slot).collect())
}

/// The slots of all descriptions that a reader sees as one with `description`, in any space.
pub fn list_entity_descriptions(
    snapshot: &Snapshot<'_>,
    description: &StoredRecord,
) -> Result<Vec<Slot>> {
    let Some(scope) = create_scope(&description.record.space) else { return Ok(Vec::new()) };
    let view = GraphView::new(snapshot, &scope)?;
    let Some((node, _)) = view.load_entity_for_record(description)? else { return Ok(Vec::new()) };
    Ok(view.find_descriptions(node)?.iter().flat_map(EntityDescriptions::slots).collect())
}

/// The records to write so that erasing `erased_ids` makes no remaining fact hold again.
///
/// `erased_ids` are the assertions, descriptions and declarations that the erasure covers. The
/// records hold only times, and the names of facts that remain.
pub fn build_replacements(
    snapshot: &Snapshot<'_>,
    erased_ids: impl IntoIterator<Item = RecordId>,
) -> Result<Vec<Op>> {
    let mut erased = ErasedRecords::default();
    for id in erased_ids {
        if let Some(record) = snapshot.find_record(id)? {
            erased.add_record(&record);
        }
    }
    erased.preserve_ends(snapshot, &HashMap::default())
}

/// [`build_replacements`] for the records that a transaction has erased without a plan.
///
/// `removed` are the records that it has removed so far, whose rows are still in the graph's tables.
pub fn build_removal_replacements(
    snapshot: &Snapshot<'_>,
    removed: &[StoredRecord],
) -> Result<Vec<Op>> {
    let mut erased = ErasedRecords::default();
    let mut removed_records = HashMap::default();
    for stored in removed {
        let StoredRecord { slot, record } = stored;
        if !matches!(record.content.kind(), Kind::Assertion | Kind::Entity | Kind::SingleValued) {
            continue;
        }
        removed_records.insert(*slot, record);
        let is_replaced = snapshot.find_record(record.id)?.is_some();
        if !is_replaced {
            erased.add_record(stored);
            if is_withdrawn(snapshot, record)? {
                erased.withdrawn_slots.insert(*slot);
            }
        }
    }
    erased.preserve_ends(snapshot, &removed_records)
}

/// Whether `removed` has a file or a revision together with an assertion that cites it.
pub fn has_file_assertions(removed: &[StoredRecord]) -> bool {
    let files = removed
        .iter()
        .filter(|file| matches!(file.record.content.kind(), Kind::File | Kind::Revision));
    let file_ids: HashSet<_> = files.map(|file| file.record.id).collect();
    let assertions =
        removed.iter().filter(|assertion| assertion.record.content.kind() == Kind::Assertion);
    let mut sources = assertions.flat_map(|assertion| &assertion.record.content.sources);
    sources.any(|source| file_ids.contains(source))
}

fn create_scope(space: &Space) -> Option<Scope> {
    space.agent().map(|agent| Scope::for_job(agent, space))
}
