//! Random assertions, ends and retractions, compared with a model that evaluates one day at a time.
//!
//! Valid time is a day of January, and transaction time is a day of February.

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::*;
use trilith::jiff::civil::{Date, date};
use trilith::{Fact, FactQuery, Handle, KnownFact, When};

use crate::support::Fixture;

const AGENTS: [&str; 2] = ["piper", "knox"];
const MAX_CLAIM_COUNT: usize = 6;
const START_DAYS: Range<i8> = 1..9;
const QUERY_DAYS: Range<i8> = 1..13;

/// "Ines lives in `city`". The claim's index in its list determines when it is learned.
#[derive(Clone, Copy, Debug)]
struct Claim {
    agent_index: usize,
    city: u8,
    from: i8,
    until: Option<i8>,
}

impl Claim {
    fn is_assertion_of(&self, fact: &KnownFact) -> bool {
        self.agent_index == get_agent_index(fact) && self.city.to_string() == fact.object
    }
}

fn generate_claims() -> impl Strategy<Value = Vec<Claim>> {
    let fields = (0..AGENTS.len(), 0..3u8, START_DAYS, prop::option::of(0..3i8));
    let claim = fields.prop_map(|(agent_index, city, from, day_count)| {
        let until = day_count.map(|day_count| from + day_count);
        Claim { agent_index, city, from, until }
    });
    prop::collection::vec(claim, 1..=MAX_CLAIM_COUNT)
}

fn generate_write_order() -> impl Strategy<Value = Vec<usize>> {
    Just(Vec::from_iter(0..MAX_CLAIM_COUNT)).prop_shuffle()
}

fn to_valid_date(day: i8) -> Date {
    date(2026, 1, day)
}

fn to_learned_date(claim_index: usize) -> Date {
    date(2026, 2, claim_index as i8 + 1)
}

fn get_day(time: When) -> i8 {
    time.to_string().parse::<Date>().unwrap().day()
}

fn get_agent_index(fact: &KnownFact) -> usize {
    AGENTS.iter().position(|agent| fact.author.as_deref() == Some(agent)).unwrap()
}

/// The cities that hold on `day`, according to the model.
fn predict_cities(claims: &[Claim], is_single_valued: bool, day: i8) -> BTreeSet<String> {
    let started_claims: Vec<_> =
        claims.iter().enumerate().filter(|(_, claim)| claim.from <= day).collect();
    let mut cities = BTreeSet::new();
    for &(index, claim) in &started_claims {
        let has_later_city = started_claims.iter().any(|&(other_index, other)| {
            other.city != claim.city && (other.from, other_index) > (claim.from, index)
        });
        let is_replaced = is_single_valued && has_later_city;
        if !is_replaced && claim.until.is_none_or(|last_day| day <= last_day) {
            cities.insert(claim.city.to_string());
        }
    }
    cities
}

fn create_store(
    claims: &[Claim],
    write_order: &[usize],
    is_single_valued: bool,
) -> (Fixture, [Handle; 2]) {
    let memory = Fixture::new();
    let agents = AGENTS.map(|name| Handle::clone(&memory.agent(name).unwrap()));
    for &index in write_order {
        let Some(claim) = claims.get(index) else { continue };
        // Each has its own sentence, since an identical assertion would be deduplicated.
        let mut fact = Fact::new("Ines", "lives_in", claim.city.to_string())
            .sentence(format!("claim {index}"))
            .since(to_valid_date(claim.from))
            .learned(to_learned_date(index));
        fact.until = claim.until.map(|day| to_valid_date(day).into());
        agents[claim.agent_index].graph().assert(fact).unwrap();
    }
    if is_single_valued {
        agents[0].graph().declare_single_valued("lives_in").unwrap();
    }
    (memory, agents)
}

fn query_cities(reader: &Handle, query: &FactQuery) -> BTreeSet<String> {
    reader.graph().facts(query).unwrap().into_iter().map(|fact| fact.object).collect()
}

/// Ends `fact` after `day_count` days, in the store and in `claims`. Returns whether that succeeded.
fn try_end_fact(agent: &Handle, fact: &KnownFact, day_count: i8, claims: &mut [Claim]) -> bool {
    let last_day = get_day(fact.from.unwrap()) + day_count;
    if agent.graph().end_at(fact.id, to_valid_date(last_day)).is_err() {
        assert!(fact.until.is_some_and(|until| get_day(until) <= last_day));
        return false;
    }
    for claim in claims {
        if claim.is_assertion_of(fact) && claim.from <= last_day {
            claim.until = Some(claim.until.unwrap_or(last_day).min(last_day));
        }
    }
    true
}

/// Retracts `fact` in the store and in `claims`, if exactly one claim asserts it.
fn retract_fact(agent: &Handle, fact: &KnownFact, claims: &mut Vec<Claim>) {
    if claims.iter().filter(|claim| claim.is_assertion_of(fact)).count() == 1 {
        agent.graph().retract(fact.id).unwrap();
        claims.retain(|claim| !claim.is_assertion_of(fact));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn bitemporal_queries_match_model_in_any_write_order(
        claims in generate_claims(),
        write_order in generate_write_order(),
        is_single_valued: bool,
    ) {
        let (_memory, [reader, _]) = create_store(&claims, &write_order, is_single_valued);
        for last_index in 0..claims.len() {
            for day in QUERY_DAYS {
                let query_at = |query: FactQuery| {
                    let query = query.as_of(to_valid_date(day));
                    query_cities(&reader, &query.known_at(to_learned_date(last_index)))
                };
                let expected = predict_cities(&claims[..=last_index], is_single_valued, day);
                for query in [FactQuery::about("Ines"), FactQuery::default()] {
                    let actual = query_at(query);
                    prop_assert_eq!(&actual, &expected, "day {}, claim {}", day, last_index);
                }
                let cities_by_object = query_at(FactQuery::default().object("0"));
                prop_assert_eq!(cities_by_object.is_empty(), !expected.contains("0"));
            }
        }
    }

    #[test]
    fn amendment_changes_only_later_answers_about_its_fact(
        claims in generate_claims(),
        write_order in generate_write_order(),
        is_single_valued: bool,
        amendments in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::option::of(0..3i8)),
            1..4,
        ),
    ) {
        let (memory, agents) = create_store(&claims, &write_order, is_single_valued);
        let mut amended_claims = claims.clone();
        for (fact_index, day_count) in amendments {
            memory.advance_hours(1);
            let facts = agents[0].graph().facts(&FactQuery::default().history()).unwrap();
            if facts.is_empty() {
                break;
            }
            let fact = fact_index.get(&facts);
            let agent = &agents[get_agent_index(fact)];
            match day_count {
                Some(day_count) => {
                    if !try_end_fact(agent, fact, day_count, &mut amended_claims) {
                        continue;
                    }
                }
                None => retract_fact(agent, fact, &mut amended_claims),
            }

            for day in QUERY_DAYS {
                let query = FactQuery::about("Ines").as_of(to_valid_date(day));
                let expected = predict_cities(&amended_claims, is_single_valued, day);
                prop_assert_eq!(query_cities(&agents[1], &query), expected, "day {}", day);

                let earlier_query = query.known_at(to_learned_date(20));
                let expected = predict_cities(&claims, is_single_valued, day);
                prop_assert_eq!(query_cities(&agents[1], &earlier_query), expected, "day {}", day);
            }
        }
    }
}
