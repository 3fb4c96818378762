//! What a policy said.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::approvals::Quorum;
use crate::redact::Redactor;
use crate::store::Charge;
use crate::{PolicyDigest, scrub};

macro_rules! named_enum {
    (
        $(#[$attribute:meta])*
        $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used on the wire and in logs.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }

            /// The value with exactly this name.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named_enum;

named_enum! {
    /// A policy's answer, from the mildest to the strictest.
    Decision {
        /// Go ahead.
        Allow = "allow",
        /// Go ahead, and take note.
        Warn = "warn",
        /// Only with a person's approval.
        Review = "review",
        /// No.
        Deny = "deny",
    }
}

named_enum! {
    /// How much harm a tool can do, from the least to the most.
    Tier {
        /// Only looks.
        Read = "read",
        /// Talks to the outside world.
        Network = "network",
        /// Changes state.
        Write = "write",
        /// Runs code.
        Exec = "exec",
        /// Destroys state.
        Delete = "delete",
        /// Moves money.
        Payment = "payment",
    }
}

/// One thing that a policy found wrong with an action. It never holds the offending value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Violation {
    /// Which check it was, such as `pii_egress`.
    pub kind: String,
    /// A JSON pointer into the payload, if the fault has a place.
    pub pointer: Option<String>,
}

/// A policy's decision with its reasons, and what it wants counted or remembered if the action is
/// let through. Texts go through the scanner as they are added.
///
/// ```
/// use safenode_sdk::{Decision, Verdict};
///
/// let verdict = Verdict::deny("Refunds are at most 500.")
///     .with_rule("refund-cap")
///     .with_suggestion("Offer a voucher for the rest.");
/// assert_eq!(verdict.decision(), Decision::Deny);
/// ```
#[derive(Clone, PartialEq)]
#[must_use = "a verdict stops nothing unless it is obeyed; a `Gate` does that"]
pub struct Verdict {
    decision: Decision,
    source: &'static str,
    tier: Option<Tier>,
    policy_digest: Option<PolicyDigest>,
    /// Most verdicts are a plain allow, which is then small and quick to move.
    details: Option<Box<Details>>,
}

#[derive(Clone, Default, PartialEq)]
struct Details {
    reasons: Vec<String>,
    suggestions: Vec<String>,
    rules: Vec<String>,
    violations: Vec<Violation>,
    trace_id: Option<String>,
    evidence: Value,
    charges: Vec<Charge>,
    labels: Vec<String>,
    notes_success: bool,
    quorum: Quorum,
    approval_lifetime: Option<Duration>,
}

static NO_DETAILS: Details = Details {
    reasons: Vec::new(),
    suggestions: Vec::new(),
    rules: Vec::new(),
    violations: Vec::new(),
    trace_id: None,
    evidence: Value::Null,
    charges: Vec::new(),
    labels: Vec::new(),
    notes_success: false,
    quorum: Quorum::ANYONE,
    approval_lifetime: None,
};

impl Verdict {
    /// A verdict with nothing but its decision.
    pub fn new(decision: Decision) -> Self {
        Self {
            decision,
            source: "custom",
            tier: None,
            policy_digest: None,
            details: None,
        }
    }

    /// Go ahead.
    pub fn allow() -> Self {
        Self::new(Decision::Allow)
    }

    /// Go ahead, and take note of `reason`.
    pub fn warn(reason: impl AsRef<str>) -> Self {
        Self::new(Decision::Warn).with_reason(reason)
    }

    /// Only with a person's approval.
    pub fn review(reason: impl AsRef<str>) -> Self {
        Self::new(Decision::Review).with_reason(reason)
    }

    /// No.
    pub fn deny(reason: impl AsRef<str>) -> Self {
        Self::new(Decision::Deny).with_reason(reason)
    }

    /// Makes the verdict at least as strict as `decision`.
    pub fn at_least(mut self, decision: Decision) -> Self {
        self.decision = self.decision.max(decision);
        self
    }

    /// Names the policy that gave the verdict.
    pub fn with_source(mut self, source: &'static str) -> Self {
        self.source = source;
        self
    }

    /// Adds a reason.
    pub fn with_reason(mut self, reason: impl AsRef<str>) -> Self {
        self.details_mut().reasons.push(scrub(reason.as_ref()));
        self
    }

    /// Adds something that the agent could do instead.
    pub fn with_suggestion(mut self, suggestion: impl AsRef<str>) -> Self {
        self.details_mut()
            .suggestions
            .push(scrub(suggestion.as_ref()));
        self
    }

    /// Adds the id of a rule that fired. It appears in the block message and in the record.
    pub fn with_rule(mut self, id: impl AsRef<str>) -> Self {
        let id = scrub(id.as_ref());
        if !self.rules().contains(&id) {
            self.details_mut().rules.push(id);
        }
        self
    }

    /// Sets the id under which the policy recorded the decision.
    pub fn with_trace_id(mut self, trace_id: impl AsRef<str>) -> Self {
        let trace_id = trace_id.as_ref();
        self.details_mut().trace_id = (!trace_id.is_empty()).then(|| scrub(trace_id));
        self
    }

    /// Sets the tool's risk tier.
    pub fn with_tier(mut self, tier: Tier) -> Self {
        self.tier = Some(tier);
        self
    }

    /// Adds a violation of this kind, at this JSON pointer into the payload.
    pub fn with_violation(mut self, kind: &str, pointer: Option<&str>) -> Self {
        self.details_mut().violations.push(Violation {
            kind: scrub(kind),
            pointer: pointer.map(scrub),
        });
        self
    }

    /// Says which text of the policy gave the verdict, for the record.
    pub fn with_policy_digest(mut self, digest: PolicyDigest) -> Self {
        self.policy_digest = Some(digest);
        self
    }

    /// Attaches whatever else the policy has to say. It is kept as given, and never printed or
    /// logged.
    pub fn with_evidence(mut self, evidence: Value) -> Self {
        self.details_mut().evidence = evidence;
        self
    }

    /// Asks the gate to take an amount from a limit, if it lets the action through.
    pub fn with_charge(mut self, charge: Charge) -> Self {
        self.details_mut().charges.push(charge);
        self
    }

    /// Asks the gate to give the action's run this label, if it lets the action through.
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.details_mut().labels.push(label.into());
        self
    }

    /// Asks the gate to note in the run's [history](crate::store::History) if the tool then
    /// [succeeds](crate::Permit::finish).
    pub fn noting_success(mut self) -> Self {
        self.details_mut().notes_success = true;
        self
    }

    /// Says who must approve the action, if it goes to review. The strictest of all that are asked
    /// for counts.
    pub fn with_quorum(mut self, quorum: Quorum) -> Self {
        self.details_mut().quorum = self.quorum().and(quorum);
        self
    }

    /// Says how long a request in the [queue](crate::approvals) lasts, approved or not.
    pub fn with_approval_lifetime(mut self, lifetime: Duration) -> Self {
        self.details_mut().approval_lifetime = Some(lifetime);
        self
    }

    /// Who must approve the action, if it goes to review.
    pub fn quorum(&self) -> Quorum {
        self.details().quorum
    }

    pub(crate) fn approval_lifetime(&self) -> Option<Duration> {
        self.details().approval_lifetime
    }

    /// Allow, warn, review or deny.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// Which kind of policy gave the verdict, such as `safenode` or `tool_policy`.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// Why.
    pub fn reasons(&self) -> &[String] {
        &self.details().reasons
    }

    /// What the agent could do instead.
    pub fn suggestions(&self) -> &[String] {
        &self.details().suggestions
    }

    /// The ids of the rules that fired.
    pub fn rules(&self) -> &[String] {
        &self.details().rules
    }

    /// The id under which a service recorded the decision.
    pub fn trace_id(&self) -> Option<&str> {
        self.details().trace_id.as_deref()
    }

    /// The tool's risk tier, from a policy that has tiers.
    pub fn tier(&self) -> Option<Tier> {
        self.tier
    }

    /// What was wrong, and where.
    pub fn violations(&self) -> &[Violation] {
        &self.details().violations
    }

    /// Which text of the policy gave the verdict, if the policy says.
    pub fn policy_digest(&self) -> Option<PolicyDigest> {
        self.policy_digest
    }

    /// A service's whole reply, unredacted, or null.
    pub fn evidence(&self) -> &Value {
        &self.details().evidence
    }

    /// What the policy wants taken from limits.
    pub fn charges(&self) -> &[Charge] {
        &self.details().charges
    }

    /// The labels that the policy wants the run to get.
    pub fn labels(&self) -> &[String] {
        &self.details().labels
    }

    pub(crate) fn notes_success(&self) -> bool {
        self.details().notes_success
    }

    /// Takes out of every text what a user's own rules find.
    pub(crate) fn redact(&mut self, redactor: &Redactor) {
        let Some(details) = &mut self.details else {
            return;
        };
        let pointers = details
            .violations
            .iter_mut()
            .filter_map(|found| found.pointer.as_mut());
        let texts = details
            .reasons
            .iter_mut()
            .chain(&mut details.suggestions)
            .chain(&mut details.rules)
            .chain(&mut details.trace_id)
            .chain(pointers);
        for text in texts {
            *text = redactor.scrub(text);
        }
    }

    fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }

    fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verdict")
            .field("decision", &self.decision)
            .field("source", &self.source)
            .field("rules", &self.rules())
            .field("reasons", &self.reasons())
            .field("trace_id", &self.trace_id())
            .field("tier", &self.tier)
            .field("violations", &self.violations())
            .finish_non_exhaustive()
    }
}
