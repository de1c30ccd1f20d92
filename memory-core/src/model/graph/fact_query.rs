//! [`FactQuery`], a bitemporal filter: `as_of` is valid time, and `known_at` is transaction time.

use serde::{Deserialize, Serialize};

use crate::model::When;

/// A filter for listing facts. The default matches all facts that hold now.
///
/// ```
/// # use trilith_core::FactQuery;
/// let query = FactQuery::about("Ines").relation("lives_in").as_of(jiff::civil::date(2022, 6, 1));
/// assert!(!query.history);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FactQuery {
    /// Only facts with this subject.
    pub subject: Option<String>,
    /// Only facts with this relation.
    pub relation: Option<String>,
    /// Only facts with this object.
    pub object: Option<String>,
    /// Only facts with this entity as their subject or object.
    pub entity: Option<String>,
    /// Only facts that held at this time. A year, a month or a day means its last instant.
    pub as_of: Option<When>,
    /// Ignore assertions learned after this time. It is also the default for `as_of`.
    pub known_at: Option<When>,
    /// Return every interval, past and future, and ignore `as_of`.
    pub history: bool,
}

impl FactQuery {
    /// Creates a query for the facts about `subject`.
    pub fn about(subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..Self::default() }
    }

    /// Creates a query for the facts with `entity` as their subject or object.
    pub fn involving(entity: impl Into<String>) -> Self {
        Self { entity: Some(entity.into()), ..Self::default() }
    }

    /// Requires `relation`.
    #[must_use]
    pub fn relation(self, relation: impl Into<String>) -> Self {
        Self { relation: Some(relation.into()), ..self }
    }

    /// Requires `object`.
    #[must_use]
    pub fn object(self, object: impl Into<String>) -> Self {
        Self { object: Some(object.into()), ..self }
    }

    /// Returns the facts that held at `time`.
    #[must_use]
    pub fn as_of(self, time: impl Into<When>) -> Self {
        Self { as_of: Some(time.into()), ..self }
    }

    /// Ignores the assertions learned after `time`.
    #[must_use]
    pub fn known_at(self, time: impl Into<When>) -> Self {
        Self { known_at: Some(time.into()), ..self }
    }

    /// Returns every interval, past and future.
    #[must_use]
    pub fn history(self) -> Self {
        Self { history: true, ..self }
    }
}
