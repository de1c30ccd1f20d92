//! Keeps records synchronized with an external source.
//!
//! A ledger stores a hash of each imported item. A pass compares the source's items with it:
//!
//! ```text
//! ledger   a: hash 1   b: hash 2   c: hash 3
//! pass     a: hash 1   b: hash 9               d: hash 4
//! result   unchanged   changed     removed     added
//! ```
//!
//! Invariant: a ledger row commits with its record, so a repeated or resumed pass writes only the
//! differences.

mod action;
mod forgotten;
mod items;
mod ledger;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use trilith_core::store::{Migration, Schema, Store};
use trilith_core::{RecordId, Result};

use self::ledger::Ledger;
use crate::erase::{EraseMode, EraseReason, Eraser};
use crate::write::{PreparedChange, RecordWriter};

pub(crate) const SCHEMA: Schema = Schema::new("imported", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);

const MAX_BATCH_ITEMS: usize = 10_000;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// One pass over an external source, which submits all of its items each time. Importers build on it.
///
/// Items are submitted through handles, so the scopes, limits and masking of live writes apply. An
/// error about one item leaves the feed usable. Forgotten items are not stored again.
///
/// ```
/// # use trilith::{Entry, Memory};
/// # let directory = tempfile::tempdir()?;
/// let memory = Memory::open(&directory)?;
/// let piper = memory.agent("piper")?;
/// let run_pass = |rows: &[(&str, &str)]| {
///     let mut feed = memory.feed("crm")?;
///     for (key, text) in rows {
///         feed.entry(&piper.entries()?, Entry::new(*key, *text), false)?;
///     }
///     feed.finish_and_sweep()
/// };
/// run_pass(&[("a", "Acme pays late"), ("b", "Globex left")])?;
/// let second = run_pass(&[("a", "Acme pays on time")])?;
/// assert_eq!((second.changed, second.removed), (1, 1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the last batch is only committed by `finish` or `finish_and_sweep`"]
pub struct Feed<'a> {
    store: &'a Store,
    writer: &'a RecordWriter,
    eraser: &'a Eraser,
    dry_run: bool,
    ledger: Ledger,
    /// The records whose newer version was counted as changed, so they do not count as removed.
    replaced_ids: HashSet<RecordId>,
    batch: Vec<PendingItem>,
    batch_bytes: usize,
    pub(crate) counts: FeedStats,
}

/// The number of records that a [`Feed`] handled, by outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FeedStats {
    /// Records that are new to the store.
    pub added: u64,
    /// Records that were edited at the source.
    pub changed: u64,
    /// Records that were already stored, or have been forgotten.
    pub unchanged: u64,
    /// Records that were deleted at the source.
    pub removed: u64,
    /// The number of secrets that were masked in the added and changed records.
    pub masked: u64,
}

/// A ledger row that awaits the next commit.
struct PendingItem {
    id: RecordId,
    version: i64,
    /// `None` if the record is already stored.
    change: Option<PreparedChange>,
}

impl<'a> Feed<'a> {
    /// Starts a pass over the source named `source`.
    pub(crate) fn start_pass(
        store: &'a Store,
        writer: &'a RecordWriter,
        eraser: &'a Eraser,
        source: &str,
    ) -> Result<Self> {
        Ok(Self {
            store,
            writer,
            eraser,
            dry_run: false,
            ledger: store.read(|snapshot| Ledger::load_rows(snapshot, source))?,
            replaced_ids: HashSet::default(),
            batch: Vec::new(),
            batch_bytes: 0,
            counts: FeedStats::default(),
        })
    }

    /// Sets whether the pass only counts, and stores nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Whether the source had no imported items when this pass started.
    pub fn is_first(&self) -> bool {
        self.ledger.was_empty()
    }

    /// Commits the last batch, and keeps the records that this pass did not see.
    ///
    /// Use it for a log that is trimmed, and for a pass that stopped early.
    pub fn finish(mut self) -> Result<FeedStats> {
        self.commit_batch()?;
        Ok(self.counts)
    }

    /// Commits the last batch, and erases the source's records that this pass did not see.
    ///
    /// An entry or an entity that a host has changed since its import is kept.
    pub fn finish_and_sweep(mut self) -> Result<FeedStats> {
        self.commit_batch()?;
        let unseen_ids = self.ledger.into_unseen_ids();
        let mode = EraseMode::from_dry_run(self.dry_run);
        self.eraser.erase_records(EraseReason::Remove, mode, |plan, snapshot| {
            for id in &unseen_ids {
                if let Some(stored) = snapshot.find_record(*id)?
                    && ledger::is_unmodified(snapshot, &stored.record)?
                {
                    self.counts.removed += u64::from(!self.replaced_ids.contains(id));
                    plan.add_record(snapshot, stored.record)?;
                }
            }
            Ok(())
        })?;
        if !self.dry_run {
            self.writer.commit_batches(unseen_ids, ledger::delete_rows)?;
        }
        Ok(self.counts)
    }

    /// Adds `item` to the batch, and commits the batch if it is full.
    fn enqueue_item(&mut self, item: PendingItem, text_bytes: usize) -> Result<()> {
        self.batch.push(item);
        self.batch_bytes += text_bytes;
        if self.batch.len() >= MAX_BATCH_ITEMS || self.batch_bytes >= MAX_BATCH_BYTES {
            self.commit_batch()?;
        }
        Ok(())
    }

    fn commit_batch(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        self.writer.commit_batches(self.batch.drain(..), |tx, item| {
            if let Some(change) = item.change {
                change.apply_to(tx)?;
            }
            self.ledger.write_row(tx, item.id, item.version)
        })
    }
}
