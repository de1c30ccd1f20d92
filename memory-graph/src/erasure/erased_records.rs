//! Groups the erased records by namespace, and finds the timelines that their erasure can change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Slot, Snapshot, StoredRecord};
use trilith_core::{Claim, Detail, Op, Record, Result, Space};

use super::{create_scope, preservation};
use crate::index::rows::{self, AssertionFilter};
use crate::index::{EntityNamespace, Relation, Triple, names};
use crate::view::{GraphView, TimelineKey};

#[derive(Default)]
pub(super) struct ErasedRecords {
    slots: HashSet<Slot>,
    /// Those of `slots` that have a withdrawal marker.
    pub(super) withdrawn_slots: HashSet<Slot>,
    namespaces: BTreeMap<EntityNamespace, NamespaceErasure>,
}

struct NamespaceErasure {
    /// Any space of the namespace.
    space: Space,
    /// The triples that lose a row, each with whether such a row can end a claim of the same object.
    triples: BTreeMap<Triple, bool>,
    /// The relations that lose a declaration which applies here.
    relations: BTreeSet<Relation>,
    /// The ids that lose a description, and so may lose the link to their name.
    entity_ids: BTreeSet<i64>,
}

impl ErasedRecords {
    pub(super) fn add_record(&mut self, StoredRecord { slot, record }: &StoredRecord) {
        self.slots.insert(*slot);
        let namespace = EntityNamespace::from_space(slot.space, &record.space);
        let erased = self.ensure_namespace(namespace, &record.space);
        match (&record.content.detail, &record.content.key) {
            (Detail::Assertion(assertion), _) => {
                let is_end = !matches!(assertion.claim, Claim::Holds { until: None, .. });
                *erased.triples.entry(Triple::from_assertion(assertion)).or_default() |= is_end;
            }
            (Detail::SingleValued, Some(name)) => {
                erased.relations.insert(Relation::from_name(name));
            }
            (Detail::Entity(profile), _) => {
                erased.entity_ids.extend(profile.id.as_deref().map(names::hash_entity));
            }
            _ => {}
        }
    }

    /// Adds every person's and room's space if a group's declaration is erased, since it applies there.
    fn add_conversation_namespaces(&mut self, snapshot: &Snapshot<'_>) -> Result<()> {
        let groups = self.namespaces.get(&EntityNamespace::GROUPS);
        let relations = groups.map(|groups| groups.relations.clone()).unwrap_or_default();
        if relations.is_empty() {
            return Ok(());
        }
        for (id, space) in snapshot.list_spaces()? {
            if space.is_conversation() {
                let namespace = EntityNamespace::from_space(id, &space);
                self.ensure_namespace(namespace, &space).relations.extend(&relations);
            }
        }
        Ok(())
    }

    /// The records that keep the remaining claims of every affected timeline ended.
    pub(super) fn preserve_ends(
        mut self,
        snapshot: &Snapshot<'_>,
        removed_records: &HashMap<Slot, &Record>,
    ) -> Result<Vec<Op>> {
        self.add_conversation_namespaces(snapshot)?;
        let slots = Rc::new(self.slots);
        let withdrawn_slots = Rc::new(self.withdrawn_slots);
        let mut ops = Vec::new();
        for (namespace, erased) in self.namespaces {
            let Some(scope) = create_scope(&erased.space) else { continue };
            let before =
                GraphView::with_excluded_slots(snapshot, &scope, Rc::clone(&withdrawn_slots))?;
            let after = GraphView::with_excluded_slots(snapshot, &scope, Rc::clone(&slots))?;
            for key in erased.find_affected_timelines(namespace, &before, &after)? {
                ops.extend(preservation::preserve_ends(&before, &after, key, removed_records)?);
            }
        }
        Ok(ops)
    }

    fn ensure_namespace(
        &mut self,
        namespace: EntityNamespace,
        space: &Space,
    ) -> &mut NamespaceErasure {
        self.namespaces.entry(namespace).or_insert_with(|| NamespaceErasure {
            space: space.clone(),
            triples: BTreeMap::new(),
            relations: BTreeSet::new(),
            entity_ids: BTreeSet::new(),
        })
    }
}

impl NamespaceErasure {
    fn find_affected_timelines(
        &self,
        namespace: EntityNamespace,
        before: &GraphView<'_>,
        after: &GraphView<'_>,
    ) -> Result<BTreeSet<TimelineKey>> {
        let mut keys = BTreeSet::new();
        let mut split_classes = BTreeSet::new();
        for (&triple, &has_end) in &self.triples {
            let key = before.find_timeline_key(namespace, triple)?;
            if has_end || key.object.is_none() {
                keys.insert(key);
            }
            if triple.relation.is_same_as() {
                split_classes.insert(before.resolve_node(namespace, triple.subject)?);
            }
        }
        for &key in &self.entity_ids {
            let node = before.resolve_node(namespace, key)?;
            split_classes.extend(before.has_aliases(node)?.then_some(node));
        }
        for node in split_classes {
            before.collect_timeline_keys(node, &mut keys)?;
        }
        for &relation in &self.relations {
            if after.relation_options(namespace, relation).is_declared_single_valued {
                continue;
            }
            let filter = AssertionFilter::All;
            rows::for_each_triple(
                before.snapshot,
                namespace,
                filter,
                Some(relation),
                |triple, _| {
                    keys.insert(before.find_timeline_key(namespace, triple)?);
                    Ok(ControlFlow::Continue(()))
                },
            )?;
        }
        Ok(keys)
    }
}
