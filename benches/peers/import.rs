//! Imports databases that ZeroClaw itself wrote, and compares the counts.
//!
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --bin import -- NEW_DIRECTORY`
//!
//! The databases stay in that directory, so that `trilith import` can be timed on them.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use trilith::{Kind, Memory, Session};
use trilith_benches::chat;
use trilith_benches::timing::measure_seconds;
use trilith_import::Import;
use zeroclaw_api::memory_traits::{Memory as _, MemoryCategory, PrincipalScope};
use zeroclaw_memory::SqliteMemory;
use zeroclaw_memory::knowledge_graph::{KnowledgeGraph, NodeType, Relation};

const ROW_COUNT: usize = 100_000;
const NODE_COUNT: usize = 1_000;

fn main() -> Result<()> {
    let directory = PathBuf::from(std::env::args().nth(1).context("NEW_DIRECTORY is missing")?);
    chat::print_data_source("import");
    let texts: Vec<String> = chat::load_messages(ROW_COUNT + 1_000)?
        .into_iter()
        .map(|message| message.text)
        .filter(|text| !text.trim().is_empty())
        .take(ROW_COUNT)
        .collect();

    let source = SqliteMemory::new("sqlite", &directory)?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let (write_seconds, source_counts) =
        measure_seconds(|| runtime.block_on(write_rows(&source, &texts)))?;
    let graph = KnowledgeGraph::new(&directory.join("knowledge.db"), NODE_COUNT)?;
    let node_ids = write_node_chain(&graph, &texts[..NODE_COUNT])?;

    // Both source databases are still open during the import.
    let store = tempfile::tempdir()?;
    let memory = Memory::open(&store)?;
    let (import_seconds, report) = measure_seconds(|| Ok(Import::new(&directory).run(&memory)?))?;
    ensure!(report.sources.iter().all(|source| source.count_skipped() == 0), "{report:?}");
    check_rows(&memory, source_counts)?;
    check_graph(&memory, &graph, &node_ids)?;
    println!(
        "ZeroClaw wrote {:.0} rows/s, and they were imported at {:.0} rows/s",
        ROW_COUNT as f64 / write_seconds,
        ROW_COUNT as f64 / import_seconds
    );
    Ok(())
}

/// Writes a tenth of `texts` for the principal Ana, a tenth for the agent Piper, and the rest to a
/// session. Returns the number of all rows, of Piper's and of Ana's.
async fn write_rows(source: &SqliteMemory, texts: &[String]) -> Result<[usize; 3]> {
    let ana = PrincipalScope::new("user:ana");
    let piper = source.ensure_agent_uuid("piper").await?;
    for (index, text) in texts.iter().enumerate() {
        let key = format!("row{index}");
        match index % 10 {
            0 => source.store_for_principal(&ana, &key, text, MemoryCategory::Core, None).await?,
            1 => {
                source
                    .store_with_agent(
                        &key,
                        text,
                        MemoryCategory::Daily,
                        None,
                        None,
                        None,
                        Some(&piper),
                    )
                    .await?
            }
            _ => source.store(&key, text, MemoryCategory::Conversation, Some("s")).await?,
        }
    }
    Ok([
        source.count().await?,
        source.export_agent("piper").await?.len(),
        source.count_for_principal(&ana).await?,
    ])
}

/// Adds a node for each of `texts`, with an edge to the next node. Returns the node ids.
fn write_node_chain(graph: &KnowledgeGraph, texts: &[String]) -> Result<Vec<String>> {
    let mut ids = Vec::new();
    for text in texts {
        let title = &text[..text.floor_char_boundary(30)];
        ids.push(graph.add_node(NodeType::Lesson, title, text, &["chat".into()], None)?);
    }
    for pair in ids.windows(2) {
        graph.add_edge(&pair[0], &pair[1], Relation::Extends)?;
    }
    Ok(ids)
}

fn check_rows(memory: &Memory, source_counts: [usize; 3]) -> Result<()> {
    let ana = memory.agent("main")?.session(Session::direct("s", "user:ana"));
    let imported_counts = [
        memory.status()?.records[&Kind::Entry],
        memory.agent("piper")?.count(Kind::Entry)?,
        ana.count(Kind::Entry)?,
    ];
    println!("rows (all, Piper's, Ana's): theirs {source_counts:?}, ours {imported_counts:?}");
    ensure!(source_counts.map(|count| count as u64) == imported_counts, "the row counts differ");
    ensure!(ana.entries()?.get("row10")?.is_some(), "Ana has no entry `row10`");
    Ok(())
}

fn check_graph(memory: &Memory, graph: &KnowledgeGraph, node_ids: &[String]) -> Result<()> {
    let agent = memory.agent("main")?;
    let source_stats = graph.stats()?;
    println!(
        "nodes and edges: theirs {} and {}, ours {}",
        source_stats.total_nodes,
        source_stats.total_edges,
        agent.knowledge().call(&json!({"action": "graph_stats"}))?.output
    );
    let arguments = json!({"action": "graph_neighbors", "node_id": node_ids[5]});
    let neighbours = agent.knowledge().call(&arguments)?.output;
    ensure!(neighbours.contains(&node_ids[6]), "the edge from node 5 to node 6 is missing");
    Ok(())
}
