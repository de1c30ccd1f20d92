//! The valid time and the transaction time of facts.

use trilith::{Error, Fact, FactQuery, Handle, Kind, Recall, RecordId, Session, When};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts};

/// Each matching fact as `object from..until`.
#[track_caller]
pub fn format_fact_intervals(handle: &Handle, query: &FactQuery) -> Vec<String> {
    let format_time = |time: Option<When>| time.map(|time| time.to_string()).unwrap_or_default();
    let mut intervals = Vec::new();
    for fact in handle.graph().facts(query).unwrap() {
        let (from, until) = (format_time(fact.from), format_time(fact.until));
        intervals.push(format!("{} {from}..{until}", fact.object));
    }
    intervals
}

fn build_residence(city: &str, from: &str) -> Fact {
    Fact::new("Ines", "lives_in", city).since(parse_time(from))
}

/// A store in which `lives_in` is single-valued.
fn create_store() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.main_agent().graph().declare_single_valued("LIVES IN")?;
    Ok(memory)
}

fn list_current(handle: &Handle) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about("Ines"))
}

fn list_as_of(handle: &Handle, time: &str) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about("Ines").as_of(parse_time(time)))
}

fn list_history(handle: &Handle) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::about("Ines").history())
}

fn list_cities(handle: &Handle, query: &FactQuery) -> Vec<String> {
    handle.graph().facts(query).unwrap().into_iter().map(|fact| fact.object).collect()
}

#[test]
fn fact_is_not_ended_by_another_subject_or_multi_valued_relation() -> Result {
    let memory = create_store()?;
    let main = memory.main_agent();
    for (subject, relation, object) in [
        ("Ines", "speaks", "Polish"),
        ("Ines", "lives_in", "Porto"),
        ("Ines", "speaks", "Dutch"),
        ("Raul", "lives_in", "Faro"),
    ] {
        main.graph().assert(Fact::new(subject, relation, object))?;
    }
    let expected = ["Porto ..", "Polish ..", "Dutch ..", "Faro .."];
    assert_eq!(format_fact_intervals(&main, &FactQuery::default()), expected);
    Ok(())
}

#[test]
fn new_value_in_any_spelling_ends_previous_value() -> Result {
    let memory = create_store()?;
    let main = memory.main_agent();
    main.graph().assert(Fact::new("Ines", "lives_in", "Porto"))?;
    memory.advance_hours(1);
    main.graph().assert(Fact::new(" INES ", "lives-in", "Oslo"))?;
    assert_eq!(list_current(&main), ["Oslo 2026-06-15T13:00:00Z.."]);
    assert_eq!(format_fact_intervals(&main, &FactQuery::default().object("porto")), NO_TEXTS);
    Ok(())
}

#[test]
fn recall_returns_value_that_holds_at_query_time() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().declare_single_valued("port")?;
    for (port, from) in [("8080", "2026-01-01"), ("9090", "2026-03-01"), ("7070", "2026-12-01")] {
        main.graph().assert(Fact::new("api", "port", port).since(parse_time(from)))?;
    }
    assert_eq!(
        format_fact_intervals(&main, &FactQuery::about("api").history()),
        ["8080 2026-01-01..2026-03-01", "9090 2026-03-01..2026-12-01", "7070 2026-12-01.."]
    );
    for (recall, expected) in [
        (Recall::new("api port"), "api port 9090"),
        (Recall::new("api port").as_of(parse_time("2026-02")), "api port 8080"),
        (Recall::new("api port").now(parse_time("2027")), "api port 7070"),
    ] {
        assert_eq!(recall_texts(&main, recall), [expected]);
    }
    Ok(())
}

#[test]
fn intervals_do_not_depend_on_arrival_order() -> Result {
    let residences = [("Porto", "2019"), ("Oslo", "2021"), ("Porto", "2024")];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let memory = create_store()?;
        let main = memory.main_agent();
        for (city, from) in order.map(|index| residences[index]) {
            main.graph().assert(build_residence(city, from))?;
        }
        assert_eq!(list_history(&main), ["Porto 2019..2021", "Oslo 2021..2024", "Porto 2024.."]);
        assert_eq!(list_as_of(&main, "2022"), ["Oslo 2021..2024"]);
    }
    Ok(())
}

#[test]
fn known_at_reproduces_past_results() -> Result {
    let memory = create_store()?;
    let main = memory.main_agent();
    main.graph().assert(build_residence("Porto", "2026-01").learned(parse_time("2026-01-05")))?;
    let oslo = build_residence("Oslo", "2026-03").learned(parse_time("2026-03-09"));
    main.graph().retract(main.graph().assert(oslo)?.id)?;

    let query = FactQuery::about("Ines").as_of(parse_time("2026-03-03"));
    let list_known_at =
        |time| format_fact_intervals(&main, &query.clone().known_at(parse_time(time)));
    assert_eq!(list_known_at("2026-01-04"), NO_TEXTS);
    assert_eq!(list_known_at("2026-03-05"), ["Porto 2026-01.."]);
    assert_eq!(list_known_at("2026-04"), ["Oslo 2026-03.."]);
    assert_eq!(list_known_at("2026-07"), ["Porto 2026-01.."]);
    Ok(())
}

/// Asserts "Ines speaks Dutch", advances the clock by an hour, and returns the fact's id.
fn assert_language(memory: &Fixture) -> Result<RecordId> {
    let id = memory.main_agent().graph().assert(Fact::new("Ines", "speaks", "Dutch"))?.id;
    memory.advance_hours(1);
    Ok(id)
}

#[test]
fn repeated_assertion_is_one_fact() -> Result {
    let memory = Fixture::new();
    assert_eq!(assert_language(&memory)?, assert_language(&memory)?);
    assert_eq!(recall_texts(&memory.main_agent(), "Dutch").len(), 1);
    Ok(())
}

#[test]
fn ended_fact_is_listed_only_for_past_times() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    assert_language(&memory)?;
    main.graph().end_at(assert_language(&memory)?, parse_time("2020"))?;
    assert_eq!(recall_texts(&main, "Dutch"), NO_TEXTS);
    assert_eq!(list_as_of(&main, "2020-12-31"), ["Dutch ..2020"]);
    Ok(())
}

#[test]
fn asserting_ended_fact_starts_new_interval() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().end_at(assert_language(&memory)?, parse_time("2020"))?;
    memory.advance_hours(1);
    assert_language(&memory)?;
    assert_eq!(list_history(&main), ["Dutch ..2020", "Dutch 2026-06-15T14:00:00Z.."]);
    Ok(())
}

#[test]
fn asserting_retracted_or_corrected_fact_restores_it() -> Result {
    let memory = create_store()?;
    let main = memory.main_agent();
    for _ in 0..3 {
        for city in ["Porto", "Oslo"] {
            main.graph().assert(build_residence(city, "2020"))?;
            assert_eq!(list_history(&main), [format!("{city} 2020..")]);
        }
        main.graph().retract(main.graph().facts(&FactQuery::about("Ines"))?[0].id)?;
        assert_eq!(list_current(&main), ["Porto 2020.."]);
    }
    Ok(())
}

#[test]
fn newer_value_replaces_value_of_another_group_but_not_private_value() -> Result {
    let memory = create_store()?;
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    let owner = piper.session(Session::local("cli"));
    piper.graph().assert(build_residence("Porto", "2019"))?;
    owner.graph().private()?.assert(build_residence("Faro", "2020"))?;
    knox.graph().assert(build_residence("Oslo", "2021"))?;
    assert_eq!(list_history(&piper), ["Porto 2019..2021", "Oslo 2021.."]);
    assert_eq!(list_current(&owner), ["Faro 2020..", "Oslo 2021.."]);
    Ok(())
}

#[test]
fn ended_facts_do_not_count_against_recall_limit() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let build_lease = |name: String| Fact::new("lease", "holder", name);
    let current_leases =
        (0..3).map(|index| build_lease(format!("a new and rather wordy tenant {index}")));
    let ended_leases =
        (0..5_000).map(|index| build_lease(index.to_string()).until(parse_time("2020")));
    main.graph().assert_all(current_leases)?;
    main.graph().assert_all(ended_leases)?;
    let texts = recall_texts(&main, Recall::new("lease holder").limit(5));
    assert!(texts.len() == 3 && texts.iter().all(|text| text.contains("tenant")), "{texts:?}");
    Ok(())
}

#[test]
fn batch_fails_with_sentence_of_inverted_fact() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let inverted = build_residence("Oslo", "2021").until(parse_time("2020"));
    let error = main.graph().assert_all([build_residence("Porto", "2019"), inverted]).unwrap_err();
    let expected =
        r#"invalid fact "Ines lives in Oslo": it would end (2020) before it starts (2021)"#;
    assert_eq!(error.to_string(), expected);
    assert_eq!(main.count(Kind::Assertion)?, 0);
    Ok(())
}

#[test]
fn refuses_blank_subject_or_future_learned_time() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    for fact in [Fact::new(" ", "r", "o"), Fact::new("s", "r", "o").learned(parse_time("2030"))] {
        assert!(matches!(main.graph().assert(fact), Err(Error::Invalid { .. })));
    }
    assert_eq!(main.count(Kind::Assertion)?, 0);
    Ok(())
}

#[test]
fn refuses_end_before_start() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let id = main.graph().assert(build_residence("Faro", "2021").until(parse_time("2021")))?.id;
    assert!(matches!(main.graph().end_at(id, parse_time("2020")), Err(Error::Invalid { .. })));
    assert_eq!(list_as_of(&main, "2021-07-01"), ["Faro 2021..2021"]);
    Ok(())
}

/// A store with the undated value Porto, and the value Faro for 2019 and 2020, learned later.
fn create_store_with_undated_value() -> Result<Fixture> {
    let memory = create_store()?;
    let main = memory.main_agent();
    main.graph().assert(Fact::new("Ines", "lives_in", "Porto"))?;
    memory.advance_hours(1);
    main.graph().assert(build_residence("Faro", "2019").until(parse_time("2020")))?;
    Ok(memory)
}

#[test]
fn ended_dated_value_does_not_replace_undated_value() -> Result {
    let memory = create_store_with_undated_value()?;
    assert_eq!(list_cities(&memory.main_agent(), &FactQuery::about("Ines")), ["Porto"]);
    Ok(())
}

#[test]
fn current_dated_value_replaces_older_undated_value() -> Result {
    let memory = create_store_with_undated_value()?;
    let main = memory.main_agent();
    main.graph().assert(build_residence("Oslo", "2026-06"))?;
    assert_eq!(list_cities(&main, &FactQuery::about("Ines")), ["Oslo"]);
    assert_eq!(list_cities(&main, &FactQuery::about("Ines").history()), ["Faro", "Porto", "Oslo"]);
    Ok(())
}

#[test]
fn value_that_ended_today_can_restart_today() -> Result {
    let memory = create_store_with_undated_value()?;
    let main = memory.main_agent();
    main.graph().end(main.graph().assert(build_residence("Oslo", "2026-06"))?.id)?;
    memory.advance_hours(1);
    assert_eq!(list_current(&main), NO_TEXTS);
    main.graph().assert(build_residence("Oslo", "2026-06-15"))?;
    assert_eq!(list_cities(&main, &FactQuery::about("Ines")), ["Oslo"]);
    Ok(())
}
