//! The outbound layers, counting what the upstream saw.

use std::convert::Infallible;
use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use http::Request;
use http_body_util::Full;
use hyper_util::rt::TokioExecutor;
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Action, Auditor, Blocked, Caller, Gate, Permit, Verdict};
use safenode_tests::{Counter, client, random, serve};
use safenode_tower::{BodyLimits, GateError, GateLayer, Host, OutboundLayer, gated_reqwest};
use serde_json::{Value, json};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::{Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use crate::layer_support::{Upstream, answer};

fn no_localhost() -> ScriptedPolicy {
    ScriptedPolicy::always(Verdict::allow().with_trace_id("t"))
        .on("* localhost", Verdict::deny("Not there."))
}

#[tokio::test]
async fn the_service_is_sent_only_what_was_asked_for_and_that_redacted() {
    let upstream = Upstream::start().await;
    let policy = no_localhost();
    let secret = random(24);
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
    let hidden = "[REDACTED:password]";
    let context = &sent[0]["context"];
    assert_eq!(sent[0]["action_type"], json!("POST 127.0.0.1"));
    assert_eq!(sent[0]["payload"], json!({ "path": "/u/[REDACTED:email]" }));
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
    let upstream = Upstream::start().await;
    let policy = no_localhost();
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
    assert_eq!(upstream.seen(), vec!["POST /flaky - { }".to_owned(); 3]);
    assert_eq!(policy.seen().len(), 2);
}

#[tokio::test]
async fn a_tonic_channel_needs_no_closure() {
    let calls = Counter::default();
    let (_reporter, health) = tonic_health::server::health_reporter();
    let counter = calls.clone();
    let app = tonic::service::Routes::new(health)
        .into_axum_router()
        .layer(tower::util::MapRequestLayer::new(move |request| {
            counter.add();
            request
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
    assert!(has_in_chain::<Blocked>(&status));
    assert_eq!(calls.get(), 1);
    assert_eq!(policy.seen()[0].name(), "gRPC grpc.health.v1.Health/Check");
}

#[tokio::test]
async fn fail_modes_by_host_skipping_observing_and_auditing() {
    let upstream = Upstream::start().await;
    let gate = Gate::new(ScriptedPolicy::always(Answer::outage()));
    let layer = || OutboundLayer::new(gate.clone());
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
    assert_eq!(upstream.seen().len(), 7);
    assert_eq!(auditor.flush().await.failed, 2);
}

#[tokio::test(start_paused = true)]
async fn the_inner_service_is_neither_held_nor_called_before_the_verdict() {
    let started = Counter::default();
    let policy = ScriptedPolicy::always(Verdict::allow())
        .on("deny", Verdict::deny("No."))
        .delay(Duration::from_secs(1));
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
    assert_eq!(started.get(), 5);
    assert_eq!(begun.elapsed().as_secs(), 1);
}

#[tokio::test]
async fn the_client_has_reqwests_usual_methods_and_a_request_outlives_it() {
    let upstream = Upstream::start().await;
    let url = &upstream.url;
    let http = gated_reqwest(Gate::new(no_localhost()), reqwest::Client::builder()).unwrap();
    let mut headers = http::HeaderMap::new();
    headers.insert("x-api-key", "k".parse().unwrap());
    let requests = [
        http.put(url).form(&[("a", "1 2")]).headers(headers),
        http.patch(url).json(&[1]).bearer_auth("t"),
        http.delete(url).basic_auth("u", Some("p")),
        http.head(url).query(&[("to", "b")]),
    ];
    drop(http);
    for request in requests {
        tokio::spawn(request.send()).await.unwrap().unwrap();
    }
    let expected = [
        "PUT / k a=1+2",
        "PATCH / Bearer t [1]",
        "DELETE / Basic dTpw ",
        "HEAD / - ",
        "HEAD /b - ",
    ];
    assert_eq!(upstream.seen(), expected);
}

#[tokio::test]
async fn a_caller_is_applied_on_every_client_and_every_hop() {
    let upstream = Upstream::start().await;
    let policy = no_localhost();
    let layer = OutboundLayer::new(Gate::new(policy.clone()));
    let url = format!("{}/a?to=/b", upstream.url);
    let caller = Caller::new().session_id("run").user_id("ana");

    let http = layer.clone().reqwest(reqwest::Client::builder()).unwrap();
    let bound = http.with_caller(caller.clone());
    bound.get(&url).send().await.unwrap();
    let other_user = Caller::new().user_id("bo");
    bound.get(&url).caller(other_user).send().await.unwrap();
    http.get(&upstream.url).send().await.unwrap();

    let middleware = layer.clone().reqwest_middleware(reqwest::Client::builder());
    let request = middleware.unwrap().build().get(&url);
    request.with_extension(caller.clone()).send().await.unwrap();

    let request = Request::get(&url).extension(caller).body(()).unwrap();
    layer
        .layer(service_fn(answer))
        .oneshot(request)
        .await
        .unwrap();

    let mut seen = Vec::new();
    for action in policy.seen() {
        let context = action.get_context();
        seen.push(json!([context.get("session_id"), context.get("user_id")]));
    }
    let ana = json!(["run", "ana"]);
    let bo = json!(["run", "bo"]);
    assert_eq!(
        json!(seen),
        json!([ana, ana, bo, bo, [null, null], ana, ana, ana])
    );
}

fn has_in_chain<T: Error + 'static>(error: &dyn Error) -> bool {
    std::iter::successors(error.source(), |&error| error.source()).any(|error| error.is::<T>())
}

#[tokio::test]
async fn the_inner_error_is_the_source() {
    let gate = Gate::new(no_localhost());
    // The socket is bound and never listens, so it refuses every connection.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());

    let http = gated_reqwest(gate.clone(), reqwest::Client::builder()).unwrap();
    let error = http.get(&url).send().await.unwrap_err();
    assert!(error.source().unwrap().is::<reqwest::Error>());

    let layer = OutboundLayer::new(gate);
    let hyper = hyper_util::client::legacy::Client::builder(TokioExecutor::new()).build_http();
    let request = Request::get(&url).body(Full::<Bytes>::default()).unwrap();
    let error = layer.layer(hyper).oneshot(request).await.unwrap_err();
    assert!(has_in_chain::<std::io::Error>(&error));

    let channel = tonic::transport::Channel::from_shared(url)
        .unwrap()
        .connect_lazy();
    let mut client = HealthClient::new(layer.layer(channel.map_err(tower::BoxError::from)));
    let status = client
        .check(HealthCheckRequest::default())
        .await
        .unwrap_err();
    assert!(has_in_chain::<tonic::transport::Error>(&status));
    assert_eq!(status.code(), tonic::Code::Unavailable);
}
