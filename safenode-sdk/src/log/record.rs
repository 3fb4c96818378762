//! The lines of a log.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::redact::Scanners;
use crate::redact::Redactor;
use crate::store::Amount;
use crate::{Cause, Decision, EndEvent, Ending, Error, Event, Tier, Tool, Violation};

/// The version of the format that this release writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u32 = 2;

/// One decision, as one line of a log. It holds no unredacted value.
///
/// The fields that format 1 lacks are empty in its records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The format's version. It comes first on the line, which lets a reader find a record after a
    /// torn one.
    pub v: u32,
    /// When the check ended, in RFC 3339 and UTC.
    pub time: String,
    /// The decision's id, which its [`EndRecord`] repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The action's type.
    pub action: String,
    /// The tool's own name, or the action's type again.
    pub tool: String,
    /// The MCP server or the namespace that the tool belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The context's `session_id`, as [`logged_id`](super::logged_id) writes it.
    pub run: Option<String>,
    /// The context's `user_id`, written likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The context's `org_id`, written likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The id that the model or the client gave the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// Whether the action was let through.
    pub permitted: bool,
    /// The strictest decision, unless an error settled the matter.
    pub decision: Option<Decision>,
    /// Why it was blocked, or in observe mode would have been.
    pub cause: Option<Cause>,
    /// The [name](crate::Error::name) of the error, if there was one.
    pub error: Option<String>,
    /// That error's message.
    pub message: Option<String>,
    /// Whether it ran without a verdict.
    pub degraded: bool,
    /// Whether the gate was in observe mode.
    pub observed: bool,
    /// Whether a person approved it.
    pub approved: bool,
    /// The names of those who approved it, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_by: Vec<String>,
    /// When each of them did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approved_at: Vec<String>,
    /// The id of the call's request in the queue of approvals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<String>,
    /// The name of the person who rejected it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejected_by: Option<String>,
    /// The id under which a service recorded the decision.
    pub trace_id: Option<String>,
    /// The tool's risk tier, if a policy gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// The ids of the rules and limits that fired.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<String>,
    /// The policies' reasons, and the approver's.
    pub reasons: Vec<String>,
    /// What was wrong, and where.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// The [digest](crate::PolicyDigest) of each local policy that was asked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<String>,
    /// What was taken from limits.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub amounts: Vec<Taken>,
    /// The start of the redacted arguments, if the log [keeps that](super::DecisionLog::excerpts).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// How long the check took.
    pub elapsed_ms: f64,
}

/// An amount that was taken from a limit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Taken {
    /// The limit's id.
    pub limit: String,
    /// How much.
    pub amount: Amount,
}

/// How a permitted action ended, as a line of its own after the action's [`Record`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EndRecord {
    /// The format's version.
    pub v: u32,
    /// When the action ended, in RFC 3339 and UTC.
    pub time: String,
    /// The id of the action's [`Record`].
    pub id: String,
    /// The action's type.
    pub action: String,
    /// How it ended. Only this kind of line has the field.
    pub ended: Ending,
    /// Why the result was withheld.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// How long after its permit it ended.
    pub elapsed_ms: f64,
}

impl Record {
    /// The record of `event`, timed now.
    pub fn of(event: &Event<'_>) -> Self {
        Self::write(event, Scanners::one(event.redactor))
    }

    /// [`of`](Self::of), whose texts also go through `redactor`.
    pub fn new(event: &Event<'_>, redactor: &Redactor) -> Self {
        let scanners = Scanners {
            gate: event.redactor,
            log: Some(redactor),
        };
        Self::write(event, scanners)
    }

    /// The tool, for matching its names.
    pub fn get_tool(&self) -> Tool<'_> {
        Tool::new(&self.tool, self.server.as_deref())
    }

    pub(super) fn write(event: &Event<'_>, scanners: Scanners<'_>) -> Self {
        let Event {
            action, outcome, ..
        } = event;
        let tool = action.get_tool();
        let violations = outcome.violations().map(|found| Violation {
            kind: found.kind.clone(),
            pointer: found
                .pointer
                .as_deref()
                .map(|pointer| scanners.rescrub(pointer)),
        });
        let amounts = outcome.charges().iter().map(|charge| Taken {
            limit: charge.limit().to_owned(),
            amount: charge.amount(),
        });
        let digests = outcome
            .verdicts()
            .iter()
            .filter_map(|verdict| verdict.policy_digest());
        Self {
            v: FORMAT_VERSION,
            time: now(),
            id: outcome.id().map(|id| id.to_string()),
            action: scanners.rescrub(outcome.action()),
            tool: scanners.scrub(tool.name()),
            server: tool
                .server()
                .map(|server| scanners.id(server, action.origin_of("server_name"))),
            run: action
                .get_run()
                .map(|run| scanners.id(&run, action.origin_of("session_id"))),
            user: scanners.id_in_context(action, "user_id"),
            tenant: scanners.id_in_context(action, "org_id"),
            call_id: action.get_call_id().map(|id| scanners.id(id, None)),
            permitted: outcome.is_permitted(),
            decision: outcome.decision(),
            cause: outcome.cause(),
            error: outcome.error().map(|error| error.name().to_owned()),
            message: outcome
                .error()
                .map(|error| scanners.rescrub(&error.to_string())),
            degraded: outcome.is_degraded(),
            observed: outcome.is_observed(),
            approved: outcome.is_approved(),
            approved_by: outcome.approved_by().to_vec(),
            approved_at: outcome
                .approved_at()
                .iter()
                .map(|time| format!("{time:.3}"))
                .collect(),
            approval: outcome.approval_id().map(String::from),
            rejected_by: outcome.rejected_by().map(String::from),
            trace_id: outcome.trace_id().map(String::from),
            tier: outcome.tier(),
            rules: outcome.rules().map(String::from).collect(),
            reasons: outcome
                .reasons()
                .map(|reason| scanners.rescrub(reason))
                .collect(),
            violations: violations.collect(),
            policies: digests.map(|digest| digest.to_string()).collect(),
            amounts: amounts.collect(),
            excerpt: None,
            elapsed_ms: milliseconds(event.elapsed),
        }
    }
}

impl EndRecord {
    /// The record of `event`, timed now.
    pub fn of(event: &EndEvent<'_>) -> Self {
        let outcome = event.outcome;
        let mut message = None;
        if event.ending == Ending::Withheld {
            let remark = outcome.remark().map(String::from);
            message = remark.or_else(|| outcome.error().map(Error::to_string));
        }
        Self {
            v: FORMAT_VERSION,
            time: now(),
            id: outcome.id().map(|id| id.to_string()).unwrap_or_default(),
            action: outcome.action().to_owned(),
            ended: event.ending,
            message,
            elapsed_ms: milliseconds(event.elapsed),
        }
    }
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

fn milliseconds(elapsed: Duration) -> f64 {
    elapsed.as_micros() as f64 / 1000.0
}
