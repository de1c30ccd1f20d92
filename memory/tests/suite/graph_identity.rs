//! Operations apply to the fact or entity that a reader sees, whichever records it consists of.

use serde_json::json;
use trilith::{Entity, Error, Fact, FactQuery, Handle};

use crate::entity_updates::call_knowledge;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

fn list_pinned(handle: &Handle) -> Vec<String> {
    handle.recall("hello").unwrap().pinned.into_iter().map(|hit| hit.text).collect()
}

fn build_residence(subject: &str, city: &str, year: &str) -> Fact {
    Fact::new(subject, "lives_in", city).since(parse_time(year)).single_valued()
}

#[test]
fn forgetting_an_entity_hit_erases_the_descriptions_of_its_aliases() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().describe(Entity::new("Tern Ltd").description("nearly bankrupt"))?;
    let id = main.graph().describe(Entity::new("Tern").tag("client"))?.id;
    main.graph().merge("Tern Ltd", "Tern")?;
    main.forget(id)?;
    assert!(!memory.contains_on_disk("nearly bankrupt"));
    Ok(())
}

#[test]
fn forgetting_an_entity_hit_reports_another_groups_description() -> Result {
    let memory = Fixture::new();
    let (main, piper) = (memory.main_agent(), memory.agent("piper")?);
    let foreign_id = piper.graph().describe(Entity::new("Tern").description("pays late"))?.id;
    let id = main.graph().describe(Entity::new("Tern").tag("client"))?.id;
    let expected = format!("the description {foreign_id} in `group/piper`");
    assert_eq!(main.forget(id)?.unreachable, [expected]);
    assert_eq!(main.graph().entity("Tern")?.description, "pays late");
    Ok(())
}

#[test]
fn removing_a_node_reports_another_groups_description() -> Result {
    let memory = Fixture::new();
    let (main, piper) = (memory.main_agent(), memory.agent("piper")?);
    main.graph().describe(Entity::new("Tern").id("ship-1"))?;
    piper.graph().describe(Entity::new("ship-1").tag("ferry"))?;
    let result = main.knowledge().call(&json!({"action": "remove", "node_id": "ship-1"}))?;
    assert!(result.output.contains("`group/piper` still describes it"), "{result:?}");
    Ok(())
}

#[test]
fn a_fact_stays_pinned_until_its_last_source_is_forgotten() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let sources = [main.graph().log("first visit")?.id, main.graph().log("second visit")?.id];
    for source in sources {
        let mut fact = Fact::new("Ana", "avoids", "peanuts");
        fact.sources.push(source);
        main.pin(main.graph().assert(fact)?.id)?;
        memory.advance_hours(1);
    }
    main.forget(sources[0])?;
    assert_eq!(list_pinned(&main), ["Ana avoids peanuts"]);
    main.forget(sources[1])?;
    assert_eq!(list_pinned(&main), NO_TEXTS);
    Ok(())
}

#[test]
fn a_value_stays_pinned_when_the_value_that_it_replaced_is_forgotten() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let old_id = main.graph().assert(build_residence("Ana", "Porto", "2019"))?.id;
    main.pin(old_id)?;
    let new_id = main.graph().assert(build_residence("Ana", "Oslo", "2021"))?.id;
    main.forget(old_id)?;
    assert_eq!(list_pinned(&main), ["Ana lives in Oslo"]);
    main.unpin(new_id)?;
    assert_eq!(list_pinned(&main), NO_TEXTS);
    Ok(())
}

#[test]
fn unpins_by_the_id_of_another_groups_newer_value() -> Result {
    let memory = Fixture::new();
    let (main, piper) = (memory.main_agent(), memory.agent("piper")?);
    main.pin(main.graph().assert(build_residence("Ana", "Porto", "2019"))?.id)?;
    let new_id = piper.graph().assert(build_residence("Ana", "Oslo", "2021"))?.id;
    assert!(matches!(piper.unpin(new_id), Err(Error::Denied { .. })));
    main.unpin(new_id)?;
    assert_eq!(list_pinned(&main), NO_TEXTS);
    Ok(())
}

#[test]
fn a_value_under_a_new_name_replaces_one_from_before_the_rename() -> Result {
    for id in ["Ana Reis", "person-1"] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        let graph = main.graph();
        graph.describe(Entity::new("Ana Reis").id(id))?;
        graph.assert(build_residence("Ana Reis", "Porto", "2019"))?;
        graph.describe(Entity::new("Ana Berg").id(id))?;
        graph.assert(build_residence("Ana Berg", "Oslo", "2021"))?;
        let facts = graph.facts(&FactQuery::about("Ana Berg").relation("lives_in"))?;
        assert_eq!(Vec::from_iter(facts.iter().map(|fact| &fact.object)), ["Oslo"], "{id}");
    }
    Ok(())
}

#[test]
fn unmerge_refuses_a_name_that_two_merged_entities_have() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let graph = main.graph();
    for (id, full_name) in [("sam-1", "Sam Ode"), ("sam-2", "Sam Lee")] {
        graph.describe(Entity::new("Sam").id(id))?;
        graph.describe(Entity::new(full_name))?;
        graph.merge(id, full_name)?;
    }
    assert!(matches!(graph.unmerge("Sam"), Err(Error::Invalid { .. })));
    graph.unmerge("sam-1")?;
    assert_eq!(graph.entity("Sam Ode")?.aliases, NO_TEXTS);
    assert_eq!(graph.entity("Sam Lee")?.aliases, ["Sam"]);
    Ok(())
}

#[test]
fn unmerging_a_shared_entity_keeps_a_private_merge_of_the_same_name() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    for (graph, name) in [(owner.graph(), "Sam Ode"), (owner.graph().private()?, "Sam Lee")] {
        graph.describe(Entity::new(name))?;
        graph.alias("Sam", name)?;
    }
    owner.graph().unmerge("Sam")?;
    assert_eq!(owner.graph().entity("Sam Ode")?.aliases, NO_TEXTS);
    assert_eq!(owner.graph().entity("Sam Lee")?.aliases, ["Sam"]);
    Ok(())
}

#[test]
fn knowledge_ignores_type_that_another_group_has_overridden() -> Result {
    let memory = Fixture::new();
    let (main, piper) = (memory.main_agent(), memory.agent("piper")?);
    main.graph().describe(Entity::new("Dana").of_type("contact"))?;
    memory.advance_hours(1);
    piper.graph().describe(Entity::new("Dana").of_type("expert"))?;
    for (node_type, expected_count) in [("contact", 0), ("expert", 1)] {
        let search =
            json!({"action": "search", "query": "Dana", "filters": {"node_type": node_type}});
        assert_eq!(call_knowledge(&main, &search)["count"], expected_count, "{node_type}");
    }
    let statistics = call_knowledge(&main, &json!({"action": "graph_stats"}));
    assert_eq!(statistics["nodes_by_type"], json!({"expert": 1}));
    Ok(())
}
