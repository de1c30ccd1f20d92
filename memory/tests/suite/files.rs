//! Reading, writing and rescanning the store's own Markdown files.

use std::fs;

use trilith::{Error, Kind, Lines, Rescanned, limits};

use crate::support::{Fixture, NO_TEXTS, Result, recall_texts, recall_top_text};

const ROSTER: &str = "# Billing\nPiper handles invoices.\n\n# Security\nKnox guards the café.\n";

/// The indexed, unchanged, removed and skipped counts of `report`.
fn get_counts(report: &Rescanned) -> [u64; 4] {
    [report.indexed, report.unchanged, report.removed, report.skipped.len() as u64]
}

fn create_roster() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.main_agent().shared().write("roster.md", ROSTER)?;
    Ok(memory)
}

/// A store that has indexed one private file of `piper:2` and one shared file.
fn create_indexed_files() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.write_external_file("agents/piper%3A2/a.md", "walrus");
    memory.write_external_file("shared/b.md", "otter");
    assert_eq!(get_counts(&memory.rescan()?), [2, 0, 0, 0]);
    Ok(memory)
}

/// A store that has indexed `shared/db.md`, which has a password on disk.
fn create_file_with_secret() -> Result<Fixture> {
    let memory = Fixture::new();
    memory.write_external_file("shared/db.md", "database password: plum-4471\n");
    memory.rescan()?;
    memory.main_agent().shared().append("db.md", "port 5432")?;
    Ok(memory)
}

#[test]
fn hit_cites_lines_that_can_be_read() -> Result {
    let memory = Fixture::new();
    memory.main_agent().shared().write("./team//roster.md", ROSTER)?;
    let piper = memory.agent("piper")?;
    let hit = piper.shared().search("security")?.hits.remove(0);
    assert_eq!(hit.path.as_deref(), Some("team/roster.md"));
    assert_eq!(hit.lines, Some(Lines { first: 4, last: 5 }));
    let excerpt = piper.shared().read("team/roster.md", 4..)?;
    assert_eq!(excerpt.text.trim_end(), hit.text);
    assert_eq!((excerpt.lines, excerpt.total_lines), (hit.lines, 5));
    Ok(())
}

#[test]
fn read_past_end_returns_no_lines() -> Result {
    let memory = create_roster()?;
    assert_eq!(memory.main_agent().shared().read("roster.md", 9..)?.lines, None);
    Ok(())
}

#[test]
fn private_search_omits_shared_files() -> Result {
    let memory = create_roster()?;
    assert_eq!(memory.agent("piper")?.files().search("security")?.hits, []);
    Ok(())
}

#[test]
fn removed_file_is_not_recalled() -> Result {
    let memory = create_roster()?;
    memory.main_agent().shared().remove("roster.md")?;
    let piper = memory.agent("piper")?;
    assert_eq!(recall_texts(&piper, "security"), NO_TEXTS);
    Ok(())
}

#[test]
fn rescan_skips_unchanged_files() -> Result {
    let memory = create_indexed_files()?;
    assert_eq!(get_counts(&memory.rescan()?), [0, 2, 0, 0]);
    Ok(())
}

#[test]
fn rescan_indexes_edited_file() -> Result {
    let memory = create_indexed_files()?;
    memory.write_external_file("agents/piper%3A2/a.md", "weasel");
    assert_eq!(get_counts(&memory.rescan()?), [1, 1, 0, 0]);
    let piper = memory.agent("piper:2")?;
    assert_eq!(recall_texts(&piper, "walrus weasel"), ["weasel"]);
    Ok(())
}

#[test]
fn rescan_indexes_renamed_file_under_new_path() -> Result {
    let memory = create_indexed_files()?;
    fs::rename(memory.path().join("shared/b.md"), memory.path().join("shared/c.md"))?;
    assert_eq!(get_counts(&memory.rescan()?), [1, 1, 1, 0]);
    let hits = memory.agent("piper:2")?.recall("otter")?.hits;
    let paths: Vec<_> = hits.into_iter().filter_map(|hit| hit.path).collect();
    assert_eq!(paths, ["c.md"]);
    Ok(())
}

#[test]
fn only_prune_removes_files_of_deleted_directory() -> Result {
    let memory = create_indexed_files()?;
    fs::remove_dir_all(memory.path().join("agents"))?;
    assert_eq!(get_counts(&memory.rescan()?), [0, 1, 0, 1]);
    assert_eq!(get_counts(&memory.prune_missing_files()?), [0, 1, 1, 0]);
    let piper = memory.agent("piper:2")?;
    assert_eq!(recall_texts(&piper, "walrus"), NO_TEXTS);
    Ok(())
}

#[test]
fn fact_survives_rename_of_its_source_file() -> Result {
    let memory = Fixture::new();
    let main = memory.main_agent();
    main.shared().write("a.md", "otter")?;
    let passage = main.list(Kind::Chunk, None, 1)?[0].id;
    main.graph().assert(trilith::Fact::new("Acme", "pays_by", "wire").source(passage))?;
    fs::rename(memory.path().join("shared/a.md"), memory.path().join("shared/b.md"))?;
    memory.rescan()?;
    assert_eq!(recall_texts(&main, "Acme"), ["Acme pays by wire"]);
    assert_eq!(recall_texts(&main, "otter"), ["otter"]);
    Ok(())
}

#[test]
fn moved_passage_is_not_reindexed() -> Result {
    let memory = Fixture::new().with_embedder(crate::support::dog_synonym_embedder());
    memory.main_agent().shared().write("roster.md", ROSTER)?;
    memory.drain()?;
    let before = memory.main_agent().recall("security")?.hits.remove(0);

    memory.advance_hours(48);
    memory.write_external_file(
        "shared/roster.md",
        ROSTER.replace("invoices.", "invoices.\nAnd refunds."),
    );
    memory.rescan()?;
    let after = memory.main_agent().recall("security")?.hits.remove(0);
    assert_eq!(
        (after.id, after.at, after.lines),
        (before.id, before.at, Some(Lines { first: 5, last: 6 }))
    );
    let status = memory.status()?;
    // Only the edited passage and the revision need an embedding.
    assert_eq!((status.embedded, status.awaiting_embedding), (1, 2));
    Ok(())
}

#[test]
fn file_has_same_text_in_every_encoding() -> Result {
    let windows = format!("\u{feff}{}", ROSTER.trim_end().replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in
        [ROSTER.into(), ROSTER.replace('\n', "\r").into_bytes(), windows.into_bytes(), utf16]
    {
        let memory = Fixture::new();
        memory.write_external_file("shared/Roster.MD", bytes);
        memory.rescan()?;
        assert_eq!(
            recall_top_text(&memory.main_agent(), "billing"),
            "# Billing\nPiper handles invoices."
        );
        memory.main_agent().shared().append("Roster.MD", "And the gate.")?;
        assert_eq!(
            memory.main_agent().shared().read("Roster.MD", ..)?.text,
            format!("{ROSTER}And the gate.\n")
        );
    }
    Ok(())
}

#[test]
fn rescan_continues_past_unusable_files() -> Result {
    let memory = Fixture::new();
    memory.write_external_file("shared/good.md", "otter");
    memory.write_external_file("shared/latin1.md", b"caf\xe9 weasel");
    memory.write_external_file("shared/huge.md", " ".repeat(limits::FILE.bytes + 1));
    memory.write_external_file("shared/.git/notes.md", "hidden otter");
    memory.write_external_file("agents/not a name/notes.md", "otter");
    let rescanned = memory.rescan()?;
    assert_eq!(get_counts(&rescanned), [1, 0, 0, 3]);
    for cause in ["UTF-8", "over the limit", "agent's directory"] {
        assert!(rescanned.skipped.iter().any(|skipped| skipped.reason.contains(cause)), "{cause}");
    }
    assert_eq!(recall_texts(&memory.main_agent(), "otter"), ["otter"]);
    Ok(())
}

#[test]
fn append_to_malformed_file_is_indexed() -> Result {
    let memory = Fixture::new();
    memory.write_external_file("shared/latin1.md", b"caf\xe9 weasel");
    memory.rescan()?;
    memory.main_agent().shared().append("latin1.md", "stoat")?;
    assert_eq!(recall_texts(&memory.main_agent(), "weasel"), ["caf\u{fffd} weasel\nstoat"]);
    Ok(())
}

#[test]
fn secret_on_disk_is_masked_in_results() -> Result {
    let memory = create_file_with_secret()?;
    let main = memory.main_agent();
    assert_eq!(recall_top_text(&main, "database"), "database password: [REDACTED]\nport 5432");
    assert!(!main.shared().read("db.md", ..)?.text.contains("plum"));
    Ok(())
}

#[test]
fn write_refuses_to_replace_secret_with_its_mask() -> Result {
    let memory = create_file_with_secret()?;
    let main = memory.main_agent();
    let edited_text = main.shared().read("db.md", ..)?.text + "more";
    assert!(matches!(main.shared().write("db.md", &edited_text), Err(Error::Invalid { .. })));
    assert!(fs::read_to_string(memory.path().join("shared/db.md"))?.contains("plum-4471"));
    Ok(())
}

#[test]
fn note_with_markdown_stays_one_list_item() -> Result {
    let memory = Fixture::new();
    memory.main_agent().note("first\n# not a heading\n```")?;
    let path = memory.main_agent().note("second")?.path;
    let expected = "# 2026-06-15\n\n- 12:00 first\n  # not a heading\n  ```\n- 12:00 second\n";
    assert_eq!(memory.main_agent().files().read(&path, ..)?.text, expected);
    assert_eq!(memory.main_agent().count(Kind::Chunk)?, 1);
    Ok(())
}

#[test]
fn rejects_path_outside_root() -> Result {
    let memory = Fixture::new();
    memory.agent("piper")?.files().write("diary.md", "secret")?;
    let (main, outside) = (memory.main_agent(), memory.path().join("outside.md"));
    for path in [
        "../piper/diary.md",
        "a/../../x.md",
        outside.to_str().unwrap(),
        "",
        ".md",
        "a.txt",
        "a\0.md",
    ] {
        assert!(matches!(main.files().write(path, "x"), Err(Error::Invalid { .. })), "{path}");
        assert!(matches!(main.files().read(path, ..), Err(Error::Invalid { .. })), "{path}");
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn follows_symbolic_link_only_at_root() -> Result {
    use std::os::unix::fs::symlink;
    let memory = Fixture::new();
    memory.agent("piper")?.files().write("diary.md", "walrus")?;
    memory.write_external_file("elsewhere/a_b.md", "otter");
    memory.write_external_file("elsewhere/a-b.md", "weasel");
    let get_path = |path| memory.path().join(path);
    symlink(get_path("elsewhere"), get_path("shared"))?;
    symlink(get_path("elsewhere"), get_path("shared/loop"))?;
    symlink(get_path("agents/piper/diary.md"), get_path("shared/leak.md"))?;

    assert_eq!(get_counts(&memory.rescan()?), [2, 1, 0, 2]);
    let main = memory.main_agent();
    assert_eq!(main.shared().list().unwrap(), ["a-b.md", "a_b.md"]);
    assert_eq!(recall_texts(&main, "walrus"), NO_TEXTS);
    assert!(
        main.shared().read("leak.md", ..).is_err() && main.shared().append("leak.md", "x").is_err()
    );
    assert!(main.shared().write("loop/new.md", "x").is_err());

    fs::rename(get_path("elsewhere"), get_path("unmounted"))?;
    assert_eq!(memory.rescan()?.removed, 0);
    Ok(())
}

#[cfg(feature = "watch")]
#[test]
fn watcher_indexes_new_file_in_any_root() -> Result {
    let (memory, vault) = (Fixture::new(), tempfile::tempdir()?);
    memory.mount(&trilith::Mount::new(vault.path(), None)?)?;
    let (sender, rescans) = std::sync::mpsc::channel();
    let _watcher = memory.watch(move |report| _ = sender.send(report.unwrap().indexed))?;
    rescans.recv()?;
    // The timeout is shorter than the interval of the periodic rescan.
    let is_indexed = || {
        std::iter::from_fn(|| rescans.recv_timeout(std::time::Duration::from_secs(20)).ok())
            .any(|indexed_count| indexed_count > 0)
    };

    memory.write_external_file("agents/knox/deep/a.md", "apple");
    assert!(is_indexed());
    std::fs::write(vault.path().join("b.md"), "berry")?;
    assert!(is_indexed());
    assert_eq!(memory.agent("knox")?.recall("apple berry")?.hits.len(), 2);
    Ok(())
}
