//! Compares the keyword index with a model that scans every message.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::prelude::*;
use trilith_core::keyword::{KeywordIndex, SpaceMatches, compute_idf};
use trilith_core::store::{EncodedChange, Store, StoreOptions, StoredRecord};
use trilith_core::text::QueryTerms;
use trilith_core::{Content, Detail, Kind, Op, RecordId, Result, Role, Space};

#[derive(Clone, Debug)]
enum Step {
    /// Stores `copy_count` messages. A high count fills blocks and forces the tail to merge.
    Add { space_index: usize, words: Vec<u8>, second: i64, copy_count: usize },
    /// Erases every `stride`th message.
    Erase { stride: usize },
}

#[derive(Clone)]
struct ModelMessage {
    id: RecordId,
    space_index: usize,
    words: Vec<u8>,
    second: i64,
}

fn build_space(index: usize) -> Space {
    Space::Group(format!("g{index}").parse().unwrap())
}

fn format_words(words: &[u8]) -> String {
    words.iter().map(|word| format!("w{word} ")).collect()
}

fn generate_step() -> impl Strategy<Value = Step> {
    let copy_count = prop_oneof![4 => 1..4usize, 1 => 400..900usize];
    let add = (0..3usize, prop::collection::vec(0..12u8, 1..14), 0..5i64, copy_count).prop_map(
        |(space_index, words, second, copy_count)| Step::Add {
            space_index,
            words,
            second,
            copy_count,
        },
    );
    let erase = (1..5usize).prop_map(|stride| Step::Erase { stride });
    prop_oneof![4 => add, 1 => erase]
}

fn apply_step(store: &Store, step_index: usize, step: Step, model: &mut Vec<ModelMessage>) {
    let mut ops = Vec::new();
    match step {
        Step::Add { space_index, words, second, copy_count } => {
            let space = build_space(space_index);
            let time = Timestamp::from_second(second).unwrap();
            for copy_index in 0..copy_count {
                let detail =
                    Detail::Message { session: "s".into(), role: Role::User, person: None };
                let mut content = Content::new(detail, format_words(&words), time.into());
                content.key = Some(format!("{step_index}/{copy_index}"));
                let id = content.id(&space);
                model.push(ModelMessage { id, space_index, words: words.clone(), second });
                ops.push(Op::put(space.clone(), content));
            }
        }
        Step::Erase { stride } => {
            for (index, message) in std::mem::take(model).into_iter().enumerate() {
                if index.is_multiple_of(stride) {
                    let space = build_space(message.space_index);
                    ops.push(Op::Erase { space, kind: Kind::Message, id: message.id });
                } else {
                    model.push(message);
                }
            }
        }
    }
    store.apply_changes(ops.into_iter().map(|op| EncodedChange::new(op).unwrap())).unwrap();
}

fn compute_expected_scores(messages: &[&ModelMessage], query_word: u8) -> BTreeMap<RecordId, f32> {
    let get_frequency = |message: &ModelMessage| {
        message.words.iter().filter(|word| **word == query_word).count() as f32
    };
    let matches: Vec<_> = messages.iter().filter(|message| get_frequency(message) > 0.0).collect();
    let message_count = messages.len() as f32;
    let doc_frequency = matches.len() as f32;
    let word_count: usize = messages.iter().map(|message| message.words.len()).sum();
    let mean_length = word_count as f32 / message_count;
    let idf = (1.0 + (message_count - doc_frequency + 0.5) / (doc_frequency + 0.5)).ln();

    let mut scores = BTreeMap::new();
    for message in matches {
        let frequency = get_frequency(message);
        let length_norm = 0.9 * (0.5 + 0.5 * message.words.len() as f32 / mean_length);
        scores.insert(message.id, idf * frequency * 1.9 / (frequency + length_norm));
    }
    scores
}

fn index_ids_by_ordinal(records: &[StoredRecord]) -> BTreeMap<u32, RecordId> {
    records.iter().map(|stored| (stored.slot.ordinal, stored.record.id)).collect()
}

/// Checks that the space's only session lists `messages` by time.
fn assert_session_order(
    matches: &SpaceMatches,
    ids: &BTreeMap<u32, RecordId>,
    mut messages: Vec<&ModelMessage>,
) {
    messages.sort_by_key(|message| message.second);
    let first_ordinal = *ids.keys().next().unwrap();
    let (session, position) = matches.doc_values_index.locate_in_session(first_ordinal).unwrap();
    let actual_ids = session.iter().map(|ordinal| ids[ordinal]);
    assert!(actual_ids.eq(messages.iter().map(|message| message.id)));
    assert_eq!(session[position], first_ordinal);
}

/// Searches spaces 0 and 1 for `word`. Space 2 must not affect the result.
fn assert_matches_model(
    store: &Store,
    index: &KeywordIndex,
    model: &[ModelMessage],
    word: u8,
) -> Result<()> {
    let searched_messages: Vec<_> =
        model.iter().filter(|message| message.space_index < 2).collect();
    let terms = QueryTerms::from_query(&format_words(&[word])).terms;
    store.read(|snapshot| {
        let space_ids = [0, 1].map(|index| snapshot.find_space_id(&build_space(index)).unwrap());
        let matches = index.find_matches(snapshot, space_ids.into_iter().flatten(), &terms)?;
        let idf = compute_idf(matches.doc_frequencies[0], matches.record_count);

        let mut actual_scores = BTreeMap::new();
        for space_matches in &matches.spaces {
            let space = space_matches.space;
            let records = snapshot.scan_records(space, 0..u32::MAX, None, usize::MAX)?;
            let ids = index_ids_by_ordinal(&records);
            for occurrence in space_matches.iter_occurrences(0) {
                let score = occurrence.term_score * idf;
                assert_eq!(actual_scores.insert(ids[&occurrence.ordinal], score), None);
            }
            let mut messages = searched_messages.clone();
            messages.retain(|message| space_ids[message.space_index] == Some(space));
            assert_session_order(space_matches, &ids, messages);
        }

        let expected_scores = compute_expected_scores(&searched_messages, word);
        assert!(actual_scores.keys().eq(expected_scores.keys()));
        assert!(actual_scores.iter().all(|(id, score)| (score - expected_scores[id]).abs() < 1e-3));
        Ok(())
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn index_matches_model_after_each_write(
        steps in prop::collection::vec((generate_step(), 0..12u8), 1..20),
    ) {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), StoreOptions::default()).unwrap();
        let warm_index = KeywordIndex::default();
        let mut model = Vec::new();
        for (step_index, (step, word)) in steps.into_iter().enumerate() {
            apply_step(&store, step_index, step, &mut model);
            assert_matches_model(&store, &warm_index, &model, word).unwrap();
        }
        assert_matches_model(&store, &KeywordIndex::default(), &model, 0).unwrap();
    }
}
