//! The steps of one check: judge, ask a person, commit, record.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use tracing::{Instrument, Span};

use super::approval::{AnyApprover, Consent};
use super::judge::Judgement;
use super::outcome::People;
use super::permit::Followup;
use super::settings::Settings;
use super::step::StepApproval;
use super::{Blocked, Cause, Edit, Ending, Event, Outcome, Permit, listener, spans};
use crate::store::{Commit, Committed, StoreError, Write};
use crate::{Action, Detail, Error, Id, Verdict};

/// How often one check is judged, if the run's history keeps changing under it.
const MOST_PASSES: usize = 64;

/// A check under way.
pub(super) struct Check<'a> {
    pub(super) settings: &'a Arc<Settings>,
    pub(super) action: Cow<'a, Action>,
    pub(super) judgement: Judgement,
    /// What people have approved so far.
    pub(super) consent: Option<Box<Consent>>,
    pub(super) questions: usize,
    /// Whether a service's review was read from the queue, in place of asking it.
    pub(super) has_kept_review: bool,
    /// Who approved the call that it is a step of, once it has used their approval up.
    pub(super) approvers_of_call: Option<Box<People>>,
    /// Asks in place of the gate's own approver.
    pub(super) prompt: Option<&'a dyn AnyApprover>,
    /// The action's name, as it may be shown.
    pub(super) name: String,
    /// Who answered, where that is not in `consent`.
    pub(super) people: Option<Box<People>>,
    /// The message of the person who said no.
    pub(super) remark: Option<String>,
    /// A commit whose answer has not come.
    unanswered: Option<Arc<Commit>>,
    /// What the store took for the action.
    taken: Option<Arc<Commit>>,
    pub(super) edit: Option<Box<Edit>>,
    span: Span,
    /// Only listeners are told the time, so without any the clock is not read.
    started: Option<Instant>,
    is_reported: bool,
}

/// What follows a step.
pub(super) enum Next {
    /// The action is blocked for this cause, or with none is let through.
    Done(Option<Cause>),
    /// Things may have changed, so the policies are asked again.
    JudgeAgain,
    /// The judgement has grown, and is looked at again.
    Reconsider,
}

impl<'a> Check<'a> {
    // A check is large, so its methods borrow it. Copies would take a third of a plain check's time.
    #[inline]
    pub fn new(settings: &'a Arc<Settings>, action: &'a Action) -> Self {
        let name = settings.redactor.scrub(action.name());
        let span = spans::of_check(&name);
        Self {
            settings,
            action: Cow::Borrowed(action),
            judgement: Judgement::default(),
            consent: None,
            questions: 0,
            has_kept_review: false,
            approvers_of_call: None,
            prompt: None,
            name,
            people: None,
            remark: None,
            unanswered: None,
            taken: None,
            edit: None,
            span,
            started: settings.has_listeners().then(Instant::now),
            is_reported: false,
        }
    }

    /// Counts an approver's edit as their consent, if the action is exactly what they asked for.
    pub fn take_edit(&mut self, edit: Edit) {
        self.settings.prepare(&mut self.action);
        self.consent = edit.into_consent(&self.action);
    }

    pub async fn decide(&mut self) -> Result<Permit, Blocked> {
        self.settings.prepare(&mut self.action);
        let cause = if self.span.is_disabled() {
            self.find_cause().await
        } else {
            let span = self.span.clone();
            Box::pin(self.find_cause().instrument(span)).await
        };
        let notes_success = self.judgement.verdicts().any(Verdict::notes_success);
        let outcome = self.report(cause, self.settings.observe);
        if !outcome.is_permitted() {
            return Err(Blocked::new(outcome, self.edit.take()));
        }
        let followup = Followup::new(
            self.settings,
            &self.action,
            self.taken.take(),
            notes_success,
        );
        // A step cannot pass its call's approval on to a step of its own.
        let step_approval = match self.approvers_of_call {
            Some(_) => None,
            None => StepApproval::of(self.settings, &self.action, &outcome),
        };
        Ok(Permit::new(outcome, followup, step_approval))
    }

    pub fn refuse(&mut self, error: Error) -> Blocked {
        self.settings.prepare(&mut self.action);
        self.judgement.fail(error);
        Blocked::new(self.report(Some(Cause::NoVerdict), false), None)
    }

    async fn find_cause(&mut self) -> Option<Cause> {
        let mut kept_reviews = Vec::new();
        if self.settings.queue.is_some() {
            kept_reviews = Box::pin(self.kept_reviews()).await;
            self.has_kept_review = kept_reviews.iter().any(Option::is_some);
        }
        self.judgement
            .ask(self.settings, &mut self.action, &mut kept_reviews)
            .await;
        for _ in 0..MOST_PASSES {
            let next = match self.judgement.cause(self.settings) {
                None if !self.needs_commit() => return None,
                // These are boxed to keep the future of a plain check small.
                None => Box::pin(self.commit_without_review()).await,
                Some(Cause::NeedsApproval) => Box::pin(self.review()).await,
                cause => return cause,
            };
            match next {
                Next::Done(cause) => return cause,
                Next::JudgeAgain => Box::pin(self.judge_again()).await,
                Next::Reconsider => {}
            }
        }
        let why = "the run's history kept changing while the call was judged";
        self.judgement.fail(StoreError::new(why));
        Some(Cause::NoVerdict)
    }

    async fn judge_again(&mut self) {
        let mut earlier = std::mem::take(&mut self.judgement).into_answers();
        self.judgement
            .ask(self.settings, &mut self.action, &mut earlier)
            .await;
    }

    fn needs_commit(&self) -> bool {
        let changes_store =
            |verdict: &Verdict| !verdict.charges().is_empty() || !verdict.labels().is_empty();
        self.judgement.history_version.is_some() || self.judgement.verdicts().any(changes_store)
    }

    /// Takes every charge, adds every label and makes these writes, or does nothing.
    pub(super) async fn commit(&mut self, writes: Vec<Write>) -> Next {
        if writes.is_empty() && !self.needs_commit() {
            return Next::Done(None);
        }
        let mut commit = self.changes();
        commit.writes = writes;
        let commit = Arc::new(commit);
        self.unanswered = Some(Arc::clone(&commit));
        let answer = self.settings.ledger.commit(&commit).await;
        self.unanswered = None;
        let refusal = match answer {
            Ok(Committed::Done { .. }) => {
                self.taken = Some(commit);
                return Next::Done(None);
            }
            Ok(Committed::HistoryChanged | Committed::Conflict) => return Next::JudgeAgain,
            Ok(Committed::OverLimit {
                charge,
                used,
                room_in,
            }) => match commit.charges.get(charge) {
                Some(charge) => Ok(charge.refusal(used, room_in)),
                None => Err(StoreError::new(
                    "it refused an amount that it was not given",
                )),
            },
            Err(error) => Err(error),
        };
        match refusal {
            Ok(verdict) => self.judgement.over_limit.push(verdict),
            Err(error) => self.judgement.fail(error),
        }
        Next::Reconsider
    }

    fn changes(&self) -> Commit {
        let mut commit = Commit::new(self.action.shared_run());
        commit.observed = self.settings.observe;
        commit.history_version = self.judgement.history_version;
        for verdict in self.judgement.verdicts() {
            let earlier = commit.charges.len();
            for charge in verdict.charges() {
                let charge = charge.beyond(commit.charges.iter().take(earlier));
                commit.charges.push(charge);
            }
            commit.labels.extend_from_slice(verdict.labels());
        }
        // A limit that is known to be over by now is one that a person has approved going over.
        for charge in &mut commit.charges {
            let mut over_limit = self.judgement.over_limit.iter();
            if over_limit.any(|verdict| charge.is_refused_by(verdict)) {
                charge.lift_max();
            }
        }
        commit
    }

    /// Settles the outcome, and gives it to the recorders, the span and the observers.
    fn report(&mut self, cause: Option<Cause>, is_observed: bool) -> Outcome {
        self.is_reported = true;
        let _entered = self.span.enter();
        let name = std::mem::take(&mut self.name);
        let mut outcome = Outcome::new(self.settings, name, &mut self.judgement);
        outcome.cause = cause;
        outcome.observed = is_observed;
        outcome.remark = self.remark.take();
        outcome.people = match self.consent.take() {
            Some(consent) if self.people.is_none() => Some(Box::new(consent.people)),
            _ => self.people.take(),
        };
        if let Some(taken) = &self.taken {
            outcome.charges.clone_from(&taken.charges);
        }
        if let Some(started) = self.started {
            outcome.id = Some(Id::unique());
            if let Err(error) = self.record(&outcome, started) {
                if let Some(taken) = self.taken.take() {
                    self.settings.ledger.give_back(&taken);
                }
                outcome.block_unrecorded(self.settings, error);
            }
            listener::observe(self.settings, &self.event(&outcome, started));
        }
        self.trace(&outcome);
        outcome
    }

    /// Writes the decision with each recorder. A failure matters only to an action that would run.
    fn record(&self, outcome: &Outcome, started: Instant) -> Result<(), Error> {
        let event = self.event(outcome, started);
        let mut written = Vec::new();
        let mut failure = None;
        for recorder in &self.settings.recorders {
            match recorder.record(&event) {
                Ok(()) => written.push(recorder),
                Err(error) => failure = Some(error),
            }
        }
        let Some(failure) = failure else {
            return Ok(());
        };
        tracing::error!(error = %Detail::new(&failure), "a decision was not recorded");
        let awaits_review = outcome.cause == Some(Cause::NeedsApproval);
        let may_run = outcome.is_permitted() || (awaits_review && self.settings.reviews_elsewhere);
        if !may_run {
            return Ok(());
        }
        // The other recorders now hold a permit that will not be given.
        let end = listener::end_event(outcome, Ending::NotRun, started);
        for recorder in written {
            listener::record_end(recorder.as_ref(), &end);
        }
        Err(Error::Recorder(Detail::new(failure)))
    }

    fn event<'e>(&'e self, outcome: &'e Outcome, started: Instant) -> Event<'e> {
        Event {
            action: &self.action,
            outcome,
            elapsed: started.elapsed(),
            redactor: &self.settings.redactor,
        }
    }

    fn trace(&self, outcome: &Outcome) {
        if !self.span.is_disabled() {
            spans::record_outcome(&self.span, &self.action, outcome, &self.settings.redactor);
        }
        if outcome.is_degraded()
            && let Some(error) = outcome.error()
        {
            let action = outcome.action();
            tracing::warn!(action, %error, "running without a verdict: the gate fails open");
        }
    }
}

impl Drop for Check<'_> {
    fn drop(&mut self) {
        // The store may yet take the amounts of a call that will not run.
        if let Some(commit) = self.unanswered.take() {
            self.settings.ledger.give_back(&commit);
        }
        // A question that reached a person must leave a record, even if its caller has gone.
        if self.questions > 0 && !self.is_reported {
            self.report(Some(Cause::Cancelled), false);
        }
    }
}
