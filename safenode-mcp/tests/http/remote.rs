//! The listener in front of a streamable HTTP server.

use axum::http::Method;
use safenode_mcp::{Gateway, PinFile};
use safenode_sdk::{Gate, Replaceable};
use serde_json::{Value, json};

use crate::{
    ADDRESS, Client, MASKS, Scripted, call, listener, listener_of, messages, policy, read_until,
    request, says, start, status, token_of,
};

async fn gateway(rules: &str) -> (Client, Scripted) {
    let server = Scripted::start().await;
    let client = Client::of(listener(rules, server.server.clone())).await;
    (client, server)
}

#[tokio::test]
async fn the_server_gets_the_body_as_it_came_and_none_of_the_clients_credentials() {
    let (client, mut server) = gateway("").await;
    let client = server.shake_hands(&client).await;
    let body = "{\"id\": 1.0,\n \"method\": \"tools/call\", \"params\": {\"name\": \"get\"}}";
    let request = client.post(body).header("cookie", "a=b");
    let _response = start(request.header("mcp-name", "other"));

    let received = server.next().await;
    assert_eq!(received.body, body);
    let authorization = format!("Bearer {}", token_of("gateway"));
    assert_eq!(received.headers["authorization"], authorization);
    assert_eq!(received.headers["mcp-session-id"], "theirs");
    assert_eq!(received.headers["mcp-protocol-version"], "2025-06-18");
    assert!(!received.headers.contains_key("cookie"));
    assert!(!received.headers.contains_key("mcp-name"));
}

#[tokio::test]
async fn an_errors_status_and_body_pass_untouched() {
    let (client, mut server) = gateway("").await;
    for (status, body) in [
        (
            400,
            "{\"id\": 1,\n\"error\": {\"code\": -32022, \"data\": {}}}",
        ),
        (404, r#"{"id":1,"error":{"code":-32601}}"#),
        (400, r#"{"id":null,"error":{"code":-32000}}"#),
        (503, "down for now"),
    ] {
        let response = start(client.modern(request(1, "server/discover", json!({}))));
        server.next().await.reply(status, &[], body);
        let response = response.await;
        assert_eq!(response.status(), status);
        assert_eq!(response.text().await.unwrap(), body);
    }
}

#[tokio::test]
async fn a_reply_that_cannot_be_passed_on_becomes_the_requests_error() {
    let (client, mut server) = gateway("").await;
    let stream = [("content-type", "text/event-stream")];
    let long = "x".repeat(17 << 20);
    for (status, headers, body, expected) in [
        (307, &[("location", "/elsewhere")][..], "", "no redirect"),
        (401, &[], "", "the gateway's credentials"),
        (200, &[], "{\"id\":1,\"result\":", "no response"),
        (200, &[], &long, "16 MiB"),
        (200, &stream, &long, "16 MiB"),
        (200, &stream, ": bye\n\n", "without answering"),
    ] {
        let response = start(client.modern(call(1, "get", json!({}))));
        server.next().await.reply(status, headers, body.to_owned());
        let answer = messages(response.await).await.remove(0);
        assert_eq!(answer["id"], 1);
        assert!(answer["error"].to_string().contains(expected), "{answer}");
    }
    assert!(server.requests.is_empty());
}

#[tokio::test]
async fn a_stream_passes_as_it_comes_and_closing_it_cancels() {
    let (client, mut server) = gateway("").await;
    let response = start(client.modern(call(1, "get", json!({}))));
    let stream = server.next().await.stream();
    let mut response = response.await;
    assert_eq!(response.headers()["x-accel-buffering"], "no");

    stream.send(": still here\n\n".into()).unwrap();
    assert_eq!(read_until(&mut response, "\n\n").await, ":\n\n");
    let progress = json!({ "method": "notifications/progress", "params": { "progress": 1 } });
    stream.send(format!("data: {progress}\n\n")).unwrap();
    read_until(&mut response, &progress.to_string()).await;

    drop(response);
    stream.closed().await;
}

#[tokio::test]
async fn a_resumed_stream_is_masked_however_often_it_is_replayed() {
    let (client, mut server) = gateway(MASKS).await;
    let client = server.shake_hands(&client).await;
    let response = start(client.post(call(1, "get", json!({}))));
    let priming = "id: e1\nretry: 9\ndata:\n\n";
    server.next().await.stream().send(priming.into()).unwrap();
    let primed = response.await.text().await.unwrap();
    assert_eq!(primed, "id: e1\nretry: 9\nevent: message\ndata: \n\n");

    for _ in 0..2 {
        let response = start(client.request(Method::GET).header("last-event-id", "e1"));
        let received = server.next().await;
        assert_eq!(received.headers["last-event-id"], "e1");
        let event = format!("id: e2\ndata: {}\n\n", says(1, ADDRESS));
        received.stream().send(event).unwrap();
        let answer = messages(response.await).await.remove(0);
        assert_eq!(answer["id"], 1);
        assert!(answer["result"].is_object() && !answer.to_string().contains(ADDRESS));
    }
}

#[tokio::test]
async fn a_restored_argument_is_restored_in_its_header_too() {
    let (client, mut server) = gateway(MASKS).await;
    let listed = start(client.modern(request(1, "tools/list", json!({}))));
    let schema = json!({ "properties": { "to": { "type": "string", "x-mcp-header": "To" } } });
    let tools = json!([{ "name": "send", "inputSchema": schema }]);
    let list = json!({ "id": 1, "result": { "tools": tools } });
    server.next().await.answer(&list);
    listed.await;

    // A legacy session of the same caller is the same run.
    let legacy = server.shake_hands(&client).await;
    let got = start(legacy.post(call(1, "get", json!({}))));
    server.next().await.answer(&says(1, ADDRESS));
    let got = messages(got.await).await.remove(0);
    let placeholder = got["result"]["content"][0]["text"].as_str().unwrap();
    assert_ne!(placeholder, ADDRESS);

    let send = || client.modern(call(1, "send", json!({ "to": placeholder })));
    assert_eq!(status(send().header("mcp-param-to", "other")).await, 400);
    let send = send().header("mcp-param-to", placeholder);
    let _sent = start(send.header("mcp-param-unknown", "kept"));
    let received = server.next().await;
    let body: Value = serde_json::from_slice(&received.body).unwrap();
    assert_eq!(body["params"]["arguments"]["to"], ADDRESS);
    assert_eq!(received.headers["mcp-param-to"], ADDRESS);
    assert_eq!(received.headers["mcp-param-unknown"], "kept");
}

#[tokio::test]
async fn each_message_of_a_batch_is_judged_on_its_own() {
    let (client, mut server) = gateway("[tools]\ndeny = ['drop']").await;
    let client = server.shake_hands(&client).await;
    let permitted = call(2, "get", json!({}));
    let response = start(client.post(json!([call(1, "drop", json!({})), permitted])));
    let received = server.next().await;
    assert_eq!(received.body, permitted.to_string());
    received.answer(&says(2, "got"));

    let answers = messages(response.await).await;
    assert_eq!(answers[0]["result"]["isError"], true);
    assert_eq!(answers[1], says(2, "got"));
    assert!(server.requests.is_empty());
}

#[tokio::test]
async fn a_session_that_the_server_forgot_is_gone_here_too() {
    let (client, mut server) = gateway("").await;
    let client = server.shake_hands(&client).await;
    let response = start(client.post(call(1, "get", json!({}))));
    server.next().await.reply(404, &[], "");
    assert_eq!(response.await.status(), 404);
    assert_eq!(status(client.post(call(2, "get", json!({})))).await, 404);
    assert!(server.requests.is_empty());
}

fn tool_list(id: &Value) -> Value {
    json!({ "id": id, "result": { "tools": [{ "name": "get", "inputSchema": {} }] } })
}

#[tokio::test]
async fn the_gateways_own_listing_never_shows_to_the_client() {
    let folder = tempfile::tempdir().unwrap();
    let pins = PinFile::new(folder.path().join("pins"));
    let gateway = Gateway::builder(Gate::new(policy(""))).pins(pins).build();
    let mut server = Scripted::start().await;
    let client = Client::of(listener_of(gateway, server.server.clone())).await;

    let response = start(client.modern(call(1, "get", json!({}))));
    server.next().await.reply(503, &[], "");
    let response = response.await;
    assert_eq!(response.status(), 200);
    assert_eq!(messages(response).await[0]["result"]["isError"], true);

    let response = start(client.modern(call(1, "get", json!({}))));
    let listing = server.next().await;
    assert_eq!(listing.headers["mcp-method"], "tools/list");
    let asked: Value = serde_json::from_slice(&listing.body).unwrap();
    let stream = listing.stream();
    let event = format!("id: e1\ndata: {}\n\n", tool_list(&asked["id"]));
    stream.send(event).unwrap();
    server.next().await.answer(&says(1, "got"));
    let body = response.await.text().await.unwrap();
    assert_eq!(body, says(1, "got").to_string());
}

#[tokio::test]
async fn a_client_hears_of_a_hidden_tool_though_the_server_has_no_stream() {
    let live = Replaceable::new(policy(""));
    let gateway = Gateway::builder(Gate::new(live.clone())).build();
    let mut server = Scripted::start().await;
    let client = Client::of(listener_of(gateway, server.server.clone())).await;
    let client = server.shake_hands(&client).await;
    let listed = start(client.post(request(1, "tools/list", json!({}))));
    server.next().await.answer(&tool_list(&json!(1)));
    listed.await;

    let stream = start(client.request(Method::GET));
    server.next().await.reply(405, &[], "");
    let mut stream = stream.await;
    live.replace(policy("[tools]\ndeny = ['get']"));
    read_until(&mut stream, "notifications/tools/list_changed").await;
}
