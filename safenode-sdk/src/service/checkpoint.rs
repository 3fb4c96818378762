//! in/guard/out's `POST /v1/checkpoint`.
//!
//! The checkpoint judges argument values and takes no redaction report. Redacting blinds its PII
//! and secret checks, and not redacting hands it the data, so the payload mode is yours to choose.
//! It has no default host.
//!
//! ```no_run
//! use safenode_sdk::{Gate, PayloadMode, checkpoint};
//!
//! let client = checkpoint::Client::builder(PayloadMode::Full)
//!     .env()
//!     .base_url("https://guard.example.org")
//!     .build()?;
//! let gate = Gate::new(client);
//! # Ok::<(), safenode_sdk::ConfigError>(())
//! ```

use std::fmt;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use super::body::Body;
use super::privacy::Privacy;
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire};
use crate::transport::{MAX_LIST_ITEMS, unreadable};
use crate::{Action, ConfigError, Decision, Detail, Error, Tier, Verdict};

const LONGEST_SESSION_ID: usize = 1024;

/// The checkpoint service, as the type parameter of [`Client`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint;

/// The checkpoint client.
pub type Client = ServiceClient<Checkpoint>;

impl Client {
    /// Starts a client that sends arguments in this mode.
    pub fn builder(mode: PayloadMode) -> ClientBuilder<Checkpoint> {
        ClientBuilder::new(Checkpoint, mode)
    }

    /// A client from `CHECKPOINT_API_KEY` and `CHECKPOINT_BASE_URL`.
    ///
    /// # Errors
    ///
    /// If a variable that is needed is missing, or one holds a value that cannot work.
    pub fn from_env(mode: PayloadMode) -> Result<Self, ConfigError> {
        Self::builder(mode).env().build()
    }
}

impl Wire for Checkpoint {
    const ENV_PREFIX: &'static str = "CHECKPOINT";
    const BASE_URL: Option<&'static str> = None;
    const PATH: &'static str = "/v1/checkpoint";
    const TIMEOUT: Duration = Duration::from_secs(2);

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let session = session_id(action, body.privacy);
        body.object(|body| {
            body.key("action").tool_call(action)?;
            if let Some(session) = &session {
                body.key("session_id").value(session)?;
            }
            Ok(())
        })?;
        let mut headers = HeaderMap::new();
        if let Some(session) = &session {
            headers.insert("x-guardrails-session-id", session_header(session)?);
        }
        Ok(headers)
    }
}

fn session_id(action: &Action, privacy: &Privacy) -> Option<String> {
    let own = action.get_context().get("session_id");
    let session = match own.or_else(|| privacy.context.get("session_id"))? {
        Value::Null => return None,
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    // Proxies log headers, so this id loses credentials in every mode.
    let origin = action.origin_of("session_id");
    let redactor = privacy.redactor_for(action);
    Some(redactor.redact_id(&session, origin).into_owned())
}

fn session_header(session: &str) -> Result<HeaderValue, Error> {
    let fits = session.is_ascii() && session.len() <= LONGEST_SESSION_ID;
    match HeaderValue::from_str(session) {
        Ok(header) if fits => Ok(header),
        _ => Err(Error::InvalidAction(Detail::new(
            "its `session_id` goes into a header, \
             so it must be printable ASCII of at most 1,024 characters",
        ))),
    }
}

impl Service for Checkpoint {
    type Answer = Evaluation;

    fn answer(&self, Answered(reply): Answered) -> Result<Evaluation, Error> {
        let decision = match reply.text("decision") {
            Some("allow") => Decision::Allow,
            Some("require_approval") => Decision::Review,
            Some("deny") => Decision::Deny,
            _ => {
                return Err(unreadable(
                    "its `decision` is not allow, require_approval or deny",
                ));
            }
        };
        Ok(Evaluation {
            decision,
            raw: reply.body,
        })
    }
}

/// The checkpoint's answer.
#[derive(Clone, PartialEq)]
#[must_use = "an evaluation stops nothing unless it is obeyed; a `Gate` does that"]
pub struct Evaluation {
    decision: Decision,
    raw: Value,
}

impl Evaluation {
    /// Allow, deny, or review for `require_approval`.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The tier that the service put the tool in.
    pub fn tier(&self) -> Option<Tier> {
        Tier::from_name(self.raw.get("tier")?.as_str()?)
    }

    /// The violations as sent, unredacted. The vendor does not document their shape.
    pub fn violations(&self) -> &Value {
        self.raw.get("violations").unwrap_or(&Value::Null)
    }

    /// The id of the step in the service's records.
    pub fn request_id(&self) -> Option<&str> {
        self.raw.get("request_id")?.as_str()
    }

    /// The whole reply, unredacted.
    pub fn raw(&self) -> &Value {
        &self.raw
    }
}

impl From<Evaluation> for Verdict {
    fn from(evaluation: Evaluation) -> Self {
        let mut verdict = Self::new(evaluation.decision).with_source("checkpoint");
        verdict = verdict.with_trace_id(evaluation.request_id().unwrap_or_default());
        if let Some(tier) = evaluation.tier() {
            verdict = verdict.with_tier(tier);
        }
        // Only their kinds are repeated: the rest may quote the arguments.
        let kinds: Vec<&str> = match evaluation.violations() {
            Value::Object(kinds) => kinds.keys().map(String::as_str).collect(),
            Value::Array(items) => items
                .iter()
                .filter_map(|item| {
                    item.get("type")
                        .or(item.get("kind"))
                        .unwrap_or(item)
                        .as_str()
                })
                .collect(),
            _ => Vec::new(),
        };
        for kind in kinds.into_iter().take(MAX_LIST_ITEMS) {
            verdict = verdict
                .with_violation(kind, None)
                .with_reason(format!("The checkpoint found a violation: {kind}."));
        }
        if let (Decision::Review, Some(tier)) = (evaluation.decision, evaluation.tier()) {
            verdict = verdict.with_reason(format!("Calls in the {tier} tier need approval."));
        }
        verdict.with_evidence(evaluation.raw)
    }
}

impl fmt::Debug for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Evaluation")
            .field(&Verdict::from(self.clone()))
            .finish()
    }
}
