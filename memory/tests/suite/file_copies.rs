//! A forget reaches the other versions and copies of a file's text, and no unrelated text.

use std::fs;
use std::path::Path;

use trilith::{Error, Memory, Mount};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts};

fn export_store(memory: &Memory) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    memory.export(&mut lines)?;
    Ok(lines)
}

/// Writes `files` into `directory`, and mounts it for `agent`.
fn mount_files(memory: &Memory, agent: &str, directory: &Path, files: &[(&str, &str)]) -> Result {
    fs::create_dir_all(directory)?;
    for (name, text) in files {
        fs::write(directory.join(name), text)?;
    }
    memory.mount(&Mount::new(directory, Some(agent.parse()?))?)?;
    Ok(memory.rescan().map(drop)?)
}

#[test]
fn words_across_line_break_erase_both_lines() -> Result {
    let long_line = "Rain fell. ".repeat(300);
    for (text, expected) in [
        (
            "Intro.\nTova owes the\nharbour master.\nOutro.\n".to_owned(),
            "Intro.\nOutro.\n".to_owned(),
        ),
        ("> Tova owes\n> the\n> harbour master.\n\nOutro.\n".into(), "\nOutro.\n".into()),
        ("- tea\n- Tova owes the\n  harbour\n- jam\n".into(), "- tea\n- jam\n".into()),
        ("She owes the harbour.\nTova owes\nthe harbour.\nOutro.\n".into(), "Outro.\n".into()),
        (format!("{long_line}Tova owes\nthe harbour.\n"), format!("{long_line}\n")),
    ] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        main.files().write("log.md", &text)?;
        main.forget_part(main.files().id("log.md")?, "owes the harbour")?;
        assert_eq!(main.files().read("log.md", ..)?.text, expected);
    }
    Ok(())
}

#[test]
fn words_across_two_items_or_paragraphs_erase_nothing() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.files().write("log.md", "- paint it red\n- wine for Tova, red\n\nwine\n")?;
    let result = main.forget_part(main.files().id("log.md")?, "red wine");
    assert!(matches!(result, Err(Error::Invalid { .. })), "{result:?}");
    Ok(())
}

#[test]
fn words_across_line_break_are_hidden_in_mounted_file() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let main = memory.main_agent();
    let files = [("log.md", "Intro.\nTova owes the\nharbour master.\n")];
    mount_files(&memory, "main", &parent.path().join("vault"), &files)?;
    main.forget_part(main.files().id("@vault/log.md")?, "the harbour")?;
    assert_eq!(main.files().read("@vault/log.md", ..)?.text, "Intro.\n\n\n");
    Ok(())
}

#[test]
fn words_only_in_history_stay_erased() -> Result {
    for is_deleted in [false, true] {
        let memory = Fixture::new();
        let main = memory.main_agent();
        main.shared().write("crew.md", "- Ulf steers\n- Tova has marshfever\n")?;
        let old_export = export_store(&memory)?;
        main.shared().write("crew.md", "- Ulf steers\n")?;
        if is_deleted {
            fs::remove_file(memory.path().join("shared/crew.md"))?;
            memory.rescan()?;
        }
        main.forget_part(main.shared().id("crew.md")?, "marshfever")?;
        memory.import(&old_export[..])?;
        assert!(!memory.contains_on_disk("marshfever"));
    }
    Ok(())
}

#[test]
fn words_in_other_line_of_conflict_copy_are_erased() -> Result {
    for original in ["- Ulf steers\n", "- Ulf steers\n- marshfever is cured\n"] {
        let memory = Fixture::new();
        let (main, copy_path) = (memory.main_agent(), "crew.conflict-0a1b2c3d.md");
        main.files().write("crew.md", original)?;
        main.files().write(copy_path, "- Ulf rows\n- Tova has marshfever\n")?;
        main.forget_part(main.files().id("crew.md")?, "marshfever")?;
        assert!(!memory.contains_on_disk("marshfever"));
        assert_eq!(main.files().read(copy_path, ..)?.text, "- Ulf rows\n");
    }
    Ok(())
}

#[test]
fn moved_and_forgotten_line_stays_out_of_conflict_copies() -> Result {
    for is_shared in [false, true] {
        let (memory, replica) = (Fixture::new(), Fixture::new());
        let main = memory.main_agent();
        let files = if is_shared { main.shared() } else { main.files() };
        files.write("inbox.md", "- Ulf steers\n- oars\n- Tova has marshfever\n")?;
        let old_export = export_store(&memory)?;
        replica.import(&old_export[..])?;
        memory.advance_hours(1);
        files.write("inbox.md", "- Ulf steers\n")?;
        files.write("health.md", "1. Tova has marshfever\n")?;
        main.forget_part(files.id("health.md")?, "marshfever")?;

        replica.import(&export_store(&memory)?[..])?;
        memory.import(&old_export[..])?;
        for store in [&memory, &replica] {
            assert!(!store.contains_on_disk("marshfever"), "is_shared: {is_shared}");
            assert!(store.contains_on_disk("- oars"));
        }
    }
    Ok(())
}

#[test]
fn line_written_again_after_forget_survives_in_conflict_copy() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.files().write("old.md", "- book the ferry\n")?;
    main.forget(main.files().id("old.md")?)?;
    main.files().write("new.md", "- oars\n- book the ferry\n")?;
    let export = export_store(&memory)?;
    main.files().write("new.md", "- oars\n")?;
    memory.import(&export[..])?;
    assert_eq!(recall_texts(&main, "ferry").len(), 1);
    Ok(())
}

const MEDICAL_NOTES: &str =
    "# Tova\n- born in Oslo\n- is waiting for a second opinion on the scan\n";

#[test]
fn forgotten_line_is_visible_in_unrelated_mount() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let main = memory.main_agent();
    mount_files(&memory, "main", &parent.path().join("north"), &[("tova.md", MEDICAL_NOTES)])?;
    main.forget_part(main.files().id("@north/tova.md")?, "opinion")?;
    let other_text = "# Ulf\n- is waiting for a second opinion on the scan\n";
    mount_files(&memory, "main", &parent.path().join("south"), &[("ulf.md", other_text)])?;
    assert_eq!(main.files().read("@south/ulf.md", ..)?.text, other_text);
    Ok(())
}

#[test]
fn forgotten_line_is_hidden_in_renamed_and_edited_copy_in_other_mount() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let main = memory.main_agent();
    mount_files(&memory, "main", &parent.path().join("north"), &[("tova.md", MEDICAL_NOTES)])?;
    main.forget_part(main.files().id("@north/tova.md")?, "opinion")?;
    let copy_text = MEDICAL_NOTES.replace("- ", "* ").replace("Oslo", "Bergen") + "* likes jam\n";
    mount_files(&memory, "main", &parent.path().join("south"), &[("t.md", &copy_text)])?;
    assert_eq!(recall_texts(&main, "opinion"), NO_TEXTS);
    Ok(())
}

#[test]
fn forget_names_editor_backups_without_changing_them() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("ops/crew.md", "Tova has marshfever\n")?;
    let backup_names = ["#crew.md#", ".crew.md.swp", "crew.bak", "crew.md.bak", "crew.md~"];
    for name in backup_names.iter().chain(&["crew.pdf", "crewmates.md~"]) {
        memory.write_external_file(&format!("shared/ops/{name}"), "Tova has marshfever\n");
    }
    let report = main.forget_part(main.shared().id("ops/crew.md")?, "marshfever")?;
    let paths: Vec<_> = report.unreachable.iter().map(Path::new).collect();
    let names: Vec<_> = paths.iter().filter_map(|path| path.file_name()?.to_str()).collect();
    assert_eq!(names, backup_names);
    assert!(paths.iter().all(|path| path.exists()));
    Ok(())
}

/// A store that has imported the passages of a mount `vault` for each of `agents`.
fn import_mounted_passages(agents: &[&str], parent: &Path) -> Result<Fixture> {
    let (source, replica) = (Fixture::new(), Fixture::new());
    for agent in agents {
        let files = [("log.md", "Tova has marshfever\n")];
        mount_files(&source, agent, &parent.join(agent).join("vault"), &files)?;
    }
    replica.import(&export_store(&source)?[..])?;
    Ok(replica)
}

#[test]
fn imported_passages_are_unmounted_by_directory_or_name() -> Result {
    let parent = tempfile::tempdir()?;
    for directory in [parent.path().join("main/vault"), "@vault".into()] {
        let replica = import_mounted_passages(&["main"], parent.path())?;
        assert_eq!(replica.unmount(&directory)?.removed, 1);
        assert!(!replica.contains_on_disk("marshfever"));
    }
    Ok(())
}

#[test]
fn imported_passages_in_several_spaces_are_unmounted_by_space() -> Result {
    let parent = tempfile::tempdir()?;
    let replica = import_mounted_passages(&["knox", "piper"], parent.path())?;
    assert!(replica.unmount(Path::new("@vault")).is_err());
    replica.unmount(Path::new("private/piper/@vault"))?;
    let hit_count = |agent| recall_texts(&replica.agent(agent).unwrap(), "marshfever").len();
    assert_eq!([hit_count("knox"), hit_count("piper")], [1, 0]);
    Ok(())
}
