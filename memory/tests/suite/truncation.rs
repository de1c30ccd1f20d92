//! A result that reaches a limit has its `truncated` flag set.

use trilith::ops::{Op, ShowEntity};
use trilith::{Fact, Walk};

use crate::support::{Fixture, Result};

fn create_store_with_chain(link_count: usize) -> Result<Fixture> {
    let memory = Fixture::new();
    let build_link =
        |index| Fact::new(format!("stop{index}"), "precedes", format!("stop{}", index + 1));
    memory.main_agent().graph().assert_all((0..link_count).map(build_link))?;
    Ok(memory)
}

#[test]
fn marks_path_search_that_reaches_hop_limit() -> Result {
    let memory = create_store_with_chain(4)?;
    for hops in 0..=4 {
        let path = memory.main_agent().graph().path(Walk::from("stop0").hops(hops), "stop4")?;
        assert_eq!(path.truncated, hops < 4, "hops = {hops}");
    }
    Ok(())
}

#[test]
fn does_not_mark_path_search_that_exhausts_component() -> Result {
    let memory = create_store_with_chain(1)?;
    memory.main_agent().graph().assert(Fact::new("depot", "stores", "buses"))?;
    assert!(!memory.main_agent().graph().path(Walk::from("stop0").hops(1), "depot")?.truncated);
    Ok(())
}

#[test]
fn mermaid_chart_shows_truncation() -> Result {
    let memory = create_store_with_chain(4)?;
    let path = memory.main_agent().graph().path(Walk::from("stop0").hops(2), "stop4")?;
    assert!(path.to_mermaid().contains("Truncated"));
    Ok(())
}

#[test]
fn marks_entity_with_omitted_episodes() -> Result {
    let memory = create_store_with_chain(1)?;
    for episode_count in 1..=21 {
        memory.main_agent().graph().log(format!("Bus {episode_count} left stop0"))?;
        let details = ShowEntity::new("stop0").run(&memory.main_agent())?;
        assert_eq!(details.truncated, episode_count > 20);
    }
    Ok(())
}
