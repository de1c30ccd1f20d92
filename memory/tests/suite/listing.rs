//! Listing records page by page.

use trilith::{Entry, Kind};

use crate::support::{Fixture, Result};

#[test]
fn listing_continues_after_its_cursor_is_replaced() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    for key in ["a", "b", "c", "d"] {
        agent.entries()?.put(Entry::new(key, "first"))?;
    }
    let cursor = agent.list(Kind::Entry, None, 2)?[1].id;
    for key in ["b", "a", "c", "b"] {
        agent.entries()?.put(Entry::new(key, "second"))?;
    }
    let rest = agent.list(Kind::Entry, Some(cursor), 10)?;
    let keys: Vec<_> = rest.into_iter().filter_map(|record| record.content.key).collect();
    assert_eq!(keys, ["c", "d"]);
    Ok(())
}
