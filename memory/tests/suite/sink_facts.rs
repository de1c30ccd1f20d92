//! A sink's copy of a fact follows the graph, whatever starts or ends the fact.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use trilith::parts::{Delivery, Fault, Item, Sink};
use trilith::{Fact, Forget, RecordId};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

/// Upserts each fact by its id.
#[derive(Default)]
struct FactReplica(Mutex<BTreeMap<RecordId, (String, bool)>>);

impl Sink for FactReplica {
    fn deliver(&self, delivery: &Delivery) -> std::result::Result<(), Fault> {
        if let Item::Fact { record, holds, .. } = &delivery.item {
            self.0.lock()?.insert(record.id, (record.content.text.clone(), *holds));
        }
        Ok(())
    }
}

impl FactReplica {
    fn attach_to(self: &Arc<Self>, memory: Fixture) -> Fixture {
        let spaces = ["group/main", "participant/*/*/*"].map(|pattern| pattern.parse().unwrap());
        memory.reopen_with(|builder| builder.sink("replica", spaces, self.clone()))
    }

    fn drain_and_list_active(&self, memory: &Fixture) -> Result<Vec<String>> {
        assert_eq!(memory.drain()?.fault, None);
        let facts = self.0.lock().unwrap();
        let active = facts.values().filter(|(_, holds)| *holds);
        let mut texts: Vec<_> = active.map(|(text, _)| text.clone()).collect();
        texts.sort();
        Ok(texts)
    }
}

fn open_with_replica() -> (Fixture, Arc<FactReplica>) {
    let replica = Arc::<FactReplica>::default();
    (replica.attach_to(Fixture::new()), replica)
}

fn build_fact(subject: &str, city: &str, since: &str) -> Fact {
    Fact::new(subject, "lives_in", city).since(parse_time(since))
}

#[test]
fn declaration_ends_facts_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    let subjects: Vec<_> = (0..300).map(|index| format!("person {index}")).collect();
    for (city, since) in [("Oslo", "2020"), ("Lima", "2022")] {
        let facts = subjects.iter().map(|subject| build_fact(subject, city, since));
        memory.main_agent().graph().assert_all(facts)?;
    }
    assert_eq!(replica.drain_and_list_active(&memory)?.len(), 600);
    memory.main_agent().graph().declare_single_valued("lives_in")?;
    let active = replica.drain_and_list_active(&memory)?;
    assert_eq!(active.len(), 300);
    assert!(active.iter().all(|text| text.ends_with("Lima")));
    Ok(())
}

#[test]
fn group_declaration_ends_a_private_fact_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    memory.owner_session().graph().private()?.assert(build_fact("Uma", "Oslo", "2020"))?;
    memory.owner_session().graph().private()?.assert(build_fact("Uma", "Lima", "2022"))?;
    memory.drain()?;
    memory.agent("knox")?.graph().declare_single_valued("lives_in")?;
    assert_eq!(replica.drain_and_list_active(&memory)?, ["Uma lives in Lima"]);
    Ok(())
}

#[test]
fn removed_declaration_revives_a_fact_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    let agent = memory.main_agent();
    agent.graph().declare_single_valued("lives_in")?;
    agent.graph().assert(build_fact("Uma", "Oslo", "2020"))?;
    agent.graph().assert(build_fact("Uma", "Lima", "2022"))?;
    memory.drain()?;
    agent.graph().undeclare_single_valued("lives_in")?;
    assert_eq!(replica.drain_and_list_active(&memory)?, ["Uma lives in Lima", "Uma lives in Oslo"]);
    Ok(())
}

#[test]
fn future_dates_reach_the_sink_after_a_restart() -> Result {
    let (memory, replica) = open_with_replica();
    let mut fact = build_fact("Uma", "Oslo", "2027");
    fact.until = Some(parse_time("2029"));
    memory.main_agent().graph().assert(fact)?;
    assert_eq!(replica.drain_and_list_active(&memory)?, NO_TEXTS);
    let memory = replica.attach_to(memory);
    memory.set_time("2028-01-01T00:00:00Z");
    assert_eq!(replica.drain_and_list_active(&memory)?, ["Uma lives in Oslo"]);
    memory.set_time("2030-06-01T00:00:00Z");
    assert_eq!(replica.drain_and_list_active(&memory)?, NO_TEXTS);
    Ok(())
}

#[test]
fn claim_of_an_unrouted_group_ends_a_fact_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    memory.main_agent().graph().declare_single_valued("lives_in")?;
    memory.main_agent().graph().assert(build_fact("Uma", "Oslo", "2020"))?;
    memory.drain()?;
    memory.agent("knox")?.graph().assert(build_fact("Uma", "Lima", "2022"))?;
    assert_eq!(replica.drain_and_list_active(&memory)?, NO_TEXTS);
    assert_eq!(replica.0.lock().unwrap().len(), 1);
    Ok(())
}

#[test]
fn merge_ends_a_fact_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    let agent = memory.main_agent();
    agent.graph().declare_single_valued("lives_in")?;
    agent.graph().assert(build_fact("Uma", "Oslo", "2020"))?;
    agent.graph().assert(build_fact("U. Rao", "Lima", "2022"))?;
    memory.drain()?;
    agent.graph().merge("U. Rao", "Uma")?;
    assert!(!replica.drain_and_list_active(&memory)?.contains(&"Uma lives in Oslo".into()));
    Ok(())
}

#[test]
fn correction_ends_a_fact_in_the_sink() -> Result {
    let (memory, replica) = open_with_replica();
    memory.main_agent().graph().declare_single_valued("lives_in")?;
    for city in ["Oslo", "Lima"] {
        memory.main_agent().graph().assert(build_fact("Uma", city, "2020"))?;
        assert_eq!(replica.drain_and_list_active(&memory)?, [format!("Uma lives in {city}")]);
        memory.advance_hours(1);
    }
    Ok(())
}

#[test]
fn remaining_claim_is_delivered_after_the_first_is_erased() -> Result {
    let (memory, replica) = open_with_replica();
    let mut episode_ids = Vec::new();
    for text in ["first report", "second report"] {
        let episode_id = memory.main_agent().graph().log(text)?.id;
        memory.main_agent().graph().assert(build_fact("Uma", "Oslo", "2020").source(episode_id))?;
        episode_ids.push(episode_id);
        memory.advance_hours(1);
    }
    memory.forget(&Forget::Record(episode_ids[0]))?;
    assert_eq!(replica.drain_and_list_active(&memory)?, ["Uma lives in Oslo"]);
    Ok(())
}

#[test]
fn declaration_enqueues_no_unchanged_fact() -> Result {
    let (memory, _) = open_with_replica();
    memory.main_agent().graph().assert(build_fact("Uma", "Oslo", "2020"))?;
    memory.drain()?;
    memory.main_agent().graph().declare_single_valued("lives_in")?;
    assert_eq!(memory.drain()?.done, 0);
    Ok(())
}
