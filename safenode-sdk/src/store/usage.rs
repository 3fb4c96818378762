//! What limits have used, for people.

use std::fmt;

use super::{Amount, Scope, Window};

/// How much one limit has used for one key. [`Store::usage`](super::Store::usage) lists them.
#[derive(Clone, PartialEq, Eq)]
pub struct LimitUse {
    /// The limit's id.
    pub limit: String,
    /// Whose count it is.
    pub scope: Scope,
    /// The run, if the scope is [`Scope::Run`].
    pub run: Option<String>,
    /// Whether it was counted in observe mode.
    pub observed: bool,
    /// How much is used within `window`.
    pub used: Amount,
    /// The most that it may reach, as of the latest charge that had a most.
    pub max: Option<Amount>,
    /// The window of the latest charge. `None` means for ever.
    pub window: Option<Window>,
}

impl fmt::Debug for LimitUse {
    // The run's id is left out, since it may be a person's address.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LimitUse")
            .field("limit", &self.limit)
            .field("scope", &self.scope)
            .field("observed", &self.observed)
            .field("used", &self.used)
            .field("max", &self.max)
            .field("window", &self.window)
            .finish_non_exhaustive()
    }
}
