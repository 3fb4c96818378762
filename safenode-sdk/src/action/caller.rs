//! Who is behind a series of actions.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Action;

/// The run, the user and any other context that many actions share. Cheap to clone.
///
/// It carries them from a guarded tool to the HTTP requests that the tool makes.
///
/// ```
/// use safenode_sdk::{Action, Caller};
///
/// let caller = Caller::new().session_id("run-42").user_id("u-7").tenant("acme");
/// let action = Action::new("POST api.stripe.com").caller(&caller);
/// assert_eq!(action.get_user().as_deref(), Some("u-7"));
/// ```
#[derive(Clone, Default, PartialEq)]
#[must_use]
pub struct Caller {
    context: Arc<Vec<(String, Value)>>,
}

impl Caller {
    /// A caller of whom nothing is known yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The run or conversation. Sets the context key `session_id`.
    pub fn session_id(self, id: impl Into<String>) -> Self {
        self.context("session_id", id.into())
    }

    /// The person the agent acts for. Sets the context key `user_id`.
    pub fn user_id(self, id: impl Into<String>) -> Self {
        self.context("user_id", id.into())
    }

    /// Your own customer. Sets the context key `org_id`.
    pub fn tenant(self, id: impl Into<String>) -> Self {
        self.context("org_id", id.into())
    }

    /// Sets any context key.
    pub fn context(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let key = key.into();
        let context = Arc::make_mut(&mut self.context);
        context.retain(|(existing, _)| *existing != key);
        context.push((key, value.into()));
        self
    }

    /// The value of a context key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let (_, value) = self.context.iter().find(|(existing, _)| existing == key)?;
        Some(value)
    }
}

impl Action {
    /// Sets each context key that `caller` has.
    pub fn caller(mut self, caller: &Caller) -> Self {
        for (key, value) in caller.context.iter() {
            self.set_context(key.clone(), value.clone());
        }
        self
    }
}

impl fmt::Debug for Caller {
    // The values are left out, since they may be a person's address.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<&str> = self.context.iter().map(|(key, _)| key.as_str()).collect();
        f.debug_tuple("Caller").field(&keys).finish()
    }
}
