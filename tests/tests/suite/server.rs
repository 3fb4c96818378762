//! The local server.

use std::time::Duration;

use safenode_local::RulePolicy;
use safenode_local::server::{Fault, Server, ServerBuilder};
use safenode_sdk::{Action, Decision, PayloadMode};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

fn server() -> ServerBuilder {
    let params = json!({
        "forbidden_types": ["credit_card"],
        "allowed_payload_modes": ["redacted", "full"],
    });
    let rule = json!({ "id": "r", "type": "redaction_metadata", "params": params });
    let policy = json!({ "hard_rules": [rule] });
    Server::builder(RulePolicy::from_json(policy.to_string()).unwrap())
}

async fn post(server: &Server, key: &str, body: String) -> (u16, http::HeaderMap, Value) {
    let response = reqwest::Client::new()
        .post(server.url() + "/api/v1/evaluate")
        .header("x-api-key", key)
        .body(body)
        .send()
        .await
        .unwrap();
    (
        response.status().as_u16(),
        response.headers().clone(),
        response.json().await.unwrap(),
    )
}

#[tokio::test]
async fn it_gives_the_documented_statuses_and_bodies() {
    let server = server().start().await.unwrap();
    assert!(server.url().starts_with("http://127.0.0.1:"));
    assert_eq!(
        post(&server, "", r#"{"action_type":"x"}"#.into()).await.0,
        401
    );
    for (body, status, has_errors) in [
        (json!({}), 422, true),
        (json!({ "action_type": "x".repeat(256) }), 422, true),
        (json!({ "action_type": "x", "payload": "text" }), 422, true),
        (
            json!({ "action_type": "x", "context": { "a": "x".repeat(300_000) } }),
            422,
            false,
        ),
        (
            json!({ "action_type": "x", "payload": { "a": "x".repeat(200_000) },
                "context": { "a": "x".repeat(200_000) } }),
            200,
            false,
        ),
    ] {
        let (got, _, reply) = post(&server, server.api_key(), body.to_string()).await;
        assert_eq!(got, status, "{reply}");
        assert_eq!(reply.get("errors").is_some(), has_errors, "{reply}");
    }
    let (_, _, allow) = post(&server, server.api_key(), r#"{"action_type":"x"}"#.into()).await;
    assert_eq!(allow["trace_id"].as_str().unwrap().len(), 36);
    assert_eq!(allow["alternatives"][0]["type"], json!("general"));
    assert_eq!(allow["risk_score"], json!(0.0));
    assert_eq!(server.evaluations(), 2);
}

#[tokio::test]
async fn a_throttle_and_a_spent_cap_differ_as_documented() {
    let server = server()
        .rate_limit(2, Duration::from_secs(60))
        .monthly_cap(1)
        .start()
        .await
        .unwrap();
    let ask = async || {
        let (status, headers, body) =
            post(&server, server.api_key(), r#"{"action_type":"x"}"#.into()).await;
        let remaining = headers["x-ratelimit-remaining"]
            .to_str()
            .unwrap()
            .to_owned();
        (
            status,
            remaining,
            headers.contains_key("retry-after") && headers.contains_key("x-ratelimit-reset"),
            body["evaluations_cap"].as_u64(),
        )
    };
    assert_eq!(
        [ask().await, ask().await, ask().await],
        [
            (200, "1".into(), false, None),
            (429, "0".into(), false, Some(1)),
            (429, "0".into(), true, None)
        ]
    );
}

#[tokio::test]
async fn it_reads_the_clients_redaction_report_and_plays_scripted_faults() {
    let server = server().start().await.unwrap();
    let client = server.client().retries(0).build().unwrap();
    assert_eq!(
        client
            .evaluate(&Action::new("x").payload("4111111111111111"))
            .await
            .unwrap()
            .decision(),
        Decision::Deny
    );
    assert_eq!(
        client
            .with_payload_mode(PayloadMode::MetadataOnly)
            .evaluate(&Action::new("x"))
            .await
            .unwrap()
            .decision(),
        Decision::Deny
    );
    server.script([
        Fault::Status(500),
        Fault::Garbage,
        Fault::HangUp,
        Fault::Delay(Duration::from_secs(9)),
        Fault::Throttle {
            retry_after_secs: 9,
        },
    ]);
    for expected in [
        "unavailable",
        "invalid_response",
        "unavailable",
        "timeout",
        "rate_limited",
    ] {
        assert_eq!(
            client
                .with_timeout(Duration::from_millis(500))
                .evaluate(&Action::new("x"))
                .await
                .unwrap_err()
                .name(),
            expected
        );
    }
}

#[tokio::test]
async fn a_body_that_is_too_slow_or_too_large_is_cut_off() {
    let server = server()
        .read_timeout(Duration::from_millis(500))
        .start()
        .await
        .unwrap();
    for (sent, expected) in [(1, "HTTP/1.1 408"), ((4 << 20) + 1, "HTTP/1.1 413")] {
        let mut stream = tokio::net::TcpStream::connect(server.url().replace("http://", ""))
            .await
            .unwrap();
        let request = format!(
            "POST /api/v1/evaluate HTTP/1.1\r\ncontent-length: 9000000\r\n\r\n{}",
            " ".repeat(sent)
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).await.unwrap();
        assert_eq!(status, expected.as_bytes());
    }
}

#[tokio::test]
async fn a_served_tool_policy_still_sees_what_the_client_redacted() {
    let server =
        Server::builder(safenode_local::ToolPolicy::from_json(r#"{"pii_egress":{}}"#).unwrap())
            .start()
            .await
            .unwrap();
    let client = server.client().build().unwrap();
    let hashing = client.with_payload_mode(PayloadMode::MetadataOnly);
    for (client, text, expected) in [
        (&client, "hello", Decision::Allow),
        (&client, "ana@example.org", Decision::Deny),
        (&hashing, "hello", Decision::Deny),
    ] {
        assert_eq!(
            client
                .evaluate(&Action::new("get").payload(text))
                .await
                .unwrap()
                .decision(),
            expected
        );
    }
}

#[tokio::test]
async fn large_requests_are_judged_or_throttled_and_never_fail() {
    let server = server().start().await.unwrap();
    let payload = json!({ "card": "4111111111111111", "text": "word ".repeat(40_000) });
    let large = json!({ "action_type": "x", "payload": payload }).to_string();
    let requests = (0..16).map(|_| post(&server, server.api_key(), large.clone()));
    let replies = futures_util::future::join_all(requests).await;
    assert!(replies.iter().any(|(status, ..)| *status == 200));
    for (status, headers, body) in replies {
        let is_throttle = status == 429 && headers.contains_key("retry-after");
        assert!(is_throttle || body["decision"] == "deny", "{status} {body}");
    }
    assert_eq!(post(&server, "wrong", large).await.0, 401);
}
