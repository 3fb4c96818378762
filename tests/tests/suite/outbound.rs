//! The outbound layers, counting what the upstream saw.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::response::{IntoResponse, Redirect};
use bytes::Bytes;
use futures_util::future::join_all;
use http::{Request, StatusCode};
use http_body_util::Full;
use hyper_util::rt::TokioExecutor;
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Action, Auditor, Blocked, Gate, Permit, Verdict};
use safenode_tests::{Counter, client, random, serve};
use safenode_tower::{BodyLimits, GateError, GateLayer, Host, OutboundLayer, gated_reqwest};
use serde_json::{Value, json};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::{Layer, Service, ServiceBuilder, ServiceExt, service_fn};

/// Records each request as `METHOD /path key body`. It redirects to `?to=`, and fails on `/flaky`.
struct Upstream {
    url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

impl Upstream {
    async fn start() -> Self {
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&seen);
        let handler = async move |parts: http::request::Parts, body: String| {
            let key = parts
                .headers
                .get("x-api-key")
                .map_or("-", |key| key.to_str().unwrap());
            log.lock().unwrap().push(format!(
                "{} {} {key} {body}",
                parts.method,
                parts.uri.path()
            ));
            match (
                parts.uri.path(),
                parts
                    .uri
                    .query()
                    .and_then(|query| query.strip_prefix("to=")),
            ) {
                ("/see", Some(to)) => Redirect::to(to).into_response(),
                (_, Some(to)) => Redirect::temporary(to).into_response(),
                ("/flaky", _) => StatusCode::BAD_GATEWAY.into_response(),
                _ => ().into_response(),
            }
        };
        Self {
            url: serve(Router::new().fallback(handler)).await,
            seen,
        }
    }

    fn by_name(&self) -> String {
        self.url.replace("127.0.0.1", "localhost")
    }

    fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

fn no_localhost() -> ScriptedPolicy {
    ScriptedPolicy::always(Verdict::allow().with_trace_id("t"))
        .on("* localhost", Verdict::deny("Not there."))
}

#[tokio::test]
async fn a_redirect_to_a_denied_host_is_stopped_on_both_reqwest_clients() {
    let (allowed, denied) = (Upstream::start().await, Upstream::start().await);
    let url = format!("{}/a?to={}", allowed.url, denied.by_name());
    let plain = gated_reqwest(Gate::new(no_localhost()), reqwest::Client::builder()).unwrap();
    assert!(
        matches!(plain.get(&url).send().await, Err(GateError::Blocked(blocked)) if blocked.action() == "GET localhost")
    );
    let middleware = OutboundLayer::new(Gate::new(no_localhost()))
        .reqwest_middleware(reqwest::Client::builder())
        .unwrap()
        .build();
    assert!(
        matches!(middleware.get(&url).send().await, Err(reqwest_middleware::Error::Middleware(error)) if error.is::<Blocked>())
    );
    assert_eq!((allowed.seen().len(), denied.seen().len()), (2, 0));
    assert!(
        middleware
            .get(&allowed.url)
            .send()
            .await
            .unwrap()
            .extensions()
            .get::<Permit>()
            .is_some()
    );
}

#[tokio::test]
async fn a_permitted_redirect_is_followed_without_giving_another_origin_the_key() {
    let (first, second, policy) = (
        Upstream::start().await,
        Upstream::start().await,
        no_localhost(),
    );
    let http = gated_reqwest(Gate::new(policy.clone()), reqwest::Client::builder()).unwrap();
    let url = format!("{}/a?to=/b?to={}/see?to=/c", first.url, second.url);
    let response = http
        .post(url)
        .header("x-api-key", "k")
        .body("hi")
        .send()
        .await
        .unwrap();
    assert_eq!(
        response.extensions().get::<Permit>().unwrap().trace_id(),
        Some("t")
    );
    assert_eq!(
        [first.seen(), second.seen()],
        [
            ["POST /a k hi", "POST /b k hi"],
            ["POST /see - hi", "GET /c - "]
        ]
    );
    assert_eq!(policy.seen().len(), 4);
}

#[tokio::test]
async fn the_service_is_sent_only_what_was_asked_for_and_that_redacted() {
    let (upstream, policy, secret) = (Upstream::start().await, no_localhost(), random(24));
    let layer = || {
        OutboundLayer::new(Gate::new(policy.clone()))
            .host("127.*", Host::new().vendor("acme").cost_estimate(0.5))
    };
    let url = format!(
        "{}/u/ana%40example.org?key={secret}&a=1&a=2",
        upstream.url.replace("//", &format!("//me:{secret}@"))
    );
    let request = || {
        reqwest::Client::new()
            .post(&url)
            .header("x-api-key", &secret)
            .json(&json!({ "password": secret }))
            .build()
            .unwrap()
    };
    layer()
        .layer(reqwest::Client::new())
        .oneshot(request())
        .await
        .unwrap();
    let inspecting = layer()
        .include_query()
        .include_headers(["X-Api-Key", "authorization"])
        .inspect_json(BodyLimits::default());
    inspecting
        .layer(reqwest::Client::new())
        .oneshot(request())
        .await
        .unwrap();

    let service = client("http://127.0.0.1:1").build().unwrap();
    let sent: Vec<Value> = policy
        .seen()
        .iter()
        .map(|action| serde_json::from_str(&service.preview(action).unwrap()).unwrap())
        .collect();
    let (hidden, context) = ("[REDACTED:password]", &sent[0]["context"]);
    assert_eq!(
        (&sent[0]["action_type"], &sent[0]["payload"]),
        (
            &json!("POST 127.0.0.1"),
            &json!({ "path": "/u/[REDACTED:email]" })
        )
    );
    assert_eq!(
        json!([
            context["method"],
            context["host"],
            context["vendor_id"],
            context["cost_estimate"]
        ]),
        json!(["POST", "127.0.0.1", "acme", 0.5])
    );
    let expected = json!({
        "path": "/u/[REDACTED:email]", "query": { "key": hidden, "a": ["1", "2"] },
        "headers": { "x-api-key": hidden, "authorization": hidden }, "body": { "password": hidden },
    });
    assert_eq!(sent[1]["payload"], expected);
    assert_eq!(upstream.seen()[0], upstream.seen()[1]);
}

#[derive(Clone)]
struct TwiceMore(u8);

impl<B: Clone, R, E> tower::retry::Policy<Request<B>, http::Response<R>, E> for TwiceMore {
    type Future = std::future::Ready<()>;

    fn retry(
        &mut self,
        _: &mut Request<B>,
        result: &mut Result<http::Response<R>, E>,
    ) -> Option<Self::Future> {
        self.0 += 1;
        (self.0 <= 2
            && result
                .as_ref()
                .is_ok_and(|response| response.status().is_server_error()))
        .then(|| std::future::ready(()))
    }

    fn clone_request(&mut self, request: &Request<B>) -> Option<Request<B>> {
        Some(request.clone())
    }
}

#[tokio::test]
async fn on_hyper_under_a_full_stack_one_call_is_one_evaluation_and_a_block_sends_nothing() {
    let (upstream, policy) = (Upstream::start().await, no_localhost());
    let stack = ServiceBuilder::new()
        .timeout(Duration::from_secs(10))
        .buffer(8)
        .layer(OutboundLayer::new(Gate::new(policy.clone())).inspect_json(BodyLimits::default()))
        .concurrency_limit(1)
        .retry(TwiceMore(0))
        .service(hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http());
    let post = |url: String, body: &'static str| {
        stack.clone().oneshot(
            Request::post(url)
                .header("content-type", "application/json")
                .body(Full::<Bytes>::from(body))
                .unwrap(),
        )
    };
    assert!(
        post(upstream.url.clone() + "/flaky", "{ }")
            .await
            .unwrap()
            .extensions()
            .get::<Permit>()
            .is_some()
    );
    for (url, body) in [
        (upstream.by_name().to_uppercase(), "{}"),
        (upstream.url.clone(), r#"{"a":1,"a":2}"#),
    ] {
        assert!(
            post(url, body)
                .await
                .unwrap_err()
                .source()
                .unwrap()
                .is::<Blocked>()
        );
    }
    assert_eq!(
        (upstream.seen(), policy.seen().len()),
        (vec!["POST /flaky - { }".to_owned(); 3], 2)
    );
}

#[tokio::test]
async fn a_tonic_channel_needs_no_closure() {
    let (calls, (_reporter, health)) =
        (Counter::default(), tonic_health::server::health_reporter());
    let counter = calls.clone();
    let app = tonic::service::Routes::new(health)
        .into_axum_router()
        .layer(tower::util::MapRequestLayer::new(move |request| {
            (counter.add(), request).1
        }));
    let channel = tonic::transport::Channel::from_shared(serve(app).await)
        .unwrap()
        .connect()
        .await
        .unwrap();
    let policy = ScriptedPolicy::always(Verdict::deny("No.")).once(Verdict::allow());
    let mut client =
        HealthClient::new(OutboundLayer::new(Gate::new(policy.clone())).layer(channel));
    assert!(
        client
            .check(HealthCheckRequest::default())
            .await
            .unwrap()
            .extensions()
            .get::<Permit>()
            .is_some()
    );
    let status = client
        .check(HealthCheckRequest::default())
        .await
        .unwrap_err();
    assert!(
        std::iter::successors(std::error::Error::source(&status), |error| error.source())
            .any(|error| error.is::<Blocked>())
    );
    assert_eq!(
        (calls.get(), policy.seen()[0].name()),
        (1, "gRPC grpc.health.v1.Health/Check")
    );
}

#[tokio::test]
async fn fail_modes_by_host_skipping_observing_and_auditing() {
    let (upstream, down) = (
        Upstream::start().await,
        ScriptedPolicy::always(Answer::outage()),
    );
    let (gate, layer) = (Gate::new(down.clone()), || {
        OutboundLayer::new(Gate::new(down.clone()))
    });
    let auditor = Auditor::new(&gate).unwrap();
    for (layer, expected) in [
        (layer(), [false, false]),
        (layer().fail_open_for_hosts(["127.*"]), [true, false]),
        (
            layer()
                .action(|_| Action::new("fetch"))
                .fail_open()
                .fail_closed_for_hosts(["127.*"]),
            [false, true],
        ),
        (
            layer().skip_if(|call| call.host == "localhost"),
            [false, true],
        ),
        (layer().observe(), [true, true]),
        (layer().audit_only(auditor.clone()), [true, true]),
    ] {
        let http = layer.reqwest(reqwest::Client::builder()).unwrap();
        assert_eq!(
            [
                http.get(&upstream.url).send().await.is_ok(),
                http.get(upstream.by_name()).send().await.is_ok()
            ],
            expected
        );
    }
    assert_eq!(
        (upstream.seen().len(), auditor.flush().await.failed),
        (7, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn the_inner_service_is_neither_held_nor_called_before_the_verdict() {
    let (started, policy) = (
        Counter::default(),
        ScriptedPolicy::always(Verdict::allow())
            .on("deny", Verdict::deny("No."))
            .delay(Duration::from_secs(1)),
    );
    let counter = started.clone();
    // It starts its work in `call`.
    let eager =
        service_fn(move |_: &'static str| std::future::ready(Ok::<_, Infallible>(counter.add())));
    let mut stack = ServiceBuilder::new()
        .layer(GateLayer::new(Gate::new(policy), |name: &&str| {
            Action::new(*name)
        }))
        .concurrency_limit(1)
        .service(eager);

    assert!(
        tokio::time::timeout(
            Duration::from_millis(500),
            stack.ready().await.unwrap().call("cancelled")
        )
        .await
        .is_err()
    );
    assert!(matches!(
        stack.ready().await.unwrap().call("deny").await,
        Err(GateError::Blocked(_))
    ));
    assert_eq!(started.get(), 0);

    let begun = tokio::time::Instant::now();
    join_all([(); 5].map(|()| stack.clone().oneshot("allow"))).await;
    assert_eq!((started.get(), begun.elapsed().as_secs()), (5, 1));
}

#[tokio::test]
async fn a_clients_default_key_never_follows_a_redirect_to_another_origin() {
    let (first, second) = (Upstream::start().await, Upstream::start().await);
    for (name, status) in [("x-api-key", 307), ("user-agent", 200)] {
        let builder = reqwest::Client::builder().default_headers(
            [(http::HeaderName::from_static(name), "k".try_into().unwrap())]
                .into_iter()
                .collect(),
        );
        let http = gated_reqwest(Gate::new(no_localhost()), builder).unwrap();
        assert_eq!(
            http.get(format!("{}/a?to={}", first.url, second.url))
                .send()
                .await
                .unwrap()
                .status(),
            status
        );
    }
    assert_eq!(second.seen(), ["GET / - "]);
}
