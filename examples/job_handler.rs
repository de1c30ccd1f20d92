//! A host's durable job: it is enqueued with its record, and runs after a restart.

use std::path::Path;
use std::sync::{Arc, Mutex};

use trilith::outbox::JobHandler;
use trilith::parts::Fault;
use trilith::{Forget, Kind, Memory, Record};

/// Opens a ticket for each overdue invoice. A real one would call a ticket system, with
/// `record.id` as the idempotency key.
#[derive(Default)]
struct Tickets(Mutex<Vec<String>>);

impl JobHandler for Tickets {
    fn accepts(&self, record: &Record) -> bool {
        record.content.kind() == Kind::Episode && record.content.text.contains("overdue")
    }

    fn run(&self, record: &Record) -> Result<(), Fault> {
        self.0.lock()?.push(record.content.text.clone());
        Ok(())
    }
}

/// Without background threads, jobs run only in `drain`.
fn open_memory(directory: &Path, tickets: Arc<Tickets>) -> trilith::Result<Memory> {
    Memory::builder(directory).job_handler("tickets", tickets).background(false).open()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    {
        let memory = open_memory(directory.path(), Arc::default())?;
        let piper = memory.agent("piper")?;
        piper.graph().log("Invoice 114 is overdue")?;
        piper.graph().log("Invoice 115 is paid")?;

        let disputed = piper.graph().log("Invoice 116 is disputed")?;
        memory.enqueue_job("tickets", [disputed.id])?;

        let mistake = piper.graph().log("Invoice 117 is overdue")?;
        memory.forget(&Forget::Record(mistake.id))?;
        println!("{} jobs are pending at shutdown.", memory.status()?.jobs.pending);
    }

    let tickets = Arc::new(Tickets::default());
    let memory = open_memory(directory.path(), tickets.clone())?;
    memory.drain()?;

    let opened = tickets.0.lock().unwrap();
    println!("Tickets after the restart: {opened:?}");
    assert_eq!(*opened, ["Invoice 114 is overdue", "Invoice 116 is disputed"]);
    assert_eq!(memory.status()?.jobs.pending, 0);
    Ok(())
}
