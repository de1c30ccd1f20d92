//! The section in `AGENTS.md`, and the starter files.

use std::fs::read_to_string;

use trilith_import::setup::{self, Instructions};

use crate::support::{Fixture, Result};

const ORIGINAL_TEXTS: [&str; 3] = ["", "# Me\n", "\u{feff}# Me\r\nno last line break"];

fn create_instructions(fixture: &Fixture, text: &str) -> Result<Instructions> {
    fixture.write_file("workspace/AGENTS.md", text);
    Ok(setup::find_instructions(&fixture.resolve_path("workspace"), "piper")?.remove(0))
}

#[test]
fn updates_section_in_place() -> Result {
    let fixture = Fixture::new();
    for original_text in ORIGINAL_TEXTS {
        let instructions = create_instructions(&fixture, original_text)?;
        assert!(instructions.write_section(None)?);
        assert!(!instructions.write_section(None)?);
        assert!(instructions.write_section(Some("/it's".as_ref()))?);
        let text = read_to_string(&instructions.file)?;
        assert!(text.starts_with(original_text));
        assert!(text.contains(r"trilith --store '/it'\''s' --agent piper log"));
        assert_eq!(text.matches("## Memory").count(), 1);
    }
    Ok(())
}

#[test]
fn removing_section_restores_original_bytes() -> Result {
    let fixture = Fixture::new();
    for original_text in ORIGINAL_TEXTS {
        let instructions = create_instructions(&fixture, original_text)?;
        instructions.write_section(None)?;
        instructions.write_section(Some("/store".as_ref()))?;
        assert!(instructions.remove_section()?);
        assert!(!instructions.remove_section()?);
        assert_eq!(read_to_string(&instructions.file)?, original_text);
    }
    Ok(())
}

#[test]
fn creates_only_missing_starter_files() -> Result {
    let fixture = Fixture::new();
    fixture.memory.agent("main")?.shared().write("user.md", "mine")?;
    assert_eq!(setup::add_starter_files(&fixture.memory)?, ["roster.md", "systems.md"]);
    Ok(())
}
