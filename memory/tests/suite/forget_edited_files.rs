//! Forgetting in files that a person has formatted, renamed or deleted.

use std::fs;

use trilith::RecordId;

use crate::support::{Fixture, Result};

const OLD_PATH: &str = "shared/patients.md";

fn create_store(text: &str) -> Result<(Fixture, RecordId)> {
    let memory = Fixture::new();
    memory.main_agent().shared().write("patients.md", text)?;
    let file_id = memory.main_agent().shared().id("patients.md")?;
    Ok((memory, file_id))
}

fn forget_words(text: &str, words: &str) -> Result<String> {
    let (memory, file_id) = create_store(text)?;
    memory.main_agent().forget_part(file_id, words)?;
    Ok(fs::read_to_string(memory.path().join(OLD_PATH))?)
}

#[test]
fn erases_words_in_underscore_emphasis() -> Result {
    let text = "- Ana Silva: gout\n- _Ana Silva_ called\n- __Ana Silva's__ chart\n- Rui\n";
    assert_eq!(forget_words(text, "Ana Silva")?, "- Rui\n");
    Ok(())
}

#[test]
fn keeps_identifier_that_contains_words() -> Result {
    assert_eq!(forget_words("- Silva\n- ana_silva_id\n", "Silva")?, "- ana_silva_id\n");
    Ok(())
}

#[test]
fn erases_words_next_to_colon() -> Result {
    let text = "- Silva called\n- patient:Silva\n- Silva:gout\n- Rui\n";
    assert_eq!(forget_words(text, "Silva")?, "- Rui\n");
    Ok(())
}

#[test]
fn erases_words_with_either_apostrophe() -> Result {
    for words in ["O'Neil", "O’Neil"] {
        assert_eq!(forget_words("- O'Neil called\n- O’Neil: gout\n- Rui\n", words)?, "- Rui\n");
    }
    Ok(())
}

#[test]
fn refuses_old_path_of_unindexed_rename() -> Result {
    let (memory, file_id) = create_store("- Kay has mumps\n- Rui has gout\n")?;
    fs::rename(memory.path().join(OLD_PATH), memory.path().join("shared/archive.md"))?;
    let agent = memory.main_agent();
    for result in [agent.forget(file_id), agent.forget_part(file_id, "mumps")] {
        let error = result.unwrap_err().to_string();
        assert!(error.contains("renamed to `archive.md`"), "{error}");
    }
    memory.rescan()?;
    agent.forget(agent.shared().id("archive.md")?)?;
    assert!(!memory.contains_on_disk("mumps"));
    Ok(())
}

#[test]
fn erases_deleted_file_next_to_unrelated_new_file() -> Result {
    let (memory, file_id) = create_store("- Kay has mumps\n")?;
    fs::remove_file(memory.path().join(OLD_PATH))?;
    memory.write_external_file("shared/hours.md", "Open from nine.\n");
    memory.main_agent().forget(file_id)?;
    assert!(!memory.contains_on_disk("mumps"));
    Ok(())
}
