//! Sources whose agent, group or content column is implicit.

use serde_json::json;
use trilith_import::Import;

use crate::support::{Counts, Fixture, ZERO, sum_counts};

fn write_agent_directories(fixture: &Fixture, root: &str) {
    fixture.write_file(&format!("{root}/agents/scout/memory/2026-03-02.md"), "amber");
    fixture.write_file(&format!("{root}/agents/clerk/memory/logs/march.md"), "basalt");
    fixture.write_file(&format!("{root}/agents/clerk/qmd/sessions/s1.md"), "cobalt");
}

fn list_readers(fixture: &Fixture, word: &str) -> Vec<&'static str> {
    ["main", "scout", "clerk"]
        .into_iter()
        .filter(|agent| fixture.recalls_word(agent, word))
        .collect()
}

#[test]
fn unlisted_workspaces_go_to_their_own_agents() {
    for (root, source) in [(".openclaw", ".openclaw"), ("team", "team/agents"), ("team", "team")] {
        let fixture = Fixture::new();
        write_agent_directories(&fixture, root);
        fixture.run_import(source);
        let readers = ["amber", "basalt", "cobalt"].map(|word| list_readers(&fixture, word));
        assert_eq!(readers, [vec!["scout"], vec!["clerk"], vec![]], "{source}");
    }
}

#[test]
fn single_workspace_goes_to_agent_in_its_path() {
    let fixture = Fixture::new();
    write_agent_directories(&fixture, "team");
    fixture.run_import("team/agents/scout");
    assert_eq!(list_readers(&fixture, "amber"), ["scout"]);
}

#[cfg(unix)]
#[test]
fn link_target_among_workspaces_is_shared() {
    let fixture = Fixture::new();
    write_agent_directories(&fixture, ".openclaw");
    fixture.write_file(".openclaw/agents/common/AGENTS.md", "dolomite");
    let link = fixture.resolve_path(".openclaw/agents/scout/shared");
    std::os::unix::fs::symlink("../common", link).unwrap();
    fixture.run_import(".openclaw");
    assert_eq!(list_readers(&fixture, "dolomite"), ["main", "scout", "clerk"]);
}

#[test]
fn agents_directory_cannot_be_imported_as_shared() {
    let fixture = Fixture::new();
    write_agent_directories(&fixture, "team");
    let mut import = Import::new(fixture.resolve_path("team/agents"));
    import.shared = true;
    assert!(import.run(&fixture.memory).is_err());
}

#[test]
fn table_without_content_column_becomes_its_fields() {
    let fixture = Fixture::new();
    fixture.create_database(
        "clerk.sqlite",
        "CREATE TABLE vendors (company, \"owner's city\", fax, seats, access_token, embedding, logo);
         INSERT INTO vendors VALUES ('Papyra', 'Turku', NULL, 0, 'plum', '[0.1]', x'89504e')",
    );
    fixture.run_import("clerk.sqlite");
    let clerk = fixture.memory.agent("clerk").unwrap();
    let entry = clerk.entries().unwrap().get("sqlite:clerk:1").unwrap().unwrap();
    assert_eq!(entry.content.text, "company: Papyra | owner's city: Turku | seats: 0");
}

#[test]
fn falkordb_default_group_goes_to_default_agent() {
    let fixture = Fixture::new();
    let lines = ["_", "\\_"].map(|group_id| {
        json!({"type": "episode", "uuid": group_id, "group_id": group_id, "content": group_id})
    });
    fixture.write_file("dump.jsonl", format!("{}\n{}\n", lines[0], lines[1]));
    assert_eq!(sum_counts(&fixture.run_import("dump.jsonl")), Counts { added: 2, ..ZERO });
}
