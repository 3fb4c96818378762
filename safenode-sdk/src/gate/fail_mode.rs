//! Which actions run while a policy service is down.

use crate::{Action, Glob};

/// Which actions may run without one policy's verdict while its service is down. Give it to
/// [`then_with`](crate::GateBuilder::then_with), where one policy in a chain needs another mode
/// than the gate's.
///
/// ```
/// use safenode_sdk::{FailMode, Gate};
/// # fn demo(vendor: impl safenode_sdk::Policy, our_engine: impl safenode_sdk::Policy) {
/// let gate = Gate::builder(our_engine) // nothing runs while this one is down
///     .then_with(vendor, FailMode::open_for(["read_*"]))
///     .build();
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct FailMode {
    pub(super) open_for: Vec<Glob>,
}

impl FailMode {
    /// No action runs.
    pub fn closed() -> Self {
        Self::default()
    }

    /// Every action runs, marked degraded.
    pub fn open() -> Self {
        Self::open_for(["*"])
    }

    /// The tools whose name matches run, marked degraded.
    pub fn open_for(patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            open_for: patterns.into_iter().map(Glob::new).collect(),
        }
    }

    pub(super) fn is_open_for(&self, action: &Action) -> bool {
        let tool = action.get_tool();
        self.open_for
            .iter()
            .any(|pattern| tool.is_admitted_by(pattern))
    }
}
