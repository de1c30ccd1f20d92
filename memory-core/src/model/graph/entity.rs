//! Entities, which are the subjects and objects of facts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{EntityField, UpdateHistory};
use crate::model::{Moment, When};

/// The description of an entity. An entity that facts name exists without one.
///
/// As an update, it changes only the fields that it sets or [clears](Entity::clear).
///
/// ```
/// # use trilith_core::Entity;
/// let acme = Entity::new("Acme").of_type("client").tag("retail").attribute("seats", 40);
/// assert_eq!(acme.profile.attributes["seats"], 40);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Entity {
    /// The name, type, tags and attributes.
    #[serde(flatten)]
    pub profile: Profile,
    /// Free text, which recall searches.
    #[serde(default)]
    pub description: String,
    /// When the entity was created or occurred. By default, when it was first described.
    #[serde(default)]
    pub at: Option<When>,
    /// The fields to clear before the others are set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clear: Vec<EntityField>,
}

/// An entity's name, type, tags and attributes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Profile {
    /// The name, which identifies the entity unless it has an id.
    pub name: String,
    /// An identifier, for entities whose names are not unique.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The type, such as `client`.
    #[serde(default, rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    /// The tags, which queries match exactly.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Values without history. Store a value that changes over time as a fact instead.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, Value>,
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "UpdateHistory::is_empty")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub history: UpdateHistory,
}

impl Profile {
    /// The id if there is one, or else the name.
    pub fn identity(&self) -> &str {
        self.id.as_ref().unwrap_or(&self.name)
    }

    pub(crate) fn searchable_text(&self, description: &str) -> String {
        let mut text = [&self.name, description, &self.tags.join(" ")].join("\n");
        for (name, value) in &self.attributes {
            text.extend(["\n", name, " ", &format_attribute_value(value)]);
        }
        text
    }
}

impl Entity {
    /// Creates an entity with only a name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { profile: Profile { name: name.into(), ..Profile::default() }, ..Self::default() }
    }

    /// Identifies the entity by `id` instead of its name.
    #[must_use]
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.profile.id = Some(id.into());
        self
    }

    /// Sets the type.
    #[must_use]
    pub fn of_type(mut self, name: impl Into<String>) -> Self {
        self.profile.type_name = Some(name.into());
        self
    }

    /// Adds a tag.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.profile.tags.push(tag.into());
        self
    }

    /// Sets an attribute.
    #[must_use]
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.profile.attributes.insert(name.into(), value.into());
        self
    }

    /// Sets the description.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Clears a stored field. To replace the tags, clear [`EntityField::Tags`] and add the new ones.
    #[must_use]
    pub fn clear(mut self, field: EntityField) -> Self {
        self.clear.push(field);
        self
    }
}

/// An entity as a reader sees it: the merge of all readable descriptions under all of its names.
///
/// The tags are the union. For any other field, the value that was set last is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct KnownEntity {
    /// The name, type, tags and attributes.
    #[serde(flatten)]
    pub profile: Profile,
    /// Free text.
    pub description: String,
    /// The names of the entities that were merged into this one.
    pub aliases: Vec<String>,
    /// When the entity was created or occurred. `None` if only facts name it.
    pub at: Option<Moment>,
    /// Whether the entity is in a person's or a room's own space, and not in the groups.
    pub private: bool,
}

impl KnownEntity {
    /// A short summary, such as "Acme (client; retail; seats: 40): Pays late."
    pub fn summary(&self) -> String {
        let Profile { name, type_name, tags, attributes, .. } = &self.profile;
        let attributes = attributes
            .iter()
            .map(|(name, value)| format!("{name}: {}", format_attribute_value(value)));
        let details: Vec<_> = type_name.iter().chain(tags).cloned().chain(attributes).collect();
        let mut summary = name.clone();
        if !details.is_empty() {
            summary.extend([" (", &details.join("; "), ")"]);
        }
        if !self.description.is_empty() {
            summary.extend([": ", &self.description]);
        }
        summary
    }
}

/// Formats `value` as JSON, but a string without its quotes.
fn format_attribute_value(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A filter for listing entities. The default matches all entities that have a description.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EntityQuery {
    /// Only entities with this name, alias or id, including those without a description.
    pub name: Option<String>,
    /// Only entities of this type.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// Only entities with all these tags.
    pub tags: Vec<String>,
    /// Only entities with all these attributes.
    pub attributes: BTreeMap<String, Value>,
}

impl EntityQuery {
    /// Creates a query for the entities with this name, alias or id.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..Self::default() }
    }

    /// Requires the type `name`.
    #[must_use]
    pub fn of_type(self, name: impl Into<String>) -> Self {
        Self { type_name: Some(name.into()), ..self }
    }

    /// Requires `tag`.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }
}
