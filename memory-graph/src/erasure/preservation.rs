//! Keeps the remaining claims of one timeline from holding longer once other rows are erased.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use trilith_core::store::Slot;
use trilith_core::{Bound, Claim, Content, Moment, Op, Record, Result};

use super::withdrawal::build_withdrawal_marker;
use crate::changes::Amendment;
use crate::index::{
    AssertionColumns, AssertionRow, ClaimRow, Micros, Triple, build_index_mismatch_error,
};
use crate::timeline::{EndSource, Interval, derive_claim_intervals};
use crate::view::{GraphView, Node, TimelineKey};

/// The records that keep each remaining claim of the timeline `key` ended where `before` ends it.
///
/// The erased rows are `after.excluded_slots`. `removed_records` has those that the current
/// transaction has removed already. The result also has a marker for each erased, withdrawn claim.
pub(super) fn preserve_ends(
    before: &GraphView<'_>,
    after: &GraphView<'_>,
    key: TimelineKey,
    removed_records: &HashMap<Slot, &Record>,
) -> Result<Vec<Op>> {
    let mut rows = before.load_rows(key)?;
    rows.retain(|row| !before.excluded_slots.contains(&row.slot));
    let (erased_rows, remaining_rows): (Vec<AssertionRow>, Vec<AssertionRow>) =
        rows.iter().partition(|row| after.excluded_slots.contains(&row.slot));
    let mut ops = Vec::new();
    for slot in list_withdrawn_claims(before, key, &rows) {
        if after.excluded_slots.contains(&slot) {
            let record = load_record(after, removed_records, slot)?;
            ops.push(build_withdrawal_marker(&record.space, record.id));
        }
    }
    let mut claims: Vec<_> =
        remaining_rows.iter().copied().filter(AssertionRow::is_claim).collect();
    if claims.is_empty() {
        return Ok(ops);
    }
    claims.sort_unstable_by_key(|claim| (compute_sort_key(claim, claim.anchor), claim.tick));
    let options = before.relation_options(key.subject.namespace, key.relation);
    let old_intervals = derive_claim_intervals(rows, options).intervals;
    let mut preservation = Preservation {
        after,
        key,
        removed_records,
        old_intervals: old_intervals.into_iter().map(|old| (old.first.slot, old)).collect(),
        remaining_rows,
        superseded_slots: HashSet::default(),
        ops,
    };
    preservation.copy_amendments(&erased_rows, &claims)?;
    // A revived claim can hide another that would be revived, so one pass is not always enough.
    while preservation.supersede_extended_claims(&claims)? {}
    Ok(preservation.ops)
}

/// The claims among `rows` that an amendment has made void: retracted ones, and ended merges.
fn list_withdrawn_claims(
    view: &GraphView<'_>,
    key: TimelineKey,
    rows: &[AssertionRow],
) -> Vec<Slot> {
    if rows.iter().all(AssertionRow::is_claim) {
        return Vec::new();
    }
    let unflagged_rows =
        rows.iter().map(|row| AssertionRow { is_single_valued: false, ..*row }).collect();
    let mut intervals =
        derive_claim_intervals(unflagged_rows, view.timeline_options(false)).intervals;
    intervals.retain(|interval| !key.relation.is_same_as() || interval.end > view.now);
    let valid_slots: HashSet<_> = intervals.iter().map(|interval| interval.first.slot).collect();
    let claim_slots = rows.iter().filter(|row| row.is_claim()).map(|claim| claim.slot);
    claim_slots.filter(|slot| !valid_slots.contains(slot)).collect()
}

fn load_record(
    view: &GraphView<'_>,
    removed_records: &HashMap<Slot, &Record>,
    slot: Slot,
) -> Result<Record> {
    match removed_records.get(&slot) {
        Some(&record) => Ok(record.clone()),
        None => view.load_record(slot),
    }
}

/// A key that sorts rows so that those which one amendment can refer to are adjacent.
fn compute_sort_key(row: &AssertionRow, anchor: Micros) -> ([i64; 2], u32, Micros) {
    (row.names, row.slot.space.0, anchor)
}

struct Preservation<'a> {
    after: &'a GraphView<'a>,
    key: TimelineKey,
    removed_records: &'a HashMap<Slot, &'a Record>,
    /// The interval of each claim before the erasure. A withdrawn or corrected one has none.
    old_intervals: HashMap<Slot, Interval>,
    /// The rows that are not erased, and those of `ops`.
    remaining_rows: Vec<AssertionRow>,
    superseded_slots: HashSet<Slot>,
    ops: Vec<Op>,
}

impl Preservation<'_> {
    /// Copies each erased amendment that applies to one of `claims`, with that claim as its source.
    fn copy_amendments(
        &mut self,
        erased_rows: &[AssertionRow],
        claims: &[AssertionRow],
    ) -> Result<()> {
        let mut claims_by_end = HashMap::default();
        for claim in claims {
            if let Some(EndSource::Stated(end)) = self.find_old_end_source(claim)
                && end.names == claim.names
            {
                claims_by_end.entry(end.slot).or_insert(claim);
            }
        }
        for row in erased_rows {
            let target = match row.claim {
                ClaimRow::Holds { .. } => None,
                ClaimRow::Ends { .. } => claims_by_end.get(&row.slot).copied(),
                ClaimRow::Retracts { first, last } | ClaimRow::Superseded { first, last, .. } => {
                    let claim_key = |claim: &AssertionRow| compute_sort_key(claim, claim.anchor);
                    let index = claims
                        .partition_point(|claim| claim_key(claim) < compute_sort_key(row, first));
                    claims
                        .get(index)
                        .filter(|claim| claim_key(claim) <= compute_sort_key(row, last))
                }
            };
            let Some(target) = target else { continue };
            let original = self.load_record(row.slot)?.content;
            let assertion = original.assertion().ok_or_else(build_index_mismatch_error)?;
            let amendment = Amendment {
                target: &self.load_record(target.slot)?,
                claim: assertion.claim,
                author: original.author.clone(),
                learned: original.at,
                realtime: assertion.realtime,
                effective_tick: Some(row.tick),
            };
            self.push_amendment(amendment, target)?;
        }
        Ok(())
    }

    /// Supersedes those of `claims` that would hold longer. Returns whether there were any.
    fn supersede_extended_claims(&mut self, claims: &[AssertionRow]) -> Result<bool> {
        let mut extended_slots = HashSet::default();
        let mut revived_anchors = HashSet::default();
        for Interval { first: claim, end, .. } in self.derive_new_intervals()? {
            let old_end = self.find_old_end(&claim);
            if old_end.is_none_or(|old_end| old_end < end) {
                extended_slots.insert(claim.slot);
                revived_anchors.extend(old_end.is_none().then_some(claim.anchor));
            }
        }
        // The corrected values with one start would otherwise be revived one per pass.
        let corrected = claims.iter().filter(|claim| {
            revived_anchors.contains(&claim.anchor) && self.find_old_end(claim).is_none()
        });
        extended_slots.extend(corrected.map(|claim| claim.slot));
        extended_slots.retain(|slot| self.superseded_slots.insert(*slot));

        let is_same_run = |left: &AssertionRow, right: &AssertionRow| {
            let summarize = |claim: &AssertionRow| {
                let old_end = self.find_old_end(claim);
                let anchor = if old_end.is_none() { claim.anchor } else { 0 };
                (compute_sort_key(claim, anchor), old_end, extended_slots.contains(&claim.slot))
            };
            summarize(left) == summarize(right)
        };
        let runs = claims.chunk_by(is_same_run);
        let extended_runs: Vec<_> =
            runs.filter(|run| extended_slots.contains(&run[0].slot)).collect();
        for run in extended_runs {
            self.supersede_run(run)?;
        }
        Ok(!extended_slots.is_empty())
    }

    /// Writes one record for `run`: claims with consecutive anchors that ended at the same time.
    fn supersede_run(&mut self, run: &[AssertionRow]) -> Result<()> {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        let clock = self.after.snapshot.clock();
        let mut at = None;
        let mut learned = clock.now();
        if let (Some(end), Some(source)) =
            (self.find_old_end(first), self.find_old_end_source(first))
        {
            let (EndSource::Stated(source_row) | EndSource::Replaced(source_row)) = source;
            let source_content = self.load_record(source_row.slot)?.content;
            learned = source_content.at;
            let is_at_stated_start = source_row.stated_from() == Some(end)
                && source_row.learned == learned.timestamp().as_microsecond();
            at = find_stated_start(&source_content).filter(|_| is_at_stated_start).or_else(|| {
                let instant = Timestamp::from_microsecond(end).ok()?;
                Some(Bound { given: Moment::in_zone(instant, clock.zone()).into(), instant })
            });
        }
        let target = self.load_record(first.slot)?;
        let amendment = Amendment {
            target: &target,
            claim: Claim::Superseded { at, first: first.anchor, last: last.anchor },
            author: target.content.author.clone(),
            learned,
            realtime: false,
            effective_tick: run.iter().map(|claim| claim.tick).max(),
        };
        self.push_amendment(amendment, first)
    }

    fn push_amendment(&mut self, amendment: Amendment<'_>, target: &AssertionRow) -> Result<()> {
        let clock = self.after.snapshot.clock();
        let space = amendment.target.space.clone();
        let content = amendment.into_content()?;
        let assertion = content.assertion().ok_or_else(build_index_mismatch_error)?;
        let columns = AssertionColumns::new(assertion, content.at, i64::MAX);
        let unused_slot = target.slot.space.slot(u32::MAX);
        let row = columns.to_row(Triple::from_assertion(assertion), unused_slot, clock);
        self.remaining_rows.push(row);
        self.ops.push(Op::put(space, content));
        Ok(())
    }

    /// The interval of each claim after the erasure, which may have split merged subjects.
    fn derive_new_intervals(&self) -> Result<Vec<Interval>> {
        let TimelineKey { subject: Node { namespace, .. }, relation, .. } = self.key;
        let mut rows_by_subject = BTreeMap::<i64, Vec<AssertionRow>>::new();
        for row in &self.remaining_rows {
            let [mut subject, mut object] = row.names;
            if !relation.is_same_as() {
                subject = self.after.resolve_node(namespace, subject)?.key;
                object = self.after.resolve_node(namespace, object)?.key;
            }
            rows_by_subject.entry(subject).or_default().push(AssertionRow { object, ..*row });
        }
        let options = self.after.relation_options(namespace, relation);
        let derive = |rows| derive_claim_intervals(rows, options).intervals;
        Ok(rows_by_subject.into_values().flat_map(derive).collect())
    }

    fn load_record(&self, slot: Slot) -> Result<Record> {
        load_record(self.after, self.removed_records, slot)
    }

    fn find_old_end(&self, claim: &AssertionRow) -> Option<Micros> {
        self.old_intervals.get(&claim.slot).map(|interval| interval.end)
    }

    fn find_old_end_source(&self, claim: &AssertionRow) -> Option<EndSource> {
        self.old_intervals.get(&claim.slot)?.end_source
    }
}

fn find_stated_start(content: &Content) -> Option<Bound> {
    match content.assertion()?.claim {
        Claim::Holds { from, .. } => from,
        _ => None,
    }
}
