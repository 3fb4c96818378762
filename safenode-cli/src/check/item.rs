//! Reads one input value as an action or a tool call.

use safenode_guard::ToolCall;
use safenode_sdk::Action;
use serde_json::{Map, Value};

pub enum Item {
    Action(Action),
    Call(ToolCall),
}

const ACTION_FIELDS: &[&str] = &["action_type", "payload", "context", "agent_id"];
const CALL_FIELDS: &[&str] = &[
    "name",
    "arguments",
    "input",
    "context",
    "id",
    "call_id",
    "type",
    "index",
    "status",
    "_meta",
];

pub fn read(value: Value) -> Item {
    let Value::Object(mut fields) = value else {
        return invalid("", "it is not a JSON object");
    };
    // OpenAI wraps a call's name and arguments.
    if let Some(Value::Object(function)) = fields.shift_remove("function") {
        for (field, value) in function {
            if fields.insert(field, value).is_some() {
                return invalid("", "it has the same field inside and outside `function`");
            }
        }
    }
    let is_action = fields.contains_key("action_type");
    let Some(name) = fields
        .get(if is_action { "action_type" } else { "name" })
        .and_then(Value::as_str)
        .map(String::from)
    else {
        return invalid("", "it has no `action_type`, nor a tool's `name`");
    };
    // A misspelt `payload` or `context` would leave the policy nothing to judge.
    let known = if is_action {
        ACTION_FIELDS
    } else {
        CALL_FIELDS
    };
    if let Some(field) = fields.keys().find(|field| !known.contains(&field.as_str())) {
        return invalid(
            &name,
            &format!("its field `{field}` is unknown; use {}", known.join(", ")),
        );
    }
    let mut take = |field: &str| fields.get_mut(field).map(Value::take);
    let context = match take("context") {
        Some(Value::Object(context)) => context,
        None | Some(Value::Null) => Map::new(),
        Some(_) => return invalid(&name, "its `context` is not a JSON object"),
    };
    if is_action {
        let mut action = Action::new(name).payload_json(take("payload").unwrap_or_default());
        action = take("agent_id")
            .as_ref()
            .and_then(Value::as_str)
            .into_iter()
            .fold(action, Action::agent_id);
        return Item::Action(
            context
                .into_iter()
                .fold(action, |action, (key, value)| action.context(key, value)),
        );
    }
    let mut call = match (take("arguments"), take("input")) {
        (Some(_), Some(_)) => return invalid(&name, "it has both `arguments` and `input`"),
        (arguments, input) => ToolCall::new(name, arguments.or(input).unwrap_or_default()),
    };
    context
        .into_iter()
        .for_each(|(key, value)| call.set_context(key, value));
    Item::Call(call)
}

pub fn invalid(name: &str, why: &str) -> Item {
    Item::Action(Action::new(name).invalid(why))
}
