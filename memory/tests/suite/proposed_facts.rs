//! A proposed fact is stored masked, or counted as dropped.

use std::sync::Arc;

use trilith::parts::{Extractor, Fault, SourceText};
use trilith::{Fact, FactQuery};

use crate::support::{Fixture, Result};

struct FixedExtractor(Vec<Fact>);

impl Extractor for FixedExtractor {
    fn extract(&self, _: &SourceText<'_>) -> std::result::Result<Vec<Fact>, Fault> {
        Ok(self.0.clone())
    }
}

fn extract_from(text: &str, facts: impl Into<Vec<Fact>>) -> Result<Fixture> {
    let extractor = Arc::new(FixedExtractor(facts.into()));
    let memory = Fixture::new().reopen_with(|builder| builder.extractor(extractor));
    memory.main_agent().graph().log(text)?;
    memory.drain()?;
    Ok(memory)
}

fn count_facts(memory: &Fixture) -> Result<usize> {
    Ok(memory.main_agent().graph().facts(&FactQuery::default())?.len())
}

#[test]
fn inflected_names_are_kept() -> Result {
    for (text, subject, object) in [
        ("У Ирины дом в Казани", "Ирина", "Казань"),
        ("Marek mieszka w Warszawie", "Marek", "Warszawa"),
        ("Aino asuu Oulussa", "Aino", "Oulu"),
    ] {
        let memory = extract_from(text, [Fact::new(subject, "lives_in", object)])?;
        assert_eq!(count_facts(&memory)?, 1, "{text}");
    }
    Ok(())
}

#[test]
fn facts_without_support_in_the_text_are_counted_as_dropped() -> Result {
    let facts =
        ["lactose", "room 12", "room 120"].map(|object| Fact::new("Noor", "avoids", object));
    let memory = extract_from("Noor avoids milk and room 120", facts)?;
    let handler = memory.status()?.handlers.remove(0);
    assert_eq!((count_facts(&memory)?, &*handler.handler, handler.dropped), (1, "extract", 2));
    Ok(())
}

#[test]
fn long_text_keeps_more_than_64_facts() -> Result {
    let parts: Vec<_> = (0..100).map(|index| format!("part{index}")).collect();
    let text: String = parts.iter().map(|part| format!("The press contains {part}. ")).collect();
    let facts: Vec<_> = parts.iter().map(|part| Fact::new("press", "contains", part)).collect();
    assert_eq!(extract_from(&text, facts)?.main_agent().count(trilith::Kind::Assertion)?, 100);
    Ok(())
}

#[test]
fn secret_in_a_proposed_fact_is_masked() -> Result {
    let facts = [
        Fact::new("router", "password", "quince88x"),
        Fact::new("router", "uses DB_PASSWORD=medlar41z for", "label"),
    ];
    let memory = extract_from("The router has quince88x on its label", facts)?;
    let stored = format!("{:?}", memory.main_agent().list(trilith::Kind::Assertion, None, 10)?);
    assert_eq!(count_facts(&memory)?, 2);
    assert!(!stored.contains("quince88x") && !stored.contains("medlar41z"), "{stored}");
    Ok(())
}
