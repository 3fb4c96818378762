//! Which parts of an HTTP request go into its action's payload.

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use safenode_sdk::{Action, Blocked, Error, Permit};
use serde_json::{Map, Value};

use crate::enforcer::Enforcer;

#[derive(Clone, Debug, Default)]
pub(crate) struct Capture {
    pub headers: Vec<String>,
    pub query: bool,
}

/// A name given more than once keeps all its values, since servers disagree on which one counts.
fn collect<'a>(
    pairs: impl Iterator<Item = (std::borrow::Cow<'a, str>, std::borrow::Cow<'a, str>)>,
) -> Value {
    let mut all = Map::new();
    for (name, value) in pairs {
        match all.entry(name).or_insert(Value::Null) {
            Value::Array(values) => values.push(value.into()),
            slot @ Value::Null => *slot = value.into(),
            slot => *slot = vec![slot.take(), value.into()].into(),
        }
    }
    all.into()
}

impl Capture {
    /// The path is decoded, so that `/%61dmin` cannot slip past a rule about `/admin`.
    pub fn payload(
        &self,
        path: &str,
        query: Option<&str>,
        headers: &HeaderMap,
    ) -> Map<String, Value> {
        let mut payload = Map::new();
        payload.insert(
            "path".into(),
            percent_decode_str(path).decode_utf8_lossy().into(),
        );
        if self.query
            && let Some(query) = query
        {
            payload.insert(
                "query".into(),
                collect(form_urlencoded::parse(query.as_bytes())),
            );
        }
        if !self.headers.is_empty() {
            let mut values = Vec::new();
            for name in &self.headers {
                for value in headers.get_all(name) {
                    let text = if value.is_sensitive() {
                        "[REDACTED:password]".into()
                    } else {
                        String::from_utf8_lossy(value.as_bytes())
                    };
                    values.push((name.into(), text));
                }
            }
            payload.insert("headers".into(), collect(values.into_iter()));
        }
        payload
    }
}

/// What came of looking at a body. `None` if the layer does not look.
pub(crate) type Inspected = Option<Result<Option<Value>, Error>>;

impl Enforcer {
    /// Completes an HTTP request's action, and checks it.
    pub async fn admit_http(
        &self,
        mut action: Action,
        mut payload: Map<String, Value>,
        body: Inspected,
    ) -> Result<Option<Permit>, Blocked> {
        // A mapping that cannot match would switch a spend rule off in silence.
        for pointer in &self.pointers {
            action = match (pointer.split('/').nth(1).unwrap_or_default(), &body) {
                ("body", None) => action.invalid(format_args!(
                    "the layer reads `{pointer}`, and needs `inspect_json` for that"
                )),
                ("body", Some(Ok(None))) => {
                    action.invalid("its body must be JSON, with a JSON content type")
                }
                ("body" | "path" | "params" | "query" | "headers", _) => action,
                _ => action.invalid(format_args!(
                    "the layer reads `{pointer}`, and no request has that; write `/body{pointer}`"
                )),
            };
        }
        action = match body {
            None => action,
            Some(Err(error)) => action.failed(error),
            Some(Ok(body)) => {
                // This lets a policy refuse a request that dodges inspection with another content
                // type.
                let inspected = body.is_some();
                if let Some(body) = body {
                    payload.insert("body".into(), body);
                }
                action.context("body_inspected", inspected)
            }
        };
        self.admit(action.payload_json(Value::Object(payload)))
            .await
    }
}

pub(crate) fn is_grpc(headers: &HeaderMap) -> bool {
    headers
        .get(http::header::CONTENT_TYPE)
        .is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// For a layer with a `capture` field.
macro_rules! capture_options {
    () => {
        /// Puts these headers in the payload, under `headers`, where they are redacted. By default
        /// none is.
        #[must_use]
        pub fn include_headers(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
            self.capture.headers.extend(
                names
                    .into_iter()
                    .map(|name| name.as_ref().to_ascii_lowercase()),
            );
            self
        }

        /// Puts the query's parameters in the payload, under `query`, where they are redacted.
        #[must_use]
        pub fn include_query(mut self) -> Self {
            self.capture.query = true;
            self
        }
    };
}
pub(crate) use capture_options;
