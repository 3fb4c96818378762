//! What the owner of a run does to it between checks.

use std::sync::Arc;
use std::time::Duration;

use super::judge::Judgement;
use super::permit::success_of;
use super::{EndEvent, Ending, Gate, Outcome, listener};
use crate::store::{Amount, Charge, Commit, Committed, Query, StoreError};
use crate::{Action, Error, Id};

impl Gate {
    /// Ends a run: its history and its counts go, and the same id would start afresh. A run that is
    /// not ended goes after the store's idle time.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn end_run(&self, run: &str) -> Result<(), Error> {
        Ok(self.0.ledger.end_run(run).await?)
    }

    /// Waits until the store has the successes and the given-back amounts that were reported with
    /// [`Permit::finish`](crate::Permit::finish). Call it before the process exits.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer. What it did not take is still waiting.
    pub async fn flush(&self) -> Result<(), Error> {
        Ok(self.0.ledger.flush().await?)
    }

    /// [`Permit::finish`](crate::Permit::finish) for an action that another process checked. Give
    /// the action [with its context](Self::with_context). No amount is given back.
    ///
    /// `check` is the id of that check and the time since. Without it the ending is not recorded,
    /// and only counts for the rules that wait for a success.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if a rule waits for this success and the store does not take it.
    pub async fn report_ending(
        &self,
        action: &Action,
        ending: Ending,
        check: Option<(Id, Duration)>,
    ) -> Result<(), Error> {
        if let Some((id, elapsed)) = check {
            let name = self.0.redactor.scrub(action.name());
            let mut outcome = Outcome::new(&self.0, name, &mut Judgement::default());
            outcome.id = Some(id);
            let event = EndEvent {
                outcome: &outcome,
                ending,
                elapsed,
            };
            listener::report_end(&self.0, &event);
        }
        if ending == Ending::Succeeded
            && self.notes_success(action)
            && let Some(commit) = success_of(&self.0, action)
        {
            self.0.ledger.commit(&commit).await?;
        }
        Ok(())
    }

    /// Adds to one of a run's counts outside any check, and gives the new total.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer or is full.
    pub async fn add_to_run(
        &self,
        run: Arc<str>,
        limit: &'static str,
        amount: Amount,
    ) -> Result<Amount, Error> {
        let commit = self.addition(run, limit, amount);
        match self.0.ledger.commit(&commit).await? {
            Committed::Done { used } if let [total] = used[..] => Ok(total),
            _ => Err(StoreError::new("it refused an amount that has no limit").into()),
        }
    }

    /// [`add_to_run`](Self::add_to_run) without waiting. The run's next check by this gate sees the
    /// amount, or is blocked.
    pub fn add_to_run_soon(&self, run: Arc<str>, limit: &'static str, amount: Amount) {
        self.0.ledger.commit_soon(self.addition(run, limit, amount));
    }

    /// How much a run has used of each of these limits.
    ///
    /// # Errors
    ///
    /// [`Error::Store`], if the store does not answer.
    pub async fn used_by_run(
        &self,
        run: &str,
        limits: &[&'static str],
    ) -> Result<Vec<Amount>, Error> {
        let charge = |limit: &&'static str| Charge::new(*limit, Amount::ZERO).per_run();
        let charges: Vec<Charge> = limits.iter().map(charge).collect();
        let query = Query {
            observed: self.0.observe,
            run: Some(run),
            charges: &charges,
        };
        Ok(self.0.ledger.read(&query).await?.used)
    }

    fn addition(&self, run: Arc<str>, limit: &'static str, amount: Amount) -> Commit {
        let mut commit = Commit::new(Some(run));
        commit.observed = self.0.observe;
        commit.charges.push(Charge::new(limit, amount).per_run());
        commit
    }
}
