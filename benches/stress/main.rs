//! Times the library on unusual queries, on unusual stores, and with a million messages.
//!
//! `cargo bench --bench stress -- [queries] [stores] [million]`

mod million;
mod queries;
mod stores;
mod support;

use anyhow::Result;
use trilith_benches::chat::{self, MESSAGE_COUNT};
use trilith_benches::environment::{check_data, is_selected};

const PARTS: [&str; 3] = ["queries", "stores", "million"];

fn main() -> Result<()> {
    let questions = chat::load_questions()?;
    if let Some(store) = std::env::var_os(million::CHILD_STORE_VARIABLE) {
        return million::run_child_process(store.as_ref(), &questions);
    }
    chat::print_data_source("stress");
    let messages = chat::load_messages(MESSAGE_COUNT)?;
    if is_selected("queries", &PARTS) {
        queries::report_english_queries(&messages, &questions)?;
        queries::report_chinese_queries(&messages, &questions)?;
    }
    if is_selected("stores", &PARTS) {
        stores::report_many_participants(&messages, &questions)?;
        stores::report_single_session(&messages, &questions)?;
        stores::report_single_captures(&messages, &questions)?;
        stores::report_recall_during_ingest(&messages, &questions)?;
    }
    if is_selected("million", &PARTS)
        && check_data("a million messages", "real text for the model to embed")
    {
        million::report_million_messages(&messages)?;
    }
    Ok(())
}
