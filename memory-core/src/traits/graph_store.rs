//! The interface of a bitemporal graph.

use crate::model::{
    Entity, EntityQuery, Fact, FactChange, FactQuery, KnownEntity, KnownFact, RecordId, Result,
    SingleValuedRelation, Subgraph, Walk, When,
};

/// Entities, and facts with a valid time (when they held) and a transaction time (when they were
/// learned).
///
/// A value is bound to one caller: it reads the groups that the caller may read, and writes to one
/// of them. `trilith::Graph` and `trilith_graph::SqliteGraph` implement it. A host can implement it
/// too, to wrap or mock either, since every result type can be constructed. Such an implementation
/// does not replace Trilith's storage.
///
/// # Errors
///
/// | Variant of [`Error`](crate::Error) | Cause |
/// |---|---|
/// | `Denied` | The write needs a group that the caller may not write |
/// | `NotFound` | An id or a name matches nothing that the caller may read |
/// | `Invalid`, `TooLarge` | An argument is blank, ambiguous, contradictory or over its limit |
/// | `Forgotten` | The write would replay an erased fact |
///
/// # Example
///
/// ```
/// use trilith_core::{FactQuery, GraphStore, Result};
///
/// fn find_employer(graph: &dyn GraphStore, person: &str) -> Result<Option<String>> {
///     let mut facts = graph.list_facts(&FactQuery::about(person).relation("works_at"))?;
///     Ok(facts.pop().map(|fact| fact.object))
/// }
/// ```
pub trait GraphStore: Send + Sync {
    /// Asserts `fact` and returns its id. A fact that already holds keeps its id.
    fn assert_fact(&self, fact: Fact) -> Result<RecordId>;

    /// Asserts `facts` and returns how many were new. If one is invalid, none is stored.
    fn assert_facts(&self, facts: Vec<Fact>) -> Result<u64>;

    /// Ends the fact `id` at the time `at`, or now. The fact stays in the history.
    fn end_fact(&self, id: RecordId, at: Option<When>) -> Result<()>;

    /// Records that the fact `id` never held. A value that it replaced holds again.
    fn retract_fact(&self, id: RecordId) -> Result<()>;

    /// Declares that each new value of `relation` ends its subject's previous value.
    fn declare_single_valued(&self, relation: &str) -> Result<()>;

    /// Removes the caller's declaration of `relation`.
    fn undeclare_single_valued(&self, relation: &str) -> Result<()>;

    /// Updates the fields that `entity` sets or clears, and returns the id of the description.
    fn describe_entity(&self, entity: Entity) -> Result<RecordId>;

    /// Erases the caller's descriptions of an entity and facts about it, under every alias.
    fn remove_entity(&self, name_or_id: &str) -> Result<()>;

    /// Lists the relations that are declared single-valued, by relation and group.
    fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>>;

    /// Lists the facts that match `query`, by subject, relation and start.
    fn list_facts(&self, query: &FactQuery) -> Result<Vec<KnownFact>>;

    /// Lists the starts and ends, from `since` through `until`, of the facts that match `query`.
    fn list_changes(&self, query: &FactQuery, since: When, until: When) -> Result<Vec<FactChange>>;

    /// Lists the entities that match `query`, newest first.
    fn list_entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>>;

    /// Finds the known entities whose name or alias occurs in `text`.
    fn find_mentioned_entities(&self, text: &str) -> Result<Vec<KnownEntity>>;

    /// Returns the facts within `walk.hops` of `walk.entity`.
    fn walk_graph(&self, walk: &Walk) -> Result<Subgraph>;

    /// Finds a shortest path from `walk.entity` to `destination`. Without one, the result is empty.
    fn find_path(&self, walk: &Walk, destination: &str) -> Result<Subgraph>;
}
