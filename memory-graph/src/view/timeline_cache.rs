//! Loads the rows that can affect a fact, under all merged names, and caches their timeline.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use trilith_core::Result;
use trilith_core::store::Slot;

use super::{GraphView, Node};
use crate::index::rows::{self, AssertionFilter};
use crate::index::{AssertionRow, EntityNamespace, Micros, Relation, SecondaryIndexKind, Triple};
use crate::timeline::{EndSource, Interval, TimelineOptions, derive_intervals};

/// A class with more names than this is large: one query for each name and fact would be quadratic.
const MAX_SMALL_CLASS_SIZE: usize = 4;
/// After this many queries for the names of large classes, a view loads each such class whole.
const MAX_LARGE_CLASS_QUERIES: usize = 1_024;

/// Identifies a set of rows that no other row affects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TimelineKey {
    pub(crate) subject: Node,
    pub(crate) relation: Relation,
    /// `None` if the relation may be single-valued, so that all its objects compete.
    pub(crate) object: Option<i64>,
}

/// All rows at one end of a class, by relation and by the entity at the other end.
type ClassRows = BTreeMap<(Relation, i64), Vec<AssertionRow>>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Subject,
    Object,
}

#[derive(Default)]
pub(super) struct TimelineCache {
    timelines: RefCell<HashMap<TimelineKey, Rc<Timeline>>>,
    /// For each subject, the relations that one of its facts flags as single-valued.
    flagged_relations: RefCell<HashMap<Node, HashSet<Relation>>>,
    class_rows: RefCell<HashMap<(Node, Side), Rc<ClassRows>>>,
    large_class_query_count: Cell<usize>,
}

/// The intervals of one [`TimelineKey`], with indexes that are built on first use.
pub(crate) struct Timeline {
    /// By object, then by start.
    pub(crate) intervals: Vec<Arc<Interval>>,
    index_by_claim: OnceCell<HashMap<Slot, usize>>,
    /// Keyed by the object and the start of the interval that replaced each.
    index_by_replacement: OnceCell<HashMap<(i64, Micros), usize>>,
}

impl Timeline {
    fn new(mut intervals: Vec<Interval>) -> Self {
        intervals.sort_by_key(|interval| interval.first.object);
        Self {
            intervals: intervals.into_iter().map(Arc::new).collect(),
            index_by_claim: OnceCell::new(),
            index_by_replacement: OnceCell::new(),
        }
    }

    pub(crate) fn find_by_object(&self, object: i64) -> &[Arc<Interval>] {
        let start = self.intervals.partition_point(|interval| interval.first.object < object);
        let end = self.intervals.partition_point(|interval| interval.first.object <= object);
        &self.intervals[start..end]
    }

    pub(crate) fn find_by_claim(&self, slot: Slot) -> Option<&Arc<Interval>> {
        let index_by_claim = self.index_by_claim.get_or_init(|| {
            let mut index_by_claim = HashMap::default();
            for (index, interval) in self.intervals.iter().enumerate() {
                index_by_claim.extend(interval.iter_claims().map(|claim| (claim.slot, index)));
            }
            index_by_claim
        });
        self.intervals.get(*index_by_claim.get(&slot)?)
    }

    /// The interval that `interval` replaced.
    pub(crate) fn find_predecessor(&self, interval: &Interval) -> Option<&Arc<Interval>> {
        let index_by_replacement = self.index_by_replacement.get_or_init(|| {
            let indexed = self.intervals.iter().enumerate().rev();
            indexed.filter_map(|(index, old)| Some((find_replacement(old)?, index))).collect()
        });
        self.intervals.get(*index_by_replacement.get(&(interval.first.object, interval.start))?)
    }

    /// The interval that replaced `interval`.
    pub(crate) fn find_successor(&self, interval: &Interval) -> Option<&Arc<Interval>> {
        let (object, start) = find_replacement(interval)?;
        let candidates = self.find_by_object(object);
        let index = candidates.partition_point(|candidate| candidate.start < start);
        candidates.get(index).filter(|candidate| candidate.start == start)
    }
}

/// The object and the start of the value that replaced `interval`.
fn find_replacement(interval: &Interval) -> Option<(i64, Micros)> {
    match interval.end_source? {
        EndSource::Replaced(row) => Some((row.object, interval.end)),
        EndSource::Stated(_) => None,
    }
}

impl GraphView<'_> {
    pub(crate) fn timeline_options(&self, is_declared_single_valued: bool) -> TimelineOptions {
        TimelineOptions { is_declared_single_valued, known_at: self.known_at, now: self.now }
    }

    /// The options for the timelines of `relation` in `namespace`.
    pub(crate) fn relation_options(
        &self,
        namespace: EntityNamespace,
        relation: Relation,
    ) -> TimelineOptions {
        let is_declared = |namespace| self.declarations.contains(&(namespace, relation));
        self.timeline_options(is_declared(namespace) || is_declared(EntityNamespace::GROUPS))
    }

    pub(crate) fn find_timeline_key(
        &self,
        namespace: EntityNamespace,
        triple: Triple,
    ) -> Result<TimelineKey> {
        let Triple { subject, relation, object } = triple;
        // A merge is about two names, whatever else they are merged with.
        if relation.is_same_as() {
            let subject = Node { namespace, key: subject };
            return Ok(TimelineKey { subject, relation, object: Some(object) });
        }
        let subject = self.resolve_node(namespace, subject)?;
        let may_be_single_valued =
            self.relation_options(namespace, relation).is_declared_single_valued
                || self.has_flagged_fact(subject, relation)?;
        let object = if may_be_single_valued {
            None
        } else {
            Some(self.resolve_node(namespace, object)?.key)
        };
        Ok(TimelineKey { subject, relation, object })
    }

    /// Adds the timeline of each fact about `node`, under any of its names, to `keys`.
    pub(crate) fn collect_timeline_keys(
        &self,
        node: Node,
        keys: &mut BTreeSet<TimelineKey>,
    ) -> Result<()> {
        self.for_each_class_triple(node, |triple, _| {
            keys.insert(self.find_timeline_key(node.namespace, triple)?);
            Ok(())
        })
    }

    fn has_flagged_fact(&self, subject: Node, relation: Relation) -> Result<bool> {
        if !self.has_flagged_facts {
            return Ok(false);
        }
        let cache = &self.timeline_cache.flagged_relations;
        if let Some(relations) = cache.borrow().get(&subject) {
            return Ok(relations.contains(&relation));
        }
        let mut relations = HashSet::default();
        for &key in self.load_equivalence_class(subject)?.iter() {
            let rows = self.load_index_rows(
                Node { key, ..subject },
                SecondaryIndexKind::SingleValuedSubject,
            )?;
            relations.extend(rows.iter().map(|row| Relation(row.entity)));
        }
        Ok(cache.borrow_mut().entry(subject).or_insert(relations).contains(&relation))
    }

    pub(crate) fn load_timeline(&self, key: TimelineKey) -> Result<Rc<Timeline>> {
        let cache = &self.timeline_cache.timelines;
        if let Some(timeline) = cache.borrow().get(&key) {
            return Ok(Rc::clone(timeline));
        }
        let options = self.relation_options(key.subject.namespace, key.relation);
        let timeline = Rc::new(Timeline::new(derive_intervals(self.load_rows(key)?, options)));
        cache.borrow_mut().insert(key, Rc::clone(&timeline));
        Ok(timeline)
    }

    /// The rows of a timeline, each with its object's merges resolved.
    pub(crate) fn load_rows(&self, key: TimelineKey) -> Result<Vec<AssertionRow>> {
        let TimelineKey { subject, relation, object } = key;
        let namespace = subject.namespace;
        let load_triple_rows = |subject, object| {
            rows::load_relation_rows(self.snapshot, namespace, subject, relation, object)
        };
        if !self.has_classes() || relation.is_same_as() {
            return load_triple_rows(subject.key, object);
        }
        let subjects = self.load_equivalence_class(subject)?;
        let objects =
            object.map(|key| self.load_equivalence_class(Node { namespace, key })).transpose()?;
        let object_count = objects.as_ref().map_or(1, |objects| objects.len());
        if subjects.len().max(object_count) > MAX_SMALL_CLASS_SIZE {
            let query_count = &self.timeline_cache.large_class_query_count;
            query_count.set(query_count.get().saturating_add(subjects.len() * object_count));
            if query_count.get() > MAX_LARGE_CLASS_QUERIES {
                return self.select_class_rows(key, object_count > subjects.len());
            }
        }
        let mut rows = Vec::new();
        for &member in subjects.iter() {
            for index in 0..object_count {
                let object = objects.as_ref().map(|objects| objects[index]);
                rows.extend(load_triple_rows(member, object)?);
            }
        }
        for row in &mut rows {
            row.object = self.resolve_node(namespace, row.object)?.key;
        }
        Ok(rows)
    }

    /// Takes a timeline's rows from all the rows of its subject's or its object's class.
    fn select_class_rows(
        &self,
        key: TimelineKey,
        is_object_larger: bool,
    ) -> Result<Vec<AssertionRow>> {
        let TimelineKey { subject, relation, object } = key;
        let (node, side, other_ends) = match object {
            Some(key) if is_object_larger => {
                (Node { key, ..subject }, Side::Object, (subject.key, subject.key))
            }
            Some(object) => (subject, Side::Subject, (object, object)),
            None => (subject, Side::Subject, (i64::MIN, i64::MAX)),
        };
        let class_rows = self.load_class_rows(node, side)?;
        let selected = class_rows.range((relation, other_ends.0)..=(relation, other_ends.1));
        Ok(selected.flat_map(|(_, rows)| rows).copied().collect())
    }

    fn load_class_rows(&self, node: Node, side: Side) -> Result<Rc<ClassRows>> {
        let cache = &self.timeline_cache.class_rows;
        if let Some(class_rows) = cache.borrow().get(&(node, side)) {
            return Ok(Rc::clone(class_rows));
        }
        let mut class_rows = ClassRows::new();
        for &member in self.load_equivalence_class(node)?.iter() {
            let filter = match side {
                Side::Subject => AssertionFilter::Subject(member),
                Side::Object => AssertionFilter::Object(member),
            };
            rows::for_each_triple(self.snapshot, node.namespace, filter, None, |triple, rows| {
                let object = self.resolve_node(node.namespace, triple.object)?.key;
                let other_end = match side {
                    Side::Subject => object,
                    Side::Object => self.resolve_node(node.namespace, triple.subject)?.key,
                };
                let rows = rows.iter().map(|row| AssertionRow { object, ..*row });
                class_rows.entry((triple.relation, other_end)).or_default().extend(rows);
                Ok(ControlFlow::Continue(()))
            })?;
        }
        Ok(Rc::clone(cache.borrow_mut().entry((node, side)).or_insert(class_rows.into())))
    }
}
