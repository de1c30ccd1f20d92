//! The result of an import: counts and skipped items for each source.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use trilith::FeedStats;

/// The number of distinct reasons in `Source::skipped`. Further ones count as `OTHER_REASONS`.
const MAX_REASONS: usize = 20;
pub(crate) const OTHER_REASONS: &str = "other reasons";

/// The changes that an import made, or would make in a dry run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// One entry for each kind of item in each file or directory that was read.
    pub sources: Vec<Source>,
    /// Whether the import was a dry run, which stores nothing.
    pub dry_run: bool,
}

/// The result for one kind of item in one file or directory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The kind of item that is counted, such as `ZeroClaw memories`.
    pub what: String,
    /// The file or directory.
    pub path: PathBuf,
    /// The number of items that were added, changed, unchanged and removed.
    #[serde(flatten)]
    pub counts: FeedStats,
    /// The skipped items, by reason.
    pub skipped: BTreeMap<String, Skips>,
    /// Whether reading stopped before the end of the source.
    pub failed: bool,
}

/// The items that were skipped for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Skips {
    /// The number of items.
    pub count: u64,
    /// The location of the first item, such as `line 7`.
    pub first: String,
}

impl Source {
    /// Returns the number of skipped items, for all reasons.
    pub fn count_skipped(&self) -> u64 {
        self.skipped.values().map(|skips| skips.count).sum()
    }

    pub(crate) fn record_skip(&mut self, location: impl Display, reason: impl Display) {
        let mut reason = reason.to_string();
        if self.skipped.len() >= MAX_REASONS && !self.skipped.contains_key(&reason) {
            reason = OTHER_REASONS.into();
        }
        let entry = self.skipped.entry(reason);
        let skips = entry.or_insert_with(|| Skips { count: 0, first: location.to_string() });
        skips.count += 1;
    }

    pub(crate) fn add_counts(&mut self, counts: FeedStats) {
        let FeedStats { added, changed, unchanged, removed, masked } = counts;
        self.counts.added += added;
        self.counts.changed += changed;
        self.counts.unchanged += unchanged;
        self.counts.removed += removed;
        self.counts.masked += masked;
    }
}
