//! The JSON-RPC messages that the gateway writes itself.

use serde_json::{Value, json};

pub const INTERNAL_ERROR: i32 = -32603;
/// A request that a policy blocked. JSON-RPC keeps -32768 to -32000 for itself.
pub const BLOCKED: i32 = -31403;

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

pub fn bytes(message: &Value) -> Vec<u8> {
    // Nothing in a `Value` can fail to be written.
    serde_json::to_vec(message).unwrap_or_default()
}

pub fn request(id: &Value, method: &str, params: &Value) -> Vec<u8> {
    bytes(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))
}

pub fn notification(method: &str, params: &Value) -> Vec<u8> {
    bytes(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
}

pub fn result(id: &Value, result: &Value) -> Vec<u8> {
    bytes(&json!({ "jsonrpc": "2.0", "id": id, "result": result }))
}

/// With no id, the field is left out: MCP allows no null.
pub fn error(id: Option<&Value>, code: i32, message: &str) -> Vec<u8> {
    let error = json!({ "code": code, "message": message });
    bytes(&match id {
        Some(id) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        None => json!({ "jsonrpc": "2.0", "error": error }),
    })
}

pub fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// A tool's failure, which the model reads, unlike a protocol error.
pub fn tool_error(text: &str) -> Value {
    // `resultType` is required from 2026-07-28 on, and ignored before.
    json!({ "content": [text_block(text)], "isError": true, "resultType": "complete" })
}

/// An id as text. Some clients take the answer `"1"` for their request `1`, so those are one id.
pub fn id_text(id: &Value) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}

/// The text at a JSON pointer, or none.
pub fn text_at<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

/// Sets a member of the object at a JSON pointer, and says whether that changed anything.
pub fn set_at(value: &mut Value, pointer: &str, key: &str, member: Value) -> bool {
    let Some(Value::Object(object)) = value.pointer_mut(pointer) else {
        return false;
    };
    object.insert(key.to_owned(), member.clone()) != Some(member)
}
