//! The SafeNode client's requests, replies and settings.

use std::time::Duration;

use safenode_sdk::{Action, Client, Decision, Error, Gate, MAX_PART_BYTES, PayloadMode};
use safenode_tests::{TRACE, client, key, random};
use serde_json::{Value, json};
use wiremock::matchers::{body_string, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

const NOWHERE: &str = "http://127.0.0.1:1";

fn preview(client: &Client, action: Action) -> Value {
    serde_json::from_str(&client.preview(&action).unwrap()).unwrap()
}

async fn answered(response: ResponseTemplate) -> Result<safenode_sdk::Evaluation, Error> {
    let server = MockServer::start().await;
    Mock::given(method("POST"))
        .respond_with(response)
        .expect(1)
        .mount(&server)
        .await;
    client(server.uri())
        .build()
        .unwrap()
        .evaluate(&Action::new("x"))
        .await
}

#[tokio::test]
async fn sends_the_documented_request_and_reads_the_whole_reply() {
    let body = concat!(
        r#"{"action_type":"send_email","payload":{"to":"[REDACTED:email]"},"#,
        r#""context":{"correlation_id":"c-1","env":"prod","safenode_payload_mode":"redacted","#,
        r#""safenode_redactions":{"email":1}},"agent_id":"bot"}"#
    );
    let reply = json!({
        "decision": "warn",
        "trace_id": TRACE,
        "impact_score": 12.5,
        "risk_score": 6.25,
        "novel": true,
        "matched_policies": [{ "rule_id": "spend_threshold" }],
        "reasons": ["Mail to ana@example.org."],
        "alternatives": [{
            "type": "region",
            "description": "Use eu-west-1.",
            "payload_snippet": { "region": "eu-west-1" },
        }],
    });
    let server = MockServer::start().await;
    Mock::given(path("/api/v1/evaluate"))
        .and(header("authorization", format!("Bearer {}", key())))
        .and(header("accept", "application/json"))
        .and(header("content-type", "application/json"))
        .and(body_string(body))
        .respond_with(
            ResponseTemplate::new(200)
                .set_body_json(reply)
                .insert_header("x-ratelimit-limit", "60")
                .insert_header("x-ratelimit-remaining", "59"),
        )
        .expect(1)
        .mount(&server)
        .await;
    let client = client(server.uri())
        .api_key(key() + "\r\n")
        .context("env", "prod")
        .agent_id("bot")
        .build()
        .unwrap();
    let action = Action::new("send_email")
        .payload(json!({ "to": "ana@example.org" }))
        .correlation_id("c-1");
    assert_eq!(client.preview(&action).unwrap(), body);

    let said = client.evaluate(&action).await.unwrap();
    assert_eq!(said.decision(), Decision::Warn);
    assert_eq!(said.trace_id(), Some(TRACE));
    assert_eq!(said.impact_score(), Some(12.5));
    assert_eq!(said.risk_score(), Some(6.25));
    assert_eq!(said.matched_rules(), vec!["spend_threshold"]);
    assert_eq!(said.reasons(), ["Mail to [REDACTED:email]."]);
    assert_eq!(
        said.alternatives()[0].payload_snippet,
        Some(json!({ "region": "eu-west-1" }))
    );
    assert_eq!(
        said.rate_limit().map(|rate| (rate.limit, rate.remaining)),
        Some((60, 59))
    );
    assert_eq!(said.raw()["novel"], true);
}

#[test]
fn the_blocking_calls_work_outside_a_runtime_with_either_key_header() {
    let server = httpmock::MockServer::start();
    let mock = server.mock(|when, then| {
        when.path("/api/v1/evaluate")
            .header("x-api-key", key())
            .header_missing("authorization");
        then.status(200)
            .body(r#"{"decision":"deny","reasons":{},"risk_score":"odd"}"#);
    });
    let client = client(server.base_url()).x_api_key_auth().build().unwrap();
    assert_eq!(
        client
            .evaluate_blocking(&Action::new("x"))
            .unwrap()
            .decision(),
        Decision::Deny
    );
    assert!(Gate::new(client).check_blocking(&Action::new("x")).is_err());
    mock.assert_calls(2);
}

#[tokio::test]
async fn a_blocking_call_inside_a_runtime_does_not_panic() {
    assert_eq!(
        client(NOWHERE)
            .build()
            .unwrap()
            .evaluate_blocking(&Action::new("x"))
            .unwrap_err()
            .name(),
        "unavailable"
    );
}

#[tokio::test]
async fn errors_carry_the_services_particulars() {
    let quota = json!({ "message": "Spent.", "evaluations_used": 1001, "evaluations_cap": 1000 });
    let Err(Error::QuotaExceeded(quota)) =
        answered(ResponseTemplate::new(429).set_body_json(quota)).await
    else {
        panic!()
    };
    assert_eq!(quota.used(), Some(1001));
    assert_eq!(quota.cap(), Some(1000));
    let throttle = answered(ResponseTemplate::new(429).insert_header("retry-after", "30"))
        .await
        .unwrap_err();
    assert_eq!(throttle.retry_after(), Some(Duration::from_secs(30)));
    let invalid = ResponseTemplate::new(422)
        .set_body_json(json!({ "errors": { "action_type": ["Required."] } }));
    let Err(Error::Validation(invalid)) = answered(invalid).await else {
        panic!()
    };
    assert_eq!(invalid.fields()["action_type"], ["Required."]);
    assert_eq!(
        answered(ResponseTemplate::new(404))
            .await
            .unwrap_err()
            .name(),
        "auth"
    );
    let echo = answered(
        ResponseTemplate::new(401).set_body_json(json!({ "message": format!("Bad {}", key()) })),
    )
    .await;
    assert!(
        echo.unwrap_err()
            .to_string()
            .contains("HTTP 401: Bad [REDACTED:api_key]")
    );
}

#[test]
fn a_configuration_slip_is_refused_when_building() {
    for (builder, expected) in [
        (client(NOWHERE).api_key(" \n"), "SAFENODE_API_KEY"),
        (client(NOWHERE).api_key("two words"), "space"),
        (client("safenode.example"), "https://"),
        (client("localhost:8787"), "https://"),
        (client("http://policy.example"), "allow_plain_http"),
        (client("http://127.0.0.1.example"), "allow_plain_http"),
        (client("https://me:pw@policy.example"), "no login"),
        (client(NOWHERE).timeout(Duration::ZERO), "zero"),
        (client(NOWHERE).context("cost_estimate", f64::NAN), "finite"),
        (client(NOWHERE).max_in_flight(0), "max_in_flight"),
        (client(NOWHERE).hash_key("short"), "16"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    assert!(
        client("http://policy.example")
            .allow_plain_http()
            .build()
            .is_ok()
    );
}

#[test]
fn invalid_and_oversized_actions_are_refused_before_sending() {
    let client = client(NOWHERE).build().unwrap();
    let nested = |levels: usize| {
        let mut value = json!(1.5);
        for _ in 0..levels {
            value = json!({ "a": value });
        }
        value
    };
    let fill = |len: usize| "x".repeat(len);
    for (action, expected) in [
        (Action::new(" "), Some("invalid_action")),
        (Action::new(fill(256)), Some("invalid_action")),
        (Action::new("é".repeat(255)), None),
        (
            Action::new("x").cost_estimate(f64::INFINITY),
            Some("invalid_action"),
        ),
        (
            Action::new("x").context("spend", "NaN"),
            Some("invalid_action"),
        ),
        (Action::new("x").payload(nested(128)), None),
        (
            Action::new("x").payload(nested(129)),
            Some("invalid_action"),
        ),
        (
            Action::new("x").context("deep", nested(128)),
            Some("invalid_action"),
        ),
        (
            Action::new("x")
                .payload(json!({ "a": fill(MAX_PART_BYTES - 8) }))
                .context("b", fill(200_000)),
            None,
        ),
        (
            Action::new("x").payload(json!({ "a": fill(MAX_PART_BYTES - 7) })),
            Some("payload_too_large"),
        ),
        (
            Action::new("x").context("b", fill(MAX_PART_BYTES)),
            Some("payload_too_large"),
        ),
    ] {
        assert_eq!(
            client.preview(&action).err().as_ref().map(Error::name),
            expected
        );
    }
}

#[test]
fn the_context_reaches_the_rules_and_loses_only_what_it_should() {
    let client = client(NOWHERE).context("cost_estimate", 1).build().unwrap();
    let action = Action::new("x")
        .payload([1, 2])
        .context("cost_usd", 12.5)
        .context("safenode_redactions", json!({ "email": 0 }))
        .org_id("acme@example.org")
        .user_id("ana@example.org")
        .session_id(format!("sk-{}", random(40)));
    let expected = json!({
        "cost_usd": 12.5,
        "cost_estimate": 12.5,
        "org_id": "acme@example.org",
        "user_id": "[REDACTED:email]",
        "session_id": "[REDACTED:api_key]",
        "safenode_payload_mode": "redacted",
        "safenode_redactions": {},
    });
    let body = preview(&client, action);
    assert_eq!(body["context"], expected);
    assert_eq!(body["payload"], json!({ "value": [1, 2] }));
}

#[test]
fn each_payload_mode_sends_what_it_says() {
    let action = || Action::new("x").payload(json!({ "pin": "1234", "bo@example.org": [true] }));
    let first = client(NOWHERE).build().unwrap();
    let second = client(NOWHERE).build().unwrap();
    assert_eq!(
        preview(&first.with_payload_mode(PayloadMode::Full), action())["payload"],
        *action().get_payload()
    );

    let hashed = |client: &Client| {
        preview(
            &client.with_payload_mode(PayloadMode::MetadataOnly),
            action(),
        )
    };
    let body = hashed(&first);
    assert!(
        regex::Regex::new("^sha256:[0-9a-f]{16}$")
            .unwrap()
            .is_match(body["payload"]["[REDACTED:email]"][0].as_str().unwrap())
    );
    assert_eq!(
        body["context"]["safenode_redactions"],
        json!({ "email": 1, "password": 1 })
    );
    assert_eq!(body, hashed(&first));
    assert_ne!(body["payload"]["pin"], hashed(&second)["payload"]["pin"]);
    let with_shared_key = || client(NOWHERE).hash_key(random(32)).build().unwrap();
    assert_eq!(hashed(&with_shared_key()), hashed(&with_shared_key()));
}
