//! Reads and validates an evaluate request, with the errors that the hosted service documents.

use axum::http::StatusCode;
use safenode_sdk::{Action, MAX_PART_BYTES, json};
use serde_json::{Map, Value};

use super::reply::Refusal;

pub(super) fn action(body: &[u8]) -> Result<Action, Refusal> {
    let mut request = parse(body, 1)?;
    validate_name(&request)?;
    if !matches!(
        request.get("agent_id"),
        None | Some(Value::Null | Value::String(_))
    ) {
        return Err(Refusal::invalid(
            "agent_id",
            "The agent id must be a string.",
        ));
    }
    let payload = take_part(&mut request, "payload", body.len())?;
    let context = take_part(&mut request, "context", body.len())?;
    // The API only gains fields, so any others are passed over.
    request.retain(|field, _| field == "action_type" || field == "agent_id");
    request.insert("payload".into(), payload.into());
    request.insert("context".into(), context.into());

    let action = Action::from_json(request.into());
    match action.validate() {
        Ok(()) => Ok(action),
        Err(error) => Err(Refusal::invalid("context", &error.to_string())),
    }
}

/// `levels` is how deep in the request the payload starts.
pub(super) fn parse(body: &[u8], levels: usize) -> Result<Map<String, Value>, Refusal> {
    match json::parse_wrapped(body, levels) {
        Ok(Value::Object(request)) => Ok(request),
        Ok(_) => Err(Refusal::invalid("body", "The body must be a JSON object.")),
        Err(error) => {
            let complaint = format!("The body is not valid JSON: {error}.");
            Err(Refusal::invalid("body", &complaint))
        }
    }
}

fn validate_name(request: &Map<String, Value>) -> Result<(), Refusal> {
    let name = request.get("action_type").and_then(Value::as_str);
    let name = name.unwrap_or_default();
    if name.trim().is_empty() {
        let complaint = "The action type field is required.";
        return Err(Refusal::invalid("action_type", complaint));
    }
    if Action::new(name).validate().is_err() {
        let complaint = "The action type must have at most 255 characters.";
        return Err(Refusal::invalid("action_type", complaint));
    }
    Ok(())
}

/// Takes the payload or the context out of the request.
pub(super) fn take_part(
    request: &mut Map<String, Value>,
    field: &str,
    body_len: usize,
) -> Result<Map<String, Value>, Refusal> {
    let value = request.remove(field).unwrap_or_default();
    if body_len > MAX_PART_BYTES && value.to_string().len() > MAX_PART_BYTES {
        let message = format!("The {field} is over the limit of 256 KiB.");
        return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, &message));
    }
    match value {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(Map::new()),
        // PHP writes an empty object as `[]`.
        Value::Array(items) if items.is_empty() => Ok(Map::new()),
        _ => Err(Refusal::invalid(
            field,
            &format!("The {field} must be an object."),
        )),
    }
}
