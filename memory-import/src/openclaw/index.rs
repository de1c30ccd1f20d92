//! Reconstructs a deleted Markdown file from the overlapping chunks in OpenClaw's search index.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use trilith::{Agent, Result};

use crate::database::Database;
use crate::json::get_time_field;
use crate::run::ImportRun;

/// The name of the chunk table in newer and in older releases.
const CHUNK_TABLES: [&str; 2] = ["memory_index_chunks", "chunks"];

/// Imports each indexed file that does not exist in `workspace`.
pub(super) fn import_index(
    run: &mut ImportRun<'_>,
    database: &Database,
    agent: &Agent,
    workspace: Option<&Path>,
) -> Result<()> {
    let has_chunks = |table: &&str| database.has_columns(table, &["path", "source", "text"]);
    let Some(table) = CHUNK_TABLES.into_iter().find(has_chunks) else { return Ok(()) };
    let label = format!("files known only to the index, {}", agent.scope().agent());
    let select_files =
        format!("SELECT path, source, max(updated_at) AS at FROM {table} GROUP BY source, path");
    let select_chunks = format!(
        "SELECT start_line, end_line, text FROM {table}
         WHERE source = 'memory' AND path = ? ORDER BY start_line, rowid"
    );
    database.run_pass(run, &label, |pass| {
        for file in database.query_rows(&select_files, [])? {
            let path = file["path"].as_str().unwrap_or_default();
            if file["source"] != "memory" {
                pass.skip_item(
                    path,
                    "an indexed transcript, whose sender the index does not record",
                );
            } else if !workspace.is_some_and(|directory| directory.join(path).is_file()) {
                let text = merge_chunks(&database.query_rows(&select_chunks, [path])?);
                let updated_at = get_time_field(&file, "at").unwrap_or_default();
                pass.import_item(path, |feed| feed.file(&agent.files(), path, &text, updated_at))?;
            }
        }
        Ok(())
    })
}

/// Joins the lines of `chunks` by line number, without the text in which chunks overlap.
fn merge_chunks(chunks: &[Value]) -> String {
    let mut lines = BTreeMap::<u64, String>::new();
    for chunk in chunks {
        let start_line = chunk["start_line"].as_u64().unwrap_or(1);
        let end_line = chunk["end_line"].as_u64().unwrap_or(1).max(start_line);
        let segments = chunk["text"].as_str().unwrap_or_default().split('\n');
        for (line_number, segment) in (start_line..).zip(segments) {
            // OpenClaw splits a long line into segments that all have its line number.
            let line = lines.entry(line_number.min(end_line)).or_default();
            if !line.contains(segment) {
                line.push_str(segment);
            }
        }
    }
    lines.into_values().collect::<Vec<_>>().join("\n")
}
