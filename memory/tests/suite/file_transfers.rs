//! Text that moves between files, directories and stores is neither lost nor left behind by a forget.

use std::fs;
use std::path::Path;

use trilith::ops::{ForgetRecord, Op};
use trilith::{Forget, ImportReport, Memory, Mount};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts, recall_top_text};

/// Imports an export of `source`, and asserts that a dry run predicted the changed files.
fn import_store(memory: &Memory, source: &Memory) -> Result<ImportReport> {
    let mut lines = Vec::new();
    source.export(&mut lines)?;
    let preview = memory.preview_import(&lines[..])?;
    let report = memory.import(&lines[..])?;
    assert_eq!((preview.changed, preview.skipped), (report.changed, report.skipped));
    Ok(report)
}

/// Imports `source` into a new store, and advances `source`'s clock.
fn create_replica(source: &Fixture) -> Result<Fixture> {
    let replica = Fixture::new();
    import_store(&replica, source)?;
    source.advance_hours(1);
    Ok(replica)
}

/// Writes `text` to `parent/notes/a.md`, and mounts that directory for the orchestrator.
fn mount_notes(memory: &Memory, parent: &Path, text: &str) -> Result<Mount> {
    let directory = parent.join("notes");
    fs::create_dir_all(&directory)?;
    fs::write(directory.join("a.md"), text)?;
    let mount = memory.mount(&Mount::new(&directory, Some("main".parse()?))?)?;
    memory.rescan()?;
    Ok(mount)
}

#[test]
fn import_erases_file_that_source_forgot_whole() -> Result {
    for is_whole_agent in [false, true] {
        let source = Fixture::new();
        source.main_agent().files().write("a.md", "# Health\n\nInes has quillfever\n")?;
        let replica = create_replica(&source)?;
        let target = if is_whole_agent {
            Forget::Agent("main".into())
        } else {
            Forget::Record(source.main_agent().files().id("a.md")?)
        };
        source.forget(&target)?;
        assert_eq!(import_store(&replica, &source)?.changed, 1);
        assert!(!replica.contains_on_disk("quillfever"));
        assert_eq!(replica.main_agent().files().list()?, NO_TEXTS);
    }
    Ok(())
}

#[test]
fn import_erases_line_that_source_forgot_after_rename() -> Result {
    let source = Fixture::new();
    source.main_agent().shared().write("a.md", "Go by rail\nInes has quillfever\n")?;
    let replica = create_replica(&source)?;
    fs::rename(source.path().join("shared/a.md"), source.path().join("shared/b.md"))?;
    source.rescan()?;
    source.main_agent().forget_part(source.main_agent().shared().id("b.md")?, "quillfever")?;
    import_store(&replica, &source)?;
    assert!(!replica.contains_on_disk("quillfever"));
    assert_eq!(replica.main_agent().shared().read("a.md", ..)?.text, "Go by rail\n");
    Ok(())
}

#[test]
fn import_keeps_independent_file_that_source_forgot_whole() -> Result {
    let (memory, source) = (Fixture::new(), Fixture::new());
    source.advance_hours(1);
    for store in [&memory, &source] {
        store.main_agent().files().write("a.md", "Go by rail\n")?;
    }
    source.main_agent().forget(source.main_agent().files().id("a.md")?)?;
    import_store(&memory, &source)?;
    assert_eq!(memory.main_agent().files().read("a.md", ..)?.text, "Go by rail\n");
    Ok(())
}

#[test]
fn import_keeps_rest_of_mounted_passage_that_source_forgot_in_part() -> Result {
    let (source, parent) = (Fixture::new(), tempfile::tempdir()?);
    mount_notes(&source, parent.path(), "Go by rail\nInes has quillfever\n")?;
    let backup_directory = parent.path().join("backup");
    source.backup(&backup_directory)?;
    source
        .main_agent()
        .forget_part(source.main_agent().files().id("@notes/a.md")?, "quillfever")?;
    let restored = Memory::open(&backup_directory)?;
    import_store(&restored, &source)?;
    let agent = restored.agent("main")?;
    assert_eq!(recall_texts(&agent, "rail quillfever"), ["Go by rail"]);
    Ok(())
}

#[test]
fn mount_keeps_imported_passages_of_other_directory_with_same_name() -> Result {
    let (source, first, second) = (Fixture::new(), tempfile::tempdir()?, tempfile::tempdir()?);
    mount_notes(&source, first.path(), "Ines owns a kayak\n")?;
    let replica = create_replica(&source)?;
    assert_eq!(mount_notes(&replica, second.path(), "Go by rail\n")?.name, "notes-2");
    assert_eq!(recall_top_text(&replica.main_agent(), "kayak"), "Ines owns a kayak");
    Ok(())
}

#[test]
fn mount_follows_imported_passages_of_moved_and_edited_directory() -> Result {
    let (source, first, second) = (Fixture::new(), tempfile::tempdir()?, tempfile::tempdir()?);
    mount_notes(&source, first.path(), "Ines owns a kayak\n")?;
    let replica = create_replica(&source)?;
    mount_notes(&replica, second.path(), "Ines owns a canoe\n")?;
    assert_eq!(recall_texts(&replica.main_agent(), "Ines"), ["Ines owns a canoe"]);
    Ok(())
}

#[test]
fn forget_erases_history_of_file_that_line_was_moved_from() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("a.md", "Go by rail\nInes has quillfever\n")?;
    main.shared().write("a.md", "Go by rail\n")?;
    main.shared().write("b.md", "Ines has quillfever\n")?;
    main.forget_part(main.shared().id("b.md")?, "quillfever")?;
    assert!(!memory.contains_on_disk("quillfever"));
    Ok(())
}

#[test]
fn forget_refuses_path_that_names_private_and_shared_file() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("a.md", "Go by rail\n")?;
    main.files().write("shared/a.md", "Ines has quillfever\n")?;
    let forget_path = |path: &str| ForgetRecord::new(path).run(&main);
    assert!(forget_path("shared/a.md").is_err());
    forget_path("private:shared/a.md")?;
    assert!(!memory.contains_on_disk("quillfever"));
    assert_eq!(main.shared().list()?, ["a.md"]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn export_warns_of_files_with_unusable_names() -> Result {
    use std::os::unix::ffi::OsStrExt;
    let memory = Fixture::new();
    memory.write_external_file("shared/line\nbreak.md", "Go by rail\n");
    let latin1_name = std::ffi::OsStr::from_bytes(b"caf\xe9.md");
    fs::write(memory.path().join("shared").join(latin1_name), "Go by sea\n")?;
    assert_eq!(memory.export_with_report(None, Vec::new())?.warnings.len(), 2);
    Ok(())
}
