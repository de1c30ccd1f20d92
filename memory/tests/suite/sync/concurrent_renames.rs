//! Two hosts rename one shared file to different paths.

use super::harness::{create_synced_team, sync_until_stable};

#[test]
fn forget_reaches_file_that_both_hosts_renamed() {
    for is_forget_sent_first in [true, false] {
        let (a, b, mut stream) = create_synced_team();
        for (host, path) in [(&a, "duty.md"), (&b, "shifts.md")] {
            let directory = host.shared_directory();
            std::fs::rename(directory.join("ops/rota.md"), directory.join(path)).unwrap();
            host.memory.rescan().unwrap();
        }
        a.forget_line("duty.md", "Lena");
        sync_until_stable(&if is_forget_sent_first { [&a, &b] } else { [&b, &a] }, &mut stream);
        assert!(!stream.contains_text("Lena"));
        for host in [&a, &b] {
            assert!(!host.contains_text("Lena"));
            assert!(host.read_files()["shifts.md"].contains("Mina"));
        }
    }
}
