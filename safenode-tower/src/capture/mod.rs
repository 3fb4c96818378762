//! Which parts of an HTTP request go into its action's payload.

mod binding;
mod document;
mod form;
mod pointer;

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use safenode_sdk::{Action, Detail, Error, Gate};
use serde_json::{Map, Value};

use self::document::{Document, Format};
use self::pointer::{Part, Pointer};
use crate::BodyLimits;
use crate::body::BodyMode;
use crate::enforcer::Enforcer;

/// What the redactor writes in place of a secret of no known format.
const HIDDEN: &str = "[REDACTED:password]";

/// What the owner asked to have in the payload. What the gate's mappings read is added to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Capture {
    pub headers: Vec<String>,
    pub query: bool,
    inspection: Option<Inspection>,
    limits: BodyLimits,
}

/// Which bodies go into the payload whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Inspection {
    Json,
    JsonAndForms,
}

/// A request without its body.
pub(crate) struct Head<'a> {
    pub path: &'a str,
    pub query: Option<&'a str>,
    pub headers: &'a HeaderMap,
    /// The route's parameters, if there is a route.
    pub params: Option<Map<String, Value>>,
}

fn invalid(why: impl std::fmt::Display) -> Error {
    Error::InvalidAction(Detail::new(why))
}

impl Capture {
    pub fn inspect(&mut self, inspection: Inspection, limits: BodyLimits) {
        self.inspection = Some(inspection);
        self.limits = limits;
    }

    /// The body to pass on, and the action with all that it takes from the request.
    pub async fn add_request<Mode: BodyMode<B>, B>(
        &self,
        enforcer: &Enforcer,
        action: Action,
        mut head: Head<'_>,
        body: B,
    ) -> (B, Action) {
        let for_payload = Head {
            params: head.params.take(),
            ..head
        };
        let (body, action) = self
            .add_payload::<Mode, B>(&enforcer.gate, action, for_payload, body)
            .await;
        if !enforcer.may_queue() || action.validate().is_err() {
            return (body, action);
        }
        self.bind::<Mode, B>(action, &head, body).await
    }

    /// The body to pass on, and the action with its payload. If a value that `gate` maps cannot be
    /// read for certain, the action is marked as failed.
    async fn add_payload<Mode: BodyMode<B>, B>(
        &self,
        gate: &Gate,
        mut action: Action,
        head: Head<'_>,
        mut body: B,
    ) -> (B, Action) {
        let pointers: Result<Vec<_>, _> = gate.mapped_pointers(&action).map(Pointer::new).collect();
        let pointers = match pointers {
            Ok(pointers) => pointers,
            Err(error) => return (body, action.failed(error)),
        };
        let mut document = None;
        let mut includes_body = false;
        if self.inspection.is_some() || !pointers.is_empty() {
            let format = Format::of(head.headers);
            includes_body = self.includes(format);
            if Mode::is_empty(&body) {
                document = Some(Document::Empty);
                includes_body = self.inspection.is_some();
            } else if includes_body || pointer::needs_body(&pointers, format) {
                let (unread, result) =
                    Document::read::<Mode, B>(format, head.headers, body, self.limits).await;
                body = unread;
                match result {
                    Ok(read) => document = Some(read),
                    Err(error) => return (body, action.failed(error)),
                }
            }
        }
        if self.inspection.is_some() {
            // This lets a policy refuse a request that dodges inspection with another content type.
            action = action.context("body_inspected", includes_body);
        }
        let payload = match self.payload(head, document, &pointers) {
            Ok(payload) => payload,
            Err(error) => return (body, action.failed(error)),
        };

        let mut private_parts = Vec::new();
        for (part, is_included) in [(Part::Body, includes_body), (Part::Query, self.query)] {
            if !is_included && payload.contains_key(part.name()) {
                private_parts.push(part);
            }
        }
        (
            body,
            set_payload(gate, action, payload, &private_parts, &pointers),
        )
    }

    fn includes(&self, format: Format) -> bool {
        match format {
            Format::Json | Format::Conflicting => self.inspection.is_some(),
            Format::Form => self.inspection == Some(Inspection::JsonAndForms),
            Format::Other => false,
        }
    }

    /// Everything that was read, whether the owner included it or only a mapping needs it.
    fn payload(
        &self,
        head: Head<'_>,
        body: Option<Document>,
        pointers: &[Pointer],
    ) -> Result<Map<String, Value>, Error> {
        let mut query = None;
        if let Some(text) = head.query
            && (self.query || !pointers.is_empty())
        {
            query = Some(Document::form(text.as_bytes())?);
        }
        for pointer in pointers {
            pointer.check(&head, query.as_ref(), body.as_ref(), pointers)?;
        }

        let mut payload = Map::new();
        // Decoded, so that `/%61dmin` cannot slip past a rule about `/admin`.
        let path = percent_decode_str(head.path).decode_utf8_lossy();
        payload.insert("path".into(), path.into());
        let headers = self.header_values(head.headers, pointers);
        if !self.headers.is_empty() || !headers.is_empty() {
            payload.insert("headers".into(), headers.into());
        }
        if let Some(params) = head.params
            && !params.is_empty()
        {
            payload.insert("params".into(), params.into());
        }
        if let Some(query) = query {
            payload.insert("query".into(), query.into_value());
        }
        if let Some(body) = body {
            payload.insert("body".into(), body.into_body_value(pointers)?);
        }
        Ok(payload)
    }

    /// A header that a mapping reads is spelt as in the pointer, and any other in lower case.
    fn header_values(&self, headers: &HeaderMap, pointers: &[Pointer]) -> Map<String, Value> {
        let mapped: Vec<&str> = pointers.iter().filter_map(Pointer::header).collect();
        let mut names = mapped.clone();
        for name in &self.headers {
            if !mapped.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                names.push(name);
            }
        }
        let mut all = Map::new();
        for name in names {
            let values = headers.get_all(name).iter().map(header_text).collect();
            if let Some(value) = one_or_all(values) {
                all.insert(name.to_owned(), value);
            }
        }
        all
    }
}

/// Sets the payload, in which `private_parts` keep only the values that `pointers` read.
fn set_payload(
    gate: &Gate,
    action: Action,
    mut payload: Map<String, Value>,
    private_parts: &[Part],
    pointers: &[Pointer],
) -> Action {
    if private_parts.is_empty() {
        return action.payload_json(Value::Object(payload));
    }
    // The gate needs the fields around a value to notice another spelling of it, so it maps the
    // whole payload once. No policy sees that action.
    let whole = Value::Object(payload.clone());
    let trial = action.clone().payload_json(whole);
    if let Err(error) = gate.with_context(&trial).validate() {
        return action.failed(error);
    }
    for part in private_parts {
        if let Some(value) = payload.remove(part.name())
            && let Some(mapped) = pointer::keep_mapped(value, *part, pointers)
        {
            payload.insert(part.name().into(), mapped);
        }
    }
    action.payload_json(Value::Object(payload))
}

fn header_text(value: &http::HeaderValue) -> Value {
    if value.is_sensitive() {
        return HIDDEN.into();
    }
    String::from_utf8_lossy(value.as_bytes()).into()
}

/// A name given more than once keeps all its values, since servers disagree on which one counts.
fn one_or_all(mut values: Vec<Value>) -> Option<Value> {
    if values.len() > 1 {
        return Some(values.into());
    }
    values.pop()
}

/// For a layer with a `capture` field.
macro_rules! capture_options {
    () => {
        /// Puts these headers in the payload, under `headers`, where they are redacted. By default
        /// it has only those that a mapping reads.
        #[must_use]
        pub fn include_headers(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
            for name in names {
                let name = name.as_ref().to_ascii_lowercase();
                self.capture.headers.push(name);
            }
            self
        }

        /// Puts the query's parameters in the payload, under `query`, where they are redacted. By
        /// default it has only those that a mapping reads.
        #[must_use]
        pub fn include_query(mut self) -> Self {
            self.capture.query = true;
            self
        }
    };
}
pub(crate) use capture_options;
