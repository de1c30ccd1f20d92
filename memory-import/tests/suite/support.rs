//! A store with a directory for sources, and summaries of reports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;
use trilith::{Handle, Memory, Session};
use trilith_import::{Import, Participant, Report};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const OWNER: &str = "slack:U9";

pub struct Fixture {
    pub memory: Memory,
    directory: tempfile::TempDir,
}

impl Fixture {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let config = format!("time_zone = 'Europe/Oslo'\naccess.owners = ['{OWNER}']");
        let builder = Memory::builder(directory.path().join("store"));
        let memory = builder.config(config.parse().unwrap()).background(false).open().unwrap();
        Self { memory, directory }
    }

    /// Returns the absolute form of `path`, and creates its parent directory.
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        let path = self.directory.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write_file(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.resolve_path(path), bytes).unwrap();
    }

    pub fn remove_file(&self, path: &str) {
        std::fs::remove_file(self.resolve_path(path)).unwrap();
    }

    pub fn create_database(&self, path: &str, statements: &str) -> rusqlite::Connection {
        let connection = rusqlite::Connection::open(self.resolve_path(path)).unwrap();
        connection.execute_batch(statements).unwrap();
        connection
    }

    pub fn run_import(&self, path: &str) -> Report {
        self.run_import_with(path, |_| {})
    }

    pub fn run_import_with(&self, path: &str, configure: impl FnOnce(&mut Import)) -> Report {
        let mut import = Import::new(self.resolve_path(path));
        configure(&mut import);
        import.run(&self.memory).unwrap()
    }

    pub fn import_as_owner(&self, path: &str) -> Report {
        self.run_import_with(path, |import| import.participant = Some(Participant::Owner))
    }

    pub fn import_as_shared(&self, path: &str) -> Report {
        self.run_import_with(path, |import| import.shared = true)
    }

    pub fn import_for_agent(&self, path: &str, agent: &str) -> Report {
        self.run_import_with(path, |import| import.agent = Some(agent.into()))
    }

    pub fn open_session(&self, agent: &str, identity: &str) -> Handle {
        self.memory.agent(agent).unwrap().session(Session::direct("s", identity))
    }

    /// Whether the owner can recall `word` through `agent`.
    pub fn recalls_word(&self, agent: &str, word: &str) -> bool {
        recalls_word(&self.open_session(agent, OWNER), word)
    }

    /// Those of `words` that the owner can recall through `agent`.
    pub fn filter_recalled<'a>(&self, agent: &str, words: &[&'a str]) -> Vec<&'a str> {
        filter_recalled(&self.open_session(agent, OWNER), words)
    }
}

pub fn recalls_word(session: &Handle, word: &str) -> bool {
    session.recall(word).unwrap().hits.iter().any(|hit| hit.text.contains(word))
}

pub fn filter_recalled<'a>(session: &Handle, words: &[&'a str]) -> Vec<&'a str> {
    words.iter().copied().filter(|word| recalls_word(session, word)).collect()
}

/// The totals of a report.
#[derive(Debug, PartialEq)]
pub struct Counts {
    pub added: u64,
    pub changed: u64,
    pub unchanged: u64,
    pub removed: u64,
    pub skipped: u64,
}

pub const ZERO: Counts = Counts { added: 0, changed: 0, unchanged: 0, removed: 0, skipped: 0 };

pub fn sum_counts(report: &Report) -> Counts {
    let mut totals = ZERO;
    for source in &report.sources {
        totals.added += source.counts.added;
        totals.changed += source.counts.changed;
        totals.unchanged += source.counts.unchanged;
        totals.removed += source.counts.removed;
        totals.skipped += source.count_skipped();
    }
    totals
}

pub fn format_json_lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// Returns the bytes of every file under `path`.
pub fn read_directory_contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let Ok(entries) = path.read_dir() else {
        return [(path.into(), std::fs::read(path).unwrap())].into();
    };
    entries.flat_map(|entry| read_directory_contents(&entry.unwrap().path())).collect()
}
