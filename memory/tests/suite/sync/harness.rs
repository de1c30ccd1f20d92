//! A mock stream, and hosts that drive their [`Replica`] as a transport would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tempfile::TempDir;
use trilith::jiff::{SignedDuration, Timestamp};
use trilith::sync::{IncomingEvent, Position, Replica};
use trilith::{Agent, Files, Memory, Space};

#[derive(Default)]
pub struct Stream {
    pub events: BTreeMap<u64, (Space, Vec<u8>)>,
    pub last_sequence: u64,
}

impl Stream {
    pub fn publish_event(&mut self, space: Space, bytes: Vec<u8>) {
        self.last_sequence += 1;
        self.events.insert(self.last_sequence, (space, bytes));
    }

    pub fn contains_text(&self, text: &str) -> bool {
        self.events.values().any(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
    }
}

pub struct Host {
    pub memory: Memory,
    pub main: Agent,
    pub replica: Replica,
    pub directory: TempDir,
}

impl Host {
    pub fn new() -> Self {
        Self::with_clock_skew(0)
    }

    pub fn with_clock_skew(hours_ahead: i64) -> Self {
        Self::open_store(tempfile::tempdir().unwrap(), hours_ahead)
    }

    pub fn open_store(directory: TempDir, hours_ahead: i64) -> Self {
        let skew = SignedDuration::from_hours(hours_ahead);
        let builder = Memory::builder(&directory).clock(move || Timestamp::now() + skew);
        let memory = builder.background(false).open().unwrap();
        let spaces = ["shared", "group/*", "broadcasts"].map(|pattern| pattern.parse().unwrap());
        let replica = Replica::new(&memory, &spaces).unwrap();
        Self { main: memory.agent("main").unwrap(), memory, replica, directory }
    }

    pub fn shared_files(&self) -> Files<'_> {
        self.main.shared()
    }

    pub fn shared_directory(&self) -> PathBuf {
        self.directory.path().join("shared")
    }

    pub fn receive_events(&self, stream: &Stream) {
        let positions = self.replica.join_stream("test").unwrap();
        for (pattern, start) in self.replica.spaces().iter().zip(positions) {
            let mut events = Vec::new();
            for (&sequence, (space, bytes)) in stream.events.range(start.sequence + 1..) {
                if pattern.matches(space) {
                    let position = Position { sequence, fingerprint: 0 };
                    events.push(IncomingEvent {
                        position,
                        space: Some(space.clone()),
                        bytes: bytes.clone(),
                    });
                }
            }
            self.replica.receive_events(pattern, start.sequence, &events, 0).unwrap();
        }
    }

    /// Publishes the queue without reading first, as happens in a race between two hosts.
    pub fn send_events(&self, stream: &mut Stream) {
        let mut after = 0;
        loop {
            let batch = self.replica.list_outgoing_events(after, 100).unwrap();
            let Some(last_event) = batch.last() else { return };
            after = last_event.queue_index;
            for event in batch {
                stream.publish_event(event.space, event.bytes);
            }
        }
    }

    pub fn sync_once(&self, stream: &mut Stream) {
        self.receive_events(stream);
        self.send_events(stream);
        self.receive_events(stream);
        let stale_events = self.replica.list_stale_events(u32::MAX).unwrap();
        for event in &stale_events {
            stream.events.remove(&event.sequence);
        }
        self.replica.record_deleted_events(&stale_events).unwrap();
    }

    /// The text on disk of each shared file, by path.
    pub fn read_files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for path in self.shared_files().list().unwrap() {
            let text = std::fs::read_to_string(self.shared_directory().join(&path)).unwrap();
            files.insert(path, text);
        }
        files
    }

    pub fn read_texts(&self) -> BTreeSet<String> {
        self.read_files().into_values().collect()
    }

    pub fn find_conflict_copy(&self) -> String {
        self.read_files().into_keys().find(|path| path.contains("conflict")).unwrap()
    }

    /// The export without its header and its order, which differ between stores.
    pub fn export_lines(&self) -> BTreeSet<String> {
        let mut export = Vec::new();
        self.memory.export(&mut export).unwrap();
        String::from_utf8(export).unwrap().lines().skip(1).map(Into::into).collect()
    }

    /// Whether a record or a shared file contains `text`.
    pub fn contains_text(&self, text: &str) -> bool {
        self.export_lines().iter().chain(&self.read_texts()).any(|line| line.contains(text))
    }

    /// Forgets the lines of the shared file `path` that contain `words`.
    pub fn forget_line(&self, path: &str, words: &str) {
        self.main.forget_part(self.shared_files().id(path).unwrap(), words).unwrap();
    }
}

/// Syncs `hosts` in turn until none publishes an event.
pub fn sync_until_stable(hosts: &[&Host], stream: &mut Stream) {
    for _ in 0..10 {
        let previous_sequence = stream.last_sequence;
        for host in hosts {
            host.sync_once(stream);
        }
        if stream.last_sequence == previous_sequence {
            return;
        }
    }
    panic!("the hosts still publish events after 10 rounds");
}

pub fn create_hosts() -> (Host, Host, Stream) {
    (Host::new(), Host::new(), Stream::default())
}

/// Two synced hosts with three shared files.
pub fn create_synced_team() -> (Host, Host, Stream) {
    let (a, b, mut stream) = create_hosts();
    for (path, text) in [
        ("ops/rota.md", "- Mina\n- Lena owes money\n"),
        ("ops/keys.md", "Blue box\n"),
        ("faq.md", "Ask Ulf\n"),
    ] {
        a.shared_files().write(path, text).unwrap();
    }
    sync_until_stable(&[&a, &b], &mut stream);
    (a, b, stream)
}
