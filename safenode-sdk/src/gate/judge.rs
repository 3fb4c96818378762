//! Asks the chain of policies, and reads the limits that they name.

use std::borrow::Cow;
use std::sync::Arc;

use super::Cause;
use super::settings::{Link, Settings};
use crate::store::{Charge, Query, Scope, Snapshot, StoreError};
use crate::{Action, Decision, Error, Verdict};

type Answer = Result<Verdict, Error>;

/// What one pass through the chain found.
#[derive(Clone, Default)]
pub(super) struct Judgement {
    /// Of the policies that gave one, in the chain's order.
    verdicts: Vec<Verdict>,
    /// Of the policies that gave none.
    failures: Vec<Failure>,
    /// The gate's own: for each charge that does not fit its limit, and for a review that nobody
    /// can settle.
    pub over_limit: Vec<Verdict>,
    /// How many of `verdicts` have had their limits read.
    limits_read: usize,
    /// An error that is no policy's own: the action's, or the store's.
    fault: Option<Box<Error>>,
    /// The version of the run's history, if a policy read that.
    pub history_version: Option<u64>,
}

#[derive(Clone)]
struct Failure {
    /// The policy's place in the chain.
    place: usize,
    error: Error,
    /// Whether the owner chose to run the action all the same.
    is_tolerated: bool,
}

impl Judgement {
    /// Asks each policy until one denies. A service is not asked again if `earlier` has its verdict,
    /// at its place in the chain.
    pub async fn ask(
        &mut self,
        settings: &Settings,
        action: &mut Cow<'_, Action>,
        earlier: &mut [Option<Verdict>],
    ) {
        if let Err(error) = action.validate() {
            return self.fail(error);
        }
        for (place, link) in settings.chain.iter().enumerate() {
            // A call that cannot fit should cost no quota.
            if place > 0 && self.has_unread_limits() {
                Box::pin(self.read_limits(settings, action)).await;
                if self.fault.is_some() || self.is_denied() {
                    return;
                }
            }
            let answer = match earlier.get_mut(place).and_then(Option::take) {
                Some(verdict) if link.policy.is_remote(action) => Ok(verdict),
                _ if link.policy.reads_history(action) => {
                    Box::pin(self.ask_with_history(settings, link, action)).await
                }
                _ => link.policy.judge(action).await,
            };
            match answer.and_then(|verdict| usable(settings, link, action, verdict)) {
                Ok(verdict) if verdict.decision() == Decision::Deny => {
                    return self.verdicts.push(verdict);
                }
                Ok(verdict) => self.verdicts.push(verdict),
                Err(error) => self.failures.push(Failure {
                    place,
                    is_tolerated: settings.tolerates(link, action, &error),
                    error,
                }),
            }
        }
    }

    /// Blocks the action for an error that is no policy's own.
    pub fn fail(&mut self, error: impl Into<Error>) {
        self.fault = Some(Box::new(error.into()));
    }

    async fn ask_with_history(
        &mut self,
        settings: &Settings,
        link: &Link,
        action: &mut Cow<'_, Action>,
    ) -> Answer {
        require_store(settings, link)?;
        if action.get_run().is_none() {
            return Ok(no_run());
        }
        if self.history_version.is_none() {
            let mut history = read(settings, action, &[]).await?.history;
            if !settings.sees_endings {
                Arc::make_mut(&mut history).may_lack_successes = true;
            }
            self.history_version = Some(history.version());
            action.to_mut().history = Some(history);
        }
        link.policy.judge(action).await
    }

    /// The reviews, each with the address of the service that gave it, if one did.
    pub fn reviews_by<'a>(&'a self, settings: &'a Settings) -> Vec<(&'a Verdict, Option<&'a str>)> {
        let failed = |place: usize| self.failures.iter().any(|failure| failure.place == place);
        let links = settings.chain.iter().enumerate();
        let answered = links.filter(|(place, _)| !failed(*place));
        let addresses = answered.map(|(_, link)| link.policy.address());
        let of_policies = self.verdicts.iter().zip(addresses);
        let of_limits = self.over_limit.iter().map(|verdict| (verdict, None));
        let all = of_policies.chain(of_limits);
        all.filter(|(verdict, _)| verdict.decision() == Decision::Review)
            .collect()
    }

    /// Each policy's verdict, in the chain's order. An error is not kept: an outage may be over by
    /// the next pass.
    pub fn into_answers(self) -> Vec<Option<Verdict>> {
        let mut answers: Vec<_> = self.verdicts.into_iter().map(Some).collect();
        for failure in self.failures {
            answers.insert(failure.place.min(answers.len()), None);
        }
        answers
    }

    fn unread_charges(&self) -> impl Iterator<Item = &Charge> {
        let unread = self.verdicts.iter().skip(self.limits_read);
        unread
            .flat_map(Verdict::charges)
            .filter(|charge| charge.max().is_some())
    }

    pub fn has_unread_limits(&self) -> bool {
        self.unread_charges().next().is_some()
    }

    /// Finds the charges that do not fit as things stand. Only the commit is exact.
    pub async fn read_limits(&mut self, settings: &Settings, action: &Action) {
        let charges: Vec<Charge> = self.unread_charges().cloned().collect();
        self.limits_read = self.verdicts.len();
        let snapshot = match read(settings, action, &charges).await {
            Ok(snapshot) => snapshot,
            Err(error) => return self.fail(error),
        };
        for ((charge, used), room_in) in charges.iter().zip(snapshot.used).zip(snapshot.room_in) {
            if !charge.fits(used) {
                self.over_limit.push(charge.refusal(used, room_in));
            }
        }
    }

    /// The policies' verdicts, then the limits'.
    pub fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.verdicts.iter().chain(&self.over_limit)
    }

    fn strictest(&self) -> Option<Decision> {
        self.verdicts().map(Verdict::decision).max()
    }

    fn is_denied(&self) -> bool {
        self.strictest() == Some(Decision::Deny)
    }

    fn has_warning(&self) -> bool {
        let mut verdicts = self.verdicts();
        verdicts.any(|verdict| verdict.decision() == Decision::Warn)
    }

    /// What stops the action. The strictest wins: a deny, a blocking error, a warning if those
    /// block, and then a review, which alone a person can lift.
    pub fn cause(&self, settings: &Settings) -> Option<Cause> {
        let has_blocking_error =
            self.fault.is_some() || self.failures.iter().any(|failure| !failure.is_tolerated);
        match self.strictest() {
            Some(Decision::Deny) => Some(Cause::Denied),
            _ if has_blocking_error => Some(Cause::NoVerdict),
            _ if settings.block_warnings && self.has_warning() => Some(Cause::Warned),
            Some(Decision::Review) => Some(Cause::NeedsApproval),
            _ => None,
        }
    }

    /// The error to report: one that blocks before one that is tolerated, and none beside a deny.
    pub fn error(&self) -> Option<&Error> {
        if (self.fault.is_none() && self.failures.is_empty()) || self.is_denied() {
            return None;
        }
        let blocking = self.failures.iter().find(|failure| !failure.is_tolerated);
        let failure = blocking
            .or(self.failures.last())
            .map(|failure| &failure.error);
        self.fault.as_deref().or(failure)
    }

    /// The verdicts to show, which leaves out the allows of the adapters' own checks.
    pub fn take_verdicts(&mut self, settings: &Settings) -> Vec<Verdict> {
        let mut verdicts = std::mem::take(&mut self.verdicts);
        if settings.chain.iter().any(|link| link.is_precheck) {
            let failed = |place: usize| self.failures.iter().any(|failure| failure.place == place);
            let links = settings.chain.iter().enumerate();
            let mut answered = links.filter(|(place, _)| !failed(*place));
            verdicts.retain(|verdict| {
                let is_precheck = answered.next().is_some_and(|(_, link)| link.is_precheck);
                !is_precheck || verdict.decision() != Decision::Allow
            });
        }
        verdicts.append(&mut self.over_limit);
        verdicts
    }
}

async fn read(
    settings: &Settings,
    action: &Action,
    charges: &[Charge],
) -> Result<Snapshot, StoreError> {
    let run = action.get_run();
    let query = Query {
        observed: settings.observe,
        run: run.as_deref(),
        charges,
    };
    settings.ledger.read(&query).await
}

/// The verdict, if the gate can count and remember what it asks for.
fn usable(settings: &Settings, link: &Link, action: &Action, verdict: Verdict) -> Answer {
    let is_remembered = !verdict.labels().is_empty() || verdict.notes_success();
    if verdict.decision() == Decision::Deny || (!is_remembered && verdict.charges().is_empty()) {
        return Ok(verdict);
    }
    require_store(settings, link)?;
    // With no run, a success is merely not noted. A label or a count would be escaped.
    let is_per_run = |charge: &Charge| *charge.scope() == Scope::Run;
    let needs_run = !verdict.labels().is_empty() || verdict.charges().iter().any(is_per_run);
    if needs_run && action.get_run().is_none() {
        return Ok(no_run());
    }
    Ok(verdict)
}

/// Counting in memory unasked would give each replica, and each restart, a budget of its own.
fn require_store(settings: &Settings, link: &Link) -> Result<(), StoreError> {
    if settings.has_own_store || link.is_precheck {
        return Ok(());
    }
    Err(StoreError::new(
        "a policy needs one, and the gate has none; give it one with `store`",
    ))
}

fn no_run() -> Verdict {
    Verdict::deny("The policy keeps track of each run, and this call belongs to none.")
        .with_source("gate")
        .with_rule("no_run")
        .with_suggestion("The program must give each call a `session_id`.")
}
