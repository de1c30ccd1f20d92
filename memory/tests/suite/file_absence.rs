//! A file that is lost by accident keeps its records, and one that is renamed keeps its history.

use std::fs;
use std::time::Duration;

use trilith::{Context, Handle, Kind, Mount, Recall, limits};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts};

fn recall_without_timeout(handle: &Handle, query: &str) -> Result<Context> {
    Ok(handle.recall(Recall::new(query).deadline(Duration::from_secs(60)))?)
}

/// A store whose shared file `ops/oncall.md` has one revision, beside `ops/vendors.md` and `index.md`.
fn create_shared_files() -> Result<Fixture> {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("index.md", "Start here\n")?;
    main.shared().write("ops/vendors.md", "Halden sells cables\n")?;
    main.shared().write("ops/oncall.md", "# Rota\nMina has the pager\n")?;
    main.shared().write("ops/oncall.md", "# Rota\nTomas has the pager\n")?;
    Ok(memory)
}

/// Moves `ops/oncall.md` to `rota.md`, appends `added_line`, and rescans.
fn rename_oncall_file(memory: &Fixture, added_line: &str) -> Result {
    fs::remove_file(memory.path().join("shared/ops/oncall.md"))?;
    let text = format!("# Rota\nTomas has the pager\n{added_line}");
    memory.write_external_file("shared/rota.md", text);
    memory.rescan()?;
    Ok(())
}

#[test]
fn history_survives_rescan_while_path_is_missing() -> Result {
    for moved_path in ["shared", "shared/ops", "shared/ops/oncall.md"] {
        let (memory, outside) = (create_shared_files()?, tempfile::tempdir()?);
        let (path, outside_path) = (memory.path().join(moved_path), outside.path().join("moved"));
        fs::rename(&path, &outside_path)?;
        memory.rescan()?;
        fs::rename(&outside_path, &path)?;
        memory.rescan()?;
        assert_eq!(memory.main_agent().count(Kind::Revision)?, 1, "{moved_path}");
        assert_eq!(recall_texts(&memory.main_agent(), "pager"), ["# Rota\nTomas has the pager"]);
    }
    Ok(())
}

#[test]
fn oversized_or_emptied_file_keeps_its_passages_marked_as_history() -> Result {
    for size in [0, limits::FILE.bytes + 1] {
        let memory = create_shared_files()?;
        memory.write_external_file("shared/ops/oncall.md", "x".repeat(size));
        let report = memory.rescan()?;
        assert_eq!((report.removed, report.indexed, report.skipped.len()), (0, 0, 1));
        let context = recall_without_timeout(&memory.main_agent(), "pager")?;
        assert_eq!(
            (&*context.hits[0].text, context.hits[0].history),
            ("# Rota\nTomas has the pager", true)
        );
        assert!(context.degraded[0].reason.contains("ops/oncall.md"));
    }
    Ok(())
}

#[test]
fn empty_mount_point_removes_nothing() -> Result {
    let (memory, drive) = (Fixture::new(), tempfile::tempdir()?);
    let mount_point = drive.path().join("usb");
    fs::create_dir(&mount_point)?;
    fs::write(mount_point.join("recipes.md"), "Soak the lentils")?;
    memory.mount(&Mount::new(&mount_point, None)?)?;
    memory.rescan()?;
    fs::rename(&mount_point, drive.path().join("unplugged"))?;
    fs::create_dir(&mount_point)?;
    assert_eq!(memory.rescan()?.removed, 0);
    assert_eq!(recall_without_timeout(&memory.main_agent(), "lentils")?.hits.len(), 1);
    Ok(())
}

#[test]
fn new_file_in_emptied_directory_does_not_confirm_the_loss() -> Result {
    let memory = create_shared_files()?;
    for name in ["oncall.md", "vendors.md"] {
        fs::remove_file(memory.path().join("shared/ops").join(name))?;
    }
    memory.main_agent().shared().write("ops/todo.md", "Order toner")?;
    let report = memory.rescan()?;
    assert_eq!((report.removed, report.skipped.len()), (0, 1));
    Ok(())
}

#[test]
fn missing_subdirectory_is_kept_but_not_recalled() -> Result {
    let memory = create_shared_files()?;
    memory
        .main_agent()
        .shared()
        .append("index.md", "A long line that also mentions cables, among other things")?;
    fs::remove_dir_all(memory.path().join("shared/ops"))?;
    assert_eq!(memory.rescan()?.removed, 0);
    let hits = memory.main_agent().shared().search(Recall::new("cables").limit(1))?.hits;
    assert_eq!(hits[0].path.as_deref(), Some("index.md"));
    Ok(())
}

#[test]
fn renamed_file_keeps_its_history() -> Result {
    for added_line in ["", "Call twice\n"] {
        let memory = create_shared_files()?;
        rename_oncall_file(&memory, added_line)?;
        assert_eq!(memory.main_agent().count(Kind::Revision)?, 1);
    }
    Ok(())
}

#[test]
fn renamed_file_keeps_its_pin() -> Result {
    for added_line in ["", "Call twice\n"] {
        let memory = create_shared_files()?;
        memory.main_agent().shared().pin("ops/oncall.md")?;
        rename_oncall_file(&memory, added_line)?;
        let pinned = memory.main_agent().recall("lunch")?.pinned;
        let paths: Vec<_> = pinned.iter().map(|hit| hit.path.as_deref()).collect();
        assert_eq!(paths, [Some("rota.md")]);
    }
    Ok(())
}

#[test]
fn recall_serves_the_current_text_of_an_edited_file() -> Result {
    let memory = create_shared_files()?;
    memory.write_external_file("shared/ops/vendors.md", "Brevik now sells cables\n");
    assert_eq!(recall_texts(&memory.main_agent(), "cables"), ["Brevik now sells cables"]);
    Ok(())
}

#[test]
fn recall_omits_a_deleted_file() -> Result {
    let memory = create_shared_files()?;
    fs::remove_file(memory.path().join("shared/ops/vendors.md"))?;
    assert_eq!(recall_texts(&memory.main_agent(), "cables"), NO_TEXTS);
    Ok(())
}

#[test]
fn recall_marks_an_edited_file_while_the_write_lock_is_held() -> Result {
    let memory = create_shared_files()?;
    memory.write_external_file("shared/ops/vendors.md", "Brevik now sells cables\n");
    let write_lock = fs::File::open(memory.path().join("writer.lock"))?;
    write_lock.lock()?;
    let context = memory.main_agent().recall("cables")?;
    assert!(context.hits[0].history && context.degraded[0].part == "file");
    Ok(())
}
