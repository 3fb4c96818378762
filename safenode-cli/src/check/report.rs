//! Prints one check's outcome.

use std::io::{self, Write};

use safenode_sdk::redact::Redactor;
use safenode_sdk::{Cause, Decision, Error, Outcome, Tier, Violation};
use serde::Serialize;
use serde_json::Value;

use crate::terminal::{Fate, Palette};

/// Lines up with the action's name, after the decision's column.
const INDENT: &str = "       ";

#[derive(Clone, Copy)]
pub enum Format {
    People(Palette),
    Json,
    RequestBody,
}

#[derive(Serialize)]
struct Line<'a> {
    action: &'a str,
    permitted: bool,
    decision: Option<Decision>,
    cause: Option<Cause>,
    degraded: bool,
    error: Option<&'static str>,
    trace_id: Option<&'a str>,
    rules: Vec<&'a str>,
    reasons: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<&'a str>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    approved_by: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    tier: Option<Tier>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    violations: Vec<&'a Violation>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suggestions: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    would_block: Option<Cause>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    explanation: Vec<&'a Value>,
}

pub fn write(out: &mut impl Write, format: Format, outcome: &Outcome) -> io::Result<()> {
    match format {
        Format::People(palette) => write_for_people(out, palette, outcome),
        Format::RequestBody if let Some(body) = request_body(outcome) => writeln!(out, "{body}"),
        // An action with no request still gets its line, which says why.
        Format::RequestBody | Format::Json => write_json(out, outcome),
    }
}

fn request_body(outcome: &Outcome) -> Option<&str> {
    outcome.verdicts().first()?.evidence().as_str()
}

/// What each rule came to, if the policies were asked to explain.
fn explanation(outcome: &Outcome) -> Vec<&Value> {
    let mut steps = Vec::new();
    for verdict in outcome.verdicts() {
        // A service's evidence is its own reply, which is never printed.
        if verdict.source() == "policy"
            && let Some(Value::Array(more)) = verdict.evidence().get("explanation")
        {
            steps.extend(more);
        }
    }
    steps
}

fn write_json(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    let line = Line {
        action: outcome.action(),
        permitted: outcome.is_permitted(),
        decision: outcome.decision(),
        cause: outcome.cause(),
        degraded: outcome.is_degraded(),
        error: outcome.error().map(Error::name),
        trace_id: outcome.trace_id(),
        rules: outcome.rules().collect(),
        reasons: outcome.reasons().collect(),
        approval: outcome.approval_id(),
        approved_by: outcome.approved_by(),
        tier: outcome.tier(),
        violations: outcome.violations().collect(),
        suggestions: outcome.suggestions().collect(),
        message: outcome.error().map(Error::to_string),
        would_block: outcome.would_block(),
        explanation: explanation(outcome),
    };
    serde_json::to_writer(&mut *out, &line)?;
    out.write_all(b"\n")
}

fn write_for_people(out: &mut impl Write, palette: Palette, outcome: &Outcome) -> io::Result<()> {
    let fate = Fate {
        permitted: outcome.is_permitted(),
        cause: outcome.cause(),
        degraded: outcome.is_degraded(),
        approved: outcome.is_approved(),
    };
    let decision = palette.decision(outcome.decision());
    write!(out, "{decision} {}{fate}", outcome.action())?;
    if let Some(tier) = outcome.tier() {
        write!(out, "  tier {tier}")?;
    }
    for rule in outcome.rules() {
        write!(out, "  rule {rule}")?;
    }
    if let Some(id) = outcome.approval_id() {
        write!(out, "  request {id}")?;
    }
    if let Some(id) = outcome.trace_id() {
        write!(out, "  trace {id}")?;
    }
    writeln!(out)?;
    if let Some(error) = outcome.error() {
        writeln!(out, "{INDENT}{error}")?;
    }
    for line in outcome.reasons().chain(outcome.suggestions()) {
        writeln!(out, "{INDENT}{line}")?;
    }
    for step in explanation(outcome) {
        let text = |field: &str| step.get(field).and_then(Value::as_str).unwrap_or_default();
        let result = Redactor::new().scrub(text("result"));
        writeln!(out, "{INDENT}- {}: {result}", text("rule"))?;
    }
    Ok(())
}
