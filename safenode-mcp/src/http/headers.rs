//! MCP's headers. From 2026-07-28 on, some of them mirror values in a request's body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::envelope::{self, Envelope};
use crate::session::Session;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(super) const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");
const METHOD: HeaderName = HeaderName::from_static("mcp-method");
const NAME: HeaderName = HeaderName::from_static("mcp-name");
const PARAM_PREFIX: &str = "mcp-param-";

pub(super) const JSON: &str = "application/json";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

/// A header, and the body's value for it. That is null if the header must be left out.
struct Mirror {
    header: HeaderName,
    value: Value,
}

pub(super) fn has_content_type(headers: &HeaderMap, wanted: &str) -> bool {
    let given = text(headers, &http::header::CONTENT_TYPE).unwrap_or_default();
    let media_type = given.split(';').next().unwrap_or_default();
    media_type.trim().eq_ignore_ascii_case(wanted)
}

/// A header's value, if it has exactly one and that is ASCII.
pub(super) fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    let value = values.next()?.to_str().ok()?;
    values.next().is_none().then_some(value)
}

/// Those of a legacy client's headers that the server may see. Its token is not among them.
pub(super) fn for_legacy_server(from_client: &HeaderMap) -> HeaderMap {
    copy(from_client, |name| [VERSION, LAST_EVENT_ID].contains(name))
}

/// The same for 2026-07-28. The method and the name are written afresh from the body, so that a
/// server which routes by them runs what was judged.
pub(super) fn for_modern_server(
    from_client: &HeaderMap,
    message: &Envelope,
    session: &Session,
) -> HeaderMap {
    let is_passed = |name: &HeaderName| name == VERSION || name.as_str().starts_with(PARAM_PREFIX);
    let mut headers = copy(from_client, is_passed);
    mirror(&mut headers, message, session, false);
    headers
}

fn copy(headers: &HeaderMap, is_wanted: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let wanted = headers.iter().filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Adds the mirrored headers that are missing. If the body was changed, it replaces them all.
pub(super) fn mirror(
    headers: &mut HeaderMap,
    message: &Envelope,
    session: &Session,
    is_changed: bool,
) {
    for Mirror { header, value } in mirrors(message, session) {
        if is_changed {
            headers.remove(&header);
        }
        if let Some(value) = encode(&value) {
            headers.entry(header).or_insert(value);
        }
    }
}

/// The first header that does not say what the body says.
pub(super) fn find_mismatch(
    headers: &HeaderMap,
    message: &Envelope,
    session: &Session,
) -> Option<HeaderName> {
    let mut mirrors = mirrors(message, session).into_iter();
    let mismatch = mirrors.find(|mirror| !mirror.agrees_with(headers))?;
    Some(mismatch.header)
}

impl Mirror {
    fn agrees_with(&self, headers: &HeaderMap) -> bool {
        let Some(expected) = plain(&self.value) else {
            return !headers.contains_key(&self.header);
        };
        let Some(given) = text(headers, &self.header) else {
            return false;
        };
        if self.header == VERSION || self.header == METHOD {
            return given == expected;
        }
        match decode(given) {
            Some(given) if self.value.is_number() => given.parse().ok() == self.value.as_f64(),
            Some(given) => given == expected,
            None => false,
        }
    }
}

fn mirrors(message: &Envelope, session: &Session) -> Vec<Mirror> {
    let params = message.params();
    let name = match message.method.as_deref() {
        Some("tools/call" | "prompts/get") => params.name,
        Some("resources/read") => params.uri,
        Some("tasks/get" | "tasks/update" | "tasks/cancel") => params.task_id,
        _ => None,
    };
    let name = envelope::text(name);
    let mut mirrors = Vec::new();
    for (header, value) in [
        (VERSION, envelope::text(message.meta().version)),
        (METHOD, message.method.clone()),
        (NAME, name.clone()),
    ] {
        if let Some(value) = value {
            let value = value.into();
            mirrors.push(Mirror { header, value });
        }
    }
    if message.has_method("tools/call")
        && let Some(schema) = name.and_then(|name| session.input_schema(&name))
    {
        let arguments = envelope::value(params.arguments).unwrap_or_default();
        add_marked_arguments(&schema, &arguments, &mut mirrors);
    }
    mirrors
}

/// Adds the properties that `x-mcp-header` marks, at any depth of `properties`.
fn add_marked_arguments(schema: &Value, arguments: &Value, mirrors: &mut Vec<Mirror>) {
    let Some(Value::Object(properties)) = schema.get("properties") else {
        return;
    };
    for (key, property) in properties {
        let value = arguments.get(key).unwrap_or(&Value::Null);
        if let Some(Value::String(name)) = property.get("x-mcp-header")
            && let Ok(header) = HeaderName::try_from(format!("{PARAM_PREFIX}{name}"))
        {
            let value = value.clone();
            mirrors.push(Mirror { header, value });
        }
        add_marked_arguments(property, value, mirrors);
    }
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn encode(value: &Value) -> Option<HeaderValue> {
    let mut text = plain(value)?;
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if !is_printable || text.trim() != text || base64_part(&text).is_some() {
        text = format!("=?base64?{}?=", STANDARD.encode(text));
    }
    text.try_into().ok()
}

fn decode(header: &str) -> Option<String> {
    match base64_part(header) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => Some(header.to_owned()),
    }
}

fn base64_part(header: &str) -> Option<&str> {
    header.strip_prefix("=?base64?")?.strip_suffix("?=")
}
