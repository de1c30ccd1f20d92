//! Forgotten text stays out when its file, directory or source item is renamed, moved or extended.

use std::fs;
use std::path::Path;

use trilith::{
    Entity, Entry, Episode, Fact, FeedStats, Forget, Handle, ImportReport, Kind, Mount, RecordId,
    Turn,
};

use crate::file_writes::FailingStatement;
use crate::support::{Fixture, NO_TEXTS, Result, parse_time, recall_texts};

const PLAN: &str = "# Plan\n\n- book the ferry\n- Ines has a biopsy on Friday\n- pay the rent\n";
const PLAN_AFTER_FORGET: &str = "# Plan\n\n- book the ferry\n- pay the rent\n";

/// Imports an export of `source`, and asserts that a dry run predicted the report.
fn merge_stores(source: &Fixture, target: &Fixture) -> Result<ImportReport> {
    let mut lines = Vec::new();
    source.export(&mut lines)?;
    let mut preview = target.preview_import(&lines[..])?;
    let report = target.import(&lines[..])?;
    preview.dry_run = false;
    assert_eq!(preview, report);
    Ok(report)
}

fn find_file_id(handle: &Handle, path: &str) -> Result<RecordId> {
    let files = handle.list(Kind::File, None, 100)?;
    let file = files.iter().find(|file| file.content.key.as_deref() == Some(path));
    Ok(file.ok_or("the file is not indexed")?.id)
}

fn forget_biopsy(memory: &Fixture, path: &str) -> Result {
    memory.main_agent().forget_part(find_file_id(&memory.main_agent(), path)?, "biopsy")?;
    Ok(())
}

fn rename_plan(memory: &Fixture) -> Result {
    let directory = memory.path().join("agents/main");
    fs::rename(directory.join("plan.md"), directory.join("trip.md"))?;
    memory.rescan()?;
    Ok(())
}

fn read_file(memory: &Fixture, path: &str) -> Result<String> {
    Ok(fs::read_to_string(memory.path().join("agents/main").join(path))?)
}

/// A store with `plan.md`, and a replica of it.
fn create_replicas() -> Result<(Fixture, Fixture)> {
    let (memory, replica) = (Fixture::new(), Fixture::new());
    memory.write_external_file("agents/main/plan.md", PLAN);
    merge_stores(&memory, &replica)?;
    memory.advance_hours(1);
    replica.advance_hours(1);
    Ok((memory, replica))
}

#[test]
fn imported_file_loses_line_that_was_forgotten_under_its_old_path() -> Result {
    let (memory, replica) = create_replicas()?;
    rename_plan(&replica)?;
    forget_biopsy(&memory, "plan.md")?;
    for _ in 0..2 {
        merge_stores(&replica, &memory)?;
        assert_eq!(read_file(&memory, "trip.md")?, PLAN_AFTER_FORGET);
        assert!(!memory.contains_on_disk("biopsy"));
    }
    Ok(())
}

#[test]
fn file_that_was_forgotten_under_its_old_path_is_not_imported() -> Result {
    let (memory, replica) = create_replicas()?;
    rename_plan(&replica)?;
    memory.main_agent().forget(find_file_id(&memory.main_agent(), "plan.md")?)?;
    assert_eq!(merge_stores(&replica, &memory)?.skipped, 1);
    assert!(!memory.contains_on_disk("biopsy"));
    Ok(())
}

#[test]
fn unrelated_imported_file_keeps_line_of_forgotten_file() -> Result {
    let (memory, replica) = create_replicas()?;
    let budget = "# Budget\n\n- pay the rent\n- sell the car\n- cancel the gym\n";
    replica.main_agent().files().remove("plan.md")?;
    replica.main_agent().files().write("budget.md", budget)?;
    memory.main_agent().forget(find_file_id(&memory.main_agent(), "plan.md")?)?;
    merge_stores(&replica, &memory)?;
    assert_eq!(read_file(&memory, "budget.md")?, budget);
    Ok(())
}

#[test]
fn renamed_file_loses_line_that_export_forgot_under_its_old_path() -> Result {
    let (memory, replica) = create_replicas()?;
    rename_plan(&replica)?;
    forget_biopsy(&memory, "plan.md")?;
    merge_stores(&memory, &replica)?;
    assert_eq!(read_file(&replica, "trip.md")?, PLAN_AFTER_FORGET);
    assert!(!replica.contains_on_disk("biopsy"));
    Ok(())
}

#[test]
fn rerun_of_interrupted_import_erases_line_from_renamed_file() -> Result {
    let (memory, replica) = create_replicas()?;
    rename_plan(&replica)?;
    forget_biopsy(&memory, "plan.md")?;
    let mut export = Vec::new();
    memory.export(&mut export)?;
    let failure = FailingStatement::install(&replica, "INSERT ON pending_file_erasures")?;
    assert!(replica.import(&export[..]).is_err());
    drop(failure);

    merge_stores(&memory, &replica)?;
    assert_eq!(read_file(&replica, "trip.md")?, PLAN_AFTER_FORGET);
    Ok(())
}

#[test]
fn repeated_import_keeps_line_that_was_written_again_in_renamed_file() -> Result {
    let (memory, replica) = create_replicas()?;
    rename_plan(&replica)?;
    forget_biopsy(&memory, "plan.md")?;
    merge_stores(&memory, &replica)?;
    replica.main_agent().files().write("trip.md", PLAN)?;
    merge_stores(&memory, &replica)?;
    assert_eq!(read_file(&replica, "trip.md")?, PLAN);
    Ok(())
}

#[test]
fn renamed_file_keeps_line_that_was_written_again() -> Result {
    let (memory, replica) = create_replicas()?;
    forget_biopsy(&memory, "plan.md")?;
    merge_stores(&memory, &replica)?;
    replica.main_agent().files().write("plan.md", PLAN)?;
    rename_plan(&replica)?;
    merge_stores(&memory, &replica)?;
    assert_eq!(read_file(&replica, "trip.md")?, PLAN);
    Ok(())
}

/// Mounts `directory` for `agent`, or for the team, and returns the name of the mount.
fn mount_directory(memory: &Fixture, directory: &Path, agent: Option<&str>) -> Result<String> {
    let mount = memory.mount(&Mount::new(directory, agent.map(str::parse).transpose()?)?)?;
    memory.rescan()?;
    Ok(mount.name)
}

fn write_plan(directory: &Path, text: &str) -> Result {
    fs::create_dir_all(directory)?;
    Ok(fs::write(directory.join("plan.md"), text)?)
}

#[test]
fn forget_in_moved_mount_leaves_no_stale_passage() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let [old_directory, new_directory] = ["vault", "notes"].map(|name| parent.path().join(name));
    write_plan(&old_directory, PLAN)?;
    mount_directory(&memory, &old_directory, Some("main"))?;
    fs::rename(&old_directory, &new_directory)?;
    let name = mount_directory(&memory, &new_directory, Some("main"))?;
    forget_biopsy(&memory, &format!("@{name}/plan.md"))?;
    assert!(!memory.contains_on_disk("biopsy"));
    assert_eq!(recall_texts(&memory.main_agent(), "ferry").len(), 1);
    Ok(())
}

#[test]
fn other_directory_does_not_take_over_missing_mount() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let [old_directory, new_directory] = ["vault", "notes"].map(|name| parent.path().join(name));
    write_plan(&old_directory, PLAN)?;
    mount_directory(&memory, &old_directory, Some("main"))?;
    fs::remove_dir_all(&old_directory)?;
    write_plan(&new_directory, "# Plan\n\n- book the ferry\n- pay the rent on Friday\n")?;
    assert_eq!(mount_directory(&memory, &new_directory, Some("main"))?, "notes");
    assert_eq!(memory.main_agent().recall("biopsy")?.hits.len(), 1);
    Ok(())
}

#[test]
fn moved_shared_mount_still_excludes_private_directory() -> Result {
    let (memory, parent) = (Fixture::new(), tempfile::tempdir()?);
    let [old_directory, new_directory] = ["vault", "notes"].map(|name| parent.path().join(name));
    write_plan(&old_directory, PLAN_AFTER_FORGET)?;
    write_plan(&old_directory.join("piper"), PLAN)?;
    mount_directory(&memory, &old_directory.join("piper"), Some("piper"))?;
    mount_directory(&memory, &old_directory, None)?;
    fs::rename(&old_directory, &new_directory)?;
    mount_directory(&memory, &new_directory, None)?;
    assert_eq!(recall_texts(&memory.main_agent(), "biopsy"), NO_TEXTS);
    Ok(())
}

fn feed_entry(memory: &Fixture, text: &str) -> Result<FeedStats> {
    let mut feed = memory.feed("contacts")?;
    feed.entry(&memory.main_agent().entries()?, Entry::new("row:1", text), false)?;
    Ok(feed.finish_and_sweep()?)
}

fn forget_all(handle: &Handle, kind: Kind) -> Result {
    for record in handle.list(kind, None, 100)? {
        handle.forget(record.id)?;
    }
    Ok(())
}

#[test]
fn forgotten_entry_stays_out_when_source_extends_it() -> Result {
    let memory = Fixture::new();
    feed_entry(&memory, "name: Ines | note: biopsy")?;
    forget_all(&memory.main_agent(), Kind::Entry)?;
    for text in ["name: Ines | note: biopsy | age: 40", "Update: name: Ines | note: biopsy"] {
        assert_eq!(feed_entry(&memory, text)?.added, 0);
        assert!(!memory.contains_on_disk("biopsy"));
    }
    assert_eq!(feed_entry(&memory, "name: Rui | note: sails")?.added, 1);
    Ok(())
}

#[test]
fn forgotten_entity_stays_out_when_source_extends_its_description() -> Result {
    let memory = Fixture::new();
    let feed_entity = |description: &str| {
        let mut feed = memory.feed("dump")?;
        feed.entity(&memory.main_agent().graph(), Entity::new("Ines").description(description))?;
        feed.finish_and_sweep()
    };
    feed_entity("She had a biopsy.")?;
    forget_all(&memory.main_agent(), Kind::Entity)?;
    feed_entity("She had a biopsy. She lives in Porto.")?;
    assert!(!memory.contains_on_disk("biopsy"));
    Ok(())
}

#[test]
fn regenerated_answer_to_forgotten_message_stays_out() -> Result {
    let memory = Fixture::new();
    let feed_turn = |answer: &str| {
        let mut feed = memory.feed("transcript")?;
        let turn = Turn::new("t1", "My biopsy is on Friday", answer).at(parse_time("2026-03-01"));
        feed.turn(&memory.owner_session(), turn)?;
        feed.finish_and_sweep()
    };
    feed_turn("Good luck with the biopsy")?;
    memory.forget(&Forget::Owner)?;
    assert_eq!(feed_turn("I will remind you of the biopsy")?.added, 0);
    assert!(!memory.contains_on_disk("biopsy"));
    Ok(())
}

#[test]
fn new_fact_from_forgotten_episode_is_not_counted_as_added() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    let build_episode = || Episode::new("Ines had a biopsy").key("e1");
    let mut feed = memory.feed("dump")?;
    feed.episode(&main.graph(), build_episode())?;
    feed.finish_and_sweep()?;
    forget_all(&main, Kind::Episode)?;

    let mut feed = memory.feed("dump")?;
    let mut fact = Fact::new("Ines", "had", "a biopsy").since(parse_time("2019"));
    fact.sources.extend(feed.episode(&main.graph(), build_episode())?);
    feed.fact(&main.graph(), fact, None)?;
    assert_eq!(feed.finish_and_sweep()?.added, 0);
    Ok(())
}
