//! The axum layer, counting what the handler saw.

use std::time::Duration;

use axum::routing::{get, post};
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use http::StatusCode;
use reqwest::{Body, Client};
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Action, Caller, Detail, Error, Gate, Verdict};
use safenode_tests::{Counter, serve};
use safenode_tower::{BodyLimits, HttpGateLayer, Permit};
use serde_json::{Value, json};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// Serves a handler that echoes its body.
async fn echo(layer: HttpGateLayer) -> (String, Counter) {
    let runs = Counter::default();
    let counter = runs.clone();
    let handler = async move |_: Permit, body: String| {
        counter.add();
        body
    };
    let app = Router::new().route("/", post(handler)).route_layer(layer);
    (serve(app).await, runs)
}

fn layer(answer: impl Into<Answer>) -> HttpGateLayer {
    HttpGateLayer::new(Gate::new(ScriptedPolicy::always(answer)))
}

fn chunks<const N: usize>(
    parts: [&'static str; N],
) -> impl stream::Stream<Item = std::io::Result<&'static str>> {
    stream::iter(parts.map(Ok))
}

#[tokio::test]
async fn each_outcome_has_its_status_and_reasons_stay_private() {
    let throttled =
        Error::RateLimited(Detail::new("x").with_retry_after(Duration::from_millis(6500)));
    let deny = || Verdict::deny("Private reason.").with_trace_id("t-1");
    for (layer, status, retry_after, expected) in [
        (layer(deny()), 403, None, json!(["t-1", null])),
        (
            layer(deny()).show_reasons(),
            403,
            None,
            json!(["t-1", ["Private reason."]]),
        ),
        (layer(Verdict::review("r")), 403, None, json!([null, null])),
        (layer(Answer::outage()), 503, None, json!([null, null])),
        (
            layer(throttled).fail_open().show_reasons(),
            503,
            Some("7"),
            json!([null, []]),
        ),
        (
            layer(deny()).on_block(|_, response| {
                axum::response::IntoResponse::into_response((StatusCode::GONE, response))
            }),
            410,
            None,
            json!(["t-1", null]),
        ),
    ] {
        let (url, runs) = echo(layer).await;
        let response = Client::new().post(url).send().await.unwrap();
        assert_eq!(response.status().as_u16(), status);
        assert_eq!(
            response
                .headers()
                .get("retry-after")
                .map(|wait| wait.to_str().unwrap()),
            retry_after
        );
        assert_eq!(
            response.headers()["content-type"],
            "application/problem+json"
        );
        let problem: Value = response.json().await.unwrap();
        assert_eq!(json!([problem["trace_id"], problem["reasons"]]), expected);
        assert_eq!(runs.get(), 0);
    }
    for layer in [layer(Answer::outage()).fail_open(), layer(deny()).observe()] {
        assert_eq!(
            Client::new()
                .post(echo(layer).await.0)
                .send()
                .await
                .unwrap()
                .status(),
            200
        );
    }
}

#[tokio::test]
async fn actions_are_named_by_route_whatever_the_caller_writes() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let layer = HttpGateLayer::new(Gate::new(policy.clone()))
        .context_with(|action, parts| action.user_id(*parts.extensions.get::<&str>().unwrap()));
    let api = Router::new()
        .route("/users/{name}", get(async |_: Permit| ()))
        .route_layer(layer)
        .route("/late", get(async |_: Permit| ()));
    let url = serve(Router::new().nest("/api", api).layer(Extension("u-7"))).await;
    let status = async |path: &str| {
        Client::new()
            .head(format!("{url}{path}"))
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    // The route that was added after the layer cannot run, and a path with no route costs no check.
    assert_eq!(
        [
            status("/api/users/%61dmin").await,
            status("/api/late").await,
            status("/nowhere").await,
            status("/api/users/%ff").await
        ],
        [200, 500, 404, 400]
    );
    let [action] = policy.seen().try_into().unwrap();
    assert_eq!(action.name(), "GET /api/users/{name}");
    assert_eq!(
        action.get_payload(),
        &json!({
            "path": "/api/users/admin",
            "params": { "name": "admin" },
        })
    );
    assert_eq!(action.get_context()["user_id"], "u-7");
}

#[tokio::test]
async fn a_json_body_is_judged_whole_and_passed_on_as_it_came() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let (url, _) =
        echo(HttpGateLayer::new(Gate::new(policy.clone())).inspect_json(BodyLimits::default()))
            .await;
    for kind in [
        "Application/vnd.api+JSON; charset=utf-8",
        "application/json+x",
        "text/plain",
    ] {
        let request = Client::new()
            .post(&url)
            .header("content-type", kind)
            .body(Body::wrap_stream(chunks(["{ \"b\": 9", "0, \"a\":1 }"])));
        assert_eq!(
            request.send().await.unwrap().text().await.unwrap(),
            r#"{ "b": 90, "a":1 }"#
        );
    }
    let seen = policy
        .seen()
        .iter()
        .map(|action| {
            json!([
                action.get_payload().pointer("/body/b"),
                action.get_context()["body_inspected"]
            ])
        })
        .collect::<Value>();
    assert_eq!(seen, json!([[90, true], [90, true], [null, false]]));
}

#[tokio::test]
async fn a_body_that_cannot_be_judged_is_refused_even_under_fail_open() {
    let limits = BodyLimits {
        bytes: 16,
        time: Duration::from_millis(300),
    };
    let (url, runs) = echo(layer(Answer::outage()).fail_open().inspect_json(limits)).await;
    let long = || Body::wrap_stream(chunks(["[1,2,3,4,5,", "6,7,8,9,10,", "11]"]));
    for (body, coding, status) in [
        (Body::from("[1,2,3,4,5,6,7,8,9]"), "identity", 413),
        (long(), "identity", 413),
        (Body::from("{}"), "gzip", 400),
        (Body::from("{"), "identity", 400),
        (Body::from(r#"{"a":1,"a":2}"#), "identity", 400),
        (
            Body::wrap_stream(chunks(["{}"]).chain(stream::pending())),
            "identity",
            400,
        ),
    ] {
        let request = Client::new()
            .post(&url)
            .header("content-type", "application/json")
            .header("content-encoding", coding);
        assert_eq!(request.body(body).send().await.unwrap().status(), status);
    }
    assert_eq!(runs.get(), 0);

    let (observed, _) = echo(layer(Verdict::allow()).observe().inspect_json(limits)).await;
    let echoed = Client::new()
        .post(observed)
        .header("content-type", "application/json")
        .body(long())
        .send()
        .await
        .unwrap();
    assert_eq!(echoed.text().await.unwrap(), "[1,2,3,4,5,6,7,8,9,10,11]");
}

#[tokio::test]
async fn a_caller_who_leaves_before_the_verdict_runs_nothing() {
    let policy = ScriptedPolicy::always(Verdict::allow()).delay(Duration::from_secs(1));
    let (url, runs) = echo(HttpGateLayer::new(Gate::new(policy.clone()))).await;
    let asked = async {
        while policy.seen().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! { _ = Client::new().post(url).send() => panic!("answered"), () = asked => {} }
    tokio::time::sleep(Duration::from_millis(1300)).await;
    assert_eq!(runs.get(), 0);
}

#[tokio::test]
async fn grpc_callers_get_a_grpc_status() {
    let (_reporter, health) = tonic_health::server::health_reporter();
    let policy = ScriptedPolicy::always(Verdict::allow())
        .once(Verdict::deny("Für 100%."))
        .once(Answer::outage());
    let layer = HttpGateLayer::new(Gate::new(policy))
        .inspect_json(BodyLimits::default())
        .show_reasons();
    let url = serve(
        tonic::service::Routes::new(health)
            .into_axum_router()
            .layer(layer),
    )
    .await;
    let mut client = HealthClient::new(
        tonic::transport::Channel::from_shared(url)
            .unwrap()
            .connect()
            .await
            .unwrap(),
    );
    let denied = client
        .check(HealthCheckRequest::default())
        .await
        .unwrap_err();
    assert_eq!(denied.code(), tonic::Code::PermissionDenied);
    assert_eq!(denied.message(), "The request is not permitted. Für 100%.");
    assert_eq!(
        client
            .check(HealthCheckRequest::default())
            .await
            .unwrap_err()
            .code(),
        tonic::Code::Unavailable
    );
    assert!(client.check(HealthCheckRequest::default()).await.is_ok());
}

#[tokio::test]
async fn a_handler_that_returns_a_block_answers_as_the_layer_does() {
    let throttled = Error::RateLimited(Detail::new("x").with_retry_after(Duration::from_secs(2)));
    let denied = Verdict::deny("Private reason.").with_trace_id("t-1");
    for (answer, status) in [(Answer::from(denied), 403), (throttled.into(), 503)] {
        let gate = Gate::new(ScriptedPolicy::always(answer));
        let layer = HttpGateLayer::new(gate.clone());
        let handler = async move || gate.check(&Action::new("pay")).await.map(|_| "paid");
        let app = Router::new()
            .route("/own", get(handler))
            .route("/layered", get("paid").route_layer(layer));
        let url = serve(app).await;

        let mut answers = Vec::new();
        for path in ["/own", "/layered"] {
            let response = reqwest::get(format!("{url}{path}")).await.unwrap();
            assert_eq!(response.status(), status);
            let retry_after = response.headers().get("retry-after").cloned();
            answers.push((retry_after, response.text().await.unwrap()));
        }
        assert_eq!(answers[0], answers[1]);
        assert!(!answers[0].1.contains("Private"));
    }
}

#[tokio::test]
async fn a_caller_from_an_outer_layer_is_applied() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let app = Router::new()
        .route("/", get("ok"))
        .route_layer(HttpGateLayer::new(Gate::new(policy.clone())))
        .layer(Extension(
            Caller::new().user_id("ana").context("org_id", "acme"),
        ));
    reqwest::get(serve(app).await).await.unwrap();
    let [action] = policy.seen().try_into().unwrap();
    assert_eq!(action.get_context()["user_id"], "ana");
    assert_eq!(action.get_context()["org_id"], "acme");
}
