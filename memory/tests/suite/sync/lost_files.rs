//! Shared files that are missing, unreadable or obstructed on one host.

use std::fs;

use super::harness::{create_hosts, create_synced_team, sync_until_stable};

#[test]
fn blocked_file_arrives_once_its_path_is_free() {
    let (a, b, mut stream) = create_hosts();
    let obstructing_directory = b.shared_directory().join("plan.md");
    fs::create_dir_all(&obstructing_directory).unwrap();
    a.shared_files().write("plan.md", "by rail").unwrap();
    a.shared_files().write("roster.md", "Piper").unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    fs::remove_dir(&obstructing_directory).unwrap();
    sync_until_stable(&[&a, &b], &mut stream);
    assert_eq!(b.read_files().len(), 2);
}

#[test]
fn lost_files_are_fetched_again_instead_of_deleted() {
    let damage_cases: [fn(&std::path::Path) -> std::io::Result<()>; 5] = [
        |shared| fs::remove_dir_all(shared),
        |shared| fs::remove_dir_all(shared).and_then(|()| fs::create_dir_all(shared.join("ops"))),
        |shared| fs::remove_dir_all(shared.join("ops")),
        |shared| {
            fs::remove_dir_all(shared.join("ops"))
                .and_then(|()| fs::remove_file(shared.join("faq.md")))
        },
        |shared| fs::write(shared.join("faq.md"), ""),
    ];
    for (index, damage) in damage_cases.into_iter().enumerate() {
        let (a, b, mut stream) = create_synced_team();
        let expected = a.read_files();
        damage(&b.shared_directory()).unwrap();
        b.memory.rescan().unwrap();
        sync_until_stable(&[&b, &a], &mut stream);
        assert_eq!(
            [a.read_files(), b.read_files()],
            [expected.clone(), expected],
            "damage {index}"
        );
    }
}

#[test]
fn oversized_file_is_not_deleted_on_other_hosts() {
    let (a, b, mut stream) = create_synced_team();
    let text = "x".repeat(trilith::limits::FILE.bytes + 1);
    fs::write(b.shared_directory().join("faq.md"), text).unwrap();
    b.memory.rescan().unwrap();
    sync_until_stable(&[&b, &a], &mut stream);
    assert_eq!(a.read_files()["faq.md"], "Ask Ulf\n");
}

#[test]
fn file_deleted_externally_is_deleted_on_other_hosts() {
    let (a, b, mut stream) = create_synced_team();
    b.shared_files().append("faq.md", "Or Mina").unwrap();
    for path in ["shared/faq.md", "shared/ops/keys.md"] {
        fs::remove_file(b.directory.path().join(path)).unwrap();
    }
    b.memory.rescan().unwrap();
    sync_until_stable(&[&b, &a], &mut stream);
    assert_eq!(a.read_files().into_keys().collect::<Vec<_>>(), ["ops/rota.md"]);
}

#[test]
fn append_to_a_lost_synced_file_is_refused() {
    let (_a, b, _stream) = create_synced_team();
    fs::remove_dir_all(b.shared_directory()).unwrap();
    assert!(b.shared_files().append("faq.md", "Or Mina").unwrap_err().to_string().contains("lost"));
}
