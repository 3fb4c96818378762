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

/// No piece of a secret that is this long may survive.
const PIECE_LEN: usize = 8;

/// What can set a secret off from the text around it.
const EDGES: &[&str] = &[
    " ", "\n", "\"", "(", ", ", "=", ": ", "\\n", "\t", "は", "😀", "<",
];

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The document that the redacted JSON reads as.
fn redact(value: &Value) -> Value {
    let mut out = Vec::new();
    Redactor::new().write_json(value, &mut out).unwrap();
    serde_json::from_slice(&out).unwrap()
}

fn with_luhn_digit(body: String) -> String {
    let mut sum = 0;
    for (index, character) in body.chars().rev().enumerate() {
        let weight = if index % 2 == 0 { 2 } else { 1 };
        let weighted = character.to_digit(10).unwrap() * weight;
        sum += weighted / 10 + weighted % 10;
    }
    format!("{body}{}", (10 - sum % 10) % 10)
}

fn secret() -> impl Strategy<Value = String> {
    prop_oneof![
        "4[0-9]{14}".prop_map(with_luhn_digit),
        "(gh[po]_|npm_|sk_live_)[A-Za-z0-9]{36}",
        "sk-[A-Za-z0-9]{40}",
        "AKIA[A-Z2-7]{16}",
        r"eyJ[A-Za-z0-9_-]{20}\.eyJ[A-Za-z0-9_-]{20}\.[A-Za-z0-9]{30}",
        r"[a-z]{8,12}@[a-z]{5,9}\.(com|org|de)",
        "[1-5][0-9]{2}-[1-9][0-9]-[1-9][0-9]{3}",
        r"\+1 [2-9][0-9]{2} [0-9]{3} [0-9]{4}",
    ]
}

/// Any text with a secret in it, and that secret.
fn surrounded_secret() -> impl Strategy<Value = (String, String)> {
    let edge = || prop::sample::select(EDGES);
    let parts = ("\\PC{0,70}", edge(), secret(), edge(), "\\PC{0,20}");
    parts.prop_map(|(before, left_edge, secret, right_edge, after)| {
        let text = format!("{before}{left_edge}{secret}{right_edge}{after}");
        (text, secret)
    })
}

fn clean_text() -> impl Strategy<Value = String> {
    let word = "the|order|é|注文|\"|\\\\|\n|\u{1}|v1\\.2\\.3|2026-01-02|[0-9]{1,2}|a\\.rs|x = y;";
    prop::collection::vec(word, 0..60).prop_map(|words| words.join(" "))
}

fn text_with_secrets() -> impl Strategy<Value = String> {
    let named = "(password=|token: |Bearer |--secret |https://a:)[A-Za-z0-9]{12}(@h)?";
    let part = prop_oneof![secret(), named, "[a-z]{1,6}"];
    prop::collection::vec(part, 0..4).prop_map(|parts| parts.join(" "))
}

/// A small document whose keys and strings come from `text`.
fn document(text: impl Strategy<Value = String> + 'static) -> impl Strategy<Value = Value> {
    const MAX_DEPTH: u32 = 3;
    const MAX_VALUES: u32 = 20;
    const USUAL_CHILDREN: u32 = 4;

    let text = text.boxed();
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        text.clone().prop_map(Value::from)
    ];
    leaf.prop_recursive(MAX_DEPTH, MAX_VALUES, USUAL_CHILDREN, move |inner| {
        let members = prop::collection::vec((text.clone(), inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            members.prop_map(Value::from_iter)
        ]
    })
}

fn any_document() -> impl Strategy<Value = Value> {
    document(prop_oneof![text_with_secrets(), any::<String>()])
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
    #![proptest_config(config())]

    #[test]
    fn the_output_is_valid_json_of_the_same_shape(input in any_document()) {
        prop_assert_eq!(shape(&redact(&input)), shape(&input));
    }

    #[test]
    fn the_copy_is_what_the_written_json_reads_as(input in any_document()) {
        let copy = Redactor::new().redact(&input).unwrap().value;
        prop_assert_eq!(copy, redact(&input));
    }

    #[test]
    fn a_secret_survives_in_no_surrounding((text, secret) in surrounded_secret()) {
        let output = Redactor::new().redact_text(&text).value;
        let first_piece = secret.get(..PIECE_LEN).unwrap();
        let last_piece = secret.get(secret.len() - PIECE_LEN..).unwrap();
        prop_assert!(!output.contains(first_piece), "{output}");
        prop_assert!(!output.contains(last_piece), "{output}");
    }

    #[test]
    fn clean_input_is_unchanged(input in document(clean_text())) {
        let mut out = Vec::new();
        let counts = Redactor::new().write_json(&input, &mut out).unwrap();
        prop_assert!(counts.is_empty());
        prop_assert_eq!(out, serde_json::to_vec(&input).unwrap());
    }

    #[test]
    fn redacting_twice_changes_nothing_more(input in document(text_with_secrets())) {
        let once = redact(&input);
        prop_assert_eq!(redact(&once), once);
    }
}
