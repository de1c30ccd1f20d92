//! Excluding recent turns and other times from a recall.

use trilith::{Recall, Session, Turn};

use crate::support::{Fixture, Result, parse_time, recall_texts};

/// The owner's session has four turns about a kiln: from 2020, 2021, 2022 and today.
fn create_kiln_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    for (year, text) in [("2020", "kiln cold"), ("2021", "kiln warm"), ("2022", "kiln hot")] {
        owner.capture(Turn::new(year, text, "").at(parse_time(year)))?;
    }
    owner.capture(Turn::new("today", "kiln cracked", "Sorry about the kiln"))?;
    Ok(memory)
}

#[test]
fn last_turns_returns_messages_in_time_order() -> Result {
    let memory = create_kiln_store()?;
    let records = memory.owner_session().last_turns(2)?;
    let texts: Vec<_> = records.into_iter().map(|record| record.content.text).collect();
    assert_eq!(texts, ["kiln hot", "kiln cracked", "Sorry about the kiln"]);
    Ok(())
}

#[test]
fn last_turns_omits_other_participant_with_same_session_key() -> Result {
    let memory = create_kiln_store()?;
    assert_eq!(memory.main_agent().session(Session::direct("cli", "ana")).last_turns(2)?, []);
    Ok(())
}

#[test]
fn excludes_turns_in_prompt() -> Result {
    let memory = create_kiln_store()?;
    let recall = Recall::new("kiln").turns_in_prompt(3);
    assert_eq!(recall_texts(&memory.owner_session(), recall), ["kiln cold"]);
    Ok(())
}

#[test]
fn turns_in_prompt_does_not_affect_other_sessions() -> Result {
    let memory = create_kiln_store()?;
    let other_session = memory.main_agent().session(Session::local("other"));
    assert_eq!(recall_texts(&other_session, Recall::new("kiln").turns_in_prompt(3)).len(), 5);
    Ok(())
}

#[test]
fn excludes_messages_outside_time_range() -> Result {
    let memory = create_kiln_store()?;
    let recall = Recall::new("kiln").since(parse_time("2021")).until(parse_time("2021"));
    assert_eq!(recall_texts(&memory.owner_session(), recall), ["kiln warm"]);
    Ok(())
}
