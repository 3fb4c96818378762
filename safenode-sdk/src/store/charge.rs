//! What a policy wants counted.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use super::count::Total;
use super::{Amount, Window};
use crate::{Decision, Verdict};

/// Whose count of a limit a [`Charge`] adds to.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scope {
    /// One count for all calls.
    Everyone,
    /// One count for each value, such as a user's id.
    Key(String),
    /// One count for each run. It goes when the run ends.
    Run,
}

/// An amount to take from a limit if the action is let through. A policy puts it on its
/// [`Verdict`], and the gate takes all of an action's charges or none.
///
/// ```
/// use safenode_sdk::store::{Charge, MemoryStore};
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let two_mails_each = |action: &Action| match action.get_user() {
///     Some(user) => Verdict::allow().with_charge(Charge::new("mails", 1).per(user).at_most(2)),
///     None => Verdict::deny("Mail needs a user."),
/// };
/// let gate = Gate::builder(two_mails_each).store(MemoryStore::new()).build();
///
/// let mail = Action::new("send_email").user_id("u-7");
/// assert!(gate.check(&mail).await.is_ok());
/// assert!(gate.check(&mail).await.is_ok());
/// assert!(gate.check(&mail).await.is_err());
/// # });
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Charge {
    limit: Cow<'static, str>,
    scope: Scope,
    amount: Amount,
    max: Option<Amount>,
    window: Option<Window>,
    when_over: Decision,
    message: Option<Cow<'static, str>>,
}

impl Charge {
    /// Adds `amount` to the limit with this id. Policies that share a store share the counts of
    /// limits with the same id.
    pub fn new(limit: impl Into<Cow<'static, str>>, amount: impl Into<Amount>) -> Self {
        Self {
            limit: limit.into(),
            scope: Scope::Everyone,
            amount: amount.into(),
            max: None,
            window: None,
            when_over: Decision::Deny,
            message: None,
        }
    }

    /// Counts apart for each `key`, such as a user's id.
    pub fn per(mut self, key: impl Into<String>) -> Self {
        self.scope = Scope::Key(key.into());
        self
    }

    /// Counts apart for each run. An action that belongs to no run is then denied.
    pub fn per_run(mut self) -> Self {
        self.scope = Scope::Run;
        self
    }

    /// Denies the action if it would take the count above `max`. Without this, it only counts.
    pub fn at_most(mut self, max: impl Into<Amount>) -> Self {
        self.max = Some(max.into());
        self
    }

    /// Counts only the calls within `window`. Without this, a call counts for ever.
    ///
    /// The count follows the limit's id, so the calls so far still count after an edit of the
    /// window or of the most.
    pub fn within(mut self, window: Window) -> Self {
        self.window = Some(window);
        self
    }

    /// Sends an action that does not fit to a person, instead of denying it.
    pub fn or_review(mut self) -> Self {
        self.when_over = Decision::Review;
        self
    }

    /// The reason to give when the action does not fit. What is left, and when there will be room,
    /// are said after it.
    pub fn message(mut self, message: impl Into<Cow<'static, str>>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// The limit's id.
    pub fn limit(&self) -> &str {
        &self.limit
    }

    /// Whose count it adds to.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// How much it adds.
    pub fn amount(&self) -> Amount {
        self.amount
    }

    /// The most that the count may reach, if there is a most.
    pub fn max(&self) -> Option<Amount> {
        self.max
    }

    /// How far back it counts, unless that is for ever.
    pub fn window(&self) -> Option<&Window> {
        self.window.as_ref()
    }

    /// Whether it fits on top of what is `used` already.
    pub fn fits(&self, used: Amount) -> bool {
        self.max
            .is_none_or(|max| Total::from(used).plus(self.amount.into()) <= max.into())
    }

    /// This charge, less what other policies have put on the same count for the same action. One
    /// call then counts once, and is still held to each policy's most.
    pub(crate) fn beyond<'a>(&self, others: impl Iterator<Item = &'a Self>) -> Self {
        let mut rest = self.clone();
        for other in others {
            if other.limit == self.limit && other.scope == self.scope {
                rest.amount = rest.amount.minus(other.amount);
            }
        }
        rest
    }

    /// Makes it count without a check, once a person has approved going over.
    pub(crate) fn lift_max(&mut self) {
        self.max = None;
    }

    /// Whether `verdict` is this charge's [`refusal`](Self::refusal). Of two charges to one limit,
    /// the review of one does not stand for the deny of the other.
    pub(crate) fn is_refused_by(&self, verdict: &Verdict) -> bool {
        verdict.decision() == self.when_over && verdict.rules().contains(&crate::scrub(&self.limit))
    }

    /// The verdict on an action whose charge does not fit, from a store's
    /// [answer](super::Committed::OverLimit). It says what is left, and when there will be room.
    pub fn refusal(&self, used: Amount, room_in: Option<Duration>) -> Verdict {
        let max = self.max.unwrap_or(Amount::MAX);
        let left = max.minus(used);
        let limit = match (&self.window, &self.scope) {
            (Some(window), _) => format!("the limit of {max} per {window}"),
            (None, Scope::Run) => format!("this run's ceiling of {max}"),
            (None, _) => format!("the limit of {max}"),
        };
        let mut reason = match &self.message {
            Some(message) => format!("{message} There is {left} left of {limit}."),
            None => format!("It does not fit {limit}, which has {left} left."),
        };
        match room_in {
            Some(wait) => reason += &format!(" There will be room in {}.", in_words(wait)),
            None if self.amount > max => reason += " This call can never fit.",
            None => reason += " Waiting will not make room.",
        }
        Verdict::new(self.when_over)
            .with_source("limit")
            .with_rule(&self.limit)
            .with_violation(&self.limit, None)
            .with_reason(reason)
    }
}

/// A wait, rounded up so that there is room once it is over.
fn in_words(wait: Duration) -> String {
    let seconds = wait.as_millis().div_ceil(1000).max(1);
    let minutes = seconds.div_ceil(60);
    let hours = minutes.div_ceil(60);
    match seconds {
        1 => "1 second".to_owned(),
        ..120 => format!("{seconds} seconds"),
        _ if minutes < 120 => format!("{minutes} minutes"),
        _ if hours < 72 => format!("{hours} hours"),
        _ => format!("{} days", hours.div_ceil(24)),
    }
}

impl fmt::Debug for Charge {
    // The key is left out, since it may be a person's address.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Charge")
            .field("limit", &self.limit)
            .field("amount", &self.amount)
            .field("max", &self.max)
            .field("window", &self.window)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Everyone => "Everyone",
            Self::Key(_) => "Key(..)",
            Self::Run => "Run",
        })
    }
}
