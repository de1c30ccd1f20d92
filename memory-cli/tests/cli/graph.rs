//! `fact`, `graph` and `knowledge`.

use serde_json::{Value, json};

use crate::support::{Home, count_items, get_stdout};

/// Adds two values of a single-valued relation, and returns their ids, oldest first.
fn add_port_facts(home: &Home) -> [String; 2] {
    let old =
        home.run_json(&["fact", "add", "api", "port", "8080", "--from", "2020-01-01", "--single"]);
    let new = home.run_json(&["fact", "add", "api", "port", "9090", "--from", "2021-03"]);
    [old, new].map(|response| response["id"].as_str().unwrap().into())
}

/// A graph in which Dana is linked to an invoice only through the merge of two names.
fn create_merged_graph() -> Home {
    let home = Home::new();
    home.run_json(&["fact", "add", "Dana", "manages", "Acme Ltd", "--from", "2021"]);
    home.run_json(&["fact", "add", "Acme", "owes", "invoice 114"]);
    home.run_json(&["graph", "merge", "Acme Ltd", "Acme"]);
    home
}

#[test]
fn lists_facts_as_of_time() {
    let home = Home::new();
    let [old_id, _] = add_port_facts(&home);
    let fact = &home.run_json(&["fact", "list", "--subject", "api", "--as-of", "2020"])["facts"][0];
    assert_eq!(fact["id"], old_id);
    assert_eq!(fact["object"], "8080");
    assert_eq!(fact["from"], "2020-01-01");
    assert_eq!(fact["until"], "2021-03");
    assert_eq!(fact["group"], "main");
}

#[test]
fn ended_fact_is_listed_only_in_history() {
    let home = Home::new();
    let [_, new_id] = add_port_facts(&home);
    home.run_json(&["fact", "end", &new_id]);
    assert_eq!(home.run_json(&["fact", "list"])["facts"], json!([]));
    assert_eq!(count_items(&home.run_json(&["fact", "list", "--history"])["facts"]), 2);
}

#[test]
fn denies_fact_in_orchestrator_group() {
    let home = Home::new();
    let stderr = home.run_failing(&[
        "--agent",
        "piper",
        "fact",
        "add",
        "a",
        "b",
        "c",
        "--group",
        "user-main",
    ]);
    assert!(stderr.contains("only the orchestrator"), "{stderr}");
    assert_eq!(home.run_json(&["fact", "list", "--history"])["facts"], json!([]));
}

#[test]
fn lists_changes_in_period() {
    let response =
        create_merged_graph().run_json(&["fact", "changes", "--since", "2020", "--until", "2022"]);
    assert_eq!(response["changes"][0]["at"], "2021");
}

#[test]
fn parses_attribute_as_number_only_if_it_round_trips() {
    let home = Home::new();
    let fields = ["--type", "client", "--attribute", "plan=1.10", "--attribute", "seats=4"];
    home.run_json(&[&["graph", "describe", "Acme"][..], &fields].concat());
    let details = home.run_json(&["graph", "show", "acme"]);
    assert_eq!(details["entity"]["attributes"], json!({"plan": "1.10", "seats": 4}));
}

#[test]
fn shows_episodes_that_mention_merged_name() {
    let home = create_merged_graph();
    home.run_json(&["log", "Rang Acme Ltd"]);
    assert_eq!(home.run_json(&["graph", "show", "acme"])["episodes"][0]["text"], "Rang Acme Ltd");
}

#[test]
fn finds_path_through_merged_entity() {
    let path = create_merged_graph().run_json(&["graph", "path", "Dana", "invoice 114"]);
    assert_eq!(path["entities"][1]["name"], "Acme");
}

#[test]
fn prints_walk_as_mermaid() {
    let output = create_merged_graph().run_command(&["graph", "walk", "Dana", "--mermaid"]);
    assert!(get_stdout(&output).starts_with("flowchart LR\n"));
}

#[test]
fn walk_from_unknown_entity_fails() {
    let stderr = Home::new().run_failing(&["graph", "walk", "Nobody"]);
    assert!(stderr.contains("`Nobody` was not found"), "{stderr}");
}

#[test]
fn knowledge_prints_result_of_successful_call() {
    let result = Home::new().run_json(&["knowledge", r#"{"action":"graph_stats"}"#]);
    assert_eq!(result["success"], true);
}

#[test]
fn knowledge_prints_result_of_failed_call() {
    let home = Home::new();
    for arguments in ["{", "{}", r#"{"action":"dance"}"#] {
        let output = home.run_command(&["knowledge", arguments]);
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(!output.status.success(), "{arguments}");
        assert!(result["success"] == false && result["error"].is_string(), "{result}");
    }
}
