//! Graph traversal: the request, the resulting subgraph, and its Mermaid rendering.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::model::{KnownFact, When};

/// A traversal: the start entity, the facts to follow, and the limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Walk {
    /// The name, alias or id of the entity to start from.
    pub entity: String,
    /// The maximum depth. By default 1, and 6 for a path.
    pub hops: Option<usize>,
    /// The direction in which to follow facts.
    pub direction: Direction,
    /// Only facts with this relation.
    pub relation: Option<String>,
    /// Follow the facts that held at this time. By default, now.
    pub as_of: Option<When>,
    /// Ignore assertions learned after this time.
    pub known_at: Option<When>,
    /// The maximum number of facts to follow from one entity, for each relation and direction. By
    /// default 25, and 1,000 for a path.
    pub fan_out: Option<usize>,
    /// The maximum total number of facts to follow. By default 100, and 50,000 for a path.
    pub limit: Option<usize>,
}

/// The direction in which a traversal follows a fact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// From the subject to the object.
    Out,
    /// From the object to the subject.
    In,
    /// Both directions.
    #[default]
    Both,
}

impl Default for Walk {
    fn default() -> Self {
        Self::new("")
    }
}

impl<T: Into<String>> From<T> for Walk {
    fn from(entity: T) -> Self {
        Self::new(entity)
    }
}

impl Walk {
    /// Creates a traversal that starts at `entity`, with the default limits.
    pub fn new(entity: impl Into<String>) -> Self {
        Self {
            entity: entity.into(),
            hops: None,
            direction: Direction::Both,
            relation: None,
            as_of: None,
            known_at: None,
            fan_out: None,
            limit: None,
        }
    }

    /// Sets the maximum depth.
    #[must_use]
    pub fn hops(self, hops: usize) -> Self {
        Self { hops: Some(hops), ..self }
    }

    /// Sets the direction in which to follow facts.
    #[must_use]
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Follows only facts with `relation`.
    #[must_use]
    pub fn relation(self, relation: impl Into<String>) -> Self {
        Self { relation: Some(relation.into()), ..self }
    }

    /// Follows the facts that held at `time`.
    #[must_use]
    pub fn as_of(self, time: impl Into<When>) -> Self {
        Self { as_of: Some(time.into()), ..self }
    }
}

/// A set of entities and the facts between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Subgraph {
    /// The entities, nearest first.
    pub entities: Vec<Vertex>,
    /// The facts, nearest first. For a path, in path order, and empty if there is no path.
    pub links: Vec<Link>,
    /// Whether `fan_out` or `limit` left facts out, or `hops` ended the search for a path early.
    pub truncated: bool,
}

/// An entity within a [`Subgraph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Vertex {
    /// The entity's name.
    pub name: String,
    /// The entity's id, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The distance from the start entity, in facts.
    pub hops: usize,
}

/// A fact within a [`Subgraph`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Link {
    /// The index of the subject in `entities`.
    pub subject: usize,
    /// The index of the object in `entities`.
    pub object: usize,
    /// The fact.
    pub fact: KnownFact,
}

impl Subgraph {
    /// Renders a Mermaid flowchart. Names are escaped, so none is parsed as syntax or HTML. A
    /// truncated subgraph gets an extra node that says so.
    pub fn to_mermaid(&self) -> String {
        let mut chart = String::from("flowchart LR\n");
        // Writing to a string cannot fail.
        for (index, entity) in self.entities.iter().enumerate() {
            let _ = writeln!(chart, "    n{index}[\"{}\"]", escape_label(&entity.name));
        }
        for Link { subject, object, fact } in &self.links {
            let _ = writeln!(
                chart,
                "    n{subject} -->|\"{}\"| n{object}",
                escape_label(&fact.relation)
            );
        }
        if self.truncated {
            chart.push_str("    truncated>\"Truncated: some facts were left out\"]\n");
        }
        chart
    }
}

fn escape_label(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_alphanumeric() || " _-.,".contains(c) => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    if text.is_empty() { " ".into() } else { text.chars().map(escape).collect() }
}
