//! Writing records, and reading them with `recall` and `inbox`.

use serde_json::json;

use crate::support::{Home, MESSAGE_LINE, count_items, get_stderr, get_stdout};

#[test]
fn recall_prints_one_line_for_each_query_on_standard_input() {
    let home = Home::with_message();
    let responses = home.run_json_lines(&["recall", "-", "--user", "ana"], "bees\r\n\nwasps\n");
    let hit_counts: Vec<_> =
        responses.iter().map(|response| count_items(&response["hits"])).collect();
    assert_eq!(hit_counts, [1, 0, 0]);
}

#[test]
fn recall_json_has_documented_fields() {
    let response = Home::with_message().run_json(&["recall", "bees", "--user", "ana"]);
    let hit = &response["hits"][0];
    assert_eq!(hit["key"], "m1");
    assert_eq!(hit["layer"], "conversation");
    assert_eq!(hit["at"], "2024-03-14T09:30:00Z");
    assert!(hit["id"].is_string() && hit["score"].is_number() && response["ms"].is_number());
    assert_eq!(response["degraded"], json!([]));
}

#[test]
fn owner_does_not_recall_messages_of_user() {
    assert_eq!(Home::with_message().run_json(&["recall", "bees"])["hits"], json!([]));
}

#[test]
fn ingest_reports_invalid_line_but_stores_the_rest() {
    let home = Home::new();
    let output = home.run_with_input(&["ingest", "-"], &format!("\n{{oops\n{MESSAGE_LINE}\n"));
    assert!(!output.status.success());
    assert!(get_stderr(&output).contains("\nline 2: "));
    assert_eq!(home.run_json(&["status"])["records"]["message"], 1);
}

#[test]
fn other_agent_recalls_episodes_and_shared_files_but_not_notes() {
    let home = Home::new();
    home.run_json(&["--agent", "piper", "note", "- Acme rang"]);
    home.run_json(&["--agent", "piper", "log", "Acme paid"]);
    home.write_store_file("shared/clients.md", "Acme");
    assert_eq!(home.run_json(&["index"])["files"]["indexed"], 1);
    for (agent, expected_count) in [("piper", 3), ("knox", 2)] {
        let response = home.run_json(&["recall", "acme", "--agent", agent]);
        assert_eq!(count_items(&response["hits"]), expected_count, "{agent}");
    }
}

#[test]
fn recall_distinguishes_private_file_under_shared_from_team_file() {
    let home = Home::new();
    home.write_store_file("shared/plan.md", "Travel by rail");
    home.write_store_file("agents/main/shared/plan.md", "Travel by sea");
    home.write_store_file("agents/main/plan.md", "Travel by air");
    home.run_json(&["index"]);
    for (query, expected_citation) in [
        ("rail", "  shared/plan.md#L1-L1"),
        ("sea", "  private:shared/plan.md#L1-L1"),
        ("air", "  plan.md#L1-L1"),
    ] {
        let stdout = get_stdout(&home.run_command(&["recall", query]));
        assert!(stdout.contains(expected_citation), "{stdout}");
    }
}

#[test]
fn dash_reads_text_from_standard_input() {
    let home = Home::new();
    home.run_json_lines(&["log", "-"], "\u{feff}Acme pays\r\nlate\r\n");
    assert_eq!(home.run_json(&["recall", "Acme"])["hits"][0]["text"], "Acme pays\nlate");
}

#[test]
fn broadcast_reaches_each_other_session_once() {
    let home = Home::new();
    home.run_json(&["broadcast", "the demo moved", "--category", "schedule", "--session", "a"]);
    let take_inbox = |session| home.run_json(&["inbox", "--session", session])["broadcasts"].take();
    assert_eq!(take_inbox("b")[0]["text"], "the demo moved");
    assert_eq!(take_inbox("a"), json!([]));
    assert_eq!(take_inbox("b"), json!([]));
}

#[test]
#[ignore = "fetches the model from huggingface.co"]
fn default_model_finds_semantic_match() {
    let home = Home::new();
    assert!(home.run_json(&["init"])["model"].is_string());
    for text in ["My puppy chewed the sofa", "The invoice is overdue", "Backups run nightly"] {
        home.run_json(&["log", text]);
    }
    assert_eq!(home.run_json(&["index"])["jobs_done"], 3);
    let hits = &home.run_json(&["recall", "dog damaged furniture"])["hits"];
    assert_eq!(count_items(hits), 1);
    assert_eq!(hits[0]["text"], "My puppy chewed the sofa");
}
