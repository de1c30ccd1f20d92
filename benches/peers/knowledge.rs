//! Compares the `knowledge` tool with ZeroClaw's `KnowledgeGraph`, on the same 100,000 nodes.
//!
//! `cargo run --release --manifest-path benches/peers/Cargo.toml --bin knowledge`
//!
//! Trilith is timed through the tool, including JSON. ZeroClaw is timed on the calls that its tool
//! makes.

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use trilith::{Agent, Fact, Memory, Walk};
use trilith_benches::chat;
use trilith_benches::generated::sample_zipf_index;
use trilith_benches::timing::Latencies;
use zeroclaw_memory::knowledge_graph::{KnowledgeGraph, NodeType, Relation};

const NODE_COUNT: usize = 100_000;
// The first nodes are experts, the next are technologies, and the rest are lessons.
const EXPERT_COUNT: usize = 1_000;
const TECHNOLOGY_COUNT: usize = 2_000;
const FIRST_LESSON_INDEX: usize = EXPERT_COUNT + TECHNOLOGY_COUNT;
const TAG_COUNT: usize = 500;

/// The same graph in both systems.
struct Comparison {
    trilith: Agent,
    zeroclaw: KnowledgeGraph,
    node_ids: Vec<NodeIds>,
}

/// The ids of one node in both systems.
#[derive(Clone)]
struct NodeIds {
    trilith: String,
    zeroclaw: String,
}

fn main() -> Result<()> {
    chat::print_data_source("knowledge");
    let directory = tempfile::tempdir()?;
    let mut comparison = Comparison {
        trilith: Memory::open(directory.path().join("trilith"))?.agent("main")?,
        zeroclaw: KnowledgeGraph::new(&directory.path().join("zeroclaw.db"), NODE_COUNT)?,
        node_ids: Vec::new(),
    };
    let mut random = Rng::with_seed(1);
    comparison.compare_capture(&mut random)?;
    comparison.add_edges(&mut random)?;
    comparison.compare_search()?;
    let random_nodes: Vec<_> =
        (0..1_000).map(|_| comparison.node_ids[random.usize(..NODE_COUNT)].clone()).collect();
    comparison.compare_neighbours(&random_nodes)?;
    comparison.compare_subgraphs(&random_nodes[..50])?;
    comparison.compare_expert_search(&mut random)
}

fn sample_tag(random: &mut Rng) -> String {
    format!("tag{}", sample_zipf_index(random, TAG_COUNT))
}

fn get_node_type(index: usize) -> NodeType {
    match index {
        0..EXPERT_COUNT => NodeType::Expert,
        EXPERT_COUNT..FIRST_LESSON_INDEX => NodeType::Technology,
        _ => NodeType::Lesson,
    }
}

/// The `count` longest words of each of `questions`.
fn extract_longest_words(questions: &[String], count: usize) -> Vec<String> {
    let mut queries = Vec::new();
    for question in questions {
        let mut words: Vec<_> =
            question.split(|character: char| !character.is_alphabetic()).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        queries.push(words[..count].join(" "));
    }
    queries
}

fn print_comparison(title: &str, trilith: &Latencies, zeroclaw: &Latencies) {
    let speedup = zeroclaw.get_percentile(50) / trilith.get_percentile(50);
    println!("{title:22} ours {trilith}; theirs {zeroclaw}; {speedup:.1}x");
}

impl Comparison {
    fn call_tool(&self, arguments: &Value) -> Result<String> {
        let result = self.trilith.knowledge().call(arguments)?;
        ensure!(result.success, "the tool failed: {:?}", result.error);
        Ok(result.output)
    }

    /// Adds the nodes, and sets `node_ids`.
    fn compare_capture(&mut self, random: &mut Rng) -> Result<()> {
        let messages = chat::load_messages(NODE_COUNT + 1)?;
        let mut nodes = Vec::new();
        for (index, pair) in messages.windows(2).enumerate() {
            let title_words: Vec<_> = pair[0].text.split_whitespace().take(6).collect();
            let content = format!("{}\n{}", pair[0].text, pair[1].text);
            let tags = [sample_tag(random), sample_tag(random)];
            nodes.push((get_node_type(index), title_words.join(" "), content, tags));
        }

        let mut trilith_ids = Vec::new();
        let trilith = Latencies::measure_cold(&nodes, |(node_type, title, content, tags)| {
            let arguments = json!({
                "action": "capture",
                "node_type": node_type.as_str(),
                "title": title,
                "content": content,
                "tags": tags,
            });
            let output: Value = self.call_tool(&arguments)?.parse()?;
            trilith_ids.extend(output["node_id"].as_str().map(String::from));
            Ok(())
        })?;
        let mut zeroclaw_ids = Vec::new();
        let zeroclaw = Latencies::measure_cold(&nodes, |(node_type, title, content, tags)| {
            zeroclaw_ids.push(self.zeroclaw.add_node(*node_type, title, content, tags, None)?);
            Ok(())
        })?;
        print_comparison("capture", &trilith, &zeroclaw);
        let id_pairs = trilith_ids.into_iter().zip(zeroclaw_ids);
        self.node_ids = id_pairs.map(|(trilith, zeroclaw)| NodeIds { trilith, zeroclaw }).collect();
        Ok(())
    }

    /// Each lesson has an author, uses a technology, and extends another lesson.
    fn add_edges(&self, random: &mut Rng) -> Result<()> {
        let mut facts = Vec::new();
        for lesson in &self.node_ids[FIRST_LESSON_INDEX..] {
            for (relation, target_index) in [
                (Relation::AuthoredBy, random.usize(..EXPERT_COUNT)),
                (Relation::Uses, EXPERT_COUNT + sample_zipf_index(random, TECHNOLOGY_COUNT)),
                (Relation::Extends, random.usize(FIRST_LESSON_INDEX..NODE_COUNT)),
            ] {
                let target = &self.node_ids[target_index];
                let mut fact = Fact::new("", relation.as_str(), "");
                fact.subject_id = Some(lesson.trilith.clone());
                fact.object_id = Some(target.trilith.clone());
                facts.push(fact);
                self.zeroclaw.add_edge(&lesson.zeroclaw, &target.zeroclaw, relation)?;
            }
        }
        self.trilith.graph().assert_all(facts)?;
        Ok(())
    }

    fn compare_search(&self) -> Result<()> {
        let questions = chat::load_questions()?;
        let search_trilith =
            |query: &String| self.call_tool(&json!({"action": "search", "query": query}));
        let search_zeroclaw = |query: &String| self.zeroclaw.query_by_similarity(query, 20);
        for (title, queries) in [
            ("search, a question", questions.clone()),
            ("search, two words", extract_longest_words(&questions, 2)),
            ("search, one word", extract_longest_words(&questions, 1)),
        ] {
            let trilith = Latencies::measure_warm(&queries, search_trilith)?;
            let zeroclaw = Latencies::measure_warm(&queries, search_zeroclaw)?;
            print_comparison(title, &trilith, &zeroclaw);

            let trilith_count = queries
                .iter()
                .filter(|query| {
                    search_trilith(query).is_ok_and(|output| !output.contains(r#""count":0"#))
                })
                .count();
            let zeroclaw_count = queries
                .iter()
                .filter(|query| search_zeroclaw(query).is_ok_and(|nodes| !nodes.is_empty()))
                .count();
            println!(
                "  with results: ours {trilith_count}, theirs {zeroclaw_count}, of {}",
                queries.len()
            );
        }
        Ok(())
    }

    fn compare_neighbours(&self, random_nodes: &[NodeIds]) -> Result<()> {
        for (title, nodes) in [
            ("neighbours", random_nodes),
            ("neighbours of experts", &self.node_ids[..200]),
            ("neighbours of hubs", &self.node_ids[EXPERT_COUNT..][..20]),
        ] {
            let trilith = Latencies::measure_warm(nodes, |node| {
                self.call_tool(&json!({"action": "graph_neighbors", "node_id": node.trilith}))
            })?;
            let zeroclaw = Latencies::measure_warm(nodes, |node| {
                Ok((
                    self.zeroclaw.get_node(&node.zeroclaw)?,
                    self.zeroclaw.find_outbound(&node.zeroclaw, 25)?,
                    self.zeroclaw.find_inbound(&node.zeroclaw, 25)?,
                ))
            })?;
            print_comparison(title, &trilith, &zeroclaw);
        }
        Ok(())
    }

    fn compare_subgraphs(&self, nodes: &[NodeIds]) -> Result<()> {
        // ZeroClaw's traversal is unbounded, so Trilith's bounds are raised to match.
        let walk_trilith = |node: &NodeIds| -> Result<usize> {
            let mut walk = Walk::from(&node.trilith).hops(2);
            walk.fan_out = Some(NODE_COUNT);
            walk.limit = Some(NODE_COUNT);
            Ok(self.trilith.graph().walk(walk)?.entities.len())
        };
        let walk_zeroclaw = |node: &NodeIds| -> Result<usize> {
            Ok(self.zeroclaw.get_subgraph(&node.zeroclaw, 2)?.0.len())
        };
        ensure!(walk_trilith(&nodes[0])? == walk_zeroclaw(&nodes[0])?, "the subgraphs differ");
        let trilith = Latencies::measure_warm(nodes, walk_trilith)?;
        let zeroclaw = Latencies::measure_warm(nodes, walk_zeroclaw)?;
        print_comparison("subgraph, two hops", &trilith, &zeroclaw);
        Ok(())
    }

    fn compare_expert_search(&self, random: &mut Rng) -> Result<()> {
        let tag_lists: Vec<_> = (0..30).map(|_| [sample_tag(random)]).collect();
        let trilith = Latencies::measure_warm(&tag_lists, |tags| {
            self.call_tool(&json!({"action": "expert_find", "tags": tags}))
        })?;
        let zeroclaw =
            Latencies::measure_warm(&tag_lists, |tags| self.zeroclaw.find_experts(tags))?;
        print_comparison("expert_find", &trilith, &zeroclaw);
        Ok(())
    }
}
