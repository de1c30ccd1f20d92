//! Nodes and edges: entities and facts as hashes and times, without their text.

use std::sync::Arc;

use jiff::Timestamp;
use trilith_core::store::Slot;

use crate::index::{EntityNamespace, Micros, Relation};
use crate::timeline::Interval;

/// An inclusive range of valid time. A fact matches if it holds at any instant in the range.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub(crate) first: Micros,
    pub(crate) last: Micros,
}

impl Period {
    /// All time, past and future.
    pub const ALWAYS: Self = Self { first: Micros::MIN, last: Micros::MAX - 1 };

    /// The period that contains only `instant`.
    pub fn at(instant: Timestamp) -> Self {
        Self::between(instant, instant)
    }

    /// The period from `first` through `last`.
    pub fn between(first: Timestamp, last: Timestamp) -> Self {
        Self { first: first.as_microsecond(), last: last.as_microsecond() }
    }

    pub(crate) fn contains(self, time: Micros) -> bool {
        (self.first..=self.last).contains(&time)
    }
}

/// An entity, together with the entities that were merged into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    pub(crate) namespace: EntityNamespace,
    /// The hash of the entity's id, or of its name if it has no id.
    pub(crate) key: i64,
}

/// A fact over one interval. `GraphView::load_fact` reads its text.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The fact's subject.
    pub subject: Node,
    /// The fact's relation.
    pub relation: Relation,
    /// The fact's object.
    pub object: Node,
    pub(crate) interval: Arc<Interval>,
}

impl Edge {
    /// The slot of the fact's first claim.
    pub fn slot(&self) -> Slot {
        self.interval.first.slot
    }

    /// The slots of all claims of the fact in this interval.
    pub fn iter_claim_slots(&self) -> impl Iterator<Item = Slot> {
        self.interval.iter_claims().map(|claim| claim.slot)
    }

    /// The end of the interval, if it has one.
    pub fn end_time(&self) -> Option<Timestamp> {
        Timestamp::from_microsecond(self.interval.end).ok()
    }

    /// Whether the fact holds at any instant of `period`.
    pub fn overlaps(&self, period: Period) -> bool {
        self.interval.start <= period.last && period.first < self.interval.end
    }

    /// Whether the interval ends at or before `instant`.
    pub fn has_ended_by(&self, instant: Timestamp) -> bool {
        self.interval.end <= instant.as_microsecond()
    }

    /// The first time after `now` at which the fact starts or stops holding.
    pub fn find_next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let bounds = [self.interval.start, self.interval.end];
        let next_bound = bounds.into_iter().find(|bound| *bound > now.as_microsecond())?;
        Timestamp::from_microsecond(next_bound).ok()
    }

    /// The object if `node` is the subject, and otherwise the subject.
    pub fn other_end(&self, node: Node) -> Node {
        if self.subject == node { self.object } else { self.subject }
    }
}
