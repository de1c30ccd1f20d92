//! Paths and options that an import rejects.

use trilith_import::{Import, Participant};

use crate::support::Fixture;

#[test]
fn names_cause_for_unrecognized_path() {
    let fixture = Fixture::new();
    fixture.write_file("chat.jsonl", r#"{"session": "s", "text": "hi"}"#);
    fixture.write_file("empty/photo.png", [0xff, 0xd8]);
    for (path, expected_cause) in [
        ("chat.jsonl", "ingest"),
        ("empty", "no Markdown"),
        ("empty/photo.png", "UTF-8"),
        ("store", "Trilith store"),
        ("missing", "missing"),
    ] {
        let error = Import::new(fixture.resolve_path(path)).run(&fixture.memory).unwrap_err();
        assert!(error.to_string().contains(expected_cause), "{error}");
    }
}

#[test]
fn rejects_person_for_source_without_conversations() {
    let fixture = Fixture::new();
    fixture.write_file("ana.md", "apple");
    let mut import = Import::new(fixture.resolve_path("ana.md"));
    import.participant = Some(Participant::Person("telegram:1".into()));
    assert!(import.run(&fixture.memory).unwrap_err().to_string().contains("given to a person"));
}
