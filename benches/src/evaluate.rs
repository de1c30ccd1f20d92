//! Runs the questions of a case through the public API, and scores the hits against the labels.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use trilith::parts::Embedder;
use trilith::{Hit, Memory, Recall};

use crate::datasets::{Case, Question};
use crate::store::{embed_all_records, open_owner_session};

/// Long enough that quality does not depend on the machine's load.
const RECALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Files get a fixed time before every question, so that the date of the run affects no score.
const FILE_TIME_SINCE_EPOCH: Duration = Duration::from_secs(1_700_000_000);

/// Builds the store of `case`, and returns the hits for each question. `configure` sets the options
/// of each recall.
pub fn run_case(
    case: &Case,
    embedder: Option<&Arc<dyn Embedder>>,
    configure: impl Fn(Recall) -> Recall,
) -> Result<Vec<Vec<Hit>>> {
    let directory = tempfile::tempdir()?;
    let mut builder =
        Memory::builder(&directory).config("time_zone = 'UTC'".parse()?).background(false);
    if let Some(embedder) = embedder {
        builder = builder.embedder(Arc::clone(embedder));
    }
    let memory = builder.open()?;
    let owner = open_owner_session(&memory)?;
    let rejected_count = owner.ingest(case.messages.iter().cloned())?.rejected;
    ensure!(rejected_count == 0, "{rejected_count} messages were rejected");
    for (path, text) in &case.files {
        write_file(&directory.path().join(path), text)?;
    }
    case.graph.write_to_store(&memory)?;
    memory.rescan()?;
    embed_all_records(&memory)?;

    let mut hits_by_question = Vec::new();
    for question in &case.questions {
        let mut recall = Recall::new(&question.text).deadline(RECALL_TIMEOUT);
        recall.now = question.now;
        let context = owner.recall(configure(recall))?;
        ensure!(context.degraded.is_empty(), "the recall was degraded: {:?}", context.degraded);
        hits_by_question.push(context.hits);
    }
    Ok(hits_by_question)
}

fn write_file(path: &Path, text: &str) -> Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::create(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.set_modified(UNIX_EPOCH + FILE_TIME_SINCE_EPOCH)?)
}

/// The mean of each metric for each category of question, and for the category `all`.
#[derive(Default)]
pub struct Scores(BTreeMap<&'static str, BTreeMap<String, RunningMean>>);

#[derive(Default)]
struct RunningMean {
    sum: f64,
    count: u32,
}

impl RunningMean {
    fn compute_mean(&self) -> f64 {
        self.sum / f64::from(self.count)
    }
}

impl Scores {
    /// Scores the ranked `hits` of one question, with the customary metrics of `dataset`.
    pub fn add_question(&mut self, dataset: &str, question: &Question, hits: &[&Hit]) {
        // SciFact's categories are its splits, which must not be averaged together.
        let overall_category = (dataset != "scifact").then_some("all");
        for (metric, value) in compute_metrics(dataset, question, hits) {
            for category in overall_category.into_iter().chain([question.category.as_str()]) {
                let mean = self.0.entry(metric).or_default().entry(category.into()).or_default();
                mean.sum += value;
                mean.count += 1;
            }
        }
    }

    /// The mean of `metric` over all questions, or over the test split for SciFact.
    pub fn compute_mean(&self, metric: &str) -> Option<f64> {
        let categories = self.0.get(metric)?;
        categories.get("all").or(categories.get("test")).map(RunningMean::compute_mean)
    }

    /// Prints `title`, and then a line for each metric.
    pub fn print_metrics(&self, title: &str) {
        println!("{title}");
        for (metric, categories) in &self.0 {
            let cells: Vec<_> = categories
                .iter()
                .map(|(category, mean)| {
                    format!("{category} {:.3} ({})", mean.compute_mean(), mean.count)
                })
                .collect();
            println!("  {metric:15} {}", cells.join(", "));
        }
    }
}

fn compute_metrics(dataset: &str, question: &Question, hits: &[&Hit]) -> Vec<(&'static str, f64)> {
    let evidence = question.evidence.identifiers();
    if dataset == "mixed" && evidence.is_empty() {
        return vec![("recalls nothing", hits.is_empty().into())];
    }
    let identifiers = hits.iter().map(|hit| question.evidence.get_hit_identifier(hit));
    let relevance_by_rank: Vec<bool> =
        remove_duplicates(identifiers).map(|identifier| evidence.contains(identifier)).collect();
    if dataset == "scifact" {
        return vec![("nDCG@10", compute_ndcg_at_10(&relevance_by_rank, evidence.len()))];
    }

    let mut metrics = Vec::new();
    if !evidence.is_empty() {
        for (metric, cutoff) in [("recall@5", 5), ("recall@10", 10), ("recall@20", 20)] {
            let found = relevance_by_rank.iter().take(cutoff).filter(|is_relevant| **is_relevant);
            metrics.push((metric, found.count() as f64 / evidence.len() as f64));
        }
    }
    if !question.sessions.is_empty() {
        let sessions = hits.iter().filter_map(|hit| hit.session.as_ref());
        let top_sessions: Vec<_> = remove_duplicates(sessions).take(5).collect();
        let has_all = question.sessions.iter().all(|session| top_sessions.contains(&session));
        metrics.push(("all sessions@5", has_all.into()));
    }
    metrics
}

fn compute_ndcg_at_10(relevance_by_rank: &[bool], relevant_count: usize) -> f64 {
    let compute_gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let relevant_ranks =
        (0..relevance_by_rank.len().min(10)).filter(|rank| relevance_by_rank[*rank]);
    let ideal_gain: f64 = (0..relevant_count.min(10)).map(compute_gain).sum();
    relevant_ranks.map(compute_gain).sum::<f64>() / ideal_gain
}

/// Keeps the first occurrence of each name, so that a file or a session has the rank of its best hit.
fn remove_duplicates<'a>(
    names: impl Iterator<Item = &'a String>,
) -> impl Iterator<Item = &'a String> {
    let mut seen_names = HashSet::new();
    names.filter(move |name| seen_names.insert(*name))
}
