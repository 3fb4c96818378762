//! Who and what gets in.

use std::time::Duration;

use axum::http::Method;
use safenode_mcp::http::RemoteServer;
use serde_json::json;

use crate::{
    Client, MODERN, Scripted, answer, call, initialize, listener, request, says, start, status,
};

#[tokio::test]
async fn a_request_needs_a_token_a_known_host_and_a_known_origin() {
    let mut server = Scripted::start().await;
    let listener = listener("", server.server.clone())
        .allow_host("gateway.test")
        .allow_origin("https://app.test");
    let client = Client::of(listener).await;
    let ping = || client.modern(request(1, "ping", json!({})));

    assert_eq!(
        status(client.as_caller("eve").post(initialize())).await,
        401
    );
    assert_eq!(status(client.http.post(&client.url)).await, 401);
    for (header, value) in [
        ("host", "other.test"),
        ("host", "localhost.other.test"),
        ("origin", "https://other.test"),
        ("origin", "http://localhost:1"),
        ("origin", "null"),
    ] {
        assert_eq!(status(ping().header(header, value)).await, 403, "{value}");
    }
    assert!(server.requests.is_empty());

    for (header, value) in [
        ("host", "gateway.test:8789"),
        ("origin", "https://app.test"),
        ("origin", client.url.trim_end_matches("/mcp")),
    ] {
        let response = start(ping().header(header, value));
        server.next().await.answer(&says(1, "pong"));
        assert_eq!(response.await.status(), 200, "{value}");
    }
}

#[tokio::test]
async fn bad_settings_are_refused() {
    for (url, expected) in [
        ("http://mcp.test/", "plain http"),
        ("https://user:word@mcp.test/", "no login"),
        ("mcp.test", "must look like"),
    ] {
        let error = RemoteServer::builder(url).build().unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let server = RemoteServer::builder("http://mcp.test/").allow_plain_http();
    let server = server.build().unwrap();
    for token in ["short".to_owned(), crate::token_of("ana")] {
        let listener = listener("", server.clone()).caller("cy", &token);
        assert!(listener.bind().await.is_err(), "{token}");
    }
}

#[tokio::test]
async fn headers_that_differ_from_the_body_are_refused() {
    let server = Scripted::start().await;
    let client = Client::of(listener("", server.server.clone())).await;
    let good = client.modern(call(1, "get", json!({}))).build().unwrap();
    for (header, value) in [
        ("mcp-name", Some("other")),
        ("mcp-name", Some("=?base64?!?=")),
        ("mcp-name", None),
        ("mcp-method", Some("ping")),
        ("mcp-protocol-version", Some("2025-11-25")),
        ("mcp-protocol-version", None),
    ] {
        let mut request = good.try_clone().unwrap();
        request.headers_mut().remove(header);
        if let Some(value) = value {
            request.headers_mut().insert(header, value.parse().unwrap());
        }
        let response = client.http.execute(request).await.unwrap();
        assert_eq!(response.status(), 400);
        let answer = crate::messages(response).await.remove(0);
        assert_eq!(answer["error"]["code"], -32020, "{header}: {value:?}");
    }
    let no_meta = client.post(call(1, "get", json!({})));
    let no_meta = no_meta.header("mcp-protocol-version", MODERN);
    assert_eq!(answer(no_meta).await["error"]["code"], -32602);
    assert!(server.requests.is_empty());
}

#[tokio::test]
async fn a_body_that_cannot_be_judged_goes_no_further() {
    let mut server = Scripted::start().await;
    let client = Client::of(listener("", server.server.clone())).await;
    assert_eq!(status(client.post(call(1, "get", json!({})))).await, 400);
    assert_eq!(status(client.request(Method::GET)).await, 405);

    let client = server.shake_hands(&client).await;
    for body in [
        "",
        "[]",
        "[[]]",
        r#"{"method":"ping","method":"tools/call","id":1}"#,
        r#"{"method":"tools/call","params":{"name":"get"}}"#,
        "{\"method\":\"ping\"}\n{\"method\":\"tools/call\"}",
    ] {
        assert_eq!(status(client.post(body)).await, 400, "{body}");
    }
    let as_form = client.request(Method::POST).body("{}");
    assert_eq!(status(as_form).await, 415);
    let too_long = client.post("").header("content-length", 17 << 20);
    assert_eq!(status(too_long).await, 413);
    assert!(server.requests.is_empty());
}

#[tokio::test]
async fn a_ceiling_follows_its_caller_through_sessions_and_revisions() {
    let rules = "[[limit]]\nid = 'once'\ntools = ['pay']\nmax = 1\nper = 'run'";
    let mut server = Scripted::start().await;
    let ana = Client::of(listener(rules, server.server.clone())).await;
    let pay = || call(1, "pay", json!({}));

    let first = server.shake_hands(&ana).await;
    let paid = start(first.post(pay()));
    server.next().await.answer(&says(1, "paid"));
    paid.await;

    let second = server.shake_hands(&ana).await;
    assert_eq!(answer(second.post(pay())).await["result"]["isError"], true);
    assert_eq!(answer(ana.modern(pay())).await["result"]["isError"], true);
    assert_eq!(status(second.as_caller("ben").post(pay())).await, 404);
    assert!(server.requests.is_empty());

    let paid = start(ana.as_caller("ben").modern(pay()));
    server.next().await.answer(&says(1, "paid"));
    assert_eq!(crate::messages(paid.await).await, [says(1, "paid")]);
}

#[tokio::test]
async fn an_idle_session_expires_here_and_at_the_server() {
    let mut server = Scripted::start().await;
    let listener = listener("", server.server.clone()).idle_timeout(Duration::from_millis(50));
    let client = server.shake_hands(&Client::of(listener).await).await;
    let deletion = server.next().await;
    assert_eq!(deletion.method, Method::DELETE);
    assert_eq!(deletion.headers["mcp-session-id"], "theirs");
    assert_eq!(status(client.post(call(1, "get", json!({})))).await, 404);
}

#[tokio::test]
async fn the_longest_idle_session_makes_way_for_a_new_one() {
    let mut server = Scripted::start().await;
    let client = Client::of(listener("", server.server.clone())).await;
    let in_use = server.shake_hands(&client).await;
    let _working = start(in_use.post(call(1, "get", json!({}))));
    let _unanswered = server.next().await;
    let oldest_idle = server.shake_hands(&client).await;
    for _ in 0..30 {
        server.shake_hands(&client).await;
    }
    let _one_more = start(client.post(initialize()));
    let methods = [server.next().await.method, server.next().await.method];
    assert!(methods.contains(&Method::DELETE) && methods.contains(&Method::POST));
    assert_eq!(status(oldest_idle.request(Method::DELETE)).await, 404);
    assert_eq!(status(in_use.request(Method::DELETE)).await, 200);
}

#[tokio::test]
async fn a_caller_with_too_many_open_requests_holds_up_no_other() {
    let mut server = Scripted::start().await;
    let client = Client::of(listener("", server.server.clone())).await;
    let ana = server.shake_hands(&client).await;
    let mut open = Vec::new();
    for id in 0..256 {
        let response = start(ana.post(request(id, "ping", json!({}))));
        open.push((server.next().await, response));
    }
    assert_eq!(status(ana.post(call(999, "get", json!({})))).await, 429);

    let response = start(client.as_caller("ben").modern(call(1, "get", json!({}))));
    server.next().await.answer(&says(1, "got"));
    assert_eq!(response.await.status(), 200);

    // A cancellation gets in, and makes room.
    let cancel = json!({ "method": "notifications/cancelled", "params": { "requestId": 7 } });
    let _cancelling = start(ana.post(cancel));
    server.next().await.reply(202, &[], "");
    let response = start(ana.post(call(999, "get", json!({}))));
    server.next().await.answer(&says(999, "got"));
    assert_eq!(response.await.status(), 200);
}
