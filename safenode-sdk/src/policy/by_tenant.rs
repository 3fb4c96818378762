//! A policy for each tenant.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{SharedPolicy, share};
use crate::{Action, Error, Policy, Results, Verdict};

/// Picks a policy by the action's [tenant](Action::get_tenant). Tenants can be added, changed and
/// removed while the program runs. Clones are the same table.
///
/// An action with no tenant is denied. So is one whose tenant has no policy, unless there is one
/// for [all others](Self::otherwise).
///
/// ```
/// use safenode_sdk::{Action, ByTenant, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let policies = ByTenant::new();
/// policies.insert("acme", |_: &Action| Verdict::allow());
/// let gate = Gate::new(policies.clone());
///
/// assert!(gate.check(&Action::new("refund").tenant("acme")).await.is_ok());
/// assert!(gate.check(&Action::new("refund").tenant("globex")).await.is_err());
/// assert!(gate.check(&Action::new("refund")).await.is_err());
/// # });
/// ```
#[derive(Clone, Default)]
pub struct ByTenant(Arc<RwLock<Table>>);

#[derive(Default)]
struct Table {
    policies: HashMap<String, SharedPolicy>,
    otherwise: Option<SharedPolicy>,
}

impl ByTenant {
    /// An empty table, which denies everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives `policy` to every tenant that has none of its own.
    #[must_use]
    pub fn otherwise(self, policy: impl Policy) -> Self {
        self.table_mut().otherwise = Some(share(policy));
        self
    }

    /// Gives a tenant its policy, in place of any that it had.
    pub fn insert(&self, tenant: impl Into<String>, policy: impl Policy) {
        self.table_mut()
            .policies
            .insert(tenant.into(), share(policy));
    }

    /// Takes a tenant's policy away.
    pub fn remove(&self, tenant: &str) {
        self.table_mut().policies.remove(tenant);
    }

    fn policy_for(&self, action: &Action) -> Option<SharedPolicy> {
        let tenant = action.get_tenant()?;
        let table = self.table();
        let own = table.policies.get(&*tenant);
        own.or(table.otherwise.as_ref()).cloned()
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Policy for ByTenant {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        if let Some(policy) = self.policy_for(action) {
            return policy.judge(action).await;
        }
        let reason = match action.get_tenant() {
            Some(_) => "The action's tenant has no policy.",
            None => "The action has no tenant, so no policy applies to it.",
        };
        Ok(Verdict::deny(reason)
            .with_source("by_tenant")
            .with_rule("unknown_tenant"))
    }

    fn results(&self, action: &Action) -> Option<Results> {
        self.policy_for(action)?.results(action)
    }

    fn notes_success(&self, action: &Action) -> bool {
        self.policy_for(action)
            .is_some_and(|policy| policy.notes_success(action))
    }

    fn never_permits(&self, action: &Action) -> bool {
        match self.policy_for(action) {
            Some(policy) => policy.never_permits(action),
            None => action.get_tenant().is_some(),
        }
    }

    fn reads_history(&self, action: &Action) -> bool {
        self.policy_for(action)
            .is_some_and(|policy| policy.reads_history(action))
    }
}

impl fmt::Debug for ByTenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ByTenant")
            .field("tenants", &self.table().policies.len())
            .finish_non_exhaustive()
    }
}
