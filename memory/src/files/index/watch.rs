//! Rescans when the operating system reports a change. Events can be dropped, so a rescan also
//! runs at a fixed interval.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use trilith_core::store::create_private_directory;
use trilith_core::{Error, Result};

use super::report::Rescanned;
use super::rescan;
use crate::files::FileStore;

/// The wait between an event and its rescan, since an editor saves in several steps.
const DEBOUNCE_DELAY: Duration = Duration::from_millis(80);
const RESCAN_INTERVAL: Duration = Duration::from_secs(30);
/// The extensions of the store's database and lock files, which every rescan may change.
const IGNORED_EXTENSIONS: [&str; 4] = ["db", "db-wal", "db-shm", "lock"];

/// Watches the files until it is dropped. See [`Memory::watch`](crate::Memory::watch).
#[must_use = "dropping a `Watcher` stops it"]
pub struct Watcher {
    wake_sender: SyncSender<()>,
    /// The thread runs while this has a strong reference.
    run_token: Option<Arc<()>>,
    /// The thread's reference is weak, so that dropping this closes the store before the process exits.
    _owner: Arc<dyn Send + Sync>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.run_token = None;
        let _ = self.wake_sender.try_send(());
    }
}

impl FileStore {
    /// Rescans now, after each change, and every [`RESCAN_INTERVAL`]. `report` receives each result.
    pub(crate) fn start_watcher(
        self: &Arc<Self>,
        owner: Arc<dyn Send + Sync>,
        mut report: impl FnMut(Result<Rescanned>) + Send + 'static,
    ) -> Result<Watcher> {
        for name in ["agents", "shared"] {
            let directory = self.directory.join(name);
            if !directory.is_symlink() {
                create_private_directory(&directory)?;
            }
        }
        let (wake_sender, wake_receiver) = sync_channel(1);
        let mut event_source = EventSource::new(wake_sender.clone())
            .map_err(|error| Error::io(&self.directory)(std::io::Error::other(error)))?;
        let run_token = Arc::new(());
        let weak_token = Arc::downgrade(&run_token);
        let weak_store = Arc::downgrade(self);
        let run_rescans = move || {
            while weak_token.strong_count() > 0
                && let Some(file_store) = weak_store.upgrade()
            {
                let registration = event_source.watch_roots(&file_store);
                report(registration.and_then(|()| file_store.rescan_all()));
                drop(file_store);
                wait_for_change(&wake_receiver);
            }
        };
        let thread = std::thread::Builder::new().name("trilith-watch".into());
        thread.spawn(run_rescans).map_err(Error::io(&self.directory))?;
        Ok(Watcher { wake_sender, run_token: Some(run_token), _owner: owner })
    }
}

/// The operating system's watcher, and the directories that are registered with it.
struct EventSource {
    watcher: RecommendedWatcher,
    directories: BTreeSet<PathBuf>,
}

impl EventSource {
    fn new(wake_sender: SyncSender<()>) -> notify::Result<Self> {
        let handle_event = move |event: notify::Result<Event>| {
            if !event.is_ok_and(|event| is_caused_by_rescan(&event)) {
                let _ = wake_sender.try_send(());
            }
        };
        let config = notify::Config::default().with_follow_symlinks(false);
        let watcher = RecommendedWatcher::new(handle_event, config)?;
        Ok(Self { watcher, directories: BTreeSet::new() })
    }

    /// Registers the roots that have appeared since the last call.
    fn watch_roots(&mut self, file_store: &FileStore) -> Result<()> {
        let roots = rescan::list_all_roots(file_store, &mut Vec::new())?;
        let directories: BTreeSet<_> = roots
            .into_iter()
            .map(|root| root.directory)
            .chain([file_store.directory.join("agents")])
            .filter_map(|directory| directory.canonicalize().ok())
            .collect();
        for directory in directories.difference(&self.directories) {
            if let Err(error) = self.watcher.watch(directory, RecursiveMode::Recursive) {
                tracing::warn!(%error, "a directory cannot be watched, and is only rescanned periodically");
            }
        }
        self.directories = directories;
        Ok(())
    }
}

/// Whether `event` is a read or a database write, which must not trigger another rescan.
fn is_caused_by_rescan(event: &Event) -> bool {
    let is_ignored = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default();
        IGNORED_EXTENSIONS.iter().any(|ignored| extension == *ignored)
    };
    event.kind.is_access() || (!event.paths.is_empty() && event.paths.iter().all(is_ignored))
}

fn wait_for_change(wake_receiver: &Receiver<()>) {
    if wake_receiver.recv_timeout(RESCAN_INTERVAL).is_ok() {
        std::thread::sleep(DEBOUNCE_DELAY);
        let _ = wake_receiver.try_recv();
    }
}
