//! Changes produce the same records in any order, however often each is applied.

use jiff::Timestamp;
use proptest::prelude::*;
use tempfile::TempDir;
use trilith_core::store::{ApplyOutcome, ApplyResult, EncodedChange, Store, StoreOptions};
use trilith_core::{
    Change, Content, Detail, Error, HlcTimestamp, Kind, Lines, Op, Record, RecordId, Space,
};

const SPACE: Space = Space::Shared;
const RECORD_COUNT: usize = 8;
const FILE_COUNT: usize = 2;

fn create_store() -> (TempDir, Store) {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), StoreOptions::default()).unwrap();
    (directory, store)
}

fn build_content(detail: Detail, key: &str, text: &str) -> Content {
    let mut content = Content::new(detail, text, Timestamp::UNIX_EPOCH.into());
    content.key = Some(key.into());
    content
}

/// Records 0 and 1 are files, 2 and 3 are episodes, and 4 to 7 are episodes with earlier sources.
fn build_record(index: usize, text: &str) -> Content {
    let detail = if index < FILE_COUNT { Detail::File } else { Detail::Episode };
    let mut content = build_content(detail, &index.to_string(), text);
    let source_indexes: &[usize] = match index {
        4 => &[0],
        5 => &[1, 2],
        6 => &[4],
        7 => &[3, 5],
        _ => &[],
    };
    content.sources = source_indexes.iter().copied().map(compute_id).collect();
    content
}

fn compute_id(index: usize) -> RecordId {
    build_record(index, "").id(&SPACE)
}

fn build_put(index: usize, text: &str, chunk_keys: &[u8]) -> Op {
    let mut chunks = Vec::new();
    if index < FILE_COUNT {
        for (line, key) in chunk_keys.iter().enumerate() {
            let lines = Lines { first: line, last: line };
            let detail = Detail::Chunk { path: "a.md".into(), lines, headings: Vec::new() };
            chunks.push(build_content(detail, &key.to_string(), &format!("chunk{key}")));
        }
    }
    Op::Put { space: SPACE, content: build_record(index, text), chunks }
}

fn build_erase(index: usize) -> Op {
    Op::Erase { space: SPACE, kind: build_record(index, "").kind(), id: compute_id(index) }
}

fn generate_ops() -> impl Strategy<Value = Vec<Op>> {
    let put = (0..RECORD_COUNT, "ant|bee|cat", prop::collection::vec(0..4u8, 0..4))
        .prop_map(|(index, text, chunk_keys)| build_put(index, &text, &chunk_keys));
    let erase = (0..RECORD_COUNT).prop_map(build_erase);
    prop::collection::vec(prop_oneof![3 => put, 1 => erase], 1..24)
}

fn assign_stamps(ops: Vec<Op>) -> Vec<Change> {
    // Each pair of changes shares a tick, so that the origin must break ties.
    let build_stamp = |index: u32| HlcTimestamp { tick: (index / 2).into(), origin: index % 2 };
    (0..).zip(ops).map(|(index, op)| Change::new(build_stamp(index), op)).collect()
}

fn apply_local_ops(store: &Store, ops: impl IntoIterator<Item = Op>) -> Vec<ApplyResult> {
    store.apply_changes(ops.into_iter().map(|op| EncodedChange::new(op).unwrap())).unwrap()
}

fn apply_stamped_changes(store: &Store, changes: &[Change]) {
    let encode = |change: &Change| EncodedChange::from_stamped_change(change.clone()).unwrap();
    store.apply_changes(changes.iter().map(encode)).unwrap();
}

/// The store's records, sorted by id.
fn list_records(store: &Store) -> Vec<Record> {
    let stored_records = store.read(|snapshot| match snapshot.find_space_id(&SPACE)? {
        Some(space) => snapshot.scan_records(space, 0..u32::MAX, None, usize::MAX),
        None => Ok(Vec::new()),
    });
    let mut records: Vec<_> =
        stored_records.unwrap().into_iter().map(|stored| stored.record).collect();
    records.sort_by_key(|record| record.id);
    records
}

/// Applies `changes` to a new store, in transactions of `batch_size`, and returns its records.
fn replay_changes(changes: &[Change], batch_size: usize) -> Vec<Record> {
    let (_directory, store) = create_store();
    for batch in changes.chunks(batch_size) {
        apply_stamped_changes(&store, batch);
    }
    list_records(&store)
}

proptest! {
    #[test]
    fn order_or_repetition_of_changes_does_not_affect_records(
        (changes, shuffled_changes) in generate_ops().prop_map(assign_stamps).prop_flat_map(|changes| {
            let doubled_changes = [&changes[..], &changes[..]].concat();
            (Just(changes), Just(doubled_changes).prop_shuffle())
        }),
        batch_size in 1..12usize,
    ) {
        let expected = replay_changes(&changes, usize::MAX);
        prop_assert_eq!(replay_changes(&shuffled_changes, batch_size), expected);
    }
}

/// Stores record 5 and its two sources.
fn build_puts_of_derived_record() -> Vec<Op> {
    vec![build_put(1, "a", &[]), build_put(2, "b", &[]), build_put(5, "c", &[])]
}

fn list_ids_after(ops: Vec<Op>) -> Vec<RecordId> {
    replay_changes(&assign_stamps(ops), 1).iter().map(|record| record.id).collect()
}

#[test]
fn keeps_derived_record_while_one_source_remains() {
    let mut ops = build_puts_of_derived_record();
    ops.push(build_erase(2));
    assert!(list_ids_after(ops).contains(&compute_id(5)));
}

#[test]
fn erases_derived_record_permanently_with_its_last_source() {
    let mut ops = build_puts_of_derived_record();
    ops.extend([build_erase(2), build_erase(1)]);
    ops.extend(build_puts_of_derived_record());
    assert_eq!(list_ids_after(ops), [compute_id(1)], "only the file can be stored again");
}

#[test]
fn local_change_replaces_remote_change_from_fast_clock() {
    let (_directory, store) = create_store();
    let year_3000: Timestamp = "3000-01-01T00:00Z".parse().unwrap();
    let future_stamp = HlcTimestamp { tick: year_3000.as_microsecond(), origin: 1 };
    apply_stamped_changes(&store, &[Change::new(future_stamp, build_put(0, "remote", &[]))]);

    let results = apply_local_ops(&store, [build_put(0, "local", &[])]);
    assert_eq!(results[0].outcome, ApplyOutcome::Changed);
    assert_eq!(list_records(&store)[0].content.text, "local");
}

fn build_file_change() -> Change {
    assign_stamps(vec![build_put(0, "a", &[1, 2])]).remove(0)
}

#[test]
fn change_round_trips_through_json() {
    let change = build_file_change();
    let json = serde_json::to_string(&change).unwrap();
    assert_eq!(serde_json::from_str::<Change>(&json).unwrap(), change);
}

#[test]
fn rejects_change_from_later_version() {
    let mut change = build_file_change();
    change.version += 1;
    assert!(matches!(EncodedChange::from_stamped_change(change), Err(Error::NewerFormat { .. })));
}

/// Erases in several transactions, since one can copy a row that only a later one erases.
#[test]
fn erased_text_is_in_no_file_of_store() {
    const NOTE_COUNT: usize = 6_000;
    let (directory, store) = create_store();
    let build_note = |index: usize| {
        let marker = if index.is_multiple_of(10) { "keptmarker" } else { "erasedmarker" };
        let padding = "x".repeat(index * 7 % 300);
        build_content(Detail::Episode, &index.to_string(), &format!("{marker} {padding}"))
    };
    apply_local_ops(&store, (0..NOTE_COUNT).map(|index| Op::put(SPACE, build_note(index))));
    for first_index in 1..10 {
        let ids = (first_index..NOTE_COUNT).step_by(10).map(|index| build_note(index).id(&SPACE));
        apply_local_ops(&store, ids.map(|id| Op::Erase { space: SPACE, kind: Kind::Episode, id }));
    }
    drop(store);

    let mut bytes = Vec::new();
    for entry in directory.path().read_dir().unwrap() {
        bytes.extend(std::fs::read(entry.unwrap().path()).unwrap());
    }
    let text = String::from_utf8_lossy(&bytes);
    assert_eq!(text.matches("erasedmarker").count(), 0);
    assert_eq!(text.matches("keptmarker").count(), NOTE_COUNT / 10);
}
