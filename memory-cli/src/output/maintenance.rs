//! The text output of `status`, `index`, `outbox`, `check`, `forget` and `sync`.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use indicatif::HumanBytes;
use trilith::ops::{Indexed, Jobs};
use trilith::outbox::HandlerStatus;
use trilith::sync::SyncStatus;
use trilith::{Checked, Forgotten, Kind, RecordId, Rescanned, Status};

use super::{TextOutput, write_each};

const ERASURE_PENDING_NOTICE: &str =
    "A reader is keeping erased text on the disk. It is wiped once that reader ends.";

fn format_list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

fn format_record_counts(records: &BTreeMap<Kind, u64>) -> String {
    let counts: Vec<_> = records.iter().map(|(kind, count)| format!("{kind:?} {count}")).collect();
    format_list(&counts)
}

impl TextOutput for Forgotten {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let verb = if self.dry_run { "would erase" } else { "erased" };
        writeln!(out, "{verb}: {}", format_record_counts(&self.records))?;
        if self.lines > 0 {
            writeln!(out, "lines: {}", self.lines)?;
        }
        for copy in &self.unreachable {
            writeln!(out, "out of reach: {copy}")?;
        }
        if self.pending { writeln!(out, "{ERASURE_PENDING_NOTICE}") } else { Ok(()) }
    }
}

impl TextOutput for Checked {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        match (self.faults.is_empty(), self.rebuilt) {
            (true, _) => writeln!(out, "clean"),
            (false, true) => writeln!(out, "rebuilt: {}", format_list(&self.faults)),
            (false, false) => writeln!(out, "wrong: {}", format_list(&self.faults)),
        }
    }
}

impl TextOutput for Jobs {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "{} pending, {} dead", self.pending, self.dead.len())?;
        let format_job = |id: i64, handler: &str, record: Option<RecordId>, attempts: u32| {
            let record = record.map_or("erased".into(), |record| record.to_string());
            format!("{id:>6}  {handler}  record {record}  {attempts} attempts")
        };
        for job in &self.retrying {
            let summary = format_job(job.id, &job.handler, job.record, job.attempts);
            let state = if job.isolated { "isolated" } else { "retrying" };
            let (cause, next_attempt) = (&job.cause, job.next_attempt);
            writeln!(out, "{summary}, {state}: {cause}; next attempt {next_attempt:.0}")?;
        }
        for job in &self.dead {
            let summary = format_job(job.id, &job.handler, job.record, job.attempts);
            writeln!(out, "{summary}, dead: {}", job.describe_cause())?;
        }
        Ok(())
    }
}

impl TextOutput for HandlerStatus {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        write!(out, "  {:11} {} pending, {} dead", self.handler, self.pending, self.dead)?;
        if self.dropped > 0 {
            write!(out, ", {} results dropped", self.dropped)?;
        }
        if let Some(cause) = &self.cause {
            write!(out, "; {cause}")?;
        }
        if let Some(next_attempt) = self.next_attempt {
            write!(out, "; next attempt {next_attempt:.0}")?;
        }
        writeln!(out)
    }
}

impl TextOutput for Status {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "store         {} (format {}, {})",
            self.folder.display(),
            self.format,
            HumanBytes(self.bytes)
        )?;
        writeln!(out, "records       {}", format_record_counts(&self.records))?;
        writeln!(out, "agents        {}", format_list(&self.agents))?;
        writeln!(out, "participants  {}", self.participants)?;
        for mount in &self.mounts {
            writeln!(
                out,
                "mounted       {} as @{} in {}",
                mount.folder.display(),
                mount.name,
                mount.space
            )?;
        }
        match (&self.model_fault, &self.model) {
            (Some(cause), _) => writeln!(out, "model         not loaded: {cause}")?,
            (None, Some(model)) => {
                writeln!(
                    out,
                    "model         {model}: {} embedded, {} waiting",
                    self.embedded, self.awaiting_embedding
                )?;
            }
            (None, None) => writeln!(out, "model         none: recall goes by keyword")?,
        }
        writeln!(out, "jobs          {} pending, {} dead", self.jobs.pending, self.jobs.dead)?;
        write_each(out, &self.handlers)?;
        write_each(out, &self.sync)?;
        if self.erasure_pending { writeln!(out, "{ERASURE_PENDING_NOTICE}") } else { Ok(()) }
    }
}

impl TextOutput for SyncStatus {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let last_contact = self.last_contact_at.map_or("never".into(), |time| format!("{time:.0}"));
        writeln!(out, "sync          {}; last heard {last_contact}", format_list(&self.spaces))?;
        writeln!(
            out,
            "lag           {} to read, {} to send, {} to delete",
            self.behind, self.unsent, self.stale
        )?;
        for event in &self.quarantined_events {
            let subject = match (event.sequence, event.record) {
                (Some(sequence), _) => format!("event {sequence}"),
                (None, Some(id)) => format!("record {id}"),
                (None, None) => String::new(),
            };
            writeln!(out, "set aside     {subject}: {}", event.reason)?;
        }
        Ok(())
    }
}

impl TextOutput for Rescanned {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let Self { indexed, unchanged, removed, .. } = self;
        let skipped = self.skipped.len();
        writeln!(
            out,
            "files: {indexed} indexed, {unchanged} unchanged, {removed} removed, {skipped} skipped"
        )
    }
}

impl TextOutput for Indexed {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        self.files.write_text(out)?;
        let remaining = self.jobs_left;
        writeln!(
            out,
            "jobs:  {} done, {} pending, {} dead",
            self.jobs_done, remaining.pending, remaining.dead
        )
    }
}
