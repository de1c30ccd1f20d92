//! Importing an export into a store that has records of its own.

use std::fs;

use trilith::{
    Category, Entity, Fact, FactQuery, Forget, ImportReport, Kind, Memory, Session, Turn, limits,
};

use crate::support::{Fixture, Result, parse_time, recall_top_text};

fn export_lines(memory: &Memory) -> Result<String> {
    let mut lines = Vec::new();
    memory.export(&mut lines)?;
    Ok(String::from_utf8(lines)?)
}

/// Imports `lines`, and asserts that a dry run predicted the report without changing the store.
#[track_caller]
fn import_lines(memory: &Memory, lines: &str) -> Result<ImportReport> {
    let status_before = memory.status()?;
    let mut preview = memory.preview_import(lines.as_bytes())?;
    assert_eq!(memory.status()?, status_before);
    let report = memory.import(lines.as_bytes())?;
    preview.dry_run = false;
    assert_eq!(preview, report);
    Ok(report)
}

/// The sorted texts of the orchestrator's private files.
fn read_files(memory: &Fixture) -> Result<Vec<String>> {
    let main = memory.main_agent();
    let mut texts = Vec::new();
    for path in main.files().list()? {
        texts.push(main.files().read(&path, ..)?.text);
    }
    texts.sort();
    Ok(texts)
}

/// A store that starts as an import of `source`, one hour later.
fn create_replica(source: &Fixture) -> Result<Fixture> {
    let replica = Fixture::new();
    replica.advance_hours(1);
    import_lines(&replica, &export_lines(source)?)?;
    Ok(replica)
}

fn build_fact() -> Fact {
    Fact::new("Ines", "owns", "a kayak").since(parse_time("2019"))
}

#[test]
fn keeps_independent_fact_that_other_store_forgot() -> Result {
    let (memory, other) = (Fixture::new(), Fixture::new());
    other.main_agent().forget(other.main_agent().graph().assert(build_fact())?.id)?;
    memory.main_agent().graph().assert(build_fact())?;
    for _ in 0..2 {
        let report = import_lines(&memory, &export_lines(&other)?)?;
        assert_eq!((report.removed, report.skipped), (0, 1));
        assert_eq!(memory.main_agent().graph().facts(&FactQuery::about("Ines"))?.len(), 1);
    }
    Ok(())
}

#[test]
fn counts_erasure_of_replicated_record_with_its_dependents() -> Result {
    let source = Fixture::new();
    let episode_id = source.main_agent().graph().log("Ines bought a kayak")?.id;
    let replica = create_replica(&source)?;
    replica.main_agent().graph().assert(build_fact().source(episode_id))?;
    source.main_agent().forget(episode_id)?;
    let report = import_lines(&replica, &export_lines(&source)?)?;
    assert_eq!((report.added, report.removed), (0, 2));
    assert!(!replica.contains_on_disk("kayak"));
    Ok(())
}

#[test]
fn keeps_independent_entity_in_either_order() -> Result {
    for local_hours in [1, 2] {
        let (memory, other) = (Fixture::new(), Fixture::new());
        memory.advance_hours(local_hours);
        other.set_time("2026-06-15T13:30Z");
        memory.main_agent().graph().describe(Entity::new("Ines").of_type("client"))?;
        other.main_agent().graph().describe(Entity::new("Ines").of_type("vendor"))?;
        memory.advance_hours(5);
        assert_eq!(import_lines(&memory, &export_lines(&other)?)?.skipped, 1);
        assert_eq!(
            memory.main_agent().graph().entity("Ines")?.profile.type_name.as_deref(),
            Some("client")
        );
    }
    Ok(())
}

#[test]
fn counts_replaced_entity_as_changed() -> Result {
    let source = Fixture::new();
    source.main_agent().graph().describe(Entity::new("Ines").of_type("client"))?;
    let replica = create_replica(&source)?;
    source.main_agent().graph().describe(Entity::new("Ines").of_type("vendor"))?;
    let report = import_lines(&replica, &export_lines(&source)?)?;
    assert_eq!((report.added, report.changed), (0, 1));
    Ok(())
}

#[test]
fn rejects_earlier_message_with_same_id() -> Result {
    let source = Fixture::new();
    let replica = create_replica(&source)?;
    let open_chat =
        |memory: &Fixture| memory.main_agent().session(Session::direct("chat", "sms:4"));
    open_chat(&source).capture(Turn::new("1", "I grow plums", ""))?;
    open_chat(&replica).capture(Turn::new("1", "I grow quinces", ""))?;
    assert_eq!(import_lines(&replica, &export_lines(&source)?)?.rejected, 1);
    assert_eq!(recall_top_text(&open_chat(&replica), "grow"), "I grow quinces");
    Ok(())
}

#[test]
fn keeps_both_versions_of_file_in_either_order() -> Result {
    for local_hours in [-1, 1] {
        let (memory, other) = (Fixture::new(), Fixture::new());
        memory.advance_hours(local_hours);
        memory.main_agent().files().write("plan.md", "Go by rail\n")?;
        other.main_agent().files().write("plan.md", "Go by sea\n")?;
        let report = import_lines(&memory, &export_lines(&other)?)?;
        assert_eq!(report.added + report.changed, 1);
        assert_eq!(import_lines(&memory, &export_lines(&other)?)?.unchanged, 1);
        assert_eq!(read_files(&memory)?, ["Go by rail\n", "Go by sea\n"]);
    }
    Ok(())
}

#[test]
fn makes_no_conflict_copy_of_version_that_was_appended_to() -> Result {
    let memory = Fixture::new();
    memory.main_agent().files().write("plan.md", "Go by rail\n")?;
    let lines = export_lines(&memory)?;
    memory.main_agent().files().append("plan.md", "Book a seat")?;
    assert_eq!(import_lines(&memory, &lines)?.unchanged, 1);
    assert_eq!(read_files(&memory)?, ["Go by rail\nBook a seat\n"]);
    Ok(())
}

#[test]
fn keeps_line_of_independent_file_that_other_store_forgot() -> Result {
    let (memory, other) = (Fixture::new(), Fixture::new());
    other.advance_hours(1);
    memory.main_agent().files().write("plan.md", "Go by rail\nBring skis\n")?;
    other.main_agent().files().write("plan.md", "Go by sea\nBring skis\n")?;
    other.main_agent().forget_part(other.main_agent().files().id("plan.md")?, "skis")?;
    import_lines(&memory, &export_lines(&other)?)?;
    assert_eq!(read_files(&memory)?, ["Go by rail\nBring skis\n", "Go by sea\n"]);
    Ok(())
}

#[test]
fn restores_removed_file() -> Result {
    for is_cited in [false, true] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        main.files().write("boats.md", "Ines owns a kayak\n")?;
        if is_cited {
            main.graph().assert(build_fact().source(main.files().id("boats.md")?))?;
        }
        let lines = export_lines(&memory)?;
        main.files().remove("boats.md")?;
        assert_eq!(import_lines(&memory, &lines)?.added, 1);
        assert_eq!(main.files().search("kayak")?.hits[0].text, "Ines owns a kayak");
    }
    Ok(())
}

#[test]
fn restores_no_forgotten_text() -> Result {
    let erasures: [fn(&Fixture) -> Result; 4] = [
        |memory| {
            Ok(memory.main_agent().forget(memory.main_agent().files().id("a.md")?).map(drop)?)
        },
        |memory| Ok(memory.forget(&Forget::Agent("main".into())).map(drop)?),
        |memory| {
            memory.forget(&Forget::Agent("main".into()))?;
            Ok(memory.main_agent().files().write("a.md", "A new start\n").map(drop)?)
        },
        |memory| {
            let directory = memory.path().join("agents/main");
            fs::rename(directory.join("a.md"), directory.join("b.md"))?;
            memory.rescan()?;
            Ok(memory.main_agent().forget(memory.main_agent().files().id("b.md")?).map(drop)?)
        },
    ];
    for (index, erase) in erasures.into_iter().enumerate() {
        let memory = Fixture::new();
        memory.main_agent().files().write("a.md", "Ines has quillfever\n")?;
        let lines = export_lines(&memory)?;
        erase(&memory)?;
        assert_eq!(import_lines(&memory, &lines)?.skipped, 1, "erasure {index}");
        assert!(!memory.contains_on_disk("quillfever"), "erasure {index}");
    }
    Ok(())
}

const SHIFT_JIS_TEXT: &[u8] = b"Meeting in \x93\x8c\x8b\x9e\n";

#[test]
fn round_trips_file_that_is_not_unicode() -> Result {
    let source = Fixture::new();
    source.write_external_file("shared/trip.md", SHIFT_JIS_TEXT);
    assert_eq!(fs::read(create_replica(&source)?.path().join("shared/trip.md"))?, SHIFT_JIS_TEXT);
    Ok(())
}

#[test]
fn conflict_copy_keeps_bytes_that_are_not_unicode() -> Result {
    let (memory, other) = (Fixture::new(), Fixture::new());
    other.advance_hours(1);
    memory.write_external_file("shared/trip.md", SHIFT_JIS_TEXT);
    memory.rescan()?;
    other.main_agent().shared().write("trip.md", "Cancelled\n")?;
    import_lines(&memory, &export_lines(&other)?)?;
    let copy_path = memory.path().join("shared").join(&memory.main_agent().shared().list()?[0]);
    assert_eq!(fs::read(copy_path)?, SHIFT_JIS_TEXT);
    Ok(())
}

#[test]
fn round_trips_records_at_size_limits() -> Result {
    let source = Fixture::new();
    let pad_secret = |size: usize| format!("{:x>size$}", " password=hunter42x");
    source.main_agent().broadcast(Category::Info, &pad_secret(limits::BROADCAST.bytes))?;
    source.main_agent().graph().log("\u{1}".repeat(limits::TEXT.bytes))?;
    source.main_agent().graph().assert(Fact::new(
        "Ines",
        "wrote",
        "x".repeat(limits::LABEL.bytes),
    ))?;
    assert_eq!(create_replica(&source)?.status()?.records, source.status()?.records);
    Ok(())
}

#[test]
fn imports_file_with_line_over_text_limit() -> Result {
    let source = Fixture::new();
    source.main_agent().shared().write("a.md", "# Plums\n")?;
    // Stands for the chunks of a file with very many headings.
    let padded_chunks = format!("\"chunks\":[{}", " ".repeat(7 * limits::FILE.bytes));
    let lines = export_lines(&source)?.replace("\"chunks\":[", &padded_chunks);
    assert_eq!(Fixture::new().import(lines.as_bytes())?.added, 1);
    Ok(())
}

#[test]
fn rejects_oversized_field() -> Result {
    let (source, memory) = (Fixture::new(), Fixture::new());
    source.main_agent().graph().assert(build_fact())?;
    let lines = export_lines(&source)?.replace("a kayak", &"k".repeat(2 * limits::LABEL.bytes));
    assert_eq!(import_lines(&memory, &lines)?.rejected, 1);
    assert_eq!(memory.main_agent().count(Kind::Assertion)?, 0);
    Ok(())
}

#[test]
fn masks_secret_in_object_of_imported_fact() -> Result {
    let (source, memory) = (Fixture::new(), Fixture::new());
    source.main_agent().graph().assert(Fact::new("router", "has", "OBJECT"))?;
    let lines = export_lines(&source)?.replace("OBJECT", "password=hunter42x");
    assert_eq!(import_lines(&memory, &lines)?.added, 1);
    assert!(!memory.contains_on_disk("hunter42x"));
    Ok(())
}

#[test]
fn reports_truncated_export_that_another_follows() -> Result {
    let lines = export_lines(&Fixture::new())?;
    let concatenated = [lines.trim_end_matches("{\"end\":{}}\n"), &lines].concat();
    assert_eq!(import_lines(&Fixture::new(), &concatenated)?.rejected, 1);
    Ok(())
}

#[test]
fn imports_export_of_format_1_whole() -> Result {
    let (memory, lines) = (Fixture::new(), include_str!("../stores/format1/export.jsonl"));
    let report = import_lines(&memory, lines)?;
    // All lines but the header, the end and two tombstones.
    assert_eq!((report.added, report.unchanged), (lines.lines().count() as u64 - 4, 2));
    let forgotten = trilith::Episode::new("vexmorrow").at(parse_time("2026-06-15T12:00Z"));
    assert!(matches!(
        memory.main_agent().graph().log(forgotten),
        Err(trilith::Error::Forgotten { .. })
    ));
    Ok(())
}

#[test]
fn failed_import_leaves_files_as_they_were() -> Result {
    let memory = Fixture::new();
    memory.main_agent().files().write("plan.md", "Go by rail\n")?;
    let other = create_replica(&memory)?;
    other.main_agent().files().write("plan.md", "Go by sea\n")?;
    // Every transaction updates this table just before it commits.
    rusqlite::Connection::open(memory.path().join("memory.db"))?.execute_batch(
        "CREATE TRIGGER fail_commit BEFORE UPDATE ON store BEGIN SELECT raise(ABORT, 'failed'); END",
    )?;
    assert!(memory.import(export_lines(&other)?.as_bytes()).is_err());
    assert_eq!(read_files(&memory)?, ["Go by rail\n"]);
    Ok(())
}

#[test]
fn restores_lost_directory() -> Result {
    let memory = Fixture::new();
    for (path, text) in [("a.md", "Plums\n"), ("b.md", "Quinces\n")] {
        memory.main_agent().files().write(path, text)?;
    }
    let lines = export_lines(&memory)?;
    fs::remove_dir_all(memory.path().join("agents"))?;
    memory.rescan()?;
    assert_eq!(import_lines(&memory, &lines)?.added, 2);
    assert_eq!(read_files(&memory)?, ["Plums\n", "Quinces\n"]);
    assert_eq!(memory.check()?.faults, [""; 0]);
    Ok(())
}
