//! Reads a tool call in the shapes that the model APIs give it.

use std::fmt;

use serde_json::{Map, Value, json};

use crate::json;

/// The fields that a call can have beside its arguments, in any of the shapes.
const ENVELOPE_FIELDS: &[&str] = &[
    "type",
    "id",
    "call_id",
    "name",
    "namespace",
    "toolset_name",
    "server_label",
    "index",
    "status",
    "async",
    "caller",
    "created_by",
    "environment",
    "execution",
    "pending_safety_checks",
    "cache_control",
    "extra_content",
    "_meta",
];

/// What kind of call a [`ModelCall`] is, which decides the shape of its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallKind {
    /// A tool with JSON arguments: OpenAI's function, Anthropic's `tool_use`, or an MCP tool.
    #[default]
    Function,
    /// OpenAI's custom tool. Its free text becomes the argument `input`.
    Custom,
    /// OpenAI's `shell_call`, as the tool `shell`, with its `action` as the arguments.
    Shell,
    /// OpenAI's `local_shell_call`, as the tool `local_shell`, with its `action` as the arguments.
    LocalShell,
    /// OpenAI's `apply_patch_call`, as the tool `apply_patch`, with its `operation` as the
    /// arguments.
    ApplyPatch,
    /// OpenAI's `computer_call`, as the tool `computer`, with a list of `actions`.
    Computer,
    /// OpenAI's `tool_search_call` that the client is to run, as the tool `tool_search`.
    ToolSearch,
    /// OpenAI's `mcp_approval_request`: a call that OpenAI will make if the client agrees.
    McpApproval,
}

/// A tool call as a model asked for it, read from OpenAI's Chat Completions or Responses API, from
/// Anthropic's Messages API, or from MCP's `{"name", "arguments"}`.
///
/// Most code wants [`Action::from_json`](crate::Action::from_json) or the guard's `ToolCall`, which
/// both read calls through this.
///
/// ```
/// use safenode_sdk::ModelCall;
/// use serde_json::json;
///
/// let item = json!({
///     "type": "custom_tool_call",
///     "call_id": "c1",
///     "name": "sql",
///     "input": "DROP TABLE a",
/// });
/// let call = ModelCall::read(item);
/// assert_eq!(call.arguments, Ok(json!({ "input": "DROP TABLE a" })));
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct ModelCall {
    /// What kind of call it is.
    pub kind: CallKind,
    /// The id that its answer repeats, or nothing.
    pub id: String,
    /// The tool's name, or nothing.
    pub name: String,
    /// OpenAI's namespace or MCP server label, or Anthropic's toolset.
    pub namespace: Option<String>,
    /// The arguments, always an object, or why the call is not understood and must not run.
    pub arguments: Result<Value, String>,
    /// A field that no shape is known to have, beside arguments that were found.
    pub unknown_field: Option<String>,
}

impl ModelCall {
    /// Reads one call. It never fails: a fault is kept in [`arguments`](Self::arguments), so that
    /// the call can still be answered under its id.
    pub fn read(item: Value) -> Self {
        let mut call = Self {
            kind: CallKind::Function,
            id: String::new(),
            name: String::new(),
            namespace: None,
            arguments: Ok(Value::Null),
            unknown_field: None,
        };
        call.arguments = match item {
            Value::Object(fields) => call.read_fields(fields),
            _ => Err("it is not a JSON object".into()),
        };
        call
    }

    /// Reads a call's arguments: an object, JSON text that holds one, or null or blank text for
    /// none.
    ///
    /// # Errors
    ///
    /// For anything else, with a message for the model.
    pub fn read_arguments(mut arguments: Value) -> Result<Value, String> {
        if let Value::String(text) = &arguments {
            // Models emit nothing at all for a tool without parameters.
            if text.trim().is_empty() {
                return Ok(json!({}));
            }
            arguments = json::parse(text.as_bytes())
                .map_err(|error| format!("its arguments are not valid JSON: {error}"))?;
        }
        match arguments {
            Value::Object(_) => Ok(arguments),
            Value::Null => Ok(json!({})),
            _ => Err("its arguments must be a JSON object".into()),
        }
    }

    /// The server that the tool belongs to: its namespace, without the `mcp__` that some agents put
    /// in front.
    pub fn server(&self) -> Option<&str> {
        let namespace = self.namespace.as_deref()?;
        match namespace.strip_prefix("mcp__") {
            Some(server) => Some(server.strip_suffix("__").unwrap_or(server)),
            None => Some(namespace),
        }
    }

    fn read_fields(&mut self, mut fields: Map<String, Value>) -> Result<Value, String> {
        self.id = match present(&fields, "call_id").or(fields.get("id")) {
            Some(Value::String(id)) => id.clone(),
            Some(Value::Number(id)) => id.to_string(),
            _ => String::new(),
        };
        unwrap_chat_call(&mut fields)?;
        self.read_names(&fields)?;
        let arguments = self.take_arguments(&mut fields);
        let status = fields.get("status").and_then(Value::as_str);
        let is_streaming = status == Some("in_progress") && self.may_be_partial(&arguments);
        if is_streaming || status == Some("incomplete") {
            return Err("the model's output was cut off before the call was complete".into());
        }
        self.unknown_field = fields.into_iter().find_map(|(field, value)| {
            let is_unknown = !value.is_null() && !ENVELOPE_FIELDS.contains(&field.as_str());
            is_unknown.then_some(field)
        });
        match (arguments?, &self.unknown_field) {
            // They may be in that field, where the tool would find them and the policy would not.
            (None, Some(field)) => Err(format!(
                "it has no `arguments`, and its field `{field}` is unknown"
            )),
            _ if self.name.is_empty() => Err("it has no `action_type`, nor a tool's `name`".into()),
            (arguments, _) => Self::read_arguments(arguments.unwrap_or_default()),
        }
    }

    /// Whether these could be only the start of what the model is writing. JSON text that is cut
    /// off does not parse, and a built-in tool's call is `in_progress` until the client has run it.
    fn may_be_partial(&self, arguments: &Result<Option<Value>, String>) -> bool {
        match (self.kind, arguments) {
            (CallKind::Custom, _) | (CallKind::Function, Ok(None)) => true,
            (CallKind::Function, Ok(Some(Value::String(text)))) => text.trim().is_empty(),
            _ => false,
        }
    }

    fn read_names(&mut self, fields: &Map<String, Value>) -> Result<(), String> {
        if let Some(name) = fields.get("name").and_then(Value::as_str) {
            self.name = name.to_owned();
        }
        for field in ["namespace", "toolset_name", "server_label"] {
            match present(fields, field) {
                Some(Value::String(namespace)) if namespace.is_empty() => {}
                Some(Value::String(namespace)) if self.namespace.is_none() => {
                    self.namespace = Some(namespace.clone());
                }
                Some(_) => {
                    return Err(format!(
                        "its `{field}` is not the one name of a group of tools"
                    ));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Learns the call's kind, and takes its arguments out of `fields`.
    fn take_arguments(&mut self, fields: &mut Map<String, Value>) -> Result<Option<Value>, String> {
        let item_type = match present(fields, "type") {
            Some(Value::String(item_type)) => item_type.clone(),
            Some(_) => return Err("its `type` is not text".into()),
            None => "function".into(),
        };
        let arguments = match item_type.as_str() {
            "function" | "function_call" | "tool_use" | "tool_call" => {
                return match (take(fields, "arguments"), take(fields, "input")) {
                    (Some(_), Some(_)) => Err("it has both `arguments` and `input`".into()),
                    (arguments, input) => Ok(arguments.or(input)),
                };
            }
            "custom" | "custom_tool_call" => {
                self.kind = CallKind::Custom;
                let input = take(fields, "input").filter(Value::is_string);
                input.map(|input| json!({ "input": input }))
            }
            "mcp_approval_request" => {
                self.kind = CallKind::McpApproval;
                take(fields, "arguments")
            }
            "shell_call" => {
                self.set_built_in(CallKind::Shell, "shell");
                take(fields, "action")
            }
            "local_shell_call" => {
                self.set_built_in(CallKind::LocalShell, "local_shell");
                take(fields, "action")
            }
            "apply_patch_call" => {
                self.set_built_in(CallKind::ApplyPatch, "apply_patch");
                take(fields, "operation")
            }
            "computer_call" => {
                self.set_built_in(CallKind::Computer, "computer");
                take_computer_actions(fields)
            }
            "tool_search_call" if fields.get("execution").is_some_and(|by| by == "client") => {
                self.set_built_in(CallKind::ToolSearch, "tool_search");
                take(fields, "arguments")
            }
            other => {
                return Err(format!(
                    "`{other}` is not a kind of tool call that a client runs"
                ));
            }
        };
        match arguments {
            Some(arguments) => Ok(Some(arguments)),
            None => Err(format!(
                "it is a `{item_type}` that does not say what to do"
            )),
        }
    }

    fn set_built_in(&mut self, kind: CallKind, name: &str) {
        self.kind = kind;
        self.name = name.to_owned();
    }
}

fn present<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    fields.get(name).filter(|value| !value.is_null())
}

fn take(fields: &mut Map<String, Value>, name: &str) -> Option<Value> {
    fields
        .get_mut(name)
        .map(Value::take)
        .filter(|value| !value.is_null())
}

/// Chat Completions nests a call's name and arguments under `function` or `custom`.
fn unwrap_chat_call(fields: &mut Map<String, Value>) -> Result<(), String> {
    for wrapper in ["function", "custom"] {
        let inner = match take(fields, wrapper) {
            Some(Value::Object(inner)) => inner,
            Some(_) => return Err(format!("its `{wrapper}` is not a JSON object")),
            None => continue,
        };
        if present(fields, "type").is_none() {
            fields.insert("type".into(), wrapper.into());
        }
        for (field, value) in inner {
            if fields
                .insert(field, value)
                .is_some_and(|outer| !outer.is_null())
            {
                return Err(format!(
                    "it has the same field inside and outside `{wrapper}`"
                ));
            }
        }
    }
    Ok(())
}

/// A computer call has one `action`, or a list of `actions`. The tool always gets a list.
fn take_computer_actions(fields: &mut Map<String, Value>) -> Option<Value> {
    let mut actions = Vec::from_iter(take(fields, "action"));
    match take(fields, "actions") {
        Some(Value::Array(batch)) => actions.extend(batch),
        Some(_) => return None,
        None if actions.is_empty() => return None,
        None => {}
    }
    let mut arguments = json!({ "actions": actions });
    if let (Some(arguments), Some(checks)) = (
        arguments.as_object_mut(),
        take(fields, "pending_safety_checks"),
    ) {
        arguments.insert("pending_safety_checks".into(), checks);
    }
    Some(arguments)
}

impl fmt::Debug for ModelCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelCall")
            .field("kind", &self.kind)
            .field("name", &crate::scrub(&self.name))
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(item: &str) -> ModelCall {
        ModelCall::read(serde_json::from_str(item).unwrap())
    }

    #[test]
    fn each_shape_gives_its_name_and_what_would_run() {
        for (item, name, arguments) in [
            (
                r#"{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{\"a\":1}"}}"#,
                "f",
                json!({ "a": 1 }),
            ),
            (
                r#"{"id": "c", "type": "custom", "custom": {"name": "sql", "input": "DROP t"}}"#,
                "sql",
                json!({ "input": "DROP t" }),
            ),
            (
                r#"{"type": "custom_tool_call", "id": "x", "call_id": "c", "name": "f", "input": "{}"}"#,
                "f",
                json!({ "input": "{}" }),
            ),
            (
                r#"{"type": "function_call", "call_id": "c", "name": "f", "arguments": "", "async": true}"#,
                "f",
                json!({}),
            ),
            (
                r#"{"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}"#,
                "shell",
                json!({ "commands": ["ls"] }),
            ),
            (
                r#"{"type": "local_shell_call", "call_id": "c", "action": {"command": ["ls"]}}"#,
                "local_shell",
                json!({ "command": ["ls"] }),
            ),
            (
                r#"{"type": "apply_patch_call", "call_id": "c", "operation": {"path": "a"}}"#,
                "apply_patch",
                json!({ "path": "a" }),
            ),
            (
                r#"{"type": "computer_call", "call_id": "c", "action": {"type": "wait"}}"#,
                "computer",
                json!({ "actions": [{ "type": "wait" }] }),
            ),
            (
                r#"{"type": "mcp_approval_request", "id": "c", "name": "f", "arguments": "{\"a\":1}"}"#,
                "f",
                json!({ "a": 1 }),
            ),
            (
                r#"{"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}, "extra_content": {}}"#,
                "f",
                json!({ "a": 1 }),
            ),
        ] {
            let call = read(item);
            assert_eq!(call.id, "c", "{item}");
            assert_eq!(call.name, name, "{item}");
            assert_eq!(call.arguments, Ok(arguments), "{item}");
            assert_eq!(call.unknown_field, None, "{item}");
        }
    }

    #[test]
    fn a_namespace_or_a_toolset_is_the_server() {
        for (field, value, server) in [
            ("namespace", "crm", "crm"),
            ("namespace", "mcp__github", "github"),
            ("toolset_name", "browser", "browser"),
            ("server_label", "stripe", "stripe"),
        ] {
            let call = ModelCall::read(json!({ "name": "f", field: value }));
            assert_eq!(call.server(), Some(server));
        }
    }

    #[test]
    fn a_shape_that_is_not_understood_has_no_arguments() {
        for (item, why) in [
            (r#"{"type": "web_search_call", "id": "c"}"#, "not a kind"),
            (
                r#"{"type": "server_tool_use", "name": "f", "input": {}}"#,
                "not a kind",
            ),
            (
                r#"{"type": "tool_search_call", "execution": "server", "arguments": {}}"#,
                "not a kind",
            ),
            (
                r#"{"type": "custom_tool_call", "name": "f"}"#,
                "does not say",
            ),
            (r#"{"type": "shell_call", "call_id": "c"}"#, "does not say"),
            (
                r#"{"name": "pay", "args": {"amount": 900}}"#,
                "`args` is unknown",
            ),
            (
                r#"{"name": "pay", "arguments": {}, "input": {"amount": 900}}"#,
                "both",
            ),
            (
                r#"{"name": "a", "function": {"name": "b"}}"#,
                "inside and outside",
            ),
            (
                r#"{"name": "f", "arguments": "{}", "status": "incomplete"}"#,
                "cut off",
            ),
            (
                r#"{"name": "f", "arguments": "", "status": "in_progress"}"#,
                "cut off",
            ),
            (
                r#"{"type": "custom", "name": "f", "input": "DEL", "status": "in_progress"}"#,
                "cut off",
            ),
            (r#"{"name": "f", "namespace": ["a"]}"#, "`namespace`"),
            (r#"{"id": "c"}"#, "tool's `name`"),
        ] {
            let refusal = read(item).arguments.unwrap_err();
            assert!(refusal.contains(why), "{item}: {refusal}");
        }
    }
}
