//! A renamed entity keeps its facts, which show and are found under the new name.

use serde_json::json;
use trilith::{Entity, Fact, FactQuery, Handle, RecordId};

use crate::entity_updates::call_knowledge;
use crate::support::{Fixture, Result, recall_texts};

/// Describes "Tern" with the id `ship-1`, asserts `fact`, and renames the entity to "Petrel".
fn rename_after_asserting(memory: &Fixture, fact: Fact) -> Result<RecordId> {
    let main = memory.main_agent();
    main.graph().describe(Entity::new("Tern").id("ship-1"))?;
    let id = main.graph().assert(fact)?.id;
    memory.advance_hours(1);
    main.graph().describe(Entity::new("Petrel").id("ship-1"))?;
    Ok(id)
}

fn build_fact_with_id(object: &str) -> Fact {
    let mut fact = Fact::new("Tern", "docks_at", object);
    fact.subject_id = Some("ship-1".into());
    fact
}

fn list_sentences(handle: &Handle, subject: &str) -> Vec<String> {
    let facts = handle.graph().facts(&FactQuery::about(subject).relation("docks_at")).unwrap();
    facts.into_iter().map(|fact| fact.sentence).collect()
}

#[test]
fn replaces_only_the_entitys_own_name_in_a_sentence() -> Result {
    let memory = Fixture::new();
    let fact = build_fact_with_id("Tern Quay").sentence("Tern's berth is Tern Quay, near Ternate");
    rename_after_asserting(&memory, fact)?;
    let expected = "Petrel's berth is Tern Quay, near Ternate";
    assert_eq!(list_sentences(&memory.main_agent(), "Petrel"), [expected]);
    Ok(())
}

#[test]
fn recall_finds_a_fact_by_the_new_name() -> Result {
    let memory = Fixture::new();
    rename_after_asserting(&memory, build_fact_with_id("Bergen"))?;
    let hits = recall_texts(&memory.main_agent(), "Tell me about Petrel");
    assert!(hits.contains(&"Petrel docks at Bergen".into()), "{hits:?}");
    Ok(())
}

#[test]
fn shows_a_pinned_fact_under_the_new_name() -> Result {
    let memory = Fixture::new();
    memory.main_agent().pin(rename_after_asserting(&memory, build_fact_with_id("Bergen"))?)?;
    assert_eq!(memory.main_agent().recall("weather")?.pinned[0].text, "Petrel docks at Bergen");
    Ok(())
}

#[test]
fn keeps_facts_that_used_the_old_name_without_the_id() -> Result {
    let memory = Fixture::new();
    rename_after_asserting(&memory, Fact::new("Tern", "docks_at", "Bergen"))?;
    assert_eq!(list_sentences(&memory.main_agent(), "Petrel"), ["Petrel docks at Bergen"]);
    Ok(())
}

#[test]
fn ends_a_fact_of_a_renamed_entity_that_had_no_id() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().describe(Entity::new("Tern"))?;
    let id = main.graph().assert(Fact::new("Tern", "docks_at", "Bergen"))?.id;
    call_knowledge(&main, &json!({"action": "update", "node_id": "Tern", "title": "Petrel"}));
    assert_eq!(list_sentences(&main, "Petrel"), ["Petrel docks at Bergen"]);

    memory.advance_hours(1);
    main.graph().end(id)?;
    memory.advance_hours(1);
    assert!(list_sentences(&main, "Petrel").is_empty());
    Ok(())
}
