//! What a run has done so far.

use std::collections::BTreeSet;

use crate::{Glob, Tool};

/// A run's labels, and the tools that have succeeded in it. Both only grow, until the run ends.
///
/// A policy that [reads history](crate::Policy::reads_history) gets it from
/// [`Action::history`](crate::Action::history).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    labels: BTreeSet<String>,
    successes: Vec<Success>,
    /// Set by a gate that is never told how a tool ended.
    pub(crate) may_lack_successes: bool,
}

/// The first time that a tool succeeded in a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Success {
    /// The tool's [qualified name](Tool::qualified_name).
    pub tool: String,
    /// The [turn](crate::Action::in_turn) that asked for the call, if it had one.
    pub turn: Option<u64>,
}

impl History {
    /// Whether an earlier action of the run was let through with this label.
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.contains(label)
    }

    /// The run's labels, in alphabetical order.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.labels.iter().map(String::as_str)
    }

    /// The tools that have succeeded, of those that a policy asked to have noted.
    pub fn successes(&self) -> &[Success] {
        &self.successes
    }

    /// Whether a tool that matches has succeeded in another turn than `turn`. A success in the same
    /// turn does not count: the model had not seen it, and the answer would depend on timing.
    pub fn succeeded_before(&self, tool: &Glob, turn: Option<u64>) -> bool {
        self.successes.iter().any(|success| {
            let is_same_turn = turn.is_some() && success.turn == turn;
            !is_same_turn && Tool::named(&success.tool).is_admitted_by(tool)
        })
    }

    /// False behind a gate that [sees no endings](crate::GateBuilder::sees_no_endings). A tool that is
    /// not listed may then have succeeded all the same.
    pub fn has_every_success(&self) -> bool {
        !self.may_lack_successes
    }

    /// A number that changes whenever something is added.
    pub fn version(&self) -> u64 {
        (self.labels.len() + self.successes.len()) as u64
    }

    /// Adds a label, for a store that is putting a history together.
    pub fn add_label(&mut self, label: impl Into<String>) {
        self.labels.insert(label.into());
    }

    /// Adds a success, unless that tool has succeeded before.
    pub fn add_success(&mut self, success: Success) {
        if !self.has_success(&success.tool) {
            self.successes.push(success);
        }
    }

    pub(super) fn has_success(&self, tool: &str) -> bool {
        self.successes.iter().any(|success| success.tool == tool)
    }
}
