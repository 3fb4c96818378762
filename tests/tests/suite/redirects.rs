//! Where the reqwest clients follow a redirect to, with what, and for how long.

use std::time::Duration;

use axum::Router;
use reqwest::{Client, Request};
use reqwest_middleware::{Middleware, Next};
use safenode_sdk::testing::ScriptedPolicy;
use safenode_sdk::{Blocked, Gate, Permit, Verdict};
use safenode_tests::serve;
use safenode_tower::{GateError, OutboundLayer};

use crate::layer_support::Upstream;

fn layer() -> OutboundLayer {
    let policy = ScriptedPolicy::always(Verdict::allow()).on("* localhost", Verdict::deny("No."));
    OutboundLayer::new(Gate::new(policy))
}

struct AddsKey;

impl Middleware for AddsKey {
    fn handle<'a: 'f, 'b: 'f, 'c: 'f, 'f>(
        &'a self,
        mut request: Request,
        extensions: &'b mut http::Extensions,
        next: Next<'c>,
    ) -> futures_util::future::BoxFuture<'f, reqwest_middleware::Result<reqwest::Response>> {
        request
            .headers_mut()
            .insert("x-api-key", "k".parse().unwrap());
        Box::pin(async move { next.run(request, extensions).await })
    }
}

#[tokio::test]
async fn a_redirect_to_a_denied_host_is_stopped_on_both_clients() {
    let allowed = Upstream::start().await;
    let denied = Upstream::start().await;
    let url = format!("{}/a?to={}", allowed.url, denied.by_name());
    let layer = layer().follow_redirects_to([denied.by_name()]);

    let http = layer.clone().reqwest(Client::builder()).unwrap();
    let Err(GateError::Blocked(blocked)) = http.get(&url).send().await else {
        panic!("not blocked");
    };
    assert_eq!(blocked.action(), "GET localhost");

    let http = layer.reqwest_middleware(Client::builder()).unwrap().build();
    let Err(reqwest_middleware::Error::Middleware(error)) = http.get(&url).send().await else {
        panic!("not blocked");
    };
    assert!(error.is::<Blocked>());
    assert_eq!(allowed.seen().len(), 2);
    assert!(denied.seen().is_empty());
}

#[tokio::test]
async fn a_named_origin_is_followed_without_the_requests_key() {
    let first = Upstream::start().await;
    let second = Upstream::start().await;
    let policy = ScriptedPolicy::always(Verdict::allow());
    let layer = OutboundLayer::new(Gate::new(policy.clone())).follow_redirects_to([&second.url]);
    let http = layer.reqwest(Client::builder()).unwrap();

    let url = format!("{}/a?to=/b?to={}/see?to=/c", first.url, second.url);
    let request = http.post(url).header("x-api-key", "k").body("hi");
    let response = request.send().await.unwrap();
    assert!(response.extensions().get::<Permit>().is_some());
    assert_eq!(first.seen(), ["POST /a k hi", "POST /b k hi"]);
    assert_eq!(second.seen(), ["POST /see - hi", "GET /c - "]);
    assert_eq!(policy.seen().len(), 4);
}

#[tokio::test]
async fn no_key_reaches_an_origin_that_was_not_named() {
    let first = Upstream::start().await;
    let second = Upstream::start().await;
    let url = format!("{}/a?to=/b?to={}", first.url, second.url);
    let near_misses = [
        second.url.replace("http:", "https:"),
        "http://127.0.0.1".to_owned(),
        "127.0.0.1:*".to_owned(),
    ];
    for layer in [layer(), layer().follow_redirects_to(near_misses)] {
        let mut key = http::HeaderMap::new();
        key.insert("x-api-key", "k".parse().unwrap());
        let builder = Client::builder().user_agent("bot {1}").default_headers(key);
        let http = layer.clone().reqwest(builder).unwrap();
        assert_eq!(http.get(&url).send().await.unwrap().status(), 307);

        let builder = layer.reqwest_middleware(Client::builder()).unwrap();
        let http = builder.with(AddsKey).build();
        assert_eq!(http.get(&url).send().await.unwrap().status(), 307);
    }
    assert_eq!(first.seen(), ["GET /a k ", "GET /b k "].repeat(4));
    assert!(second.seen().is_empty());
}

#[tokio::test]
async fn redirects_can_be_turned_off_and_a_loop_ends() {
    for (layer, requests) in [(layer().no_redirects(), 1), (layer(), 11)] {
        let upstream = Upstream::start().await;
        let url = format!("{}/{}", upstream.url, "?to=/".repeat(20));
        let http = layer.reqwest(Client::builder()).unwrap();
        assert_eq!(http.get(url).send().await.unwrap().status(), 307);
        assert_eq!(upstream.seen().len(), requests);
    }
}

#[tokio::test]
async fn one_timeout_covers_all_hops() {
    // Each hop fits in the timeout, and eleven cannot.
    const HOP: Duration = Duration::from_millis(150);
    const TIMEOUT: Duration = Duration::from_millis(700);
    let slow = async || {
        tokio::time::sleep(HOP).await;
        let location = [("location", "/")];
        (http::StatusCode::TEMPORARY_REDIRECT, location, "Moved.")
    };
    let url = serve(Router::new().fallback(slow)).await;

    let plain = layer().reqwest(Client::builder()).unwrap();
    let limited = layer().reqwest(Client::builder().timeout(TIMEOUT)).unwrap();
    for request in [plain.get(&url).timeout(TIMEOUT), limited.get(&url)] {
        let Err(GateError::Inner(error)) = request.send().await else {
            panic!("no timeout");
        };
        assert!(error.is_timeout());
    }

    let http = layer()
        .reqwest_middleware(Client::builder())
        .unwrap()
        .build();
    let result = http.get(&url).timeout(TIMEOUT).send().await;
    assert!(result.unwrap_err().is_timeout());
}

#[tokio::test]
async fn a_payment_that_was_made_is_not_reported_as_blocked() {
    let pay = axum::routing::post(async || axum::response::Redirect::to("/receipt"));
    let url = serve(Router::new().route("/pay", pay)).await + "/pay";
    let layer = layer().context_from("cost_estimate", "/body/amount");

    let http = layer.clone().reqwest(Client::builder()).unwrap();
    let direct = http.post(&url).form(&[("amount", "5")]).send().await;
    let http = layer.reqwest_middleware(Client::builder()).unwrap().build();
    let request = http.post(&url).header("content-type", "application/json");
    let through_middleware = request.body(r#"{"amount": 5}"#).send().await;

    for response in [direct.unwrap(), through_middleware.unwrap()] {
        assert_eq!(response.status(), 303);
        assert_eq!(response.headers()["location"], "/receipt");
        let blocked = response.extensions().get::<std::sync::Arc<Blocked>>();
        assert_eq!(blocked.unwrap().action(), "GET 127.0.0.1");
    }
}
