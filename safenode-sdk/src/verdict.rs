//! What a policy said.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{PolicyDigest, scrub};

macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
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

/// A policy's decision with its reasons and evidence. Texts go through the scanner as they are added.
#[derive(Clone, PartialEq)]
#[must_use = "a verdict stops nothing unless it is obeyed; a `Gate` does that"]
pub struct Verdict {
    decision: Decision,
    source: &'static str,
    reasons: Vec<String>,
    suggestions: Vec<String>,
    trace_id: Option<String>,
    tier: Option<Tier>,
    violations: Vec<Violation>,
    rules: Vec<String>,
    policy_digest: Option<PolicyDigest>,
    evidence: Value,
}

impl Verdict {
    /// A verdict with nothing but its decision.
    pub fn new(decision: Decision) -> Self {
        let (reasons, suggestions, violations) = Default::default();
        Self {
            decision,
            source: "custom",
            reasons,
            suggestions,
            trace_id: None,
            tier: None,
            violations,
            rules: Vec::new(),
            policy_digest: None,
            evidence: Value::Null,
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
    pub fn at_least(self, decision: Decision) -> Self {
        Self {
            decision: self.decision.max(decision),
            ..self
        }
    }

    /// Names the policy that gave the verdict.
    pub fn with_source(self, source: &'static str) -> Self {
        Self { source, ..self }
    }

    /// Adds a reason.
    pub fn with_reason(mut self, reason: impl AsRef<str>) -> Self {
        self.reasons.push(scrub(reason.as_ref()));
        self
    }

    /// Adds something that the agent could do instead.
    pub fn with_suggestion(mut self, suggestion: impl AsRef<str>) -> Self {
        self.suggestions.push(scrub(suggestion.as_ref()));
        self
    }

    /// Sets the id under which the policy recorded the decision.
    pub fn with_trace_id(self, trace_id: impl AsRef<str>) -> Self {
        Self {
            trace_id: Some(scrub(trace_id.as_ref())).filter(|id| !id.is_empty()),
            ..self
        }
    }

    /// Sets the tool's risk tier.
    pub fn with_tier(self, tier: Tier) -> Self {
        Self {
            tier: Some(tier),
            ..self
        }
    }

    /// Adds a violation of this kind, at this JSON pointer into the payload.
    pub fn with_violation(mut self, kind: &str, pointer: Option<&str>) -> Self {
        self.violations.push(Violation {
            kind: scrub(kind),
            pointer: pointer.map(scrub),
        });
        self
    }

    /// Adds the id of a rule that fired. It appears in the block message and in the record.
    pub fn with_rule(mut self, id: impl AsRef<str>) -> Self {
        let id = scrub(id.as_ref());
        if !self.rules.contains(&id) {
            self.rules.push(id);
        }
        self
    }

    /// Says which text of the policy gave the verdict, for the record.
    pub fn with_policy_digest(mut self, digest: PolicyDigest) -> Self {
        self.policy_digest = Some(digest);
        self
    }

    /// The ids of the rules that fired.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// Which text of the policy gave the verdict, if the policy says.
    pub fn policy_digest(&self) -> Option<PolicyDigest> {
        self.policy_digest
    }

    /// Attaches whatever else the policy has to say. It is kept as given, and never printed or logged.
    pub fn with_evidence(self, evidence: Value) -> Self {
        Self { evidence, ..self }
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
        &self.reasons
    }

    /// What the agent could do instead.
    pub fn suggestions(&self) -> &[String] {
        &self.suggestions
    }

    /// The id under which a service recorded the decision.
    pub fn trace_id(&self) -> Option<&str> {
        self.trace_id.as_deref()
    }

    /// The tool's risk tier, from a policy that has tiers.
    pub fn tier(&self) -> Option<Tier> {
        self.tier
    }

    /// What was wrong, and where.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// A service's whole reply, unredacted, or null.
    pub fn evidence(&self) -> &Value {
        &self.evidence
    }
}

impl fmt::Debug for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            decision,
            source,
            reasons,
            trace_id,
            tier,
            violations,
            ..
        } = self;
        f.debug_struct("Verdict")
            .field("decision", decision)
            .field("source", source)
            .field("reasons", reasons)
            .field("trace_id", trace_id)
            .field("tier", tier)
            .field("violations", violations)
            .finish_non_exhaustive()
    }
}
