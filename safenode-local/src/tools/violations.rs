//! Collects what is wrong with one call.

use safenode_sdk::redact::{Path, Redactor};
use safenode_sdk::{Decision, Verdict};

/// How many violations a verdict spells out. A table of a million emails needs no more.
const MAX_LISTED: usize = 100;
/// How many are looked at to fill that list. Repeats are not listed, and naming a place is slow.
const MAX_EXAMINED: usize = 10 * MAX_LISTED;

struct Violation {
    kind: &'static str,
    pointer: Option<String>,
    reason: String,
}

/// The violations so far, and the strictest decision among them.
pub(super) struct Violations {
    decision: Decision,
    listed: Vec<Violation>,
    unlisted: usize,
    examined: usize,
}

impl Violations {
    pub fn new() -> Self {
        Self {
            decision: Decision::Allow,
            listed: Vec::new(),
            unlisted: 0,
            examined: 0,
        }
    }

    /// Denies the call as a whole.
    pub fn deny_call(&mut self, kind: &'static str, reason: String) {
        if self.count(Decision::Deny) {
            self.list(Violation {
                kind,
                pointer: None,
                reason,
            });
        }
    }

    /// Adds a violation in an argument. `describe` gives the rest of a sentence about its place.
    pub fn add_at(
        &mut self,
        place: &Path<'_>,
        decision: Decision,
        kind: &'static str,
        describe: impl FnOnce() -> String,
    ) {
        if !self.count(decision) {
            return;
        }
        let pointer = place.pointer(&Redactor::new());
        let reason = if pointer.is_empty() {
            format!("The payload {}", describe())
        } else {
            format!("`{pointer}` {}", describe())
        };
        self.list(Violation {
            kind,
            pointer: Some(pointer),
            reason,
        });
    }

    /// Counts a violation, and says whether there is room to list it.
    fn count(&mut self, decision: Decision) -> bool {
        self.decision = self.decision.max(decision);
        self.examined += 1;
        let has_room = self.listed.len() < MAX_LISTED && self.examined <= MAX_EXAMINED;
        if !has_room {
            self.unlisted += 1;
        }
        has_room
    }

    fn list(&mut self, violation: Violation) {
        let is_repeat = self
            .listed
            .iter()
            .any(|listed| listed.reason == violation.reason);
        if !is_repeat {
            self.listed.push(violation);
        }
    }

    pub fn into_verdict(self) -> Verdict {
        let mut verdict = Verdict::new(self.decision);
        for violation in self.listed {
            if !verdict.rules().iter().any(|id| id == violation.kind) {
                verdict = verdict.with_rule(violation.kind);
            }
            verdict = verdict
                .with_violation(violation.kind, violation.pointer.as_deref())
                .with_reason(violation.reason);
        }
        if self.unlisted > 0 {
            verdict = verdict.with_reason(format!("There are {} more violations.", self.unlisted));
        }
        verdict
    }
}
