//! The failure table, against every client and under both fail modes.

use std::time::Duration;

use futures_util::future::join_all;
use safenode_sdk::{Action, Client, ClientBuilder, Error, Gate, Outcome, PayloadMode, Service};
use safenode_sdk::{authzen, checkpoint, decisionnode, opa, sector8};
use safenode_tests::key;
use safenode_tests::raw::{RawServer, Step, head, reply};

const SAFE: &str = "x-decisionnode-safety: harm=0.01\r\n";

/// A name, the server's script, the error, and how many requests it takes.
type Row = (String, Vec<Step>, Option<&'static str>, usize);

fn table(allow: &str) -> Vec<Row> {
    let (no, ok) = (r#"{"message":"no"}"#, reply(200, SAFE, allow));
    let throttle = |wait: &str| reply(429, &format!("retry-after: {wait}\r\n"), no);
    let stall = Step::Stall(String::new());
    let mut rows = vec![
        ("allow", vec![ok.clone()], None, 1),
        ("no answer", vec![stall.clone()], Some("timeout"), 1),
        (
            "a stalled body",
            vec![Step::Stall(head(200, SAFE, 99))],
            Some("timeout"),
            1,
        ),
        (
            "a slow drip",
            vec![Step::Drip(
                head(200, SAFE, allow.len() + 99) + allow + &" ".repeat(99),
            )],
            Some("timeout"),
            1,
        ),
        ("refused", vec![], Some("unavailable"), 0),
        ("reset", vec![Step::Reset], Some("unavailable"), 1),
        (
            "short of its length",
            vec![Step::Send(head(200, SAFE, 99) + "{")],
            Some("unavailable"),
            1,
        ),
        (
            "503, then allow",
            vec![reply(503, "", no), ok.clone()],
            None,
            2,
        ),
        (
            "503, then no answer",
            vec![reply(503, "", no), stall.clone()],
            Some("unavailable"),
            2,
        ),
        (
            "503 with a long wait",
            vec![reply(503, "retry-after: 30\r\n", no)],
            Some("unavailable"),
            1,
        ),
        (
            "throttle, then allow",
            vec![throttle("0"), ok.clone()],
            None,
            2,
        ),
        (
            "throttle, then no answer",
            vec![throttle("0"), stall],
            Some("rate_limited"),
            2,
        ),
        (
            "a long throttle",
            vec![throttle("3600")],
            Some("rate_limited"),
            1,
        ),
        (
            "a dated throttle",
            vec![throttle("Fri, 01 Jan 2100 00:00:00 GMT")],
            Some("rate_limited"),
            1,
        ),
        (
            "a huge throttle",
            vec![throttle(&"9".repeat(400))],
            Some("rate_limited"),
            1,
        ),
        (
            "a negative throttle",
            vec![throttle("-1")],
            Some("rate_limited"),
            1,
        ),
        (
            "429 with a stalled body",
            vec![Step::Stall(head(429, "", 99))],
            Some("rate_limited"),
            1,
        ),
        (
            "429 cut short",
            vec![Step::Send(head(429, "", 99))],
            Some("rate_limited"),
            1,
        ),
        (
            "422 with a stalled body",
            vec![Step::Stall(head(422, "", 99))],
            Some("payload_too_large"),
            1,
        ),
        (
            "401 with a stalled body",
            vec![Step::Stall(head(401, "", 99))],
            Some("auth"),
            1,
        ),
        (
            "422 with errors",
            vec![reply(422, "", r#"{"errors":{"a":["b"]}}"#)],
            Some("validation"),
            1,
        ),
        (
            "a redirect",
            vec![reply(307, "location: /again\r\n", ""), ok],
            Some("unexpected_status"),
            1,
        ),
        (
            "not HTTP",
            vec![Step::Send("SSH-2.0-OpenSSH\r\n\r\n".into())],
            Some("invalid_response"),
            1,
        ),
        (
            "cut short, no length",
            vec![Step::Send("HTTP/1.1 200 X\r\n\r\n{\"deci".into())],
            Some("invalid_response"),
            1,
        ),
        (
            "over 1 MiB",
            vec![reply(200, SAFE, &(allow.to_owned() + &" ".repeat(1 << 20)))],
            Some("invalid_response"),
            1,
        ),
        (
            "endless",
            vec![Step::Stall(format!(
                "HTTP/1.1 200 X\r\n\r\n{}",
                " ".repeat(2 << 20)
            ))],
            Some("invalid_response"),
            1,
        ),
    ]
    .into_iter()
    .map(|(name, steps, error, requests)| (name.to_owned(), steps, error, requests))
    .collect::<Vec<Row>>();
    for (statuses, error, requests) in [
        (&[408, 504][..], "timeout", 1),
        (&[500, 502, 503, 529], "unavailable", 3),
        (&[401], "auth", 1),
        (&[413, 422], "payload_too_large", 1),
        (&[202, 301, 400, 418], "unexpected_status", 1),
    ] {
        rows.extend(statuses.iter().map(|status| {
            (
                status.to_string(),
                vec![reply(*status, "", no)],
                Some(error),
                requests,
            )
        }));
    }
    let twice = allow.replacen('{', r#"{"decision":"deny","answers":{},"result":false,"#, 1);
    for body in [
        "",
        "{}",
        "null",
        "<html>",
        r#"{"decision":"hold"}"#,
        r#"{"decision":null}"#,
        &format!(r#"{{"data":{allow}}}"#),
        &twice,
    ] {
        rows.push((
            format!("200 {body}"),
            vec![reply(200, SAFE, body)],
            Some("invalid_response"),
            1,
        ));
    }
    rows
}

/// An engine's 500 is its own error, and after a hang-up it is asked whether it is up.
fn engine_table(allow: &str) -> Vec<Row> {
    let mut rows = table(allow);
    for (name, _, error, requests) in &mut rows {
        if name == "500" {
            *error = Some("policy");
            *requests = 1;
        } else if name == "reset" {
            *requests = 2;
        }
    }
    rows.push((
        "500 with a stalled body".into(),
        vec![Step::Stall(head(500, "", 99))],
        Some("policy"),
        1,
    ));
    rows.push((
        "reset while it is up".into(),
        vec![Step::Reset, reply(405, "", "")],
        Some("policy"),
        2,
    ));
    rows.push((
        "reset, then a proxy's 503".into(),
        vec![Step::Reset, reply(503, "", "")],
        Some("unavailable"),
        2,
    ));
    rows
}

async fn conforms<S: Service>(builder: impl Fn() -> ClientBuilder<S>, allow: &str) {
    follows(builder, table(allow)).await;
}

async fn follows<S: Service>(builder: impl Fn() -> ClientBuilder<S>, table: Vec<Row>) {
    let mut checks = Vec::new();
    let rows = table
        .into_iter()
        .flat_map(|row| [(row.clone(), false), (row, true)]);
    // Every client is built before any call starts, since building can stall the thread.
    for ((name, steps, error, requests), open) in rows {
        let server = RawServer::start(steps);
        let client = builder()
            .api_key(key())
            .base_url(&server.url)
            .timeout(Duration::from_secs(2))
            .build()
            .unwrap();
        let gate = if open {
            Gate::builder(client).fail_open().build()
        } else {
            Gate::new(client)
        };
        checks.push(async move {
            // The whole server moves in, so that its port stays reserved.
            let server = server;
            let result = gate.check(&Action::new("pay")).await;
            let outcome: &Outcome = result.as_deref().unwrap_or_else(|blocked| blocked);
            let degraded = open && matches!(error, Some("timeout" | "unavailable"));
            assert_eq!(
                (
                    result.is_ok(),
                    outcome.is_degraded(),
                    outcome.error().map(Error::name),
                    outcome.decision().is_some(),
                    server.requests.get()
                ),
                (
                    error.is_none() || degraded,
                    degraded,
                    error,
                    error.is_none(),
                    requests
                ),
                "{name}, open: {open}, {outcome:?}"
            );
        });
    }
    join_all(checks).await;
}

#[tokio::test]
async fn safenode_follows_the_failure_table() {
    conforms(Client::builder, r#"{"decision":"allow","novel":1}"#).await;
}

#[tokio::test]
async fn sector8_follows_the_failure_table() {
    conforms(
        || sector8::Client::builder(PayloadMode::Full).client_id("c"),
        r#"{"decision":"ALLOW"}"#,
    )
    .await;
}

#[tokio::test]
async fn the_checkpoint_follows_the_failure_table() {
    conforms(
        || checkpoint::Client::builder(PayloadMode::Full),
        r#"{"decision":"allow"}"#,
    )
    .await;
}

#[tokio::test]
async fn decisionnode_follows_the_failure_table() {
    conforms(
        decisionnode::Client::builder,
        r#"{"answers":{"verdict":{"type":"choice","choice":"allow","confidence":0.9}}}"#,
    )
    .await;
}

#[tokio::test]
async fn opa_follows_the_failure_table() {
    let table = engine_table(r#"{"result":true}"#);
    follows(|| opa::Client::builder(PayloadMode::Full), table).await;
}

#[tokio::test]
async fn authzen_follows_the_failure_table() {
    let table = engine_table(r#"{"decision":true}"#);
    follows(|| authzen::Client::builder(PayloadMode::Full), table).await;
}
