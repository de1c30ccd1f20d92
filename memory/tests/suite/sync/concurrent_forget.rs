//! A forget on one host, concurrent with an edit, a rename or a conflict on another.

use trilith::record::Detail;
use trilith::{Forget, Kind};

use super::harness::{Host, Stream, create_hosts, create_synced_team, sync_until_stable};

const ROTA: &str = "ops/rota.md";
const SITE_TEXT: &str = "# Office\n\nOn the third floor.\n\n# Safe\n\nBehind the walrus.\n";

fn rename_rota(host: &Host) {
    let directory = host.shared_directory();
    std::fs::rename(directory.join(ROTA), directory.join("duty.md")).unwrap();
    host.memory.rescan().unwrap();
}

fn assert_erased(hosts: [&Host; 2], stream: &mut Stream, word: &str) {
    let new_host = Host::new();
    sync_until_stable(&[hosts[0], hosts[1], &new_host], stream);
    assert!(!stream.contains_text(word));
    for host in [hosts[0], hosts[1], &new_host] {
        assert!(!host.contains_text(word));
        assert_eq!(host.read_files(), new_host.read_files());
    }
}

#[test]
fn forget_reaches_a_concurrent_rename_in_every_order() {
    for case in 0..8 {
        let [is_whole_file, renames_first, renamer_syncs_first] =
            [1, 2, 4].map(|bit| case & bit != 0);
        let (a, b, mut stream) = create_synced_team();
        if renames_first {
            rename_rota(&b);
        }
        if is_whole_file {
            a.main.forget(a.shared_files().id(ROTA).unwrap()).unwrap();
        } else {
            a.forget_line(ROTA, "Lena");
        }
        if !renames_first {
            rename_rota(&b);
        }
        b.shared_files().append("duty.md", "- Omar").unwrap();
        assert_erased(if renamer_syncs_first { [&b, &a] } else { [&a, &b] }, &mut stream, "Lena");
        assert!(a.read_files()["duty.md"].contains("Omar"), "case {case}");
    }
}

#[test]
fn forget_reaches_a_concurrent_conflict_copy() {
    for copier_syncs_first in [false, true] {
        let (a, b, mut stream) = create_synced_team();
        a.shared_files().append(ROTA, "- Piet is leaving").unwrap();
        b.shared_files().append(ROTA, "- Omar").unwrap();
        a.sync_once(&mut stream);
        b.receive_events(&stream);
        a.forget_line(ROTA, "Piet");
        assert_erased(if copier_syncs_first { [&b, &a] } else { [&a, &b] }, &mut stream, "Piet");
        assert!(a.read_texts().iter().any(|text| text.contains("Omar")));
    }
}

#[test]
fn line_written_again_on_one_host_survives_a_conflict() {
    for rewrites_first in [false, true] {
        let (a, b, mut stream) = create_synced_team();
        a.forget_line(ROTA, "Lena");
        sync_until_stable(&[&a, &b], &mut stream);
        let mut edits = [(&a, "- Omar"), (&b, "- Lena owes money")];
        edits.rotate_left(rewrites_first.into());
        for (host, line) in edits {
            host.shared_files().append(ROTA, line).unwrap();
        }
        sync_until_stable(&[&a, &b], &mut stream);
        assert_eq!(a.read_files(), b.read_files());
        assert_eq!(a.read_texts().iter().filter(|text| text.contains("Lena")).count(), 1);
    }
}

#[test]
fn line_forgotten_twice_is_removed_from_a_concurrent_edit() {
    let (a, b, mut stream) = create_synced_team();
    a.forget_line(ROTA, "Lena");
    a.shared_files().append(ROTA, "- Lena owes money").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    a.forget_line(ROTA, "Lena");
    b.shared_files().append(ROTA, "- Omar").unwrap();
    assert_erased([&b, &a], &mut stream, "Lena");
}

#[test]
fn forgetting_a_new_file_at_the_old_path_keeps_the_renamed_file() {
    let (a, b, mut stream) = create_synced_team();
    rename_rota(&b);
    sync_until_stable(&[&b, &a], &mut stream);
    a.shared_files().write(ROTA, "- Mina\n").unwrap();
    a.main.forget(a.shared_files().id(ROTA).unwrap()).unwrap();
    b.shared_files().append("duty.md", "- Omar").unwrap();
    sync_until_stable(&[&b, &a], &mut stream);
    let new_host = Host::new();
    sync_until_stable(&[&new_host, &a, &b], &mut stream);
    assert!(a.read_files()["duty.md"].contains("Mina"));
}

#[test]
fn forget_reaches_file_renamed_or_reformatted_offline() {
    for (path, text) in [
        ("duty.md", "- Mina\n- Lena owes money\n"),
        ("rota.md", "1. Mina\n2. *Lena* owes money.\n"),
    ] {
        let (a, b, mut stream) = create_synced_team();
        let directory = b.shared_directory().join("ops");
        std::fs::remove_file(directory.join("rota.md")).unwrap();
        std::fs::write(directory.join(path), text).unwrap();
        b.memory.rescan().unwrap();
        a.forget_line(ROTA, "Lena");
        sync_until_stable(&[&a, &b], &mut stream);
        assert!(!stream.contains_text("Lena"), "{path}");
        assert!(!a.contains_text("Lena") && !b.contains_text("Lena"), "{path}");
    }
}

#[test]
fn forget_on_another_host_keeps_local_line_endings() {
    let (a, b, mut stream) = create_synced_team();
    std::fs::write(b.shared_directory().join("ops/rota.md"), "- Mina\r\n- Lena owes money\r\n")
        .unwrap();
    a.forget_line(ROTA, "Lena");
    sync_until_stable(&[&a, &b], &mut stream);
    assert_eq!(b.read_files()["ops/rota.md"], "- Mina\r\n");
}

/// Forgets the passage of `site.md` that contains `word`.
fn forget_site_passage(host: &Host, word: &str) {
    let chunks = host.main.list(Kind::Chunk, None, 10).unwrap();
    let passage = chunks.iter().find(|chunk| {
        matches!(&chunk.content.detail, Detail::Chunk { path, .. } if path == "site.md")
            && chunk.content.text.contains(word)
    });
    host.memory.forget(&Forget::Record(passage.unwrap().id)).unwrap();
}

#[test]
fn offline_edit_does_not_restore_forgotten_passage() {
    for (hours_ahead, is_racing) in [(-5, false), (5, false), (-5, true), (5, true)] {
        let (a, b, mut stream) =
            (Host::new(), Host::with_clock_skew(hours_ahead), Stream::default());
        a.shared_files().write("site.md", SITE_TEXT).unwrap();
        sync_until_stable(&[&a, &b], &mut stream);

        b.shared_files().write("site.md", &SITE_TEXT.replace("third", "fourth")).unwrap();
        forget_site_passage(&a, "walrus");
        a.sync_once(&mut stream);
        assert!(!stream.contains_text("walrus"));
        if is_racing {
            b.send_events(&mut stream);
        }
        sync_until_stable(&[&a, &b], &mut stream);

        assert_eq!(a.read_files(), b.read_files());
        assert!(a.read_texts().iter().any(|text| text.contains("fourth")));
        assert!(!stream.contains_text("walrus"));
        assert!(!a.contains_text("walrus") && !b.contains_text("walrus"));
    }
}

#[test]
fn forget_reaches_conflict_copy_and_history_of_offline_host() {
    let (a, b, mut stream) = create_hosts();
    a.shared_files().write("site.md", SITE_TEXT).unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    a.shared_files().write("site.md", &SITE_TEXT.replace("third", "fourth")).unwrap();
    b.shared_files().write("site.md", &SITE_TEXT.replace("third", "fifth")).unwrap();
    sync_until_stable(&[&a, &b], &mut stream);

    b.shared_files().write("site.md", "# Office\n\nOn the fifth floor.\n").unwrap();
    forget_site_passage(&a, "walrus");
    sync_until_stable(&[&a, &b], &mut stream);

    assert!(a.read_texts().iter().any(|text| text.contains("fourth")));
    assert!(!stream.contains_text("walrus"));
    assert!(!a.contains_text("walrus") && !b.contains_text("walrus"));
}

/// Two hosts with a conflict in `a.md`, in which the line about Ana was forgotten and written again.
fn create_conflict_after_rewrite() -> (Host, Host, Stream) {
    let (a, b, mut stream) = create_hosts();
    a.shared_files().write("a.md", "# One\nyak\n# Two\nAna is on call\n").unwrap();
    a.forget_line("a.md", "Ana");
    a.shared_files().append("a.md", "Ana is on call").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    a.shared_files().append("a.md", "apple").unwrap();
    b.shared_files().append("a.md", "berry").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    (a, b, stream)
}

#[test]
fn line_written_again_before_conflict_stays_in_both_versions() {
    let (_a, b, _) = create_conflict_after_rewrite();
    assert_eq!(b.read_texts().iter().filter(|text| text.contains("Ana")).count(), 2);
}

#[test]
fn forget_in_conflict_copy_reaches_both_versions() {
    let (a, b, mut stream) = create_conflict_after_rewrite();
    b.forget_line(&b.find_conflict_copy(), "yak");
    sync_until_stable(&[&a, &b], &mut stream);
    assert!(a.read_texts().iter().all(|text| text.contains("Ana") && !text.contains("yak")));
}
