//! Which texts an extractor receives, and how its proposed facts enter the graph.

use std::sync::{Arc, Mutex};

use trilith::parts::{Extractor, Fault, SourceText};
use trilith::{Episode, Fact, FactQuery, Handle, Session, Turn};

use crate::facts::format_fact_intervals;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

/// Proposes the same facts for every text.
struct MockExtractor {
    facts: Vec<Fact>,
    received_texts: Mutex<Vec<String>>,
}

impl Extractor for MockExtractor {
    fn extract(&self, passage: &SourceText<'_>) -> std::result::Result<Vec<Fact>, Fault> {
        self.received_texts.lock()?.push(passage.text.into());
        Ok(self.facts.clone())
    }
}

fn open_with_extractor(config: &str, facts: impl Into<Vec<Fact>>) -> (Fixture, Arc<MockExtractor>) {
    let extractor =
        Arc::new(MockExtractor { facts: facts.into(), received_texts: Mutex::default() });
    let memory = Fixture::with_config(&format!("time_zone = 'UTC'\n{config}"));
    (memory.reopen_with(|builder| builder.extractor(extractor.clone())), extractor)
}

/// Extracts from a turn of the owner, in which the assistant guesses a second fact.
fn extract_from_turn() -> Result<(Fixture, Arc<MockExtractor>)> {
    let facts = [Fact::new("user", "owns", "boat"), Fact::new("user", "keeps", "bees")];
    let (memory, extractor) = open_with_extractor("extraction.turns = true", facts);
    memory.owner_session().capture(Turn::new("1", "I keep bees", "you probably own a boat"))?;
    memory.drain()?;
    Ok((memory, extractor))
}

fn list_current_facts(handle: &Handle) -> Vec<String> {
    format_fact_intervals(handle, &FactQuery::default())
}

#[test]
fn assistant_guess_does_not_become_a_fact() -> Result {
    let (memory, extractor) = extract_from_turn()?;
    let owner = memory.owner_session();
    assert_eq!(*extractor.received_texts.lock().unwrap(), ["I keep bees"]);
    assert_eq!(list_current_facts(&owner), ["bees 2026-06-15T12:00:00Z.."]);
    let guess = owner.recall("boat")?.hits.into_iter().find(|hit| hit.text.contains("boat"));
    assert_eq!(guess.unwrap().author.as_deref(), Some("assistant"));
    Ok(())
}

#[test]
fn fact_from_a_turn_stays_in_the_persons_space() -> Result {
    let (memory, _) = extract_from_turn()?;
    let other_user = memory.main_agent().session(Session::direct("chat", "ben"));
    assert_eq!(list_current_facts(&memory.main_agent()), NO_TEXTS);
    assert_eq!(list_current_facts(&other_user), NO_TEXTS);
    Ok(())
}

#[test]
fn turns_are_not_extracted_by_default() -> Result {
    let (memory, extractor) = open_with_extractor("", []);
    memory.owner_session().capture(Turn::new("1", "I keep bees", "Nice"))?;
    memory.main_agent().graph().log("Teo keeps wasps")?;
    memory.drain()?;
    assert_eq!(*extractor.received_texts.lock().unwrap(), ["Teo keeps wasps"]);
    Ok(())
}

#[test]
fn later_value_ends_a_fact_extracted_from_an_old_episode() -> Result {
    let (memory, _) = open_with_extractor("", [Fact::new("Ines", "lives_in", "Oslo")]);
    let agent = memory.main_agent();
    agent.graph().declare_single_valued("lives_in")?;
    agent.graph().assert(Fact::new("Ines", "lives_in", "Porto").since(parse_time("2024")))?;
    let episode = Episode::new("Ines moved to Oslo").at(parse_time("2021-05-01T00:00Z"));
    let episode_id = agent.graph().log(episode)?.id;
    memory.drain()?;

    let history = FactQuery::about("Ines").history();
    let expected = ["Oslo 2021-05-01T00:00:00Z..2024", "Porto 2024.."];
    assert_eq!(format_fact_intervals(&agent, &history), expected);
    assert_eq!(agent.graph().facts(&history)?[0].sources, [episode_id]);
    Ok(())
}

#[test]
fn proposed_merge_or_inverted_interval_is_dropped() -> Result {
    let merge = Fact::new("Ines", "same as", "Oslo");
    let inverted =
        Fact::new("Ines", "visited", "Oslo").since(parse_time("2021")).until(parse_time("2020"));
    let (memory, _) = open_with_extractor("", [merge, inverted]);
    let agent = memory.main_agent();
    agent.graph().log("Ines moved to Oslo")?;
    let drained = memory.drain()?;
    assert_eq!((drained.failed, drained.dropped), (0, 2));
    assert_eq!(format_fact_intervals(&agent, &FactQuery::about("Ines").history()), NO_TEXTS);
    Ok(())
}
