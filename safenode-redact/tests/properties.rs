//! Seeded properties of the scanner.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "test code"
)]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use safenode_redact::Redactor;
use serde_json::Value;

fn redact(value: &Value) -> Value {
    let mut out = Vec::new();
    Redactor::new().write_json(value, &mut out).unwrap();
    serde_json::from_slice(&out).unwrap()
}

fn secret() -> impl Strategy<Value = String> {
    let card = "4[0-9]{14}".prop_map(|body| {
        let sum: u32 = body
            .chars()
            .rev()
            .zip([2, 1].into_iter().cycle())
            .map(|(c, weight)| c.to_digit(10).unwrap() * weight)
            .map(|n| n / 10 + n % 10)
            .sum();
        format!("{body}{}", (10 - sum % 10) % 10)
    });
    prop_oneof![
        card,
        "(gh[po]_|npm_|sk_live_)[A-Za-z0-9]{36}",
        "sk-[A-Za-z0-9]{40}",
        "AKIA[A-Z2-7]{16}",
        r"eyJ[A-Za-z0-9_-]{20}\.eyJ[A-Za-z0-9_-]{20}\.[A-Za-z0-9]{30}",
        r"[a-z]{8,12}@[a-z]{5,9}\.(com|org|de)",
        "[1-5][0-9]{2}-[1-9][0-9]-[1-9][0-9]{3}",
        r"\+1 [2-9][0-9]{2} [0-9]{3} [0-9]{4}",
    ]
}

/// Text with `middle` in it, set off by something that is no letter or digit.
fn surrounded(middle: impl Strategy<Value = String>) -> impl Strategy<Value = (String, String)> {
    let edge = || {
        prop::sample::select(vec![
            " ", "\n", "\"", "(", ", ", "=", ": ", "\\n", "\t", "は", "😀", "<",
        ])
    };
    ("\\PC{0,70}", edge(), middle, edge(), "\\PC{0,20}")
        .prop_map(|(a, b, middle, c, d)| (format!("{a}{b}{middle}{c}{d}"), middle))
}

fn prose() -> impl Strategy<Value = String> {
    prop::collection::vec(
        "the|order|é|注文|\"|\\\\|\n|\u{1}|v1\\.2\\.3|2026-01-02|[0-9]{1,2}|a\\.rs|x = y;",
        0..60,
    )
    .prop_map(|words| words.join(" "))
}

fn document(text: impl Strategy<Value = String> + 'static) -> impl Strategy<Value = Value> {
    let text = text.boxed();
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text.clone().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        let members = prop::collection::vec((text.clone(), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(Value::from_iter)
        ]
    })
}

fn mixed() -> impl Strategy<Value = String> {
    let named = "(password=|token: |Bearer |--secret |https://a:)[A-Za-z0-9]{12}(@h)?";
    prop::collection::vec(prop_oneof![secret(), named, "[a-z]{1,6}"], 0..4)
        .prop_map(|parts| parts.join(" "))
}

/// The nesting and the number of members, in an order that does not depend on the keys.
fn shape(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(shape).collect::<String>()),
        Value::Object(object) => {
            let mut members: Vec<_> = object.values().map(shape).collect();
            members.sort();
            format!("{{{}}}", members.concat())
        }
        _ => ".".into(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_output_is_valid_json_of_the_same_shape(input in document(prop_oneof![mixed(), any::<String>()])) {
        prop_assert_eq!(shape(&redact(&input)), shape(&input));
    }

    #[test]
    fn a_secret_survives_in_no_surrounding((text, secret) in surrounded(secret())) {
        let output = Redactor::new().redact_text(&text).value;
        for piece in [secret.get(..8), secret.get(secret.len() - 8..)] {
            prop_assert!(!output.contains(piece.unwrap()), "{output}");
        }
    }

    #[test]
    fn clean_input_is_unchanged(input in document(prose())) {
        let mut out = Vec::new();
        prop_assert!(Redactor::new().write_json(&input, &mut out).unwrap().is_empty());
        prop_assert_eq!(out, serde_json::to_vec(&input).unwrap());
    }

    #[test]
    fn redacting_twice_changes_nothing_more(input in document(mixed())) {
        let once = redact(&input);
        prop_assert_eq!(redact(&once), once);
    }
}
