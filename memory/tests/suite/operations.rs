//! Backups, exports, checks, and stores of earlier releases.

use std::io::Write;

use trilith::{Category, Entity, Error, Fact, FactQuery, Memory, Session, Turn};

use crate::support::{
    Fixture, Result, dog_synonym_embedder, parse_time, recall_top_text, unpack_store,
};

/// A store with records of most kinds. The fixtures in `tests/stores` have the same contents.
fn create_sample_store() -> Result<Fixture> {
    let memory = Fixture::new().with_embedder(dog_synonym_embedder());
    let main = memory.owner_session();
    let graph = main.graph();
    main.shared().write("roster.md", "# Roster\n\nKnox handles billing.\n")?;
    main.shared().write("roster.md", "# Roster\n\nPiper handles billing.\n")?;
    main.shared().pin("roster.md")?;
    memory.agent("piper")?.note("Chased Acme")?;
    let call = graph.log("My puppy chewed the sofa")?.id;
    graph.describe(Entity::new("Ines").of_type("client").attribute("share", 0.1 + 0.2))?;
    graph.declare_single_valued("lives_in")?;
    graph.assert(Fact::new("Ines", "lives_in", "Oslo").since(parse_time("2021")).source(call))?;
    graph.end_at(
        graph.assert(Fact::new("Ines", "lives_in", "Porto").since(parse_time("2024")))?.id,
        parse_time("2030"),
    )?;
    main.forget(graph.log("vexmorrow")?.id)?;
    main.broadcast(Category::Status, "the build is green")?;
    memory.main_agent().session(Session::direct("chat", "telegram:7")).capture(Turn::new(
        "1",
        "I keep bees",
        "Noted.",
    ))?;
    memory.drain()?;
    Ok(memory)
}

fn assert_sample_contents(memory: &Memory) -> Result {
    let main = memory.agent("main")?;
    assert_eq!(
        recall_top_text(&main.session(Session::direct("later", "telegram:7")), "bees"),
        "I keep bees"
    );
    assert!(recall_top_text(&*memory.agent("piper")?, "Acme").contains("Chased Acme"));
    assert_eq!(main.recall("hello")?.pinned[0].text, "# Roster\n\nPiper handles billing.");
    assert_eq!(
        main.graph().facts(&FactQuery::about("Ines").as_of(parse_time("2022")))?[0].object,
        "Oslo"
    );
    assert_eq!(main.graph().entity("Ines")?.profile.attributes["share"], 0.1 + 0.2);
    let forgotten_episode = trilith::Episode::new("vexmorrow").at(parse_time("2026-06-15T12:00Z"));
    assert!(matches!(main.graph().log(forgotten_episode), Err(Error::Forgotten { .. })));
    assert_eq!(memory.check()?.faults, [""; 0]);
    Ok(())
}

fn export_to_string(memory: &Memory) -> Result<String> {
    let mut lines = Vec::new();
    memory.export(&mut lines)?;
    Ok(String::from_utf8(lines)?)
}

fn sort_lines(export: &str) -> Vec<&str> {
    let mut lines: Vec<_> = export.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn import_restores_export_whole() -> Result {
    let export = export_to_string(&*create_sample_store()?)?;
    let destination = Fixture::new();
    assert_eq!(destination.import(export.as_bytes())?.rejections, []);
    assert_sample_contents(&destination)?;
    assert_eq!(sort_lines(&export_to_string(&destination)?), sort_lines(&export));
    Ok(())
}

#[test]
fn second_import_with_crlf_adds_nothing() -> Result {
    let export = export_to_string(&*create_sample_store()?)?;
    let destination = Fixture::new();
    destination.import(export.as_bytes())?;
    let report = destination.import(export.replace('\n', "\r\n").as_bytes())?;
    assert_eq!(report.rejections, []);
    assert_eq!(report.added, 0);
    Ok(())
}

#[test]
fn import_reports_truncated_export() -> Result {
    let export = export_to_string(&*create_sample_store()?)?;
    let truncated = export.strip_suffix("{\"end\":{}}\n").unwrap();
    let report = Fixture::new().import(truncated.as_bytes())?;
    assert_eq!(report.rejections[0].reason, "the export is cut short here");
    Ok(())
}

#[test]
fn import_keeps_older_local_file_as_conflict_copy() -> Result {
    let destination = Fixture::new();
    destination.set_time("2020-01-01T00:00Z");
    let main = destination.main_agent();
    main.shared().write("roster.md", "Ours")?;
    destination.import(export_to_string(&*create_sample_store()?)?.as_bytes())?;

    let paths = main.shared().list()?;
    assert_eq!(main.shared().read(&paths[0], ..)?.text, "Ours");
    assert_eq!(paths[1], "roster.md");
    Ok(())
}

#[test]
fn import_refuses_export_with_other_salt() -> Result {
    let export = export_to_string(&*create_sample_store()?)?;
    let destination = Fixture::new();
    let guest = destination.main_agent().session(Session::direct("chat", "telegram:8"));
    guest.capture(Turn::new("1", "hi", ""))?;

    let error = destination.import(export.as_bytes()).unwrap_err();
    assert!(error.to_string().contains("use a new store"), "{error}");
    Ok(())
}

#[test]
fn backup_opens_as_store() -> Result {
    let (memory, backup_directory) = (create_sample_store()?, tempfile::tempdir()?);
    memory.backup(&backup_directory)?;
    assert_sample_contents(&Memory::open(&backup_directory)?)?;
    assert_eq!(export_to_string(&Memory::open(&backup_directory)?)?, export_to_string(&memory)?);
    if let Ok(fixture_directory) = std::env::var("TRILITH_NEW_FIXTURE") {
        save_as_fixture(&memory, backup_directory.path(), &fixture_directory)?;
    }
    Ok(())
}

#[test]
fn backup_refuses_directory_that_is_not_empty() -> Result {
    let (memory, backup_directory) = (Fixture::new(), tempfile::tempdir()?);
    memory.backup(&backup_directory)?;
    assert!(matches!(memory.backup(&backup_directory), Err(Error::Invalid { .. })));
    Ok(())
}

#[test]
fn repair_rebuilds_damaged_derived_table() -> Result {
    for (damage, fault) in [
        ("DELETE FROM posting_tail", "keywords"),
        ("UPDATE column_blocks SET data = randomblob(90) WHERE col = 0", "keywords"),
        ("UPDATE column_blocks SET data = substr(data, 1, 9) WHERE col > 0", "vectors"),
        ("UPDATE vector_spaces SET count = 99", "vectors"),
        ("UPDATE assertions_by_object SET time1 = 0", "graph"),
        ("DELETE FROM secondary_index", "graph"),
        ("DELETE FROM sources", "sources"),
        ("DELETE FROM pins", "pins"),
    ] {
        let memory = create_sample_store()?;
        rusqlite::Connection::open(memory.path().join("memory.db"))?.execute_batch(damage)?;
        let memory = memory
            .reopen_with(|builder| builder.embedder(std::sync::Arc::new(dog_synonym_embedder())));
        memory.owner_session().recall("hound Ines")?;
        assert_eq!(memory.check()?.faults[0], fault, "{damage}");
        assert!(memory.repair()?.rebuilt);
        assert_sample_contents(&memory)?;
        assert_eq!(recall_top_text(&memory.owner_session(), "hound"), "My puppy chewed the sofa");
    }
    Ok(())
}

#[test]
fn repair_embeds_damaged_vector_again() -> Result {
    let memory = create_sample_store()?;
    rusqlite::Connection::open(memory.path().join("memory.db"))?
        .execute_batch("UPDATE vectors SET data = x'00'")?;
    memory.repair()?;
    memory.drain()?;
    assert_eq!(recall_top_text(&memory.owner_session(), "hound"), "My puppy chewed the sofa");
    Ok(())
}

#[test]
fn repair_reports_damaged_page_without_writing() -> Result {
    let copy = tempfile::tempdir()?;
    create_sample_store()?.backup(&copy)?;
    let path = copy.path().join("memory.db");
    let mut bytes = std::fs::read(&path)?;
    let page = bytes.windows(11).position(|window| window == b"I keep bees").unwrap() / 4096 * 4096;
    bytes[page..page + 4096].fill(0xab);
    std::fs::write(&path, &bytes)?;

    let error = Memory::open(&copy)?.repair().unwrap_err();
    assert!(matches!(error, Error::Damaged(_)) && error.to_string().contains("backup"), "{error}");
    assert!(std::fs::read(&path)? == bytes);
    Ok(())
}

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores/format1");

#[test]
fn opens_store_of_format_1_whole() -> Result {
    let directory = tempfile::tempdir()?;
    unpack_store("format1", directory.path())?;
    let memory = Memory::builder(&directory)
        .embedder(std::sync::Arc::new(dog_synonym_embedder()))
        .background(false)
        .open()?;
    assert_sample_contents(&memory)?;
    assert_eq!(memory.status()?.awaiting_embedding, 0);
    let released_export = std::fs::read_to_string(format!("{FORMAT_1}/export.jsonl"))?;
    let expected = released_export
        .replace(r#""format":1,"#, r#""format":2,"#)
        .replace(r#""version":1,"#, r#""version":2,"#);
    assert_eq!(export_to_string(&memory)?, expected);
    Ok(())
}

/// Every column and index of the store in `directory`, sorted by name.
fn describe_schema(directory: &std::path::Path) -> Result<Vec<String>> {
    let query = "
        SELECT concat_ws(' ', object.name, cid, info.name, info.type, \"notnull\", dflt_value, pk)
        FROM sqlite_schema AS object, pragma_table_info(object.name) AS info
        UNION ALL
        SELECT concat_ws(' ', name, tbl_name, replace(sql, '\"', ''))
        FROM sqlite_schema WHERE type = 'index'
        ORDER BY 1";
    let connection = rusqlite::Connection::open(directory.join("memory.db"))?;
    let mut statement = connection.prepare(query)?;
    Ok(statement.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

#[test]
fn migrated_store_has_same_schema_as_new_store() -> Result {
    let (migrated_directory, new_directory) = (tempfile::tempdir()?, tempfile::tempdir()?);
    unpack_store("format1", migrated_directory.path())?;
    drop((Memory::open(&migrated_directory)?, Memory::open(&new_directory)?));

    assert_eq!(describe_schema(migrated_directory.path())?, describe_schema(new_directory.path())?);
    Ok(())
}

#[test]
fn opens_store_of_format_2_whole() -> Result {
    let directory = tempfile::tempdir()?;
    unpack_store("format2", directory.path())?;
    let builder = Memory::builder(&directory).embedder(std::sync::Arc::new(dog_synonym_embedder()));
    let memory = builder.background(false).open()?;
    assert_sample_contents(&memory)?;
    let export_path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores/format2/export.jsonl");
    assert_eq!(export_to_string(&memory)?, std::fs::read_to_string(export_path)?);
    Ok(())
}

/// Writes the fixture of a new format. After a release, its files must never change.
fn save_as_fixture(memory: &Memory, backup: &std::path::Path, directory: &str) -> Result {
    std::fs::create_dir_all(directory)?;
    std::fs::write(format!("{directory}/export.jsonl"), export_to_string(memory)?)?;
    let mut packed = flate2::write::GzEncoder::new(
        std::fs::File::create(format!("{directory}/memory.db.gz"))?,
        Default::default(),
    );
    packed.write_all(&std::fs::read(backup.join("memory.db"))?)?;
    Ok(packed.try_finish()?)
}
