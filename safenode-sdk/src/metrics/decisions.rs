//! Counts and times each decision.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use metrics::{Unit, counter, describe_counter, describe_histogram, histogram};

use crate::{Decision, EndEvent, Event, Observer, Outcome};

/// How many rules of one kind of policy get a label of their own. A service may build a rule's id
/// from the call, and that must not crowd out the rules of your own file.
const MOST_RULES: usize = 500;
const LONGEST_RULE: usize = 100;
const OTHER_RULE: &str = "(other)";

const DECISIONS: &str = "safenode_decisions_total";
const RULES: &str = "safenode_rules_fired_total";
const ERRORS: &str = "safenode_errors_total";
const DEGRADED: &str = "safenode_degraded_total";
const CHECK_DURATION: &str = "safenode_check_duration_seconds";
const ACTION_DURATION: &str = "safenode_action_duration_seconds";

type Labels = HashSet<Arc<str>>;

/// An [`Observer`] that counts decisions, rules and errors, and times checks and actions. The
/// [module](crate::metrics) has an example.
#[derive(Clone, Debug)]
pub struct Metrics {
    /// The rules that have a label, by their verdicts' source.
    rules: Arc<Mutex<HashMap<&'static str, Labels>>>,
}

impl Metrics {
    /// Install your exporter first, or it will lack the metrics' descriptions.
    pub fn new() -> Self {
        describe_counter!(DECISIONS, "Checks, by outcome.");
        describe_counter!(
            RULES,
            "Rules and limits that fired, by the check's outcome."
        );
        describe_counter!(
            ERRORS,
            "Checks in which a policy, the store or a recorder failed."
        );
        describe_counter!(
            DEGRADED,
            "Actions that ran without a verdict, under fail-open."
        );
        describe_histogram!(CHECK_DURATION, Unit::Seconds, "How long checks took.");
        describe_histogram!(
            ACTION_DURATION,
            Unit::Seconds,
            "How long permitted actions took."
        );
        Self {
            rules: Arc::default(),
        }
    }

    fn label_of_rule(&self, source: &'static str, rule: &str) -> Arc<str> {
        let mut rules = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        let known = rules.entry(source).or_default();
        if let Some(label) = known.get(rule) {
            return Arc::clone(label);
        }
        if known.len() >= MOST_RULES || rule.len() > LONGEST_RULE {
            return OTHER_RULE.into();
        }
        let label: Arc<str> = rule.into();
        known.insert(Arc::clone(&label));
        label
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self::new()
    }
}

impl Observer for Metrics {
    fn observe(&self, event: &Event<'_>) {
        let outcome = label_of(event.outcome);
        let mode = if event.outcome.is_observed() {
            "observe"
        } else {
            "enforce"
        };
        counter!(DECISIONS, "outcome" => outcome, "mode" => mode).increment(1);
        histogram!(CHECK_DURATION, "outcome" => outcome).record(event.elapsed);
        for verdict in event.outcome.verdicts() {
            for rule in verdict.rules() {
                let rule = self.label_of_rule(verdict.source(), rule);
                counter!(RULES, "rule" => rule, "outcome" => outcome, "mode" => mode).increment(1);
            }
        }
        if let Some(error) = event.outcome.error() {
            counter!(ERRORS, "error" => error.name()).increment(1);
        }
        if event.outcome.is_degraded() {
            counter!(DEGRADED).increment(1);
        }
    }

    fn observe_end(&self, event: &EndEvent<'_>) {
        histogram!(ACTION_DURATION, "ending" => event.ending.name()).record(event.elapsed);
    }
}

fn label_of(outcome: &Outcome) -> &'static str {
    match outcome.cause() {
        Some(cause) => cause.name(),
        None if outcome.is_degraded() => "degraded",
        None if outcome.is_approved() => "approved",
        None if outcome.decision() == Some(Decision::Warn) => "allowed_with_warning",
        None => "allowed",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_that_makes_up_rules_fills_only_its_own_share() {
        let metrics = Metrics::new();
        let labels: HashSet<_> = (0..2 * MOST_RULES)
            .map(|number| metrics.label_of_rule("opa", &number.to_string()))
            .collect();

        assert_eq!(labels.len(), MOST_RULES + 1);
        assert_eq!(&*metrics.label_of_rule("opa", "7"), "7");
        assert_eq!(&*metrics.label_of_rule("file", "refund-cap"), "refund-cap");
    }
}
