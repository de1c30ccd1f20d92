//! The tools accept what models send, and every result that they cite can be read.

use std::sync::Arc;

use serde_json::{Value, json};
use trilith::parts::{Candidate, Fault, MemoryLayer, Query};
use trilith::{Fact, Hit, Layer, Lines, Session};

use crate::support::{Fixture, Result};
use crate::tools::call_tool;

fn create_store_with_episodes(count: usize) -> Result<Fixture> {
    let memory = Fixture::new();
    for index in 0..count {
        memory.main_agent().graph().log(format!("Lighthouse inspection{index} by crew{index}"))?;
    }
    Ok(memory)
}

#[test]
fn converts_numbers_given_as_strings_or_floats() -> Result {
    let memory = create_store_with_episodes(4)?;
    for max_results in [json!("2"), json!(" 2 "), json!(2.0)] {
        let arguments = json!({"query": "lighthouse", "maxResults": max_results, "minScore": "0"});
        let output = call_tool(&memory.main_agent(), "memory_search", arguments);
        assert_eq!(output["results"].as_array().map(Vec::len), Some(2), "{output}");
    }
    Ok(())
}

#[test]
fn converts_fact_arguments_to_declared_types() {
    let memory = Fixture::new();
    for (port, year) in [(8080, 2020), (9090, 2022)] {
        let fact = json!({
            "subject": "api", "relation": "port", "object": port, "from": year, "singleValued": "True",
        });
        call_tool(&memory.main_agent(), "memory_remember", fact);
    }
    let history = call_tool(&memory.main_agent(), "memory_history", json!({"entity": "api"}));
    assert_eq!(history["facts"][0]["until"], "2022", "{history}");
}

#[test]
fn treats_blank_optional_arguments_as_omitted() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().assert(Fact::new("Noor", "keeps", "goats"))?;
    let note =
        json!({"text": "Goats need hay", "subject": "", "relation": " ", "from": "", "share": ""});
    for (name, arguments, pointer) in [
        ("memory_history", json!({"entity": "Noor", "relation": ""}), "/facts/0"),
        ("memory_search", json!({"query": "goats", "corpus": "", "asOf": ""}), "/results/0"),
        ("memory_remember", note, "/path"),
        ("memory_broadcast", json!({"text": "Hay is in", "category": ""}), "/id"),
    ] {
        let output = call_tool(&memory.owner_session(), name, arguments);
        assert!(output.pointer(pointer).is_some(), "{name}: {output}");
    }
    Ok(())
}

#[test]
fn type_error_names_argument() {
    let arguments = json!({"query": "hay", "maxResults": "several"});
    let output = call_tool(&Fixture::new().main_agent(), "memory_search", arguments);
    assert!(output["error"].as_str().unwrap().contains("`maxResults`"), "{output}");
}

#[test]
fn reports_ignored_arguments_except_host_flag() {
    let arguments = json!({"text": "Order hay", "wait_for_previous": true, "reason": "asked"});
    let output = call_tool(&Fixture::new().main_agent(), "memory_remember", arguments);
    assert_eq!(output["ignoredArguments"], json!(["reason"]), "{output}");
}

#[test]
fn matches_argument_names_in_snake_case() -> Result {
    let memory = Fixture::new();
    let id = memory.main_agent().graph().assert(Fact::new("Noor", "keeps", "goats"))?.id;
    let arguments = json!({"id": format!("record/{id}"), "keep_history": "true"});
    assert_eq!(call_tool(&memory.main_agent(), "memory_forget", arguments), json!({"ended": id}));
    Ok(())
}

#[test]
fn refuses_write_with_unknown_restricting_argument() -> Result {
    let memory = Fixture::new();
    let id = memory.main_agent().graph().log("Noor sold the goats")?.id;
    for (name, arguments) in [
        ("memory_forget", json!({"id": id, "dry_run": true})),
        (
            "memory_remember",
            json!({"subject": "a", "relation": "b", "object": "c", "shared": false}),
        ),
    ] {
        let output = call_tool(&memory.owner_session(), name, arguments);
        assert!(output["error"].as_str().unwrap().contains("unknown argument"), "{output}");
    }
    assert!(memory.main_agent().get(id)?.is_some());
    Ok(())
}

#[test]
fn refuses_to_forget_a_whole_numbered_list() -> Result {
    let memory = Fixture::new();
    memory.main_agent().files().write("plan.md", "1. Shear the flock\n2. Mend the fence\n")?;
    let id = memory.main_agent().recall("fence")?.hits[0].id;
    let output = call_tool(&memory.main_agent(), "memory_forget", json!({"id": id, "text": ""}));
    assert!(output["error"].as_str().unwrap().contains("several notes"), "{output}");
    Ok(())
}

#[test]
fn reads_a_file_by_windows_path_or_citation() -> Result {
    let memory = Fixture::new();
    memory.main_agent().shared().write("farm/stock.md", "first\nsecond\n")?;
    for (path, expected_text) in [
        ("shared\\farm\\stock.md", "first\nsecond\n"),
        ("shared/farm/stock.md#L2", "second\n"),
        ("shared:farm\\stock.md#L2-L2", "second\n"),
    ] {
        let output =
            call_tool(&memory.main_agent(), "memory_get", json!({"path": path, "lines": 0}));
        assert_eq!(output["text"], expected_text, "{path}: {output}");
    }
    Ok(())
}

#[test]
fn pages_through_a_line_longer_than_one_result() -> Result {
    let memory = Fixture::new();
    let expected_text = format!("{}\nlast line", "aé€".repeat(5_000));
    let id = memory.main_agent().graph().log(&*expected_text)?.id;
    let mut text = String::new();
    let mut page = json!({"truncated": true});
    while page["truncated"] == true {
        let arguments = json!({"path": id, "from": page["nextFrom"], "offset": page["nextOffset"]});
        page = call_tool(&memory.main_agent(), "memory_get", arguments);
        text.push_str(page["text"].as_str().unwrap());
    }
    assert!(text == expected_text, "read {} of {} bytes", text.len(), expected_text.len());
    Ok(())
}

#[test]
fn marks_a_history_with_omitted_events_as_truncated() -> Result {
    for (episode_count, expected) in [(5, Value::Null), (6, json!(true))] {
        let memory = create_store_with_episodes(episode_count)?;
        let output =
            call_tool(&memory.main_agent(), "memory_history", json!({"entity": "Lighthouse"}));
        assert_eq!(output["truncated"], expected);
    }
    Ok(())
}

struct HandbookLayer;

fn build_handbook_page() -> String {
    format!("Shearing starts in May. {}", "Keep the blades dry. ".repeat(60))
}

impl MemoryLayer for HandbookLayer {
    fn name(&self) -> &str {
        "handbook"
    }

    fn gather(&self, query: &Query) -> std::result::Result<Vec<Candidate>, Fault> {
        let mut hit = Hit::new(Layer::Host("handbook".into()), build_handbook_page());
        hit.path = Some("MEMORY.md".into());
        hit.lines = Some(Lines { first: 40, last: 41 });
        Ok(Vec::from_iter(query.text.contains("shearing").then(|| Candidate::judged(hit, 0.9))))
    }
}

fn find_handbook_citation() -> (Fixture, Value) {
    let memory = Fixture::new().reopen_with(|builder| builder.layer(Arc::new(HandbookLayer)));
    let arguments = json!({"query": "shearing w/ blades?", "asOf": "2025-05"});
    let mut output = call_tool(&memory.main_agent(), "memory_search", arguments);
    (memory, output["results"][0]["citation"].take())
}

#[test]
fn reads_a_host_layers_hit_by_its_citation() {
    let (memory, citation) = find_handbook_citation();
    let output = call_tool(&memory.main_agent(), "memory_get", json!({"path": citation}));
    assert_eq!(output["text"], build_handbook_page(), "{output}");
}

#[test]
fn hides_a_host_layers_hit_from_a_guest_who_has_its_path() {
    let (memory, citation) = find_handbook_citation();
    let guest = memory.main_agent().session(Session::direct("chat", "guest"));
    assert_eq!(call_tool(&guest, "memory_get", json!({"path": citation}))["status"], "not_found");
}
