//! The only path by which records are erased: plan on a snapshot, then commit the plan.

use std::fs::{File, TryLockError};
use std::sync::Arc;

use trilith_core::store::{Snapshot, Store, Tx, build_private_file_options};
use trilith_core::{Error, Result};

use super::plan::ErasePlan;
use super::{Forget, Forgotten};
use crate::erasure_journal;
use crate::files::{self, FileStore};
use crate::jobs::SinkRoutes;
use crate::tokens::TokenStore;
use crate::write::RecordWriter;

/// Keeps [`Eraser::resume_pending`] out of a running erasure, which two writers would only slow down.
const JOURNAL_LOCK_FILE: &str = "erasure.lock";

/// Why records are erased, which decides what may bring them back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EraseReason {
    /// A caller requested the erasure. No retry and no import in any form restores the text.
    Forget,
    /// The records are past retention. An import of the same records is blocked.
    Expire,
    /// Their key was removed, or their source no longer has them. The same text can be stored again by any route.
    Remove,
}

/// Whether a plan is carried out or only reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EraseMode {
    Commit,
    DryRun,
}

impl EraseMode {
    pub(crate) fn from_dry_run(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Commit }
    }
}

/// Erases records with their derived records, pins, lines of files, cached vectors and log pages.
pub(crate) struct Eraser {
    store: Arc<Store>,
    writer: Arc<RecordWriter>,
    file_store: Arc<FileStore>,
    routes: SinkRoutes,
}

impl Eraser {
    pub(crate) fn new(file_store: Arc<FileStore>, routes: SinkRoutes) -> Self {
        let (store, writer) = (Arc::clone(&file_store.store), Arc::clone(&file_store.writer));
        Self { store, writer, file_store, routes }
    }

    /// Carries out an operator's `request`, which no scope limits.
    pub(crate) fn erase_request(&self, request: &Forget, mode: EraseMode) -> Result<Forgotten> {
        // First, so that the agent cannot write over HTTP while it is being erased.
        if let (Forget::Agent(name), EraseMode::Commit) = (request, mode) {
            TokenStore::new(&self.file_store.directory).remove_agent(&name.parse()?)?;
        }
        let is_expiry = matches!(request, Forget::Before(_));
        let reason = if is_expiry { EraseReason::Expire } else { EraseReason::Forget };
        self.erase_records(reason, mode, |plan, snapshot| plan.add_request(snapshot, request))
    }

    /// Erases what `select` adds to the plan, and all that would be left without a source.
    ///
    /// After an error or a crash, either nothing was erased or [`Self::resume_pending`] erases the rest.
    pub(crate) fn erase_records(
        &self,
        reason: EraseReason,
        mode: EraseMode,
        select: impl FnOnce(&mut ErasePlan<'_>, &Snapshot<'_>) -> Result<()>,
    ) -> Result<Forgotten> {
        if mode == EraseMode::Commit {
            self.finish_journal()?;
            files::finish_pending_erasures(&self.file_store);
        }
        let mut plan = ErasePlan::new(&self.file_store, reason);
        let mut report = self.store.read(|snapshot| {
            select(&mut plan, snapshot)?;
            plan.complete_selection(snapshot)?;
            plan.build_report(snapshot, &self.routes)
        })?;
        report.dry_run = mode == EraseMode::DryRun;
        if mode == EraseMode::Commit && !plan.is_empty() {
            let _lock = if erasure_journal::is_small(&plan.targets) {
                None
            } else {
                self.try_lock_journal()?
            };
            let file_erasures = self.writer.commit_changes(|tx| self.start_erasure(tx, &plan))?;
            drop(plan);
            self.finish_journal()?;
            report.pending = !file_erasures.apply_to_files(&self.file_store)?;
        }
        report.pending |= mode == EraseMode::Commit && !self.store.scrub_wal()?;
        Ok(report)
    }

    /// Finishes every erasure that an error or a crash has interrupted. One that is still running
    /// in another thread or process is left to it.
    pub(crate) fn resume_pending(&self) -> Result<()> {
        if self.store.read(erasure_journal::has_pending_erasures)? {
            let Some(_lock) = self.try_lock_journal()? else { return Ok(()) };
            erasure_journal::finish_pending(&self.writer)?;
        }
        files::finish_pending_erasures(&self.file_store);
        self.store.scrub_wal().map(drop)
    }

    /// Returns once the journal is empty. It never waits for the lock's holder, which may be
    /// suspended: each row is applied once, whichever writer takes it.
    fn finish_journal(&self) -> Result<()> {
        if !self.store.read(erasure_journal::has_pending_erasures)? {
            return Ok(());
        }
        let _lock = self.try_lock_journal()?;
        erasure_journal::finish_pending(&self.writer)
    }

    /// `None` if the lock is already held.
    fn try_lock_journal(&self) -> Result<Option<File>> {
        let path = self.file_store.directory.join(JOURNAL_LOCK_FILE);
        let lock_file = build_private_file_options().open(&path).map_err(Error::io(&path))?;
        match lock_file.try_lock() {
            Ok(()) => Ok(Some(lock_file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io(&path)(error)),
        }
    }

    /// The transaction that commits the store to `plan`.
    fn start_erasure(
        &self,
        tx: &mut Tx<'_>,
        plan: &ErasePlan<'_>,
    ) -> Result<files::ScheduledErasures> {
        let file_erasures = files::erase_files(
            &self.file_store,
            tx,
            &plan.files,
            plan.selector_text.as_deref(),
            plan.directory_space.as_ref(),
        )?;
        for replacement in &plan.replacements {
            self.writer.apply_change(tx, replacement.clone())?;
        }
        erasure_journal::apply_or_record(&self.writer, tx, &plan.targets)?;
        Ok(file_erasures)
    }
}
