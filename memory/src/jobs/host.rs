//! Durable jobs that a host defines.

use std::sync::Arc;

use trilith_core::store::{Projection, Store};
use trilith_core::{Error, Fault, Job, Kind, Name, Record, RecordId, Result};
use trilith_outbox::{Handler, JobOutcome, Runner};

use super::{RecordJobs, read_job_records};
use crate::write::RecordWriter;

/// Runs a host's own durable jobs on stored records. Register it with
/// [`Builder::job_handler`](crate::Builder::job_handler).
///
/// A job refers to one record, and has no payload. It comes from [`JobHandler::accepts`] or from
/// [`Memory::enqueue_job`](crate::Memory::enqueue_job), survives a restart, and is skipped if its record is erased first. The
/// jobs of one space run in order, but one that keeps failing does not block the rest.
///
/// ```
/// use std::sync::{Arc, Mutex};
///
/// use trilith::outbox::JobHandler;
/// use trilith::parts::Fault;
/// use trilith::{Memory, Record};
///
/// #[derive(Default)]
/// struct Alerts(Mutex<Vec<String>>);
///
/// impl JobHandler for Alerts {
///     fn accepts(&self, record: &Record) -> bool {
///         record.content.text.contains("overdue")
///     }
///
///     fn run(&self, record: &Record) -> Result<(), Fault> {
///         self.0.lock()?.push(record.content.text.clone());
///         Ok(())
///     }
/// }
///
/// # let directory = tempfile::tempdir()?;
/// let alerts = Arc::new(Alerts::default());
/// let memory = Memory::builder(&directory).job_handler("alerts", alerts.clone()).open()?;
/// memory.agent("piper")?.graph().log("Invoice 114 is overdue")?;
/// memory.agent("piper")?.graph().log("Invoice 115 is paid")?;
/// memory.drain()?;
/// assert_eq!(*alerts.0.lock().unwrap(), ["Invoice 114 is overdue"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait JobHandler: Send + Sync {
    /// Whether to enqueue a job for `record`, in the transaction that stores it. By default, never.
    ///
    /// It sees the new records of every space, private ones too, with secrets masked. It runs under
    /// the write lock, so it must be fast and must not call the store. A panic makes a dead letter.
    fn accepts(&self, _record: &Record) -> bool {
        false
    }

    /// Runs the job of `record`. After a crash it can run again, so it must be idempotent.
    ///
    /// # Errors
    ///
    /// A transient [`Fault`], which `?` makes of any error, is retried with backoff.
    /// [`Fault::permanent`] or a panic makes a dead letter.
    fn run(&self, record: &Record) -> Result<(), Fault>;
}

/// A registered [`JobHandler`], with the name that its jobs carry.
#[derive(Clone)]
pub(crate) struct HostHandler {
    name: String,
    handler: Arc<dyn JobHandler>,
}

/// Validates the names of `registrations`.
pub(crate) fn build_host_handlers(
    registrations: Vec<(String, Arc<dyn JobHandler>)>,
) -> Result<Vec<HostHandler>> {
    let mut handlers = Vec::<HostHandler>::new();
    for (short_name, handler) in registrations {
        let name = format_handler_name(&short_name)?;
        if handlers.iter().any(|registered| registered.name == name) {
            return Err(Error::invalid("job handler", &short_name, "register each name once"));
        }
        handlers.push(HostHandler { name, handler });
    }
    Ok(handlers)
}

fn format_handler_name(name: &str) -> Result<String> {
    Ok(format!("host/{}", name.parse::<Name>()?))
}

impl HostHandler {
    /// The projection that enqueues this handler's jobs.
    pub(crate) fn build_projection(&self) -> Box<dyn Projection> {
        let handler = Arc::clone(&self.handler);
        // An address is a sink's internal state.
        let accepts = move |record: &Record| {
            record.content.kind() != Kind::Address && handler.accepts(record)
        };
        Box::new(RecordJobs { handler: self.name.clone(), accepts })
    }

    /// The outbox handler that runs this handler's jobs on the records of `store`.
    pub(crate) fn into_executor(self, store: &Arc<Store>) -> Box<dyn Handler> {
        Box::new(HostJobExecutor { host: self, store: Arc::clone(store) })
    }
}

struct HostJobExecutor {
    host: HostHandler,
    store: Arc<Store>,
}

impl Handler for HostJobExecutor {
    fn name(&self) -> &str {
        &self.host.name
    }

    fn run_job(&self, job: &Job) -> Result<JobOutcome, Fault> {
        let stored = read_job_records(&self.store, job, |_, mut records| Ok(records.pop()))?;
        let Some(stored) = stored else { return Ok(JobOutcome::Skipped) };
        self.host.handler.run(&stored.record)?;
        Ok(JobOutcome::Completed)
    }
}

pub(crate) fn enqueue_job(
    runner: &Runner,
    writer: &RecordWriter,
    handler: &str,
    record_ids: impl IntoIterator<Item = RecordId>,
) -> Result<()> {
    let is_registered = |name: &String| runner.has_handler(name);
    let Some(name) = format_handler_name(handler).ok().filter(is_registered) else {
        return Err(Error::NotFound { what: "job handler", name: handler.into() });
    };
    // The caller's iterator may use the store, so it must not run under the write lock.
    let record_ids = Vec::from_iter(record_ids);
    writer.commit_changes(|tx| {
        for id in record_ids {
            let not_found = || Error::NotFound { what: "record", name: id.to_string() };
            let stored = tx.find_record(id)?.ok_or_else(not_found)?;
            let first_slot = tx.find_first_slot(stored.slot)?;
            trilith_outbox::enqueue_job(tx, &Job::for_latest_version(&name, first_slot))?;
        }
        Ok(())
    })
}
