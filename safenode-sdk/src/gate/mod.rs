//! The only place that decides whether something runs.

mod approval;
mod audit;
mod blocked;
mod builder;
mod context;
mod observer;
mod outcome;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use tracing::field::Empty;
use tracing::{Instrument, Span};

pub use self::approval::{Approval, Approver, Edit, Review};
pub use self::audit::{AuditLimits, AuditStats, Auditor};
pub use self::blocked::Blocked;
pub use self::builder::GateBuilder;
use self::builder::Settings;
pub use self::observer::{Event, Observer};
pub use self::outcome::{Cause, Outcome, Permit};
use crate::scrub;
use crate::{Action, Decision, Detail, Error, Policy, Verdict};

/// Asks its policies about an action, and turns their answers into a [`Permit`] or a [`Blocked`]. Cheap to clone.
///
/// ```
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let gate = Gate::new(|action: &Action| match action.name() {
///     "drop_table" => Verdict::deny("Never in production."),
///     _ => Verdict::allow(),
/// });
/// assert!(gate.check(&Action::new("read_table")).await.is_ok());
/// assert!(gate.check(&Action::new("drop_table")).await.is_err());
/// # });
/// ```
#[derive(Clone, Debug)]
pub struct Gate(Arc<Settings>);

/// What an adapter brings to a check beside the action.
enum Given {
    Nothing,
    Edit(Edit),
    Denial(Verdict),
}

impl Gate {
    /// A gate over one policy, with the default settings.
    pub fn new(policy: impl Policy) -> Self {
        Self::builder(policy).build()
    }

    /// Starts a gate whose first policy is `policy`.
    pub fn builder(policy: impl Policy) -> GateBuilder {
        GateBuilder::new(policy)
    }

    /// Starts another gate from this one's settings. The two share their policies and observers.
    pub fn to_builder(&self) -> GateBuilder {
        GateBuilder(Settings::clone(&self.0))
    }

    /// Decides whether `action` may run. Dropping the future decides nothing, and records nothing.
    pub async fn check(&self, action: &Action) -> Result<Permit, Blocked> {
        self.decide(action, Given::Nothing).await
    }

    /// Checks an action again with the payload that an approver gave it. If the payload is exactly theirs, a review
    /// counts as approved; anything else that blocks still does.
    pub async fn check_edited(&self, action: &Action, edit: Edit) -> Result<Permit, Blocked> {
        self.decide(action, Given::Edit(edit)).await
    }

    /// Records an adapter's own denial of `action` without asking any policy. Only observe mode gives a permit.
    pub async fn deny(&self, action: &Action, why: Verdict) -> Result<Permit, Blocked> {
        self.decide(action, Given::Denial(why.at_least(Decision::Deny)))
            .await
    }

    /// Records and blocks an action that has nothing to run with, such as a call whose arguments are not JSON. Even
    /// observe mode cannot let that through.
    pub fn refuse(&self, action: &Action, why: &str) -> Blocked {
        let mut check = self.begin(action);
        check.outcome.observed = false;
        (check.outcome.cause, check.outcome.error) = (
            Some(Cause::NoVerdict),
            Some(Error::InvalidAction(Detail::new(why))),
        );
        Blocked {
            outcome: Box::new(self.finish(&self.with_context(action), check)),
            edit: None,
        }
    }

    /// `action` as the policies will see it, with this gate's fixed and mapped context.
    pub fn with_context<'a>(&self, action: &'a Action) -> Cow<'a, Action> {
        self.0.context.apply(Cow::Borrowed(action))
    }

    /// The JSON pointers that this gate's mappings read in `action`'s payload. An adapter that
    /// builds the payload can check that it holds one clear value for each.
    pub fn mapped_pointers<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a str> {
        self.0.context.pointers(action)
    }

    async fn decide(&self, action: &Action, given: Given) -> Result<Permit, Blocked> {
        let (action, mut check) = (self.with_context(action), self.begin(action));
        let span = check.span.clone();
        async {
            let approved_already = matches!(&given, Given::Edit(edit) if edit.covers(&action));
            match given {
                Given::Denial(verdict) => check.outcome.verdicts.push(verdict),
                _ => self.consult(&action, &mut check.outcome).await,
            }
            check.outcome.cause = self.cause(&action, &check.outcome);
            let mut edit = None;
            if check.outcome.cause == Some(Cause::NeedsApproval) && !self.0.observe {
                let approval = if approved_already {
                    Some(Approval::Approve)
                } else {
                    self.ask(&action, &check.outcome).await
                };
                edit = approval.and_then(|approval| check.outcome.settle(&action, approval));
            }
            let outcome = self.finish(&action, check);
            if outcome.is_permitted() {
                Ok(Permit(Arc::new(outcome)))
            } else {
                Err(Blocked {
                    outcome: Box::new(outcome),
                    edit,
                })
            }
        }
        .instrument(span)
        .await
    }

    fn begin(&self, action: &Action) -> Check {
        let outcome = Outcome {
            action: scrub(action.name()),
            observed: self.0.observe,
            ..Outcome::default()
        };
        let span = tracing::info_span!(
            "safenode.check",
            action = outcome.action,
            permitted = Empty,
            decision = Empty,
            error = Empty,
            trace_id = Empty
        );
        Check {
            outcome,
            span,
            started: (!self.0.observers.is_empty()).then(Instant::now),
        }
    }

    /// Asks each policy until one denies. Of several errors, one that blocks is kept over one that is tolerated.
    async fn consult(&self, action: &Action, outcome: &mut Outcome) {
        if let Err(error) = action.validate() {
            outcome.error = Some(error);
            return;
        }
        for policy in &self.0.policies {
            match policy.judge_boxed(action).await {
                Ok(verdict) if verdict.decision() == Decision::Deny => {
                    outcome.error = None;
                    return outcome.verdicts.push(verdict);
                }
                Ok(verdict) => outcome.verdicts.push(verdict),
                Err(error)
                    if outcome
                        .error
                        .as_ref()
                        .is_none_or(|kept| self.0.tolerates(action, kept)) =>
                {
                    outcome.error = Some(error);
                }
                Err(_) => {}
            }
        }
    }

    /// The strictest outcome wins: deny, then a blocking error, then review, then a blocked warning.
    fn cause(&self, action: &Action, outcome: &Outcome) -> Option<Cause> {
        let blocks = |error: &Error| action.validate().is_err() || !self.0.tolerates(action, error);
        match outcome.strictest() {
            Some(Decision::Deny) => Some(Cause::Denied),
            _ if outcome.error().is_some_and(blocks) => Some(Cause::NoVerdict),
            Some(Decision::Review) => Some(Cause::NeedsApproval),
            Some(Decision::Warn) if self.0.block_warnings => Some(Cause::Warned),
            _ => None,
        }
    }

    async fn ask(&self, action: &Action, outcome: &Outcome) -> Option<Approval> {
        let approver = self.0.approver.as_ref()?;
        let reasons = outcome.reasons().map(String::from).collect();
        let review = Review {
            action: action.clone(),
            reasons,
            trace_id: outcome.trace_id().map(String::from),
        };
        let answer =
            tokio::time::timeout(self.0.approval_timeout, approver.review_boxed(review)).await;
        Some(answer.unwrap_or(Approval::Unanswered))
    }

    fn finish(
        &self,
        action: &Action,
        Check {
            outcome,
            span,
            started,
        }: Check,
    ) -> Outcome {
        if !span.is_disabled() {
            span.record("permitted", outcome.is_permitted());
            span.record("decision", outcome.decision().map(Decision::name));
            span.record("error", outcome.error().map(Error::name));
            span.record("trace_id", outcome.trace_id());
        }
        if let Some(error) = outcome.error().filter(|_| outcome.is_degraded()) {
            tracing::warn!(action = outcome.action, %error, "running without a verdict, because the gate fails open");
        }
        if let Some(started) = started {
            let event = Event {
                action,
                outcome: &outcome,
                elapsed: started.elapsed(),
            };
            self.0
                .observers
                .iter()
                .for_each(|observer| observer.observe(&event));
        }
        outcome
    }
}

/// A check under way.
struct Check {
    outcome: Outcome,
    span: Span,
    /// Only observers are told the time, so without any the clock is not read.
    started: Option<Instant>,
}

impl Outcome {
    fn settle(&mut self, action: &Action, approval: Approval) -> Option<Box<Edit>> {
        match approval {
            Approval::Approve => (self.cause, self.approved) = (None, true),
            Approval::Reject(message) => {
                (self.cause, self.remark) = (
                    Some(Cause::Rejected),
                    Some(scrub(&message)).filter(|text| !text.is_empty()),
                );
            }
            Approval::Unanswered => self.cause = Some(Cause::Unanswered),
            Approval::Edit(payload) => {
                self.cause = Some(Cause::Edited);
                return Some(Box::new(Edit {
                    tool: action.tool_name().into(),
                    payload,
                }));
            }
        }
        None
    }
}
