//! How a JSON document is copied, and how a user's settings change that.
#![allow(clippy::unwrap_used, reason = "test code")]

use safenode_redact::{Kind, MAX_DEPTH, Redactor, Rule, TooDeep};
use serde_json::{Value, json};

fn nested(depth: usize) -> Value {
    let mut value = json!(1);
    for level in 0..depth {
        value = if level % 2 == 0 {
            json!([value])
        } else {
            json!({ "inner": value })
        };
    }
    value
}

#[test]
fn numbers_and_keys_are_redacted_and_no_two_keys_collapse() {
    let input = json!({
        "[REDACTED:email]": 1,
        "a@example.org": 2,
        "b@example.org": 3,
        "n": 4111111111111111_u64,
        "pin": 1234,
    });
    let expected = json!({
        "[REDACTED:email]": 1,
        "[REDACTED:email]#2": 2,
        "[REDACTED:email]#3": 3,
        "n": "[REDACTED:credit_card]",
        "pin": "[REDACTED:password]",
    });

    let redacted = Redactor::new().redact(&input).unwrap();

    assert_eq!(redacted.value, expected);
    let expected_counts = json!({ "credit_card": 1, "email": 2, "password": 1 });
    assert_eq!(json!(redacted.counts), expected_counts);
}

#[test]
fn nesting_is_accepted_up_to_the_limit_and_no_further() {
    let redactor = Redactor::new();

    let deepest = nested(MAX_DEPTH);
    assert_eq!(redactor.redact(&deepest).unwrap().value, deepest);
    assert_eq!(redactor.scan(&deepest), Ok(Vec::new()));

    let too_deep = nested(MAX_DEPTH + 1);
    assert_eq!(redactor.redact(&too_deep), Err(TooDeep));
    assert_eq!(redactor.scan(&too_deep), Err(TooDeep));
}

#[test]
fn users_can_add_switch_off_keep_and_strip() {
    let rule = Rule::new(Kind::Custom("badge"), r"badge (?<secret>[0-9]+)|RED")
        .unwrap()
        .validate(|found| found != "0");
    let redactor = Redactor::builder()
        .rule(rule)
        .disable(Kind::Phone)
        .ip_addresses()
        .keep_fields(["From"])
        .strip_fields(["notes"])
        .build();
    let input = json!({
        "badges": "badge 7, badge 0",
        "call": "+14155550132",
        "addresses": "192.0.2.1, 2001:db8::1, a::b, 1.2.3.4.5",
        "from": { "e": "a@example.org", "notes": [1] },
    });
    let expected = json!({
        "badges": "badge [REDACTED:badge], badge 0",
        "call": "+14155550132",
        "addresses": "[REDACTED:ip_address], [REDACTED:ip_address], a::b, 1.2.3.4.5",
        "from": { "e": "a@example.org", "notes": "[REDACTED:key]" },
    });

    assert_eq!(redactor.redact(&input).unwrap().value, expected);
    assert_eq!(redactor.redact(&expected).unwrap().value, expected);

    let last_finding = redactor.scan(&input).unwrap().pop().unwrap();
    assert_eq!(last_finding.kind, Kind::Stripped);
    assert_eq!(last_finding.pointer, "/from/notes");
}

#[test]
fn a_rule_with_a_bad_name_or_pattern_is_refused() {
    assert!(Rule::new(Kind::Custom("a\"b"), "x").is_err());
    assert!(Rule::new(Kind::ApiKey, "(").is_err());
}

#[test]
fn keys_that_serde_json_reserves_are_copied_like_any_other() {
    let redactor = Redactor::new();
    for key in [
        "$serde_json::private::Number",
        "$serde_json::private::RawValue",
    ] {
        for member in [json!("12"), json!("[1]"), json!("no JSON"), json!({})] {
            let alone = json!({ key: member });
            assert_eq!(redactor.redact(&alone).unwrap().value, alone);

            let inside = json!([{ key: member, "to": "ana@example.org" }]);
            let expected = json!([{ key: member, "to": "[REDACTED:email]" }]);
            assert_eq!(redactor.redact(&inside).unwrap().value, expected);
        }
    }
}
