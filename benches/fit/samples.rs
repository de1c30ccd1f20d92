//! Recalls every labelled question, and converts the signals of its hits to training examples.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use trilith::{Hit, Signal};
use trilith_benches::datasets::{DATASET_NAMES, Question, load_dataset};
use trilith_benches::embedder::create_embedder;
use trilith_benches::evaluate::run_case;

use crate::softmax::{FEATURE_COUNT, FeatureRow, HitGroup, TrainingExample};

pub const FOLD_COUNT: usize = 5;
/// This feature is the sum of the points from the signals that are not fitted. Its weight is 1.
pub const FIXED_POINTS_INDEX: usize = FEATURE_COUNT - 1;
/// The weight of each data set in the loss, in the order of `DATASET_NAMES`.
const DATASET_WEIGHTS: [f32; 4] = [1.0, 0.35, 0.2, 0.15];
const HIT_LIMIT: usize = 64;

/// One question with its hits.
pub struct Sample {
    pub dataset_index: usize,
    /// A fold has whole conversations. `None` for SciFact's test split, which is never trained on.
    pub fold: Option<usize>,
    pub question: Question,
    pub hits: Vec<(Hit, FeatureRow)>,
    /// One example for the record labels and one for the session labels, if any hit matches them.
    pub examples: Vec<TrainingExample>,
}

/// Runs all data sets with the embedder `mode`. Feature `n` of a hit is the value of `signals[n]`.
pub fn collect_samples(mode: &str, signals: &[Signal]) -> Result<Vec<Sample>> {
    let embedder = create_embedder(mode)?;
    let mut samples = Vec::new();
    for (dataset_index, dataset) in DATASET_NAMES.into_iter().enumerate() {
        let cases = load_dataset(dataset)?;
        let question_count: usize = cases.iter().map(|case| case.questions.len()).sum();
        let question_weight = DATASET_WEIGHTS[dataset_index] / question_count as f32;
        for (case_index, case) in cases.into_iter().enumerate() {
            let results =
                run_case(&case, embedder.as_ref(), |recall| recall.limit(HIT_LIMIT).explain())?;
            for (question_index, (question, hits)) in
                case.questions.into_iter().zip(results).enumerate()
            {
                let fold = match dataset {
                    "scifact" => {
                        (question.category == "train").then_some(question_index % FOLD_COUNT)
                    }
                    _ => Some(case_index % FOLD_COUNT),
                };
                let rows: Vec<_> = hits.iter().map(|hit| build_feature_row(hit, signals)).collect();
                let hits: Vec<_> = hits.into_iter().zip(rows).collect();
                let examples = build_examples(&question, &hits, question_weight);
                samples.push(Sample { dataset_index, fold, question, hits, examples });
            }
        }
    }
    Ok(samples)
}

/// The examples of the samples whose fold satisfies `includes_fold`.
pub fn select_examples(
    samples: &[Sample],
    includes_fold: impl Fn(usize) -> bool,
) -> Vec<&TrainingExample> {
    let selected = samples.iter().filter(|sample| sample.fold.is_some_and(&includes_fold));
    selected.flat_map(|sample| &sample.examples).collect()
}

fn build_feature_row(hit: &Hit, signals: &[Signal]) -> FeatureRow {
    let mut row = [0.0; FEATURE_COUNT];
    // `Newer` is derived from the points under the current weights, so it is not a feature.
    for reason in hit.explain.iter().filter(|reason| reason.signal != Signal::Newer) {
        match signals.iter().position(|signal| *signal == reason.signal) {
            Some(index) => row[index] = reason.value,
            None => row[FIXED_POINTS_INDEX] += reason.points,
        }
    }
    row
}

fn build_examples(
    question: &Question,
    hits: &[(Hit, FeatureRow)],
    weight: f32,
) -> Vec<TrainingExample> {
    let evidence = &question.evidence;
    let by_record = build_example(hits, evidence.identifiers(), weight, |hit| {
        Some(evidence.get_hit_identifier(hit))
    });
    let by_session = build_example(hits, &question.sessions, weight, |hit| hit.session.as_ref());
    by_record.into_iter().chain(by_session).collect()
}

/// Groups `hits` by `get_label`. Returns `None` if no group has one of `relevant_labels`.
fn build_example<'a>(
    hits: &'a [(Hit, FeatureRow)],
    relevant_labels: &HashSet<String>,
    question_weight: f32,
    get_label: impl Fn(&'a Hit) -> Option<&'a String>,
) -> Option<TrainingExample> {
    let mut rows_by_label = BTreeMap::<_, Vec<FeatureRow>>::new();
    for (hit, row) in hits {
        rows_by_label.entry(get_label(hit)).or_default().push(*row);
    }
    let mut rows = Vec::new();
    let mut groups = Vec::new();
    for (label, group_rows) in rows_by_label {
        let is_relevant = label.is_some_and(|label| relevant_labels.contains(label));
        groups.push(HitGroup { rows: rows.len()..rows.len() + group_rows.len(), is_relevant });
        rows.extend(group_rows);
    }
    let weight = question_weight / relevant_labels.len() as f32;
    groups.iter().any(|group| group.is_relevant).then_some(TrainingExample { rows, groups, weight })
}
