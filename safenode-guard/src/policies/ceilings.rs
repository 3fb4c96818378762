//! A run's ceilings on steps, calls and cost.

use safenode_sdk::store::{Amount, Charge};
use safenode_sdk::{Action, Error, Policy, Verdict, json};

use super::denial;
use crate::turn::steps_by;

// The ids of a run's counts in the store, and of the rules that fire when one is used up.
pub(crate) const STEPS: &str = "step_ceiling";
pub(crate) const TOOL_CALLS: &str = "call_ceiling";
pub(crate) const COST: &str = "cost_ceiling";

#[derive(Debug, Default)]
pub(crate) struct Ceilings {
    pub steps: Option<u64>,
    pub tool_calls: Option<u64>,
    pub cost: Option<Amount>,
}

impl Ceilings {
    pub fn is_empty(&self) -> bool {
        self.steps.is_none() && self.tool_calls.is_none() && self.cost.is_none()
    }
}

/// The action's highest cost, zero if it has none, or `None` if one is no amount.
pub(crate) fn cost_of(action: &Action) -> Option<Amount> {
    let mut highest = Amount::ZERO;
    for cost in action.costs() {
        let cost = Amount::from_f64(json::number(cost)?)?;
        highest = highest.max(cost);
    }
    Some(highest)
}

impl Policy for Ceilings {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        if let Some(most) = self.steps
            && action.get_turn().is_none_or(|turn| steps_by(turn) > most)
        {
            return Ok(denial(
                STEPS,
                format!("This run has used all of its {most} steps."),
            ));
        }

        let mut calls = Charge::new(TOOL_CALLS, Amount::ONE).per_run();
        if let Some(most) = self.tool_calls {
            calls = calls.at_most(most);
        }
        let verdict = Verdict::allow().with_charge(calls);

        Ok(match (cost_of(action), self.cost) {
            (Some(cost), Some(most)) => {
                verdict.with_charge(Charge::new(COST, cost).per_run().at_most(most))
            }
            (Some(cost), None) if cost > Amount::ZERO => {
                verdict.with_charge(Charge::new(COST, cost).per_run())
            }
            (None, Some(_)) => denial(COST, "The call's cost is too large, or is not a number."),
            (_, None) => verdict,
        })
    }
}
