//! Turns the soft rules that fired into scores, and the scores into a decision.
//!
//! The vendor does not publish its scoring. This one gives the outcomes that its starter policy
//! describes.

use safenode_sdk::Decision;

use super::Rule;

pub(super) const MAX_SCORE: f64 = 100.0;
/// With the default bands, this makes a weight of 50 a warning and one of 100 a review.
const RISK_PER_WEIGHT: f64 = 0.75;

/// A number for each of the five things that the impact score weighs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Factors {
    pub privacy: f64,
    pub carbon: f64,
    pub cost: f64,
    pub trust: f64,
    pub policy_fit: f64,
}

impl Factors {
    pub const DEFAULT_WEIGHTS: Self = Self {
        privacy: 25.0,
        carbon: 15.0,
        cost: 20.0,
        trust: 20.0,
        policy_fit: 20.0,
    };

    fn combine(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self {
            privacy: combine(self.privacy, other.privacy),
            carbon: combine(self.carbon, other.carbon),
            cost: combine(self.cost, other.cost),
            trust: combine(self.trust, other.trust),
            policy_fit: combine(self.policy_fit, other.policy_fit),
        }
    }

    fn sum(self) -> f64 {
        self.privacy + self.carbon + self.cost + self.trust + self.policy_fit
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scores {
    pub risk: f64,
    pub impact: f64,
}

impl Scores {
    pub fn of<'a>(fired: impl IntoIterator<Item = &'a Rule>, weights: Factors) -> Self {
        let mut rule_weights = 0.0;
        let mut highest = Factors::default();
        for rule in fired {
            rule_weights += rule.weight;
            highest = highest.combine(rule.factors, f64::max);
        }
        let mut impact = 0.0;
        if weights.sum() > 0.0 {
            let weighted = highest.combine(weights, |score, weight| score * weight);
            impact = weighted.sum() / weights.sum();
        }
        Self {
            risk: cap_and_round(RISK_PER_WEIGHT * rule_weights),
            impact: cap_and_round(impact),
        }
    }
}

/// The service gives scores to two decimal places.
fn cap_and_round(score: f64) -> f64 {
    (score.min(MAX_SCORE) * 100.0).round() / 100.0
}

/// The highest score at which each decision applies.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bands {
    pub allow_max: f64,
    pub warn_max: f64,
    pub review_max: f64,
}

impl Bands {
    pub const DEFAULT: Self = Self {
        allow_max: 30.0,
        warn_max: 50.0,
        review_max: 75.0,
    };

    /// A band applies only when both scores are within it.
    pub fn decide(self, scores: Scores) -> Decision {
        let score = scores.risk.max(scores.impact);
        if score <= self.allow_max {
            Decision::Allow
        } else if score <= self.warn_max {
            Decision::Warn
        } else if score <= self.review_max {
            Decision::Review
        } else {
            Decision::Deny
        }
    }
}
