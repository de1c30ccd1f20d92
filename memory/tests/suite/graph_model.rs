//! Random facts, merges, aliases, renames, time zones and erasures, against a model of single days.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use trilith::jiff::civil::{Date, date};
use trilith::{Entity, Error, Fact, FactQuery, Forget, Handle, RecordId};

use crate::fact_corrections::reopen_in_zone;
use crate::support::{Fixture, Result, scale_for_stress};

const AGENTS: [&str; 2] = ["piper", "knox"];
const ZONES: [&str; 3] = ["UTC", "Pacific/Kiritimati", "Pacific/Pago_Pago"];
/// The ids of two entities, and a name that only an alias can connect to the first.
const SUBJECTS: [&str; 3] = ["id-a", "id-b", "nickname"];
const LAST_DAY: i8 = 12;

#[derive(Clone, Copy, Debug)]
struct Claim {
    agent: usize,
    subject: usize,
    city: u8,
    /// Days of January.
    from: Option<i8>,
    until: Option<i8>,
    is_single_valued: bool,
}

#[derive(Clone, Copy, Debug)]
enum Statement {
    Claim(Claim),
    Merge,
    Alias,
    Rename,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    State(Statement),
    ChangeZone(usize),
    SetClockBack,
    End(Index, i8),
    Retract(Index),
    ForgetFact(Index),
    ForgetSource(Index),
    RemoveCity(usize, u8),
    ForgetGroup,
}

fn generate_statement() -> impl Strategy<Value = Statement> {
    // Most claims are about one subject, so that they compete.
    let subject = prop_oneof![2 => Just(0), 1 => 1..SUBJECTS.len()];
    let from = prop::option::weighted(0.6, 1..9i8);
    let fields = (0..2usize, subject, 0..3u8, from, prop::option::of(0..4i8), any::<bool>());
    let claim = fields.prop_map(|(agent, subject, city, from, days, is_single_valued)| {
        let until = days.map(|days| from.map_or(1 + 3 * days, |from| from + days));
        Statement::Claim(Claim { agent, subject, city, from, until, is_single_valued })
    });
    prop_oneof![
        9 => claim,
        1 => Just(Statement::Merge),
        1 => Just(Statement::Alias),
        1 => Just(Statement::Rename),
    ]
}

fn generate_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        20 => generate_statement().prop_map(Step::State),
        1 => (0..ZONES.len()).prop_map(Step::ChangeZone),
        1 => Just(Step::SetClockBack),
        2 => (any::<Index>(), 1..LAST_DAY).prop_map(|(index, day)| Step::End(index, day)),
        1 => any::<Index>().prop_map(Step::Retract),
        2 => any::<Index>().prop_map(Step::ForgetFact),
        3 => any::<Index>().prop_map(Step::ForgetSource),
        1 => (0..2usize, 0..3u8).prop_map(|(agent, city)| Step::RemoveCity(agent, city)),
        1 => Just(Step::ForgetGroup),
    ]
}

fn to_january(day: i8) -> Date {
    date(2026, 1, day)
}

fn create_store() -> Result<Fixture> {
    let memory = Fixture::new();
    for id in &SUBJECTS[..2] {
        memory.main_agent().graph().describe(Entity::new(format!("Name of {id}")).id(*id))?;
    }
    Ok(memory)
}

fn apply_statement(
    memory: &Fixture,
    statement: Statement,
    complete_fact: impl FnOnce(Fact) -> Fact,
) -> Result {
    let main = memory.main_agent();
    match statement {
        Statement::Merge => drop(main.graph().merge(SUBJECTS[1], SUBJECTS[0])?),
        Statement::Alias => drop(main.graph().alias(SUBJECTS[2], SUBJECTS[0])?),
        Statement::Rename => drop(main.graph().describe(Entity::new("Renamed").id(SUBJECTS[0]))?),
        Statement::Claim(Claim { agent, subject, city, from, until, is_single_valued }) => {
            let mut fact = Fact::new(SUBJECTS[subject], "lives_in", format!("city {city}"));
            fact.from = from.map(|day| to_january(day).into());
            fact.until = until.map(|day| to_january(day).into());
            fact.single_valued = is_single_valued;
            memory.agent(AGENTS[agent])?.graph().assert(complete_fact(fact))?;
        }
    }
    Ok(())
}

/// The cities of a subject on a day of January, or now.
fn list_cities(reader: &Handle, subject: usize, day: Option<i8>) -> BTreeSet<String> {
    let mut query = FactQuery::about(SUBJECTS[subject]).relation("lives_in");
    query.as_of = day.map(|day| to_january(day).into());
    reader.graph().facts(&query).unwrap().into_iter().map(|fact| fact.object).collect()
}

/// The cities of `subject` after every `until` has passed. `statements` are in order of learning.
fn predict_current_cities(statements: &[Statement], subject: usize) -> BTreeSet<String> {
    let is_merged = statements.iter().any(|statement| matches!(statement, Statement::Merge));
    let is_aliased = statements.iter().any(|statement| matches!(statement, Statement::Alias));
    let resolve = |subject| if [true, is_merged, is_aliased][subject] { 0 } else { subject };
    let mut claims = Vec::new();
    for (index, statement) in statements.iter().enumerate() {
        if let Statement::Claim(claim) = statement
            && resolve(claim.subject) == resolve(subject)
        {
            claims.push((index, claim));
        }
    }
    let is_single_valued = claims.iter().any(|(_, claim)| claim.is_single_valued);
    // A claim with only an `until` is over, and ends no value that holds now.
    claims.retain(|(_, claim)| claim.from.is_some());
    let is_current = |(index, claim): &&(usize, &Claim)| {
        let is_replaced = claims.iter().any(|(other_index, other)| {
            other.city != claim.city && (other.from, other_index) > (claim.from, index)
        });
        claim.until.is_none() && !(is_single_valued && is_replaced)
    };
    claims.iter().filter(is_current).map(|(_, claim)| format!("city {}", claim.city)).collect()
}

/// Each subject's cities on each day and now, after `statements` arrive in `order` from `zones`.
fn replay_statements(
    statements: &[Statement],
    order: &[usize],
    zones: &[usize],
) -> Result<Vec<BTreeSet<String>>> {
    let mut memory = create_store()?;
    for &index in order.iter().filter(|index| **index < statements.len()) {
        if !zones.is_empty() {
            memory = reopen_in_zone(memory, ZONES[zones[index]]);
        }
        // Two days apart, so that no time zone changes the order of learning.
        let learned = date(2026, 3, 1 + 2 * index as i8);
        let complete_fact = |fact: Fact| fact.learned(learned).sentence(format!("claim {index}"));
        apply_statement(&memory, statements[index], complete_fact)?;
    }
    let mut results = Vec::new();
    for subject in 0..SUBJECTS.len() {
        let current_cities = list_cities(&memory.main_agent(), subject, None);
        assert_eq!(current_cities, predict_current_cities(statements, subject));
        results.extend(
            (1..=LAST_DAY).map(|day| list_cities(&memory.main_agent(), subject, Some(day))),
        );
    }
    Ok(results)
}

/// Each subject's cities now, and with `includes_past` on each day too.
fn list_results(reader: &Handle, includes_past: bool) -> BTreeSet<(usize, Option<i8>, String)> {
    let mut results = BTreeSet::new();
    for subject in 0..SUBJECTS.len() {
        for day in (1..=LAST_DAY).filter(|_| includes_past).map(Some).chain([None]) {
            let cities = list_cities(reader, subject, day);
            results.extend(cities.into_iter().map(|city| (subject, day, city)));
        }
    }
    results
}

fn select_fact(memory: &Fixture, index: Index) -> Result<Option<(Handle, RecordId)>> {
    let facts = memory.main_agent().graph().facts(&FactQuery::default().history())?;
    let Some(fact) = facts.get(index.index(facts.len().max(1))) else { return Ok(None) };
    let author = memory.agent(fact.author.as_deref().unwrap_or_default())?;
    Ok(Some((Handle::clone(&author), fact.id)))
}

fn ignore_refusal<T>(result: trilith::Result<T>) -> Result {
    match result {
        Ok(_) | Err(Error::Invalid { .. } | Error::NotFound { .. } | Error::Denied { .. }) => {
            Ok(())
        }
        Err(error) => Err(error.into()),
    }
}

/// An undated claim reaches further back once its predecessor is erased, so results about the past
/// are compared only if `is_dated_only` leaves such claims out.
fn run_steps(mut steps: Vec<Step>, is_dated_only: bool) -> Result {
    if is_dated_only {
        steps.retain(|step| {
            !matches!(step, Step::State(Statement::Claim(Claim { from: None, .. })))
        });
    }
    let mut memory = create_store()?;
    let mut sources = Vec::new();
    for (step_index, step) in steps.into_iter().enumerate() {
        memory.advance_hours(1);
        let is_erasure = matches!(
            step,
            Step::ForgetFact(_) | Step::ForgetSource(_) | Step::RemoveCity(..) | Step::ForgetGroup
        );
        let results_before = is_erasure.then(|| list_results(&memory.main_agent(), is_dated_only));
        match step {
            Step::State(statement) => {
                let source = memory.main_agent().graph().log(format!("source {step_index}"))?.id;
                sources.push(source);
                apply_statement(&memory, statement, |fact| fact.source(source))?;
            }
            Step::ChangeZone(zone) => memory = reopen_in_zone(memory, ZONES[zone]),
            Step::SetClockBack => memory.advance_hours(-5),
            Step::End(index, _) | Step::Retract(index) | Step::ForgetFact(index) => {
                let Some((author, id)) = select_fact(&memory, index)? else { continue };
                match step {
                    Step::End(_, day) => {
                        ignore_refusal(author.graph().end_at(id, to_january(day)))?
                    }
                    Step::Retract(_) => author.graph().retract(id)?,
                    _ => drop(author.forget(id)?),
                }
            }
            Step::ForgetSource(_) if sources.is_empty() => {}
            Step::ForgetSource(index) => {
                memory.main_agent().forget(sources.swap_remove(index.index(sources.len())))?;
            }
            Step::RemoveCity(agent, city) => {
                let agent = memory.agent(AGENTS[agent])?;
                ignore_refusal(agent.graph().remove_entity(&format!("city {city}")))?;
            }
            Step::ForgetGroup => ignore_refusal(memory.forget(&Forget::Group(AGENTS[1].into())))?,
        }
        if let Some(results_before) = results_before {
            let results = list_results(&memory.main_agent(), is_dated_only);
            let revived: Vec<_> = results.difference(&results_before).collect();
            assert!(revived.is_empty(), "step {step_index} revived {revived:?}");
        }
    }
    assert_eq!(memory.check()?.faults, [""; 0]);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: scale_for_stress(2_000, 60) as u32,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn results_do_not_depend_on_arrival_order_or_time_zone(
        mut statements in prop::collection::vec(generate_statement(), 4..9),
        order in Just((0..8).collect::<Vec<_>>()).prop_shuffle(),
        zones in prop::collection::vec(0..ZONES.len(), 8),
    ) {
        // A claim with no date at all says "now", so its meaning does depend on when it arrives.
        statements.retain(|statement| {
            !matches!(statement, Statement::Claim(Claim { from: None, until: None, .. }))
        });
        let expected = replay_statements(&statements, &Vec::from_iter(0..8), &[]).unwrap();
        prop_assert_eq!(replay_statements(&statements, &order, &zones).unwrap(), expected);
    }

    #[test]
    fn erasure_never_makes_value_hold_again(
        steps in prop::collection::vec(generate_step(), 10..30),
        is_dated_only: bool,
    ) {
        run_steps(steps, is_dated_only).unwrap();
    }
}
