//! What `decide` returns: answers, or a refusal.

use std::fmt;

use serde_json::Value;

use super::safety::HEADER;
use super::{Answer, Safety};
use crate::Error;
use crate::scrub;
use crate::transport::{Reply, unreadable};

/// The codes for an input that is too long for the safety check, and for the model.
const DID_NOT_FIT: [&str; 2] = ["does-not-fit", "max_tokens_exceeded"];

/// DecisionNode's answers to one request.
#[derive(Clone, PartialEq)]
pub struct Decided {
    pub(super) safety: Safety,
    pub(super) request_id: Option<String>,
    pub(super) raw: Value,
}

impl Decided {
    /// The answer to the question with this id.
    pub fn answer(&self, id: &str) -> Option<Answer> {
        self.raw.get("answers")?.get(id).map(Answer::read)
    }

    /// What the safety check said, with your own thresholds applied.
    pub fn safety(&self) -> &Safety {
        &self.safety
    }

    /// The model that answered. Under load it may be a smaller one than was asked for.
    pub fn model(&self) -> Option<&str> {
        self.raw.get("model")?.as_str()
    }

    /// The `x-request-id` header.
    pub fn request_id(&self) -> Option<&str> {
        self.request_id.as_deref()
    }

    /// The whole body, with `usage` and any fields that this release does not know.
    pub fn raw(&self) -> &Value {
        &self.raw
    }
}

impl fmt::Debug for Decided {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decided")
            .field("safety", &self.safety)
            .field("request_id", &self.request_id)
            .finish_non_exhaustive()
    }
}

/// The safety check refused the request. It would refuse it again, so it is never retried.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "DecisionNode's safety check refused the request ({}); do not send it again",
    category.as_deref().unwrap_or("no category given")
)]
#[non_exhaustive]
pub struct Refusal {
    /// `harm`, `self_harm`, or one added later.
    pub category: Option<String>,
    /// The service's own words, which for `self_harm` point to help.
    pub message: String,
    /// The `x-request-id` header.
    pub request_id: Option<String>,
    /// The probabilities behind the refusal.
    pub safety: Safety,
}

/// Why `decide` gave no answers.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DecideError {
    /// The safety check refused.
    #[error(transparent)]
    Refused(Box<Refusal>),
    /// Anything else, as for every service.
    #[error(transparent)]
    Failed(#[from] Error),
}

pub(super) fn error_type(reply: &Reply) -> Option<&str> {
    reply.body.pointer("/detail/error_type")?.as_str()
}

/// Whether anything in an error reply says that the input was too long. The safety check then
/// cannot run and the status is 500, which an agent could bring about by padding an action.
pub(super) fn input_did_not_fit(reply: &Reply) -> bool {
    // Plain text is searched, so that a reply that is otherwise garbled still counts.
    let says_so = |text: &str| DID_NOT_FIT.iter().any(|code| text.contains(code));
    for name in [HEADER, "x-decisionnode-error"] {
        for line in reply.headers.get_all(name) {
            if says_so(&String::from_utf8_lossy(line.as_bytes())) {
                return true;
            }
        }
    }
    says_so(&reply.body.to_string())
}

/// Reads a 200, or the 403 of a refusal.
pub(super) fn read(reply: Reply, thresholds: &[(String, f64)]) -> Result<Decided, DecideError> {
    let request_id = reply.header("x-request-id").map(scrub);
    // A header sent on several lines is one value.
    let lines: Vec<_> = reply
        .headers
        .get_all(HEADER)
        .iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()))
        .collect();
    let header = Safety::from_header(&lines.join(", "));
    if reply.status != 200 {
        let category = reply
            .body
            .pointer("/detail/category")
            .and_then(Value::as_str)
            .or(reply.header("x-decisionnode-refusal"));
        let message = reply.detail().message().into();
        let safety = header.unwrap_or(Safety::Absent);
        return Err(DecideError::Refused(Box::new(Refusal {
            category: category.map(scrub),
            message,
            request_id,
            safety,
        })));
    }
    let mut safety = header?.merge(Safety::from_body(&reply.body)?)?;
    safety.tighten(thresholds);
    if !reply.body.get("answers").is_some_and(Value::is_object) {
        return Err(unreadable("it has no `answers`").into());
    }
    Ok(Decided {
        safety,
        request_id,
        raw: reply.body,
    })
}
