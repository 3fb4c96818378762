//! Leave to run one action, and the report of how it ended.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tracing::Span;

use super::outcome::distinct;
use super::settings::Settings;
use super::step::StepApproval;
use super::{Blocked, Cause, Outcome, listener, spans};
use crate::store::{Commit, Success};
use crate::verdict::named_enum;
use crate::{Action, Decision, Error, Verdict, scrub};

named_enum! {
    /// How a permitted action ended.
    #[non_exhaustive]
    Ending {
        /// It did its job.
        Succeeded = "succeeded",
        /// It failed. Its amounts stay taken, since it may have acted.
        Failed = "failed",
        /// It ran, and its result was kept from the agent.
        Withheld = "withheld",
        /// It is certain that it did nothing, so its amounts are given back.
        NotRun = "not_run",
    }
}

/// Leave to run one action. It dereferences to the check's [`Outcome`].
///
/// ```
/// use safenode_sdk::{Action, Ending, Gate, Verdict};
///
/// # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
/// # let gate = Gate::new(|_: &Action| Verdict::allow());
/// # let send_mail = || Ok::<(), ()>(());
/// let permit = gate.check(&Action::new("send_email")).await?;
/// match send_mail() {
///     Ok(()) => permit.finish(Ending::Succeeded),
///     Err(_) => permit.finish(Ending::Failed),
/// }
/// # Ok::<(), safenode_sdk::Blocked>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Permit(Arc<Inner>);

struct Inner {
    outcome: Outcome,
    followup: Option<Box<Followup>>,
    step_approval: Option<Arc<StepApproval>>,
}

impl Inner {
    /// No step of an action that has ended, or was given up, may run on its approval.
    fn spend_approval(&self) {
        if let Some(step_approval) = &self.step_approval {
            step_approval.spend();
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.spend_approval();
    }
}

/// What the gate still has to do when the action ends.
pub(super) struct Followup {
    settings: Arc<Settings>,
    /// Taken by the first report, so that an action ends once.
    open: Mutex<Option<Open>>,
}

struct Open {
    span: Span,
    permitted_at: Option<Instant>,
    taken: Option<Arc<Commit>>,
    /// What to commit if the action succeeds.
    on_success: Option<Box<Commit>>,
}

/// What adds the action's success to its run's history, if it has a run.
pub(super) fn success_of(settings: &Settings, action: &Action) -> Option<Commit> {
    let mut commit = Commit::new(Some(action.shared_run()?));
    commit.observed = settings.observe;
    commit.success = Some(Success {
        tool: action.get_tool().qualified_name(),
        turn: action.get_turn(),
    });
    Some(commit)
}

impl Followup {
    pub fn new(
        settings: &Arc<Settings>,
        action: &Action,
        taken: Option<Arc<Commit>>,
        notes_success: bool,
    ) -> Option<Box<Self>> {
        let mut on_success = None;
        if notes_success {
            on_success = success_of(settings, action).map(Box::new);
        }
        let span = spans::of_execution(action, &settings.redactor);
        let has_nothing_to_do = span.is_disabled()
            && taken.is_none()
            && on_success.is_none()
            && !settings.has_listeners();
        if has_nothing_to_do && settings.redactor.is_default() {
            return None;
        }
        Some(Box::new(Self {
            settings: Arc::clone(settings),
            open: Mutex::new(Some(Open {
                span,
                permitted_at: settings.has_listeners().then(Instant::now),
                taken,
                on_success,
            })),
        }))
    }

    fn close(&self) -> Option<Open> {
        self.open
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
    }

    fn end(&self, outcome: &Outcome, ending: Ending) {
        let Some(open) = self.close() else {
            return;
        };
        spans::record_ending(&open.span, ending);
        match (ending, open.on_success, open.taken) {
            (Ending::Succeeded, Some(commit), _) => self.settings.ledger.commit_soon(*commit),
            (Ending::NotRun, _, Some(taken)) => self.settings.ledger.give_back(&taken),
            _ => {}
        }
        if let Some(permitted_at) = open.permitted_at {
            let event = listener::end_event(outcome, ending, permitted_at);
            listener::report_end(&self.settings, &event);
        }
    }
}

impl Permit {
    pub(super) fn new(
        outcome: Outcome,
        followup: Option<Box<Followup>>,
        step_approval: Option<StepApproval>,
    ) -> Self {
        Self(Arc::new(Inner {
            outcome,
            followup,
            step_approval: step_approval.map(Arc::new),
        }))
    }

    pub(crate) fn step_approval(&self) -> Option<Arc<StepApproval>> {
        self.0.step_approval.clone()
    }

    /// The `execute_tool` span, which lasts until the action is [finished](Self::finish). Run the
    /// action inside it, as the guard and the layers do.
    pub fn span(&self) -> Span {
        let Some(followup) = &self.0.followup else {
            return Span::none();
        };
        let open = followup.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.as_ref()
            .map_or_else(Span::none, |open| open.span.clone())
    }

    /// The policies' warnings as one line for a model, if there were any.
    pub fn warning(&self) -> Option<String> {
        let warnings = || {
            self.verdicts
                .iter()
                .filter(|verdict| verdict.decision() == Decision::Warn)
        };
        warnings().next()?;
        let mut message = String::from("Policy warning.");
        for reason in distinct(warnings().flat_map(Verdict::reasons)) {
            message.push(' ');
            message.push_str(reason);
        }
        Some(message)
    }

    /// Says how the action ended, for the record and for rules that wait for its success. Only the
    /// first report counts, among all clones of the permit.
    ///
    /// After this, no [step](crate::Caller::within) can run on the action's approval.
    ///
    /// The guard, the layers and the MCP gateway do this for you.
    pub fn finish(&self, ending: Ending) {
        self.0.spend_approval();
        if let Some(followup) = &self.0.followup {
            followup.end(&self.0.outcome, ending);
        }
    }

    /// In place of [`finish`](Self::finish), for a caller that will not see the tool run. Rules that
    /// wait for its success take it as succeeded, and the record has no ending.
    pub fn assume_success(&self) {
        self.0.spend_approval();
        if let Some(followup) = &self.0.followup
            && let Some(commit) = followup.close().and_then(|open| open.on_success)
        {
            followup.settings.ledger.commit_soon(*commit);
        }
    }

    /// Whether [`finish`](Self::finish) may have any effect. If not, an adapter need not watch for
    /// the action's end.
    pub fn awaits_ending(&self) -> bool {
        self.0.followup.is_some() || self.0.step_approval.is_some()
    }

    /// For an action that has run, and whose result must not reach the agent. The agent is told
    /// `reason`, and the record has it.
    pub fn withhold(self, reason: &str) -> Blocked {
        let mut outcome = self.0.outcome.clone();
        outcome.remark = Some(match &self.0.followup {
            Some(followup) => followup.settings.redactor.scrub(reason),
            None => scrub(reason),
        });
        self.end_withheld(outcome)
    }

    /// [`withhold`](Self::withhold) for a failure of your own, which the agent is not told.
    pub fn withhold_for(self, error: Error) -> Blocked {
        let mut outcome = self.0.outcome.clone();
        outcome.error = Some(Box::new(error));
        self.end_withheld(outcome)
    }

    fn end_withheld(self, mut outcome: Outcome) -> Blocked {
        self.0.spend_approval();
        outcome.cause = Some(Cause::Withheld);
        outcome.observed = false;
        if let Some(followup) = &self.0.followup {
            outcome.redact(&followup.settings);
            followup.end(&outcome, Ending::Withheld);
        }
        Blocked::new(outcome, None)
    }
}

impl Deref for Permit {
    type Target = Outcome;

    fn deref(&self) -> &Outcome {
        &self.0.outcome
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.0.outcome).finish()
    }
}
