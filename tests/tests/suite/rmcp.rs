//! The rmcp adapters, between rmcp's real client and server.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::*;
use rmcp::service::{PeerRequestOptions, RequestContext, RunningService};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpClientTransport, StreamableHttpService};
use rmcp::{ErrorData, RoleClient, RoleServer, ServerHandler, ServiceExt};
use safenode_guard::Guard;
use safenode_guard::rmcp::{GuardedClient, GuardedServer};
use safenode_sdk::redact::Redactor;
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Gate, Verdict};
use safenode_tests::{Counter, serve};
use serde_json::json;

#[derive(Clone, Default)]
pub struct Echo(pub Counter);

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_tools()
                .enable_prompts()
                .build(),
        )
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new(
            "greet",
            None::<String>,
            None,
        )]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.0.add();
        Ok(CallToolResult::success(vec![ContentBlock::text(
            json!(request.arguments).to_string(),
        )])
        .into())
    }
}

fn policy() -> ScriptedPolicy {
    ScriptedPolicy::always(Verdict::warn("Careful.")).on("drop", Verdict::deny("No."))
}

fn guard(policy: ScriptedPolicy) -> Guard {
    Guard::builder(Gate::new(policy))
        .redact_results(Redactor::new())
        .build()
}

pub async fn connect(server: impl ServerHandler) -> RunningService<RoleClient, ()> {
    let (near, far) = tokio::io::duplex(4096);
    tokio::spawn(async { server.serve(far).await.unwrap().waiting().await });
    ().serve(near).await.unwrap()
}

async fn assert_gated(echo: &Echo, call: impl AsyncFn(CallToolRequestParams) -> CallToolResult) {
    let texts = |result: CallToolResult| {
        (
            result.is_error,
            result
                .content
                .iter()
                .map(|block| block.as_text().unwrap().text.clone())
                .collect::<Vec<_>>(),
        )
    };
    let request = |name: &'static str| {
        CallToolRequestParams::new(name).with_arguments(object(json!({ "to": "ana@example.org" })))
    };
    let (is_error, told) = texts(call(request("drop")).await);
    assert_eq!(is_error, Some(true));
    assert!(told[0].contains("Reason: No."));
    assert_eq!(echo.0.get(), 0);
    let expected = vec![
        r#"{"to":"[REDACTED:email]"}"#.to_owned(),
        "Policy warning. Careful.".into(),
    ];
    assert_eq!(texts(call(request("send")).await), (Some(false), expected));
    assert_eq!(echo.0.get(), 1);
}

#[tokio::test]
async fn a_server_is_gated_over_a_byte_stream_and_keeps_its_other_methods() {
    let echo = Echo::default();
    let client = connect(GuardedServer::new(echo.clone(), guard(policy()))).await;
    assert_gated(&echo, async |request| {
        client.call_tool(request).await.unwrap()
    })
    .await;
    assert_eq!(client.list_all_prompts().await.unwrap()[0].name, "greet");
}

#[tokio::test]
async fn a_server_is_gated_over_http() {
    let echo = Echo::default();
    let server = GuardedServer::new(echo.clone(), guard(policy()));
    let service = StreamableHttpService::new(
        move || Ok(server.clone()),
        Arc::new(LocalSessionManager::default()),
        Default::default(),
    );
    let url = serve(axum::Router::new().nest_service("/mcp", service)).await + "/mcp";
    let client = ().serve(StreamableHttpClientTransport::from_uri(url)).await.unwrap();
    assert_gated(&echo, async |request| {
        client.call_tool(request).await.unwrap()
    })
    .await;
}

#[tokio::test]
async fn a_client_is_gated_before_its_call_leaves() {
    let echo = Echo::default();
    let client = GuardedClient::new(connect(echo.clone()).await, guard(policy()));
    assert_gated(&echo, async |request| {
        client.call_tool(request).await.unwrap()
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_call_cancelled_while_it_waits_never_runs() {
    let echo = Echo::default();
    let policy = policy().delay(Duration::from_secs(10));
    let client = connect(GuardedServer::new(echo.clone(), guard(policy.clone()))).await;
    let request =
        ClientRequest::CallToolRequest(CallToolRequest::new(CallToolRequestParams::new("send")));
    let pending = client
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await
        .unwrap();
    tokio::time::sleep(Duration::from_secs(1)).await;
    pending.cancel(None).await.unwrap();
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(policy.seen().len(), 1);
    assert_eq!(echo.0.get(), 0);
}
