//! Decides what one message from the client is. Whatever a server might read otherwise than we do
//! is refused.

use safenode_sdk::json;
use serde_json::{Map, Value};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
pub const CALL_TOOL: &str = "tools/call";
pub const READ_RESOURCE: &str = "resources/read";

pub type Members = Map<String, Value>;

pub enum Frame {
    /// One message or a batch, with nothing for a policy to judge.
    Unjudged(Vec<Members>),
    Call(Box<Call>),
    Refused(Refusal),
}

/// A tool call, or a read of a resource.
pub struct Call {
    pub id: Value,
    pub method: &'static str,
    /// The tool's name, or the resource's URI.
    pub name: String,
    /// Null if there are none.
    pub arguments: Value,
    /// The other parameters.
    pub params: Members,
}

pub struct Refusal {
    pub code: i32,
    pub why: String,
}

fn refused(code: i32, why: impl Into<String>) -> Frame {
    let why = why.into();
    Frame::Refused(Refusal { code, why })
}

pub fn read(message: &[u8]) -> Frame {
    let text = message.trim_ascii();
    if text.is_empty() {
        return Frame::Unjudged(Vec::new());
    }
    match json::parse_wrapped(text, 2) {
        Ok(Value::Array(batch)) => read_batch(batch),
        Ok(message) => read_message(message),
        Err(error) => refused(PARSE_ERROR, format!("it cannot be checked: {error}")),
    }
}

fn read_batch(batch: Vec<Value>) -> Frame {
    let mut all = Vec::new();
    for message in batch {
        let Frame::Unjudged(messages) = read_message(message) else {
            let why = "a batch may hold no tool call and no read; send each by itself";
            return refused(INVALID_REQUEST, why);
        };
        all.extend(messages);
    }
    Frame::Unjudged(all)
}

fn read_message(message: Value) -> Frame {
    let Value::Object(message) = message else {
        return refused(INVALID_REQUEST, "a message must be an object");
    };
    let ambiguous = || refused(INVALID_REQUEST, "its method or field names are ambiguous");
    if has_lookalike(&message, &["id", "method", "params"]) {
        return ambiguous();
    }
    let method = match message.get("method") {
        Some(Value::String(method)) => method.as_str(),
        Some(_) => return ambiguous(),
        None => "",
    };
    match method {
        CALL_TOOL => read_call(message, CALL_TOOL),
        READ_RESOURCE => read_call(message, READ_RESOURCE),
        _ if resembles_call(method) => ambiguous(),
        _ => Frame::Unjudged(vec![message]),
    }
}

/// The parameter that says what a call of this method is for.
pub fn name_field(method: &str) -> &'static str {
    if method == CALL_TOOL { "name" } else { "uri" }
}

fn read_call(mut message: Members, method: &'static str) -> Frame {
    let Some(id @ (Value::String(_) | Value::Number(_))) = message.remove("id") else {
        return refused(INVALID_REQUEST, format!("`{method}` needs an id"));
    };
    let field = name_field(method);
    if let Some(Value::Object(mut params)) = message.remove("params")
        && !has_lookalike(&params, &[field, "arguments"])
        && let Some(Value::String(name)) = params.remove(field)
        && let arguments @ (Value::Object(_) | Value::Null) =
            params.remove("arguments").unwrap_or_default()
    {
        return Frame::Call(Box::new(Call {
            id,
            method,
            name,
            arguments,
            params,
        }));
    }
    let why = format!("`{method}` needs one `{field}`, and any `arguments` must be an object");
    refused(INVALID_PARAMS, why)
}

fn resembles_call(method: &str) -> bool {
    let bare = method.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    bare.eq_ignore_ascii_case(CALL_TOOL) || bare.eq_ignore_ascii_case(READ_RESOURCE)
}

/// Go's decoder, for one, matches field names in any case, so `Method` could carry a call past us.
fn has_lookalike(object: &Members, fields: &[&str]) -> bool {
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
