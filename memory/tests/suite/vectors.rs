//! Semantic recall, and failing embedders.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use trilith::parts::{Embedded, Embedder, Fault};
use trilith::{Forget, Kind, Message, Recall, Turn};

use crate::support::{
    Fixture, MockEmbedder, Result, dog_synonym_embedder, generate_random_vector,
    generate_similar_vector, mock_embedder, parse_time, recall_texts, recall_top_text,
};

pub fn build_messages(texts: impl IntoIterator<Item = String>) -> impl Iterator<Item = Message> {
    texts.into_iter().map(|text| Message::new(&text, "Ana", parse_time("2026"), &text))
}

#[test]
fn keyword_hit_outranks_moderately_similar_vectors() -> Result {
    let router = "the spare router is called ZQ9K";
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        Ok(if text == "ZQ9K" {
            generate_random_vector("query")
        } else {
            generate_similar_vector("query", if text == router { 0.0 } else { 0.6 }, text)
        })
    }));
    for number in 0..50 {
        memory.main_agent().graph().log(format!("network note {number}"))?;
    }
    memory.main_agent().graph().log(router)?;
    memory.drain()?;
    assert_eq!(recall_top_text(&memory.main_agent(), Recall::new("ZQ9K").limit(3)), router);
    Ok(())
}

#[test]
fn unembedded_record_can_rank_first_by_keyword() -> Result {
    let memory = Fixture::new().with_embedder(dog_synonym_embedder());
    memory.main_agent().graph().log("The dog barks")?;
    memory.drain()?;
    memory.main_agent().graph().log("The dog licence is due")?;
    assert_eq!(recall_top_text(&memory.main_agent(), "dog licence"), "The dog licence is due");
    Ok(())
}

#[test]
fn long_line_is_embedded_within_the_input_limit() -> Result {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| match text.len() {
        ..=2_000 => Ok(generate_random_vector(text)),
        _ => Err(Fault::permanent("too long")),
    }));
    let line = "漢🙂é".repeat(22_000) + " quokka";
    memory.owner_session().files().write("long.md", &line)?;
    memory.owner_session().capture(Turn::new("1", &line, ""))?;
    assert_eq!(memory.drain()?.failed, 0);
    assert_eq!(memory.status()?.embedded, memory.owner_session().count(Kind::Chunk)? + 1);
    let texts = recall_texts(&memory.owner_session(), "quokka");
    assert_eq!(texts.iter().filter(|text| text.ends_with("quokka")).count(), 2);
    assert!(!recall_texts(&memory.owner_session(), line).is_empty());
    Ok(())
}

#[test]
fn blocked_embedder_degrades_recall_to_keywords() -> Result {
    let (release, blocker) = mpsc::channel::<()>();
    let blocker = Mutex::new(blocker);
    let memory = Fixture::new().with_embedder(mock_embedder(move |_| {
        Err(blocker.lock().unwrap().recv().unwrap_err().into())
    }));
    memory.main_agent().graph().log("The kiln is hot")?;
    // More recalls than the embedder has threads.
    for deadline_ms in [300].into_iter().chain([5; 12]) {
        let mut recall = Recall::new("kiln");
        recall.deadline_ms = deadline_ms;
        let context = memory.main_agent().recall(recall)?;
        assert_eq!((context.hits.len(), &*context.degraded[0].part), (1, "embedder"));
    }
    drop(release);
    Ok(())
}

#[test]
fn files_are_embedded_after_an_outage() -> Result {
    let is_down = Arc::new(AtomicBool::new(true));
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        if is_down.swap(false, SeqCst) {
            return Err(Fault::transient("down"));
        }
        Ok(generate_random_vector(text))
    }));
    for number in 0..10 {
        memory.write_external_file(&format!("shared/{number}.md"), "text");
    }
    memory.rescan()?;
    assert_eq!(memory.drain()?.fault, Some(Fault::transient("down")));
    assert_eq!((memory.status()?.awaiting_embedding, memory.status()?.jobs.pending), (10, 1));
    memory.advance_hours(1);
    memory.drain()?;
    assert_eq!((memory.status()?.embedded, memory.status()?.jobs.pending), (10, 0));
    Ok(())
}

/// Stores four messages. The vectors of "nan" and "short" are invalid.
fn open_with_invalid_vectors() -> Result<Fixture> {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| {
        Ok(match text {
            "nan" => vec![f32::NAN; 256],
            "short" => vec![1.0],
            "zero" => vec![0.0; 256],
            _ => generate_random_vector(text),
        })
    }));
    let texts = ["nan", "short", "zero", "usable"].map(String::from);
    memory.owner_session().ingest(build_messages(texts))?;
    memory.drain()?;
    Ok(memory)
}

#[test]
fn invalid_vector_dead_letters_only_its_record() -> Result {
    let status = open_with_invalid_vectors()?.status()?;
    assert_eq!((status.embedded, status.awaiting_embedding, status.jobs.dead), (2, 2, 2));
    Ok(())
}

#[test]
fn invalid_query_vector_degrades_recall_to_keywords() -> Result {
    let memory = open_with_invalid_vectors()?;
    for (query, degraded_count) in [("nan", 1), ("short", 1), ("zero", 0), ("usable", 0)] {
        let context = memory.owner_session().recall(query)?;
        assert_eq!((&*context.hits[0].text, context.degraded.len()), (query, degraded_count));
    }
    Ok(())
}

#[test]
fn erasure_clears_the_embedding_cache() -> Result {
    let call_count = Arc::new(AtomicUsize::new(0));
    let embedder_call_count = Arc::clone(&call_count);
    let memory = Fixture::new().with_embedder(mock_embedder(move |text| {
        embedder_call_count.fetch_add(1, SeqCst);
        Ok(generate_random_vector(text))
    }));
    let agent = memory.main_agent();
    agent.graph().log("The kiln is cold")?;
    let id = agent.graph().log("The kiln is hot")?.id;
    recall_texts(&agent, "kiln");
    recall_texts(&agent, "kiln");
    assert_eq!(call_count.load(SeqCst), 1);
    memory.forget(&Forget::Record(id))?;
    recall_texts(&agent, "kiln");
    assert_eq!(call_count.load(SeqCst), 2);
    Ok(())
}

#[test]
fn vectors_of_different_models_are_never_compared() -> Result {
    let build_embedder = |model, dimensions| MockEmbedder {
        model,
        dimensions,
        embed: move |text: &str| {
            let axis = if text.contains("kiln") || text == "oven" { 0 } else { 1 + text.len() % 7 };
            Ok((0..dimensions).map(|dimension| f32::from(dimension == axis)).collect())
        },
    };
    let mut memory = Fixture::new();
    memory.main_agent().graph().log("The kiln is hot")?;
    for (name, dimensions, retained_count) in [("a", 8, 0), ("b", 16, 0), ("c", 8, 0), ("b", 16, 1)]
    {
        memory = memory.with_embedder(build_embedder(name, dimensions));
        assert_eq!(memory.status()?.awaiting_embedding, 1 - retained_count as u64);
        assert_eq!(recall_texts(&memory.main_agent(), "oven").len(), retained_count);
        assert_eq!(recall_texts(&memory.main_agent(), "kiln").len(), 1);
        memory.drain()?;
        assert_eq!(recall_texts(&memory.main_agent(), "oven").len(), 1);
    }
    Ok(())
}

#[test]
fn process_without_an_embedder_enqueues_embedding_jobs() -> Result {
    let memory = Fixture::new().with_embedder(dog_synonym_embedder()).reopen_store();
    memory.main_agent().graph().log("my puppy")?;
    let memory = memory.with_embedder(dog_synonym_embedder());
    memory.drain()?;
    assert_eq!(recall_texts(&memory.main_agent(), "hound"), ["my puppy"]);
    Ok(())
}

#[test]
fn missing_model_degrades_recall_to_keywords() -> Result {
    let memory = Fixture::with_config("model = 'nowhere'");
    memory.main_agent().graph().log("The kiln is hot")?;
    let context = memory.main_agent().recall("kiln")?;
    assert!(context.hits.len() == 1 && context.degraded[0].reason.contains("nowhere"));
    Ok(())
}

#[test]
fn model_with_a_high_baseline_recalls_no_unrelated_text() -> Result {
    let memory = Fixture::new().with_embedder(mock_embedder(|text| {
        let topic = if text.contains("puppy") || text == "hound" { "dogs" } else { text };
        Ok(generate_similar_vector("everything", 0.9, topic))
    }));
    for text in ["my puppy", "the kiln"] {
        memory.main_agent().graph().log(text)?;
    }
    memory.drain()?;
    assert_eq!(recall_texts(&memory.main_agent(), "hound"), ["my puppy"]);
    Ok(())
}

/// Gives one vector to all texts with "pet", and one to all words with the same initial.
struct InitialLetterEmbedder;

impl Embedder for InitialLetterEmbedder {
    fn model(&self) -> &str {
        "by-word"
    }

    fn dimensions(&self) -> usize {
        256
    }

    fn embed(&self, texts: &[&str]) -> std::result::Result<Vec<Embedded>, Fault> {
        let embed_text = |text: &&str| Embedded {
            vector: generate_random_vector(if text.contains("pet") { "pets" } else { text }),
            words: text
                .split(' ')
                .map(|word| (word.into(), generate_random_vector(&word[..1])))
                .collect(),
        };
        Ok(texts.iter().map(embed_text).collect())
    }
}

#[test]
fn word_vectors_break_ties_between_equal_text_vectors() -> Result {
    let memory = Fixture::new().with_embedder(InitialLetterEmbedder);
    for text in ["pet cat", "pet husky", "pet newt"] {
        memory.main_agent().graph().log(text)?;
    }
    memory.drain()?;
    assert_eq!(recall_top_text(&memory.main_agent(), "did pet hound"), "pet husky");
    Ok(())
}
