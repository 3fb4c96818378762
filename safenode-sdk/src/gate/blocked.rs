//! A refusal, and how to tell it to an operator and to a model.

use std::fmt;
use std::ops::Deref;

use super::{Cause, Edit, Outcome};
use crate::Error;

/// An action that must not run. Its `Display` is for your logs, and [`for_model`](Self::for_model) for the agent.
#[must_use]
pub struct Blocked {
    pub(super) outcome: Box<Outcome>,
    pub(super) edit: Option<Box<Edit>>,
}

impl Blocked {
    /// Why.
    pub fn cause(&self) -> Cause {
        self.outcome.cause.unwrap_or(Cause::NoVerdict)
    }

    /// Whether the same action, unchanged, may pass later.
    pub fn can_retry(&self) -> bool {
        let passing = |error: &Error| error.is_outage() || matches!(error, Error::RateLimited(_));
        self.cause() == Cause::Unanswered
            || self.cause() == Cause::NoVerdict && self.error().is_some_and(passing)
    }

    /// The payload that the approver wants instead, to check with [`Gate::check_edited`](crate::Gate::check_edited).
    pub fn take_edit(&mut self) -> Option<Edit> {
        self.edit.take().map(|edit| *edit)
    }

    /// A tool result that tells a model what happened, why, and whether trying again can help.
    pub fn for_model(&self) -> String {
        let (what, advice) = self.explain();
        let mut message = format!("`{}` {what}", self.action());
        match self.error().filter(|_| self.cause() == Cause::NoVerdict) {
            // The others are about keys, URLs and plans, which are the operator's business.
            Some(
                error
                @ (Error::InvalidAction(_) | Error::PayloadTooLarge(_) | Error::Validation(_)),
            ) => {
                message += &format!("\nProblem: {error}.");
            }
            Some(_) => {}
            None => {
                message.extend(self.reasons().map(|reason| format!("\nReason: {reason}")));
                message.extend(
                    self.suggestions()
                        .map(|suggestion| format!("\nSuggestion: {suggestion}")),
                );
            }
        }
        message = format!("{message}\n{advice}");
        if let Some(wait) = self
            .error()
            .and_then(Error::retry_after)
            .filter(|_| self.can_retry())
        {
            message += &format!(" Wait {} s first.", wait.as_secs_f64().ceil());
        }
        message.extend(self.trace_id().map(|id| format!("\nTrace id: {id}")));
        message
    }

    fn explain(&self) -> (&'static str, &'static str) {
        const FINAL: &str = "Repeating the same call now will not help.";
        const LATER: &str = "Trying again later may help.";
        const ASK: &str = "Repeating the same call will not help; tell the user.";
        match (self.cause(), self.error()) {
            (Cause::Denied, _) => ("was denied by policy and did not run.", FINAL),
            (Cause::Warned, _) => ("drew a policy warning and did not run.", FINAL),
            (Cause::NeedsApproval, _) => ("needs a person's approval and did not run.", ASK),
            (Cause::Rejected, _) => ("was rejected by the approver and did not run.", FINAL),
            (Cause::Unanswered, _) => (
                "needs a person's approval, got no answer and did not run.",
                LATER,
            ),
            (Cause::Edited, _) => (
                "did not run, because the approver wants other arguments.",
                ASK,
            ),
            (Cause::Withheld, _) => (
                "ran, but its result was withheld.",
                "Do not call it again to see the result.",
            ),
            (Cause::NoVerdict, Some(Error::RateLimited(_))) => (
                "did not run, because policy checks are being throttled.",
                LATER,
            ),
            (Cause::NoVerdict, Some(Error::Timeout(_) | Error::Unavailable(_))) => (
                "did not run, because the policy service could not be reached. Nothing is wrong with the call.",
                LATER,
            ),
            (
                Cause::NoVerdict,
                Some(Error::InvalidAction(_) | Error::PayloadTooLarge(_) | Error::Validation(_)),
            ) => (
                "could not be checked and did not run.",
                "Correct the call, then try again.",
            ),
            (Cause::NoVerdict, _) => (
                "did not run, because policy checks are not working and need an operator.",
                ASK,
            ),
        }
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
        if let Some(error) = self.error().filter(|_| self.cause() == Cause::NoVerdict) {
            return write!(f, "`{}` did not run: {error}", self.action());
        }
        write!(f, "`{}` {}", self.action(), self.explain().0)?;
        self.reasons()
            .try_for_each(|reason| write!(f, " {reason}"))?;
        self.trace_id()
            .map_or(Ok(()), |id| write!(f, " (trace {id})"))
    }
}

impl std::error::Error for Blocked {}

impl fmt::Debug for Blocked {
    // `main` prints the `Debug` form of an error that it returns.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
