//! in/guard/out's tool policy, evaluated in process.

mod arguments;
mod builder;
mod danger;
mod egress;
mod lint;
mod load;
mod name;
mod role;
mod rules;
mod tier;
mod violations;

use std::sync::Arc;

use arc_swap::ArcSwap;
use safenode_sdk::{Action, ConfigError, Error, Policy, Tier, Verdict};
use serde_json::Value;

pub use self::builder::ToolPolicyBuilder;
use self::rules::ToolRules;
use crate::Lint;
use crate::node::{self, Node};
use crate::report::Report;

/// Which tools may run, up to what risk, which need a person, and what personal data they may
/// receive. Even an empty one stops recursive forced deletes, sudo, piped installers, path
/// traversal and raw keys.
///
/// Clones are one policy: [`replace`](Self::replace) changes them all.
///
/// ```
/// use safenode_local::ToolPolicy;
/// use safenode_sdk::{Action, Decision, Tier};
///
/// let policy = ToolPolicy::builder()
///     .deny(["drop_*"])
///     .approval_tiers([Tier::Payment])
///     .build()?;
/// let verdict = policy.evaluate(&Action::new("pay_invoice"))?;
/// assert_eq!(verdict.decision(), Decision::Review);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ToolPolicy {
    current: Arc<ArcSwap<ToolRules>>,
}

impl ToolPolicy {
    /// Starts from the empty policy, which has only the built-in checks.
    pub fn builder() -> ToolPolicyBuilder {
        ToolPolicyBuilder::default()
    }

    /// Reads a policy.
    ///
    /// # Errors
    ///
    /// If the text is not JSON, or has a mistyped field or value, or a field given twice.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        Self::from_value(&node::parse(json.as_ref())?)
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self, ConfigError> {
        let rules = load::rules(&Node::root(value))?;
        Ok(Self {
            current: Arc::new(ArcSwap::from_pointee(rules)),
        })
    }

    /// Gives `other`'s rules to this policy, and to every gate that holds it. A check that is under
    /// way finishes on the old ones.
    pub fn replace(&self, other: &Self) {
        self.current.store(other.current.load_full());
    }

    /// The tier of the tool with this name.
    pub fn tier_of(&self, tool: &str) -> Tier {
        self.current.load().place([tool].into_iter()).tier
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        lint::check(&self.current.load())
    }

    /// The verdict on `action`, without a gate.
    ///
    /// # Errors
    ///
    /// If the action is [invalid](Action::validate).
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate_reported(action, &Report::default())
    }

    /// `report` stands in for the values that a client took out before sending.
    pub(crate) fn evaluate_reported(
        &self,
        action: &Action,
        report: &Report,
    ) -> Result<Verdict, Error> {
        action.validate()?;
        let verdict = self.current.load().judge(action, report)?;
        Ok(verdict.with_source("tool_policy"))
    }
}

impl Policy for ToolPolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }
}
