//! One function for each command. Each opens the store, runs an operation and prints its response.

mod context;
mod export;
mod forget;
mod graph;
mod import;
mod maintenance;
mod preflight;
mod recall;
mod servers;
mod setup;
mod stdin;
mod sync;
mod write;

use std::path::PathBuf;

use anyhow::{Context, Result};

use self::context::CommandContext;
use crate::args::{Cli, Command};
use crate::default_paths;
use crate::output::Printer;

pub fn run_command(cli: Cli) -> Result<()> {
    let store_directory = resolve_store_directory(&cli)?;
    preflight::check_store(&store_directory, cli.store.is_some(), &cli.command)?;
    let printer = Printer { json: cli.json };
    let context = CommandContext { store_directory, agent: cli.agent, user: cli.user, printer };
    match cli.command {
        Command::Init(args) => context.run_init(args),
        Command::Note { text } => context.run_note(text),
        Command::Log { text, at, target } => context.run_log(text, at, target),
        Command::Ingest { file } => context.run_ingest(&file),
        Command::Index { prune } => context.run_index(prune),
        Command::Recall(args) => context.run_recall(&args),
        Command::Context { task } => context.run_context(task),
        Command::Mcp { no_knowledge } => context.run_mcp(!no_knowledge),
        Command::Serve { port, open } => context.run_serve(port, open),
        Command::Token { also, revoke } => context.run_token(&also, revoke),
        Command::Pipe => context.run_pipe(),
        Command::Sync(args) => context.run_sync(args),
        Command::Pin { id_or_path, undo } => context.run_pin(id_or_path, undo),
        Command::Fact(command) => context.run_fact(command),
        Command::Graph(command) => context.run_graph(command),
        Command::Knowledge { arguments } => context.run_knowledge(&arguments),
        Command::Status => context.run_status(),
        Command::Broadcast { text, category, session } => {
            context.run_broadcast(text, category, session.as_deref())
        }
        Command::Inbox { session } => context.run_inbox(&session),
        Command::Forget(args) => context.run_forget(args),
        Command::Outbox { action } => context.run_outbox(action),
        Command::Check { dry_run } => context.run_check(dry_run),
        Command::Backup { output_directory } => context.run_backup(&output_directory),
        Command::Export { file } => context.run_export(file.as_deref()),
        Command::Import(args) => context.run_import(args),
        Command::Unmount { directory } => context.run_unmount(&directory),
        Command::Setup { path, remove, starters } => context.run_setup(&path, remove, starters),
    }
}

fn resolve_store_directory(cli: &Cli) -> Result<PathBuf> {
    match (&cli.store, &cli.project) {
        (Some(store_directory), _) => Ok(store_directory.clone()),
        (None, Some(project)) => {
            let project = project.canonicalize().with_context(|| project.display().to_string())?;
            default_paths::find_project_store(&project)
        }
        (None, None) => default_paths::find_default_store(),
    }
}
