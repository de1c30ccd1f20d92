//! Graphiti's dump.

use serde_json::{Value, json};
use trilith::{Entity, FactQuery, When};

use crate::support::{Counts, Fixture, Result, ZERO, format_json_lines, sum_counts};

/// A fact in APOC's form. `years` has each time field that is set, with its year.
fn build_fact(uuid: &str, group_id: &str, city: &str, years: &[(&str, u16)]) -> Value {
    let mut fact = json!({
        "type": "fact",
        "uuid": uuid,
        "group_id": group_id,
        "source": "Ines",
        "name": "LIVES_IN",
        "target": city,
        "fact": format!("Ines lives in {city}"),
        "episodes": ["e1"],
        "valid_at": null,
        "invalid_at": null,
        "expired_at": null,
    });
    for (field, year) in years {
        fact[field] = format!("{year}-01-01T00:00:00Z").into();
    }
    json!({"line": fact})
}

/// The facts precede the episode that they cite.
fn build_dump() -> Vec<Value> {
    let empty_interval =
        [("valid_at", 2018), ("invalid_at", 2018), ("created_at", 2020), ("expired_at", 2021)];
    vec![
        build_fact("f1", "clawdbot-piper", "Oslo", &[("valid_at", 2019), ("created_at", 2020)]),
        build_fact(
            "f2",
            "openclaw-user-main",
            "Porto",
            &[("valid_at", 2022), ("created_at", 2023)],
        ),
        build_fact("f3", "knox", "Faro", &[("created_at", 2020), ("expired_at", 2021)]),
        build_fact("f4", "knox", "Rome", &empty_interval),
        json!({
            "type": "episode",
            "uuid": "e1",
            "group_id": "clawdbot-piper",
            "content": "Ines rang",
            "valid_at": "2020-01-01T00:00:00Z[UTC]",
        }),
        json!({
            "type": "entity",
            "uuid": "n1",
            "group_id": "knox",
            "name": "Ines",
            "labels": ["Entity", "Person"],
            "summary": "A client",
        }),
    ]
}

fn import_dump(fixture: &Fixture, path: &str, lines: &[Value]) -> Counts {
    fixture.write_file(path, format_json_lines(lines).replace('\n', "\r\n"));
    sum_counts(&fixture.run_import(path))
}

/// Imports the dump, then a version in which `f1` has ended, a truncated copy, and that version again.
fn import_dump_versions() -> Fixture {
    let fixture = Fixture::new();
    let mut lines = build_dump();
    assert_eq!(import_dump(&fixture, "dump.jsonl", &lines), Counts { added: 6, ..ZERO });
    let years =
        [("valid_at", 2019), ("invalid_at", 2022), ("created_at", 2020), ("expired_at", 2023)];
    lines[0] = build_fact("f1", "clawdbot-piper", "Oslo", &years);
    assert_eq!(
        import_dump(&fixture, "dump.jsonl", &lines),
        Counts { changed: 1, unchanged: 5, ..ZERO }
    );
    import_dump(&fixture, "dump.jsonl", &lines[..1]);
    import_dump(&fixture, "dump.jsonl", &lines);
    fixture
}

/// The object and the group of each fact about Ines.
fn list_cities(fixture: &Fixture, as_of: &str, known_at: &str) -> Result<Vec<String>> {
    let query =
        FactQuery::about("Ines").as_of(as_of.parse::<When>()?).known_at(known_at.parse::<When>()?);
    let mut cities = Vec::new();
    for fact in fixture.memory.agent("main")?.graph().facts(&query)? {
        cities.push(format!("{} {}", fact.object, fact.group.unwrap()));
    }
    cities.sort();
    Ok(cities)
}

#[test]
fn keeps_bitemporal_intervals_of_each_group() -> Result {
    let fixture = import_dump_versions();
    assert_eq!(list_cities(&fixture, "2025", "2025")?, ["Porto user-main"]);
    assert_eq!(list_cities(&fixture, "2025", "2022")?, ["Oslo piper"]);
    assert_eq!(list_cities(&fixture, "2020-06", "2025")?, ["Faro knox", "Oslo piper"]);
    Ok(())
}

#[test]
fn links_fact_to_its_episode() -> Result {
    let fixture = import_dump_versions();
    let main = fixture.memory.agent("main")?;
    let source_id = main.graph().facts(&FactQuery::about("Ines"))?[0].sources[0];
    assert_eq!(main.get(source_id)?.unwrap().content.text, "Ines rang");
    Ok(())
}

#[test]
fn uses_entity_label_as_type() -> Result {
    let fixture = import_dump_versions();
    let entity = fixture.memory.agent("main")?.graph().entity("ines")?;
    assert_eq!(entity.summary(), "Ines (Person): A client");
    Ok(())
}

fn build_entity(name: &str) -> Value {
    json!({"type": "entity", "uuid": "n", "name": name, "summary": "cherry"})
}

#[test]
fn deletion_at_source_keeps_local_description() -> Result {
    let fixture = Fixture::new();
    let main = fixture.memory.agent("main")?;
    main.graph().describe(Entity::new("Acme").description("berry"))?;
    import_dump(&fixture, "dump.jsonl", &[build_entity("Acme")]);
    import_dump(&fixture, "dump.jsonl", &[build_entity("Globex")]);
    assert_eq!(main.graph().entity("Acme")?.description, "berry");
    Ok(())
}

#[test]
fn second_source_restores_episode_that_first_deleted() {
    let fixture = Fixture::new();
    let episode = [json!({"type": "episode", "uuid": "e", "content": "apple"})];
    import_dump(&fixture, "a.jsonl", &episode);
    import_dump(&fixture, "b.jsonl", &episode);
    import_dump(&fixture, "a.jsonl", &[build_entity("Globex")]);
    import_dump(&fixture, "b.jsonl", &episode);
    assert!(fixture.recalls_word("main", "apple"));
}

#[test]
fn does_not_restore_removed_entity() -> Result {
    let fixture = Fixture::new();
    let main = fixture.memory.agent("main")?;
    main.graph().describe(Entity::new("Acme").description("berry"))?;
    import_dump(&fixture, "dump.jsonl", &[build_entity("Acme")]);
    main.graph().remove_entity("Acme")?;
    fixture.run_import("dump.jsonl");
    assert!(main.graph().entity("Acme").is_err());
    Ok(())
}
