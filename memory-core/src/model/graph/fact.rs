//! Facts, as callers assert them and as readers receive them. `assertion.rs` has the stored form.

use serde::{Deserialize, Serialize};

use crate::model::{Moment, Name, RecordId, When};

/// A fact to assert.
///
/// ```
/// # use trilith_core::Fact;
/// let fact = Fact::new("Ines", "lives_in", "Porto")
///     .since(jiff::civil::date(2024, 3, 1))
///     .sentence("Ines moved back to Porto");
/// assert_eq!(fact.from.unwrap().to_string(), "2024-03-01");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Fact {
    /// The entity that the fact is about. Names are matched regardless of case and spacing.
    pub subject: String,
    /// The relation between the subject and the object, such as `works_at`.
    pub relation: String,
    /// Another entity, or a value.
    pub object: String,
    /// The subject's id, if it has one. The name is then used only for display.
    #[serde(default)]
    pub subject_id: Option<String>,
    /// The object's id, if it has one.
    #[serde(default)]
    pub object_id: Option<String>,
    /// The fact as a sentence. By default, the subject, relation and object joined with spaces.
    #[serde(default)]
    pub sentence: Option<String>,
    /// The start of validity. By default, the fact holds now and its start is unknown.
    #[serde(default)]
    pub from: Option<When>,
    /// The end of validity. A year, a month or a day is included to its end.
    #[serde(default)]
    pub until: Option<When>,
    /// When the fact was learned. By default, now.
    #[serde(default)]
    pub learned: Option<When>,
    /// The episodes or messages from which the fact was derived.
    #[serde(default)]
    pub sources: Vec<RecordId>,
    /// Whether this subject has one value of this relation at a time. See [`Fact::single_valued`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub single_valued: bool,
}

impl Fact {
    /// The relation that merges two entities while it holds.
    pub const SAME_AS: &str = "same_as";

    /// Creates a fact that holds now.
    pub fn new(
        subject: impl Into<String>,
        relation: impl Into<String>,
        object: impl Into<String>,
    ) -> Self {
        Self {
            subject: subject.into(),
            relation: relation.into(),
            object: object.into(),
            subject_id: None,
            object_id: None,
            sentence: None,
            from: None,
            until: None,
            learned: None,
            sources: Vec::new(),
            single_valued: false,
        }
    }

    /// Sets the start of validity.
    #[must_use]
    pub fn since(self, from: impl Into<When>) -> Self {
        Self { from: Some(from.into()), ..self }
    }

    /// Sets the end of validity.
    #[must_use]
    pub fn until(self, until: impl Into<When>) -> Self {
        Self { until: Some(until.into()), ..self }
    }

    /// Backdates the time at which the fact was learned.
    #[must_use]
    pub fn learned(self, learned: impl Into<When>) -> Self {
        Self { learned: Some(learned.into()), ..self }
    }

    /// Sets the sentence that recall shows.
    #[must_use]
    pub fn sentence(self, sentence: impl Into<String>) -> Self {
        Self { sentence: Some(sentence.into()), ..self }
    }

    /// Makes each new value of this subject and relation end the previous value.
    ///
    /// Other subjects are not affected, and the effect lasts until this fact is retracted or erased.
    #[must_use]
    pub fn single_valued(self) -> Self {
        Self { single_valued: true, ..self }
    }

    /// Adds a source record. The fact is erased with the last of its sources.
    #[must_use]
    pub fn source(mut self, source: RecordId) -> Self {
        self.sources.push(source);
        self
    }
}

/// A fact over one continuous interval, derived from the assertions that the reader may see.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KnownFact {
    /// The id of the first assertion.
    pub id: RecordId,
    /// The subject's name.
    pub subject: String,
    /// The relation.
    pub relation: String,
    /// The object's name, or a value.
    pub object: String,
    /// The subject's id, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_id: Option<String>,
    /// The object's id, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object_id: Option<String>,
    /// The most recently specified sentence.
    pub sentence: String,
    /// The start of validity, if known.
    pub from: Option<When>,
    /// The end of validity, if known. It can be in the future.
    pub until: Option<When>,
    /// The fact's group, unless it is private to a participant or a room.
    pub group: Option<Name>,
    /// The agent that first asserted the fact.
    pub author: Option<String>,
    /// When the fact was first asserted.
    pub learned: Moment,
    /// The source episodes and messages that the reader may see.
    pub sources: Vec<RecordId>,
}

/// A declaration that every subject has one value of a relation at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SingleValuedRelation {
    /// The relation, as it was spelled in the declaration.
    pub relation: String,
    /// The group with the declaration, unless it is private to a participant or a room.
    pub group: Option<Name>,
}

/// The start of a fact, its end, or its replacement by another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FactChange {
    /// The time of the change. For a fact with no known start, when it was learned.
    pub at: When,
    /// The fact that stopped.
    pub before: Option<KnownFact>,
    /// The fact that started.
    pub after: Option<KnownFact>,
}
