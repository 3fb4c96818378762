//! A tool call as a model asked for it.

use std::fmt;
use std::sync::Arc;

use safenode_sdk::{CallKind, Caller, ModelCall, Permit, Tool};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::ReplyTo;
use crate::masking::MaskedCall;

/// A tool's name and arguments. Making one never fails: bad arguments block the call, with a
/// message for the model.
///
/// It serialises, **unredacted**, as `{"id", "name", "namespace", "arguments"}`.
///
/// ```
/// use safenode_guard::ToolCall;
/// use serde_json::json;
///
/// let block = json!({ "type": "tool_use", "id": "t1", "name": "pay", "input": { "amount": 40 } });
/// let call = ToolCall::from_anthropic(&block);
/// assert_eq!(call.name(), "pay");
/// assert_eq!(call.arguments()["amount"], 40);
/// ```
#[derive(Clone)]
pub struct ToolCall {
    kind: CallKind,
    id: String,
    name: String,
    namespace: Option<String>,
    pub(crate) other_name: Option<String>,
    pub(crate) arguments: Arc<Value>,
    pub(crate) context: Vec<(String, Value)>,
    /// Why the call cannot be checked.
    pub(crate) fault: Option<String>,
    /// Set once a run has the call.
    pub(crate) caller: Option<Caller>,
    pub(crate) permit: Option<Permit>,
    /// Set if its result is to be masked.
    pub(crate) masked: Option<Arc<MaskedCall>>,
}

impl ToolCall {
    /// A call whose arguments are an object. Null stands for none, and a string is read as JSON
    /// text.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self::with_arguments(name.into(), ModelCall::read_arguments(arguments))
    }

    /// A call whose arguments are the JSON text that a model emitted. A key given twice is refused.
    pub fn from_json(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self::new(name, Value::String(arguments.into()))
    }

    /// A call whose arguments are a type of your own.
    pub fn from_args(name: impl Into<String>, arguments: &impl Serialize) -> Self {
        match serde_json::to_value(arguments) {
            Ok(arguments) => Self::new(name, arguments),
            Err(error) => {
                let why = format!("its arguments cannot be written as JSON: {error}");
                Self::with_arguments(name.into(), Err(why))
            }
        }
    }

    /// Reads an item of OpenAI's `tool_calls`, or a call among its Responses API's output. Each
    /// [`CallKind`] says what its name and arguments are. Any other item is blocked.
    pub fn from_openai(call: &Value) -> Self {
        ModelCall::read(call.clone()).into()
    }

    /// Reads one of Anthropic's `tool_use` blocks. Any other block is blocked.
    pub fn from_anthropic(block: &Value) -> Self {
        ModelCall::read(block.clone()).into()
    }

    fn with_arguments(name: String, arguments: Result<Value, String>) -> Self {
        let (arguments, fault) = split(arguments);
        Self {
            kind: CallKind::Function,
            id: String::new(),
            name,
            namespace: None,
            other_name: None,
            arguments,
            context: Vec::new(),
            fault,
            caller: None,
            permit: None,
            masked: None,
        }
    }

    /// Sets the id that the model gave the call, which its answer and its record repeat.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Adds another spelling of the tool's name. Name patterns match either.
    #[must_use]
    pub fn also_named(mut self, name: impl Into<String>) -> Self {
        self.other_name = Some(name.into());
        self
    }

    /// Adds to the context that the policies see.
    pub fn set_context(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.context.push((key.into(), value.into()));
    }

    /// Replaces the arguments, as [`new`](Self::new) reads them.
    pub fn set_arguments(&mut self, arguments: Value) {
        (self.arguments, self.fault) = split(ModelCall::read_arguments(arguments));
    }

    /// Takes on what an async hook made of the call. It stays in its run.
    pub(crate) fn update(&mut self, mut changed: Self) {
        changed.caller = self.caller.take();
        changed.masked = self.masked.take();
        *self = changed;
    }

    /// The arguments, for a before hook to change in place.
    pub fn arguments_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.arguments)
    }

    /// The model's id for the call, or nothing.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// OpenAI's namespace or MCP server label, or Anthropic's toolset.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// What kind of call it is.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The unredacted arguments. Inside a tool, they are exactly what was checked.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// Takes the arguments.
    pub fn into_arguments(self) -> Value {
        Arc::unwrap_or_clone(self.arguments)
    }

    /// A value that was [set on the call](Self::set_context), or else on its run, such as `user_id`
    /// or `org_id`.
    pub fn context(&self, key: &str) -> Option<&Value> {
        match self.context.iter().rfind(|(existing, _)| existing == key) {
            Some((_, value)) => Some(value),
            None => self.caller.as_ref()?.get(key),
        }
    }

    /// The run's id, user and context, for a request that the tool makes.
    pub fn caller(&self) -> Caller {
        let caller = self.caller.clone().unwrap_or_default();
        match &self.permit {
            Some(permit) => caller.within(permit),
            None => caller,
        }
    }

    /// The permit, once the call has one: inside the tool and in after hooks.
    pub fn permit(&self) -> Option<&Permit> {
        self.permit.as_ref()
    }

    /// What a [`ToolResult`](crate::ToolResult) needs in order to answer this call.
    pub fn reply_to(&self) -> ReplyTo {
        self.into()
    }
}

/// The arguments to hold, which are empty beside a fault.
fn split(arguments: Result<Value, String>) -> (Arc<Value>, Option<String>) {
    match arguments {
        Ok(arguments) => (Arc::new(arguments), None),
        Err(why) => (Arc::new(Value::Object(Map::new())), Some(why)),
    }
}

impl From<ModelCall> for ToolCall {
    fn from(read: ModelCall) -> Self {
        let server = read.server().map(String::from);
        let mut call = Self::with_arguments(read.name, read.arguments).with_id(read.id);
        call.kind = read.kind;
        if let Some(server) = server {
            call.set_context("server_name", server);
        }
        if let Some(namespace) = &read.namespace {
            call.set_context("tool_namespace", namespace.as_str());
        }
        call.namespace = read.namespace;
        call
    }
}

#[derive(Serialize)]
struct Written<'a> {
    id: &'a str,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Value>,
    /// In place of the arguments, so that a broken call is not read back as one with none.
    #[serde(skip_serializing_if = "Option::is_none")]
    invalid: Option<&'a str>,
}

impl Serialize for ToolCall {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = Written {
            id: &self.id,
            name: &self.name,
            namespace: self.namespace(),
            arguments: self.fault.is_none().then_some(self.arguments()),
            invalid: self.fault.as_deref(),
        };
        written.serialize(serializer)
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A tool prints its name redacted, and nothing else.
        f.debug_tuple("ToolCall")
            .field(&Tool::named(&self.name))
            .finish()
    }
}
