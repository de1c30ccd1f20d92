//! The graph's part in an erasure. `trilith_graph::erasure` has the rules.

use trilith_core::store::{Snapshot, StoredRecord};
use trilith_core::{Kind, Op, Result, Scope};
use trilith_graph::{EntityRecords, GraphView, erasure};

use super::EraseReason;
use super::plan::ErasePlan;
use crate::pins;

/// Adds every assertion, in its space, of the fact that `assertion` is about.
pub(super) fn add_fact(
    plan: &mut ErasePlan<'_>,
    snapshot: &Snapshot<'_>,
    assertion: &StoredRecord,
) -> Result<()> {
    for slot in erasure::list_fact_assertions(snapshot, assertion)? {
        if let Some(record) = snapshot.load_record(slot)? {
            plan.add_record(snapshot, record)?;
        }
    }
    Ok(())
}

/// Adds the descriptions in the space of `description` that recall shows as one hit with it.
pub(super) fn add_descriptions(
    plan: &mut ErasePlan<'_>,
    snapshot: &Snapshot<'_>,
    description: &StoredRecord,
) -> Result<()> {
    for slot in erasure::list_entity_descriptions(snapshot, description)? {
        let Some(record) = snapshot.load_record(slot)? else { continue };
        if record.space == description.record.space {
            plan.add_record(snapshot, record)?;
        } else {
            plan.external_copies
                .push(format!("the description {} in `{}`", record.id, record.space));
        }
    }
    Ok(())
}

impl ErasePlan<'_> {
    /// Adds one space's records of an entity, and reports those of the other spaces.
    pub(crate) fn add_entity(
        &mut self,
        snapshot: &Snapshot<'_>,
        records: EntityRecords,
    ) -> Result<()> {
        for (space, record_count) in records.foreign_counts {
            let noun = if record_count == 1 { "record" } else { "records" };
            self.external_copies.push(format!("{record_count} {noun} of the entity in `{space}`"));
        }
        records.own_records.into_iter().try_for_each(|record| self.add_record(snapshot, record))
    }
}

/// Adds the records that keep the remaining facts ended and pinned, once the selection is complete.
pub(super) fn complete_plan(plan: &mut ErasePlan<'_>, snapshot: &Snapshot<'_>) -> Result<()> {
    let mut erased_ids = Vec::new();
    for (space, targets) in &plan.targets {
        for &(kind, id) in targets {
            match kind {
                // Removing a declaration is how it is undone, so the values that it ended hold again.
                Kind::SingleValued if plan.reason == EraseReason::Remove => {
                    plan.replacements.push(erasure::build_withdrawal_marker(space, id));
                }
                Kind::Assertion | Kind::Entity | Kind::SingleValued => erased_ids.push(id),
                _ => {}
            }
        }
    }
    plan.replacements.extend(erasure::build_replacements(snapshot, erased_ids)?);
    transfer_pins(plan, snapshot)
}

/// Moves the pin of each erased assertion to a remaining claim of the fact that the pin serves.
fn transfer_pins(plan: &mut ErasePlan<'_>, snapshot: &Snapshot<'_>) -> Result<()> {
    let now = snapshot.clock().now();
    for space in plan.targets.keys() {
        let (Some(agent), Some(space_id)) = (space.agent(), snapshot.find_space_id(space)?) else {
            continue;
        };
        let scope = Scope::for_job(agent, space);
        for pinned_id in pins::list_pin_targets(snapshot, space_id)? {
            if !plan.erased_ids.contains(&pinned_id) {
                continue;
            }
            let Some(pinned) = snapshot.find_record(pinned_id)? else { continue };
            let view = GraphView::new(snapshot, &scope)?;
            let current_edge = pins::find_current_edge(&view, &pinned, now.timestamp())?;
            // A fact that starts later has no current edge yet.
            let Some(edge) = current_edge.or(view.find_edge_for_assertion(&pinned)?) else {
                continue;
            };
            for slot in edge.iter_claim_slots().filter(|slot| slot.space == space_id) {
                let claim_id = view.load_record(slot)?.id;
                if !plan.erased_ids.contains(&claim_id) {
                    plan.replacements
                        .push(Op::put(space.clone(), pins::build_pin_content(claim_id, now)));
                    break;
                }
            }
        }
    }
    Ok(())
}
