//! What came of a check.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::judge::Judgement;
use super::settings::Settings;
use crate::approvals::is_same_person;
use crate::store::Charge;
use crate::verdict::named_enum;
use crate::{Decision, Error, Id, Tier, Verdict, Violation};

named_enum! {
    /// Why an action was blocked.
    #[non_exhaustive]
    Cause {
        /// A policy or a limit denied it.
        Denied = "denied",
        /// A policy warned, and the gate blocks warnings.
        Warned = "warned",
        /// It needs approval, and the gate has no approver.
        NeedsApproval = "needs_approval",
        /// It waits in the queue of approvals. The same call can be made again once it is approved.
        Pending = "pending",
        /// The approver said no.
        Rejected = "rejected",
        /// The approver did not answer in time, or is gone.
        Unanswered = "unanswered",
        /// The approver wants another payload instead.
        Edited = "edited",
        /// It could not be judged, counted or recorded; [`Outcome::error`] says why.
        NoVerdict = "no_verdict",
        /// The action ran, and its result may not be shown.
        Withheld = "withheld",
        /// Its caller gave up while a person was being asked. Only records have this cause.
        Cancelled = "cancelled",
    }
}

/// The facts of one check, which a [`Permit`](crate::Permit) and a [`Blocked`](crate::Blocked) both
/// dereference to. It holds nothing sensitive.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) id: Option<Id>,
    pub(super) action: String,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) error: Option<Box<Error>>,
    /// What stops the action, or would outside observe mode.
    pub(super) cause: Option<Cause>,
    /// The approver's message, or why a result was withheld.
    pub(super) remark: Option<String>,
    pub(super) people: Option<Box<People>>,
    pub(super) charges: Vec<Charge>,
    pub(super) observed: bool,
}

/// What people had to do with a check.
#[derive(Clone, Debug, Default)]
pub(super) struct People {
    /// The id of the request in the queue.
    pub request: Option<String>,
    /// Whether anyone has approved, even with no name.
    pub has_approval: bool,
    pub approved_by: Vec<String>,
    /// When each of them did.
    pub approved_at: Vec<Timestamp>,
    pub rejected_by: Option<String>,
}

impl People {
    /// Someone who approves twice is listed once, at the first time.
    pub fn add_approval(&mut self, name: String, time: Timestamp) {
        let mut earlier = self.approved_by.iter();
        if !earlier.any(|known| is_same_person(known, &name)) {
            self.approved_by.push(name);
            self.approved_at.push(time);
        }
    }
}

impl Outcome {
    /// Takes the verdicts out of `judgement`.
    #[inline]
    pub(super) fn new(settings: &Settings, action: String, judgement: &mut Judgement) -> Self {
        let mut outcome = Self {
            id: None,
            action,
            error: judgement.error().cloned().map(Box::new),
            verdicts: judgement.take_verdicts(settings),
            cause: None,
            remark: None,
            people: None,
            charges: Vec::new(),
            observed: false,
        };
        outcome.redact(settings);
        outcome
    }

    /// Turns a permit that could not be recorded into a block.
    pub(super) fn block_unrecorded(&mut self, settings: &Settings, error: Error) {
        self.cause = Some(Cause::NoVerdict);
        self.error = Some(Box::new(error));
        self.observed = false;
        self.charges.clear();
        self.redact(settings);
    }

    /// Every text has been through the default scanner already, but not through a user's own rules.
    pub(super) fn redact(&mut self, settings: &Settings) {
        if settings.redactor.is_default() {
            return;
        }
        for verdict in &mut self.verdicts {
            verdict.redact(&settings.redactor);
        }
        if let Some(error) = &mut self.error {
            error.redact(&settings.redactor);
        }
    }

    /// The id of the check's record. A gate with no recorder and no observer gives none.
    pub fn id(&self) -> Option<Id> {
        self.id
    }

    /// The action's type, redacted.
    pub fn action(&self) -> &str {
        &self.action
    }

    /// Whether the action may run.
    pub fn is_permitted(&self) -> bool {
        self.cause.is_none() || self.observed
    }

    /// Each policy's verdict in the order asked, then one for each limit that was in the way.
    pub fn verdicts(&self) -> &[Verdict] {
        &self.verdicts
    }

    /// Whether an error, and no verdict, settled the matter.
    fn is_undecided(&self) -> bool {
        self.cause == Some(Cause::NoVerdict) || self.is_degraded()
    }

    /// The strictest verdict's decision. `None` on a degraded permit, and when an error blocked the
    /// action.
    pub fn decision(&self) -> Option<Decision> {
        if self.is_undecided() {
            return None;
        }
        self.verdicts.iter().map(Verdict::decision).max()
    }

    /// The id under which a service recorded the decision. `None` whenever
    /// [`decision`](Self::decision) is.
    pub fn trace_id(&self) -> Option<&str> {
        if self.is_undecided() {
            return None;
        }
        self.service_trace_id()
    }

    /// The trace id of the strictest verdict that has one.
    pub(super) fn service_trace_id(&self) -> Option<&str> {
        let traced = self
            .verdicts
            .iter()
            .filter(|verdict| verdict.trace_id().is_some());
        traced.max_by_key(|verdict| verdict.decision())?.trace_id()
    }

    /// Every policy's reasons, then the approver's message. None is given twice.
    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        distinct(
            self.verdicts
                .iter()
                .flat_map(Verdict::reasons)
                .chain(&self.remark),
        )
    }

    /// What the policies suggest instead.
    pub fn suggestions(&self) -> impl Iterator<Item = &str> {
        distinct(self.verdicts.iter().flat_map(Verdict::suggestions))
    }

    /// The ids of the rules and limits that fired.
    pub fn rules(&self) -> impl Iterator<Item = &str> {
        distinct(self.verdicts.iter().flat_map(Verdict::rules))
    }

    /// What the policies found wrong, and where.
    pub fn violations(&self) -> impl Iterator<Item = &Violation> {
        self.verdicts.iter().flat_map(Verdict::violations)
    }

    /// The highest tier that a policy gave the tool.
    pub fn tier(&self) -> Option<Tier> {
        self.verdicts.iter().filter_map(Verdict::tier).max()
    }

    /// What was taken from limits for the action.
    pub fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// Why the action could not be judged, counted or recorded.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_deref()
    }

    /// Whether the action runs without some policy's verdict, because its owner chose to fail open.
    pub fn is_degraded(&self) -> bool {
        self.cause.is_none() && self.error.is_some()
    }

    /// Whether a person approved the action. It may still have been blocked afterwards, as by a
    /// limit that was used up in the meantime.
    pub fn is_approved(&self) -> bool {
        self.people
            .as_ref()
            .is_some_and(|people| people.has_approval)
    }

    /// The names of those who approved, in order, if they [gave them](crate::Approval::by).
    pub fn approved_by(&self) -> &[String] {
        self.people
            .as_ref()
            .map_or(&[], |people| &people.approved_by)
    }

    /// When each of [`approved_by`](Self::approved_by) approved.
    pub fn approved_at(&self) -> &[Timestamp] {
        self.people
            .as_ref()
            .map_or(&[], |people| &people.approved_at)
    }

    /// The id of the call's request in the [queue](crate::approvals), if it has one.
    pub fn approval_id(&self) -> Option<&str> {
        self.people.as_ref()?.request.as_deref()
    }

    /// The name of the person who rejected the action, if they gave it.
    pub fn rejected_by(&self) -> Option<&str> {
        self.people.as_ref()?.rejected_by.as_deref()
    }

    /// Whether the gate is in observe mode, where everything runs.
    pub fn is_observed(&self) -> bool {
        self.observed
    }

    /// In observe mode, why an enforcing gate would have blocked the action.
    pub fn would_block(&self) -> Option<Cause> {
        if self.observed { self.cause } else { None }
    }

    /// Why the action is blocked, or in observe mode would have been.
    pub fn cause(&self) -> Option<Cause> {
        self.cause
    }

    /// The approver's message, or why a result was withheld.
    pub(crate) fn remark(&self) -> Option<&str> {
        self.remark.as_deref()
    }
}

/// The texts in order, without repeats.
pub(super) fn distinct<'a>(
    texts: impl Iterator<Item = &'a String>,
) -> impl Iterator<Item = &'a str> {
    let mut seen = std::collections::BTreeSet::new();
    texts
        .map(String::as_str)
        .filter(move |text| seen.insert(*text))
}
