//! An update of an entity changes only the fields that it gives.

use serde_json::{Value, json};
use trilith::{Entity, EntityField, EntityQuery, Error, Fact, Handle};

use crate::support::{Fixture, Result};

pub fn call_knowledge(handle: &Handle, arguments: &Value) -> Value {
    let result = handle.knowledge().call(arguments).unwrap();
    match result.error {
        Some(error) => json!({"error": error}),
        None => result.output.parse().unwrap_or(result.output.into()),
    }
}

pub fn capture_node(handle: &Handle, node_type: &str, title: &str) -> String {
    let node = json!({
        "action": "capture", "node_type": node_type, "title": title, "content": "Notes",
        "tags": ["old"], "source_project": "atlas",
    });
    call_knowledge(handle, &node)["node_id"].as_str().unwrap().into()
}

fn build_mill() -> Entity {
    Entity::new("Mill").description("Grinds rye").of_type("site").tag("wet").attribute("wheels", 2)
}

fn get_summary(handle: &Handle, name: &str) -> String {
    handle.graph().entity(name).unwrap().summary()
}

#[test]
fn keeps_the_fields_that_an_update_omits() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().describe(build_mill())?;
    memory
        .main_agent()
        .graph()
        .describe(Entity::new("Mill").tag("listed").attribute("floors", 3))?;
    let expected = "Mill (site; wet; listed; floors: 3; wheels: 2): Grinds rye";
    assert_eq!(get_summary(&memory.main_agent(), "mill"), expected);
    Ok(())
}

#[test]
fn clears_only_the_named_field() -> Result {
    for (field, expected) in [
        ("description", "Mill (site; wet; wheels: 2)"),
        ("type", "Mill (wet; wheels: 2): Grinds rye"),
        ("tag:wet", "Mill (site; wheels: 2): Grinds rye"),
        ("attribute:wheels", "Mill (site; wet): Grinds rye"),
    ] {
        let memory = Fixture::new();
        memory.main_agent().graph().describe(build_mill())?;
        memory.main_agent().graph().describe(Entity::new("Mill").clear(field.parse()?))?;
        assert_eq!(get_summary(&memory.main_agent(), "Mill"), expected);
    }
    Ok(())
}

#[test]
fn refuses_to_clear_a_field_that_only_another_group_has_set() -> Result {
    let memory = Fixture::new();
    memory.agent("piper")?.graph().describe(build_mill())?;
    let result = memory.main_agent().graph().describe(Entity::new("Mill").clear(EntityField::Type));
    assert!(matches!(result, Err(Error::Invalid { advice, .. }) if advice.contains("piper")));
    Ok(())
}

#[test]
fn does_not_restore_value_that_another_group_has_overridden() -> Result {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    piper.graph().describe(build_mill().id("m1"))?;
    knox.graph()
        .describe(Entity::new("Museum").id("m1").of_type("venue").attribute("wheels", 1))?;
    piper.graph().describe(Entity::new("m1").tag("listed"))?;
    assert_eq!(get_summary(&piper, "m1"), "Museum (venue; wet; listed; wheels: 1): Grinds rye");
    assert_eq!(piper.graph().entities(&EntityQuery::default().of_type("site"))?, []);
    Ok(())
}

#[test]
fn updates_the_same_entity_by_name_id_or_alias() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().describe(build_mill().id("m1"))?;
    main.graph().alias("The Old Mill", "m1")?;
    for (wheel_count, address) in [(3, "Mill"), (4, "m1"), (5, "The Old Mill")] {
        main.graph().describe(Entity::new(address).attribute("wheels", wheel_count))?;
        let entities = main.graph().entities(&EntityQuery::default())?;
        let summaries: Vec<_> = entities.iter().map(|entity| entity.summary()).collect();
        assert_eq!(summaries, [format!("Mill (site; wet; wheels: {wheel_count}): Grinds rye")]);
    }
    Ok(())
}

#[test]
fn refuses_to_update_a_name_that_two_entities_have() -> Result {
    let memory = Fixture::new();
    for id in ["m1", "m2"] {
        memory.main_agent().graph().describe(build_mill().id(id))?;
    }
    let result = memory.main_agent().graph().describe(Entity::new("Mill").tag("listed"));
    assert!(matches!(result, Err(Error::Invalid { advice, .. }) if advice.contains("m2")));
    Ok(())
}

#[test]
fn keeps_every_concurrent_update() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let id = capture_node(&main, "lesson", "Mill");
    std::thread::scope(|scope| {
        for thread_index in 0..4 {
            let (main, id) = (&main, &id);
            scope.spawn(move || {
                for round in 0..5 {
                    let update = Entity::new(id).attribute(format!("{thread_index}-{round}"), 1);
                    main.graph().describe(update).unwrap();
                    let content = format!("Round {round}");
                    call_knowledge(
                        main,
                        &json!({"action": "update", "node_id": id, "content": content}),
                    );
                }
            });
        }
    });
    assert_eq!(main.graph().entity(&id)?.profile.attributes.len(), 4 * 5 + 1);
    Ok(())
}

#[test]
fn knowledge_update_ignores_empty_values() {
    let memory = Fixture::new();
    let id = capture_node(&memory.main_agent(), "lesson", "Mill");
    let update = json!({
        "action": "update", "node_id": id, "content": "Dry the rye", "title": " ", "node_type": "",
        "tags": [], "source_project": "", "date": "", "clear": null,
    });
    call_knowledge(&memory.main_agent(), &update);
    let expected = "Mill (lesson; old; source_project: atlas): Dry the rye";
    assert_eq!(get_summary(&memory.main_agent(), &id), expected);
}

#[test]
fn knowledge_update_replaces_tags() {
    let memory = Fixture::new();
    let id = capture_node(&memory.main_agent(), "lesson", "Mill");
    let update = json!({"action": "update", "node_id": id, "tags": "rye, oats"});
    call_knowledge(&memory.main_agent(), &update);
    let expected = "Mill (lesson; rye; oats; source_project: atlas): Notes";
    assert_eq!(get_summary(&memory.main_agent(), &id), expected);
}

#[test]
fn knowledge_update_clears_named_fields() {
    let memory = Fixture::new();
    let id = capture_node(&memory.main_agent(), "lesson", "Mill");
    let update = json!({"action": "update", "node_id": id, "clear": ["content", "source_project"]});
    call_knowledge(&memory.main_agent(), &update);
    let expected = "Mill (lesson; old)";
    assert_eq!(get_summary(&memory.main_agent(), &id), expected);
}

#[test]
fn knowledge_refuses_an_update_without_fields() {
    let memory = Fixture::new();
    let id = capture_node(&memory.main_agent(), "lesson", "Mill");
    let update = json!({"action": "update", "node_id": id, "name": "Barn"});
    let output = call_knowledge(&memory.main_agent(), &update);
    assert!(output["error"].as_str().unwrap().contains("title"), "{output}");
}

#[test]
fn knowledge_unrelate_reports_a_relationship_that_another_group_still_asserts() -> Result {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    let [from_id, to_id] = ["Mill", "Rye"].map(|title| capture_node(&piper, "pattern", title));
    for agent in [&piper, &knox] {
        agent.graph().assert(Fact::new(&from_id, "uses", &to_id))?;
    }
    memory.advance_hours(1);
    let edge =
        json!({"action": "unrelate", "from_id": from_id, "relation": "uses", "to_id": to_id});
    let output = call_knowledge(&piper, &edge);
    assert!(output.as_str().unwrap().contains("knox"), "{output}");
    Ok(())
}

#[test]
fn knowledge_marks_limited_neighbor_list_as_truncated() {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let hub_id = capture_node(&main, "technology", "Hub");
    for title in ["One", "Two"] {
        let from_id = capture_node(&main, "pattern", title);
        let edge =
            json!({"action": "relate", "from_id": from_id, "relation": "uses", "to_id": hub_id});
        call_knowledge(&main, &edge);
    }
    for (limit, expected) in [("1", json!(true)), ("2", Value::Null)] {
        let query = json!({"action": "graph_neighbors", "node_id": hub_id, "limit": limit});
        assert_eq!(call_knowledge(&main, &query)["truncated"], expected);
    }
}

#[test]
fn refuses_to_merge_an_entity_into_its_own_alias() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().describe(build_mill())?;
    main.graph().alias("The Old Mill", "Mill")?;
    assert!(matches!(main.graph().merge("Mill", "The Old Mill"), Err(Error::Invalid { .. })));
    Ok(())
}
