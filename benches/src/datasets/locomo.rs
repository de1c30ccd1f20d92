//! LoCoMo: ten long conversations between two people, with one case for each.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::Value;
use trilith::Message;
use trilith::jiff::civil::DateTime;

use super::{Case, Evidence, Question};
use crate::environment::open_data_file;

/// Categories 1 to 4. Category 5 is adversarial, and is excluded.
const CATEGORIES: [&str; 4] = ["multi-hop", "temporal", "open-domain", "single-hop"];

pub(super) fn load_cases() -> Result<Vec<Case>> {
    let samples: Vec<Value> = serde_json::from_reader(open_data_file("locomo10.json")?)?;
    samples.iter().map(parse_case).collect()
}

fn parse_case(sample: &Value) -> Result<Case> {
    let messages = parse_messages(&sample["conversation"])?;
    let message_keys: HashSet<_> =
        messages.iter().filter_map(|message| message.id.as_ref()).collect();
    let mut questions = Vec::new();
    for entry in sample["qa"].as_array().context("`qa` must be an array")? {
        let labels = entry["evidence"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let evidence: HashSet<_> = labels
            .flat_map(|label| label.split([';', ',', ' ']))
            .filter_map(normalize_label)
            .filter(|key| message_keys.contains(key))
            .collect();
        let category =
            entry["category"].as_u64().and_then(|number| CATEGORIES.get(number as usize - 1));
        if let Some(&category) = category
            && !evidence.is_empty()
        {
            questions.push(Question {
                text: get_string(entry, "question").into(),
                now: messages.last().map(|message| message.at),
                category: category.into(),
                evidence: Evidence::Keys(evidence),
                sessions: HashSet::new(),
            });
        }
    }
    Ok(Case { messages, questions, ..Case::default() })
}

/// Appends the caption of a photo to the text of its message.
fn parse_messages(conversation: &Value) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    for session in (1..).map(|number| format!("session_{number}")) {
        let Some(turns) = conversation[&session].as_array() else { break };
        let time = get_string(conversation, &format!("{session}_date_time"));
        let time = DateTime::strptime("%I:%M %P on %d %B, %Y", time)?;
        for turn in turns {
            let text = format!("{} {}", get_string(turn, "text"), get_string(turn, "blip_caption"));
            let message = Message::new(&session, get_string(turn, "speaker"), time, text.trim());
            messages.push(message.id(get_string(turn, "dia_id")));
        }
    }
    Ok(messages)
}

/// Converts an irregular label, such as `D30:05` or `D:11:26`, to a message key, such as `D30:5`.
fn normalize_label(label: &str) -> Option<String> {
    let (session, turn) = label.strip_prefix('D')?.trim_start_matches(':').split_once(':')?;
    Some(format!("D{session}:{}", turn.parse::<u32>().ok()?))
}

/// Returns an empty string if `field` is absent.
fn get_string<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}
