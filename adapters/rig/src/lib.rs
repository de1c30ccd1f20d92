//! Trilith as the memory of a Rig agent: recall before each run, capture after it, and tools.
//!
//! Each request has its own session, so one agent serves any number of users.
//!
//! ```no_run
//! use rig_agent::AgentBuilder;
//! use trilith::{Memory, Session};
//! use trilith_rig::WithMemory;
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! # let model = rig_core::providers::openai::OpenAI::from_env()?.chat("gpt-5.2");
//! let piper = Memory::open("memory")?.agent("piper")?;
//! let agent = AgentBuilder::new(model).dynamic_tools(trilith_rig::tools(&piper)).default_max_turns(4).build();
//!
//! let ana = Session::direct("chat-81", "telegram:4711");
//! let reply = agent.prompt("Where do I keep my bees?").with_memory(&piper, ana).await?;
//! # Ok(()) }
//! ```
//!
//! If recall or capture times out or fails, the run continues, and a warning goes to `tracing`.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![deny(clippy::print_stdout, clippy::print_stderr, clippy::exit)]

use rig_agent::agent::AgentRunner;
use rig_agent::agent::hook::{
    AgentHook, CompletionCallAction, CompletionCallEvent, HookContext, RunSettled, RunStart,
    RunStartAction, SettledOutcome,
};
use rig_agent::run::patch::RequestPatch;
use rig_core::completion::Document;
use rig_core::message::{Message, ToolName, UserContent};
use rig_core::tool::{
    ContextValue, DynamicTool, ToolContext, ToolErrorKind, ToolExecutionError, ToolOutput,
};
use serde::{Deserialize, Serialize};
use trilith::ops::Render;
use trilith::tools::Tool;
use trilith::{Agent, Handle, Recall, Session, Turn};

/// Adds recall and capture to one run of a Rig agent.
pub trait WithMemory: Sized {
    /// Recalls and captures in `session` of `agent`, and makes [`tools`] use that session.
    ///
    /// This sets the run's tool context. To add your own values to it, use
    /// [`WithMemory::with_memory_and`].
    #[must_use]
    fn with_memory(self, agent: &Agent, session: Session) -> Self {
        self.with_memory_and(agent, session, ToolContext::default())
    }

    /// [`WithMemory::with_memory`], with the session added to `context`.
    #[must_use]
    fn with_memory_and(self, agent: &Agent, session: Session, context: ToolContext) -> Self;
}

impl<O> WithMemory for AgentRunner<O> {
    fn with_memory_and(self, agent: &Agent, session: Session, mut context: ToolContext) -> Self {
        if let Err(error) = context.insert(RunSession(session.clone())) {
            tracing::warn!(%error, "the memory tools have no session");
        }
        self.tool_context(context).add_hook(MemoryHook(agent.session(session)))
    }
}

#[derive(Serialize, Deserialize)]
struct RunSession(Session);

impl ContextValue for RunSession {
    const KEY: &'static str = "trilith.session";
}

/// The [memory tools](trilith::tools::MEMORY). In a run without a session, they return an error.
pub fn tools(agent: &Agent) -> Vec<DynamicTool> {
    trilith::tools::MEMORY.iter().filter_map(|tool| adapt_tool(agent, tool)).collect()
}

/// [`tools`], and ZeroClaw's `knowledge` tool.
pub fn tools_with_knowledge(agent: &Agent) -> Vec<DynamicTool> {
    trilith::tools::all().filter_map(|tool| adapt_tool(agent, tool)).collect()
}

fn adapt_tool(agent: &Agent, tool: &'static Tool) -> Option<DynamicTool> {
    let agent = agent.clone();
    Some(DynamicTool::new_with_context(
        ToolName::new(tool.name).ok()?,
        tool.description,
        tool.schema(),
        move |context: &mut ToolContext, arguments| {
            let session = match context.get::<RunSession>() {
                Ok(Some(RunSession(session))) => session,
                _ => Session::unknown("rig"),
            };
            Box::pin(call_tool(tool, agent.clone(), session, arguments))
        },
    ))
}

/// Calls `tool` on a blocking thread. A tool's error is returned as text, for the model to read.
async fn call_tool(
    tool: &'static Tool,
    agent: Agent,
    session: Session,
    arguments: serde_json::Value,
) -> Result<ToolOutput, ToolExecutionError> {
    let call = move || Ok::<_, trilith::Error>(tool.call(&agent.session(session), arguments));
    let result = trilith::unblock(call)
        .await
        .map_err(|error| ToolExecutionError::new(ToolErrorKind::Other, error.to_string()))?;
    Ok(ToolOutput::text(match result.error {
        Some(error) => format!("Error: {error}"),
        None => result.output,
    }))
}

struct MemoryHook(Handle);

/// Kept in the run's scratchpad, because a run recalls once and can make several completion calls.
#[derive(Clone)]
struct RunState {
    user_text: String,
    recalled_block: String,
}

impl AgentHook for MemoryHook {
    async fn on_run_start(&self, context: &HookContext, event: RunStart<'_>) -> RunStartAction {
        let user_text = extract_user_text(event.prompt).unwrap_or_default();
        let history_turn_count = event.history.iter().filter_map(extract_user_text).count();
        let recall = Recall::new(&user_text).turns_in_prompt(history_turn_count);
        let recalled_block = match self.0.run(Render(recall)).await {
            Ok(rendered) => rendered.text,
            Err(error) => {
                tracing::warn!(%error, "nothing was recalled");
                String::new()
            }
        };
        context.scratchpad().insert(RunState { user_text, recalled_block });
        RunStartAction::Continue
    }

    async fn on_completion_call(
        &self,
        context: &HookContext,
        _: CompletionCallEvent<'_>,
    ) -> CompletionCallAction {
        match context.scratchpad().get::<RunState>() {
            Some(state) if !state.recalled_block.is_empty() => {
                let document = Document {
                    id: "memory".into(),
                    text: state.recalled_block,
                    additional_props: Default::default(),
                };
                CompletionCallAction::patch(RequestPatch::new().context(document))
            }
            _ => CompletionCallAction::Continue,
        }
    }

    async fn on_run_settled(&self, context: &HookContext, event: RunSettled<'_>) {
        let SettledOutcome::Response(response) = event.outcome else { return };
        let Some(state) = context.scratchpad().get::<RunState>() else { return };
        // Rig's run ids restart in each process, so they cannot identify a turn.
        let turn = Turn::new(uuid::Uuid::new_v4(), state.user_text, response.output());
        if let Err(error) = self.0.run(turn).await {
            tracing::warn!(%error, "the turn was not captured");
        }
    }
}

/// The text of a user message. `None` for another role, and for a tool result.
fn extract_user_text(message: &Message) -> Option<String> {
    let Message::User { content } = message else { return None };
    let mut texts = Vec::new();
    for part in content.iter() {
        if let UserContent::Text(text) = part {
            texts.push(&*text.text);
        }
    }
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// Compiles the programs in the manual's page on hosts.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/hosts.md")]
struct Manual;
