//! Limits, masking and erasure, for every field of every kind of record and every entry point.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;
use trilith::parts::{Delivery, Fault, Sink};
use trilith::sync::{IncomingEvent, Position, Replica};
use trilith::{
    Category, Entity, Entry, Episode, Fact, Feed, Forget, Handle, Kind, Message, Record, Scope,
    Session, Space, Turn,
};

use crate::support::{Fixture, Result, parse_time};

/// Past every limit but that of a file, which no single record's field has.
const OVERSIZED_BYTES: usize = (1 << 20) + 1_000;
/// Every field's value starts with this, unless the test replaces it.
const MARKER: &str = "fieldvalue";

/// The values of an entry point's fields: harmless ones, except for the field under test.
#[derive(Default)]
struct Fields<'a> {
    tested: Option<(&'a str, &'a str)>,
}

impl Fields<'_> {
    fn get_value(&self, name: &str) -> String {
        match self.tested {
            Some((tested_name, value)) if tested_name == name => value.into(),
            _ => format!("{MARKER}{name}"),
        }
    }

    fn build_turn(&self) -> Turn {
        Turn::new(self.get_value("id"), self.get_value("user"), self.get_value("assistant"))
    }

    fn build_episode(&self) -> Episode {
        Episode::new(self.get_value("text")).key(self.get_value("key"))
    }

    fn build_fact(&self) -> Fact {
        let mut fact = Fact::new(
            self.get_value("subject"),
            self.get_value("relation"),
            self.get_value("object"),
        );
        (fact.subject_id, fact.object_id) =
            (Some(self.get_value("sid")), Some(self.get_value("oid")));
        fact.sentence(self.get_value("sentence")).since(parse_time("2020"))
    }

    fn build_entity(&self) -> Entity {
        let entity = Entity::new(self.get_value("name"))
            .id(self.get_value("id"))
            .of_type(self.get_value("type"));
        let entity = entity.tag(self.get_value("tag")).description(self.get_value("text"));
        entity.attribute(self.get_value("attribute"), vec![self.get_value("value")])
    }

    fn build_entry(&self) -> Entry {
        let mut entry = Entry::new(self.get_value("key"), self.get_value("text"));
        entry.category = Some(self.get_value("category"));
        entry.attributes.insert(self.get_value("attribute"), self.get_value("value").into());
        entry
    }
}

struct EntryPoint {
    name: &'static str,
    /// The kinds of record that it writes.
    kinds: &'static [Kind],
    fields: &'static [&'static str],
    write: fn(&Fixture, &Fields<'_>) -> Result,
}

const TURN_FIELDS: &[&str] = &["id", "user", "assistant"];
const FACT_FIELDS: &[&str] = &["subject", "relation", "object", "sid", "oid", "sentence"];
const ENTITY_FIELDS: &[&str] = &["name", "id", "type", "tag", "text", "attribute", "value"];
const ENTRY_FIELDS: &[&str] = &["key", "text", "category", "attribute", "value"];

fn run_feed(
    memory: &Fixture,
    add_item: impl FnOnce(&mut Feed<'_>, &Handle) -> trilith::Result<()>,
) -> Result {
    let mut feed = memory.feed("source")?;
    add_item(&mut feed, &memory.owner_session())?;
    Ok(feed.finish().map(drop)?)
}

const ENTRY_POINTS: &[EntryPoint] = &[
    EntryPoint {
        name: "capture",
        kinds: &[Kind::Message, Kind::Address],
        fields: TURN_FIELDS,
        write: |memory, fields| {
            Ok(memory.owner_session().capture(fields.build_turn()).map(drop)?)
        },
    },
    EntryPoint {
        name: "ingest",
        kinds: &[Kind::Message],
        fields: &["session", "speaker", "text", "id"],
        write: |memory, fields| {
            let [session, speaker, text, id] =
                ["session", "speaker", "text", "id"].map(|name| fields.get_value(name));
            let message = Message::new(session, speaker, parse_time("2026"), text).id(id);
            let rejection = memory.owner_session().ingest([message])?.rejections.pop();
            rejection.map_or(Ok(()), |rejection| Err(rejection.reason.into()))
        },
    },
    EntryPoint {
        name: "note",
        kinds: &[Kind::File, Kind::Chunk],
        fields: &["text"],
        write: |memory, fields| {
            Ok(memory.main_agent().note(&fields.get_value("text")).map(drop)?)
        },
    },
    EntryPoint {
        name: "edit a shared file",
        kinds: &[Kind::File, Kind::Chunk, Kind::Revision],
        fields: &["heading", "line"],
        write: |memory, fields| {
            // A file's limit is 16 times a text's.
            let [heading, line] =
                ["heading", "line"].map(|name| {
                    fields
                        .get_value(name)
                        .repeat(if fields.get_value(name).len() < OVERSIZED_BYTES { 1 } else { 16 })
                });
            memory.main_agent().shared().write("plan.md", "first version")?;
            memory
                .main_agent()
                .shared()
                .write("plan.md", &format!("# {heading}\n\n## Part\n{line}\n"))?;
            Ok(())
        },
    },
    EntryPoint {
        name: "log",
        kinds: &[Kind::Episode, Kind::Pin],
        fields: &["text", "key"],
        write: |memory, fields| {
            let id = memory.main_agent().graph().log(fields.build_episode())?.id;
            Ok(memory.main_agent().pin(id)?)
        },
    },
    EntryPoint {
        name: "assert",
        kinds: &[Kind::Assertion],
        fields: FACT_FIELDS,
        write: |memory, fields| {
            let id = memory.main_agent().graph().assert(fields.build_fact())?.id;
            Ok(memory.main_agent().graph().end(id)?)
        },
    },
    EntryPoint {
        name: "assert_all",
        kinds: &[Kind::Assertion],
        fields: FACT_FIELDS,
        write: |memory, fields| {
            Ok(memory.main_agent().graph().assert_all([fields.build_fact()]).map(drop)?)
        },
    },
    EntryPoint {
        name: "declare_single_valued",
        kinds: &[Kind::SingleValued],
        fields: &["relation"],
        write: |memory, fields| {
            Ok(memory.main_agent().graph().declare_single_valued(&fields.get_value("relation"))?)
        },
    },
    EntryPoint {
        name: "describe",
        kinds: &[Kind::Entity],
        fields: ENTITY_FIELDS,
        write: |memory, fields| {
            Ok(memory.main_agent().graph().describe(fields.build_entity()).map(drop)?)
        },
    },
    EntryPoint {
        name: "put",
        kinds: &[Kind::Entry],
        fields: ENTRY_FIELDS,
        write: |memory, fields| {
            Ok(memory.main_agent().entries()?.put(fields.build_entry()).map(drop)?)
        },
    },
    EntryPoint {
        name: "broadcast",
        kinds: &[Kind::Broadcast],
        fields: &["text"],
        write: |memory, fields| {
            Ok(memory
                .main_agent()
                .broadcast(Category::Info, &fields.get_value("text"))
                .map(drop)?)
        },
    },
    EntryPoint {
        name: "feed a turn",
        kinds: &[Kind::Message],
        fields: TURN_FIELDS,
        write: |memory, fields| {
            run_feed(memory, |feed, handle| feed.turn(handle, fields.build_turn()))
        },
    },
    EntryPoint {
        name: "feed an entry",
        kinds: &[Kind::Entry, Kind::Pin],
        fields: ENTRY_FIELDS,
        write: |memory, fields| {
            run_feed(memory, |feed, handle| {
                feed.entry(&handle.entries()?, fields.build_entry(), true)
            })
        },
    },
    EntryPoint {
        name: "feed an episode",
        kinds: &[Kind::Episode],
        fields: &["text", "key"],
        write: |memory, fields| {
            run_feed(memory, |feed, handle| {
                feed.episode(&handle.graph(), fields.build_episode()).map(drop)
            })
        },
    },
    EntryPoint {
        name: "feed an entity",
        kinds: &[Kind::Entity],
        fields: ENTITY_FIELDS,
        write: |memory, fields| {
            run_feed(memory, |feed, handle| feed.entity(&handle.graph(), fields.build_entity()))
        },
    },
    EntryPoint {
        name: "feed a fact",
        kinds: &[Kind::Assertion],
        fields: FACT_FIELDS,
        write: |memory, fields| {
            let ended = Some((parse_time("2021"), parse_time("2022")));
            run_feed(memory, |feed, handle| feed.fact(&handle.graph(), fields.build_fact(), ended))
        },
    },
    EntryPoint {
        name: "feed a broadcast",
        kinds: &[Kind::Broadcast],
        fields: &["text"],
        write: |memory, fields| {
            run_feed(memory, |feed, handle| {
                feed.broadcast(
                    handle,
                    Category::Info,
                    &fields.get_value("text"),
                    parse_time("2026"),
                )
            })
        },
    },
];

/// A sink that names people, so that a capture also writes an address.
struct AddressingSink;

impl Sink for AddressingSink {
    fn deliver(&self, _delivery: &Delivery) -> std::result::Result<(), Fault> {
        Ok(())
    }

    fn address(&self, _scope: &Scope) -> Option<String> {
        Some("0a1b".into())
    }
}

fn create_store() -> Fixture {
    let spaces = ["participant/*/*/*".parse().unwrap()];
    Fixture::new().reopen_with(|builder| builder.sink("sink", spaces, Arc::new(AddressingSink)))
}

/// A token in a well-known format, and the part of it that must reach no file.
fn build_secret() -> (String, &'static str) {
    let random_part = "8q2w7e4r9t1y6u3i5o0p8a2s7d4f9g1h6j3k";
    (["ghp", random_part].join("_"), random_part)
}

fn list_records(memory: &Fixture) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for kind in Kind::ALL {
        records.extend(memory.owner_session().list(kind, None, usize::MAX)?);
    }
    Ok(records)
}

fn list_tested_fields() -> impl Iterator<Item = (&'static EntryPoint, &'static str)> {
    ENTRY_POINTS
        .iter()
        .flat_map(|entry_point| entry_point.fields.iter().map(move |field| (entry_point, *field)))
}

#[test]
fn entry_points_cover_every_kind() -> Result {
    let mut written_kinds = BTreeSet::new();
    for entry_point in ENTRY_POINTS {
        let memory = create_store();
        (entry_point.write)(&memory, &Fields::default())?;
        let kinds: BTreeSet<_> =
            list_records(&memory)?.iter().map(|record| record.content.kind()).collect();
        assert!(entry_point.kinds.iter().all(|kind| kinds.contains(kind)), "{}", entry_point.name);
        written_kinds.extend(kinds);
    }
    assert_eq!(written_kinds, BTreeSet::from(Kind::ALL));
    Ok(())
}

#[test]
fn masks_every_field_at_every_entry_point() -> Result {
    let (secret, random_part) = build_secret();
    for (entry_point, field) in list_tested_fields() {
        let memory = create_store();
        (entry_point.write)(&memory, &Fields { tested: Some((field, &secret)) })?;
        assert!(!memory.contains_on_disk(random_part), "{}: {field}", entry_point.name);
        assert!(memory.contains_on_disk("[REDACTED]"), "{}: {field}", entry_point.name);
        assert_eq!(memory.check()?.faults, [""; 0], "{}: {field}", entry_point.name);
    }
    Ok(())
}

#[test]
fn refuses_every_oversized_field_at_every_entry_point() {
    let oversized = "w".repeat(OVERSIZED_BYTES);
    let memory = create_store();
    for (entry_point, field) in list_tested_fields() {
        let result = (entry_point.write)(&memory, &Fields { tested: Some((field, &oversized)) });
        let message = result.map_or_else(|error| error.to_string(), |()| "accepted".into());
        assert!(message.contains("over the limit"), "{}: {field}: {message}", entry_point.name);
    }
    assert!(!memory.contains_on_disk("wwww"));
}

#[test]
fn forget_erases_every_field_of_every_kind_from_disk() -> Result {
    for entry_point in ENTRY_POINTS {
        let memory = create_store();
        (entry_point.write)(&memory, &Fields::default())?;
        assert!(memory.contains_on_disk(MARKER), "{}", entry_point.name);
        while let Some(record) = list_records(&memory)?.first() {
            memory.forget(&Forget::Record(record.id))?;
            assert_eq!(memory.get(record.id)?, None, "{}", entry_point.name);
        }
        assert!(!memory.contains_on_disk(MARKER), "{}", entry_point.name);
        assert_eq!(memory.check()?.faults, [""; 0], "{}", entry_point.name);
    }
    Ok(())
}

/// The JSON pointer of every string in `value` that came from a field.
fn list_field_pointers(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::String(text) if text.contains(MARKER) => return vec![pointer.into()],
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), member)).collect()
        }
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(name, child)| list_field_pointers(child, &format!("{pointer}/{name}")))
        .collect()
}

/// An export's header, and a copy of each of its changes for each field, with `value` in that field.
///
/// A file is left out: it travels with its text, which is written as a person would write it.
fn build_altered_changes(value: &str) -> Result<(String, Vec<(String, Value)>)> {
    let memory = create_store();
    for entry_point in
        ENTRY_POINTS.iter().filter(|entry_point| !entry_point.name.starts_with("feed"))
    {
        // Two entry points can use one key for different texts.
        let _ = (entry_point.write)(&memory, &Fields::default());
    }
    let mut export = Vec::new();
    memory.export(&mut export)?;
    let export = String::from_utf8(export)?;
    let mut altered_changes = Vec::new();
    for line in export.lines().skip(1) {
        let line: Value = serde_json::from_str(line)?;
        for pointer in list_field_pointers(&line["change"], "") {
            let mut change = line["change"].clone();
            *change.pointer_mut(&pointer).unwrap() = value.into();
            altered_changes.push((pointer, change));
        }
    }
    assert!(altered_changes.len() > 30, "{}", altered_changes.len());
    Ok((export.lines().next().unwrap().into(), altered_changes))
}

/// Returns whether the store accepted `change`.
fn import_change(memory: &Fixture, header: &str, change: &Value) -> Result<bool> {
    let export = format!("{header}\n{{\"change\":{change}}}\n{{\"end\":{{}}}}\n");
    Ok(memory.import(export.as_bytes())?.rejected == 0)
}

/// Returns whether the store accepted `change`, or `None` if its space is never synced.
fn receive_change(memory: &Fixture, change: &Value) -> Result<Option<bool>> {
    let space: Space = serde_json::from_value(change["op"]["put"]["space"].clone())?;
    let pattern = space.to_string().parse()?;
    let Ok(replica) = Replica::new(memory, std::slice::from_ref(&pattern)) else { return Ok(None) };
    replica.join_stream("stream")?;
    let bytes = format!("{{\"change\":{change}}}").into_bytes();
    let event = IncomingEvent {
        position: Position { sequence: 1, fingerprint: 0 },
        space: Some(space),
        bytes,
    };
    replica.receive_events(&pattern, 0, &[event], 0)?;
    Ok(Some(memory.status()?.sync.unwrap().quarantined_events.is_empty()))
}

#[test]
fn masks_every_field_of_imported_and_synced_changes() -> Result {
    let (secret, random_part) = build_secret();
    let (header, changes) = build_altered_changes(&secret)?;
    for (pointer, change) in &changes {
        let (importer, receiver) = (Fixture::new(), Fixture::new());
        assert!(import_change(&importer, &header, change)?, "{pointer}");
        assert_ne!(receive_change(&receiver, change)?, Some(false), "{pointer}");
        for memory in [importer, receiver] {
            assert!(!memory.contains_on_disk(random_part), "{pointer} of {change}");
            assert_eq!(memory.check()?.faults, [""; 0], "{pointer}");
        }
    }
    Ok(())
}

#[test]
fn refuses_every_oversized_field_of_imported_and_synced_changes() -> Result {
    let (header, changes) = build_altered_changes(&"w".repeat(OVERSIZED_BYTES))?;
    let importer = Fixture::new();
    for (pointer, change) in &changes {
        assert!(!import_change(&importer, &header, change)?, "{pointer}");
        assert_ne!(receive_change(&Fixture::new(), change)?, Some(true), "{pointer}");
    }
    assert_eq!(list_records(&importer)?, []);
    Ok(())
}

#[test]
fn masked_import_keeps_id_that_other_records_cite() -> Result {
    struct NoSecrets;
    impl trilith::parts::Redactor for NoSecrets {
        fn find_secrets(&self, _text: &str) -> Vec<std::ops::Range<usize>> {
            Vec::new()
        }
    }
    let source = Fixture::new().reopen_with(|builder| builder.redactor(NoSecrets));
    let episode_id =
        source.main_agent().graph().log(format!("Deploy with {}", build_secret().0))?.id;
    source
        .main_agent()
        .graph()
        .assert(Fact::new("Deploy", "needs", "a token").source(episode_id))?;
    let (destination, mut export) = (Fixture::new(), Vec::new());
    source.export(&mut export)?;
    destination.import(&export[..])?;

    assert_eq!(destination.get(episode_id)?.unwrap().content.text, "Deploy with [REDACTED]");
    assert_eq!(destination.main_agent().forget(episode_id)?.records[&Kind::Assertion], 1);
    Ok(())
}

#[test]
fn finds_session_by_key_with_credential() -> Result {
    let memory = Fixture::new();
    let (secret, random_part) = build_secret();
    let [first, second] = ["a", "b"]
        .map(|suffix| memory.main_agent().session(Session::local(format!("{secret}{suffix}"))));
    first.capture(Turn::new("1", "first question", "first answer"))?;
    second.capture(Turn::new("1", "second question", "second answer"))?;

    assert!(!memory.contains_on_disk(random_part));
    assert_eq!(first.last_turns(5)?.len(), 2);
    assert_eq!(first.forget_session()?.records[&Kind::Message], 2);
    assert_eq!(second.last_turns(5)?[0].content.text, "second question");
    Ok(())
}

#[test]
fn finds_entry_by_key_with_credential() -> Result {
    let (memory, (secret, _)) = (Fixture::new(), build_secret());
    let agent = memory.main_agent();
    agent.entries()?.put(Entry::new(&secret, "expires in May"))?;
    assert_eq!(agent.entries()?.get(&secret)?.unwrap().content.text, "expires in May");
    assert!(agent.entries()?.remove(&secret)?);
    Ok(())
}

#[test]
fn ingest_counts_lines_without_text_as_blank() -> Result {
    let lines = r#"{"session":"s","speaker":"Ida","at":"2025","text":null}
        {"session":"s","speaker":"Ida","at":"2025","text":" "}"#;
    let ingested = Fixture::new().owner_session().ingest_json(lines.as_bytes())?;
    assert_eq!((ingested.blank, ingested.unchanged), (2, 0));
    Ok(())
}
