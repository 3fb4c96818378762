//! An action's context: the named values that rules read.

use serde::Serialize;
use serde_json::{Map, Value};

use super::Action;
use crate::json;
use crate::redact::{MAX_DEPTH, Origin, TooDeep};

const COST_KEYS: [&str; 3] = ["cost_estimate", "spend", "cost_usd"];

pub(crate) fn is_cost_key(key: &str) -> bool {
    COST_KEYS.contains(&key)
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
    /// Sets any context key. Prefer the named methods for the keys that rules read, since a
    /// misspelt key is ignored.
    pub fn context(self, key: impl Into<String>, value: impl Serialize) -> Self {
        match serde_json::to_value(value) {
            Ok(value) => self.context_json(key, value),
            Err(error) => self.invalid(format_args!(
                "its context cannot be written as JSON: {error}"
            )),
        }
    }

    /// What the action is expected to cost, for `spend_threshold` rules and a run's ceiling. A cost
    /// that is negative or not finite blocks the action.
    pub fn cost_estimate(self, cost: f64) -> Self {
        self.context_json("cost_estimate", cost.into())
    }

    /// How many things the action touches. Sets the context key `count`, for threshold rules.
    pub fn count(self, count: u64) -> Self {
        self.context_json("count", count.into())
    }

    /// The objects that the caller owns, for Sector8's ownership check. Sets the context key
    /// `owned_objects`.
    pub fn owned_objects(self, ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let ids = ids.into_iter().map(|id| Value::String(id.into()));
        self.context_json("owned_objects", ids.collect())
    }

    text_context! {
        /// The run or conversation that the action belongs to.
        session_id => "session_id",
        /// The person the agent acts for.
        user_id => "user_id",
        /// Your own customer, whose policy [`ByTenant`](crate::ByTenant) picks.
        tenant => "org_id",
        /// The same as [`tenant`](Self::tenant), under SafeNode's name for it.
        org_id => "org_id",
        /// The MCP server or the OpenAI namespace that the tool belongs to.
        server => "server_name",
        /// Whose service the action uses, for `blocked_vendor` rules.
        vendor => "vendor_id",
        /// The cloud region, for `unapproved_region_cloud` rules.
        region => "region",
        /// The country's code, for `unapproved_region_geo` rules.
        country => "geo_country",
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

    /// The unredacted context.
    pub fn get_context(&self) -> &Map<String, Value> {
        &self.context
    }

    /// Whether a default for the context's `key` would apply. A default cost never masks the
    /// action's own, whichever of the three keys that has.
    pub fn lacks_context(&self, key: &str) -> bool {
        if is_cost_key(key) {
            return self.costs().next().is_none();
        }
        !self.context.contains_key(key)
    }

    /// The context's costs: `cost_estimate` and `spend`, or `cost_usd` when it has neither.
    pub fn costs(&self) -> impl Iterator<Item = &Value> {
        let costs = match (self.context.get("cost_estimate"), self.context.get("spend")) {
            (None, None) => [self.context.get("cost_usd"), None],
            (estimate, spend) => [estimate, spend],
        };
        costs.into_iter().flatten()
    }

    pub(super) fn context_json(mut self, key: impl Into<String>, value: Value) -> Self {
        self.set_context(key.into(), value);
        self
    }

    pub(crate) fn set_context(&mut self, key: String, value: Value) {
        if !json::fits_depth(&value, MAX_DEPTH - 1) {
            return self.set_failed(TooDeep.into());
        }
        if is_cost_key(&key) && is_impossible_cost(&value) {
            return self.set_invalid(format_args!(
                "`{key}` must be a finite number that is not negative; leave it out if it is \
                 unknown"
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
        let copied_from = self.origin_of(key).map(|origin| origin.pointer);
        copied_from == Some(pointer) && self.context.get(key) == Some(value)
    }

    /// Where in the payload the context's `key` was copied from, if it was.
    pub(crate) fn origin_of(&self, key: &str) -> Option<Origin<'_>> {
        let (_, pointer) = self.copied.iter().find(|(copied_to, _)| copied_to == key)?;
        Some(Origin {
            payload: &self.payload,
            pointer,
        })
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
