//! Decides what one line from the client is. Whatever a server might read otherwise than we do is refused.

use safenode_sdk::json;
use serde_json::{Map, Value};

const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
const CALL: &str = "tools/call";

#[derive(Debug, PartialEq)]
pub enum Frame {
    /// Nothing that runs a tool. It may cancel these calls.
    Other {
        cancels: Vec<Value>,
    },
    Call {
        id: Value,
        name: String,
        arguments: Value,
    },
    Refused {
        id: Value,
        code: i32,
        why: String,
    },
}

fn refused(id: Option<&Value>, code: i32, why: impl Into<String>) -> Frame {
    Frame::Refused {
        id: id
            .filter(|id| id.is_string() || id.is_number())
            .cloned()
            .unwrap_or_default(),
        code,
        why: why.into(),
    }
}

/// Go's decoder, for one, matches field names in any case, so `Method` could carry a call past us.
fn has_lookalike(object: &Map<String, Value>, fields: &[&str]) -> bool {
    let folds_to = |key: &str, field: &str| {
        key.chars()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .eq(field.chars())
    };
    object.keys().any(|key| {
        !fields.contains(&key.as_str()) && fields.iter().any(|field| folds_to(key, field))
    })
}

pub fn read(line: &[u8]) -> Frame {
    let text = line.trim_ascii();
    if text.is_empty() {
        return Frame::Other {
            cancels: Vec::new(),
        };
    }
    // JSON takes a carriage return for a space, and Python's line reader takes it for the end of a message.
    if text.contains(&b'\r') {
        return refused(
            None,
            PARSE_ERROR,
            "the line has a carriage return inside it",
        );
    }
    match json::parse_wrapped(text, 2) {
        Ok(Value::Array(batch)) => {
            let mut all = Vec::new();
            for message in batch {
                let Frame::Other { cancels } = single(message) else {
                    return refused(
                        None,
                        INVALID_REQUEST,
                        "a batch may hold no tool call; send each on its own line",
                    );
                };
                all.extend(cancels);
            }
            Frame::Other { cancels: all }
        }
        Ok(message) => single(message),
        Err(error) => {
            // The client is waiting under some id, if a laxer reader can find it.
            let lax = serde_json::from_slice::<Value>(text)
                .ok()
                .filter(|message| message.get("method").is_some());
            refused(
                lax.as_ref().and_then(|message| message.get("id")),
                PARSE_ERROR,
                format!("the line cannot be checked: {error}"),
            )
        }
    }
}

fn single(message: Value) -> Frame {
    let Value::Object(mut message) = message else {
        return refused(None, INVALID_REQUEST, "a message must be an object");
    };
    let id = message.get("id").cloned();
    let method = message.get("method").map_or(Some(""), Value::as_str);
    let resembles_call = |method: &str| {
        method != CALL
            && method
                .trim_matches(|c: char| c.is_whitespace() || c == '\0')
                .eq_ignore_ascii_case(CALL)
    };
    if has_lookalike(&message, &["id", "method", "params"]) || method.is_none_or(resembles_call) {
        return refused(
            id.as_ref(),
            INVALID_REQUEST,
            "the message's method or field names are ambiguous",
        );
    }
    if method != Some(CALL) {
        let cancelled = message
            .get("params")
            .and_then(|params| params.get("requestId"));
        return Frame::Other {
            cancels: cancelled
                .filter(|_| method == Some("notifications/cancelled"))
                .cloned()
                .into_iter()
                .collect(),
        };
    }
    let Some(id) = id.filter(|id| id.is_string() || id.is_number()) else {
        return refused(None, INVALID_REQUEST, "a tool call needs an id");
    };
    let params = message
        .get_mut("params")
        .and_then(Value::as_object_mut)
        .filter(|params| !has_lookalike(params, &["name", "arguments"]));
    let parts = params.map(|params| {
        ["name", "arguments"]
            .map(|field| params.get_mut(field).map(Value::take).unwrap_or_default())
    });
    match parts {
        Some(
            [
                Value::String(name),
                arguments @ (Value::Object(_) | Value::Null),
            ],
        ) => Frame::Call {
            id,
            name,
            arguments,
        },
        _ => refused(
            Some(&id),
            INVALID_PARAMS,
            "a tool call needs one `name`, and `arguments` that are an object",
        ),
    }
}
