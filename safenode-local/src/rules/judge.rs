//! Runs a policy's rules on one action, and writes the verdict.

use safenode_sdk::{Decision, Verdict};
use serde_json::json;

use super::condition::{Answer, Facts};
use super::score::{MAX_SCORE, Scores};
use super::{Rule, Rules};
use crate::report::HOW_TO_REVEAL;

/// A rule that fired or may have, and the reason to give for it.
struct Finding<'a> {
    rule: &'a Rule,
    reason: String,
}

/// What one list of rules made of an action.
#[derive(Default)]
struct Findings<'a> {
    fired: Vec<Finding<'a>>,
    /// The rules that could not tell whether to fire.
    unsure: Vec<Finding<'a>>,
}

impl Rules {
    pub fn judge(&self, facts: &Facts<'_>) -> Verdict {
        let hard = run(&self.hard, facts);
        if !hard.fired.is_empty() {
            return self.deny(&hard.fired);
        }
        if !hard.unsure.is_empty() {
            return self.deny(&hard.unsure);
        }
        let soft = run(&self.soft, facts);
        if soft.fired.is_empty() && soft.unsure.is_empty() {
            return self.default_verdict();
        }
        let scores = self.scores(&soft.fired);
        let by_score = self.bands.decide(scores);
        // A soft rule never makes the answer looser than it would be without the rule.
        let decision = by_score.max(self.default);
        let at_worst = self.scores(soft.fired.iter().chain(&soft.unsure));
        if self.bands.decide(at_worst) > decision {
            return self.deny(&soft.unsure);
        }
        if soft.fired.is_empty() {
            return self.default_verdict();
        }
        let mut verdict = explain(decision, scores, &soft.fired, &soft.fired);
        if by_score < decision {
            verdict = verdict.with_reason(format!("The policy's default is {decision}."));
        }
        verdict
    }

    fn deny(&self, findings: &[Finding<'_>]) -> Verdict {
        let mut scores = self.scores(findings);
        scores.risk = MAX_SCORE;
        // The service lists only soft rules as matched.
        explain(Decision::Deny, scores, findings, &[])
    }

    fn default_verdict(&self) -> Verdict {
        match self.default {
            Decision::Allow => Verdict::allow(),
            default => {
                let reason = format!("No rule fired, and the policy's default is {default}.");
                Verdict::new(default).with_reason(reason)
            }
        }
    }

    fn scores<'a>(&self, findings: impl IntoIterator<Item = &'a Finding<'a>>) -> Scores {
        Scores::of(
            findings.into_iter().map(|finding| finding.rule),
            self.weights,
        )
    }
}

fn run<'a>(rules: &'a [Rule], facts: &Facts<'_>) -> Findings<'a> {
    let mut findings = Findings::default();
    for rule in rules {
        let id = &rule.id;
        match rule.condition.fires(facts) {
            Answer::No => {}
            Answer::Yes => {
                let reason = match &rule.message {
                    Some(message) => message.clone(),
                    None => rule.condition.reason(facts),
                };
                findings.fired.push(Finding { rule, reason });
            }
            Answer::Hidden => {
                let reason =
                    format!("The client hid a value that the rule `{id}` reads. {HOW_TO_REVEAL}");
                findings.unsure.push(Finding { rule, reason });
            }
            Answer::PatternTooLarge(index) => {
                let reason = format!(
                    "`patterns[{index}]` of the rule `{id}` is too large to run on this text. \
                     Shorten its repetitions, or write ASCII classes such as `[0-9A-Za-z_]`."
                );
                findings.unsure.push(Finding { rule, reason });
            }
        }
    }
    findings
}

fn explain(
    decision: Decision,
    scores: Scores,
    findings: &[Finding<'_>],
    matched: &[Finding<'_>],
) -> Verdict {
    let mut verdict = Verdict::new(decision);
    let mut alternatives = Vec::new();
    for Finding { rule, reason } in findings {
        verdict = verdict.with_rule(&rule.id).with_reason(reason);
        if let Some(alternative) = rule.condition.alternative() {
            verdict = verdict.with_suggestion(&alternative.description);
            alternatives.push(json!({
                "type": alternative.kind,
                "description": alternative.description,
            }));
        }
    }
    let matched_policies: Vec<_> = matched
        .iter()
        .map(|finding| json!({ "rule_id": finding.rule.id }))
        .collect();
    verdict.with_evidence(json!({
        "risk_score": scores.risk,
        "impact_score": scores.impact,
        "matched_policies": matched_policies,
        "alternatives": alternatives,
    }))
}
