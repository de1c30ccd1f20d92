//! Lists the records that one space has of an entity, under all of its names, in order to erase them.

use std::collections::{BTreeMap, BTreeSet};

use trilith_core::store::Slot;
use trilith_core::{Error, Record, Result, Space};

use crate::index::names;
use crate::view::{GraphView, Node};

/// The records of one entity.
#[derive(Debug)]
pub struct EntityRecords {
    /// The records in the requested space.
    pub own_records: Vec<Record>,
    /// The number of records in each other readable space that has any.
    pub foreign_counts: Vec<(Space, usize)>,
}

impl GraphView<'_> {
    /// The descriptions and assertions in `space` that a reader sees as those of the entity `name`.
    ///
    /// The view must be new. An id selects no fact that uses only the entity's name.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] for an unknown entity. [`Error::Invalid`] if `space` has records of several
    /// entities with this name. [`Error::Denied`] or [`Error::Invalid`] if only other spaces have any.
    pub fn list_entity_records(mut self, space: &Space, name: &str) -> Result<EntityRecords> {
        self.links_names = false;
        let space_id = self.snapshot.find_space_id(space)?;
        let mut slots = BTreeSet::new();
        let mut foreign_slots = BTreeMap::<_, BTreeSet<Slot>>::new();
        let mut described_nodes = Vec::new();
        for node in self.find_removal_targets(name)? {
            let (own_slots, other_slots): (Vec<_>, Vec<_>) = self
                .list_node_slots(node)?
                .into_iter()
                .partition(|slot| Some(slot.space) == space_id);
            if !own_slots.is_empty() && self.find_descriptions(node)?.is_some() {
                described_nodes.push(node);
            }
            slots.extend(own_slots);
            for slot in other_slots {
                foreign_slots.entry(slot.space).or_default().insert(slot);
            }
        }
        if described_nodes.len() > 1 {
            return Err(self.build_ambiguity_error(name, &described_nodes)?);
        }
        let mut foreign_counts = Vec::new();
        for space_slots in foreign_slots.values() {
            if let Some(slot) = space_slots.first() {
                foreign_counts.push((self.load_record(*slot)?.space, space_slots.len()));
            }
        }
        if let Some((other_space, _)) = foreign_counts.first().filter(|_| slots.is_empty()) {
            self.scope.check_write(other_space)?;
            let advice = format!("it is in `{other_space}`; name that space");
            return Err(Error::invalid("entity", name, advice));
        }
        let own_records =
            slots.into_iter().map(|slot| self.load_record(slot)).collect::<Result<_>>()?;
        Ok(EntityRecords { own_records, foreign_counts })
    }

    /// The entity with this id if there is one, else every entity with this name or alias.
    fn find_removal_targets(&self, name: &str) -> Result<Vec<Node>> {
        let mut nodes = self.find_known_nodes(name)?;
        for &namespace in &self.namespaces {
            let key_node = Node { namespace, key: names::hash_entity(name) };
            let is_described = !self.load_description_rows(key_node)?.is_empty();
            if is_described && self.load_name(key_node)?.1.is_some() {
                let identified_node = self.resolve_node(namespace, key_node.key)?;
                nodes.retain(|node| node.namespace != namespace || *node == identified_node);
            }
        }
        Ok(nodes)
    }

    fn list_node_slots(&self, node: Node) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for &key in self.load_equivalence_class(node)?.iter() {
            let rows = self.load_description_rows(Node { key, ..node })?;
            slots.extend(rows.iter().map(|row| row.slot));
        }
        self.for_each_class_triple(node, |_, rows| {
            slots.extend(rows.iter().map(|row| row.slot));
            Ok(())
        })?;
        Ok(slots)
    }
}
