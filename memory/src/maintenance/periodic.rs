//! Tasks that no write triggers: retention, pruning, and finishing interrupted erasures.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use trilith_core::{Error, Result};

use super::Maintenance;
use crate::broadcast;
use crate::erase::{EraseMode, Forget};

/// How often the thread looks for an interrupted erasure.
const TICK_INTERVAL: Duration = Duration::from_secs(1);
/// All tasks run on the first tick, and then once an hour.
const TICKS_PER_FULL_RUN: u64 = 3_600;

/// Stops the maintenance thread when it is dropped.
pub(crate) struct MaintenanceThread {
    _stop_sender: Sender<()>,
}

impl Maintenance {
    /// Runs every periodic task once.
    pub(crate) fn run_periodic_tasks(&self) -> Result<()> {
        if let Some(cutoff) = self.compute_retention_cutoff() {
            self.eraser.erase_request(&Forget::Before(cutoff.into()), EraseMode::Commit)?;
        }
        broadcast::prune_cursors(&self.store)?;
        broadcast::repair_log_file(&self.store, &self.file_store.directory)?;
        self.eraser.resume_pending()
    }

    pub(crate) fn spawn_thread(self: &Arc<Self>) -> Result<MaintenanceThread> {
        let (stop_sender, stop_receiver) = channel();
        let maintenance = Arc::downgrade(self);
        std::thread::Builder::new()
            .name("trilith-maintenance".into())
            .spawn(move || run_maintenance_loop(&maintenance, &stop_receiver))
            .map_err(Error::io(&self.file_store.directory))?;
        Ok(MaintenanceThread { _stop_sender: stop_sender })
    }

    /// The time before which records have expired, if retention is configured.
    fn compute_retention_cutoff(&self) -> Option<Timestamp> {
        let retention = SignedDuration::from_hours(24 * i64::from(self.retention_days?.get()));
        self.store.clock().timestamp().checked_sub(retention).ok()
    }
}

fn run_maintenance_loop(maintenance: &Weak<Maintenance>, stop_receiver: &Receiver<()>) {
    let mut tick_count: u64 = 0;
    while stop_receiver.recv_timeout(TICK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
        let Some(maintenance) = maintenance.upgrade() else { return };
        let result = if tick_count.is_multiple_of(TICKS_PER_FULL_RUN) {
            maintenance.run_periodic_tasks()
        } else {
            maintenance.eraser.resume_pending()
        };
        if let Err(error) = result {
            tracing::warn!(%error, "periodic maintenance failed");
        }
        tick_count += 1;
    }
}
