//! An action's JSON form. `check`, `serve`, `hook` and `mcp` all read it here, so that a tool has
//! one identity in all of them.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::{Action, Tool};
use crate::ModelCall;

const ACTION_FIELDS: &[&str] = &[
    "action_type",
    "payload",
    "context",
    "agent_id",
    "call_id",
    "also_named",
];

type Fields = Map<String, Value>;

impl Action {
    /// Reads an action, a tool call or a hook's event. What cannot be read gives an
    /// [invalid](Self::invalid) action, which a gate blocks and records.
    ///
    /// | form | fields |
    /// |---|---|
    /// | an action | `action_type`, `payload`, `context`, `agent_id`, `call_id`, `also_named` |
    /// | a tool call | any shape that [`ModelCall`] reads, and `context` |
    /// | a coding agent's event | `tool_name`, `tool_input`, `tool_use_id`, `session_id`, `cwd` |
    ///
    /// In the first two, an unknown field is refused, since a misspelt `payload` would leave
    /// nothing to judge. A call's type is the tool's own name, and its server goes into the
    /// context.
    ///
    /// ```
    /// use safenode_sdk::Action;
    /// use serde_json::json;
    ///
    /// let action = Action::from_json(json!({
    ///     "name": "mcp__github__delete_file",
    ///     "arguments": {},
    /// }));
    /// assert_eq!(action.name(), "delete_file");
    /// assert_eq!(action.get_context()["server_name"], "github");
    /// ```
    pub fn from_json(value: Value) -> Self {
        let Value::Object(fields) = value else {
            return Self::new("").invalid("it is not a JSON object");
        };
        let has = |field: &str| fields.contains_key(field);
        if has("action_type") {
            read_action(fields)
        } else if has("tool_name") && has("tool_input") && !has("arguments") {
            read_event(fields)
        } else {
            read_call(fields)
        }
    }

    /// A call of the tool with this name, which may be a host's qualified one.
    fn of_tool(given: &str, server: Option<&str>) -> Self {
        let tool = Tool::new(given, server);
        let action = Self::new(tool.name()).tool(tool.name());
        match tool.server() {
            Some(server) => action.server(server),
            None => action,
        }
    }

    /// Adds each value of `context`, but for the keys that the action has already.
    fn fill_context(mut self, context: Fields) -> Self {
        for (key, value) in context {
            if !self.context.contains_key(&key) {
                self.set_context(key, value);
            }
        }
        self
    }
}

fn read_action(mut fields: Fields) -> Action {
    let name = fields.get("action_type").and_then(Value::as_str);
    let action = Action::new(name.unwrap_or_default());
    if let Some(field) = fields
        .keys()
        .find(|field| !ACTION_FIELDS.contains(&field.as_str()))
    {
        let known = ACTION_FIELDS.join(", ");
        return action.invalid(format_args!("its field `{field}` is unknown; use {known}"));
    }
    let name = action.name.clone();
    fill_action(action, &mut fields).unwrap_or_else(|why| Action::new(name).invalid(why))
}

fn fill_action(mut action: Action, fields: &mut Fields) -> Result<Action, String> {
    let context = take_context(fields)?;
    if let Some(tool) = text(&context, "tool_name")? {
        action = action.tool(tool);
    }
    if let Some(aliases) = fields.get("also_named") {
        let aliases: Vec<String> = serde_json::from_value(aliases.clone())
            .map_err(|_| "its `also_named` is not a list of names")?;
        if action.tool_names.is_empty() {
            action.tool_names.push(action.name.clone());
        }
        action.tool_names.extend(aliases);
    }
    if let Some(agent_id) = text(fields, "agent_id")? {
        action = action.agent_id(agent_id);
    }
    if let Some(call_id) = text(fields, "call_id")? {
        action = action.call_id(call_id);
    }
    let payload = fields.get_mut("payload").map(Value::take);
    Ok(action
        .fill_context(context)
        .payload_json(payload.unwrap_or_default()))
}

fn read_call(mut fields: Fields) -> Action {
    let context = take_context(&mut fields);
    let call = ModelCall::read(Value::Object(fields));
    let context = match context {
        Ok(context) => context,
        Err(why) => return Action::new(call.name).invalid(why),
    };
    let stated_server = context.get("server_name").and_then(Value::as_str);
    let mut action = Action::of_tool(&call.name, call.server().or(stated_server));
    if let Some(namespace) = &call.namespace {
        action = action.context("tool_namespace", namespace);
    }
    action = action.fill_context(context).call_id(call.id);
    match (call.arguments, call.unknown_field) {
        (Err(why), _) => action.invalid(why),
        (Ok(_), Some(field)) => action.invalid(format_args!(
            "its field `{field}` is unknown; a call has `name`, `arguments` and `context`"
        )),
        (Ok(arguments), None) => action.payload_json(arguments),
    }
}

/// Hosts keep adding fields to their events, so unknown ones are passed over.
fn read_event(mut event: Fields) -> Action {
    let arguments = event.get_mut("tool_input").map(Value::take);
    let field = |name: &str| event.get(name).and_then(Value::as_str);
    let name = field("tool_name").unwrap_or_default();

    // The server's own name says where the qualified name is split, if it is the one in there.
    let stated_server = event
        .get("mcp_server")
        .and_then(|server| server.get("name")?.as_str());
    let server = stated_server.filter(|server| Tool::new(name, Some(server)).name() != name);

    let mut action =
        Action::of_tool(name, server).call_id(field("tool_use_id").unwrap_or_default());
    for key in ["session_id", "cwd"] {
        if let Some(value) = field(key) {
            action = action.context(key, value);
        }
    }
    match ModelCall::read_arguments(arguments.unwrap_or_default()) {
        Ok(arguments) => action.payload_json(arguments),
        Err(why) => action.invalid(why),
    }
}

fn take_context(fields: &mut Fields) -> Result<Fields, String> {
    match fields.remove("context") {
        Some(Value::Object(context)) => Ok(context),
        None | Some(Value::Null) => Ok(Map::new()),
        Some(_) => Err("its `context` is not a JSON object".into()),
    }
}

fn text<'a>(fields: &'a Fields, name: &str) -> Result<Option<&'a str>, String> {
    match fields.get(name) {
        Some(Value::String(text)) => Ok(Some(text)),
        None | Some(Value::Null) => Ok(None),
        Some(_) => Err(format!("its `{name}` is not text")),
    }
}

#[derive(Serialize)]
struct Written<'a> {
    action_type: &'a str,
    payload: &'a Value,
    context: &'a Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    also_named: &'a [String],
    /// No reader knows this field, so an invalid action is still invalid when it is read back.
    #[serde(skip_serializing_if = "Option::is_none")]
    invalid: Option<String>,
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = Written {
            action_type: &self.name,
            payload: &self.payload,
            context: &self.context,
            agent_id: self.get_agent_id(),
            call_id: self.get_call_id(),
            also_named: self.tool_names.get(1..).unwrap_or_default(),
            invalid: self.fault.as_ref().map(ToString::to_string),
        };
        written.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_of_one_call_gives_one_tool() {
        let arguments = json!({ "path": "a" });
        for form in [
            json!({ "name": "mcp__gh__delete_file", "arguments": arguments }),
            json!({
                "name": "delete_file",
                "input": arguments,
                "context": { "server_name": "gh" },
            }),
            json!({ "tool_name": "mcp__gh__delete_file", "tool_input": arguments, "novel": 1 }),
            json!({
                "type": "function_call",
                "name": "delete_file",
                "namespace": "mcp__gh__",
                "arguments": "{\"path\": \"a\"}",
            }),
            json!({
                "action_type": "mcp_tool_call",
                "payload": arguments,
                "context": { "tool_name": "delete_file", "server_name": "gh" },
            }),
            json!({ "action_type": "mcp__gh__delete_file", "payload": arguments }),
        ] {
            let action = Action::from_json(form.clone());
            assert_eq!(action.validate(), Ok(()), "{form}");
            assert_eq!(
                action.get_tool().qualified_name(),
                "mcp__gh__delete_file",
                "{form}"
            );
            assert_eq!(action.get_tool().name(), "delete_file", "{form}");
            assert_eq!(*action.get_payload(), arguments, "{form}");
        }
    }

    #[test]
    fn an_event_that_names_its_server_is_split_there() {
        let event = |server: &str| {
            let event = json!({
                "tool_name": "mcp__my__gh__get_x",
                "tool_input": {},
                "mcp_server": { "name": server },
            });
            Action::from_json(event).name().to_owned()
        };
        assert_eq!(event("my__gh"), "get_x");
        assert_eq!(event("another"), "gh__get_x");
    }

    #[test]
    fn what_is_not_understood_is_invalid() {
        for (form, why) in [
            (json!([]), "not a JSON object"),
            (
                json!({ "action_type": "x", "paylod": {} }),
                "`paylod` is unknown",
            ),
            (
                json!({ "action_type": "x", "context": [] }),
                "`context` is not",
            ),
            (
                json!({ "action_type": "x", "context": { "tool_name": ["drop"] } }),
                "`tool_name` is not",
            ),
            (
                json!({ "action_type": "x", "context": { "server_name": ["prod"] } }),
                "`server_name` is not",
            ),
            (json!({ "action_type": 5 }), "no name"),
            (
                json!({ "name": "x", "arguments": {}, "contxt": {} }),
                "`contxt` is unknown",
            ),
            (
                json!({ "tool_name": "x", "tool_input": [1] }),
                "must be a JSON object",
            ),
        ] {
            let error = Action::from_json(form.clone()).validate().unwrap_err();
            assert!(error.to_string().contains(why), "{form}: {error}");
        }
    }

    #[test]
    fn an_action_reads_back_as_it_was_written() {
        let action = Action::new("tool.pay")
            .tool("pay")
            .tool("wire")
            .call_id("c1")
            .user_id("u")
            .payload(json!({ "amount": 5 }));
        let written = json!(action);
        assert_eq!(json!(Action::from_json(written.clone())), written);
        assert_eq!(written["also_named"], json!(["wire"]));

        let invalid = json!(action.cost_estimate(f64::NAN));
        assert!(Action::from_json(invalid).validate().is_err());
    }
}
