//! The fields of an entity: their names, for clearing them, and the time at which each was last
//! set.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::Error;

/// A part of an entity's description that an update can [clear](crate::Entity::clear).
///
/// As text: `description`, `type`, `tags`, `tag:NAME`, `attributes` or `attribute:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub enum EntityField {
    /// The free text.
    Description,
    /// The type.
    Type,
    /// Every tag.
    Tags,
    /// One tag.
    Tag(String),
    /// Every attribute.
    Attributes,
    /// One attribute, by name.
    Attribute(String),
}

impl fmt::Display for EntityField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Description => f.write_str("description"),
            Self::Type => f.write_str("type"),
            Self::Tags => f.write_str("tags"),
            Self::Tag(tag) => write!(f, "tag:{tag}"),
            Self::Attributes => f.write_str("attributes"),
            Self::Attribute(name) => write!(f, "attribute:{name}"),
        }
    }
}

impl FromStr for EntityField {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.split_once(':')) {
            ("description", _) => Ok(Self::Description),
            ("type", _) => Ok(Self::Type),
            ("tags", _) => Ok(Self::Tags),
            ("attributes", _) => Ok(Self::Attributes),
            (_, Some(("tag", tag))) => Ok(Self::Tag(tag.into())),
            (_, Some(("attribute", name))) => Ok(Self::Attribute(name.into())),
            _ => {
                let advice = "use description, type, tags, tag:NAME, attributes or attribute:NAME";
                Err(Error::invalid("field", text, advice))
            }
        }
    }
}

impl TryFrom<String> for EntityField {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<EntityField> for String {
    fn from(field: EntityField) -> Self {
        field.to_string()
    }
}

/// Metadata about a stored description's earlier versions. It has only hashes and times, no text.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UpdateHistory {
    /// For each field that the last update omitted, the tick of the update that set it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub field_ticks: BTreeMap<String, i64>,
    /// The keys of the fields that were cleared. `field_ticks` has their ticks too.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub cleared_keys: BTreeSet<String>,
    /// The tick of the last version that replaced every field, as an imported one does, or 0.
    /// `None` if that is this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement_tick: Option<i64>,
    /// The hashes of the names that the entity had before it was renamed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub former_name_hashes: Vec<String>,
}

impl UpdateHistory {
    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
