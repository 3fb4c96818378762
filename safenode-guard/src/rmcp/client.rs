//! The guard in front of an MCP client.

use std::fmt;

use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use rmcp::service::RunningService;
use rmcp::{RoleClient, Service, ServiceError};
use safenode_sdk::Ending;

use super::{admit, end, finish, refusal};
use crate::Run;

/// An MCP client whose tool calls are checked before they leave, for an agent that uses other
/// people's servers.
pub struct GuardedClient<S: Service<RoleClient>> {
    client: RunningService<RoleClient, S>,
    run: Run,
}

impl<S: Service<RoleClient>> GuardedClient<S> {
    /// Wraps a connected client in a [`Guard`](crate::Guard) or a [`Run`].
    pub fn new(client: RunningService<RoleClient, S>, run: impl Into<Run>) -> Self {
        Self {
            client,
            run: run.into(),
        }
    }

    /// Calls the tool if that is permitted. A block comes back as a tool error for the model to
    /// read.
    ///
    /// # Errors
    ///
    /// If the server answers with a protocol error, or cannot be reached.
    pub async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
    ) -> Result<CallToolResult, ServiceError> {
        let call = match admit(&self.run, &mut request, String::new()).await {
            Ok(call) => call,
            Err(blocked) => return Ok(refusal(&blocked)),
        };
        let answer = match self.client.call_tool(request).await {
            Err(ServiceError::McpError(error)) => Err(error),
            Ok(result) => Ok(result),
            Err(error) => {
                end(&call, Ending::Failed);
                return Err(error);
            }
        };
        finish(&self.run, &call, answer)
            .await
            .map_err(ServiceError::McpError)
    }

    /// The server's tools.
    ///
    /// # Errors
    ///
    /// If the server answers with an error, or cannot be reached.
    pub async fn list_all_tools(&self) -> Result<Vec<Tool>, ServiceError> {
        self.client.list_all_tools().await
    }

    /// The client itself, for prompts and resources. Tool calls made on it are not checked.
    pub fn unguarded(&self) -> &RunningService<RoleClient, S> {
        &self.client
    }
}

impl<S: Service<RoleClient>> fmt::Debug for GuardedClient<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GuardedClient")
            .field("run", &self.run)
            .finish_non_exhaustive()
    }
}
