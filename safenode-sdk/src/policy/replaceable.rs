//! A policy that can be swapped for another while the program runs.

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use super::{SharedPolicy, share};
use crate::{Action, Error, Policy, Results, Verdict};

/// Holds any policy, and lets you put another in its place, of the same type or not. Clones are the
/// same holder, so keep one and give one to the gate.
///
/// A call that waits for a person is judged again by the policy that is in place once it is
/// approved. For that reason, a service's client in here is asked a second time too.
///
/// ```
/// use safenode_sdk::{Action, Gate, Replaceable, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let policy = Replaceable::new(|_: &Action| Verdict::allow());
/// let gate = Gate::new(policy.clone());
/// assert!(gate.check(&Action::new("deploy")).await.is_ok());
///
/// policy.replace(|_: &Action| Verdict::deny("Deploys are frozen."));
/// assert!(gate.check(&Action::new("deploy")).await.is_err());
/// # });
/// ```
#[derive(Clone)]
pub struct Replaceable(Arc<RwLock<SharedPolicy>>);

impl Replaceable {
    /// Starts with `policy`.
    pub fn new(policy: impl Policy) -> Self {
        Self(Arc::new(RwLock::new(share(policy))))
    }

    /// Puts `policy` in place, for every gate that has this holder. A question that the old one is
    /// answering is finished by the old one.
    pub fn replace(&self, policy: impl Policy) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = share(policy);
    }

    fn current(&self) -> SharedPolicy {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Policy for Replaceable {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.current().judge(action).await
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.current().reads_history(action)
    }

    fn results(&self, action: &Action) -> Option<Results> {
        self.current().results(action)
    }

    fn notes_success(&self, action: &Action) -> bool {
        self.current().notes_success(action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        self.current().never_permits(action)
    }

    fn audit_delay(&self) -> Duration {
        self.current().audit_delay()
    }
}

impl fmt::Debug for Replaceable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replaceable").finish_non_exhaustive()
    }
}
