//! `GraphStore` behaves the same on `trilith::Graph` and on the standalone `SqliteGraph`.

use trilith::jiff::tz::TimeZone;
use trilith::parts::GraphStore;
use trilith::{
    Entity, EntityQuery, Error, Fact, FactQuery, KnownFact, Memory, RecordId, Session, Walk,
};
use trilith_graph::{Clock, SqliteGraph};

use crate::support::{Fixture, NO_TEXTS, Result, contains_text, parse_time, unpack_store};

/// The graphs of two agents in one store, and the directory of that store.
struct Graphs<'a> {
    piper: &'a dyn GraphStore,
    knox: &'a dyn GraphStore,
    directory: &'a std::path::Path,
}

fn run_on_both_implementations(test: impl Fn(Graphs<'_>) -> Result) -> Result {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    test(Graphs { piper: &piper.graph(), knox: &knox.graph(), directory: memory.path() })?;

    let directory = tempfile::tempdir()?;
    let now = "2026-06-15T12:00:00Z".parse()?;
    let clock = Clock::new(move || now).in_zone(TimeZone::UTC);
    let graph = SqliteGraph::open_with_clock(&directory, clock)?;
    let (piper, knox) = (graph.for_agent("piper")?, graph.for_agent("knox")?);
    test(Graphs { piper: &piper, knox: &knox, directory: directory.path() })
}

fn build_residence(city: &str, year: &str) -> Fact {
    Fact::new("Ines", "lives_in", city).since(parse_time(year))
}

/// Asserts Porto from 2019 and Oslo from 2021, and returns the id of the second fact.
fn assert_relocation(graph: &dyn GraphStore) -> Result<RecordId> {
    graph.declare_single_valued("lives_in")?;
    graph.assert_fact(build_residence("Porto", "2019"))?;
    Ok(graph.assert_fact(build_residence("Oslo", "2021"))?)
}

fn list_objects(graph: &dyn GraphStore, query: &FactQuery) -> Vec<String> {
    graph.list_facts(query).unwrap().into_iter().map(|fact| fact.object).collect()
}

fn list_current_cities(graph: &dyn GraphStore) -> Vec<String> {
    list_objects(graph, &FactQuery::default().relation("lives_in"))
}

#[test]
fn lists_value_that_held_at_query_time() -> Result {
    run_on_both_implementations(|Graphs { piper, knox, .. }| {
        assert_relocation(piper)?;
        assert_eq!(list_current_cities(knox), ["Oslo"]);
        let past_query = FactQuery::about("Ines").as_of(parse_time("2020"));
        assert_eq!(list_objects(knox, &past_query), ["Porto"]);
        Ok(())
    })
}

#[test]
fn lists_replacement_as_one_change() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        assert_relocation(piper)?;
        let (since, until) = (parse_time("2020"), parse_time("2022"));
        let changes = piper.list_changes(&FactQuery::default(), since, until)?;
        assert_eq!(Vec::from_iter(changes.iter().map(|change| change.at.to_string())), ["2021"]);
        Ok(())
    })
}

#[test]
fn ending_fact_keeps_replaced_value_ended() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        piper.end_fact(assert_relocation(piper)?, Some(parse_time("2023")))?;
        let past_query = FactQuery::about("Ines").as_of(parse_time("2024"));
        assert_eq!(list_objects(piper, &past_query), NO_TEXTS);
        Ok(())
    })
}

#[test]
fn retracting_fact_restores_replaced_value() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        piper.retract_fact(assert_relocation(piper)?)?;
        assert_eq!(list_current_cities(piper), ["Porto"]);
        Ok(())
    })
}

#[test]
fn denies_amending_fact_of_another_group() -> Result {
    run_on_both_implementations(|Graphs { piper, knox, .. }| {
        let id = assert_relocation(piper)?;
        assert!(matches!(knox.end_fact(id, None), Err(Error::Denied { .. })));
        assert!(matches!(knox.retract_fact(id), Err(Error::Denied { .. })));
        Ok(())
    })
}

#[test]
fn undeclaring_relation_restores_all_values() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        assert_relocation(piper)?;
        assert_eq!(piper.list_single_valued()?.len(), 1);
        piper.undeclare_single_valued("lives_in")?;
        assert_eq!(list_current_cities(piper), ["Porto", "Oslo"]);
        Ok(())
    })
}

#[test]
fn batch_counts_only_new_facts() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        piper.assert_fact(build_residence("Porto", "2019"))?;
        let batch = vec![build_residence("Porto", "2019"), build_residence("Oslo", "2021")];
        assert_eq!(piper.assert_facts(batch)?, 1);
        Ok(())
    })
}

#[test]
fn batch_with_invalid_fact_stores_nothing() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        let batch = vec![build_residence("Porto", "2019"), build_residence(" ", "2021")];
        assert!(matches!(piper.assert_facts(batch), Err(Error::Invalid { .. })));
        assert_eq!(list_current_cities(piper), NO_TEXTS);
        Ok(())
    })
}

#[test]
fn fact_under_new_name_belongs_to_renamed_entity() -> Result {
    run_on_both_implementations(|Graphs { piper, .. }| {
        piper.describe_entity(Entity::new("Ines").id("person-1"))?;
        assert_relocation(piper)?;
        piper.describe_entity(Entity::new("Ines Berg").id("person-1"))?;
        piper.assert_fact(Fact::new("Ines Berg", "lives_in", "Rome").since(parse_time("2024")))?;
        let facts = piper.list_facts(&FactQuery::default().relation("lives_in"))?;
        let [KnownFact { object, subject_id, .. }] = &facts[..] else { panic!("{facts:?}") };
        assert_eq!((object.as_str(), subject_id.as_deref()), ("Rome", Some("person-1")));
        Ok(())
    })
}

#[test]
fn finds_described_entity_by_tag_or_mention() -> Result {
    run_on_both_implementations(|Graphs { piper, knox, .. }| {
        piper.describe_entity(Entity::new("Acme").tag("retail"))?;
        let tagged = knox.list_entities(&EntityQuery::default().tag("retail"))?;
        assert_eq!(tagged[0].profile.name, "Acme");
        assert_eq!(knox.find_mentioned_entities("Acme's order is late")?, tagged);
        Ok(())
    })
}

#[test]
fn traverses_facts_of_all_groups() -> Result {
    run_on_both_implementations(|Graphs { piper, knox, .. }| {
        assert_relocation(piper)?;
        knox.assert_fact(Fact::new("Oslo", "part_of", "Norway"))?;
        assert_eq!(piper.walk_graph(&Walk::from("Oslo"))?.links.len(), 2);
        assert_eq!(piper.find_path(&Walk::from("Ines"), "Norway")?.entities[1].name, "Oslo");
        Ok(())
    })
}

#[test]
fn removing_entity_erases_its_text_without_restoring_replaced_value() -> Result {
    run_on_both_implementations(|Graphs { piper, directory, .. }| {
        assert_relocation(piper)?;
        piper.remove_entity("Oslo")?;
        assert_eq!(list_current_cities(piper), NO_TEXTS);
        assert!(!contains_text(directory, "Oslo"));
        Ok(())
    })
}

#[test]
fn graph_of_handle_masks_secrets() -> Result {
    let memory = Fixture::new();
    let fact = Fact::new("router", "password", "quince88x");
    memory.main_agent().graph().assert_fact(fact)?;
    assert!(!memory.contains_on_disk("quince88x"));
    Ok(())
}

#[test]
fn graph_of_guest_session_reads_no_group() -> Result {
    let memory = Fixture::new();
    assert_relocation(&memory.main_agent().graph())?;
    let guest = memory.main_agent().session(Session::direct("chat", "noor"));
    assert_eq!(list_current_cities(&guest.graph()), NO_TEXTS);
    Ok(())
}

#[test]
fn memory_opens_standalone_graph() -> Result {
    let directory = tempfile::tempdir()?;
    assert_relocation(&SqliteGraph::open(&directory)?)?;
    // A second open must accept the tables that the first one created.
    drop(SqliteGraph::open(&directory)?);
    let memory = Memory::open(&directory)?;
    assert_eq!(list_current_cities(&memory.agent("main")?.graph()), ["Oslo"]);
    assert_eq!(memory.check()?.faults, NO_TEXTS);
    Ok(())
}

#[test]
fn standalone_graph_refuses_full_store() -> Result {
    let memory = Fixture::new();
    let format1_directory = tempfile::tempdir()?;
    unpack_store("format1", format1_directory.path())?;
    for directory in [memory.path(), format1_directory.path()] {
        assert!(matches!(SqliteGraph::open(directory), Err(Error::Invalid { .. })));
    }
    Ok(())
}
