//! The operations on entities and their names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{Entity, EntityQuery, FactQuery, KnownEntity, KnownFact, Record, Result};

use super::graph::Target;
use super::op::{Effect, Id, Op};
use crate::api::{Handle, Unmerged};
use crate::erase::Forgotten;
use crate::write::Receipt;

const MAX_EPISODES: usize = 20;

/// A list of entities.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entities {
    /// The entities that match the query.
    pub entities: Vec<KnownEntity>,
}

impl Op for EntityQuery {
    type Response = Entities;

    const NAME: &'static str = "entities";
    const DESCRIPTION: &'static str = "Lists the entities with a name, a type, tags or attributes.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<Entities> {
        Ok(Entities { entities: handle.graph().entities(&self)? })
    }
}

/// A request for the details of an entity.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ShowEntity {
    /// The name, alias or id of the entity.
    pub entity: String,
}

impl ShowEntity {
    /// Creates the request.
    pub fn new(entity: impl Into<String>) -> Self {
        Self { entity: entity.into() }
    }
}

/// An entity with its facts and episodes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EntityDetails {
    /// The entity's description.
    pub entity: KnownEntity,
    /// The entity's facts, past and present.
    pub facts: Vec<KnownFact>,
    /// The newest episodes that mention the entity.
    pub episodes: Vec<Record>,
    /// Whether older episodes were omitted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

impl Op for ShowEntity {
    type Response = EntityDetails;

    const NAME: &'static str = "entity";
    const DESCRIPTION: &'static str =
        "Returns an entity with its facts and its latest 20 episodes.";
    const EFFECT: Effect = Effect::Reads;

    fn execute(self, handle: &Handle) -> Result<EntityDetails> {
        let graph = handle.graph();
        let entity = graph.entity(&self.entity)?;
        let facts = graph.facts(&FactQuery::involving(&self.entity).history())?;
        let mut episodes = graph.episodes(&self.entity, MAX_EPISODES + 1)?;
        let truncated = episodes.len() > MAX_EPISODES;
        episodes.truncate(MAX_EPISODES);
        Ok(EntityDetails { entity, facts, episodes, truncated })
    }
}

/// A request to create or update an entity's description.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Describe {
    /// The entity's name, and the fields to set or clear.
    pub entity: Entity,
    /// The space that stores the description.
    #[serde(default)]
    pub to: Target,
}

impl Describe {
    /// Creates the request.
    pub fn new(entity: Entity) -> Self {
        Self { entity, to: Target::Own }
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for Describe {
    type Response = Receipt;

    const NAME: &'static str = "describe";
    const DESCRIPTION: &'static str = "Updates the given fields of an entity's description.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<Receipt> {
        self.to.open_graph(handle)?.describe(self.entity)
    }
}

/// A request to erase an entity from one space.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RemoveEntity {
    /// The name or id of the entity.
    pub entity: String,
    /// The space to erase the entity from.
    #[serde(default)]
    pub from: Target,
}

impl RemoveEntity {
    /// Creates the request.
    pub fn new(entity: impl Into<String>) -> Self {
        Self { entity: entity.into(), from: Target::Own }
    }

    /// Sets [`from`](field@Self::from).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.from = target;
        self
    }
}

impl Op for RemoveEntity {
    type Response = Forgotten;

    const NAME: &'static str = "remove_entity";
    const DESCRIPTION: &'static str =
        "Erases an entity's description and its facts from one space.";
    const EFFECT: Effect = Effect::Erases;

    fn execute(self, handle: &Handle) -> Result<Forgotten> {
        self.from.open_graph(handle)?.remove_entity(&self.entity)
    }
}

/// A request to add a name to an entity.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Alias {
    /// The new name.
    pub alias: String,
    /// The name or id of the entity.
    pub entity: String,
    /// The space that stores the alias.
    #[serde(default)]
    pub to: Target,
}

impl Alias {
    /// Creates the request.
    pub fn new(alias: impl Into<String>, entity: impl Into<String>) -> Self {
        Self { alias: alias.into(), entity: entity.into(), to: Target::Own }
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for Alias {
    type Response = Id;

    const NAME: &'static str = "alias";
    const DESCRIPTION: &'static str = "Gives an entity another name.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Id> {
        Ok(Id { id: self.to.open_graph(handle)?.alias(&self.alias, &self.entity)? })
    }
}

/// A request to merge two entities.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Merge {
    /// The entity whose name becomes an alias.
    pub entity: String,
    /// The entity that keeps its name.
    pub into: String,
    /// The space that stores the merge.
    #[serde(default)]
    pub to: Target,
}

impl Merge {
    /// Creates the request.
    pub fn new(entity: impl Into<String>, into: impl Into<String>) -> Self {
        Self { entity: entity.into(), into: into.into(), to: Target::Own }
    }

    /// Sets [`to`](field@Self::to).
    #[must_use]
    pub fn target(mut self, target: Target) -> Self {
        self.to = target;
        self
    }
}

impl Op for Merge {
    type Response = Id;

    const NAME: &'static str = "merge";
    const DESCRIPTION: &'static str = "Merges one entity into another.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Id> {
        Ok(Id { id: self.to.open_graph(handle)?.merge(&self.entity, &self.into)? })
    }
}

/// A request to undo a merge or an alias.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Unmerge {
    /// The name that became an alias.
    pub entity: String,
}

impl Unmerge {
    /// Creates the request.
    pub fn new(entity: impl Into<String>) -> Self {
        Self { entity: entity.into() }
    }
}

impl Op for Unmerge {
    type Response = Unmerged;

    const NAME: &'static str = "unmerge";
    const DESCRIPTION: &'static str = "Undoes a merge or an alias.";
    const EFFECT: Effect = Effect::Adds;

    fn execute(self, handle: &Handle) -> Result<Unmerged> {
        handle.graph().unmerge(&self.entity)
    }
}
