//! SafeNode's `POST /api/v1/evaluate`.

use std::fmt;
use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::body::Body;
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire, bearer};
use crate::scrub;
use crate::transport::{MAX_LIST_ITEMS, RateLimit, Reply, texts_in, unreadable};
use crate::{Action, ConfigError, Decision, Error, Quota, Verdict};

pub(super) const MODE_KEY: &str = "safenode_payload_mode";
pub(super) const COUNTS_KEY: &str = "safenode_redactions";
/// Server rules act on these, so a caller's context cannot set them.
const REPORT_KEYS: [&str; 2] = [MODE_KEY, COUNTS_KEY];

/// The SafeNode service, as the type parameter of [`Client`].
#[derive(Debug)]
pub struct SafeNode {
    key_in_own_header: bool,
}

/// The SafeNode client. By default it redacts, takes 2 s at most and retries twice.
///
/// ```no_run
/// use safenode_sdk::{Action, Client, Error};
///
/// # async fn demo() -> Result<(), Box<dyn std::error::Error>> {
/// match Client::from_env()?.evaluate(&Action::new("send_email")).await {
///     Ok(evaluation) => println!("{} {:?}", evaluation.decision(), evaluation.trace_id()),
///     Err(Error::RateLimited(limit)) => println!("try again in {:?}", limit.retry_after()),
///     Err(Error::QuotaExceeded(quota)) => println!("all {:?} are used", quota.cap()),
///     Err(other) => return Err(other.into()),
/// }
/// # Ok(()) }
/// ```
pub type Client = ServiceClient<SafeNode>;

impl Client {
    /// Starts a client with the defaults.
    pub fn builder() -> ClientBuilder<SafeNode> {
        ClientBuilder::new(
            SafeNode {
                key_in_own_header: false,
            },
            PayloadMode::Redacted,
        )
    }

    /// A client with the defaults, from `SAFENODE_API_KEY` and, if it is set, `SAFENODE_BASE_URL`.
    ///
    /// # Errors
    ///
    /// If a variable that is needed is missing, or one holds a value that cannot work.
    pub fn from_env() -> Result<Self, ConfigError> {
        Self::builder().env().build()
    }
}

impl ClientBuilder<SafeNode> {
    /// Sends the key as `X-Api-Key`, for a gateway that uses `Authorization` itself.
    pub fn x_api_key_auth(mut self) -> Self {
        self.service.key_in_own_header = true;
        self
    }

    /// Which agent acts, for every action that does not say.
    pub fn agent_id(mut self, agent_id: impl Into<String>) -> Self {
        self.agent_id = Some(agent_id.into());
        self
    }
}

impl Wire for SafeNode {
    const ENV_PREFIX: &'static str = "SAFENODE";
    const BASE_URL: Option<&'static str> = Some("https://safenode.tech");
    const PATH: &'static str = "/api/v1/evaluate";
    const TIMEOUT: Duration = Duration::from_secs(2);

    fn headers(&self, key: &str) -> Result<Vec<(&'static str, String)>, ConfigError> {
        if self.key_in_own_header {
            return Ok(vec![("x-api-key", key.into())]);
        }
        Ok(vec![bearer(key)])
    }

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let privacy = body.privacy;
        let mode = body.mode;
        let mut context = privacy.context_of(action);
        if REPORT_KEYS.iter().any(|key| context.contains_key(*key)) {
            context
                .to_mut()
                .retain(|key, _| !REPORT_KEYS.contains(&key.as_str()));
        }
        body.object(|body| {
            body.key("action_type").name(action.name());
            let counts = body.key("payload").payload(action.get_payload())?;
            body.key("context").limited("context", |body| {
                body.context_with(&context, action, |body| {
                    body.key(MODE_KEY).value(mode.name())?;
                    body.key(COUNTS_KEY).value(&counts)
                })
            })?;
            if let Some(agent_id) = action.get_agent_id().or(privacy.agent_id.as_deref()) {
                body.key("agent_id").id(agent_id);
            }
            Ok(())
        })?;
        Ok(HeaderMap::default())
    }

    fn interpret(reply: &Reply) -> Result<(), Error> {
        let count = |field: &str| {
            let count = reply.body.get(field)?;
            count.as_u64().or_else(|| count.as_str()?.parse().ok())
        };
        Err(match reply.status {
            // The key's organization is gone.
            404 => Error::Auth(reply.detail()),
            429 if reply.body.get("evaluations_cap").is_some() => Error::QuotaExceeded(Quota {
                detail: reply.detail(),
                used: count("evaluations_used"),
                cap: count("evaluations_cap"),
            }),
            _ => reply.error(),
        })
    }
}

impl Service for SafeNode {
    type Answer = Evaluation;

    fn answer(&self, Answered(reply): Answered) -> Result<Evaluation, Error> {
        let decision = reply.text("decision").and_then(Decision::from_name);
        let decision = decision
            .ok_or_else(|| unreadable("its `decision` is not allow, warn, review or deny"))?;
        Ok(Evaluation {
            decision,
            rate_limit: reply.rate_limit(),
            raw: reply.body,
        })
    }
}

/// SafeNode's answer. Only the decision is required of it: a side field that is missing or odd
/// reads as empty.
#[derive(Clone, PartialEq)]
#[must_use = "an evaluation stops nothing unless it is obeyed; a `Gate` does that"]
pub struct Evaluation {
    decision: Decision,
    rate_limit: Option<RateLimit>,
    raw: Value,
}

/// Something safer that SafeNode suggests. Every reply has at least one, an allow too.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Alternative {
    /// `region`, `vendor`, `cost`, `sensitive_data`, `general`, or one added later.
    pub kind: String,
    /// What to do instead, redacted.
    pub description: String,
    /// Part of a payload that would do it, as the service sent it.
    pub payload_snippet: Option<Value>,
}

impl Alternative {
    fn read(item: &Value) -> Option<Self> {
        let kind = item.get("type").and_then(Value::as_str);
        let description = item.get("description")?.as_str()?;
        let snippet = item.get("payload_snippet");
        Some(Self {
            kind: scrub(kind.unwrap_or("general")),
            description: scrub(description),
            payload_snippet: snippet.filter(|snippet| !snippet.is_null()).cloned(),
        })
    }
}

impl Evaluation {
    /// Allow, warn, review or deny.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The evaluation's id in SafeNode's decision feed.
    pub fn trace_id(&self) -> Option<&str> {
        self.raw.get("trace_id")?.as_str()
    }

    /// From 0 to 100.
    pub fn impact_score(&self) -> Option<f64> {
        self.raw.get("impact_score")?.as_f64()
    }

    /// From 0 to 100.
    pub fn risk_score(&self) -> Option<f64> {
        self.raw.get("risk_score")?.as_f64()
    }

    /// Why, with anything sensitive that the service quoted redacted.
    pub fn reasons(&self) -> Vec<String> {
        self.raw
            .get("reasons")
            .into_iter()
            .flat_map(texts_in)
            .map(scrub)
            .collect()
    }

    /// The ids of the soft rules that matched. A hard rule's denial has none.
    pub fn matched_rules(&self) -> Vec<&str> {
        self.list("matched_policies")
            .filter_map(|matched| matched.get("rule_id")?.as_str())
            .collect()
    }

    /// Safer things to do.
    pub fn alternatives(&self) -> Vec<Alternative> {
        self.list("alternatives")
            .take(MAX_LIST_ITEMS)
            .filter_map(Alternative::read)
            .collect()
    }

    /// What the reply's headers said of the rate limit.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        self.rate_limit
    }

    /// The whole reply, unredacted, with any fields that this release does not know.
    pub fn raw(&self) -> &Value {
        &self.raw
    }

    fn list(&self, field: &str) -> impl Iterator<Item = &Value> {
        self.raw
            .get(field)
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
    }
}

impl From<Evaluation> for Verdict {
    fn from(evaluation: Evaluation) -> Self {
        let mut verdict = Self::new(evaluation.decision).with_source("safenode");
        verdict = verdict.with_trace_id(evaluation.trace_id().unwrap_or_default());
        if let Some(reasons) = evaluation.raw.get("reasons") {
            for reason in texts_in(reasons) {
                verdict = verdict.with_reason(reason);
            }
        }
        // The local server lists hard rules too, which `matched_policies` never has.
        let fired = evaluation.list("fired_rules").filter_map(Value::as_str);
        for rule in fired.chain(evaluation.matched_rules()).take(MAX_LIST_ITEMS) {
            verdict = verdict.with_rule(rule);
        }
        // An allow comes with a stock suggestion that means nothing.
        if evaluation.decision != Decision::Allow {
            for alternative in evaluation.alternatives() {
                verdict = verdict.with_suggestion(&alternative.description);
            }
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

impl fmt::Debug for Alternative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alternative")
            .field("kind", &self.kind)
            .field("description", &self.description)
            .finish_non_exhaustive()
    }
}
