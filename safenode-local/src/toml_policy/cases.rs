//! A policy's own `[[test]]` tables.

use std::collections::HashSet;
use std::fmt;

use futures_util::FutureExt;
use jiff::Timestamp;
use safenode_sdk::redact::printable;
use safenode_sdk::store::{Charge, MemoryStore};
use safenode_sdk::{Action, Approval, ConfigError, Decision, Ending, Gate, Outcome, Review, json};
use serde_json::{Map, Value};

use super::{TomlPolicy, load};
use crate::node::Node;

const FIELDS: &[&str] = &[
    "name", "tool", "args", "context", "before", "now", "expect", "rule",
];
const EARLIER_FIELDS: &[&str] = &["tool", "args", "context", "approved"];

#[derive(Debug)]
pub(super) struct Case {
    name: String,
    before: Vec<Earlier>,
    action: Action,
    now: Option<Timestamp>,
    expect: Decision,
    rule: Option<String>,
}

/// An earlier call of the test's run.
#[derive(Debug)]
struct Earlier {
    action: Action,
    /// Whether a person approves it, if it needs one.
    is_approved: bool,
}

pub(super) fn load(table: &Node<'_>) -> Result<Case, ConfigError> {
    table.refuse_unknown_fields(FIELDS)?;
    let mut context = object(table, "context")?;
    context.entry("session_id").or_insert("test".into());
    let before = table.list("before", |call| {
        call.refuse_unknown_fields(EARLIER_FIELDS)?;
        let mut context = context.clone();
        context.extend(object(call, "context")?);
        Ok(Earlier {
            action: action(call, context)?,
            is_approved: call.flag("approved")?,
        })
    })?;
    let action = action(table, context)?;
    let name = table.optional("name", Node::name)?;
    let name = name.unwrap_or_else(|| action.tool_name().to_owned());
    Ok(Case {
        name: format!("{}: {name}", table.place),
        before,
        action,
        now: table.optional("now", moment)?,
        expect: load::decision(&table.require("expect")?)?,
        rule: table.optional("rule", Node::name)?,
    })
}

/// Goes through the one decoder, so that a test names its tool as a real call does.
fn action(table: &Node<'_>, context: Map<String, Value>) -> Result<Action, ConfigError> {
    let mut call = Map::new();
    call.insert("name".into(), table.require("tool")?.name()?.into());
    call.insert("arguments".into(), object(table, "args")?.into());
    call.insert("context".into(), context.into());
    Ok(Action::from_json(call.into()))
}

/// A table, or JSON text, which can hold the null that TOML lacks.
fn object(table: &Node<'_>, key: &str) -> Result<Map<String, Value>, ConfigError> {
    let Some(node) = table.get(key) else {
        return Ok(Map::new());
    };
    let value = match node.value {
        Value::String(text) => json::parse(text.as_bytes())
            .map_err(|error| node.refuse(format_args!("this is not valid JSON: {error}")))?,
        other => other.clone(),
    };
    match value {
        Value::Object(object) => Ok(object),
        _ => Err(node.refuse("expected a table, or a JSON object in quotes")),
    }
}

fn moment(node: &Node<'_>) -> Result<Timestamp, ConfigError> {
    let moment = node.text()?.parse();
    moment.map_err(|_| node.refuse("expected a time with its offset, such as 2027-01-31T09:00:00Z"))
}

/// What came of a policy's own tests. It prints as `safenode test` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub struct TestReport {
    /// Each test, in the file's order.
    pub results: Vec<TestResult>,
    /// The ids of the rules that fired in no test, and of the limits that counted no call.
    pub unreached_rules: Vec<String>,
}

/// What came of one `[[test]]`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TestResult {
    /// Its place in the file, and its `name` or its tool.
    pub name: String,
    /// What went otherwise than the test expects, if anything did.
    pub failure: Option<String>,
}

impl TestReport {
    /// Whether no test failed.
    pub fn has_passed(&self) -> bool {
        self.results.iter().all(|result| result.failure.is_none())
    }
}

impl fmt::Display for TestReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut failed = 0;
        for result in &self.results {
            let name = printable(&result.name);
            match &result.failure {
                Some(failure) => writeln!(f, "FAILED {name}\n       {}", printable(failure))?,
                None => writeln!(f, "ok     {name}")?,
            }
            failed += usize::from(result.failure.is_some());
        }
        if !self.unreached_rules.is_empty() {
            writeln!(f, "No test reaches: {}", self.unreached_rules.join(", "))?;
        }
        write!(f, "{} passed, {failed} failed", self.results.len() - failed)
    }
}

pub(super) fn run(policy: &TomlPolicy) -> TestReport {
    let mut reached = HashSet::new();
    let mut results = Vec::new();
    for case in &policy.loaded.cases {
        // Nothing here waits, so no runtime is needed.
        let played = case.play(policy, &mut reached).now_or_never();
        results.push(TestResult {
            name: case.name.clone(),
            failure: played.unwrap_or_else(|| Some("it did not finish".into())),
        });
    }
    let ids = policy.loaded.rules.iter().map(|rule| rule.id.clone());
    TestReport {
        results,
        unreached_rules: ids.filter(|id| !reached.contains(id)).collect(),
    }
}

fn note_reached(outcome: &Outcome, reached: &mut HashSet<String>) {
    let limits = outcome.charges().iter().map(Charge::limit);
    reached.extend(outcome.rules().chain(limits).map(String::from));
}

impl Case {
    /// Makes the calls, notes the rules that fire, and says how the test fails if it does.
    async fn play(&self, policy: &TomlPolicy, reached: &mut HashSet<String>) -> Option<String> {
        let mut policy = policy.clone();
        policy.now = self.now;
        let gate = Gate::builder(policy).store(MemoryStore::new()).build();
        let approves = async |review: Review| {
            Approval::Approve.by(format!("approver {}", review.approved_by.len()))
        };
        let approving_gate = gate.to_builder().approver(approves).build();
        for earlier in &self.before {
            let gate = if earlier.is_approved {
                &approving_gate
            } else {
                &gate
            };
            if let Ok(permit) = gate.check(&earlier.action).await {
                note_reached(&permit, reached);
                permit.finish(Ending::Succeeded);
            }
        }
        let result = gate.check(&self.action).await;
        let outcome: &Outcome = match &result {
            Ok(permit) => permit,
            Err(blocked) => blocked,
        };
        note_reached(outcome, reached);
        self.failure(outcome)
    }

    fn failure(&self, outcome: &Outcome) -> Option<String> {
        if let Some(error) = outcome.error() {
            return Some(error.to_string());
        }
        let rules: Vec<&str> = outcome.rules().collect();
        let mut failure = match (outcome.decision(), &self.rule) {
            (got, _) if got != Some(self.expect) => {
                format!(
                    "expected {}, and got {}.",
                    self.expect,
                    got.map_or("nothing", Decision::name)
                )
            }
            (_, Some(rule)) if !rules.contains(&rule.as_str()) => {
                format!("the rule `{rule}` did not fire.")
            }
            _ => return None,
        };
        for reason in outcome.reasons() {
            failure.push(' ');
            failure.push_str(reason);
        }
        if !rules.is_empty() {
            failure.push_str(&format!(" (rule {})", rules.join(", ")));
        }
        Some(failure)
    }
}
