//! A file write is all or nothing, and its cost in records is bounded.

use std::fs;

use proptest::prelude::*;
use trilith::record::Detail;
use trilith::{Handle, Kind, RecordId};

use crate::support::{Fixture, Result};

/// Makes every transaction that runs `statement`, such as `DELETE ON table`, fail until it is dropped.
pub struct FailingStatement(rusqlite::Connection);

impl FailingStatement {
    pub fn install(memory: &Fixture, statement: &str) -> Result<Self> {
        let connection = rusqlite::Connection::open(memory.path().join("memory.db"))?;
        connection.execute_batch(&format!(
            "CREATE TRIGGER failure BEFORE {statement} BEGIN SELECT RAISE(ABORT, 'injected'); END"
        ))?;
        Ok(Self(connection))
    }

    /// The last statement of every write transaction.
    pub fn install_before_commit(memory: &Fixture) -> Result<Self> {
        Self::install(memory, "UPDATE ON store")
    }
}

impl Drop for FailingStatement {
    fn drop(&mut self) {
        self.0.execute_batch("DROP TRIGGER failure").unwrap();
    }
}

#[test]
fn failed_write_changes_no_file() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("plan.md", "by rail")?;
    let _failure = FailingStatement::install_before_commit(&memory)?;

    assert!(main.shared().write("plan.md", "by sea").is_err());
    assert!(main.shared().append("plan.md", "or by air").is_err());
    assert!(main.shared().remove("plan.md").is_err());
    assert!(main.shared().write("new/route.md", "north").is_err());
    assert!(main.note("booked").is_err());
    assert_eq!(fs::read_to_string(memory.path().join("shared/plan.md"))?, "by rail");
    assert_eq!(memory.path().join("shared").read_dir()?.count(), 1);
    assert!(!memory.path().join("agents").exists());
    Ok(())
}

#[test]
fn append_keeps_encoding_and_line_ends() -> Result {
    let encode = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let memory = Fixture::new();
    memory.write_external_file("shared/list.md", encode("\u{feff}eggs\r\nmilk"));
    memory.main_agent().shared().append("list.md", "thé\nrice")?;
    let expected = encode("\u{feff}eggs\r\nmilk\r\nthé\r\nrice\r\n");
    assert_eq!(fs::read(memory.path().join("shared/list.md"))?, expected);
    Ok(())
}

#[test]
fn append_rewrites_only_the_last_passage() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let text: String = (0..50).map(|index| format!("# Day {index}\nRain\n")).collect();
    main.files().write("weather.md", &text)?;
    let before = main.list(Kind::Chunk, None, usize::MAX)?;
    main.files().append("weather.md", "Then sun")?;
    let after = main.list(Kind::Chunk, None, usize::MAX)?;
    assert_eq!(after.iter().filter(|record| !before.contains(record)).count(), 1);
    Ok(())
}

#[test]
fn passage_count_is_bounded_by_file_size() -> Result {
    let memory = Fixture::new();
    memory.main_agent().files().write("outline.md", &"## x\n".repeat(20_000))?;
    assert!(memory.main_agent().count(Kind::Chunk)? < 2_500);
    Ok(())
}

fn list_passages(handle: &Handle) -> Vec<(RecordId, String, Detail)> {
    let records = handle.list(Kind::Chunk, None, usize::MAX).unwrap().into_iter();
    let mut passages: Vec<_> =
        records.map(|record| (record.id, record.content.text, record.content.detail)).collect();
    passages.sort_by_key(|(id, ..)| *id);
    passages
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(crate::support::scale_for_stress(500, 12) as u32))]

    #[test]
    fn appends_index_like_one_write(
        lines in prop::collection::vec("# Same\nsame|## Deep|```|===|- item\n  more|password: hunter22x|(tick ){200}|[a-z]{1,9}", 1..16),
    ) {
        let (appended, written) = (Fixture::new(), Fixture::new());
        for line in &lines {
            appended.main_agent().files().append("log.md", line).unwrap();
        }
        written.write_external_file("agents/main/log.md", fs::read(appended.path().join("agents/main/log.md")).unwrap());
        written.rescan().unwrap();
        prop_assert_eq!(list_passages(&appended.main_agent()), list_passages(&written.main_agent()));
        prop_assert_eq!(appended.check().unwrap().faults, [""; 0]);
    }
}
