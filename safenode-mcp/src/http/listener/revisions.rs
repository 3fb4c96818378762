//! Tells the revisions apart, and holds a POST of 2026-07-28 to that revision's rules.

use http::HeaderMap;
use serde_json::json;

use super::caller::Caller;
use super::respond::Refusal;
use crate::http::envelope::{self, Envelope};
use crate::http::headers::{self, VERSION};

const LEGACY: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const MODERN: &str = "2026-07-28";

const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;
const INVALID_PARAMS: i32 = -32602;

pub(super) fn has_modern_version(headers: &HeaderMap) -> bool {
    headers::text(headers, &VERSION).is_some_and(|version| !LEGACY.contains(&version))
}

pub(super) fn check_modern(
    message: &Envelope,
    headers: &HeaderMap,
    caller: &Caller,
) -> Result<(), Refusal> {
    if message.method.is_none() {
        return Err(Refusal::bad("in this revision a client sends no responses"));
    }
    let Some(id) = message.request_id() else {
        return Ok(());
    };
    let refuse = |error| Err(Refusal::of_request(&id, &error));
    let meta = message.meta();
    let Some(version) = envelope::text(meta.version).filter(|_| meta.capabilities.is_some()) else {
        let why = "`_meta` lacks the protocol version or the client's capabilities, or \
                   MCP-Protocol-Version names an unknown revision.";
        return refuse(json!({ "code": INVALID_PARAMS, "message": why }));
    };
    if let Some(header) = headers::find_mismatch(headers, message, &caller.session) {
        let why = format!("The {header} header is missing, or differs from the body.");
        return refuse(json!({ "code": HEADER_MISMATCH, "message": why }));
    }
    // A server on stdio may look at the version of its first request alone.
    if version != MODERN && caller.reaches_command() {
        return refuse(json!({
            "code": UNSUPPORTED_VERSION,
            "message": "Unsupported protocol version.",
            "data": { "supported": [MODERN], "requested": version },
        }));
    }
    Ok(())
}
