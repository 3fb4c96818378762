//! What the clients for OPA and AuthZEN share: the facts that an engine is told about a call, and
//! the reasons that it may give.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::body::Body;
use super::safenode::{COUNTS_KEY, MODE_KEY};
use crate::transport::texts_in;
use crate::{Action, Error, PayloadMode, Verdict};

/// An action's facts, redacted as the payload mode says.
pub(super) struct Facts {
    pub action_type: String,
    pub tool: ToolNames,
    pub user: Option<String>,
    pub run: Option<String>,
    pub tenant: Option<String>,
    pub context: Map<String, Value>,
}

#[derive(Serialize)]
pub(super) struct ToolNames {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_named: Vec<String>,
}

impl Facts {
    pub fn of(action: &Action, body: &Body<'_>) -> Result<Self, Error> {
        let is_full = body.mode == PayloadMode::Full;
        let name = |name: &str| {
            if is_full {
                return name.to_owned();
            }
            body.redactor.redact_text(name).value.into_owned()
        };
        let unredacted = body.privacy.context_of(action);
        let tool = action.tool_on(unredacted.get("server_name").and_then(Value::as_str));

        // Ids are read from the context as it is sent, so that none shows what was hidden there.
        let context = body.context_as_sent(&unredacted, action)?;
        let id = |key: &str| Action::as_id(context.get(key)?).map(Cow::into_owned);
        let server = match id("server_name") {
            Some(server) => Some(server.trim().to_owned()),
            None => tool.server().map(name),
        };
        let mut run = id("session_id");
        if let Some(own) = action.get_run()
            && Some(&own) != action.id_in_context("session_id").as_ref()
        {
            run = Some(if is_full {
                own.into_owned()
            } else {
                body.redactor.redact_id(&own, None).into_owned()
            });
        }
        Ok(Self {
            action_type: name(action.name()),
            tool: ToolNames {
                name: name(tool.name()),
                server,
                also_named: action.tool_names().skip(1).map(name).collect(),
            },
            user: id("user_id"),
            run,
            tenant: id("org_id"),
            context,
        })
    }

    /// Writes the members `args` and `context`. The context then says what was done to the
    /// arguments, whatever the caller had put under those keys.
    pub fn write_args_and_context(
        &mut self,
        action: &Action,
        body: &mut Body<'_>,
    ) -> Result<(), Error> {
        let counts = body.key("args").payload(action.get_payload())?;
        self.context.insert(MODE_KEY.into(), json!(body.mode));
        self.context.insert(COUNTS_KEY.into(), json!(counts));
        body.key("context").value(&self.context)
    }
}

/// Writes a member, unless it has no value.
pub(super) fn write_optional(
    body: &mut Body<'_>,
    key: &str,
    value: Option<&str>,
) -> Result<(), Error> {
    match value {
        Some(value) => body.key(key).value(value),
        None => Ok(()),
    }
}

/// Adds the `reason`, `reasons` and `rules` of an object in an engine's reply.
pub(super) fn explain(mut verdict: Verdict, object: &Value) -> Verdict {
    let texts = |field: &str| object.get(field).into_iter().flat_map(texts_in);
    for reason in texts("reason").chain(texts("reasons")) {
        verdict = verdict.with_reason(reason);
    }
    for rule in texts("rules") {
        verdict = verdict.with_rule(rule);
    }
    verdict
}

/// Whether a field of a reply is there, and is not null, false or empty.
pub(super) fn is_set(field: Option<&Value>) -> bool {
    match field {
        None | Some(Value::Null | Value::Bool(false)) => false,
        Some(Value::Array(items)) => !items.is_empty(),
        Some(Value::Object(members)) => !members.is_empty(),
        Some(_) => true,
    }
}
