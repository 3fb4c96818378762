//! What a gate's policies say about an action without judging it.

use std::borrow::Cow;

use super::Gate;
use crate::{Action, Results};

impl Gate {
    /// Whether every call of this action's tool would be denied, whatever its arguments. Nothing is
    /// recorded, and no store or service is asked. It is false in observe mode, and wherever the
    /// policies cannot tell.
    pub fn never_permits(&self, action: &Action) -> bool {
        let settings = &self.0;
        if settings.observe {
            return false;
        }
        let mut action = Cow::Borrowed(action);
        settings.context.apply_fixed(&mut action);
        if settings.context.may_change(&action) {
            return false;
        }
        let mut chain = settings.chain.iter();
        chain.any(|link| link.policy.never_permits(&action))
    }

    /// Whether some policy reads the run's history to judge this action.
    pub fn reads_history(&self, action: &Action) -> bool {
        let mut chain = self.0.chain.iter();
        chain.any(|link| link.policy.reads_history(action))
    }

    /// Whether some policy waits for the success of this action's tool.
    pub fn notes_success(&self, action: &Action) -> bool {
        let mut chain = self.0.chain.iter();
        chain.any(|link| link.policy.notes_success(action))
    }

    /// What the policies want masked in this action's result, [combined](Results::and). It is
    /// `None` if none says, and in observe mode, which changes nothing that the agent sees.
    ///
    /// Give the action [with its context](Self::with_context).
    pub fn results(&self, action: &Action) -> Option<Results> {
        if self.0.observe {
            return None;
        }
        let chain = self.0.chain.iter();
        let stated = chain.filter_map(|link| link.policy.results(action));
        stated.reduce(Results::and)
    }
}
