//! Directories and single files of Markdown.

use std::collections::BTreeSet;

use trilith::Forget;

use crate::support::{Counts, Fixture, Result, ZERO, sum_counts};

#[cfg(unix)]
#[test]
fn mounts_visible_files_under_their_own_names() -> Result {
    let fixture = Fixture::new();
    for path in ["a_b.md", "a-b.md", "Réunion #1/ü.MD", ".obsidian/x.md", "../secret/x.md"] {
        fixture.write_file(&format!("vault/{path}"), path);
    }
    for (target, link) in [("vault", "vault/loop"), ("secret", "vault/link")] {
        std::os::unix::fs::symlink(fixture.resolve_path(target), fixture.resolve_path(link))?;
    }
    assert_eq!(
        sum_counts(&fixture.import_as_shared("vault")),
        Counts { added: 3, skipped: 2, ..ZERO }
    );
    assert_eq!(
        fixture.memory.agent("knox")?.shared().list()?,
        ["@vault/Réunion #1/ü.MD", "@vault/a-b.md", "@vault/a_b.md"]
    );
    Ok(())
}

fn import_shared_vault() -> Fixture {
    let fixture = Fixture::new();
    for word in ["apple", "berry", "cherry"] {
        fixture.write_file(&format!("vault/{word}.md"), word);
    }
    fixture.import_as_shared("vault");
    fixture
}

#[test]
fn reimport_applies_changes_to_mounted_files() {
    let fixture = import_shared_vault();
    fixture.write_file("vault/apple.md", "fig");
    fixture.remove_file("vault/berry.md");
    assert_eq!(
        sum_counts(&fixture.import_as_shared("vault")),
        Counts { changed: 1, unchanged: 1, removed: 1, ..ZERO }
    );
    assert_eq!(fixture.filter_recalled("knox", &["apple", "berry", "fig"]), ["fig"]);
}

#[test]
fn skips_private_import_of_shared_mount() {
    assert_eq!(
        sum_counts(&import_shared_vault().run_import("vault")),
        Counts { skipped: 1, ..ZERO }
    );
}

#[test]
fn keeps_passages_of_missing_directory_until_unmount() -> Result {
    let fixture = import_shared_vault();
    std::fs::rename(fixture.resolve_path("vault"), fixture.resolve_path("moved"))?;
    assert_eq!(fixture.memory.rescan()?.skipped.len(), 1);
    assert!(fixture.recalls_word("knox", "apple"));
    fixture.memory.unmount(&fixture.resolve_path("vault"))?;
    assert!(!fixture.recalls_word("knox", "apple"));
    Ok(())
}

#[test]
fn keeps_two_files_with_same_directory_name() {
    let fixture = Fixture::new();
    for (path, word) in [("a/docs/README.md", "apple"), ("b/docs/README.md", "berry")] {
        fixture.write_file(path, word);
        assert_eq!(sum_counts(&fixture.run_import(path)).added, 1);
    }
    assert_eq!(fixture.filter_recalled("main", &["apple", "berry"]), ["apple", "berry"]);
}

#[test]
fn import_for_second_agent_keeps_copy_of_first() {
    let fixture = Fixture::new();
    fixture.write_file("README.md", "apple");
    fixture.run_import("README.md");
    fixture.import_for_agent("README.md", "knox");
    assert!(fixture.recalls_word("main", "apple"));
    assert!(fixture.recalls_word("knox", "apple"));
}

#[test]
fn hides_forgotten_passage_without_editing_mounted_file() -> Result {
    let fixture = Fixture::new();
    fixture.write_file("notes/a.md", "# One\napple\n# Two\nberry\n");
    fixture.import_as_shared("notes");
    let main = fixture.memory.agent("main")?;
    let forgotten = main.forget(main.recall("apple")?.hits[0].id.unwrap())?;
    assert!(forgotten.unreachable[0].ends_with("a.md"));
    assert!(std::fs::read_to_string(fixture.resolve_path("notes/a.md"))?.contains("apple"));

    fixture.write_file("notes/a.md", "# One\napple\n# Two\ncherry\n");
    fixture.memory.rescan()?;
    let mut export = Vec::new();
    fixture.memory.export(&mut export)?;
    assert!(fixture.recalls_word("main", "cherry"));
    assert!(!String::from_utf8(export)?.contains("apple"));
    Ok(())
}

#[test]
fn does_not_restore_files_of_forgotten_agent() -> Result {
    let fixture = Fixture::new();
    fixture.write_file("notes/b.md", "damson");
    fixture.import_for_agent("notes", "piper");
    fixture.memory.forget(&Forget::Agent("piper".into()))?;
    fixture.import_for_agent("notes", "piper");
    assert!(!fixture.recalls_word("piper", "damson"));
    Ok(())
}

#[test]
fn forgotten_lines_stay_hidden_after_edits_around_them() -> Result {
    let fixture = Fixture::new();
    let long_line = format!("{}quince", "word ".repeat(400));
    let import_with_extra_line = |extra_line: &str| {
        fixture.write_file("notes/a.md", format!("{extra_line}\n- apple\n- berry\n{extra_line}"));
        fixture.write_file("notes/b.md", format!("{extra_line} \n{long_line}\n{extra_line}"));
        fixture.write_file("c.md", format!("damson\n{extra_line}"));
        fixture.run_import("notes");
        fixture.run_import("c.md");
    };
    import_with_extra_line("");
    let main = fixture.memory.agent("main")?;
    let find_id = |word| main.recall(word).unwrap().hits[0].id.unwrap();
    main.forget_part(find_id("apple"), "apple")?;
    let moved_id = find_id("quince");
    fixture.write_file("notes/b.md", format!("\n\n\n{long_line}\n"));
    main.forget(moved_id)?;
    assert!(!fixture.recalls_word("main", "quince"));
    main.forget(find_id("damson"))?;
    assert!(fixture.recalls_word("main", "berry"));

    import_with_extra_line("- cherry");
    let hits = main.recall("cherry")?.hits.into_iter().filter(|hit| hit.text.contains("cherry"));
    assert_eq!(hits.map(|hit| hit.path).collect::<BTreeSet<_>>().len(), 3);
    assert!(fixture.filter_recalled("main", &["apple", "quince", "damson"]).is_empty());
    assert_eq!(main.files().read("@notes/a.md", ..)?.text, "- cherry\n\n- berry\n- cherry");

    fixture.memory.unmount(&fixture.resolve_path("notes"))?;
    fixture.import_as_shared("notes");
    assert_eq!(fixture.filter_recalled("knox", &["berry", "apple", "quince"]), ["berry"]);
    Ok(())
}

#[test]
fn forget_keeps_equal_lines_in_other_items_or_mounts() -> Result {
    let fixture = Fixture::new();
    let list = "- Ana\n  - peanuts\n- Bob\n  - peanuts\n";
    fixture.write_file("work/todo.md", list);
    fixture.import_as_shared("work");
    fixture.write_file("home/todo.md", list);
    fixture.run_import("home");

    let main = fixture.memory.agent("main")?;
    main.forget_part(main.files().id("@home/todo.md")?, "Ana")?;
    assert!(main.files().read("@home/todo.md", ..)?.text.ends_with("- Bob\n  - peanuts\n"));
    fixture.memory.forget(&Forget::Agent("main".into()))?;
    assert_eq!(main.shared().read("@work/todo.md", ..)?.text, list);
    Ok(())
}
