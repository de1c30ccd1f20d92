//! Checks as-of queries against real intervals, and times the graph with a million facts.
//!
//! `cargo bench --bench graph -- [yago] [million]`

use std::collections::BTreeSet;
use std::io::BufRead;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::Deserialize;
use trilith::jiff::civil::{Date, date};
use trilith::{Agent, Fact, FactQuery, Memory, Walk};
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::environment::{check_data, has_data, is_selected, open_data_file};
use trilith_benches::generated::{generate_word, sample_zipf_index};
use trilith_benches::timing::{Latencies, measure_seconds};

const PARTS: [&str; 2] = ["yago", "million"];
const AS_OF_QUERY_COUNT: usize = 1_000;
/// 200,000 in a release build.
const ENTITY_COUNT: usize = 2 * MESSAGE_COUNT;
const FACTS_PER_ENTITY: usize = 5;
/// The first two are single-valued.
const RELATIONS: [&str; 8] =
    ["lives_in", "works_at", "knows", "uses", "owns", "manages", "likes", "studied_at"];

fn main() -> Result<()> {
    chat::print_data_source("graph");
    if is_selected("yago", &PARTS) && check_data("the check of as-of queries", "YAGO11k") {
        check_yago_queries()?;
    }
    if is_selected("million", &PARTS) {
        report_large_graph()?;
    }
    Ok(())
}

#[derive(Deserialize)]
struct YagoRow {
    subject: String,
    relation: String,
    object: String,
    from: Option<String>,
    until: Option<String>,
}

impl YagoRow {
    fn to_fact(&self) -> trilith::Result<Fact> {
        let mut fact = Fact::new(&self.subject, &self.relation, &self.object);
        fact.from = self.from.as_deref().map(str::parse).transpose()?;
        fact.until = self.until.as_deref().map(str::parse).transpose()?;
        Ok(fact)
    }

    /// Compares ISO dates as strings, so that the check shares no logic with the library.
    fn is_valid_on(&self, day: &str) -> bool {
        self.from.as_ref().is_none_or(|from| **from <= *day)
            && self.until.as_ref().is_none_or(|until| day[..until.len()] <= **until)
    }

    /// A day on or near a bound of the row's interval, where the result of a query changes.
    fn sample_day_near_bound(&self, random: &mut Rng) -> Result<Date> {
        let bound = [&self.from, &self.until][random.usize(..2)].as_ref().or(self.from.as_ref());
        let year = bound.map_or(Ok(2000), |bound| bound[..4].parse::<i16>())?;
        Ok(match bound.and_then(|bound| bound.parse().ok()) {
            Some(day) if random.bool() => day,
            _ => sample_day(random, year - 1..year + 2),
        })
    }
}

fn load_yago_rows() -> Result<Vec<YagoRow>> {
    let lines = open_data_file("yago11k.jsonl.gz")?.lines();
    lines.map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

fn open_agent(directory: &Path) -> Result<Agent> {
    Ok(Memory::builder(directory).config("time_zone = 'UTC'".parse()?).open()?.agent("main")?)
}

fn sample_day(random: &mut Rng, years: Range<i16>) -> Date {
    date(random.i16(years), random.i8(1..=12), random.i8(1..=28))
}

fn normalize_triple(subject: &str, relation: &str, object: &str) -> [String; 3] {
    [subject, relation, object].map(str::to_lowercase)
}

/// Compares random as-of queries with a linear filter of the data set.
fn check_yago_queries() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let agent = open_agent(directory.path())?;
    let mut rows = Vec::new();
    let mut errors = Vec::new();
    for row in load_yago_rows()? {
        match row.to_fact().and_then(|fact| agent.graph().assert(fact)) {
            Ok(_) => rows.push(row),
            Err(error) => errors.push(error),
        }
    }
    println!("yago11k: {} stored, {} refused", rows.len(), errors.len());
    if let Some(error) = errors.first() {
        println!("  the first error: {error}");
    }

    let mut random = Rng::with_seed(1);
    let mut non_empty_count = 0;
    for query_index in 0..AS_OF_QUERY_COUNT {
        let row = &rows[random.usize(..rows.len())];
        let day = row.sample_day_near_bound(&mut random)?;
        let entity = [&row.subject, &row.object][query_index % 2];
        let (day_text, lowercase_entity) = (day.to_string(), entity.to_lowercase());
        let expected: BTreeSet<_> = rows
            .iter()
            .filter(|row| row.is_valid_on(&day_text))
            .map(|row| normalize_triple(&row.subject, &row.relation, &row.object))
            .filter(|[subject, _, object]| [subject, object].contains(&&lowercase_entity))
            .collect();
        let facts = agent.graph().facts(&FactQuery::involving(entity).as_of(day))?;
        let actual: BTreeSet<_> = facts
            .iter()
            .map(|fact| normalize_triple(&fact.subject, &fact.relation, &fact.object))
            .collect();
        ensure!(
            actual == expected,
            "{entity} as of {day}: expected {expected:?}, found {actual:?}"
        );
        non_empty_count += usize::from(!actual.is_empty());
    }
    println!(
        "  {AS_OF_QUERY_COUNT} as-of queries equal a naive filter; {non_empty_count} have facts"
    );
    Ok(())
}

/// Two-word names, made of the words in YAGO's subjects or, without `TRILITH_DATA`, of generated ones.
fn generate_entity_names(random: &mut Rng) -> Result<Vec<String>> {
    let words: BTreeSet<_> = if has_data() {
        load_yago_rows()?.iter().flat_map(|row| row.subject.split(' ')).map(String::from).collect()
    } else {
        (0..10_000).map(generate_word).collect()
    };
    let words = Vec::from_iter(words);
    let mut sample_word = || &words[random.usize(..words.len())];
    Ok((0..ENTITY_COUNT).map(|_| format!("{} {}", sample_word(), sample_word())).collect())
}

/// Objects follow Zipf's law, so the first names are hubs. Of a million facts, 57,000 share one.
fn generate_facts(names: &[String], random: &mut Rng) -> Vec<Fact> {
    let mut facts = Vec::new();
    for subject in names.iter().cycle().take(FACTS_PER_ENTITY * names.len()) {
        let object = &names[sample_zipf_index(random, names.len())];
        let start_day = sample_day(random, 1990..2026);
        let relation = RELATIONS[random.usize(..RELATIONS.len())];
        let mut fact = Fact::new(subject, relation, object).since(start_day);
        if random.u8(..3) == 0 {
            fact.until = Some(sample_day(random, start_day.year() + 1..2030).into());
        }
        facts.push(fact);
    }
    facts
}

fn report_large_graph() -> Result<()> {
    let mut random = Rng::with_seed(2);
    let names = generate_entity_names(&mut random)?;
    let facts = generate_facts(&names, &mut random);

    let directory = tempfile::tempdir()?;
    let agent = open_agent(directory.path())?;
    for relation in &RELATIONS[..2] {
        agent.graph().declare_single_valued(relation)?;
    }
    let (seconds, added_count) = measure_seconds(|| Ok(agent.graph().assert_all(facts)?.added))?;
    let megabytes = directory.path().join("memory.db").metadata()?.len() / 1_000_000;
    println!(
        "{added_count} facts: {:.0}/s in one call, {megabytes} MB",
        added_count as f64 / seconds
    );
    report_queries(&agent, &names, &mut random)
}

fn report_queries(agent: &Agent, names: &[String], random: &mut Rng) -> Result<()> {
    let graph = agent.graph();
    let queries: Vec<_> = (0..2_000)
        .map(|_| (names[random.usize(..names.len())].as_str(), sample_day(random, 2005..2026)))
        .collect();
    let hub_queries: Vec<_> =
        names[..50].iter().map(|name| (name.as_str(), date(2020, 1, 1))).collect();

    let list_facts =
        |&(name, day): &(&str, Date)| Ok(graph.facts(&FactQuery::about(name).as_of(day))?);
    println!("  an entity's facts:   {}", Latencies::measure_warm(&queries, list_facts)?);

    let walk_two_hops = |&(name, day): &(&str, Date)| {
        Ok(graph.walk(Walk::from(name).hops(2).as_of(day))?.links.len())
    };
    let mean_fact_count = queries.iter().map(walk_two_hops).sum::<Result<usize>>()? / queries.len();
    let latencies = Latencies::measure_warm(&queries, walk_two_hops)?;
    println!("  two hops:            {latencies}, {mean_fact_count} facts on average");
    println!("  two hops from a hub: {}", Latencies::measure_warm(&hub_queries, walk_two_hops)?);

    let endpoints: Vec<_> =
        queries.windows(2).take(200).map(|pair| (pair[0].0, pair[1].0)).collect();
    let latencies =
        Latencies::measure_warm(&endpoints, |&(start, end)| Ok(graph.path(start, end)?))?;
    println!("  shortest path:       {latencies}");

    let latencies = Latencies::measure_warm(&queries[..200], |(name, _)| {
        Ok(agent.recall(format!("who manages the place where {name} works?"))?)
    })?;
    println!("  recall:              {latencies}");
    Ok(())
}
