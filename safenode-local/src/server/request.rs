//! Reads and validates an evaluate request, with the errors that the hosted service documents.

use axum::http::StatusCode;
use safenode_sdk::json;
use safenode_sdk::{Action, MAX_PART_BYTES};
use serde_json::{Map, Value, json};

use crate::rules::Report;

pub(super) type Refusal = (StatusCode, Value);

fn invalid(field: &str, complaint: &str) -> Refusal {
    (
        StatusCode::UNPROCESSABLE_ENTITY,
        json!({ "message": complaint, "errors": { field: [complaint] } }),
    )
}

pub(super) fn action(body: &[u8]) -> Result<Action, Refusal> {
    let mut request = match json::parse_wrapped(body, 1) {
        Ok(Value::Object(request)) => request,
        Ok(_) => return Err(invalid("body", "The body must be a JSON object.")),
        Err(error) => {
            return Err(invalid(
                "body",
                &format!("The body is not valid JSON: {error}."),
            ));
        }
    };
    let name = request
        .get("action_type")
        .and_then(Value::as_str)
        .filter(|name| !name.trim().is_empty());
    let mut action = Action::new(
        name.ok_or_else(|| invalid("action_type", "The action type field is required."))?,
    );
    action.validate().map_err(|_| {
        invalid(
            "action_type",
            "The action type must have at most 255 characters.",
        )
    })?;
    if request
        .get("agent_id")
        .is_some_and(|id| !id.is_string() && !id.is_null())
    {
        return Err(invalid("agent_id", "The agent id must be a string."));
    }
    let (payload, context) = (
        part(&mut request, "payload", body.len())?,
        part(&mut request, "context", body.len())?,
    );
    if let Some(tool) = context.get("tool_name").and_then(Value::as_str) {
        action = action.tool(tool);
    }
    action = context
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .fold(action, |action, (key, value)| action.context(key, value));
    action
        .validate()
        .map_err(|error| invalid("context", &error.to_string()))?;
    Ok(action.payload_json(Value::Object(payload)))
}

fn part(
    request: &mut Map<String, Value>,
    field: &str,
    body_len: usize,
) -> Result<Map<String, Value>, Refusal> {
    match request.remove(field).unwrap_or_default() {
        value if body_len > MAX_PART_BYTES && value.to_string().len() > MAX_PART_BYTES => {
            // Unlike a validation failure, this has no `errors`.
            Err((
                StatusCode::UNPROCESSABLE_ENTITY,
                json!({ "message": format!("The {field} is over the limit of 256 KiB.") }),
            ))
        }
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        Value::Array(items) if items.is_empty() => Ok(Map::new()),
        _ => Err(invalid(field, &format!("The {field} must be an object."))),
    }
}

/// What the client says that it redacted. A client that says nothing sent everything.
pub(super) fn report(action: &Action) -> Report {
    let context = action.get_context();
    let counts = context
        .get("safenode_redactions")
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    Report {
        mode: Some(
            context
                .get("safenode_payload_mode")
                .and_then(Value::as_str)
                .unwrap_or("full")
                .into(),
        ),
        counts: counts
            .map(|(kind, count)| (kind.clone(), json::number(count).unwrap_or(f64::INFINITY)))
            .collect(),
    }
}
