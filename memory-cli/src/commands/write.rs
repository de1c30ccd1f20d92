//! `note`, `log`, `ingest`, `pin`, `broadcast` and `inbox`.

use std::path::Path;

use anyhow::{Result, ensure};
use trilith::ops::{self, Op};
use trilith::{Category, Episode, Handle, When};

use super::context::{CommandContext, DEFAULT_SESSION_KEY};
use super::stdin::{open_file_or_stdin, read_argument_or_stdin};
use crate::args::TargetArgs;
use crate::output;

impl CommandContext {
    pub(super) fn run_note(&self, text: String) -> Result<()> {
        self.run_and_print(ops::Note::new(read_argument_or_stdin(text)?))
    }

    pub(super) fn run_log(&self, text: String, at: Option<When>, target: TargetArgs) -> Result<()> {
        let mut episode = Episode::new(read_argument_or_stdin(text)?);
        episode.at = at;
        self.run_and_print(ops::Log::new(episode).target(target.into()))
    }

    pub(super) fn run_ingest(&self, path: &Path) -> Result<()> {
        let input = open_file_or_stdin(path, "ingesting")?;
        let report = self.open_session(&self.open_store()?)?.ingest_json(input)?;
        self.printer.print_response(&report)?;
        for rejection in &report.rejections {
            output::print_warning(format_args!("line {}: {}", rejection.line, rejection.reason));
        }
        ensure!(
            report.rejected == 0,
            "{} of the lines were not stored; fix them and run this again",
            report.rejected
        );
        Ok(())
    }

    pub(super) fn run_pin(&self, id_or_path: String, undo: bool) -> Result<()> {
        self.run_and_print(ops::Pin::new(id_or_path).undo(undo))
    }

    pub(super) fn run_broadcast(
        &self,
        text: String,
        category: Category,
        session_key: Option<&str>,
    ) -> Result<()> {
        let request = ops::SendBroadcast::new(read_argument_or_stdin(text)?).category(category);
        let memory = self.open_store()?;
        // Without a sending session, the default session receives the broadcast too.
        let sender = if session_key.is_none() && self.user.is_none() {
            Handle::clone(&*self.open_agent(&memory)?)
        } else {
            self.open_named_session(&memory, session_key.unwrap_or(DEFAULT_SESSION_KEY))?
        };
        self.printer.print_response(&request.run(&sender)?)
    }

    pub(super) fn run_inbox(&self, session_key: &str) -> Result<()> {
        let session = self.open_named_session(&self.open_store()?, session_key)?;
        self.printer.print_response(&ops::TakeInbox::new().run(&session)?)
    }
}
