//! The actions that a rule applies to.

use safenode_sdk::Glob;

use super::condition::{Answer, Facts};
use crate::hidden;

#[derive(Debug)]
pub(super) enum Actions {
    All,
    Listed {
        /// The rule's `action_types`, as written.
        names: Vec<String>,
        /// A glob for each of those, and then the rule's `patterns`.
        globs: Vec<Glob>,
    },
}

impl Actions {
    pub fn listed(names: Vec<String>, patterns: Vec<Glob>) -> Self {
        let mut globs: Vec<Glob> = names.iter().map(|name| exact_glob(name)).collect();
        globs.extend(patterns);
        Self::Listed { names, globs }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Listed { globs, .. } if globs.is_empty())
    }

    /// Whether the action's type, or any spelling of its tool, is listed.
    pub fn cover(&self, facts: &Facts<'_>) -> Answer {
        let Self::Listed { globs, .. } = self else {
            return Answer::Yes;
        };
        let tool = facts.action.get_tool();
        if tool.first_match(globs).is_some() {
            return Answer::Yes;
        }
        // A gateway's `mcp_tool_call` names no tool, but a rule may still be written for it.
        let action_type = facts.action.name().trim();
        if action_type != tool.name() && globs.iter().any(|glob| glob.matches(action_type)) {
            return Answer::Yes;
        }
        for name in facts.report.hidden_names(facts.action) {
            if globs.iter().any(|glob| may_have_matched(glob, name)) {
                return Answer::Hidden;
            }
        }
        Answer::No
    }
}

/// A glob that matches only `name`, even if that holds a wildcard.
fn exact_glob(name: &str) -> Glob {
    let mut escaped = String::new();
    for c in name.chars() {
        if matches!(c, '*' | '?' | '[') {
            escaped.extend(['[', c, ']']);
        } else {
            escaped.push(c);
        }
    }
    Glob::new(escaped)
}

fn may_have_matched(glob: &Glob, redacted_name: &str) -> bool {
    let mut holes = hidden::holes(redacted_name);
    !glob.is_literal() || holes.any(|hole| hole.may_be_part_of(glob.as_str()))
}
