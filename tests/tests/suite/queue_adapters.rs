//! The queue of approvals, through the guard and the layers. A second guard or layer over the same
//! store stands for another process.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::{Router, routing::post};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use rig_agent::test_utils::MockTurn;
use rmcp::model::CallToolRequestParams;
use safenode_guard::rmcp::GuardedServer;
use safenode_guard::{Guard, GuardBuilder, Run, ToolCall, ToolResult};
use safenode_sdk::approvals::{Approvals, Queue};
use safenode_sdk::store::MemoryStore;
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Blocked, Cause, Gate, Verdict};
use safenode_tests::random;
use safenode_tower::{BodyLimits, GateError, HttpGateLayer, OutboundLayer, gated_reqwest};
use serde_json::{Value, json};
use tower::{Layer, ServiceExt, service_fn};

use crate::layer_support::{Upstream, answer};
use crate::rig::play;
use crate::rmcp::{Echo, connect};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

/// Reviews everything but `search` and `POST /free`.
struct Office {
    store: Arc<MemoryStore>,
    policy: ScriptedPolicy,
    approvals: Approvals,
}

impl Office {
    fn new() -> Self {
        let store = Arc::new(MemoryStore::new());
        let policy = ScriptedPolicy::always(Verdict::review("It needs a person."))
            .on("search", Verdict::allow())
            .on("POST /free", Verdict::allow());
        let approvals = Approvals::new(Arc::clone(&store));
        Self {
            store,
            policy,
            approvals,
        }
    }

    fn gate(&self) -> Gate {
        let gate = Gate::builder(self.policy.clone()).fail_open();
        gate.store(Arc::clone(&self.store))
            .queue(Queue::new())
            .build()
    }

    /// A guard with a ceiling, which therefore makes up a run of its own.
    fn guard(&self) -> GuardBuilder {
        Guard::builder(Gate::new(self.policy.clone()))
            .store(Arc::clone(&self.store))
            .queue(Queue::new())
            .max_tool_calls(2)
    }

    /// Echoes each body that it lets through.
    async fn serve(&self, request: Request<Body>) -> Response<Body> {
        let echo = post(async |body: Body| body);
        let app = Router::new()
            .route("/refunds", echo.clone())
            .route("/free", echo.clone())
            .route("/shop.Orders/Cancel", echo)
            .route_layer(HttpGateLayer::new(self.gate()));
        app.oneshot(request).await.unwrap()
    }

    async fn waiting(&self) -> usize {
        self.approvals.waiting().await.unwrap().len()
    }

    /// Approves the only request that waits, and gives the arguments that it showed.
    async fn approve(&self) -> Value {
        let waiting = self.approvals.waiting().await.unwrap();
        assert_eq!(waiting.len(), 1);
        let approved = self.approvals.approve(&waiting[0].id, "ana").await;
        approved.unwrap().arguments
    }
}

async fn turn(run: impl Into<Run>, tools: &[&str]) -> Vec<ToolResult> {
    let call = |tool: &&str| ToolCall::new(*tool, json!({})).with_id(fastrand::u64(..).to_string());
    let calls: Vec<ToolCall> = tools.iter().map(call).collect();
    run.into().call_all(calls, async |_| "ran").await
}

fn request(uri: &str, content_type: &str, body: impl Into<Body>) -> Request<Body> {
    let head = Request::post(uri).header("content-type", content_type);
    head.body(body.into()).unwrap()
}

async fn text(response: Response<Body>) -> String {
    let body = response.into_body().collect().await.unwrap().to_bytes();
    String::from_utf8(body.into()).unwrap()
}

fn block<T: std::fmt::Debug, E: std::fmt::Debug>(result: Result<T, GateError<E>>) -> Blocked {
    match result {
        Err(GateError::Blocked(blocked)) => blocked,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_pending_call_lets_its_turn_go_on_and_runs_once_in_another_guard() {
    let office = Office::new();
    let results = turn(office.guard().build(), &["refund", "search"]).await;
    assert!(results[0].is_pending());
    assert!(results[0].content.contains("exactly the same call again"));
    assert_eq!(results[1].content, "ran");

    office.approve().await;
    let another = office.guard().build();
    assert_eq!(turn(another.clone(), &["refund"]).await[0].content, "ran");
    assert!(turn(another, &["refund"]).await[0].is_pending());
}

#[tokio::test]
async fn an_approval_stays_with_the_conversation_that_a_guards_context_names() {
    let office = Office::new();
    let of = |session: &str| office.guard().context("session_id", session).build();
    turn(of("a"), &["refund"]).await;
    office.approve().await;
    assert!(turn(of("b"), &["refund"]).await[0].is_pending());
    assert!(turn(office.guard().build().start("c"), &["refund"]).await[0].is_pending());
    assert_eq!(turn(of("a"), &["refund"]).await[0].content, "ran");
}

#[tokio::test]
async fn waiting_costs_no_ceiling_but_the_rest_of_a_turn_does() {
    let office = Office::new();
    let guard = office.guard().context("cost_estimate", 5).max_cost(15.0);
    let run = guard.max_tool_calls(9).max_steps(3).build().start("run-1");
    for _ in 0..5 {
        assert!(turn(run.clone(), &["refund"]).await[0].is_pending());
    }
    let usage = run.load_usage().await.unwrap();
    assert_eq!((usage.steps, usage.tool_calls, usage.cost), (0, 0, 0.0));

    turn(run.clone(), &["refund", "search"]).await;
    turn(run.clone(), &["search", "refund"]).await;
    assert_eq!(run.load_usage().await.unwrap().steps, 2);
    office.approve().await;
    assert_eq!(turn(run.clone(), &["refund"]).await[0].content, "ran");
    let over = turn(run, &["search"]).await;
    assert!(over[0].content.contains("all of its 3 steps"));
}

#[tokio::test]
async fn an_mcp_call_resumes_on_another_server() {
    let office = Office::new();
    let echo = Echo::default();
    let call = async || {
        let client = connect(GuardedServer::new(echo.clone(), office.guard().build())).await;
        let result = client.call_tool(CallToolRequestParams::new("refund")).await;
        serde_json::to_string(&result.unwrap()).unwrap()
    };
    assert!(call().await.contains("Request id"));
    office.approve().await;
    assert_eq!(echo.0.get(), 0);
    call().await;
    assert!(call().await.contains("Request id"));
    assert_eq!(echo.0.get(), 1);
}

#[tokio::test]
async fn a_rig_call_resumes_in_another_agent() {
    let office = Office::new();
    let add = |id: &str| {
        vec![MockTurn::tool_call(
            id,
            "add",
            json!({ "x": 5, "y": 7_654_320 }),
        )]
    };
    let told = play(office.guard().build(), add("c1")).await;
    assert!(told.contains("is waiting for") && !told.contains("7654325"));
    office.approve().await;
    let told = play(office.guard().build(), add("c2")).await;
    assert!(told.contains("7654325"), "{told}");
}

#[tokio::test]
async fn a_route_runs_only_the_request_that_was_approved() {
    let office = Office::new();
    let password = random(12);
    let body = json!({ "amount": 5, "password": password }).to_string();
    let exact = || request("/refunds?to=ana", JSON, body.clone());

    let pending = office.serve(exact()).await;
    assert_eq!(pending.status(), StatusCode::CONFLICT);
    assert_eq!(pending.headers()["retry-after"], "30");
    let problem: Value = serde_json::from_str(&text(pending).await).unwrap();
    let id = problem["approval"].as_str().unwrap();
    assert!(office.approvals.get(id).await.unwrap().is_some());

    let shown = office.approve().await;
    assert_eq!(shown["query"], json!({ "to": "ana" }));
    assert_eq!(shown["body"]["amount"], 5);
    assert!(!shown.to_string().contains(&password));
    let judged = office.policy.seen();
    assert_eq!(judged[0].get_payload(), &json!({ "path": "/refunds" }));

    for other in [
        request("/refunds?to=bob", JSON, body.clone()),
        request("/refunds?to=ana", JSON, body.replace(":5", ":500")),
        request("/refunds?to=ana", "text/plain", body.clone()),
        request("/refunds?to=ana", JSON, ""),
    ] {
        assert_eq!(office.serve(other).await.status(), StatusCode::CONFLICT);
    }
    assert_eq!(office.waiting().await, 4);
    assert_eq!(text(office.serve(exact()).await).await, body);
    assert_eq!(office.serve(exact()).await.status(), StatusCode::CONFLICT);
}

#[tokio::test(start_paused = true)]
async fn a_body_that_cannot_be_read_passes_unless_it_needs_review() {
    let office = Office::new();
    // An approval of the same route with no body must not let any of them through.
    office.serve(request("/refunds", JSON, "")).await;
    office.approve().await;

    let large = json!("x".repeat(BodyLimits::default().bytes)).to_string();
    let chunks = |text: &str| {
        let chunks: Vec<_> = text
            .as_bytes()
            .chunks(999)
            .map(Bytes::copy_from_slice)
            .collect();
        stream::iter(chunks).map(Ok::<_, Infallible>)
    };
    let bodies = || {
        [
            (Body::from(large.clone()), large.as_str()),
            (Body::from_stream(chunks(&large)), large.as_str()),
            (Body::from("{not json"), "{not json"),
        ]
    };
    for (body, sent) in bodies() {
        assert!(text(office.serve(request("/free", JSON, body)).await).await == sent);
    }
    for (body, _) in bodies() {
        let response = office.serve(request("/refunds", JSON, body)).await;
        assert_eq!(response.status(), StatusCode::BAD_REQUEST);
    }

    let endless = || Body::from_stream(chunks("{}").chain(stream::pending()));
    let mut echo = office.serve(request("/free", JSON, endless())).await;
    let first = echo.body_mut().frame().await.unwrap().unwrap();
    assert_eq!(first.into_data().unwrap(), "{}");
    let response = office.serve(request("/refunds", JSON, endless())).await;
    assert_eq!(response.status(), StatusCode::BAD_REQUEST);
    assert_eq!(office.waiting().await, 0);
}

#[tokio::test]
async fn a_grpc_caller_gets_the_id_as_metadata() {
    let office = Office::new();
    let cancel = || request("/shop.Orders/Cancel", "application/grpc", "\0\0\0\0\x01a");
    let pending = office.serve(cancel()).await;
    let status = tonic::Status::from_header_map(pending.headers()).unwrap();
    assert_eq!(status.code(), tonic::Code::FailedPrecondition);
    assert_eq!(status.metadata().get("retry-after").unwrap(), "30");
    let id = status.metadata().get("safenode-approval-id").unwrap();

    let approved = office.approvals.approve(id.to_str().unwrap(), "ana").await;
    assert_eq!(approved.unwrap().arguments["body_not_shown"]["bytes"], 6);
    assert_eq!(text(office.serve(cancel()).await).await, "\0\0\0\0\x01a");
}

#[tokio::test]
async fn a_gated_client_sends_only_the_request_that_was_approved() {
    let office = Office::new();
    let upstream = Upstream::start().await;
    let refund = async |amount: &str| {
        let http = gated_reqwest(office.gate(), reqwest::Client::builder().no_proxy()).unwrap();
        let request = http.post(format!("{}/refunds", upstream.url));
        request.form(&[("amount", amount)]).send().await
    };
    assert_eq!(block(refund("5").await).cause(), Cause::Pending);
    assert_eq!(office.approve().await["body"], json!({ "amount": "5" }));
    assert_eq!(block(refund("500").await).cause(), Cause::Pending);
    refund("5").await.unwrap();
    assert_eq!(upstream.seen(), ["POST /refunds - amount=5"]);
}

#[tokio::test]
async fn an_outbound_approval_covers_one_scheme_and_needs_a_body_that_can_be_read() {
    let office = Office::new();
    let refund = |scheme: &str| {
        let head = Request::post(format!("{scheme}://localhost:8443/refunds"));
        let head = head.header("content-type", FORM);
        head.body(Full::new(Bytes::from("amount=5"))).unwrap()
    };
    let layer = OutboundLayer::new(office.gate());
    let unread = layer.layer(service_fn(answer)).oneshot(refund("https"));
    let why = block(unread.await).to_string();
    assert!(why.contains("cannot be queued") && why.contains("inspect_body"));

    let layer = layer.inspect_json(BodyLimits::default());
    let send = |scheme| layer.layer(service_fn(answer)).oneshot(refund(scheme));
    assert_eq!(block(send("https").await).cause(), Cause::Pending);
    assert_eq!(office.approve().await["scheme"], "https");
    assert_eq!(block(send("http").await).cause(), Cause::Pending);
    send("https").await.unwrap();
}
