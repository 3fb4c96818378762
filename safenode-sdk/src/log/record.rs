use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::redact::Redactor;
use crate::scrub;
use crate::{Cause, Decision, Event, Tier, Violation};

/// The version of the format that this release writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u32 = 1;

/// One decision, as one line of a log. It holds no payload and no unredacted value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The format's version. It comes first on the line, which lets a reader find a record after a torn one.
    pub v: u32,
    /// When the check ended, in RFC 3339 and UTC.
    pub time: String,
    /// The action's type.
    pub action: String,
    /// The tool's own name, or the action's type again.
    pub tool: String,
    /// The context's `session_id`.
    pub run: Option<String>,
    /// Whether the action was let through.
    pub permitted: bool,
    /// The strictest decision, unless an error settled the matter.
    pub decision: Option<Decision>,
    /// Why it was blocked, or in observe mode would have been.
    pub cause: Option<Cause>,
    /// The [name](crate::Error::name) of the error, if a policy gave no verdict.
    pub error: Option<String>,
    /// That error's message.
    pub message: Option<String>,
    /// Whether it ran without a verdict.
    pub degraded: bool,
    /// Whether the gate was in observe mode.
    pub observed: bool,
    /// Whether a person approved it.
    pub approved: bool,
    /// The id under which a service recorded the decision.
    pub trace_id: Option<String>,
    /// The tool's risk tier, if a policy gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// The policies' reasons, and the approver's.
    pub reasons: Vec<String>,
    /// What was wrong, and where.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// How long the check took.
    pub elapsed_ms: f64,
}

impl Record {
    /// The record of `event`, timed now. Its texts go through `redactor`.
    pub fn new(event: &Event<'_>, redactor: &Redactor) -> Self {
        let Event {
            action,
            outcome,
            elapsed,
        } = event;
        let clean = |text: &str| redactor.redact_text(text).value.into_owned();
        let run = action
            .get_context()
            .get("session_id")
            .map(|id| match id.as_str() {
                Some(id) => scrub(&clean(id)),
                None => scrub(&clean(&id.to_string())),
            });
        let violation = |found: &Violation| Violation {
            kind: found.kind.clone(),
            pointer: found.pointer.as_deref().map(clean),
        };
        Self {
            v: FORMAT_VERSION,
            time: format!("{:.3}", Timestamp::now()),
            action: clean(outcome.action()),
            tool: scrub(&clean(action.tool_name())),
            run,
            permitted: outcome.is_permitted(),
            decision: outcome.decision(),
            cause: outcome.cause(),
            error: outcome.error().map(|error| error.name().into()),
            message: outcome.error().map(|error| clean(&error.to_string())),
            degraded: outcome.is_degraded(),
            observed: outcome.is_observed(),
            approved: outcome.is_approved(),
            trace_id: outcome.trace_id().map(String::from),
            tier: outcome.tier(),
            reasons: outcome.reasons().map(clean).collect(),
            violations: outcome.violations().map(violation).collect(),
            elapsed_ms: elapsed.as_micros() as f64 / 1000.0,
        }
    }
}
