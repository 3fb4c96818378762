//! Rules that load, and will not do what they seem to.

use safenode_sdk::redact::Redactor;
use safenode_sdk::{Decision, PayloadMode};

use super::condition::{Condition, SensitiveData};
use super::{Rule, Rules};
use crate::Lint;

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
    let mut ids = std::collections::HashSet::new();
    for rule in rules.hard.iter().chain(&rules.soft) {
        let repeated =
            (!ids.insert(&rule.id)).then(|| "has the same id as an earlier rule".to_owned());
        let never = never_fires(rule).map(|why| format!("can never fire: {why}"));
        for message in repeated
            .into_iter()
            .chain(never)
            .chain(surprises(&rule.condition))
        {
            lints.push(Lint::new(&rule.place, format!("`{}` {message}", rule.id)));
        }
    }
    for rule in &rules.soft {
        let alone = rules.band(rules.scores(&[rule]));
        if alone < rules.default && rules.default != Decision::Allow {
            let message = format!(
                "`{}` gives {alone} when it fires, which is milder than the default of {}; raise its weight",
                rule.id, rules.default
            );
            lints.push(Lint::new(&rule.place, message));
        }
    }
    lints
}

fn never_fires(rule: &Rule) -> Option<&'static str> {
    match &rule.condition {
        Condition::ActionType(actions)
        | Condition::Threshold { actions, .. }
        | Condition::OutsideHours { actions, .. }
            if actions.is_empty() =>
        {
            Some("it lists no action")
        }
        Condition::Listed {
            allowed, blocked, ..
        } if allowed.is_empty() && blocked.is_empty() => Some("its lists are empty"),
        Condition::Redactions {
            limits,
            modes,
            require_full: false,
        } if limits.is_empty()
            && (modes.is_empty() || PayloadMode::ALL.iter().all(|mode| modes.contains(mode))) =>
        {
            Some("it sets no limit")
        }
        Condition::SensitiveData(data)
            if data.patterns.is_empty() && data.forbidden_keys.is_empty() =>
        {
            Some(
                "it has no `patterns` and no `forbidden_keys`; `field_names` only narrows `patterns`",
            )
        }
        Condition::OutsideHours {
            start,
            end,
            weekdays_only: false,
            ..
        } if end - start >= 24.0 => Some("its hours are the whole day"),
        _ => None,
    }
}

fn surprises(condition: &Condition) -> Vec<String> {
    match condition {
        Condition::ActionType(actions)
        | Condition::Threshold { actions, .. }
        | Condition::OutsideHours { actions, .. } => {
            let globs = actions
                .0
                .iter()
                .flat_map(|(names, _)| names)
                .filter(|name| name.contains('*'));
            globs
                .map(|name| {
                    format!("can never fire on `{name}`, since `action_types` are exact; move it to `patterns`")
                })
                .collect()
        }
        Condition::ContextMatch { values, .. } if values.is_empty() => {
            vec!["denies every action, since `values` is empty".into()]
        }
        Condition::Redactions { limits, .. } => {
            let unknown = limits
                .iter()
                .filter(|(kind, _)| !KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind)));
            unknown
                .map(|(kind, _)| {
                    format!(
                        "limits `{kind}`, which only a custom redaction rule reports; the built-in kinds are {}",
                        KINDS.join(", ")
                    )
                })
                .collect()
        }
        Condition::SensitiveData(data) => blinded(data),
        _ => Vec::new(),
    }
}

/// The kinds of value that a pattern matches as they are, and no longer once a client has redacted them.
fn blinded(data: &SensitiveData) -> Vec<String> {
    let key = |prefix: &str, len| {
        prefix.to_owned() + &"Q7ZM2XKD".chars().cycle().take(len).collect::<String>()
    };
    let fixed = [
        "ana@example.com",
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "412-73-9058",
        "415-555-0132",
        "+14155550132",
        "DE89370400440532013000",
    ];
    let made = [
        key("sk-", 48),
        key("AKIA", 16),
        key("ghp_", 36),
        key("sk_live_", 24),
        key("Bearer ", 32),
        key(&["-----BEGIN", "PRIVATE KEY-----\n"].join(" "), 64),
    ];
    let mut found = Vec::new();
    for sample in fixed.into_iter().chain(made.iter().map(String::as_str)) {
        let redacted = Redactor::new().redact_text(sample);
        let after = data.patterns.matches(&redacted.value);
        let lost = data
            .patterns
            .matches(sample)
            .into_iter()
            .filter(|index| !after.matched(*index));
        found.extend(lost.flat_map(|index| {
            redacted
                .counts
                .iter()
                .map(move |(kind, _)| (index, kind.name()))
        }));
    }
    found.sort_unstable();
    found.dedup();
    let explain = |(index, kind)| {
        format!(
            "has `patterns[{index}]` for values that clients redact as `{kind}` by default, so a server never sees them; add a `redaction_metadata` rule that forbids `{kind}`"
        )
    };
    found.into_iter().map(explain).collect()
}
