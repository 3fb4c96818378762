//! Sector8's `POST /api/v1/evaluate`.
//!
//! Sector8 judges argument values and takes no redaction report. Redacting blinds its PII and
//! secret checks, and not redacting hands it the data, so the payload mode is yours to choose.
//!
//! ```no_run
//! use safenode_sdk::{Action, Gate, PayloadMode, sector8};
//!
//! let gate = Gate::new(sector8::Client::from_env(PayloadMode::Full)?);
//! let action = Action::new("bash").role("developer").session_id("run-42");
//! # Ok::<(), safenode_sdk::ConfigError>(())
//! ```

use std::fmt;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use super::body::Body;
use super::builder::env;
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire};
use crate::transport::{Reply, unreadable};
use crate::{Action, ConfigError, Decision, Error, Verdict};

/// The context keys that Sector8 has request fields for. It has no place for any other.
const FIELDS: [&str; 7] = [
    "caller_id",
    "role",
    "session_id",
    "owned_objects",
    "object_id",
    "operation",
    "capability",
];

/// The Sector8 service, as the type parameter of [`Client`].
#[derive(Debug)]
pub struct Sector8 {
    client_id: Option<String>,
}

/// The Sector8 client. Its deadline is 10 s by default, since the service commonly takes 1 to 4.
pub type Client = ServiceClient<Sector8>;

impl Client {
    /// Starts a client that sends arguments in this mode.
    pub fn builder(mode: PayloadMode) -> ClientBuilder<Sector8> {
        ClientBuilder::new(Sector8 { client_id: None }, mode)
    }

    /// A client from `SECTOR8_API_KEY`, `SECTOR8_CLIENT_ID` and, if one is set, `SECTOR8_ENDPOINT`
    /// or else `SECTOR8_BASE_URL`.
    ///
    /// # Errors
    ///
    /// If a variable that is needed is missing, or one holds a value that cannot work.
    pub fn from_env(mode: PayloadMode) -> Result<Self, ConfigError> {
        Self::builder(mode).env().build()
    }
}

impl ClientBuilder<Sector8> {
    /// The client id that goes with the key.
    pub fn client_id(mut self, client_id: impl Into<String>) -> Self {
        self.service.client_id = Some(client_id.into());
        self
    }
}

impl Wire for Sector8 {
    const ENV_PREFIX: &'static str = "SECTOR8";
    const PREFERRED_URL_VARIABLE: Option<&'static str> = Some("SECTOR8_ENDPOINT");
    const BASE_URL: Option<&'static str> = Some("https://sdkapi.sector8.ai");
    const PATH: &'static str = "/api/v1/evaluate";
    const TIMEOUT: Duration = Duration::from_secs(10);

    fn headers(&self, key: &str) -> Result<Vec<(&'static str, String)>, ConfigError> {
        let client_id = self
            .client_id
            .as_deref()
            .map(str::trim)
            .filter(|id| !id.is_empty());
        let client_id =
            client_id.ok_or_else(|| ConfigError::new("no client id; set SECTOR8_CLIENT_ID"))?;
        Ok(vec![
            ("x-api-key", key.into()),
            ("x-client-id", client_id.into()),
        ])
    }

    fn read_env(&mut self) {
        self.client_id = self.client_id.take().or_else(|| env("SECTOR8_CLIENT_ID"));
    }

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let context = body.privacy.context_of(action);
        let mut fields = Map::new();
        for (key, value) in context.iter() {
            if FIELDS.contains(&key.as_str()) && !value.is_null() {
                fields.insert(key.clone(), value.clone());
            }
        }
        body.context_with(&fields, action, |body| {
            body.key("tool_name").name(action.tool_name());
            body.key("arguments").payload(action.get_payload())?;
            Ok(())
        })?;
        Ok(HeaderMap::default())
    }

    fn interpret(reply: &Reply) -> Result<(), Error> {
        match reply.status {
            // The key lacks the scope.
            403 => Err(Error::Auth(reply.detail())),
            _ => Err(reply.error()),
        }
    }
}

impl Service for Sector8 {
    type Answer = Evaluation;

    fn answer(&self, Answered(reply): Answered) -> Result<Evaluation, Error> {
        let decision = read_decision(&reply.body).ok_or_else(|| {
            unreadable("its decision is missing, conflicting, or not ALLOW, DENY or REVIEW")
        })?;
        Ok(Evaluation {
            decision,
            raw: reply.body,
        })
    }
}

/// The docs call the field `decision`, and the vendor's SDK `outcome`. If both are there, they must
/// agree.
fn read_decision(body: &Value) -> Option<Decision> {
    let mut agreed = None;
    for field in ["decision", "outcome"] {
        let Some(value) = body.get(field).filter(|value| !value.is_null()) else {
            continue;
        };
        let decision = Decision::from_name(&value.as_str()?.to_ascii_lowercase())?;
        let conflicts = agreed.is_some_and(|earlier| earlier != decision);
        if conflicts || decision == Decision::Warn {
            return None;
        }
        agreed = Some(decision);
    }
    agreed
}

/// Sector8's answer.
#[derive(Clone, PartialEq)]
#[must_use = "an evaluation stops nothing unless it is obeyed; a `Gate` does that"]
pub struct Evaluation {
    decision: Decision,
    raw: Value,
}

impl Evaluation {
    /// Allow, review or deny. Sector8's own rate limit and internal faults also arrive as a deny.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// An opaque code for support and display. Do not branch on it.
    pub fn reason_code(&self) -> Option<&str> {
        self.text("reason_code")
    }

    /// A fingerprint of the decision's evidence.
    pub fn evidence_hash(&self) -> Option<&str> {
        self.text("evidence_hash")
    }

    /// Whether Sector8's record has forensic detail attached.
    pub fn has_forensic_payload(&self) -> bool {
        self.raw.get("has_forensic_payload") == Some(&Value::Bool(true))
    }

    /// The `decision_trace_id`.
    pub fn trace_id(&self) -> Option<&str> {
        self.text("decision_trace_id")
    }

    /// An opaque id of the policy that applied.
    pub fn policy_version_id(&self) -> Option<&str> {
        self.text("policy_version_id")
    }

    /// The whole reply, unredacted.
    pub fn raw(&self) -> &Value {
        &self.raw
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.raw
            .get(field)?
            .as_str()
            .filter(|text| !text.is_empty())
    }
}

impl From<Evaluation> for Verdict {
    fn from(evaluation: Evaluation) -> Self {
        let mut verdict = Self::new(evaluation.decision)
            .with_source("sector8")
            .with_trace_id(evaluation.trace_id().unwrap_or_default());
        if evaluation.decision != Decision::Allow
            && let Some(code) = evaluation.reason_code()
        {
            verdict = verdict.with_reason(code);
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
