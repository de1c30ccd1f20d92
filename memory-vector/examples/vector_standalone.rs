//! Vector search with `trilith-vector` alone: first with the scan, then with HNSW.
//!
//! `cargo run --example vector_standalone`

use std::sync::Arc;

use trilith_vector::{Embedded, Embedder, Fault, HnswIndex, Result, VectorStore};

/// Embeds a text as its letter counts, so that a misspelled word is near the correct one.
/// A real program would use `LocalEmbedder` or a remote model.
struct LetterCounts;

impl Embedder for LetterCounts {
    fn model(&self) -> &str {
        "letter-counts"
    }

    fn dimensions(&self) -> usize {
        26
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Embedded>, Fault> {
        Ok(texts.iter().map(|text| count_letters(text).into()).collect())
    }
}

fn count_letters(text: &str) -> Vec<f32> {
    ('a'..='z').map(|letter| text.matches(letter).count() as f32).collect()
}

fn find_nearest_key(store: &VectorStore, query: &str) -> Result<String> {
    let nearest = store.search_text(query, 1)?.remove(0);
    println!("  {query:?} is nearest to {} ({:.2})", nearest.key, nearest.cosine);
    Ok(nearest.key)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let store = VectorStore::open(&directory, Arc::new(LetterCounts))?;
    store.insert_texts([("invoice", "overdue invoice"), ("kiln", "pottery kiln")])?;
    store.insert_vectors([("reminder", count_letters("overdue reminder"))])?;

    // An index is used only above 1,024 vectors.
    let mut random = fastrand::Rng::with_seed(1);
    let mut generate_vector = || [(); 26].map(|()| random.f32() - 0.5);
    store.insert_vectors((0..1_100).map(|index| (format!("random/{index}"), generate_vector())))?;

    println!("Scan of {} vectors:", store.count_vectors()?);
    assert_eq!(find_nearest_key(&store, "overdu invoise")?, "invoice");
    assert_eq!(find_nearest_key(&store, "potery kiln")?, "kiln");
    drop(store);

    println!("HNSW, after reopening:");
    let store = VectorStore::open(&directory, Arc::new(LetterCounts))?;
    let store = store.with_index(HnswIndex::default());
    store.warm_index()?;
    assert_eq!(find_nearest_key(&store, "overdu invoise")?, "invoice");

    // The graph still has this node, but results are read from the database.
    println!("After removing invoice:");
    assert!(store.remove_key("invoice")?);
    assert_eq!(find_nearest_key(&store, "overdu invoise")?, "reminder");
    Ok(())
}
