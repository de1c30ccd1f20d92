//! Pinned facts and files are part of every recall.

use trilith::{Error, Fact, Handle, RecordId, Session};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time};

/// The query is small talk, so it matches nothing by itself.
fn recall_pinned_texts(handle: &Handle) -> Vec<String> {
    handle.recall("hello").unwrap().pinned.into_iter().map(|hit| hit.text).collect()
}

/// Returns Ana's session, and the id of the single-valued fact that she has pinned there.
fn pin_diet_fact(memory: &Fixture) -> Result<(Handle, RecordId)> {
    let ana = memory.main_agent().session(Session::direct("dm", "ana"));
    ana.graph().declare_single_valued("diet")?;
    let id =
        ana.graph().assert(Fact::new("Ana", "diet", "vegetarian").since(parse_time("2020")))?.id;
    ana.pin(id)?;
    Ok((ana, id))
}

#[test]
fn returns_pinned_fact_for_any_query() -> Result {
    let memory = Fixture::new();
    let (ana, _) = pin_diet_fact(&memory)?;
    assert_eq!(recall_pinned_texts(&ana), ["Ana diet vegetarian"]);
    Ok(())
}

#[test]
fn renders_pinned_fact_once_if_query_matches_it() -> Result {
    let memory = Fixture::new();
    let (ana, _) = pin_diet_fact(&memory)?;
    assert_eq!(ana.recall("diet")?.render().matches("vegetarian").count(), 1);
    Ok(())
}

#[test]
fn hides_pinned_fact_from_other_participant() -> Result {
    let memory = Fixture::new();
    let (_, id) = pin_diet_fact(&memory)?;
    let ben = memory.main_agent().session(Session::direct("dm", "ben"));
    assert_eq!(recall_pinned_texts(&ben), NO_TEXTS);
    assert!(matches!(ben.pin(id), Err(Error::NotFound { .. })));
    Ok(())
}

#[test]
fn pin_follows_superseding_value_until_unpinned() -> Result {
    let memory = Fixture::new();
    let (ana, id) = pin_diet_fact(&memory)?;
    ana.graph().assert(Fact::new("Ana", "diet", "vegan").since(parse_time("2025")))?;
    assert_eq!(recall_pinned_texts(&ana), ["Ana diet vegan"]);
    ana.unpin(id)?;
    assert_eq!(recall_pinned_texts(&ana), NO_TEXTS);
    Ok(())
}

#[test]
fn pin_follows_correction_with_same_start_time() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    let build_fact = |city| Fact::new("Ines", "lives_in", city).since(parse_time("2019"));
    agent.graph().declare_single_valued("lives_in")?;
    agent.pin(agent.graph().assert(build_fact("Porto"))?.id)?;
    agent.graph().assert(build_fact("Oslo"))?;
    assert_eq!(recall_pinned_texts(&agent), ["Ines lives in Oslo"]);
    Ok(())
}

#[test]
fn denies_pin_of_read_only_file() -> Result {
    let memory = Fixture::new();
    memory.main_agent().shared().write("user.md", "Old")?;
    assert!(matches!(memory.agent("piper")?.shared().pin("user.md"), Err(Error::Denied { .. })));
    Ok(())
}

/// Pins a shared file, replaces its text with a long one, and renders a recall of another record.
fn render_with_long_pinned_file() -> Result<String> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("user.md", "Old")?;
    main.shared().pin("user.md")?;
    let long_text = format!("Vegetarian.\n\n{}", "# More\nand more and more\n".repeat(500));
    main.shared().write("user.md", &long_text)?;
    let piper = memory.agent("piper")?;
    piper.graph().log("The kiln is hot")?;
    Ok(piper.recall("kiln")?.render())
}

#[test]
fn renders_current_text_of_pinned_file_first() -> Result {
    let block = render_with_long_pinned_file()?;
    assert!(block.lines().nth(1).unwrap().contains("Vegetarian"), "{block}");
    Ok(())
}

#[test]
fn limits_pinned_file_to_third_of_block() -> Result {
    let block = render_with_long_pinned_file()?;
    // A third of 6,000 bytes, plus the opening tag and the hit's other fields.
    assert!(block.find("The kiln is hot").is_some_and(|offset| offset < 2_300), "{block}");
    Ok(())
}
