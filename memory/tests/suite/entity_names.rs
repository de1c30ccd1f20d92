//! An entity's name and its id have one timeline, and each group controls its own merges.

use trilith::{Entity, EntityQuery, Fact, FactQuery, Graph, Handle};

use crate::facts::format_fact_intervals;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

fn build_berth(subject: &str, port: &str, year: &str) -> Fact {
    Fact::new(subject, "docks_at", port).since(parse_time(year)).single_valued()
}

fn list_berths(handle: &Handle, subject: &str) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about(subject).relation("docks_at").history())
}

/// Describes the ship, asserts a fact by its id, or asserts a fact by its name.
fn write_step(graph: &Graph<'_>, step_index: usize) -> Result {
    match step_index {
        0 => graph.describe(Entity::new("Tern").id("ship-1"))?,
        1 => graph.assert(build_berth("ship-1", "Bergen", "2019"))?,
        _ => graph.assert(build_berth("Tern", "Leith", "2021"))?,
    };
    Ok(())
}

fn create_store() -> Result<Fixture> {
    let memory = Fixture::new();
    for step_index in 0..3 {
        write_step(&memory.main_agent().graph(), step_index)?;
    }
    Ok(memory)
}

#[test]
fn name_shares_timeline_with_id_in_any_write_order() -> Result {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        for step_index in order {
            write_step(&main.graph(), step_index)?;
        }
        for subject in ["Tern", "ship-1"] {
            let expected = ["Bergen 2019..2021", "Leith 2021.."];
            assert_eq!(list_berths(&main, subject), expected, "{subject} in {order:?}");
        }
        assert_eq!(main.graph().entities(&EntityQuery::named("Tern"))?.len(), 1);
    }
    Ok(())
}

#[test]
fn a_fact_repeated_by_name_keeps_its_id() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    write_step(&main.graph(), 0)?;
    let expected = main.graph().assert(build_berth("ship-1", "Bergen", "2019"))?.id;
    assert_eq!(main.graph().assert(build_berth("Tern", "Bergen", "2019"))?.id, expected);
    Ok(())
}

#[test]
fn a_name_that_two_entities_have_ends_no_value_of_either() -> Result {
    let memory = create_store()?;
    memory.main_agent().graph().describe(Entity::new("Tern").id("ship-2"))?;
    assert_eq!(list_berths(&memory.main_agent(), "ship-1"), ["Bergen 2019.."]);
    Ok(())
}

#[test]
fn a_name_merged_into_an_id_stays_linked_when_another_entity_gets_it() -> Result {
    let memory = create_store()?;
    memory.main_agent().graph().merge("Tern", "ship-1")?;
    memory.main_agent().graph().describe(Entity::new("Tern").id("ship-2"))?;
    assert_eq!(list_berths(&memory.main_agent(), "ship-1"), ["Bergen 2019..2021", "Leith 2021.."]);
    Ok(())
}

#[test]
fn forgetting_the_description_keeps_a_replaced_value_ended() -> Result {
    let memory = create_store()?;
    let main = memory.main_agent();
    main.forget(main.graph().describe(Entity::new("Tern").id("ship-1"))?.id)?;
    assert_eq!(list_berths(&main, "ship-1"), ["Bergen 2019..2021"]);
    Ok(())
}

#[test]
fn a_merge_made_by_two_groups_ends_when_both_unmerge() -> Result {
    let memory = create_store()?;
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    piper.graph().alias("the ferry", "Tern")?;
    let foreign_id = knox.graph().alias("the ferry", "Tern")?;
    let remaining_merges = piper.graph().unmerge("the ferry")?.remaining_merges;
    assert_eq!(Vec::from_iter(remaining_merges.iter().map(|merge| merge.id)), [foreign_id]);
    assert_eq!(knox.graph().unmerge("the ferry")?.remaining_merges, []);
    assert_eq!(knox.graph().entity("Tern")?.aliases, NO_TEXTS);
    Ok(())
}

#[test]
fn removing_an_entity_reports_the_records_of_other_groups() -> Result {
    let memory = create_store()?;
    memory.agent("knox")?.graph().assert(Fact::new("Ulf", "captains", "Tern"))?;
    let forgotten = memory.main_agent().graph().remove_entity("Tern")?;
    assert_eq!(forgotten.unreachable, ["1 record of the entity in `group/knox`"]);
    Ok(())
}
