//! Forgetting and exporting what a person's session wrote in a room.

use trilith::{Entity, Entry, Fact, FactQuery, Forget, Handle, Session, Turn};

use crate::support::{Fixture, Result};

/// A word of each record that [`write_each_kind`] stores.
const MARKERS: [&str; 6] = ["insulin", "migraine", "Tromsoe", "cellist", "lactose", "Vespa"];

fn create_store() -> Fixture {
    Fixture::with_config("[access]\nrooms_with_memory = [\"choir\"]")
}

fn join_room(memory: &Fixture, speaker: &str) -> Handle {
    memory.main_agent().session(Session::room("thread", "choir").speaker(speaker))
}

fn write_each_kind(session: &Handle) -> Result {
    let graph = session.graph();
    let episode_id = graph.log("Noor takes insulin")?.id;
    graph.assert(Fact::new("Noor", "has", "migraine"))?;
    graph.assert_all([Fact::new("Noor", "lives_in", "Tromsoe")])?;
    graph.describe(Entity::new("Noor").tag("cellist"))?;
    session.entries()?.put(Entry::new("diet", "no lactose"))?;
    graph.assert(Fact::new("Noor", "rides", "Vespa").source(episode_id))?;
    Ok(())
}

fn export_person(memory: &Fixture, identity: &str) -> Result<String> {
    let mut export = Vec::new();
    memory.export_person(identity, &mut export)?;
    Ok(String::from_utf8(export)?)
}

#[test]
fn forgetting_speaker_erases_what_their_session_wrote() -> Result {
    let memory = create_store();
    write_each_kind(&join_room(&memory, "noor"))?;
    join_room(&memory, "emil").graph().log("Emil brings the scores")?;
    memory.forget(&Forget::Person("noor".into()))?;

    for marker in MARKERS {
        assert!(!memory.contains_on_disk(marker), "{marker}");
    }
    assert!(memory.contains_on_disk("Emil brings the scores"));
    Ok(())
}

#[test]
fn export_of_speaker_has_what_their_session_wrote() -> Result {
    let memory = create_store();
    write_each_kind(&join_room(&memory, "noor"))?;
    let (own_export, other_export) =
        (export_person(&memory, "noor")?, export_person(&memory, "emil")?);
    for marker in MARKERS {
        assert!(own_export.contains(marker) && !other_export.contains(marker), "{marker}");
    }
    Ok(())
}

#[test]
fn fact_stated_by_two_speakers_is_erased_with_the_last() -> Result {
    for order in [["noor", "emil"], ["emil", "noor"]] {
        let memory = create_store();
        for speaker in ["noor", "emil", "noor"] {
            join_room(&memory, speaker).graph().assert(Fact::new("choir", "meets_on", "Monday"))?;
        }
        for (speaker, expected_count) in order.into_iter().zip([1, 0]) {
            memory.forget(&Forget::Person(speaker.into()))?;
            let facts = join_room(&memory, "ida").graph().facts(&FactQuery::about("choir"))?;
            assert_eq!(facts.len(), expected_count);
        }
    }
    Ok(())
}

#[test]
fn fact_that_cites_another_speaker_survives_its_writer() -> Result {
    let memory = create_store();
    let emil = join_room(&memory, "emil");
    emil.capture(Turn::new("1", "I sing bass", ""))?;
    let fact = Fact::new("Emil", "sings", "bass").source(emil.last_turns(1)?[0].id);
    join_room(&memory, "noor").graph().assert(fact)?;
    memory.forget(&Forget::Person("noor".into()))?;
    assert_eq!(emil.graph().facts(&FactQuery::about("Emil"))?.len(), 1);
    Ok(())
}

#[test]
fn description_by_two_speakers_survives_its_last_writer() -> Result {
    let memory = create_store();
    let emil = join_room(&memory, "emil");
    emil.graph().describe(Entity::new("Aula").of_type("venue"))?;
    join_room(&memory, "noor").graph().describe(Entity::new("Aula").tag("cold"))?;
    memory.forget(&Forget::Person("noor".into()))?;
    assert_eq!(emil.graph().entity("Aula")?.profile.type_name.as_deref(), Some("venue"));
    Ok(())
}
