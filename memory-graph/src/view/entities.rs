//! Looks up one entity: its descriptions, its current name, and its merged `KnownEntity`.

use std::cmp::Reverse;

use trilith_core::store::{Slot, StoredRecord};
use trilith_core::{Detail, Error, Fact, KnownEntity, Result, Space};

use super::description::{find_current_name, merge_descriptions};
use super::{GraphView, Node};
use crate::index::rows::{self, DescriptionRow};
use crate::index::{EntityNamespace, build_index_mismatch_error, names};

/// The indexed columns of an entity's descriptions, which need no record to be read.
#[derive(Clone, Debug)]
pub struct EntityDescriptions {
    /// The described entity.
    pub node: Node,
    /// The surviving entity's rows before those of its aliases, each newest first. Never empty.
    pub(crate) rows: Vec<DescriptionRow>,
    pub(crate) type_hash: Option<i64>,
}

impl EntityDescriptions {
    /// The entity's `at`, in microseconds.
    pub fn created_at(&self) -> i64 {
        self.rows[0].at
    }

    /// Whether the entity's current type is `type_name`.
    pub fn has_type(&self, type_name: &str) -> bool {
        self.type_hash == Some(names::hash_entity(type_name))
    }

    /// The slots of the description records.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.rows.iter().map(|row| row.slot)
    }
}

impl GraphView<'_> {
    /// The descriptions of `node` and of its aliases, if there are any.
    pub fn find_descriptions(&self, node: Node) -> Result<Option<EntityDescriptions>> {
        let mut rows = Vec::new();
        for &key in self.load_equivalence_class(node)?.iter() {
            rows.extend(self.load_description_rows(Node { key, ..node })?);
        }
        rows.sort_unstable_by_key(|row| (row.entity != node.key, Reverse(row.tick)));
        let mut type_hash = rows.iter().find_map(|row| row.type_hash);
        // If the descriptions disagree, only their records have the tick at which each type was set.
        if rows.iter().any(|row| row.type_hash.is_some() && row.type_hash != type_hash) {
            let entity = merge_descriptions(node.key, &self.load_descriptions(&rows)?);
            type_hash = entity.profile.type_name.as_deref().map(names::hash_entity);
        }
        Ok((!rows.is_empty()).then_some(EntityDescriptions { node, rows, type_hash }))
    }

    /// The descriptions of the entity that has this `id`, or has no id and this name.
    pub fn find_descriptions_by_id(&self, id: &str) -> Result<Option<EntityDescriptions>> {
        for &namespace in self.namespaces.iter().rev() {
            let node = self.resolve_node(namespace, names::hash_entity(id))?;
            if let Some(descriptions) = self.find_descriptions(node)? {
                return Ok(Some(descriptions));
            }
        }
        Ok(None)
    }

    /// Whether `node` has a description or an assertion.
    pub fn is_known(&self, node: Node) -> Result<bool> {
        Ok(rows::find_any_assertion(self.snapshot, node.namespace, node.key)?.is_some()
            || self.find_descriptions(node)?.is_some())
    }

    /// The known entities that have `name` as their name, alias or id.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is none.
    pub fn find_known_nodes(&self, name: &str) -> Result<Vec<Node>> {
        let mut known_nodes = Vec::new();
        for node in self.resolve_name(name)? {
            if self.is_known(node)? {
                known_nodes.push(node);
            }
        }
        if known_nodes.is_empty() {
            return Err(Error::NotFound { what: "entity", name: name.into() });
        }
        Ok(known_nodes)
    }

    /// The name and id of the only entity that `name` refers to in the namespace of `space`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is none, or [`Error::Invalid`] if there are several.
    pub fn resolve_unique_entity(
        &self,
        space: &Space,
        name: &str,
    ) -> Result<(String, Option<String>)> {
        let namespace = self.find_namespace(space)?;
        let mut nodes = self.find_known_nodes(name)?;
        nodes.retain(|node| Some(node.namespace) == namespace);
        let Some(&first_node) = nodes.first() else {
            return Err(Error::NotFound { what: "entity", name: name.into() });
        };
        // The key of `name` itself is preferred, so that `unmerge(name)` can undo a merge of it.
        let name_node = Node { key: names::hash_entity(name), ..first_node };
        if self.is_known(name_node)? {
            let key = self.find_linked_entity(name_node)?.unwrap_or(name_node.key);
            return self.load_name(Node { key, ..name_node });
        }
        if nodes.len() > 1 {
            return Err(self.build_ambiguity_error(name, &nodes)?);
        }
        self.load_name(first_node)
    }

    /// Fails if the `same_as` fact `merge` would merge an entity into itself or into its own alias.
    pub fn check_merge(&self, space: &Space, merge: &Fact) -> Result<()> {
        let Some(namespace) = self.find_namespace(space)? else { return Ok(()) };
        let absorbed = merge.subject_id.as_ref().unwrap_or(&merge.subject);
        let survivor = merge.object_id.as_ref().unwrap_or(&merge.object);
        let absorbed_key = names::hash_entity(absorbed);
        if self.resolve_node(namespace, names::hash_entity(survivor))?.key != absorbed_key {
            return Ok(());
        }
        let advice = if names::hash_entity(survivor) == absorbed_key {
            "an entity cannot be merged into itself".into()
        } else {
            format!("`{survivor}` is already merged into it; unmerge `{survivor}` first")
        };
        Err(Error::invalid("entity", absorbed, advice))
    }

    /// The error for a `name` that all of `nodes` have. It lists the first few ids.
    pub(crate) fn build_ambiguity_error(&self, name: &str, nodes: &[Node]) -> Result<Error> {
        const MAX_LISTED_IDS: usize = 5;
        let mut ids = Vec::new();
        for node in nodes.iter().take(MAX_LISTED_IDS) {
            ids.extend(self.load_name(*node)?.1);
        }
        let advice = format!(
            "{} entities have this name; give an id, such as {}",
            nodes.len(),
            ids.join(", ")
        );
        Ok(Error::invalid("entity", name, advice))
    }

    /// Reads the entity `node`, if it is known.
    pub fn load_entity(&self, node: Node) -> Result<Option<KnownEntity>> {
        let rows = match self.find_descriptions(node)? {
            Some(descriptions) => descriptions.rows,
            None if self.is_known(node)? => Vec::new(),
            None => return Ok(None),
        };
        self.build_entity(node, &rows).map(Some)
    }

    /// Reads the entity that `descriptions` describe.
    pub fn load_described_entity(&self, descriptions: &EntityDescriptions) -> Result<KnownEntity> {
        self.build_entity(descriptions.node, &descriptions.rows)
    }

    /// Reads the entity that a description record is about, merged with its other descriptions.
    pub fn load_entity_for_record(
        &self,
        StoredRecord { slot, record }: &StoredRecord,
    ) -> Result<Option<(Node, KnownEntity)>> {
        let Some(profile) = record.content.profile() else { return Ok(None) };
        let namespace = EntityNamespace::from_space(slot.space, &record.space);
        let node = self.resolve_node(namespace, names::hash_entity(profile.identity()))?;
        Ok(self.load_entity(node)?.map(|entity| (node, entity)))
    }

    fn build_entity(&self, node: Node, rows: &[DescriptionRow]) -> Result<KnownEntity> {
        let descriptions = self.load_descriptions(rows)?;
        let mut entity = merge_descriptions(node.key, &descriptions);
        entity.private = node.namespace != EntityNamespace::GROUPS;

        let own_count = rows.iter().take_while(|row| row.entity == node.key).count();
        let own_descriptions = &descriptions[..own_count];
        (entity.profile.name, entity.profile.id) = match find_current_name(own_descriptions) {
            Some(current) => (current.profile.name.clone(), current.profile.id.clone()),
            None => self.load_name(node)?,
        };
        for &key in &self.load_equivalence_class(node)?[1..] {
            entity.aliases.push(self.load_name(Node { key, ..node })?.0);
        }
        entity.aliases.retain(|alias| !names::is_same_name(alias, &entity.profile.name));
        entity.aliases.sort();
        Ok(entity)
    }

    /// The current name and the id of `node.key` itself, ignoring merges.
    pub(crate) fn load_name(&self, node: Node) -> Result<(String, Option<String>)> {
        let descriptions = self.load_descriptions(&self.load_description_rows(node)?)?;
        match find_current_name(&descriptions) {
            Some(current) => Ok((current.profile.name.clone(), current.profile.id.clone())),
            None => self.find_asserted_name(node)?.ok_or_else(build_index_mismatch_error),
        }
    }

    /// The name and the id that any one assertion gives `node.key`.
    pub(super) fn find_asserted_name(
        &self,
        node: Node,
    ) -> Result<Option<(String, Option<String>)>> {
        let assertion = rows::find_any_assertion(self.snapshot, node.namespace, node.key)?;
        let Some((slot, is_subject)) = assertion else { return Ok(None) };
        match self.load_record(slot)?.content.detail {
            Detail::Assertion(fact) if is_subject => Ok(Some((fact.subject, fact.subject_id))),
            Detail::Assertion(fact) => Ok(Some((fact.object, fact.object_id))),
            _ => Err(build_index_mismatch_error()),
        }
    }
}
