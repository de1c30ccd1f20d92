//! Measures recall quality with the weights in the source tree.
//!
//! `cargo bench --bench quality -- [locomo] [longmemeval] [scifact] [mixed] [keyword] [sentences] [model]`

use anyhow::Result;
use trilith_benches::datasets::{DATASET_NAMES, load_dataset};
use trilith_benches::embedder::{MODES, create_embedder};
use trilith_benches::environment::{check_data, is_selected};
use trilith_benches::evaluate::{Scores, run_case};

/// The highest limit that keeps the default seed count, so the first ten hits are the default's.
const HIT_LIMIT: usize = 32;

fn main() -> Result<()> {
    if !check_data("quality", "labelled questions, which cannot be generated") {
        return Ok(());
    }
    for mode in MODES.into_iter().filter(|mode| is_selected(mode, &MODES)) {
        let embedder = create_embedder(mode)?;
        for dataset in DATASET_NAMES.into_iter().filter(|name| is_selected(name, &DATASET_NAMES)) {
            let mut scores = Scores::default();
            for case in load_dataset(dataset)? {
                let results = run_case(&case, embedder.as_ref(), |recall| recall.limit(HIT_LIMIT))?;
                for (question, hits) in case.questions.iter().zip(&results) {
                    scores.add_question(dataset, question, &Vec::from_iter(hits));
                }
            }
            scores.print_metrics(&format!("{dataset}, {mode}"));
        }
    }
    Ok(())
}
