//! Measures the command line end to end: quality on LoCoMo, then the speed of `ingest` and `recall`.
//!
//! `cargo build --release -p trilith-cli && cargo bench --bench cli`

use std::fs::File;
use std::process::Stdio;

use anyhow::{Context as _, Result};
use trilith::Context;
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::datasets::load_dataset;
use trilith_benches::environment::check_data;
use trilith_benches::evaluate::Scores;
use trilith_benches::program::{build_command, check_executable, run_command};
use trilith_benches::timing::{Latencies, measure_seconds};

fn main() -> Result<()> {
    if !check_executable("cli") {
        return Ok(());
    }
    chat::print_data_source("cli");
    if check_data("quality through the command line", "LoCoMo") {
        report_quality()?;
    }
    report_speed()
}

fn report_quality() -> Result<()> {
    let mut scores = Scores::default();
    for case in load_dataset("locomo")? {
        let cli = Cli::new()?;
        let lines: Vec<_> =
            case.messages.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        cli.run_with_input(&["ingest", "-"], cli.write_input(&lines)?)?;

        let queries: Vec<_> =
            case.questions.iter().map(|question| question.text.replace('\n', " ")).collect();
        let now = case.questions[0].now.context("a LoCoMo question has no `now`")?.to_string();
        let contexts = cli.recall_each(&queries, &["--now", &now, "--limit", "20"])?;
        for (question, context) in case.questions.iter().zip(contexts) {
            scores.add_question("locomo", question, &Vec::from_iter(&context.hits));
        }
    }
    scores.print_metrics("locomo, keyword");
    Ok(())
}

fn report_speed() -> Result<()> {
    let cli = Cli::new()?;
    let lines = chat::load_json_lines(MESSAGE_COUNT)?;
    let input = cli.write_input(&lines)?;
    let (seconds, _) = measure_seconds(|| cli.run_with_input(&["ingest", "-"], input))?;
    println!("ingest:      {:.0} messages/s", lines.len() as f64 / seconds);

    let questions = chat::load_questions()?;
    let contexts = cli.recall_each(&questions, &[])?;
    let milliseconds: Vec<_> = contexts.iter().map(|context| context.ms).collect();
    println!("recall -:    {}", Latencies::from(milliseconds));

    let latencies = Latencies::measure_warm(&questions[..100], |question| {
        cli.run_with_input(&["recall", "--", question], Stdio::null())
    })?;
    println!("cold recall: {latencies}");
    Ok(())
}

/// Runs commands on a temporary store.
struct Cli {
    store: tempfile::TempDir,
}

impl Cli {
    fn new() -> Result<Self> {
        Ok(Self { store: tempfile::tempdir()? })
    }

    /// Writes `lines` to a file, and opens the file as a standard input.
    fn write_input(&self, lines: &[String]) -> Result<Stdio> {
        let path = self.store.path().join("input");
        std::fs::write(&path, lines.join("\n"))?;
        Ok(File::open(path)?.into())
    }

    fn run_with_input(&self, arguments: &[&str], input: Stdio) -> Result<String> {
        let mut command = build_command(self.store.path());
        run_command(command.env("TZ", "UTC").arg("--json").args(arguments).stdin(input))
    }

    /// Recalls all `queries` in one process.
    fn recall_each(&self, queries: &[String], options: &[&str]) -> Result<Vec<Context>> {
        let arguments = [&["recall", "-"], options].concat();
        let output = self.run_with_input(&arguments, self.write_input(queries)?)?;
        Ok(output.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }
}
