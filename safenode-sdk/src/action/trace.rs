//! The W3C trace context that an action is part of.

use std::sync::Arc;

use super::Action;

/// A `traceparent` value. It has a fixed length, and only hex digits and dashes.
#[derive(Clone, PartialEq)]
pub(super) struct TraceParent(Arc<str>);

impl TraceParent {
    /// `None` unless it is a version, a trace's id, a span's id and flags.
    pub fn parse(value: &[u8]) -> Option<Self> {
        const PART_LENGTHS: [usize; 4] = [2, 32, 16, 2];

        let text = str::from_utf8(value).ok()?;
        let is_hex = |part: &str| {
            part.bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        let parts = text.split('-');
        let is_valid = parts.clone().map(str::len).eq(PART_LENGTHS) && parts.clone().all(is_hex);
        is_valid.then(|| Self(text.into()))
    }
}

impl Action {
    /// The W3C `traceparent` of the request that led to this action. It is put on the action's
    /// spans, and sent to each service that is asked. A malformed one is ignored.
    ///
    /// ```
    /// use safenode_sdk::Action;
    ///
    /// let parent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    /// assert_eq!(Action::new("refund").traceparent(parent).get_traceparent(), Some(parent));
    /// assert_eq!(Action::new("refund").traceparent("anything").get_traceparent(), None);
    /// ```
    pub fn traceparent(mut self, value: impl AsRef<[u8]>) -> Self {
        self.trace_parent = TraceParent::parse(value.as_ref()).or(self.trace_parent);
        self
    }

    /// The [`traceparent`](Self::traceparent), if the action has one.
    pub fn get_traceparent(&self) -> Option<&str> {
        self.trace_parent.as_ref().map(|parent| &*parent.0)
    }
}
