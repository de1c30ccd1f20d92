//! Selects the live branch of a transcript's events, and groups it into turns.
//!
//! Events form a tree through `parentId`, and the file keeps the branches that were abandoned:
//!
//! ```text
//! 1 ── 2 ─┬─ 3 ── 4      abandoned when the user edited message 3
//!         └─ 5 ── 6      live: the path from the last event to the root
//! ```

use std::collections::HashMap;
use std::io::Read;

use ruzstd::decoding::StreamingDecoder;
use serde_json::{Value, json};
use trilith::Turn;

use super::sender::{Conversations, Sender, has_group_label, parse_sender};
use crate::error::{PassError, PassResult};
use crate::json::{get_time_field, read_json_lines};
use crate::pass::Pass;

const MAX_DECOMPRESSED_BYTES: u64 = 1 << 30;

pub(super) fn decompress_transcript(compressed: impl Read) -> PassResult<impl Read> {
    let decoder = StreamingDecoder::new(compressed)
        .map_err(|error| PassError::Source(format!("the data is not Zstandard: {error}")))?;
    Ok(decoder.take(MAX_DECOMPRESSED_BYTES))
}

/// Reads the live branch from JSON lines. An invalid line makes `pass` incomplete.
pub(super) fn read_events(
    pass: &mut Pass<'_, '_>,
    id: &str,
    input: impl Read,
) -> PassResult<Vec<Value>> {
    let mut events = Vec::new();
    for line in read_json_lines(input) {
        match line? {
            (_, Ok(event)) => events.push(event),
            (number, Err(_)) => pass.skip_and_keep(
                format_args!("{id} line {number}"),
                "a line that is truncated, or not JSON",
            ),
        }
    }
    Ok(select_live_branch(pass, id, events))
}

/// Returns the events on the path to the last one, in order. A missing parent makes `pass` incomplete.
pub(super) fn select_live_branch(
    pass: &mut Pass<'_, '_>,
    id: &str,
    mut events: Vec<Value>,
) -> Vec<Value> {
    if events.iter().all(|event| event.get("parentId").is_none()) {
        return events;
    }
    let (indexes, has_reached_root) = trace_ancestors(&events);
    if !has_reached_root {
        pass.skip_and_keep(id, "the start of a transcript, since an event is missing after it");
    }
    indexes.into_iter().rev().map(|index| events[index].take()).collect()
}

/// Returns the indexes from the last event back through its ancestors, and whether they reach a root.
fn trace_ancestors(events: &[Value]) -> (Vec<usize>, bool) {
    let index_by_id: HashMap<_, _> = events
        .iter()
        .enumerate()
        .filter_map(|(index, event)| Some((event["id"].as_str()?, index)))
        .collect();
    let is_branch_event =
        |event: &&Value| event["type"] != "session" && event["appendMode"] != "side";
    let mut next_id =
        events.iter().rev().filter(is_branch_event).find_map(|event| event["id"].as_str());
    let mut indexes = Vec::new();
    while let Some(id) = next_id {
        // A parent always precedes its child, which also rules out a cycle.
        let child_index = indexes.last().copied().unwrap_or(events.len());
        let Some(&index) = index_by_id.get(id).filter(|index| **index < child_index) else {
            return (indexes, false);
        };
        indexes.push(index);
        // A `leaf` event moves the head of the branch to `targetId`.
        let parent_field = if events[index]["type"] == "leaf" { "targetId" } else { "parentId" };
        next_id = events[index][parent_field].as_str();
    }
    (indexes, true)
}

/// One user message of a transcript, with the reply to it.
pub(super) struct TranscriptTurn {
    /// `None` if live capture would not have kept it.
    pub(super) turn: Option<Turn>,
    pub(super) sender: Sender,
    pub(super) has_group_label: bool,
}

pub(super) fn parse_turns(
    session_id: &str,
    events: &[Value],
    conversations: &Conversations,
) -> Vec<TranscriptTurn> {
    let is_message = |event: &&Value| {
        event["type"] == "message" && event["message"]["runtimeContextCarrier"] != true
    };
    let events: Vec<_> = events.iter().filter(is_message).collect();
    let groups: Vec<_> = events
        .chunk_by(|_, next| !Turn::is_opened_by(&next["message"]))
        .filter(|group| Turn::is_opened_by(&group[0]["message"]))
        .collect();
    let parse_turn = |(index, group): (usize, &&[&Value])| {
        let messages: Vec<_> = group.iter().map(|event| event["message"].clone()).collect();
        // An event's id is unique only within its session, and a key outlives many sessions.
        let event_id = group[0]["id"].as_str().map_or_else(|| index.to_string(), String::from);
        let id = format!("{session_id}/{event_id}");
        let empty_reply = json!({"role": "assistant", "content": ""});
        let unanswered = Turn::latest(&id, &[messages[0].clone(), empty_reply]);
        let has_group_label = unanswered.as_ref().is_some_and(|turn| has_group_label(&turn.user));
        // In the queue mode `steer`, the next user message can arrive before the final reply.
        let was_interrupted = index + 1 < groups.len() && !has_failed(&messages);
        let mut turn = Turn::latest(id, &messages).or(unanswered.filter(|_| was_interrupted));
        if let Some(turn) = &mut turn {
            turn.at = [group[0], &messages[0]]
                .iter()
                .find_map(|item| get_time_field(item, "timestamp").ok()?);
        }
        TranscriptTurn { turn, sender: parse_sender(&messages[0], conversations), has_group_label }
    };
    groups.iter().enumerate().map(parse_turn).collect()
}

fn has_failed(messages: &[Value]) -> bool {
    let last_reply = messages.iter().rfind(|message| message["role"] == "assistant");
    last_reply
        .is_some_and(|reply| matches!(reply["stopReason"].as_str(), Some("error" | "aborted")))
}
