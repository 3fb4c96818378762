//! Which parts of an HTTP request go into its action's payload.

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use safenode_sdk::{Action, Error};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default)]
pub(crate) struct Capture {
    pub headers: Vec<String>,
    pub query: bool,
}

/// A name given more than once keeps all its values, since servers disagree on which one counts.
fn collect<'a>(pairs: impl Iterator<Item = (std::borrow::Cow<'a, str>, std::borrow::Cow<'a, str>)>) -> Value {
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
    pub fn payload(&self, path: &str, query: Option<&str>, headers: &HeaderMap) -> Map<String, Value> {
        let mut payload = Map::new();
        payload.insert("path".into(), percent_decode_str(path).decode_utf8_lossy().into());
        if let Some(query) = query.filter(|_| self.query) {
            payload.insert("query".into(), collect(form_urlencoded::parse(query.as_bytes())));
        }
        if !self.headers.is_empty() {
            let values = self.headers.iter().flat_map(|name| {
                headers.get_all(name).iter().map(move |value| match value.is_sensitive() {
                    true => (name.into(), "[REDACTED:password]".into()),
                    false => (name.into(), String::from_utf8_lossy(value.as_bytes())),
                })
            });
            payload.insert("headers".into(), collect(values));
        }
        payload
    }
}

/// What came of looking at a body. `None` if the layer does not look.
pub(crate) type Inspected = Option<Result<Option<Value>, Error>>;

/// `body_inspected` lets a policy refuse a request that dodges inspection with another content type.
pub(crate) fn finish(action: Action, mut payload: Map<String, Value>, body: Inspected) -> Action {
    let action = match body {
        None => action,
        Some(Err(error)) => action.failed(error),
        Some(Ok(body)) => {
            let inspected = body.is_some();
            payload.extend(body.map(|body| ("body".into(), body)));
            action.context("body_inspected", inspected)
        }
    };
    action.payload_json(Value::Object(payload))
}

pub(crate) fn content_types(headers: &HeaderMap) -> impl Iterator<Item = String> {
    let essence = |value: &http::HeaderValue| {
        String::from_utf8_lossy(value.as_bytes()).split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
    };
    headers.get_all(http::header::CONTENT_TYPE).iter().map(essence)
}

pub(crate) fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(http::header::CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// Needs a method `capture(&mut self) -> &mut Capture`.
macro_rules! capture_options {
    () => {
        /// Puts these headers in the payload, under `headers`, where they are redacted. By default none is.
        #[must_use]
        pub fn include_headers(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
            self.capture().headers.extend(names.into_iter().map(|name| name.as_ref().to_ascii_lowercase()));
            self
        }

        /// Puts the query's parameters in the payload, under `query`, where they are redacted.
        #[must_use]
        pub fn include_query(mut self) -> Self {
            self.capture().query = true;
            self
        }
    };
}
pub(crate) use capture_options;
