//! in/guard/out's tool policy, evaluated in process.

mod arguments;
mod builder;
mod danger;
mod egress;
mod invocation;
mod language;
mod lint;
mod load;
mod name;
mod pins;
mod reader;
mod role;
mod rules;
mod stand_in;
mod tier;
mod verbs;
mod violations;

use std::sync::Arc;

use arc_swap::ArcSwap;
use safenode_sdk::{Action, ConfigError, Error, Policy, PolicyDigest, Tier, Tool, Verdict};
use serde_json::Value;

pub use self::builder::ToolPolicyBuilder;
pub(crate) use self::lint::{check as lint_rules, misread_glob};
pub(crate) use self::load::rules as load_rules;
pub(crate) use self::reader::Reader;
pub(crate) use self::rules::ToolRules;
pub(crate) use self::tier::TierSource;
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
    current: Arc<ArcSwap<Loaded>>,
}

#[derive(Debug)]
struct Loaded {
    rules: ToolRules,
    digest: PolicyDigest,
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
        let value = node::parse(json.as_ref())?;
        Self::from_value(&value, PolicyDigest::of(json))
    }

    pub(crate) fn from_value(value: &Value, digest: PolicyDigest) -> Result<Self, ConfigError> {
        let rules = load::rules(&Node::root(value), TierSource::Words)?;
        Ok(Self {
            current: Arc::new(ArcSwap::from_pointee(Loaded { rules, digest })),
        })
    }

    /// Gives `other`'s rules to this policy, and to every gate that holds it. A check that is under
    /// way finishes on the old ones.
    pub fn replace(&self, other: &Self) {
        self.current.store(other.current.load_full());
    }

    /// The tier of the tool with this name, which may be a qualified one such as
    /// `mcp__github__get_issue`.
    pub fn tier_of(&self, tool: &str) -> Tier {
        self.current.load().rules.place(Tool::named(tool)).tier
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        lint::check(&self.current.load().rules)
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
        let loaded = self.current.load();
        let verdict = loaded.rules.judge(action, report, Reader::BuiltIn)?;
        Ok(verdict
            .with_source("tool_policy")
            .with_policy_digest(loaded.digest))
    }
}

impl Policy for ToolPolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        self.current.load().rules.never_permits(action.get_tool())
    }
}
