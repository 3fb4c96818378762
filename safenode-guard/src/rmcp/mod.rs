//! Gates the tool calls of an MCP server or client built on `rmcp`.
//!
//! ```no_run
//! use rmcp::{ServerHandler, ServiceExt};
//! use safenode_guard::{Guard, rmcp::GuardedServer};
//!
//! # async fn demo(server: impl ServerHandler, guard: Guard, transport: tokio::io::DuplexStream)
//! # -> Result<(), Box<dyn std::error::Error>> {
//! GuardedServer::new(server, guard).serve(transport).await?.waiting().await?;
//! # Ok(()) }
//! ```

mod client;
mod continued;
mod interim;
mod server;

use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock};
use safenode_sdk::{Blocked, Ending, Permit};
use serde_json::Value;

pub use self::client::GuardedClient;
pub(crate) use self::continued::Continued;
pub use self::server::GuardedServer;
use crate::masking::Layout;
use crate::output::Shape;
use crate::{HookError, Inspect, Json, Run, ToolCall, ToolOutput};

impl ToolOutput for CallToolResult {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        Ok(Json(self).inspect(inspect)?.0)
    }

    fn succeeded(&self) -> bool {
        self.is_error != Some(true)
    }

    fn describe_for_masking(&self, shape: &mut Shape) {
        shape.layout = Layout::Mcp;
    }

    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        Ok(Json::from_masked(shape, value)?.0)
    }
}

/// A server's answer, of which either side is an MCP message.
struct Answer(Result<CallToolResult, Json<ErrorData>>);

impl ToolOutput for Answer {
    fn inspect(self, inspect: Inspect<'_>) -> Result<Self, HookError> {
        ToolOutput::inspect(self.0, inspect).map(Self)
    }

    fn succeeded(&self) -> bool {
        self.0.succeeded()
    }

    fn describe_for_masking(&self, shape: &mut Shape) {
        self.0.describe_for_masking(shape);
        shape.layout = Layout::Mcp;
    }

    fn from_masked(shape: Shape, value: Value) -> Result<Self, HookError> {
        ToolOutput::from_masked(shape, value).map(Self)
    }
}

/// A tool error, which the model reads, and not a protocol error, which it does not.
fn refusal(blocked: &Blocked) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(blocked.for_model())])
}

/// Checks the request, and leaves in it the arguments that were checked.
async fn admit(
    run: &Run,
    request: &mut CallToolRequestParams,
    id: String,
) -> Result<ToolCall, Blocked> {
    let given = request.arguments.as_mut().map(std::mem::take);
    let call = ToolCall::new(&*request.name, given.map_or(Value::Null, Value::Object));
    let call = run.admit(call.with_id(id)).await?;
    give_arguments(&call, request);
    Ok(call)
}

fn give_arguments(call: &ToolCall, request: &mut CallToolRequestParams) {
    if let Some(checked) = call.arguments().as_object()
        && (request.arguments.is_some() || !checked.is_empty())
    {
        request.arguments = Some(checked.clone());
    }
}

/// A protocol error's message reaches the model too, so the after hooks and masking see it.
async fn finish(
    run: &Run,
    call: &ToolCall,
    answer: Result<CallToolResult, ErrorData>,
) -> Result<CallToolResult, ErrorData> {
    let answer = Answer(answer.map_err(Json));
    let mut result = match run.finish_async(call, answer).await {
        Ok(Answer(Ok(result))) => result,
        Ok(Answer(Err(Json(error)))) => return Err(error),
        Err(blocked) => refusal(&blocked),
    };
    if let Some(warning) = call.permit().and_then(Permit::warning) {
        result.content.push(ContentBlock::text(warning));
    }
    Ok(result)
}

/// Reports the end of a call that gave the after hooks nothing to see.
fn end(call: &ToolCall, ending: Ending) {
    if let Some(permit) = call.permit() {
        permit.finish(ending);
    }
}
