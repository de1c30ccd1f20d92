//! Derives a fact's timeline with and without a claim that is not stored yet.
//!
//! The difference shows whether the claim is new, is already known, or contradicts the timeline
//! without changing it. For example, "Saab from 2021" changes nothing once that fact has been ended
//! in 2023, so it is refused.

use std::cell::LazyCell;

use trilith_core::store::{Slot, SpaceId};
use trilith_core::{Assertion, Claim, Content, Detail, Error, RecordId, Result, Space};

use super::amendment::find_last_anchor;
use crate::index::{AssertionColumns, AssertionRow, EntityNamespace, Triple};
use crate::timeline::{EndSource, Interval, derive_intervals};
use crate::view::{Edge, GraphView, apply_wording};

pub(super) fn require_assertion(claim: &Content) -> Result<&Assertion> {
    claim.assertion().ok_or_else(|| Error::invalid("claim", &claim.text, "it is not an assertion"))
}

type LazyIntervals = LazyCell<Vec<Interval>, Box<dyn FnOnce() -> Vec<Interval>>>;

/// A timeline before and after a new claim.
pub(super) struct Preview<'a> {
    view: &'a GraphView<'a>,
    namespace: EntityNamespace,
    triple: Triple,
    pub(super) new_row: AssertionRow,
    before: LazyIntervals,
    after: Vec<Interval>,
}

impl<'a> Preview<'a> {
    pub(super) fn new(view: &'a GraphView<'a>, space: &Space, claim: &Content) -> Result<Self> {
        let assertion = require_assertion(claim)?;
        let space_id = view.snapshot.find_space_id(space)?.unwrap_or(SpaceId(u32::MAX));
        let namespace = EntityNamespace::from_space(space_id, space);
        let triple = Triple::from_assertion(assertion);
        let unused_slot = Slot { space: space_id, ordinal: u32::MAX };
        let columns = AssertionColumns::new(assertion, claim.at, i64::MAX);
        let mut new_row = columns.to_row(triple, unused_slot, view.snapshot.clock());
        let mut key = view.find_timeline_key(namespace, triple)?;
        if !triple.relation.is_same_as() {
            new_row.object = view.resolve_node(namespace, triple.object)?.key;
            key.object = key.object.filter(|_| !assertion.single_valued);
        }
        let rows = view.load_rows(key)?;
        let options = view.relation_options(namespace, triple.relation);
        let after = derive_intervals([&rows[..], &[new_row]].concat(), options);
        let before: LazyIntervals =
            LazyCell::new(Box::new(move || derive_intervals(rows, options)));
        Ok(Self { view, namespace, triple, new_row, before, after })
    }

    pub(super) fn find_new_interval(&self) -> Option<&Interval> {
        let has_new_row =
            |interval: &&Interval| interval.iter_claims().any(|row| row.slot == self.new_row.slot);
        self.after.iter().find(has_new_row)
    }

    /// The stored interval of the same value that starts where the new claim's interval does.
    fn find_stored_edge(&self) -> Result<Option<Edge>> {
        let Some(new) = self.find_new_interval() else { return Ok(None) };
        let stored = self.before.iter().find(|stored| {
            (stored.first.claim_group_key(), stored.start)
                == (new.first.claim_group_key(), new.start)
        });
        let Some(stored) = stored else { return Ok(None) };
        Ok(Some(Edge {
            subject: self.view.resolve_node(self.namespace, self.triple.subject)?,
            relation: self.triple.relation,
            object: self.view.resolve_node(self.namespace, self.triple.object)?,
            interval: stored.clone().into(),
        }))
    }

    /// Whether storing `claim` changes an interval, its fact's wording, or when that was learned.
    pub(super) fn has_effect(&self, claim: &Content) -> Result<bool> {
        let summarize =
            |interval: &Interval| (interval.first.claim_group_key(), interval.start, interval.end);
        if !self.before.iter().map(summarize).eq(self.after.iter().map(summarize)) {
            return Ok(true);
        }
        let Some(edge) = self.find_stored_edge()? else { return Ok(false) };
        let is_learned_later = |stored: &AssertionRow| stored.learned > self.new_row.learned;
        if !self.new_row.is_realtime && edge.interval.iter_claims().all(is_learned_later) {
            return Ok(true);
        }
        let stored = self.view.load_stated_wording(&edge)?;
        let mut corrected = stored.clone();
        apply_wording(&mut corrected, claim);
        Ok(corrected != stored)
    }

    /// A claim can only extend an interval, so one that gives a known fact an earlier `until` needs an end as well.
    pub(super) fn build_implied_end(&self, claim: &Content, claim_id: RecordId) -> Option<Content> {
        let row = &self.new_row;
        let assertion = claim.assertion()?;
        let Claim::Holds { until: Some(at), .. } = assertion.claim else { return None };
        let until = row.stated_until().filter(|_| row.is_realtime)?;
        let shortened = self.before.iter().find(|stored| {
            stored.first.claim_group_key() == row.claim_group_key()
                && row.stated_from().is_none_or(|from| from == stored.start)
                && stored.start < until
                && until < stored.end
        })?;
        let ends = Claim::Ends { at, through: find_last_anchor(shortened) };
        let assertion = Assertion { claim: ends, single_valued: false, ..assertion.clone() };
        let mut end = Content::new(Detail::Assertion(assertion.into()), "", claim.at);
        end.author.clone_from(&claim.author);
        end.sources = vec![claim_id];
        Some(end)
    }

    /// Fails if `claim`, which has no effect, states that the fact holds longer than it does.
    pub(super) fn check_contradiction(&self, claim: &Content, is_repeat: bool) -> Result<()> {
        let Some(edge) = self.find_stored_edge()? else { return Ok(()) };
        let stored_end = edge.interval.end;
        // A claim with another start matters once a value arrives that falls between the two starts.
        let has_same_start = self.new_row.stated_from() == Some(edge.interval.start);
        let (cause, remedy) = match (edge.interval.end_source, self.new_row.stated_until()) {
            (Some(EndSource::Stated(end)), None)
                if stored_end <= self.view.now && (has_same_start || !end.is_claim()) =>
            {
                ("it ended", "give a later `from` or an `until`, or retract it first")
            }
            (Some(EndSource::Replaced(_)), Some(until))
                if stored_end < until && !is_repeat && has_same_start =>
            {
                ("another value replaced it", "give a later `from`, or retract that value")
            }
            _ => return Ok(()),
        };
        let fact = self.view.load_fact(&edge)?;
        let time = fact.until.map(|until| format!(" at {until}")).unwrap_or_default();
        let advice = format!("{cause}{time} (fact {}); {remedy}", fact.id);
        Err(Error::invalid("fact", &claim.text, advice))
    }
}
