//! Finds and counts entities by name, type, tags and attributes, through the secondary index.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use trilith_core::store::Slot;
use trilith_core::{EntityQuery, KnownEntity, Profile, Result};

use crate::index::rows::{self, SecondaryIndexRow};
use crate::index::{SecondaryIndexKind, names};
use crate::view::{GraphView, Node};

impl GraphView<'_> {
    /// The entities that match `query`, newest first.
    pub fn list_entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>> {
        let mut entities = Vec::new();
        for node in self.find_nodes(query)? {
            let entity = self.load_entity(node)?;
            entities.extend(entity.filter(|entity| has_current_values(entity, query)));
        }
        entities.sort_by_cached_key(|entity| {
            let time = entity.at.map(|at| at.timestamp());
            (Reverse(time), entity.profile.identity().to_owned(), entity.private)
        });
        Ok(entities)
    }

    /// The nodes that match `query`. Without `query.name`, only described entities match.
    pub fn find_nodes(&self, query: &EntityQuery) -> Result<HashSet<Node>> {
        let named_nodes = match &query.name {
            Some(name) => Some(HashSet::from_iter(self.resolve_name(name)?)),
            None => None,
        };
        match (self.find_field_matches(query)?, named_nodes) {
            (Some(matches), Some(named_nodes)) => {
                let nodes = matches.into_iter().map(|(node, _)| node);
                Ok(nodes.filter(|node| named_nodes.contains(node)).collect())
            }
            (Some(matches), None) => Ok(matches.into_iter().map(|(node, _)| node).collect()),
            (None, Some(named_nodes)) => Ok(named_nodes),
            (None, None) => self.list_described_nodes(),
        }
    }

    /// The slots of descriptions of the entities that have the type, tags and attributes of `query`.
    pub fn find_description_slots(&self, query: &EntityQuery) -> Result<HashSet<Slot>> {
        let matches = self.find_field_matches(query)?.unwrap_or_default();
        Ok(matches.into_iter().map(|(_, row)| row.slot).collect())
    }

    /// The types in use, each with its number of entities, most frequent first.
    pub fn count_entities_by_type(&self) -> Result<Vec<(String, usize)>> {
        let rows = self.load_resolved_index_rows(SecondaryIndexKind::Type, None)?;
        let mut row_counts = HashMap::<Node, usize>::default();
        for (node, _) in &rows {
            *row_counts.entry(*node).or_default() += 1;
        }
        // Several descriptions can give one entity a type, and only one of those is current.
        let mut current_rows = Vec::with_capacity(rows.len());
        for (node, row) in rows {
            let is_overridden = row_counts[&node] > 1
                && (self.find_descriptions(node)?)
                    .is_some_and(|descriptions| descriptions.type_hash != Some(row.name));
            if !is_overridden {
                current_rows.push((node, row));
            }
        }
        self.count_by_name(current_rows, usize::MAX, |profile, _| profile.type_name)
    }

    /// The `limit` most frequent tags, each with its number of entities.
    pub fn count_entities_by_tag(&self, limit: usize) -> Result<Vec<(String, usize)>> {
        let rows = self.load_resolved_index_rows(SecondaryIndexKind::Tag, None)?;
        self.count_by_name(rows, limit, |profile, hash| {
            profile.tags.into_iter().find(|tag| names::hash_tag(tag) == hash)
        })
    }

    /// Counts the nodes of the `limit` most frequent names in `rows`.
    ///
    /// The index has only hashes, so `find_text` takes each name from one description that has it.
    fn count_by_name(
        &self,
        rows: Vec<(Node, SecondaryIndexRow)>,
        limit: usize,
        find_text: fn(Profile, i64) -> Option<String>,
    ) -> Result<Vec<(String, usize)>> {
        let mut groups = HashMap::<i64, (Slot, HashSet<Node>)>::default();
        for (node, row) in rows {
            let (_, nodes) = groups.entry(row.name).or_insert((row.slot, HashSet::default()));
            nodes.insert(node);
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_unstable_by_key(|(hash, (_, nodes))| (Reverse(nodes.len()), *hash));

        let mut counts = Vec::new();
        for (hash, (slot, nodes)) in groups.into_iter().take(limit) {
            let profile = self.load_record(slot)?.content.profile().cloned();
            if let Some(name) = profile.and_then(|profile| find_text(profile, hash)) {
                counts.push((name, nodes.len()));
            }
        }
        counts.sort_by_cached_key(|(name, count)| (Reverse(*count), name.clone()));
        Ok(counts)
    }

    fn list_described_nodes(&self) -> Result<HashSet<Node>> {
        let mut nodes = HashSet::default();
        for &namespace in &self.namespaces {
            for row in rows::load_description_rows(self.snapshot, namespace, None)? {
                nodes.insert(self.resolve_node(namespace, row.entity)?);
            }
        }
        Ok(nodes)
    }

    /// The nodes that have the type, attributes and tags of `query`, with their rows for the last
    /// of those conditions. `None` if `query` has no such condition.
    fn find_field_matches(
        &self,
        query: &EntityQuery,
    ) -> Result<Option<Vec<(Node, SecondaryIndexRow)>>> {
        let mut conditions = Vec::new();
        if let Some(type_name) = &query.type_name {
            conditions.push((SecondaryIndexKind::Type, names::hash_entity(type_name)));
        }
        for (name, value) in &query.attributes {
            conditions.push((SecondaryIndexKind::Attribute, names::hash_attribute(name, value)));
        }
        for tag in &query.tags {
            conditions.push((SecondaryIndexKind::Tag, names::hash_tag(tag)));
        }
        let mut matches: Option<Vec<(Node, SecondaryIndexRow)>> = None;
        for (kind, name) in conditions {
            let mut rows = self.load_resolved_index_rows(kind, Some(name))?;
            if let Some(previous_matches) = matches {
                let nodes: HashSet<_> = previous_matches.iter().map(|(node, _)| *node).collect();
                rows.retain(|(node, _)| nodes.contains(node));
            }
            matches = Some(rows);
        }
        Ok(matches)
    }

    /// The index rows of all readable namespaces, each with the node of its entity.
    fn load_resolved_index_rows(
        &self,
        kind: SecondaryIndexKind,
        name: Option<i64>,
    ) -> Result<Vec<(Node, SecondaryIndexRow)>> {
        let mut resolved_rows = Vec::new();
        for &namespace in &self.namespaces {
            for row in rows::load_index_rows(self.snapshot, namespace, kind, name)? {
                resolved_rows.push((self.resolve_node(namespace, row.entity)?, row));
            }
        }
        Ok(resolved_rows)
    }
}

/// Whether an entity has the type and attribute values of `query`.
///
/// The index also matches a value that another group has since overridden.
pub fn has_current_values(KnownEntity { profile, .. }: &KnownEntity, query: &EntityQuery) -> bool {
    let hash_type = |type_name: &Option<String>| type_name.as_deref().map(names::hash_entity);
    (query.type_name.is_none() || hash_type(&query.type_name) == hash_type(&profile.type_name))
        && query.attributes.iter().all(|(name, value)| profile.attributes.get(name) == Some(value))
}
