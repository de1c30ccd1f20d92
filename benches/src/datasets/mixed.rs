//! The set in `benches/mixed`: two fictional stores that use every layer, written and labelled by a
//! language model.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Deserialize;
use trilith::{Episode, Fact, Memory, Message, When};

use super::{Case, Evidence, Question};

const SOURCES: [&str; 2] =
    [include_str!("../../mixed/studio.json"), include_str!("../../mixed/household.json")];

#[derive(Deserialize)]
struct CaseJson {
    now: When,
    files: BTreeMap<String, String>,
    messages: Vec<Message>,
    questions: Vec<QuestionJson>,
    #[serde(flatten)]
    graph: GraphData,
}

#[derive(Deserialize)]
struct QuestionJson {
    text: String,
    category: String,
    answers: HashSet<String>,
}

/// The episodes and facts of a case, each with the agent that writes it.
#[derive(Default, Deserialize)]
pub struct GraphData {
    single_valued: Vec<String>,
    episodes: Vec<Authored<Episode>>,
    facts: Vec<Authored<Fact>>,
}

#[derive(Deserialize)]
struct Authored<T> {
    agent: String,
    #[serde(flatten)]
    content: T,
}

impl GraphData {
    pub(crate) fn write_to_store(&self, memory: &Memory) -> Result<()> {
        for relation in &self.single_valued {
            memory.agent("main")?.graph().declare_single_valued(relation)?;
        }
        for Authored { agent, content } in &self.episodes {
            memory.agent(agent)?.graph().log(content.clone())?;
        }
        for Authored { agent, content } in &self.facts {
            memory.agent(agent)?.graph().assert(content.clone())?;
        }
        Ok(())
    }
}

pub(super) fn load_cases() -> Result<Vec<Case>> {
    SOURCES.into_iter().map(parse_case).collect()
}

fn parse_case(json: &str) -> Result<Case> {
    let CaseJson { now, files, messages, questions, graph } = serde_json::from_str(json)?;
    let questions = questions.into_iter().map(|question| Question {
        text: question.text,
        now: Some(now),
        category: question.category,
        evidence: Evidence::Snippets(question.answers),
        sessions: HashSet::new(),
    });
    Ok(Case { messages, files: files.into_iter().collect(), graph, questions: questions.collect() })
}
