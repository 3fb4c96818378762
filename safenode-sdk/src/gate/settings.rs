//! All that a gate is made of.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::approval::AnyApprover;
use super::context::ContextRules;
use super::{FailMode, Observer, Recorder};
use crate::approvals::Queue;
use crate::policy::SharedPolicy;
use crate::redact::Redactor;
use crate::store::{Ledger, MemoryStore};
use crate::{Action, Error, Glob};

#[derive(Clone)]
pub(super) struct Settings {
    pub chain: Vec<Link>,
    pub context: ContextRules,
    pub redactor: Redactor,
    pub fail_mode: FailMode,
    pub closed_for: Vec<Glob>,
    pub open_when_limited: bool,
    pub block_warnings: bool,
    pub observe: bool,
    pub approver: Option<Arc<dyn AnyApprover>>,
    pub approval_timeout: Duration,
    pub queue: Option<Queue>,
    /// Whether an action that is blocked for review may yet run, with no further check.
    pub reviews_elsewhere: bool,
    pub sees_endings: bool,
    /// A memory store until the owner gives one. Gates that are derived from one another share it.
    pub ledger: Arc<Ledger>,
    pub has_own_store: bool,
    pub recorders: Vec<Arc<dyn Recorder>>,
    pub observers: Vec<Arc<dyn Observer>>,
}

/// One policy in the chain.
#[derive(Clone)]
pub(super) struct Link {
    pub policy: SharedPolicy,
    /// In place of the gate's own.
    pub fail_mode: Option<FailMode>,
    pub is_precheck: bool,
}

impl Link {
    pub fn new(policy: SharedPolicy) -> Self {
        Self {
            policy,
            fail_mode: None,
            is_precheck: false,
        }
    }
}

impl Settings {
    pub fn new(first: Link) -> Self {
        Self {
            chain: vec![first],
            context: ContextRules::default(),
            redactor: Redactor::new(),
            fail_mode: FailMode::closed(),
            closed_for: Vec::new(),
            open_when_limited: false,
            block_warnings: false,
            observe: false,
            approver: None,
            approval_timeout: Duration::from_secs(300),
            queue: None,
            reviews_elsewhere: false,
            sees_endings: true,
            ledger: Ledger::new(MemoryStore::new()),
            has_own_store: false,
            recorders: Vec::new(),
            observers: Vec::new(),
        }
    }

    /// Makes the action what the policies will see.
    pub fn prepare(&self, action: &mut Cow<'_, Action>) {
        self.context.apply(action);
        if !self.redactor.is_default() {
            action.to_mut().redactor = self.redactor.clone();
        }
    }

    /// Whether the owner chose to run `action` although this link's policy gave `error`.
    pub fn tolerates(&self, link: &Link, action: &Action, error: &Error) -> bool {
        let is_limited = matches!(error, Error::RateLimited(_) | Error::QuotaExceeded(_));
        let is_covered = error.is_outage() || (is_limited && self.open_when_limited);
        let fail_mode = link.fail_mode.as_ref().unwrap_or(&self.fail_mode);
        is_covered
            && fail_mode.is_open_for(action)
            && action.get_tool().first_match(&self.closed_for).is_none()
    }

    /// Whether anything wants to hear of decisions.
    pub fn has_listeners(&self) -> bool {
        !self.recorders.is_empty() || !self.observers.is_empty()
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("policies", &self.chain.len())
            .field("open_for", &self.fail_mode.open_for)
            .field("closed_for", &self.closed_for)
            .field("block_warnings", &self.block_warnings)
            .field("observe", &self.observe)
            .finish_non_exhaustive()
    }
}
