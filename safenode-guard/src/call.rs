//! A tool call as a model asked for it.

use std::fmt;
use std::sync::Arc;

use safenode_sdk::json;
use safenode_sdk::{Action, Permit};
use serde::Serialize;
use serde_json::Value;

/// A tool's name and arguments. Making one never fails: bad arguments block the call, with a message for the model.
#[derive(Clone)]
pub struct ToolCall {
    id: String,
    name: String,
    pub(crate) other_name: Option<String>,
    pub(crate) arguments: Arc<Value>,
    pub(crate) context: Vec<(String, Value)>,
    /// Why the call cannot be checked.
    pub(crate) fault: Option<String>,
    pub(crate) permit: Option<Permit>,
}

impl ToolCall {
    /// A call whose arguments are an object. Null stands for none, and a string is read as JSON text.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        let (id, other_name, context, arguments_to_come) = Default::default();
        let mut call = Self {
            id,
            name: name.into(),
            other_name,
            arguments: arguments_to_come,
            context,
            fault: None,
            permit: None,
        };
        call.set_arguments(arguments);
        call
    }

    /// A call whose arguments are the JSON text that a model emitted. A key given twice is refused.
    pub fn from_json(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self::new(name, Value::String(arguments.into()))
    }

    /// A call whose arguments are a type of your own.
    pub fn from_args(name: impl Into<String>, arguments: &impl Serialize) -> Self {
        match serde_json::to_value(arguments) {
            Ok(arguments) => Self::new(name, arguments),
            Err(error) => Self {
                fault: Some(format!("its arguments cannot be written as JSON: {error}")),
                ..Self::new(name, Value::Null)
            },
        }
    }

    /// Reads an item of OpenAI's `tool_calls`, or a `function_call` of its Responses API.
    pub fn from_openai(call: &Value) -> Self {
        Self::from_fields(
            call.get("function").unwrap_or(call),
            "arguments",
            call.get("call_id").or(call.get("id")),
        )
    }

    /// Reads one of Anthropic's `tool_use` blocks.
    pub fn from_anthropic(block: &Value) -> Self {
        Self::from_fields(block, "input", block.get("id"))
    }

    fn from_fields(call: &Value, arguments: &str, id: Option<&Value>) -> Self {
        let name = call.get("name").and_then(Value::as_str).unwrap_or_default();
        Self::new(name, call.get(arguments).cloned().unwrap_or_default())
            .with_id(id.and_then(Value::as_str).unwrap_or_default())
    }

    /// Sets the id that the model gave the call, which its answer repeats.
    #[must_use]
    pub fn with_id(self, id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..self
        }
    }

    /// Adds another spelling of the tool's name, such as `mcp__github__delete_file`. Name patterns match either.
    #[must_use]
    pub fn also_named(self, name: impl Into<String>) -> Self {
        Self {
            other_name: Some(name.into()),
            ..self
        }
    }

    /// Adds to the context that the policies see.
    pub fn set_context(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.context.push((key.into(), value.into()));
    }

    /// Replaces the arguments, as [`new`](Self::new) reads them.
    pub fn set_arguments(&mut self, arguments: Value) {
        let arguments = match arguments {
            // Models emit nothing at all for a tool without parameters.
            Value::String(text) if text.trim().is_empty() => Ok(Value::Null),
            Value::String(text) => json::parse(text.as_bytes())
                .map_err(|error| format!("its arguments are not valid JSON: {error}")),
            other => Ok(other),
        };
        let empty = || Arc::new(Value::Object(serde_json::Map::new()));
        (self.arguments, self.fault) = match arguments {
            Ok(object @ Value::Object(_)) => (Arc::new(object), None),
            Ok(Value::Null) => (empty(), None),
            Ok(_) => (empty(), Some("its arguments must be a JSON object".into())),
            Err(why) => (empty(), Some(why)),
        };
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

    /// The unredacted arguments. Inside a tool, they are exactly what was checked.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// Takes the arguments.
    pub fn into_arguments(self) -> Value {
        Arc::unwrap_or_clone(self.arguments)
    }

    /// The permit, once the call has one: inside the tool and in after hooks.
    pub fn permit(&self) -> Option<&Permit> {
        self.permit.as_ref()
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // An action prints its name redacted, and nothing else.
        f.debug_tuple("ToolCall")
            .field(&Action::new(&self.name))
            .finish()
    }
}
