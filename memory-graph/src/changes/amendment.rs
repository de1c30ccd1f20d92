//! Builds the changes that end or retract a fact.
//!
//! An amendment is stored under the names of the record whose id was given. It applies to merged
//! names too while they are merged, and stays with its own names afterwards.

use std::collections::BTreeSet;

use trilith_core::store::{Snapshot, StoredRecord};
use trilith_core::{Claim, Error, Moment, Op, RecordId, Result, Scope, When};

use super::Amendment;
use super::contents::{self, build_inverted_interval_error};
use crate::index::{AssertionRow, ClaimRow, Micros, build_index_mismatch_error};
use crate::timeline::{EndSource, Interval};
use crate::view::{Edge, GraphView};

/// The changes that end the fact `id` at `at`, or now. There are none if it already ends then.
///
/// # Errors
///
/// [`Error::NotFound`], [`Error::Denied`], or [`Error::Invalid`] if `at` is before its start or
/// after its end.
pub fn build_end(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    id: RecordId,
    at: Option<When>,
) -> Result<Vec<Op>> {
    let view = GraphView::new(snapshot, scope)?;
    let (target, edge) = find_writable_fact(&view, id)?;
    let now = snapshot.clock().now();
    let at = contents::build_end_bound(snapshot.clock(), at.unwrap_or(now.into()));
    let end = at.instant.as_microsecond();
    let interval = &edge.interval;

    if interval.first.stated_from().is_some_and(|from| end <= from) {
        let fact = view.load_fact(&edge)?;
        return Err(build_inverted_interval_error(
            &fact.sentence,
            fact.from.unwrap_or(at.given),
            at.given,
        ));
    }
    if end > interval.end {
        let fact = view.load_fact(&edge)?;
        let advice = format!(
            "it already ends at {}, before {}; to extend it, assert it again with a later `until`",
            fact.until.unwrap_or(at.given),
            at.given
        );
        return Err(Error::invalid("fact", fact.sentence, advice));
    }
    if end == interval.end && matches!(interval.end_source, Some(EndSource::Stated(_))) {
        return Ok(Vec::new());
    }
    let claim = Claim::Ends { at, through: find_last_anchor(interval) };
    Ok(vec![create_amendment(scope, &target, claim, now).into_op(snapshot)?])
}

/// The changes that withdraw the fact `id` with its ends, and none of its other intervals.
///
/// # Errors
///
/// [`Error::NotFound`] or [`Error::Denied`].
pub fn build_retraction(snapshot: &Snapshot<'_>, scope: &Scope, id: RecordId) -> Result<Vec<Op>> {
    let view = GraphView::new(snapshot, scope)?;
    let (target, Edge { interval, .. }) = find_writable_fact(&view, id)?;
    let key = view.find_assertion_key(&target)?.ok_or_else(build_index_mismatch_error)?;
    let is_same_group =
        |row: &AssertionRow| row.claim_group_key() == interval.first.claim_group_key();

    let claim_anchors: BTreeSet<_> = interval.iter_claims().map(|claim| claim.anchor).collect();
    let mut own_anchors = claim_anchors.clone();
    let mut other_anchors = BTreeSet::new();
    for other in &view.load_timeline(key)?.intervals {
        if is_same_group(&other.first) && other.first.slot != interval.first.slot {
            other_anchors.extend(other.iter_claims().map(|claim| claim.anchor));
        }
    }
    for row in view.load_rows(key)?.into_iter().filter(is_same_group) {
        let ClaimRow::Ends { through, .. } = row.claim else { continue };
        let is_end_source = matches!(interval.end_source, Some(EndSource::Stated(source)) if source.slot == row.slot);
        if is_end_source || claim_anchors.contains(&through) {
            own_anchors.insert(row.anchor);
        } else {
            other_anchors.insert(row.anchor);
        }
    }

    // A retraction covers a range of anchors, so each run that has no other interval's anchor gets one.
    let now = snapshot.clock().now();
    let own_anchors = Vec::from_iter(own_anchors);
    let is_contiguous = |left: &Micros, right: &Micros| {
        other_anchors.range(*left..*right).all(|anchor| anchor == left)
    };
    let to_op = |run: &[Micros]| {
        let claim = Claim::Retracts { first: run[0], last: run[run.len() - 1] };
        create_amendment(scope, &target, claim, now).into_op(snapshot)
    };
    own_anchors.chunk_by(is_contiguous).map(to_op).collect()
}

/// The `through` of an end of `interval`.
pub(super) fn find_last_anchor(interval: &Interval) -> Micros {
    interval.iter_claims().map(|claim| claim.anchor).max().unwrap_or(interval.start)
}

fn find_writable_fact(view: &GraphView<'_>, id: RecordId) -> Result<(StoredRecord, Edge)> {
    let target = view.snapshot.require_record(view.scope, "fact", id)?;
    let not_found = || Error::NotFound { what: "fact", name: id.to_string() };
    let edge = view.find_edge_for_assertion(&target)?.ok_or_else(not_found)?;
    view.scope.check_write(&target.record.space)?;
    Ok((target, edge))
}

fn create_amendment<'a>(
    scope: &Scope,
    target: &'a StoredRecord,
    claim: Claim,
    now: Moment,
) -> Amendment<'a> {
    Amendment {
        target: &target.record,
        claim,
        author: Some(scope.agent().to_string()),
        learned: now,
        realtime: true,
        effective_tick: None,
    }
}
