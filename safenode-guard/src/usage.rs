//! What a run has used, and where that is counted.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use safenode_sdk::store::Amount;
use safenode_sdk::{Detail, Error, Gate, Id};
use serde::Serialize;

use crate::policies::{COST, STEPS, TOOL_CALLS};
use crate::turn::{self, Turn};

/// The count of those among a run's [`STEPS`] that only waited for approval.
const WAITS: &str = "waiting_steps";

/// What a run has used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The model's turns, whether or not their calls ran, but for those that only waited for
    /// approval.
    pub steps: u64,
    /// The calls that were let through.
    pub tool_calls: u64,
    /// Their estimated costs, and what [`Run::spend`](crate::Run::spend) added.
    pub cost: f64,
}

/// One run's counts, which a [`Run`](crate::Run) and its clones share.
pub(crate) struct Meter {
    gate: Gate,
    home: Home,
    /// What went through this meter, whether or not the store has it too.
    own: Mutex<Tally>,
}

/// Where the counts that ceilings are held to live.
pub(crate) enum Home {
    /// Nowhere: the guard has no ceilings and no ordering rules.
    Nowhere,
    /// In the store, under the run's id.
    Shared(Arc<str>),
    /// In the store, under an id that was made up for this meter.
    Private(Arc<str>),
}

#[derive(Default)]
struct Tally {
    steps: u64,
    tool_calls: u64,
    cost: Amount,
}

impl Meter {
    pub fn new(gate: Gate, home: Home) -> Self {
        Self {
            gate,
            home,
            own: Mutex::default(),
        }
    }

    pub fn key_in_store(&self) -> Option<&Arc<str>> {
        match &self.home {
            Home::Nowhere => None,
            Home::Shared(key) | Home::Private(key) => Some(key),
        }
    }

    pub fn has_made_up_key(&self) -> bool {
        matches!(self.home, Home::Private(_))
    }

    /// Counts a step.
    pub async fn step(&self) -> Turn {
        self.own().steps += 1;
        Turn::new(self.next_number().await)
    }

    /// A number that no other step of the run has.
    async fn next_number(&self) -> Result<u64, Error> {
        let Some(key) = self.key_in_store() else {
            // Another meter of the same run counts from one too, so its own count will not do.
            return Ok(Id::unique().to_u128() as u64);
        };
        // These are read first, so that each of them is among the steps.
        let mut waits = Amount::ZERO;
        if self.gate.has_queue() {
            let used = self.gate.used_by_run(key, &[WAITS]).await?;
            waits = used.first().copied().unwrap_or_default();
        }
        let steps = self
            .gate
            .add_to_run(Arc::clone(key), STEPS, Amount::ONE)
            .await?;
        Ok(turn::number(steps.to_u64(), waits.to_u64()))
    }

    /// Takes back a step that only waited for approval.
    pub fn excuse_step(&self) {
        let mut own = self.own();
        own.steps = own.steps.saturating_sub(1);
        drop(own);
        self.add_soon(WAITS, Amount::ONE);
    }

    /// Undoes [`excuse_step`](Self::excuse_step).
    pub fn count_step_again(&self) {
        self.own().steps += 1;
        self.add_soon(STEPS, Amount::ONE);
    }

    fn add_soon(&self, count: &'static str, amount: Amount) {
        if let Some(key) = self.key_in_store() {
            self.gate.add_to_run_soon(Arc::clone(key), count, amount);
        }
    }

    /// Notes a call that was let through. The gate has counted it in the store.
    pub fn note_call(&self, cost: Amount) {
        let mut own = self.own();
        own.tool_calls += 1;
        own.cost = own.cost.plus(cost);
    }

    pub fn spend(&self, cost: f64) {
        if cost <= 0.0 {
            return;
        }
        // An unknown cost must not leave the budget looking untouched.
        let cost = Amount::from_f64(cost).unwrap_or(Amount::MAX);
        let mut own = self.own();
        own.cost = own.cost.plus(cost);
        drop(own);
        self.add_soon(COST, cost);
    }

    pub async fn load(&self) -> Result<Usage, Error> {
        let Some(key) = self.key_in_store() else {
            return Ok(self.own_usage());
        };
        match self
            .gate
            .used_by_run(key, &[STEPS, WAITS, TOOL_CALLS, COST])
            .await?[..]
        {
            [steps, waits, tool_calls, cost] => Ok(Usage {
                steps: steps.to_u64().saturating_sub(waits.to_u64()),
                tool_calls: tool_calls.to_u64(),
                cost: cost.to_f64(),
            }),
            _ => Err(Error::Store(Detail::new("it did not give each count"))),
        }
    }

    pub fn own_usage(&self) -> Usage {
        let own = self.own();
        Usage {
            steps: own.steps,
            tool_calls: own.tool_calls,
            cost: own.cost.to_f64(),
        }
    }

    pub fn reset(&self) {
        *self.own() = Tally::default();
    }

    fn own(&self) -> MutexGuard<'_, Tally> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Meter {
    /// Nobody can name a private run again. If the store cannot be told, the run goes after its
    /// idle time.
    fn drop(&mut self) {
        let Home::Private(key) = &self.home else {
            return;
        };
        let has_ended = self.gate.end_run(key).now_or_never().is_some();
        if !has_ended && let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let gate = self.gate.clone();
            let key = key.clone();
            runtime.spawn(async move { gate.end_run(&key).await });
        }
    }
}
