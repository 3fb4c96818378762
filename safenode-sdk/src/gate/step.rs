//! An approval that a permitted call passes on to one of its own steps.

use std::sync::atomic::{AtomicBool, Ordering};

use super::Outcome;
use super::approval::Consent;
use super::outcome::People;
use crate::approvals::Quorum;
use crate::{Action, Decision, Verdict, json};

pub(crate) struct Approved {
    consent: Consent,
    run: Option<String>,
    user: Option<String>,
    cost: Option<f64>,
    /// Set when a step has run on it, and when the call ends.
    is_spent: AtomicBool,
}

impl Approved {
    /// `None` unless people approved the action.
    pub(super) fn of(outcome: &Outcome, action: &Action) -> Option<Self> {
        let people = outcome
            .people
            .as_deref()
            .filter(|people| people.has_approval)?;
        let verdicts = outcome.verdicts.iter();
        let reviews = verdicts.filter(|verdict| verdict.decision() == Decision::Review);
        Some(Self {
            consent: Consent::given_by(people.clone(), reviews.cloned().collect()),
            run: action.id_in_context("session_id").map(String::from),
            user: action.get_user().map(String::from),
            cost: highest_cost(action),
            is_spent: AtomicBool::new(false),
        })
    }

    /// Whether the people have agreed to all that `step` would ask of them.
    pub(super) fn covers<'a>(
        &self,
        step: &Action,
        mut reviews: impl Iterator<Item = &'a Verdict>,
        quorum: Quorum,
    ) -> bool {
        let user = step.get_user();
        let has_same_caller = step.id_in_context("session_id").as_deref() == self.run.as_deref()
            && user.as_deref() == self.user.as_deref();
        let costs_no_more = match (highest_cost(step), self.cost) {
            (Some(cost), Some(approved_cost)) => cost <= approved_cost,
            (None, None) => true,
            _ => false,
        };
        has_same_caller
            && costs_no_more
            && self.consent.lacks(quorum, user.as_deref()) == 0
            && reviews.all(|review| self.consent.covers(review))
    }

    /// Uses the approval up. Only the first caller gets its people.
    pub(super) fn spend(&self) -> Option<People> {
        let was_spent = self.is_spent.swap(true, Ordering::AcqRel);
        (!was_spent).then(|| self.consent.people.clone())
    }
}

/// A cost that is no number counts as endless.
fn highest_cost(action: &Action) -> Option<f64> {
    let costs = action
        .costs()
        .map(|cost| json::number(cost).unwrap_or(f64::INFINITY));
    costs.reduce(f64::max)
}
