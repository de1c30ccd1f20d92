//! The `trilith-graph` crate alone: a bitemporal graph in a directory. It does not mask secrets.

use trilith_graph::jiff::civil::date;
use trilith_graph::{Fact, FactQuery, GraphStore, SqliteGraph, Walk};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    {
        let graph = SqliteGraph::open(&directory)?;
        graph.declare_single_valued("works_at")?;
        graph.assert_facts(vec![
            Fact::new("Ana", "works_at", "Acme").since(date(2021, 5, 1)),
            Fact::new("Ana", "works_at", "Globex").since(date(2024, 3, 1)),
            Fact::new("Globex", "based_in", "Porto"),
        ])?;
    }

    let graph = SqliteGraph::open(&directory)?;
    let current = graph.list_facts(&FactQuery::about("Ana"))?;
    let past = graph.list_facts(&FactQuery::about("Ana").as_of(date(2022, 1, 1)))?;
    println!("Now: {}. In 2022: {}.", current[0].sentence, past[0].sentence);
    assert_eq!(current[0].object, "Globex");
    assert_eq!(past[0].object, "Acme");

    let path = graph.find_path(&Walk::from("Ana"), "Porto")?;
    let names: Vec<_> = path.entities.iter().map(|entity| entity.name.as_str()).collect();
    println!("Path: {}", names.join(" -> "));
    assert_eq!(names, ["Ana", "Globex", "Porto"]);

    // Erasing the new employer does not make the previous job hold again.
    graph.remove_entity("Globex")?;
    assert_eq!(graph.list_facts(&FactQuery::about("Ana"))?, []);
    Ok(())
}
