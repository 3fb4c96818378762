//! Tool policies that load, and will not do what they seem to.

use safenode_sdk::{Glob, Tool};

use super::egress::UNDETECTED;
use super::rules::ToolRules;
use super::tier::Evidence;
use crate::Lint;

pub(crate) fn check(rules: &ToolRules) -> Vec<Lint> {
    let mut lints = Vec::new();
    if !rules.is_allowlist && !rules.allow.is_empty() {
        let message = r#"it does nothing in denylist mode; set "mode": "allowlist""#;
        lints.push(Lint::new("allow", message));
    }
    for (index, pattern) in rules.allow.iter().enumerate() {
        if let Some(message) = why_it_never_runs(rules, pattern) {
            lints.push(Lint::new(format!("allow[{index}]"), message));
        }
    }
    check_globs("allow", &rules.allow, &mut lints);
    check_globs("deny", &rules.deny, &mut lints);
    check_approval_tiers(rules, &mut lints);
    check_egress(rules, &mut lints);
    lints
}

fn why_it_never_runs(rules: &ToolRules, allowed: &Glob) -> Option<String> {
    // A pattern read as a name stands for all its matches: what covers `db_*` covers `db_drop`.
    let name = allowed.as_str();
    let tool = Tool::named(name);
    if let Some(denied) = tool.first_match(&rules.deny) {
        let denied = denied.as_str();
        return Some(format!(
            "`{name}` can never run, because `deny` has `{denied}`"
        ));
    }
    let placement = rules.place(tool);
    let why = rules.escalation(name, placement)?;
    if !allowed.is_literal() {
        let every_match_has_the_word = matches!(placement.evidence, Evidence::Word(_));
        let may_be_pinned = rules
            .pins
            .names()
            .any(|pinned| Tool::named(pinned).matches(allowed));
        if !every_match_has_the_word || may_be_pinned {
            return None;
        }
    }
    Some(format!("`{name}` can never run. {why}"))
}

fn check_globs(field: &str, globs: &[Glob], lints: &mut Vec<Lint>) {
    for (index, glob) in globs.iter().enumerate() {
        if let Some(message) = misread_glob(glob) {
            lints.push(Lint::new(format!("{field}[{index}]"), message));
        }
    }
}

pub(crate) fn misread_glob(glob: &Glob) -> Option<String> {
    let pattern = glob.as_str();
    let is_misread = pattern.contains([',', '|', '^', '$']) || pattern.contains("_.*");
    is_misread.then(|| {
        format!("`{pattern}` looks like a list or a regular expression, and is read as one glob")
    })
}

fn check_approval_tiers(rules: &ToolRules, lints: &mut Vec<Lint>) {
    let Some(ceiling) = rules.ceiling else {
        return;
    };
    for (index, tier) in rules.approval_tiers.iter().enumerate() {
        if *tier > ceiling {
            let message = format!(
                "{tier} is above the `authorized_tier` of {ceiling}, so such calls are denied \
                 and never reach a person"
            );
            lints.push(Lint::new(format!("approval_tiers[{index}]"), message));
        }
    }
}

fn check_egress(rules: &ToolRules, lints: &mut Vec<Lint>) {
    let Some(egress) = &rules.egress else {
        return;
    };
    for permission in egress.permissions() {
        for entity in &permission.entities {
            if UNDETECTED.contains(entity) {
                lints.push(Lint::new(
                    format!("pii_egress.{}", permission.tools.as_str()),
                    format!("{entity} is not detected offline, so any tool may receive it"),
                ));
            }
        }
    }
}
