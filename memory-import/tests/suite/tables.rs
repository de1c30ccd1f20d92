//! SQLite files whose schema is not recognized.

use rusqlite::Connection;
use trilith::Entry;
use trilith_import::Import;

use crate::support::{Counts, Fixture, Result, ZERO, sum_counts};

/// Creates a database with four importable rows, an invalid time, credentials and a search index.
fn create_mixed_tables(fixture: &Fixture) -> Connection {
    fixture.create_database(
        "dir/piper.sqlite",
        r#"PRAGMA journal_mode = WAL;
        CREATE TABLE notes (id INTEGER PRIMARY KEY, Body, Kind, ts);
        INSERT INTO notes VALUES (1, 'apple', ' Knowledge', '2025-03-01 10:00:00'),
                                 (2, 'berry', 'x', 1740823200000),
                                 (3, 'cherry', NULL, '01/02/2025'),
                                 (4, 'damson', NULL, 2460735.9166667);
        CREATE TABLE "odd ""one" (k PRIMARY KEY, value) WITHOUT ROWID;
        INSERT INTO "odd ""one" VALUES ('a', 'elder');
        CREATE TABLE oauth (value);
        INSERT INTO oauth VALUES ('fig');
        CREATE VIRTUAL TABLE search USING fts5(content);
        INSERT INTO search VALUES ('apple');"#,
    )
}

fn create_single_row(fixture: &Fixture, path: &str, text: &str) {
    fixture
        .create_database(path, &format!("CREATE TABLE t (text); INSERT INTO t VALUES ('{text}')"));
}

#[test]
fn converts_time_and_type_columns() -> Result {
    let fixture = Fixture::new();
    create_mixed_tables(&fixture);
    assert_eq!(sum_counts(&fixture.run_import("dir")), Counts { added: 4, skipped: 2, ..ZERO });
    let piper = fixture.memory.agent("piper")?;
    for (rowid, expected_category) in [(1, "lesson"), (2, "fact"), (4, "fact")] {
        let record = piper.entries()?.get(&format!("sqlite:piper:{rowid}"))?.unwrap();
        assert_eq!(record.content.at.timestamp().to_string(), "2025-03-01T10:00:00Z");
        assert_eq!(Entry::of(record).unwrap().category.unwrap(), expected_category);
    }
    Ok(())
}

#[test]
fn polling_applies_only_committed_changes() -> Result {
    let fixture = Fixture::new();
    let database = create_mixed_tables(&fixture);
    let mut import = Import::new(fixture.resolve_path("dir"));
    import.run(&fixture.memory)?;
    assert_eq!(import.run(&fixture.memory)?.sources, []);

    // The new row reuses rowid 2, and the last statement is never committed.
    database.execute_batch(
        "DELETE FROM notes WHERE id > 1; INSERT INTO notes (body) VALUES ('grape');
         BEGIN; DELETE FROM notes",
    )?;
    assert_eq!(
        sum_counts(&import.run(&fixture.memory)?),
        Counts { changed: 1, unchanged: 2, removed: 1, skipped: 1, ..ZERO }
    );
    let words = ["apple", "berry", "damson", "elder", "fig", "grape"];
    assert_eq!(fixture.filter_recalled("piper", &words), ["apple", "elder", "grape"]);
    Ok(())
}

#[test]
fn mistyped_content_column_deletes_nothing() {
    let fixture = Fixture::new();
    create_mixed_tables(&fixture);
    fixture.run_import("dir");
    let report =
        fixture.run_import_with("dir", |import| import.columns.content = Some("typo".into()));
    assert_eq!(sum_counts(&report).removed, 0);
}

#[test]
fn corrupt_database_deletes_nothing() {
    let fixture = Fixture::new();
    create_single_row(&fixture, "dir/main.sqlite", "apple");
    fixture.run_import("dir");
    fixture.write_file("dir/main.sqlite", "garbage ".repeat(999));
    create_single_row(&fixture, "dir/piper.sqlite", "berry");
    assert_eq!(sum_counts(&fixture.run_import("dir")), Counts { added: 1, skipped: 1, ..ZERO });
    assert!(fixture.recalls_word("main", "apple"));
}

#[test]
fn removes_deleted_row_but_keeps_invalid_rows() -> Result {
    let fixture = Fixture::new();
    let database = fixture.create_database(
        "main.sqlite",
        "CREATE TABLE t (text, ts); INSERT INTO t (text) VALUES ('apple'), ('berry'), ('cherry')",
    );
    fixture.run_import("main.sqlite");
    database.execute_batch(
        "UPDATE t SET ts = 'soon' WHERE rowid = 1;
         UPDATE t SET text = hex(zeroblob(600000)) WHERE rowid = 2;
         DELETE FROM t WHERE rowid = 3",
    )?;
    assert_eq!(
        sum_counts(&fixture.run_import("main.sqlite")),
        Counts { removed: 1, skipped: 2, ..ZERO }
    );
    assert_eq!(fixture.filter_recalled("main", &["apple", "berry", "cherry"]), ["apple", "berry"]);
    Ok(())
}

#[test]
fn keeps_row_when_content_becomes_binary() {
    let fixture = Fixture::new();
    create_single_row(&fixture, "main.sqlite", "apple");
    fixture.run_import("main.sqlite");
    fixture.create_database("main.sqlite", "UPDATE t SET text = x'00ff'");
    fixture.run_import("main.sqlite");
    assert!(fixture.recalls_word("main", "apple"));
}

#[test]
fn keeps_rows_of_two_databases_with_same_name() {
    let fixture = Fixture::new();
    for (path, word) in [("a/main.sqlite", "apple"), ("b/main.sqlite", "berry")] {
        create_single_row(&fixture, path, word);
        assert_eq!(sum_counts(&fixture.run_import(path)).added, 1);
    }
    assert_eq!(sum_counts(&fixture.run_import("b/main.sqlite")), Counts { unchanged: 1, ..ZERO });
    assert_eq!(fixture.filter_recalled("main", &["apple", "berry"]), ["apple", "berry"]);
}

#[test]
fn masks_setting_by_its_name() {
    let fixture = Fixture::new();
    fixture.create_database(
        "main.sqlite",
        "CREATE TABLE settings (key, value);
         INSERT INTO settings VALUES ('db_password', 'plum-Tiger-4471'), ('fruit', 'apple')",
    );
    assert_eq!(fixture.run_import("main.sqlite").sources[0].counts.masked, 1);
    assert_eq!(fixture.filter_recalled("main", &["apple", "Tiger"]), ["apple"]);
}

#[test]
fn dropping_first_table_keeps_pins_of_next_table() -> Result {
    let fixture = Fixture::new();
    let database = fixture.create_database(
        "main.sqlite",
        "CREATE TABLE drafts (text); INSERT INTO drafts VALUES ('apple');
         CREATE TABLE notes (text); INSERT INTO notes VALUES ('berry')",
    );
    fixture.run_import("main.sqlite");
    let main = fixture.memory.agent("main")?;
    main.pin(main.entries()?.get("sqlite:main:notes:1")?.unwrap().id)?;

    database.execute_batch("DROP TABLE drafts")?;
    assert_eq!(
        sum_counts(&fixture.run_import("main.sqlite")),
        Counts { unchanged: 1, removed: 1, ..ZERO }
    );
    assert_eq!(sum_counts(&fixture.run_import("main.sqlite")), Counts { unchanged: 1, ..ZERO });
    assert_eq!(main.recall("hello")?.pinned[0].text, "berry");
    Ok(())
}
