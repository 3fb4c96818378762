//! What a run has used, and where that is counted.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use safenode_sdk::store::Amount;
use safenode_sdk::{Detail, Error, Gate, Id};
use serde::Serialize;

use crate::policies::{COST, STEPS, TOOL_CALLS};

/// What a run has used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// The model's turns, whether or not their calls ran.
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

    /// Counts a step, and gives a number for it that no other step of the run has.
    pub async fn step(&self) -> Result<u64, Error> {
        self.own().steps += 1;
        let Some(key) = self.key_in_store() else {
            // Another meter of the same run counts from one too, so its own count will not do.
            return Ok(Id::unique().to_u128() as u64);
        };
        let steps = self
            .gate
            .add_to_run(Arc::clone(key), STEPS, Amount::ONE)
            .await?;
        Ok(steps.to_u64())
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
        if let Some(key) = self.key_in_store() {
            self.gate.add_to_run_soon(Arc::clone(key), COST, cost);
        }
    }

    pub async fn load(&self) -> Result<Usage, Error> {
        let Some(key) = self.key_in_store() else {
            return Ok(self.own_usage());
        };
        match self
            .gate
            .used_by_run(key, &[STEPS, TOOL_CALLS, COST])
            .await?[..]
        {
            [steps, tool_calls, cost] => Ok(Usage {
                steps: steps.to_u64(),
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
