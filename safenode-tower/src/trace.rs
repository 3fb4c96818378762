//! Passes the W3C trace context on.

use http::{HeaderMap, HeaderName};
use safenode_sdk::Action;

pub(crate) const TRACEPARENT: HeaderName = HeaderName::from_static("traceparent");

/// Gives an outgoing request its caller's trace, unless it has one of its own.
pub(crate) fn pass_on(action: Option<&Action>, headers: &mut HeaderMap) {
    if let Some(Ok(parent)) = action.and_then(Action::get_traceparent).map(str::parse) {
        headers.entry(TRACEPARENT).or_insert(parent);
    }
}
