//! SafeNode's policy format, evaluated in process.

mod actions;
mod condition;
mod judge;
mod lint;
mod load;
mod patterns;
mod rule_types;
mod score;
mod sensitive;

pub(crate) use self::patterns::Pattern;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use jiff::Timestamp;
use safenode_sdk::redact::{Counts, Redactor};
use safenode_sdk::{Action, ConfigError, Decision, Error, Policy, PolicyDigest, Verdict};
use serde_json::Value;

use self::condition::{Condition, Facts};
use self::score::{Bands, Factors};
use crate::report::Report;
use crate::{Lint, node};

/// A policy's top-level fields.
pub(crate) const FIELDS: &[&str] = &[
    "version",
    "hard_rules",
    "soft_rules",
    "weights",
    "default_decision",
    "decision_bands",
];

#[derive(Debug)]
struct Rules {
    hard: Vec<Rule>,
    soft: Vec<Rule>,
    /// How much each factor counts in the impact score.
    weights: Factors,
    default: Decision,
    bands: Bands,
}

#[derive(Debug)]
struct Rule {
    id: String,
    /// Where it is in the file, such as `hard_rules[2]`.
    place: String,
    /// The owner's reason, which replaces ours.
    message: Option<String>,
    weight: f64,
    factors: Factors,
    condition: Condition,
}

/// A policy in SafeNode's JSON format. Cheap to clone.
///
/// If a rule fired, a verdict's evidence has the reply's `risk_score`, `impact_score`,
/// `matched_policies` and `alternatives`.
///
/// ```
/// use safenode_local::RulePolicy;
/// use safenode_sdk::{Action, Decision};
///
/// let policy = RulePolicy::from_json(
///     r#"{ "hard_rules": [
///         { "id": "cap", "type": "spend_threshold", "params": { "max_amount": 100 } }
///     ] }"#,
/// )?;
/// let verdict = policy.evaluate(&Action::new("pay").cost_estimate(250.0))?;
/// assert_eq!(verdict.decision(), Decision::Deny);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct RulePolicy {
    rules: Arc<Rules>,
    digest: PolicyDigest,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    redactor: Redactor,
}

impl RulePolicy {
    /// Reads a policy.
    ///
    /// # Errors
    ///
    /// If the text is not JSON, or has an unknown field, rule type or parameter, or a field given
    /// twice.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        let value = node::parse(json.as_ref())?;
        Self::from_value(&value, PolicyDigest::of(json))
    }

    pub(crate) fn from_value(value: &Value, digest: PolicyDigest) -> Result<Self, ConfigError> {
        Ok(Self {
            rules: Arc::new(load::rules(value)?),
            digest,
            clock: Arc::new(Timestamp::now),
            redactor: Redactor::new(),
        })
    }

    /// Takes the time for business-hours rules from `clock`.
    #[must_use]
    pub fn clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self {
            clock: Arc::new(move || Timestamp::try_from(clock()).unwrap_or(Timestamp::MAX)),
            ..self
        }
    }

    /// The scanner whose findings `redaction_metadata` rules count.
    #[must_use]
    pub fn redactor(self, redactor: Redactor) -> Self {
        Self { redactor, ..self }
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        lint::check(&self.rules)
    }

    /// The verdict on `action`, without a gate.
    ///
    /// # Errors
    ///
    /// If the action is [invalid](Action::validate).
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate_reported(action, Report::default())
    }

    /// `report` stands in for the values that a client took out before sending.
    pub(crate) fn evaluate_reported(
        &self,
        action: &Action,
        mut report: Report,
    ) -> Result<Verdict, Error> {
        action.validate()?;
        let reads_counts = |rule: &Rule| matches!(rule.condition, Condition::Redactions(_));
        if self.rules.hard.iter().any(reads_counts) {
            self.count_visible_values(action, &mut report)?;
        }
        let facts = Facts {
            action,
            report: &report,
            now: &*self.clock,
        };
        let verdict = self.rules.judge(&facts);
        Ok(verdict
            .with_source("rule_policy")
            .with_policy_digest(self.digest))
    }

    /// Adds the sensitive values that are still in the payload to those that a client took out.
    fn count_visible_values(&self, action: &Action, report: &mut Report) -> Result<(), Error> {
        if report.is_hashed() {
            // The client's scanner may not know the kinds that this one was given.
            report.is_incomplete |= !self.redactor.is_default();
            return Ok(());
        }
        let mut counts = Counts::default();
        self.redactor
            .for_each(action.get_payload(), |kind, _| counts.add(kind, 1))?;
        for (kind, count) in counts.iter() {
            report.counts.push((kind.name().to_owned(), count as f64));
        }
        Ok(())
    }
}

impl Policy for RulePolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }

    fn never_permits(&self, action: &Action) -> bool {
        let facts = Facts {
            action,
            report: &Report::default(),
            now: &*self.clock,
        };
        let always_fires = |rule: &Rule| rule.condition.fires_for_any_payload(&facts);
        // No rule of this format lifts the default.
        self.rules.default == Decision::Deny || self.rules.hard.iter().any(always_fires)
    }
}

impl fmt::Debug for RulePolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RulePolicy")
            .field("hard_rules", &self.rules.hard.len())
            .field("soft_rules", &self.rules.soft.len())
            .finish()
    }
}
