//! Code that is generic over `GraphStore`, run on a handle's graph and on a wrapper around one.

use trilith::jiff::civil::{Date, date};
use trilith::parts::GraphStore;
use trilith::{
    Entity, EntityQuery, Error, Fact, FactChange, FactQuery, KnownEntity, KnownFact, Memory,
    RecordId, Result, SingleValuedRelation, Subgraph, Walk, When,
};

/// Records a new job, which ends the person's previous job.
fn record_job(
    graph: &impl GraphStore,
    person: &str,
    employer: &str,
    start: Date,
) -> Result<RecordId> {
    graph.assert_fact(Fact::new(person, "works_at", employer).since(start).single_valued())
}

fn list_employers(graph: &impl GraphStore, person: &str) -> Result<Vec<String>> {
    let facts = graph.list_facts(&FactQuery::about(person).relation("works_at").history())?;
    Ok(facts.into_iter().map(|fact| fact.object).collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let piper = Memory::open(&directory)?.agent("piper")?;

    let graph = piper.graph();
    record_job(&graph, "Ana", "Acme", date(2021, 5, 1))?;
    assert_eq!(list_employers(&graph, "Ana")?, ["Acme"]);

    let restricted = RelationAllowlist { inner: graph, relations: &["works_at"] };
    record_job(&restricted, "Ana", "Globex", date(2024, 3, 1))?;
    let employers = list_employers(&restricted, "Ana")?;
    println!("Ana's employers: {employers:?}");
    assert_eq!(employers, ["Acme", "Globex"]);

    let error = restricted.assert_fact(Fact::new("Ana", "earns", "90,000")).unwrap_err();
    println!("The wrapper refuses: {error}");
    assert!(matches!(error, Error::Invalid { .. }));
    assert_eq!(restricted.list_facts(&FactQuery::about("Ana").relation("earns"))?, []);
    Ok(())
}

/// A wrapper that refuses a fact unless its relation is one of `relations`.
struct RelationAllowlist<G> {
    inner: G,
    relations: &'static [&'static str],
}

impl<G> RelationAllowlist<G> {
    fn check_relation(&self, fact: &Fact) -> Result<()> {
        if self.relations.contains(&fact.relation.as_str()) {
            return Ok(());
        }
        let advice = format!("use one of: {}", self.relations.join(", "));
        Err(Error::invalid("relation", &fact.relation, advice))
    }
}

impl<G: GraphStore> GraphStore for RelationAllowlist<G> {
    fn assert_fact(&self, fact: Fact) -> Result<RecordId> {
        self.check_relation(&fact)?;
        self.inner.assert_fact(fact)
    }

    fn assert_facts(&self, facts: Vec<Fact>) -> Result<u64> {
        for fact in &facts {
            self.check_relation(fact)?;
        }
        self.inner.assert_facts(facts)
    }

    fn end_fact(&self, id: RecordId, at: Option<When>) -> Result<()> {
        self.inner.end_fact(id, at)
    }

    fn retract_fact(&self, id: RecordId) -> Result<()> {
        self.inner.retract_fact(id)
    }

    fn declare_single_valued(&self, relation: &str) -> Result<()> {
        self.inner.declare_single_valued(relation)
    }

    fn undeclare_single_valued(&self, relation: &str) -> Result<()> {
        self.inner.undeclare_single_valued(relation)
    }

    fn describe_entity(&self, entity: Entity) -> Result<RecordId> {
        self.inner.describe_entity(entity)
    }

    fn remove_entity(&self, name_or_id: &str) -> Result<()> {
        self.inner.remove_entity(name_or_id)
    }

    fn list_single_valued(&self) -> Result<Vec<SingleValuedRelation>> {
        self.inner.list_single_valued()
    }

    fn list_facts(&self, query: &FactQuery) -> Result<Vec<KnownFact>> {
        self.inner.list_facts(query)
    }

    fn list_changes(&self, query: &FactQuery, since: When, until: When) -> Result<Vec<FactChange>> {
        self.inner.list_changes(query, since, until)
    }

    fn list_entities(&self, query: &EntityQuery) -> Result<Vec<KnownEntity>> {
        self.inner.list_entities(query)
    }

    fn find_mentioned_entities(&self, text: &str) -> Result<Vec<KnownEntity>> {
        self.inner.find_mentioned_entities(text)
    }

    fn walk_graph(&self, walk: &Walk) -> Result<Subgraph> {
        self.inner.walk_graph(walk)
    }

    fn find_path(&self, walk: &Walk, destination: &str) -> Result<Subgraph> {
        self.inner.find_path(walk, destination)
    }
}
