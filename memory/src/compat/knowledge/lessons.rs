//! `lessons_extract`: selects the sentences of a text that contain cue words. It stores nothing.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::output::build_counted_list;

const MIN_SENTENCE_BYTES: usize = 11;
const MAX_LESSONS: usize = 10;

const CUES: [&str; 15] = [
    "learned",
    "lesson",
    "mistake",
    "should have",
    "next time",
    "improvement",
    "better",
    "avoid",
    "risk",
    "issue",
    "root cause",
    "takeaway",
    "insight",
    "recommendation",
    "decision",
];

pub(super) fn extract_lessons(content: &str) -> Value {
    let mut candidates = Vec::new();
    for sentence in content.split(['.', '!', '?', '\n']).map(str::trim) {
        let cue_count = if sentence.len() < MIN_SENTENCE_BYTES { 0 } else { count_cues(sentence) };
        if cue_count > 0 {
            candidates.push((sentence, cue_count));
        }
    }
    candidates.sort_by_key(|(_, cue_count)| Reverse(*cue_count));
    let lessons = candidates.into_iter().take(MAX_LESSONS).map(|(text, cue_count)| {
json!({"text": text, "confidence": cue_count as f64 / CUES.len() as f64})
});
    build_counted_list("lessons", lessons.collect())
}

fn count_cues(sentence: &str) -> usize {
    let lowercase = sentence.to_ascii_lowercase();
    CUES.iter().filter(|cue| lowercase.contains(*cue)).count()
}
