//! Keyword recall, with default settings and no embedder.

use trilith::{Error, Fact, Layer, Message, Recall, Signal, Turn, limits};

use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts, recall_top_text};

/// The ways to store a text.
#[derive(Clone, Copy, Debug)]
enum RecordType {
    PrivateFile,
    SharedFile,
    Episode,
    Fact,
    Message,
}

fn store_text(
    memory: &Fixture,
    record_type: RecordType,
    key: &str,
    text: &str,
) -> trilith::Result<()> {
    let agent = memory.main_agent();
    match record_type {
        RecordType::PrivateFile => agent.files().write(&format!("{key}.md"), text).map(drop),
        RecordType::SharedFile => agent.shared().write(&format!("{key}.md"), text).map(drop),
        RecordType::Episode => agent.graph().log(text).map(drop),
        RecordType::Fact => {
            agent.graph().assert(Fact::new(key, "is", "x").sentence(text)).map(drop)
        }
        RecordType::Message => memory.owner_session().capture(Turn::new(key, text, "")).map(drop),
    }
}

/// Each of `queries` has the index in `texts` of its expected top hit.
#[track_caller]
fn assert_top_hits_for_every_record_type(texts: &[&str], queries: &[(&str, usize)]) {
    for record_type in [
        RecordType::PrivateFile,
        RecordType::SharedFile,
        RecordType::Episode,
        RecordType::Fact,
        RecordType::Message,
    ] {
        let memory = Fixture::new();
        for (index, text) in texts.iter().enumerate() {
            store_text(&memory, record_type, &index.to_string(), text).unwrap();
        }
        for &(query, expected_index) in queries {
            let top_text = recall_top_text(&memory.owner_session(), query);
            assert_eq!(top_text, texts[expected_index], "{query}, stored as {record_type:?}");
        }
    }
}

/// A store with one record about Acme in each layer.
fn create_acme_store() -> Result<Fixture> {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.note("Acme rang")?;
    owner.shared().write("clients.md", "Acme is a client")?;
    owner.graph().log("Acme paid by wire")?;
    owner.capture(Turn::new("1", "Ask Acme", ""))?;
    Ok(memory)
}

#[test]
fn matches_non_latin_scripts() {
    assert_top_hits_for_every_record_type(
        &[
            "下周三在仓库盘点库存",
            "金庫の鍵は受付にある",
            "창고에서 열쇠를 찾았다",
            "พรุ่งนี้มีประชุมเรื่องงบประมาณ",
            "Встреча в Москве",
        ],
        &[
            ("仓库", 0),
            ("什么时候盘点？", 0),
            ("鍵", 1),
            ("鍵はどこ", 1),
            ("창고", 2),
            ("열쇠는", 2),
            ("งบประมาณ", 3),
            ("ประชุม", 3),
            ("ВСТРЕЧА", 4),
        ],
    );
}

#[test]
fn treats_operator_syntax_as_text() {
    let queries = [
        "what's Mira's kiln (temp)?",
        "kiln: \"hot",
        "NOT kiln*",
        "'; DROP TABLE kiln --",
        "kiln\0%_",
    ];
    assert_top_hits_for_every_record_type(
        &["Mira's kiln runs at 1240 C"],
        &queries.map(|query| (query, 0)),
    );
}

#[test]
fn matches_identifier_whole_or_in_part() {
    let texts =
        ["OPS-7713 took 7712 ms", "OPS-7712 broke load_user_prefs in v3.14.2, see src/net/dial.rs"];
    let identifiers =
        ["OPS-7712", "load_user_prefs", "v3.14.2", "src/net/dial.rs", "user prefs", "dial.rs"];
    let quoted_identifiers = identifiers.map(|identifier| format!("\"{identifier}\""));
    let mut queries = vec![("ops-7713", 0)];
    queries.extend(identifiers.map(|query| (query, 1)));
    queries.extend(quoted_identifiers.iter().map(|query| (query.as_str(), 1)));
    assert_top_hits_for_every_record_type(&texts, &queries);
}

#[test]
fn matches_query_with_different_wording() {
    assert_top_hits_for_every_record_type(
        &["Invoices are approved by Odile", "Teo bought two knives", "The café closes at six"],
        &[
            ("could you remind me who approves an invoice", 0),
            ("did anyone buy a knife?", 1),
            ("CAFE hours", 2),
        ],
    );
}

#[test]
fn recalls_only_for_query_with_matching_topic() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    owner.capture(Turn::new("1", "Hello! Good morning, thanks, go on", "I jog each morning"))?;
    for query in
        ["", "???", "hello", "Hey, how are you?", "good morning", "ok thanks, go on", "zebra"]
    {
        assert_eq!(recall_texts(&owner, query), NO_TEXTS, "{query}");
    }
    assert!(!recall_texts(&owner, "what do I do in the morning?").is_empty());
    Ok(())
}

#[test]
fn threshold_excludes_match_on_frequent_term_alone() -> Result {
    let memory = Fixture::new();
    let agent = memory.main_agent();
    for number in 0..40 {
        agent.graph().log(format!("Meeting {number} took place"))?;
    }
    agent.graph().log("The audit meeting moved")?;
    assert_eq!(recall_texts(&agent, "audit meeting"), ["The audit meeting moved"]);
    assert_eq!(recall_texts(&agent, Recall::new("audit meeting").without_floor()).len(), 10);
    Ok(())
}

#[test]
fn finds_answer_by_question_that_was_ingested_later() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    let build_message = |minute: u32, speaker, text| {
        Message::new("s", speaker, parse_time(&format!("2026-01-01T10:{minute:02}")), text)
    };
    let answer = "Biscuit, after the snack";
    let later_messages = (10..20).map(|minute| build_message(minute, "Ana", "Nice weather"));
    owner.ingest([build_message(2, "Ben", answer)].into_iter().chain(later_messages))?;
    owner.ingest([build_message(1, "Ana", "What did you name your parrot?")])?;
    assert_eq!(recall_top_text(&owner, "What is Ben's parrot named?"), answer);
    Ok(())
}

#[test]
fn ranks_named_speaker_or_agent_first() -> Result {
    let memory = Fixture::new();
    let owner = memory.owner_session();
    for name in ["Ana", "Ben"] {
        owner.ingest([Message::new(name, name, parse_time("2026"), "I grow tomatoes")])?;
        memory.agent(&format!("{name}bot"))?.graph().log("The invoice is wrong")?;
    }
    for (query, expected_author) in [
        ("What does Ana grow?", "Ana"),
        ("What does Ben grow?", "Ben"),
        ("What did Anabot find about that invoice?", "anabot"),
        ("What did Benbot find about that invoice?", "benbot"),
    ] {
        assert_eq!(owner.recall(query)?.hits[0].author.as_deref(), Some(expected_author));
    }
    Ok(())
}

#[test]
fn ranks_all_layers_in_one_list() -> Result {
    let memory = create_acme_store()?;
    let hits = memory.owner_session().recall("Acme")?.hits;
    let scores: Vec<_> = hits.iter().map(|hit| hit.score).collect();
    assert_eq!(scores.len(), 4);
    assert!(scores.is_sorted_by(|left, right| left >= right), "{scores:?}");
    assert!(scores.iter().all(|score| 0.4 < *score && *score < 1.0), "{scores:?}");
    Ok(())
}

#[test]
fn explains_score_by_signal() -> Result {
    let memory = create_acme_store()?;
    let hits = memory.owner_session().recall(Recall::new("Acme").explain())?.hits;
    assert!(
        hits[0].explain.iter().any(|reason| reason.signal == Signal::Bm25 && reason.points > 0.0)
    );
    Ok(())
}

#[test]
fn searches_only_requested_layers() -> Result {
    let memory = create_acme_store()?;
    for layer in [Layer::Private, Layer::Shared, Layer::Graph, Layer::Conversation] {
        let hits = memory.owner_session().recall(Recall::new("Acme").layers([layer.clone()]))?.hits;
        assert_eq!(hits.into_iter().map(|hit| hit.layer).collect::<Vec<_>>(), [layer]);
    }
    Ok(())
}

#[test]
fn matches_question_at_end_of_long_prompt() -> Result {
    let memory = Fixture::new();
    memory.main_agent().graph().log("The kiln is hot")?;
    let pasted_text: String = (0..5_000).map(|number| format!("word{number} ")).collect();
    let recall = Recall::new(pasted_text + "and the kiln?").limit(usize::MAX);
    assert_eq!(recall_top_text(&memory.main_agent(), recall), "The kiln is hot");
    Ok(())
}

#[test]
fn rejects_query_over_size_limit() {
    let result = Fixture::new().main_agent().recall("x".repeat(limits::QUERY.bytes + 1));
    assert!(matches!(result, Err(Error::TooLarge { what: "query", .. })));
}
