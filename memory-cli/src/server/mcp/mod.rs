//! Serves `trilith::tools` over MCP. All calls of one client run in one session.

mod transport;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use trilith::Handle;
use trilith::tools::{self, Effect, Tool};

const INSTRUCTIONS: &str = "Long-term memory, shared with this project's other sessions. Search \
    it before you start a task or ask about earlier work, and remember decisions and preferences \
    as they are stated.";

struct Server {
    session: Handle,
    tools: Vec<&'static Tool>,
}

/// Serves on standard input and output until the input ends.
pub async fn serve_mcp(session: Handle, with_knowledge: bool) -> Result<()> {
    let tools =
        tools::all().filter(|tool| with_knowledge || tool.name != tools::KNOWLEDGE.name).collect();
    let (transport, io_threads) = transport::start_transport();
    let service_result: Result<()> = async {
        Server { session, tools }.serve(transport).await?.waiting().await?;
        Ok(())
    }
    .await;
    // An I/O error is the cause of any error in `service_result`.
    io_threads.join_threads().and(service_result)
}

fn describe_tool(tool: &Tool) -> rmcp::model::Tool {
    let hints = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .destructive(tool.effect == Effect::Erases)
        .open_world(false);
    rmcp::model::Tool::new(tool.name, tool.description, rmcp::model::object(tool.schema()))
        .annotate(hints)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("trilith", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().copied().map(describe_tool).collect();
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tools.iter().copied().find(|tool| tool.name == request.name) else {
            let message = format!("no tool is named {}", request.name);
            return Err(ErrorData::invalid_params(message, None));
        };
        let session = self.session.clone();
        let arguments = request.arguments.unwrap_or_default().into();
        let result = trilith::unblock(move || Ok(tool.call(&session, arguments)))
            .await
            .map_err(|error: trilith::Error| ErrorData::internal_error(error.to_string(), None))?;
        let response = match result.error {
            Some(error) => CallToolResult::error(vec![ContentBlock::text(error)]),
            None => CallToolResult::success(vec![ContentBlock::text(result.output)]),
        };
        Ok(response.into())
    }
}
