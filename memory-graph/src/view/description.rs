//! One space's stored description of an entity, and the merging of several into a `KnownEntity`.
//!
//! Each field is resolved by the tick at which it was set, not by the tick of its record:
//!
//! ```text
//! tick 1   group a   seats = 4
//! tick 2   group b   seats = 9
//! tick 3   group a   tag retail      (rewrites a's record; seats keeps tick 1, so it stays 9)
//! ```

use std::collections::BTreeMap;

use foldhash::HashSet;
use trilith_core::{Content, Detail, EntityField, KnownEntity, Moment, Profile, Result, Space};

use super::GraphView;
use crate::index::rows::DescriptionRow;
use crate::index::{build_index_mismatch_error, names};

pub(crate) const NAME_KEY: &str = "name";
pub(crate) const TIME_KEY: &str = "at";
const TYPE_KEY: &str = "type";
const TEXT_KEY: &str = "description";

/// The fields of one entity record.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub(crate) space: Space,
    pub(crate) profile: Profile,
    pub(crate) text: String,
    pub(crate) at: Moment,
    /// The tick of the record.
    pub(crate) tick: i64,
}

impl Description {
    pub(crate) fn from_content(space: Space, content: Content, tick: i64) -> Result<Self> {
        let Detail::Entity(profile) = content.detail else {
            return Err(build_index_mismatch_error());
        };
        Ok(Self { space, profile: *profile, text: content.text, at: content.at, tick })
    }

    /// The hash that identifies the described entity.
    pub(crate) fn compute_entity_hash(&self) -> i64 {
        names::hash_entity(self.profile.identity())
    }

    /// The tick of the update that set the field with this key.
    pub(crate) fn get_field_tick(&self, field_key: &str) -> i64 {
        self.profile.history.field_ticks.get(field_key).copied().unwrap_or(self.tick)
    }

    /// The keys of the fields that have a value. Each tag and each attribute is a field.
    pub(crate) fn list_field_keys(&self) -> Vec<String> {
        let fixed_keys = [
            (NAME_KEY, !self.profile.name.is_empty()),
            (TIME_KEY, true),
            (TYPE_KEY, self.profile.type_name.is_some()),
            (TEXT_KEY, !self.text.trim().is_empty()),
        ];
        let set_keys = fixed_keys.into_iter().filter(|(_, is_set)| *is_set);
        let attribute_keys = self.profile.attributes.keys().map(|name| hash_attribute_name(name));
        let tag_keys = self.profile.tags.iter().map(|tag| hash_tag(tag));
        set_keys.map(|(key, _)| key.to_owned()).chain(attribute_keys).chain(tag_keys).collect()
    }

    /// Stores every tick explicitly, since rewriting the record advances the record's tick.
    pub(crate) fn record_field_ticks(&mut self) {
        let cleared_keys = self.profile.history.cleared_keys.iter().cloned();
        let field_keys = self.list_field_keys().into_iter().chain(cleared_keys);
        let field_ticks = field_keys.map(|key| (key.clone(), self.get_field_tick(&key))).collect();
        self.profile.history.field_ticks = field_ticks;
        self.profile.history.replacement_tick.get_or_insert(self.tick);
    }

    /// Removes the text, the type, the tags and the attributes whose keys fail `is_retained`.
    pub(crate) fn retain_fields(&mut self, is_retained: impl Fn(&str) -> bool) {
        if !is_retained(TEXT_KEY) {
            self.text.clear();
        }
        self.profile.type_name.take_if(|_| !is_retained(TYPE_KEY));
        self.profile.tags.retain(|tag| is_retained(&hash_tag(tag)));
        self.profile.attributes.retain(|name, _| is_retained(&hash_attribute_name(name)));
    }

    /// Sets the text and the type if `other` has them, and adds its tags and attributes.
    pub(crate) fn add_fields(&mut self, other: Self) {
        if !other.text.trim().is_empty() {
            self.text = other.text;
        }
        self.profile.type_name = other.profile.type_name.or(self.profile.type_name.take());
        self.profile.tags.extend(other.profile.tags);
        self.profile.attributes.extend(other.profile.attributes);
    }

    /// Clears `fields` at the tick of the next version, after [`Self::record_field_ticks`].
    pub(crate) fn clear_fields(&mut self, fields: &[EntityField]) {
        if fields.is_empty() {
            return;
        }
        let mut cleared_keys = HashSet::from_iter(self.list_field_keys());
        for field in fields {
            self.clear_field(field);
        }
        for remaining_key in self.list_field_keys() {
            cleared_keys.remove(&remaining_key);
        }
        self.profile.history.field_ticks.retain(|key, _| !cleared_keys.contains(key));
        self.profile.history.cleared_keys.extend(cleared_keys);
    }

    pub(crate) fn has_field(&self, field: &EntityField) -> bool {
        let Profile { type_name, tags, attributes, .. } = &self.profile;
        match field {
            EntityField::Description => !self.text.is_empty(),
            EntityField::Type => type_name.is_some(),
            EntityField::Tags => !tags.is_empty(),
            EntityField::Tag(tag) => tags.contains(tag),
            EntityField::Attributes => !attributes.is_empty(),
            EntityField::Attribute(name) => attributes.contains_key(name),
        }
    }

    fn clear_field(&mut self, field: &EntityField) {
        let Profile { type_name, tags, attributes, .. } = &mut self.profile;
        match field {
            EntityField::Description => self.text.clear(),
            EntityField::Type => *type_name = None,
            EntityField::Tags => tags.clear(),
            EntityField::Tag(tag) => tags.retain(|other| other != tag),
            EntityField::Attributes => attributes.clear(),
            EntityField::Attribute(name) => drop(attributes.remove(name)),
        }
    }
}

/// The field key of an attribute. It is a hash because `UpdateHistory` is never masked.
fn hash_attribute_name(name: &str) -> String {
    format!("{:016x}", names::hash_tag(name))
}

fn hash_tag(tag: &str) -> String {
    format!("tag:{:016x}", names::hash_tag(tag))
}

/// The description whose name is current, among descriptions of one entity.
pub(crate) fn find_current_name(descriptions: &[Description]) -> Option<&Description> {
    descriptions.iter().max_by_key(|description| {
        (!description.profile.name.is_empty(), description.get_field_tick(NAME_KEY))
    })
}

/// Merges `descriptions`, in the order of `EntityDescriptions::rows`, into all fields but the names.
///
/// The descriptions of the surviving entity, `entity_hash`, win over those of its aliases.
pub(crate) fn merge_descriptions(entity_hash: i64, descriptions: &[Description]) -> KnownEntity {
    let compute_priority = |description: &Description, field_key: &str| {
        (description.compute_entity_hash() == entity_hash, description.get_field_tick(field_key))
    };
    let find_winner = |field_key: &str, is_set: fn(&Description) -> bool| {
        let candidates = descriptions.iter().filter(|description| is_set(description));
        candidates.max_by_key(|description| compute_priority(description, field_key))
    };
    let mut entity = KnownEntity::default();
    entity.at = descriptions.first().map(|description| description.at);
    if let Some(winner) = find_winner(TEXT_KEY, |description| !description.text.is_empty()) {
        entity.description.clone_from(&winner.text);
    }
    if let Some(winner) =
        find_winner(TYPE_KEY, |description| description.profile.type_name.is_some())
    {
        entity.profile.type_name.clone_from(&winner.profile.type_name);
    }

    let mut seen_tags = HashSet::default();
    let mut attributes = BTreeMap::new();
    for description in descriptions {
        let new_tags = description.profile.tags.iter().filter(|tag| seen_tags.insert(*tag));
        entity.profile.tags.extend(new_tags.cloned());
        for (name, value) in &description.profile.attributes {
            let priority = compute_priority(description, &hash_attribute_name(name));
            let winner = attributes.entry(name).or_insert((priority, value));
            if priority > winner.0 {
                *winner = (priority, value);
            }
        }
    }
    entity.profile.attributes =
        attributes.into_iter().map(|(name, (_, value))| (name.clone(), value.clone())).collect();
    entity
}

impl GraphView<'_> {
    pub(crate) fn load_descriptions(&self, rows: &[DescriptionRow]) -> Result<Vec<Description>> {
        let load_description = |row: &DescriptionRow| {
            let record = self.load_record(row.slot)?;
            Description::from_content(record.space, record.content, row.tick)
        };
        rows.iter().map(load_description).collect()
    }
}
