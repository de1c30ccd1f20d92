//! Shows facts under the current names of their entities.
//!
//! An assertion is never edited, so it keeps the names that its entities had when it was made. An
//! entity with an id can be renamed since, and the new name is substituted on reading.

use std::cell::RefCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use trilith_core::store::Slot;
use trilith_core::{Detail, Fact, Record, Result, Space};

use super::description::find_current_name;
use super::{GraphView, Node};
use crate::index::names::{self, is_same_name};
use crate::index::{EntityNamespace, Relation, SecondaryIndexKind};

/// Caches a view's lookups of current names.
#[derive(Default)]
pub(super) struct NameCache {
    current_names: RefCell<HashMap<Node, Option<CurrentName>>>,
}

#[derive(Clone)]
struct CurrentName {
    name: String,
    /// Whether the looked-up key is a former name that became an alias, and not the entity's id.
    is_for_alias: bool,
}

/// A name as `UpdateHistory::former_name_hashes` stores it.
pub(crate) fn hash_former_name(name: &str) -> String {
    format_hash(names::hash_entity(name))
}

fn format_hash(hash: i64) -> String {
    format!("{hash:016x}")
}

impl GraphView<'_> {
    /// Substitutes the current names of renamed entities in `record`, the assertion at `slot`.
    ///
    /// The assertion still identifies the same entities: a replaced name becomes the id.
    pub(crate) fn apply_current_names(&self, slot: Slot, record: &mut Record) -> Result<()> {
        let Detail::Assertion(assertion) = &mut record.content.detail else { return Ok(()) };
        if !self.has_entity_ids {
            return Ok(());
        }
        let namespace = EntityNamespace::from_space(slot.space, &record.space);
        let has_default_sentence = record.content.text == assertion.format_default_sentence();
        let is_merge = Relation::from_name(&assertion.relation).is_same_as();
        let mut replacements = Vec::new();
        for (name, id) in [
            (&mut assertion.subject, &mut assertion.subject_id),
            (&mut assertion.object, &mut assertion.object_id),
        ] {
            let key = names::hash_entity(id.as_ref().unwrap_or(name));
            let stated_name = name.clone();
            if let Some(current) = self.find_current_name(Node { namespace, key })?
                && !(is_merge && current.is_for_alias)
                && !is_same_name(&current.name, name)
            {
                id.get_or_insert_with(|| stated_name.clone());
                *name = current.name;
            }
            replacements.push((stated_name, name.clone()));
        }
        if has_default_sentence {
            record.content.text = assertion.format_default_sentence();
        } else if replacements.iter().any(|(stated_name, name)| stated_name != name) {
            record.content.text = replace_names(&record.content.text, replacements);
        }
        Ok(())
    }

    /// The entity described at `slot` and its name, if some of its facts may use another name.
    pub fn find_renamed_entity(&self, slot: Slot) -> Result<Option<(Node, String)>> {
        let record = self.load_record(slot)?;
        let Some(profile) = record.content.profile().filter(|profile| profile.id.is_some()) else {
            return Ok(None);
        };
        let namespace = EntityNamespace::from_space(slot.space, &record.space);
        let key = names::hash_entity(profile.identity());
        // An import replaces a description without a history, so one fact is compared as well.
        let is_renamed = !profile.history.former_name_hashes.is_empty()
            || (self.find_asserted_name(Node { namespace, key })?)
                .is_some_and(|(name, _)| !is_same_name(&name, &profile.name));
        if !is_renamed {
            return Ok(None);
        }
        Ok(Some((self.resolve_node(namespace, key)?, profile.name.clone())))
    }

    /// Gives each end of `fact` that uses a renamed entity's new name that entity's id.
    ///
    /// Otherwise the new name would start a second entity, whose values replace none of the first.
    pub fn assign_renamed_ids(&self, space: &Space, fact: &mut Fact) -> Result<()> {
        if !self.has_entity_ids || Relation::from_name(&fact.relation).is_same_as() {
            return Ok(());
        }
        let Some(namespace) = self.find_namespace(space)? else { return Ok(()) };
        for (name, id) in
            [(&fact.subject, &mut fact.subject_id), (&fact.object, &mut fact.object_id)]
        {
            if id.is_none() {
                *id = self.find_renamed_id(Node { namespace, key: names::hash_entity(name) })?;
            }
        }
        Ok(())
    }

    /// The id of the only entity with the name `name_node`, if that entity has been renamed.
    fn find_renamed_id(&self, name_node: Node) -> Result<Option<String>> {
        let name_rows = self.load_index_rows(name_node, SecondaryIndexKind::Name)?;
        let Some(first) = name_rows.first() else { return Ok(None) };
        if name_rows.iter().any(|other| other.entity != first.entity) || self.is_known(name_node)? {
            return Ok(None);
        }
        let rows = self.load_description_rows(Node { key: first.entity, ..name_node })?;
        let mut profiles = self.load_descriptions(&rows)?.into_iter().map(|stored| stored.profile);
        let renamed = profiles.find(|profile| !profile.history.former_name_hashes.is_empty());
        Ok(renamed.and_then(|profile| profile.id))
    }

    fn find_current_name(&self, key_node: Node) -> Result<Option<CurrentName>> {
        if let Some(current) = self.name_cache.current_names.borrow().get(&key_node) {
            return Ok(current.clone());
        }
        let current = self.load_current_name(key_node)?;
        self.name_cache.current_names.borrow_mut().insert(key_node, current.clone());
        Ok(current)
    }

    fn load_current_name(&self, node: Node) -> Result<Option<CurrentName>> {
        let mut rows = self.load_description_rows(node)?;
        let is_for_alias = rows.is_empty();
        if is_for_alias && self.has_aliases(node)? {
            rows = self.load_description_rows(self.resolve_node(node.namespace, node.key)?)?;
        }
        let descriptions = self.load_descriptions(&rows)?;
        let mut former_name_hashes = (descriptions.iter())
            .flat_map(|description| &description.profile.history.former_name_hashes);
        if is_for_alias && !former_name_hashes.any(|hash| *hash == format_hash(node.key)) {
            return Ok(None);
        }
        let profile = find_current_name(&descriptions).map(|description| &description.profile);
        let profile = profile.filter(|profile| profile.id.is_some() && !profile.name.is_empty());
        Ok(profile.map(|profile| CurrentName { name: profile.name.clone(), is_for_alias }))
    }
}

/// Replaces each whole-word occurrence of a stated name in `sentence` with its current name.
fn replace_names(sentence: &str, mut replacements: Vec<(String, String)>) -> String {
    // The longest match wins, so "Acme" is replaced neither in "Acme Cloud" nor in its own new name.
    let current_names = Vec::from_iter(replacements.iter().map(|(_, name)| name.clone()));
    replacements.extend(current_names.into_iter().map(|name| (name.clone(), name)));
    replacements.retain(|(stated_name, _)| !stated_name.is_empty());
    replacements.sort_by_key(|(stated_name, _)| Reverse(stated_name.len()));

    let mut replaced = String::with_capacity(sentence.len());
    let mut position = 0;
    while let Some(character) = sentence[position..].chars().next() {
        let replacement = replacements.iter().find(|(stated_name, _)| {
            sentence[position..].starts_with(stated_name)
                && is_word_boundary(sentence, position)
                && is_word_boundary(sentence, position + stated_name.len())
        });
        match replacement {
            Some((stated_name, name)) => {
                replaced.push_str(name);
                position += stated_name.len();
            }
            None => {
                replaced.push(character);
                position += character.len_utf8();
            }
        }
    }
    replaced
}

/// Scripts without case, such as Chinese, may have no spaces, so only cased letters and digits join.
fn is_word_boundary(text: &str, position: usize) -> bool {
    let is_joining = |character: char| {
        character.is_lowercase() || character.is_uppercase() || character.is_numeric()
    };
    !(text[..position].ends_with(is_joining) && text[position..].starts_with(is_joining))
}
