//! Imports RushDB's AgentMemoryEvent v1, from JSON lines or from the OpenClaw plugin's outbox.
//!
//! An event identifies its person only by a one-way hash, so each hash becomes the identity
//! `rushdb:HASH`. There are two exceptions: the hash of a local session is the owner, and the only
//! hash in a file is the `participant` option, if that is set.

use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;
use trilith::{
    Agent, Episode, Error, Fact, Feed, Graph, Handle, Memory, Result, Session, Turn, When,
};

use crate::json::{get_text_field, get_time_field, open_json_lines};
use crate::options::Participant;
use crate::paths::{get_file_name, list_visible_entries};
use crate::run::ImportRun;

const SOURCE_LABEL: &str = "AgentMemoryEvent records";
/// The number of hexadecimal digits in the name of an outbox file.
const EVENT_ID_LENGTH: usize = 64;

pub(crate) fn import_lines(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let events = open_json_lines(path)?.map_while(Result::ok).filter_map(|(_, line)| line.ok());
    let importer = EventImporter::new(run.memory, run.options.participant, events);
    run.run_pass(SOURCE_LABEL, path, |pass| {
        pass.for_each_line(path, |feed, event| importer.submit_event(feed, &event))
    })
}

/// Imports the event files in `directory` or its `outbox`, and returns whether there are any.
pub(crate) fn import_outbox(run: &mut ImportRun<'_>, directory: &Path) -> Result<bool> {
    let mut paths = list_visible_entries(directory);
    paths.extend(list_visible_entries(&directory.join("outbox")));
    paths.retain(|path| is_event_file(path));
    let changed_count = paths.iter().filter(|path| run.has_changed(path)).count();
    if changed_count == 0 {
        return Ok(!paths.is_empty());
    }
    // The outbox has only undelivered events, so its only hash need not be the only person.
    let events = paths.iter().filter_map(|path| read_event_file(path).ok());
    let importer = EventImporter::new(run.memory, None, events);
    run.run_pass(SOURCE_LABEL, directory, |pass| {
        // The plugin deletes a file after delivering it, so a missing file is not a deletion.
        pass.is_complete = false;
        for path in &paths {
            pass.import_item(get_file_name(path), |feed| {
                importer.submit_event(feed, &read_event_file(path)?)
            })?;
        }
        Ok(())
    })?;
    Ok(true)
}

fn is_event_file(path: &Path) -> bool {
    let Some(id) = get_file_name(path).strip_suffix(".json") else { return false };
    id.len() == EVENT_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn read_event_file(path: &Path) -> Result<Value> {
    let text = trilith::text::read_text(path)?.unwrap_or_default();
    trilith::text::parse_json(text.trim().as_bytes(), "one event").map_err(Error::BadCall)
}

struct EventImporter<'a> {
    memory: &'a Memory,
    /// The hashes that occur in a local session.
    owner_hashes: HashSet<String>,
    /// The `participant` option, if all events have the same hash.
    sole_participant: Option<&'a Participant>,
}

impl<'a> EventImporter<'a> {
    fn new(
        memory: &'a Memory,
        participant: Option<&'a Participant>,
        events: impl Iterator<Item = Value>,
    ) -> Self {
        let mut owner_hashes = HashSet::new();
        let mut all_hashes = HashSet::new();
        for event in events {
            let Some(hash) = event["participantScopeHash"].as_str() else { continue };
            if event["conversationKind"] == "local" {
                owner_hashes.insert(hash.to_owned());
            }
            all_hashes.insert(hash.to_owned());
        }
        let sole_participant = participant.filter(|_| all_hashes.len() == 1);
        Self { memory, owner_hashes, sole_participant }
    }

    fn open_session(&self, agent: &Agent, event: &Value) -> Result<Handle> {
        let hash = get_text_field(event, "participantScopeHash")?;
        let key = get_text_field(event, "externalSessionId").unwrap_or("import");
        let session = match self.sole_participant {
            _ if self.owner_hashes.contains(hash) => Session::local(key),
            Some(Participant::Owner) => Session::local(key),
            Some(Participant::Person(identity)) => Session::direct(key, identity),
            None => Session::direct(key, format!("rushdb:{hash}")),
        };
        Ok(agent.session(session.profile(get_text_field(event, "profileId")?)))
    }

    fn submit_event(&self, feed: &mut Feed<'_>, event: &Value) -> Result<()> {
        if event["schemaVersion"] != 1 {
            return Err(Error::BadCall("`schemaVersion` is not 1".into()));
        }
        // An event from Trilith's sink is a copy of a record that may since have been forgotten.
        if event["provenance"] == "trilith" {
            return Err(Error::BadCall(
                "Trilith sent the event; import that store's export".into(),
            ));
        }
        let agent = self.memory.agent(get_text_field(event, "agentId")?)?;
        let session = self.open_session(&agent, event)?;
        let is_shared = event["privacyScope"] == "shared" && event["visibility"] == "shared";
        let graph = if is_shared { agent.graph() } else { session.graph().private()? };
        if event["eventType"] == "fact" {
            return submit_fact(feed, &graph, event);
        }
        let user_text = event["userText"].as_str().unwrap_or_default();
        let assistant_text = event["assistantText"].as_str().unwrap_or_default();
        if is_shared || (user_text.is_empty() && assistant_text.is_empty()) {
            return submit_episode(feed, &graph, event);
        }
        let mut turn = Turn::new(get_text_field(event, "eventId")?, user_text, assistant_text);
        turn.at = get_time_field(event, "observedAt")?;
        feed.turn(&session, turn)
    }
}

fn submit_fact(feed: &mut Feed<'_>, graph: &Graph<'_>, event: &Value) -> Result<()> {
    let valid_from: When = get_text_field(event, "validFrom")?.parse()?;
    let subject = get_text_field(event, "subjectKey")?;
    let relation = get_text_field(event, "kind")?;
    let text = get_text_field(event, "text")?;
    // The event has no object, so a prefix of its text is used.
    let object = &text[..text.floor_char_boundary(trilith::limits::LABEL.bytes)];
    let fact = Fact::new(subject, relation, object).sentence(text).since(valid_from);

    let is_inactive = event["active"] == false;
    let valid_until = get_time_field(event, "validUntil")?.or(is_inactive.then_some(valid_from));
    feed.fact(graph, fact, valid_until.map(|until| (until, valid_from)))
}

fn submit_episode(feed: &mut Feed<'_>, graph: &Graph<'_>, event: &Value) -> Result<()> {
    let summary = get_text_field(event, "summary")?;
    let mut episode = Episode::new(summary).key(get_text_field(event, "eventId")?);
    episode.at = get_time_field(event, "observedAt")?;
    feed.episode(graph, episode)?;
    Ok(())
}
