//! A tool policy's settings, and how they judge a call. Nothing here knows the file's format.

use safenode_sdk::redact::{Kind, Path, Redactor};
use safenode_sdk::{Action, Decision, Error, Glob, Tier, Tool, Verdict};
use serde_json::Value;

use super::arguments::{Finding, Inspector};
use super::danger::Danger;
use super::egress::{self, Egress};
use super::pins::Pins;
use super::reader::Reader;
use super::stand_in::is_stand_in;
use super::tier::{Evidence, Placement, TierSource};
use super::violations::Violations;
use crate::hidden::Shape;
use crate::report::{HOW_TO_REVEAL, Report};

/// The kind of violation for what a client hid from a served policy.
const HIDDEN: &str = "unreadable_arguments";

#[derive(Debug)]
pub(crate) struct ToolRules {
    pub(super) is_allowlist: bool,
    pub(super) allow: Vec<Glob>,
    pub(super) deny: Vec<Glob>,
    /// The highest tier that may run.
    pub(super) ceiling: Option<Tier>,
    pub(super) pins: Pins,
    pub(super) approval_tiers: Vec<Tier>,
    pub(super) tier_source: TierSource,
    /// The decision on a dangerous command or path.
    pub(super) on_danger: Decision,
    pub(super) egress: Option<Egress>,
    pub(super) scanner: Redactor,
}

impl ToolRules {
    /// `report` stands in for the values that a client took out before sending.
    pub fn judge(
        &self,
        action: &Action,
        report: &Report,
        reader: Reader<'_>,
    ) -> Result<Verdict, Error> {
        let mut check = Check {
            rules: self,
            action,
            tool: action.get_tool(),
            report,
            violations: Violations::new(),
        };
        let placement = self.place(check.tool);
        check.lists();
        check.ceiling(placement);
        check.sensitive_values()?;
        check.reported_values();
        check.hidden_parts();
        check.arguments(reader);

        let tier = placement.tier;
        let mut verdict = check.violations.into_verdict().with_tier(tier);
        if verdict.decision() < Decision::Deny && self.approval_tiers.contains(&tier) {
            verdict = verdict
                .at_least(Decision::Review)
                .with_rule("approval_tiers")
                .with_reason(format!("Calls in the {tier} tier need approval."));
        }
        Ok(verdict)
    }

    /// Whether the lists or the ceiling deny the tool.
    pub fn never_permits(&self, tool: Tool<'_>) -> bool {
        tool.first_match(&self.deny).is_some()
            || self.leaves_out(tool)
            || self.escalation(tool.name(), self.place(tool)).is_some()
    }

    fn leaves_out(&self, tool: Tool<'_>) -> bool {
        let admits = |pattern| tool.is_admitted_by(pattern);
        self.is_allowlist && !self.allow.iter().any(admits)
    }

    /// The patterns of `allow` and `deny`, each with its list's name.
    pub fn patterns(&self) -> impl Iterator<Item = (&'static str, &Glob)> {
        let allow = self.allow.iter().map(|pattern| ("allow", pattern));
        allow.chain(self.deny.iter().map(|pattern| ("deny", pattern)))
    }

    /// The tool's own name decides its tier, unless a pin does.
    pub(super) fn place<'a>(&self, tool: Tool<'a>) -> Placement<'a> {
        self.pins.apply(tool, self.tier_source.place(tool.name()))
    }

    /// Why the tool may not run, if its tier is above the ceiling.
    pub(super) fn escalation(&self, tool: &str, placement: Placement<'_>) -> Option<String> {
        let ceiling = self.ceiling?;
        let tier = placement.tier;
        if tier <= ceiling {
            return None;
        }
        let fix =
            format!(r#"If that is wrong, pin it with "risk_tiers": {{"{tool}": "{ceiling}"}}."#);
        let why = match placement.evidence {
            Evidence::Pinned => "`risk_tiers` puts it there.".into(),
            Evidence::Word(word) => format!("The `{word}` in its name puts it there. {fix}"),
            Evidence::NoSignOfReading => {
                format!("Nothing in its name says that it only reads. {fix}")
            }
        };
        Some(format!(
            "`{tool}` is in the {tier} tier, above the authorized tier of {ceiling}. {why}"
        ))
    }
}

/// One call that is being judged.
struct Check<'a> {
    rules: &'a ToolRules,
    action: &'a Action,
    tool: Tool<'a>,
    report: &'a Report,
    violations: Violations,
}

impl Check<'_> {
    fn lists(&mut self) {
        let rules = self.rules;
        let tool = self.action.tool_name();
        if let Some(pattern) = self.tool.first_match(&rules.deny) {
            let reason = format!("`{tool}` matches `{}` in the deny list.", pattern.as_str());
            self.violations.deny_call("denied_tool", reason);
        } else if rules.leaves_out(self.tool) {
            let reason = format!("`{tool}` is not in the allowlist.");
            self.violations.deny_call("unlisted_tool", reason);
        }
    }

    fn ceiling(&mut self, placement: Placement<'_>) {
        if let Some(reason) = self.rules.escalation(self.action.tool_name(), placement) {
            self.violations.deny_call("escalation", reason);
        }
    }

    fn sensitive_values(&mut self) -> Result<(), Error> {
        let payload = self.action.get_payload();
        let scanner = &self.rules.scanner;
        scanner.for_each_with_text(payload, |kind, text, place| {
            if kind != Kind::ApiKey || !is_stand_in(text) {
                self.sensitive_value(kind.name(), place);
            }
        })?;
        Ok(())
    }

    fn reported_values(&mut self) {
        for (kind, count) in &self.report.counts {
            if *count > 0.0 {
                self.sensitive_value(kind, &Path::Root);
            }
        }
    }

    /// Denies the call if the client hid something that could have changed the answer.
    fn hidden_parts(&mut self) {
        let report = self.report;
        let what = if !report.hidden_names(self.action).is_empty() {
            "part of the tool's name"
        } else if report.is_hashed() && has_values(self.action.get_payload()) {
            "every argument's value"
        } else if report.is_incomplete {
            "a field that may hold a key, a command or personal data"
        } else if self.secrets_may_hold_personal_data() {
            "a secret that may hold personal data"
        } else {
            return;
        };
        let reason = format!("The client hid {what}. {HOW_TO_REVEAL}");
        self.violations.deny_call(HIDDEN, reason);
    }

    /// A client reports a mail address in a `password` field only as a password.
    fn secrets_may_hold_personal_data(&self) -> bool {
        let Some(egress) = &self.rules.egress else {
            return false;
        };
        let mut counts = self.report.counts.iter();
        let hid_free_text =
            counts.any(|(kind, count)| *count > 0.0 && Shape::of_kind(kind) == Shape::FreeText);
        hid_free_text && egress.forbids_any_value(self.tool)
    }

    /// Judges a value of one of the scanner's kinds.
    fn sensitive_value(&mut self, kind: &str, place: &Path<'_>) {
        if let Some(entity) = egress::entity(kind) {
            self.personal_data(entity, place);
        } else if matches!(kind, "api_key" | "private_key") {
            let describe = || format!("holds a raw {}.", kind.replace('_', " "));
            self.violations
                .add_at(place, Decision::Deny, "secret", describe);
        }
    }

    fn personal_data(&mut self, entity: &str, place: &Path<'_>) {
        if let Some(egress) = &self.rules.egress
            && !egress.allows(self.tool, entity)
        {
            let tool = self.action.tool_name();
            let describe = || format!("holds {entity}, which `{tool}` may not receive.");
            self.violations
                .add_at(place, Decision::Deny, "pii_egress", describe);
        }
    }

    fn arguments(&mut self, reader: Reader<'_>) {
        let tool = self.tool.name();
        let report = self.report;
        let payload = self.action.get_payload();
        let finds_people = self.rules.egress.is_some();
        let mut on_finding = |finding, place: &Path<'_>| match finding {
            Finding::PersonsName => self.personal_data(egress::PERSON, place),
            Finding::Danger(danger) => self.danger(danger, place),
            Finding::Hidden => {
                let describe =
                    || format!("may be a command or a path, and was hidden. {HOW_TO_REVEAL}");
                self.violations
                    .add_at(place, Decision::Deny, HIDDEN, describe);
            }
        };
        Inspector::new(tool, finds_people, report, reader, &mut on_finding).inspect(payload);
    }

    fn danger(&mut self, danger: Danger, place: &Path<'_>) {
        let decision = if danger.is_doubt() {
            Decision::Review
        } else {
            self.rules.on_danger
        };
        let describe = || danger.description().to_owned();
        self.violations
            .add_at(place, decision, danger.kind(), describe);
    }
}

fn has_values(payload: &Value) -> bool {
    match payload {
        Value::Object(object) => object.values().any(has_values),
        Value::Array(items) => items.iter().any(has_values),
        _ => true,
    }
}
