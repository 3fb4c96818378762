//! A tool policy's settings, and how they judge a call. Nothing here knows the file's format.

use std::collections::HashMap;

use safenode_sdk::redact::{Path, Redactor};
use safenode_sdk::{Action, Decision, Error, Glob, Tier, Verdict};

use super::arguments::{self, Finding};
use super::danger::Danger;
use super::egress::{self, Egress};
use super::tier::{self, Evidence, Placement};
use super::violations::Violations;
use crate::report::Report;

#[derive(Debug)]
pub(crate) struct ToolRules {
    pub(super) is_allowlist: bool,
    pub(super) allow: Vec<Glob>,
    pub(super) deny: Vec<Glob>,
    /// The highest tier that may run.
    pub(super) ceiling: Option<Tier>,
    /// By name in lower case.
    pub(super) pins: HashMap<String, Tier>,
    pub(super) approval_tiers: Vec<Tier>,
    /// Whether tiers come from the vendor's table alone.
    pub(super) vendor_tiers_only: bool,
    /// The decision on a dangerous command or path.
    pub(super) on_danger: Decision,
    pub(super) egress: Option<Egress>,
    pub(super) scanner: Redactor,
}

impl ToolRules {
    /// `report` stands in for the values that a client took out before sending.
    pub fn judge(&self, action: &Action, report: &Report) -> Result<Verdict, Error> {
        let mut check = Check {
            rules: self,
            action,
            violations: Violations::new(),
        };
        let placement = self.place(action.tool_names().map(str::trim));
        check.lists();
        check.ceiling(placement);
        check.sensitive_values()?;
        check.reported_values(report);
        check.arguments();

        let tier = placement.tier;
        let mut verdict = check.violations.into_verdict().with_tier(tier);
        if verdict.decision() < Decision::Deny && self.approval_tiers.contains(&tier) {
            verdict = verdict
                .at_least(Decision::Review)
                .with_reason(format!("Calls in the {tier} tier need approval."));
        }
        Ok(verdict)
    }

    /// A pin wins, that of the longest spelling first. Otherwise the tool's own name decides.
    pub(super) fn place<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str> + Clone,
    ) -> Placement<'a> {
        if let Some(tier) = self.pinned_tier(names.clone()) {
            return Placement {
                tier,
                evidence: Evidence::Pinned,
            };
        }
        let name = names.next().unwrap_or_default();
        if self.vendor_tiers_only {
            tier::by_table(name)
        } else {
            tier::by_words(name)
        }
    }

    fn pinned_tier<'a>(&self, names: impl Iterator<Item = &'a str>) -> Option<Tier> {
        if self.pins.is_empty() {
            return None;
        }
        let mut best = None;
        for name in names {
            if let Some(&tier) = self.pins.get(&name.to_ascii_lowercase()) {
                best = best.max(Some((name.len(), tier)));
            }
        }
        best.map(|(_length, tier)| tier)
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
    violations: Violations,
}

impl Check<'_> {
    fn lists(&mut self) {
        let rules = self.rules;
        let tool = self.action.tool_name();
        let first_match = |globs: &[Glob]| {
            let mut names = self.action.tool_names();
            names.find_map(|name| globs.iter().position(|glob| glob.matches(name.trim())))
        };
        if let Some(pattern) = first_match(&rules.deny).and_then(|index| rules.deny.get(index)) {
            let reason = format!("`{tool}` matches `{}` in the deny list.", pattern.as_str());
            self.violations.deny_call("denied_tool", reason);
        } else if rules.is_allowlist && first_match(&rules.allow).is_none() {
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
        scanner.for_each(payload, |kind, place| {
            self.sensitive_value(kind.name(), place)
        })?;
        Ok(())
    }

    fn reported_values(&mut self, report: &Report) {
        for (kind, count) in &report.counts {
            if *count > 0.0 {
                self.sensitive_value(kind, &Path::Root);
            }
        }
        if report.is_hashed() {
            let reason = "A tool policy cannot judge hashed arguments.";
            self.violations
                .deny_call("unreadable_arguments", reason.into());
        }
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
            && !egress.allows(self.action, entity)
        {
            let tool = self.action.tool_name();
            let describe = || format!("holds {entity}, which `{tool}` may not receive.");
            self.violations
                .add_at(place, Decision::Deny, "pii_egress", describe);
        }
    }

    fn arguments(&mut self) {
        let tool = self.action.tool_name();
        let payload = self.action.get_payload();
        let finds_people = self.rules.egress.is_some();
        let mut on_finding = |finding, place: &Path<'_>| match finding {
            Finding::PersonsName => self.personal_data(egress::PERSON, place),
            Finding::Danger(danger) => self.danger(danger, place),
        };
        arguments::inspect(tool, payload, finds_people, &mut on_finding);
    }

    fn danger(&mut self, danger: Danger, place: &Path<'_>) {
        let decision = match danger {
            Danger::Unreadable => Decision::Review,
            _ => self.rules.on_danger,
        };
        let describe = || danger.description().to_owned();
        self.violations
            .add_at(place, decision, danger.kind(), describe);
    }
}
