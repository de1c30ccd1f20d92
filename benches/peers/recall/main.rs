//! Compares recall with ZeroClaw, FTS5, tantivy and LanceDB on the same texts and vectors: speed at
//! 100,000 chat messages, and quality on LoCoMo. A run of all systems redraws `docs/quality.svg`.

mod chart;
mod corpus;
mod systems;

use anyhow::Result;
use trilith_benches::chat;
use trilith_benches::datasets::{Case, load_dataset};
use trilith_benches::embedder::CachedEmbedder;
use trilith_benches::environment::{check_data, is_selected};
use trilith_benches::timing::Latencies;

use crate::chart::{Point, draw_chart};
use crate::corpus::{Corpus, Query};
use crate::systems::{MeasureSystem, SYSTEMS};

const CHART_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/quality.svg");

fn main() -> Result<()> {
    if !check_data("the comparison of recall", "LoCoMo and real chat messages") {
        return Ok(());
    }
    let model = CachedEmbedder::open()?;
    let chat_queries = chat::load_questions()?
        .into_iter()
        .step_by(5)
        .map(|text| Query { text, now: None })
        .collect();
    let chat_corpus = Corpus::new(&model, chat::load_messages(100_000)?, chat_queries)?;
    let mut locomo = Vec::new();
    for case in load_dataset("locomo")? {
        let queries = case
            .questions
            .iter()
            .map(|question| Query { text: question.text.clone(), now: question.now })
            .collect();
        let corpus = Corpus::new(&model, case.messages.clone(), queries)?;
        locomo.push((case, corpus));
    }

    let names = SYSTEMS.map(|(name, _)| name);
    let mut points = Vec::new();
    println!("| | p50 ms | p99 ms | Ingest/s | MB | LoCoMo recall@10 |\n|---|---|---|---|---|---|");
    for (name, measure_system) in SYSTEMS.into_iter().filter(|(name, _)| is_selected(name, &names))
    {
        let recall = measure_recall_at_10(measure_system, &locomo)?;
        let measurement = measure_system(&chat_corpus)?;
        let latencies = Latencies::from(measurement.milliseconds);
        println!(
            "| {name} | {:.2} | {:.2} | {:.0} | {} | {recall:.3} |",
            latencies.get_percentile(50),
            latencies.get_percentile(99),
            chat_corpus.messages.len() as f64 / measurement.ingest_seconds,
            measurement.disk_bytes / 1_000_000
        );
        points.push(Point { name, milliseconds: latencies.get_percentile(50), recall });
    }
    if points.len() == SYSTEMS.len() {
        std::fs::write(CHART_PATH, draw_chart(&points))?;
    }
    Ok(())
}

/// The fraction of a question's evidence among its ten hits, averaged over all questions.
fn measure_recall_at_10(measure_system: MeasureSystem, cases: &[(Case, Corpus)]) -> Result<f64> {
    let mut fractions = Vec::new();
    for (case, corpus) in cases {
        for (question, indexes) in case.questions.iter().zip(measure_system(corpus)?.hit_indexes) {
            let evidence = question.evidence.identifiers();
            let keys = indexes.iter().filter_map(|index| corpus.messages[*index].id.as_ref());
            let found_count = keys.filter(|key| evidence.contains(*key)).count();
            fractions.push(found_count as f64 / evidence.len() as f64);
        }
    }
    Ok(fractions.iter().sum::<f64>() / fractions.len() as f64)
}
