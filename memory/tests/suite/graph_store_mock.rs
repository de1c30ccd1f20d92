//! A host can mock `GraphStore`. This file stops compiling if a result type cannot be constructed.

use trilith::parts::GraphStore;
use trilith::{
    Entity, EntityQuery, Error, Fact, FactChange, FactQuery, KnownEntity, KnownFact, Link,
    RecordId, Result, SingleValuedRelation, Subgraph, Vertex, Walk, When,
};

/// A graph with the one fact "Ana works at Acme".
struct MockGraph;

impl GraphStore for MockGraph {
    fn assert_fact(&self, _: Fact) -> Result<RecordId> {
        Ok(RecordId::from_bytes([1; 16]))
    }

    fn assert_facts(&self, _: Vec<Fact>) -> Result<u64> {
        Ok(0)
    }

    fn end_fact(&self, _: RecordId, _: Option<When>) -> Result<()> {
        Ok(())
    }

    fn retract_fact(&self, _: RecordId) -> Result<()> {
        Ok(())
    }

    fn declare_single_valued(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn undeclare_single_valued(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn describe_entity(&self, _: Entity) -> Result<RecordId> {
        Ok(RecordId::from_bytes([2; 16]))
    }

    fn remove_entity(&self, name_or_id: &str) -> Result<()> {
        Err(Error::NotFound { what: "entity", name: name_or_id.into() })
    }

    fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>> {
        Ok(vec![SingleValuedRelation { relation: "works_at".into(), group: None }])
    }

    fn list_facts(&self, _: &FactQuery) -> Result<Vec<KnownFact>> {
        let id = RecordId::from_bytes([1; 16]);
        Ok(vec![KnownFact {
            id,
            subject: "Ana".into(),
            relation: "works_at".into(),
            object: "Acme".into(),
            subject_id: None,
            object_id: None,
            sentence: "Ana works at Acme".into(),
            from: Some("2021".parse()?),
            until: None,
            group: Some("piper".parse()?),
            author: None,
            learned: "2026-06-15T12:00:00Z".parse()?,
            sources: Vec::new(),
        }])
    }

    fn list_changes(&self, query: &FactQuery, since: When, _: When) -> Result<Vec<FactChange>> {
        let after = self.list_facts(query)?.pop();
        Ok(vec![FactChange { at: since, before: None, after }])
    }

    fn list_entities(&self, _: &EntityQuery) -> Result<Vec<KnownEntity>> {
        let mut entity = KnownEntity::default();
        entity.profile.name = "Ana".into();
        Ok(vec![entity])
    }

    fn find_mentioned_entities(&self, _: &str) -> Result<Vec<KnownEntity>> {
        Ok(Vec::new())
    }

    fn walk_graph(&self, _: &Walk) -> Result<Subgraph> {
        let entities = [("Ana", 0), ("Acme", 1)].map(|(name, hops)| Vertex {
            name: name.into(),
            id: None,
            hops,
        });
        let fact = self.list_facts(&FactQuery::default())?.remove(0);
        let links = vec![Link { subject: 0, object: 1, fact }];
        Ok(Subgraph { entities: entities.into(), links, truncated: false })
    }

    fn find_path(&self, _: &Walk, _: &str) -> Result<Subgraph> {
        Ok(Subgraph::default())
    }
}

#[test]
fn mock_is_usable_as_trait_object() -> Result<()> {
    let graph: Box<dyn GraphStore> = Box::new(MockGraph);
    assert_eq!(graph.walk_graph(&Walk::from("Ana"))?.links[0].fact.object, "Acme");
    Ok(())
}
