//! Tool policies that load, and will not do what they seem to.

use super::Rules;
use super::egress::UNDETECTED;
use crate::Lint;

pub(super) fn check(rules: &Rules) -> Vec<Lint> {
    let mut lints = Vec::new();
    if !rules.is_allowlist && !rules.allow.is_empty() {
        lints.push(Lint::new(
            "allow",
            r#"it does nothing in denylist mode; set "mode": "allowlist""#,
        ));
    }
    for (index, glob) in rules.allow.iter().enumerate() {
        let (name, place) = (glob.as_str(), format!("allow[{index}]"));
        // A pattern read as a name stands for all its matches: what covers `db_*` covers `db_anything`.
        let placed = rules.place([name].into_iter());
        let is_sure = glob.is_literal()
            || matches!(placed.by, super::tier::Evidence::Word(_))
                && !rules.pinned.keys().any(|pinned| glob.matches(pinned));
        if let Some(denied) = rules.deny.iter().find(|denied| denied.matches(name)) {
            lints.push(Lint::new(
                place,
                format!(
                    "`{name}` can never run, because `deny` has `{}`",
                    denied.as_str()
                ),
            ));
        } else if let Some(why) = rules.escalation(name, placed).filter(|_| is_sure) {
            lints.push(Lint::new(place, format!("`{name}` can never run. {why}")));
        }
    }
    for (list, globs) in [("allow", &rules.allow), ("deny", &rules.deny)] {
        for (index, pattern) in globs.iter().map(|glob| glob.as_str()).enumerate() {
            if pattern.contains([',', '|', '^', '$']) || pattern.contains("_.*") {
                let message = format!(
                    "`{pattern}` looks like a list or a regular expression, and is read as one glob"
                );
                lints.push(Lint::new(format!("{list}[{index}]"), message));
            }
        }
    }
    for (index, tier) in rules.approval_tiers.iter().enumerate() {
        if let Some(ceiling) = rules.ceiling.filter(|ceiling| tier > ceiling) {
            let message = format!(
                "{tier} is above the `authorized_tier` of {ceiling}, so such calls are denied and never reach a person"
            );
            lints.push(Lint::new(format!("approval_tiers[{index}]"), message));
        }
    }
    for (tools, entities) in rules.egress.iter().flat_map(|egress| egress.rules()) {
        for entity in entities.iter().filter(|entity| UNDETECTED.contains(entity)) {
            lints.push(Lint::new(
                format!("pii_egress.{}", tools.as_str()),
                format!("{entity} is not detected offline, so any tool may receive it"),
            ));
        }
    }
    lints
}
