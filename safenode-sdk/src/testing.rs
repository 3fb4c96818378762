//! A policy for your own tests.
//!
//! ```
//! use safenode_sdk::{Action, Gate, Verdict, testing::ScriptedPolicy};
//!
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let policy = ScriptedPolicy::always(Verdict::allow()).on("pay_*", Verdict::deny("Over budget."));
//! let gate = Gate::new(policy.clone());
//! assert!(gate.check(&Action::new("pay_invoice")).await.is_err());
//! assert_eq!(policy.seen()[0].name(), "pay_invoice");
//! # });
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::Glob;
use crate::{Action, Detail, Error, Policy, Verdict};

/// One scripted answer: a [`Verdict`] or an [`Error`].
#[derive(Clone, Debug)]
pub struct Answer(Result<Verdict, Error>);

impl Answer {
    /// The error of a service that is down.
    pub fn outage() -> Self {
        Error::Unavailable(Detail::new("a scripted outage")).into()
    }
}

impl From<Verdict> for Answer {
    fn from(verdict: Verdict) -> Self {
        Self(Ok(verdict))
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self(Err(error))
    }
}

/// Answers as scripted, and records every action. Clones share the script and the record.
#[derive(Clone, Debug)]
pub struct ScriptedPolicy(Arc<Mutex<Script>>);

#[derive(Debug)]
struct Script {
    queued: VecDeque<Answer>,
    by_name: Vec<(Glob, Answer)>,
    otherwise: Answer,
    delay: Duration,
    is_remote: bool,
    seen: Vec<Action>,
}

impl ScriptedPolicy {
    /// Gives this answer whenever no other applies.
    pub fn always(answer: impl Into<Answer>) -> Self {
        let script = Script {
            queued: VecDeque::new(),
            by_name: Vec::new(),
            otherwise: answer.into(),
            delay: Duration::ZERO,
            is_remote: true,
            seen: Vec::new(),
        };
        Self(Arc::new(Mutex::new(script)))
    }

    /// Gives this answer for the tools whose name matches. The first such rule wins.
    #[must_use]
    pub fn on(self, pattern: &str, answer: impl Into<Answer>) -> Self {
        self.script()
            .by_name
            .push((Glob::new(pattern), answer.into()));
        self
    }

    /// Gives this answer once, ahead of the rules and after any queued before it.
    #[must_use]
    pub fn once(self, answer: impl Into<Answer>) -> Self {
        self.script().queued.push_back(answer.into());
        self
    }

    /// Takes this long over each answer.
    #[must_use]
    pub fn delay(self, delay: Duration) -> Self {
        self.script().delay = delay;
        self
    }

    /// Makes it a local policy, which a gate asks again after an approval. By default it stands in
    /// for a service, and is asked once about each action.
    #[must_use]
    pub fn local(self) -> Self {
        self.script().is_remote = false;
        self
    }

    /// Every action that it was asked about, in order.
    pub fn seen(&self) -> Vec<Action> {
        self.script().seen.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Script {
    fn answer(&mut self, action: &Action) -> Answer {
        self.seen.push(action.clone());
        if let Some(answer) = self.queued.pop_front() {
            return answer;
        }
        for (pattern, answer) in &self.by_name {
            if action.get_tool().matches(pattern) {
                return answer.clone();
            }
        }
        self.otherwise.clone()
    }
}

impl Policy for ScriptedPolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let answer = self.script().answer(action);
        let delay = self.script().delay;
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        answer.0
    }

    fn is_remote(&self, _: &Action) -> bool {
        self.script().is_remote
    }
}
