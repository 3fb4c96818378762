//! Rules that load, and will not do what they seem to.

use std::collections::{BTreeSet, HashSet};

use safenode_sdk::redact::Redactor;
use safenode_sdk::{Decision, PayloadMode};

use super::Rules;
use super::condition::{Actions, Condition, RedactionLimits};
use super::rule_types::HOURS_IN_A_DAY;
use super::score::Scores;
use super::sensitive::SensitiveData;
use crate::Lint;

/// The kinds that the scanner has of its own.
const KINDS: &[&str] = &[
    "private_key",
    "api_key",
    "bearer_token",
    "password",
    "email",
    "credit_card",
    "us_ssn",
    "iban",
    "phone",
    "ip_address",
    "key",
];

pub(super) fn check(rules: &Rules) -> Vec<Lint> {
    let mut lints = Vec::new();
    let mut ids = HashSet::new();
    for rule in rules.hard.iter().chain(&rules.soft) {
        let mut messages = Vec::new();
        if !ids.insert(&rule.id) {
            messages.push("has the same id as an earlier rule".to_owned());
        }
        if let Some(why) = why_it_never_fires(&rule.condition) {
            messages.push(format!("can never fire: {why}"));
        }
        check_params(&rule.condition, &mut messages);
        for message in messages {
            lints.push(Lint::new(&rule.place, format!("`{}` {message}", rule.id)));
        }
    }
    for rule in &rules.soft {
        let alone = rules.bands.decide(Scores::of([rule], rules.weights));
        if alone < rules.default && rules.default != Decision::Allow {
            let message = format!(
                "`{}` gives {alone} when it fires, which is milder than the default of {}; \
                 raise its weight",
                rule.id, rules.default
            );
            lints.push(Lint::new(&rule.place, message));
        }
    }
    lints
}

fn why_it_never_fires(condition: &Condition) -> Option<&'static str> {
    if condition.actions().is_some_and(Actions::is_empty) {
        return Some("it lists no action");
    }
    match condition {
        Condition::NameLists(lists) if lists.allowed.is_empty() && lists.blocked.is_empty() => {
            Some("its lists are empty")
        }
        Condition::Redactions(limits) if sets_no_limit(limits) => Some("it sets no limit"),
        Condition::SensitiveData(data)
            if data.patterns.is_empty() && data.forbidden_keys.is_empty() =>
        {
            Some(
                "it has no `patterns` and no `forbidden_keys`; \
                  `field_names` only narrows `patterns`",
            )
        }
        Condition::OutsideHours(hours)
            if !hours.weekdays_only && hours.end - hours.start >= HOURS_IN_A_DAY =>
        {
            Some("its hours are the whole day")
        }
        _ => None,
    }
}

fn sets_no_limit(limits: &RedactionLimits) -> bool {
    let modes = &limits.allowed_modes;
    let allows_every_mode =
        modes.is_empty() || PayloadMode::ALL.iter().all(|mode| modes.contains(mode));
    limits.max_counts.is_empty() && !limits.require_full && allows_every_mode
}

fn check_params(condition: &Condition, messages: &mut Vec<String>) {
    if let Some(Actions::Listed { names, .. }) = condition.actions() {
        for name in names {
            if name.contains('*') {
                messages.push(format!(
                    "can never fire on `{name}`, since `action_types` are exact; \
                     move it to `patterns`"
                ));
            }
        }
    }
    match condition {
        Condition::ContextMatch(rule) if rule.values.is_empty() => {
            messages.push("denies every action, since `values` is empty".into());
        }
        Condition::Redactions(limits) => check_kinds(limits, messages),
        Condition::SensitiveData(data) => check_patterns(data, messages),
        _ => {}
    }
}

fn check_kinds(limits: &RedactionLimits, messages: &mut Vec<String>) {
    for (kind, _) in &limits.max_counts {
        if !KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind)) {
            messages.push(format!(
                "limits `{kind}`, which only a custom redaction rule reports; \
                 the built-in kinds are {}",
                KINDS.join(", ")
            ));
        }
    }
}

/// Finds the patterns that match a value as it is, and no longer once a client has redacted it.
fn check_patterns(data: &SensitiveData, messages: &mut Vec<String>) {
    let mut blinded = BTreeSet::new();
    for sample in sample_values() {
        let redacted = Redactor::new().redact_text(&sample);
        let still_matching = data.patterns.matches(&redacted.value);
        for index in data.patterns.matches(&sample) {
            if still_matching.matched(index) {
                continue;
            }
            for (kind, _) in redacted.counts.iter() {
                blinded.insert((index, kind.name()));
            }
        }
    }
    for (index, kind) in blinded {
        messages.push(format!(
            "has `patterns[{index}]` for values that clients redact as `{kind}` by default, so a \
             server never sees them; add a `redaction_metadata` rule that forbids `{kind}`"
        ));
    }
}

/// Made-up values of the kinds that clients redact.
fn sample_values() -> Vec<String> {
    let personal = [
        "ana@example.com",
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "412-73-9058",
        "415-555-0132",
        "+14155550132",
        "DE89370400440532013000",
    ];
    let pem_header = ["-----BEGIN", "PRIVATE KEY-----\n"].join(" ");
    let key_formats = [
        ("sk-", 48),
        ("AKIA", 16),
        ("ghp_", 36),
        ("sk_live_", 24),
        ("Bearer ", 32),
        (pem_header.as_str(), 64),
    ];
    let mut samples = personal.map(String::from).to_vec();
    for (prefix, length) in key_formats {
        let mut key = prefix.to_owned();
        key.extend("Q7ZM2XKD".chars().cycle().take(length));
        samples.push(key);
    }
    samples
}
