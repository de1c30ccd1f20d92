//! The scope of single-valued flags and declarations, and which value replaces which.

use trilith::{Error, Fact, Session};

use crate::fact_corrections::{build_car_fact, list_history, list_objects};
use crate::support::{Fixture, Result, parse_time};

#[test]
fn single_valued_flag_covers_only_its_subject() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert_all(["Fiat", "Saab"].map(|car| Fact::new("Omar", "drives", car)))?;
    main.graph().assert(build_car_fact("Kia").since(parse_time("2020")).single_valued())?;
    main.graph().assert(build_car_fact("Volvo").since(parse_time("2022")))?;
    assert_eq!(list_objects(&main, "Noor", "drives"), ["Volvo"]);
    assert_eq!(list_objects(&main, "Omar", "drives"), ["Fiat", "Saab"]);
    Ok(())
}

#[test]
fn retracting_flagged_fact_restores_all_values() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(build_car_fact("Fiat").since(parse_time("2018")))?;
    main.graph().assert(build_car_fact("Saab").since(parse_time("2019")))?;
    let mistake = main.graph().assert(build_car_fact("Kia").single_valued())?.id;
    main.graph().retract(mistake)?;
    assert_eq!(list_objects(&main, "Noor", "drives"), ["Fiat", "Saab"]);
    Ok(())
}

/// A store in which `main` has declared `drives` single-valued, and asserted two values.
fn create_store_with_declaration() -> Result<Fixture> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().declare_single_valued("drives")?;
    main.graph().assert(build_car_fact("Fiat").since(parse_time("2018")))?;
    main.graph().assert(build_car_fact("Saab").since(parse_time("2019")))?;
    Ok(memory)
}

#[test]
fn declaration_is_read_only_for_other_groups() -> Result {
    let memory = create_store_with_declaration()?;
    let knox = memory.agent("knox")?;
    assert_eq!(knox.graph().list_single_valued()?[0].relation, "drives");
    assert!(matches!(knox.graph().undeclare_single_valued("drives"), Err(Error::Denied { .. })));
    Ok(())
}

#[test]
fn undeclaring_relation_in_any_spelling_restores_all_values() -> Result {
    let memory = create_store_with_declaration()?;
    let main = memory.main_agent();
    main.graph().undeclare_single_valued("DRIVES")?;
    assert_eq!(main.graph().list_single_valued()?, []);
    assert_eq!(list_objects(&main, "Noor", "drives"), ["Fiat", "Saab"]);
    assert!(matches!(main.graph().undeclare_single_valued("drives"), Err(Error::NotFound { .. })));
    Ok(())
}

#[test]
fn group_declaration_applies_to_guest_facts() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().declare_single_valued("drives")?;
    let guest = memory.main_agent().session(Session::direct("chat", "noor"));
    guest.graph().assert(build_car_fact("Fiat"))?;
    memory.advance_hours(1);
    guest.graph().assert(build_car_fact("Saab"))?;
    assert_eq!(list_objects(&guest, "Noor", "drives"), ["Saab"]);
    assert_eq!(guest.graph().list_single_valued()?, []);
    Ok(())
}

#[test]
fn value_with_only_until_never_ends_current_value() -> Result {
    for (from, until) in [("2015", "2023-04"), ("2023-04", "2023"), ("2026-02", "2026")] {
        let facts = [
            build_car_fact("Saab").since(parse_time(from)),
            build_car_fact("Fiat").until(parse_time(until)),
        ];
        for order in [[0, 1], [1, 0]] {
            let memory = Fixture::new();
            let main = memory.main_agent();
            for index in order {
                main.graph().assert(facts[index].clone().single_valued())?;
                memory.advance_hours(1);
            }
            assert_eq!(list_history(&main), [format!("Fiat ..{from}"), format!("Saab {from}..")]);
        }
    }
    Ok(())
}

#[test]
fn new_value_wins_immediately_after_clock_is_set_back() -> Result {
    for first_value in [build_car_fact("Fiat"), build_car_fact("Fiat").since(parse_time("2026-05"))]
    {
        let memory = Fixture::new();
        let main = memory.main_agent();
        main.graph().assert(first_value.single_valued())?;
        memory.set_time("2026-01-10T00:00:00Z");
        main.graph().assert(build_car_fact("Saab"))?;
        assert_eq!(list_objects(&main, "Noor", "drives"), ["Saab"]);
        memory.set_time("2027-01-01T00:00:00Z");
        assert_eq!(list_objects(&main, "Noor", "drives"), ["Saab"]);
    }
    Ok(())
}
