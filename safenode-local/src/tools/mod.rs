//! in/guard/out's tool policy, evaluated in process.

mod arguments;
mod builder;
mod egress;
mod lint;
mod load;
mod name;
mod shell;
mod tier;
mod traversal;

use std::collections::HashMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use safenode_sdk::Glob;
use safenode_sdk::redact::Path;
use safenode_sdk::redact::Redactor;
use safenode_sdk::{Action, ConfigError, Decision, Error, Policy, Tier, Verdict};
use serde_json::Value;

use self::arguments::Seen;
pub use self::builder::ToolPolicyBuilder;
use self::egress::Egress;
use self::shell::Danger;
use self::tier::{Evidence, Placed};
use crate::rules::Report;
use crate::{Lint, node};

/// How many violations a verdict spells out. A table of a million emails needs no more to be denied.
const MOST_LISTED: usize = 100;

#[derive(Debug)]
struct Rules {
    is_allowlist: bool,
    allow: Vec<Glob>,
    deny: Vec<Glob>,
    ceiling: Option<Tier>,
    /// By name in lower case.
    pinned: HashMap<String, Tier>,
    approval_tiers: Vec<Tier>,
    table_only: bool,
    destructive: Decision,
    egress: Option<Egress>,
    scanner: Redactor,
}

/// Which tools may run, up to what risk, which need a person, and what personal data they may receive. Even an empty
/// one stops recursive forced deletes, sudo, piped installers, path traversal and raw keys.
///
/// Clones are one policy: [`replace`](Self::replace) changes them all.
///
/// ```
/// use safenode_local::ToolPolicy;
/// use safenode_sdk::{Action, Decision, Tier};
///
/// let policy = ToolPolicy::builder().deny(["drop_*"]).approval_tiers([Tier::Payment]).build()?;
/// assert_eq!(policy.evaluate(&Action::new("pay_invoice"))?.decision(), Decision::Review);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ToolPolicy(Arc<ArcSwap<Rules>>);

impl ToolPolicy {
    /// Starts from the empty policy, which has only the built-in checks.
    pub fn builder() -> ToolPolicyBuilder {
        ToolPolicyBuilder::default()
    }

    /// Reads a policy. A mistyped field or value, or a field given twice, is refused.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, ConfigError> {
        Self::from_value(&node::parse(json.as_ref())?)
    }

    pub(crate) fn from_value(value: &Value) -> Result<Self, ConfigError> {
        Ok(Self(Arc::new(ArcSwap::from_pointee(load::rules(value)?))))
    }

    /// Gives this policy, and every gate that holds it, `other`'s rules. A check under way finishes on the old ones.
    pub fn replace(&self, other: &Self) {
        self.0.store(other.0.load_full());
    }

    /// The tier of the tool with this name.
    pub fn tier_of(&self, tool: &str) -> Tier {
        self.0.load().place([tool].into_iter()).tier
    }

    /// What is valid in the policy, and probably not what its author meant.
    pub fn lint(&self) -> Vec<Lint> {
        lint::check(&self.0.load())
    }

    /// The verdict on `action`, without a gate.
    pub fn evaluate(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate_reported(action, &Report::default())
    }

    /// `report` stands in for the values that a client took out before sending.
    pub(crate) fn evaluate_reported(
        &self,
        action: &Action,
        report: &Report,
    ) -> Result<Verdict, Error> {
        action.validate()?;
        self.0.load().judge(action, report)
    }
}

impl Policy for ToolPolicy {
    async fn judge(&self, action: &Action) -> Result<Verdict, Error> {
        self.evaluate(action)
    }
}

struct Found {
    kind: &'static str,
    pointer: Option<String>,
    reason: String,
}

/// The violations so far, and the strictest decision among them.
struct Tally {
    decision: Decision,
    listed: Vec<Found>,
    unlisted: usize,
    seen: usize,
}

impl Tally {
    fn add(
        &mut self,
        decision: Decision,
        kind: &'static str,
        place: Option<&Path<'_>>,
        reason: impl FnOnce() -> String,
    ) {
        self.decision = self.decision.max(decision);
        self.seen += 1;
        // Repeats are not listed, and spelling out each one's place is not free.
        if self.listed.len() >= MOST_LISTED || self.seen > 10 * MOST_LISTED {
            self.unlisted += 1;
            return;
        }
        let pointer = place.map(|place| place.pointer(&Redactor::new()));
        let reason = match pointer.as_deref() {
            None => reason(),
            Some("") => format!("The payload {}", reason()),
            Some(pointer) => format!("`{pointer}` {}", reason()),
        };
        if !self.listed.iter().any(|found| found.reason == reason) {
            self.listed.push(Found {
                kind,
                pointer,
                reason,
            });
        }
    }
}

impl Rules {
    fn judge(&self, action: &Action, report: &Report) -> Result<Verdict, Error> {
        let (tool, names) = (action.tool_name(), action.tool_names().map(str::trim));
        let mut tally = Tally {
            decision: Decision::Allow,
            listed: Vec::new(),
            unlisted: 0,
            seen: 0,
        };
        if let Some(glob) = names
            .clone()
            .find_map(|name| self.deny.iter().find(|glob| glob.matches(name)))
        {
            tally.add(Decision::Deny, "denied_tool", None, || {
                format!("`{tool}` matches `{}` in the deny list.", glob.as_str())
            });
        } else if self.is_allowlist
            && !names
                .clone()
                .any(|name| self.allow.iter().any(|glob| glob.matches(name)))
        {
            tally.add(Decision::Deny, "unlisted_tool", None, || {
                format!("`{tool}` is not in the allowlist.")
            });
        }
        let placed = self.place(names.clone());
        if let Some(why) = self.escalation(tool, placed) {
            tally.add(Decision::Deny, "escalation", None, || why);
        }

        let forbids = |entity| {
            self.egress
                .as_ref()
                .is_some_and(|egress| !egress.allows(names.clone(), entity))
        };
        let leak = |tally: &mut Tally, entity, place: &Path<'_>| {
            tally.add(Decision::Deny, "pii_egress", Some(place), || {
                format!("holds {entity}, which `{tool}` may not receive.")
            });
        };
        let mut found = |kind: &str, place: &Path<'_>| match egress::entity(kind) {
            Some(entity) if forbids(entity) => leak(&mut tally, entity, place),
            _ if matches!(kind, "api_key" | "private_key") => {
                tally.add(Decision::Deny, "secret", Some(place), || {
                    format!("holds a raw {}.", kind.replace('_', " "))
                });
            }
            _ => {}
        };
        self.scanner.for_each(action.get_payload(), |kind, place| {
            found(kind.name(), place)
        })?;
        report
            .counts
            .iter()
            .filter(|(_, count)| *count > 0.0)
            .for_each(|(kind, _)| found(kind, &Path::Root));
        if report.mode.as_deref() == Some("metadata_only") {
            tally.add(Decision::Deny, "unreadable_arguments", None, || {
                "A tool policy cannot judge hashed arguments.".into()
            });
        }
        arguments::inspect(
            tool,
            action.get_payload(),
            self.egress.is_some(),
            &mut |seen, place| match seen {
                Seen::PersonsName if forbids(egress::PERSON) => {
                    leak(&mut tally, egress::PERSON, place)
                }
                Seen::PersonsName => {}
                Seen::Danger(danger) => {
                    let decision = if danger == Danger::Unreadable {
                        Decision::Review
                    } else {
                        self.destructive
                    };
                    let (kind, reason) = describe(danger);
                    tally.add(decision, kind, Some(place), || reason.into());
                }
            },
        );

        let mut verdict = Verdict::new(tally.decision)
            .with_source("tool_policy")
            .with_tier(placed.tier);
        for Found {
            kind,
            pointer,
            reason,
        } in tally.listed
        {
            verdict = verdict
                .with_violation(kind, pointer.as_deref())
                .with_reason(reason);
        }
        if tally.unlisted > 0 {
            verdict = verdict.with_reason(format!("There are {} more violations.", tally.unlisted));
        }
        if tally.decision < Decision::Deny && self.approval_tiers.contains(&placed.tier) {
            verdict = verdict
                .at_least(Decision::Review)
                .with_reason(format!("Calls in the {} tier need approval.", placed.tier));
        }
        Ok(verdict)
    }

    /// A pin wins, that of the longest spelling first. Otherwise the tool's own name decides.
    fn place<'a>(&self, mut names: impl Iterator<Item = &'a str> + Clone) -> Placed<'a> {
        let pins = names.clone().filter(|_| !self.pinned.is_empty());
        match pins
            .filter_map(|name| Some((name.len(), *self.pinned.get(&name.to_ascii_lowercase())?)))
            .max()
        {
            Some((_, tier)) => Placed {
                tier,
                by: Evidence::Pinned,
            },
            None if self.table_only => tier::by_table(names.next().unwrap_or_default()),
            None => tier::by_words(names.next().unwrap_or_default()),
        }
    }

    fn escalation(&self, tool: &str, Placed { tier, by }: Placed<'_>) -> Option<String> {
        let ceiling = self.ceiling.filter(|ceiling| tier > *ceiling)?;
        let pin =
            format!(r#"If that is wrong, pin it with "risk_tiers": {{"{tool}": "{ceiling}"}}."#);
        let why = match by {
            Evidence::Pinned => "`risk_tiers` puts it there.".into(),
            Evidence::Word(word) => format!("The `{word}` in its name puts it there. {pin}"),
            Evidence::Silence => format!("Nothing in its name says that it only reads. {pin}"),
        };
        Some(format!(
            "`{tool}` is in the {tier} tier, above the authorized tier of {ceiling}. {why}"
        ))
    }
}

fn describe(danger: Danger) -> (&'static str, &'static str) {
    match danger {
        Danger::RecursiveDelete => ("recursive_delete", "deletes recursively and by force."),
        Danger::Sudo => ("sudo", "runs a command as another user."),
        Danger::PipedInstaller => ("piped_installer", "runs code straight from a download."),
        Danger::Traversal => (
            "path_traversal",
            "has a path that climbs out of its folder.",
        ),
        Danger::Unreadable => (
            "unreadable_command",
            "names a risky program, and cannot be read for certain.",
        ),
    }
}
