//! What an agent is about to do.

mod tool;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::Serialize;
use serde_json::{Map, Value};

pub use self::tool::Tool;
use crate::json;
use crate::redact::{MAX_DEPTH, Origin, TooDeep};
use crate::scrub;
use crate::{Detail, Error};

const LONGEST_NAME: usize = 255;
const COST_KEYS: [&str; 3] = ["cost_estimate", "spend", "cost_usd"];

pub(crate) fn is_cost_key(key: &str) -> bool {
    COST_KEYS.contains(&key)
}

/// What an agent is about to do: a name, the details, and the context that rules read.
///
/// Building never fails. A mistake, such as a cost that is NaN, is kept and blocks the action when it is checked.
///
/// ```
/// # use serde_json::json;
/// let action = safenode_sdk::Action::new("send_email")
///     .payload(json!({ "to": "ana@example.org" }))
///     .vendor("sendgrid")
///     .cost_estimate(0.01);
/// assert_eq!(action.get_context()["vendor_id"], "sendgrid");
/// ```
#[derive(Clone)]
#[must_use = "an action does nothing until a gate checks it"]
pub struct Action {
    name: String,
    /// The tool's own name, then any other spelling of it.
    tool_names: Vec<String>,
    payload: Arc<Value>,
    context: Map<String, Value>,
    /// The context keys that were copied from the payload, each with its JSON pointer there.
    copied: Vec<(String, String)>,
    agent_id: Option<String>,
    fault: Option<Box<Error>>,
}

macro_rules! text_context {
    ($($(#[$doc:meta])* $method:ident => $key:literal,)*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\nSets the context key `", $key, "`.")]
        pub fn $method(self, $method: impl Into<String>) -> Self {
            self.context_json($key, Value::String($method.into()))
        }
    )*};
}

impl Action {
    /// An action of this type, such as `send_email`, with an empty payload and context.
    pub fn new(name: impl Into<String>) -> Self {
        static EMPTY: LazyLock<Arc<Value>> = LazyLock::new(|| Arc::new(Value::Object(Map::new())));
        let payload = Arc::clone(&EMPTY);
        Self {
            name: name.into(),
            tool_names: Vec::new(),
            payload,
            context: Map::new(),
            copied: Vec::new(),
            agent_id: None,
            fault: None,
        }
    }

    /// Says which tool the action calls. Tool policies and fail-mode patterns read this name whatever the action's
    /// type is. The first call sets the context key `tool_name`; a further call adds another spelling of the same tool.
    pub fn tool(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        if self.tool_names.is_empty() {
            self.context
                .insert("tool_name".into(), name.as_str().into());
        }
        self.tool_names.push(name);
        self
    }

    /// The details. Anything that does not serialise to an object is sent as `{"value": …}`.
    pub fn payload(self, payload: impl Serialize) -> Self {
        match serde_json::to_value(payload) {
            Ok(value) => self.payload_json(value),
            Err(error) => self.invalid(format_args!(
                "its payload cannot be written as JSON: {error}"
            )),
        }
    }

    /// [`payload`](Self::payload) for a value that is JSON already. It makes no copy.
    pub fn payload_json(mut self, payload: impl Into<Arc<Value>>) -> Self {
        let payload = payload.into();
        if !json::fits_depth(
            &payload,
            if payload.is_object() {
                MAX_DEPTH
            } else {
                MAX_DEPTH - 1
            },
        ) {
            return self.failed(TooDeep.into());
        }
        self.payload = match &*payload {
            Value::Object(_) => payload,
            Value::Null => Arc::new(Value::Object(Map::new())),
            _ => Arc::new(Value::Object(Map::from_iter([(
                "value".into(),
                Arc::unwrap_or_clone(payload),
            )]))),
        };
        self
    }

    /// Sets any context key. Prefer the named methods for the keys that rules read, since a misspelt key is ignored.
    pub fn context(self, key: impl Into<String>, value: impl Serialize) -> Self {
        match serde_json::to_value(value) {
            Ok(value) => self.context_json(key, value),
            Err(error) => self.invalid(format_args!(
                "its context cannot be written as JSON: {error}"
            )),
        }
    }

    pub(crate) fn context_json(mut self, key: impl Into<String>, value: Value) -> Self {
        self.set_context(key.into(), value);
        self
    }

    pub(crate) fn set_context(&mut self, key: String, value: Value) {
        if !json::fits_depth(&value, MAX_DEPTH - 1) {
            return self.set_failed(TooDeep.into());
        }
        if is_cost_key(&key) && is_impossible_cost(&value) {
            return self.set_invalid(format_args!(
                "`{key}` must be a finite number that is not negative; leave it out if it is unknown"
            ));
        }
        self.copied.retain(|(copied_to, _)| *copied_to != key);
        self.context.insert(key, value);
    }

    /// Sets a context value that is a copy of the payload's at `pointer`.
    pub(crate) fn copy_to_context(&mut self, key: &str, pointer: &str, value: Value) {
        self.set_context(key.to_owned(), value);
        self.copied.push((key.to_owned(), pointer.to_owned()));
    }

    /// Whether [`copy_to_context`](Self::copy_to_context) would change nothing.
    pub(crate) fn has_copy(&self, key: &str, pointer: &str, value: &Value) -> bool {
        let origin = self.origin_of(key).map(|origin| origin.pointer);
        origin == Some(pointer) && self.context.get(key) == Some(value)
    }

    /// Where in the payload the context's `key` was copied from, if it was.
    pub(crate) fn origin_of(&self, key: &str) -> Option<Origin<'_>> {
        let (_, pointer) = self.copied.iter().find(|(copied_to, _)| copied_to == key)?;
        Some(Origin {
            payload: &self.payload,
            pointer,
        })
    }

    /// Whether a default for the context's `key` would apply. A default cost never masks the action's own, whichever
    /// of the three keys that has.
    pub fn lacks_context(&self, key: &str) -> bool {
        if COST_KEYS.contains(&key) {
            self.costs().next().is_none()
        } else {
            !self.context.contains_key(key)
        }
    }

    /// What the action is expected to cost, for `spend_threshold` rules and run ceilings.
    pub fn cost_estimate(self, cost: f64) -> Self {
        self.context_json("cost_estimate", cost.into())
    }

    /// How many things the action touches. Sets the context key `count`, for threshold rules.
    pub fn count(self, count: u64) -> Self {
        self.context_json("count", count.into())
    }

    /// The objects that the caller owns, for Sector8's ownership check. Sets the context key `owned_objects`.
    pub fn owned_objects(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.context_json(
            "owned_objects",
            ids.into_iter().map(|id| Value::String(id.into())).collect(),
        )
    }

    text_context! {
        /// Whose service the action uses, for `blocked_vendor` rules.
        vendor => "vendor_id",
        /// The cloud region, for `unapproved_region_cloud` rules.
        region => "region",
        /// The country's code, for `unapproved_region_geo` rules.
        country => "geo_country",
        /// Your own tenant's id, for `context_match` rules.
        org_id => "org_id",
        /// The run or conversation that the action belongs to.
        session_id => "session_id",
        /// The person the agent acts for.
        user_id => "user_id",
        /// Your own id for the request, to find it in the service's records.
        correlation_id => "correlation_id",
        /// Who is calling, for Sector8.
        caller_id => "caller_id",
        /// The caller's role, for Sector8.
        role => "role",
        /// The object acted on, for Sector8's ownership check.
        object_id => "object_id",
        /// What is done to that object, for Sector8.
        operation => "operation",
        /// The capability that Sector8 checks in place of the tool's name.
        capability => "capability",
    }

    /// Which SafeNode agent acts, where the API key does not say.
    pub fn agent_id(mut self, agent_id: impl Into<String>) -> Self {
        self.agent_id = Some(agent_id.into());
        self
    }

    /// Marks the action as one that could not be put together, so that a gate blocks it and records why.
    pub fn failed(mut self, error: Error) -> Self {
        self.set_failed(error);
        self
    }

    fn set_failed(&mut self, mut error: Error) {
        // An outage would let a fail-open gate run it.
        if error.is_outage() {
            error = Error::InvalidAction(Detail::new(error));
        }
        self.fault.get_or_insert(Box::new(error));
    }

    pub(crate) fn set_invalid(&mut self, why: impl fmt::Display) {
        self.set_failed(Error::InvalidAction(Detail::new(why)));
    }

    /// [`failed`](Self::failed) with an [`Error::InvalidAction`].
    pub fn invalid(self, why: impl fmt::Display) -> Self {
        self.failed(Error::InvalidAction(Detail::new(why)))
    }

    /// The action's type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tool's own name, or the action's type if it calls no tool.
    pub fn tool_name(&self) -> &str {
        self.tool_names.first().unwrap_or(&self.name)
    }

    /// [`tool_name`](Self::tool_name), then its other spellings.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::once(self.tool_name()).chain(self.tool_names.iter().skip(1).map(String::as_str))
    }

    /// The tool that the action calls. If it names none, its type is the tool's name.
    pub fn get_tool(&self) -> Tool<'_> {
        let server = self.context.get("server_name").and_then(Value::as_str);
        let aliases = self.tool_names.get(1..).unwrap_or_default();
        Tool::new(self.tool_name(), server).also_named(aliases, &self.name)
    }

    /// The unredacted payload, which is always an object.
    pub fn get_payload(&self) -> &Value {
        &self.payload
    }

    /// The unredacted context.
    pub fn get_context(&self) -> &Map<String, Value> {
        &self.context
    }

    #[cfg(feature = "client")]
    pub(crate) fn get_agent_id(&self) -> Option<&str> {
        self.agent_id.as_deref()
    }

    /// The context's costs: `cost_estimate` and `spend`, or `cost_usd` when it has neither.
    pub fn costs(&self) -> impl Iterator<Item = &Value> {
        let [estimate, spend, usd] = COST_KEYS.map(|key| self.context.get(key));
        estimate
            .into_iter()
            .chain(spend)
            .chain(usd.filter(|_| estimate.is_none() && spend.is_none()))
    }

    /// The first mistake in the action, if any. Gates and clients call this for you.
    pub fn validate(&self) -> Result<(), Error> {
        if let Some(fault) = &self.fault {
            return Err(Error::clone(fault));
        }
        for name in std::iter::once(&self.name).chain(&self.tool_names) {
            if name.trim().is_empty() {
                return Err(Error::InvalidAction(Detail::new(
                    "it has no name; give it one such as `send_email`",
                )));
            }
            if name.len() > LONGEST_NAME && name.chars().count() > LONGEST_NAME {
                return Err(Error::InvalidAction(Detail::new(format!(
                    "its name is over {LONGEST_NAME} characters; shorten it"
                ))));
            }
        }
        Ok(())
    }
}

/// A cost that no rule would stop: one below zero, or NaN or infinity, which JSON writes as null.
fn is_impossible_cost(cost: &Value) -> bool {
    let number = match cost {
        Value::Null => return true,
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    number.is_some_and(|number: f64| !number.is_finite() || number < 0.0)
}

impl fmt::Debug for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Action")
            .field("name", &scrub(&self.name))
            .finish_non_exhaustive()
    }
}
