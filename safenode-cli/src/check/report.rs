//! Prints one check's outcome.

use std::io::{self, Write};

use safenode_sdk::{Cause, Decision, Error, Outcome, Tier, Violation};
use serde::Serialize;

use crate::terminal::{self, Palette};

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
    degraded: bool,
    error: Option<&'static str>,
    trace_id: Option<&'a str>,
    reasons: Vec<&'a str>,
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
}

pub fn write(out: &mut impl Write, format: Format, outcome: &Outcome) -> io::Result<()> {
    let body = outcome
        .verdicts()
        .first()
        .and_then(|verdict| verdict.evidence().as_str());
    match (format, body) {
        (Format::People(palette), _) => for_people(out, palette, outcome),
        (Format::RequestBody, Some(body)) => writeln!(out, "{body}"),
        // An action with no request still gets its line, which says why.
        (Format::RequestBody | Format::Json, _) => {
            let line = Line {
                action: outcome.action(),
                permitted: outcome.is_permitted(),
                decision: outcome.decision(),
                degraded: outcome.is_degraded(),
                error: outcome.error().map(Error::name),
                trace_id: outcome.trace_id(),
                reasons: outcome.reasons().collect(),
                tier: outcome.tier(),
                violations: outcome.violations().collect(),
                suggestions: outcome.suggestions().collect(),
                message: outcome.error().map(Error::to_string),
                would_block: outcome.would_block(),
            };
            serde_json::to_writer(&mut *out, &line)?;
            out.write_all(b"\n")
        }
    }
}

fn for_people(out: &mut impl Write, palette: Palette, outcome: &Outcome) -> io::Result<()> {
    let fate = terminal::fate(
        outcome.is_permitted(),
        outcome.cause(),
        outcome.is_degraded(),
        outcome.is_approved(),
    );
    write!(
        out,
        "{} {}{fate}",
        palette.decision(outcome.decision()),
        outcome.action()
    )?;
    outcome
        .tier()
        .iter()
        .try_for_each(|tier| write!(out, "  tier {tier}"))?;
    outcome
        .trace_id()
        .iter()
        .try_for_each(|id| write!(out, "  trace {id}"))?;
    outcome
        .error()
        .iter()
        .try_for_each(|error| write!(out, "\n       {error}"))?;
    outcome
        .reasons()
        .chain(outcome.suggestions())
        .try_for_each(|line| write!(out, "\n       {line}"))?;
    writeln!(out)
}
