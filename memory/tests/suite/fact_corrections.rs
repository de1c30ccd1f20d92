//! A later statement about a fact has its effect, or is refused with the reason.

use trilith::{Fact, FactQuery, Handle};

use crate::facts::format_fact_intervals;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts};

/// The objects of the facts that hold now, sorted.
#[track_caller]
pub fn list_objects(handle: &Handle, subject: &str, relation: &str) -> Vec<String> {
    let facts = handle.graph().facts(&FactQuery::about(subject).relation(relation)).unwrap();
    let mut objects: Vec<_> = facts.into_iter().map(|fact| fact.object).collect();
    objects.sort();
    objects
}

pub fn reopen_in_zone(memory: Fixture, zone: &str) -> Fixture {
    memory.reopen_with(|builder| builder.config(format!("time_zone = '{zone}'").parse().unwrap()))
}

pub fn build_car_fact(car: &str) -> Fact {
    Fact::new("Noor", "drives", car)
}

pub fn list_history(handle: &Handle) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about("Noor").history())
}

#[test]
fn amendments_apply_after_clock_is_set_back() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let retracted = main.graph().assert(build_car_fact("Fiat").since(parse_time("2001")))?.id;
    let ended = main.graph().assert(build_car_fact("Saab"))?.id;
    memory.advance_hours(-100);
    main.graph().retract(retracted)?;
    main.graph().end(ended)?;
    memory.advance_hours(200);
    assert_eq!(list_objects(&main, "Noor", "drives"), NO_TEXTS);
    Ok(())
}

#[test]
fn fact_ended_under_fixed_clock_can_be_asserted_again() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for _ in 0..3 {
        let id = main.graph().assert(build_car_fact("Fiat"))?.id;
        assert_eq!(list_objects(&main, "Noor", "drives"), ["Fiat"]);
        main.graph().end(id)?;
        assert_eq!(list_objects(&main, "Noor", "drives"), NO_TEXTS);
    }
    Ok(())
}

#[test]
fn correction_wins_from_any_time_zone() -> Result {
    let mut memory = Fixture::new();
    for (car, zone) in
        [("Fiat", "Pacific/Honolulu"), ("Saab", "Asia/Tokyo"), ("Kia", "Europe/Oslo")]
    {
        memory = reopen_in_zone(memory, zone);
        memory
            .main_agent()
            .graph()
            .assert(build_car_fact(car).since(parse_time("2025-09")).single_valued())?;
        assert_eq!(list_history(&memory.main_agent()), [format!("{car} 2025-09..")]);
    }
    Ok(())
}

#[test]
fn returns_latest_sentence() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for colour in ["green", "red", "green"] {
        let sentence = format!("Noor drives a {colour} Fiat");
        main.graph()
            .assert(build_car_fact("Fiat").since(parse_time("2020")).sentence(&sentence))?;
        main.graph().assert(build_car_fact("Fiat"))?;
        assert_eq!(main.graph().facts(&FactQuery::about("Noor"))?[0].sentence, sentence);
        assert_eq!(recall_texts(&main, "green Fiat"), [sentence]);
    }
    Ok(())
}

#[test]
fn sentence_can_be_reset_to_default() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for sentence in ["Noor drives a stolen Fiat", "Noor drives Fiat"] {
        main.graph().assert(build_car_fact("Fiat").since(parse_time("2020")).sentence(sentence))?;
    }
    assert_eq!(recall_texts(&main, "Fiat"), ["Noor drives Fiat"]);
    Ok(())
}

#[test]
fn known_fact_can_be_backdated() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let fact = build_car_fact("Fiat").since(parse_time("2020"));
    main.graph().assert(fact.clone())?;
    main.graph().assert(fact.learned(parse_time("2021")))?;
    assert_eq!(
        format_fact_intervals(&main, &FactQuery::about("Noor").known_at(parse_time("2022"))),
        ["Fiat 2020.."]
    );
    Ok(())
}

#[test]
fn repeated_batch_keeps_its_own_correction() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let batch =
        ["Fiat", "Saab"].map(|car| build_car_fact(car).since(parse_time("2020")).single_valued());
    main.graph().assert_all(batch.clone())?;
    assert_eq!(main.graph().assert_all(batch)?.added, 0);
    assert_eq!(list_history(&main), ["Saab 2020.."]);
    Ok(())
}

#[test]
fn returns_latest_spelling() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for unit in ["MW", "mW", "MW"] {
        main.graph().assert(Fact::new("meter", "unit", unit).since(parse_time("2024")))?;
        assert_eq!(recall_texts(&main, "meter unit"), [format!("meter unit {unit}")]);
    }
    Ok(())
}

#[test]
fn later_until_extends_ended_fact() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let lease = build_car_fact("Fiat").since(parse_time("2020")).until(parse_time("2030"));
    let id = main.graph().assert(lease.clone())?.id;
    main.graph().end_at(id, parse_time("2022"))?;
    main.graph().assert(lease)?;
    assert_eq!(list_history(&main), ["Fiat 2020..2030"]);
    Ok(())
}

#[test]
fn earlier_until_shortens_known_fact() -> Result {
    for statement in [build_car_fact("Fiat").since(parse_time("2020")), build_car_fact("Fiat")] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        main.graph().assert(build_car_fact("Fiat").since(parse_time("2020")))?;
        main.graph().assert(build_car_fact("Fiat"))?;
        main.graph().assert(statement.until(parse_time("2023")))?;
        assert_eq!(list_history(&main), ["Fiat 2020..2023"]);
    }
    Ok(())
}

#[test]
fn write_without_effect_is_refused_with_stored_end() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let graph = main.graph();
    let fiat = build_car_fact("Fiat").since(parse_time("2018")).single_valued();
    graph.assert(fiat.clone())?;
    let saab = graph.assert(build_car_fact("Saab").since(parse_time("2021")))?.id;
    graph.end_at(saab, parse_time("2023"))?;
    for (result, expected) in [
        (
            graph.assert(fiat.until(parse_time("2040"))).map(drop),
            "another value replaced it at 2021",
        ),
        (
            graph.assert(build_car_fact("Saab").since(parse_time("2021"))).map(drop),
            "it ended at 2023",
        ),
        (graph.end_at(saab, parse_time("2025")), "it already ends at 2023"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    Ok(())
}

#[test]
fn retraction_leaves_other_intervals_of_same_value() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(build_car_fact("Fiat").until(parse_time("2010")))?;
    main.graph()
        .assert(build_car_fact("Fiat").since(parse_time("2015")).until(parse_time("2016")))?;
    main.graph().assert(build_car_fact("Fiat"))?;
    let oldest = main.graph().facts(&FactQuery::about("Noor").history())?[0].id;
    main.graph().retract(oldest)?;
    assert_eq!(list_history(&main), ["Fiat 2015..2016", "Fiat 2026-06-15T12:00:00Z.."]);
    Ok(())
}
