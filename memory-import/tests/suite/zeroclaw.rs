//! ZeroClaw's `brain.db` and `knowledge.db`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;
use trilith::{Forget, Kind};
use trilith_import::Import;

use crate::support::{
    Counts, Fixture, Result, ZERO, read_directory_contents, recalls_word, sum_counts,
};

/// A schema from a later release: it has an unknown version and an unknown column.
const BRAIN_SCHEMA: &str = "PRAGMA journal_mode = WAL; PRAGMA user_version = 99;
    CREATE TABLE agents (id, alias);
    INSERT INTO agents VALUES ('u1', 'default'), ('u2', 'piper');
    CREATE TABLE memories (id, key, content, category, created_at, updated_at, agent_id,
                           principal_id, superseded_by, pinned, mood);";

/// Creates `zc/memory/brain.db` with `row_count` rows, of which row 2 has no content.
fn create_numbered_rows(row_count: u64) -> Fixture {
    let fixture = Fixture::new();
    let statements = format!(
        "{BRAIN_SCHEMA}
         WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < {row_count})
         INSERT INTO memories (id, key, content, category, created_at)
         SELECT i, 'k' || i, iif(i = 2, NULL, 'row ' || i), 'core', '2025-03-01T10:00:00+05:30' FROM n"
    );
    fixture.create_database("zc/memory/brain.db", &statements);
    fixture
}

#[test]
fn resumes_interrupted_import_after_last_batch() -> Result {
    let fixture = create_numbered_rows(25_000);
    let mut import = Import::new(fixture.resolve_path("zc"));
    let run_until_panic =
        || import.run_with(&fixture.memory, |_, item_count| assert!(item_count < 12_500));
    assert!(catch_unwind(AssertUnwindSafe(run_until_panic)).is_err());

    assert_eq!(
        sum_counts(&fixture.run_import("zc")),
        Counts { added: 14_999, unchanged: 10_000, skipped: 1, ..ZERO }
    );
    assert_eq!(
        sum_counts(&fixture.run_import("zc")),
        Counts { unchanged: 24_999, skipped: 1, ..ZERO }
    );
    assert_eq!(fixture.memory.agent("main")?.count(Kind::Entry)?, 24_999);
    Ok(())
}

#[test]
fn dry_run_counts_rows_without_storing_them() -> Result {
    let fixture = create_numbered_rows(3);
    let report = fixture.run_import_with("zc", |import| import.dry_run = true);
    assert_eq!(sum_counts(&report), Counts { added: 2, skipped: 1, ..ZERO });
    assert_eq!(fixture.memory.agent("main")?.count(Kind::Entry)?, 0);
    Ok(())
}

#[test]
fn reports_location_of_skipped_row() {
    let report = create_numbered_rows(3).run_import("zc");
    assert_eq!(report.sources[0].skipped["`content` is missing or blank"].first, "id 2");
}

#[test]
fn keeps_utc_offset_of_row() -> Result {
    let fixture = create_numbered_rows(1);
    fixture.run_import("zc");
    let entry = fixture.memory.agent("main")?.entries()?.get("k1")?.unwrap();
    assert_eq!(entry.content.at.to_string(), "2025-03-01T10:00:00+05:30");
    Ok(())
}

#[test]
fn leaves_source_directory_unmodified() {
    let fixture = create_numbered_rows(3);
    let original_contents = read_directory_contents(&fixture.resolve_path("zc"));
    fixture.run_import("zc");
    assert!(read_directory_contents(&fixture.resolve_path("zc")) == original_contents);
}

/// Imports rows of two agents and of the principal `ana`, and returns the source's connection.
fn import_scoped_rows(fixture: &Fixture) -> rusqlite::Connection {
    let rows =
        "INSERT INTO memories (id, key, content, agent_id, principal_id, superseded_by, pinned)
        VALUES (1, 'diet', 'vegetarian', 'u1', NULL, NULL, 1),
               (2, 'client', 'Acme', 'u2', NULL, NULL, 0),
               (3, 'old', 'Globex', 'u2', NULL, '2', 0),
               (4, 'p|3:ana7:default-|health', 'biopsy', 'u1', 'ana', NULL, 0),
               (5, 'odd', 'nameless', 'u1', '', NULL, 0)";
    let database = fixture.create_database("brain.db", &[BRAIN_SCHEMA, rows].concat());
    assert_eq!(
        sum_counts(&fixture.run_import("brain.db")),
        Counts { added: 4, skipped: 1, ..ZERO }
    );
    database
}

#[test]
fn stores_each_row_for_its_agent_or_principal() -> Result {
    let fixture = Fixture::new();
    import_scoped_rows(&fixture);
    let words = ["vegetarian", "Acme", "Globex", "biopsy", "nameless"];
    assert_eq!(fixture.filter_recalled("main", &words), ["vegetarian"]);
    assert_eq!(fixture.filter_recalled("piper", &words), ["Acme"]);
    let entry = fixture.open_session("main", "ana").entries()?.get("health")?.unwrap();
    assert_eq!(entry.content.text, "biopsy");
    Ok(())
}

#[test]
fn pins_pinned_row() -> Result {
    let fixture = Fixture::new();
    import_scoped_rows(&fixture);
    assert_eq!(fixture.memory.agent("main")?.recall("hello")?.pinned[0].text, "vegetarian");
    Ok(())
}

#[test]
fn does_not_restore_forgotten_principal_from_source_or_copy() -> Result {
    let fixture = Fixture::new();
    let database = import_scoped_rows(&fixture);
    fixture.memory.forget(&Forget::Person("ana".into()))?;
    database.execute("VACUUM INTO ?", [fixture.resolve_path("copy/brain.db").to_str()])?;
    assert_eq!(sum_counts(&fixture.run_import("brain.db")).added, 0);
    assert_eq!(sum_counts(&fixture.run_import("copy")).added, 0);
    assert!(!recalls_word(&fixture.open_session("main", "ana"), "biopsy"));
    Ok(())
}

/// Imports two nodes, an edge between them, and an edge to a missing node.
fn import_knowledge_graph() -> Fixture {
    let fixture = Fixture::new();
    fixture.create_database(
        "knowledge.db",
        "CREATE TABLE nodes (id, node_type, title, content, tags, created_at, updated_at, source_project);
         INSERT INTO nodes VALUES
             ('n1', 'lesson', 'Retries', 'Add jitter', 'ops, ,rust', '2025-01-01T00:00:00.5+00:00', '', NULL),
             ('n2', 'expert', 'Knox', '', '', '2025-02-01T00:00:00+00:00', '', 'p');
         CREATE TABLE edges (from_id, to_id, relation);
         INSERT INTO edges VALUES ('n1', 'n2', 'authored_by'), ('n1', 'missing', 'uses')",
    );
    assert_eq!(
        sum_counts(&fixture.run_import("knowledge.db")),
        Counts { added: 3, skipped: 1, ..ZERO }
    );
    fixture
}

#[test]
fn keeps_node_ids() -> Result {
    let fixture = import_knowledge_graph();
    let request = json!({"action": "expert_find", "tags": ["rust"]});
    let response = fixture.memory.agent("main")?.knowledge().call(&request)?;
    assert!(response.output.contains(r#""id":"n2""#));
    Ok(())
}

#[test]
fn keeps_local_edit_of_node_on_reimport() -> Result {
    let fixture = import_knowledge_graph();
    let request = json!({"action": "update", "node_id": "n1", "content": "Back off"});
    fixture.memory.agent("main")?.knowledge().call(&request)?;
    assert_eq!(
        sum_counts(&fixture.run_import("knowledge.db")),
        Counts { unchanged: 3, skipped: 1, ..ZERO }
    );
    assert!(fixture.recalls_word("knox", "Back off"));
    Ok(())
}
