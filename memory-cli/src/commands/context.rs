//! [`CommandContext`]: the global options, and the ways to open the store and a session with them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use trilith::ops::Op;
use trilith::{Agent, Config, Handle, Memory, Session, Watcher};

use crate::output::{self, Printer, TextOutput};
use crate::shutdown;

/// The session key of a command that has no `--session`.
pub(super) const DEFAULT_SESSION_KEY: &str = "cli";

pub(super) struct CommandContext {
    pub(super) store_directory: PathBuf,
    pub(super) agent: Option<String>,
    pub(super) user: Option<String>,
    pub(super) printer: Printer,
}

impl CommandContext {
    /// Runs `op` in the default session, without the model.
    pub(super) fn run_operation<O: Op>(&self, op: O) -> Result<O::Response> {
        let session = self.open_session(&self.open_store()?)?;
        Ok(op.run(&session)?)
    }

    pub(super) fn run_and_print<O: Op<Response: TextOutput>>(&self, op: O) -> Result<()> {
        self.printer.print_response(&self.run_operation(op)?)
    }

    /// Opens the store without its model, which takes longer to load than most commands take to
    /// run. The embedding jobs stay pending until `index`.
    pub(super) fn open_store(&self) -> Result<Memory> {
        let mut config = self.load_config()?;
        config.model = None;
        config.embedding = None;
        self.open_with_config(config)
    }

    pub(super) fn open_with_model(&self) -> Result<Memory> {
        self.open_with_config(self.load_config()?).map(shutdown::register_store)
    }

    /// Opens the store with its model and background workers, for a long-running command.
    pub(super) fn open_with_workers(&self) -> Result<Memory> {
        output::init_logging();
        let builder = Memory::builder(&self.store_directory);
        let memory = trilith_http::connect(builder, self.load_config()?)?.open()?;
        Ok(shutdown::register_store(memory))
    }

    /// [`Self::open_with_workers`] with a file watcher. If that cannot start, this only warns.
    pub(super) fn open_watched_store(&self) -> Result<(Memory, Option<Watcher>)> {
        let memory = self.open_with_workers()?;
        let watcher = memory.watch(|result| {
            if let Err(error) = result {
                output::print_warning(error);
            }
        });
        if let Err(error) = &watcher {
            output::print_warning(format_args!(
                "files are not watched, so edits need `trilith index`: {error}"
            ));
        }
        Ok((memory, watcher.ok()))
    }

    /// A temporary directory to use as the store, if a dry run would otherwise create the real one.
    pub(super) fn create_dry_run_directory(&self, dry_run: bool) -> Result<Option<TempDir>> {
        let is_needed = dry_run && !self.has_database();
        Ok(is_needed.then(tempfile::tempdir).transpose()?)
    }

    pub(super) fn has_database(&self) -> bool {
        self.store_directory.join("memory.db").exists()
    }

    pub(super) fn get_agent_name(&self) -> &str {
        self.agent.as_deref().unwrap_or("main")
    }

    pub(super) fn open_agent(&self, memory: &Memory) -> Result<Agent> {
        Ok(memory.agent(self.get_agent_name())?)
    }

    pub(super) fn open_session(&self, memory: &Memory) -> Result<Handle> {
        self.open_named_session(memory, DEFAULT_SESSION_KEY)
    }

    /// The direct session `key` of `--user`, or else the owner's local session `key`.
    pub(super) fn open_named_session(&self, memory: &Memory, key: &str) -> Result<Handle> {
        let user = self.user.as_deref();
        ensure!(user.is_none_or(|user| !user.trim().is_empty()), "--user must not be blank");
        ensure!(!key.trim().is_empty(), "--session must not be blank");
        let session = match user {
            Some(user) => Session::direct(key, user),
            None => Session::local(key),
        };
        Ok(self.open_agent(memory)?.session(session))
    }

    fn load_config(&self) -> Result<Config> {
        let mut config = Config::read(&self.store_directory)?;
        if !cfg!(feature = "hnsw") {
            config.vector_index = Default::default();
        }
        Ok(config)
    }

    fn open_with_config(&self, config: Config) -> Result<Memory> {
        let builder = Memory::builder(&self.store_directory).background(false);
        Ok(trilith_http::connect(builder, config)?.open()?)
    }
}
