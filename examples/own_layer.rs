//! Adds a ticket system to recall as a `MemoryLayer`. See `docs/layers.md`.
//!
//! `cargo run --example own_layer`

use std::sync::Arc;

use trilith::parts::{Candidate, Fault, MemoryLayer, Query};
use trilith::{Hit, Layer, Memory, Session};

/// A mock ticket system, with the key and the summary of each ticket. A real one would send a
/// request that times out at `query.deadline`.
struct Tickets(Vec<(&'static str, &'static str)>);

impl MemoryLayer for Tickets {
    fn name(&self) -> &str {
        "tickets"
    }

    fn gather(&self, query: &Query) -> Result<Vec<Candidate>, Fault> {
        let query_text = query.text.to_uppercase();
        let mut candidates = Vec::new();
        for &(key, summary) in &self.0 {
            if query_text.contains(key) {
                let mut hit =
                    Hit::new(Layer::Host(self.name().into()), format!("{key}: {summary}"));
                hit.key = Some(key.into());
                candidates.push(Candidate::judged(hit, 0.9));
            }
        }
        Ok(candidates)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tickets = Tickets(vec![("OPS-7712", "logins time out"), ("OPS-7713", "disk is full")]);
    let directory = tempfile::tempdir()?;
    let knox = Memory::builder(&directory).layer(Arc::new(tickets)).open()?.agent("knox")?;
    knox.graph().log("OPS-7712 began with the proxy upgrade")?;

    for hit in knox.recall("what do we know about OPS-7712?")?.hits {
        println!("{:.2} [{}] {}", hit.score, hit.layer, hit.text);
    }

    // By default, a layer serves only the handles that may read the shared files.
    let stranger = knox.session(Session::direct("chat-1", "telegram:4711"));
    println!("A stranger finds {} hits.", stranger.recall("OPS-7712")?.hits.len());
    Ok(())
}

#[test]
fn returns_only_ticket_named_in_query() -> Result<(), Fault> {
    let tickets = Tickets(vec![("OPS-7712", "logins time out"), ("OPS-7713", "disk is full")]);
    let candidates = tickets.gather(&Query::new("is ops-7713 fixed?"))?;
    assert_eq!(candidates.len(), 1);
    assert_eq!(candidates[0].hit.text, "OPS-7713: disk is full");
    Ok(())
}
