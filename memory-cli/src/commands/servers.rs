//! `mcp`, `serve` and `pipe`, which run until they are stopped, and `token`.

use anyhow::{Result, ensure};
use trilith::tokens::TokenStore;

use super::context::CommandContext;
use crate::output;
use crate::server::http::{self, tokens};
use crate::server::{json_lines, mcp};

/// Equal to the number of idle read connections that the store keeps.
const MAX_CONCURRENT_CALLS: usize = 16;

pub(super) fn block_on(future: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .max_blocking_threads(MAX_CONCURRENT_CALLS)
        .enable_all()
        .build()?;
    runtime.block_on(future)
}

impl CommandContext {
    pub(super) fn run_mcp(&self, with_knowledge: bool) -> Result<()> {
        let (memory, _watcher) = self.open_watched_store()?;
        // A client can withhold the variables that select the store, so the path is logged.
        output::print_warning(format_args!(
            "Serving the store in {}",
            self.store_directory.display()
        ));
        // Each client is a session of its own, and so receives the others' broadcasts.
        let session_key = format!("mcp-{}", &tokens::generate_token()?[..16]);
        let session = self.open_named_session(&memory, &session_key)?;
        block_on(mcp::serve_mcp(session, with_knowledge))
    }

    pub(super) fn run_serve(&self, port: u16, open_browser: bool) -> Result<()> {
        ensure!(
            self.user.is_none() && self.agent.is_none(),
            "each request's token identifies its agent, so leave out --agent and --user"
        );
        let (memory, _watcher) = self.open_watched_store()?;
        block_on(http::serve_http(
            memory,
            &self.store_directory,
            port,
            open_browser,
            self.printer.json,
        ))
    }

    pub(super) fn run_pipe(&self) -> Result<()> {
        ensure!(
            self.user.is_none() && self.agent.is_none(),
            "each call names its agent and session, so leave out --agent and --user"
        );
        let (memory, _watcher) = self.open_watched_store()?;
        json_lines::serve_json_lines(&memory, MAX_CONCURRENT_CALLS)
    }

    pub(super) fn run_token(&self, other_names: &[String], revoke: bool) -> Result<()> {
        ensure!(self.user.is_none(), "a token belongs to an agent, so omit --user");
        let memory = self.open_store()?;
        let agent_name = self.open_agent(&memory)?.scope().agent().clone();
        let token_store = TokenStore::new(&self.store_directory);
        if revoke {
            if !token_store.revoke_token(&agent_name)? {
                output::print_warning(format_args!(
                    "Nothing was revoked: agent `{agent_name}` has no token."
                ));
            }
            return Ok(());
        }
        let mut other_agents = Vec::new();
        for name in other_names {
            other_agents.push(memory.agent(name)?.scope().agent().clone());
        }
        self.printer.print_response(&tokens::issue_token(&token_store, &agent_name, &other_agents)?)
    }
}
