//! The facts of entities that a `same_as` fact merges.

use trilith::{Fact, FactQuery};

use crate::fact_corrections::{build_car_fact, list_objects};
use crate::facts::format_fact_intervals;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

#[test]
fn scheduled_merge_can_be_undone() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(Fact::new("Nura", Fact::SAME_AS, "Noor").since(parse_time("2030")))?;
    main.graph().unmerge("Nura")?;
    assert_eq!(format_fact_intervals(&main, &FactQuery::about("Nura").history()), NO_TEXTS);
    Ok(())
}

#[test]
fn same_as_merges_only_while_it_holds() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(build_car_fact("Fiat"))?;
    let merge = Fact::new("Nura", Fact::SAME_AS, "Noor");
    main.graph().assert(merge.since(parse_time("2027")).until(parse_time("2028")))?;
    for (year, expected_count) in [(2026, 0), (2027, 1), (2029, 0)] {
        memory.set_time(&format!("{year}-07-01T00:00:00Z"));
        assert_eq!(list_objects(&main, "Nura", "drives").len(), expected_count, "{year}");
    }
    Ok(())
}

#[test]
fn amendment_during_merge_stays_with_named_fact() -> Result {
    for is_retraction in [true, false] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        let graph = main.graph();
        graph.assert(build_car_fact("Fiat").since(parse_time("2010")))?;
        let id = graph.assert(Fact::new("Nura", "drives", "Fiat").since(parse_time("2012")))?.id;
        graph.merge("Nura", "Noor")?;
        if is_retraction {
            graph.retract(id)?;
        } else {
            graph.end_at(id, parse_time("2015"))?;
        }
        assert_eq!(list_objects(&main, "Noor", "drives"), NO_TEXTS);
        graph.unmerge("Nura")?;
        assert_eq!(list_objects(&main, "Noor", "drives"), ["Fiat"]);
        assert_eq!(list_objects(&main, "Nura", "drives"), NO_TEXTS);
    }
    Ok(())
}

#[test]
fn large_merged_class_lists_each_fact_once() -> Result {
    const NAME_COUNT: usize = 300;
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert_all((0..NAME_COUNT).flat_map(|index| {
        let name = format!("branch {index}");
        [
            Fact::new(&name, Fact::SAME_AS, "Bank"),
            Fact::new(&name, "lends_to", format!("firm {index}")),
            Fact::new(&name, "uses", "euro"),
            Fact::new(format!("saver {index}"), "saves_at", &name),
        ]
    }))?;
    for (relation, expected_count) in
        [("lends_to", NAME_COUNT), ("uses", 1), ("saves_at", NAME_COUNT)]
    {
        let facts = main.graph().facts(&FactQuery::involving("Bank").relation(relation))?;
        assert_eq!(facts.len(), expected_count, "{relation}");
    }
    Ok(())
}
