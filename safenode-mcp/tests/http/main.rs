//! The listener, on real sockets, in front of servers that each test scripts.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "test code")]

#[cfg(unix)]
mod command;
mod door;
mod remote;

use std::convert::Infallible;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method};
use futures_util::stream;
use reqwest::{RequestBuilder, Response};
use safenode_local::TomlPolicy;
use safenode_mcp::http::{Listener, ListenerBuilder, RemoteServer};
use safenode_mcp::{Gateway, Server};
use safenode_sdk::Gate;
use safenode_sdk::store::MemoryStore;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

const MODERN: &str = "2026-07-28";
const MASKS: &str = r#"
[results]
mask = ["email"]
restore = { send = ["email"] }
"#;
const ADDRESS: &str = "nora.vik@example.org";

fn token_of(caller: &str) -> String {
    format!("made-up-token-of-{caller}")
}

fn policy(rules: &str) -> TomlPolicy {
    TomlPolicy::from_toml(format!("version = 1\n{rules}")).unwrap()
}

fn listener(rules: &str, server: impl Into<Server>) -> ListenerBuilder {
    let gate = Gate::builder(policy(rules)).store(MemoryStore::new());
    listener_of(Gateway::builder(gate.build()).build(), server)
}

/// A listener for the callers `ana` and `ben`.
fn listener_of(gateway: Gateway, server: impl Into<Server>) -> ListenerBuilder {
    Listener::builder(gateway, server)
        .caller("ana", &token_of("ana"))
        .caller("ben", &token_of("ben"))
}

#[derive(Clone)]
struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
    session: Option<String>,
}

impl Client {
    /// Starts the listener, and calls it as `ana`.
    async fn of(listener: ListenerBuilder) -> Self {
        let listener = listener.bind().await.unwrap();
        let client = Self::at(listener.url());
        tokio::spawn(listener.serve(std::future::pending()));
        client
    }

    fn at(url: String) -> Self {
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        Self {
            http: http.build().unwrap(),
            url,
            token: token_of("ana"),
            session: None,
        }
    }

    fn as_caller(&self, caller: &str) -> Self {
        Self {
            token: token_of(caller),
            ..self.clone()
        }
    }

    fn in_session(&self, initialized: &Response) -> Self {
        let id = initialized.headers()["mcp-session-id"].to_str().unwrap();
        Self {
            session: Some(id.to_owned()),
            ..self.clone()
        }
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let request = self.http.request(method, &self.url);
        let request = request.bearer_auth(&self.token);
        match &self.session {
            Some(id) => request.header("mcp-session-id", id),
            None => request,
        }
    }

    fn post(&self, body: impl ToString) -> RequestBuilder {
        self.request(Method::POST)
            .header("content-type", "application/json")
            .body(body.to_string())
    }

    /// A request of 2026-07-28, with its headers.
    fn modern(&self, mut message: Value) -> RequestBuilder {
        let meta = &mut message["params"]["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        let request = self
            .post(&message)
            .header("mcp-protocol-version", MODERN)
            .header("mcp-method", message["method"].as_str().unwrap());
        match message["params"]["name"].as_str() {
            Some(name) => request.header("mcp-name", name),
            None => request,
        }
    }
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    request(
        id,
        "tools/call",
        json!({ "name": tool, "arguments": arguments }),
    )
}

fn initialize() -> Value {
    request(0, "initialize", json!({ "protocolVersion": "2025-11-25" }))
}

fn says(id: u32, text: &str) -> Value {
    json!({ "id": id, "result": { "content": [{ "type": "text", "text": text }] } })
}

/// Sends a request now, so that the test can play the server meanwhile.
fn start(request: RequestBuilder) -> impl Future<Output = Response> {
    let sending = tokio::spawn(request.send());
    async { sending.await.unwrap().unwrap() }
}

async fn status(request: RequestBuilder) -> u16 {
    start(request).await.status().as_u16()
}

/// The messages of a response, which is plain or a stream.
async fn messages(response: Response) -> Vec<Value> {
    let body = response.text().await.unwrap();
    if let Ok(message) = serde_json::from_str(&body) {
        return vec![message];
    }
    let data = body.lines().filter_map(|line| line.strip_prefix("data: "));
    data.filter_map(|data| serde_json::from_str(data).ok())
        .collect()
}

async fn answer(request: RequestBuilder) -> Value {
    messages(start(request).await).await.pop().unwrap()
}

/// Reads a stream until `wanted` has come.
async fn read_until(response: &mut Response, wanted: &str) -> String {
    let mut text = String::new();
    while !text.contains(wanted) {
        let chunk = response.chunk().await.unwrap().unwrap();
        text.push_str(str::from_utf8(&chunk).unwrap());
    }
    text
}

/// An HTTP server that hands each request to the test.
struct Scripted {
    server: RemoteServer,
    requests: mpsc::UnboundedReceiver<Received>,
}

struct Received {
    method: Method,
    headers: HeaderMap,
    body: Bytes,
    reply: oneshot::Sender<axum::response::Response>,
}

impl Scripted {
    async fn start() -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let handler = move |method, headers, body| async move {
            let (reply, response) = oneshot::channel();
            let received = Received {
                method,
                headers,
                body,
                reply,
            };
            let _ = sender.send(received);
            response.await.unwrap_or_default()
        };
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", socket.local_addr().unwrap());
        let app = axum::Router::new().fallback(handler);
        tokio::spawn(axum::serve(socket, app).into_future());
        let server = RemoteServer::builder(url).bearer_token(&token_of("gateway"));
        Self {
            server: server.build().unwrap(),
            requests,
        }
    }

    async fn next(&mut self) -> Received {
        let next = timeout(Duration::from_secs(30), self.requests.recv());
        next.await.unwrap().unwrap()
    }

    /// Starts a legacy session, which this server calls `theirs`.
    async fn shake_hands(&mut self, client: &Client) -> Client {
        let response = start(client.post(initialize()));
        let result = json!({ "id": 0, "result": { "protocolVersion": "2025-06-18" } });
        let headers = [("mcp-session-id", "theirs")];
        self.next().await.reply(200, &headers, result.to_string());
        client.in_session(&response.await)
    }
}

impl Received {
    fn reply(self, status: u16, headers: &[(&str, &str)], body: impl Into<Body>) {
        let mut response = axum::http::Response::builder().status(status);
        for (name, value) in headers {
            response = response.header(*name, *value);
        }
        self.reply
            .send(response.body(body.into()).unwrap())
            .unwrap();
    }

    fn answer(self, message: &Value) {
        let headers = [("content-type", "application/json")];
        self.reply(200, &headers, message.to_string());
    }

    /// Opens a stream, which lasts as long as the sender.
    fn stream(self) -> mpsc::UnboundedSender<String> {
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let pieces = stream::poll_fn(move |context| {
            let piece = pieces.poll_recv(context);
            piece.map(|piece| piece.map(Ok::<String, Infallible>))
        });
        let headers = [("content-type", "text/event-stream")];
        self.reply(200, &headers, Body::from_stream(pieces));
        sender
    }
}
