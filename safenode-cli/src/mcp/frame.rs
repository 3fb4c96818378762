//! Decides what one line from the client is. Whatever a server might read otherwise than we do is
//! refused.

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
        /// The call's other parameters, but for those that differ from one attempt to the next.
        more: Map<String, Value>,
    },
    Refused {
        code: i32,
        why: String,
    },
}

fn refused(code: i32, why: impl Into<String>) -> Frame {
    Frame::Refused {
        code,
        why: why.into(),
    }
}

pub fn read(line: &[u8]) -> Frame {
    let text = line.trim_ascii();
    if text.is_empty() {
        return Frame::Other {
            cancels: Vec::new(),
        };
    }
    // JSON takes a carriage return for a space, and Python's line reader for the end of a message.
    if text.contains(&b'\r') {
        return refused(PARSE_ERROR, "the line has a carriage return inside it");
    }
    match json::parse_wrapped(text, 2) {
        Ok(Value::Array(batch)) => read_batch(batch),
        Ok(message) => read_message(message),
        Err(error) => refused(PARSE_ERROR, format!("the line cannot be checked: {error}")),
    }
}

fn read_batch(batch: Vec<Value>) -> Frame {
    let mut all_cancels = Vec::new();
    for message in batch {
        let Frame::Other { cancels } = read_message(message) else {
            return refused(
                INVALID_REQUEST,
                "a batch may hold no tool call; send each on its own line",
            );
        };
        all_cancels.extend(cancels);
    }
    Frame::Other {
        cancels: all_cancels,
    }
}

fn read_message(message: Value) -> Frame {
    let Value::Object(message) = message else {
        return refused(INVALID_REQUEST, "a message must be an object");
    };
    let ambiguous = || {
        refused(
            INVALID_REQUEST,
            "the message's method or field names are ambiguous",
        )
    };
    if has_lookalike(&message, &["id", "method", "params"]) {
        return ambiguous();
    }
    let method = match message.get("method") {
        Some(Value::String(method)) => method.as_str(),
        Some(_) => return ambiguous(),
        None => "",
    };
    match method {
        CALL => read_call(message),
        "notifications/cancelled" => {
            let id = message
                .get("params")
                .and_then(|params| params.get("requestId"));
            Frame::Other {
                cancels: Vec::from_iter(id.cloned()),
            }
        }
        _ if resembles_call(method) => ambiguous(),
        _ => Frame::Other {
            cancels: Vec::new(),
        },
    }
}

fn read_call(mut message: Map<String, Value>) -> Frame {
    let Some(id @ (Value::String(_) | Value::Number(_))) = message.remove("id") else {
        return refused(INVALID_REQUEST, "a tool call needs an id");
    };
    if let Some(Value::Object(mut params)) = message.remove("params")
        && !has_lookalike(&params, &["name", "arguments"])
        && let Some(Value::String(name)) = params.remove("name")
        && let arguments @ (Value::Object(_) | Value::Null) =
            params.remove("arguments").unwrap_or_default()
    {
        params.remove("_meta");
        return Frame::Call {
            id,
            name,
            arguments,
            more: params,
        };
    }
    refused(
        INVALID_PARAMS,
        "a tool call needs one `name`, and `arguments` that are an object",
    )
}

fn resembles_call(method: &str) -> bool {
    let bare = method.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    bare.eq_ignore_ascii_case(CALL)
}

/// Go's decoder, for one, matches field names in any case, so `Method` could carry a call past us.
fn has_lookalike(object: &Map<String, Value>, fields: &[&str]) -> bool {
    let is_lookalike = |key: &str, field: &str| {
        let folded = key
            .chars()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase);
        key != field && folded.eq(field.chars())
    };
    object
        .keys()
        .any(|key| fields.iter().any(|field| is_lookalike(key, field)))
}
