//! SafeNode's policy format, evaluated in process.

mod condition;
mod lint;
mod load;

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use safenode_sdk::redact::{Counts, Redactor};
use safenode_sdk::{Action, ConfigError, Decision, Error, Policy, Verdict};
use serde_json::{Value, json};

pub(crate) use self::condition::Report;
use self::condition::{Condition, Facts};
use crate::{Lint, node};

pub(crate) const FIELDS: &[&str] = &[
    "version",
    "hard_rules",
    "soft_rules",
    "weights",
    "default_decision",
    "decision_bands",
];
const FACTORS: [&str; 5] = ["privacy", "carbon", "cost", "trust", "policy_fit"];
const PRIVACY: usize = 0;
const COST: usize = 2;
const POLICY_FIT: usize = 4;

#[derive(Debug)]
struct Rules {
    hard: Vec<Rule>,
    soft: Vec<Rule>,
    weights: [f64; 5],
    default: Decision,
    bands: [f64; 3],
}

#[derive(Debug)]
struct Rule {
    id: String,
    place: String,
    message: Option<String>,
    weight: f64,
    factors: [f64; 5],
    condition: Condition,
}

#[derive(Clone, Copy)]
struct Scores {
    risk: f64,
    impact: f64,
}

/// A policy in SafeNode's JSON format. Cheap to clone.
///
/// A verdict's evidence has the reply's `risk_score`, `impact_score`, `matched_policies` and `alternatives`, unless no
/// rule fired.
///
/// ```
/// use safenode_sdk::{Action, Decision};
///
/// let policy = safenode_local::RulePolicy::from_json(
///     r#"{ "hard_rules": [{ "id": "cap", "type": "spend_threshold", "params": { "max_amount": 100 } }] }"#,
/// )?;
/// assert_eq!(policy.evaluate(&Action::new("pay").cost_estimate(250.0))?.decision(), Decision::Deny);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct RulePolicy {
    rules: Arc<Rules>,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    redactor: Redactor,
}

impl RulePolicy {
    /// Reads a policy. An unknown field, rule type or parameter, or a field given twice, is refused.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        Self::from_value(&node::parse(json.as_ref())?)
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self, ConfigError> {
        Ok(Self {
            rules: Arc::new(load::rules(value)?),
            clock: Arc::new(Timestamp::now),
            redactor: Redactor::new(),
        })
    }

    /// Takes the time for business-hours rules from `clock`.
    #[must_use]
    pub fn clock(self, clock: impl Fn() -> std::time::SystemTime + Send + Sync + 'static) -> Self {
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
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        action.validate()?;
        let mut counts = Counts::default();
        if self
            .rules
            .hard
            .iter()
            .any(|rule| matches!(rule.condition, Condition::Redactions { .. }))
        {
            self.redactor
                .for_each(action.get_payload(), |kind, _| counts.add(kind, 1))?;
        }
        let counts = counts
            .iter()
            .map(|(kind, count)| (kind.name().into(), count as f64))
            .collect();
        Ok(self.evaluate_reported(action, &Report { mode: None, counts }))
    }

    pub(crate) fn evaluate_reported(&self, action: &Action, report: &Report) -> Verdict {
        let (rules, facts) = (
            &*self.rules,
            Facts {
                action,
                report,
                now: &*self.clock,
            },
        );
        let hard = fired(&rules.hard, &facts);
        let soft = if hard.is_empty() {
            fired(&rules.soft, &facts)
        } else {
            Vec::new()
        };
        let (all, reasons): (Vec<_>, Vec<_>) = hard.iter().chain(&soft).cloned().unzip();
        let verdict = match rules.default {
            _ if !all.is_empty() => {
                let scores = if hard.is_empty() {
                    rules.scores(&all)
                } else {
                    Scores {
                        risk: 100.0,
                        ..rules.scores(&all)
                    }
                };
                let decision = if hard.is_empty() {
                    rules.band(scores)
                } else {
                    Decision::Deny
                };
                let alternatives: Vec<_> = all
                    .iter()
                    .filter_map(|rule| alternative(&rule.condition))
                    .collect();
                let verdict = reasons
                    .iter()
                    .fold(Verdict::new(decision), Verdict::with_reason);
                alternatives.iter().map(|(_, text)| text).fold(verdict, Verdict::with_suggestion).with_evidence(json!({
                    "risk_score": scores.risk,
                    "impact_score": scores.impact,
                    "matched_policies": Vec::from_iter(soft.iter().map(|(rule, _)| json!({ "rule_id": rule.id }))),
                    "alternatives": Vec::from_iter(alternatives.iter().map(|(kind, text)| json!({ "type": kind, "description": text }))),
                }))
            }
            Decision::Allow => Verdict::allow(),
            default => Verdict::new(default).with_reason(format!(
                "No rule fired, and the policy's default is {default}."
            )),
        };
        verdict.with_source("rule_policy")
    }
}

fn fired<'a>(rules: &'a [Rule], facts: &Facts<'_>) -> Vec<(&'a Rule, String)> {
    let reason = |rule: &Rule| {
        rule.condition
            .fires(facts)
            .map(|why| rule.message.clone().unwrap_or(why))
    };
    rules
        .iter()
        .filter_map(|rule| Some((rule, reason(rule)?)))
        .collect()
}

fn alternative(condition: &Condition) -> Option<(&'static str, String)> {
    Some(match condition {
        Condition::Listed { what: "vendor", .. } => ("vendor", "Use another vendor.".into()),
        Condition::Listed { what, allowed, .. } if allowed.is_empty() => {
            ("region", format!("Use another {what}."))
        }
        Condition::Listed { what, allowed, .. } => (
            "region",
            format!("Use an approved {what}: {}.", allowed.join(", ")),
        ),
        Condition::Spend { most } => ("cost", format!("Keep the cost at {most} or less.")),
        Condition::SensitiveData(_) | Condition::Redactions { .. } => (
            "sensitive_data",
            "Take the sensitive data out of the payload.".into(),
        ),
        _ => return None,
    })
}

impl Rules {
    /// The vendor does not publish its scoring. This one gives the outcomes that its starter policy describes.
    fn scores(&self, fired: &[&Rule]) -> Scores {
        let highest = |factor: usize| {
            fired
                .iter()
                .filter_map(|rule| rule.factors.get(factor))
                .fold(0.0, |most, score| score.max(most))
        };
        let weighted: f64 = self
            .weights
            .iter()
            .enumerate()
            .map(|(factor, weight)| weight * highest(factor))
            .sum();
        let total: f64 = self.weights.iter().sum();
        let rounded = |score: f64| (score.min(100.0) * 100.0).round() / 100.0;
        Scores {
            risk: rounded(0.75 * fired.iter().map(|rule| rule.weight).sum::<f64>()),
            impact: if total > 0.0 {
                rounded(weighted / total)
            } else {
                0.0
            },
        }
    }

    /// A band applies only when both scores are within it.
    fn band(&self, scores: Scores) -> Decision {
        let mut bands = self.bands.iter().zip(Decision::ALL);
        bands
            .find(|(most, _)| scores.risk.max(scores.impact) <= **most)
            .map_or(Decision::Deny, |(_, decision)| *decision)
    }
}

impl Policy for RulePolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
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
