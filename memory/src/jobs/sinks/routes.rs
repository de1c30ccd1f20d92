//! Enqueues the deliveries of a transaction's records, in that transaction.

use std::collections::BTreeMap;

use trilith_core::store::{Delta, Projection, Slot, StoredRecord, Tx};
use trilith_core::{Detail, Job, Kind, Result, Role, Space, SpacePattern};

use super::fact_states::{delete_states, has_states, schedule_full_recheck};
use super::fact_tracker::FactTracker;

/// The space patterns of each sink. Every process enqueues the jobs, whether or not it has the sink.
#[derive(Clone, Default)]
pub(crate) struct SinkRoutes(pub(crate) BTreeMap<String, Vec<SpacePattern>>);

impl SinkRoutes {
    pub(crate) fn iter_sink_names<'a>(&'a self, space: &'a Space) -> impl Iterator<Item = &'a str> {
        let is_routed =
            |patterns: &[SpacePattern]| patterns.iter().any(|pattern| pattern.matches(space));
        self.0
            .iter()
            .filter(move |(_, patterns)| is_routed(patterns))
            .map(|(name, _)| name.as_str())
    }

    /// Enqueues `added`, which are of one space, in order.
    fn enqueue_added(&self, tx: &Tx<'_>, added: &[StoredRecord]) -> Result<()> {
        let space = &added[0].record.space;
        let enqueue_items = |mut tracker: Option<&mut FactTracker<'_>>| -> Result<()> {
            for sink in self.iter_sink_names(space) {
                for item in added.chunk_by(is_turn) {
                    match &mut tracker {
                        Some(tracker) if is_assertion(&item[0]) => {
                            tracker.enqueue_assertion(sink, &item[0])?;
                        }
                        _ if item[0].record.content.is_searchable() => {
                            enqueue_delivery(tx, sink, item[0].slot, item.len() as u32)?;
                        }
                        _ => {}
                    }
                }
            }
            Ok(())
        };
        let assertions: Vec<_> = added.iter().filter(|stored| is_assertion(stored)).collect();
        if assertions.is_empty() || !self.can_affect_sinks(tx, space)? {
            return enqueue_items(None);
        }
        FactTracker::run_in_space(tx, self, space, |tracker| {
            enqueue_items(Some(&mut *tracker))?;
            tracker.enqueue_changed_facts(&assertions)
        })
    }

    /// Deletes the states of `removed`, which are of one space, and enqueues the facts they affect.
    fn enqueue_removed(&self, tx: &Tx<'_>, removed: &[StoredRecord]) -> Result<()> {
        let assertions: Vec<_> = removed.iter().filter(|stored| is_assertion(stored)).collect();
        if assertions.is_empty() || !has_states(tx)? {
            return Ok(());
        }
        let space = &removed[0].record.space;
        let mut delivered_claims = Vec::new();
        for &assertion in &assertions {
            if delete_states(tx, assertion.slot)? {
                delivered_claims.push(assertion);
            }
        }
        if !self.can_affect_sinks(tx, space)? {
            return Ok(());
        }
        FactTracker::run_in_space(tx, self, space, |tracker| {
            for claim in delivered_claims {
                tracker.add_withdrawn_claim(claim.clone());
            }
            tracker.enqueue_changed_facts(&assertions)
        })
    }

    /// A group's assertion can end a fact of another group.
    fn can_affect_sinks(&self, tx: &Tx<'_>, space: &Space) -> Result<bool> {
        if self.iter_sink_names(space).next().is_some() {
            return Ok(true);
        }
        Ok(!self.0.is_empty() && matches!(space, Space::Group(_)) && has_states(tx)?)
    }
}

impl Projection for SinkRoutes {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for added in delta.added.chunk_by(is_same_space) {
            self.enqueue_added(tx, added)?;
        }
        for removed in delta.removed.chunk_by(is_same_space) {
            self.enqueue_removed(tx, removed)?;
        }
        let mut changed = delta.added.iter().chain(&delta.removed);
        if changed.any(|stored| stored.record.content.kind() == Kind::SingleValued) {
            schedule_full_recheck(tx)?;
        }
        Ok(())
    }
}

pub(super) fn format_handler_name(sink: &str) -> String {
    format!("sink/{sink}")
}

/// Enqueues one job for the `record_count` records from `slot` on.
pub(super) fn enqueue_delivery(
    tx: &Tx<'_>,
    sink: &str,
    slot: Slot,
    record_count: u32,
) -> Result<()> {
    trilith_outbox::enqueue_job(
        tx,
        &Job::for_records(&format_handler_name(sink), slot, record_count),
    )
}

pub(super) fn is_same_space(left: &StoredRecord, right: &StoredRecord) -> bool {
    left.slot.space == right.slot.space
}

fn is_assertion(stored: &StoredRecord) -> bool {
    stored.record.content.kind() == Kind::Assertion
}

fn is_turn(message: &StoredRecord, answer: &StoredRecord) -> bool {
    match (&message.record.content.detail, &answer.record.content.detail) {
        (
            Detail::Message { session, role: Role::User, .. },
            Detail::Message { session: answer_session, role: Role::Assistant, .. },
        ) => session == answer_session && message.slot.ordinal + 1 == answer.slot.ordinal,
        _ => false,
    }
}
