//! Builds a policy in Rust.

use safenode_sdk::store::Amount;
use safenode_sdk::{ConfigError, Decision, PolicyDigest};
use serde_json::{Map, Value};

use super::TomlPolicy;
use crate::node::Node;
use crate::{ToolPolicyBuilder, Workspace};

/// Builds a [`TomlPolicy`] in Rust. It fills in the file's tables and loads those, so the two
/// cannot differ.
///
/// ```
/// use safenode_local::{Rule, TomlPolicy, ToolPolicy};
/// use safenode_sdk::Decision;
///
/// let cap = Rule::new("refund-cap")
///     .tools(["issue_refund"])
///     .when("args.amount > 500")
///     .then(Decision::Deny)
///     .message("Refunds are at most 500.");
/// let policy = TomlPolicy::builder()
///     .tools(ToolPolicy::builder().deny(["*_admin"]))
///     .rule(cap)
///     .build()?;
/// # Ok::<(), safenode_sdk::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TomlPolicyBuilder {
    fields: Map<String, Value>,
    rules: Vec<Value>,
    limits: Vec<Value>,
}

impl TomlPolicyBuilder {
    /// The decision unless a rule allows the call. It is allow by default.
    pub fn default_decision(mut self, decision: Decision) -> Self {
        self.fields.insert("default".into(), decision.name().into());
        self
    }

    /// Sets `[tools]`.
    pub fn tools(mut self, tools: ToolPolicyBuilder) -> Self {
        self.fields.insert("tools".into(), tools.fields.into());
        self
    }

    /// Sets `[workspace]`, which takes the place of the built-in delete, traversal and sudo checks.
    pub fn workspace(mut self, workspace: Workspace) -> Self {
        self.fields
            .insert("workspace".into(), workspace.fields.into());
        self
    }

    /// Adds a rule.
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule.0.into());
        self
    }

    /// Adds a limit. The gate then needs a [store](safenode_sdk::GateBuilder::store).
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit.0.0.into());
        self
    }

    /// The finished policy.
    ///
    /// # Errors
    ///
    /// If a file with the same tables would be refused.
    pub fn build(mut self) -> Result<TomlPolicy, ConfigError> {
        self.fields.insert("version".into(), 1.into());
        self.fields.insert("rule".into(), self.rules.into());
        self.fields.insert("limit".into(), self.limits.into());
        let tables = Value::Object(self.fields);
        TomlPolicy::from_node(&Node::root(&tables), PolicyDigest::of(tables.to_string()))
    }
}

/// One `[[rule]]`, for a [`TomlPolicyBuilder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule(Map<String, Value>);

impl Rule {
    /// A rule for every call of every tool. It needs [`then`](Self::then) or a
    /// [`label`](Self::label).
    pub fn new(id: impl Into<String>) -> Self {
        Self(Map::new()).set("id", id.into())
    }

    /// Narrows it to the tools that match these globs.
    pub fn tools(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.set("tools", texts(patterns))
    }

    /// Narrows it to the calls for which this CEL condition is true. Never build the condition from
    /// a user's text: put that in the action's context.
    pub fn when(self, condition: impl Into<String>) -> Self {
        self.set("when", condition.into())
    }

    /// What a call that matches gets.
    pub fn then(self, decision: Decision) -> Self {
        self.set("then", decision.name())
    }

    /// How many different people a review needs.
    pub fn approvers(self, people: u8) -> Self {
        self.set("approvers", people)
    }

    /// Leaves the call's own user out of those who may approve.
    pub fn others_only(self) -> Self {
        self.set("others_only", true)
    }

    /// What the model is told.
    pub fn message(self, message: impl Into<String>) -> Self {
        self.set("message", message.into())
    }

    /// The label that a call's run gets once the call is let through.
    pub fn label(self, label: impl Into<String>) -> Self {
        self.set("label", label.into())
    }

    fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0.insert(field.into(), value.into());
        self
    }
}

/// One `[[limit]]`, for a [`TomlPolicyBuilder`].
///
/// ```
/// let daily = safenode_local::Limit::new("daily-refunds", 2000)
///     .tools(["issue_refund"])
///     .sum("args.amount")
///     .per("context.user_id")
///     .window("24h");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Limit(Rule);

impl Limit {
    /// At most `max` calls of any tool, by everyone together, for ever.
    pub fn new(id: impl Into<String>, max: impl Into<Amount>) -> Self {
        Self(Rule::new(id).set("max", max.into().to_string()))
    }

    /// Counts only the tools that match these globs.
    pub fn tools(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(self.0.tools(patterns))
    }

    /// Counts only the calls for which this CEL condition is true.
    pub fn when(self, condition: impl Into<String>) -> Self {
        Self(self.0.when(condition))
    }

    /// Adds up this expression, instead of counting calls.
    pub fn sum(self, amount: impl Into<String>) -> Self {
        Self(self.0.set("sum", amount.into()))
    }

    /// Counts apart for each value of this expression, such as `run`.
    pub fn per(self, key: impl Into<String>) -> Self {
        Self(self.0.set("per", key.into()))
    }

    /// Counts within a sliding window such as `24h`, or within each `day`, `week` or `month`.
    pub fn window(self, window: impl Into<String>) -> Self {
        Self(self.0.set("window", window.into()))
    }

    /// Where a day starts. It is UTC by default.
    pub fn timezone(self, zone: impl Into<String>) -> Self {
        Self(self.0.set("timezone", zone.into()))
    }

    /// Sends a call that does not fit to a person, instead of denying it.
    pub fn or_review(self) -> Self {
        Self(self.0.then(Decision::Review))
    }

    /// What the model is told when a call does not fit.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self(self.0.message(message))
    }
}

fn texts(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}
