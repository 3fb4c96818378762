//! Turns a body or a query into JSON for the payload.

use std::collections::HashSet;

use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use safenode_sdk::redact::{Kind, Redactor};
use safenode_sdk::{Error, json};
use serde_json::{Value, json};

use super::HIDDEN;
use super::form::Form;
use super::pointer::Pointer;
use crate::BodyLimits;
use crate::body::{BodyMode, unreadable};

/// The character sets in which ASCII names and digits mean what they do in UTF-8.
const READABLE_CHARSETS: [&str; 5] = ["utf-8", "utf8", "us-ascii", "iso-8859-1", "windows-1252"];

/// What a request's content types say of its body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Json,
    Form,
    Other,
    /// One server would read it as JSON or as a form, and another would not.
    Conflicting,
}

impl Format {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut formats = Vec::new();
        for content_type in content_types(headers) {
            for (index, listed) in content_type.split(',').enumerate() {
                let format = Self::of_one(listed);
                // What follows a comma may be only the rest of a quoted parameter.
                if index == 0 || format != Self::Other {
                    formats.push(format);
                }
            }
        }
        formats.dedup();
        match formats.as_slice() {
            [] => Self::Other,
            [only] => *only,
            _ => Self::Conflicting,
        }
    }

    /// A mention is enough, since axum's `Json` and `Form` take more types than the standards do.
    fn of_one(content_type: &str) -> Self {
        let media_type = content_type.split(';').next().unwrap_or_default();
        match (
            media_type.contains("json"),
            media_type.contains("x-www-form-urlencoded"),
        ) {
            (true, true) => Self::Conflicting,
            (true, false) => Self::Json,
            (false, true) => Self::Form,
            (false, false) => Self::Other,
        }
    }
}

/// Each `Content-Type` header, in lower case.
fn content_types(headers: &HeaderMap) -> impl Iterator<Item = String> {
    let values = headers.get_all(CONTENT_TYPE).into_iter();
    values.map(|value| String::from_utf8_lossy(value.as_bytes()).to_ascii_lowercase())
}

/// Refuses a body whose bytes the server will decode before it parses them.
fn check_encoding(headers: &HeaderMap) -> Result<(), Error> {
    for coding in headers.get_all(CONTENT_ENCODING) {
        if !coding.as_bytes().eq_ignore_ascii_case(b"identity") {
            return Err(unreadable("is compressed; send it uncompressed"));
        }
    }
    for content_type in content_types(headers) {
        for parameter in content_type.split([';', ',']) {
            if let Some((name, charset)) = parameter.split_once('=')
                && name.trim() == "charset"
                && !READABLE_CHARSETS.contains(&charset.trim().trim_matches('"'))
            {
                return Err(unreadable("is in another character set; send it as UTF-8"));
            }
        }
    }
    Ok(())
}

/// A body or a query that was read.
pub(super) enum Document {
    Empty,
    Json(Value),
    /// The fields, and the JSON that they make.
    Form(Form, Value),
}

impl Document {
    /// The body to pass on, and what it holds.
    pub async fn read<Mode: BodyMode<B>, B>(
        format: Format,
        headers: &HeaderMap,
        body: B,
        limits: BodyLimits,
    ) -> (B, Result<Self, Error>) {
        let parse = match format {
            Format::Json => Self::json,
            Format::Form => Self::form_body,
            Format::Conflicting => {
                let why = "has conflicting content types; give it one";
                return (body, Err(unreadable(why)));
            }
            Format::Other => {
                let why = "must be JSON or a form, with that content type, for the policy to read";
                return (body, Err(unreadable(why)));
            }
        };
        if let Err(error) = check_encoding(headers) {
            return (body, Err(error));
        }
        let (body, bytes) = Mode::read(body, limits).await;
        let document = match bytes {
            Ok(bytes) if bytes.is_empty() => Ok(Self::Empty),
            Ok(bytes) => parse(&bytes),
            Err(error) => Err(error),
        };
        (body, document)
    }

    fn json(bytes: &[u8]) -> Result<Self, Error> {
        match json::parse(bytes) {
            Ok(value) => Ok(Self::Json(value)),
            Err(error) => Err(unreadable(format_args!("is not valid JSON: {error}"))),
        }
    }

    fn form_body(bytes: &[u8]) -> Result<Self, Error> {
        // curl labels JSON as a form by default, so many servers look past the label.
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if let Some(b'{' | b'[' | b'<') = text.trim_ascii_start().first() {
            return Err(unreadable(
                "is labelled as a form and is none; correct its content type",
            ));
        }
        Self::form(text)
    }

    pub fn form(bytes: &[u8]) -> Result<Self, Error> {
        let form = Form::parse(bytes)?;
        let value = form.to_value();
        Ok(Self::Form(form, value))
    }

    /// The value at a JSON pointer, unless it is missing or null.
    pub fn get(&self, pointer: &str) -> Option<&Value> {
        match self {
            Self::Empty => None,
            Self::Json(value) | Self::Form(_, value) => {
                value.pointer(pointer).filter(|found| !found.is_null())
            }
        }
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Json(value) | Self::Form(_, value) => value,
        }
    }

    /// [`into_value`](Self::into_value) for a body. A form carries the credentials that a query
    /// does, such as OAuth's `code`, and the redactor knows those only under `query`. So they are
    /// hidden here, unless a mapping reads them.
    pub fn into_body_value(self, pointers: &[Pointer]) -> Result<Value, Error> {
        let Self::Form(_, mut fields) = self else {
            return Ok(self.into_value());
        };
        let redactor = Redactor::new();
        let mut found_anyway = HashSet::new();
        for finding in redactor.scan(&fields)? {
            found_anyway.insert(finding.pointer);
        }
        for finding in redactor.scan(&json!({ "query": fields }))? {
            let place = finding.pointer.strip_prefix("/query").unwrap_or_default();
            let is_mapped = pointers.iter().any(|pointer| pointer.is_in_body_at(place));
            if finding.kind == Kind::Password
                && !found_anyway.contains(place)
                && !is_mapped
                && let Some(secret) = fields.pointer_mut(place)
            {
                *secret = HIDDEN.into();
            }
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn content_types_that_disagree_conflict() {
        const FORM: &str = "application/x-www-form-urlencoded";
        for (content_types, expected) in [
            (&[][..], Format::Other),
            (&["Application/vnd.api+JSON; ext=\"a,b\""], Format::Json),
            (&["text/plain; note=json"], Format::Other),
            (&[FORM, FORM], Format::Form),
            (&[FORM, "application/json"], Format::Conflicting),
            (&["text/plain", FORM], Format::Conflicting),
            (&["text/plain, application/json"], Format::Conflicting),
            (
                &["application/x-www-form-urlencoded+json"],
                Format::Conflicting,
            ),
        ] {
            let mut headers = HeaderMap::new();
            for content_type in content_types {
                headers.append(CONTENT_TYPE, content_type.parse().unwrap());
            }
            assert_eq!(Format::of(&headers), expected, "{content_types:?}");
        }
    }
}
