//! The ranking, filtering, masking and failure of a host's `MemoryLayer`.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use trilith::parts::{Candidate, Fault, MemoryLayer, Query};
use trilith::{Hit, Layer, Recall, RecordId, Session};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts};

type GatherResult = std::result::Result<Vec<Candidate>, Fault>;

struct MockLayer<F> {
    name: &'static str,
    gather: F,
}

impl<F: Fn() -> GatherResult + Send + Sync> MemoryLayer for MockLayer<F> {
    fn name(&self) -> &str {
        self.name
    }

    fn gather(&self, _: &Query) -> GatherResult {
        (self.gather)()
    }
}

fn create_layer(
    name: &'static str,
    gather: impl Fn() -> GatherResult + Send + Sync + 'static,
) -> Arc<dyn MemoryLayer> {
    Arc::new(MockLayer { name, gather })
}

/// A store with a layer named `wiki`, which returns `candidates` for every query.
fn create_store_with_candidates(candidates: Vec<Candidate>) -> Fixture {
    let layer = create_layer("wiki", move || Ok(candidates.clone()));
    Fixture::new().reopen_with(|builder| builder.layer(layer))
}

fn build_wiki_hit(text: &str) -> Hit {
    Hit::new(Layer::Host("wiki".into()), text)
}

/// Only `fair` and `exact` pass the relevance threshold.
fn build_wiki_candidates() -> Vec<Candidate> {
    let pages = [("fair", 0.2), ("exact", 0.99), ("unrelated", 0.0), ("broken", f32::NAN)];
    pages.map(|(text, relevance)| Candidate::judged(build_wiki_hit(text), relevance)).into()
}

#[test]
fn ranks_host_hits_with_stored_hits() -> Result {
    let memory = create_store_with_candidates(build_wiki_candidates());
    memory.main_agent().graph().log("The kiln is hot")?;
    assert_eq!(recall_texts(&memory.main_agent(), "kiln"), ["exact", "The kiln is hot", "fair"]);
    Ok(())
}

#[test]
fn skips_layer_for_session_that_cannot_read_shared_files() -> Result {
    let memory = create_store_with_candidates(build_wiki_candidates());
    memory.main_agent().graph().log("The kiln is hot")?;
    for session in [Session::direct("dm", "ana"), Session::room("r", "r"), Session::sandboxed("s")]
    {
        assert_eq!(recall_texts(&memory.main_agent().session(session), "kiln"), NO_TEXTS);
    }
    Ok(())
}

#[test]
fn reports_layer_that_hangs_fails_or_panics_as_degraded() -> Result {
    let (sender, receiver) = mpsc::channel::<()>();
    let receiver = Mutex::new(receiver);
    let block_until_sender_drops = move || Err(receiver.lock().unwrap().recv().unwrap_err().into());
    let memory = Fixture::new().reopen_with(|builder| {
        builder
            .layer(create_layer("hangs", block_until_sender_drops))
            .layer(create_layer("fails", || Err(Fault::transient("down"))))
            .layer(create_layer("panics", || panic!("a bug")))
            .layer(create_layer("wiki", || Ok(build_wiki_candidates())))
    });
    memory.main_agent().graph().log("The kiln is hot")?;

    let context = memory.main_agent().recall("kiln")?;
    let degraded_names: Vec<_> = context.degraded.iter().map(|degraded| &degraded.part).collect();
    assert_eq!(degraded_names, ["hangs", "fails", "panics"]);
    assert_eq!(context.hits.len(), 3);
    drop(sender);
    Ok(())
}

#[test]
fn applies_relevance_threshold_to_host_hit_with_id() {
    let hits = [
        (build_wiki_hit("relevant"), 0.8),
        (build_wiki_hit("irrelevant"), 0.02),
        (Hit::new(Layer::Graph, "irrelevant, with the label of a stored layer"), 0.0),
    ];
    let candidates = hits.map(|(mut hit, relevance)| {
        hit.id = Some(RecordId::from_bytes([7; 16]));
        Candidate::judged(hit, relevance)
    });
    let memory = create_store_with_candidates(candidates.into());
    assert_eq!(recall_texts(&memory.main_agent(), "kiln"), ["relevant"]);
}

#[test]
fn masks_every_field_of_host_hit() -> Result {
    let secret = "DB_PASSWORD=plum-4471";
    let mut hit = build_wiki_hit(&format!("Deploy with {secret}"));
    for field in [&mut hit.author, &mut hit.key, &mut hit.path, &mut hit.session] {
        *field = Some(secret.into());
    }
    let memory = create_store_with_candidates(vec![Candidate::judged(hit, 0.9)]);
    let context = memory.main_agent().recall(Recall::new("deploy").deadline(Duration::MAX))?;
    assert_eq!(context.hits[0].text, "Deploy with DB_PASSWORD=[REDACTED]");
    assert!(!serde_json::to_string(&context)?.contains("plum"));
    Ok(())
}

#[test]
fn filters_host_hit_with_id_by_time_range() -> Result {
    let other_store = Fixture::new();
    other_store.main_agent().graph().log("The ferry leaves at noon")?;
    let hit = other_store.main_agent().recall("ferry")?.hits.remove(0);
    let memory = create_store_with_candidates(vec![Candidate::judged(hit, 0.9)]);
    let agent = memory.main_agent();
    assert_eq!(recall_texts(&agent, Recall::new("ferry").since(parse_time("2026"))).len(), 1);
    assert_eq!(recall_texts(&agent, Recall::new("ferry").until(parse_time("2025"))), NO_TEXTS);
    Ok(())
}
