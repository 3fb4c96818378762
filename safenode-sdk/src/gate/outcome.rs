//! What came of a check.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Blocked;
use crate::scrub;
use crate::verdict::named_enum;
use crate::{Decision, Error, Tier, Verdict, Violation};

named_enum! {
    /// Why an action was blocked.
    Cause {
        /// A policy denied it.
        Denied = "denied",
        /// A policy warned, and the gate blocks warnings.
        Warned = "warned",
        /// It needs approval, and the gate has no approver.
        NeedsApproval = "needs_approval",
        /// The approver said no.
        Rejected = "rejected",
        /// The approver did not answer in time, or is gone.
        Unanswered = "unanswered",
        /// The approver wants another payload instead.
        Edited = "edited",
        /// A policy gave no verdict; [`Outcome::error`] says why.
        NoVerdict = "no_verdict",
        /// The action ran, and its result may not be shown.
        Withheld = "withheld",
    }
}

/// The facts of one check, which a [`Permit`] and a [`Blocked`] both dereference to. It holds nothing sensitive.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub(super) action: String,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) error: Option<Error>,
    /// What stops the action, or would outside observe mode.
    pub(super) cause: Option<Cause>,
    /// The approver's message, or why a result was withheld.
    pub(super) remark: Option<String>,
    pub(super) approved: bool,
    pub(super) observed: bool,
}

impl Outcome {
    /// The action's type, redacted.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// Whether the action may run.
    pub fn is_permitted(&self) -> bool {
        self.cause.is_none() || self.observed
    }

    /// Each policy's verdict, in the order asked.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    pub(super) fn strictest(&self) -> Option<Decision> {
        self.verdicts.iter().map(Verdict::decision).max()
    }

    /// Whether an error, and no verdict, settled the matter.
    fn is_undecided(&self) -> bool {
        self.cause == Some(Cause::NoVerdict) || self.is_degraded()
    }

    /// The strictest verdict's decision. `None` on a degraded permit, and when an error blocked the action.
    pub fn decision(&self) -> Option<Decision> {
        self.strictest().filter(|_| !self.is_undecided())
    }

    /// The id under which a service recorded the decision. `None` whenever [`decision`](Self::decision) is.
    pub fn trace_id(&self) -> Option<&str> {
        let traced = self
            .verdicts
            .iter()
            .filter(|verdict| verdict.trace_id().is_some() && !self.is_undecided());
        traced.max_by_key(|verdict| verdict.decision())?.trace_id()
    }

    /// Every policy's reasons, then the approver's message.
    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        self.verdicts
            .iter()
            .flat_map(Verdict::reasons)
            .chain(&self.remark)
            .map(String::as_str)
    }

    /// What the policies suggest instead.
    pub fn suggestions(&self) -> impl Iterator<Item = &str> {
        self.verdicts
            .iter()
            .flat_map(Verdict::suggestions)
            .map(String::as_str)
    }

    /// What the policies found wrong, and where.
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.verdicts.iter().flat_map(Verdict::violations)
    }

    /// The highest tier that a policy gave the tool.
    pub fn tier(&self) -> Option<Tier> {
        self.verdicts.iter().filter_map(Verdict::tier).max()
    }

    /// Why a policy gave no verdict.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Whether the action runs without some policy's verdict, because its owner chose to fail open.
    pub fn is_degraded(&self) -> bool {
        self.cause.is_none() && self.error.is_some()
    }

    /// Whether a person approved the action.
    pub fn is_approved(&self) -> bool {
        self.approved
    }

    /// Whether the gate is in observe mode, where everything runs.
    pub fn is_observed(&self) -> bool {
        self.observed
    }

    /// In observe mode, why an enforcing gate would have blocked the action.
    pub fn would_block(&self) -> Option<Cause> {
        self.cause.filter(|_| self.observed)
    }

    /// Why the action is blocked, or in observe mode would have been.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }
}

/// Leave to run one action.
#[derive(Clone, Debug)]
pub struct Permit(pub(super) Arc<Outcome>);

impl Permit {
    /// The policies' warnings as one line for a model, if there were any.
    pub fn warning(&self) -> Option<String> {
        let mut warned = self
            .verdicts
            .iter()
            .filter(|verdict| verdict.decision() == Decision::Warn)
            .peekable();
        warned.peek()?;
        Some(
            warned
                .flat_map(Verdict::reasons)
                .fold("Policy warning.".into(), |message: String, reason| {
                    message + " " + reason
                }),
        )
    }

    /// For an action that has run, and whose result must not reach the agent.
    pub fn withhold(self, reason: &str) -> Blocked {
        let outcome = Outcome {
            cause: Some(Cause::Withheld),
            remark: Some(scrub(reason)),
            observed: false,
            ..Arc::unwrap_or_clone(self.0)
        };
        Blocked {
            outcome: Box::new(outcome),
            edit: None,
        }
    }
}

impl Deref for Permit {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.0
    }
}
