//! Lets a tool run only after another has succeeded in the same run.

use safenode_sdk::{Action, Error, Glob, Policy, Verdict};

use super::denial;

#[derive(Default)]
pub(crate) struct Order {
    rules: Vec<Rule>,
}

struct Rule {
    tool: Glob,
    first: Glob,
}

impl Order {
    pub fn add(&mut self, tool: Glob, first: Glob) {
        self.rules.push(Rule { tool, first });
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }
}

impl Policy for Order {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        let tool = action.get_tool();
        let mut verdict = Verdict::allow();
        for rule in &self.rules {
            if tool.matches(&rule.tool)
                && !action
                    .history()?
                    .succeeded_before(&rule.first, action.get_turn())
            {
                let first = rule.first.as_str();
                let reason = format!("It may only run after `{first}` has succeeded.");
                let suggestion = format!("Call `{first}` first, then this again.");
                return Ok(denial("out_of_order", reason).with_suggestion(suggestion));
            }
            if tool.is_admitted_by(&rule.first) {
                verdict = verdict.noting_success();
            }
        }
        Ok(verdict)
    }

    fn reads_history(&self, action: &Action) -> bool {
        let patterns = self.rules.iter().map(|rule| &rule.tool);
        action.get_tool().first_match(patterns).is_some()
    }
}
