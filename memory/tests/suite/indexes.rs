//! The requirements on every vector index.
//!
//! The vectors are short, because an unoptimized build spends most of its time in HNSW's distances.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use trilith::parts::{Embedder, Fault, IndexQuery, VectorIndex};
use trilith::{Forget, Memory, Message, Recall, Session};

use crate::support::{
    Fixture, MockEmbedder, NO_TEXTS, Result, build_child_command, generate_random_vector,
    generate_similar_vector, get_child_store, iter_index_fixtures, parse_time, recall_texts,
    recall_top_text, scale_for_stress,
};
use crate::vectors::build_messages;

const DIMENSIONS: usize = 32;
/// A space uses its index only above 1,024 vectors.
const INDEXED_COUNT: u64 = 1_050;
/// The number of vectors of [`embed_in_clusters`] that are identical.
const DUPLICATE_COUNT: u64 = 100;

fn build_embedder(embed: fn(&str) -> Vec<f32>) -> impl Embedder {
    let embed = move |text: &str| Ok(embed(text)[..DIMENSIONS].to_vec());
    MockEmbedder { model: "short", dimensions: DIMENSIONS, embed }
}

/// Dogs lie near axis 0, and "zebra" near axis 1. Other texts are too far from both to be recalled,
/// but vary slightly along axis 0, because HNSW needs a gradient to follow.
fn embed_by_animal(text: &str) -> Vec<f32> {
    let mut vector = generate_random_vector(text);
    let is_dog = ["dog", "puppy", "hound"].iter().any(|word| text.contains(word));
    vector[0] = if is_dog { 15.0 } else { 0.4 * vector[0] };
    vector[1] = if text == "zebra" { 50.0 } else { 0.0 };
    vector
}

/// Gives `v7` and `q7` the same vector. The vectors form 30 tight clusters, after the duplicates.
fn embed_in_clusters(text: &str) -> Vec<f32> {
    match text[1..].parse::<u64>() {
        Ok(..DUPLICATE_COUNT) => generate_random_vector("duplicate"),
        Ok(number) => {
            generate_similar_vector(&(number % 30).to_string(), 0.9, &format!("#{number}"))
        }
        Err(_) => generate_random_vector(text),
    }
}

fn generate_texts(prefix: &str, numbers: Range<u64>) -> impl Iterator<Item = String> {
    numbers.map(move |number| format!("{prefix}{number}"))
}

/// Stores and embeds the message `vN` for each N in `numbers`.
fn fill_with_clusters(memory: Fixture, numbers: Range<u64>) -> Result<Fixture> {
    let memory = memory.with_embedder(build_embedder(embed_in_clusters));
    memory.owner_session().ingest(build_messages(generate_texts("v", numbers)))?;
    memory.drain()?;
    Ok(memory)
}

/// Stores "my puppy" after `filler_count` unrelated messages, and then adds the embedder.
fn fill_with_puppy(memory: Fixture, filler_count: u64) -> Result<Fixture> {
    let texts = generate_texts("filler ", 0..filler_count).chain(["my puppy".into()]);
    memory.owner_session().ingest(build_messages(texts))?;
    let memory = memory.with_embedder(build_embedder(embed_by_animal));
    assert_eq!(memory.status()?.awaiting_embedding, filler_count + 1);
    memory.drain()?;
    Ok(memory)
}

fn run_on_small_and_large_stores(test: fn(&Fixture) -> Result) -> Result {
    for filler_count in [2, INDEXED_COUNT] {
        for memory in iter_index_fixtures() {
            test(&fill_with_puppy(memory, filler_count)?)?;
        }
    }
    Ok(())
}

#[test]
fn results_are_equal_before_and_after_warming() -> Result {
    run_on_small_and_large_stores(|memory| {
        assert_eq!(recall_texts(&memory.owner_session(), "hound"), ["my puppy"]);
        memory.warm()?;
        assert_eq!(recall_texts(&memory.owner_session(), "hound"), ["my puppy"]);
        assert_eq!(recall_texts(&memory.owner_session(), "zebra"), NO_TEXTS);
        Ok(())
    })
}

#[test]
fn finds_a_vector_that_another_process_adds_after_warming() -> Result {
    run_on_small_and_large_stores(|memory| {
        memory.warm()?;
        let embedder = Arc::new(build_embedder(embed_by_animal));
        let other_memory = Memory::builder(memory.path()).embedder(embedder).open()?;
        let session = other_memory.agent("main")?.session(Session::local("other"));
        session.ingest(build_messages(["our dog".into()]))?;
        other_memory.drain()?;
        assert_eq!(recall_texts(&memory.owner_session(), "hound").len(), 2);
        Ok(())
    })
}

fn build_top_five_recall() -> Recall {
    Recall::new("hound").limit(5).without_floor()
}

#[track_caller]
fn assert_three_cats(texts: &[String]) {
    assert!(texts.len() == 3 && texts.iter().all(|text| text.contains("cat")), "{texts:?}");
}

#[test]
fn nearer_vectors_outside_the_scope_or_filter_displace_no_result() -> Result {
    let build_cats = || {
        generate_texts("cat ", 0..3)
            .map(|text| Message::new("old", "Ana", parse_time("2020"), text))
    };
    for memory in iter_index_fixtures() {
        let memory = memory.with_embedder(build_embedder(embed_by_animal));
        let [dog_owner, cat_owner, new_user] =
            ["x", "y", "z"].map(|user| memory.main_agent().session(Session::direct("dm", user)));
        dog_owner.ingest(build_messages(generate_texts("dog ", 0..INDEXED_COUNT)))?;
        dog_owner.ingest(build_cats())?;
        cat_owner.ingest(build_cats())?;
        memory.drain()?;
        memory.warm()?;

        assert_three_cats(&recall_texts(&cat_owner, build_top_five_recall()));
        let before_dogs = build_top_five_recall().until(parse_time("2021"));
        assert_three_cats(&recall_texts(&dog_owner, before_dogs));
        assert_eq!(recall_texts(&dog_owner, build_top_five_recall()).len(), 5);
        assert_eq!(recall_texts(&new_user, build_top_five_recall()), NO_TEXTS);
    }
    Ok(())
}

#[test]
fn nearer_erased_vectors_displace_no_result() -> Result {
    for memory in iter_index_fixtures() {
        let memory = memory.with_embedder(build_embedder(embed_by_animal));
        let agent = memory.main_agent();
        let headings: Vec<_> = generate_texts("# dog ", 0..INDEXED_COUNT).collect();
        agent.files().write("dogs.md", &headings.join("\n"))?;
        agent.files().write("cats.md", "# cat 0\n# cat 1\n# cat 2\n")?;
        memory.drain()?;
        memory.warm()?;
        agent.files().remove("dogs.md")?;
        assert_three_cats(&recall_texts(&agent, build_top_five_recall()));
    }
    Ok(())
}

#[test]
fn every_vector_is_its_own_nearest_neighbor() -> Result {
    // The scan discards codes by Hamming distance only in a space of more than 2,560.
    let vector_counts = [3_000, scale_for_stress(3_000, INDEXED_COUNT)];
    for (memory, vector_count) in iter_index_fixtures().zip(vector_counts) {
        let memory = fill_with_clusters(memory, 0..vector_count)?;
        memory.warm()?;
        for expected in (0..vector_count).step_by(scale_for_stress(7, 17) as usize) {
            let recall = Recall::new(format!("q{expected}")).limit(1);
            let actual: u64 = recall_top_text(&memory.owner_session(), recall)[1..].parse()?;
            let are_duplicates = actual.max(expected) < DUPLICATE_COUNT;
            assert!(actual == expected || are_duplicates, "q{expected} returned v{actual}");
        }
    }
    Ok(())
}

#[test]
fn store_of_three_vectors_finds_each() -> Result {
    for store_index in 0..scale_for_stress(500, 10) {
        let start = DUPLICATE_COUNT + 3 * store_index;
        for memory in iter_index_fixtures() {
            let memory = fill_with_clusters(memory, start..start + 3)?;
            memory.warm()?;
            for number in start..start + 3 {
                let text = recall_top_text(&memory.owner_session(), format!("q{number}"));
                assert_eq!(text, format!("v{number}"));
            }
        }
    }
    Ok(())
}

#[test]
fn damaged_codes_do_not_change_the_result() -> Result {
    for memory in iter_index_fixtures() {
        let memory = fill_with_clusters(memory, 0..INDEXED_COUNT)?;
        let connection = rusqlite::Connection::open(memory.path().join("memory.db"))?;
        connection
            .execute_batch("UPDATE column_blocks SET data = substr(data, 1, 100) WHERE col > 0")?;
        let memory = memory.with_embedder(build_embedder(embed_in_clusters));
        assert_eq!(recall_top_text(&memory.owner_session(), "q1000"), "v1000");
    }
    Ok(())
}

/// A host's index that proposes the same ordinals for every query.
struct FixedIndex(Range<u32>);

impl VectorIndex for FixedIndex {
    fn find_candidates(&self, _query: &IndexQuery<'_>) -> Vec<u32> {
        assert!(!self.0.is_empty(), "a bug in the host's index");
        self.0.clone().collect()
    }
}

fn reopen_with_index(memory: Fixture, index: FixedIndex) -> Fixture {
    let embedder = Arc::new(build_embedder(embed_by_animal));
    memory.reopen_with(|builder| builder.embedder(embedder).vector_index(Arc::new(index)))
}

#[test]
fn host_index_selects_the_candidates() -> Result {
    let memory = fill_with_puppy(Fixture::new(), INDEXED_COUNT)?;
    let memory = reopen_with_index(memory, FixedIndex(0..10));
    assert_eq!(recall_texts(&memory.owner_session(), "hound"), NO_TEXTS);
    let memory = reopen_with_index(memory, FixedIndex(1_000..2_000));
    assert_eq!(recall_texts(&memory.owner_session(), "hound"), ["my puppy"]);
    Ok(())
}

#[test]
fn erased_candidate_of_a_host_index_is_not_returned() -> Result {
    let memory = fill_with_puppy(Fixture::new(), INDEXED_COUNT)?;
    let memory = reopen_with_index(memory, FixedIndex(0..2_000));
    let context = memory.owner_session().recall("puppy")?;
    memory.forget(&Forget::Record(context.hits[0].id.unwrap()))?;
    assert_eq!(recall_texts(&memory.owner_session(), "hound"), NO_TEXTS);
    Ok(())
}

#[test]
fn scan_replaces_a_host_index_that_panics() -> Result {
    let memory = fill_with_puppy(Fixture::new(), INDEXED_COUNT)?;
    let memory = reopen_with_index(memory, FixedIndex(0..0));
    assert_eq!(recall_texts(&memory.owner_session(), "hound"), ["my puppy"]);
    Ok(())
}

const KILL_TEST_NAME: &str = "indexes::kill_during_a_rebuild_leaves_the_store_intact";
const KILL_TEST_CONFIG: &str =
    if cfg!(feature = "hnsw") { "vector_index = 'hnsw'" } else { "vector_index = 'scan'" };

/// Damages and rebuilds the codes and the index, and writes a byte to stderr after each round.
fn rebuild_until_killed(directory: &Path) -> Result {
    let connection = rusqlite::Connection::open(directory.join("memory.db"))?;
    loop {
        let builder =
            Memory::builder(directory).config(KILL_TEST_CONFIG.parse()?).background(false);
        let memory = builder.embedder(Arc::new(build_embedder(embed_in_clusters))).open()?;
        connection.execute_batch("UPDATE column_blocks SET data = x'' WHERE col > 0")?;
        assert!(memory.repair()?.rebuilt);
        memory.warm()?;
        memory.agent("main")?.session(Session::local("child")).recall("q7")?;
        eprint!(".");
    }
}

/// Kills a child process in its second round, and returns its stdout without the test harness's.
fn kill_rebuilding_child(directory: &Path) -> Result<String> {
    let mut child =
        build_child_command(KILL_TEST_NAME, directory).stderr(Stdio::piped()).spawn()?;
    child.stderr.as_mut().unwrap().read_exact(&mut [0])?;
    std::thread::sleep(Duration::from_millis(fastrand::u64(..300)));
    child.kill()?;
    let output = String::from_utf8(child.wait_with_output()?.stdout)?
        .replace(&format!("test {KILL_TEST_NAME} has been running for over 60 seconds"), "")
        .replace(&format!("test {KILL_TEST_NAME} ..."), "")
        .replace("running 1 test", "");
    Ok(output.trim().into())
}

/// Embeds only queries, so a vector that the kill has destroyed stays missing.
fn build_query_only_embedder() -> impl Embedder {
    let embed = |text: &str| {
        if !text.starts_with('q') {
            return Err(Fault::permanent("a stored text was embedded again"));
        }
        Ok(embed_in_clusters(text)[..DIMENSIONS].to_vec())
    };
    MockEmbedder { model: "short", dimensions: DIMENSIONS, embed }
}

fn list_file_names(directory: &Path) -> Result<BTreeSet<OsString>> {
    directory.read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
}

#[test]
fn kill_during_a_rebuild_leaves_the_store_intact() -> Result {
    if let Some(directory) = get_child_store() {
        return rebuild_until_killed(directory.as_ref());
    }
    let mut memory = fill_with_clusters(Fixture::with_config(KILL_TEST_CONFIG), 0..INDEXED_COUNT)?;
    let file_names = list_file_names(memory.path())?;
    for _ in 0..scale_for_stress(50, 3) {
        assert_eq!(kill_rebuilding_child(memory.path())?, "", "the library must not print");
        memory = memory.with_embedder(build_query_only_embedder());
        assert_eq!(recall_top_text(&memory.owner_session(), "q1000"), "v1000");
        memory.repair()?;
        assert_eq!(memory.drain()?.failed, 0);
        assert!(memory.check()?.faults.is_empty());
        assert_eq!(list_file_names(memory.path())?, file_names);
    }
    Ok(())
}
