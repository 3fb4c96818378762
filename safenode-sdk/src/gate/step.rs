//! An approval that a permitted call passes on to one of its own steps.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::Instant;

use super::Outcome;
use super::outcome::People;
use super::settings::Settings;
use crate::approvals::Quorum;
use crate::store::Ledger;
use crate::{Action, Decision, Verdict, json};

const LONGEST_LIFE: Duration = Duration::from_secs(300);
/// These ids stand for any tool that no other rule covers, so two actions that share one need have
/// nothing else in common.
const CATCH_ALL_RULES: [&str; 2] = ["default", "approval_tiers"];

/// What people agreed to when they approved a call, kept so that one step of the call, such as its
/// HTTP request, need not ask them again.
pub(crate) struct StepApproval {
    people: People,
    reviews: Vec<Verdict>,
    owner: Owner,
    cost: Cost,
    /// Only gates that are derived from one another share this.
    ledger: Weak<Ledger>,
    expires: Instant,
    /// Set when a step has run on it, and when the call ends.
    is_spent: AtomicBool,
}

#[derive(PartialEq)]
struct Owner {
    run: Option<String>,
    user: Option<String>,
    tenant: Option<String>,
}

enum Cost {
    Absent,
    Known(f64),
    Unreadable,
}

impl StepApproval {
    /// `None` unless people approved the action.
    pub(super) fn of(settings: &Settings, action: &Action, outcome: &Outcome) -> Option<Self> {
        let people = outcome
            .people
            .as_deref()
            .filter(|people| people.has_approval)?;
        let verdicts = outcome.verdicts.iter();
        let lifetimes = verdicts.clone().filter_map(Verdict::approval_lifetime);
        let lifetime = lifetimes.chain([LONGEST_LIFE]).min()?;
        let reviews = verdicts.filter(|verdict| verdict.decision() == Decision::Review);
        Some(Self {
            people: people.clone(),
            reviews: reviews.cloned().collect(),
            owner: Owner::of(action),
            cost: Cost::of(action),
            ledger: Arc::downgrade(&settings.ledger),
            expires: Instant::now() + lifetime,
            is_spent: AtomicBool::new(false),
        })
    }

    /// Whether a gate with these settings would have taken the people's answer, and it still holds.
    pub(super) fn holds_for(&self, settings: &Settings) -> bool {
        let is_same_gate = Weak::ptr_eq(&self.ledger, &Arc::downgrade(&settings.ledger));
        let came_from_queue = self.people.request.is_some();
        is_same_gate
            && (came_from_queue || settings.queue.is_none())
            && Instant::now() < self.expires
    }

    /// Whether the people have agreed to all that `step` would ask of them.
    pub(super) fn covers<'a>(
        &self,
        step: &Action,
        mut reviews: impl Iterator<Item = &'a Verdict>,
        quorum: Quorum,
    ) -> bool {
        let names = self.people.approved_by.iter().map(String::as_str);
        let has_quorum =
            quorum == Quorum::ANYONE || quorum.lacks(names, self.owner.user.as_deref()) == 0;
        has_quorum
            && self.owner == Owner::of(step)
            && self.cost.covers(&Cost::of(step))
            && reviews.all(|review| self.has_seen(review))
    }

    /// Uses the approval up. Only the first caller gets its people.
    pub(super) fn spend(&self) -> Option<People> {
        let was_spent = self.is_spent.swap(true, Ordering::AcqRel);
        (!was_spent).then(|| self.people.clone())
    }

    /// A review that names no rule may be about anything, so it never counts as seen.
    fn has_seen(&self, review: &Verdict) -> bool {
        let rules = review.rules();
        let is_catch_all = |rule: &String| CATCH_ALL_RULES.contains(&rule.as_str());
        if rules.is_empty() || rules.iter().any(is_catch_all) {
            return false;
        }
        self.reviews.iter().any(|seen| {
            seen.source() == review.source()
                && seen.policy_digest() == review.policy_digest()
                && rules.iter().all(|rule| seen.rules().contains(rule))
        })
    }
}

impl Owner {
    fn of(action: &Action) -> Self {
        Self {
            run: action.id_in_context("session_id").map(String::from),
            user: action.get_user().map(String::from),
            tenant: action.get_tenant().map(String::from),
        }
    }
}

impl Cost {
    /// The highest of the action's costs.
    fn of(action: &Action) -> Self {
        let costs: Option<Vec<f64>> = action.costs().map(json::number).collect();
        let Some(costs) = costs else {
            return Self::Unreadable;
        };
        costs
            .into_iter()
            .reduce(f64::max)
            .map_or(Self::Absent, Self::Known)
    }

    fn covers(&self, step: &Self) -> bool {
        match (self, step) {
            (Self::Known(approved), Self::Known(wanted)) => wanted <= approved,
            (Self::Absent, Self::Absent) => true,
            _ => false,
        }
    }
}
