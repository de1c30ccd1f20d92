//! The workload of the speed benchmarks: real chat messages from `TRILITH_DATA`, or generated ones
//! if that variable is not set. A benchmark that accepts both calls [`print_data_source`] first.

use std::io::BufRead;

use anyhow::Result;
use trilith::Message;

use crate::environment::{has_data, open_data_file};
use crate::generated::{generate_messages, generate_questions};

/// The standard store size. A debug build, as `cargo test --bench` makes, is only a smoke test.
pub const MESSAGE_COUNT: usize = if cfg!(debug_assertions) { 2_000 } else { 100_000 };
/// The number of lines in `chat-questions.txt`.
const QUESTION_COUNT: usize = 500;
/// The published figures use the messages that follow these lines of `chat.jsonl.gz`.
const SKIPPED_LINE_COUNT: usize = 160_000;

/// Prints whether `benchmark` runs on real or on generated data.
pub fn print_data_source(benchmark: &str) {
    if has_data() {
        println!("{benchmark}, on real data from TRILITH_DATA");
    } else {
        println!(
            "{benchmark}, on GENERATED data, because TRILITH_DATA is not set. Do not compare these figures with docs/benchmarks.md."
        );
    }
    if cfg!(debug_assertions) {
        println!("This is a debug build, which uses {MESSAGE_COUNT} messages as a smoke test.");
    }
}

/// Returns `count` messages as `ingest` lines.
pub fn load_json_lines(count: usize) -> Result<Vec<String>> {
    if !has_data() {
        let messages = generate_messages(count);
        return Ok(messages.iter().map(serde_json::to_string).collect::<Result<_, _>>()?);
    }
    let lines = open_data_file("chat.jsonl.gz")?.lines().skip(SKIPPED_LINE_COUNT);
    Ok(lines.take(count).collect::<Result<_, _>>()?)
}

/// Returns the messages of [`load_json_lines`].
pub fn load_messages(count: usize) -> Result<Vec<Message>> {
    load_json_lines(count)?.iter().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// Returns every real message. Fails without `TRILITH_DATA`.
pub fn load_all_real_messages() -> Result<Vec<Message>> {
    open_data_file("chat.jsonl.gz")?.lines().map(|line| Ok(serde_json::from_str(&line?)?)).collect()
}

/// Returns 500 questions that have the vocabulary of the messages, and are not among them.
pub fn load_questions() -> Result<Vec<String>> {
    if !has_data() {
        return Ok(generate_questions(QUESTION_COUNT));
    }
    Ok(open_data_file("chat-questions.txt")?.lines().collect::<Result<_, _>>()?)
}
