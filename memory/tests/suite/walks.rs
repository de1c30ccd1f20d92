//! Traversal: walks, shortest paths, and the graph expansion of recall.

use trilith::{Direction, Error, Fact, Handle, Recall, Subgraph, Walk};

use crate::support::{Fixture, Result, parse_time, recall_texts};

/// Asserts facts that are written as `SUBJECT RELATION OBJECT`.
fn assert_triples(handle: &Handle, triples: &[&str]) -> Result {
    let facts = triples.iter().map(|triple| {
        let parts: Vec<_> = triple.splitn(3, ' ').collect();
        Fact::new(parts[0], parts[1], parts[2])
    });
    handle.graph().assert_all(facts)?;
    Ok(())
}

fn list_names(subgraph: &Subgraph) -> Vec<&str> {
    subgraph.entities.iter().map(|entity| &*entity.name).collect()
}

fn create_invoice_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    assert_triples(
        &main,
        &["Acme owes invoice 114", "Dana manages Acme", "Norda owes invoice 115"],
    )?;
    let build_distractor =
        |index| Fact::new(format!("Lead{index}"), "manages", format!("client {index}x"));
    main.graph().assert_all((0..50).map(build_distractor))?;
    Ok(memory)
}

#[test]
fn recall_follows_facts_from_entities_in_query() -> Result {
    let memory = create_invoice_store()?;
    let recall = Recall::new("who manages the client that owes invoice 114?").limit(2);
    let expected = ["Acme owes invoice 114", "Dana manages Acme"];
    assert_eq!(recall_texts(&memory.main_agent(), recall), expected);
    Ok(())
}

#[test]
fn recall_follows_facts_from_around_entity() -> Result {
    let memory = create_invoice_store()?;
    let recall = Recall::new("who manages it?").around("Acme");
    assert_eq!(recall_texts(&memory.main_agent(), recall)[0], "Dana manages Acme");
    Ok(())
}

/// The chain a-b-c-d over two groups, a fact a-d that ended in 2020, and a separate fact x-y.
fn create_chain_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let (piper, knox) = (memory.agent("piper")?, memory.agent("knox")?);
    assert_triples(&piper, &["a r b", "b r c", "x r y"])?;
    assert_triples(&knox, &["c r d"])?;
    knox.graph().assert(Fact::new("a", "r", "d").until(parse_time("2020")))?;
    Ok(memory)
}

#[test]
fn path_is_shortest_among_facts_that_hold_at_query_time() -> Result {
    let memory = create_chain_store()?;
    let main = memory.main_agent();
    assert_eq!(list_names(&main.graph().path("a", "d")?), ["a", "b", "c", "d"]);
    let past_walk = Walk::from("a").as_of(parse_time("2019"));
    assert_eq!(list_names(&main.graph().path(past_walk, "d")?), ["a", "d"]);
    Ok(())
}

#[test]
fn path_to_unreachable_entity_is_empty() -> Result {
    let memory = create_chain_store()?;
    let main = memory.main_agent();
    let graph = main.graph();
    assert_eq!(graph.path(Walk::from("d").direction(Direction::Out), "a")?, Subgraph::default());
    assert_eq!(graph.path(Walk::from("a").hops(2), "d")?.links, []);
    assert_eq!(graph.path("a", "y")?, Subgraph::default());
    Ok(())
}

#[test]
fn path_to_unknown_entity_fails() -> Result {
    let memory = create_chain_store()?;
    let result = memory.main_agent().graph().path("a", "z");
    assert!(matches!(result, Err(Error::NotFound { name, .. }) if name == "z"));
    Ok(())
}

/// A store in which `p0`, `p1` and so on live in Oslo.
fn create_hub_store(resident_count: usize) -> Result<Fixture> {
    let memory = Fixture::new();
    let build_residence = |index| Fact::new(format!("p{index}"), "lives_in", "Oslo");
    memory.main_agent().graph().assert_all((0..resident_count).map(build_residence))?;
    Ok(memory)
}

#[test]
fn fan_out_applies_to_each_relation_separately() -> Result {
    const DEFAULT_FAN_OUT: usize = 25;
    let memory = create_hub_store(200)?;
    let main = memory.main_agent();
    assert_triples(&main, &["Norda based_in Oslo"])?;
    let subgraph = main.graph().walk("Oslo")?;
    assert!(subgraph.truncated);
    assert_eq!(subgraph.links.len(), DEFAULT_FAN_OUT + 1);
    assert!(list_names(&subgraph).contains(&"Norda"));
    Ok(())
}

#[test]
fn finds_path_through_hub_that_exceeds_fan_out() -> Result {
    let memory = create_hub_store(3_000)?;
    let path = memory.main_agent().graph().path("p7", "p2999")?;
    assert_eq!(list_names(&path), ["p7", "Oslo", "p2999"]);
    Ok(())
}

#[test]
fn escapes_names_in_mermaid_output() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.graph().assert(Fact::new("end", "a|b", "\"]\n<b>é"))?;
    let expected = "flowchart LR\n    n0[\"end\"]\n    n1[\"#34;#93;#10;#60;b#62;é\"]\n    n0 -->|\"a#124;b\"| n1\n";
    assert_eq!(main.graph().walk("end")?.to_mermaid(), expected);
    Ok(())
}
