//! Backups, exports and checks of stores whose files are not all there.

use std::fs;
use std::path::Path;

use trilith::{Error, Forget, Memory, Message, Mount, limits};

use crate::support::{Fixture, Result, contains_text, parse_time, recall_top_text};

fn create_store() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.main_agent().shared().write("legal/terms.md", "Invoices are due in 30 days.\n")?;
    memory.main_agent().shared().write("roster.md", "Knox is on call.\n")?;
    for path in ["leads.md", "quota.md"] {
        memory.agent("piper")?.files().write(path, "Halvard wants a discount.\n")?;
    }
    Ok(memory)
}

fn list_entries(directory: impl AsRef<Path>) -> Result<Vec<std::ffi::OsString>> {
    Ok(directory.as_ref().read_dir()?.flatten().map(|entry| entry.file_name()).collect())
}

type Damage = fn(&Path) -> std::io::Result<()>;

/// Each kind of loss, with the path that is lost.
#[cfg(unix)]
const LOSSES: [(&str, Damage); 8] = [
    ("shared/roster.md", |path| fs::remove_file(path)),
    ("agents/piper/leads.md", |path| fs::write(path, "")),
    ("agents/piper", |path| fs::remove_dir_all(path)),
    ("shared/legal", |path| fs::remove_dir_all(path)),
    ("agents/piper", |path| fs::remove_dir_all(path).and_then(|()| fs::create_dir(path))),
    ("agents/scout", |path| std::os::unix::fs::symlink("unplugged", path)),
    ("agents", |path| fs::remove_dir_all(path).and_then(|()| fs::write(path, ""))),
    ("shared/roster.md", |path| {
        fs::remove_file(path).and_then(|()| std::os::unix::fs::symlink("unplugged.md", path))
    }),
];

#[cfg(unix)]
#[test]
fn backup_of_incomplete_store_fails_without_output() -> Result {
    for (path, damage) in LOSSES {
        let (memory, parent) = (create_store()?, tempfile::tempdir()?);
        damage(&memory.path().join(path))?;
        for output_directory in [parent.path().join("new"), parent.path().into()] {
            let message = memory.backup(output_directory).expect_err(path).to_string();
            assert!(message.contains(path), "{message}");
            assert_eq!(list_entries(&parent)?, [""; 0]);
        }
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn export_of_incomplete_store_fails_without_output() -> Result {
    let oversize: Damage = |path| fs::write(path, "x".repeat(limits::FILE.bytes + 1));
    for (path, damage) in LOSSES.into_iter().chain([("shared/dump.md", oversize)]) {
        let (memory, parent) = (create_store()?, tempfile::tempdir()?);
        damage(&memory.path().join(path))?;
        let error = memory.export_to_file(None, parent.path().join("all.jsonl")).expect_err(path);
        assert!(error.to_string().contains(path), "{error}");
        assert_eq!(list_entries(&parent)?, [""; 0]);
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn check_reports_incomplete_store() -> Result {
    for (path, damage) in LOSSES {
        let memory = create_store()?;
        damage(&memory.path().join(path))?;
        let checked = memory.check()?;
        assert_eq!(checked.faults, ["files"], "{path}");
        assert!(checked.files[0].path.ends_with(path), "{checked:?}");
    }
    Ok(())
}

#[test]
fn check_reports_missing_mount() -> Result {
    let (memory, vault) = (Fixture::new(), tempfile::tempdir()?);
    memory.mount(&Mount::new(vault.path(), None)?)?;
    vault.close()?;
    let checked = memory.repair()?;
    assert_eq!((checked.faults, checked.rebuilt), (vec!["files".to_owned()], false));
    Ok(())
}

#[test]
fn backup_succeeds_once_deletion_of_file_is_indexed() -> Result {
    let (memory, output_directory) = (create_store()?, tempfile::tempdir()?);
    fs::remove_file(memory.path().join("shared/roster.md"))?;
    memory.rescan()?;
    assert_eq!(memory.backup_with_warnings(&output_directory)?, []);
    Ok(())
}

#[test]
fn export_and_repair_keep_passages_of_missing_file() -> Result {
    let memory = create_store()?;
    let id = memory.main_agent().shared().id("roster.md")?;
    fs::remove_file(memory.path().join("shared/roster.md"))?;
    assert!(memory.export(Vec::new()).is_err());
    memory.repair()?;
    assert!(memory.get(id)?.is_some());
    Ok(())
}

#[test]
fn backup_replaces_remains_of_killed_attempt() -> Result {
    let (memory, parent) = (create_store()?, tempfile::tempdir()?);
    let staging_directory = parent.path().join(".nightly.trilith-unfinished");
    fs::create_dir(&staging_directory)?;
    fs::write(staging_directory.join("memory.db"), "partial")?;
    memory.backup(parent.path().join("nightly"))?;
    assert_eq!(list_entries(&parent)?, ["nightly"]);
    Ok(())
}

#[test]
fn backup_holds_http_tokens() -> Result {
    let (memory, output_directory) = (create_store()?, tempfile::tempdir()?);
    memory.write_external_file("tokens/0a1b", "piper\n");
    memory.backup(&output_directory)?;
    assert_eq!(fs::read_to_string(output_directory.path().join("tokens/0a1b"))?, "piper\n");
    Ok(())
}

#[test]
fn backup_of_unopened_store_holds_commits_in_wal() -> Result {
    let (memory, output_directory) = (create_store()?, tempfile::tempdir()?);
    memory.main_agent().graph().log("The ferry leaves at noon")?;
    Memory::backup_unopened(memory.path(), &output_directory)?;
    let copy = Memory::open(&output_directory)?;
    assert_eq!(recall_top_text(&*copy.agent("main")?, "ferry"), "The ferry leaves at noon");
    assert_eq!(copy.agent("piper")?.files().list()?, ["leads.md", "quota.md"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn refuses_output_that_store_would_index() -> Result {
    use std::os::unix::fs::symlink;
    let (memory, parent) = (create_store()?, tempfile::tempdir()?);
    let [vault, workspace] = ["vault", "workspace"].map(|name| parent.path().join(name));
    fs::create_dir(&vault)?;
    fs::create_dir(&workspace)?;
    memory.mount(&Mount::new(&vault, Some("knox".parse()?))?)?;
    symlink(&workspace, memory.path().join("agents/scout"))?;
    symlink(&vault, parent.path().join("link"))?;
    symlink(memory.path().join("shared"), parent.path().join("team"))?;

    for path in ["vault/a/b", "link/a", "workspace/a", "team/a", "absent/../vault/a"] {
        let output_path = parent.path().join(path);
        assert!(matches!(memory.backup(&output_path), Err(Error::Invalid { .. })), "{path}");
        let unopened = Memory::backup_unopened(memory.path(), &output_path);
        assert!(matches!(unopened, Err(Error::Invalid { .. })), "{path}");
        let exported = memory.export_to_file(None, output_path.with_extension("md"));
        assert!(matches!(exported, Err(Error::Invalid { .. })), "{path}");
    }
    Ok(())
}

#[test]
fn export_names_files_with_unmasked_secrets() -> Result {
    let memory = create_store()?;
    memory.write_external_file("agents/piper/router.md", "wifi password: hunter22x\n");
    let report = memory.export_with_report(None, std::io::sink())?;
    assert_eq!(report.files_with_secrets.len(), 1);
    assert!(report.files_with_secrets[0].ends_with("router.md"));
    Ok(())
}

#[test]
fn export_does_not_overwrite_existing_file() -> Result {
    let (memory, file) = (create_store()?, tempfile::NamedTempFile::new()?);
    assert!(memory.export_to_file(None, &file).is_err());
    assert_eq!(fs::read(&file)?, b"");
    Ok(())
}

#[cfg(unix)]
#[test]
fn backup_keeps_nested_private_directory_out_of_shared() -> Result {
    use std::os::unix::fs::symlink;
    let (memory, team, output_directory) =
        (Fixture::new(), tempfile::tempdir()?, tempfile::tempdir()?);
    fs::create_dir(team.path().join("scout"))?;
    fs::write(team.path().join("scout/pay.md"), "Halvard earns 80k.\n")?;
    for (target, link) in [("", "shared"), ("scout", "agents/scout")] {
        let link_path = memory.path().join(link);
        fs::create_dir_all(memory.path().join("agents"))?;
        let _ = fs::remove_dir(&link_path);
        symlink(team.path().join(target), link_path)?;
    }
    memory.backup(&output_directory)?;
    assert!(output_directory.path().join("agents/scout/pay.md").exists());
    assert!(!output_directory.path().join("shared/scout").exists());
    Ok(())
}

/// Sixty messages split the root page of `bodies` while the backup is written.
#[test]
fn forget_in_restored_backup_leaves_no_text_on_disk() -> Result {
    let (memory, backup_directory) = (Fixture::new(), tempfile::tempdir()?);
    let build_message =
        |index| Message::new("s", "user", parse_time("2024"), format!("zebrafish {index}"));
    memory.owner_session().ingest((0..60).map(build_message))?;
    memory.backup(&backup_directory)?;

    Memory::open(&backup_directory)?.forget(&Forget::Owner)?;
    assert!(!contains_text(backup_directory.path(), "zebrafish"));
    Ok(())
}
