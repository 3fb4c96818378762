//! Runs a policy's rules on one action, and writes the verdict.

use safenode_sdk::{Decision, Verdict};
use serde_json::json;

use super::condition::Facts;
use super::score::{MAX_SCORE, Scores};
use super::{Rule, Rules};

/// A rule that fired, and why.
struct Fired<'a> {
    rule: &'a Rule,
    reason: String,
}

impl Rules {
    pub fn judge(&self, facts: &Facts<'_>) -> Verdict {
        let hard = fire(&self.hard, facts);
        if !hard.is_empty() {
            let mut scores = self.scores(&hard);
            scores.risk = MAX_SCORE;
            // The service lists only soft rules as matched.
            return explain(Decision::Deny, scores, &hard, &[]);
        }
        let soft = fire(&self.soft, facts);
        if !soft.is_empty() {
            let scores = self.scores(&soft);
            return explain(self.bands.decide(scores), scores, &soft, &soft);
        }
        match self.default {
            Decision::Allow => Verdict::allow(),
            default => {
                let reason = format!("No rule fired, and the policy's default is {default}.");
                Verdict::new(default).with_reason(reason)
            }
        }
    }

    fn scores(&self, fired: &[Fired<'_>]) -> Scores {
        Scores::of(fired.iter().map(|fired| fired.rule), self.weights)
    }
}

fn fire<'a>(rules: &'a [Rule], facts: &Facts<'_>) -> Vec<Fired<'a>> {
    let mut fired = Vec::new();
    for rule in rules {
        if let Some(why) = rule.condition.why_it_fires(facts) {
            let reason = rule.message.clone().unwrap_or(why);
            fired.push(Fired { rule, reason });
        }
    }
    fired
}

fn explain(
    decision: Decision,
    scores: Scores,
    fired: &[Fired<'_>],
    matched: &[Fired<'_>],
) -> Verdict {
    let mut verdict = Verdict::new(decision);
    let mut alternatives = Vec::new();
    for Fired { rule, reason } in fired {
        verdict = verdict.with_reason(reason);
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
        .map(|fired| json!({ "rule_id": fired.rule.id }))
        .collect();
    verdict.with_evidence(json!({
        "risk_score": scores.risk,
        "impact_score": scores.impact,
        "matched_policies": matched_policies,
        "alternatives": alternatives,
    }))
}
