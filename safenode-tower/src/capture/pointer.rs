//! The places in a request that the gate's mappings read. Each must hold one clear value, or
//! clearly none: otherwise a rule would judge one amount while the server acts on another.

use http::HeaderMap;
use safenode_sdk::{Error, json};
use serde_json::{Map, Value};

use super::document::{Document, Format};
use super::{Head, invalid};

/// The redactor tells whether a field of one of these names is secret by the labels beside it, as
/// in `{"name": "DB_PASSWORD", "value": …}`.
const LABELLED_FIELDS: [&str; 4] = ["value", "Value", "ParameterValue", "text"];
const LABELS: [&str; 8] = [
    "name",
    "Name",
    "key",
    "Key",
    "ParameterKey",
    "selector",
    "element",
    "label",
];

/// A top-level member of the payload.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Body,
    Headers,
    Params,
    Path,
    Query,
}

impl Part {
    const ALL: [Self; 5] = [
        Self::Body,
        Self::Headers,
        Self::Params,
        Self::Path,
        Self::Query,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Body => "body",
            Self::Headers => "headers",
            Self::Params => "params",
            Self::Path => "path",
            Self::Query => "query",
        }
    }
}

pub(super) struct Pointer {
    part: Part,
    /// The rest of the pointer, such as `/order/total`.
    place: String,
    /// The keys of `place`, unescaped.
    keys: Vec<String>,
}

impl Pointer {
    pub fn new(text: &str) -> Result<Self, Error> {
        let relative = text.strip_prefix('/').unwrap_or(text);
        let mut segments = relative.split('/');
        let first = segments.next().unwrap_or_default();
        let Some(part) = Part::ALL.into_iter().find(|part| part.name() == first) else {
            return Err(invalid(format_args!(
                "the policy reads `{text}`, and no request has that; \
                 write `/body/{relative}` or `/query/{relative}`"
            )));
        };
        let unescape = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
        Ok(Self {
            part,
            place: relative.strip_prefix(first).unwrap_or_default().to_owned(),
            keys: segments.map(unescape).collect(),
        })
    }

    /// The name of the header that it reads.
    pub fn header(&self) -> Option<&str> {
        match (self.part, self.keys.first()) {
            (Part::Headers, Some(name)) => Some(name),
            _ => None,
        }
    }

    pub fn is_in_body_at(&self, place: &str) -> bool {
        self.part == Part::Body && self.place == place
    }

    /// Refuses a request in which this place has no single reading. `all` is every mapped pointer.
    pub fn check(
        &self,
        head: &Head<'_>,
        query: Option<&Document>,
        body: Option<&Document>,
        all: &[Self],
    ) -> Result<(), Error> {
        let checked = match self.part {
            Part::Body => self.check_field(body, query, all),
            Part::Query => self.check_field(query, body, all),
            Part::Headers => self.check_header(head.headers),
            Part::Params if head.params.is_none() => Err("only an axum route has parameters"),
            Part::Params | Part::Path => Ok(()),
        };
        checked.map_err(|why| {
            let part = self.part.name();
            invalid(format_args!(
                "the policy reads `/{part}{}`, and {why}",
                self.place
            ))
        })
    }

    /// Many servers merge the query and the body, so the `other` one must not hold another value.
    fn check_field(
        &self,
        own: Option<&Document>,
        other: Option<&Document>,
        all: &[Self],
    ) -> Result<(), &'static str> {
        if let Some(Document::Form(..)) = own
            && self.keys.iter().any(|key| key.contains('['))
        {
            return Err("names with brackets are nested; write `a[b]` as `a/b`");
        }
        for document in [own, other] {
            if let Some(Document::Form(form, _)) = document
                && !form.is_clear_at(&self.keys)
            {
                return Err("that key is repeated or oddly written; give it once");
            }
        }
        if self.keys.is_empty() {
            return Ok(());
        }
        let Some(other_value) = other.and_then(|other| other.get(&self.place)) else {
            return Ok(());
        };
        let is_its_twin = |pointer: &Self| {
            let is_field = matches!(pointer.part, Part::Body | Part::Query);
            is_field && pointer.part != self.part && pointer.place == self.place
        };
        match own.and_then(|own| own.get(&self.place)) {
            Some(value) if is_same(value, other_value) => Ok(()),
            None if all.iter().any(is_its_twin) => Ok(()),
            _ => Err("the query and the body disagree on it; give it only there"),
        }
    }

    fn check_header(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let [wanted] = self.keys.as_slice() else {
            return Err("a mapping must name one header");
        };
        if http::HeaderName::try_from(wanted).is_err() {
            return Err("no header can have that name");
        }
        // Servers in the CGI tradition take `_` for `-`.
        let with_dashes = wanted.replace('_', "-");
        let mut count = 0;
        for (name, value) in headers {
            if !name
                .as_str()
                .replace('_', "-")
                .eq_ignore_ascii_case(&with_dashes)
            {
                continue;
            }
            count += 1;
            if count > 1 || !name.as_str().eq_ignore_ascii_case(wanted) {
                return Err("that header is repeated or spelt otherwise; give it once");
            }
            if value.is_sensitive() {
                return Err("that header is marked as sensitive, so no policy may see it");
            }
        }
        Ok(())
    }
}

/// A query holds only text, so its `"5"` is a JSON body's `5`.
fn is_same(one: &Value, other: &Value) -> bool {
    let number = json::number(one);
    one == other || number.is_some() && number == json::number(other)
}

/// A form body counts for a pointer into the query too, since it may override the query.
pub(super) fn needs_body(pointers: &[Pointer], format: Format) -> bool {
    let may_be_form = matches!(format, Format::Form | Format::Conflicting);
    pointers.iter().any(|pointer| match pointer.part {
        Part::Body => true,
        Part::Query => may_be_form,
        Part::Headers | Part::Params | Part::Path => false,
    })
}

/// What `pointers` read of a part's `value`, or nothing if none reads that part.
pub(super) fn keep_mapped(value: Value, part: Part, pointers: &[Pointer]) -> Option<Value> {
    let in_part = pointers.iter().filter(|pointer| pointer.part == part);
    let places: Vec<&[String]> = in_part.map(|pointer| pointer.keys.as_slice()).collect();
    (!places.is_empty()).then(|| keep_only(value, &places))
}

/// Keeps the values at `places`, and the neighbours by which the redactor knows them for secrets.
fn keep_only(value: Value, places: &[&[String]]) -> Value {
    if places.iter().any(|keys| keys.is_empty()) {
        return value;
    }
    match value {
        Value::Object(object) => {
            let needs_labels = LABELLED_FIELDS
                .iter()
                .any(|key| !below(places, key).is_empty());
            let mut kept = Map::new();
            for (key, member) in object {
                let places = below(places, &key);
                if !places.is_empty() {
                    kept.insert(key, keep_only(member, &places));
                } else if needs_labels && LABELS.contains(&key.as_str()) {
                    kept.insert(key, member);
                }
            }
            kept.into()
        }
        Value::Array(items) => {
            let mut kept = Vec::new();
            for (index, item) in items.into_iter().enumerate() {
                let places = below(places, &index.to_string());
                if !places.is_empty() {
                    kept.push(keep_only(item, &places));
                } else if item.is_string() {
                    // It may be the flag before a password.
                    kept.push(item);
                } else {
                    kept.push(Value::Null);
                }
            }
            kept.into()
        }
        scalar => scalar,
    }
}

/// The rest of each place that starts with `key`.
fn below<'a>(places: &[&'a [String]], key: &str) -> Vec<&'a [String]> {
    let mut rests = Vec::new();
    for keys in places {
        if let Some((first, rest)) = keys.split_first()
            && first == key
        {
            rests.push(rest);
        }
    }
    rests
}
