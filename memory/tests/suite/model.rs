//! Random writes and erasures by several agents and users, compared with a list of expected records.
//!
//! Each record contains a unique marker word. At the end, a session must recall exactly the markers
//! that it may read, and the store's files must contain exactly those that were not erased.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use trilith::{Captured, Category, Fact, Forget, Handle, RecordId, Session, Turn};

use crate::support::{Fixture, Result, recall_texts, scale_for_stress};

const AGENTS: [&str; 2] = ["main", "piper"];
const OWNER: &str = "owner";
const USERS: [&str; 3] = [OWNER, "ana", "ben"];

/// One of a user's two sessions with an agent.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Caller {
    agent: &'static str,
    user: &'static str,
    session_index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum RecordType {
    Turn,
    Episode,
    File,
    Broadcast,
    /// A fact whose source is the model's record with this index, which the caller must be able to read.
    FactFrom(usize),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Write(Caller, RecordType),
    Retry(usize),
    ForgetRecord(usize),
    ForgetSession(Caller),
    ForgetUser(&'static str),
    ForgetAgent(&'static str),
    Reopen,
    ExportToNewStore,
}

fn generate_caller() -> impl Strategy<Value = Caller> {
    (select(&AGENTS[..]), select(&USERS[..]), 0..2usize)
        .prop_map(|(agent, user, session_index)| Caller { agent, user, session_index })
}

fn generate_step() -> impl Strategy<Value = Step> {
    let record_type = prop_oneof![
        3 => Just(RecordType::Turn),
        1 => Just(RecordType::Episode),
        1 => Just(RecordType::File),
        1 => Just(RecordType::Broadcast),
        2 => (0..8usize).prop_map(RecordType::FactFrom),
    ];
    let write = (generate_caller(), record_type)
        .prop_map(|(caller, record_type)| Step::Write(caller, record_type));
    prop_oneof![
        14 => write,
        2 => (0..12usize).prop_map(Step::Retry),
        2 => (0..12usize).prop_map(Step::ForgetRecord),
        1 => generate_caller().prop_map(Step::ForgetSession),
        1 => select(&USERS[..]).prop_map(Step::ForgetUser),
        1 => select(&AGENTS[..]).prop_map(Step::ForgetAgent),
        1 => Just(Step::Reopen),
        1 => Just(Step::ExportToNewStore),
    ]
}

struct ModelRecord {
    marker: String,
    id: RecordId,
    writer: Caller,
    record_type: RecordType,
    is_erased: bool,
}

impl ModelRecord {
    fn is_in_participant_space(&self) -> bool {
        self.record_type == RecordType::Turn || self.writer.user != OWNER
    }

    fn is_visible_to(&self, caller: Caller) -> bool {
        if self.is_erased {
            false
        } else if self.is_in_participant_space() || self.record_type == RecordType::File {
            caller.agent == self.writer.agent && caller.user == self.writer.user
        } else {
            caller.user == OWNER
        }
    }
}

fn create_store() -> Fixture {
    Fixture::with_config("access.owners = ['owner']")
}

fn open_session(memory: &Fixture, caller: Caller) -> Handle {
    let session = Session::direct(format!("s{}", caller.session_index), caller.user);
    memory.agent(caller.agent).unwrap().session(session)
}

/// A word of letters only that is unique to `step_index`.
fn build_marker(step_index: u8) -> String {
    let [tens, units] = [step_index / 10, step_index % 10].map(|digit| char::from(b'a' + digit));
    format!("zqvx{tens}{units}k")
}

/// Returns the new record's id, or `None` if the write was rejected.
fn try_write(
    handle: &Handle,
    record_type: RecordType,
    marker: &str,
    model: &[ModelRecord],
) -> Option<RecordId> {
    match record_type {
        RecordType::Turn => match handle.capture(Turn::new(marker, marker, "")).unwrap() {
            Captured::Stored { ids, .. } => Some(ids[0]),
            _ => None,
        },
        RecordType::Episode => Some(handle.graph().log(marker).ok()?.id),
        RecordType::File => {
            let path = handle.files().write(&format!("{marker}.md"), marker).ok()?.path;
            Some(handle.files().id(&path).unwrap())
        }
        RecordType::Broadcast => Some(handle.broadcast(Category::Info, marker).ok()?.id),
        RecordType::FactFrom(index) => {
            let fact = Fact::new(marker, "is", "so").source(model.get(index)?.id);
            Some(handle.graph().assert(fact).ok()?.id)
        }
    }
}

fn is_write_allowed(caller: Caller, record_type: RecordType, model: &[ModelRecord]) -> bool {
    match record_type {
        RecordType::Turn | RecordType::Episode => true,
        RecordType::File | RecordType::Broadcast => caller.user == OWNER,
        RecordType::FactFrom(index) => {
            model.get(index).is_some_and(|source| source.is_visible_to(caller))
        }
    }
}

/// Marks the records that match `is_target` as erased, and the facts derived from them.
fn mark_erased(model: &mut [ModelRecord], is_target: impl Fn(&ModelRecord) -> bool) {
    for index in 0..model.len() {
        let is_orphan = matches!(model[index].record_type, RecordType::FactFrom(source) if model[source].is_erased);
        model[index].is_erased |= is_orphan || is_target(&model[index]);
    }
}

fn run_steps(steps: Vec<Step>) -> Result<(Fixture, Vec<ModelRecord>)> {
    let mut memory = create_store();
    let mut model: Vec<ModelRecord> = Vec::new();
    for (step_index, step) in (10..).zip(steps) {
        match step {
            Step::Write(writer, record_type) => {
                let marker = build_marker(step_index);
                let id = try_write(&open_session(&memory, writer), record_type, &marker, &model);
                assert_eq!(id.is_some(), is_write_allowed(writer, record_type, &model));
                if let Some(id) = id {
                    model.push(ModelRecord { marker, id, writer, record_type, is_erased: false });
                }
            }
            Step::Retry(index) => {
                // Writing a file again would be a new version, and not a retry.
                if let Some(record) = model.get(index)
                    && record.record_type != RecordType::File
                {
                    let handle = open_session(&memory, record.writer);
                    try_write(&handle, record.record_type, &record.marker, &model);
                }
            }
            Step::ForgetRecord(index) => {
                if let Some(&ModelRecord { id, writer, is_erased, .. }) = model.get(index) {
                    assert_eq!(open_session(&memory, writer).forget(id).is_err(), is_erased);
                    mark_erased(&mut model, |record| record.id == id);
                }
            }
            Step::ForgetSession(caller) => {
                open_session(&memory, caller).forget_session()?;
                mark_erased(&mut model, |record| {
                    record.writer == caller && record.record_type == RecordType::Turn
                });
            }
            Step::ForgetUser(user) => {
                memory.forget(&Forget::Person(user.into()))?;
                mark_erased(&mut model, |record| {
                    record.writer.user == user && record.is_in_participant_space()
                });
            }
            Step::ForgetAgent(agent) => {
                memory.forget(&Forget::Agent(agent.into()))?;
                mark_erased(&mut model, |record| record.writer.agent == agent);
            }
            Step::Reopen => memory = memory.reopen_store(),
            Step::ExportToNewStore => {
                let mut export = Vec::new();
                memory.export(&mut export)?;
                memory = create_store();
                assert_eq!(memory.import(&export[..])?.rejections, []);
            }
        }
    }
    Ok((memory, model))
}

fn assert_store_matches(memory: &Fixture, model: &[ModelRecord]) {
    for record in model {
        let marker = &record.marker;
        for agent in AGENTS {
            for user in USERS {
                let caller = Caller { agent, user, session_index: 0 };
                let texts = recall_texts(&open_session(memory, caller), marker);
                let is_recalled = texts.iter().any(|text| text.contains(marker));
                assert_eq!(is_recalled, record.is_visible_to(caller), "{marker} for {caller:?}");
            }
        }
        assert_eq!(memory.contains_on_disk(marker), !record.is_erased, "{marker}");
    }
    assert_eq!(memory.check().unwrap().faults, [""; 0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: scale_for_stress(2_000, 40) as u32,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn store_matches_model_after_random_operations(
        steps in prop::collection::vec(generate_step(), 1..40),
    ) {
        let (memory, model) = run_steps(steps).unwrap();
        assert_store_matches(&memory, &model);
    }
}
