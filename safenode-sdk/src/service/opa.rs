//! Open Policy Agent's `POST /v1/data/<path>`.
//!
//! The base URL is the decision's whole URL, and a key is optional. Rules judge argument values,
//! so the payload mode is yours to choose.
//!
//! ```
//! use safenode_sdk::{Gate, PayloadMode, opa};
//!
//! let client = opa::Client::builder(PayloadMode::Full)
//!     .base_url("http://127.0.0.1:8181/v1/data/agent/decision")
//!     .build()?;
//! let gate = Gate::new(client);
//! # Ok::<(), safenode_sdk::ConfigError>(())
//! ```
//!
//! The `input` has `tool` (`name`, `server`, `also_named`), `action_type`, `args`, `context`,
//! `user`, `run` and `tenant`. What the action lacks is left out.
//!
//! The result is a boolean, or an object with a boolean `allow` or a `decision` of `allow`, `warn`,
//! `review`, `requires-approval` or `deny`. An undefined result and an error in a rule block, even
//! under fail-open.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::body::Body;
use super::engine::{self, Facts, write_optional};
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire};
use crate::transport::{Reply, texts_in, unreadable};
use crate::{Action, ConfigError, Decision, Detail, Error, Verdict};

/// Past the range of an `f64`, and far short of what OPA cannot compare.
const LARGEST_EXPONENT: u32 = 1000;

/// Open Policy Agent, as the type parameter of [`Client`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Opa;

/// The OPA client. Its answer is a [`Verdict`], whose evidence is the whole reply.
pub type Client = ServiceClient<Opa>;

impl Client {
    /// Starts a client that sends arguments in this mode.
    pub fn builder(mode: PayloadMode) -> ClientBuilder<Opa> {
        ClientBuilder::new(Opa, mode)
    }

    /// A client from `OPA_BASE_URL` and, if it is set, `OPA_API_KEY`.
    ///
    /// # Errors
    ///
    /// If the URL is missing, or a variable holds a value that cannot work.
    pub fn from_env(mode: PayloadMode) -> Result<Self, ConfigError> {
        Self::builder(mode).env().build()
    }
}

impl Wire for Opa {
    const ENV_PREFIX: &'static str = "OPA";
    const BASE_URL: Option<&'static str> = None;
    const PATH: &'static str = "";
    // Otherwise a built-in function's error only makes its rule undefined, so a deny is skipped.
    const QUERY: Option<&'static str> = Some("strict-builtin-errors=true");
    const TIMEOUT: Duration = Duration::from_secs(2);
    const IS_ENGINE: bool = true;

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let mut facts = Facts::of(action, body)?;
        let in_context = facts.context.values().any(has_extreme_number);
        if in_context || has_extreme_number(action.get_payload()) {
            let why = format!("it has a number with an exponent beyond {LARGEST_EXPONENT}");
            return Err(Error::InvalidAction(Detail::new(why)));
        }
        body.object(|body| {
            body.key("input").object(|body| {
                body.key("tool").value(&facts.tool)?;
                body.key("action_type").value(&facts.action_type)?;
                facts.write_args_and_context(action, body)?;
                write_optional(body, "user", facts.user.as_deref())?;
                write_optional(body, "run", facts.run.as_deref())?;
                write_optional(body, "tenant", facts.tenant.as_deref())
            })
        })?;
        Ok(HeaderMap::new())
    }

    fn interpret(reply: &Reply) -> Result<(), Error> {
        // The status alone decides, since the body may never come.
        if reply.status == 500 {
            return Err(Error::Policy(evaluation_error(reply)));
        }
        Err(reply.error())
    }
}

/// OPA crashes on comparing a number such as `1e9999999`, which a proxy reports as an outage.
fn has_extreme_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_extreme_number),
        Value::Object(members) => members.values().any(has_extreme_number),
        Value::Number(number) => {
            let text = number.to_string();
            let Some((_, exponent)) = text.split_once(['e', 'E']) else {
                return false;
            };
            let size = exponent.parse().map_or(u32::MAX, i32::unsigned_abs);
            size > LARGEST_EXPONENT
        }
        _ => false,
    }
}

/// The error's code and place. Its message is left out, because it may quote an argument.
fn evaluation_error(reply: &Reply) -> Detail {
    let field = |name: &str| reply.body.pointer(&format!("/errors/0/{name}"));
    let Some(code) = field("code").and_then(Value::as_str) else {
        return reply.detail();
    };
    let mut message = format!("OPA reports {code}");
    if let Some(file) = field("location/file").and_then(Value::as_str)
        && let Some(row) = field("location/row").and_then(Value::as_u64)
    {
        message.push_str(&format!(" in {file}, line {row}"));
    }
    Detail::new(message).with_status(reply.status)
}

impl Service for Opa {
    type Answer = Verdict;

    fn answer(&self, Answered(reply): Answered) -> Result<Verdict, Error> {
        let Some(result) = reply.body.get("result") else {
            return Err(unreadable(
                "the decision is undefined: the URL names no rule, \
                 or the rule did not match and has no default",
            ));
        };
        let mut verdict = Verdict::new(decision_of(result)?).with_source("opa");
        verdict = engine::explain(verdict, result);
        for message in result.get("deny").into_iter().flat_map(texts_in) {
            verdict = verdict.with_reason(message);
        }
        verdict = verdict.with_trace_id(reply.text("decision_id").unwrap_or_default());
        Ok(verdict.with_evidence(reply.body))
    }
}

/// The strictest of what the result says. A package's URL gives all of its rules in one object.
fn decision_of(result: &Value) -> Result<Decision, Error> {
    let mut decisions = Vec::new();
    match result.get("allow").unwrap_or(result) {
        Value::Bool(true) => decisions.push(Decision::Allow),
        Value::Bool(false) => decisions.push(Decision::Deny),
        _ if result.get("allow").is_some() => {
            return Err(unreadable("its `allow` is not a boolean"));
        }
        _ => {}
    }
    if let Some(decision) = result.get("decision") {
        decisions.push(named_decision(decision)?);
    }
    if engine::is_set(result.get("deny")) {
        decisions.push(Decision::Deny);
    }
    decisions.into_iter().max().ok_or_else(|| {
        unreadable("its `result` is not a boolean, or an object with `allow` or `decision`")
    })
}

fn named_decision(name: &Value) -> Result<Decision, Error> {
    let name = name.as_str().unwrap_or_default();
    if name == "requires-approval" {
        return Ok(Decision::Review);
    }
    Decision::from_name(name).ok_or_else(|| {
        unreadable("its `decision` is not allow, warn, review, requires-approval or deny")
    })
}
