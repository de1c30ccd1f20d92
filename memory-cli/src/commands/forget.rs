//! `forget`.

use anyhow::{Result, bail, ensure};
use trilith::ops::{self, Op};
use trilith::{Forget, Forgotten, Memory, RecordId};

use super::context::CommandContext;
use crate::args::ForgetArgs;
use crate::output;

impl CommandContext {
    pub(super) fn run_forget(&self, args: ForgetArgs) -> Result<()> {
        let memory = self.open_store()?;
        self.validate_forget_args(&args)?;
        let dry_run = args.dry_run;
        let report = match args.id {
            Some(id_or_path) => self.forget_record(&memory, id_or_path, args.text, dry_run)?,
            None => forget_as_operator(&memory, &self.build_selector(&memory, args)?, dry_run)?,
        };
        if report.records.values().all(|count| *count == 0) && report.lines == 0 {
            output::print_warning(format_args!(
                "Nothing matched in {}. Identities and session keys are case-sensitive.",
                self.store_directory.display()
            ));
        }
        self.printer.print_response(&report)
    }

    /// Checks the conflicts that clap misses, such as those of a global flag before the command.
    fn validate_forget_args(&self, args: &ForgetArgs) -> Result<()> {
        if args.owner || args.whole_agent.is_some() || args.before.is_some() {
            ensure!(
                self.user.is_none(),
                "--user conflicts with --owner, --whole-agent and --before"
            );
            ensure!(
                self.agent.is_none(),
                "this covers every agent, so omit --agent; --whole-agent forgets one agent"
            );
        }
        ensure!(args.text.is_none() || args.id.is_some(), "--text needs an id or a path");
        ensure!(args.room.is_none() || args.session.is_some(), "--room needs --session");
        Ok(())
    }

    fn forget_record(
        &self,
        memory: &Memory,
        id_or_path: String,
        text: Option<String>,
        dry_run: bool,
    ) -> Result<Forgotten> {
        if let Some(id) = self.find_operator_record(memory, &id_or_path)?
            && text.is_none()
        {
            return forget_as_operator(memory, &Forget::Record(id), dry_run);
        }
        let request = ops::ForgetRecord::new(id_or_path).text(text).dry_run(dry_run);
        Ok(request.run(&self.open_session(memory)?)?)
    }

    /// The record to erase without a session's access check: any id or, with `--agent`, an id in
    /// that agent's conversations. `None` for a path, and with `--user`.
    fn find_operator_record(&self, memory: &Memory, id_or_path: &str) -> Result<Option<RecordId>> {
        let (Ok(id), None) = (id_or_path.parse(), &self.user) else { return Ok(None) };
        if self.agent.is_none() {
            return Ok(Some(id));
        }
        let agent = self.open_agent(memory)?;
        let is_in_conversation = memory.get(id)?.is_some_and(|record| {
            record.space.is_conversation() && record.space.agent() == Some(agent.scope().agent())
        });
        Ok(is_in_conversation.then_some(id))
    }

    /// Converts the options of a `forget` that names no record.
    fn build_selector(&self, memory: &Memory, args: ForgetArgs) -> Result<Forget> {
        Ok(match args {
            ForgetArgs { session: Some(key), room, .. } => {
                let agent = self.open_agent(memory)?.scope().agent().to_string();
                Forget::Session { key, agent, identity: self.user.clone(), room }
            }
            ForgetArgs { whole_agent: Some(name), .. } => Forget::Agent(name),
            ForgetArgs { before: Some(time), .. } => Forget::Before(time),
            ForgetArgs { owner: true, .. } => Forget::Owner,
            _ => match (self.user.clone(), self.agent.clone()) {
                (Some(identity), None) => Forget::Person(identity),
                (Some(identity), Some(agent)) => {
                    output::print_warning(
                        "This covers one agent. Without --agent, it covers them all.",
                    );
                    Forget::PersonWith { identity, agent }
                }
                (None, _) => bail!("specify an id, a path, or one of the options under --help"),
            },
        })
    }
}

fn forget_as_operator(memory: &Memory, selector: &Forget, dry_run: bool) -> Result<Forgotten> {
    Ok(if dry_run { memory.preview_forget(selector)? } else { memory.forget(selector)? })
}
