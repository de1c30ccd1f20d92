//! Three agents use all three layers, and a customer can read none of them.
//!
//! `cargo run --example team`

use trilith::jiff::civil::date;
use trilith::{Fact, Handle, Memory, Recall, Session, Turn};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let memory = Memory::open(&directory)?;
    let main = memory.agent("main")?;
    let piper = memory.agent("piper")?;
    let knox = memory.agent("knox")?;

    // Layer 1: an agent's private Markdown.
    piper.note("Chased Acme twice today. Their bookkeeper is away until Monday.")?;

    // Layer 2: the team's Markdown, which only the orchestrator writes.
    let roster = "# Billing\nPiper handles invoices.\n\n# Security\nKnox handles security.\n";
    main.shared().write("roster.md", roster)?;

    // Layer 3: episodes and facts that every agent can find.
    let graph = piper.graph();
    graph.log("Acme's invoice 114 is overdue")?;
    graph.declare_single_valued("pays_by")?;
    graph.assert(Fact::new("Acme", "pays_by", "cheque").since(date(2023, 1, 1)))?;
    graph.assert(Fact::new("Acme", "pays_by", "wire").since(date(2025, 3, 1)))?;

    // A conversation: recall before the model answers, and capture after.
    let chat = piper.session(Session::local("cli-1"));
    let prompt = "How does Acme pay?";
    println!("What Piper's model is given for {prompt:?}:\n\n{}\n", chat.recall(prompt)?.render());
    chat.capture(Turn::new("run-1", prompt, "By wire, since March 2025."))?;

    print_top_hit("Knox", &knox, Recall::new("Who handles security?"))?;
    print_top_hit("Knox, as of 2024", &knox, Recall::new(prompt).as_of(date(2024, 6, 1)))?;
    print_top_hit("Piper", &piper, Recall::new("When is the bookkeeper back?"))?;
    print_top_hit("Knox", &knox, Recall::new("When is the bookkeeper back?"))?;
    let customer = piper.session(Session::direct("chat-9", "telegram:4711"));
    print_top_hit("A customer", &customer, Recall::new("Which invoices are overdue?"))?;
    Ok(())
}

fn print_top_hit(caller: &str, handle: &Handle, recall: Recall) -> trilith::Result<()> {
    println!("{caller}: {}", recall.query);
    match handle.recall(recall)?.hits.first() {
        Some(hit) => println!("  [{}] {}", hit.layer, hit.text.lines().last().unwrap_or_default()),
        None => println!("  (nothing)"),
    }
    Ok(())
}
