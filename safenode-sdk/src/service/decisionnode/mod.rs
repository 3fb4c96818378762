//! DecisionNode's `POST /v1/decide`, and its safety check.
//!
//! The client is a [`Policy`](crate::Policy) like any other, and also answers questions of your
//! own:
//!
//! ```no_run
//! use safenode_sdk::decisionnode::{Answer, Client, Question};
//!
//! # async fn demo() -> Result<(), Box<dyn std::error::Error>> {
//! let questions = [("refund", Question::truth("Refund this automatically?"))];
//! let decided = Client::from_env()?.decide("I was charged twice.", questions).await?;
//! if let Some(Answer::Truth(truth)) = decided.answer("refund") {
//!     println!("{truth}, with harm at {:?}", decided.safety().category("harm"));
//! }
//! # Ok(()) }
//! ```

mod question;
mod reply;
mod safety;
mod verdict;

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde::Serialize;
use serde_json::Map;

pub use self::question::{Answer, Question};
pub use self::reply::{DecideError, Decided, Refusal};
pub use self::safety::{Category, Safety};
use super::body::Body;
use super::builder::env;
use super::{Answered, ClientBuilder, PayloadMode, Service, ServiceClient, Wire, bearer};
use crate::json::fits_depth;
use crate::redact::MAX_DEPTH;
use crate::redact::TooDeep;
use crate::transport::Reply;
use crate::{Action, ConfigError, Detail, Error, Verdict};

const DEFAULT_MODEL: &str = "decisionnode-latest";

/// The DecisionNode service, as the type parameter of [`Client`].
#[derive(Debug)]
pub struct DecisionNode {
    model: Option<String>,
    fallback: bool,
    safety_body: bool,
    min_confidence: f64,
    thresholds: Vec<(String, f64)>,
}

/// The DecisionNode client. By default it redacts, and takes 10 s at most.
pub type Client = ServiceClient<DecisionNode>;

impl Client {
    /// Starts a client with the defaults.
    pub fn builder() -> ClientBuilder<DecisionNode> {
        let service = DecisionNode {
            model: None,
            fallback: true,
            safety_body: false,
            min_confidence: 0.7,
            thresholds: Vec::new(),
        };
        ClientBuilder::new(service, PayloadMode::Redacted)
    }

    /// A client with the defaults, from `DECISIONNODE_API_KEY` and, if they are set,
    /// `DECISIONNODE_BASE_URL` and `DECISIONNODE_MODEL`.
    ///
    /// # Errors
    ///
    /// If a variable that is needed is missing, or one holds a value that cannot work.
    pub fn from_env() -> Result<Self, ConfigError> {
        Self::builder().env().build()
    }

    /// Asks `questions`, each under an id, about `state`: a string, an object or an array, which is
    /// sent as a payload is.
    ///
    /// # Errors
    ///
    /// [`DecideError::Refused`] if the safety check refuses the request, and otherwise as for
    /// [`evaluate`](Self::evaluate).
    pub async fn decide<'a>(
        &self,
        state: impl Serialize,
        questions: impl IntoIterator<Item = (&'a str, Question)>,
    ) -> Result<Decided, DecideError> {
        let service = &self.shared.service;
        let state = serde_json::to_value(state)
            .map_err(|error| Error::InvalidAction(Detail::new(error)))?;
        if !fits_depth(&state, MAX_DEPTH) {
            return Err(Error::from(TooDeep).into());
        }
        let questions: Map<_, _> = questions
            .into_iter()
            .map(|(id, question)| (id.to_owned(), question.0))
            .collect();
        let mut body = self.body();
        body.object(|body| {
            service.write_model(body)?;
            body.key("state").payload(&state)?;
            body.key("questions")
                .limited("list of questions", |body| body.value(&questions))
        })?;
        let reply = self.post(body, HeaderMap::default()).await?;
        reply::read(reply, &service.thresholds)
    }
}

impl ClientBuilder<DecisionNode> {
    /// The model to ask. By default `DECISIONNODE_MODEL` if [`env`](Self::env) finds it, and
    /// otherwise `decisionnode-latest`.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.service.model = Some(model.into());
        self
    }

    /// Fails under load, instead of taking a smaller model's answer.
    pub fn no_fallback(mut self) -> Self {
        self.service.fallback = false;
        self
    }

    /// Asks for the safety result in the body too, where it has four decimals instead of three.
    pub fn safety_body(mut self) -> Self {
        self.service.safety_body = true;
        self
    }

    /// Flags `category` above this probability, whatever the key's own threshold. As a policy, a
    /// flag means review.
    pub fn flag_above(mut self, category: impl Into<String>, probability: f64) -> Self {
        self.service.thresholds.push((category.into(), probability));
        self
    }

    /// As a policy, sends an allow to review below this confidence. 0.7 by default.
    pub fn min_confidence(mut self, confidence: f64) -> Self {
        self.service.min_confidence = confidence;
        self
    }
}

impl DecisionNode {
    /// Writes the members that say which model may answer.
    fn write_model(&self, body: &mut Body<'_>) -> Result<(), Error> {
        let model = self.model.as_deref().unwrap_or(DEFAULT_MODEL);
        body.key("model").value(model)?;
        if !self.fallback {
            body.key("fallback").value(&false)?;
        }
        Ok(())
    }
}

impl Wire for DecisionNode {
    const ENV_PREFIX: &'static str = "DECISIONNODE";
    const BASE_URL: Option<&'static str> = Some("https://api.decisionnode.com");
    const PATH: &'static str = "/v1/decide";
    const TIMEOUT: Duration = Duration::from_secs(10);

    fn headers(&self, key: &str) -> Result<Vec<(&'static str, String)>, ConfigError> {
        let mut figures = self
            .thresholds
            .iter()
            .map(|(_, threshold)| threshold)
            .chain([&self.min_confidence]);
        if !figures.all(|figure| (0.0..=1.0).contains(figure)) {
            return Err(ConfigError::new(
                "a safety threshold or a confidence must be from 0 to 1",
            ));
        }
        let mut headers = vec![bearer(key)];
        if self.safety_body {
            headers.push(("x-decisionnode-safety-body", "true".into()));
        }
        Ok(headers)
    }

    fn read_env(&mut self) {
        if self.model.is_none() {
            self.model = env("DECISIONNODE_MODEL").map(|model| model.trim().to_owned());
        }
    }

    fn request(&self, action: &Action, body: &mut Body<'_>) -> Result<HeaderMap, Error> {
        let context = body.privacy.context_of(action);
        body.object(|body| {
            self.write_model(body)?;
            body.key("state").object(|body| {
                body.key("action").tool_call(action)?;
                body.key("context").context(&context, action)
            })?;
            body.key("questions").value(&*verdict::QUESTIONS)
        })?;
        Ok(HeaderMap::default())
    }

    fn interpret(reply: &Reply) -> Result<(), Error> {
        match (reply.status, reply::error_type(reply)) {
            (403, Some("refusal_error")) => Ok(()),
            (403, Some("workspace_suspended")) => Err(Error::Auth(reply.detail())),
            (402, _) | (429, Some("key_spend_cap_reached")) => {
                Err(Error::QuotaExceeded(reply.detail().into()))
            }
            (400 | 500..=599, _) if reply::input_did_not_fit(reply) => {
                let why = "it does not fit DecisionNode's model or its safety check";
                Err(Error::PayloadTooLarge(
                    Detail::new(why).with_status(reply.status),
                ))
            }
            _ => Err(reply.error()),
        }
    }
}

impl Service for DecisionNode {
    type Answer = Verdict;

    fn answer(&self, Answered(reply): Answered) -> Result<Verdict, Error> {
        verdict::from_reply(reply::read(reply, &self.thresholds), self.min_confidence)
    }
}
