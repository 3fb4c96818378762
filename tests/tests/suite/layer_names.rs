//! A request is judged as what it is, however it is written.

use axum::Router;
use axum::body::Body;
use axum::routing::{any, get};
use http::{Request, Version};
use safenode_local::ToolPolicy;
use safenode_sdk::testing::{Answer, ScriptedPolicy};
use safenode_sdk::{Gate, Verdict};
use safenode_tests::serve;
use safenode_tower::{Host, HttpGateLayer, OutboundLayer};
use serde_json::json;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::{Layer, ServiceExt, service_fn};

use crate::layer_support::answer;

const CHECK: &str = "gRPC grpc.health.v1.Health/Check";

fn denying(pattern: &str) -> Gate {
    Gate::new(ToolPolicy::builder().deny([pattern]).build().unwrap())
}

async fn status(app: &Router, method: &str, path: &str) -> u16 {
    let request = Request::builder().method(method).uri(path);
    let response = app.clone().oneshot(request.body(Body::empty()).unwrap());
    response.await.unwrap().status().as_u16()
}

async fn is_sent(layer: &OutboundLayer, request: http::request::Builder) -> bool {
    let service = layer.layer(service_fn(answer));
    service.oneshot(request.body(()).unwrap()).await.is_ok()
}

fn health_routes() -> Router {
    let (_reporter, health) = tonic_health::server::health_reporter();
    tonic::service::Routes::new(health).into_axum_router()
}

#[tokio::test]
async fn a_deny_fires_under_nest_service_however_the_path_is_written() {
    let app = Router::new()
        .nest_service("/admin", any("ran"))
        .route_layer(HttpGateLayer::new(denying("DELETE /admin/users/*")));
    for (method, path, expected) in [
        ("GET", "/admin/users/7", 200),
        ("DELETE", "/admin/drafts/7", 200),
        ("DELETE", "/admin/users/7", 403),
        ("DELETE", "/admin/%75sers/7", 403),
        ("DELETE", "/admin//USERS/7/", 403),
        ("DELETE", "/admin/x/../users/7", 400),
        ("DELETE", "/admin/users%2f7", 400),
        ("DELETE", "/admin/%2575sers/7", 400),
    ] {
        assert_eq!(
            status(&app, method, path).await,
            expected,
            "{method} {path}"
        );
    }
}

#[tokio::test]
async fn a_layer_inside_a_nested_service_names_the_whole_route() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let admin = Router::new()
        .route("/", get("ran"))
        .route("/users/{id}", get("ran"))
        .route_layer(HttpGateLayer::new(Gate::new(policy.clone())));
    let app = Router::new().nest_service("/admin", admin);
    for path in ["/admin/users/7", "/admin", "/admin/"] {
        status(&app, "GET", path).await;
    }
    let seen = policy.seen();
    let names: Vec<&str> = seen.iter().map(|action| action.name()).collect();
    assert_eq!(
        names,
        ["GET /admin/users/{id}", "GET /admin/", "GET /admin/"]
    );
}

#[tokio::test]
async fn a_served_grpc_method_has_its_own_name_without_a_content_type_too() {
    let layer = || HttpGateLayer::new(denying(CHECK));
    let on_routes = health_routes().layer(layer());
    let around_routes = Router::new()
        .fallback_service(health_routes())
        .layer(layer());
    for app in [on_routes, around_routes] {
        for (method, path, expected) in [
            ("POST", "/grpc.health.v1.Health/Watch", 200),
            ("POST", "/grpc.health.v1.Health/Check", 403),
            ("PUT", "/grpc.health.v1.Health/Check", 403),
            ("POST", "/grpc.health.v1.Health/%43heck", 403),
        ] {
            assert_eq!(
                status(&app, method, path).await,
                expected,
                "{method} {path}"
            );
        }
    }

    let by_route = HttpGateLayer::new(denying("POST /grpc.health.v1.Health/*"));
    let app = health_routes().layer(by_route);
    assert_eq!(
        status(&app, "POST", "/grpc.health.v1.Health/Watch").await,
        403
    );
}

#[tokio::test]
async fn a_grpc_call_to_a_host_is_denied_by_its_method_or_its_host() {
    let url = serve(health_routes()).await;
    let channel = tonic::transport::Channel::from_shared(url)
        .unwrap()
        .connect_lazy();
    for (pattern, is_permitted) in [
        (CHECK, false),
        ("POST orders", false),
        ("gRPC */Watch", true),
    ] {
        let layer = OutboundLayer::new(denying(pattern));
        let by_default_host = layer
            .clone()
            .default_host("orders:50051")
            .layer(channel.clone());
        let origin = "http://orders".parse().unwrap();
        let by_origin = HealthClient::with_origin(layer.layer(channel.clone()), origin);
        for mut client in [HealthClient::new(by_default_host), by_origin] {
            let result = client.check(HealthCheckRequest::default()).await;
            assert_eq!(result.is_ok(), is_permitted, "{pattern}");
        }
    }
}

#[tokio::test]
async fn a_content_type_alone_does_not_make_a_request_grpc() {
    let policy = ToolPolicy::builder().allow_only([CHECK]).build().unwrap();
    let layer = OutboundLayer::new(Gate::new(policy));
    for (version, expected) in [(Version::HTTP_2, true), (Version::HTTP_11, false)] {
        let request = Request::post("https://h.test/grpc.health.v1.Health/Check")
            .header("content-type", "application/grpc")
            .version(version);
        assert_eq!(is_sent(&layer, request).await, expected);
    }
}

#[tokio::test]
async fn a_host_pattern_with_a_port_matches_the_schemes_own() {
    let policy = ScriptedPolicy::always(Verdict::allow());
    let layer = OutboundLayer::new(Gate::new(policy.clone()))
        .host("h.test:443", Host::new().vendor("acme"));
    let answer_reqwest = async |_: reqwest::Request| {
        Ok::<reqwest::Response, std::io::Error>(http::Response::new("").into())
    };
    for (url, vendor) in [
        ("https://h.test/", json!("acme")),
        ("https://H.test.:443/", json!("acme")),
        ("http://h.test/", json!(null)),
    ] {
        assert!(is_sent(&layer, Request::get(url)).await);
        let request = reqwest::Request::new(http::Method::GET, url.parse().unwrap());
        layer
            .layer(service_fn(answer_reqwest))
            .oneshot(request)
            .await
            .unwrap();
        for action in policy.seen().iter().rev().take(2) {
            assert_eq!(
                json!(action.get_context().get("vendor_id")),
                vendor,
                "{url}"
            );
        }
    }
}

#[tokio::test]
async fn a_host_fails_closed_though_its_pattern_has_a_scheme_or_a_port() {
    let down = Gate::new(ScriptedPolicy::always(Answer::outage()));
    let layer = OutboundLayer::new(down).fail_open().fail_closed_for_hosts([
        "a.test:443",
        "https://b.test",
        "[::1]",
    ]);
    for (host, expected) in [
        ("a.test", false),
        ("b.test", false),
        ("[::1]", false),
        ("c.test", true),
    ] {
        let request = Request::get(format!("https://{host}/"));
        assert_eq!(is_sent(&layer, request).await, expected, "{host}");
    }
}

#[tokio::test]
async fn a_request_that_may_go_elsewhere_or_do_otherwise_is_not_sent() {
    let layer = OutboundLayer::new(denying("* 127.0.0.1"));
    let post = || Request::post("http://h.test/");
    for (request, expected) in [
        (post(), true),
        (post().header("host", "H.test:80"), true),
        (post().header("host", "other.test"), false),
        (post().header("x-http-method-override", "post"), true),
        (post().header("x-http-method-override", "DELETE"), false),
        (Request::get("http://2130706433/"), false),
        (Request::get("http://0x7f.1/"), false),
        (Request::get("http://[::ffff:7f00:1]/"), false),
        (Request::get("/no-host"), false),
    ] {
        let shown = format!("{request:?}");
        assert_eq!(is_sent(&layer, request).await, expected, "{shown}");
    }

    let app = Router::new()
        .route("/", any("ran"))
        .route_layer(HttpGateLayer::new(denying("DELETE *")));
    let request = Request::post("/").header("x-http-method-override", "DELETE");
    let response = app.oneshot(request.body(Body::empty()).unwrap()).await;
    assert_eq!(response.unwrap().status(), 400);
}
