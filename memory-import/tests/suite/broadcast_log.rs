//! The `log.md` of the shared-memory skill.

use trilith::Kind;

use crate::support::{Counts, Fixture, Result, ZERO, sum_counts};

const PLAIN_LOG: &str = "[Shared Memory] 2026-02-01 09:05 status: green\n\
    [Shared Memory] 2026-02-01 10:00 info: ratio 3:1\n";
/// The same entries with Markdown, no-break spaces and one invalid line.
const FORMATTED_LOG: &str = "\u{feff}# Log\r\n\r\n\
    - **2026-02-01\u{a0}9:05** Status: green\r\n---\r\n\
    * [2026-02-01T10:00] [info]:\u{a0}ratio 3:1\r\nstray";

#[test]
fn reads_same_entries_in_any_formatting_or_encoding() {
    let fixture = Fixture::new();
    fixture.write_file("a/log.md", PLAIN_LOG);
    let utf16_bytes: Vec<_> = FORMATTED_LOG.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fixture.write_file("shared-memory/log.md", utf16_bytes);
    assert_eq!(sum_counts(&fixture.run_import("a/log.md")), Counts { added: 2, ..ZERO });
    assert_eq!(
        sum_counts(&fixture.run_import("shared-memory/log.md")),
        Counts { unchanged: 2, skipped: 1, ..ZERO }
    );
}

#[test]
fn reads_entry_time_in_configured_zone() -> Result {
    let fixture = Fixture::new();
    fixture.write_file("log.md", PLAIN_LOG);
    fixture.run_import("log.md");
    let broadcast = fixture.memory.agent("main")?.list(Kind::Broadcast, None, 1)?.remove(0).content;
    assert_eq!(broadcast.text, "green");
    assert_eq!(broadcast.at.to_string(), "2026-02-01T09:05:00+01:00");
    Ok(())
}

#[test]
fn imports_untagged_log_as_private_file() {
    let fixture = Fixture::new();
    fixture.write_file("journal/log.md", "2026-02-02 09:30 decision: resign");
    fixture.run_import("journal/log.md");
    assert!(fixture.recalls_word("main", "resign"));
    assert!(!fixture.recalls_word("piper", "resign"));
}
