//! A refusal, and how to tell it to an operator and to a model.

use std::fmt;
use std::ops::Deref;

use super::{Cause, Edit, Outcome};
use crate::Error;

const FINAL: &str = "Repeating the same call now will not help.";
const LATER: &str = "Trying again later may help.";
const WAIT: &str = "Once it is approved, make exactly the same call again. Until then, tell the user \
    that it is waiting, and do not try to get the same result in another way.";
const TELL_THE_USER: &str = "Repeating the same call will not help; tell the user.";

/// An action that must not run. Its `Display` is for your logs, and [`for_model`](Self::for_model)
/// is for the agent. It dereferences to the check's [`Outcome`].
///
/// ```
/// use safenode_sdk::{Action, Cause, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let gate = Gate::new(|_: &Action| Verdict::deny("Deploys are frozen.").with_rule("freeze"));
/// let blocked = gate.check(&Action::new("deploy")).await.unwrap_err();
///
/// assert_eq!(blocked.cause(), Cause::Denied);
/// assert!(blocked.for_model().contains("Reason: Deploys are frozen.\nRule: freeze"));
/// # });
/// ```
#[must_use]
pub struct Blocked {
    outcome: Box<Outcome>,
    edit: Option<Box<Edit>>,
}

/// What a model is told before and after the reasons.
struct Explanation {
    what: &'static str,
    advice: &'static str,
}

impl Blocked {
    pub(super) fn new(outcome: Outcome, edit: Option<Box<Edit>>) -> Self {
        Self {
            outcome: Box::new(outcome),
            edit,
        }
    }

    /// Why.
    pub fn cause(&self) -> Cause {
        self.outcome.cause.unwrap_or(Cause::NoVerdict)
    }

    /// Whether the same action, unchanged, may pass later.
    pub fn can_retry(&self) -> bool {
        [LATER, WAIT].contains(&self.explain().advice)
    }

    /// The payload that the approver wants instead, to check with
    /// [`Gate::check_edited`](crate::Gate::check_edited).
    pub fn take_edit(&mut self) -> Option<Edit> {
        self.edit.take().map(|edit| *edit)
    }

    /// A tool result that tells a model what happened, why, and whether trying again can help.
    pub fn for_model(&self) -> String {
        let Explanation { what, advice } = self.explain();
        let mut lines = vec![format!("`{}` {what}", self.action())];
        match self.blocking_error() {
            Some(error) if is_the_calls_fault(error) => lines.push(format!("Problem: {error}.")),
            // The others name hosts, keys and plans, which are the operator's business.
            Some(_) => {}
            None => {
                lines.extend(self.reasons().map(|reason| format!("Reason: {reason}")));
                lines.extend(self.rule_list().map(|rules| format!("Rule: {rules}")));
                lines.extend(
                    self.suggestions()
                        .map(|suggestion| format!("Suggestion: {suggestion}")),
                );
            }
        }
        match self.blocking_error().and_then(Error::retry_after) {
            Some(wait) if self.can_retry() => {
                lines.push(format!(
                    "{advice} Wait {} s first.",
                    wait.as_secs_f64().ceil()
                ));
            }
            _ => lines.push(advice.to_owned()),
        }
        lines.extend(self.approval_id().map(|id| format!("Request id: {id}")));
        lines.extend(self.trace_id().map(|id| format!("Trace id: {id}")));
        lines.join("\n")
    }

    /// The error, if that is what blocked the action.
    fn blocking_error(&self) -> Option<&Error> {
        match self.cause() {
            Cause::NoVerdict => self.error(),
            _ => None,
        }
    }

    fn rule_list(&self) -> Option<String> {
        let rules: Vec<&str> = self.rules().collect();
        (!rules.is_empty()).then(|| rules.join(", "))
    }

    fn explain(&self) -> Explanation {
        let (what, advice) = match self.cause() {
            Cause::Denied => ("was denied by policy and did not run.", FINAL),
            Cause::Warned => ("drew a policy warning and did not run.", FINAL),
            Cause::NeedsApproval => ("needs a person's approval and did not run.", TELL_THE_USER),
            Cause::Pending => ("is waiting for a person's approval and did not run.", WAIT),
            Cause::Rejected => ("was rejected by the approver and did not run.", FINAL),
            Cause::Unanswered | Cause::Cancelled => (
                "needs a person's approval, got no answer and did not run.",
                LATER,
            ),
            Cause::Edited => (
                "did not run, because the approver wants other arguments.",
                TELL_THE_USER,
            ),
            Cause::Withheld => (
                "ran, but its result was withheld.",
                "Do not call it again to see the result.",
            ),
            Cause::NoVerdict => explain_error(self.error()),
        };
        Explanation { what, advice }
    }
}

fn is_the_calls_fault(error: &Error) -> bool {
    matches!(
        error,
        Error::InvalidAction(_) | Error::PayloadTooLarge(_) | Error::Validation(_)
    )
}

fn explain_error(error: Option<&Error>) -> (&'static str, &'static str) {
    match error {
        Some(error) if is_the_calls_fault(error) => (
            "could not be checked and did not run.",
            "Correct the call, then try again.",
        ),
        Some(Error::RateLimited(_) | Error::Overloaded(_)) => (
            "did not run, because policy checks are being throttled.",
            LATER,
        ),
        Some(Error::Timeout(_) | Error::Unavailable(_)) => (
            "did not run, because the policy service could not be reached. Nothing is wrong with \
             the call.",
            LATER,
        ),
        Some(
            Error::Hook(_)
            | Error::Policy(_)
            | Error::Store(_)
            | Error::Recorder(_)
            | Error::OutOfResources(_),
        ) => (
            "did not run, because of a fault in the system that checks it, not in the call.",
            LATER,
        ),
        _ => (
            "did not run, because policy checks are not working and need an operator.",
            TELL_THE_USER,
        ),
    }
}

impl Deref for Blocked {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.outcome
    }
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(error) = self.blocking_error() {
            return write!(f, "`{}` did not run: {error}", self.action());
        }
        write!(f, "`{}` {}", self.action(), self.explain().what)?;
        for reason in self.reasons() {
            write!(f, " {reason}")?;
        }
        if let (
            Cause::Withheld,
            Some(error @ (Error::Hook(_) | Error::Store(_) | Error::OutOfResources(_))),
        ) = (self.cause(), self.error())
        {
            write!(f, " ({error})")?;
        }
        if let Some(rules) = self.rule_list() {
            write!(f, " (rule {rules})")?;
        }
        if let Some(id) = self.approval_id() {
            write!(f, " (request {id})")?;
        }
        if let Some(id) = self.trace_id() {
            write!(f, " (trace {id})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Blocked {}

impl fmt::Debug for Blocked {
    // `main` prints the `Debug` form of an error that it returns.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
