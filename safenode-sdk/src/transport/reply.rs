//! An HTTP answer, and the error that its status stands for.

use std::time::{Duration, SystemTime};

use reqwest::header::{AsHeaderName, HeaderMap, HeaderName};
use serde_json::Value;

use crate::{Detail, Error, Validation};
use crate::{json, scrub};

/// How many items of a list in a reply are read, which bounds what a verdict holds.
pub(crate) const MAX_LIST_ITEMS: usize = 64;
/// A shorter key is a stand-in, and could be part of any word.
const SHORTEST_REAL_KEY: usize = 8;
const MAX_INVALID_FIELDS: usize = 32;
/// Past a year, the exact figure means nothing and could overflow a deadline.
const LONGEST_WAIT_SECS: f64 = 365.0 * 86_400.0;

// Looked for in every reply, so they are parsed once.
static RATE_LIMIT: HeaderName = HeaderName::from_static("x-ratelimit-limit");
static RATE_REMAINING: HeaderName = HeaderName::from_static("x-ratelimit-remaining");

/// A service's rate limit, from the `X-RateLimit-*` headers of one reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RateLimit {
    /// How many calls one window allows.
    pub limit: u64,
    /// How many are left in this one.
    pub remaining: u64,
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if an error's body was not JSON, or never came.
    pub body: Value,
}

impl Reply {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.body.get(field)?.as_str()
    }

    pub fn rate_limit(&self) -> Option<RateLimit> {
        let number = |name| self.header(name)?.parse().ok();
        Some(RateLimit {
            limit: number(&RATE_LIMIT)?,
            remaining: number(&RATE_REMAINING)?,
        })
    }

    fn retry_after(&self) -> Option<Duration> {
        if let Some(millis) = self.header("retry-after-ms")
            && let Some(wait) = parse_wait(millis, 1000.0)
        {
            return Some(wait);
        }
        let text = self.header("retry-after")?;
        if let Some(wait) = parse_wait(text, 1.0) {
            return Some(wait);
        }
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    }

    pub fn detail(&self) -> Detail {
        let places = [
            "/message",
            "/detail/message",
            "/detail",
            "/error/message",
            "/error",
            "/detail/0/msg",
        ];
        let message = places
            .iter()
            .find_map(|place| self.body.pointer(place)?.as_str());
        Detail::new(message.unwrap_or_default())
            .with_status(self.status)
            .with_retry_after(self.retry_after())
    }

    /// The error for a status that the service gives no meaning of its own.
    pub fn error(&self) -> Error {
        let detail = self.detail();
        match self.status {
            401 => Error::Auth(detail),
            408 | 504 => Error::Timeout(detail),
            422 if let Some(errors) = self.body.get("errors") => {
                Error::Validation(validation(detail, errors))
            }
            // The usual shape of a Python service's complaint.
            422 if self.body.get("detail").is_some() => Error::Validation(detail.into()),
            413 | 422 => Error::PayloadTooLarge(detail),
            429 => Error::RateLimited(detail),
            500..=599 => Error::Unavailable(detail),
            _ => Error::UnexpectedStatus(detail),
        }
    }
}

fn parse_wait(text: &str, units_per_second: f64) -> Option<Duration> {
    let units = text.parse::<f64>().ok().filter(|units| *units >= 0.0)?;
    let seconds = units / units_per_second;
    Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT_SECS)).ok()
}

fn validation(detail: Detail, errors: &Value) -> Validation {
    let mut validation = Validation::from(detail);
    if let Some(errors) = errors.as_object() {
        for (field, complaints) in errors.iter().take(MAX_INVALID_FIELDS) {
            let complaints = texts_in(complaints).map(scrub).collect();
            validation.fields.insert(scrub(field), complaints);
        }
    }
    validation
}

/// The strings in a field that should be a list of them. A verdict's side fields never make it
/// unreadable.
pub(crate) fn texts_in(value: &Value) -> impl Iterator<Item = &str> {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .take(MAX_LIST_ITEMS)
}

pub(crate) fn unreadable(why: impl std::fmt::Display) -> Error {
    Error::InvalidResponse(Detail::new(why))
}

/// Parses a body, and removes our API key from it. A service that echoes the key may do so in a
/// format that no detector knows, and with its own escapes.
pub(super) fn parse_body_without(key: &str, bytes: &[u8]) -> Result<Value, Error> {
    let body = parse_body(bytes)?;
    // The body parsed, so it is UTF-8.
    let text = str::from_utf8(bytes).unwrap_or_default();
    let may_hold_key = text.contains('\\') || text.contains(key);
    if key.len() < SHORTEST_REAL_KEY || !may_hold_key {
        return Ok(body);
    }
    let quoted_key = Value::from(key).to_string();
    let text = body
        .to_string()
        .replace(quoted_key.trim_matches('"'), "[REDACTED:api_key]");
    parse_body(text.as_bytes())
}

fn parse_body(bytes: &[u8]) -> Result<Value, Error> {
    json::parse(bytes).map_err(|error| unreadable(format_args!("it is not JSON: {error}")))
}
