//! The schemas, the results and the scope of a model's tools.

use serde_json::{Value, json};
use trilith::{Handle, Knowledge, RecordId, Session, ops, tools};

use crate::support::{Fixture, Result};

/// Returns the tool's parsed output, or `{"error": MESSAGE}`.
pub fn call_tool(handle: &Handle, name: &str, arguments: Value) -> Value {
    let result = tools::named(name).unwrap().call(handle, arguments);
    match result.error {
        Some(error) => json!({"error": error}),
        None => result.output.parse().unwrap(),
    }
}

#[track_caller]
fn assert_error_contains(output: &Value, expected: &str) {
    assert!(output["error"].as_str().is_some_and(|error| error.contains(expected)), "{output}");
}

fn search_memory(handle: &Handle, query: &str) -> Vec<Value> {
    let output = call_tool(handle, "memory_search", json!({"query": query, "minScore": 0.01}));
    output["results"].as_array().unwrap().clone()
}

fn get_history(memory: &Fixture, entity: &str) -> Value {
    call_tool(&memory.main_agent(), "memory_history", json!({"entity": entity}))
}

#[track_caller]
fn assert_portable_schema(schema: &Value) {
    const KEYWORDS: [&str; 8] =
        ["type", "description", "enum", "items", "properties", "required", "minimum", "maximum"];
    assert!(schema["type"].is_string(), "{schema}");
    for keyword in schema.as_object().unwrap().keys() {
        assert!(KEYWORDS.contains(&keyword.as_str()), "`{keyword}` in {schema}");
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|map| map.values());
    for subschema in properties.chain(schema.get("items")) {
        assert_portable_schema(subschema);
    }
}

#[test]
fn schemas_use_only_keywords_that_every_provider_accepts() {
    for tool in tools::all() {
        assert_portable_schema(&tool.schema());
    }
}

/// `released_tools.json` has the names and types from `tools/list` of the first release.
#[test]
fn schemas_keep_every_released_argument() -> Result {
    let released_tools: Vec<Value> = serde_json::from_str(include_str!("released_tools.json"))?;
    for released_tool in released_tools {
        let name = released_tool["name"].as_str().unwrap();
        let released_schema = &released_tool["inputSchema"];
        let schema = tools::named(name).unwrap().schema();
        assert_eq!(schema["required"], released_schema["required"], "{name}");
        for (argument, expected) in released_schema["properties"].as_object().unwrap() {
            let actual_type = &schema["properties"][argument]["type"];
            assert_eq!(*actual_type, expected["type"], "{name}.{argument}");
        }
    }
    Ok(())
}

#[test]
fn registry_leaves_knowledge_schema_unchanged() {
    assert_eq!(tools::KNOWLEDGE.schema(), Knowledge::schema());
}

#[test]
fn memory_tools_are_not_api_operations() {
    for tool in tools::MEMORY.iter() {
        assert!(ops::named(tool.name).is_err(), "{}", tool.name);
    }
}

/// Creates `shared/roster.md`, whose lines 202 and 203 mention Acme.
fn create_store_with_roster() -> Result<Fixture> {
    let memory = Fixture::new();
    let roster = format!("# Roster\n{}# Acme\nPiper has Acme\n", "filler\n".repeat(200));
    memory.main_agent().shared().write("roster.md", &roster)?;
    Ok(memory)
}

#[test]
fn snippet_cites_lines_of_file() -> Result {
    let memory = create_store_with_roster()?;
    let results = search_memory(&memory.owner_session(), "Acme");
    assert_eq!(results[0]["path"], "shared/roster.md");
    let expected = "# Acme\nPiper has Acme\n\nSource: shared/roster.md#L202-L203";
    assert_eq!(results[0]["snippet"], expected);
    Ok(())
}

#[test]
fn reads_file_from_given_line() -> Result {
    let memory = create_store_with_roster()?;
    let arguments = json!({"path": "shared/roster.md", "from": 203});
    let page = call_tool(&memory.owner_session(), "memory_get", arguments);
    assert_eq!(page["text"], "Piper has Acme\n");
    Ok(())
}

#[test]
fn reads_120_lines_by_default() -> Result {
    let memory = create_store_with_roster()?;
    let arguments = json!({"path": "shared/roster.md"});
    assert_eq!(call_tool(&memory.owner_session(), "memory_get", arguments)["nextFrom"], 121);
    Ok(())
}

#[test]
fn reads_shared_note_by_its_record_path() {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let note = json!({"text": "Acme rang", "share": true, "subject": null});
    call_tool(&owner, "memory_remember", note);

    let path = search_memory(&owner, "Acme")[0]["path"].take();
    assert!(path.as_str().unwrap().starts_with("record/"), "{path}");
    assert_eq!(call_tool(&owner, "memory_get", json!({"path": path}))["text"], "Acme rang");
}

#[test]
fn rejects_path_with_parent_directory() {
    let memory = Fixture::new();
    let arguments = json!({"path": "../knox/MEMORY.md"});
    let output = call_tool(&memory.owner_session(), "memory_get", arguments);
    assert_error_contains(&output, "without `..`");
}

#[test]
fn cites_private_file_under_shared_separately_from_team_file() -> Result {
    let memory = Fixture::new();
    memory.main_agent().shared().write("plan.md", "The team's kiln plan\n")?;
    memory.main_agent().files().write("shared/plan.md", "My own kiln plan\n")?;
    let results = search_memory(&memory.owner_session(), "kiln plan");
    assert_eq!(results.len(), 2);
    for result in results {
        let arguments = json!({"path": result["citation"]});
        let page = call_tool(&memory.owner_session(), "memory_get", arguments);
        let text = page["text"].as_str().unwrap();
        assert!(result["snippet"].as_str().unwrap().starts_with(text), "{result} gave {text}");
    }
    Ok(())
}

/// Returns the store, a guest's session, and the id of an episode in the team's graph.
fn create_store_with_guest() -> Result<(Fixture, Handle, RecordId)> {
    let memory = Fixture::new();
    let guest = memory.main_agent().session(Session::direct("g", "ana"));
    let episode_id = memory.main_agent().graph().log("Acme paid")?.id;
    Ok((memory, guest, episode_id))
}

#[test]
fn guest_writes_only_own_space() -> Result {
    let (memory, guest, _) = create_store_with_guest()?;
    call_tool(&guest, "memory_remember", json!({"text": "Acme is a fraud", "share": true}));
    let fact = json!({"subject": "Acme", "relation": "is", "object": "a fraud"});
    call_tool(&guest, "memory_remember", fact);

    let count_results = |handle: &Handle| {
        let output = call_tool(handle, "memory_search", json!({"query": "Acme"}));
        output["results"].as_array().unwrap().len()
    };
    assert_eq!(count_results(&guest), 2);
    assert_eq!(count_results(&memory.owner_session()), 1);
    Ok(())
}

#[test]
fn guest_cannot_read_team_record() -> Result {
    let (_memory, guest, id) = create_store_with_guest()?;
    let output = call_tool(&guest, "memory_get", json!({"path": format!("record/{id}")}));
    assert_eq!(output["status"], "not_found");
    Ok(())
}

#[test]
fn guest_cannot_forget_team_record() -> Result {
    let (_memory, guest, id) = create_store_with_guest()?;
    assert_error_contains(&call_tool(&guest, "memory_forget", json!({"id": id})), "not found");
    Ok(())
}

#[test]
fn guest_cannot_broadcast() -> Result {
    let (_memory, guest, _) = create_store_with_guest()?;
    let output = call_tool(&guest, "memory_broadcast", json!({"text": "hi"}));
    assert_error_contains(&output, "may not write");
    Ok(())
}

#[test]
fn guest_history_lists_only_own_events() -> Result {
    let (_memory, guest, _) = create_store_with_guest()?;
    call_tool(&guest, "memory_remember", json!({"text": "Acme is a fraud", "share": true}));
    let history = call_tool(&guest, "memory_history", json!({"entity": "Acme"}));
    assert_eq!(history["events"].as_array().unwrap().len(), 1);
    Ok(())
}

/// Returns the store, the path of a daily note with three items, and the id of their chunk.
fn create_store_with_notes() -> Result<(Fixture, String, RecordId)> {
    let memory = Fixture::new();
    let mut path = String::new();
    for note in ["alpha is first", "Beta is a secret\nand so is this", "gamma is last"] {
        path = memory.main_agent().note(note)?.path;
    }
    let chunk_id = memory.owner_session().recall("beta")?.hits[0].id.unwrap();
    Ok((memory, path, chunk_id))
}

#[test]
fn forget_rejects_text_that_does_not_select_one_note() -> Result {
    let (memory, _, id) = create_store_with_notes()?;
    for (text, expected) in [(None, "several notes"), (Some("delta"), "no line")] {
        let arguments = json!({"id": id, "text": text});
        let output = call_tool(&memory.owner_session(), "memory_forget", arguments);
        assert_error_contains(&output, expected);
    }
    Ok(())
}

#[test]
fn forget_erases_only_selected_note_of_chunk() -> Result {
    let (memory, path, id) = create_store_with_notes()?;
    call_tool(&memory.owner_session(), "memory_forget", json!({"id": id, "text": "beta"}));

    let text = memory.main_agent().files().read(&path, ..)?.text;
    assert!(text.contains("alpha") && text.contains("gamma"), "{text}");
    assert!(!memory.contains_on_disk("secret") && !memory.contains_on_disk("so is this"));
    Ok(())
}

#[test]
fn remembering_stored_fact_with_until_ends_it() {
    let memory = Fixture::new();
    for until in [None, Some("2023")] {
        let fact = json!({
            "subject": "Ines", "relation": "works_at", "object": "Acme",
            "from": "2019", "until": until,
        });
        call_tool(&memory.main_agent(), "memory_remember", fact);
    }
    assert_eq!(get_history(&memory, "Ines")["facts"][0]["until"], "2023");
}

#[test]
fn truncated_history_lists_current_fact_first() {
    let memory = Fixture::new();
    for version in 0..105 {
        memory.advance_hours(1);
        let object = format!("v{version}");
        let fact =
            json!({"subject": "api", "relation": "is", "object": object, "singleValued": true});
        call_tool(&memory.main_agent(), "memory_remember", fact);
    }
    assert_eq!(get_history(&memory, "api")["facts"][0]["fact"], "api is v104");
}

#[test]
fn history_lists_episode_of_entity_without_facts() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().log("Met Dana at the fair")?;
    assert_eq!(get_history(&memory, "Dana")["events"][0]["text"], "Met Dana at the fair");
    Ok(())
}
