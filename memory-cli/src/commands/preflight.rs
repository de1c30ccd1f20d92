//! Detects a misspelt `--store`, `--agent` or `--user`, which would otherwise give an empty result.

use std::path::Path;

use anyhow::{Result, bail};
use trilith::{Handle, ops};

use super::context::CommandContext;
use crate::args::{Command, FactCommand, GraphCommand, ImportArgs};
use crate::output;

/// What a command does when the store's database is missing.
enum MissingStore {
    /// Success would wrongly imply that the intended store was checked, backed up or erased from.
    Fail,
    /// The command only uses existing records. A default store is created, since no path can be
    /// misspelt.
    FailIfExplicit,
    CreateWithNotice,
    Ignore,
}

fn get_missing_store_action(command: &Command) -> MissingStore {
    match command {
        Command::Forget(_)
        | Command::Check { .. }
        | Command::Backup { .. }
        | Command::Export { .. }
        | Command::Token { revoke: true, .. } => MissingStore::Fail,
        Command::Init(_)
        | Command::Import(ImportArgs { dry_run: true, .. })
        | Command::Setup { .. } => MissingStore::Ignore,
        Command::Fact(FactCommand::Add(_))
        | Command::Graph(
            GraphCommand::Describe { .. } | GraphCommand::Alias { .. } | GraphCommand::Merge { .. },
        ) => MissingStore::CreateWithNotice,
        Command::Recall(_)
        | Command::Context { .. }
        | Command::Status
        | Command::Index { .. }
        | Command::Inbox { .. }
        | Command::Outbox { .. }
        | Command::Pin { .. }
        | Command::Unmount { .. }
        | Command::Fact(_)
        | Command::Graph(_) => MissingStore::FailIfExplicit,
        _ => MissingStore::CreateWithNotice,
    }
}

/// `is_explicit` says whether `--store` or `TRILITH_STORE` specified `directory`.
pub(super) fn check_store(directory: &Path, is_explicit: bool, command: &Command) -> Result<()> {
    if directory.join("memory.db").exists() {
        return Ok(());
    }
    // Settings and Markdown can be created before the first command.
    let is_prepared =
        || ["trilith.toml", "shared", "agents"].iter().any(|name| directory.join(name).exists());
    match get_missing_store_action(command) {
        MissingStore::Fail => bail!("there is no store in {}", directory.display()),
        MissingStore::FailIfExplicit if is_explicit && !is_prepared() => bail!(
            "there is no store in {}; check --store and TRILITH_STORE, or run `trilith init`",
            directory.display()
        ),
        MissingStore::Ignore => {}
        _ => output::print_warning(format_args!("Making a new store in {}", directory.display())),
    }
    Ok(())
}

impl CommandContext {
    /// Warns if the store has no records of the `--agent` or the `--user` that `session` acts as.
    pub(super) fn warn_of_unknown_names(&self, session: &Handle) -> Result<()> {
        let agent = session.scope().agent();
        if self.agent.is_some() && !ops::is_known_agent(session)? {
            output::print_warning(format_args!(
                "warning: --agent `{agent}` matches no agent in this store; `trilith status` lists them"
            ));
        } else if let Some(user) = session.scope().address()
            && !ops::is_known_participant(session)?
        {
            output::print_warning(format_args!(
                "warning: --user `{user}` matches no user of agent `{agent}`; identities are case-sensitive"
            ));
        }
        Ok(())
    }
}
