//! Keeps a recall from serving the old text of a file as current.
//!
//! The file of each hit is checked with one `stat`. If it has changed, it is reindexed and the
//! search is repeated. A passage whose file cannot be reindexed in time is marked as history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use trilith_core::{Hit, Layer, Name, Result, Space};

use super::context::{Context, Degraded};
use super::request::Recall;
use crate::files::{self, FileStore, Freshness};

/// A repeated search can hit further files that have changed or are missing.
const MAX_SEARCH_COUNT: usize = 4;
/// While another process holds the write lock, each recall would leave one more thread waiting.
const MAX_REFRESH_THREADS: usize = 16;

/// A file's space and path.
type FileKey = (Space, String);
/// The files that are not [`Freshness::Current`].
type OutdatedFiles = BTreeMap<FileKey, Freshness>;

/// Checks the files of the hits that are returned to `agent`.
pub(super) struct FreshnessCheck<'a> {
    pub(super) file_store: &'a Arc<FileStore>,
    pub(super) agent: &'a Name,
}

impl FreshnessCheck<'_> {
    /// Runs `search` until the files of its hits are current, or the deadline has passed.
    pub(super) fn recall_current_files(
        &self,
        mut recall: Recall,
        search: impl Fn(Recall) -> Result<Context>,
    ) -> Result<Context> {
        let start_time = Instant::now();
        let timeout = Duration::from_millis(recall.deadline_ms);
        let get_remaining_time = || timeout.saturating_sub(start_time.elapsed());
        let requested_limit = recall.limit;

        let mut context = search(recall.clone())?;
        let mut outdated_files = self.find_outdated_files(&mut context);
        let mut refreshed_files = BTreeSet::new();
        for _ in 1..MAX_SEARCH_COUNT {
            let is_present =
                |hit: &&Hit| self.get_freshness(&outdated_files, hit) != Freshness::Missing;
            let present_count = context.hits.iter().filter(is_present).count();
            if outdated_files.values().any(|freshness| *freshness == Freshness::Changed) {
                if !self.refresh_changed_files(&outdated_files, get_remaining_time()) {
                    break;
                }
                outdated_files.retain(|_, freshness| *freshness == Freshness::Changed);
                refreshed_files.extend(outdated_files.into_keys());
            } else if context.hits.len() == recall.limit && present_count < requested_limit {
                // Hits in missing files will be dropped, so fetch enough to replace them.
                recall.limit = recall.limit.saturating_mul(4);
            } else {
                break;
            }
            recall = recall.deadline(get_remaining_time());
            context = search(recall.clone())?;
            outdated_files = self.find_outdated_files(&mut context);
            // An edit since the refresh is concurrent with this recall, which need not show it.
            outdated_files.retain(|key, freshness| {
                *freshness != Freshness::Changed || !refreshed_files.contains(key)
            });
        }
        self.mark_outdated_hits(&mut context, &outdated_files, requested_limit);
        context.ms = start_time.elapsed().as_secs_f64() * 1e3;
        Ok(context)
    }

    fn get_file_key(&self, hit: &Hit) -> Option<FileKey> {
        let path = hit.path.as_ref().filter(|_| hit.lines.is_some())?;
        match hit.layer {
            Layer::Private => Some((Space::Private(self.agent.clone()), path.clone())),
            Layer::Shared => Some((Space::Shared, path.clone())),
            _ => None,
        }
    }

    fn get_freshness(&self, outdated_files: &OutdatedFiles, hit: &Hit) -> Freshness {
        if outdated_files.is_empty() {
            return Freshness::Current;
        }
        let freshness = self.get_file_key(hit).and_then(|key| outdated_files.get(&key));
        freshness.copied().unwrap_or(Freshness::Current)
    }

    fn find_outdated_files(&self, context: &mut Context) -> OutdatedFiles {
        let keys =
            context.hits.iter().chain(&context.pinned).filter_map(|hit| self.get_file_key(hit));
        let mut files: BTreeMap<_, _> = keys.map(|key| (key, Freshness::Current)).collect();
        if !files.is_empty() {
            let result = self.file_store.store.read(|snapshot| {
                for ((space, path), freshness) in &mut files {
                    *freshness = files::check_freshness(self.file_store, snapshot, space, path)?;
                }
                Ok(())
            });
            context.degraded.extend(result.err().map(|error| Degraded::new("store", error)));
            files.retain(|_, freshness| *freshness != Freshness::Current);
        }
        files
    }

    /// Returns whether the changed files were reindexed within `timeout`. That needs the write lock,
    /// so it runs on another thread.
    fn refresh_changed_files(&self, outdated_files: &OutdatedFiles, timeout: Duration) -> bool {
        let mut paths_by_space = BTreeMap::<Space, Vec<String>>::new();
        for ((space, path), freshness) in outdated_files {
            if *freshness == Freshness::Changed {
                paths_by_space.entry(space.clone()).or_default().push(path.clone());
            }
        }
        let Some(permit) = ThreadPermit::try_acquire() else { return false };
        let file_store = Arc::clone(self.file_store);
        let (sender, receiver) = std::sync::mpsc::channel();
        let refresh = move || {
            let result = refresh_paths(&file_store, &paths_by_space);
            // Release the store first: the caller may close it as soon as the result arrives.
            drop((file_store, permit));
            if let Err(error) = &result {
                tracing::warn!(%error, "reindexing a changed file failed");
            }
            let _ = sender.send(result.is_ok());
        };
        let thread = std::thread::Builder::new().name("trilith-reindex".into());
        thread.spawn(refresh).is_ok() && receiver.recv_timeout(timeout) == Ok(true)
    }

    /// Drops the hits in missing files, and marks those in other outdated files as history.
    fn mark_outdated_hits(
        &self,
        context: &mut Context,
        outdated_files: &OutdatedFiles,
        limit: usize,
    ) {
        let mut stale_paths = BTreeSet::new();
        for (hits, limit) in [(&mut context.hits, limit), (&mut context.pinned, usize::MAX)] {
            hits.retain(|hit| self.get_freshness(outdated_files, hit) != Freshness::Missing);
            hits.truncate(limit);
            for hit in hits {
                if self.get_freshness(outdated_files, hit) != Freshness::Current {
                    hit.history = true;
                    stale_paths.extend(hit.path.clone());
                }
            }
        }
        for path in stale_paths {
            let reason = format!(
                "`{path}` has changed or cannot be read, so its hits have the text that was last indexed"
            );
            context.degraded.push(Degraded::new("file", reason));
        }
    }
}

fn refresh_paths(
    file_store: &FileStore,
    paths_by_space: &BTreeMap<Space, Vec<String>>,
) -> Result<()> {
    for (space, paths) in paths_by_space {
        files::refresh_files(file_store, space, paths)?;
    }
    Ok(())
}

static REFRESH_THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The right to run one of the `MAX_REFRESH_THREADS` threads. Dropping it releases the right.
struct ThreadPermit;

impl ThreadPermit {
    fn try_acquire() -> Option<Self> {
        let running_count = REFRESH_THREAD_COUNT.fetch_add(1, Ordering::Relaxed);
        // A permit that is refused is dropped, which undoes the increment.
        Some(Self).filter(|_| running_count < MAX_REFRESH_THREADS)
    }
}

impl Drop for ThreadPermit {
    fn drop(&mut self) {
        REFRESH_THREAD_COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}
