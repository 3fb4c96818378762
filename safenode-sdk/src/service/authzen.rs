//! OpenID AuthZEN 1.0's `POST /access/v1/evaluation`, which Cerbos and other engines serve.
//!
//! A key is optional. Rules judge argument values, so the payload mode is yours to choose.
//!
//! ```
//! use safenode_sdk::{Gate, PayloadMode, authzen};
//!
//! let client = authzen::Client::builder(PayloadMode::Full)
//!     .base_url("http://127.0.0.1:3592")
//!     .build()?;
//! let gate = Gate::new(client);
//! # Ok::<(), safenode_sdk::ConfigError>(())
//! ```
//!
//! A request follows the draft MCP binding: the subject is the user's `identity`, the action is
//! `tools/call`, and the resource is the `tool`. The resource's properties are `args`, `context`,
//! `server`, `also_named`, `action_type` and `run`, and the subject's is `tenant`. With no user,
//! the subject's type and id are `anonymous`.
//!
//! An engine's own error blocks, even under fail-open. So does a permit with obligations.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use super::body::Body;
use super::engine::{self, Facts, write_optional};
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire};
use crate::transport::{Reply, unreadable};
use crate::{Action, ConfigError, Decision, Error, Id, Verdict};

const REQUEST_ID: &str = "x-request-id";

/// An engine that speaks AuthZEN, as the type parameter of [`Client`].
#[derive(Debug)]
#[non_exhaustive]
pub struct AuthZen;

/// The AuthZEN client. Its answer is a [`Verdict`], whose evidence is the whole reply.
pub type Client = ServiceClient<AuthZen>;

impl Client {
    /// Starts a client that sends arguments in this mode.
    pub fn builder(mode: PayloadMode) -> ClientBuilder<AuthZen> {
        ClientBuilder::new(AuthZen, mode)
    }

    /// A client from `AUTHZEN_BASE_URL` and, if it is set, `AUTHZEN_API_KEY`.
    ///
    /// # Errors
    ///
    /// If the URL is missing, or a variable holds a value that cannot work.
    pub fn from_env(mode: PayloadMode) -> Result<Self, ConfigError> {
        Self::builder(mode).env().build()
    }
}

impl Wire for AuthZen {
    const ENV_PREFIX: &'static str = "AUTHZEN";
    const BASE_URL: Option<&'static str> = None;
    const PATH: &'static str = "/access/v1/evaluation";
    const TIMEOUT: Duration = Duration::from_secs(2);
    const IS_ENGINE: bool = true;

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let mut facts = Facts::of(action, body)?;
        body.object(|body| {
            body.key("subject").object(|body| subject(&facts, body))?;
            body.key("action").value(&json!({ "name": "tools/call" }))?;
            body.key("resource")
                .object(|body| resource(&mut facts, action, body))?;
            body.key("context").value(&facts.context)
        })?;
        let mut headers = HeaderMap::new();
        if let Ok(id) = HeaderValue::try_from(Id::unique().to_string()) {
            headers.insert(REQUEST_ID, id);
        }
        Ok(headers)
    }

    fn interpret(reply: &Reply) -> Result<(), Error> {
        Err(match reply.status {
            403 => Error::Auth(reply.detail()),
            // The standard has no other status for a rule that fails, and an argument can cause it.
            500 => Error::Policy(reply.detail()),
            _ => reply.error(),
        })
    }
}

fn subject(facts: &Facts, body: &mut Body<'_>) -> Result<(), Error> {
    // A type of its own, so that no real user's id can stand for the lack of one.
    let (kind, id) = match &facts.user {
        Some(user) => ("identity", user.as_str()),
        None => ("anonymous", "anonymous"),
    };
    body.key("type").value(kind)?;
    body.key("id").value(id)?;
    if let Some(tenant) = &facts.tenant {
        body.key("properties").value(&json!({ "tenant": tenant }))?;
    }
    Ok(())
}

fn resource(facts: &mut Facts, action: &Action, body: &mut Body<'_>) -> Result<(), Error> {
    body.key("type").value("tool")?;
    body.key("id").value(&facts.tool.name)?;
    body.key("properties").object(|body| {
        write_optional(body, "server", facts.tool.server.as_deref())?;
        if !facts.tool.also_named.is_empty() {
            body.key("also_named").value(&facts.tool.also_named)?;
        }
        body.key("action_type").value(&facts.action_type)?;
        write_optional(body, "run", facts.run.as_deref())?;
        // The context is here too, because Cerbos does not show the request's own to its rules.
        facts.write_args_and_context(action, body)
    })
}

impl Service for AuthZen {
    type Answer = Verdict;

    fn answer(&self, Answered(reply): Answered) -> Result<Verdict, Error> {
        let Some(is_permit) = reply.body.get("decision").and_then(Value::as_bool) else {
            return Err(unreadable("its `decision` is not a boolean"));
        };
        let context = reply.body.get("context").unwrap_or(&Value::Null);
        let text = |field: &str| context.get(field)?.as_str();
        // The standard has no warning and no review, so the local server names them here.
        let named = text("decision").and_then(Decision::from_name);
        let decision = match named {
            _ if is_permit => named.unwrap_or(Decision::Allow),
            Some(Decision::Review) => Decision::Review,
            _ => Decision::Deny,
        };
        let mut verdict = engine::explain(Verdict::new(decision), context).with_source("authzen");
        if decision != Decision::Deny && engine::is_set(context.get("obligations")) {
            verdict = verdict
                .at_least(Decision::Deny)
                .with_reason("The engine set obligations, which this client cannot carry out.");
        }
        if let Some(id) = text("trace_id").or(reply.header(REQUEST_ID)) {
            verdict = verdict.with_trace_id(id);
        }
        Ok(verdict.with_evidence(reply.body))
    }
}
