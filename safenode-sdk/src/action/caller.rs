//! Who is behind a series of actions.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::Action;
use super::trace::TraceParent;
use crate::Permit;
use crate::gate::StepApproval;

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
#[derive(Clone, Default)]
#[must_use]
pub struct Caller {
    context: Arc<Vec<(String, Value)>>,
    trace_parent: Option<TraceParent>,
    step_approval: Option<Arc<StepApproval>>,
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

    /// Gives each action this [`traceparent`](Action::traceparent).
    pub fn traceparent(mut self, value: impl AsRef<[u8]>) -> Self {
        self.trace_parent = TraceParent::parse(value.as_ref()).or(self.trace_parent);
        self
    }

    /// Marks the actions as steps of the call that `permit` let through, as an HTTP request is a
    /// step of a tool. The guard's `ToolCall::caller` does this for you.
    ///
    /// If people approved that call, one step may then run on their approval, so that they are not
    /// asked twice. Only the rules that they approved may send the step to review, it must cost no
    /// more than the call, and the permit must be neither finished nor dropped.
    pub fn within(mut self, permit: &Permit) -> Self {
        self.step_approval = permit.step_approval();
        self
    }

    /// The value of a context key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let (_, value) = self.context.iter().find(|(existing, _)| existing == key)?;
        Some(value)
    }
}

impl Action {
    /// Sets each context key that `caller` has, and takes its trace context and its approval.
    pub fn caller(mut self, caller: &Caller) -> Self {
        for (key, value) in caller.context.iter() {
            self.set_context(key.clone(), value.clone());
        }
        self.trace_parent = caller.trace_parent.clone().or(self.trace_parent);
        self.step_approval = caller.step_approval.clone().or(self.step_approval);
        self
    }
}

impl PartialEq for Caller {
    fn eq(&self, other: &Self) -> bool {
        self.context == other.context
    }
}

impl fmt::Debug for Caller {
    // The values are left out, since they may be a person's address.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<&str> = self.context.iter().map(|(key, _)| key.as_str()).collect();
        f.debug_tuple("Caller").field(&keys).finish()
    }
}
