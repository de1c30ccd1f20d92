//! Random writes by every type of session, compared with a model of the access table.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use trilith::{Captured, Fact, FactQuery, Handle, Kind, Recall, RecordId, Session, Turn};

use crate::support::{Fixture, dog_synonym_embedder, recall_texts};

const CONFIG: &str = "time_zone = 'UTC'
    [access]
    owners = ['tg:boss']
    guests_read_shared = ['desk']
    rooms_with_memory = ['team']";

const AGENTS: [&str; 2] = ["main", "desk"];
const SESSIONS: [&str; 15] = [
    "none",
    "local",
    "boss",
    "ana",
    "ana-work",
    "ben",
    "blank",
    "cron",
    "sub-owner",
    "sub-guest",
    "team",
    "lobby",
    "sandboxed",
    "incognito",
    "webhook",
];
const KINDS: [Kind; 4] = [Kind::Message, Kind::Chunk, Kind::Episode, Kind::Assertion];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Write {
    PrivateFile,
    SharedFile,
    Episode,
    Fact,
    PrivateFact,
    EpisodeInUserGroup,
    FactInDeskGroup,
    Turn,
}

const FILE_WRITES: &[Write] = &[Write::PrivateFile, Write::SharedFile];
const FACT_WRITES: &[Write] = &[Write::Fact, Write::PrivateFact, Write::FactInDeskGroup];
const OTHER_WRITES: &[Write] = &[Write::Episode, Write::EpisodeInUserGroup, Write::Turn];

fn open_handle(memory: &Fixture, agent: &str, session: &str) -> Handle {
    let agent = memory.agent(agent).unwrap();
    let key = "the same key for all";
    agent.session(match session {
        "none" => return Handle::clone(&agent),
        "local" => Session::local(key),
        "boss" | "ana" | "ben" => Session::direct(key, format!("tg:{session}")),
        "ana-work" => Session::direct(key, "tg:ana").profile("work"),
        "blank" => Session::direct(key, " "),
        "cron" => Session::scheduled(key),
        "sub-owner" => Session::subagent(key, &Session::local("parent")),
        "sub-guest" => Session::subagent(key, &Session::direct("parent", "tg:ana")),
        "team" | "lobby" => Session::room(key, session),
        "sandboxed" => Session::sandboxed(key),
        "incognito" => Session::incognito(key),
        _ => Session::webhook(key),
    })
}

/// The model's row for one handle. Spaces are identified by descriptions.
struct Permissions {
    readable_spaces: Vec<String>,
    writable_spaces: Vec<String>,
    conversation: Option<String>,
}

fn compute_permissions(agent: &str, session: &str) -> Permissions {
    let conversation = match session {
        "local" | "boss" => Some(format!("owner with {agent}")),
        "ana" | "ana-work" | "ben" | "team" => Some(format!("{session} with {agent}")),
        _ => None,
    };
    let mut readable_spaces = Vec::from_iter(conversation.clone());
    let mut writable_spaces = readable_spaces.clone();
    if ["none", "local", "boss", "cron", "sub-owner"].contains(&session) {
        let team_spaces = ["shared", "group main", "group desk", "group user-main"];
        readable_spaces.extend(team_spaces.map(String::from));
        writable_spaces.push(format!("group {agent}"));
    }
    if ["none", "local", "boss"].contains(&session) {
        readable_spaces.push(format!("files of {agent}"));
        writable_spaces.push(format!("files of {agent}"));
        if agent == "main" {
            writable_spaces.extend(["shared", "group user-main"].map(String::from));
        }
    }
    if agent == "desk" && ["ana", "ana-work", "ben"].contains(&session) {
        readable_spaces.push("shared".into());
    }
    Permissions { readable_spaces, writable_spaces, conversation }
}

/// The space that the model expects `write` to change, or `None` if the write is not allowed.
fn predict_space(agent: &str, session: &str, write: Write) -> Option<String> {
    let Permissions { writable_spaces, conversation, .. } = compute_permissions(agent, session);
    let own_group = format!("group {agent}");
    let space = match write {
        Write::PrivateFile => format!("files of {agent}"),
        Write::SharedFile => "shared".into(),
        Write::Episode | Write::Fact if writable_spaces.contains(&own_group) => own_group,
        Write::Episode | Write::Fact | Write::PrivateFact | Write::Turn => conversation?,
        Write::EpisodeInUserGroup => "group user-main".into(),
        Write::FactInDeskGroup => "group desk".into(),
    };
    writable_spaces.contains(&space).then_some(space)
}

/// Returns whether `text` was stored.
fn try_write(handle: &Handle, write: Write, text: &str) -> bool {
    let path = format!("{text}.md");
    let fact = Fact::new("x", "says", text).sentence(text);
    let graph = handle.graph();
    match write {
        Write::PrivateFile => handle.files().write(&path, text).is_ok(),
        Write::SharedFile => handle.shared().write(&path, text).is_ok(),
        Write::Episode => graph.log(text).is_ok(),
        Write::Fact => graph.assert(fact).is_ok(),
        Write::PrivateFact => graph.private().and_then(|graph| graph.assert(fact)).is_ok(),
        Write::EpisodeInUserGroup => graph.group("user-main").unwrap().log(text).is_ok(),
        Write::FactInDeskGroup => graph.group("desk").unwrap().assert_all([fact]).is_ok(),
        Write::Turn => {
            matches!(handle.capture(Turn::new(text, text, "")).unwrap(), Captured::Stored { .. })
        }
    }
}

fn list_records(handle: &Handle) -> Vec<(RecordId, String)> {
    let records = KINDS.into_iter().flat_map(|kind| handle.list(kind, None, 100).unwrap());
    records.map(|record| (record.id, record.content.text)).collect()
}

struct ModelRecord {
    space: String,
    write: Write,
    text: String,
}

/// Checks that each read operation returns exactly the `visible` records among `all_records`.
fn assert_reads_match(
    handle: &Handle,
    visible: &[&ModelRecord],
    all_records: &BTreeSet<(RecordId, String)>,
) {
    let collect_texts = |writes: &[Write]| -> BTreeSet<String> {
        let records = visible.iter().filter(|record| writes.contains(&record.write));
        records.map(|record| record.text.clone()).collect()
    };
    let expected_texts = collect_texts(&[FILE_WRITES, FACT_WRITES, OTHER_WRITES].concat());
    let expected_files = collect_texts(FILE_WRITES);

    // "dog" matches by keyword, and "hound" only by vector.
    for query in ["dog", "hound"] {
        let texts = recall_texts(handle, Recall::new(query).limit(100));
        assert_eq!(BTreeSet::from_iter(texts), expected_texts);
    }
    let listed_texts = list_records(handle).into_iter().map(|(_, text)| text);
    assert_eq!(BTreeSet::from_iter(listed_texts), expected_texts);
    let record_count: u64 = KINDS.into_iter().map(|kind| handle.count(kind).unwrap()).sum();
    assert_eq!(record_count, expected_texts.len() as u64);

    let facts = handle.graph().facts(&FactQuery::default()).unwrap();
    let objects = facts.into_iter().map(|fact| fact.object);
    assert_eq!(BTreeSet::from_iter(objects), collect_texts(FACT_WRITES));

    let roots = [handle.files(), handle.shared()];
    let file_count: usize = roots.iter().map(|files| files.list().unwrap().len()).sum();
    assert_eq!(file_count, expected_files.len());
    for (id, text) in all_records {
        assert_eq!(handle.get(*id).unwrap().is_some(), expected_texts.contains(text));
        let is_readable = roots.iter().any(|files| files.read(&format!("{text}.md"), ..).is_ok());
        assert_eq!(is_readable, expected_files.contains(text));
    }
}

fn generate_attempt() -> impl Strategy<Value = (&'static str, &'static str, Write)> {
    let writes = [FILE_WRITES, FACT_WRITES, OTHER_WRITES].concat();
    (select(&AGENTS[..]), select(&SESSIONS[..]), select(writes))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn each_handle_accesses_exactly_its_allowed_spaces(
        attempts in prop::collection::vec(generate_attempt(), 60),
    ) {
        let memory = Fixture::with_config(CONFIG).with_embedder(dog_synonym_embedder());
        let mut model = Vec::new();
        let mut all_records = BTreeSet::new();
        for (index, (agent, session, write)) in attempts.into_iter().enumerate() {
            let handle = open_handle(&memory, agent, session);
            let text = format!("dog n{index}");
            let space = predict_space(agent, session, write);
            let is_stored = try_write(&handle, write, &text);
            prop_assert_eq!(is_stored, space.is_some(), "{} {} {:?}", agent, session, write);
            model.extend(space.map(|space| ModelRecord { space, write, text }));
            all_records.extend(list_records(&handle));
        }
        memory.drain().unwrap();

        for agent in AGENTS {
            for session in SESSIONS {
                let spaces = compute_permissions(agent, session).readable_spaces;
                let visible: Vec<_> =
                    model.iter().filter(|record| spaces.contains(&record.space)).collect();
                assert_reads_match(&open_handle(&memory, agent, session), &visible, &all_records);
            }
        }
    }
}
