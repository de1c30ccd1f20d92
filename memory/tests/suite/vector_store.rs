//! `trilith-vector`'s standalone `VectorStore`.

use std::sync::{Arc, Mutex};

use trilith_vector::{Error, Fault, IndexQuery, VectorIndex, VectorStore};

use crate::support::{Result, contains_text, generate_random_vector, mock_embedder};

const EAST: [f32; 2] = [1.0, 0.0];
const NORTH: [f32; 2] = [0.0, 1.0];

/// The embedder rejects the text "invalid".
fn open_text_store(directory: &tempfile::TempDir) -> Result<VectorStore> {
    let embedder = mock_embedder(|text| match text {
        "invalid" => Err(Fault::permanent("rejected")),
        _ => Ok(generate_random_vector(text)),
    });
    Ok(VectorStore::open(directory, Arc::new(embedder))?)
}

fn search_keys(store: &VectorStore, query: &[f32]) -> Result<Vec<String>> {
    let neighbors = store.search_vector(query, usize::MAX)?;
    Ok(neighbors.into_iter().map(|neighbor| neighbor.key).collect())
}

#[test]
fn finds_texts_after_reopening() -> Result {
    let directory = tempfile::tempdir()?;
    open_text_store(&directory)?.insert_texts([("a", "the kiln"), ("b", "the bees")])?;
    let nearest = open_text_store(&directory)?.search_text("the bees", 1)?.remove(0);
    assert_eq!((&*nearest.key, &*nearest.text), ("b", "the bees"));
    assert!((nearest.cosine - 1.0).abs() < 0.01);
    Ok(())
}

#[test]
fn last_vector_of_a_key_wins() -> Result {
    let directory = tempfile::tempdir()?;
    let store = VectorStore::open_without_embedder(&directory, 2)?;
    store.insert_vectors([("a", EAST), ("b", [1.0, 1.0])])?;
    store.insert_vectors([("a", [2.0, 0.0]), ("a", NORTH)])?;
    assert_eq!(search_keys(&store, &EAST)?, ["b", "a"]);
    assert_eq!(store.count_vectors()?, 2);
    Ok(())
}

#[test]
fn removed_text_is_erased_from_disk() -> Result {
    let directory = tempfile::tempdir()?;
    let store = open_text_store(&directory)?;
    store.insert_texts([("a", "my axolotl")])?;
    assert!(contains_text(directory.path(), "axolotl"));
    assert!(store.remove_key("a")?);
    assert!(!contains_text(directory.path(), "axolotl"));
    assert!(store.search_text("my axolotl", 1)?.is_empty());
    Ok(())
}

#[test]
fn removed_key_can_be_inserted_again() -> Result {
    let directory = tempfile::tempdir()?;
    let store = VectorStore::open_without_embedder(&directory, 2)?;
    store.insert_vectors([("a", EAST)])?;
    assert!(store.remove_key("a")?);
    assert!(!store.remove_key("a")?);
    store.insert_vectors([("a", NORTH)])?;
    assert_eq!(search_keys(&store, &NORTH)?, ["a"]);
    Ok(())
}

#[test]
fn invalid_vector_fails_the_whole_insert() -> Result {
    let directory = tempfile::tempdir()?;
    let store = VectorStore::open_without_embedder(&directory, 2)?;
    for invalid_vector in [vec![1.0], vec![f32::NAN, 1.0]] {
        let result = store.insert_vectors([("a", EAST.to_vec()), ("b", invalid_vector)]);
        assert!(matches!(result, Err(Error::Invalid { .. })));
    }
    assert_eq!(store.count_vectors()?, 0);
    Ok(())
}

#[test]
fn rejected_text_fails_the_whole_insert() -> Result {
    let directory = tempfile::tempdir()?;
    let store = open_text_store(&directory)?;
    let error = store.insert_texts([("a", "the kiln"), ("b", "invalid")]).unwrap_err();
    assert!(error.to_string().contains("key `b`"), "{error}");
    assert_eq!(store.count_vectors()?, 0);
    Ok(())
}

#[test]
fn opening_with_another_model_fails() -> Result {
    let directory = tempfile::tempdir()?;
    VectorStore::open_without_embedder(&directory, 2)?;
    let result = VectorStore::open_without_embedder(&directory, 3);
    assert!(matches!(result, Err(Error::Invalid { .. })));
    Ok(())
}

/// An index that copies the vectors once, and so becomes stale.
#[derive(Default)]
struct StaleIndex(Mutex<Vec<(u32, Vec<f32>)>>);

impl VectorIndex for StaleIndex {
    fn find_candidates(&self, query: &IndexQuery<'_>) -> Vec<u32> {
        let mut vectors = self.0.lock().unwrap();
        if vectors.is_empty() {
            *vectors =
                query.space.load_vectors(&Vec::from_iter(query.space.iter_ordinals())).unwrap();
        }
        let northern_vectors = vectors.iter().filter(|(_, vector)| vector[1] > 0.5);
        northern_vectors.map(|(ordinal, _)| *ordinal).collect()
    }
}

#[test]
fn stale_index_does_not_return_a_removed_key() -> Result {
    let directory = tempfile::tempdir()?;
    let store =
        VectorStore::open_without_embedder(&directory, 2)?.with_index(StaleIndex::default());
    store.insert_vectors((0..1_050).map(|index| (index.to_string(), EAST)))?;
    store.insert_vectors([("north", NORTH), ("northeast", [1.0, 1.0])])?;
    assert_eq!(search_keys(&store, &NORTH)?, ["north", "northeast"]);
    store.remove_key("north")?;
    assert_eq!(search_keys(&store, &NORTH)?, ["northeast"]);
    Ok(())
}
