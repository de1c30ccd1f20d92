//! LongMemEval-S: each question has its own history of chats with an assistant, so it is one case.

use std::collections::HashSet;

use anyhow::Result;
use serde::Deserialize;
use trilith::Message;
use trilith::jiff::civil::DateTime;

use super::{Case, Evidence, Question};
use crate::environment::open_data_file;

const TIME_FORMAT: &str = "%Y/%m/%d (%a) %H:%M";

#[derive(Deserialize)]
struct Sample {
    question: String,
    question_type: String,
    question_date: String,
    answer_session_ids: Vec<String>,
    haystack_session_ids: Vec<String>,
    haystack_dates: Vec<String>,
    haystack_sessions: Vec<Vec<Turn>>,
}

#[derive(Deserialize)]
struct Turn {
    role: String,
    content: String,
    #[serde(default)]
    has_answer: bool,
}

pub(super) fn load_cases() -> Result<Vec<Case>> {
    let samples: Vec<Sample> =
        serde_json::from_reader(open_data_file("longmemeval_s_half.json.gz")?)?;
    samples.into_iter().map(build_case).collect()
}

fn build_case(sample: Sample) -> Result<Case> {
    let mut messages = Vec::new();
    let mut evidence_keys = HashSet::new();
    let mut evidence_sessions = HashSet::new();
    for (session_index, turns) in sample.haystack_sessions.into_iter().enumerate() {
        // The original ids of evidence sessions start with `answer_`, which would leak the label.
        let session = format!("s{session_index}");
        let time = DateTime::strptime(TIME_FORMAT, &sample.haystack_dates[session_index])?;
        if sample.answer_session_ids.contains(&sample.haystack_session_ids[session_index]) {
            evidence_sessions.insert(session.clone());
        }
        for (turn_index, turn) in turns.into_iter().enumerate() {
            let key = format!("{session}:{turn_index}");
            if turn.has_answer {
                evidence_keys.insert(key.clone());
            }
            messages.push(Message::new(&session, turn.role, time, turn.content).id(key));
        }
    }
    let question = Question {
        text: sample.question,
        now: Some(DateTime::strptime(TIME_FORMAT, &sample.question_date)?.into()),
        category: sample.question_type,
        evidence: Evidence::Keys(evidence_keys),
        sessions: evidence_sessions,
    };
    Ok(Case { messages, questions: vec![question], ..Case::default() })
}
