//! Queries that are long, that have only frequent terms, or that are in a script without spaces.

use anyhow::Result;
use trilith::Message;
use trilith_benches::timing::measure_seconds;
use trilith_core::Digest;

use crate::support::{create_store, report_recall};

const FREQUENT_WORDS: [&str; 10] =
    ["code", "thanks", "work", "use", "like", "know", "get", "help", "need", "want"];
const FIRST_CJK_CODE_POINT: u32 = 0x4e00;
const CJK_CHARACTER_COUNT: u32 = 3_000;

pub fn report_english_queries(messages: &[Message], questions: &[String]) -> Result<()> {
    let (_directory, owner) = create_store()?;
    owner.ingest(messages.iter().cloned())?;
    report_recall("questions", &owner, questions)?;
    report_recall("prompts of 3 kB", &owner, &build_prompts(questions, 40))?;
    report_recall("prompts of 40 kB", &owner, &build_prompts(questions, 500))?;

    let mut queries = Vec::new();
    for first in FREQUENT_WORDS {
        queries.extend(FREQUENT_WORDS.map(|second| format!("{first} {second} brownie points")));
    }
    report_recall("very common words", &owner, &queries)
}

/// Returns 50 prompts, each of `line_count` consecutive questions.
fn build_prompts(questions: &[String], line_count: usize) -> Vec<String> {
    let build_prompt = |index: usize| {
        let lines = questions.iter().cycle().skip(7 * index).take(line_count);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    };
    (0..50).map(build_prompt).collect()
}

pub fn report_chinese_queries(messages: &[Message], questions: &[String]) -> Result<()> {
    let (_directory, owner) = create_store()?;
    let mut chinese_messages = messages.to_vec();
    for message in &mut chinese_messages {
        message.text = convert_to_chinese(&message.text);
    }
    let (seconds, _) = measure_seconds(|| Ok(owner.ingest(chinese_messages)?))?;
    println!("Chinese, ingest: {:.0}/s", messages.len() as f64 / seconds);
    let queries: Vec<_> = questions.iter().map(|question| convert_to_chinese(question)).collect();
    report_recall("Chinese", &owner, &queries)
}

/// Hashes each word to two Chinese characters and omits the spaces, which keeps word frequencies.
fn convert_to_chinese(text: &str) -> String {
    let mut converted = String::new();
    for word in text.split_whitespace() {
        let hash = Digest::from_parts([word.to_lowercase()]).to_bytes::<4>();
        for bytes in hash.as_chunks().0 {
            let offset = u32::from(u16::from_be_bytes(*bytes)) % CJK_CHARACTER_COUNT;
            converted.extend(char::from_u32(FIRST_CJK_CODE_POINT + offset));
        }
    }
    converted
}
