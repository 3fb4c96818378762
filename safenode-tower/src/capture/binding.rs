//! Ties an approval in the queue to one exact request, and shows that request to the approver.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use safenode_sdk::{Action, Error};
use serde_json::json;

use super::document::{Document, Format};
use super::{Capture, Head, header_text};
use crate::BodyLimits;
use crate::body::BodyMode;

/// The headers that say what a body's bytes mean.
const BODY_HEADERS: [&str; 2] = ["content-type", "content-encoding"];

/// How long a body of no declared length is waited for. A unary gRPC call is one, and so is a
/// stream that will not end before the server has answered.
const WAIT_FOR_STREAM: Duration = Duration::from_millis(500);

impl Capture {
    /// The body to pass on, and the action, bound to what its payload leaves out.
    pub(super) async fn bind<Mode: BodyMode<B>, B>(
        &self,
        mut action: Action,
        head: &Head<'_>,
        body: B,
    ) -> (B, Action) {
        // The payload's path is decoded, and there `/a%2Fb` is `/a/b`.
        action = action.bound_to(head.path);
        action = action.bound_to(head.query.unwrap_or_default());
        let included = self.headers.iter().map(String::as_str);
        for name in included.chain(BODY_HEADERS) {
            for value in head.headers.get_all(name) {
                action = action.bound_to([name.as_bytes(), b":", value.as_bytes()].concat());
            }
        }
        if let Some(query) = head.query {
            action = match Document::form(query.as_bytes()) {
                Ok(query) => action.showing_approvers("query", query.into_value()),
                Err(error) => never_queued(action, &error),
            };
        }

        if Mode::is_empty(&body) {
            return (body, action.bound_to([]));
        }
        let mut limits = self.limits;
        if Mode::is_stream(&body) {
            limits.time = limits.time.min(WAIT_FOR_STREAM);
        }
        let (body, bytes) = Mode::read(body, limits).await;
        let action = match bytes {
            Ok(bytes) => show_body(action.bound_to(&bytes), head, bytes, limits).await,
            Err(error) => never_queued(action, &error),
        };
        (body, action)
    }
}

async fn show_body(action: Action, head: &Head<'_>, bytes: Bytes, limits: BodyLimits) -> Action {
    if bytes.is_empty() {
        return action;
    }
    let format = Format::of(head.headers);
    if format == Format::Other {
        let content_type = head.headers.get("content-type").map(header_text);
        let outline = json!({ "content_type": content_type, "bytes": bytes.len() });
        return action.showing_approvers("body_not_shown", outline);
    }
    let copy = Full::new(bytes);
    let (_, document) = Document::read::<BodyLimits, _>(format, head.headers, copy, limits).await;
    match document.and_then(|document| document.into_body_value(&[])) {
        Ok(body) => action.showing_approvers("body", body),
        // The approver might read it in one way, and the server in another.
        Err(error) => never_queued(action, &error),
    }
}

fn never_queued(action: Action, error: &Error) -> Action {
    match error {
        Error::InvalidAction(why) | Error::PayloadTooLarge(why) => {
            action.never_queued(why.message())
        }
        other => action.never_queued(other),
    }
}
