//! A run's ceilings and ordering rules, kept exact under concurrent calls.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use safenode_sdk::{Action, Verdict};
use safenode_sdk::{Glob, json};
use tokio::sync::Notify;

use crate::checks::denial;

/// Costs are summed in billionths, so that three times 0.1 is not above 0.3.
fn billionths(cost: f64) -> i128 {
    (cost * 1e9).round() as i128
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    pub cost: Option<f64>,
    pub steps: Option<u64>,
    pub tool_calls: Option<u64>,
    /// A tool, and one that must have succeeded before it.
    pub order: Vec<(Glob, Glob)>,
}

/// What a run has used.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// The model's turns, whether or not their calls ran.
    pub steps: u64,
    /// The calls that were let through.
    pub tool_calls: u64,
    /// Their estimated costs, and what [`Run::spend`](crate::Run::spend) added.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Amount {
    calls: u64,
    cost: i128,
}

impl Amount {
    fn plus(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            cost: self.cost.saturating_add(other.cost),
        }
    }
}

#[derive(Debug, Default)]
struct State {
    steps: u64,
    spent: Amount,
    /// Set aside for calls that still wait for their verdict.
    held: Amount,
    /// The ordering rules whose first tool has succeeded, each with the step in which it did.
    satisfied: Vec<(usize, u64)>,
}

#[derive(Debug)]
pub(crate) struct Ledger {
    limits: Limits,
    state: Mutex<State>,
    settled: Notify,
}

/// Room under the ceilings for one call. Unless it is spent, it goes back when dropped, as on a block or a cancellation.
pub(crate) struct Hold<'a> {
    ledger: &'a Ledger,
    amount: Amount,
    spent: bool,
}

impl Ledger {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            state: Mutex::default(),
            settled: Notify::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a step, and returns its number.
    pub fn step(&self) -> u64 {
        let mut state = self.state();
        state.steps += 1;
        state.steps
    }

    pub fn usage(&self) -> Usage {
        let state = self.state();
        Usage {
            steps: state.steps,
            tool_calls: state.spent.calls,
            cost: state.spent.cost as f64 / 1e9,
        }
    }

    pub fn spend(&self, cost: f64) {
        // An unknown cost must not leave the budget looking untouched.
        let cost = if cost.is_nan() {
            f64::INFINITY
        } else {
            cost.max(0.0)
        };
        let mut state = self.state();
        state.spent = state.spent.plus(Amount {
            calls: 0,
            cost: billionths(cost),
        });
    }

    pub fn succeeded(&self, tool: &str) {
        for (index, _) in self
            .limits
            .order
            .iter()
            .enumerate()
            .filter(|(_, (_, first))| first.matches(tool))
        {
            let mut state = self.state();
            if state.satisfied.iter().all(|(rule, _)| *rule != index) {
                let step = state.steps;
                state.satisfied.push((index, step));
            }
        }
    }

    /// Sets room aside for `action`. If only other calls' holds are in the way, waits to learn whether they run.
    pub async fn hold(&self, action: &Action, step: u64) -> Result<Hold<'_>, Box<Verdict>> {
        if let Some(most) = self.limits.steps.filter(|most| step > *most) {
            return Err(denial(
                "step_ceiling",
                format!("This run has used all of its {most} steps."),
            ));
        }
        let amount = Amount {
            calls: 1,
            cost: self.cost_of(action)?,
        };
        loop {
            let settled = pin!(self.settled.notified());
            {
                let mut state = self.state();
                self.check_order(&state, action, step)?;
                self.check_ceilings(state.spent.plus(amount))?;
                if self
                    .check_ceilings(state.spent.plus(state.held).plus(amount))
                    .is_ok()
                {
                    state.held = state.held.plus(amount);
                    return Ok(Hold {
                        ledger: self,
                        amount,
                        spent: false,
                    });
                }
            }
            settled.await;
        }
    }

    fn cost_of(&self, action: &Action) -> Result<i128, Box<Verdict>> {
        action.costs().try_fold(0, |highest, cost| {
            // A negative cost would be a refund that the agent gives itself.
            match json::number(cost).filter(|cost| (0.0..1e18).contains(cost)) {
                Some(cost) => Ok(highest.max(billionths(cost))),
                None if self.limits.cost.is_none() => Ok(highest),
                None => Err(denial(
                    "cost_ceiling",
                    "The call's cost is negative, huge or not a number.",
                )),
            }
        })
    }

    /// A success in the same step does not count: the model had not seen it, and it would depend on timing.
    fn check_order(&self, state: &State, action: &Action, step: u64) -> Result<(), Box<Verdict>> {
        let waits = |(index, (tool, _)): &(usize, &(Glob, Glob))| {
            !state
                .satisfied
                .iter()
                .any(|(rule, since)| rule == index && *since < step)
                && action.tool_names().any(|name| tool.matches(name))
        };
        self.limits
            .order
            .iter()
            .enumerate()
            .find(waits)
            .map_or(Ok(()), |(_, (_, first))| {
                let verdict = denial(
                    "out_of_order",
                    format!("It may only run after `{}` has succeeded.", first.as_str()),
                );
                Err(Box::new(verdict.with_suggestion(format!(
                    "Call `{}` first, then this again.",
                    first.as_str()
                ))))
            })
    }

    fn check_ceilings(&self, total: Amount) -> Result<(), Box<Verdict>> {
        if let Some(most) = self.limits.tool_calls.filter(|most| total.calls > *most) {
            return Err(denial(
                "call_ceiling",
                format!("This run has used all of its {most} tool calls."),
            ));
        }
        match self
            .limits
            .cost
            .filter(|most| total.cost > billionths(*most))
        {
            Some(most) => Err(denial(
                "cost_ceiling",
                format!("It would take this run's cost above its ceiling of {most}."),
            )),
            None => Ok(()),
        }
    }
}

impl Hold<'_> {
    pub fn spend(mut self) {
        self.spent = true;
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        let Self {
            ledger,
            amount,
            spent,
        } = *self;
        let mut state = ledger.state();
        state.held = Amount {
            calls: state.held.calls - amount.calls,
            cost: state.held.cost - amount.cost,
        };
        if spent {
            state.spent = state.spent.plus(amount);
        }
        drop(state);
        if ledger.limits.cost.is_some() || ledger.limits.tool_calls.is_some() {
            ledger.settled.notify_waiters();
        }
    }
}
