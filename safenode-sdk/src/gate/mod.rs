//! The only place that decides whether something runs.
//!
//! `check` has the steps of one check: judge, ask a person, commit, record.

mod approval;
mod audit;
mod blocked;
mod builder;
mod check;
mod context;
mod documents;
mod fail_mode;
mod foresight;
mod judge;
mod listener;
mod outcome;
mod permit;
mod review;
mod runs;
mod settings;
mod spans;
mod step;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::approval::{Approval, Approver, Edit, Review};
pub use self::audit::{AuditLimits, AuditStats, Auditor};
pub use self::blocked::Blocked;
pub use self::builder::GateBuilder;
use self::check::Check;
pub use self::fail_mode::FailMode;
pub use self::listener::{EndEvent, Event, Observer, Recorder};
pub use self::outcome::{Cause, Outcome};
pub use self::permit::{Ending, Permit};
use self::settings::{Link, Settings};
pub(crate) use self::step::StepApproval;
use crate::approvals::Approvals;
use crate::policy::share;
use crate::redact::Redactor;
use crate::{Action, Detail, Error, Policy};

/// Asks its policies about an action, and turns their answers into a [`Permit`] or a [`Blocked`].
/// Cheap to clone.
///
/// ```
/// use safenode_sdk::{Action, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// let gate = Gate::new(|action: &Action| match action.name() {
///     "drop_table" => Verdict::deny("Never in production."),
///     _ => Verdict::allow(),
/// });
/// assert!(gate.check(&Action::new("read_table")).await.is_ok());
/// assert!(gate.check(&Action::new("drop_table")).await.is_err());
/// # });
/// ```
#[derive(Clone, Debug)]
pub struct Gate(Arc<Settings>);

impl Gate {
    /// A gate over one policy, with the default settings.
    pub fn new(policy: impl Policy) -> Self {
        Self::builder(policy).build()
    }

    /// Starts a gate whose first policy is `policy`.
    pub fn builder(policy: impl Policy) -> GateBuilder {
        GateBuilder(Settings::new(Link::new(share(policy))))
    }

    /// Starts another gate from this one's settings. The two share their policies, store, recorders
    /// and observers.
    pub fn to_builder(&self) -> GateBuilder {
        GateBuilder(Settings::clone(&self.0))
    }

    /// Decides whether `action` may run. Dropping the future means that it may not; that is
    /// recorded if a person had been asked.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the action must not run.
    pub async fn check(&self, action: &Action) -> Result<Permit, Blocked> {
        let settings = self.settings_for(action);
        Check::new(&settings, action).decide().await
    }

    /// Checks an action again with the payload that an approver gave it. If the payload is exactly
    /// theirs, the review that they saw counts as approved. A review for any other reason is asked.
    ///
    /// # Errors
    ///
    /// [`Blocked`], if the action must not run.
    pub async fn check_edited(&self, action: &Action, edit: Edit) -> Result<Permit, Blocked> {
        let settings = self.settings_for(action);
        let mut check = Check::new(&settings, action);
        check.take_edit(edit);
        check.decide().await
    }

    /// Records and blocks an action that has nothing to run with, such as a call whose arguments
    /// are not JSON. Even observe mode cannot let that through.
    pub fn refuse(&self, action: &Action, why: &str) -> Blocked {
        self.refuse_for(action, Error::InvalidAction(Detail::new(why)))
    }

    /// [`refuse`](Self::refuse) for another error than the action's own fault, such as a hook's.
    pub fn refuse_for(&self, action: &Action, error: Error) -> Blocked {
        Check::new(&self.settings_for(action), action).refuse(error)
    }

    /// The settings for one check, whose scanner also finds what the action
    /// [hides](Action::hiding).
    fn settings_for(&self, action: &Action) -> Cow<'_, Arc<Settings>> {
        let Some(redactor) = action.widen(&self.0.redactor) else {
            return Cow::Borrowed(&self.0);
        };
        let mut settings = Settings::clone(&self.0);
        settings.redactor = redactor;
        Cow::Owned(Arc::new(settings))
    }

    /// `action` as the policies will see it, with this gate's fixed and mapped context.
    pub fn with_context<'a>(&self, action: &'a Action) -> Cow<'a, Action> {
        let mut action = Cow::Borrowed(action);
        self.0.prepare(&mut action);
        action
    }

    /// [`with_context`](Self::with_context) without a copy. A check of the result makes none
    /// either.
    pub fn add_context(&self, action: Action) -> Action {
        let mut action = Cow::Owned(action);
        self.0.prepare(&mut action);
        action.into_owned()
    }

    /// The JSON pointers that this gate's mappings read in `action`'s payload. An adapter that
    /// builds the payload can check that it holds one clear value for each.
    pub fn mapped_pointers<'a>(&'a self, action: &'a Action) -> impl Iterator<Item = &'a str> {
        self.0.context.pointers(action)
    }

    /// The requests for approval in this gate's store.
    pub fn approvals(&self) -> Approvals {
        Approvals::of(Arc::clone(&self.0.ledger))
    }

    /// Whether reviews go to the queue. An adapter must then [bind](Action::bound_to) each action to
    /// all that its payload leaves out.
    pub fn has_queue(&self) -> bool {
        self.0.queue.is_some() && !self.0.observe
    }

    /// The gate's scanner.
    pub fn redactor(&self) -> &Redactor {
        &self.0.redactor
    }
}
