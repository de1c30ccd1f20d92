//! Which files belong to a mount.

use std::fs;
use std::path::Path;

use trilith::{Forget, Kind, Mount};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts};

fn write_file(directory: &Path, path: &str, text: &str) -> Result {
    let path = directory.join(path);
    fs::create_dir_all(path.parent().unwrap())?;
    Ok(fs::write(path, text)?)
}

/// A shared mount whose `hr/` has been indexed, edited, and then mounted for `piper` alone.
fn mount_private_within_shared() -> Result<(Fixture, tempfile::TempDir)> {
    let (memory, vault) = (Fixture::new(), tempfile::tempdir()?);
    write_file(vault.path(), "menu.md", "Soup on Mondays")?;
    memory.mount(&Mount::new(vault.path(), None)?)?;
    for text in ["Grievance by Oskar", "Grievance by Oskar, upheld"] {
        write_file(vault.path(), "hr/cases.md", text)?;
        memory.rescan()?;
    }
    memory.mount(&Mount::new(&vault.path().join("hr"), Some("piper".parse()?))?)?;
    Ok((memory, vault))
}

#[test]
fn private_mount_removes_its_files_from_shared_space_before_rescan() -> Result {
    let (memory, _vault) = mount_private_within_shared()?;
    let knox = memory.agent("knox")?;
    assert_eq!((knox.count(Kind::Chunk)?, knox.count(Kind::Revision)?), (1, 0));
    Ok(())
}

#[test]
fn private_directory_stays_out_of_the_shared_mount_after_it_is_released() -> Result {
    for release in ["unmount", "forget", "rename"] {
        let (memory, vault) = mount_private_within_shared()?;
        memory.rescan()?;
        match release {
            "unmount" => drop(memory.unmount(&vault.path().join("hr"))?),
            "forget" => drop(memory.forget(&Forget::Agent("piper".into()))?),
            _ if vault.path().metadata()?.created().is_err() => continue,
            _ => fs::rename(vault.path().join("hr"), vault.path().join("people"))?,
        }
        memory.rescan()?;
        let knox = memory.agent("knox")?;
        assert_eq!(recall_texts(&knox, "grievance"), NO_TEXTS, "{release}");
    }
    Ok(())
}

#[test]
fn private_directory_stays_excluded_when_parent_is_mounted_again() -> Result {
    for paths in [["hr", ""], ["", "hr"]] {
        let (memory, vault) = mount_private_within_shared()?;
        for path in paths {
            memory.unmount(&vault.path().join(path))?;
        }
        memory.mount(&Mount::new(vault.path(), None)?)?;
        memory.rescan()?;
        let knox = memory.agent("knox")?;
        assert_eq!(recall_texts(&knox, "soup grievance"), ["Soup on Mondays"]);
    }
    Ok(())
}

#[test]
fn formerly_private_directory_is_indexed_for_its_owner_or_by_its_own_mount() -> Result {
    for (path, agent) in [("", Some("piper".parse()?)), ("hr", None)] {
        let (memory, vault) = mount_private_within_shared()?;
        memory.unmount(&vault.path().join("hr"))?;
        memory.unmount(vault.path())?;
        memory.mount(&Mount::new(&vault.path().join(path), agent)?)?;
        memory.rescan()?;
        let piper = memory.agent("piper")?;
        assert_eq!(recall_texts(&piper, "grievance").len(), 1, "{path}");
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn linked_agent_directory_is_not_part_of_a_mount() -> Result {
    let (memory, vault) = (Fixture::new(), tempfile::tempdir()?);
    write_file(vault.path(), "desk/diary.md", "Grievance by Oskar")?;
    fs::create_dir(memory.path().join("agents"))?;
    std::os::unix::fs::symlink(vault.path().join("desk"), memory.path().join("agents/piper"))?;
    memory.mount(&Mount::new(vault.path(), None)?)?;
    memory.rescan()?;
    let knox = memory.agent("knox")?;
    assert_eq!(recall_texts(&knox, "grievance"), NO_TEXTS);
    let piper = memory.agent("piper")?;
    assert_eq!(recall_texts(&piper, "grievance"), ["Grievance by Oskar"]);
    assert!(memory.mount(&Mount::new(&vault.path().join("desk"), None)?).is_err());
    Ok(())
}

#[test]
fn store_or_backup_is_not_part_of_a_mount() -> Result {
    for marker in ["memory.db", "unfinished.db"] {
        let (memory, vault) = (Fixture::new(), tempfile::tempdir()?);
        write_file(vault.path(), &format!("old/{marker}"), "")?;
        write_file(vault.path(), "old/agents/piper/diary.md", "Grievance by Oskar")?;
        let mount = memory.mount(&Mount::new(vault.path(), None)?)?;
        assert!(memory.rescan()?.skipped.iter().any(|skipped| skipped.reason.contains("backup")));
        let knox = memory.agent("knox")?;
        assert_eq!(recall_texts(&knox, "grievance"), NO_TEXTS);
        assert!(
            knox.shared().read(&format!("@{}/old/agents/piper/diary.md", mount.name), ..).is_err()
        );
    }
    Ok(())
}

#[test]
fn mount_honours_gitignore_files() -> Result {
    let (memory, repository) = (Fixture::new(), tempfile::tempdir()?);
    for path in ["docs/guide.md", "docs/draft.md", "third_party/lib/README.md"] {
        write_file(repository.path(), path, &format!("walrus in {path}"))?;
    }
    write_file(repository.path(), ".gitignore", "/third_party\n")?;
    let mount = memory.mount(&Mount::new(repository.path(), None)?)?;
    assert_eq!(memory.rescan()?.indexed, 2);
    write_file(repository.path(), "docs/.gitignore", "draft.*\n")?;
    memory.rescan()?;
    assert_eq!(recall_texts(&memory.main_agent(), "walrus"), ["walrus in docs/guide.md"]);
    assert!(
        memory.main_agent().shared().read(&format!("@{}/docs/draft.md", mount.name), ..).is_err()
    );
    Ok(())
}

#[test]
fn mdx_file_is_indexed() -> Result {
    let (memory, site) = (Fixture::new(), tempfile::tempdir()?);
    write_file(site.path(), "intro.mdx", "Install the walrus")?;
    memory.mount(&Mount::new(site.path(), None)?)?;
    memory.rescan()?;
    assert_eq!(recall_texts(&memory.main_agent(), "walrus"), ["Install the walrus"]);
    Ok(())
}
