//! A rule that reads a value of a request gets the right one, or the request is blocked. Each case
//! goes through both HTTP layers.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Body;
use bytes::Bytes;
use http::Request;
use http_body_util::Full;
use safenode_sdk::{Action, Event, Gate, GateBuilder, Verdict};
use safenode_tests::{client, random};
use safenode_tower::{BodyLimits, GateError, HttpGateLayer, OutboundLayer};
use serde_json::{Value, json};
use tower::{Layer, ServiceExt, service_fn};

use crate::layer_support::answer;

const JSON: &str = "content-type: application/json";
const FORM: &str = "content-type: application/x-www-form-urlencoded";

/// A POST's query, headers and body.
#[derive(Clone, Copy, Debug)]
struct Post<'a>(&'a str, &'a [&'a str], &'a str);

impl Post<'_> {
    fn build(self) -> Request<String> {
        let Self(query, headers, body) = self;
        let mut request = Request::post(format!("http://h.test/pay{query}"));
        for header in headers {
            let (name, value) = header.split_once(": ").unwrap();
            request = request.header(name, value);
        }
        request.body(body.to_owned()).unwrap()
    }
}

#[derive(Clone, Copy)]
enum Reading {
    MappedOnly,
    Json,
    JsonAndForms,
}

fn allowing() -> GateBuilder {
    Gate::builder(|_: &Action| Verdict::allow())
}

/// The action that the inbound layer and the outbound one each let through, or why they did not.
async fn judge(gate: GateBuilder, reading: Reading, post: Post<'_>) -> Vec<Result<Action, String>> {
    let results = Arc::<Mutex<Vec<_>>>::default();
    let log = Arc::clone(&results);
    let observer = move |event: &Event<'_>| {
        let result = match event.outcome.error() {
            None => Ok(event.action.clone()),
            Some(error) => Err(error.to_string()),
        };
        log.lock().unwrap().push(result);
    };
    let gate = gate.observer(observer).build();
    let limits = BodyLimits::default();

    let bodies = Arc::<Mutex<Vec<String>>>::default();
    let received = Arc::clone(&bodies);
    let handler = async move |body: String| received.lock().unwrap().push(body);
    let inbound = HttpGateLayer::new(gate.clone());
    let inbound = match reading {
        Reading::MappedOnly => inbound,
        Reading::Json => inbound.inspect_json(limits),
        Reading::JsonAndForms => inbound.inspect_body(limits),
    };
    let app = Router::new().route("/pay", axum::routing::post(handler));
    let request = post.build().map(Body::from);
    app.route_layer(inbound).oneshot(request).await.unwrap();

    let upstream = service_fn({
        let received = Arc::clone(&bodies);
        move |request: reqwest::Request| {
            let body = request.body().unwrap().as_bytes().unwrap().to_vec();
            received
                .lock()
                .unwrap()
                .push(String::from_utf8(body).unwrap());
            let response = reqwest::Response::from(http::Response::new(""));
            std::future::ready(Ok::<_, std::io::Error>(response))
        }
    });
    let outbound = OutboundLayer::new(gate);
    let request = reqwest::Request::try_from(post.build()).unwrap();
    let sent = match reading {
        Reading::MappedOnly => outbound.layer(upstream).oneshot(request).await,
        Reading::Json => {
            outbound
                .inspect_json(limits)
                .layer(upstream)
                .oneshot(request)
                .await
        }
        Reading::JsonAndForms => {
            outbound
                .inspect_body(limits)
                .layer(upstream)
                .oneshot(request)
                .await
        }
    };

    let results = results.lock().unwrap().clone();
    assert_eq!(results.len(), 2);
    let expected_bodies = if sent.is_ok() {
        vec![post.2; 2]
    } else {
        Vec::new()
    };
    assert_eq!(*bodies.lock().unwrap(), expected_bodies, "{post:?}");
    results
}

fn required(pointer: &str) -> GateBuilder {
    allowing().context_from("*", "cost_estimate", pointer)
}

fn optional(pointer: &str) -> GateBuilder {
    allowing().optional_context_from("*", "cost_estimate", pointer)
}

#[tokio::test]
async fn a_mapping_on_the_gate_reads_its_value_and_sends_no_other() {
    for (pointer, post, payload) in [
        (
            "/body/amount",
            Post("?note=x", &[JSON], r#"{"amount":"5000","note":"x"}"#),
            json!({ "amount": "5000" }),
        ),
        (
            "/body/order/total",
            Post("", &[FORM], "order[total]=5000&order%5Bnote%5D=x&a=1&a=2"),
            json!({ "order": { "total": "5000" } }),
        ),
        (
            "/body/items/1/price",
            Post("", &[FORM], "items[0][price]=1&items[1][price]=5000"),
            json!({ "items": [null, { "price": "5000" }] }),
        ),
        (
            "/query/amount",
            Post("?note=x&amount=5000", &[FORM], "amount=5000&note=x"),
            json!({ "amount": "5000" }),
        ),
        (
            "/headers/X-Amount",
            Post("", &["x-amount: 5000", "x-note: x"], ""),
            json!({ "X-Amount": "5000" }),
        ),
    ] {
        let part = pointer.split('/').nth(1).unwrap();
        for result in judge(required(pointer), Reading::MappedOnly, post).await {
            let action = result.unwrap();
            assert_eq!(action.get_context()["cost_estimate"], "5000");
            assert_eq!(
                action.get_payload(),
                &json!({ "path": "/pay", part: payload })
            );
        }
    }
}

#[tokio::test]
async fn a_value_that_cannot_be_read_for_certain_blocks_even_an_optional_mapping() {
    const AMOUNT: &str = "/body/amount";
    let utf_16 = format!("{FORM}; charset=utf-16");
    for (pointer, post, why) in [
        (AMOUNT, Post("", &[JSON], "[5000]"), "not an object"),
        (AMOUNT, Post("", &[JSON], r#"{"Amount":5000}"#), "spelling"),
        (AMOUNT, Post("", &[FORM], "amount=1&AMOUNT=9"), "spelling"),
        (AMOUNT, Post("", &[], "amount=5000"), "JSON or a form"),
        (AMOUNT, Post("", &[FORM], r#"{"amount":9}"#), "labelled"),
        (AMOUNT, Post("", &[FORM, JSON], "amount=1"), "conflicting"),
        (AMOUNT, Post("", &[&utf_16], "a=1"), "UTF-8"),
        (
            AMOUNT,
            Post("", &[FORM, "content-encoding: gzip"], "a=1"),
            "compressed",
        ),
        (
            AMOUNT,
            Post("", &[FORM], "amount=1&amount=9"),
            "give it once",
        ),
        (AMOUNT, Post("", &[FORM], "a=1;amount=9"), "give it once"),
        (AMOUNT, Post("?amount=9", &[FORM], "amount=1"), "disagree"),
        (AMOUNT, Post("?amount=9", &[], ""), "disagree"),
        ("/body/a[b]", Post("", &[FORM], "a[b]=9"), "as `a/b`"),
        (
            "/query/amount",
            Post("?amount=1&amount=9", &[], ""),
            "give it once",
        ),
        ("/query/amount", Post("", &[FORM], "amount=9"), "disagree"),
        (
            "/headers/x-a",
            Post("", &["x-a: 1", "x-a: 9"], ""),
            "give it once",
        ),
        ("/headers/x-a", Post("", &["x_a: 9"], ""), "spelt otherwise"),
        (
            "/amount",
            Post("", &[JSON], r#"{"amount":9}"#),
            "write `/body/amount`",
        ),
    ] {
        for reading in [Reading::MappedOnly, Reading::Json, Reading::JsonAndForms] {
            for gate in [required(pointer), optional(pointer)] {
                for result in judge(gate.fail_open(), reading, post).await {
                    let error = result.unwrap_err();
                    assert!(error.contains(why), "{post:?}: {error}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_value_that_is_left_out_blocks_unless_it_is_optional() {
    for pointer in ["/body/amount", "/query/amount", "/headers/X-Amount"] {
        for post in [
            Post("", &[], ""),
            Post("", &[JSON], "{}"),
            Post("?a=1", &[FORM], "a=1"),
        ] {
            for result in judge(required(pointer), Reading::Json, post).await {
                assert!(result.unwrap_err().contains("missing or null"));
            }
            for result in judge(optional(pointer), Reading::Json, post).await {
                assert!(result.unwrap().lacks_context("cost_estimate"));
            }
        }
    }
}

#[tokio::test]
async fn a_mapping_for_another_action_is_ignored() {
    let gate = allowing().context_from("pay_*", "cost_estimate", "/amount");
    for result in judge(gate, Reading::MappedOnly, Post("", &[], "text")).await {
        assert_eq!(result.unwrap().get_payload(), &json!({ "path": "/pay" }));
    }
}

#[tokio::test]
async fn a_forms_secrets_are_redacted_and_inspect_json_leaves_forms_out() {
    let secret = random(24);
    let body = format!("amount=5&card[cvc]=314&user%5Bpassword%5D={secret}&code={secret}");
    let post = Post("", &[FORM], &body);
    let service = client("http://127.0.0.1:1").build().unwrap();
    let hidden = "[REDACTED:password]";
    let expected = json!({
        "amount": "5",
        "card": { "cvc": hidden },
        "user": { "password": hidden },
        "code": hidden,
    });
    for result in judge(allowing(), Reading::JsonAndForms, post).await {
        let preview = service.preview(&result.unwrap()).unwrap();
        let sent: Value = serde_json::from_str(&preview).unwrap();
        assert_eq!(sent["payload"]["body"], expected);
        assert_eq!(sent["context"]["body_inspected"], true);
    }
    for result in judge(allowing(), Reading::Json, post).await {
        let action = result.unwrap();
        assert_eq!(action.get_payload(), &json!({ "path": "/pay" }));
        assert_eq!(action.get_context()["body_inspected"], false);
    }
}

#[tokio::test]
async fn a_mapped_secret_keeps_what_marks_it_as_one() {
    let secret = random(24);
    let service = client("http://127.0.0.1:1").build().unwrap();
    let body = json!({
        "env": [{ "name": "DB_PASSWORD", "value": secret }],
        "args": ["--password", secret],
    });
    let body = body.to_string();
    for pointer in ["/body/env/0/value", "/body/args/1"] {
        let gate = allowing().context_from("*", "note", pointer);
        for result in judge(gate, Reading::MappedOnly, Post("", &[JSON], &body)).await {
            let preview = service.preview(&result.unwrap()).unwrap();
            assert!(!preview.contains(&secret), "{preview}");
        }
    }
}

#[tokio::test]
async fn a_layer_that_takes_any_body_blocks_a_body_mapping_and_names_the_fix() {
    let layer = OutboundLayer::new(allowing().build())
        .optional_context_from("cost_estimate", "/body/amount");
    let request = || {
        Post("", &[FORM], "amount=9")
            .build()
            .map(Full::<Bytes>::from)
    };
    let result = layer.layer(service_fn(answer)).oneshot(request()).await;
    let Err(GateError::Blocked(blocked)) = result else {
        panic!("not blocked");
    };
    assert!(blocked.to_string().contains("inspect_body"));

    let service = layer
        .inspect_body(BodyLimits::default())
        .layer(service_fn(answer));
    assert!(service.oneshot(request()).await.is_ok());
}
