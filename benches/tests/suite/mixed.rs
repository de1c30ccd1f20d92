//! The quality of keyword recall on the `mixed` data set must not regress.

use std::sync::LazyLock;

use trilith_benches::datasets::load_dataset;
use trilith_benches::evaluate::{Scores, run_case};

static SCORES: LazyLock<Scores> =
    LazyLock::new(|| compute_scores().expect("the data set failed to run"));

fn compute_scores() -> anyhow::Result<Scores> {
    let mut scores = Scores::default();
    for case in load_dataset("mixed")? {
        for (question, hits) in case.questions.iter().zip(run_case(&case, None, |recall| recall)?) {
            scores.add_question("mixed", question, &Vec::from_iter(&hits));
        }
    }
    Ok(scores)
}

#[test]
fn recalls_two_thirds_of_evidence() {
    let recall = SCORES.compute_mean("recall@10");
    assert!(recall > Some(0.66), "recall@10 is {recall:?}");
}

#[test]
fn recalls_nothing_for_most_unrelated_questions() {
    let empty_fraction = SCORES.compute_mean("recalls nothing");
    assert!(empty_fraction > Some(0.6), "the fraction without hits is {empty_fraction:?}");
}
