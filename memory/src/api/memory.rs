//! The operator's handle.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Outbox, Record, RecordId, Result};
use trilith_outbox::Drained;

use super::engine::Engine;
use super::{Agent, Builder};

/// An open store, with the operator's rights. Give agents the handles from [`Memory::agent`].
#[derive(Clone)]
pub struct Memory {
    pub(super) engine: Arc<Engine>,
}

impl Memory {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine: Arc::new(engine) }
    }

    /// Opens the store in `directory`, and creates it if it does not exist.
    ///
    /// # Errors
    ///
    /// Those of [`Builder::open`].
    pub fn open(directory: impl AsRef<Path>) -> Result<Self> {
        Self::builder(directory).open()
    }

    /// Opens a store with an embedder, extra layers or other settings.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// let memory = trilith::Memory::builder(&directory)
    ///     .config(r#"time_zone = "Pacific/Auckland""#.parse()?)
    ///     .clock(|| "2027-01-04T11:30:00Z".parse().unwrap())
    ///     .open()?;
    /// assert_eq!(memory.agent("piper")?.note("Shipped it")?.path, "memory/2027-01-05.md");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder(directory: impl AsRef<Path>) -> Builder {
        Builder::new(directory.as_ref())
    }

    /// The handle of the agent `name`. Agents need no registration.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `name` is not a valid [`Name`](crate::Name).
    pub fn agent(&self, name: &str) -> Result<Agent> {
        let scope = self.engine.access.build_agent_scope(&name.parse()?)?;
        Ok(Agent::new(Arc::clone(&self.engine), scope))
    }

    /// For a `group_id` of a Graphiti client, the agent that writes the group and its name here.
    ///
    /// `openclaw-X` and `clawdbot-X` belong to agent X, and the shared groups to the orchestrator.
    #[doc(hidden)]
    pub fn writer_of(&self, group_id: &str) -> Result<(Agent, trilith_core::Name)> {
        let name =
            ["openclaw-", "clawdbot-"].iter().find_map(|prefix| group_id.strip_prefix(prefix));
        let group = name.unwrap_or(group_id).parse()?;
        Ok((self.agent(self.engine.access.get_group_writer(&group).as_str())?, group))
    }

    /// The record with this id, in any space.
    pub fn get(&self, id: RecordId) -> Result<Option<Record>> {
        let stored_record = self.engine.store.read(|snapshot| snapshot.find_record(id))?;
        Ok(stored_record.map(|stored_record| stored_record.record))
    }

    /// Does the work of the background threads now: applies retention, and runs jobs until none is
    /// due. A job that fails stays queued.
    pub fn drain(&self) -> Result<Drained> {
        self.drain_with(|_| {})
    }

    /// [`Memory::drain`], calling `progress` after each job.
    pub fn drain_with(&self, progress: impl FnMut(&Drained)) -> Result<Drained> {
        self.engine.maintenance.run_periodic_tasks()?;
        self.engine.runner.drain_jobs(progress)
    }

    /// Stops running jobs in this process, and waits for those that are running now.
    ///
    /// Queued jobs stay pending for the next process. Reads and writes through existing handles
    /// keep working. Dropping the last handle also stops the jobs, but does not wait. In both cases
    /// a job that the process's exit interrupts stays pending and does not count as a crash.
    /// `std::process::exit` drops nothing, so call this first.
    ///
    /// ```
    /// # let directory = tempfile::tempdir()?;
    /// let memory = trilith::Memory::open(&directory)?;
    /// memory.agent("piper")?.note("Shipped it")?;
    /// memory.close()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A storage error if the shutdown cannot be recorded. The jobs have still stopped.
    pub fn close(&self) -> Result<()> {
        self.engine.runner.close()
    }

    /// Loads the in-memory vector data of every space, and waits for any HNSW index to be built.
    ///
    /// This is optional: recall loads the same data on first use.
    pub fn warm(&self) -> Result<()> {
        self.engine.searcher.warm_caches()
    }

    /// Why the configured model is not in use.
    pub(crate) fn get_embedder_error(&self) -> Option<String> {
        self.engine.searcher.embedder_error.clone()
    }

    /// The durable queue of embedding, extraction, sink and host jobs.
    pub fn outbox(&self) -> &dyn Outbox {
        &*self.engine.outbox
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Memory").field(&self.engine.file_store.directory).finish()
    }
}
