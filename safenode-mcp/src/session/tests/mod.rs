//! The session, with the test playing both the client and the server.

mod lists;
mod questions;
mod results;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use safenode_local::TomlPolicy;
use safenode_sdk::store::MemoryStore;
use safenode_sdk::{EndEvent, Event, Gate, GateBuilder, Observer, Replaceable};
use serde_json::{Value, json};

use super::{Link, Session, wire};
use crate::{Gateway, GatewayBuilder, RunName, lock};

#[derive(Default)]
struct Wires {
    to_client: Mutex<VecDeque<Vec<u8>>>,
    to_server: Mutex<VecDeque<Vec<u8>>>,
}

impl Link for Wires {
    fn forward(&self, message: Vec<u8>, _: bool) {
        lock(&self.to_server).push_back(message);
    }

    fn answer(&self, message: Vec<u8>) {
        lock(&self.to_client).push_back(message);
    }

    fn tell_client(&self, message: Vec<u8>) {
        self.answer(message);
    }

    fn ask_server(&self, message: Vec<u8>) {
        self.forward(message, true);
    }
}

/// One word for each decision and each ending.
#[derive(Clone, Default)]
struct Record(Arc<Mutex<Vec<String>>>);

impl Observer for Record {
    fn observe(&self, event: &Event<'_>) {
        let cause = event.outcome.cause();
        lock(&self.0).push(cause.map_or("permitted".into(), |cause| cause.to_string()));
    }

    fn observe_end(&self, event: &EndEvent<'_>) {
        lock(&self.0).push(event.ending.to_string());
    }
}

struct Rig {
    gateway: Gateway,
    session: Session,
    wires: Arc<Wires>,
    policy: Replaceable,
    record: Record,
}

fn policy(rules: &str) -> TomlPolicy {
    TomlPolicy::from_toml(format!("version = 1\n{rules}")).unwrap()
}

impl Rig {
    fn new(rules: &str) -> Self {
        Self::with(rules, |gate| gate, |gateway| gateway)
    }

    fn with(
        rules: &str,
        change_gate: impl FnOnce(GateBuilder) -> GateBuilder,
        change_gateway: impl FnOnce(GatewayBuilder) -> GatewayBuilder,
    ) -> Self {
        let policy = Replaceable::new(policy(rules));
        let record = Record::default();
        let gate = Gate::builder(policy.clone())
            .store(MemoryStore::new())
            .observer(record.clone());
        let gateway = Gateway::builder(change_gate(gate).build()).server_name("desk");
        let gateway = change_gateway(gateway).build();
        Self {
            session: gateway.session(RunName::MadeUp),
            gateway,
            wires: Arc::default(),
            policy,
            record,
        }
    }

    /// Sends as the client, and lets the gateway do all that it can.
    async fn send(&self, message: Value) {
        let session = self.session.clone();
        let wires = Arc::clone(&self.wires);
        tokio::spawn(async move { session.from_client(wire::bytes(&message), &*wires).await });
        settle().await;
    }

    /// Sends as the server, and gives what the client gets.
    async fn reply(&self, message: Value) -> Value {
        let delivered = self.session.from_server(wire::bytes(&message)).await;
        settle().await;
        delivered.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
    }

    /// Gives the server's `result` for a request that must reach it.
    async fn exchange(&self, request: Value, result: Value) -> Value {
        let id = request["id"].clone();
        self.send(request).await;
        assert_eq!(self.at_server()["id"], id, "{}", self.at_client());
        self.reply(json!({ "id": id, "result": result })).await["result"].take()
    }

    async fn initialize(&self, revision: &str, capabilities: Value) -> Value {
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities });
        let request = json!({ "id": 0, "method": "initialize", "params": params });
        let result = json!({ "protocolVersion": revision, "capabilities": { "tools": {} } });
        self.exchange(request, result).await
    }

    /// The next message of the gateway's own, or null.
    fn at_client(&self) -> Value {
        next(&self.wires.to_client)
    }

    fn at_server(&self) -> Value {
        next(&self.wires.to_server)
    }

    fn recorded(&self) -> String {
        lock(&self.record.0).join(" ")
    }
}

fn next(queue: &Mutex<VecDeque<Vec<u8>>>) -> Value {
    let message = lock(queue).pop_front();
    message.map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
}

/// The clock is paused, so this returns once no task can go on.
async fn settle() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    let params = json!({ "name": tool, "arguments": arguments });
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
}

fn with_param(mut request: Value, key: &str, value: Value) -> Value {
    request["params"][key] = value;
    request
}

/// The request as a client of 2026-07-28 that can ask its user would send it.
fn stateless(request: Value) -> Value {
    let meta = json!({
        wire::PROTOCOL_VERSION: "2026-07-28",
        wire::CLIENT_CAPABILITIES: { "elicitation": {} },
    });
    with_param(request, "_meta", meta)
}

fn text_result(text: &str) -> Value {
    json!({ "content": [wire::text_block(text)] })
}

fn text_of(answer: &Value) -> &str {
    let text = wire::text_at(answer, "/result/content/0/text");
    text.or(wire::text_at(answer, "/error/message")).unwrap()
}
