//! The OPA and AuthZEN clients, and the local server's AuthZEN routes.

use std::time::Duration;

use safenode_local::server::{Server, ServerBuilder};
use safenode_sdk::log::DecisionLog;
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, ClientBuilder, Decision, Error, Gate, PayloadMode, Policy, Service};
use safenode_sdk::{Verdict, authzen, opa};
use safenode_tests::raw::{RawServer, reply};
use safenode_tests::{check, key, random};
use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::served::{load, policies, random_action};

const NO_HURRY: Duration = Duration::from_secs(60);

fn opa() -> ClientBuilder<opa::Opa> {
    opa::Client::builder(PayloadMode::Full).timeout(NO_HURRY)
}

fn authzen() -> ClientBuilder<authzen::AuthZen> {
    authzen::Client::builder(PayloadMode::Full).timeout(NO_HURRY)
}

fn refund() -> Action {
    Action::new("mcp__shop__refund")
        .payload(json!({ "amount": 5, "note": null }))
        .user_id("u1")
        .session_id("r1")
        .tenant("acme")
        .context("safenode_payload_mode", "forged")
}

fn refund_context() -> Value {
    json!({
        "user_id": "u1", "session_id": "r1", "org_id": "acme",
        "safenode_payload_mode": "full", "safenode_redactions": {},
    })
}

fn preview<S: Service>(client: ClientBuilder<S>, action: &Action) -> Value {
    let text = client.previewer().unwrap()(action).unwrap();
    serde_json::from_str(&text).unwrap()
}

async fn answer<S: Service<Answer = Verdict>>(
    client: ClientBuilder<S>,
    status: u16,
    body: &Value,
) -> Result<Verdict, Error> {
    let server = RawServer::start([reply(status, "", &body.to_string())]);
    let client = client.base_url(&server.url).build().unwrap();
    client.evaluate(&refund()).await
}

/// The decision's name, or the error's.
fn name(answer: Result<Verdict, Error>) -> &'static str {
    match answer {
        Ok(verdict) => verdict.decision().name(),
        Err(error) => error.name(),
    }
}

#[test]
fn opa_is_sent_the_documented_input() {
    let input = json!({
        "tool": { "name": "refund", "server": "shop" },
        "action_type": "mcp__shop__refund",
        "args": { "amount": 5, "note": null },
        "context": refund_context(),
        "user": "u1", "run": "r1", "tenant": "acme",
    });
    assert_eq!(preview(opa(), &refund()), json!({ "input": input }));

    let bare = &preview(opa(), &Action::new("ping").in_run("r2"))["input"];
    assert_eq!(bare["tool"], json!({ "name": "ping" }));
    assert_eq!(bare["run"], "r2");
    assert_eq!(bare.get("user"), None);
}

#[test]
fn authzen_is_sent_the_mcp_bindings_shape() {
    let properties = json!({
        "server": "shop", "action_type": "mcp__shop__refund", "run": "r1",
        "args": { "amount": 5, "note": null },
        "context": refund_context(),
    });
    let request = json!({
        "subject": { "type": "identity", "id": "u1", "properties": { "tenant": "acme" } },
        "action": { "name": "tools/call" },
        "resource": { "type": "tool", "id": "refund", "properties": properties },
        "context": refund_context(),
    });
    assert_eq!(preview(authzen(), &refund()), request);

    let nobody = json!({ "type": "anonymous", "id": "anonymous" });
    assert_eq!(preview(authzen(), &Action::new("ping"))["subject"], nobody);
}

#[test]
fn no_fact_shows_what_redaction_hid() {
    let secret = format!("sk-{}", random(40));
    let action = Action::new(format!("use {secret}"))
        .tool(format!("call {secret}"))
        .tool(format!("run {secret}"))
        .server(&secret)
        .in_run(secret.as_str())
        .user_id("ana@example.org")
        .tenant("hush-corp")
        .payload(json!({ "text": secret }));
    let redactor = Redactor::builder().strip_fields(["org_id"]).build();
    for mode in [PayloadMode::Redacted, PayloadMode::MetadataOnly] {
        let opa = opa().payload_mode(mode).redactor(redactor.clone());
        let authzen = authzen().payload_mode(mode).redactor(redactor.clone());
        for sent in [preview(opa, &action), preview(authzen, &action)] {
            for hidden in [&secret, "ana@example.org", "hush-corp"] {
                assert!(!sent.to_string().contains(hidden), "{sent}");
            }
        }
    }
}

#[tokio::test]
async fn requests_go_to_the_right_url_with_a_key_only_if_there_is_one() {
    let server = MockServer::start().await;
    let yes = json!({ "result": true, "decision": true });
    Mock::given(any())
        .respond_with(ResponseTemplate::new(200).set_body_json(yes))
        .mount(&server)
        .await;
    let opa = opa().base_url(server.uri() + "/v1/data/agent/allow/");
    let authzen = authzen().base_url(server.uri()).api_key(key());
    let gate = Gate::builder(opa.build().unwrap()).then(authzen.build().unwrap());
    assert_eq!(check(&gate.build()).await, "ran");

    let requests = server.received_requests().await.unwrap();
    assert_eq!(requests[0].url.path(), "/v1/data/agent/allow");
    assert_eq!(requests[0].url.query(), Some("strict-builtin-errors=true"));
    assert!(!requests[0].headers.contains_key("authorization"));
    assert_eq!(requests[1].url.path(), "/access/v1/evaluation");
    let bearer = format!("Bearer {}", key());
    assert_eq!(requests[1].headers["authorization"], bearer);
    assert!(!requests[1].headers["x-request-id"].is_empty());
}

#[tokio::test]
async fn only_a_plain_yes_from_opa_allows() {
    for (result, expected) in [
        (json!(true), "allow"),
        (json!(false), "deny"),
        (json!({ "allow": true, "deny": [] }), "allow"),
        (json!({ "allow": true, "deny": ["no"] }), "deny"),
        (json!({ "allow": true, "deny": true }), "deny"),
        (json!({ "allow": false, "decision": "allow" }), "deny"),
        (json!({ "allow": true, "decision": "review" }), "review"),
        (json!({ "decision": "requires-approval" }), "review"),
        (json!({ "decision": "warn" }), "warn"),
        (json!({ "allow": true, "decision": 1 }), "invalid_response"),
        (
            json!({ "allow": 1, "decision": "allow" }),
            "invalid_response",
        ),
        (json!({ "deny": [] }), "invalid_response"),
        (json!("true"), "invalid_response"),
        (json!([true]), "invalid_response"),
        (json!(null), "invalid_response"),
    ] {
        let body = json!({ "result": result });
        assert_eq!(name(answer(opa(), 200, &body).await), expected, "{body}");
    }
}

#[tokio::test]
async fn opas_reasons_rules_and_decision_id_reach_the_verdict() {
    let result = json!({ "reason": "Too much.", "deny": ["Too late."], "rules": ["cap"] });
    let body = json!({ "result": result, "decision_id": "d1" });
    let verdict = answer(opa(), 200, &body).await.unwrap();
    assert_eq!(verdict.reasons(), ["Too much.", "Too late."]);
    assert_eq!(verdict.rules(), ["cap"]);
    assert_eq!(verdict.trace_id(), Some("d1"));
}

#[tokio::test]
async fn opas_error_names_its_place_and_not_the_argument() {
    let error = json!({
        "code": "eval_builtin_error",
        "message": "to_number: parsing \"swordfish\"",
        "location": { "file": "agent.rego", "row": 7 },
    });
    let body = json!({ "code": "internal_error", "errors": [error] });
    assert_eq!(
        answer(opa(), 500, &body).await.unwrap_err().to_string(),
        "a policy failed (HTTP 500: OPA reports eval_builtin_error in agent.rego, line 7)"
    );
}

#[tokio::test]
async fn an_authzen_context_never_turns_a_no_into_a_yes() {
    let obligations = json!([{ "type": "step-up" }]);
    for (decision, context, expected) in [
        (json!(true), json!(null), "allow"),
        (json!(true), json!({ "obligations": [] }), "allow"),
        (json!(true), json!({ "decision": "warn" }), "warn"),
        (json!(true), json!({ "decision": "deny" }), "deny"),
        (json!(true), json!({ "obligations": obligations }), "deny"),
        (json!(false), json!({ "decision": "allow" }), "deny"),
        (json!(false), json!({ "decision": "warn" }), "deny"),
        (json!(false), json!({ "decision": "review" }), "review"),
        (json!("true"), json!({}), "invalid_response"),
    ] {
        let body = json!({ "decision": decision, "context": context });
        let answer = answer(authzen(), 200, &body).await;
        assert_eq!(name(answer), expected, "{body}");
    }
    assert_eq!(name(answer(authzen(), 403, &json!("no")).await), "auth");
}

async fn never_opens_the_breaker<S: Service>(client: impl Fn() -> ClientBuilder<S>) {
    for (status, error) in [(500, "policy"), (200, "invalid_response")] {
        let server = RawServer::start([reply(status, "", "{}")]);
        let client = client().base_url(&server.url).circuit_breaker(1, NO_HURRY);
        let gate = Gate::builder(client.build().unwrap()).fail_open().build();
        for _ in 0..3 {
            assert_eq!(check(&gate).await, error);
        }
        assert_eq!(server.requests.get(), 3);
    }
}

#[tokio::test]
async fn an_engines_own_error_is_not_retried_and_never_opens_the_breaker() {
    never_opens_the_breaker(opa).await;
    never_opens_the_breaker(authzen).await;
}

fn server() -> ServerBuilder {
    let policy = json!({ "deny": ["drop_*", "mcp__prod__*"], "approval_tiers": ["payment"] });
    Server::builder(load(&policy))
}

fn client_of(server: &Server) -> authzen::Client {
    let redactor = Redactor::builder().strip_fields(["notes"]).build();
    let client = authzen().base_url(server.url()).api_key(server.api_key());
    client.redactor(redactor).build().unwrap()
}

fn request(action: Value, resource: Value) -> Value {
    json!({ "subject": { "type": "user", "id": "u1" }, "action": action, "resource": resource })
}

fn mcp_call(tool: &str, properties: Value) -> Value {
    let resource = json!({ "type": "tool", "id": tool, "properties": properties });
    request(json!({ "name": "tools/call" }), resource)
}

fn plain_call(tool: &str, properties: Value) -> Value {
    let action = json!({ "name": tool, "properties": properties });
    request(action, json!({ "type": "host", "id": "h1" }))
}

/// The status and the body. Every reply must echo the request's id.
async fn post(server: &Server, key: &str, body: &Value) -> (u16, Value) {
    let request = reqwest::Client::new()
        .post(server.url() + "/access/v1/evaluation")
        .bearer_auth(key)
        .header("x-request-id", "req 7")
        .json(body);
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["x-request-id"], "req 7");
    (response.status().as_u16(), response.json().await.unwrap())
}

#[tokio::test]
async fn the_server_reads_both_shapes() {
    let server = server().start().await.unwrap();
    let wipe = json!({ "command": "rm -rf /" });
    let beside_args = json!({ "command": "rm -rf /", "args": {} });
    let mut posing = mcp_call("drop_table", json!({}));
    posing["context"] = json!({ "tool_name": "get_time" });
    for (body, expected) in [
        (mcp_call("get_time", json!(null)), "allow"),
        (mcp_call("drop_table", json!(null)), "deny"),
        (mcp_call("get_time", json!({ "server": "prod" })), "deny"),
        (mcp_call("Bash", json!({ "args": wipe })), "deny"),
        (mcp_call("Bash", json!({ "arguments": wipe })), "deny"),
        (mcp_call("create_refund", json!({})), "review"),
        (posing, "deny"),
        (plain_call("Bash", json!({ "command": "ls" })), "allow"),
        (plain_call("Bash", wipe.clone()), "deny"),
        (plain_call("Bash", beside_args), "deny"),
        (plain_call("mcp__db__drop_table", json!(null)), "deny"),
    ] {
        let (status, reply) = post(&server, server.api_key(), &body).await;
        assert_eq!(status, 200, "{body}: {reply}");
        assert_eq!(reply["decision"], expected == "allow", "{body}");
        assert_eq!(reply["context"]["decision"], expected, "{body}");
        let has_reason = reply["context"]["reasons"][0].is_string();
        assert_eq!(has_reason, expected != "allow", "{body}");
    }
}

#[tokio::test]
async fn the_server_refuses_a_malformed_request_without_judging_it() {
    let server = server().start().await.unwrap();
    let mut no_subject = mcp_call("x", json!({}));
    no_subject["subject"] = json!({ "type": "user" });
    let not_a_tool = json!({ "type": "file", "id": "x" });
    for body in [
        json!([]),
        no_subject,
        request(json!({}), not_a_tool.clone()),
        request(json!({ "name": "tools/call" }), not_a_tool),
        mcp_call(&"x".repeat(256), json!({})),
        mcp_call("x", json!([1])),
        mcp_call("x", json!({ "server": 5 })),
        mcp_call("x", json!({ "args": "{}" })),
        mcp_call("x", json!({ "args": { "amount": 1 }, "amount": 900 })),
        mcp_call("x", json!({ "args": { "text": "x".repeat(300_000) } })),
        mcp_call("drop_table", json!({ "action_type": "get_time" })),
    ] {
        let (status, reply) = post(&server, server.api_key(), &body).await;
        assert_eq!(status, 400, "{reply}");
    }
    assert_eq!(server.evaluations(), 0);
}

#[tokio::test]
async fn both_routes_share_the_key_the_limits_and_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log.jsonl");
    let log = DecisionLog::open(&path).unwrap();
    let server = server().rate_limit(2, NO_HURRY * 60).recorder(log);
    let server = server.start().await.unwrap();
    let call = mcp_call("drop_table", json!({ "run": "r1" }));
    assert_eq!(post(&server, "wrong", &call).await.0, 401);
    assert_eq!(post(&server, server.api_key(), &call).await.0, 200);
    let gate = Gate::new(server.client().timeout(NO_HURRY).build().unwrap());
    assert_eq!(check(&gate).await, "ran");
    assert_eq!(post(&server, server.api_key(), &call).await.0, 429);

    let records = std::fs::read_to_string(path).unwrap();
    let records: Vec<&str> = records.lines().collect();
    assert_eq!(records.len(), 2);
    for fact in [r#""drop_table""#, r#""u1""#, r#""r1""#] {
        assert!(records[0].contains(fact), "{}", records[0]);
    }
}

#[tokio::test]
async fn the_discovery_document_names_the_url_that_was_asked() {
    let server = server().start().await.unwrap();
    let url = server.url() + "/.well-known/authzen-configuration";
    let proxied = reqwest::Client::new()
        .get(&url)
        .header("host", "pdp.example.org")
        .header("x-forwarded-proto", "https");
    for (request, base) in [
        (reqwest::Client::new().get(&url), server.url()),
        (proxied, "https://pdp.example.org".to_owned()),
    ] {
        let document: Value = request.send().await.unwrap().json().await.unwrap();
        let expected = json!({
            "policy_decision_point": base,
            "access_evaluation_endpoint": format!("{base}/access/v1/evaluation"),
        });
        assert_eq!(document, expected);
    }
}

#[tokio::test]
async fn every_name_of_a_tool_reaches_the_served_policy() {
    let policy = json!({ "deny": ["drop_*", "mcp__prod__*", "*@rival.com"] });
    let server = Server::builder(load(&policy)).start().await.unwrap();
    let client = client_of(&server);
    for action in [
        Action::new("drop_table").tool("get_time"),
        Action::new("mcp_tool_call").tool("drop_table"),
        Action::new("x").tool("get_time").tool("drop_table"),
        Action::new("x").tool("get_time").tool("mail ana@rival.com"),
        Action::new("get_time").server(" prod "),
        Action::new("mcp__prod__get_time"),
        Action::new("mcp__prod__get_time").server("other"),
    ] {
        let verdict = client.evaluate(&action).await.unwrap();
        assert_eq!(verdict.decision(), Decision::Deny, "{}", json!(action));
        let redacting = client.with_payload_mode(PayloadMode::Redacted);
        let answer = name(redacting.evaluate(&action).await);
        assert!(matches!(answer, "deny" | "unexpected_status"));
    }
}

#[tokio::test]
async fn no_served_answer_is_looser_and_a_full_one_is_the_same() {
    let mut rng = fastrand::Rng::with_seed(14);
    for policy in policies() {
        let local = load(&policy);
        let server = Server::builder(local.clone()).start().await.unwrap();
        let client = client_of(&server);
        for _ in 0..30 {
            let action = random_action(&mut rng);
            let expected = local.judge(&action).await.unwrap();
            for &mode in PayloadMode::ALL {
                let served = client.with_payload_mode(mode).evaluate(&action).await;
                let served = served.unwrap();
                let case = format!("{policy} in {mode} for {}", json!(action));
                assert!(served.decision() >= expected.decision(), "{case}");
                if mode == PayloadMode::Full {
                    assert_eq!(served.decision(), expected.decision(), "{case}");
                    assert_eq!(served.rules(), expected.rules(), "{case}");
                }
            }
        }
    }
}
