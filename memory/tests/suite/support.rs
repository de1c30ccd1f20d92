//! Shared test helpers: a store with a controllable clock, child processes, and mock embedders.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aho_corasick::AhoCorasick;
use trilith::jiff::{SignedDuration, Timestamp};
use trilith::parts::{Embedded, Embedder, Fault};
use trilith::{Agent, Builder, Handle, Memory, Recall, Session, When};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Fixture {
    memory: Option<Memory>,
    directory: tempfile::TempDir,
    now: Arc<Mutex<Timestamp>>,
    config: String,
}

impl Fixture {
    /// A store in UTC, on 15 June 2026 at noon.
    pub fn new() -> Self {
        Self::with_config("time_zone = 'UTC'")
    }

    /// A store with the TOML settings `config`, on 15 June 2026 at noon UTC.
    pub fn with_config(config: &str) -> Self {
        let now = Arc::new(Mutex::new("2026-06-15T12:00:00Z".parse().unwrap()));
        Self { memory: None, directory: tempfile::tempdir().unwrap(), now, config: config.into() }
            .reopen_store()
    }

    pub fn reopen_store(self) -> Self {
        self.reopen_with(|builder| builder)
    }

    pub fn with_embedder(self, embedder: impl Embedder + 'static) -> Self {
        self.reopen_with(|builder| builder.embedder(Arc::new(embedder)))
    }

    /// Closes the store, and opens it again with the builder that `configure` returns.
    pub fn reopen_with(mut self, configure: impl FnOnce(Builder) -> Builder) -> Self {
        self.memory = None;
        let now = Arc::clone(&self.now);
        let builder = Memory::builder(&self.directory).config(self.config.parse().unwrap());
        let builder = builder.clock(move || *now.lock().unwrap()).background(false);
        self.memory = Some(configure(builder).open().unwrap());
        self
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn set_time(&self, time: &str) {
        *self.now.lock().unwrap() = time.parse().unwrap();
    }

    pub fn advance_hours(&self, hours: i64) {
        *self.now.lock().unwrap() += SignedDuration::from_hours(hours);
    }

    pub fn main_agent(&self) -> Agent {
        self.agent("main").unwrap()
    }

    pub fn owner_session(&self) -> Handle {
        self.main_agent().session(Session::local("cli"))
    }

    /// Writes a file directly, as an editor would.
    pub fn write_external_file(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    /// Whether any file of the store contains `text`.
    pub fn contains_on_disk(&self, text: &str) -> bool {
        contains_text(self.path(), text)
    }
}

/// Whether any file under `path` contains `text`.
pub fn contains_text(path: &Path, text: &str) -> bool {
    // `-shm` holds only page numbers, and closing it here would drop this process's locks on it.
    match path.read_dir() {
        Ok(mut entries) => entries.any(|entry| contains_text(&entry.unwrap().path(), text)),
        Err(_) if path.ends_with("memory.db-shm") => false,
        Err(_) => AhoCorasick::new([text]).unwrap().is_match(&std::fs::read(path).unwrap()),
    }
}

/// Unpacks the store in `tests/stores/NAME` into `directory`.
pub fn unpack_store(name: &str, directory: &Path) -> Result {
    let archive = format!("{}/tests/stores/{name}/memory.db.gz", env!("CARGO_MANIFEST_DIR"));
    let mut database = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(archive)?).read_to_end(&mut database)?;
    for (path, bytes) in [
        ("memory.db", &database[..]),
        ("shared/roster.md", b"# Roster\n\nPiper handles billing.\n"),
        ("agents/piper/memory/2026-06-15.md", b"# 2026-06-15\n\n- 12:00 Chased Acme\n"),
    ] {
        std::fs::create_dir_all(directory.join(path).parent().unwrap())?;
        std::fs::write(directory.join(path), bytes)?;
    }
    Ok(())
}

/// Returns `full` if `TRILITH_STRESS=full`, or else `short`.
pub fn scale_for_stress(full: u64, short: u64) -> u64 {
    if std::env::var("TRILITH_STRESS").is_ok_and(|level| level == "full") { full } else { short }
}

/// Builds a command that runs the test `name` in a new process, where [`get_child_store`] returns
/// `directory`.
pub fn build_child_command(name: &str, directory: &Path) -> std::process::Command {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args([name, "--exact", "--nocapture", "--include-ignored"])
        .env("TRILITH_TEST_STORE", directory);
    command.stdout(std::process::Stdio::piped());
    command
}

/// The store's directory if this is a process from [`build_child_command`], or else `None`.
pub fn get_child_store() -> Option<String> {
    std::env::var("TRILITH_TEST_STORE").ok()
}

impl Deref for Fixture {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        self.memory.as_ref().unwrap()
    }
}

pub fn parse_time(text: &str) -> When {
    text.parse().unwrap()
}

/// Recalls with a long deadline, asserts that no layer was skipped, and returns the hits' texts.
#[track_caller]
pub fn recall_texts(handle: &Handle, recall: impl Into<Recall>) -> Vec<String> {
    let context = handle.recall(recall.into().deadline(Duration::from_secs(60))).unwrap();
    assert_eq!(context.degraded, []);
    context.hits.into_iter().map(|hit| hit.text).collect()
}

#[track_caller]
pub fn recall_top_text(handle: &Handle, recall: impl Into<Recall>) -> String {
    recall_texts(handle, recall).into_iter().next().unwrap_or_default()
}

pub const NO_TEXTS: [&str; 0] = [];

/// An embedder that calls `embed` for each text.
pub struct MockEmbedder<F> {
    pub model: &'static str,
    pub dimensions: usize,
    pub embed: F,
}

pub fn mock_embedder<F: Fn(&str) -> std::result::Result<Vec<f32>, Fault>>(
    embed: F,
) -> MockEmbedder<F> {
    MockEmbedder { model: "fake", dimensions: DIMENSIONS, embed }
}

impl<F: Fn(&str) -> std::result::Result<Vec<f32>, Fault> + Send + Sync> Embedder
    for MockEmbedder<F>
{
    fn model(&self) -> &str {
        self.model
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }

    fn embed(&self, texts: &[&str]) -> std::result::Result<Vec<Embedded>, Fault> {
        texts.iter().map(|text| (self.embed)(text).map(Embedded::from)).collect()
    }
}

const DIMENSIONS: usize = 256;

/// A deterministic vector that is nearly orthogonal to that of any other text.
pub fn generate_random_vector(text: &str) -> Vec<f32> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let mut rng = fastrand::Rng::with_seed(hasher.finish());
    (0..DIMENSIONS).map(|_| rng.f32() - 0.5).collect()
}

/// A vector for `text` with approximately this `cosine` to the random vector of `topic`.
pub fn generate_similar_vector(topic: &str, cosine: f32, text: &str) -> Vec<f32> {
    let noise_weight = (1.0 - cosine * cosine).sqrt();
    generate_random_vector(topic)
        .iter()
        .zip(generate_random_vector(text))
        .map(|(topic, noise)| cosine * topic + noise_weight * noise)
        .collect()
}

/// An embedder for which only texts with "dog", "puppy" or "hound" are similar.
pub fn dog_synonym_embedder() -> impl Embedder {
    mock_embedder(|text| {
        let is_dog = ["dog", "puppy", "hound"].iter().any(|word| text.contains(word));
        Ok(generate_similar_vector("dogs", if is_dog { 0.9 } else { 0.0 }, text))
    })
}

/// A store for each vector index that this build has.
pub fn iter_index_fixtures() -> impl Iterator<Item = Fixture> {
    let indexes = ["scan"].into_iter().chain(cfg!(feature = "hnsw").then_some("hnsw"));
    indexes
        .map(|index| Fixture::with_config(&format!("time_zone = 'UTC'\nvector_index = '{index}'")))
}
