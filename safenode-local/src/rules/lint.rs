//! Rules that load, and will not do what they seem to.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use safenode_sdk::PayloadMode;
use safenode_sdk::redact::{Kind, Redactor};

use super::Rules;
use super::actions::Actions;
use super::condition::{Condition, RedactionLimits};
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

/// How a pattern for a mail domain commonly ends.
const DOMAIN_ENDINGS: &[&str] = &[".com", ".org", ".net", ".edu", ".gov", ".io"];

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
        if alone < rules.default {
            let message = format!(
                "`{}` changes nothing on its own: it scores as {alone}, and a soft rule never \
                 loosens the default of {}; raise its weight, or lower the default",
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
        Condition::SensitiveData(data) if data.is_empty() => Some(
            "it has no `patterns` and no `forbidden_keys`; \
                  `field_names` only narrows `patterns`",
        ),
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
    let mut samples = Vec::new();
    for text in sample_values() {
        let redacted = Redactor::new().redact_text(&text);
        let kinds: Vec<_> = redacted
            .counts
            .iter()
            .map(|(kind, _)| kind.name())
            .collect();
        let after = redacted.value.into_owned();
        samples.push(Sample { text, after, kinds });
    }
    let mut samples_by_pattern: BTreeMap<usize, Vec<&Sample>> = BTreeMap::new();
    for sample in &samples {
        for index in data.patterns.candidates(&sample.text) {
            samples_by_pattern.entry(index).or_default().push(sample);
        }
    }
    for (index, pattern) in data.patterns.iter().enumerate() {
        let mut kinds = BTreeSet::new();
        if is_for_mail(pattern.source()) {
            kinds.insert(Kind::Email.name());
        }
        let matches = |text| pattern.matches_sample(text);
        for sample in samples_by_pattern.remove(&index).unwrap_or_default() {
            let is_known = sample.kinds.iter().all(|kind| kinds.contains(kind));
            if !is_known && matches(&sample.text) && !matches(&sample.after) {
                kinds.extend(&sample.kinds);
            }
        }
        for kind in kinds {
            messages.push(format!(
                "has `patterns[{index}]` for values that clients redact as `{kind}` by default, so \
                 the hosted service misses them and `safenode serve` denies every call that hides \
                 one; send full payloads, or forbid `{kind}` with a `redaction_metadata` rule"
            ));
        }
    }
}

fn is_for_mail(pattern: &str) -> bool {
    let names_a_domain = DOMAIN_ENDINGS.iter().any(|ending| {
        let mut followers = pattern.split(ending).skip(1);
        followers.any(|rest| !rest.starts_with(char::is_alphanumeric))
    });
    pattern.contains('@') || names_a_domain
}

/// A sensitive value, what a client sends in its place, and the kinds that it reports.
struct Sample {
    text: String,
    after: String,
    kinds: Vec<&'static str>,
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
