//! Counts the credentials and the ordinary texts that the default rules mask.
//!
//! `cargo bench --bench masking`. With `-- list`, it prints the errors on the tuning part and each
//! masked chat value. With `-- export`, it prints the set as `ingest` lines, for another version.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use trilith::parts::{Redactor, SecretRules};
use trilith_benches::chat;
use trilith_benches::environment::{check_data, has_argument};
use trilith_benches::masking::{CREDENTIALS, MaskingExample, ORDINARY_TEXTS, parse_examples};

fn main() -> Result<()> {
    let credentials = parse_examples(CREDENTIALS);
    let ordinary = parse_examples(ORDINARY_TEXTS);
    if has_argument("export") {
        export_examples(credentials.iter().chain(&ordinary));
        return Ok(());
    }
    let start_time = Instant::now();
    SecretRules.find_secrets("The ferry leaves at noon");
    println!("first call: {:.2?}", start_time.elapsed());
    report_examples("credentials masked exactly", &credentials, has_argument("list"));
    report_examples("ordinary texts unchanged", &ordinary, has_argument("list"));
    if check_data("the masking rate in chats", "real chat messages") {
        report_chat(has_argument("list"))?;
    }
    Ok(())
}

fn export_examples<'a>(examples: impl Iterator<Item = &'a MaskingExample>) {
    for (index, MaskingExample { text, secrets, is_held_out }) in examples.enumerate() {
        let line = json!({
            "id": index, "session": "masking", "speaker": "user", "at": "2026", "text": text,
            "secrets": secrets, "is_held_out": is_held_out,
        });
        println!("{line}");
    }
}

fn report_examples(title: &str, examples: &[MaskingExample], lists_errors: bool) {
    for (part_name, is_held_out) in [("tuning", false), ("held out", true)] {
        let part: Vec<_> =
            examples.iter().filter(|example| example.is_held_out == is_held_out).collect();
        let errors: Vec<_> = part.iter().filter(|example| !example.is_masked_exactly()).collect();
        println!("{title}, {part_name}: {} of {}", part.len() - errors.len(), part.len());
        if lists_errors && !is_held_out {
            for example in errors {
                println!("  {:?}", example.text);
            }
        }
    }
}

fn report_chat(lists_values: bool) -> Result<()> {
    let messages = chat::load_all_real_messages()?;
    let start_time = Instant::now();
    let secrets: Vec<_> =
        messages.iter().map(|message| SecretRules.find_secrets(&message.text)).collect();
    let elapsed = start_time.elapsed();
    let masked_count = secrets.iter().filter(|ranges| !ranges.is_empty()).count();
    println!(
        "chat: {masked_count} of {} messages masked ({:.3}%), {:.2?} a message",
        messages.len(),
        100.0 * masked_count as f64 / messages.len() as f64,
        elapsed.div_f64(messages.len() as f64),
    );
    for (message, ranges) in messages.iter().zip(secrets).filter(|_| lists_values) {
        for range in ranges {
            let text = &message.text;
            let before =
                &text[text.floor_char_boundary(range.start.saturating_sub(50))..range.start];
            let after = &text[range.end..text.ceil_char_boundary(range.end + 20)];
            println!("  {:?}", format!("{before}⟦{}⟧{after}", &text[range]));
        }
    }
    Ok(())
}
