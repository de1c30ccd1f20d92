//! The scope of `forget`, and its interaction with exports and backups.

use std::fs;

use serde_json::json;

use crate::support::{Home, get_stderr};

fn find_message_id(home: &Home) -> String {
    let response = home.run_json(&["recall", "bees", "--user", "ana"]);
    response["hits"][0]["id"].as_str().unwrap().into()
}

#[track_caller]
fn export_user(home: &Home) {
    assert!(home.run_command(&["export", "--user", "ana", "ana.jsonl"]).status.success());
}

#[test]
fn rejects_missing_or_conflicting_selectors() {
    let home = Home::with_message();
    let id = find_message_id(&home);
    for args in [
        &["forget"][..],
        &["forget", "--user", ""],
        &["forget", &id, "--agent", "knox"],
        &["forget", &id, "--user", "ben"],
        &["--user", "ben", "forget", "--before", "2100"],
        &["--user", "ben", "forget", "--whole-agent", "main"],
        &["--store", ".", "forget", "--user", "ana"],
        &["--agent", "knox", "export"],
        &["forget", "--user", "ana", "--session", "s", "--text", "bees"],
    ] {
        home.run_failing(args);
    }
    assert_eq!(home.run_json(&["status"])["records"]["message"], 1);
}

#[test]
fn dry_run_counts_records_without_erasing_them() {
    let home = Home::with_message();
    assert_eq!(home.run_json(&["forget", "--user", "ana", "--dry-run"])["records"]["message"], 1);
    assert_eq!(home.run_json(&["status"])["records"]["message"], 1);
}

#[test]
fn agent_option_limits_forget_of_user() {
    let home = Home::with_message();
    assert_eq!(
        home.run_json(&["--agent", "knox", "forget", "--user", "ana"])["records"],
        json!({})
    );
    let report = home.run_json(&["--agent", "main", "forget", "--user", "ana", "--dry-run"]);
    assert_eq!(report["records"]["message"], 1);
}

#[test]
fn warns_if_nothing_matched() {
    let home = Home::with_message();
    for [option, value] in [["--user", "Dana"], ["--session", "absent"], ["--before", "1999"]] {
        let output = home.run_command(&["forget", option, value]);
        let stderr = get_stderr(&output);
        assert!(output.status.success() && stderr.contains("Nothing matched"), "{stderr}");
    }
}

#[test]
fn import_rejects_truncated_export() {
    let home = Home::with_message();
    export_user(&home);
    let export = fs::read_to_string(home.path().join("ana.jsonl")).unwrap();
    fs::write(home.path().join("truncated.jsonl"), export.lines().next().unwrap()).unwrap();
    home.run_failing(&["import", "truncated.jsonl"]);
}

#[test]
fn import_of_earlier_export_does_not_restore_forgotten_message() {
    let home = Home::with_message();
    export_user(&home);
    assert_eq!(home.run_json(&["forget", &find_message_id(&home)])["records"]["message"], 1);
    home.run_json(&["import", "ana.jsonl"]);

    assert_eq!(home.run_json(&["backup", "copy"])["records"], json!({}));
    assert_eq!(home.run_json(&["check", "--store", "copy"])["faults"], json!([]));
    assert_eq!(home.run_json(&["outbox"]), json!({"pending": 0, "dead": []}));
}
