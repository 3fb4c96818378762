//! A client's call, split into what it asks for and what differs from one round to the next.

use std::sync::Arc;

use safenode_sdk::{Id, json};
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::frame::{self, CALL_TOOL, Members};
use super::held::Held;
use super::wire;

/// What a call asks for. It is the same in each of the call's rounds.
pub(super) struct Target {
    conversation: Id,
    pub method: &'static str,
    /// The tool's name, or the resource's URI.
    pub name: String,
    pub arguments: Arc<Value>,
    /// The other parameters, but for `_meta` and the round's own.
    pub more: Members,
    _room: OwnedSemaphorePermit,
}

/// What a client adds to a call when it sends it again with the input that was asked for.
#[derive(Clone, Default)]
pub(super) struct Input {
    pub state: Option<Value>,
    pub responses: Option<Value>,
}

pub(super) struct Request {
    pub id: Value,
    pub target: Arc<Target>,
    pub meta: Option<Value>,
    pub input: Input,
    /// The action's payload with its placeholders restored, if it had any.
    pub restored: Option<Arc<Value>>,
    /// The client's bytes, for as long as they are what the server should get.
    pub unchanged: Option<Vec<u8>>,
}

impl Target {
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.conversation == other.conversation
            && self.method == other.method
            && self.name == other.name
            && self.more == other.more
            && self.arguments == other.arguments
    }

    pub fn is_tool_call(&self) -> bool {
        self.method == CALL_TOOL
    }
}

impl Request {
    /// `None` if the gateway holds too much already.
    pub fn new(call: frame::Call, bytes: Vec<u8>, conversation: Id, held: &Held) -> Option<Self> {
        let mut more = call.params;
        let mut size = bytes.len() + json::memory_size(&call.arguments);
        for param in more.values() {
            size += json::memory_size(param);
        }
        let meta = more.remove("_meta");
        let input = Input {
            state: more.remove("requestState"),
            responses: more.remove("inputResponses"),
        };
        let target = Target {
            conversation,
            method: call.method,
            name: call.name,
            arguments: Arc::new(call.arguments),
            more,
            _room: held.room_for(size)?,
        };
        Some(Self {
            id: call.id,
            target: Arc::new(target),
            meta,
            input,
            restored: None,
            unchanged: Some(bytes),
        })
    }

    pub fn meta(&self, key: &str) -> Option<&Value> {
        self.meta.as_ref()?.get(key)
    }

    /// Whether it is of the revision 2026-07-28 or a later one, in which each request stands alone.
    pub fn is_stateless(&self) -> bool {
        self.meta(wire::PROTOCOL_VERSION).is_some()
    }

    /// Whether the client expects a task in return, and could not read a tool's result.
    pub fn expects_task(&self) -> bool {
        let task = self.target.more.get("task");
        !self.is_stateless() && task.is_some_and(Value::is_object)
    }

    /// The tool's name or the resource's URI, as the server will get it.
    pub fn name(&self) -> &str {
        let restored = self
            .restored
            .as_ref()
            .filter(|_| !self.target.is_tool_call());
        let uri = restored.and_then(|payload| wire::text_at(payload, "/uri"));
        uri.unwrap_or(&self.target.name)
    }

    /// The arguments that the server will get.
    pub fn arguments(&self) -> &Arc<Value> {
        let restored = self
            .restored
            .as_ref()
            .filter(|_| self.target.is_tool_call());
        restored.unwrap_or(&self.target.arguments)
    }

    pub fn set_restored(&mut self, arguments: Arc<Value>) {
        self.restored = Some(arguments);
        self.unchanged = None;
    }

    pub fn set_input(&mut self, input: Input) {
        self.input = input;
        self.unchanged = None;
    }

    /// The call as it is now, for when the client's own bytes will not do.
    pub fn rewritten(&self) -> Vec<u8> {
        let target = &self.target;
        let mut params = Members::new();
        let field = frame::name_field(target.method);
        params.insert(field.into(), self.name().into());
        if !self.arguments().is_null() {
            params.insert("arguments".into(), Value::clone(self.arguments()));
        }
        params.extend(target.more.clone());
        for (key, value) in [
            ("requestState", &self.input.state),
            ("inputResponses", &self.input.responses),
            ("_meta", &self.meta),
        ] {
            if let Some(value) = value {
                params.insert(key.into(), value.clone());
            }
        }
        wire::request(&self.id, target.method, &params.into())
    }
}
