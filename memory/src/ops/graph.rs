//! The operations that log episodes and traverse the graph, and the [`Target`] of every graph write.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Result, Subgraph, Walk};

use super::op::{Effect, Op};
use crate::api::{Episode, Graph, Handle};
use crate::write::Receipt;

/// The space that a write to the graph changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The agent's group or, if the session may not write there, the session's own space.
    #[default]
    Own,
    /// The session's own space.
    Private,
    /// The group with this name.
    Group(String),
}

impl Target {
    pub(super) fn open_graph<'a>(&self, handle: &'a Handle) -> Result<Graph<'a>> {
        match self {
            Self::Own => Ok(handle.graph()),
            Self::Private => handle.graph().private(),
            Self::Group(name) => handle.graph().group(name),
        }
    }
}

/// A request to store an episode.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Log {
    /// The episode to store.
    pub episode: Episode,
    /// The space that stores the episode.
    #[serde(default)]
    pub to: Target,
}

impl Log {
    /// Creates the request.
    pub fn new(episode: Episode) -> Self {
        Self { episode, to: Target::Own }
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for Log {
    type Response = Receipt;

    const NAME: &'static str = "log";
    const DESCRIPTION: &'static str = "Stores an episode: an event described in free text.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Receipt> {
        self.to.open_graph(handle)?.log(self.episode)
    }
}

impl Op for Walk {
    type Response = Subgraph;

    const NAME: &'static str = "walk";
    const DESCRIPTION: &'static str =
        "Returns the entities and facts within a number of hops of an entity.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Subgraph> {
        handle.graph().walk(self)
    }
}

/// A request for a shortest path between two entities.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FindPath {
    /// The start entity, and the facts that the path may follow.
    pub from: Walk,
    /// The name or id of the end entity.
    pub to: String,
}

impl FindPath {
    /// Creates the request.
    pub fn new(from: Walk, to: impl Into<String>) -> Self {
        Self { from, to: to.into() }
    }
}

impl Op for FindPath {
    type Response = Subgraph;

    const NAME: &'static str = "path";
    const DESCRIPTION: &'static str = "Returns a shortest chain of facts between two entities.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Subgraph> {
        handle.graph().path(self.from, &self.to)
    }
}
