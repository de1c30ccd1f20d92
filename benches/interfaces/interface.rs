//! Calls a feature through one of the interfaces to a store.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tokio::runtime::Runtime;
use trilith::{Handle, Memory, ops, tools};
use trilith_benches::chat;
use trilith_benches::program::{build_command, run_command};
use trilith_benches::store::open_owner_session;
use trilith_zeroclaw::Backend;
use zeroclaw_api::memory_traits::{Memory as _, MemoryCategory};

use crate::clients::{HttpClient, HttpServer, JsonLinesClient};
use crate::features::FeatureCall;

pub const INTERFACE_NAMES: [&str; 7] =
    ["Library", "Command", "MCP", "HTTP", "OpenClaw's pipe", "Tools on Tokio", "ZeroClaw"];

pub enum Interface<'a> {
    Library(Handle),
    Command(&'a Path),
    Mcp(JsonLinesClient),
    Http { client: HttpClient, _server: HttpServer },
    Pipe(JsonLinesClient),
    TokioTools(Runtime, Handle),
    ZeroClaw(Runtime, Box<Backend>),
}

impl<'a> Interface<'a> {
    /// Opens one of the [`INTERFACE_NAMES`] on `memory`, whose directory is `store`.
    pub fn open(
        name: &str,
        memory: &Memory,
        store: &'a Path,
        message_count: usize,
    ) -> Result<Self> {
        let build_runtime = || tokio::runtime::Builder::new_current_thread().build();
        Ok(match name {
            "Library" => Self::Library(open_owner_session(memory)?),
            "Command" => Self::Command(store),
            "MCP" => Self::Mcp(JsonLinesClient::start_mcp(store)?),
            "HTTP" => {
                let server = HttpServer::start(store)?;
                Self::Http { client: HttpClient::connect(&server)?, _server: server }
            }
            "OpenClaw's pipe" => Self::Pipe(JsonLinesClient::start_pipe(store)?),
            "Tools on Tokio" => Self::TokioTools(build_runtime()?, open_owner_session(memory)?),
            "ZeroClaw" => {
                let runtime = build_runtime()?;
                let backend = Backend::new(memory.clone(), "default")?;
                // The backend searches only its own entries, so it needs a copy of the messages.
                for (index, message) in chat::load_messages(message_count)?.iter().enumerate() {
                    if !message.text.trim().is_empty() {
                        store_entry(&runtime, &backend, &index.to_string(), &message.text)?;
                    }
                }
                Self::ZeroClaw(runtime, Box::new(backend))
            }
            _ => bail!("`{name}` is not in INTERFACE_NAMES"),
        })
    }

    /// Makes `call`. Returns false, without a call, if the interface does not offer the feature.
    pub fn try_call(&mut self, call: &FeatureCall) -> Result<bool> {
        let (operation, request) = (call.operation.0, &call.operation.1);
        match self {
            Self::Library(owner) => {
                ops::named(operation)?.call(owner, &serde_json::to_vec(request)?)?;
            }
            Self::Command(store) => {
                let Some(arguments) = &call.command else { return Ok(false) };
                run_command(build_command(store).args(arguments))?;
            }
            Self::Mcp(client) => {
                let Some((name, arguments)) = &call.tool else { return Ok(false) };
                client.call_tool(name, arguments)?;
            }
            Self::Http { client, .. } => client.post_operation(operation, request)?,
            Self::Pipe(client) if matches!(operation, "recall" | "capture") => {
                client.call_operation(operation, request)?;
            }
            Self::TokioTools(runtime, owner) => {
                let Some((name, arguments)) = &call.tool else { return Ok(false) };
                call_tool_on_runtime(runtime, owner.clone(), name, arguments.clone())?;
            }
            Self::ZeroClaw(runtime, backend) if operation == "recall" => {
                let query = get_string(request, "query")?;
                runtime.block_on(backend.recall(query, 10, None, None, None))?;
            }
            Self::ZeroClaw(runtime, backend) if operation == "capture" => {
                store_entry(
                    runtime,
                    backend,
                    get_string(request, "id")?,
                    get_string(request, "user")?,
                )?;
            }
            Self::Pipe(_) | Self::ZeroClaw(..) => return Ok(false),
        }
        Ok(true)
    }
}

fn call_tool_on_runtime(
    runtime: &Runtime,
    owner: Handle,
    name: &str,
    arguments: Value,
) -> Result<()> {
    let tool = tools::named(name).with_context(|| format!("no tool is named `{name}`"))?;
    let call = trilith::unblock(move || anyhow::Ok(tool.call(&owner, arguments)));
    ensure!(runtime.block_on(call)?.success, "the tool `{name}` failed");
    Ok(())
}

fn store_entry(runtime: &Runtime, backend: &Backend, key: &str, text: &str) -> Result<()> {
    runtime.block_on(backend.store(key, text, MemoryCategory::Conversation, None))
}

fn get_string<'a>(request: &'a Value, field: &str) -> Result<&'a str> {
    request[field].as_str().with_context(|| format!("the request has no string `{field}`"))
}
