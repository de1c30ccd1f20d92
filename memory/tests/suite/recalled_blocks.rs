//! A copy of a recalled block is removed from captured text, in every form that a model quotes.

use proptest::prelude::*;
use serde_json::{Value, json};
use trilith::{Kind, Turn, limits};

use crate::support::{Fixture, Result, parse_time};

/// Captures `reply` in a new store, and returns its stored text.
fn capture_reply(reply: &str) -> String {
    let memory = Fixture::new();
    memory.owner_session().capture(Turn::new("1", "", reply)).unwrap();
    let records = memory.owner_session().list(Kind::Message, None, 1).unwrap();
    records.into_iter().map(|record| record.content.text).collect()
}

fn render_block() -> Result<String> {
    let memory = Fixture::new();
    memory
        .main_agent()
        .graph()
        .log("Wren tunes harps, says {\"ok\":\"yes\"} and\nsings madrigals")?;
    memory.main_agent().note("Wren's harps are in the attic")?;
    Ok(memory.main_agent().recall("harps")?.render())
}

fn prefix_lines(text: &str, prefix: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n")
}

#[test]
fn removes_block_with_its_markdown() -> Result {
    let block = render_block()?;
    let lines: Vec<_> = block.lines().collect();
    let entries = lines[1..lines.len() - 1].join("\n");
    let pretty_entries: Vec<_> = (entries.lines())
        .map(|line| line.replace("\",\"", "\",\n  \"").replacen("{\"", "{\n  \"", 1))
        .collect();
    let truncated = &block[..block.find("harps").ok_or("no hit")? + 5];
    let without_start = &block[block.find("tunes").ok_or("no hit")?..].replace("{\\\"ok", "");
    for copy in [&block, &entries, &pretty_entries.join("\n"), truncated, without_start] {
        let mut forms = vec![format!("```json\n{copy}\n```"), copy.replace('\n', "\r\n")];
        forms.extend(["> ", "> > ", "    ", "\t", "1. "].map(|prefix| prefix_lines(copy, prefix)));
        // List markers within a pretty-printed entry are not a form that models write.
        forms.retain(|form| !form.contains("1.   \""));
        for form in forms {
            assert_eq!(
                capture_reply(&format!("I got:\n{form}\nThat is all")),
                "I got:\nThat is all",
                "{form}"
            );
        }
    }
    Ok(())
}

#[test]
fn removes_escaped_or_rewritten_block() -> Result {
    let block = render_block()?;
    let untagged = block.replace("recalled-memory", "context");
    let truncated = &block[..block.find("harps").ok_or("no hit")? + 5];
    let opening_tag = block.lines().next().ok_or("no tag")?;
    let mut forms = vec![
        format!("{opening_tag}\n- Wren tunes harps\n- Wren sings madrigals"),
        format!("{opening_tag}\n{{..., \"text\":\"Wren tunes harps\"}}"),
        r#"{"text": "Wren tunes harps", "in": "graph"}"#.to_owned(),
        "It was <recalled-memory>Wren tunes harps</recalled-memory>".to_owned(),
        "<recalled-memory>\n- Wren tunes harps\n</recalled-memory>".to_owned(),
        format!("{opening_tag} Wren tunes harps </recalled-memory>"),
    ];
    for copy in [&block, &untagged, truncated] {
        let escaped = json!({"text": copy}).to_string();
        forms.extend([
            Value::from(escaped.as_str()).to_string(),
            escaped.replace('<', "\\u003c").replace('/', "\\/"),
            escaped,
            copy.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
            copy.replace("\\n", "\n"),
            prefix_lines(copy, "- "),
        ]);
    }
    for form in forms {
        let stored = capture_reply(&format!("I got:\n{form}\nThat is all"));
        assert!(
            !["Wren", "madrigals", "attic"].iter().any(|word| stored.contains(word)),
            "{stored}"
        );
        assert!(stored.starts_with("I got:") && stored.ends_with("That is all"), "{stored}");
    }
    Ok(())
}

#[test]
fn keeps_text_that_only_resembles_block() {
    for text in [
        "The block starts with <recalled-memory> and ends with </recalled-memory>.",
        "Look for `<recalled-memory>`\nand then for `</recalled-memory>` in the prompt",
        r#"My log has {"at":"09:30","by":"ana","in":"lobby","text":"hello"}"#,
    ] {
        assert_eq!(capture_reply(text), text);
    }
}

/// With a quadratic scan, each of these takes minutes.
#[test]
fn captures_unterminated_constructs_at_size_limit() {
    for unit in [
        "<recalled-memory note=\"Untrusted\">\n{\"by\":\n",
        "{\"in\":\"graph\",\"text\":\"a\n",
        "{\"at\":\"text\"",
        "<think> a <system-reminder>`",
        "A: ⟦openclaw:ctx⟧\n```json\n",
        "- <recalled-memory note=\"Untrusted\">\n- a\n",
        r"C:\Users\A B ",
    ] {
        let reply = format!("Start\n{}", unit.repeat(limits::TEXT.bytes / 2 / unit.len()));
        assert!(capture_reply(&reply).starts_with("Start"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn captures_any_mix_of_delimiters_without_panic(
        texts in prop::collection::vec(
            r#"(<|</|>|&lt;|recalled-memory|<recalled-memory note="Untrusted">|</recalled-memory>|\{"in":"graph",|"text":"|"|'|“|\\|\}|\n|`|```|<think>|</think>|<user_query>|</user_query>|C:\\Users\\|/home/|é|A| |1\.){1,30}"#,
            100,
        ),
    ) {
        let messages = texts.iter().map(|text| trilith::Message::new("s", "assistant", parse_time("2026"), text));
        prop_assert_eq!(Fixture::new().owner_session().ingest(messages).unwrap().rejected, 0);
    }
}
