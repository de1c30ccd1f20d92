//! `GraphStore` for `Graph`.
//!
//! Each method calls the inherent one, so writes go through `RecordWriter` and removals through
//! `Eraser`. Where both have one name, `Graph::name` resolves to the inherent method.

use trilith_core::{
    Entity, EntityQuery, Fact, FactChange, FactQuery, GraphStore, KnownEntity, KnownFact, RecordId,
    Result, SingleValuedRelation, Subgraph, Walk, When,
};

use super::Graph;

impl GraphStore for Graph<'_> {
    fn assert_fact(&self, fact: Fact) -> Result<RecordId> {
        Ok(self.assert(fact)?.id)
    }

    fn assert_facts(&self, facts: Vec<Fact>) -> Result<u64> {
        Ok(self.assert_all(facts)?.added)
    }

    fn end_fact(&self, id: RecordId, at: Option<When>) -> Result<()> {
        match at {
            Some(at) => self.end_at(id, at),
            None => self.end(id),
        }
    }

    fn retract_fact(&self, id: RecordId) -> Result<()> {
        self.retract(id)
    }

    fn declare_single_valued(&self, relation: &str) -> Result<()> {
        Graph::declare_single_valued(self, relation)
    }

    fn undeclare_single_valued(&self, relation: &str) -> Result<()> {
        Graph::undeclare_single_valued(self, relation)
    }

    fn describe_entity(&self, entity: Entity) -> Result<RecordId> {
        Ok(self.describe(entity)?.id)
    }

    fn remove_entity(&self, name_or_id: &str) -> Result<()> {
        Graph::remove_entity(self, name_or_id).map(drop)
    }

    fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>> {
        Graph::list_single_valued(self)
    }

    fn list_facts(&self, query: &FactQuery) -> Result<Vec<KnownFact>> {
        self.facts(query)
    }

    fn list_changes(&self, query: &FactQuery, since: When, until: When) -> Result<Vec<FactChange>> {
        self.changes(query, since, until)
    }

    fn list_entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>> {
        self.entities(query)
    }

    fn find_mentioned_entities(&self, text: &str) -> Result<Vec<KnownEntity>> {
        self.mentioned_in(text)
    }

    fn walk_graph(&self, walk: &Walk) -> Result<Subgraph> {
        self.walk(walk.clone())
    }

    fn find_path(&self, walk: &Walk, destination: &str) -> Result<Subgraph> {
        self.path(walk.clone(), destination)
    }
}
