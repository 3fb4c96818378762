//! The `tracing` spans of a check and of the action that it permits, with OpenTelemetry's names.

use tracing::Span;
use tracing::field::Empty;

use super::{Ending, Outcome};
use crate::log::Scanners;
use crate::redact::Redactor;
use crate::{Action, Decision, Error};

#[inline]
pub(super) fn of_check(name: &str) -> Span {
    tracing::info_span!(
        "safenode.check",
        action = name,
        gen_ai.tool.name = Empty,
        gen_ai.tool.call.id = Empty,
        gen_ai.conversation.id = Empty,
        traceparent = Empty,
        permitted = Empty,
        decision = Empty,
        cause = Empty,
        error = Empty,
        error.type = Empty,
        trace_id = Empty,
    )
}

/// It lasts from the permit to the action's end.
#[inline]
pub(super) fn of_execution(action: &Action, redactor: &Redactor) -> Span {
    let span = tracing::info_span!(
        "execute_tool",
        otel.name = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = Empty,
        gen_ai.tool.call.id = Empty,
        gen_ai.conversation.id = Empty,
        traceparent = Empty,
        ending = Empty,
        error.type = Empty,
    );
    if !span.is_disabled() {
        let tool = record_call(&span, action, redactor);
        span.record("otel.name", format!("execute_tool {tool}"));
    }
    span
}

pub(super) fn record_outcome(span: &Span, action: &Action, outcome: &Outcome, redactor: &Redactor) {
    record_call(span, action, redactor);
    let error = outcome.error().map(Error::name);
    span.record("permitted", outcome.is_permitted());
    span.record("decision", outcome.decision().map(Decision::name));
    span.record("cause", outcome.cause().map(super::Cause::name));
    span.record("error", error);
    span.record("error.type", error);
    span.record("trace_id", outcome.trace_id());
}

pub(super) fn record_ending(span: &Span, ending: Ending) {
    span.record("ending", ending.name());
    if ending != Ending::Succeeded {
        span.record("error.type", ending.name());
    }
}

/// Says which call this is, as the log does. Returns the tool's name.
fn record_call(span: &Span, action: &Action, redactor: &Redactor) -> String {
    let scanners = Scanners::one(redactor);
    let tool = scanners.scrub(action.get_tool().name());
    let call_id = action.get_call_id().map(|id| scanners.id(id, None));
    span.record("gen_ai.tool.name", &tool);
    span.record("gen_ai.tool.call.id", call_id);
    span.record(
        "gen_ai.conversation.id",
        scanners.id_in_context(action, "session_id"),
    );
    span.record("traceparent", action.get_traceparent());
    tool
}
