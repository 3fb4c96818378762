//! What came of a call, in words for people.

use safenode_sdk::log::Record;
use safenode_sdk::{Cause, Decision};
use serde::{Deserialize, Serialize};

/// The kinds of outcome that are counted and drawn.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Group {
    Allowed,
    Review,
    Blocked,
    Observed,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Allowed, Self::Review, Self::Blocked, Self::Observed];

    pub fn of(record: &Record) -> Self {
        match record.cause {
            None if record.permitted => Self::Allowed,
            Some(_) if record.permitted => Self::Observed,
            Some(Cause::Pending | Cause::NeedsApproval) => Self::Review,
            _ => Self::Blocked,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Review => "review",
            Self::Blocked => "blocked",
            Self::Observed => "observed",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Allowed => "Allowed",
            Self::Review => "Needed a person",
            Self::Blocked => "Blocked",
            Self::Observed => "Would be blocked",
        }
    }
}

/// A few words for one record, which say more than its group.
pub(super) fn label(record: &Record) -> &'static str {
    match Group::of(record) {
        Group::Allowed if record.degraded => "Failed open",
        Group::Allowed if record.approved => "Approved",
        Group::Allowed if record.decision == Some(Decision::Warn) => "Warned",
        Group::Review if record.cause == Some(Cause::Pending) => "Queued",
        Group::Blocked if record.cause == Some(Cause::Rejected) => "Rejected",
        Group::Blocked if record.cause == Some(Cause::Unanswered) => "Unanswered",
        Group::Blocked if record.cause == Some(Cause::NoVerdict) => "No verdict",
        Group::Blocked if record.cause == Some(Cause::Edited) => "Edited",
        Group::Blocked if record.cause == Some(Cause::Cancelled) => "Cancelled",
        group => group.title(),
    }
}
