//! The counts that an import returns.

use serde::{Deserialize, Serialize};

use crate::capture::Rejected;

/// What an import of an export did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImportReport {
    /// The number of new records and files, including restored files and conflict copies.
    pub added: u64,
    /// The number of records and files that a later version replaced.
    pub changed: u64,
    /// The number of records that the export's tombstones erased.
    pub removed: u64,
    /// The number of lines that this store already had.
    pub unchanged: u64,
    /// The number of valid lines that were not applied, because this store's state takes precedence.
    pub skipped: u64,
    /// The first hundred of those.
    pub skips: Vec<Rejected>,
    /// The number of invalid lines.
    pub rejected: u64,
    /// The first hundred of those.
    pub rejections: Vec<Rejected>,
    /// The number of secrets that were masked in the stored records.
    pub masked: u64,
    /// Whether this was a preview, which changed nothing.
    pub dry_run: bool,
}

/// What one line of an export does to the store.
pub(super) enum Effect {
    Added,
    Changed,
    Removed { record_count: u64 },
    Unchanged,
    Skipped(String),
    Rejected(String),
}

impl ImportReport {
    pub(super) fn add_effect(&mut self, line: u64, effect: Effect, masked_count: usize) {
        const MAX_LISTED: usize = 100;
        let list_reason = |list: &mut Vec<Rejected>, reason| {
            list.extend((list.len() < MAX_LISTED).then_some(Rejected { line, reason }));
        };
        if matches!(effect, Effect::Added | Effect::Changed) {
            self.masked += masked_count as u64;
        }
        match effect {
            Effect::Added => self.added += 1,
            Effect::Changed => self.changed += 1,
            Effect::Removed { record_count } => self.removed += record_count,
            Effect::Unchanged => self.unchanged += 1,
            Effect::Skipped(reason) => {
                self.skipped += 1;
                list_reason(&mut self.skips, reason);
            }
            Effect::Rejected(reason) => {
                self.rejected += 1;
                list_reason(&mut self.rejections, reason);
            }
        }
    }
}
