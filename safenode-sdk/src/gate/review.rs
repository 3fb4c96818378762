//! The step of a check that gets people's approval: from an approver, or through the queue.

use std::time::Duration;

use super::approval::Answer;
use super::check::{Check, Next};
use super::judge::Judgement;
use super::outcome::People;
use super::{Approval, Approver, Blocked, Cause, Edit, Gate, Outcome, Permit, Review};
use crate::approvals::{Asking, Lookup, Queue, Quorum, Standing};
use crate::store::StoreError;
use crate::wait::within;
use crate::{Action, Decision, Verdict};

/// How often one check asks one more person than it needs, if each approval is followed by a review
/// for a new reason or is by someone who does not count.
const SPARE_QUESTIONS: usize = 2;
/// How long a service's question waits to learn whether the queue has its answer already.
const LONGEST_LOOKUP: Duration = Duration::from_millis(500);

impl Gate {
    /// [`check`](Self::check), with a review going to `prompt` in place of the gate's own approver.
    /// It is for whoever sits at the agent, whose name is not known, so a review that needs named
    /// people is denied unasked. A gate with a queue still uses that.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the action must not run.
    pub async fn check_with_prompt(
        &self,
        action: &Action,
        prompt: &impl Approver,
    ) -> Result<Permit, Blocked> {
        let settings = self.settings_for(action);
        let mut check = Check::new(&settings, action);
        check.prompt = Some(prompt);
        check.decide().await
    }
}

impl Check<'_> {
    pub(super) async fn review(&mut self) -> Next {
        let settings = self.settings;
        // A call that cannot fit should cost no person's time.
        if self.judgement.has_unread_limits() {
            self.judgement.read_limits(settings, &self.action).await;
            return Next::Reconsider;
        }
        let quorum = self.quorum();
        if quorum.others_only && self.action.get_user().is_none() {
            return self.deny("It needs other people than its own user, and has no `user_id`.");
        }
        if settings.observe {
            return self.count_as_if_approved().await;
        }
        if self.take_approval_of_call(quorum).await {
            let next = self.commit(Vec::new()).await;
            if matches!(next, Next::Done(None)) {
                self.people.clone_from(&self.approvers_of_call);
            }
            return next;
        }
        if let Some(queue) = &settings.queue {
            return self.go_through_queue(queue).await;
        }
        // One click is one person, and nothing says who.
        let is_one_click = settings.reviews_elsewhere || self.prompt.is_some();
        if is_one_click && quorum != Quorum::ANYONE {
            return self.deny("It needs named approvers, and so the queue of approvals.");
        }
        if settings.reviews_elsewhere {
            return self.count_as_if_approved().await;
        }
        if self.is_approved(quorum) {
            return self.commit(Vec::new()).await;
        }
        match self.ask(quorum).await {
            Some(approval) => self.take_answer(approval, quorum),
            None => Next::Done(Some(Cause::NeedsApproval)),
        }
    }

    /// Uses up the approval of the call that the action is a step of, if that covers the action.
    async fn take_approval_of_call(&mut self, quorum: Quorum) -> bool {
        let Some(approval) = self.action.step_approval.clone() else {
            return false;
        };
        // Going over a limit was approved for the call's own amount, and not for another on top.
        let is_covered = self.judgement.over_limit.is_empty()
            && approval.holds_for(self.settings)
            && approval.covers(&self.action, self.reviews(), quorum);
        if !is_covered || self.may_have_own_request().await {
            return false;
        }
        // If the history changes, the same check comes here again.
        if self.approvers_of_call.is_none() {
            self.approvers_of_call = approval.spend().map(Box::new);
        }
        self.approvers_of_call.is_some()
    }

    /// A step's own request in the queue comes first, since people may have rejected it.
    async fn may_have_own_request(&self) -> bool {
        if self.settings.queue.is_none() {
            return false;
        }
        match Box::pin(Lookup::of(&self.settings.ledger, &self.action)).await {
            Ok(lookup) => lookup.has_request(),
            Err(_) => true,
        }
    }

    /// A call whose verdict depends on the store may have needed review before, as when a limit was
    /// full. Its request still stands: a rejection blocks it, and an approval is used up.
    pub(super) async fn commit_without_review(&mut self) -> Next {
        let settings = self.settings;
        match &settings.queue {
            Some(queue) if settings.has_own_store && !settings.observe => {
                self.go_through_queue(queue).await
            }
            _ => self.commit(Vec::new()).await,
        }
    }

    /// For each policy in the chain, the review that it gave when this call was queued, if it is a
    /// service.
    pub(super) async fn kept_reviews(&self) -> Vec<Option<Verdict>> {
        let settings = self.settings;
        let addresses = settings.chain.iter().map(|link| link.policy.address());
        let has_service = addresses.clone().any(|address| address.is_some());
        if !has_service || !settings.has_own_store || settings.observe {
            return Vec::new();
        }
        // A call that needs no review must not depend on the store.
        let lookup = Box::pin(Lookup::of(&settings.ledger, &self.action));
        let Some(Ok(lookup)) = within(LONGEST_LOOKUP, lookup).await else {
            return Vec::new();
        };
        addresses
            .map(|address| lookup.review_by(address?))
            .collect()
    }

    fn reviews(&self) -> impl Iterator<Item = &Verdict> {
        let verdicts = self.judgement.verdicts();
        verdicts.filter(|verdict| verdict.decision() == Decision::Review)
    }

    fn quorum(&self) -> Quorum {
        let mut quorum = Quorum::ANYONE;
        for review in self.reviews() {
            quorum = quorum.and(review.quorum());
        }
        quorum
    }

    fn deny(&mut self, reason: &str) -> Next {
        let denial = Verdict::deny(reason)
            .with_source("gate")
            .with_rule("approvers");
        self.judgement.over_limit.push(denial);
        Next::Reconsider
    }

    /// For an action that may run with no further check.
    async fn count_as_if_approved(&mut self) -> Next {
        match self.commit(Vec::new()).await {
            Next::Done(None) => Next::Done(Some(Cause::NeedsApproval)),
            other => other,
        }
    }

    async fn go_through_queue(&mut self, queue: &Queue) -> Next {
        let settings = self.settings;
        if !settings.has_own_store {
            let why = "the queue needs one, and the gate has none; give it one with `store`";
            self.judgement.fail(StoreError::new(why));
            return Next::Reconsider;
        }
        let lifetimes = self
            .judgement
            .verdicts()
            .filter_map(Verdict::approval_lifetime);
        let asking = Asking {
            ledger: &settings.ledger,
            redactor: &settings.redactor,
            action: &self.action,
            reviews: self.judgement.reviews_by(settings),
            has_kept_review: self.has_kept_review,
            quorum: self.quorum(),
            lifetime: lifetimes.min(),
        };
        match asking.standing(queue).await {
            Ok(standing) => self.take_standing(standing).await,
            Err(error) => {
                self.judgement.fail(error);
                Next::Reconsider
            }
        }
    }

    async fn take_standing(&mut self, standing: Standing) -> Next {
        let mut people = Box::<People>::default();
        let cause = match standing {
            Standing::Pending { id } => {
                people.request = Some(id);
                Some(Cause::Pending)
            }
            Standing::Rejected { id, rejection } => {
                people.request = Some(id);
                people.rejected_by = Some(rejection.name);
                self.remark = rejection
                    .message
                    .map(|text| self.settings.redactor.scrub(&text));
                Some(Cause::Rejected)
            }
            Standing::Approved { id, votes, writes } => {
                let next = self.commit(writes).await;
                if !matches!(next, Next::Done(None)) {
                    return next;
                }
                people.request = Some(id);
                people.has_approval = true;
                for vote in votes {
                    people.add_approval(vote.name, vote.time);
                }
                None
            }
            Standing::NotNeeded => return self.commit(Vec::new()).await,
            Standing::Outdated => {
                // With no earlier answers, every service is asked.
                self.has_kept_review = false;
                self.judgement = Judgement::default();
                return Next::JudgeAgain;
            }
            Standing::Full(denial) => {
                self.judgement.over_limit.push(denial);
                return Next::Reconsider;
            }
        };
        self.people = Some(people);
        Next::Done(cause)
    }

    fn is_approved(&self, quorum: Quorum) -> bool {
        let Some(consent) = self.consent.as_deref() else {
            return false;
        };
        consent.lacks(quorum, self.action.get_user().as_deref()) == 0
            && self.reviews().all(|review| consent.covers(review))
    }

    /// The person's answer, or `None` if nobody can be asked.
    async fn ask(&mut self, quorum: Quorum) -> Option<Approval> {
        let settings = self.settings;
        let approver = self.prompt.or(settings.approver.as_deref())?;
        if self.questions >= usize::from(quorum.people) + SPARE_QUESTIONS {
            return None;
        }
        self.questions += 1;
        let so_far = Outcome::new(settings, self.name.clone(), &mut self.judgement.clone());
        let review = Review::new(&self.action, &so_far, quorum, self.consent.as_deref());
        let answer = within(settings.approval_timeout, approver.review_boxed(review));
        Some(answer.await.unwrap_or(Approval::Unanswered))
    }

    fn take_answer(&mut self, approval: Approval, quorum: Quorum) -> Next {
        let (answer, name) = approval.unwrap_name();
        let mut consent = self.consent.take().unwrap_or_default();
        match answer {
            Answer::Approve | Answer::Edit(_) if name.is_none() && quorum != Quorum::ANYONE => {
                self.deny("It needs named approvers, and the answer had no name.")
            }
            Answer::Approve => {
                consent.add(self.reviews(), name.as_deref());
                self.consent = Some(consent);
                Next::JudgeAgain
            }
            Answer::Edit(payload) => {
                consent.forget_names();
                consent.add(self.reviews(), name.as_deref());
                self.edit = Some(Box::new(Edit::new(&self.action, payload, consent)));
                Next::Done(Some(Cause::Edited))
            }
            Answer::Reject(message) => {
                self.remark = (!message.is_empty()).then(|| self.settings.redactor.scrub(&message));
                self.people.get_or_insert_default().rejected_by = name;
                Next::Done(Some(Cause::Rejected))
            }
            Answer::Unanswered => Next::Done(Some(Cause::Unanswered)),
        }
    }
}
