//! Enqueuing a host's own jobs.

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{RecordId, Result};

use super::Memory;
use crate::jobs;

impl Memory {
    /// Enqueues one job of the [`JobHandler`](crate::outbox::JobHandler) named `handler` for each of `record_ids`, atomically.
    ///
    /// [`JobHandler::accepts`](crate::outbox::JobHandler::accepts) is not called. If a record is replaced before its job runs, the
    /// handler gets the latest version.
    ///
    /// ```
    /// # use std::sync::Arc;
    /// # use trilith::{Memory, Record, outbox::JobHandler, parts::Fault};
    /// struct Translator;
    ///
    /// impl JobHandler for Translator {
    ///     fn run(&self, record: &Record) -> Result<(), Fault> {
    ///         assert_eq!(record.content.text, "Acme pagou");
    ///         Ok(())
    ///     }
    /// }
    ///
    /// # let directory = tempfile::tempdir()?;
    /// let builder = Memory::builder(&directory).background(false);
    /// let memory = builder.job_handler("translate", Arc::new(Translator)).open()?;
    /// let id = memory.agent("piper")?.graph().log("Acme pagou")?.id;
    /// memory.enqueue_job("translate", [id])?;
    /// assert_eq!(memory.drain()?.done, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if `handler` is not registered with this `Memory`, or if one of
    /// `record_ids` is unknown or erased. No job is enqueued then.
    pub fn enqueue_job(
        &self,
        handler: &str,
        record_ids: impl IntoIterator<Item = RecordId>,
    ) -> Result<()> {
        jobs::enqueue_job(&self.engine.runner, &self.engine.writer, handler, record_ids)
    }
}
