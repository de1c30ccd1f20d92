//! Fits the ranker's weights on all data sets together, and reports cross-validated quality.
//!
//! `cargo bench --bench fit -- [keyword] [sentences] [model] [write] [ablate]`
//!
//! `write` saves the weights to `memory/src/recall/rank/weights.rs`. `ablate` reports how much the
//! held-out loss grows without each signal.

mod samples;
mod softmax;

use anyhow::{Result, ensure};
use trilith::Signal;
use trilith_benches::datasets::DATASET_NAMES;
use trilith_benches::embedder::MODES;
use trilith_benches::environment::{check_data, has_argument, is_selected};
use trilith_benches::evaluate::Scores;
use trilith_benches::weight_table::WeightTable;

use crate::samples::{FIXED_POINTS_INDEX, FOLD_COUNT, Sample, collect_samples, select_examples};
use crate::softmax::{
    FEATURE_COUNT, FeatureRow, FreeWeight, compute_loss, compute_points, fit_weights,
};

const STEP_COUNT: u16 = 120;
/// An ablation starts from fitted weights, so it needs fewer steps.
const ABLATION_STEP_COUNT: u16 = 40;
/// These weights must not be positive, and all others must not be negative: matching the query
/// must never lower a score, even if that would fit the data sets better.
const PENALTY_SIGNALS: [Signal; 2] = [Signal::IsAssistantMessage, Signal::IsQuestion];

fn main() -> Result<()> {
    if !check_data("fit", "labelled questions, which cannot be generated") {
        return Ok(());
    }
    let mut table = WeightTable::load()?;
    let signals = table.list_fitted_signals()?;
    ensure!(signals.first() == Some(&Signal::Base), "the first fitted row must be `Base`");
    ensure!(signals.len() < FEATURE_COUNT, "FEATURE_COUNT must exceed the number of fitted rows");
    for (column, mode) in MODES.into_iter().enumerate() {
        if is_selected(mode, &MODES) {
            for (signal, weight) in signals.iter().zip(fit_mode(mode, &signals)?) {
                table.set_weight(*signal, column, weight)?;
            }
        }
    }
    if has_argument("write") {
        table.save()?;
    }
    print!("{table}");
    Ok(())
}

/// Prints the cross-validated quality of `mode`, and returns the weights fitted on all folds.
fn fit_mode(mode: &str, signals: &[Signal]) -> Result<FeatureRow> {
    let samples = collect_samples(mode, signals)?;
    let free_weights = list_free_weights(signals);
    let mut initial_weights = [0.0; FEATURE_COUNT];
    initial_weights[FIXED_POINTS_INDEX] = 1.0;

    let mut weights_by_fold = Vec::new();
    for held_out_fold in 0..FOLD_COUNT {
        let examples = select_examples(&samples, |fold| fold != held_out_fold);
        weights_by_fold.push(fit_weights(&examples, initial_weights, &free_weights, STEP_COUNT));
    }
    report_held_out_quality(mode, &samples, &weights_by_fold);
    if has_argument("ablate") {
        report_ablations(&samples, &weights_by_fold, signals);
    }

    let all_examples = select_examples(&samples, |_| true);
    let mut weights = fit_weights(&all_examples, initial_weights, &free_weights, STEP_COUNT);
    weights[0] = compute_base_weight(&samples, &weights);
    Ok(weights)
}

/// Every weight except that of `Base`, which does not affect the order of hits.
fn list_free_weights(signals: &[Signal]) -> Vec<FreeWeight> {
    let mut free_weights = Vec::new();
    for (index, signal) in signals.iter().enumerate().skip(1) {
        let sign = if PENALTY_SIGNALS.contains(signal) { -1.0 } else { 1.0 };
        free_weights.push(FreeWeight { index, sign });
    }
    free_weights
}

/// Ranks the hits of each question with the weights that were fitted without its fold.
fn report_held_out_quality(mode: &str, samples: &[Sample], weights_by_fold: &[FeatureRow]) {
    for (dataset_index, dataset) in DATASET_NAMES.into_iter().enumerate() {
        let mut scores = Scores::default();
        for sample in samples.iter().filter(|sample| sample.dataset_index == dataset_index) {
            let weights = &weights_by_fold[sample.fold.unwrap_or(0)];
            let mut ranked: Vec<_> =
                sample.hits.iter().map(|(hit, row)| (hit, compute_points(row, weights))).collect();
            ranked.sort_by(|(_, left), (_, right)| right.total_cmp(left));
            let hits: Vec<_> = ranked.into_iter().map(|(hit, _)| hit).collect();
            scores.add_question(dataset, &sample.question, &hits);
        }
        scores.print_metrics(&format!("{dataset}, {mode}, held out"));
    }
}

fn report_ablations(samples: &[Sample], weights_by_fold: &[FeatureRow], signals: &[Signal]) {
    let baseline_loss = compute_held_out_loss(samples, weights_by_fold);
    for (index, signal) in signals.iter().enumerate().skip(1) {
        if weights_by_fold[0][index] == 0.0 {
            continue;
        }
        let mut free_weights = list_free_weights(signals);
        free_weights.retain(|weight| weight.index != index);
        let mut ablated_weights = weights_by_fold.to_vec();
        for (held_out_fold, weights) in ablated_weights.iter_mut().enumerate() {
            weights[index] = 0.0;
            let examples = select_examples(samples, |fold| fold != held_out_fold);
            *weights = fit_weights(&examples, *weights, &free_weights, ABLATION_STEP_COUNT);
        }
        let loss_growth = compute_held_out_loss(samples, &ablated_weights) / baseline_loss - 1.0;
        println!("without {:24} held-out loss {:+.2}%", format!("{signal:?}"), loss_growth * 100.0);
    }
}

fn compute_held_out_loss(samples: &[Sample], weights_by_fold: &[FeatureRow]) -> f32 {
    let mut loss = 0.0;
    for (held_out_fold, weights) in weights_by_fold.iter().enumerate() {
        loss += compute_loss(&select_examples(samples, |fold| fold == held_out_fold), weights);
    }
    loss
}

/// The weight of `Base` that gives 80% of the relevant hits a score above 0.5.
fn compute_base_weight(samples: &[Sample], weights: &FeatureRow) -> f32 {
    let mut relevant_points = Vec::new();
    for sample in samples.iter().filter(|sample| sample.fold.is_some()) {
        for (hit, row) in &sample.hits {
            if sample.question.evidence.contains_hit(hit) {
                relevant_points.push(compute_points(row, weights));
            }
        }
    }
    relevant_points.sort_by(f32::total_cmp);
    -relevant_points[relevant_points.len() / 5]
}
