//! One call that waits, or waited, for people.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Quorum, is_same_person};
use crate::redact::Masks;
use crate::verdict::named_enum;

const LONGEST_HEADLINE: usize = 300;

named_enum! {
    /// Where a [`Request`] stands.
    #[non_exhaustive]
    State {
        /// It needs more people.
        Waiting = "waiting",
        /// Enough people have approved, and the call has not been made again yet.
        Approved = "approved",
        /// The call was let through.
        Used = "used",
        /// Someone said no.
        Rejected = "rejected",
        /// Its time ran out before it was used.
        Expired = "expired",
    }
}

/// A call in the queue, as an approver sees it. Credentials and card numbers are masked. All other
/// text is the agent's own, so escape it wherever you show it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Request {
    /// Its id, which is 24 hex digits.
    pub id: String,
    /// Where it stands.
    pub state: State,
    /// Rises when a policy finds a new reason for review or needs more people, and when an approval
    /// goes with its token. Give the one that a person saw to
    /// [`approve_revision`](super::Approvals::approve_revision).
    #[serde(default)]
    pub revision: u32,
    /// When the call was first made.
    pub created: Timestamp,
    /// When it stops counting, whether or not it was decided.
    pub expires: Timestamp,
    /// The tool's own name.
    pub tool: String,
    /// The action's type, where that is not the tool's name.
    pub action_type: Option<String>,
    /// The tool's server.
    pub server: Option<String>,
    /// The person that the agent acts for.
    pub user: Option<String>,
    /// Their tenant.
    pub tenant: Option<String>,
    /// The run that asked.
    pub run: Option<String>,
    /// What the tool will get.
    pub arguments: Value,
    /// The call's context.
    pub context: Value,
    /// What is masked in all of the above. Show its notes to whoever decides.
    #[serde(default)]
    pub masks: Masks,
    /// Why it needs a person.
    pub reasons: Vec<String>,
    /// The ids of the rules and limits that sent it to review.
    pub rules: Vec<String>,
    /// The labels that the run had when it asked.
    pub labels: Vec<String>,
    /// The tools whose success had been noted in the run.
    pub succeeded: Vec<String>,
    /// Who must approve.
    pub quorum: Quorum,
    /// Who has, in order.
    pub approvals: Vec<Vote>,
    /// How many of `approvals` were given before the policy found a new reason for review. At least
    /// one person must approve after those.
    pub earlier_approvals: usize,
    /// Who said no, and why.
    pub rejection: Option<Rejection>,
}

/// A [`Request`] without its call. It is small, however large the arguments are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The request's id.
    pub id: String,
    /// The tool, the user and the reasons, cut to 300 bytes. Escape it wherever you show it.
    #[serde(default)]
    pub headline: String,
    /// Its [revision](Request::revision).
    pub revision: u32,
    /// When the call was first made.
    pub created: Timestamp,
    /// When it stops counting.
    pub expires: Timestamp,
    /// Who must approve.
    pub quorum: Quorum,
    /// How many more people must.
    pub approvals_needed: u8,
}

/// One person's approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Vote {
    /// Their name.
    pub name: String,
    /// When they gave it.
    pub time: Timestamp,
    /// Whether they are the call's own user.
    #[serde(default)]
    pub is_own_call: bool,
}

/// One person's no.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rejection {
    /// Their name.
    pub name: String,
    /// When they gave it.
    pub time: Timestamp,
    /// What the agent is told.
    pub message: Option<String>,
}

impl Request {
    /// How many more people must approve.
    pub fn approvals_needed(&self) -> u8 {
        let counts = |vote: &&Vote| !(vote.is_own_call && self.quorum.others_only);
        let votes = self.approvals.iter().filter(counts);
        let names = votes.map(|vote| vote.name.as_str());
        let has_fresh_approval = self.approvals.len() > self.earlier_approvals;
        let lacking = self.quorum.lacks(names, self.user.as_deref());
        lacking.max(u8::from(!has_fresh_approval))
    }

    /// Whether this person has approved it, with all of its present reasons.
    pub fn is_approved_by(&self, name: &str) -> bool {
        let mut fresh = self.approvals.iter().skip(self.earlier_approvals);
        fresh.any(|vote| is_same_person(&vote.name, name))
    }

    /// Whether it needs other people than this one, who is its `user`.
    pub fn excludes(&self, name: &str) -> bool {
        !self.quorum.admits(name, self.user.as_deref())
    }

    /// The tool in words, with its server and the action's type.
    pub fn title(&self) -> String {
        let mut title = self.tool.clone();
        if let Some(server) = &self.server {
            title.push_str(&format!(" on {server}"));
        }
        if let Some(action_type) = &self.action_type {
            title.push_str(&format!(", as the action {action_type}"));
        }
        title
    }

    fn headline(&self) -> String {
        let user = self.user.as_deref().unwrap_or("no user");
        let mut line = format!("{} for {user}. {}", self.title(), self.reasons.join(" "));
        if line.len() > LONGEST_HEADLINE {
            line.truncate(line.floor_char_boundary(LONGEST_HEADLINE));
            line.push('…');
        }
        line
    }

    /// What a list of requests needs of it.
    pub fn summary(&self) -> Summary {
        Summary {
            id: self.id.clone(),
            headline: self.headline(),
            revision: self.revision,
            created: self.created,
            expires: self.expires,
            quorum: self.quorum,
            approvals_needed: self.approvals_needed(),
        }
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("id", &self.id)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}
