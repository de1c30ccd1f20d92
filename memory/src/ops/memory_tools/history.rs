//! `memory_history`: the facts and the latest episodes of one entity.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trilith_core::{FactQuery, KnownFact, Moment, Record, RecordId, Result, When};

use super::paths::format_record_path;
use super::search::MAX_SNIPPET_BYTES;
use crate::api::Handle;
use crate::ops::op::{Effect, Exposure, Op};

const MAX_FACTS: usize = 100;
const MAX_EVENTS: usize = 5;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct MemoryHistory {
    /// Its name
    entity: String,
    /// Only this relation, such as lives_in
    relation: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HistoryResponse {
    facts: Vec<FactSummary>,
    total_facts: usize,
    events: Vec<EventSummary>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct FactSummary {
    id: RecordId,
    #[serde(rename = "fact")]
    sentence: String,
    from: Option<When>,
    until: Option<When>,
    #[serde(rename = "by")]
    author: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct EventSummary {
    path: String,
    at: Moment,
    text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
}

impl Op for MemoryHistory {
    type Response = HistoryResponse;

    const NAME: &'static str = "memory_history";
    const DESCRIPTION: &'static str = "List the facts about one person, system or thing, past and \
        present, with when each held, and the latest events that mention it.";
    const EFFECT: Effect = Effect::Reads;
    const EXPOSURE: Exposure = Exposure::Tool;

    fn execute(self, handle: &Handle) -> Result<HistoryResponse> {
        let graph = handle.graph();
        let mut query = FactQuery::involving(&self.entity).history();
        query.relation = self.relation;
        let mut facts = graph.facts(&query)?;
        let total_facts = facts.len();
        if total_facts > MAX_FACTS {
            // Truncation keeps the current facts, and then the most recently learned.
            facts.sort_by_key(|fact| (fact.until.is_some(), Reverse(fact.learned.timestamp())));
        }
        let episodes = graph.episodes(&self.entity, MAX_EVENTS + 1)?;
        Ok(HistoryResponse {
            facts: facts.into_iter().take(MAX_FACTS).map(summarize_fact).collect(),
            total_facts,
            events: episodes.iter().take(MAX_EVENTS).map(summarize_episode).collect(),
            truncated: total_facts > MAX_FACTS || episodes.len() > MAX_EVENTS,
        })
    }
}

fn summarize_fact(fact: KnownFact) -> FactSummary {
    let KnownFact { id, sentence, from, until, author, .. } = fact;
    FactSummary { id, sentence, from, until, author }
}

fn summarize_episode(episode: &Record) -> EventSummary {
    let text = &episode.content.text;
    EventSummary {
        path: format_record_path(episode.id),
        at: episode.content.at,
        text: text[..text.floor_char_boundary(MAX_SNIPPET_BYTES)].into(),
        truncated: text.len() > MAX_SNIPPET_BYTES,
    }
}
