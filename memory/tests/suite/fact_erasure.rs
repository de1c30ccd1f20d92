//! Erasing a fact removes all of its text, and makes no other fact hold again.

use trilith::{Error, Fact, FactQuery, Forget, Kind, Session, Turn};

use crate::fact_corrections::list_objects;
use crate::facts::format_fact_intervals;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

fn build_bank_fact(bank: &str, from: &str) -> Fact {
    Fact::new("Tariq", "banks_with", bank).since(parse_time(from))
}

#[test]
fn replaced_value_stays_ended_however_its_successor_is_erased() -> Result {
    for route in ["id", "source", "entity", "group", "agent"] {
        let memory = Fixture::new();
        let (main, knox) = (memory.main_agent(), memory.agent("knox")?);
        main.graph().assert(build_bank_fact("Alder", "2015"))?;
        let source = knox.graph().log("a statement arrived")?.id;
        let successor = build_bank_fact("Quoxbank", "2021-03").source(source).single_valued();
        let id = knox.graph().assert(successor)?.id;
        match route {
            "id" => drop(knox.forget(id)?),
            "source" => drop(knox.forget(source)?),
            "entity" => drop(knox.graph().remove_entity("Quoxbank")?),
            "group" => drop(memory.forget(&Forget::Group("knox".into()))?),
            _ => drop(memory.forget(&Forget::Agent("knox".into()))?),
        }
        let history = format_fact_intervals(&main, &FactQuery::about("Tariq").history());
        assert_eq!(history, ["Alder 2015..2021-03"], "{route}");
        assert!(!memory.contains_on_disk("Quoxbank"), "{route}");
    }
    Ok(())
}

#[test]
fn replaced_value_stays_ended_when_retention_erases_its_successor() -> Result {
    let memory = Fixture::new();
    let guest = memory.main_agent().session(Session::direct("chat", "tariq"));
    guest.graph().assert(Fact::new("Tariq", "banks_with", "Alder").single_valued())?;
    memory.advance_hours(1);
    guest.capture(Turn::new("1", "I moved my account", ""))?;
    let message = guest.recall("moved my account")?.hits[0].id.unwrap();
    guest.graph().assert(Fact::new("Tariq", "banks_with", "Birch").source(message))?;
    memory.advance_hours(1);
    memory.forget(&Forget::Before(parse_time("2026-06-15T13:30Z")))?;
    assert_eq!(list_objects(&guest, "Tariq", "banks_with"), NO_TEXTS);
    Ok(())
}

#[test]
fn replaced_value_stays_ended_when_cited_file_history_is_dropped() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(build_bank_fact("Alder", "2015").single_valued())?;
    for path in ["first.md", "second.md"] {
        main.shared().write(path, "bank: none\n")?;
        main.shared().write(path, "bank: Birch\n")?;
    }
    for revision in main.graph().episodes("Birch", 10)? {
        main.graph().assert(build_bank_fact("Birch", "2020").source(revision.id))?;
    }
    for path in ["first.md", "second.md"] {
        main.shared().remove(path)?;
    }
    assert_eq!(
        format_fact_intervals(&main, &FactQuery::about("Tariq").history()),
        ["Alder 2015..2020"]
    );
    Ok(())
}

#[test]
fn corrected_values_stay_withdrawn_when_correction_is_forgotten() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(build_bank_fact("Alder", "2015").single_valued())?;
    for bank in ["Birch", "Cedar"] {
        main.graph().assert(build_bank_fact(bank, "2020"))?;
    }
    main.forget(main.graph().assert(build_bank_fact("Damson", "2020"))?.id)?;
    assert_eq!(
        format_fact_intervals(&main, &FactQuery::about("Tariq").history()),
        ["Alder 2015..2020"]
    );
    Ok(())
}

#[test]
fn values_stay_ended_when_declaring_agent_is_forgotten() -> Result {
    let memory = Fixture::new();
    memory.agent("knox")?.graph().declare_single_valued("banks_with")?;
    let guest = memory.main_agent().session(Session::direct("chat", "tariq"));
    guest
        .graph()
        .assert_all([build_bank_fact("Alder", "2015"), build_bank_fact("Birch", "2020")])?;
    memory.forget(&Forget::Agent("knox".into()))?;
    assert_eq!(list_objects(&guest, "Tariq", "banks_with"), ["Birch"]);
    Ok(())
}

#[test]
fn end_outlives_each_source_but_the_last() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let add_sourced_claim = |year: &str| -> Result<_> {
        let source = main.graph().log(format!("a letter of {year}"))?.id;
        Ok((source, main.graph().assert(build_bank_fact("Quoxbank", year).source(source))?.id))
    };
    let (mut source, id) = add_sourced_claim("2010")?;
    main.graph().end_at(id, parse_time("2018"))?;
    for year in ["2011", "2012", "2013"] {
        let next_source = add_sourced_claim(year)?.0;
        main.forget(std::mem::replace(&mut source, next_source))?;
        let history = format_fact_intervals(&main, &FactQuery::about("Tariq").history());
        assert_eq!(history, [format!("Quoxbank {year}..2018")]);
    }
    main.forget(source)?;
    assert!(!memory.contains_on_disk("Quoxbank"));
    Ok(())
}

#[test]
fn forgetting_fact_leaves_no_assertion_text_on_disk() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let fact = Fact::new("Tariq", "treated_for", "zebrafever").single_valued();
    main.graph().retract(main.graph().assert(fact.clone().since(parse_time("2001")))?.id)?;
    main.graph().assert(fact.clone().since(parse_time("2005")).until(parse_time("2006")))?;
    main.forget(main.graph().assert(fact)?.id)?;
    assert_eq!(main.count(Kind::Assertion)?, 0);
    assert!(!memory.contains_on_disk("zebrafever") && !memory.contains_on_disk("treated_for"));
    Ok(())
}

#[test]
fn value_ended_by_forgotten_fact_can_be_asserted_again() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let alder = build_bank_fact("Alder", "2015").single_valued();
    main.graph().assert(alder.clone())?;
    main.forget(main.graph().assert(build_bank_fact("Birch", "2020"))?.id)?;
    assert_eq!(list_objects(&main, "Tariq", "banks_with"), NO_TEXTS);
    main.graph().assert(alder)?;
    assert_eq!(list_objects(&main, "Tariq", "banks_with"), ["Alder"]);
    Ok(())
}

#[test]
fn forgotten_user_can_state_same_dated_fact_again() -> Result {
    let memory = Fixture::new();
    let guest = memory.main_agent().session(Session::direct("chat", "tariq"));
    for is_batch in [false, false, true] {
        let fact = build_bank_fact("Alder", "2015");
        if is_batch {
            assert_eq!(guest.graph().assert_all([fact])?.added, 1);
        } else {
            guest.graph().assert(fact)?;
        }
        assert_eq!(list_objects(&guest, "Tariq", "banks_with"), ["Alder"]);
        memory.forget(&Forget::Person("tariq".into()))?;
    }
    Ok(())
}

#[test]
fn forgotten_fact_is_not_restored_from_same_source() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let fact = build_bank_fact("Alder", "2015").source(main.graph().log("a letter")?.id);
    main.forget(main.graph().assert(fact.clone())?.id)?;
    assert!(matches!(main.graph().assert(fact.clone()), Err(Error::Forgotten { .. })));
    assert_eq!(main.graph().assert_all([fact])?.added, 0);
    Ok(())
}

#[test]
fn one_record_keeps_all_repeats_of_replaced_value_ended() -> Result {
    const REPEAT_COUNT: u64 = 50;
    let memory = Fixture::new();
    let main = memory.main_agent();
    for _ in 0..REPEAT_COUNT {
        main.graph().assert(Fact::new("pump", "state", "running").single_valued())?;
        memory.advance_hours(1);
    }
    main.forget(main.graph().assert(Fact::new("pump", "state", "stopped"))?.id)?;
    assert_eq!(list_objects(&main, "pump", "state"), NO_TEXTS);
    assert_eq!(main.count(Kind::Assertion)?, REPEAT_COUNT + 1);
    Ok(())
}
