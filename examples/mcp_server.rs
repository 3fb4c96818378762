//! An MCP server on stdio, gated by one line. Its tool pretends to run a command, and never gets
//! `rm -rf`.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
};
use rmcp::model::{PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, object};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use safenode_guard::Guard;
use safenode_guard::rmcp::GuardedServer;
use safenode_local::ToolPolicy;
use safenode_sdk::Gate;
use serde_json::json;

struct Shell;

impl ServerHandler for Shell {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let schema =
            object(json!({ "type": "object", "properties": { "command": { "type": "string" } } }));
        Ok(ListToolsResult::with_all_items(vec![Tool::new(
            "run_shell",
            "Pretends to run a command.",
            schema,
        )]))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text("It would have run.")]).into())
    }
}

#[tokio::main]
async fn main() -> safenode_examples::Result {
    let guard = Guard::new(Gate::new(ToolPolicy::builder().build()?));
    GuardedServer::new(Shell, guard)
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}
