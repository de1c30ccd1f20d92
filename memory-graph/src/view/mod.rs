//! The graph as one reader sees it in one snapshot, with merges resolved and intervals derived.
//!
//! ```text
//! name ── resolve_name ──▶ Node ── find_edges ──▶ Edge ── load_fact ──▶ KnownFact
//!                           └───── load_entity ─────────────────────▶ KnownEntity
//! ```
//!
//! Nodes and edges hold only hashes and times. Records are read only for the final results.
//!
//! Invariant: a view's caches depend on its query times, so those are set before its first lookup.

pub(crate) mod description;
mod edge;
mod edge_search;
mod entities;
mod facts;
mod merges;
mod name_links;
mod renames;
mod timeline_cache;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use trilith_core::store::{Slot, Snapshot};
use trilith_core::{Record, Result, Scope, Space, When};

pub use edge::{Edge, Node, Period};
pub use entities::EntityDescriptions;
pub(crate) use facts::apply_wording;
pub(crate) use renames::hash_former_name;
pub(crate) use timeline_cache::TimelineKey;

use self::renames::NameCache;
use self::timeline_cache::TimelineCache;
use crate::index::rows::{self, DescriptionRow, SecondaryIndexRow};
use crate::index::{
    EntityNamespace, Micros, Relation, SecondaryIndexKind, build_index_mismatch_error, names,
};

/// Reads the graph within one scope and one snapshot.
pub struct GraphView<'a> {
    pub(crate) snapshot: &'a Snapshot<'a>,
    pub(crate) scope: &'a Scope,
    pub(crate) now: Micros,
    /// Assertions that were learned after this time are ignored.
    known_at: Micros,
    /// The time at which a `same_as` fact must hold in order to merge its entities.
    merge_time: Micros,
    /// A scope reads all groups or none, so no namespace is partly readable.
    pub(crate) namespaces: Vec<EntityNamespace>,
    /// The relations that are declared single-valued.
    declarations: HashSet<(EntityNamespace, Relation)>,
    /// Whether any readable fact has `single_valued` set.
    has_flagged_facts: bool,
    has_merges: bool,
    /// Whether any readable description gives its entity an id.
    has_entity_ids: bool,
    /// Whether a name without an id resolves to the entity that is described with that name.
    pub(crate) links_names: bool,
    /// The subject and the object of a claim that is previewed, and not stored yet.
    pub(crate) previewed_names: Vec<i64>,
    /// The merges, descriptions and declarations to ignore, in a preview of an erasure.
    pub(crate) excluded_slots: Rc<HashSet<Slot>>,
    /// Caches `load_equivalence_class`.
    equivalence_classes: RefCell<HashMap<Node, Rc<[i64]>>>,
    timeline_cache: TimelineCache,
    name_cache: NameCache,
}

impl<'a> GraphView<'a> {
    /// A view of all records that `scope` may read.
    pub fn new(snapshot: &'a Snapshot<'a>, scope: &'a Scope) -> Result<Self> {
        Self::with_excluded_slots(snapshot, scope, Rc::default())
    }

    /// A view in which the merges, name links and declarations in `excluded_slots` have no effect.
    pub(crate) fn with_excluded_slots(
        snapshot: &'a Snapshot<'a>,
        scope: &'a Scope,
        excluded_slots: Rc<HashSet<Slot>>,
    ) -> Result<Self> {
        let namespaces = list_readable_namespaces(snapshot, scope)?;
        let declarations = load_declared_relations(snapshot, &namespaces, &excluded_slots)?;
        let (mut has_flagged_facts, mut has_merges, mut has_entity_ids) = (false, false, false);
        for &namespace in &namespaces {
            let kinds = [
                SecondaryIndexKind::SingleValuedSubject,
                SecondaryIndexKind::Merged,
                SecondaryIndexKind::Name,
            ];
            let [has_flag, has_merge, has_id] = rows::has_index_kinds(snapshot, namespace, kinds)?;
            has_flagged_facts |= has_flag;
            has_merges |= has_merge;
            has_entity_ids |= has_id;
        }
        let now = snapshot.clock().timestamp().as_microsecond();
        Ok(Self {
            snapshot,
            scope,
            now,
            known_at: Micros::MAX,
            merge_time: now,
            namespaces,
            declarations,
            has_flagged_facts,
            has_merges,
            has_entity_ids,
            links_names: has_entity_ids,
            previewed_names: Vec::new(),
            excluded_slots,
            equivalence_classes: RefCell::default(),
            timeline_cache: TimelineCache::default(),
            name_cache: NameCache::default(),
        })
    }

    /// Makes a new view apply the merges that hold at `time`, instead of those that hold now.
    #[must_use]
    pub fn with_merge_time(self, time: Timestamp) -> Self {
        Self { merge_time: time.as_microsecond(), ..self }
    }

    /// Limits a new view to the assertions learned by `known_at`.
    ///
    /// Returns the instant at which facts must hold: `as_of`, else `known_at`, else now.
    pub(crate) fn set_query_times(
        &mut self,
        as_of: Option<When>,
        known_at: Option<When>,
    ) -> Period {
        let clock = self.snapshot.clock();
        let to_micros = |when: When| when.last(clock.zone()).as_microsecond();
        self.known_at = known_at.map_or(Micros::MAX, to_micros);
        self.merge_time = as_of.or(known_at).map_or(self.now, to_micros);
        Period { first: self.merge_time, last: self.merge_time }
    }

    /// The nodes that a name, an alias or an id can refer to in each namespace, known or not.
    pub fn resolve_name(&self, name: &str) -> Result<Vec<Node>> {
        let key = names::hash_entity(name);
        let mut nodes = Vec::new();
        for &namespace in &self.namespaces {
            nodes.push(self.resolve_node(namespace, key)?);
            if !self.has_entity_ids {
                continue;
            }
            for row in self.load_index_rows(Node { namespace, key }, SecondaryIndexKind::Name)? {
                nodes.push(self.resolve_node(namespace, row.entity)?);
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        Ok(nodes)
    }

    /// The record in `slot`, which must come from this view.
    pub fn load_record(&self, slot: Slot) -> Result<Record> {
        self.snapshot.load_record(slot)?.ok_or_else(build_index_mismatch_error)
    }

    /// The namespace of `space`, unless it is a private space that has never been written to.
    pub(crate) fn find_namespace(&self, space: &Space) -> Result<Option<EntityNamespace>> {
        if matches!(space, Space::Group(_)) {
            return Ok(Some(EntityNamespace::GROUPS));
        }
        let space_id = self.snapshot.find_space_id(space)?;
        Ok(space_id.map(|id| EntityNamespace::from_space(id, space)))
    }

    /// The description rows of `node.key` itself, without those of its aliases.
    pub(crate) fn load_description_rows(&self, node: Node) -> Result<Vec<DescriptionRow>> {
        rows::load_description_rows(self.snapshot, node.namespace, Some(node.key))
    }

    /// The secondary index rows of `kind` whose `name` is `node.key`.
    fn load_index_rows(
        &self,
        node: Node,
        kind: SecondaryIndexKind,
    ) -> Result<Vec<SecondaryIndexRow>> {
        rows::load_index_rows(self.snapshot, node.namespace, kind, Some(node.key))
    }
}

fn list_readable_namespaces(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
) -> Result<Vec<EntityNamespace>> {
    let (spaces, reads_groups) = scope.get_readable_spaces();
    let mut namespaces = Vec::from_iter(reads_groups.then_some(EntityNamespace::GROUPS));
    for space in spaces.iter().filter(|space| space.is_conversation()) {
        if let Some(space_id) = snapshot.find_space_id(space)? {
            namespaces.push(EntityNamespace::from_space(space_id, space));
        }
    }
    Ok(namespaces)
}

fn load_declared_relations(
    snapshot: &Snapshot<'_>,
    namespaces: &[EntityNamespace],
    excluded_slots: &HashSet<Slot>,
) -> Result<HashSet<(EntityNamespace, Relation)>> {
    // A group's declaration applies to a guest's own facts too, though a guest reads no group.
    let private_namespaces =
        namespaces.iter().copied().filter(|namespace| *namespace != EntityNamespace::GROUPS);
    let mut declarations = HashSet::default();
    for namespace in private_namespaces.chain([EntityNamespace::GROUPS]) {
        let kind = SecondaryIndexKind::SingleValued;
        for row in rows::load_index_rows(snapshot, namespace, kind, None)? {
            if !excluded_slots.contains(&row.slot) {
                declarations.insert((namespace, Relation(row.name)));
            }
        }
    }
    Ok(declarations)
}
