//! Asking a person about a review.

use std::fmt;

use serde_json::Value;

use crate::Action;
use crate::policy::BoxFuture;

/// Decides on actions that a policy sent to review. An async closure that takes a [`Review`] is one.
pub trait Approver: Send + Sync + 'static {
    /// The person's answer. The gate drops this future when its approval timeout passes.
    fn review(&self, review: Review) -> impl Future<Output = Approval> + Send;
}

impl<F, Answer> Approver for F
where
    F: Fn(Review) -> Answer + Send + Sync + 'static,
    Answer: Future<Output = Approval> + Send,
{
    fn review(&self, review: Review) -> impl Future<Output = Approval> + Send {
        self(review)
    }
}

pub(super) trait AnyApprover: Send + Sync {
    fn review_boxed(&self, review: Review) -> BoxFuture<'_, Approval>;
}

impl<A: Approver> AnyApprover for A {
    fn review_boxed(&self, review: Review) -> BoxFuture<'_, Approval> {
        Box::pin(self.review(review))
    }
}

/// An action that waits for a person.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Review {
    /// The action, unredacted: redact it before you post it to a chat.
    pub action: Action,
    /// Why the policies want a review.
    pub reasons: Vec<String>,
    /// The id under which a service recorded the review.
    pub trace_id: Option<String>,
}

/// A person's answer to a [`Review`].
#[derive(Clone, PartialEq)]
pub enum Approval {
    /// Run this action, once.
    Approve,
    /// Do not run it, and tell the agent this.
    Reject(String),
    /// Run it with this payload instead. The original stays blocked; see [`Blocked::take_edit`](crate::Blocked::take_edit).
    Edit(Value),
    /// Nobody could be asked, or nobody answered.
    Unanswered,
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Approve => "Approve",
            Self::Reject(_) => "Reject(..)",
            Self::Edit(_) => "Edit(..)",
            Self::Unanswered => "Unanswered",
        })
    }
}

/// An approver's replacement for a payload, which is also their approval of exactly that. It can be used once.
#[must_use = "pass it to `Gate::check_edited`"]
pub struct Edit {
    pub(super) tool: String,
    pub(super) payload: Value,
}

impl Edit {
    /// The payload that the approver wants instead.
    pub fn payload(&self) -> &Value {
        &self.payload
    }

    pub(super) fn covers(&self, action: &Action) -> bool {
        self.tool == action.tool_name() && self.payload == *action.get_payload()
    }
}

impl fmt::Debug for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edit").finish_non_exhaustive()
    }
}
