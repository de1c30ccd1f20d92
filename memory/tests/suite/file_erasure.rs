//! A forget erases exactly the selected text from a file, and that text stays erased.

use std::fs;
use std::path::PathBuf;

use trilith::{Agent, Forget, Kind, Mount, RecordId, Space};

use crate::file_writes::FailingStatement;
use crate::support::{Fixture, NO_TEXTS, Result, recall_texts};

/// One line of 300 sentences, each with a word of its own.
fn build_transcript() -> String {
    (0..300).map(|index| format!("Speaker said token{index}x today. ")).collect::<String>() + "\n"
}

/// The directory `vault`, mounted for `main`.
struct Vault {
    memory: Fixture,
    main: Agent,
    parent: tempfile::TempDir,
}

impl Vault {
    fn with_files(files: &[(&str, &str)]) -> Result<Self> {
        let memory = Fixture::new();
        let vault = Self { main: memory.main_agent(), memory, parent: tempfile::tempdir()? };
        fs::create_dir(vault.get_path(""))?;
        vault.memory.mount(&Mount::new(&vault.get_path(""), Some("main".parse()?))?)?;
        for (name, text) in files {
            vault.write_and_index(name, text)?;
        }
        Ok(vault)
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.parent.path().join("vault").join(name)
    }

    fn write_and_index(&self, name: &str, text: &str) -> Result {
        fs::write(self.get_path(name), text)?;
        Ok(self.memory.rescan().map(drop)?)
    }

    fn forget_words(&self, name: &str, words: &str) -> Result {
        let file = self.main.files().id(&format!("@vault/{name}"))?;
        self.main.forget_part(file, words)?;
        Ok(())
    }

    fn read_text(&self, name: &str) -> Result<String> {
        Ok(self.main.files().read(&format!("@vault/{name}"), ..)?.text)
    }
}

#[test]
fn passage_of_a_long_line_is_erased_alone() -> Result {
    let memory = Fixture::new();
    let text = format!("password: a-rather-long-hunter22x\n{}", build_transcript());
    memory.write_external_file("agents/main/call.md", &text);
    memory.rescan()?;
    let hit = memory.main_agent().recall("token150x")?.hits.remove(0);
    assert_eq!(memory.main_agent().forget(hit.id.unwrap())?.records[&Kind::Chunk], 1);
    let expected = text.replace(&format!("{} ", hit.text), "");
    assert_eq!(fs::read_to_string(memory.path().join("agents/main/call.md"))?, expected);
    Ok(())
}

#[test]
fn words_in_a_long_line_erase_only_their_sentence() -> Result {
    let (memory, text) = (Fixture::new(), build_transcript());
    let main = memory.main_agent();
    main.files().write("call.md", &text)?;
    main.forget_part(main.files().id("call.md")?, "token42x")?;
    assert_eq!(
        main.files().read("call.md", ..)?.text,
        text.replace("Speaker said token42x today. ", "")
    );
    Ok(())
}

#[test]
fn passage_of_a_long_mounted_line_is_hidden_alone() -> Result {
    let vault = Vault::with_files(&[("call.md", &build_transcript())])?;
    let mut expected_count = 300;
    for word in ["token150x", "token200x"] {
        let hit = vault.main.recall(word)?.hits.remove(0);
        vault.main.forget(hit.id.unwrap())?;
        expected_count -= hit.text.matches("token").count();
    }
    vault.write_and_index("call.md", &format!("Recorded on Monday. {}", build_transcript()))?;
    assert_eq!(vault.read_text("call.md")?.matches("token").count(), expected_count);
    assert!(!vault.memory.contains_on_disk("token150x"));
    Ok(())
}

#[test]
fn forget_keeps_encoding_and_line_ends() -> Result {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|character| character as u8).collect(),
    ];
    for encode in encodings {
        let memory = Fixture::new();
        memory.write_external_file(
            "shared/team.md",
            encode("- café\r\n- Lena owes money\r\n- thé\n- end"),
        );
        memory.rescan()?;
        memory.main_agent().forget_part(memory.main_agent().shared().id("team.md")?, "Lena")?;
        assert_eq!(
            fs::read(memory.path().join("shared/team.md"))?,
            encode("- café\r\n- thé\n- end")
        );
    }
    Ok(())
}

#[test]
fn forget_that_fails_to_commit_changes_no_file() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.files().write("team.md", "- tea\n- Lena owes money\n")?;
    let file = main.files().id("team.md")?;
    let _failure = FailingStatement::install_before_commit(&memory)?;
    assert!(main.forget_part(file, "Lena").is_err() && main.forget(file).is_err());
    assert!(memory.forget(&Forget::Agent("main".into())).is_err());
    assert_eq!(main.files().read("team.md", ..)?.text, "- tea\n- Lena owes money\n");
    Ok(())
}

#[test]
fn interrupted_forget_is_finished_by_the_next_open() -> Result {
    for added_line in ["", "- cake\n"] {
        let memory = Fixture::new();
        memory.main_agent().shared().write("team.md", "- tea\n")?;
        memory.main_agent().shared().append("team.md", "- Lena owes money")?;
        // A directory at the temporary file's path makes the replacement fail.
        let obstacle = memory.path().join("shared/.trilith-new");
        fs::create_dir(&obstacle)?;
        let file = memory.main_agent().shared().id("team.md")?;
        assert!(memory.main_agent().forget_part(file, "Lena").is_err());
        fs::remove_dir(&obstacle)?;
        memory.write_external_file(
            "shared/team.md",
            format!("{added_line}- tea\n- Lena owes money\n"),
        );

        let memory = memory.reopen_store();
        assert!(!memory.contains_on_disk("Lena"));
        assert_eq!(
            fs::read_to_string(memory.path().join("shared/team.md"))?,
            format!("{added_line}- tea\n")
        );
    }
    Ok(())
}

#[test]
fn file_forgotten_while_its_directory_is_missing_is_erased_on_return() -> Result {
    let (memory, outside) = (Fixture::new(), tempfile::tempdir()?);
    memory.main_agent().shared().write("debts.md", "# Debts\n\n- Lena owes money\n")?;
    let (directory, outside_path) = (memory.path().join("shared"), outside.path().join("moved"));
    fs::rename(&directory, &outside_path)?;
    assert!(memory.main_agent().forget(memory.main_agent().shared().id("debts.md")?)?.pending);
    fs::rename(&outside_path, &directory)?;
    memory.rescan()?;
    assert!(!memory.contains_on_disk("Lena") && !directory.join("debts.md").exists());
    Ok(())
}

#[test]
fn forget_erases_the_history_of_a_deleted_file_that_had_the_line() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("debts.md", "- Lena owes money\n")?;
    main.shared().write("draft.md", "- tea\n")?;
    main.shared().append("draft.md", "- Lena owes money")?;
    fs::remove_file(memory.path().join("shared/draft.md"))?;
    memory.rescan()?;
    assert_eq!(main.count(Kind::Revision)?, 1);
    main.forget_part(main.shared().id("debts.md")?, "Lena")?;
    assert!(!memory.contains_on_disk("Lena"));
    Ok(())
}

#[test]
fn mounted_line_stays_forgotten_through_reformatting() -> Result {
    let vault = Vault::with_files(&[("team.md", "- tea\n- Lena owes money\n")])?;
    vault.forget_words("team.md", "Lena")?;
    for text in [
        "3. **lena** owes money.",
        "> - [x] Lena owes money",
        "Sadly Lena owes\nmoney again",
        "| Lena | owes money |",
    ] {
        vault.write_and_index("team.md", &format!("- tea\n{text}\n"))?;
        assert_eq!(recall_texts(&vault.main, "Lena"), NO_TEXTS, "{text}");
    }
    Ok(())
}

#[test]
fn short_mounted_line_stays_forgotten_through_rename_and_edit() -> Result {
    let vault = Vault::with_files(&[("pins.md", "- bike\n- shed\n- 4471\n- gate\n")])?;
    vault.forget_words("pins.md", "4471")?;
    fs::rename(vault.get_path("pins.md"), vault.get_path("codes.md"))?;
    vault.memory.rescan()?;
    vault.write_and_index("codes.md", "- 4471\n- boat\n")?;
    assert_eq!(vault.read_text("codes.md")?, "\n- boat\n");
    Ok(())
}

#[test]
fn mounted_line_stays_forgotten_in_another_file() -> Result {
    let vault =
        Vault::with_files(&[("team.md", "- tea\n- Lena owes money\n"), ("misc.md", "- cake\n")])?;
    vault.forget_words("team.md", "Lena")?;
    vault.write_and_index("misc.md", "- cake\n* Lena owes money\n")?;
    assert_eq!(recall_texts(&vault.main, "Lena"), NO_TEXTS);
    Ok(())
}

#[test]
fn forget_leaves_the_same_line_in_another_mounted_file() -> Result {
    let other_text = "# Bob\n- allergic to peanuts\n";
    let vault =
        Vault::with_files(&[("ana.md", "# Ana\n- allergic to peanuts\n"), ("bob.md", other_text)])?;
    vault.forget_words("ana.md", "peanuts")?;
    fs::rename(vault.get_path("ana.md"), vault.get_path("anna.md"))?;
    vault.memory.rescan()?;
    assert_eq!(
        [vault.read_text("anna.md")?, vault.read_text("bob.md")?],
        ["# Ana\n\n", other_text]
    );
    Ok(())
}

#[test]
fn line_tombstone_of_format_1_still_hides_its_line() -> Result {
    let vault = Vault::with_files(&[("team.md", "- tea\n- cake\n")])?;
    let space = Space::Private("main".parse()?);
    let connection = rusqlite::Connection::open(vault.memory.path().join("memory.db"))?;
    for key in ["@vault/team.md", "@vault/team.md\n-Lenaowesmoney"] {
        connection.execute(
            "INSERT INTO tombstones SELECT ?, ?, 0, id, 1 FROM spaces WHERE name = 'private/main'",
            (RecordId::from_key(&space, Kind::Chunk, key).to_bytes(), i64::MAX),
        )?;
    }
    vault.write_and_index("team.md", "- tea\n- Lena owes money\n- cake\n")?;
    fs::rename(vault.get_path("team.md"), vault.get_path("crew.md"))?;
    vault.memory.rescan()?;
    assert_eq!(vault.read_text("crew.md")?, "- tea\n\n- cake\n");
    Ok(())
}
