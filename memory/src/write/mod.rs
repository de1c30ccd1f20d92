//! The only path by which records are written.
//!
//! ```text
//! Op ── prepare_change ──▶ PreparedChange ── commit_changes ──▶ on disk ──▶ listeners
//!       limits, masking,                     the write lock,                 jobs, caches,
//!       hashing, tokenizing                  one transaction                 subscribers
//! ```
//!
//! Invariant: every field of every record, from any entry point, has passed `limits.rs` and
//! `masking.rs`. Both match exhaustively on `Detail`, and Clippy forbids making a `EncodedChange`
//! anywhere else.

#![expect(clippy::disallowed_methods, reason = "this module is the write path")]

mod limits;
mod masking;
mod receipt;

use std::sync::Arc;

use trilith_core::store::{ApplyResult, EncodedChange, Store, Tx};
use trilith_core::{Change, Content, HlcTimestamp, Kind, Moment, Op, Result, Space};
use trilith_graph::erasure;

pub use receipt::Receipt;

use crate::redact::Masker;

/// Where a change was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Local,
    /// In another store, which has already given it an id.
    Replicated,
}

/// What a committed transaction did, as far as listeners need to know.
#[derive(Clone, Copy, Default)]
pub(crate) struct CommitEffects {
    pub(crate) has_erasures: bool,
    pub(crate) has_broadcasts: bool,
}

/// Called after each commit. It must not own anything that owns the writer.
pub(crate) type CommitListener = Box<dyn Fn(CommitEffects) + Send + Sync>;

/// Validates, masks and commits changes.
pub(crate) struct RecordWriter {
    store: Arc<Store>,
    masker: Arc<Masker>,
    listeners: Vec<CommitListener>,
}

/// A validated and masked change, which can be inspected before the cost of tokenizing it is paid.
pub(crate) struct SanitizedChange {
    op: Op,
    stamp: Option<HlcTimestamp>,
    pub(crate) masked_count: usize,
}

/// A change that is ready for [`PreparedChange::apply_to`].
pub(crate) struct PreparedChange {
    prepared: EncodedChange,
    kind: Kind,
    is_erasure: bool,
    /// The number of secrets that were masked in it.
    pub(crate) masked_count: usize,
}

impl RecordWriter {
    pub(crate) fn new(
        store: Arc<Store>,
        masker: Arc<Masker>,
        listeners: Vec<CommitListener>,
    ) -> Self {
        Self { store, masker, listeners }
    }

    /// Validates, masks and tokenizes a local change. Call it outside the write lock if possible.
    ///
    /// # Errors
    ///
    /// `Error::TooLarge` or `Error::Invalid`, naming the field.
    pub(crate) fn prepare_change(&self, op: Op) -> Result<PreparedChange> {
        self.sanitize_change(op)?.into_prepared()
    }

    /// [`Self::prepare_change`] for an imported or synced change, which keeps its stamp and its id.
    pub(crate) fn prepare_replicated(&self, change: Change) -> Result<PreparedChange> {
        self.sanitize_replicated(change)?.into_prepared()
    }

    /// The first half of [`Self::prepare_change`].
    pub(crate) fn sanitize_change(&self, mut op: Op) -> Result<SanitizedChange> {
        let masked_count = self.sanitize_op(&mut op, Origin::Local)?;
        Ok(SanitizedChange { op, stamp: None, masked_count })
    }

    /// The first half of [`Self::prepare_replicated`].
    pub(crate) fn sanitize_replicated(&self, mut change: Change) -> Result<SanitizedChange> {
        change.check_version()?;
        let masked_count = self.sanitize_op(&mut change.op, Origin::Replicated)?;
        Ok(SanitizedChange { op: change.op, stamp: Some(change.stamp), masked_count })
    }

    fn sanitize_op(&self, op: &mut Op, origin: Origin) -> Result<usize> {
        let Op::Put { space, content, chunks } = op else { return Ok(0) };
        let mut masked_count = 0;
        for content in chunks.iter_mut().chain([content]) {
            masked_count += self.sanitize_content(space, content, origin)?;
        }
        Ok(masked_count)
    }

    fn sanitize_content(
        &self,
        space: &Space,
        content: &mut Content,
        origin: Origin,
    ) -> Result<usize> {
        limits::check_sizes(content, origin)?;
        let masked_count = masking::mask_content(&self.masker, space, content, origin);
        limits::check_required_fields(content)?;
        Ok(masked_count)
    }

    /// Prepares and applies a change that depends on what `tx` has read.
    pub(crate) fn apply_change(&self, tx: &mut Tx<'_>, op: Op) -> Result<ApplyResult> {
        self.prepare_change(op)?.apply_to(tx)
    }

    /// Runs `write` in one transaction. On `Ok` all of it is on disk, and on `Err` none of it is.
    pub(crate) fn commit_changes<T>(
        &self,
        write: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        self.commit_from(Origin::Local, write)
    }

    /// [`Self::commit_changes`] for changes that were made in `origin`.
    pub(crate) fn commit_from<T>(
        &self,
        origin: Origin,
        write: impl FnOnce(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        let (result, effects) = self.store.write(|tx| {
            let result = write(tx)?;
            // Another store's tombstones, and a file's history, erase facts without a plan.
            if origin == Origin::Replicated || erasure::has_file_assertions(tx.removed_records()) {
                for op in erasure::build_removal_replacements(tx, tx.removed_records())? {
                    self.apply_change(tx, op)?;
                }
            }
            let effects = CommitEffects {
                has_erasures: tx.is_erasure_pending(),
                has_broadcasts: tx.has_written_to(&Space::Broadcasts),
            };
            Ok((result, effects))
        })?;
        self.notify_listeners(effects);
        Ok(result)
    }

    /// Runs `write` on each item, in as many transactions as is fast and fair to other writers.
    pub(crate) fn commit_batches<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Tx<'_>, T) -> Result<()>,
    ) -> Result<()> {
        self.commit_batches_from(Origin::Local, items, write)
    }

    /// [`Self::commit_batches`] for changes that were made in `origin`.
    pub(crate) fn commit_batches_from<T>(
        &self,
        origin: Origin,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Tx<'_>, T) -> Result<()>,
    ) -> Result<()> {
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            self.commit_from(origin, |tx| {
                for item in items.by_ref() {
                    write(tx, item)?;
                    if tx.should_commit() {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Commits `changes` on a second thread while this one prepares them.
    ///
    /// `on_committed` receives each change's tag and masked count once the change is on disk. An
    /// error ends the stream, and the changes reported before it stay.
    pub(crate) fn commit_stream<T: Send>(
        &self,
        changes: impl IntoIterator<Item = Result<(T, PreparedChange)>>,
        mut on_committed: impl FnMut(T, usize, ApplyResult) + Send,
    ) -> Result<()> {
        let mut effects = CommitEffects::default();
        let tagged_changes = changes.into_iter().map(|item| {
            let (tag, change) = item?;
            effects.has_erasures |= change.is_erasure;
            effects.has_broadcasts |= change.kind == Kind::Broadcast;
            Ok(((tag, change.masked_count), change.prepared))
        });
        let result = self.store.apply_stream(tagged_changes, |(tag, masked_count), applied| {
            on_committed(tag, masked_count, applied);
        });
        self.notify_listeners(effects);
        result
    }

    fn notify_listeners(&self, effects: CommitEffects) {
        for listener in &self.listeners {
            listener(effects);
        }
    }
}

impl SanitizedChange {
    /// The change as it will be stored.
    pub(crate) fn op(&self) -> &Op {
        &self.op
    }

    pub(crate) fn into_op(self) -> Op {
        self.op
    }

    /// The record that it stores, unless it is an erasure.
    pub(crate) fn content(&self) -> Option<&Content> {
        match &self.op {
            Op::Put { content, .. } => Some(content),
            Op::Erase { .. } => None,
        }
    }

    /// Sets the time of the record that it stores.
    pub(crate) fn set_time(&mut self, at: Moment) {
        if let Op::Put { content, .. } = &mut self.op {
            content.at = at;
        }
    }

    /// Hashes, encodes and tokenizes it.
    pub(crate) fn into_prepared(self) -> Result<PreparedChange> {
        let Self { op, stamp, masked_count } = self;
        let (kind, is_erasure) = (op.kind(), matches!(op, Op::Erase { .. }));
        let prepared = match stamp {
            Some(stamp) => EncodedChange::from_stamped_change(Change::new(stamp, op))?,
            None => EncodedChange::new(op)?,
        };
        Ok(PreparedChange { prepared, kind, is_erasure, masked_count })
    }
}

impl PreparedChange {
    /// See [`EncodedChange::replacing_only`].
    pub(crate) fn replacing_only(self, chunk_id: trilith_core::RecordId) -> Self {
        Self { prepared: self.prepared.replacing_only(chunk_id), ..self }
    }

    /// Applies it within [`RecordWriter::commit_changes`].
    pub(crate) fn apply_to(self, tx: &mut Tx<'_>) -> Result<ApplyResult> {
        tx.apply_change(self.prepared)
    }
}
